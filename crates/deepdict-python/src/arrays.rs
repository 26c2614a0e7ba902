//! NumPy's arrays as the library's matrices, and back, without copying.

use crate::error::raise;
use deepdict::{Matrix, Real, View};
use numpy::ndarray::Dimension;
use numpy::prelude::*;
use numpy::{Element, PyReadonlyArray, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// `f32` or `f64`.
pub trait Float: Real + Element {}

impl<T: Real + Element> Float for T {}

/// Calls a generic function in the precision of an array.
macro_rules! in_precision_of {
    ($array:expr, $function:ident($($argument:expr),*)) => {
        match $array.is_instance_of::<numpy::PyArrayDyn<f32>>() {
            true => $function::<f32>($($argument),*),
            false => $function::<f64>($($argument),*),
        }
    };
}
pub(crate) use in_precision_of;

/// The values of a C-ordered array.
pub fn values<'a, T: Element, D: Dimension>(array: &'a PyReadonlyArray<T, D>) -> PyResult<&'a [T]> {
    let values = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    values.ok_or_else(|| PyValueError::new_err("the array must be aligned and in C order"))
}

pub fn view<'a, T: Float>(array: &'a PyReadonlyArray2<T>) -> PyResult<View<'a, T>> {
    View::new(array.shape()[0], array.shape()[1], values(array)?).map_err(raise)
}

/// An array that owns the matrix's values.
pub fn array_of<T: Float>(py: Python<'_>, matrix: Matrix<T>) -> PyResult<Bound<'_, PyAny>> {
    let sides = [matrix.rows(), matrix.columns()];
    Ok(matrix.into_values().into_pyarray(py).reshape(sides)?.into_any())
}
