//! Residuals and codes, laid out for refitting one atom at a time.

use crate::missing::zero_missing;
use crate::residual::add_reconstruction;
use deepdict_core::simd::{self, Aligned};
use deepdict_core::{Matrix, Real, SparseCodes, View, linalg};
use rayon::prelude::*;
use std::ops::Range;

/// Signals are cut into at most this many shards, whatever the thread count.
const SHARDS: usize = 16;
/// Residual values that repay handing a task to another thread.
const TASK_VALUES: usize = 1 << 17;

/// Consecutive signals. Rows are padded with zeros to whole vectors.
#[derive(Clone)]
pub(crate) struct Shard<T> {
    pub residuals: Aligned<T>,
    /// 1 for each observed value and 0 for the rest; empty if none can be missing.
    pub observed: Aligned<T>,
    /// Where each atom's entries start, then their number.
    offsets: Vec<usize>,
    /// The row and value of every code, atom after atom.
    pub entries: Vec<(u32, T)>,
    /// The residuals of the current atom's users, summed with their codes as weights.
    pub descent: Aligned<T>,
    /// The sum of the current atom's squared codes...
    pub weight: T,
    /// ...or with missing values, for each feature, over the users in which it is observed.
    pub weights: Aligned<T>,
}

/// What the codes and the atoms are multiplied by, so that their squares cannot overflow.
#[derive(Clone, Copy)]
pub(crate) struct Scales {
    pub codes: f64,
    pub atoms: f64,
}

impl Scales {
    /// Gives the longest signal length 1, through the codes if the atoms are `unit`.
    pub fn new<T: Real>(longest: f64, unit: bool) -> Self {
        let scale = longest.max(T::min_positive_value().wide()).recip();
        if unit { Self { codes: scale, atoms: 1.0 } } else { Self { codes: 1.0, atoms: scale } }
    }

    pub fn signals(self) -> f64 {
        self.codes * self.atoms
    }

    /// The scaled atoms, padded with zeros to whole vectors.
    pub fn padded<T: Real>(self, atoms: View<T>) -> Matrix<T> {
        let (stride, scale) =
            (atoms.columns().next_multiple_of(simd::width::<T>()), T::of(self.atoms));
        let padded = |atom, at| atoms.row(atom).get(at).map_or(T::zero(), |&x| x * scale);
        Matrix::from_fn(atoms.rows(), stride, padded)
    }

    /// Undoes [`Self::padded`].
    pub fn unpadded<T: Real>(self, atoms: &Matrix<T>, features: usize) -> Matrix<T> {
        Matrix::from_fn(atoms.rows(), features, |atom, at| atoms.row(atom)[at] / T::of(self.atoms))
    }
}

/// All the shards. They are kept from pass to pass, since fresh memory costs a fault a page.
#[derive(Clone)]
pub(crate) struct Shards<T> {
    shards: Vec<Shard<T>>,
    missing: bool,
}

impl<T: Real> Shards<T> {
    pub fn new(missing: bool) -> Self {
        Self { shards: Vec::new(), missing }
    }

    /// Takes signals, their codes and the padded atoms, and returns the squared error.
    pub fn fill(
        &mut self,
        signals: View<T>,
        codes: &SparseCodes<T>,
        atoms: View<T>,
        scales: Scales,
    ) -> f64 {
        let (rows, missing) = (signals.rows().div_ceil(SHARDS), self.missing);
        self.shards.resize_with(signals.rows().div_ceil(rows), Shard::empty);
        let fill = |(at, shard): (usize, &mut Shard<T>)| {
            let rows = at * rows..signals.rows().min((at + 1) * rows);
            let Shard { offsets, entries, .. } = shard;
            sort_by_atom(codes, rows.clone(), T::of(scales.codes), offsets, entries);
            shard.set_residuals(signals, codes, rows, atoms, scales, missing)
        };
        let errors: Vec<f64> = self.shards.par_iter_mut().enumerate().map(fill).collect();
        errors.iter().sum::<f64>() / scales.signals() / scales.signals()
    }

