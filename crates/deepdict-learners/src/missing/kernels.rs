//! The passes over one atom's users, which leave their missing values out.

use crate::shards::Shard;
use deepdict_coders::Penalty;
use deepdict_core::Real;
use deepdict_core::simd::{Kernel, Lanes};

/// A user that observes less than this share of an atom's energy says too little about its code.
const LEAST_OBSERVED: f64 = 1e-4;

/// Sets a shard's `descent` and `weights`.
pub(super) struct Sums<'a, T> {
    pub shard: &'a mut Shard<T>,
    pub atom: usize,
}

impl<T: Real> Kernel<T> for Sums<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Self { shard, atom } = self;
        let entries = &shard.entries[shard.span(atom)];
        let (residuals, observed) = (L::vectors(&shard.residuals), L::vectors(&shard.observed));
        let (descent, weights) =
            (L::vectors_mut(&mut shard.descent), L::vectors_mut(&mut shard.weights));
        descent.fill(lanes.zero());
        weights.fill(lanes.zero());
        for &(row, code) in entries {
            let start = row as usize * descent.len();
            let (square, code) = (lanes.splat(code * code), lanes.splat(code));
            let values = residuals[start..].iter().zip(&observed[start..]);
            for ((sum, weight), (&value, &seen)) in
                descent.iter_mut().zip(&mut *weights).zip(values)
            {
                *sum = lanes.mul_add(code, value, *sum);
                *weight = lanes.mul_add(square, seen, *weight);
            }
        }
    }
}

/// What becomes of an atom's codes when it changes.
#[derive(Clone, Copy)]
pub(super) enum Codes {
    /// They are multiplied by this.
    Scaled(f64),
    /// Each gets its best value under this penalty.
    Refitted(Penalty),
}

/// Moves an atom's users from its old value to the new one, and updates their residuals.
pub(super) struct Recode<'a, T> {
    pub shard: &'a mut Shard<T>,
    pub atom: usize,
    pub old: &'a [T],
    pub new: &'a [T],
    pub codes: Codes,
}

impl<T: Real> Kernel<T> for Recode<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let (shard, old, new) = (self.shard, L::vectors(self.old), L::vectors(self.new));
        let span = shard.span(self.atom);
        let (residuals, observed) =
            (L::vectors_mut(&mut shard.residuals), L::vectors(&shard.observed));
        for (row, code) in &mut shard.entries[span] {
            let residual = &mut residuals[*row as usize * new.len()..][..new.len()];
            let observed = &observed[*row as usize * new.len()..][..new.len()];
            let (before, mut along, mut square) = (lanes.splat(*code), lanes.zero(), lanes.zero());
            for ((value, &seen), (&old, &new)) in
                residual.iter_mut().zip(observed).zip(old.iter().zip(new))
            {
                *value = lanes.mul_add(before, lanes.mul(seen, old), *value);
                along = lanes.mul_add(*value, new, along);
                square = lanes.mul_add(lanes.mul(seen, new), new, square);
            }
            *code = match self.codes {
                Codes::Scaled(factor) => *code * T::of(factor),
                Codes::Refitted(Penalty { l1, l2, nonnegative, .. }) => {
                    let (along, square) =
                        (lanes.reduce_sum(along).wide(), lanes.reduce_sum(square).wide());
                    let low = if nonnegative { f64::NEG_INFINITY } else { -l1 };
                    T::of(
                        (along - along.max(low).min(l1)) / (square + 2.0 * l2).max(LEAST_OBSERVED),
                    )
                }
            };
            let after = lanes.splat(*code);
            for ((value, &seen), &new) in residual.iter_mut().zip(observed).zip(new) {
                *value = lanes.neg_mul_add(after, lanes.mul(seen, new), *value);
            }
        }
    }
}
