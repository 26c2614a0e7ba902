use crate::support::{PATHS, Path, distance, objective, residual, rows, scaled};
use deepdict_coders::{Coder, ElasticNet, Fista, Gram, Penalty};
use deepdict_core::Matrix;
use deepdict_core::linalg::{dot, norm};

/// A lower bound on the minimum, by weak duality, from any codes.
fn dual_bound(penalty: Penalty, atoms: &Matrix<f64>, signal: &[f64], codes: &[f64]) -> f64 {
    let residual = residual(atoms, signal, codes);
    let pulls = atoms.view().iter().map(|atom| dot(atom, &residual));
    let pulls = pulls.map(|pull| if penalty.nonnegative { pull.max(0.0) } else { pull.abs() });
    let (along, square) = (dot(&residual, signal), dot(&residual, &residual));
    if penalty.l2 > 0.0 {
        let excess: f64 = pulls.map(|pull| (pull - penalty.l1).max(0.0).powi(2)).sum();
        return along - square / 2.0 - excess / (4.0 * penalty.l2);
    }
    let shrink = penalty.l1 / pulls.fold(penalty.l1, f64::max);
    shrink * along - shrink * shrink * square / 2.0
}

/// Checks every path's objective against a certified bound.
fn assert_optimal(coder: impl Coder, atoms: &Matrix<f64>, signals: &Matrix<f64>) {
    let penalty = coder.penalty();
    let exact = ElasticNet::new(penalty.l1).l2(penalty.l2).nonnegative(penalty.nonnegative);
    let witness =
        Path { single: false, gram: Gram::Auto }.encode(exact.tolerance(0.0), atoms, signals);
    for path in PATHS {
        let codes = path.encode(coder, atoms, signals);
        assert!(!penalty.nonnegative || codes.values().iter().all(|&code| code >= 0.0));
        for (row, signal) in signals.view().iter().enumerate() {
            let bound = dual_bound(penalty, atoms, signal, witness.row(row));
            let gap = objective(penalty, atoms, signal, codes.row(row)) - bound;
            assert!(gap.abs() <= 1e-6 * bound, "{coder:?} on {path:?}, row {row}: gap {gap}");
        }
    }
}

fn assert_both_optimal(l1: f64, l2: f64, atoms: &Matrix<f64>, signals: &Matrix<f64>) {
    for nonnegative in [false, true] {
        assert_optimal(ElasticNet::new(l1).l2(l2).nonnegative(nonnegative), atoms, signals);
        assert_optimal(Fista::new(l1).l2(l2).nonnegative(nonnegative), atoms, signals);
    }
}

#[test]
fn the_duality_gap_closes_on_many_shapes() {
    let shapes =
        [(1, 3, 0.0), (7, 30, 0.5), (60, 200, 0.2), (70, 25, 2.0), (300, 40, 1.0), (900, 16, 0.0)];
    for (seed, (count, features, coherence)) in (0..).zip(shapes) {
        let (atoms, signals) =
            (rows(count, features, coherence, seed), rows(20, features, 0.5, seed + 100));
        for (l1, l2) in [(0.2, 0.0), (0.02, 0.0), (0.01, 0.01), (0.0, 0.5)] {
            // With no l1 every atom is active, which is slow on many.
            if l1 > 0.0 || count < 100 {
                assert_both_optimal(l1, l2, &atoms, &signals);
            }
        }
    }
}

#[test]
fn large_batches_of_dense_nonnegative_codes_reach_the_minimum() {
    for (count, features, coherence, l2) in
        [(23, 60, 0.0, 0.0), (23, 60, 1.5, 0.0), (41, 30, 0.3, 0.05)]
    {
        let atoms = scaled(&rows(count, features, coherence, 1), |atom| [0.5, 1.0, 2.0][atom % 3]);
        let signals = scaled(&rows(600, features, 0.5, 2), |row| [0.0, 0.25, 1.0, 64.0][row % 4]);
        assert_optimal(ElasticNet::new(0.005).l2(l2).nonnegative(true), &atoms, &signals);
    }
}

#[test]
fn atoms_of_any_length_are_penalised_as_given() {
    for seed in 0..4 {
        let atoms = scaled(&rows(40, 24, 0.5, seed), |atom| 2f64.powi(atom as i32 % 11 - 6));
        assert_both_optimal(0.05, 0.01 * (seed % 2) as f64, &atoms, &rows(20, 24, 0.0, seed + 100));
    }
}

#[test]
fn repeated_negated_and_zero_atoms_still_reach_the_minimum() {
    for seed in 0..6 {
        let base = rows(12, 8, 0.5, seed);
        let atoms =
            Matrix::from_fn(48, 8, |i, j| base.row(i % 12)[j] * [0.0, 1.0, -1.0, 1.0][i / 12]);
        assert_both_optimal(0.05, 0.01 * (seed % 2) as f64, &atoms, &rows(20, 8, 0.0, seed + 100));
    }
}

#[test]
fn small_integers_with_many_ties_reach_the_minimum() {
    let round =
        |rows: Matrix<f64>| Matrix::from_fn(rows.rows(), 6, |i, j| (2.0 * rows.row(i)[j]).round());
    for seed in 0..10 {
        let signals = Matrix::from_fn(20, 6, |i, j| [1.0, -1.0, 2.0][(i >> (j % 4)) % 3]);
        assert_both_optimal(0.25, 0.0, &round(rows(40, 6, 0.0, seed)), &signals);
    }
}

#[test]
fn the_exact_solver_handles_a_saturated_or_nearly_singular_active_set() {
    for seed in 0..4 {
        assert_optimal(
            ElasticNet::new(1e-4),
            &rows(200, 60, 1.0, seed),
            &rows(6, 60, 0.0, seed + 100),
        );
        assert_optimal(
            ElasticNet::new(1e-4),
            &rows(30, 10, 300.0, seed),
            &rows(6, 10, 0.0, seed + 100),
        );
    }
}

#[test]
fn the_exact_solver_picks_the_better_of_two_atoms_that_f32_can_hardly_tell_apart() {
    for seed in 0..6 {
        let atoms = rows(65, 8, 3000.0, seed);
        assert_optimal(ElasticNet::new(0.03), &atoms, &scaled(&atoms, |_| 2.0));
    }
}

#[test]
fn without_penalties_it_is_nonnegative_least_squares() {
    let (atoms, signals) = (rows(30, 50, 1.0, 1), rows(20, 50, 0.5, 2));
    for path in PATHS {
        let codes = path.encode(ElasticNet::new(0.0).nonnegative(true), &atoms, &signals);
        let by_fista = path.encode(Fista::new(0.0).nonnegative(true), &atoms, &signals);
        assert!(distance(by_fista.values(), codes.values()) < 1e-3);
        for (signal, codes) in signals.view().iter().zip(codes.view().iter()) {
            let residual = residual(&atoms, signal, codes);
            for (atom, &code) in atoms.view().iter().zip(codes) {
                let pull = dot(atom, &residual) / norm(signal);
                assert!(code >= 0.0 && pull < 1e-5 && (code == 0.0 || pull > -1e-5), "{path:?}");
            }
        }
    }
}

#[test]
fn fista_reports_the_signals_that_ran_out_of_iterations() {
    let (atoms, signals) =
        (rows(50, 20, 2.0, 1), scaled(&rows(3, 20, 0.0, 2), |row| f64::from(row != 1)));
    for path in PATHS {
        let coder = Fista::new(0.01).max_iterations(3);
        assert_eq!(path.try_encode(coder, &atoms, &signals, None).unwrap().1, [0, 2]);
    }
}
