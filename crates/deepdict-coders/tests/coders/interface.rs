//! What holds for every coder.

use crate::support::{PATHS, coders, distance, rows, scaled};
use deepdict_coders::{AnyCoder, Coder, ElasticNet, Fista, LeastSquares, Omp};
use deepdict_core::{Dictionary, Error, Matrix};

#[test]
fn codes_scale_with_the_signals() {
    let (atoms, signals) = (rows(40, 16, 0.5, 1), rows(20, 16, 0.5, 2));
    for path in PATHS {
        for factor in
            if path.single { [1e-30, 2e-3, 5e4, 1e30] } else { [1e-250, 2e-3, 5e4, 1e250] }
        {
            for (plain, coder) in coders(1.0).into_iter().zip(coders(factor)) {
                let expected = scaled(&path.encode(plain, &atoms, &signals), |_| factor);
                let codes = path.encode(coder, &atoms, &scaled(&signals, |_| factor));
                assert!(distance(codes.values(), expected.values()) < 2e-3, "{coder:?} {path:?}");
            }
        }
    }
}

#[test]
fn a_mask_is_the_same_as_deleting_the_features() {
    let (atoms, signals) = (rows(90, 24, 0.5, 3), rows(7, 24, 0.5, 4));
    let seen = |row: usize, feature: usize| row != 6 && !(row / 2 + feature).is_multiple_of(4);
    let observed: Vec<bool> = (0..7 * 24).map(|at| seen(at / 24, at % 24)).collect();
    let holed =
        Matrix::from_fn(7, 24, |i, j| if seen(i, j) { signals.row(i)[j] } else { f64::NAN });
    for (coder, path) in coders(1.0).into_iter().flat_map(|coder| PATHS.map(|path| (coder, path))) {
        let (codes, unconverged) = path.try_encode(coder, &atoms, &holed, Some(&observed)).unwrap();
        assert!(unconverged.is_empty() && codes.row(6) == [0.0; 90]);
        for row in 0..6 {
            let kept: Vec<usize> = (0..24).filter(|&feature| seen(row, feature)).collect();
            let cut =
                |rows: &Matrix<f64>| Matrix::from_fn(rows.rows(), 18, |i, j| rows.row(i)[kept[j]]);
            let expected = path.encode(coder, &cut(&atoms), &cut(&signals));
            assert!(distance(codes.row(row), expected.row(row)) < 2e-3, "{coder:?} {path:?}");
        }
    }
}

#[test]
fn sparse_signals_on_many_atoms_get_the_same_codes_in_a_batch_as_alone() {
    let (atoms, dense) = (rows(2100, 30, 0.5, 9), rows(17, 30, 0.5, 10));
    let signals =
        Matrix::from_fn(17, 30, |i, j| if (j + i / 6) % 3 == 0 { 0.0 } else { dense.row(i)[j] });
    for coder in &coders(1.0)[..3] {
        let codes = PATHS[3].encode(*coder, &atoms, &signals);
        for row in 0..17 {
            let alone = PATHS[3].encode(*coder, &atoms, &signals.view().select(&[row]));
            assert!(distance(codes.row(row), alone.row(0)) < 1e-4, "{coder:?}");
        }
    }
}

#[test]
fn the_thread_count_changes_no_byte() {
    let (atoms, signals) = (rows(50, 20, 0.5, 5), rows(700, 20, 0.5, 6));
    let pools =
        [1, 3].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for (coder, path) in coders(1.0).into_iter().flat_map(|coder| PATHS.map(|path| (coder, path))) {
        let [one, three] =
            [0, 1].map(|at| pools[at].install(|| path.encode(coder, &atoms, &signals)));
        assert_eq!(one, three);
    }
}

#[test]
fn the_first_value_that_is_not_finite_is_named() {
    let (atoms, mut signals) = (rows(10, 8, 0.0, 7), rows(900, 8, 0.0, 8));
    (signals.row_mut(601)[3], signals.row_mut(899)[0]) = (f64::INFINITY, f64::NAN);
    for (coder, path) in coders(1.0).into_iter().flat_map(|coder| PATHS.map(|path| (coder, path))) {
        let error = path.try_encode(coder, &atoms, &signals, None).unwrap_err();
        assert!(matches!(error, Error::NotFinite { row: 601, column: 3, .. }), "{error}");
    }
}

#[test]
fn bad_parameters_are_named() {
    let dictionary = Dictionary::<f32>::random(4, 4, 0).unwrap();
    let cases: [(AnyCoder, &str); 7] = [
        (Omp::nonzeros(0).into(), "nonzeros"),
        (Omp::max_residual(-1.0).into(), "max_residual"),
        (ElasticNet::new(f64::NAN).into(), "l1"),
        (ElasticNet::new(0.1).tolerance(-1.0).into(), "tolerance"),
        (Fista::new(0.1).l2(-2.0).into(), "l2"),
        (Fista::new(0.1).max_iterations(0).into(), "max_iterations"),
        (LeastSquares::new().l2(f64::INFINITY).into(), "l2"),
    ];
    for (coder, expected) in cases {
        let error = coder.prepare(&dictionary).unwrap_err();
        assert!(matches!(error, Error::Parameter { name, .. } if name == expected), "{error}");
    }
}

#[test]
fn a_mask_of_the_wrong_size_and_codes_that_overflow_are_refused() {
    let (tiny, huge) =
        (scaled(&rows(4, 4, 0.0, 1), |_| 1e-30), scaled(&rows(2, 4, 0.0, 2), |_| 1e30));
    let encode =
        |observed| PATHS[0].try_encode(Omp::nonzeros(1), &tiny, &huge, observed).unwrap_err();
    assert!(matches!(encode(Some(&[true; 7])), Error::Mismatch { expected: 8, found: 7, .. }));
    assert!(encode(None).to_string().contains("row 0 overflow"));
}
