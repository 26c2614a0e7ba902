//! The TOML file that describes a hierarchy and how to train it.

use crate::error::about;
use crate::{Preprocess, Result};
use deepdict_core::{Shape, check};
use deepdict_network::{Architecture, Kind, Layer, Loss, Pooling, Recipe};
use serde::{Deserialize, Serialize};
use std::path::Path;

const MOST_BYTES: u64 = 1 << 20;

/// A parsed config. `docs/configs.md` describes every key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A known data set's name, or a path relative to the config file.
    pub data: Option<String>,
    /// The share of each class that is held out of training.
    pub validation: f64,
    /// The error allowed in each layer's codes, relative to their norm.
    pub tolerance: f64,
    /// The layers, from the input on.
    pub layers: Vec<LayerConfig>,
    /// Settings for the layers that do not give their own.
    pub every_layer: LayerConfig,
    /// What is done to a sample before the first layer.
    pub preprocess: Preprocess,
    /// What follows the last layer.
    pub classifier: ClassifierConfig,
    /// The optimiser, schedule and augmentation.
    pub training: Recipe,
}

/// A [`Layer`] whose settings may be left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs, reason = "the fields are those of `Layer`")]
pub struct LayerConfig {
    pub kind: Option<Kind>,
    pub atoms: Option<usize>,
    pub window: Option<usize>,
    pub stride: Option<usize>,
    pub padding: Option<usize>,
    pub l1: Option<f64>,
    pub l2: Option<f64>,
    pub max_nonzeros: Option<usize>,
    pub batch_norm: Option<bool>,
}

/// The classifier after the last layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassifierConfig {
    /// How the last codes reach it.
    pub pooling: Pooling,
    /// What training minimises.
    pub loss: Loss,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            data: None,
            validation: 0.1,
            tolerance: Architecture::DEFAULT_TOLERANCE,
            layers: Vec::new(),
            every_layer: LayerConfig::default(),
            preprocess: Preprocess::default(),
            classifier: ClassifierConfig::default(),
            training: Recipe::default(),
        }
    }
}

impl Config {
    /// Reads and checks a config file.
    pub fn load(path: &Path) -> Result<Self> {
        about(path, || {
            let bytes = std::fs::metadata(path)?.len();
            check::that(bytes <= MOST_BYTES, "the config's size in bytes", bytes, "at most 1 MiB")?;
            Self::parse(&std::fs::read_to_string(path)?)
        })
    }

    /// Parses a config, and checks all that does not depend on the data.
    pub fn parse(text: &str) -> Result<Self> {
        let config: Self = toml::from_str(text)?;
        config.validate()?;
        Ok(config)
    }

    /// Checks all that does not depend on the data.
    pub fn validate(&self) -> Result<()> {
        check::fraction("validation", self.validation)?;
        self.preprocess.validate()?;
        self.training.validate()?;
        Ok(self.architecture(Shape::flat(1), 1)?.validate_settings()?)
    }

    /// The network for samples of this shape.
    ///
    /// A layer's window defaults to 3 on images and to 1 on flat signals.
    pub fn architecture(&self, input: Shape, classes: usize) -> Result<Architecture> {
        let window = if input.positions() == 1 { 1 } else { 3 };
        let layers = self.layers.iter().enumerate().map(|(index, layer)| {
            layer.resolve(&self.every_layer, window).map_err(|error| error.in_layer(index))
        });
        let ClassifierConfig { pooling, loss } = self.classifier;
        let layers = layers.collect::<Result<_, _>>()?;
        Ok(Architecture { input, layers, pooling, classes, loss, tolerance: self.tolerance })
    }
}

impl LayerConfig {
    fn resolve(&self, shared: &Self, window: usize) -> deepdict_core::Result<Layer> {
        let atoms = self.atoms.or(shared.atoms);
        check::that(atoms.is_some(), "atoms", "missing", "given")?;
        let base =
            Layer::coding(atoms.unwrap_or(0), self.window.or(shared.window).unwrap_or(window));
        Ok(Layer {
            kind: self.kind.or(shared.kind).unwrap_or(base.kind),
            stride: self.stride.or(shared.stride).unwrap_or(base.stride),
            padding: self.padding.or(shared.padding).unwrap_or(base.padding),
            l1: self.l1.or(shared.l1).unwrap_or(base.l1),
            l2: self.l2.or(shared.l2).unwrap_or(base.l2),
            max_nonzeros: self.max_nonzeros.or(shared.max_nonzeros),
            batch_norm: self.batch_norm.or(shared.batch_norm).unwrap_or(base.batch_norm),
            ..base
        })
    }
}
