//! Training a model on a data set.

mod checkpoints;
mod greedy;
mod supervised;

pub use checkpoints::Checkpoints;

use crate::error::require;
use crate::model::recipe_in;
use crate::support::labels_of;
use crate::{Config, Dataset, Error, Evaluation, Files, Grid, History, Labels, Measurement, Model};
use crate::{Part, Progress, Result, Silent, Source, Team, Tuning, output};
use deepdict_core::{Alone, Subset};
use deepdict_data::{LabelUse, Recipe};
use deepdict_hierarchy::{self as hierarchy, Cpu, Device, Labelled, Method};
use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

/// Fewer labels that occur once may be a small table's real classes.
const FEWEST_NAMES: usize = 20;

/// Trains a model on the CPU, at seed 0. [`Fit`] has the other settings, and tells how it went.
pub fn fit(config: &Config, data: &Dataset) -> Result<Model> {
    Ok(Fit::new(config).run(data, &mut Silent)?.model)
}

/// A training run's settings beyond its config.
///
/// The config's `validation` share is held out. It is measured after each epoch, and then serves to
/// calibrate the model's probabilities.
///
/// ```no_run
/// use deepdict::{Checkpoints, Config, Event, Files, Fit, Silent};
///
/// let config = Config::load("photos.toml".as_ref())?;
/// let fit = Fit::new(&config)
///     .output("photos.safetensors")
///     .checkpoints(Checkpoints::at("photos.checkpoint").resume())
///     .on_event(|event| {
///         if let Event::Measured(now) = event {
///             println!("epoch {}: {:?}", now.epoch, now.accuracy);
///         }
///     });
/// let data = fit.open(Files::of(&config)?, &mut Silent)?;
/// let model = fit.run(&data, &mut Silent)?.model;
/// # Ok::<(), deepdict::Error>(())
/// ```
pub struct Fit<'a> {
    config: &'a Config,
    seed: u64,
    device: Arc<dyn Device>,
    team: Arc<dyn Team>,
    output: Option<PathBuf>,
    checkpoints: Option<Checkpoints>,
    monitor: Option<&'a Dataset>,
    measurements: Option<usize>,
    listener: Box<dyn FnMut(Event) + 'a>,
}

/// Something that happened in a supervised run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The steps are about to be taken.
    Started {
        /// Samples to train on.
        training: usize,
        /// Samples held out.
        held_out: usize,
        /// Steps that a checkpoint already held, if the run was resumed from one.
        resumed_at: Option<usize>,
        /// Steps in the whole run.
        steps: usize,
    },
    /// The model was measured, by default after an epoch.
    Measured(Measurement),
    /// A checkpoint could not be written. The run goes on, as stopping would lose its work.
    CheckpointFailed(&'a Error),
}

/// A trained model, and how it came about.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// The model.
    pub model: Model,
    /// How it did on the held-out share, if there is one. In a team only rank 0 has it.
    pub held_out: Option<Evaluation>,
    /// The measurements and seconds of the whole run, with those from before it was resumed.
    pub history: History,
    /// Seconds that this call spent training, without measuring and checkpoints.
    pub seconds: f64,
    /// Samples that this call trained on, counting each once in every epoch.
    pub samples_seen: usize,
    /// A supervised run's steps in all.
    pub steps: Option<usize>,
}

impl<'a> Fit<'a> {
    /// A run on the CPU, at seed 0, that writes no file.
    pub fn new(config: &'a Config) -> Self {
        Self {
            config,
            seed: 0,
            device: Arc::new(Cpu),
            team: Arc::new(Alone),
            output: None,
            checkpoints: None,
            monitor: None,
            measurements: None,
            listener: Box::new(|_| {}),
        }
    }

    /// Seeds the held-out share, the first atoms and the order of the samples.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Trains on a device from [`DeviceKind::open`](crate::DeviceKind::open).
    pub fn device(self, device: Arc<dyn Device>) -> Self {
        Self { device, ..self }
    }

    /// Shares each batch among processes that all make this call. Only rank 0 writes and measures.
    pub fn team(self, team: Arc<dyn Team>) -> Self {
        Self { team, ..self }
    }

    /// Saves the model here, before any checkpoint is removed.
    pub fn output(self, path: impl Into<PathBuf>) -> Self {
        Self { output: Some(path.into()), ..self }
    }

