//! The work at one frequency, where a convolution is a plain matrix product.

use crate::cpu::rows::Rows;
use deepdict_core::Real;
use deepdict_core::panels::{BLOCK, accumulate};
use deepdict_core::simd::{Kernel, Lanes};

/// Tiles that [`Multiply`] takes at once, at most.
pub(super) const TILES_AT_ONCE: usize = 4;

/// Multiplies each tile by panels of weights, and writes a row of whole panels for each.
pub(super) struct Multiply<'a, T> {
    pub band: Rows<'a, T>,
    pub panels: &'a [[T; BLOCK]],
    pub inputs: usize,
    /// With room for a multiple of [`TILES_AT_ONCE`] rows.
    pub products: &'a mut [T],
}

impl<T: Real> Kernel<T> for Multiply<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        if const { L::REGISTERS >= 32 } {
            self.blocks::<L, TILES_AT_ONCE>(lanes);
        } else {
            self.blocks::<L, { TILES_AT_ONCE / 2 }>(lanes);
        }
    }
}

impl<T: Real> Multiply<'_, T> {
    #[inline(always)]
    fn blocks<L: Lanes<T>, const P: usize>(self, lanes: L) {
        let Self { band, panels, inputs, products } = self;
        let (spectra, blocks) = (L::vectors(band.values), panels.len() / inputs);
        let products = L::vectors_mut(products).as_chunks_mut::<BLOCK>().0;
        for first in (0..band.count).step_by(P) {
            let mut rows = [spectra; P];
            for p in 0..P {
                rows[p] = &spectra[(first + p).min(band.count - 1) * band.step..];
            }
            for (block, panel) in panels.chunks_exact(inputs).enumerate() {
                let mut sums = [[lanes.zero(); BLOCK]; P];
                accumulate(lanes, &mut sums, rows, panel);
                for p in 0..P {
                    products[(first + p) * blocks + block] = sums[p];
                }
            }
        }
    }
}
