//! The gradient of a convolution's weights.

use super::spectra::{Layout, Role, TileRows, Tiling};
use super::transforms::WeightsAdjoint;
use super::{FREQUENCIES, Planes, SPAN, TAPS, WINDOW, Winograd, analyse};
use crate::cpu::rows::{SumOuter, place};
use crate::cpu::slabs::{MOST_SLABS, sum_slabs};
use crate::cpu::{Activation, Scratch, Tensor};
use deepdict_core::Real;
use rayon::prelude::*;

/// Tiles in hand at once: enough to pay for summing across lanes, few enough to stay in cache.
const CHUNK_TILES: usize = 16;

/// For each tap, a plane of sums in the order of [`SumOuter`].
pub(in crate::cpu) struct WeightGradient<T> {
    sums: Vec<T>,
    outputs: usize,
    inputs: usize,
}

impl<T: Real> WeightGradient<T> {
    pub fn get(&self, output: usize, tap: usize, input: usize) -> T {
        self.sums[tap * self.outputs * self.inputs + place(output, input, self.inputs)]
    }
}

impl<T: Real> Winograd<T> {
    /// The gradient of `Σ upstream·output` in the weights. Given `output`, it also convolves
    /// `input` into it, from the same spectra.
    pub fn weight_gradient(
        &self,
        input: &Tensor<T>,
        upstream: Activation<T>,
        output: Option<&mut Tensor<T>>,
        scratch: &Scratch<T>,
    ) -> WeightGradient<T> {
        let (tiling, width) = (Tiling::new(upstream.values.shape), input.width);
        let tiles = tiling.count() * input.count.div_ceil(width);
        let slab = tiles.div_ceil(MOST_SLABS).next_multiple_of(CHUNK_TILES);
        let [left, right] = [self.outputs, self.inputs].map(Layout::new);
        let plane = left.frequency * right.frequency;
        let mut rows = output.map(Tiling::split).unwrap_or_default();
        let mut slabs = Vec::from_iter(rows.chunks_mut(slab));
        slabs.resize_with(tiles.div_ceil(slab), Default::default);

        let sizes = [
            CHUNK_TILES * left.tile * width,
            CHUNK_TILES * right.tile * width,
            self.product_room(CHUNK_TILES),
            FREQUENCIES * plane,
        ];
        let sum_slab = |(index, rows): (usize, &mut [TileRows<T>])| {
            scratch.with(sizes, |[lefts, rights, products, sums]| {
                let (first, mut rows) = (index * slab, rows.chunks_mut(CHUNK_TILES));
                for start in (first..tiles.min(first + slab)).step_by(CHUNK_TILES) {
                    let range = start..tiles.min(start + CHUNK_TILES);
                    let role = Role::Input { padding: self.padding };
                    analyse(input.into(), role, tiling, range.clone(), rights);
                    analyse(upstream, Role::OutputGradient, tiling, range.clone(), lefts);
                    sums.par_chunks_mut(plane).enumerate().for_each(|(frequency, sums)| {
                        let factors = [(left, &*lefts), (right, &*rights)]
                            .map(|(layout, spectra)| layout.band(spectra, frequency, range.len()));
                        T::dispatch(SumOuter { factors, adding: start > first, sums });
                    });
                    if let Some(rows) = rows.next() {
                        self.convolve(rights, products, rows);
                    }
                }
                let mut taps = vec![T::zero(); TAPS * plane];
                T::dispatch(Planes::<T, WeightsAdjoint, SPAN, WINDOW>::new(sums, &mut taps));
                taps
            })
        };
        let sums = sum_slabs(slabs.into_par_iter().enumerate().map(sum_slab));
        WeightGradient { sums, outputs: left.frequency, inputs: right.frequency }
    }
}