    /// Keeps a checkpoint of a supervised run until it ends. A greedy run keeps none.
    pub fn checkpoints(self, checkpoints: Checkpoints) -> Self {
        Self { checkpoints: Some(checkpoints), ..self }
    }

    /// Takes a supervised run's measurements on this data, in place of the held-out share. It has
    /// no effect on the model.
    pub fn monitor(self, data: &'a Dataset) -> Self {
        Self { monitor: Some(data), ..self }
    }

    /// Measures so many times, evenly spaced, in place of once in each epoch.
    pub fn measurements(self, count: usize) -> Self {
        Self { measurements: Some(count), ..self }
    }

    /// Calls `listener` with each [`Event`].
    pub fn on_event(self, listener: impl FnMut(Event) + 'a) -> Self {
        Self { listener: Box::new(listener), ..self }
    }

    /// Opens the training part of some files as the config's `[input]` says, once it has checked
    /// all that does not depend on the data. A greedy config also takes data without labels.
    pub fn open(&self, files: impl Into<Files>, progress: &mut dyn Progress) -> Result<Dataset> {
        let files = files.into().under(self.config);
        self.check(&files.paths())?;
        let labels = if self.is_greedy() { LabelUse::Optional } else { LabelUse::Required };
        let resumed = self.checkpoints.as_ref().filter(|_| !self.is_greedy());
        let resumed = resumed.and_then(Checkpoints::resumable);
        let reading = resumed.map(hierarchy::first_release_reading).transpose()?.flatten();
        let recipe = match reading.filter(|reading| !reading.is_null()) {
            Some(reading) => recipe_in(&reading)?,
            None => Files::unsettled(),
        };
        files.samples(Part::Train, labels, recipe, progress)
    }

    /// Trains. If `progress` cancels a run that keeps checkpoints, it is saved, and the error is
    /// [`Error::Interrupted`].
    pub fn run(mut self, data: &Dataset, progress: &mut dyn Progress) -> Result<Fitted> {
        self.check(&[])?;
        let data = self.conform(data)?;
        if self.is_greedy() {
            self.greedy(&data, progress)
        } else {
            self.supervised(&data, progress)
        }
    }

    /// Cross-validates a grid of penalties for the config. The held-out share takes no part.
    pub fn tune(&self, grid: &Grid, data: &Dataset, progress: &mut dyn Progress) -> Result<Tuning> {
        let (data, device) = (self.conform(data)?, self.device.clone());
        Ok(hierarchy::tune_on(device, self.config, grid, labelled(&data)?, self.seed, progress)?)
    }

    fn is_greedy(&self) -> bool {
        self.config.method == Method::Greedy
    }

    fn leads(&self) -> bool {
        self.team.rank() == 0
    }

    fn check(&self, data: &[&std::path::Path]) -> Result<()> {
        self.config.validate()?;
        let (greedy, alone) = (self.is_greedy(), self.team.size() == 1);
        require!(
            !greedy || alone,
            "a greedy hierarchy trains in one process; ranks share only supervised training"
        );
        require!(
            !greedy || !self.device.is_accelerator(),
            "a greedy hierarchy runs only on the CPU"
        );
        let inputs = [data, self.config.start_from.as_deref().as_slice()].concat();
        if let Some(path) = self.output.as_deref().filter(|_| self.leads()) {
            output::check_model(path, &inputs)?;
        }
        match &self.checkpoints {
            Some(checkpoints) if !greedy => checkpoints.check(self.leads(), &inputs, &self.output),
            _ => Ok(()),
        }
    }

