//! 3×3 convolution by Winograd's F(4×4, 3×3), with a quarter of the multiplications.
//!
//! A tile of 4×4 outputs is `Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A`, for its 6×6 inputs d and the weights g. At
//! each of the 36 *frequencies*, the sum over channels is a matrix product. See Lavin and Gray,
//! "Fast Algorithms for Convolutional Neural Networks", 2016.

mod few_images;
mod gradient;
mod products;
mod spectra;
mod transforms;

use super::{Activation, Scratch, Taps, Tensor};
use deepdict_core::panels::{BLOCK, Panels};
use deepdict_core::simd::{self, Aligned, Kernel, Lanes};
use deepdict_core::{Real, Shape, Window};
use products::{Multiply, TILES_AT_ONCE};
use rayon::prelude::*;
use spectra::{Analyse, Layout, Role, Synthesise, TileRows, Tiling};
use std::ops::Range;
use transforms::{Transform, Weights};

/// Pixels along a side of the window, of a tile's outputs, and of its inputs.
const WINDOW: usize = 3;
const SIDE: usize = 4;
const SPAN: usize = SIDE + WINDOW - 1;
pub(super) const TAPS: usize = WINDOW * WINDOW;
const FREQUENCIES: usize = SPAN * SPAN;

/// Multiply-adds that take as long as moving one value of a spectrum there and back, as measured.
const TRANSFORM_COST: usize = 8;
/// Input times output channels. The weights' spectra take four times their memory: here 150 MB.
const MOST_CHANNEL_PAIRS: usize = 1 << 20;

/// Whether the window is 3×3 with stride 1 and the same padding all round, and is cheaper this way
/// than through its `taps`.
pub(super) fn pays(window: Window, taps: &Taps, input: Shape, output: Shape) -> bool {
    let pairs = input.channels.saturating_mul(output.channels);
    let plain = Window { padding: window.padding.width.into(), ..Window::new(WINDOW) };
    if window != plain || pairs > MOST_CHANNEL_PAIRS {
        return false;
    }
    let direct = taps.table().iter().filter(|&&source| source != Taps::ABSENT).count() * pairs;
    let each = pairs + TRANSFORM_COST * (input.channels + output.channels);
    Tiling::new(output).count() * FREQUENCIES * each < direct
}

/// A convolution's weights, as spectra.
#[derive(Debug)]
pub(super) struct Winograd<T> {
    padding: usize,
    inputs: usize,
    outputs: usize,
    /// For each frequency, its [`Panels`] in whole vectors.
    weights: Aligned<T>,
}

impl<T: Real> Winograd<T> {
    pub fn new(padding: usize, inputs: usize, outputs: usize) -> Self {
        Self { padding, inputs, outputs, weights: simd::zeros(0) }
    }

    /// Takes `weight(output, tap, input)`.
    pub fn set_weights(&mut self, weight: impl Fn(usize, usize, usize) -> T) {
        let size = self.panel_values().next_multiple_of(simd::width::<T>());
        let mut taps = simd::zeros(TAPS * size);
        for (tap, values) in taps.chunks_exact_mut(size).enumerate() {
            let panels = Panels::from_fn(self.outputs, self.inputs, |to, at| weight(to, tap, at));
            values[..panels.values().len()].copy_from_slice(panels.values());
        }
        self.weights.resize(FREQUENCIES * size, T::zero());
        T::dispatch(Planes::<T, Weights, WINDOW, SPAN>::new(&taps, &mut self.weights));
    }

    fn panel_values(&self) -> usize {
        self.outputs.next_multiple_of(BLOCK) * self.inputs
    }

