use deepdict_core::View;
use faer::MatRef;

const VALUES: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];

#[test]
fn faer_matrices_are_viewed_in_place_unless_they_have_gaps() {
    let values = VALUES;
    let columns = MatRef::from_column_major_slice(&values, 3, 2);
    let view = View::try_from(columns.transpose()).unwrap();
    assert_eq!((view.row(1), view.values().as_ptr()), (&values[3..], values.as_ptr()));
    assert_eq!(MatRef::from(view)[(1, 0)], 4.0);
    let reversed = columns.transpose().reverse_rows();
    for strided in [columns, columns.subrows(0, 2).transpose(), reversed] {
        assert!(View::try_from(strided).is_err());
    }
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_matrices_are_viewed_in_place_unless_they_have_gaps() {
    let array = ndarray::Array2::from(deepdict_core::Matrix::new(2, 3, VALUES.into()).unwrap());
    let view = View::try_from(array.view()).unwrap();
    assert_eq!((view.row(1), view.values().as_ptr()), (&VALUES[3..], array.as_ptr()));
    assert_eq!(ndarray::ArrayView2::from(view), array);
    assert!(View::try_from(array.t()).is_err());
}
