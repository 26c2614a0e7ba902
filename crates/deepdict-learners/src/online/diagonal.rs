//! The update of a large dictionary, in time and memory that are linear in its atoms.
//!
//! Of the earlier batches only the diagonal `p` of `AᵀA` is kept, and their best atoms are taken to
//! be the present ones. With `R` the residuals of a batch, each atom `d` in turn then moves by
//!
//! `(aᵀR − λ·d) / (aᵀa + λ + p + damping)`
//!
//! for its column of codes `a`, and `R` is updated. Since each atom sees the moves before its own,
//! the moves do not overshoot, however alike the atoms' codes are.
//!
//! `λ = Σ l1·|a| + 2·l2·a²` is the multiplier of `‖d‖ = 1`: optimal codes have `aᵀR·d = λ`. Knowing
//! it beforehand leaves nothing that ties one feature to another until the atoms are scaled. So
//! the features are cut into strips, each of which stays in one thread's cache.

use super::state::edit;
use crate::learner::Settings;
use crate::shards::{Scales, sort_by_atom};
use deepdict_coders::Coder;
use deepdict_core::simd::{self, Aligned, Kernel, Lanes};
use deepdict_core::{Dictionary, Matrix, Real, Result, SparseCodes, View, linalg};
use rayon::prelude::*;

/// Vectors in a row of a strip: enough to hide the latency of a multiply-add.
const VECTORS: usize = 4;
/// The damping, in mean squared residuals. Without it, an atom with few users would take on their
/// whole residuals. On held-out activations, 0.1 and 3 both did worse.
const DAMPING: f64 = 0.5;
/// Nonzeros × features that repay handing strips to another thread.
const TASK_VALUES: usize = 1 << 19;

#[derive(Clone)]
pub(super) struct Diagonal<T> {
    /// Each atom's `aᵀa`, summed over the earlier batches as they have faded.
    pub past: Vec<f64>,
    // The rest is kept only because fresh memory costs a fault a page.
    strips: Vec<Strip<T>>,
    batch: Batch<T>,
}

/// A batch's codes, in units that keep their squares from overflowing.
#[derive(Clone, Default)]
struct Batch<T> {
    /// Where each atom's entries start, then their number.
    offsets: Vec<usize>,
    /// The row and value of every code, atom after atom.
    entries: Vec<(u32, T)>,
    /// The atoms that have codes.
    used: Vec<usize>,
    /// The place of each of those among them.
    places: Vec<u32>,
}

/// Some consecutive features, padded with zeros.
#[derive(Clone)]
struct Strip<T> {
    first: usize,
    residuals: Aligned<T>,
    /// Only the atoms that the batch uses.
    atoms: Aligned<T>,
}

/// An atom moves by `gain · (aᵀR − multiplier · d)`.
#[derive(Clone, Copy)]
struct Step<T> {
    gain: T,
    multiplier: T,
}

impl<T: Real> Diagonal<T> {
    pub fn new(atoms: usize) -> Self {
        Self { past: vec![0.0; atoms], strips: Vec::new(), batch: Batch::default() }
    }

