//! The dictionary in the form that the solvers work on.

use deepdict_core::simd::{self, Aligned};
use deepdict_core::{Matrix, Real, Result, View, check, linalg};
use rayon::prelude::*;
use std::sync::OnceLock;

/// Scans hold an atom's number in a float, which `f32` does exactly up to here.
const MOST_ATOMS: usize = 1 << 24;

/// Rounds a number of atoms up to whole blocks of four of the widest vectors.
pub(crate) fn padded<T>(atoms: usize) -> usize {
    atoms.next_multiple_of(256 / size_of::<T>())
}

/// `OnceLock::get_or_init` without its lock, which would deadlock under rayon's work stealing.
pub(crate) fn cached<V>(cell: &OnceLock<V>, make: impl FnOnce() -> V) -> &V {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}

/// Atoms scaled so that their Gram matrix, with the l2 penalty added, has a unit diagonal.
pub(crate) struct Atoms<T> {
    /// The scaled atoms, then zero atoms up to a [`padded`] number.
    pub scaled: Matrix<T>,
    /// The length that each given atom was divided by; 1 for a zero atom.
    pub lengths: Vec<f64>,
    pub inverse_lengths: Vec<f64>,
    /// What the l2 penalty adds to the diagonal.
    pub ridge: Vec<T>,
    gram: OnceLock<Aligned<T>>,
    squared: OnceLock<Matrix<T>>,
}

impl<T: Real> Atoms<T> {
    pub fn new(given: View<T>, l2: f64) -> Result<Self> {
        check::count("the number of atoms", given.rows(), MOST_ATOMS)?;
        let root = l2.sqrt() * 2f64.sqrt();
        let mut scaled = Matrix::zeros(padded::<T>(given.rows()), given.columns());
        let rows = scaled.values_mut().par_chunks_mut(given.columns()).take(given.rows());
        let rows = rows.enumerate().with_min_len(1 + (1 << 16) / given.columns());
        let scale = |(atom, row): (usize, &mut [T])| {
            let length = linalg::norm(given.row(atom)).hypot(root);
            let length = if length > 0.0 { length.clamp(f64::MIN_POSITIVE, f64::MAX) } else { 1.0 };
            let inverse = length.recip();
            row.iter_mut().zip(given.row(atom)).for_each(|(to, x)| *to = T::of(x.wide() * inverse));
            length
        };
        let lengths: Vec<f64> = rows.map(scale).collect();
        let ridge = lengths.iter().map(|length| T::of((root / length).powi(2))).collect();
        let inverse_lengths = lengths.iter().map(|length| length.recip()).collect();
        Ok(Self {
            scaled,
            lengths,
            inverse_lengths,
            ridge,
            gram: OnceLock::new(),
            squared: OnceLock::new(),
        })
    }

    /// The number of atoms given.
    pub fn count(&self) -> usize {
        self.lengths.len()
    }

    /// The length of a row of correlations.
    pub fn stride(&self) -> usize {
        self.scaled.rows()
    }

    pub fn features(&self) -> usize {
        self.scaled.columns()
    }

    /// The atoms at their given lengths.
    pub fn restored(&self) -> Matrix<f64> {
        let value = |atom: usize, feature: usize| {
            self.scaled.row(atom)[feature].wide() * self.lengths[atom]
        };
        Matrix::from_fn(self.count(), self.features(), value)
    }

    /// Fills the start of `out` with each row's inner products with the atoms.
    pub fn correlate(&self, rows: View<T>, out: &mut [T]) {
        let out = &mut out[..rows.rows() * self.stride()];
        linalg::multiply_into(out, rows, self.scaled.view().t());
    }

    /// The square of every entry of the scaled atoms, computed on first use.
    pub fn squared(&self) -> View<'_, T> {
        let square = |atom: usize, feature: usize| self.scaled.row(atom)[feature].powi(2);
        cached(&self.squared, || Matrix::from_fn(self.stride(), self.features(), square)).view()
    }

    /// The Gram matrix with the ridge on its diagonal, computed on first use.
    pub fn gram(&self) -> &Aligned<T> {
        const ROWS: usize = 64;
        cached(&self.gram, || {
            let stride = self.stride();
            let mut gram = simd::zeros(stride * stride);
            gram.par_chunks_mut(ROWS * stride).enumerate().for_each(|(part, out)| {
                self.correlate(self.scaled.view().slice(part * ROWS..(part + 1) * ROWS), out);
            });
            self.ridge.iter().enumerate().for_each(|(i, &ridge)| gram[i * stride + i] += ridge);
            gram
        })
    }
}