    /// Works on each shard that has users of `atom`, on as many threads as they repay.
    pub fn for_users(&mut self, atom: usize, work: impl Fn(&mut Shard<T>) + Send + Sync) {
        let values: usize =
            self.shards.iter().map(|shard| shard.span(atom).len() * shard.descent.len()).sum();
        let least = (TASK_VALUES * self.shards.len()).div_ceil(1 + values);
        let shards = self.shards.par_iter_mut().with_min_len(least);
        shards.filter(|shard| !shard.span(atom).is_empty()).for_each(work);
    }

    /// The shards that have users of `atom`.
    pub fn using(&self, atom: usize) -> impl Iterator<Item = &Shard<T>> {
        self.shards.iter().filter(move |shard| !shard.span(atom).is_empty())
    }
}

impl<T: Real> Shard<T> {
    fn empty() -> Self {
        let [residuals, observed, descent, weights] = [0; 4].map(simd::zeros);
        let (offsets, entries, weight) = Default::default();
        Self { residuals, observed, offsets, entries, descent, weight, weights }
    }

    /// Returns the sum of their squares.
    fn set_residuals(
        &mut self,
        signals: View<T>,
        codes: &SparseCodes<T>,
        rows: Range<usize>,
        atoms: View<T>,
        scales: Scales,
        missing: bool,
    ) -> f64 {
        let (stride, scale) = (atoms.columns(), T::of(scales.signals()));
        self.residuals.resize(rows.len() * stride, T::zero());
        self.observed.resize(if missing { self.residuals.len() } else { 0 }, T::zero());
        self.descent.resize(stride, T::zero());
        self.weights.resize(stride, T::zero());
        simd::vectorised(
            #[inline(always)]
            || {
                let (mut masks, mut error) = (self.observed.chunks_exact_mut(stride), 0.0);
                for (row, residual) in rows.zip(self.residuals.chunks_exact_mut(stride)) {
                    // The padding stays zero.
                    residual.iter_mut().zip(signals.row(row)).for_each(|(to, &x)| *to = x * scale);
                    add_reconstruction(residual, T::of(-scales.codes), codes.row(row), atoms);
                    if let Some(mask) = masks.next() {
                        let seen = |x: &T| if x.is_nan() { T::zero() } else { T::one() };
                        mask.iter_mut().zip(signals.row(row)).for_each(|(to, x)| *to = seen(x));
                        zero_missing(residual);
                    }
                    error += linalg::dot(residual, residual).wide();
                }
                error
            },
        )
    }

    /// Where an atom's codes lie in `entries`.
    pub fn span(&self, atom: usize) -> Range<usize> {
        self.offsets[atom]..self.offsets[atom + 1]
    }
}

/// Lists the scaled codes of some `rows` atom after atom, each with its place among those rows.
/// `offsets` gets where each atom's entries start, then their number.
pub(crate) fn sort_by_atom<T: Real>(
    codes: &SparseCodes<T>,
    rows: Range<usize>,
    scale: T,
    offsets: &mut Vec<usize>,
    entries: &mut Vec<(u32, T)>,
) {
    let used = &codes.indices()[codes.offsets()[rows.start]..codes.offsets()[rows.end]];
    // Shifted by one, each offset serves as its atom's cursor and ends as the next one's start.
    offsets.clear();
    offsets.resize(codes.columns() + 2, 0);
    used.iter().for_each(|&atom| offsets[atom as usize + 2] += 1);
    (2..offsets.len()).for_each(|at| offsets[at] += offsets[at - 1]);
    entries.resize(used.len(), (0, T::zero()));
    for (index, row) in (0..).zip(rows) {
        let (used, values) = codes.row(row);
        for (&atom, &value) in used.iter().zip(values) {
            let cursor = &mut offsets[atom as usize + 1];
            entries[*cursor] = (index, value * scale);
            *cursor += 1;
        }
    }
    offsets.pop();
}
