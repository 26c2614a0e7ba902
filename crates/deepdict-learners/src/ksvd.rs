//! The dictionary step of K-SVD, on residuals that are kept up to date.

use crate::residual::add_reconstruction;
use deepdict_coders::Penalty;
use deepdict_core::simd::{self, Aligned, Kernel, Lanes};
use deepdict_core::{Matrix, Real, SparseCodes, View, linalg};
use rayon::prelude::*;
use std::ops::Range;

/// Signals are cut into at most this many shards, whatever the thread count.
const SHARDS: usize = 16;
/// Residual values that repay handing a task to another thread.
const TASK_VALUES: usize = 1 << 17;
const MOST_POWER_STEPS: usize = 200;

/// Consecutive signals, in units in which the longest signal has length 1.
struct Shard<T> {
    /// The residuals, each padded with zeros to whole vectors.
    residuals: Aligned<T>,
    /// Where each atom's entries start, then their number.
    offsets: Vec<usize>,
    /// The row and value of every code, atom after atom.
    entries: Vec<(u32, T)>,
    /// The residuals of the current atom's users, summed with their codes as weights.
    descent: Aligned<T>,
    /// The sum of the current atom's squared codes.
    weight: T,
}

/// Refits every atom and its codes. Returns the new atoms and the squared error on the old ones.
pub(crate) fn update<T: Real>(
    signals: View<T>,
    longest: f64,
    codes: &SparseCodes<T>,
    given: View<T>,
    penalty: Penalty,
    exact: bool,
) -> (Matrix<T>, f64) {
    let (features, unit) = (given.columns(), longest.max(T::min_positive_value().wide()));
    let stride = features.next_multiple_of(simd::width::<T>());
    let padded = |atom, at| given.row(atom).get(at).copied().unwrap_or_default();
    let mut atoms = Matrix::from_fn(given.rows(), stride, padded);
    let rows = signals.rows().div_ceil(SHARDS);
    let build = |first: usize| {
        let rows = first..signals.rows().min(first + rows);
        let shard = Shard::new(signals, codes, rows, atoms.view(), T::of(unit.recip()));
        let squares = shard.residuals.chunks(stride).map(|row| linalg::dot(row, row).wide());
        let error: f64 = squares.sum();
        (shard, error)
    };
    let (mut shards, errors): (Vec<_>, Vec<_>) =
        (0..signals.rows()).into_par_iter().step_by(rows).map(build).unzip();

    let penalty = Penalty { l1: penalty.l1 / unit, ..penalty };
    let settled = T::of(1.0) - T::of(4.0) * T::epsilon();
    // Inside the pool, a handover costs a microsecond and not a wake-up.
    rayon::scope(|_| {
        for atom in 0..atoms.rows() {
            for _ in 0..if exact { MOST_POWER_STEPS } else { 1 } {
                if refit(&mut shards, atom, atoms.row_mut(atom), penalty) >= settled {
                    break;
                }
            }
        }
    });
    let atoms = Matrix::from_fn(given.rows(), features, |atom, at| atoms.row(atom)[at]);
    (atoms, errors.iter().sum::<f64>() * unit * unit)
}

/// Fits the atom to its codes, then the codes to the atom. Returns the cosine of the atom's turn.
fn refit<T: Real>(shards: &mut [Shard<T>], atom: usize, row: &mut [T], penalty: Penalty) -> T {
    let users: usize = shards.iter().map(|shard| shard.span(atom).len()).sum();
    let least = (TASK_VALUES * shards.len()).div_ceil(1 + users * row.len());
    shards
        .par_iter_mut()
        .with_min_len(least)
        .for_each(|shard| T::dispatch(Descent { shard, atom }));
    let mut new = vec![T::zero(); row.len()];
    linalg::add_scaled(&mut new, shards.iter().map(|shard| shard.weight).sum(), row);
    shards.iter().for_each(|shard| linalg::add_scaled(&mut new, T::one(), &shard.descent));
    if linalg::normalise(&mut new) == 0.0 {
        return T::one();
    }
    let (old, new, cosine) = (&*row, &new[..], linalg::dot(row, &new));
    let recode = |shard| T::dispatch(Recode { shard, atom, old, new, cosine, penalty });
    shards.par_iter_mut().with_min_len(least).for_each(recode);
    row.copy_from_slice(new);
    cosine
}

