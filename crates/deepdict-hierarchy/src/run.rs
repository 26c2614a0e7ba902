//! A supervised training run, which its caller drives step by step.

use crate::columns::reading_of;
use crate::config::Axes;
use crate::model::Body;
use crate::preprocess::Preprocessor;
use crate::split::{SmallClasses, split};
use crate::start::start_from;
use crate::{Config, Fingerprint, Labelled, Model, Result};
use deepdict_core::{Alone, Progress, Source, Subset, Team};
use deepdict_network::{Cpu, Device, Network, Threat, Trainer, attack};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

/// How a run stood at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// Passes over the data so far.
    pub epoch: f64,
    /// The running mean of the training loss.
    pub loss: f64,
    /// On samples that are not trained on, if there are any.
    pub accuracy: Option<f64>,
    /// The mean of the classes' recalls, on the same samples.
    pub balanced_accuracy: Option<f64>,
}

/// What the caller of a run has noted so far. Checkpoints keep it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// In order of time.
    pub measurements: Vec<Measurement>,
    /// Spent in the steps.
    pub seconds: f64,
}

/// What has changed since version 0.1.0. A run goes on under the rules that it began with.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Rules {
    pub small_classes: SmallClasses,
    /// Whether a single number spans even an axis of length one.
    pub square_windows: bool,
}

impl Rules {
    pub const PRESENT: Self = Self { small_classes: SmallClasses::Pooled, square_windows: false };
}

/// A supervised run in progress.
pub struct Run<'a> {
    pub(crate) config: &'a Config,
    pub(crate) data: Labelled<'a>,
    pub(crate) seed: u64,
    pub(crate) trainer: Trainer,
    pub(crate) rules: Rules,
    fingerprint: OnceLock<Fingerprint>,
    /// A digest of the starting values, when some came from a file.
    pub(crate) start: Option<String>,
    device: Arc<dyn Device>,
    team: Arc<dyn Team>,
    preprocessor: Preprocessor,
    training: Subset<'a, Vec<usize>>,
    training_labels: Vec<u32>,
    validation: Subset<'a, Vec<usize>>,
    /// Becomes [`Model::reading`] in the model and in checkpoints.
    pub reading: serde_json::Value,
    /// Stored in checkpoints, and put back by [`Self::resume`].
    pub history: History,
}

impl<'a> Run<'a> {
    /// Splits off the validation samples, fits the preprocessing and draws the starting atoms.
    pub fn new(config: &'a Config, data: Labelled<'a>, seed: u64) -> Result<Self> {
        Self::under(Rules::PRESENT, config, data, seed)
    }

    pub(crate) fn under(
        rules: Rules,
        config: &'a Config,
        data: Labelled<'a>,
        seed: u64,
    ) -> Result<Self> {
        config.validate()?;
        data.validate()?;
        let [training, validation] =
            split(data.labels, config.validation, seed, rules.small_classes);
        let (input, classes) = (data.source.shape(), data.classes.len());
        let architecture = match rules.square_windows {
            true => config.architecture_along(Axes::Both, input, classes)?,
            false => config.architecture(input, classes)?,
        };
        let mut network = Network::new(architecture, seed)?;
        let start =
            config.start_from.as_deref().map(|path| start_from(path, &mut network, data.classes));
        let start = start.transpose()?;
        let mut trainer = Trainer::new(network, config.training, training.len(), seed)?;
        let (training, validation) =
            (Subset::new(data.source, training)?, Subset::new(data.source, validation)?);
        let preprocessor = config.preprocess.fit(&training)?;
        let training_labels = data.labels_of(training.indices());
        let weights = config.weights_of(&training_labels, data.classes)?;
        if !weights.is_empty() {
            trainer = trainer.weigh_classes(&weights)?;
        }
        if let Some(size) = config.harden {
            trainer = trainer.against(threat(size, &training, &preprocessor)?)?;
        }
        Ok(Self {
            device: Arc::new(Cpu),
            team: Arc::new(Alone),
            rules,
            history: History::default(),
            preprocessor,
            training_labels,
            fingerprint: OnceLock::new(),
            reading: reading_of(data.source),
            config,
            data,
            seed,
            start,
            trainer,
            training,
            validation,
        })
    }

    /// Moves the run to a device. A checkpoint from any device resumes on any other.
    pub fn on(self, device: Arc<dyn Device>) -> Result<Self> {
        Ok(Self { trainer: self.trainer.on(&*device)?, device, ..self })
    }

    /// Shares each batch among a team; see [`Trainer::in_team`].
    pub fn in_team(self, team: Arc<dyn Team>) -> Result<Self> {
        Ok(Self { trainer: self.trainer.in_team(team.clone())?, team, ..self })
    }

    /// The same run at its start, under other rules.
    pub(crate) fn again(&self, rules: Rules) -> Result<Self> {
        let run = Self::under(rules, self.config, self.data, self.seed)?;
        let run = run.on(self.device.clone())?.in_team(self.team.clone())?;
        Ok(Self { reading: self.reading.clone(), fingerprint: self.fingerprint.clone(), ..run })
    }

    /// Of all the run's data. The first call reads every sample.
    pub fn fingerprint(&self) -> Result<&Fingerprint> {
        if let Some(known) = self.fingerprint.get() {
            return Ok(known);
        }
        let fingerprint = Fingerprint::of(self.data)?;
        Ok(self.fingerprint.get_or_init(|| fingerprint))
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
        let body = Body::Supervised(self.trainer.network().clone());
        let model = Model::new(body, self.preprocessor.clone(), self.data.classes.to_vec());
        Model { device: self.device.clone(), reading: self.reading.clone(), ..model }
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

/// Perturbations of the raw samples, whose norm is `size` times the samples' mean norm.
fn threat(size: f64, samples: &dyn Source, preprocessor: &Preprocessor) -> Result<Threat> {
    let gains = preprocessor.scale.iter().map(|&scale| scale.into()).collect();
    Ok(Threat { radius: size * attack::mean_norm(samples)?, gains })
}
