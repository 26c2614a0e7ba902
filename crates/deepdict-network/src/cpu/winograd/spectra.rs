//! Moving tiles of a tensor to their spectra, and back.

use super::transforms::{Input, Output, OutputAdjoint, Transform};
use super::{FREQUENCIES, SIDE, SPAN};
use crate::cpu::channels::ChannelMap;
use crate::cpu::rows::{OUTER_BLOCK, Rows, spread};
use crate::cpu::{Activation, Tensor};
use deepdict_core::simd::{self, Kernel, Lanes};
use deepdict_core::{Real, Shape};

/// The squares of [`SIDE`] sites that cover a tensor, ordered by group, row and column.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    down: usize,
    across: usize,
}

/// A tile of a tensor, as its rows. Those at the tensor's edges are short or empty.
pub(super) type TileRows<'a, T> = [&'a mut [T]; SIDE];

impl Tiling {
    pub fn new(shape: Shape) -> Self {
        Self { down: shape.height.div_ceil(SIDE), across: shape.width.div_ceil(SIDE) }
    }

    /// Tiles in one group of samples.
    pub fn count(self) -> usize {
        self.down * self.across
    }

    pub fn split<T: Real>(tensor: &mut Tensor<T>) -> Vec<TileRows<'_, T>> {
        let (shape, site) = (tensor.shape, tensor.site_size());
        let (across, row) = (Self::new(shape).across, shape.width * site);
        let mut tiles: Vec<TileRows<T>> = Vec::new();
        let groups = tensor.values_mut().chunks_mut(shape.height * row);
        for band in groups.flat_map(|group| group.chunks_mut(SIDE * row)) {
            let first = tiles.len();
            tiles.resize_with(first + across, Default::default);
            for (y, row) in band.chunks_mut(row).enumerate() {
                let pieces = tiles[first..].iter_mut().zip(row.chunks_mut(SIDE * site));
                pieces.for_each(|(tile, piece)| tile[y] = piece);
            }
        }
        tiles
    }

    /// The `side` × `side` sites that start `padding` above and left of a tile. Any outside the
    /// tensor is empty.
    #[inline(always)]
    fn sites<T: Real, L: Lanes<T>, const N: usize>(
        self,
        tensor: &Tensor<T>,
        tile: usize,
        padding: usize,
    ) -> [&[L::Vector]; N] {
        let (Shape { height, width, channels }, side) = (tensor.shape, N.isqrt());
        let (group, at) = (tile / self.count(), tile % self.count());
        let values = &L::vectors(tensor.values())[group * tensor.shape.size()..];
        let mut sites = [&values[..0]; N];
        for (place, site) in sites.iter_mut().enumerate() {
            let y = (at / self.across * SIDE + place / side).wrapping_sub(padding);
            let x = (at % self.across * SIDE + place % side).wrapping_sub(padding);
            if y < height && x < width {
                *site = &values[(y * width + x) * channels..][..channels];
            }
        }
        sites
    }

    /// About the rows that the next tile is the first to read, if it reads this far past itself.
    #[inline(always)]
    fn ahead<T: Real, L: Lanes<T>>(
        self,
        tensor: &Tensor<T>,
        tile: usize,
        reach: usize,
    ) -> [&[L::Vector]; SIDE] {
        let Shape { height, width, channels } = tensor.shape;
        let (group, at) = ((tile + 1) / self.count(), (tile + 1) % self.count());
        let (y, x) = (at / self.across * SIDE + reach, at % self.across * SIDE + reach);
        let values = L::vectors(tensor.values());
        std::array::from_fn(|row| {
            let first = ((group * height + y + row) * width + x) * channels;
            values.get(first..first + SIDE * channels).unwrap_or_default()
        })
    }
}

/// Where a buffer keeps spectra: by tile, then frequency, then channel. Sizes count vectors.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub frequency: usize,
    pub tile: usize,
}

impl Layout {
    pub fn new(channels: usize) -> Self {
        let frequency = channels.next_multiple_of(OUTER_BLOCK);
        Self { frequency, tile: spread(FREQUENCIES * frequency) }
    }

    /// One frequency of the first `tiles`, with a row for each.
    pub fn band<T: Real>(self, spectra: &[T], frequency: usize, tiles: usize) -> Rows<'_, T> {
        let values = &spectra[frequency * self.frequency * simd::width::<T>()..];
        Rows { values, count: tiles, length: self.frequency, step: self.tile }
    }
}

/// Writes the spectrum of one tile of a tensor.
pub(super) struct Analyse<'a, T> {
    pub input: Activation<'a, T>,
    pub role: Role,
    pub tiling: Tiling,
    pub tile: usize,
    pub spectrum: &'a mut [T],
}

/// What a tensor is to a convolution.
#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    Input { padding: usize },
    OutputGradient,
}

impl<T: Real> Kernel<T> for Analyse<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        match self.role {
            Role::Input { padding } => {
                self.transform::<L, Input, SPAN, FREQUENCIES>(lanes, padding);
            }
            Role::OutputGradient => {
                self.transform::<L, OutputAdjoint, SIDE, { SIDE * SIDE }>(lanes, 0)
            }
        }
    }
}

impl<T: Real> Analyse<'_, T> {
    /// Transforms the `IN` × `IN` = `N` sites that start `padding` above and left of the tile.
    #[inline(always)]
    fn transform<L: Lanes<T>, X: Transform<IN, SPAN>, const IN: usize, const N: usize>(
        self,
        lanes: L,
        padding: usize,
    ) {
        let Self { input: Activation { values, affine }, tiling, tile, spectrum, .. } = self;
        let sites = tiling.sites::<T, L, N>(values, tile, padding);
        let ahead = tiling.ahead::<T, L>(values, tile, IN - SIDE - padding);
        let occupied = values.occupied(lanes, tile / tiling.count());
        let (step, spectrum) =
            (Layout::new(values.shape.channels).frequency, L::vectors_mut(spectrum));
        let halfway = &mut [[lanes.zero(); SPAN]; IN];
        for channel in 0..step {
            // A tile is read in too many streams for the processor to see what comes next.
            for row in ahead {
                let piece = row.get(channel * SIDE..(channel + 1) * SIDE).unwrap_or_default();
                piece.iter().for_each(simd::prefetch);
            }
            let activation = ChannelMap::of_channel(affine, lanes, channel, occupied);
            X::square(
                lanes,
                halfway,
                #[inline(always)]
                |place| match sites[place].get(channel) {
                    Some(&value) => activation.apply(lanes, value),
                    None => lanes.zero(),
                },
                #[inline(always)]
                |frequency, value| spectrum[frequency * step + channel] = value,
            );
        }
    }
}

/// Writes one tile of a tensor, from a spectrum whose frequencies lie `step` vectors apart.
pub(super) struct Synthesise<'a, 'b, T> {
    pub spectrum: &'a [T],
    pub step: usize,
    pub channels: usize,
    pub rows: &'a mut TileRows<'b, T>,
}

impl<T: Real> Kernel<T> for Synthesise<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Self { spectrum, step, channels, rows } = self;
        let (spectrum, mut rows) =
            (L::vectors(spectrum), rows.each_mut().map(|row| L::vectors_mut(row)));
        let halfway = &mut [[lanes.zero(); SIDE]; SPAN];
        for channel in 0..channels {
            Output::square(
                lanes,
                halfway,
                #[inline(always)]
                |frequency| spectrum[frequency * step + channel],
                #[inline(always)]
                |place, value| {
                    if let Some(to) = rows[place / SIDE].get_mut(place % SIDE * channels + channel)
                    {
                        *to = value;
                    }
                },
            );
        }
    }
}
