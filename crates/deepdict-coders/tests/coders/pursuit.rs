use crate::support::{PATHS, distance, residual, rows, scaled};
use deepdict_coders::{Omp, Rule};
use deepdict_core::Matrix;
use deepdict_core::linalg::{add_scaled, dot, norm, normalise};

const RULES: [Rule; 2] = [Rule::Correlation, Rule::ErrorReduction];

/// The residual's norm before each step of pursuit, by Gram–Schmidt on the whole dictionary.
fn reference(atoms: &Matrix<f64>, signal: &[f64], steps: usize, rule: Rule) -> Vec<f64> {
    let (mut left, mut residual) = (atoms.clone(), signal.to_vec());
    let mut norms = vec![norm(signal)];
    for _ in 0..steps {
        let score = |atom: usize| {
            let by = if rule == Rule::Correlation { atoms } else { &left };
            dot(left.row(atom), &residual).abs() / norm(by.row(atom))
        };
        let usable =
            (0..atoms.rows()).filter(|&atom| norm(left.row(atom)) > 1e-7 * norm(atoms.row(atom)));
        if let Some(best) = usable.max_by(|&a, &b| score(a).total_cmp(&score(b))) {
            let mut direction = left.row(best).to_vec();
            normalise(&mut direction);
            for row in left.values_mut().chunks_mut(signal.len()).chain([&mut residual[..]]) {
                add_scaled(row, -dot(row, &direction), &direction);
            }
        }
        norms.push(norm(&residual));
    }
    norms
}

fn assert_matches_reference(atoms: &Matrix<f64>, signals: &Matrix<f64>, steps: usize) {
    for (rule, path) in RULES.into_iter().flat_map(|rule| PATHS.map(|path| (rule, path))) {
        let codes = path.encode(Omp::nonzeros(steps).rule(rule), atoms, signals);
        for (signal, codes) in signals.view().iter().zip(codes.view().iter()) {
            let expected = reference(atoms, signal, steps, rule)[steps];
            let found = norm(&residual(atoms, signal, codes));
            let slack = 1e-4 * expected + 2e-6 * norm(signal);
            assert!(
                (found - expected).abs() <= slack,
                "{rule:?} {path:?}: {found}, not {expected}"
            );
        }
    }
}

#[test]
fn both_rules_match_a_plain_reference() {
    let shapes = [(1, 1, 1), (5, 9, 7), (70, 25, 3), (130, 33, 12), (300, 90, 40), (40, 12, 12)];
    for (seed, (count, features, steps)) in (0..).zip(shapes) {
        let atoms =
            scaled(&rows(count, features, 1.0, seed), |atom| 4f64.powi(atom as i32 % 9 - 4));
        assert_matches_reference(&atoms, &rows(9, features, 0.5, seed + 100), steps);
    }
}

#[test]
fn repeated_negated_and_zero_atoms_change_nothing() {
    for seed in 0..8 {
        let base = rows(6, 10, 0.5, seed);
        let atoms =
            Matrix::from_fn(24, 10, |i, j| base.row(i % 6)[j] * [0.0, 1.0, -1.0, 4.0][i / 6]);
        assert_matches_reference(&atoms, &rows(5, 10, 0.0, seed + 100), 9);
    }
}

#[test]
fn atoms_a_thousandth_apart_are_told_apart() {
    assert_matches_reference(&rows(4, 12, 1000.0, 1), &rows(6, 12, 0.0, 2), 4);
}

#[test]
fn directions_that_are_only_rounding_errors_are_left_alone() {
    for seed in 0..10 {
        let basis = rows(3, 12, 0.0, seed);
        let atoms = deepdict_core::linalg::product(&rows(200, 3, 0.0, seed + 100), &basis);
        let signals = rows(20, 12, 0.0, seed + 200);
        for path in PATHS {
            let codes = path.encode(Omp::nonzeros(8).rule(Rule::ErrorReduction), &atoms, &signals);
            for (signal, codes) in signals.view().iter().zip(codes.view().iter()) {
                let best = reference(&basis, signal, 3, Rule::Correlation)[3];
                assert!(
                    (norm(&residual(&atoms, signal, codes)) / best - 1.0).abs() < 1e-4,
                    "{path:?}"
                );
            }
        }
    }
}

#[test]
fn ties_go_to_the_first_atom() {
    let axes = Matrix::from_fn(100, 100, |i, j| f64::from(i == j));
    let signal =
        Matrix::from_fn(1, 100, |_, j| [0.0, 3.0, -3.0][if j < 14 { 0 } else { 1 + j % 2 }]);
    for path in PATHS {
        let codes = path.encode(Omp::nonzeros(4), &axes, &signal);
        assert_eq!(codes.row(0)[13..19], [0.0, 3.0, -3.0, 3.0, -3.0, 0.0]);
    }
}

#[test]
fn planted_codes_are_recovered_with_no_extra_atoms() {
    let atoms = rows(200, 100, 0.0, 3);
    let planted =
        Matrix::from_fn(
            20,
            200,
            |i, j| if (j + i) % 67 == 0 { 1.0 + j as f64 / 100.0 } else { 0.0 },
        );
    let signals = deepdict_core::linalg::product(&planted, &atoms);
    for path in PATHS {
        let codes = path.encode(Omp::max_residual(1e-4), &atoms, &signals);
        assert!(distance(codes.values(), planted.values()) < 1e-5, "{path:?}");
        assert!(
            codes.values().iter().zip(planted.values()).all(|(&a, &b)| (a == 0.0) == (b == 0.0))
        );
    }
}

#[test]
fn the_residual_bound_stops_at_the_first_step_that_meets_it() {
    let (atoms, signals) = (rows(80, 20, 0.3, 4), rows(30, 20, 0.0, 5));
    for (bound, path) in
        [2.0, 0.5, 1e-2, 1e-4].into_iter().flat_map(|b| PATHS.map(|path| (b, path)))
    {
        let codes = path.encode(Omp::max_residual(bound), &atoms, &signals);
        for (signal, codes) in signals.view().iter().zip(codes.view().iter()) {
            let norms = reference(&atoms, signal, 20, Rule::Correlation);
            let used = codes.iter().filter(|&&code| code != 0.0).count();
            assert_eq!(
                Some(used),
                norms.iter().position(|&norm| norm <= bound),
                "{bound} {path:?}"
            );
        }
    }
}

#[test]
fn a_bound_out_of_reach_is_reported() {
    let atoms = Matrix::from_rows(&[[1.0, 0.0]]).unwrap();
    let signals = Matrix::from_rows(&[[1.0, 0.0], [1.0, 1.0]]).unwrap();
    for path in PATHS {
        let (codes, unconverged) =
            path.try_encode(Omp::max_residual(0.5), &atoms, &signals, None).unwrap();
        assert_eq!((codes.values(), unconverged), (&[1.0, 1.0][..], vec![1]));
    }
}
