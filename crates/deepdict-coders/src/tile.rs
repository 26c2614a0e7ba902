//! A few signals at a time, scaled so that no solver meets overflow or needs absolute thresholds.

use crate::batch::{Batch, keep_observed};
use deepdict_core::{Error, Matrix, Real, Result, SparseCodes, View, linalg, simd};
use std::mem::take;
use std::ops::Range;

/// The lengths of the signals that solvers see. Others are scaled by a power of two.
const MODERATE: Range<f64> = 1e-3..1e5;

/// Consecutive signals, each of a [`MODERATE`] length or zero.
pub(crate) struct Tile<'a, T> {
    batch: Batch<'a, T>,
    rows: Range<usize>,
    /// The signals, if any had to be scaled or masked.
    changed: Option<Matrix<T>>,
    /// What each signal was multiplied by.
    pub scales: Vec<f64>,
    /// The length of each scaled signal.
    pub norms: Vec<f64>,
}

impl<'a, T: Real> Tile<'a, T> {
    /// Takes the batch's `rows`, with zeros for missing values, and checks that they are finite.
    pub fn new(batch: Batch<'a, T>, rows: Range<usize>) -> Result<Self> {
        let given = batch.signals.slice(rows.clone());
        let mut tile =
            Self { batch, rows, changed: None, scales: vec![1.0; given.rows()], norms: Vec::new() };
        if batch.observed.is_some() {
            let mut masked = given.cast();
            (0..tile.len()).for_each(|at| keep_observed(masked.row_mut(at), tile.observed(at)));
            tile.changed = Some(masked);
        }
        tile.norms = tile.signals().iter().map(linalg::norm).collect();
        let smallest = T::min_positive_value().wide();
        for (at, norm) in tile.norms.iter_mut().enumerate() {
            if *norm == 0.0 || MODERATE.contains(norm) {
                continue;
            }
            let signal = tile.changed.get_or_insert_with(|| given.cast()).row_mut(at);
            if !norm.is_finite()
                && let Some(column) = signal.iter().position(|value| !value.is_finite())
            {
                let (row, value) = (tile.rows.start + at, signal[column].wide());
                return Err(Error::NotFinite { what: "signals", row, column, value });
            }
            const EXPONENT: u64 = 0x7ff << 52;
            let power = f64::from_bits(norm.clamp(smallest, smallest.recip()).to_bits() & EXPONENT);
            let scale = T::of(power.recip());
            signal.iter_mut().for_each(|value| *value *= scale);
            (tile.scales[at], *norm) = (scale.wide(), linalg::norm(signal));
        }
        Ok(tile)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_widened(&self) -> bool {
        self.batch.widened
    }

    pub fn signals(&self) -> View<'_, T> {
        self.changed.as_ref().map_or(self.batch.signals.slice(self.rows.clone()), Matrix::view)
    }

    /// The mask of one of the tile's signals, if the batch has one.
    pub fn observed(&self, signal: usize) -> Option<&'a [bool]> {
        self.batch.observed(self.rows.start + signal)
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

    /// Adds the next signal's codes on the given atoms, in ascending order.
    pub fn push_unscaled(&mut self, codes: &[(u32, T)], settled: bool) {
        if !settled {
            self.unsettled.push(self.first_row + self.codes.rows());
        }
        self.sorted_atoms.clear();
        self.sorted_values.clear();
        self.sorted_atoms.extend(codes.iter().map(|&(atom, _)| atom));
        self.sorted_values.extend(codes.iter().map(|&(_, value)| value));
        self.codes.push_slices(&self.sorted_atoms, &self.sorted_values);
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
