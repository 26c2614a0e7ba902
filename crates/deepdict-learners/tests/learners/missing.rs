//! Learning from signals with missing values.

use crate::planted::{problem, recovered, sized_problem};
use crate::steps::{assert_stationary, objective};
use crate::{METHODS, on_threads};
use deepdict_learners::{AnyCoder, Dictionary, ElasticNet, Error, Learner, LeastSquares};
use deepdict_learners::{Matrix, Method, Omp, Real, Start, random};

/// Replaces one value in `period`, at random, by NaN.
pub fn holed<T: Real>(signals: &Matrix<T>, period: usize) -> Matrix<T> {
    let (mut holed, count) = (signals.clone(), signals.values().len());
    for at in random::sample(count, count / period, &mut random::stream(0, 9)) {
        holed.values_mut()[at] = T::nan();
    }
    holed
}

#[test]
fn planted_atoms_are_found_with_half_the_values_missing_at_any_scale() {
    let (truth, signals) = sized_problem::<f32>(3, (3000, 36), 30, 2);
    for (method, scale) in METHODS.into_iter().zip([1e-30, 1e30, 1.0, 1e30]) {
        let signals = Matrix::from_fn(3000, 36, |i, j| signals.row(i)[j] * scale);
        let learner = Learner::with_method(method, 30, Omp::nonzeros(2)).missing(true);
        let learner = learner.iterations(if method == Method::Online { 400 } else { 50 });
        let found = recovered(&truth, &learner.fit(&holed(&signals, 2)).unwrap());
        assert!(found >= 27, "{method:?} found {found} of 30");
    }
}

#[test]
fn the_observed_objective_falls_to_a_stationary_point() {
    let signals = holed(&sized_problem::<f64>(1, (200, 12), 5, 2).1, 3);
    let start = Dictionary::random(5, 12, 5).unwrap();
    let coders: [AnyCoder; 2] =
        [ElasticNet::new(0.2).l2(0.05).into(), LeastSquares::new().l2(0.2).into()];
    for (coder, method) in coders.into_iter().flat_map(|c| METHODS.map(|m| (c, m))) {
        let learner = Learner::with_method(method, 5, coder).start(&start).missing(true);
        let learned =
            learner.replace_atoms(false).tolerance(1e-10).iterations(400).fit(&signals).unwrap();
        assert!((learned.history[0] / objective(coder, &start, &signals) - 1.0).abs() < 1e-6);
        let falls = learned.history.windows(2).all(|pair| pair[1] <= pair[0] * (1.0 + 1e-6));
        assert!(falls || method == Method::Online, "{method:?} {coder:?}");
        assert_stationary(coder, &learned, &signals, false);
    }
}

#[test]
fn empty_rows_and_columns_are_harmless_and_threads_change_no_byte() {
    let signals = holed(&problem::<f32>(4).1, 4);
    let blank = |i: usize, j: usize| i.is_multiple_of(7) || j == 3;
    let mut signals =
        Matrix::from_fn(1500, 20, |i, j| if blank(i, j) { f32::NAN } else { signals.row(i)[j] });
    for (method, start) in
        METHODS.into_iter().flat_map(|m| [(m, Start::Samples), (m, Start::SingularVectors)])
    {
        let learner = Learner::with_method(method, 25, Omp::nonzeros(3)).missing(true);
        let learner = learner.start(start).iterations(3);
        let [one, three] = [1, 3].map(|n| on_threads(n, || learner.fit(&signals).unwrap()));
        assert_eq!(one, three);
        assert!(one.atoms().iter().all(|atom| atom[3].abs() < 1e-6), "{method:?}");
    }
    signals.row_mut(9)[5] = f32::INFINITY;
    let refused =
        Learner::with_method(Method::Mod, 5, Omp::nonzeros(1)).missing(true).fit(&signals);
    assert!(matches!(refused, Err(Error::NotFinite { row: 9, column: 5, .. })));
}
