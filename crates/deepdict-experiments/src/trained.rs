//! Supervised models, trained once or read from `models/`, and shared among the experiments.

use crate::bench::{Bench, Budget, Measurement};
use crate::data::{Split, first, labelled};
use crate::designs::passes;
use crate::output::write;
use anyhow::{Context, Result};
use deepdict_core::{Error, Progress, Silent, Source, Update};
use deepdict_hierarchy::{Config, Model, Run};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

/// Points on a learning curve; a longer run has one for each epoch.
const CURVE_POINTS: usize = 8;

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
    /// Of the model's file, to name what is measured on it.
    pub digest: String,
}

impl Trained {
    /// Writes `NAME.safetensors` and `NAME.json`.
    pub fn store(&self, folder: &Path, name: &str, command: String) -> Result<()> {
        std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        self.model.save(&folder.join(format!("{name}.safetensors")))?;
        let history = History { command: Some(command), ..self.history.clone() };
        write(&folder.join(format!("{name}.json")), serde_json::to_string(&history)? + "\n")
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
        let settings = ("model", config);
        let path = self.cache.model_path(&self.key(&settings, &split.fingerprint)?);
        let work = || self.fit(config, split, &path);
        let history = match self.keep(label, &settings, &split.fingerprint, work)? {
            history if path.exists() => history,
            _ => work()?,
        };
        self.open(&path, history)
    }

    /// A model of the `--models` folder. Only the quick budget takes them, and never to validate,
    /// since they were trained on the images that would be scored.
    pub fn stored(&self, name: &str) -> Result<Option<Trained>> {
        let options = &self.options;
        let path = options.models.join(format!("{name}.safetensors"));
        if options.budget != Budget::Quick
            || options.validate
            || options.epochs.is_some()
            || !path.exists()
        {
            return Ok(None);
        }
        let json = path.with_extension("json");
        let read = || -> Result<History> { Ok(serde_json::from_slice(&std::fs::read(&json)?)?) };
        self.open(&path, read().with_context(|| json.display().to_string())?).map(Some)
    }

    /// The stored model of this name, or else one trained now.
    pub fn stored_or_trained(&self, name: &str, config: &Config, split: &Split) -> Result<Trained> {
        self.stored(name)?.map_or_else(|| self.train(name, config, split), Ok)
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

    fn open(&self, path: &Path, history: History) -> Result<Trained> {
        let model = Model::load(path)?.on(self.device.clone())?;
        Ok(Trained { model, history, digest: hex::encode(Sha256::digest(std::fs::read(path)?)) })
    }

    fn fit(&self, config: &Config, split: &Split, path: &Path) -> Result<History> {
        let (epochs, mut curve) = (config.training.epochs, Vec::new());
        let scored = first(&split.test, if epochs < CURVE_POINTS { 500 } else { usize::MAX })?;
        let points = epochs.max(self.options.budget.pick(2, CURVE_POINTS, CURVE_POINTS));
        let mut run = self.start(config, split)?;
        let seconds = self.in_stages(&mut run, points, |run| {
            let accuracy = run.model().accuracy(&scored, labelled(&scored)?.labels, &mut Silent)?;
            let done = run.trainer().steps_done() as f64 / run.trainer().epoch_steps() as f64;
            curve.push((done, 100.0 * accuracy));
            Ok(())
        })?;
        run.model().save(path)?;
        let (images, curve_images) = (split.train.count(), scored.count());
        Ok(History {
            epochs,
            images,
            curve,
            curve_images,
            seconds,
            hardware: self.hardware(),
            command: None,
        })
    }

    pub fn start<'a>(&self, config: &'a Config, split: &'a Split) -> Result<Run<'a>> {
        Ok(Run::new(config, labelled(&split.train)?, self.options.seed)?.on(self.device.clone())?)
    }

    /// Finishes a run, and looks at it after each of some equal stages. Gives the steps' seconds.
    pub fn in_stages(
        &self,
        run: &mut Run,
        stages: usize,
        mut look: impl FnMut(&Run) -> Result<()>,
    ) -> Result<f64> {
        let (steps, mut bar, mut seconds) = (run.trainer().total_steps(), self.progress(), 0.0);
        let stages = stages.min(steps);
        for stage in 1..=stages {
            let (end, start) = ((steps * stage / stages) as u64, Instant::now());
            let mut until_end = |update: Update| {
                bar.update(update)?;
                if update.done < end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            match run.finish(&mut until_end) {
                Err(deepdict_hierarchy::Error::Core(Error::Cancelled)) => {}
                other => other?,
            }
            seconds += start.elapsed().as_secs_f64();
            look(run)?;
        }
        Ok(seconds)
    }
}
