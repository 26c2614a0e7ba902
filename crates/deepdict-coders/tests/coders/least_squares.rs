use crate::support::{PATHS, distance, residual, rows, scaled};
use deepdict_coders::{LeastSquares, Matrix};
use deepdict_core::linalg::{dot, norm, orthonormalise, product};

#[test]
fn the_normal_equations_hold() {
    for (seed, (count, features, l2)) in
        (0..).zip([(8, 20, 0.0), (8, 20, 0.3), (30, 9, 0.0), (30, 9, 0.3)])
    {
        let spread = if count < features { 64f64 } else { 2.0 };
        let atoms =
            scaled(&rows(count, features, 0.5, seed), |atom| spread.powi(atom as i32 % 5 - 2));
        let signals = rows(7, features, 0.0, seed + 100);
        for path in PATHS {
            let codes = path.encode(LeastSquares::new().l2(l2), &atoms, &signals);
            for (signal, codes) in signals.view().iter().zip(codes.view().iter()) {
                let residual = residual(&atoms, signal, codes);
                for (atom, code) in atoms.view().iter().zip(codes) {
                    assert!(
                        (dot(atom, &residual) - 2.0 * l2 * code).abs() < 1e-5 * norm(atom),
                        "{path:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn of_many_solutions_it_returns_the_shortest() {
    // The shortest codes are those that are combinations of the dictionary's columns.
    for (count, features) in [(30, 9), (9, 30)] {
        let base = rows(5, features, 0.0, 1);
        let repeats: Vec<usize> = (0..count).map(|atom| atom % 5).collect();
        let atoms = scaled(&base.view().select(&repeats), |atom| (atom % 3) as f64);
        let shortest = product(&rows(4, features, 0.0, 2), atoms.view().t());
        for path in PATHS {
            let codes = path.encode(LeastSquares::new(), &atoms, &product(&shortest, &atoms));
            assert!(distance(codes.values(), shortest.values()) < 1e-5, "{path:?}");
        }
    }
}

/// Twelve singular values that fall evenly to one over the condition, and the shortest codes.
fn ill_conditioned(count: usize, features: usize, condition: f64) -> (Matrix<f64>, Matrix<f64>) {
    let (mut left, mut right) = (rows(12, count, 0.0, 1), rows(12, features, 0.0, 2));
    [&mut left, &mut right].into_iter().for_each(orthonormalise);
    let right = scaled(&right, |axis| condition.powf(axis as f64 / -11.0));
    (product(left.view().t(), &right), product(&rows(20, 12, 0.0, 3), &left))
}

#[test]
fn the_error_grows_with_the_condition_and_not_its_square() {
    for (count, features) in [(12, 30), (30, 12), (20, 30)] {
        for condition in [1e2, 1e5, 1e7, 1e10] {
            let (atoms, planted) = ill_conditioned(count, features, condition);
            let codes = PATHS[2].encode(LeastSquares::new(), &atoms, &product(&planted, &atoms));
            let error = distance(codes.values(), planted.values());
            assert!(error < 1e-13 * condition, "{count} × {features} at {condition}: {error}");
        }
    }
}

#[test]
fn what_a_precision_cannot_resolve_is_widened_or_reported() {
    let (atoms, planted) = ill_conditioned(12, 30, 1e5);
    let signals = product(&planted, &atoms);
    let codes = PATHS[0].encode(LeastSquares::new(), &atoms, &signals);
    assert!(distance(product(&codes, &atoms).values(), signals.values()) < 1e-5);

    let (atoms, planted) = ill_conditioned(12, 30, 1e13);
    let outcome =
        PATHS[2].try_encode(LeastSquares::new(), &atoms, &product(&planted, &atoms), None);
    assert_eq!(outcome.unwrap().1.len(), 20);
}