    /// The data as the config's `[input]` reads it, in case it was opened in another way.
    fn conform<'d>(&self, data: &'d Dataset) -> Result<Cow<'d, Dataset>> {
        let (input, own) = (&self.config.input, data.recipe());
        for name in input.ignore_columns.iter().chain(&input.label_column) {
            require!(
                !own.columns.iter().flatten().any(|feature| feature == name),
                "the config says that column {name:?} is no feature, but the data was opened with \
                 it as one; open the data by the config"
            );
        }
        let shape = input.sample_shape().or(own.shape);
        Ok(data.conformed(&Recipe { shape, ..own.clone() })?)
    }

    /// Scores and calibrates a trained model on the held-out samples, and saves it.
    fn conclude(
        &self,
        model: hierarchy::Model,
        held_out: Option<&HeldOut>,
        scored: Option<Evaluation>,
        progress: &mut dyn Progress,
    ) -> Result<(Model, Option<Evaluation>), Unconcluded> {
        let mut finish = |held: &HeldOut| -> Result<_> {
            let scored = scored.clone().map_or_else(|| held.evaluate(&model, progress), Ok)?;
            Ok((model.clone().calibrated(&held.samples, held.labels.indices(), progress)?, scored))
        };
        let (model, scored) = match held_out.map(&mut finish).transpose() {
            Ok(Some((calibrated, scored))) => (calibrated, Ok(Some(scored))),
            Ok(None) => (model, Ok(None)),
            Err(error) if error.is_cancellation() => return Err(Unconcluded::NotSaved(error)),
            // A held-out sample that cannot be coded must not cost the model.
            Err(error) => (model, Err(error)),
        };
        let model = Model::try_from(model).map_err(Unconcluded::NotSaved)?;
        if let Some(path) = &self.output {
            model.save(path).map_err(Unconcluded::NotSaved)?;
        }
        Ok((model, scored.map_err(Unconcluded::NotScored)?))
    }
}

enum Unconcluded {
    NotSaved(Error),
    NotScored(Error),
}

/// Samples to measure a model on.
struct HeldOut<'a> {
    samples: Subset<'a, Vec<usize>>,
    /// Numbered as the model's classes are.
    labels: Labels,
}

impl<'a> HeldOut<'a> {
    /// None without any `samples`.
    fn of(source: &'a dyn Source, labels: &Labels, samples: Vec<usize>) -> Result<Option<Self>> {
        if samples.is_empty() {
            return Ok(None);
        }
        let indices = samples.iter().map(|&sample| labels.indices()[sample]).collect();
        let labels = Labels::new(indices, labels.classes().to_vec())?;
        Ok(Some(Self { samples: Subset::new(source, samples)?, labels }))
    }

    fn evaluate(
        &self,
        model: &hierarchy::Model,
        progress: &mut dyn Progress,
    ) -> Result<Evaluation> {
        Evaluation::of(model, &self.samples, &self.labels, progress)
    }
}

/// The data with its labels, if they can be classes.
pub(crate) fn labelled(data: &Dataset) -> Result<Labelled<'_>> {
    let labels = labels_of(data)?;
    let (indices, classes) = (labels.indices(), labels.classes());
    if let Some(&first) = indices.first() {
        let (varied, name) =
            (indices.iter().any(|&label| label != first), &classes[first as usize]);
        require!(varied, "every sample has the class {name:?}; training needs two");
    }
    let single = labels.counts().into_iter().filter(|&count| count == 1).count();
    require!(
        data.recipe().label_column.is_none() || single < FEWEST_NAMES || 2 * single < classes.len(),
        "{single} of the {} labels occur only once, so they look like names; deepdict learns \
         classes. Choose the column with `label_column`",
        classes.len()
    );
    Ok(Labelled { source: data, labels: indices, classes })
}

/// Refuses a model that gives every sample the same features, as one does whose codes are all zero.
fn check_learned(model: &hierarchy::Model, data: &Dataset) -> Result<()> {
    // A few samples nearly always settle it. Very sparse data may need many.
    for most in [16, 4096] {
        let count = data.count().min(most);
        let spread = Vec::from_iter((0..count).map(|at| at * data.count() / count));
        let (mut first, mut varies) = (Vec::new(), data.count() == 1);
        model.transform_into(&Subset::new(data, spread)?, None, &mut Silent, &mut |rows| {
            if first.is_empty() {
                first = rows.row(0).to_vec();
            }
            varies |= rows.iter().any(|row| row != first);
            Ok(())
        })?;
        if varies {
            return Ok(());
        }
    }
    Err(Error::Refused(
        "every sample gets the same features, so nothing was learned; the samples are all alike, \
         or so small beside l1 that every code is zero"
            .into(),
    ))
}

/// What a model file holds as `reading`.
fn reading_of(data: &Dataset) -> serde_json::Value {
    serde_json::json!(data.recipe())
}
