//! A layer's convolution and its two gradients, by whichever method takes less arithmetic.

use super::winograd::{self, Winograd};
use super::{Activation, Scratch, Taps, Tensor, direct, outer_products};
use deepdict_core::panels::Panels;
use deepdict_core::{Real, Shape, View, Window};

const UNSET: &str = "the atoms are set before any use";

/// From a layer's input to its correlations, or back.
#[derive(Debug)]
pub(crate) struct Convolution<T> {
    /// The layer's input and output, in either direction.
    input: Shape,
    output: Shape,
    transposed: bool,
    method: Method<T>,
}

#[derive(Debug)]
enum Method<T> {
    Direct {
        /// The inputs that the layer's outputs read.
        forward: Taps,
        /// The reverse, in a transposed convolution.
        backward: Option<Taps>,
        weights: Option<Panels<T>>,
    },
    Winograd(Winograd<T>),
}

impl<T: Real> Convolution<T> {
    /// From `input` to `output`. It has no weights until [`Self::set_atoms`].
    pub fn new(window: Window, input: Shape, output: Shape) -> Self {
        Self::directed(window, input, output, false)
    }

    /// From the gradient of `output` to that of `input`.
    pub fn transposed(window: Window, input: Shape, output: Shape) -> Self {
        Self::directed(window, input, output, true)
    }

    fn directed(window: Window, input: Shape, output: Shape, transposed: bool) -> Self {
        let forward = Taps::new(window, input, output);
        let method = if !winograd::pays(window, &forward, input, output) {
            let backward = transposed.then(|| forward.transposed());
            Method::Direct { forward, backward, weights: None }
        } else if transposed {
            let padding = window.size.width - 1 - window.padding.width;
            Method::Winograd(Winograd::new(padding, output.channels, input.channels))
        } else {
            Method::Winograd(Winograd::new(window.padding.width, input.channels, output.channels))
        };
        Self { input, output, transposed, method }
    }

    /// Takes the layer's atoms × features dictionary.
    pub fn set_atoms(&mut self, atoms: View<T>) {
        let (channels, size, features) = (self.input.channels, atoms.rows(), atoms.columns());
        let values = atoms.values();
        let entry = |atom, tap, channel| values[atom * features + tap * channels + channel];
        match (&mut self.method, self.transposed) {
            (Method::Direct { weights, .. }, false) => {
                *weights = Some(Panels::from_fn(size, features, |atom, at| entry(atom, 0, at)));
            }
            (Method::Direct { weights, forward, .. }, true) => {
                let weight = |channel, at| entry(at % size, at / size, channel);
                *weights = Some(Panels::from_fn(channels, forward.taps * size, weight));
            }
            (Method::Winograd(winograd), false) => winograd.set_weights(entry),
            (Method::Winograd(winograd), true) => {
                winograd.set_weights(|channel, tap, atom| entry(atom, mirrored(tap), channel));
            }
        }
    }

    /// Whether an input may be codes with their [`ChannelMap`](super::ChannelMap) still to be applied.
    pub fn activates(&self) -> bool {
        matches!(self.method, Method::Winograd(_))
    }

    /// Convolves a batch.
    pub fn apply(&self, input: Activation<T>, output: &mut Tensor<T>, scratch: &Scratch<T>) {
        debug_assert!(self.activates() || input.affine.is_none());
        output.reset(if self.transposed { self.input } else { self.output }, input.values.count);
        match &self.method {
            Method::Direct { forward, backward, weights } => {
                let taps = backward.as_ref().unwrap_or(forward);
                direct::correlate(weights.as_ref().expect(UNSET), taps, input.values, output);
            }
            Method::Winograd(winograd) => winograd.apply(input, output, scratch),
        }
    }

    /// Convolves images that lie one after another, with their positions in the lanes. Each
    /// position becomes one sample of `output`.
    pub fn apply_by_positions(&self, images: &[T], output: &mut Tensor<T>, scratch: &Scratch<T>) {
        let site = Shape::flat(self.output.channels);
        match &self.method {
            Method::Direct { forward, weights, .. } => {
                let (weights, mut windows) = (weights.as_ref().expect(UNSET), Tensor::default());
                let sites = images.len() / self.input.size() * self.output.positions();
                windows.gather(images, self.input.channels, forward, sites);
                output.reset(site, sites);
                direct::correlate(weights, &Taps::identity(), &windows, output);
            }
            Method::Winograd(winograd) => {
                let sites = winograd.apply_by_tiles(images, [self.input, self.output], scratch);
                output.upload(sites.view(), site);
            }
        }
    }

    /// In a transposed convolution, sets `gradient` to BᵀX for the `slopes` B and the windows X of
    /// the layer's `input`. Given `below`, also applies itself, which shares some of the work.
    pub fn sum_products(
        &self,
        slopes: &Tensor<T>,
        input: Activation<T>,
        gradient: &mut [T],
        mut below: Option<&mut Tensor<T>>,
        scratch: &Scratch<T>,
    ) {
        match &self.method {
            Method::Direct { forward, .. } => {
                below.into_iter().for_each(|below| self.apply(slopes.into(), below, scratch));
                outer_products(slopes, forward, input.values, gradient);
            }
            Method::Winograd(winograd) => {
                below.iter_mut().for_each(|below| below.reset(self.input, slopes.count));
                let sums = winograd.weight_gradient(slopes, input, below, scratch);
                for (row, values) in gradient.chunks_exact_mut(self.input.channels).enumerate() {
                    let (atom, tap) = (row / winograd::TAPS, mirrored(row % winograd::TAPS));
                    for (channel, value) in values.iter_mut().enumerate() {
                        *value = sums.get(channel, tap, atom);
                    }
                }
            }
        }
    }
}

/// A transposed convolution is a plain one whose window is turned by half a circle.
fn mirrored(tap: usize) -> usize {
    winograd::TAPS - 1 - tap
}
