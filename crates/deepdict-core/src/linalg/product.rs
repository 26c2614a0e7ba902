//! Matrix products.

use crate::{Matrix, Real, View};
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

/// Rows of the result in one parallel task. Fixed, so that results ignore the thread count.
const TILE_ROWS: usize = 128;

/// One side of a product: a matrix, or its transpose from [`View::t`].
#[derive(Clone, Copy, Debug)]
pub struct Factor<'a, T> {
    matrix: View<'a, T>,
    transposed: bool,
    first_row: usize,
    rows: usize,
}

impl<'a, T: Real> View<'a, T> {
    /// The transpose as a factor of a product, without copying.
    pub fn t(self) -> Factor<'a, T> {
        Factor { matrix: self, transposed: true, first_row: 0, rows: self.columns() }
    }
}

impl<'a, T: Real> From<View<'a, T>> for Factor<'a, T> {
    fn from(matrix: View<'a, T>) -> Self {
        Self { matrix, transposed: false, first_row: 0, rows: matrix.rows() }
    }
}

impl<'a, T: Real> From<&'a Matrix<T>> for Factor<'a, T> {
    fn from(matrix: &'a Matrix<T>) -> Self {
        matrix.view().into()
    }
}

impl<'a, T: Real> Factor<'a, T> {
    fn to_faer(self) -> MatRef<'a, T> {
        let (rows, columns) = (self.matrix.rows(), self.matrix.columns());
        let whole = MatRef::from_row_major_slice(self.matrix.values(), rows, columns);
        if self.transposed { whole.transpose() } else { whole }.subrows(self.first_row, self.rows)
    }
}

pub(crate) fn gemm<T>(out: &mut [T], add: bool, scale: T, left: Factor<T>, right: Factor<T>)
where
    T: Real + faer::traits::RealField,
{
    let (left, right) = (left.to_faer(), right.to_faer());
    let out = MatMut::from_row_major_slice_mut(out, left.nrows(), right.ncols());
    let mode = if add { Accum::Add } else { Accum::Replace };
    faer::linalg::matmul::matmul(out, mode, left, right, scale, Par::Seq);
}

/// `out = left · right`, row-major, on this thread.
pub fn multiply_into<'a, T: Real>(
    out: &mut [T],
    left: impl Into<Factor<'a, T>>,
    right: impl Into<Factor<'a, T>>,
) {
    T::gemm(out, false, T::one(), left.into(), right.into());
}

/// `out += scale · left · right`, row-major, on this thread.
pub fn multiply_add<'a, T: Real>(
    out: &mut [T],
    scale: T,
    left: impl Into<Factor<'a, T>>,
    right: impl Into<Factor<'a, T>>,
) {
    T::gemm(out, true, scale, left.into(), right.into());
}

/// `left · right`, on all threads.
pub fn product<'a, T: Real>(
    left: impl Into<Factor<'a, T>>,
    right: impl Into<Factor<'a, T>>,
) -> Matrix<T> {
    let (left, right) = (left.into(), right.into());
    let columns = right.to_faer().ncols();
    let mut out = Matrix::zeros(left.rows, columns);
    let tiles = out.values_mut().par_chunks_mut(TILE_ROWS * columns.max(1));
    tiles.enumerate().for_each(|(index, tile)| {
        let part = Factor { first_row: index * TILE_ROWS, rows: tile.len() / columns, ..left };
        multiply_into(tile, part, right);
    });
    out
}
