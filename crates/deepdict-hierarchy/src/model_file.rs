//! A model's place in the [`Container`]. `docs/model-file.md` describes the format.

use crate::container::{self, Container};
use crate::error::about;
use crate::greedy::Classifier;
use crate::model::Body;
use crate::preprocess::Preprocessor;
use crate::{Greedy, Model, Preprocess, Result};
use deepdict_classifiers::Calibration;
use deepdict_core::check;
use deepdict_network::{Architecture, Network};
use std::path::Path;

const MEAN: &str = "preprocess.mean";
const SCALE: &str = "preprocess.scale";

/// Whether a file starts as a model or a checkpoint does. It may yet be damaged further in.
pub fn is_model_file(path: &Path) -> Result<bool> {
    about(path, || container::starts_as_container(path))
}

impl Model {
    /// The bytes of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.to_container()?.into_bytes()
    }

    /// Reads the bytes of a model's file, or of a checkpoint's.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_container(&Container::from_bytes(bytes)?)
    }

    /// Writes the model. On any failure a file already at `path` stays as it was.
    pub fn save(&self, path: &Path) -> Result<()> {
        about(path, || self.to_container()?.save(path))
    }

    /// Reads a model, or the model within a checkpoint.
    pub fn load(path: &Path) -> Result<Self> {
        about(path, || Self::from_container(&Container::load(path)?))
    }

    pub(crate) fn to_container(&self) -> Result<Container> {
        let (mut container, channels) = (Container::default(), [self.input().channels]);
        container.put_section("preprocess", &self.preprocessor.steps)?;
        container.put_section("classes", &self.classes)?;
        container.put_section("reading", &self.reading)?;
        if let Some(calibration) = self.calibration {
            container.put_section("temperature", &calibration.temperature())?;
        }
        if let Some(fingerprint) = &self.trained_on {
            container.put_section("trained_on", fingerprint)?;
        }
        container.put_tensor(MEAN, &channels, &self.preprocessor.mean);
        container.put_tensor(SCALE, &channels, &self.preprocessor.scale);
        match &self.body {
            Body::Supervised(network) => {
                container.put_section("network", network.architecture())?;
                for part in network.architecture().parts()? {
                    container.put_tensor(&part.name, &part.shape, &network.values()[part.range]);
                }
            }
            Body::Greedy(layers, classifier) => {
                layers.store(&mut container)?;
                classifier.iter().try_for_each(|classifier| classifier.store(&mut container))?;
            }
        }
        Ok(container)
    }

    pub(crate) fn from_container(container: &Container) -> Result<Self> {
        let classes: Vec<String> = container.section("classes")?;
        let body = match Greedy::restore(container)? {
            Some(layers) => {
                let features = layers.output_shape().size();
                Body::Greedy(layers, Classifier::restore(container, features, classes.len())?)
            }
            None => Body::Supervised(restore_network(container, classes.len())?),
        };
        let steps: Preprocess = container.section("preprocess")?;
        steps.validate()?;
        let channels = [body.input().channels];
        let (mean, scale) =
            (container.tensor(MEAN, &channels)?, container.tensor(SCALE, &channels)?);
        let preprocessor = Preprocessor { steps, mean, scale };
        let temperature: Option<f64> = container.section("temperature")?;
        Ok(Self {
            calibration: temperature.map(Calibration::new).transpose()?,
            trained_on: container.section("trained_on")?,
            reading: container.section("reading")?,
            ..Self::new(body, preprocessor, classes)
        })
    }
}

fn restore_network(container: &Container, classes: usize) -> Result<Network> {
    let architecture: Architecture = container.section("network")?;
    let mut parts = architecture.parts()?;
    parts.sort_by_key(|part| part.range.start);
    // Growing with what the file really holds, and not with what it claims, bounds the memory.
    let mut values = Vec::new();
    for part in parts {
        values.extend(container.tensor(&part.name, &part.shape)?);
    }
    check::size("class names", architecture.classes, classes)?;
    Ok(Network::from_values(architecture, values)?)
}
