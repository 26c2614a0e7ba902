//! BᵀA, the sum over a batch of each site's adjoint times its codes.

use super::rows::{OUTER_BLOCK, Rows, place, spread, sum_outer};
use super::slabs::{MOST_SLABS, sum_slabs};
use super::{Scratch, Tensor};
use deepdict_core::simd::{Kernel, Lanes, bf16, width};
use deepdict_core::{Matrix, Real};
use rayon::prelude::*;
use std::ops::Range;

/// Rows packed at once: enough to pay for summing across lanes, few enough to stay in cache.
const CHUNK_ROWS: usize = 32;
/// Channels of B in one task, at most. A wide layer on few sites then feeds all threads too.
const TASK_CHANNELS: usize = 256;

/// Sets the atoms × atoms `cross`. The factors are rounded to bf16 where `tolerance` allows.
pub(super) fn cross_products<T: Real>(
    [adjoint, codes]: [&Tensor<T>; 2],
    tolerance: f64,
    cross: &mut Matrix<T>,
    scratch: &Scratch<T>,
) {
    let (atoms, sites) = (codes.shape.channels, codes.sites());
    let length = atoms.next_multiple_of(OUTER_BLOCK);
    let slab = sites.div_ceil(MOST_SLABS).next_multiple_of(2 * CHUNK_ROWS) * codes.site_size();
    let rounded = tolerance >= bf16::LEAST_TOLERANCE;
    let slabs = adjoint.values().par_chunks(slab).zip(codes.values().par_chunks(slab));
    let sums = sum_slabs(slabs.map(|(adjoint, codes)| {
        let mut sums = vec![T::zero(); length * length];
        sums.par_chunks_mut(TASK_CHANNELS * length).enumerate().for_each(|(task, sums)| {
            let sizes =
                [sums.len() / length, length].map(|it| spread(it) * CHUNK_ROWS * width::<T>());
            scratch.with(sizes, |packed| {
                let (factors, first) = ([adjoint, codes], task * TASK_CHANNELS);
                let kernel = Cross { factors, atoms, first, rounded, packed, sums };
                T::dispatch_bf16(kernel);
            });
        });
        sums
    }));
    for (row, values) in cross.values_mut().chunks_exact_mut(atoms).enumerate() {
        values.iter_mut().enumerate().for_each(|(at, value)| *value = sums[place(row, at, length)]);
    }
}

struct Cross<'a, T> {
    /// Whole sites of B and of A.
    factors: [&'a [T]; 2],
    atoms: usize,
    /// The first channel of B that `sums` is for.
    first: usize,
    rounded: bool,
    packed: [&'a mut [T]; 2],
    sums: &'a mut [T],
}

impl<T: Real> Kernel<T> for Cross<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        if L::BF16 && self.rounded {
            self.chunks::<L, true>(lanes);
        } else {
            self.chunks::<L, false>(lanes);
        }
    }
}

impl<T: Real> Cross<'_, T> {
    /// A packed row holds two sites if `PAIRS`, and else one.
    #[inline(always)]
    fn chunks<L: Lanes<T>, const PAIRS: bool>(self, lanes: L) {
        let Self { factors: [adjoint, codes], atoms, first, packed: [lefts, rights], sums, .. } =
            self;
        let length = atoms.next_multiple_of(OUTER_BLOCK);
        let size = CHUNK_ROWS * (1 + usize::from(PAIRS)) * atoms;
        for (adjoint, codes) in L::vectors(adjoint).chunks(size).zip(L::vectors(codes).chunks(size))
        {
            let channels = first..first + sums.len() / length;
            let left = pack::<T, L, PAIRS>(lanes, adjoint, atoms, channels, lefts);
            let right = pack::<T, L, PAIRS>(lanes, codes, atoms, 0..length, rights);
            sum_outer::<T, L, PAIRS>(lanes, [left, right], true, sums);
        }
    }
}

/// Copies these channels of each site. Any past the `atoms` that a site has become zeros.
#[inline(always)]
fn pack<'a, T: Real, L: Lanes<T>, const PAIRS: bool>(
    lanes: L,
    sites: &[L::Vector],
    atoms: usize,
    channels: Range<usize>,
    packed: &'a mut [T],
) -> Rows<'a, T> {
    let (length, step) = (channels.len(), spread(channels.len()));
    let sites = sites.chunks((1 + usize::from(PAIRS)) * atoms);
    let (count, present) = (sites.len(), channels.start..channels.end.min(atoms));
    for (row, sites) in L::vectors_mut(packed).chunks_exact_mut(step).zip(sites) {
        let (row, spare) = row[..length].split_at_mut(present.len());
        for (value, channel) in row.iter_mut().zip(present.clone()) {
            *value = match sites.get(atoms + channel) {
                _ if !PAIRS => sites[channel],
                Some(&second) => lanes.pair(sites[channel], second),
                None => lanes.pair(sites[channel], lanes.zero()),
            };
        }
        spare.fill(lanes.zero());
    }
    Rows { values: packed, count, length, step }
}
