//! A model's place in the [`Container`]. `docs/model-file.md` describes the format.

use crate::container::Container;
use crate::error::about;
use crate::preprocess::Preprocessor;
use crate::{Model, Preprocess, Result};
use deepdict_core::check;
use deepdict_network::{Architecture, Network};
use std::path::Path;

const MEAN: &str = "preprocess.mean";
const SCALE: &str = "preprocess.scale";

impl Model {
    /// Writes the model. On any failure a file already at `path` stays as it was.
    pub fn save(&self, path: &Path) -> Result<()> {
        about(path, || self.to_container()?.save(path))
    }

    /// Reads a model, or the model within a checkpoint.
    pub fn load(path: &Path) -> Result<Self> {
        about(path, || Self::from_container(&Container::load(path)?))
    }

    pub(crate) fn to_container(&self) -> Result<Container> {
        let (mut container, architecture) = (Container::default(), self.network.architecture());
        container.put_section("network", architecture)?;
        container.put_section("preprocess", &self.preprocessor.steps)?;
        container.put_section("classes", &self.classes)?;
        container.put_section("reading", &self.reading)?;
        container.put_tensor(MEAN, &[architecture.input.channels], &self.preprocessor.mean);
        container.put_tensor(SCALE, &[architecture.input.channels], &self.preprocessor.scale);
        for part in architecture.parts()? {
            container.put_tensor(&part.name, &part.shape, &self.network.values()[part.range]);
        }
        Ok(container)
    }

    pub(crate) fn from_container(container: &Container) -> Result<Self> {
        let architecture: Architecture = container.section("network")?;
        let mut parts = architecture.parts()?;
        parts.sort_by_key(|part| part.range.start);
        // Growing with what the file really holds, and not with what it claims, bounds the memory.
        let mut values = Vec::new();
        for part in parts {
            values.extend(container.tensor(&part.name, &part.shape)?);
        }
        let steps: Preprocess = container.section("preprocess")?;
        steps.validate()?;
        let channels = [architecture.input.channels];
        let (mean, scale) =
            (container.tensor(MEAN, &channels)?, container.tensor(SCALE, &channels)?);
        let classes: Vec<String> = container.section("classes")?;
        check::size("class names", architecture.classes, classes.len())?;
        Ok(Self {
            network: Network::from_values(architecture, values)?,
            preprocessor: Preprocessor { steps, mean, scale },
            classes,
            reading: container.section("reading")?,
        })
    }
}