    /// Moves the atoms by `rate` times their steps, after the past has faded to the share `kept`.
    /// Returns the squared error on the old atoms.
    pub fn update(
        &mut self,
        settings: &Settings,
        dictionary: &mut Dictionary<T>,
        (signals, codes): (View<T>, &SparseCodes<T>),
        kept: f64,
        rate: f64,
    ) -> Result<f64> {
        let (constraint, atoms) = (settings.constraint(), dictionary.atoms());
        let scales = Scales::new::<T>(linalg::norm(signals.values()), constraint.unit);
        self.batch.fill(codes, T::of(scales.codes));
        let width = VECTORS * simd::width::<T>();
        for first in (0..signals.columns()).step_by(width).skip(self.strips.len()) {
            self.strips.push(Strip { first, residuals: simd::zeros(0), atoms: simd::zeros(0) });
        }
        let (batch, least) = (&self.batch, TASK_VALUES.div_ceil(1 + codes.values().len() * width));
        let strips = self.strips.par_iter_mut().with_min_len(least);
        let errors: Vec<f64> = strips
            .map(|strip| T::dispatch(Residuals { strip, batch, signals, codes, atoms, scales }))
            .collect();
        let error = errors.iter().sum::<f64>();

        self.past.iter_mut().for_each(|past| *past *= kept);
        let damping = DAMPING * error
            / signals.rows() as f64
            / mean_square(atoms, batch, scales, constraint.unit);
        let (penalty, unit) = (settings.coder.penalty(), scales.codes.powi(2));
        let step = |&atom: &usize| {
            let codes = batch.of(atom).iter().map(|(_, code)| code.wide());
            let (sum, square) =
                codes.fold((0.0, 0.0), |sums, a| (sums.0 + a.abs(), sums.1 + a * a));
            let multiplier = penalty.l1 * scales.codes * sum + 2.0 * penalty.l2 * square;
            let multiplier = if constraint.unit { multiplier } else { 0.0 };
            let curvature = square + multiplier + self.past[atom] * unit + damping;
            self.past[atom] += square / unit;
            let gain = T::of(rate / curvature);
            Step {
                gain: if gain.is_finite() { gain } else { T::zero() },
                multiplier: T::of(multiplier),
            }
        };
        let steps: Vec<Step<T>> = batch.used.iter().map(step).collect();
        let (steps, nonnegative) = (&steps[..], constraint.nonnegative);
        let strips = self.strips.par_iter_mut().with_min_len(least);
        strips.for_each(|strip| T::dispatch(Sweep { strip, batch, steps, nonnegative }));

        edit(dictionary, |atoms| self.write(atoms, scales, constraint.unit))?;
        Ok(error / scales.signals() / scales.signals())
    }

    /// Joins the strips of each moved atom. One that has shrunk to nothing stays as it was.
    fn write(&self, atoms: &mut Matrix<T>, scales: Scales, unit: bool) {
        let (features, width) = (atoms.columns(), VECTORS * simd::width::<T>());
        let rows = atoms.values_mut().par_chunks_mut(features).enumerate();
        let rows = rows.with_min_len(TASK_VALUES.div_ceil(8 * features));
        let padded = || vec![T::zero(); self.strips.len() * width];
        rows.for_each_init(padded, |moved, (atom, row)| {
            if self.batch.of(atom).is_empty() {
                return;
            }
            simd::vectorised(
                #[inline(always)]
                || {
                    let place = self.batch.places[atom] as usize * width;
                    for (to, strip) in moved.chunks_exact_mut(width).zip(&self.strips) {
                        to.copy_from_slice(&strip.atoms[place..][..width]);
                    }
                    let length = linalg::norm(moved);
                    let scale = T::of(if unit { length } else { scales.atoms }.recip());
                    if length.is_finite() && scale.is_finite() {
                        row.iter_mut().zip(&*moved).for_each(|(to, &x)| *to = x * scale);
                    }
                },
            )
        });
    }
}

/// The mean squared length of the scaled atoms that a batch uses.
fn mean_square<T: Real>(atoms: View<T>, batch: &Batch<T>, scales: Scales, unit: bool) -> f64 {
    if unit {
        return 1.0;
    }
    let square = |&atom: &usize| (linalg::norm(atoms.row(atom)) * scales.atoms).powi(2);
    batch.used.iter().map(square).sum::<f64>() / batch.used.len() as f64
}

impl<T: Real> Batch<T> {
    fn fill(&mut self, codes: &SparseCodes<T>, scale: T) {
        sort_by_atom(codes, 0..codes.rows(), scale, &mut self.offsets, &mut self.entries);
        self.used.clear();
        self.places.clear();
        for (atom, span) in self.offsets.windows(2).enumerate() {
            self.places.push(self.used.len() as u32);
            self.used.extend((span[0] < span[1]).then_some(atom));
        }
    }

    #[inline(always)]
    fn of(&self, atom: usize) -> &[(u32, T)] {
        &self.entries[self.offsets[atom]..self.offsets[atom + 1]]
    }
}