    /// Convolves `input`, with this much padding. `output` must already have its size.
    fn apply_padded(
        &self,
        padding: usize,
        input: Activation<T>,
        output: &mut Tensor<T>,
        scratch: &Scratch<T>,
    ) {
        let (tiling, width) = (Tiling::new(output.shape), output.width);
        // The fewer the tiles in hand, the more of their spectra stay in cache.
        let chunk = TILES_AT_ONCE;
        let sizes = [chunk * Layout::new(self.inputs).tile * width, self.product_room(chunk)];
        let mut tiles = Tiling::split(output);
        tiles.par_chunks_mut(chunk).with_max_len(1).enumerate().for_each(|(index, tiles)| {
            scratch.with(sizes, |[spectra, products]| {
                let range = index * chunk..index * chunk + tiles.len();
                analyse(input, Role::Input { padding }, tiling, range, spectra);
                self.convolve(spectra, products, tiles);
            });
        });
    }

    /// Convolves `input`. `output` must already have its size.
    pub fn apply(&self, input: Activation<T>, output: &mut Tensor<T>, scratch: &Scratch<T>) {
        self.apply_padded(self.padding, input, output, scratch);
    }

    /// Values that [`Self::convolve`] needs for the products of this many tiles.
    fn product_room(&self, tiles: usize) -> usize {
        // One more vector keeps the frequencies of a tile out of each other's cache sets.
        let band = tiles.next_multiple_of(TILES_AT_ONCE) * self.outputs.next_multiple_of(BLOCK);
        FREQUENCIES * (band | 1) * simd::width::<T>()
    }

    /// Writes some tiles of the output, from the spectra of their inputs.
    fn convolve(&self, spectra: &[T], products: &mut [T], tiles: &mut [TileRows<T>]) {
        let (band_size, width) = (products.len() / FREQUENCIES, simd::width::<T>());
        let weights = self.weights.par_chunks(self.weights.len() / FREQUENCIES);
        let (layout, count) = (Layout::new(self.inputs), tiles.len());
        let bands = products.par_chunks_mut(band_size).zip(weights).enumerate();
        bands.for_each(|(frequency, (products, weights))| {
            let band = layout.band(spectra, frequency, count);
            let panels = weights[..self.panel_values()].as_chunks().0;
            T::dispatch(Multiply { band, panels, inputs: self.inputs, products });
        });
        let (row, step) = (self.outputs.next_multiple_of(BLOCK) * width, band_size / width);
        tiles.par_iter_mut().enumerate().for_each(|(tile, rows)| {
            let spectrum = &products[tile * row..];
            T::dispatch(Synthesise { spectrum, step, channels: self.outputs, rows });
        });
    }
}

/// Writes the spectra of some tiles.
fn analyse<T: Real>(
    input: Activation<T>,
    role: Role,
    tiling: Tiling,
    tiles: Range<usize>,
    spectra: &mut [T],
) {
    let size = Layout::new(input.values.shape.channels).tile * input.values.width;
    spectra.par_chunks_mut(size).zip(tiles).for_each(|(spectrum, tile)| {
        T::dispatch(Analyse { input, role, tiling, tile, spectrum });
    });
}

/// Transforms many squares, which lie in a plane of whole vectors for each of their places.
struct Planes<'a, T, X, const IN: usize, const OUT: usize> {
    from: &'a [T],
    to: &'a mut [T],
    transform: std::marker::PhantomData<X>,
}

impl<'a, T, X, const IN: usize, const OUT: usize> Planes<'a, T, X, IN, OUT> {
    fn new(from: &'a [T], to: &'a mut [T]) -> Self {
        Self { from, to, transform: std::marker::PhantomData }
    }
}

impl<T: Real, X: Transform<IN, OUT>, const IN: usize, const OUT: usize> Kernel<T>
    for Planes<'_, T, X, IN, OUT>
{
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let (from, to) = (L::vectors(self.from), L::vectors_mut(self.to));
        let plane = from.len() / (IN * IN);
        let halfway = &mut [[lanes.zero(); OUT]; IN];
        for at in 0..plane {
            X::square(
                lanes,
                halfway,
                #[inline(always)]
                |place| from[place * plane + at],
                #[inline(always)]
                |place, value| to[place * plane + at] = value,
            );
        }
    }
}
