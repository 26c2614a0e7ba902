//! Recovery of a known dictionary, as in the K-SVD paper.

use crate::METHODS;
use deepdict_coders::Omp;
use deepdict_core::{Dictionary, Matrix, Real, linalg, random};
use deepdict_learners::{Learner, Method};

/// 50 atoms of 20 features, and 1,500 sums of three of them with noise at 20 dB.
pub fn problem<T: Real>(seed: u64) -> (Dictionary<T>, Matrix<T>) {
    sized_problem(seed, (1500, 20), 50, 3)
}

pub fn sized_problem<T: Real>(
    seed: u64,
    (rows, features): (usize, usize),
    atoms: usize,
    nonzeros: usize,
) -> (Dictionary<T>, Matrix<T>) {
    let truth = Dictionary::<T>::random(atoms, features, seed).unwrap();
    let mut generator = random::stream(seed, 1);
    let mut signals = Matrix::zeros(rows, features);
    for row in 0..signals.rows() {
        for &atom in &random::permutation(atoms, &mut generator)[..nonzeros] {
            let code = T::of(random::normal(&mut generator));
            linalg::add_scaled(signals.row_mut(row), code, truth.atoms().row(atom));
        }
    }
    let noise = random::gaussian(rows, features, &mut generator);
    let level = 0.1 * linalg::norm(signals.values()) / linalg::norm(noise.values());
    linalg::add_scaled(signals.values_mut(), T::of(level), noise.values());
    (truth, signals)
}

/// The true atoms that some found atom matches to within a cosine of 0.99.
pub fn recovered<T: Real>(truth: &Dictionary<T>, found: &Dictionary<T>) -> usize {
    let cosines = linalg::product(truth.atoms(), found.atoms().t());
    cosines.view().iter().filter(|row| row.iter().any(|cosine| cosine.abs().wide() > 0.99)).count()
}

fn assert_recovers<T: Real>(seed: u64) {
    let (truth, signals) = problem::<T>(seed);
    for method in METHODS {
        let iterations = if method == Method::Online { 300 } else { 80 };
        let learner = Learner::with_method(method, 50, Omp::nonzeros(3)).iterations(iterations);
        let found = recovered(&truth, &learner.seed(seed).fit(&signals).unwrap());
        assert!(found >= 45, "{method:?} found {found} of 50 with seed {seed}");
    }
}

#[test]
fn every_method_recovers_nine_atoms_in_ten() {
    (0..4).for_each(assert_recovers::<f32>);
    (4..6).for_each(assert_recovers::<f64>);
}

#[test]
fn repeated_and_unusable_atoms_are_replaced() {
    let (truth, signals) = problem::<f64>(9);
    let widen = |rows: &Matrix<f64>| {
        Matrix::from_fn(rows.rows(), 21, |i, j| rows.row(i).get(j).copied().unwrap_or(0.0))
    };
    let (signals, truth) = (widen(&signals), widen(&truth.into_matrix()));
    let mut start = truth.clone();
    for atom in 0..2 {
        start.row_mut(atom).copy_from_slice(truth.row(10));
    }
    // No signal has anything along the last feature.
    start.row_mut(2).fill(0.0);
    start.row_mut(2)[20] = 1.0;
    let [truth, start] = [truth, start].map(|atoms| Dictionary::new(atoms).unwrap());
    for method in METHODS {
        let learner = Learner::with_method(method, 50, Omp::nonzeros(3)).start(&start);
        let learned = learner.clone().iterations(100).fit(&signals).unwrap();
        assert!(learned.replaced >= 3, "{method:?}");
        let found = recovered(&truth, &learned);
        assert!(found >= 48, "{method:?} found {found} in {} iterations", learned.history.len());
        let kept = learner.replace_atoms(false).fit(&signals).unwrap();
        assert_eq!((kept.replaced, kept.atoms().row(2)), (0, start.atoms().row(2)));
    }
}
