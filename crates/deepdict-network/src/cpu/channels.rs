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

/// From a layer's codes to its output: `factor·code + offset` in each channel, then any ReLU.
#[derive(Debug, Default)]
pub(crate) struct ChannelMap<T> {
    pub coefficients: Vec<[T; 2]>,
    pub relu: bool,
}

/// One channel of a [`ChannelMap`]. It gives zero in the lanes that hold no sample.
#[derive(Clone, Copy)]
pub(super) struct LaneMap<V> {
    factor: V,
    offset: V,
    floor: V,
}

impl<T: Real> ChannelMap<T> {
    /// A channel's map, for the lanes that are `occupied`. Without one, values stay as they are.
    #[inline(always)]
    pub(super) fn of_channel<L: Lanes<T>>(
        affine: Option<&Self>,
        lanes: L,
        channel: usize,
        occupied: L::Vector,
    ) -> LaneMap<L::Vector> {
        let coefficients = affine.and_then(|it| it.coefficients.get(channel));
        let [factor, offset] = coefficients.copied().unwrap_or([T::one(), T::zero()]);
        let floor = if affine.is_some_and(|it| it.relu) { T::zero() } else { T::neg_infinity() };
        LaneMap {
            factor: lanes.mul(occupied, lanes.splat(factor)),
            offset: lanes.mul(occupied, lanes.splat(offset)),
            floor: lanes.splat(floor),
        }
    }
}

impl<V> LaneMap<V> {
    #[inline(always)]
    pub fn apply<T, L: Lanes<T, Vector = V>>(self, lanes: L, code: V) -> V {
        lanes.max(self.floor, lanes.mul_add(code, self.factor, self.offset))
    }
}

/// A layer's input. Winograd's transform applies the [`ChannelMap`] of the layer before as it reads the
/// codes, so that layer's output is never stored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Activation<'a, T> {
    pub values: &'a Tensor<T>,
    pub affine: Option<&'a ChannelMap<T>>,
}

impl<'a, T> From<&'a Tensor<T>> for Activation<'a, T> {
    fn from(values: &'a Tensor<T>) -> Self {
        Self { values, affine: None }
    }
}

impl<T: Real> Activation<'_, T> {
    /// Stores what it stands for.
    pub fn write(self, output: &mut Tensor<T>) {
        output.reset(self.values.shape, self.values.count);
        for_tiles(output, &Activate::<T, false>(self));
    }

    /// Zeroes a gradient wherever this, the output of a ReLU, is zero.
    pub fn relu_backward(self, gradient: &mut Tensor<T>) {
        for_tiles(gradient, &Activate::<T, true>(self));
    }
}

/// Writes the activation, or if `MASKING` keeps the values where it is positive.
struct Activate<'a, T, const MASKING: bool>(Activation<'a, T>);

impl<T: Real, const MASKING: bool> TileWork<T> for Activate<'_, T, MASKING> {
    #[inline(always)]
    fn run<L: Lanes<T>, const P: usize>(
        &self,
        lanes: L,
        first: usize,
        values: &mut [L::Vector],
    ) -> Effort {
        let (Activation { values: codes, affine }, zero) = (self.0, lanes.zero());
        let channels = codes.shape.channels;
        let sites = L::vectors(codes.values())[first * channels..].chunks_exact(channels);
        for (site, (values, site_codes)) in
            (first..).zip(values.chunks_exact_mut(channels).zip(sites))
        {
            let occupied = codes.occupied(lanes, site / codes.shape.positions());
            for (channel, (value, &code)) in values.iter_mut().zip(site_codes).enumerate() {
                let output =
                    ChannelMap::of_channel(affine, lanes, channel, occupied).apply(lanes, code);
                *value = match MASKING {
                    true => lanes.select(lanes.greater(output, zero), *value, zero),
                    false => output,
                };
            }
        }
        Effort::default()
    }
}
