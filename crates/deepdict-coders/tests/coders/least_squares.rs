use crate::support::{PATHS, distance, residual, rows, scaled};
use deepdict_coders::LeastSquares;
use deepdict_core::linalg::{dot, norm, product};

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
