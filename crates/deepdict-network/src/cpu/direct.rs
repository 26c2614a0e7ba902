//! Convolution by its definition, for any window, stride and padding.

use super::tiles::{TileWork, for_tiles};
use super::{Taps, Tensor};
use deepdict_coders::layer::Effort;
use deepdict_core::Real;
use deepdict_core::panels::{BLOCK, Panels, accumulate};
use deepdict_core::simd::{self, Lanes};

/// Correlates the windows of `input` with outputs × window `weights`. `output` must have its size.
pub(super) fn correlate<T: Real>(
    weights: &Panels<T>,
    taps: &Taps,
    input: &Tensor<T>,
    output: &mut Tensor<T>,
) {
    let (channels, padding) = (output.shape.channels, &simd::zeros(input.site_size()));
    for_tiles(output, &Correlate { weights, taps, input, padding, channels });
}

struct Correlate<'a, T> {
    weights: &'a Panels<T>,
    taps: &'a Taps,
    input: &'a Tensor<T>,
    /// A site of zeros.
    padding: &'a [T],
    channels: usize,
}

impl<T: Real> TileWork<T> for Correlate<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<T>, const P: usize>(
        &self,
        lanes: L,
        first: usize,
        values: &mut [L::Vector],
    ) -> Effort {
        let (input, padding) = (L::vectors(self.input.values()), L::vectors(self.padding));
        let depth = self.input.shape.channels;
        let mut windows = Vec::with_capacity(self.taps.taps);
        for (index, tile) in values.chunks_mut(P * self.channels).enumerate() {
            windows.clear();
            windows.extend((0..self.taps.taps).map(|tap| (tap * depth, [padding; P], false)));
            for p in 0..tile.len() / self.channels {
                for ((_, rows, used), source) in
                    windows.iter_mut().zip(self.taps.of(first + index * P + p))
                {
                    if let Some(site) = source {
                        (rows[p], *used) = (&input[site * depth..][..depth], true);
                    }
                }
            }
            windows.retain(|&(_, _, used)| used);
            for (block, panel) in self.weights.iter().enumerate() {
                let mut sums = [[lanes.zero(); BLOCK]; P];
                for &(start, rows, _) in &windows {
                    accumulate(lanes, &mut sums, rows, &panel[start..][..depth]);
                }
                for p in 0..P {
                    let Some(site) = tile.get_mut(p * self.channels..(p + 1) * self.channels)
                    else {
                        break;
                    };
                    for j in 0..BLOCK {
                        if let Some(value) = site.get_mut(block * BLOCK + j) {
                            *value = sums[p][j];
                        }
                    }
                }
            }
        }
        Effort::default()
    }
}
