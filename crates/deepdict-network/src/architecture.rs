//! What a network is made of.

use crate::Loss;
use deepdict_core::{Result, Shape, Sides, Window, check};
use serde::{Deserialize, Serialize};

const MOST_LAYERS: usize = 256;
const MOST_ATOMS: usize = 16_384;
/// Values in one sample at any depth, and in one window.
const MOST_VALUES: usize = 1 << 26;

/// What a layer computes from its windows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Non-negative elastic-net codes, then batch norm.
    #[default]
    Coding,
    /// Correlations with the atoms, then batch norm and a ReLU: a layer of a plain CNN.
    Convolution,
}

impl Kind {
    /// Its name in a config.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Coding => "coding",
            Self::Convolution => "convolution",
        }
    }
}

/// How the last layer's codes reach the classifier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pooling {
    /// Each atom's mean over all positions.
    #[default]
    Average,
    /// All positions' codes, side by side.
    Flatten,
}

/// One layer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    /// What it computes.
    pub kind: Kind,
    /// Atoms, which are its output channels.
    pub atoms: usize,
    /// Pixels along each side of the window.
    pub window: Sides,
    /// Pixels from one window to the next.
    pub stride: Sides,
    /// Pixels of zeros around the input.
    pub padding: Sides,
    /// The weight of `Σa`.
    pub l1: f64,
    /// The weight of `‖a‖²`. It must be above zero for the gradient to exist.
    pub l2: f64,
    /// A cap on the nonzeros at one position.
    pub max_nonzeros: Option<usize>,
    /// Whether batch norm follows. A convolution needs it, as it has no other bias.
    pub batch_norm: bool,
}

impl Layer {
    /// A coding layer with batch norm, stride 1, and padding that keeps an odd window's input size.
    ///
    /// The `window` is a square's side, or `[height, width]`. Along a series it is `[1, steps]`.
    pub fn coding(atoms: usize, window: impl Into<Sides>) -> Self {
        Self::sliding(atoms, Window::centred(window))
    }

    /// A coding layer with batch norm, on any window.
    pub fn sliding(atoms: usize, Window { size, stride, padding }: Window) -> Self {
        Self {
            kind: Kind::Coding,
            atoms,
            window: size,
            stride,
            padding,
            l1: 0.1,
            l2: 0.05,
            max_nonzeros: None,
            batch_norm: true,
        }
    }

    /// Its sliding window.
    pub fn sliding_window(&self) -> Window {
        Window { size: self.window, stride: self.stride, padding: self.padding }
    }

    pub(crate) fn validate_settings(&self) -> Result<()> {
        check::count("atoms", self.atoms, MOST_ATOMS)?;
        check::non_negative("l1", self.l1)?;
        check::positive("l2", self.l2)?;
        check::count("max_nonzeros", self.max_nonzeros.unwrap_or(1), MOST_ATOMS)?;
        let normed = self.batch_norm || self.kind == Kind::Coding;
        check::that(normed, "batch_norm", false, "true in a convolution layer")?;
        self.sliding_window().validate()
    }

    /// Checks the layer against its input, and gives the shape of its output.
    pub(crate) fn output(&self, input: Shape) -> Result<Shape> {
        check::count("the size of the input", input.size(), MOST_VALUES)?;
        let window = self.sliding_window();
        let output = window.output(input, self.atoms)?;
        check::count("the size of the output", output.size(), MOST_VALUES)?;
        let widest = input.positions().max(output.positions()).max(input.channels);
        check::count("the size of all windows", window.taps().saturating_mul(widest), MOST_VALUES)?;
        Ok(output)
    }
}

/// A whole network, without its parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Architecture {
    /// The shape of a sample.
    pub input: Shape,
    /// The layers, from the input on.
    pub layers: Vec<Layer>,
    /// How the last codes reach the classifier.
    pub pooling: Pooling,
    /// The classifier's outputs.
    pub classes: usize,
    /// The classifier's loss.
    pub loss: Loss,
    /// The error allowed in codes and in the backward solve, relative to their norm.
    pub tolerance: f64,
}

impl Architecture {
    /// The tolerance that keeps codes within 1% of the exact ones.
    pub const DEFAULT_TOLERANCE: f64 = 0.01;

    /// These layers with average pooling, the ReLU loss and the default tolerance.
    pub fn new(input: Shape, layers: Vec<Layer>, classes: usize) -> Self {
        let tolerance = Self::DEFAULT_TOLERANCE;
        Self { input, layers, pooling: Pooling::Average, classes, loss: Loss::Relu, tolerance }
    }

    /// Checks the settings that do not depend on the input or the classes.
    pub fn validate_settings(&self) -> Result<()> {
        check::count("the number of layers", self.layers.len(), MOST_LAYERS)?;
        let tolerance = self.tolerance;
        check::that(tolerance > 0.0 && tolerance < 1.0, "tolerance", tolerance, "between 0 and 1")?;
        let mut layers = self.layers.iter().enumerate();
        layers.try_for_each(|(index, layer)| {
            layer.validate_settings().map_err(|error| error.in_layer(index))
        })
    }
}
