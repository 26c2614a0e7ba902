//! Views of other libraries' matrices, and theirs of ours. None of them copies.

use crate::{Error, Real, Result, View, check};
use faer::MatRef;

fn check_row_major(holds: bool) -> Result<()> {
    let layout = "row after row without gaps; copy it, or keep signals as columns and transpose";
    check::that(holds, "the matrix", "strided", layout)
}

/// faer stores columns, so the `transpose()` of a features × signals matrix is such a view, unless
/// faer has padded its columns.
impl<'a, T: Real> TryFrom<MatRef<'a, T>> for View<'a, T> {
    type Error = Error;

    #[allow(unsafe_code)]
    fn try_from(matrix: MatRef<'a, T>) -> Result<Self> {
        let (rows, columns) = matrix.shape();
        if rows == 0 || columns == 0 {
            return Self::new(rows, columns, &[]);
        }
        let rows_adjoin = rows == 1 || matrix.row_stride() == columns as isize;
        check_row_major(rows_adjoin && (columns == 1 || matrix.col_stride() == 1))?;
        // SAFETY: with these strides, the values from the first on are just the matrix's entries,
        // which `MatRef` guarantees to be initialised, in one allocation and borrowed for 'a.
        Self::new(rows, columns, unsafe {
            std::slice::from_raw_parts(matrix.as_ptr(), rows * columns)
        })
    }
}

impl<'a, T: Real> From<View<'a, T>> for MatRef<'a, T> {
    fn from(view: View<'a, T>) -> Self {
        Self::from_row_major_slice(view.values(), view.rows(), view.columns())
    }
}

#[cfg(feature = "ndarray")]
mod with_ndarray {
    use super::check_row_major;
    use crate::{Error, Matrix, Real, Result, View};
    use ndarray::{Array2, ArrayView2};

    const SIZED: &str = "a matrix holds rows × columns values";

    /// The array must be in standard layout, as it is by default.
    impl<'a, T: Real> TryFrom<ArrayView2<'a, T>> for View<'a, T> {
        type Error = Error;

        fn try_from(array: ArrayView2<'a, T>) -> Result<Self> {
            let values = array.to_slice();
            check_row_major(values.is_some())?;
            Self::new(array.nrows(), array.ncols(), values.unwrap_or_default())
        }
    }

    impl<'a, T: Real> From<View<'a, T>> for ArrayView2<'a, T> {
        fn from(view: View<'a, T>) -> Self {
            Self::from_shape((view.rows(), view.columns()), view.values()).expect(SIZED)
        }
    }

    impl<T: Real> From<Matrix<T>> for Array2<T> {
        fn from(matrix: Matrix<T>) -> Self {
            Self::from_shape_vec((matrix.rows(), matrix.columns()), matrix.into_values())
                .expect(SIZED)
        }
    }
}
