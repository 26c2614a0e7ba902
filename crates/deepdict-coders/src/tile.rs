//! A few signals at a time, scaled so that no solver meets overflow or needs absolute thresholds.

use crate::batch::Batch;
use deepdict_core::{Error, Matrix, Real, Result, SparseCodes, View, linalg, simd};
use std::mem::take;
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
        simd::vectorised(
            #[inline(always)]
            || self.load_inline(rows),
        )
    }

    #[inline(always)]
    fn load_inline(&mut self, rows: Range<usize>) -> Result<()> {
        self.rows = rows.clone();
        self.scales.clear();
        self.norms.clear();
        let smallest = T::min_positive_value().wide();
        for (at, row) in rows.enumerate() {
            let observed = self.observed(at);
            let signal = self.values.row_mut(at);
            signal.copy_from_slice(self.batch.signals.row(row));
            keep_observed(signal, observed);
            let norm = linalg::norm(signal);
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

    pub fn is_widened(&self) -> bool {
        self.batch.widened
    }

    pub fn signals(&self) -> View<'_, T> {
        self.values.view().slice(0..self.len())
    }

    /// The mask of one of the tile's signals, if the batch has one.
    pub fn observed(&self, signal: usize) -> Option<&'a [bool]> {
        self.batch.observed(self.rows.start + signal)
    }
}

/// Zeroes the values that are not observed.
#[inline(always)]
pub(crate) fn keep_observed<T: Real>(row: &mut [T], observed: Option<&[bool]>) {
    for (value, &seen) in row.iter_mut().zip(observed.unwrap_or_default()) {
        *value = if seen { *value } else { T::zero() };
    }
}

/// A tile's codes, in the units of the given signals and atoms.
pub(crate) struct Output<'a, T> {
    pub codes: SparseCodes<T>,
    /// Rows of the batch whose codes cannot be vouched for.
    pub unsettled: Vec<usize>,
    /// The first row of the batch whose codes are too large for `T`.
    pub overflow: Option<usize>,
    first_row: usize,
    signal_scales: &'a [f64],
    atom_scales: &'a [f64],
    sorted_atoms: Vec<u32>,
    sorted_values: Vec<T>,
}

impl<'a, T: Real> Output<'a, T> {
    pub fn new(tile: &'a Tile<T>, atom_scales: &'a [f64]) -> Self {
        Self {
            codes: SparseCodes::new(atom_scales.len()),
            unsettled: Vec::new(),
            overflow: None,
            first_row: tile.rows.start,
            signal_scales: &tile.scales,
            atom_scales,
            sorted_atoms: Vec::new(),
            sorted_values: Vec::new(),
        }
    }

    /// Adds the next signal's codes on the scaled atoms, in any order.
    pub fn push(&mut self, atoms: &[u32], values: &[T], settled: bool) {
        let (mut sorted_atoms, mut sorted_values) =
            (take(&mut self.sorted_atoms), take(&mut self.sorted_values));
        sorted_atoms.resize(atoms.len(), 0);
        sorted_values.resize(atoms.len(), T::zero());
        // Counting each atom's rank has none of a sort's unpredictable branches.
        simd::vectorised(
            #[inline(always)]
            || {
                for (some, values) in atoms.chunks(16).zip(values.chunks(16)) {
                    let own: [u32; 16] = std::array::from_fn(|i| some.get(i).copied().unwrap_or(0));
                    let mut ranks = [0u32; 16];
                    for &other in atoms {
                        for i in 0..16 {
                            ranks[i] += u32::from(other < own[i]);
                        }
                    }
                    for ((&rank, &atom), &value) in ranks.iter().zip(some).zip(values) {
                        (sorted_atoms[rank as usize], sorted_values[rank as usize]) = (atom, value);
                    }
                }
            },
        );
        self.push_sorted(&sorted_atoms, &mut sorted_values, settled);
        (self.sorted_atoms, self.sorted_values) = (sorted_atoms, sorted_values);
    }

    /// Like [`Self::push`], for ascending atoms. It overwrites `values`.
    pub fn push_sorted(&mut self, atoms: &[u32], values: &mut [T], settled: bool) {
        let row = self.first_row + self.codes.rows();
        let size = self.signal_scales[self.codes.rows()].recip();
        let mut finite = true;
        for (value, &atom) in values.iter_mut().zip(atoms) {
            *value = T::of(value.wide() * size * self.atom_scales[atom as usize]);
            finite &= value.is_finite();
        }
        self.codes.push_slices(atoms, values);
        if !finite {
            self.overflow.get_or_insert(row);
        }
        if !settled {
            self.unsettled.push(row);
        }
    }
}

/// One thread's solver, with its scratch space.
pub(crate) trait Worker<T> {
    /// Pushes the codes of each of the tile's signals, in order.
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()>;
}
