//! The dictionary step of K-SVD, on residuals that are kept up to date.

use crate::Method;
use crate::constraint::Constraint;
use crate::learner::Settings;
use crate::shards::{Scales, Shard, Shards};
use deepdict_coders::{Coder, Penalty};
use deepdict_core::simd::{Kernel, Lanes};
use deepdict_core::{Matrix, Real, SparseCodes, View, linalg};

const MOST_POWER_STEPS: usize = 200;

/// Refits every atom and its codes. Returns the new atoms and the squared error on the old ones.
pub(crate) fn update<T: Real>(
    settings: &Settings,
    shards: &mut Shards<T>,
    (signals, longest): (View<T>, f64),
    codes: &SparseCodes<T>,
    given: View<T>,
) -> (Matrix<T>, f64) {
    let (scales, penalty) = (Scales::new::<T>(longest, true), settings.coder.penalty());
    let mut atoms = scales.padded(given);
    let error = shards.fill(signals, codes, atoms.view(), scales);
    let penalty = Penalty { l1: penalty.l1 * scales.codes, ..penalty };
    // Inside the pool, a handover costs a microsecond and not a wake-up.
    rayon::scope(|_| {
        for atom in 0..atoms.rows() {
            let row = atoms.row_mut(atom);
            power_steps(settings.method, || {
                refit(shards, atom, row, penalty, settings.constraint())
            });
        }
    });
    (scales.unpadded(&atoms, given.columns()), error)
}

/// Takes one `step`, or for exact K-SVD repeats it until the cosine of the atom's turn is 1.
pub(crate) fn power_steps<T: Real>(method: Method, mut step: impl FnMut() -> T) {
    let settled = T::of(1.0) - T::of(4.0) * T::epsilon();
    let most = if method == Method::ExactKsvd { MOST_POWER_STEPS } else { 1 };
    (0..most).find(|_| step() >= settled);
}

/// Fits the atom to its codes, then the codes to the atom. Returns the cosine of the atom's turn.
fn refit<T: Real>(
    shards: &mut Shards<T>,
    atom: usize,
    row: &mut [T],
    penalty: Penalty,
    constraint: Constraint,
) -> T {
    shards.for_users(atom, |shard| T::dispatch(Descent { shard, atom }));
    let mut new = vec![T::zero(); row.len()];
    linalg::add_scaled(&mut new, shards.using(atom).map(|shard| shard.weight).sum(), row);
    shards.using(atom).for_each(|shard| linalg::add_scaled(&mut new, T::one(), &shard.descent));
    if !constraint.project(&mut new) {
        return T::one();
    }
    let (old, new, cosine) = (&*row, &new[..], linalg::dot(row, &new));
    shards.for_users(atom, |shard| T::dispatch(Recode { shard, atom, old, new, cosine, penalty }));
    row.copy_from_slice(new);
    cosine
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
