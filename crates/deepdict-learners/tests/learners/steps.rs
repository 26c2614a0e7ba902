//! Single updates against their optimality conditions.

use crate::METHODS;
use crate::planted::problem;
use deepdict_coders::{AnyCoder, Coder, ElasticNet, Fista, LeastSquares, Omp};
use deepdict_core::{Dictionary, Matrix, linalg, random};
use deepdict_learners::{Ksvd, Learner, Method, Mod, Start, Stop};

/// The dense codes and the residuals, which are zero where a value is missing.
fn fit(coder: impl Coder, atoms: &Dictionary<f64>, signals: &Matrix<f64>) -> [Matrix<f64>; 2] {
    let codes = coder.prepare(atoms).unwrap().encode_missing(signals).unwrap().to_dense();
    let mut residuals = signals.clone();
    linalg::multiply_add(residuals.values_mut(), -1.0, &codes, atoms.atoms());
    residuals.values_mut().iter_mut().filter(|x| x.is_nan()).for_each(|x| *x = 0.0);
    [codes, residuals]
}

pub fn objective(coder: impl Coder, dictionary: &Dictionary<f64>, signals: &Matrix<f64>) -> f64 {
    let [codes, residuals] = fit(coder, dictionary, signals);
    let error = linalg::norm(residuals.values()).powi(2);
    (0.5 * error + coder.penalty().of(codes.values())) / signals.rows() as f64
}

/// Checks that each atom's descent `AᵀR` leads only out of the unit sphere or below zero.
pub fn assert_stationary(
    coder: AnyCoder,
    atoms: &Dictionary<f64>,
    signals: &Matrix<f64>,
    nonnegative: bool,
) {
    let [codes, residuals] = fit(coder, atoms, signals);
    let descents = linalg::product(codes.view().t(), &residuals);
    for (atom, descent) in atoms.atoms().iter().zip(descents.view().iter()) {
        assert!((linalg::norm(atom) - 1.0).abs() < 1e-9);
        let outward = linalg::dot(atom, descent);
        for (&entry, &slope) in atom.iter().zip(descent) {
            let along = slope - outward * entry;
            let blocked = nonnegative && entry == 0.0 && along < 0.0;
            assert!(entry >= 0.0 || !nonnegative);
            assert!(blocked || along.abs() < 0.01 * outward, "{coder:?}: {along} beside {outward}");
        }
    }
}

fn assert_parallel(a: &[f64], b: &[f64]) {
    let cosine = linalg::dot(a, b) / linalg::norm(a) / linalg::norm(b);
    assert!(cosine.abs() > 1.0 - 1e-9, "cosine {cosine}");
}

/// Rows whose right singular vectors are the returned axes, in order.
fn with_known_axes(rows: usize, features: usize) -> (Matrix<f64>, Matrix<f64>) {
    let (rank, mut generator) = (rows.min(features), random::stream(3, 0));
    let [mut left, mut axes] = [rows, features].map(|n| random::gaussian(rank, n, &mut generator));
    [&mut left, &mut axes].into_iter().for_each(linalg::orthonormalise);
    let scaled = Matrix::from_fn(rank, features, |i, j| axes.row(i)[j] * 0.8f64.powi(i as i32));
    (linalg::product(left.view().t(), &scaled), axes)
}

#[test]
fn mod_solves_the_normal_equations_for_sparse_and_dense_codes() {
    let (_, signals) = problem::<f64>(0);
    let start = Dictionary::random(40, 20, 5).unwrap();
    for coder in [Omp::nonzeros(2), Omp::nonzeros(9)] {
        let codes = coder.prepare(&start).unwrap().encode(&signals).unwrap().to_dense();
        let [pairs, targets] = [&codes, &signals].map(|to| linalg::product(codes.view().t(), to));
        let expected = linalg::solve_positive_definite(pairs.view(), targets.view()).unwrap();
        let learned = Mod::new(40, coder).start(&start).iterations(1).fit(&signals).unwrap();
        learned.atoms().iter().zip(expected.view().iter()).for_each(|(a, b)| assert_parallel(a, b));
    }
}

#[test]
fn exact_ksvd_takes_the_singular_vector_in_one_iteration() {
    let (signals, axes) = with_known_axes(300, 19);
    let rough = Ksvd::new(1, Omp::nonzeros(1)).iterations(1);
    let exact = rough.clone().exact().fit(&signals).unwrap();
    assert_parallel(exact.atoms().row(0), axes.row(0));
    assert!(linalg::dot(rough.fit(&signals).unwrap().atoms().row(0), axes.row(0)).abs() < 0.9999);
}

#[test]
fn the_singular_start_is_a_fixed_point_of_least_squares() {
    for (rows, features) in [(2500, 12), (10, 70)] {
        let (signals, axes) = with_known_axes(rows, features);
        let learner = Mod::new(5, LeastSquares::new()).start(Start::SingularVectors);
        let learned = learner.fit(&signals).unwrap();
        assert_eq!((learned.stop, learned.history.len()), (Stop::Converged, 2));
        learned.atoms().iter().zip(axes.view().iter()).for_each(|(a, b)| assert_parallel(a, b));
    }
}

fn convex_coders() -> Vec<AnyCoder> {
    let net = ElasticNet::new(0.2).l2(0.05);
    vec![
        LeastSquares::new().l2(0.1).into(),
        net.into(),
        net.nonnegative(true).into(),
        Fista::new(0.3).into(),
    ]
}

#[test]
fn the_history_is_the_objective_and_falls_with_a_convex_coder() {
    let signals = problem::<f64>(1).1.view().slice(0..250).cast();
    let start = Dictionary::random(24, 20, 5).unwrap();
    for (coder, method) in convex_coders().into_iter().flat_map(|c| METHODS.map(|m| (c, m))) {
        let learner = Learner::with_method(method, 24, coder).start(&start).replace_atoms(false);
        let learned = learner.iterations(8).fit(&signals).unwrap();
        let (first, last) =
            (objective(coder, &start, &signals), objective(coder, &learned, &signals));
        assert!((learned.history[0] / first - 1.0).abs() < 1e-6, "{method:?} {coder:?}");
        assert!(last < 0.95 * first, "{method:?} {coder:?}");
        let falls = learned.history.windows(2).all(|pair| pair[1] <= pair[0] * (1.0 + 1e-6));
        assert!(falls || method == Method::Online, "{method:?} {coder:?} {:?}", learned.history);
    }
}
