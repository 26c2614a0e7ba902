//! Operations that treat each channel on its own.

use super::Tensor;
use super::tiles::{TileWork, for_tiles};
use deepdict_coders::layer::Effort;
use deepdict_core::Real;
use deepdict_core::simd::{self, Kernel, Lanes};
use rayon::prelude::*;

/// Sites summed in working precision before the sums continue in `f64`.
const SUM_SITES: usize = 64;

/// Each channel's `[Σa, Σa·b]`.
pub(crate) fn sums<T: Real>(a: &Tensor<T>, b: &Tensor<T>) -> Vec<[f64; 2]> {
    let (channels, size) = (a.shape.channels, SUM_SITES * a.site_size());
    let tasks = a.values().par_chunks(size).zip(b.values().par_chunks(size));
    let partials: Vec<_> = tasks.map(|(a, b)| T::dispatch(Sums { a, b, channels })).collect();
    let total =
        |channel: usize, which: usize| partials.iter().map(|sums| sums[2 * channel + which]).sum();
    (0..channels).map(|channel| [total(channel, 0), total(channel, 1)]).collect()
}

struct Sums<'a, T> {
    a: &'a [T],
    b: &'a [T],
    channels: usize,
}

impl<T: Real> Kernel<T> for Sums<'_, T> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) -> Vec<f64> {
        let mut scratch = simd::zeros::<T>(2 * self.channels * L::WIDTH);
        let sums = L::vectors_mut(&mut scratch);
        let sites = L::vectors(self.a).chunks_exact(self.channels);
        for (a, b) in sites.zip(L::vectors(self.b).chunks_exact(self.channels)) {
            for ((&a, &b), [sum, product]) in a.iter().zip(b).zip(sums.as_chunks_mut().0) {
                (*sum, *product) = (lanes.add(*sum, a), lanes.mul_add(a, b, *product));
            }
        }
        let mut totals = Vec::with_capacity(sums.len());
        for &sum in &*sums {
            totals.push(lanes.reduce_sum(sum).wide());
        }
        totals
    }
}

/// `output = factor·code + offset` with each channel's coefficients, then a ReLU if asked.
pub(crate) fn normalise<T: Real>(
    codes: &Tensor<T>,
    affine: &[[T; 2]],
    relu: bool,
    output: &mut Tensor<T>,
) {
    output.reset(codes.shape, codes.count);
    let floor = if relu { T::zero() } else { T::neg_infinity() };
    for_tiles(output, &Affine { codes, affine, floor, occupied: codes.occupied() });
}

struct Affine<'a, T> {
    codes: &'a Tensor<T>,
    affine: &'a [[T; 2]],
    floor: T,
    occupied: Vec<T>,
}

impl<T: Real> TileWork<T> for Affine<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<T>, const P: usize>(
        &self,
        lanes: L,
        first: usize,
        values: &mut [L::Vector],
    ) -> Effort {
        let (channels, floor) = (self.affine.len(), lanes.splat(self.floor));
        let codes = L::vectors(self.codes.values())[first * channels..].chunks_exact(channels);
        for (site, (values, codes)) in (first..).zip(values.chunks_exact_mut(channels).zip(codes)) {
            let occupied = L::vectors(&self.occupied)[site / self.codes.shape.positions()];
            for ((value, &code), &[factor, offset]) in values.iter_mut().zip(codes).zip(self.affine)
            {
                let scaled = lanes.mul_add(code, lanes.splat(factor), lanes.splat(offset));
                *value = lanes.mul(occupied, lanes.max(floor, scaled));
            }
        }
        Effort::default()
    }
}

/// Zeroes the gradient wherever a ReLU's `output` is zero.
pub(crate) fn relu_backward<T: Real>(output: &Tensor<T>, gradient: &mut Tensor<T>) {
    let size = SUM_SITES * output.site_size();
    let tasks = gradient.values_mut().par_chunks_mut(size).zip(output.values().par_chunks(size));
    tasks.for_each(|(slopes, outputs)| {
        for (slope, &output) in slopes.iter_mut().zip(outputs) {
            *slope = if output > T::zero() { *slope } else { T::zero() };
        }
    });
}
