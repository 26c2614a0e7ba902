//! The product kernel for signals that lie in SIMD lanes.
//!
//! A vector holds one value of several signals, so a weight is broadcast and no shape wastes a
//! lane. Convolutions and coordinate descent both reduce to [`accumulate`].

use crate::Real;
use crate::simd::Lanes;

/// Outputs computed together. With four rows of signals it fills 20 of 32 registers.
pub const BLOCK: usize = 5;

/// An outputs × depth matrix, packed in panels of [`BLOCK`] outputs and padded with zeros.
#[derive(Clone, Debug)]
pub struct Panels<T> {
    depth: usize,
    values: Vec<[T; BLOCK]>,
}

impl<T: Real> Panels<T> {
    /// Packs `weight(output, position in depth)`. `depth` must not be zero.
    pub fn from_fn(outputs: usize, depth: usize, weight: impl Fn(usize, usize) -> T) -> Self {
        let mut values = vec![[T::zero(); BLOCK]; outputs.div_ceil(BLOCK) * depth];
        for output in 0..outputs {
            for (at, slot) in values[output / BLOCK * depth..][..depth].iter_mut().enumerate() {
                slot[output % BLOCK] = weight(output, at);
            }
        }
        Self { depth, values }
    }

    /// The outputs, rounded up to whole panels.
    pub fn padded_outputs(&self) -> usize {
        self.values.len() / self.depth * BLOCK
    }

    /// The panels one after another.
    pub fn values(&self) -> &[T] {
        self.values.as_flattened()
    }

    /// The panels in order.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &[[T; BLOCK]]> {
        self.values.chunks_exact(self.depth)
    }
}

/// `sums[p][j] += Σᵢ rows[p][i] · weights[i][j]`. Rows may be longer than `weights`.
#[inline(always)]
pub fn accumulate<T: Real, L: Lanes<T>, const P: usize>(
    lanes: L,
    sums: &mut [[L::Vector; BLOCK]; P],
    rows: [&[L::Vector]; P],
    weights: &[[T; BLOCK]],
) {
    accumulate_as::<T, L, P, false>(lanes, sums, rows, weights);
}

/// [`accumulate`], in which rows and weights hold [pairs of bf16](crate::simd::bf16) if `PAIRS`.
#[inline(always)]
pub fn accumulate_as<T: Real, L: Lanes<T>, const P: usize, const PAIRS: bool>(
    lanes: L,
    sums: &mut [[L::Vector; BLOCK]; P],
    mut rows: [&[L::Vector]; P],
    weights: &[[T; BLOCK]],
) {
    // Cutting the rows first lets the compiler drop the loop's bounds checks.
    for p in 0..P {
        rows[p] = &rows[p][..weights.len()];
    }
    for i in 0..weights.len() {
        let mut values = [lanes.zero(); P];
        for p in 0..P {
            values[p] = rows[p][i];
        }
        for j in 0..BLOCK {
            let weight = lanes.splat(weights[i][j]);
            for p in 0..P {
                sums[p][j] = match PAIRS {
                    true => lanes.pair_mul_add(values[p], weight, sums[p][j]),
                    false => lanes.mul_add(values[p], weight, sums[p][j]),
                };
            }
        }
    }
}
