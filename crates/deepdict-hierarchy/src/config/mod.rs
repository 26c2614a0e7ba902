//! The TOML file that describes a hierarchy and how to train it.

mod axes;
mod classifier;
mod input;
mod keys;
mod layer;
mod weights;

pub(crate) use axes::Axes;
pub use classifier::ClassifierConfig;
pub use input::Input;
pub use layer::LayerConfig;
pub use weights::ClassWeights;

use crate::error::about;
use crate::greedy::Design;
use crate::{ClassifierKind, Error, Preprocess, Result};
use deepdict_core::{Shape, check};
use deepdict_network::{Architecture, Recipe};
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::{Path, PathBuf};

const MOST_BYTES: u64 = 1 << 20;

/// A parsed config. `docs/configs.md` describes every key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// How the layers learn.
    pub method: Method,
    /// A known data set's name, or a path relative to the config file.
    pub data: Option<String>,
    /// How to read the data from its files.
    #[serde(skip_serializing_if = "Input::is_unset")]
    pub input: Input,
    /// What `data` and `input.labels` are relative to. [`Self::load`] sets it to the config's folder.
    #[serde(skip)]
    pub folder: PathBuf,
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
    /// How much each class counts in the loss. Without it, every sample counts alike.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class_weights: Option<ClassWeights>,
    /// A model, of either method, whose first layers start those of a supervised run.
    /// [`Self::load`] takes it as relative to the config file.
    pub start_from: Option<PathBuf>,
    /// Trains against universal perturbations whose norm is this share of a sample's mean norm.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harden: Option<f64>,
    /// The optimiser, schedule and augmentation.
    pub training: Recipe,
}

/// How a hierarchy's layers learn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// All together, from the classifier's loss.
    #[default]
    Supervised,
    /// One after another, without labels.
    Greedy,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            method: Method::default(),
            data: None,
            input: Input::default(),
            folder: PathBuf::new(),
            class_weights: None,
            start_from: None,
            harden: None,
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
    /// Reads and checks a config file: UTF-8, or the encoding that a byte-order mark names.
    pub fn load(path: &Path) -> Result<Self> {
        about(path, || {
            let mut bytes = Vec::new();
            std::fs::File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
            check::that(bytes.len() as u64 <= MOST_BYTES, "the config", "larger", "at most 1 MiB")?;
            let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
            let line = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
            if malformed {
                return Err(Error::Format(format!(
                    "line {line} is not UTF-8; save the file as UTF-8"
                )));
            }
            Ok(Self::parse(&text)?.stored_at(path))
        })
    }

    /// Parses a config, and checks all that does not depend on the data.
    pub fn parse(text: &str) -> Result<Self> {
        let config: Self = toml::from_str(text)?;
        config.validate_written(text)?;
        Ok(config)
    }

    /// Makes the config's paths relative to the folder of the config file at `path`.
    pub fn stored_at(self, path: &Path) -> Self {
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        Self { start_from: self.start_from.map(|start| folder.join(start)), folder, ..self }
    }

    /// Like [`Self::validate`], given the text that the config came from. That also shows the keys
    /// without effect that are set to their defaults.
    pub fn validate_written(&self, text: &str) -> Result<()> {
        self.check_keys(&toml::from_str(text)?)?;
        self.validate()
    }

    /// Checks all that does not depend on the data.
    pub fn validate(&self) -> Result<()> {
        check::fraction("validation", self.validation)?;
        self.input.validate()?;
        self.preprocess.validate()?;
        if let Some(weights) = &self.class_weights {
            weights.validate()?;
            let kind = self.classifier.kind.unwrap_or_default();
            if self.method == Method::Greedy && kind != ClassifierKind::Linear {
                let (key, setting) = ("`class_weights`".into(), kind.description().into());
                return Err(Error::Unused { key, setting });
            }
        }
        self.training.validate()?;
        if let Some(size) = self.harden {
            check::that(size > 0.0 && size <= 10.0, "harden", size, "above 0 and at most 10")?;
            let linear =
                self.preprocess.log_offset.is_none() && self.preprocess.unit_patches.is_none();
            check::that(linear, "harden", size, "left out with `log_offset` or `unit_patches`")?;
        }
        self.check_keys(&toml::Table::new())?;
        if self.method == Method::Greedy {
            self.classifier.greedy().validate()?;
            // A classifier that is asked for by name may work on the samples themselves.
            let some = !self.layers.is_empty() || self.classifier.kind.is_some();
            check::that(some, "the number of layers", 0, "at least 1 without classifier.kind")?;
            return Ok(self.design_along(Axes::Both, Shape::flat(1))?.validate_settings()?);
        }
        Ok(self.architecture_along(Axes::Both, Shape::flat(1), 1)?.validate_settings()?)
    }

    /// The supervised network for samples of this shape.
    ///
    /// A layer's window defaults to 3, and to 1 on flat signals. A single number spans the axes
    /// along which a sample is longer than one, and a window that cannot slide is refused.
    pub fn architecture(&self, input: Shape, classes: usize) -> Result<Architecture> {
        let degrees = self.training.augment.rotation;
        let turnable = degrees == 0.0 || !input.is_series();
        check::that(turnable, "augment.rotation", degrees, "0 for a series")?;
        self.architecture_along(Axes::Of(input), input, classes)
    }

    pub(crate) fn architecture_along(
        &self,
        axes: Axes,
        input: Shape,
        classes: usize,
    ) -> Result<Architecture> {
        let supervised = self.method == Method::Supervised;
        check::that(supervised, "method", "\"greedy\"", "\"supervised\" to build a network")?;
        let window = if input.positions() == 1 { 1 } else { 3 };
        let layers = self.resolve(|layer| layer.supervised(window, axes))?;
        let ClassifierConfig { pooling, loss, .. } = self.classifier;
        Ok(Architecture { input, layers, pooling, classes, loss, tolerance: self.tolerance })
    }

    /// One weight for each class, given the training labels; none if all samples count alike.
    pub(crate) fn weights_of(&self, labels: &[u32], classes: &[String]) -> Result<Vec<f64>> {
        self.class_weights.as_ref().map_or(Ok(Vec::new()), |it| it.resolve(labels, classes))
    }

    pub(crate) fn design(&self, input: Shape) -> Result<Design> {
        self.design_along(Axes::Of(input), input)
    }

    fn design_along(&self, mut axes: Axes, input: Shape) -> Result<Design> {
        let layers = self.resolve(|config| {
            let layer = config.greedy(axes)?;
            if let (None, Axes::Of(_)) = (layer.window, axes) {
                axes = Axes::Of(Shape::flat(layer.atoms));
            }
            Ok(layer)
        })?;
        Ok(Design { input, layers, tolerance: self.tolerance })
    }

    fn resolve<L>(
        &self,
        mut complete: impl FnMut(&LayerConfig) -> deepdict_core::Result<L>,
    ) -> deepdict_core::Result<Vec<L>> {
        let layers = self.layers.iter().map(|layer| complete(&layer.or(&self.every_layer)));
        layers.enumerate().map(|(index, layer)| layer.map_err(|e| e.in_layer(index))).collect()
    }
}
