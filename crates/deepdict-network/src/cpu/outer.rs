//! Sums of outer products over a batch: the BᵀX of the atoms' gradient.

use super::slabs::{MOST_SLABS, sum_slabs};
use super::{Taps, Tensor};
use deepdict_core::Real;
use deepdict_core::panels::BLOCK;
use deepdict_core::simd::{self, Kernel, Lanes};
use rayon::prelude::*;
use std::ops::Range;

/// Sites packed at once: enough to pay for summing across lanes, few enough to stay in cache.
const CHUNK_SITES: usize = 112;
/// Rows of the result in one task.
const TASK_ROWS: usize = 4 * BLOCK;

/// Sets `out`, which is `left`'s channels × taps × `right`'s channels, to the sum over all samples
/// and positions of `left` times the window of `right`.
pub(crate) fn outer_products<T: Real>(
    left: &Tensor<T>,
    taps: &Taps,
    right: &Tensor<T>,
    out: &mut [T],
) {
    let (sites, columns) = (left.sites(), taps.taps * right.shape.channels);
    let slab_sites = sites.div_ceil(sites.div_ceil(CHUNK_SITES).min(MOST_SLABS));
    let slabs = sites.div_ceil(slab_sites);
    // Each entry is summed in the same order however the rows are shared out.
    let enough = slabs >= 4 * rayon::current_num_threads();
    let rows = if enough { 4 * TASK_ROWS } else { TASK_ROWS };
    let partials = (0..slabs).into_par_iter().map(|slab| {
        let mut partial = vec![T::zero(); left.shape.channels * columns];
        let tasks = partial.par_chunks_mut(rows * columns).with_max_len(1).enumerate();
        tasks.for_each(|(task, out)| {
            let sites = slab * slab_sites..sites.min((slab + 1) * slab_sites);
            T::dispatch(Outer { left, taps, right, sites, first_row: task * rows, out });
        });
        partial
    });
    let sums = sum_slabs(partials);
    out.copy_from_slice(&sums);
}

struct Outer<'a, T> {
    left: &'a Tensor<T>,
    taps: &'a Taps,
    right: &'a Tensor<T>,
    sites: Range<usize>,
    first_row: usize,
    out: &'a mut [T],
}

impl<T: Real> Kernel<T> for Outer<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        if const { L::REGISTERS >= 32 } {
            self.blocks::<L, BLOCK>(lanes);
        } else {
            self.blocks::<L, 2>(lanes);
        }
    }
}

impl<T: Real> Outer<'_, T> {
    /// Works in blocks of [`BLOCK`] rows by `C` channels of one tap.
    #[inline(always)]
    fn blocks<L: Lanes<T>, const C: usize>(self, lanes: L) {
        let channels = self.right.shape.channels;
        let columns = self.taps.taps * channels;
        let rows = self.out.len() / columns;
        let chunk = self.sites.len().div_ceil(self.sites.len().div_ceil(CHUNK_SITES));
        let mut lefts = simd::zeros::<T>(rows.next_multiple_of(BLOCK) * chunk * L::WIDTH);
        let lefts = L::vectors_mut(&mut lefts).as_chunks_mut::<BLOCK>().0;
        let mut rights = simd::zeros::<T>(0);
        let mut pairs = vec![Vec::new(); self.taps.taps];
        for start in self.sites.clone().step_by(chunk) {
            let sites = start..self.sites.end.min(start + chunk);
            let sources = pair_up(self.taps, sites.clone(), &mut pairs);
            for (block, packed) in lefts.chunks_exact_mut(chunk).enumerate() {
                pack::<T, L, BLOCK>(
                    self.left,
                    sites.clone(),
                    self.first_row + block * BLOCK,
                    packed,
                );
            }
            rights.resize(sources.len() * C * L::WIDTH, T::zero());
            let rights = L::vectors_mut(&mut rights).as_chunks_mut::<C>().0;
            for channel in (0..channels).step_by(C) {
                pack::<T, L, C>(self.right, sources.clone(), channel, rights);
                for (lefts, out) in
                    lefts.chunks_exact(chunk).zip(self.out.chunks_mut(BLOCK * columns))
                {
                    for (tap, pairs) in pairs.iter().enumerate() {
                        let sums = block_sums(lanes, pairs, lefts, rights);
                        for (row, sums) in out.chunks_exact_mut(columns).zip(&sums) {
                            let entries = &mut row[tap * channels..][channel..channels];
                            entries.iter_mut().zip(sums).for_each(|(entry, &sum)| *entry += sum);
                        }
                    }
                }
            }
        }
    }
}

/// Lists, for each tap, the sites with a source and that source, both counted from their first.
/// Returns the span of the sources.
fn pair_up(taps: &Taps, sites: Range<usize>, pairs: &mut [Vec<[u32; 2]>]) -> Range<usize> {
    let all = || sites.clone().flat_map(|site| taps.of(site)).flatten();
    let span = all().min().unwrap_or(0)..all().max().map_or(0, |last| last + 1);
    pairs.iter_mut().for_each(Vec::clear);
    for (index, site) in sites.clone().enumerate() {
        for (pairs, source) in pairs.iter_mut().zip(taps.of(site)) {
            pairs.extend(source.map(|source| [index as u32, (source - span.start) as u32]));
        }
    }
    span
}

/// Copies `N` channels of each site side by side. Those past the last channel are left as they are.
#[inline(always)]
fn pack<T: Real, L: Lanes<T>, const N: usize>(
    tensor: &Tensor<T>,
    sites: Range<usize>,
    channel: usize,
    packed: &mut [[L::Vector; N]],
) {
    let channels = tensor.shape.channels;
    let values = &L::vectors(tensor.values())[sites.start * channels..sites.end * channels];
    for (to, site) in packed.iter_mut().zip(values.chunks_exact(channels)) {
        match site[channel..].first_chunk() {
            Some(whole) => *to = *whole,
            None => to[..channels - channel].copy_from_slice(&site[channel..]),
        }
    }
}

#[inline(always)]
fn block_sums<T: Real, L: Lanes<T>, const C: usize>(
    lanes: L,
    pairs: &[[u32; 2]],
    lefts: &[[L::Vector; BLOCK]],
    rights: &[[L::Vector; C]],
) -> [[T; C]; BLOCK] {
    let mut sums = [[lanes.zero(); C]; BLOCK];
    for &[site, source] in pairs {
        let (left, right) = (&lefts[site as usize], rights[source as usize]);
        for j in 0..BLOCK {
            for i in 0..C {
                sums[j][i] = lanes.mul_add(left[j], right[i], sums[j][i]);
            }
        }
    }
    let mut totals = [[T::zero(); C]; BLOCK];
    for j in 0..BLOCK {
        for i in 0..C {
            totals[j][i] = lanes.reduce_sum(sums[j][i]);
        }
    }
    totals
}
