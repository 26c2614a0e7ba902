//! A few signals at a time, scaled so that no solver meets overflow or needs absolute thresholds.

use crate::batch::Batch;
use deepdict_core::{Error, Matrix, Real, Result, SparseCodes, View, linalg};
use std::ops::Range;

/// Whether `T` is `f32`, whose doubtful results are computed again in `f64`.
pub(crate) const fn is_single<T>() -> bool {
    size_of::<T>() == 4
}

/// Consecutive signals, each scaled by a power of two to a length near 1.
pub(crate) struct Tile<'a, T> {
    batch: Batch<'a, T>,
    rows: Range<usize>,
    values: Matrix<T>,
    /// What each signal was multiplied by.
    pub scales: Vec<f64>,
    /// The length of each scaled signal.
    pub norms: Vec<f64>,
}

impl<'a, T: Real> Tile<'a, T> {
    pub fn new(batch: Batch<'a, T>, capacity: usize) -> Self {
        let values = Matrix::zeros(capacity, batch.signals.columns());
        Self { batch, rows: 0..0, values, scales: Vec::new(), norms: Vec::new() }
    }

    /// Takes the batch's `rows`, with zeros for missing values, and checks that they are finite.
    pub fn load(&mut self, rows: Range<usize>) -> Result<()> {
        self.rows = rows.clone();
        self.scales.clear();
        self.norms.clear();
        let smallest = T::min_positive_value().wide();
        for (at, row) in rows.enumerate() {
            let observed = self.observed(at);
            let signal = self.values.row_mut(at);
            let given = self.batch.signals.row(row);
            let norm = if observed.is_some() {
                copy_observed(signal, given, observed);
                linalg::norm(signal)
            } else {
                signal.copy_from_slice(given);
                linalg::norm(given)
            };
            if !norm.is_finite()
                && let Some(column) = signal.iter().position(|value| !value.is_finite())
            {
                let value = signal[column].wide();
                return Err(Error::NotFinite { what: "signals", row, column, value });
            }
            const EXPONENT: u64 = 0x7ff << 52;
            let power = f64::from_bits(norm.clamp(smallest, smallest.recip()).to_bits() & EXPONENT);
            let scale = if norm > 0.0 { power.recip() } else { 1.0 };
            signal.iter_mut().for_each(|value| *value *= T::of(scale));
            self.scales.push(scale);
            self.norms.push(if norm.is_finite() { norm * scale } else { linalg::norm(signal) });
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn signals(&self) -> View<'_, T> {
        self.values.view().slice(0..self.len())
    }

    /// The mask of one of the tile's signals, if the batch has one.
    pub fn observed(&self, signal: usize) -> Option<&'a [bool]> {
        self.batch.observed(self.rows.start + signal)
    }
}

/// Copies a row, with zeros where it is not observed.
pub(crate) fn copy_observed<T: Real>(to: &mut [T], from: &[T], observed: Option<&[bool]>) {
    let Some(observed) = observed else { return to.copy_from_slice(from) };
    for ((to, &from), &seen) in to.iter_mut().zip(from).zip(observed) {
        *to = if seen { from } else { T::zero() };
    }
}

/// A tile's codes, in the units of the given signals and atoms.
pub(crate) struct Output<'a, T> {
    pub codes: SparseCodes<T>,
    /// Rows of the batch whose codes cannot be vouched for.
    pub unsettled: Vec<usize>,
    first_row: usize,
    scales: &'a [f64],
    lengths: &'a [f64],
}

impl<'a, T: Real> Output<'a, T> {
    pub fn new(tile: &'a Tile<T>, lengths: &'a [f64]) -> Self {
        let (codes, first_row) = (SparseCodes::new(lengths.len()), tile.rows.start);
        Self { codes, unsettled: Vec::new(), first_row, scales: &tile.scales, lengths }
    }

    /// Adds the next signal's codes on the scaled atoms, in any order.
    #[inline(always)]
    pub fn push(&mut self, atoms: &[u32], values: &[T], settled: bool) {
        let mut entries: Vec<_> = atoms.iter().copied().zip(values.iter().copied()).collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        self.push_sorted(entries, settled);
    }

    /// Like [`Self::push`], for ascending atoms.
    #[inline(always)]
    pub fn push_sorted(&mut self, entries: impl IntoIterator<Item = (u32, T)>, settled: bool) {
        let signal = self.codes.rows();
        let (size, lengths) = (self.scales[signal].recip(), self.lengths);
        let restore =
            |(atom, value): (u32, T)| (atom, T::of(value.wide() * size / lengths[atom as usize]));
        self.codes.push_row(entries.into_iter().map(restore));
        if !settled {
            self.unsettled.push(self.first_row + signal);
        }
    }
}

/// One thread's solver, with its scratch space.
pub(crate) trait Worker<T> {
    /// Pushes the codes of each of the tile's signals, in order.
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()>;
}
