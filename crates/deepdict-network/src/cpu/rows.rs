//! Rows of vectors that stay in cache, and the sum of their outer products.

use deepdict_core::Real;
use deepdict_core::simd::{Kernel, Lanes};

/// The side of a block of sums, which fill whole vectors of any width.
pub(super) const OUTER_BLOCK: usize = 4;

/// Rows with a vector for each channel. Sizes count vectors, and are whole [`OUTER_BLOCK`]s.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a, T> {
    /// From the start of the first row.
    pub values: &'a [T],
    pub count: usize,
    pub length: usize,
    /// From one row to the next; see [`spread`].
    pub step: usize,
}

/// The step for rows of at least this length. Products read a block of many rows at once, and an
/// odd number of blocks spreads those over all the sets of the cache.
pub(super) fn spread(length: usize) -> usize {
    (length.div_ceil(OUTER_BLOCK) | 1) * OUTER_BLOCK
}

/// Where [`sum_outer`] puts the sum for two channels, if the right rows have this length.
pub(super) fn place(left: usize, right: usize, length: usize) -> usize {
    let (j, i) = (left % OUTER_BLOCK, right % OUTER_BLOCK);
    (left - j) * length + (right - i + j) * OUTER_BLOCK + i
}

/// [`sum_outer`] of plain values, on its own.
pub(super) struct SumOuter<'a, T> {
    pub factors: [Rows<'a, T>; 2],
    pub adding: bool,
    pub sums: &'a mut [T],
}

impl<T: Real> Kernel<T> for SumOuter<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        sum_outer::<T, L, false>(lanes, self.factors, self.adding, self.sums);
    }
}

/// Sums the outer products of left and right rows, over all rows and lanes. They hold pairs of
/// bf16 if `PAIRS`. The result replaces `sums`, unless `adding`.
#[inline(always)]
pub(super) fn sum_outer<T: Real, L: Lanes<T>, const PAIRS: bool>(
    lanes: L,
    factors: [Rows<T>; 2],
    adding: bool,
    sums: &mut [T],
) {
    if const { L::REGISTERS >= 32 } {
        in_blocks::<T, L, PAIRS, { OUTER_BLOCK * OUTER_BLOCK }>(lanes, factors, adding, sums);
    } else {
        in_blocks::<T, L, PAIRS, { OUTER_BLOCK * OUTER_BLOCK / 2 }>(lanes, factors, adding, sums);
    }
}

/// Keeps `N` sums in registers, which are whole rows of a block.
#[inline(always)]
fn in_blocks<T: Real, L: Lanes<T>, const PAIRS: bool, const N: usize>(
    lanes: L,
    [left, right]: [Rows<T>; 2],
    adding: bool,
    totals: &mut [T],
) {
    let lefts = L::vectors(left.values).as_chunks::<OUTER_BLOCK>().0;
    let rights = L::vectors(right.values).as_chunks::<OUTER_BLOCK>().0;
    let (left_step, right_step) = (left.step / OUTER_BLOCK, right.step / OUTER_BLOCK);
    let mut totals = L::vectors_mut(totals).chunks_exact_mut(N / L::WIDTH);
    for left_block in 0..left.length / OUTER_BLOCK {
        for right_block in 0..right.length / OUTER_BLOCK {
            for first in (0..OUTER_BLOCK).step_by(N / OUTER_BLOCK) {
                let mut sums = [lanes.zero(); N];
                for row in 0..left.count {
                    let left = &lefts[row * left_step + left_block][first..][..N / OUTER_BLOCK];
                    let right = rights[row * right_step + right_block];
                    for at in 0..N {
                        let (a, b) = (left[at / OUTER_BLOCK], right[at % OUTER_BLOCK]);
                        sums[at] = match PAIRS {
                            true => lanes.pair_mul_add(a, b, sums[at]),
                            false => lanes.mul_add(a, b, sums[at]),
                        };
                    }
                }
                let totals = totals.next().expect("there is a sum for each pair of channels");
                for (total, &sum) in totals.iter_mut().zip(lanes.reduce_each(&mut sums)) {
                    *total = if adding { lanes.add(*total, sum) } else { sum };
                }
            }
        }
    }
}
