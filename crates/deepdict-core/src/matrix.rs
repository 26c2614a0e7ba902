//! Dense row-major matrices: one that owns its values, and a cheap view.

use crate::{Error, Real, Result, check};
use std::ops::Range;

/// A dense row-major matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<T = f32> {
    rows: usize,
    columns: usize,
    values: Vec<T>,
}

/// A borrowed dense row-major matrix.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T = f32> {
    rows: usize,
    columns: usize,
    values: &'a [T],
}

impl<T: Real> Matrix<T> {
    /// Takes `rows × columns` values, row after row.
    pub fn new(rows: usize, columns: usize, values: Vec<T>) -> Result<Self> {
        View::new(rows, columns, &values)?;
        Ok(Self { rows, columns, values })
    }

    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, values: vec![T::zero(); rows * columns] }
    }

    /// Like [`Self::zeros`], but an error that names the matrix `what` if memory is short.
    pub fn try_zeros(what: &'static str, rows: usize, columns: usize) -> Result<Self> {
        check::memory(what, rows.saturating_mul(columns).saturating_mul(size_of::<T>()))?;
        Ok(Self::zeros(rows, columns))
    }

    /// Fills a matrix from `value(row, column)`, row after row.
    pub fn from_fn(rows: usize, columns: usize, mut value: impl FnMut(usize, usize) -> T) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for row in 0..rows {
            values.extend((0..columns).map(|column| value(row, column)));
        }
        Self { rows, columns, values }
    }

    /// Copies rows of equal length.
    pub fn from_rows<R: AsRef<[T]>>(rows: &[R]) -> Result<Self> {
        let columns = rows.first().map_or(0, |row| row.as_ref().len());
        let mut values = Vec::with_capacity(rows.len() * columns);
        for row in rows {
            check::size("values in a row", columns, row.as_ref().len())?;
            values.extend_from_slice(row.as_ref());
        }
        Ok(Self { rows: rows.len(), columns, values })
    }

    /// Borrows the whole matrix.
    pub fn view(&self) -> View<'_, T> {
        View { rows: self.rows, columns: self.columns, values: &self.values }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row. Panics when out of range, as indexing does.
    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        self.view().row(row)
    }

    /// One row, for writing. Panics when out of range, as indexing does.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.values[row * self.columns..][..self.columns]
    }

    /// All values, row after row.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// All values, for writing.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// Gives up the values, row after row.
    pub fn into_values(self) -> Vec<T> {
        self.values
    }
}

impl<'a, T: Real> View<'a, T> {
    /// Views `rows × columns` values, row after row.
    pub fn new(rows: usize, columns: usize, values: &'a [T]) -> Result<Self> {
        check::size("values in the matrix", rows.saturating_mul(columns), values.len())?;
        Ok(Self { rows, columns, values })
    }

    /// The number of rows.
    pub fn rows(self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(self) -> usize {
        self.columns
    }

    /// All values, row after row.
    pub fn values(self) -> &'a [T] {
        self.values
    }

    /// One row. Panics when out of range, as indexing does.
    #[inline]
    pub fn row(self, row: usize) -> &'a [T] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// The rows in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a [T]> {
        (0..self.rows).map(move |row| self.row(row))
    }

    /// Consecutive rows; a range that runs past the end is cut short.
    pub fn slice(self, rows: Range<usize>) -> Self {
        let end = rows.end.min(self.rows);
        let start = rows.start.min(end);
        let values = &self.values[start * self.columns..end * self.columns];
        Self { rows: end - start, columns: self.columns, values }
    }

    /// Copies the listed rows.
    pub fn select(self, rows: &[usize]) -> Matrix<T> {
        let mut values = Vec::with_capacity(rows.len() * self.columns);
        rows.iter().for_each(|&row| values.extend_from_slice(self.row(row)));
        Matrix { rows: rows.len(), columns: self.columns, values }
    }

    /// Copies the matrix, in this or the other precision.
    pub fn cast<U: Real>(self) -> Matrix<U> {
        let values = self.values.iter().map(|value| U::of(value.wide())).collect();
        Matrix { rows: self.rows, columns: self.columns, values }
    }

    /// Copies the transpose.
    pub fn transposed(self) -> Matrix<T> {
        Matrix::from_fn(self.columns, self.rows, |i, j| self.values[j * self.columns + i])
    }

    /// Validates the rows, and copies them with all but the zero ones scaled to unit length.
    pub fn unit_rows(self, what: &'static str) -> Result<Matrix<T>> {
        self.validate(what)?;
        Ok(crate::Dictionary::new(self.cast())?.normalised().into_matrix())
    }

    /// Refuses an empty matrix and the first value that is not finite, naming the input `what`.
    pub fn validate(self, what: &'static str) -> Result<()> {
        if self.values.is_empty() {
            return Err(Error::Empty { what });
        }
        // The fold has no early exit, so it vectorises.
        let finite = crate::simd::vectorised(
            #[inline(always)]
            || self.values.iter().fold(true, |finite, value| finite & value.is_finite()),
        );
        if finite {
            return Ok(());
        }
        let at = self.values.iter().position(|value| !value.is_finite()).unwrap_or(0);
        let (row, column) = (at / self.columns, at % self.columns);
        Err(Error::NotFinite { what, row, column, value: self.values[at].wide() })
    }
}

impl<'a, T: Real> From<&'a Matrix<T>> for View<'a, T> {
    fn from(matrix: &'a Matrix<T>) -> Self {
        matrix.view()
    }
}
