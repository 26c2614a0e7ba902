//! Non-negative atoms, and atoms for codes that add up to 1.

use crate::METHODS;
use crate::missing::holed;
use crate::planted::recovered;
use crate::steps::{assert_stationary, objective};
use deepdict_core::linalg;
use deepdict_learners::{
    AnyCoder, Coder, Dictionary, ElasticNet, Learner, Matrix, Method, Omp, Start, random,
};

/// Eight spectra with many zeros, and noisy mixtures of up to three, whose shares add up to 1.
fn mixtures(rows: usize, seed: u64) -> (Dictionary<f64>, Matrix<f64>) {
    let generator = &mut random::stream(seed, 0);
    let spectra = Matrix::from_fn(8, 40, |_, _| (random::normal(generator) - 0.3).max(0.0));
    let mut signals = Matrix::from_fn(rows, 40, |_, _| 0.02 * random::normal(generator));
    for row in 0..rows {
        let shares = [0; 3].map(|_| random::normal(generator).powi(2));
        for (&atom, share) in random::sample(8, 3, generator).iter().zip(shares) {
            linalg::add_scaled(
                signals.row_mut(row),
                share / shares.iter().sum::<f64>(),
                spectra.row(atom),
            );
        }
    }
    (Dictionary::new(spectra).unwrap(), signals)
}

#[test]
fn nonnegative_spectra_are_recovered() {
    let coders: [AnyCoder; 2] =
        [ElasticNet::new(0.1).nonnegative(true).into(), Omp::nonzeros(3).nonnegative(true).into()];
    let starts = [Start::Samples, Start::SingularVectors];
    for (seed, method) in (0..).zip(METHODS) {
        let (truth, signals) = mixtures(1500, seed);
        for (coder, start) in coders.into_iter().zip(starts.clone()) {
            let learner =
                Learner::with_method(method, 8, coder).start(start).nonnegative_atoms(true);
            let learned = learner.fit(&signals.view().cast::<f32>()).unwrap().widened();
            assert!(learned.atoms().values().iter().all(|&x| x >= 0.0));
            let found = recovered(&truth.clone().normalised(), &learned);
            assert!(found >= 7, "{method:?} {coder:?} found {found} of 8");
        }
    }
}

#[test]
fn nonnegative_atoms_meet_the_optimality_conditions() {
    let (whole, coder) = (mixtures(200, 1).1, ElasticNet::new(0.3).l2(0.02).nonnegative(true));
    for (missing, method) in
        [false, true].into_iter().flat_map(|m| METHODS.map(|method| (m, method)))
    {
        let signals = if missing { holed(&whole, 4) } else { whole.clone() };
        let learner =
            Learner::with_method(method, 6, coder).nonnegative_atoms(true).missing(missing);
        let learned =
            learner.replace_atoms(false).tolerance(1e-10).iterations(400).fit(&signals).unwrap();
        assert!(learned.atoms().values().contains(&0.0));
        assert_stationary(coder.into(), &learned, &signals, true);
    }
}

#[test]
fn with_codes_that_add_up_to_one_atoms_keep_their_lengths() {
    let ((truth, whole), coder) = (mixtures(800, 2), ElasticNet::new(0.0).sum_to_one(true));
    for (at, method) in METHODS.into_iter().chain(METHODS).enumerate() {
        let (missing, nonnegative) = (at >= 4, at % 3 > 0);
        let signals = if missing { holed(&whole, 5) } else { whole.clone() };
        let learner = Learner::with_method(method, 8, coder).nonnegative_atoms(nonnegative);
        let learner = learner.iterations(if method == Method::Online { 400 } else { 100 });
        let learned = learner.missing(missing).fit(&signals).unwrap();
        let excess = objective(coder, &learned, &signals) / objective(coder, &truth, &signals);
        assert!(excess < 1.1, "{method:?}, missing: {missing}: {excess}");
        assert!(!nonnegative || learned.atoms().values().iter().all(|&x| x >= 0.0));
        // Any simplex that holds the signals fits them, and this one must hold the pure spectra.
        let codes = coder.prepare(&learned).unwrap().encode(truth.atoms()).unwrap();
        let misses = learned.residual_norms(truth.atoms(), &codes).unwrap();
        for (miss, spectrum) in misses.iter().zip(truth.atoms().iter()) {
            assert!(*miss < 0.05 * linalg::norm(spectrum), "{method:?}, missing: {missing}");
        }
    }
}