impl<T: Real> Shard<T> {
    fn new(
        signals: View<T>,
        codes: &SparseCodes<T>,
        rows: Range<usize>,
        atoms: View<T>,
        scale: T,
    ) -> Self {
        let used = &codes.indices()[codes.offsets()[rows.start]..codes.offsets()[rows.end]];
        // Shifted by one, each offset serves as its atom's cursor and ends as the next one's start.
        let mut offsets = vec![0; atoms.rows() + 2];
        used.iter().for_each(|&atom| offsets[atom as usize + 2] += 1);
        (2..offsets.len()).for_each(|at| offsets[at] += offsets[at - 1]);
        let mut entries = vec![(0, T::zero()); used.len()];
        let mut residuals = simd::zeros(rows.len() * atoms.columns());
        simd::vectorised(
            #[inline(always)]
            || {
                for (index, residual) in (0..).zip(residuals.chunks_exact_mut(atoms.columns())) {
                    let row = rows.start + index as usize;
                    let (used, values) = codes.row(row);
                    linalg::add_scaled(residual, scale, signals.row(row));
                    add_reconstruction(residual, -scale, (used, values), atoms);
                    for (&atom, &value) in used.iter().zip(values) {
                        let cursor = &mut offsets[atom as usize + 1];
                        entries[*cursor] = (index, value * scale);
                        *cursor += 1;
                    }
                }
            },
        );
        offsets.pop();
        Self {
            residuals,
            offsets,
            entries,
            descent: simd::zeros(atoms.columns()),
            weight: T::zero(),
        }
    }

    fn span(&self, atom: usize) -> Range<usize> {
        self.offsets[atom]..self.offsets[atom + 1]
    }
}

/// Sets a shard's `descent` and `weight`.
struct Descent<'a, T> {
    shard: &'a mut Shard<T>,
    atom: usize,
}

impl<T: Real> Kernel<T> for Descent<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let entries = &self.shard.entries[self.shard.span(self.atom)];
        let residuals = L::vectors(&self.shard.residuals);
        let descent = L::vectors_mut(&mut self.shard.descent);
        descent.fill(lanes.zero());
        let mut weight = T::zero();
        for &(row, code) in entries {
            let residual = &residuals[row as usize * descent.len()..][..descent.len()];
            for (sum, &value) in descent.iter_mut().zip(residual) {
                *sum = lanes.mul_add(lanes.splat(code), value, *sum);
            }
            weight += code * code;
        }
        self.shard.weight = weight;
    }
}

/// Gives an atom's users their best codes on its new direction, and updates their residuals.
struct Recode<'a, T> {
    shard: &'a mut Shard<T>,
    atom: usize,
    old: &'a [T],
    new: &'a [T],
    cosine: T,
    penalty: Penalty,
}

impl<T: Real> Kernel<T> for Recode<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let (old, new, span) =
            (L::vectors(self.old), L::vectors(self.new), self.shard.span(self.atom));
        let residuals = L::vectors_mut(&mut self.shard.residuals);
        let (high, shrink) = (T::of(self.penalty.l1), T::of(1.0 / (1.0 + 2.0 * self.penalty.l2)));
        let low = if self.penalty.nonnegative { T::neg_infinity() } else { -high };
        // Finding several codes before using any lets their long chains of latency overlap.
        for entries in self.shard.entries[span].chunks_mut(8) {
            let mut fits = [T::zero(); 8];
            for (fit, &(row, code)) in fits.iter_mut().zip(&*entries) {
                let mut sum = lanes.zero();
                for (&value, &new) in residuals[row as usize * new.len()..].iter().zip(new) {
                    sum = lanes.mul_add(value, new, sum);
                }
                *fit = lanes.reduce_sum(sum) + code * self.cosine;
            }
            let fits = fits.map(|fit| (fit - fit.max(low).min(high)) * shrink);
            for (&fit, (row, code)) in fits.iter().zip(entries) {
                let (before, after) = (lanes.splat(*code), lanes.splat(fit));
                let residual = residuals[*row as usize * new.len()..].iter_mut();
                for (value, (&old, &new)) in residual.zip(old.iter().zip(new)) {
                    *value = lanes.neg_mul_add(after, new, lanes.mul_add(before, old, *value));
                }
                *code = fit;
            }
        }
    }
}
