//! Codes that add up to 1, against the bound that convexity gives.

use crate::support::{PATHS, distance, objective, residual, rows, scaled};
use deepdict_coders::{Coder, ElasticNet, Matrix};
use deepdict_core::linalg::{dot, product};

fn shares(l2: f64) -> ElasticNet {
    ElasticNet::new(0.0).l2(l2).sum_to_one(true)
}

/// The objective lies above its tangent plane, whose lowest point on the simplex is a corner.
fn lower_bound(l2: f64, atoms: &Matrix<f64>, signal: &[f64], codes: &[f64]) -> f64 {
    let residual = residual(atoms, signal, codes);
    let slope = |(atom, code): (&[f64], &f64)| 2.0 * l2 * code - dot(atom, &residual);
    let slopes: Vec<f64> = atoms.view().iter().zip(codes).map(slope).collect();
    let lowest = slopes.iter().copied().fold(f64::INFINITY, f64::min);
    objective(shares(l2).penalty(), atoms, signal, codes) + lowest - dot(&slopes, codes)
}

fn assert_optimal(l2: f64, atoms: &Matrix<f64>, signals: &Matrix<f64>) {
    assert_optimal_within(1e-9, l2, atoms, signals);
}

/// `rounding` is what `f32` may miss the minimum by, besides the tolerance.
fn assert_optimal_within(rounding: f64, l2: f64, atoms: &Matrix<f64>, signals: &Matrix<f64>) {
    let witness = PATHS[2].encode(shares(l2).tolerance(0.0), atoms, signals);
    for path in PATHS {
        let codes = path.encode(shares(l2), atoms, signals);
        for (row, (signal, codes)) in signals.view().iter().zip(codes.view().iter()).enumerate() {
            assert!(codes.iter().all(|&code| code >= 0.0));
            assert!((codes.iter().sum::<f64>() - 1.0).abs() < 1e-6);
            let bound = lower_bound(l2, atoms, signal, witness.row(row));
            let gap = objective(shares(l2).penalty(), atoms, signal, codes) - bound;
            let allowed = 2e-6 * bound + if path.single { rounding } else { 1e-12 };
            assert!(gap.abs() <= allowed, "{path:?}, row {row}: {gap} above {bound}");
        }
    }
}

#[test]
fn the_gap_closes_on_many_shapes() {
    let shapes =
        [(1, 3, 0.0), (2, 1, 0.0), (5, 200, 5.0), (70, 25, 1.0), (300, 3, 0.0), (150, 60, 0.0)];
    for (seed, (count, features, coherence)) in (0..).zip(shapes) {
        let atoms =
            scaled(&rows(count, features, coherence, seed), |atom| [1.0, 0.5, 2.0][atom % 3]);
        let signals = rows(24, features, coherence, seed + 100);
        let signals = scaled(&signals, |row| [1.0, 0.0, 0.125, 64.0][row % 4]);
        for l2 in [0.0, 0.05] {
            assert_optimal(l2, &atoms, &signals);
        }
    }
}

#[test]
fn repeated_negated_zero_and_nearly_equal_atoms_still_reach_the_minimum() {
    for seed in 0..6 {
        let (base, signals) = (rows(12, 8, 0.5, seed), rows(20, 8, 0.0, seed + 100));
        let atoms =
            Matrix::from_fn(48, 8, |i, j| base.row(i % 12)[j] * [0.0, 1.0, -1.0, 1.0][i / 12]);
        assert_optimal(0.0, &atoms, &signals);
        let nudged = |i: usize, j: usize| base.row(i % 12)[j] + 1e-5 * signals.row(i / 12)[j];
        // The choice between such twins turns on the last digit of a correlation.
        assert_optimal_within(
            2e-6,
            0.0,
            &Matrix::from_fn(48, 8, |i, j| f64::from(nudged(i, j) as f32)),
            &signals,
        );
        assert_optimal(0.0, &base.view().select(&[3; 5]), &signals);
    }
}

#[test]
fn planted_shares_of_alike_spectra_are_recovered_at_any_scale_and_through_a_mask() {
    let atoms = rows(6, 80, 30.0, 1);
    let planted = Matrix::from_fn(12, 6, |i, j| [0.5, 0.0, 0.3, 0.2, 0.0, 0.0][(i + j) % 6]);
    let observed: Vec<bool> = (0..12 * 80).map(|at| at % 7 < 4).collect();
    for (path, factor) in PATHS.into_iter().flat_map(|path| [1e-30, 1.0, 1e30].map(|f| (path, f))) {
        let atoms = scaled(&atoms, |_| factor);
        let mut signals = product(&planted, &atoms);
        assert!(
            distance(path.encode(shares(0.0), &atoms, &signals).values(), planted.values()) < 1e-4
        );
        signals.values_mut().iter_mut().zip(&observed).for_each(|(x, seen)| *x *= f64::from(*seen));
        let (codes, missed) =
            path.try_encode(shares(0.0), &atoms, &signals, Some(&observed)).unwrap();
        assert!(missed.is_empty() && distance(codes.values(), planted.values()) < 1e-4, "{path:?}");
    }
}
