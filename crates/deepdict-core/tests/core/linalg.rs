//! Linear algebra against its definitions.

use deepdict_core::{Error, Matrix, Shape, SparseCodes, Window, linalg, random};

#[test]
fn products_match_their_definition_across_tiles_and_transposes() {
    let mut generator = random::stream(1, 0);
    let a = random::gaussian::<f64>(300, 37, &mut generator);
    let b = random::gaussian::<f64>(19, 37, &mut generator);
    let flipped = a.view().transposed();
    for found in
        [linalg::product(&a, b.view().t()), linalg::product(flipped.view().t(), b.view().t())]
    {
        for (i, j) in (0..300).flat_map(|i| (0..19).map(move |j| (i, j))) {
            let expected: f64 = a.row(i).iter().zip(b.row(j)).map(|(x, y)| x * y).sum();
            assert!((found.row(i)[j] - expected).abs() < 1e-12);
            assert!((linalg::dot(a.row(i), b.row(j)) - expected).abs() < 1e-12);
        }
    }
}

#[test]
fn factorisations_solve_a_known_matrix() {
    let matrix = Matrix::from_rows(&[[2.0, 1.0], [1.0, 2.0]]).unwrap();
    let eigen = linalg::symmetric_eigen(matrix.view()).unwrap();
    assert!((eigen.values[0] - 3.0).abs() < 1e-12 && (eigen.values[1] - 1.0).abs() < 1e-12);
    assert!((eigen.vectors.row(0)[0] - eigen.vectors.row(0)[1]).abs() < 1e-12);
    let right = Matrix::from_rows(&[[4.0], [5.0]]).unwrap();
    let solution = linalg::solve_positive_definite(matrix.view(), right.view()).unwrap();
    assert!((solution.values()[0] - 1.0).abs() + (solution.values()[1] - 2.0).abs() < 1e-12);
}

#[test]
fn norms_survive_extreme_scales() {
    for scale in [1e-30f32, 1.0, 1e30] {
        let length = linalg::norm(&[3.0 * scale, 4.0 * scale]);
        assert!((length / f64::from(scale) - 5.0).abs() < 1e-5);
    }
}

#[test]
fn validation_names_the_place() {
    let matrix = Matrix::from_rows(&[[1.0f32, 2.0], [f32::NAN, 0.0]]).unwrap();
    let error = matrix.view().validate("signals").unwrap_err();
    assert!(matches!(error, Error::NotFinite { row: 1, column: 0, .. }));
}

#[test]
fn sparse_codes_round_trip() {
    let dense = Matrix::from_rows(&[[0.0f32, 2.0], [0.0, 0.0], [-1.0, 3.0]]).unwrap();
    let mut codes = SparseCodes::from_dense(dense.view().slice(0..1));
    codes.append(&SparseCodes::from_dense(dense.view().slice(1..3)));
    assert_eq!(codes.offsets(), [0, 1, 1, 3]);
    assert_eq!(codes.to_dense(), dense);
}

#[test]
fn windows_read_zeros_in_the_padding() {
    let window = Window { size: 2.into(), stride: 2.into(), padding: 1.into() };
    let shape = Shape::new(2, 2, 1);
    assert_eq!(window.output(shape, 5).unwrap(), Shape::new(2, 2, 5));
    let mut patch = [9.0f32; 4];
    window.gather(&[1.0, 2.0, 3.0, 4.0], shape, 1, 0, &mut patch);
    assert_eq!(patch, [0.0, 3.0, 0.0, 0.0]);
}

#[test]
fn a_large_system_is_solved_in_place() {
    let generator = &mut random::stream(5, 0);
    let tall: Matrix<f64> = random::gaussian(500, 401, generator);
    let (mut matrix, truth) =
        (linalg::product(tall.view().t(), &tall), random::gaussian(401, 67, generator));
    let mut right = linalg::product(&matrix, &truth);
    let mut indefinite = matrix.clone();
    linalg::solve_in_place(&mut matrix, &mut right).unwrap();
    assert!(right.values().iter().zip(truth.values()).all(|(a, b)| (a - b).abs() < 1e-9));
    indefinite.row_mut(300)[300] = 0.0;
    assert!(linalg::solve_in_place(&mut indefinite, &mut right).is_err());
}