/// Copies a strip of a row, scaled.
#[inline(always)]
fn load<T: Real, L: Lanes<T>>(row: &[T], first: usize, scale: T, out: &mut [L::Vector; VECTORS]) {
    let out: &mut [T] = bytemuck::cast_slice_mut(out);
    match row.get(first..first + VECTORS * L::WIDTH) {
        // A known length lets the compiler unroll this.
        Some(whole) => out.iter_mut().zip(whole).for_each(|(to, &x)| *to = x * scale),
        None => {
            out.fill(T::zero());
            out.iter_mut().zip(&row[first..]).for_each(|(to, &x)| *to = x * scale);
        }
    }
}

/// Fills a strip with the scaled atoms and residuals, and gives the sum of the residuals' squares.
struct Residuals<'a, T> {
    strip: &'a mut Strip<T>,
    batch: &'a Batch<T>,
    signals: View<'a, T>,
    codes: &'a SparseCodes<T>,
    atoms: View<'a, T>,
    scales: Scales,
}

impl<T: Real> Kernel<T> for Residuals<'_, T> {
    type Output = f64;

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) -> f64 {
        let Self { strip, batch, signals, codes, atoms: given, scales } = self;
        strip.atoms.resize(batch.used.len() * VECTORS * L::WIDTH, T::zero());
        strip.residuals.resize(signals.rows() * VECTORS * L::WIDTH, T::zero());
        let atoms = L::vectors_mut(&mut strip.atoms).as_chunks_mut::<VECTORS>().0;
        let residuals = L::vectors_mut(&mut strip.residuals).as_chunks_mut::<VECTORS>().0;
        for (out, &atom) in atoms.iter_mut().zip(&batch.used) {
            load::<T, L>(given.row(atom), strip.first, T::of(scales.atoms), out);
        }
        for (out, signal) in residuals.iter_mut().zip(signals.iter()) {
            load::<T, L>(signal, strip.first, T::of(scales.signals()), out);
        }
        let (scale, mut error) = (T::of(scales.codes), 0.0);
        for (row, out) in residuals.iter_mut().enumerate() {
            let ((used, values), mut residual) = (codes.row(row), *out);
            for (&atom, &code) in used.iter().zip(values) {
                let (atom, code) =
                    (&atoms[batch.places[atom as usize] as usize], lanes.splat(code * scale));
                for at in 0..VECTORS {
                    residual[at] = lanes.neg_mul_add(code, atom[at], residual[at]);
                }
            }
            let mut squares = lanes.zero();
            for value in residual {
                squares = lanes.mul_add(value, value, squares);
            }
            error += lanes.reduce_sum(squares).wide();
            *out = residual;
        }
        error
    }
}

/// Moves a strip of each atom in turn.
struct Sweep<'a, T> {
    strip: &'a mut Strip<T>,
    batch: &'a Batch<T>,
    steps: &'a [Step<T>],
    nonnegative: bool,
}

impl<T: Real> Kernel<T> for Sweep<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let atoms = L::vectors_mut(&mut self.strip.atoms).as_chunks_mut::<VECTORS>().0;
        let residuals = L::vectors_mut(&mut self.strip.residuals).as_chunks_mut::<VECTORS>().0;
        let floor = lanes.splat(if self.nonnegative { T::zero() } else { T::neg_infinity() });
        for ((atom, &number), step) in atoms.iter_mut().zip(&self.batch.used).zip(self.steps) {
            let (entries, mut moves) = (self.batch.of(number), [lanes.zero(); VECTORS]);
            for &(row, code) in entries {
                let (residual, code) = (&residuals[row as usize], lanes.splat(code));
                for at in 0..VECTORS {
                    moves[at] = lanes.mul_add(code, residual[at], moves[at]);
                }
            }
            for at in 0..VECTORS {
                let descent = lanes.neg_mul_add(lanes.splat(step.multiplier), atom[at], moves[at]);
                let new =
                    lanes.max(lanes.mul_add(lanes.splat(step.gain), descent, atom[at]), floor);
                (moves[at], atom[at]) = (lanes.sub(new, atom[at]), new);
            }
            for &(row, code) in entries {
                let (residual, code) = (&mut residuals[row as usize], lanes.splat(code));
                for at in 0..VECTORS {
                    residual[at] = lanes.neg_mul_add(code, moves[at], residual[at]);
                }
            }
        }
    }
}
