//! Supervised models, trained once and shared among the experiments.

use crate::bench::Bench;
use crate::data::{Split, first, labelled};
use crate::designs::passes;
use crate::output::Measurement;
use anyhow::{Context, Result};
use deepdict::{Checkpoints, Event, Fit};
use deepdict_core::Source;
use deepdict_hierarchy::{Config, Model};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

/// Points on a learning curve. Each costs a pass over the scored images.
const CURVE_POINTS: usize = 10;

/// How a model was trained. It is stored beside the model.
#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    pub epochs: usize,
    pub images: usize,
    /// Epochs done, and the percent right of the first `curve_images` scored images.
    pub curve: Vec<(f64, f64)>,
    pub curve_images: usize,
    /// For the steps alone.
    pub seconds: f64,
    pub hardware: String,
    /// What made a stored model.
    pub command: Option<String>,
}

pub struct Trained {
    pub model: Model,
    pub history: History,
    pub path: PathBuf,
    /// Of the model's file, to name what is measured on it.
    pub digest: String,
}

impl Trained {
    /// The same model, with its codes solved to another tolerance.
    pub fn with_tolerance(&self, tolerance: f64) -> Result<Self> {
        Ok(Self {
            model: self.model.clone().with_tolerance(tolerance)?,
            history: self.history.clone(),
            path: self.path.clone(),
            digest: format!("{} at {tolerance}", self.digest),
        })
    }
}

impl std::fmt::Display for Trained {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let History { epochs, images, command, .. } = &self.history;
        let stored = if command.is_some() { " (stored)" } else { "" };
        write!(f, "{}{stored}", passes(*epochs, *images))
    }
}

impl Bench {
    /// Trains a model, unless that is already done.
    pub fn train(&self, label: &str, config: &Config, split: &Split) -> Result<Trained> {
        // A starting model counts by what it holds, wherever it lies.
        let start_from = config.start_from.as_deref().map(digest).transpose()?.map(PathBuf::from);
        let settings = ("model", Config { start_from, ..config.clone() });
        let path = self.cache.model_path(&self.key(&settings, &split.fingerprint)?);
        let work = || self.fit(label, config, split, &path);
        let history = match self.keep(label, &settings, &split.fingerprint, work)? {
            history if path.exists() => history,
            _ => work()?,
        };
        self.open(&path, history)
    }

    /// A model's accuracy on all the scored images, with its training time.
    pub fn score(&self, trained: &Trained, split: &Split) -> Result<Measurement> {
        let accuracy =
            self.keep("scoring", &("accuracy", &trained.digest), &split.fingerprint, || {
                Ok(trained.model.accuracy(
                    &split.test,
                    labelled(&split.test)?.labels,
                    &mut self.progress(),
                )?)
            })?;
        Ok(Measurement { accuracy, seconds: trained.history.seconds })
    }

    /// [`Self::train`] and [`Self::score`] as one cell of a table; none if `--only` leaves it out.
    pub fn measure_network(
        &self,
        cell: &str,
        config: &Config,
        split: &Split,
    ) -> Result<Option<Measurement>> {
        self.cell(cell, &("network", config), split, || {
            self.score(&self.train(cell, config, split)?, split)
        })
    }

    pub fn open(&self, path: &Path, history: History) -> Result<Trained> {
        let model = Model::load(path)?.on(self.device.clone())?;
        Ok(Trained { model, history, path: path.into(), digest: digest(path)? })
    }

    /// Trains into `path`. A run that was stopped goes on from its checkpoint.
    fn fit(&self, label: &str, config: &Config, split: &Split, path: &Path) -> Result<History> {
        let (options, epochs) = (&self.options, config.training.epochs);
        let scored = first(&split.test, if epochs < CURVE_POINTS { 500 } else { usize::MAX })?;
        let checkpoints = Checkpoints::beside(path).every(options.checkpoint_every);
        let report = |event: Event| match event {
            Event::Started { resumed_at: Some(step), steps, .. } => {
                self.say(format_args!("{label}: going on from step {step} of {steps}"));
            }
            Event::CheckpointFailed(error) => eprintln!("warning: no checkpoint: {error}"),
            _ => {}
        };
        let fit = Fit::new(config)
            .seed(options.seed)
            .device(self.device.clone())
            .output(path)
            .checkpoints(if options.fresh { checkpoints.restart() } else { checkpoints.resume() })
            .monitor(&scored)
            .measurements(options.budget.pick(2, CURVE_POINTS, CURVE_POINTS))
            .on_event(report);
        let run = fit.run(&split.train, &mut self.progress())?.history;
        let points = run.measurements.iter();
        Ok(History {
            epochs,
            images: split.train.count(),
            curve: points.filter_map(|it| Some((it.epoch, 100.0 * it.accuracy?))).collect(),
            curve_images: scored.count(),
            seconds: run.seconds,
            hardware: self.hardware(),
            command: None,
        })
    }
}

fn digest(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| path.display().to_string())?;
    Ok(hex::encode(Sha256::digest(bytes)))
}
