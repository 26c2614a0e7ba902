//! Pursuit on dictionaries large enough to be screened in bytes.

use crate::support::{Path, distance, residual, rows, scaled};
use deepdict_coders::{Coder, Dictionary, Gram, Omp, Rule};
use deepdict_core::Matrix;
use deepdict_core::linalg::{dot, norm, product};

const RULES: [Rule; 2] = [Rule::Correlation, Rule::ErrorReduction];
const PATHS: [Path; 2] =
    [Path { single: true, gram: Gram::Never }, Path { single: false, gram: Gram::Never }];

fn uneven(count: usize, features: usize, coherence: f64, seed: u64) -> Matrix<f64> {
    scaled(&rows(count, features, coherence, seed), |atom| 4f64.powi(atom as i32 % 9 - 4))
}

/// The mean squared residual, after checking that each code is the exact fit of its atoms.
fn exact_fit(atoms: &Matrix<f64>, signals: &Matrix<f64>, codes: &Matrix<f64>) -> f64 {
    let mut error = 0.0;
    for (signal, codes) in signals.view().iter().zip(codes.view().iter()) {
        let left = residual(atoms, signal, codes);
        for (atom, _) in atoms.view().iter().zip(codes).filter(|(_, code)| **code != 0.0) {
            assert!(dot(atom, &left).abs() < 2e-5 * norm(atom) * norm(signal));
        }
        error += dot(&left, &left);
    }
    error / signals.rows() as f64
}

#[test]
fn a_large_batch_gets_the_atoms_that_its_halves_do() {
    // Only the whole batch has enough signals to be screened. The last atoms repeat the first.
    for (seed, coherence) in [(0, 0.0), (1, 0.7), (2, 100.0)] {
        let base = uneven(8000, 259, coherence, seed);
        let atoms = Matrix::from_fn(8203, 259, |atom, at| base.row(atom % 8000)[at]);
        let signals = scaled(&rows(40, 259, 0.5, seed + 100), |row| f64::from(row != 7));
        for (rule, path) in RULES.into_iter().zip([PATHS; 2]).flat_map(|(r, p)| p.map(|p| (r, p))) {
            let coder = Omp::nonzeros(6).rule(rule);
            let whole = path.encode(coder, &atoms, &signals);
            let half = path.encode(coder, &atoms, &signals.view().slice(0..20).cast());
            let allowed = if path.single && coherence > 1.0 { 1e-2 } else { 1e-4 };
            let found = distance(whole.view().slice(0..20).values(), half.values());
            assert!(found < allowed, "{coherence} {rule:?} {path:?}: {found}");
        }
    }
}

#[test]
fn guessed_steps_pick_what_single_ones_do() {
    // With the Gram matrix of so many atoms, pursuit guesses. Without it, it never does.
    for (seed, coherence) in [(0, 0.0), (1, 2.0)] {
        let (atoms, signals) = (uneven(3100, 48, coherence, seed), rows(60, 48, 0.5, seed + 100));
        for coder in [Omp::nonzeros(20), Omp::max_residual(0.05)] {
            for coder in RULES.map(|rule| coder.rule(rule)) {
                let guessed =
                    Path { single: true, gram: Gram::Always }.encode(coder, &atoms, &signals);
                let plain = PATHS[1].encode(coder, &atoms, &signals);
                let pairs = guessed.view().iter().zip(plain.view().iter());
                // Rounding may tip one near tie.
                let unlike = pairs.filter(|(found, expected)| distance(found, expected) > 1e-3);
                assert!(unlike.count() <= 1, "{coherence} {coder:?}");
            }
        }
    }
}

#[test]
fn a_shortlist_fits_its_atoms_exactly_and_loses_little() {
    for (seed, (count, features, steps)) in
        (0..).zip([(1100, 17, 3), (3001, 130, 21), (1500, 70, 40)])
    {
        let (atoms, signals) =
            (uneven(count, features, 0.3, seed), rows(37, features, 0.3, seed + 100));
        for (rule, nonnegative) in RULES.into_iter().flat_map(|rule| [(rule, false), (rule, true)])
        {
            let coder = Omp::nonzeros(steps).rule(rule).nonnegative(nonnegative);
            let exact = exact_fit(&atoms, &signals, &PATHS[1].encode(coder, &atoms, &signals));
            for path in PATHS {
                let codes = path.encode(coder.shortlist(true), &atoms, &signals);
                let used = |row: &[f64]| row.iter().filter(|&&code| code != 0.0).count();
                assert!(codes.view().iter().all(|row| used(row) == steps));
                assert!(!nonnegative || codes.values().iter().all(|&code| code >= 0.0));
                // The signals have about unit energy.
                let error = exact_fit(&atoms, &signals, &codes);
                assert!(error < exact + 0.03, "{count} {rule:?} {path:?}: {error}, not {exact}");
            }
        }
    }
}

#[test]
fn a_shortlist_finds_planted_codes_and_no_others() {
    let atoms = rows(2000, 200, 0.0, 3);
    let planted = Matrix::from_fn(20, 2000, |i, j| match (j + i) % 401 {
        0 => 0.1f64.powi(j as i32 / 401),
        _ => 0.0,
    });
    let signals = product(&planted, &atoms);
    for path in PATHS {
        let codes = path.encode(Omp::max_residual(1e-5).shortlist(true), &atoms, &signals);
        assert!(distance(codes.values(), planted.values()) < 1e-5, "{path:?}");
    }
}

#[test]
fn weak_planted_atoms_are_not_lost_behind_strong_ones() {
    let (atoms, weights) = (rows(1500, 128, 0.0, 5), rows(50, 1500, 0.0, 6));
    let planted =
        Matrix::from_fn(50, 1500, |i, j| weights.row(i)[j] * f64::from((j + i) % 188 == 0));
    let signals = product(&planted, &atoms);
    let codes = PATHS[0].encode(Omp::nonzeros(8).shortlist(true), &atoms, &signals);
    let energy = norm(signals.values()).powi(2) / 50.0;
    assert!(exact_fit(&atoms, &signals, &codes) < 1e-3 * energy);
}

#[test]
fn atoms_that_bytes_cannot_tell_apart_are_left_to_exact_pursuit() {
    let (atoms, signals) = (rows(1200, 24, 1000.0, 1), rows(5, 24, 0.0, 2));
    let coder = Omp::nonzeros(4).rule(Rule::ErrorReduction);
    for path in PATHS {
        let [listed, exact] =
            [true, false].map(|on| path.encode(coder.shortlist(on), &atoms, &signals));
        assert_eq!(listed, exact, "{path:?}");
    }
}

#[test]
fn a_signal_has_the_same_shortlist_codes_in_any_batch() {
    let dictionary = Dictionary::<f32>::random(1500, 40, 0).unwrap();
    let encoder = Omp::nonzeros(9).shortlist(true).prepare(&dictionary).unwrap();
    let signals = rows(150, 40, 0.0, 1).view().cast::<f32>();
    let whole = encoder.encode(&signals).unwrap();
    for row in [0, 77, 149] {
        assert_eq!(
            encoder.encode(signals.view().slice(row..row + 1)).unwrap().row(0),
            whole.row(row)
        );
    }
}
