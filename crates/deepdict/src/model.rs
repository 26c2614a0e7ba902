//! A trained hierarchy, with the way in which it reads data.

use crate::support::{Tunnel, timed};
use crate::{Dataset, Error, Files, Matrix, Part, Progress, Result, Shape, Source, View, output};
use deepdict_data::{LabelUse, Recipe};
use deepdict_hierarchy::{self as hierarchy, Device, Health};
use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

/// A trained hierarchy that knows how its training data was read.
///
/// Every call brings its data to the same columns, size and unit, or refuses it.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) hierarchy: hierarchy::Model,
    recipe: Recipe,
}

impl TryFrom<hierarchy::Model> for Model {
    type Error = Error;

    fn try_from(hierarchy: hierarchy::Model) -> Result<Self> {
        let recipe = Recipe { shape: Some(hierarchy.input()), ..recipe_in(&hierarchy.reading)? };
        Ok(Self { hierarchy, recipe })
    }
}

/// The recipe that a model file's `reading` holds.
pub(crate) fn recipe_in(reading: &serde_json::Value) -> Result<Recipe> {
    let recipe: Option<Recipe> = serde_json::from_value(reading.clone()).map_err(|cause| {
        hierarchy::Error::Format(format!("the model is damaged in \"reading\": {cause}"))
    })?;
    Ok(recipe.unwrap_or_default())
}

impl Model {
    /// Reads a model, or the model within a checkpoint.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let named = |cause| Error::Refused(format!("{}: {cause}", path.display()));
        Self::try_from(hierarchy::Model::load(path)?).map_err(named)
    }

    /// Writes the model. It replaces only another model, which stays as it was on any failure.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        output::check_model(path.as_ref(), &[])?;
        Ok(self.hierarchy.save(path.as_ref())?)
    }

    /// Reads the bytes of a model's file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        hierarchy::Model::from_bytes(bytes)?.try_into()
    }

    /// The bytes that [`Self::save`] writes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.hierarchy.to_bytes()?)
    }

    /// The same model, computing on another device. A greedy model runs only on the CPU.
    pub fn on(self, device: Arc<dyn Device>) -> Result<Self> {
        Ok(Self { hierarchy: self.hierarchy.on(device)?, ..self })
    }

    /// The same model with another error allowed in each layer's codes.
    pub fn with_tolerance(self, tolerance: f64) -> Result<Self> {
        Ok(Self { hierarchy: self.hierarchy.with_tolerance(tolerance)?, ..self })
    }

    /// The shape of a sample.
    pub fn input(&self) -> Shape {
        self.hierarchy.input()
    }

    /// The classes' names. A model trained without labels has none.
    pub fn classes(&self) -> &[String] {
        self.hierarchy.classes()
    }

    /// How the training data was read.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// Whether its scores were calibrated on held-out samples.
    pub fn is_calibrated(&self) -> bool {
        self.hierarchy.calibration().is_some()
    }

    /// The layers, their atoms, input gradients and reconstructions.
    pub fn hierarchy(&self) -> &hierarchy::Model {
        &self.hierarchy
    }

    /// Opens data as the training data was read. Any labels are left out.
    pub fn open(&self, files: impl Into<Files>, progress: &mut dyn Progress) -> Result<Dataset> {
        files.into().samples(Part::Test, LabelUse::Ignored, self.recipe.clone(), progress)
    }

    /// Like [`Self::open`], with the labels that [`Self::evaluate`] needs.
    pub fn open_labelled(
        &self,
        files: impl Into<Files>,
        progress: &mut dyn Progress,
    ) -> Result<Dataset> {
        files.into().samples(Part::Test, LabelUse::Required, self.recipe.clone(), progress)
    }

    /// One row for each sample: the codes of a layer counted from 0 or, with no layer, the features
    /// that the classifier sees.
    pub fn transform(
        &self,
        data: &Dataset,
        layer: Option<usize>,
        progress: &mut dyn Progress,
    ) -> Result<Matrix> {
        Ok(self.hierarchy.transform(&*self.conform(data)?, layer, progress)?)
    }

    /// Passes `take` the rows of [`Self::transform`], a few at a time.
    pub fn transform_into<E: From<Error>>(
        &self,
        data: &Dataset,
        layer: Option<usize>,
        progress: &mut dyn Progress,
        mut take: impl FnMut(View) -> Result<(), E>,
    ) -> Result<(), E> {
        let (data, mut tunnel) = (self.conform(data)?, Tunnel::new());
        let take = &mut |rows: View| tunnel.enter(take(rows));
        let outcome = self.hierarchy.transform_into(&*data, layer, progress, take);
        tunnel.leave(outcome)
    }

    /// Writes the rows of [`Self::transform`] to a dense `.npy` or a sparse `.npz` file.
    pub fn transform_to(
        &self,
        path: impl AsRef<Path>,
        data: &Dataset,
        layer: Option<usize>,
        progress: &mut dyn Progress,
    ) -> Result<output::Written> {
        let (mut writer, mut writing) = (output::rows(path.as_ref(), data.count())?, 0.0);
        let mut columns = 0;
        let (done, seconds) = timed(|| {
            self.transform_into(data, layer, progress, |rows| {
                let (written, took) = timed(|| writer.push(rows));
                (writing, columns) = (writing + took, rows.columns());
                written.map_err(Error::from)
            })
        });
        done?;
        writer.finish()?;
        Ok(output::Written { rows: data.count(), columns, seconds: seconds - writing })
    }

    /// Measures each layer's sparsity, dead atoms, condition number and energy kept.
    pub fn health(&self, data: &Dataset, progress: &mut dyn Progress) -> Result<Vec<Health>> {
        Ok(self.hierarchy.health(&*self.conform(data)?, progress)?)
    }

    pub(crate) fn conform<'a>(&self, data: &'a Dataset) -> Result<Cow<'a, Dataset>> {
        Ok(data.conformed(&self.recipe)?)
    }
}
