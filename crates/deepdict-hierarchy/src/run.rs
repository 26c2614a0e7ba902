//! A supervised training run, which its caller drives step by step.

use crate::error::about;
use crate::labelled::{hexadecimal, little_endian};
use crate::model::Body;
use crate::preprocess::Preprocessor;
use crate::{Config, Error, Labelled, Model, Result, stratified_split};
use deepdict_core::{Progress, Subset, check};
use deepdict_network::{Network, Trainer};
use sha2::{Digest, Sha256};
use std::path::Path;
use std::sync::OnceLock;

/// A supervised run in progress.
pub struct Run<'a> {
    pub(crate) config: &'a Config,
    pub(crate) data: Labelled<'a>,
    pub(crate) seed: u64,
    pub(crate) trainer: Trainer,
    pub(crate) fingerprint: OnceLock<String>,
    /// A digest of the starting values, when some came from a file.
    pub(crate) start: Option<String>,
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
        let mut network = Network::new(architecture, seed)?;
        let start = config.start_from.as_deref().map(|path| start_from(path, &mut network));
        let start = start.transpose()?;
        let trainer = Trainer::new(network, config.training, training.len(), seed)?;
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
            start,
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
            body: Body::Supervised(self.trainer.network().clone()),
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

/// Copies the atoms of a greedy model's first layers, and gives a digest of the result.
fn start_from(path: &Path, network: &mut Network) -> Result<String> {
    let model = Model::load(path)?;
    about(path, || {
        let layers = model.greedy().into_iter().flat_map(|greedy| greedy.starting_atoms());
        let layers: Vec<_> = layers.take(network.architecture().layers.len()).collect();
        if layers.is_empty() {
            return Err(Error::Missing(
                "start_from needs a greedy model whose first layer codes windows non-negatively",
            ));
        }
        for (index, (dictionary, atom)) in layers.into_iter().enumerate() {
            let window = network.architecture().layers[index].window;
            check::size("the window", window, atom.height)
                .and_then(|()| network.set_atoms(index, dictionary))
                .map_err(|error| error.in_layer(index))?;
        }
        Ok(hexadecimal(&Sha256::digest(little_endian(network.values()))))
    })
}
