//! `deepdict train`

use crate::atoms::Atoms;
use crate::config_file;
use crate::context::Context;
use crate::data::LabelFlags;
use crate::report::{Report, timed};
use crate::training_data::TrainingData;
use crate::{checkpoints, output, ranks};
use anyhow::{Context as _, Result, ensure};
use deepdict_core::{Source, Subset};
use deepdict_data::{LabelUse, StreamedDataset};
use deepdict_hierarchy::{
    Config, Labelled, Method, Model, Run, stratified_split, train, train_unlabelled,
};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  deepdict train configs/quickstart.toml --output digits.safetensors
  deepdict train configs/mnist.toml --data fashion-mnist/ --epochs 3 --output fashion.safetensors

A checkpoint is kept beside the output until the run ends. After Ctrl-C or a crash, give the same
command with --resume: the model will be the one that an unbroken run gives. A greedy hierarchy
keeps no checkpoint, and also trains on data without labels.";

/// Train a hierarchy from a config
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Train {
    /// A TOML config, such as `deepdict init` writes
    config: PathBuf,
    /// A folder, table or array, or a known data set's name [default: the config's]
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// The model to write; a picture of its atoms goes beside it
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Passes over the data [default: the config's]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Use only this many samples
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// The share of samples to hold out; 0 trains on all [default: the config's]
    #[arg(long, value_name = "SHARE")]
    validation: Option<f64>,
    /// Go on from the output's checkpoint, if there is one
    #[arg(long)]
    resume: bool,
    /// Start again, replacing the output's checkpoint
    #[arg(long, conflicts_with = "resume")]
    restart: bool,
    /// Seconds between checkpoints
    #[arg(long, value_name = "SECONDS", default_value_t = 60.0)]
    checkpoint_seconds: f64,
    #[command(flatten)]
    labels: LabelFlags,
}

impl Train {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (mut config, input) = config_file::load(&self.config)?;
        let greedy = config.method == Method::Greedy;
        ensure!(
            !greedy || self.epochs.is_none(),
            "--epochs does not apply with method = \"greedy\"; set each layer's iterations"
        );
        ensure!(
            !greedy || context.team().size() == 1,
            "a greedy hierarchy trains in one process; ranks share only supervised training"
        );
        config.training.epochs = self.epochs.unwrap_or(config.training.epochs);
        config.validation = self.validation.unwrap_or(config.validation);
        config.validate()?;
        let device = context.device.open()?;
        ensure!(!greedy || !device.is_accelerator(), "a greedy hierarchy runs only on the CPU");
        ensure!(self.checkpoint_seconds >= 0.0, "--checkpoint-seconds must be at least 0");
        let data =
            TrainingData::find((&self.config, &config, input), self.data.as_deref(), self.labels)?;

        let checkpoint = output::suffixed(&self.output, ".checkpoint");
        let picture = self.output.with_extension("atoms.png");
        let paths = data.paths();
        let inputs = paths.iter().chain([&self.config]).chain(&config.start_from);
        let inputs: Vec<&Path> = inputs.map(AsRef::as_ref).collect();
        if context.leads() {
            output::check(&self.output, &inputs)?;
            output::check(&checkpoint, &inputs)?;
            output::check(&picture, &[])?;
        }
        if greedy {
            let dataset = data.open(self.limit, LabelUse::Optional, context)?;
            return train_greedy(&config, &dataset, [&self.output, &picture], context);
        }
        ensure!(
            self.resume || self.restart || !checkpoint.exists(),
            "{} holds an unfinished run; add --resume to go on with it, or --restart to replace it",
            checkpoint.display()
        );

        let dataset = data.open(self.limit, LabelUse::Required, context)?;
        ranks::agree(&*context.team(), "the number of samples", dataset.count())?;
        let run = Run::new(&config, labelled(&dataset)?, context.seed.unwrap_or(0))?;
        let mut run = run.on(device)?.in_team(context.team())?;
        run.reading = serde_json::to_value(dataset.recipe())?;
        if self.resume && checkpoint.exists() {
            run.resume(&checkpoint)?;
        } else if self.resume {
            context.note("there is no checkpoint yet, so the run starts from the beginning");
        }
        let (trainer, held_out) = (run.trainer(), run.validation_samples().len());
        context.note(format_args!(
            "training on {} samples of {} in {} classes, with {held_out} held out: step {} of {}",
            dataset.count() - held_out,
            dataset.shape(),
            labelled(&dataset)?.classes.len(),
            trainer.steps_done() + 1,
            trainer.total_steps()
        ));

        let seen_before = trainer.samples_done();
        let save = |run: &Run| Ok(run.model().save(&self.output)?);
        let seconds =
            checkpoints::drive(&mut run, &checkpoint, self.checkpoint_seconds, context, save)?;
        if !context.leads() {
            return Ok(Report::default());
        }
        let seen = run.trainer().samples_done() - seen_before;
        let accuracy = run.validation_accuracy(&mut context.progress())?;
        let outcome = Outcome { model: run.model(), seen, seconds, accuracy, held_out };
        Ok(summarise(outcome, [&self.output, &picture], context)?
            .field("steps", run.trainer().total_steps())
            .field("loss", run.trainer().loss()))
    }
}

