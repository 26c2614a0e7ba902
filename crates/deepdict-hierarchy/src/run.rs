//! A supervised training run, which its caller drives step by step.

use crate::preprocess::Preprocessor;
use crate::{Config, Labelled, Model, Result, stratified_split};
use deepdict_core::{Progress, Subset};
use deepdict_network::{Network, Trainer};
use std::sync::OnceLock;

/// Trains a model from start to end, on all of `data` but the config's validation share.
pub fn train(
    config: &Config,
    data: Labelled,
    seed: u64,
    progress: &mut dyn Progress,
) -> Result<Model> {
    let mut run = Run::new(config, data, seed)?;
    run.finish(progress)?;
    Ok(run.model())
}

/// A supervised run in progress.
pub struct Run<'a> {
    pub(crate) config: &'a Config,
    pub(crate) data: Labelled<'a>,
    pub(crate) seed: u64,
    pub(crate) trainer: Trainer,
    pub(crate) fingerprint: OnceLock<String>,
    preprocessor: Preprocessor,
    training: Subset<'a, Vec<usize>>,
    training_labels: Vec<u32>,
    validation: Subset<'a, Vec<usize>>,
    /// Becomes [`Model::reading`] in the model and in checkpoints.
    pub reading: serde_json::Value,
}

impl<'a> Run<'a> {
    /// Splits off the validation samples, fits the preprocessing and draws the starting atoms.
    pub fn new(config: &'a Config, data: Labelled<'a>, seed: u64) -> Result<Self> {
        config.validate()?;
        data.validate()?;
        let [training, validation] = stratified_split(data.labels, config.validation, seed);
        let architecture = config.architecture(data.source.shape(), data.classes.len())?;
        let trainer =
            Trainer::new(Network::new(architecture, seed)?, config.training, training.len(), seed)?;
        let (training, validation) =
            (Subset::new(data.source, training)?, Subset::new(data.source, validation)?);
        Ok(Self {
            preprocessor: config.preprocess.fit(&training)?,
            training_labels: data.labels_of(training.indices()),
            fingerprint: OnceLock::new(),
            reading: serde_json::Value::Null,
            config,
            data,
            seed,
            trainer,
            training,
            validation,
        })
    }

    /// The trainer, which knows the steps taken and the loss.
    pub fn trainer(&self) -> &Trainer {
        &self.trainer
    }

    /// Whether every step has been taken.
    pub fn is_finished(&self) -> bool {
        self.trainer.steps_done() == self.trainer.total_steps()
    }

    /// Trains on one batch.
    pub fn step(&mut self) -> Result<()> {
        Ok(self.trainer.step(&self.preprocessor.over(&self.training), &self.training_labels)?)
    }

    /// Takes the remaining steps. After a cancellation the run can be saved or finished later.
    pub fn finish(&mut self, progress: &mut dyn Progress) -> Result<()> {
        Ok(self.trainer.run(
            &self.preprocessor.over(&self.training),
            &self.training_labels,
            progress,
        )?)
    }

    /// The model as trained so far.
    pub fn model(&self) -> Model {
        Model {
            network: self.trainer.network().clone(),
            preprocessor: self.preprocessor.clone(),
            classes: self.data.classes.to_vec(),
            reading: self.reading.clone(),
        }
    }

    /// The samples that are held out of training.
    pub fn validation_samples(&self) -> &[usize] {
        self.validation.indices()
    }

    /// The present accuracy on the held-out samples, if there are any.
    pub fn validation_accuracy(&self, progress: &mut dyn Progress) -> Result<Option<f64>> {
        if self.validation_samples().is_empty() {
            return Ok(None);
        }
        let labels = self.data.labels_of(self.validation_samples());
        self.model().accuracy(&self.validation, &labels, progress).map(Some)
    }
}