fn train_greedy(
    config: &Config,
    dataset: &StreamedDataset,
    [output, picture]: [&Path; 2],
    context: &Context,
) -> Result<Report> {
    let seed = context.seed.unwrap_or(0);
    let data = dataset.labels().map(|_| labelled(dataset)).transpose()?;
    if data.is_none() {
        context.note("the data has no labels, so the model will transform but not predict");
    }
    let (model, seconds) = timed(|| match data {
        Some(data) => train(config, data, seed, &mut context.progress()),
        None => train_unlabelled(config, dataset, seed, &mut context.progress()),
    });
    let mut model = model?;
    model.reading = serde_json::to_value(dataset.recipe())?;
    model.save(output)?;
    let labels = data.map_or(&[][..], |data| data.labels);
    let [_, held] = stratified_split(labels, config.validation, seed);
    let truth: Vec<u32> = held.iter().map(|&sample| labels[sample]).collect();
    let (samples, held_out) = (Subset::new(dataset, &held)?, held.len());
    let accuracy =
        (held_out > 0).then(|| model.accuracy(&samples, &truth, &mut context.progress()));
    let (accuracy, seen) = (accuracy.transpose()?, dataset.count() - held_out);
    summarise(Outcome { model, seen, seconds, accuracy, held_out }, [output, picture], context)
}

/// The data with its labels, if they can be classes.
pub fn labelled(dataset: &StreamedDataset) -> Result<Labelled<'_>> {
    let labels = dataset.labels().context("the data has no labels")?;
    let counts = labels.counts();
    let (classes, single) = (counts.len(), counts.iter().filter(|&&count| count == 1).count());
    let is_table = dataset.recipe().label_column.is_some();
    ensure!(
        !is_table || single < 20 || 2 * single < classes,
        "{single} of the {classes} labels occur only once, so they look like measurements or \
         names; deepdict learns classes. Choose the column with --label-column"
    );
    ensure!(
        classes > 1,
        "every sample has the class {:?}; training needs two",
        labels.classes()[0]
    );
    Ok(Labelled { source: dataset, labels: labels.indices(), classes: labels.classes() })
}

struct Outcome {
    model: Model,
    seen: usize,
    seconds: f64,
    accuracy: Option<f64>,
    held_out: usize,
}

fn summarise(
    Outcome { model, seen, seconds, accuracy, held_out }: Outcome,
    [output, picture]: [&Path; 2],
    context: &Context,
) -> Result<Report> {
    let atoms = Atoms::of_first_layer(&model)?;
    atoms.save(picture)?;
    let speed = if seen > 0 { seen as f64 / seconds } else { 0.0 };
    let mut report = Report::new(seconds)
        .field("images_per_second", speed)
        .field("validation_accuracy", accuracy)
        .field("validation_samples", held_out)
        .field("model", output.to_string_lossy())
        .field("atoms", picture.to_string_lossy());
    if let Some(drawing) = atoms.draw().filter(|_| !context.quiet) {
        report = report.line(format_args!("The first layer's atoms:\n\n{drawing}"));
    }
    report =
        report.line(format_args!("Trained in {seconds:.1} s, at {speed:.0} samples a second."));
    if let Some(accuracy) = accuracy {
        let percent = 100.0 * accuracy;
        report =
            report.line(format_args!("Held-out accuracy: {percent:.2}% of {held_out} samples."));
    }
    Ok(report.line(format_args!("Wrote {} and {}.", output.display(), picture.display())))
}
