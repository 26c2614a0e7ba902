//! `deepdict train`

use crate::atoms::Atoms;
use crate::config_file::{self, Input};
use crate::context::Context;
use crate::data::{self, LabelFlags};
use crate::report::Report;
use crate::{checkpoints, output};
use anyhow::{Context as _, Result, ensure};
use deepdict_core::Source;
use deepdict_data::{Dataset, LabelUse, Reader};
use deepdict_hierarchy::{Labelled, Run};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  deepdict train configs/quickstart.toml --output digits.safetensors
  deepdict train configs/mnist.toml --data fashion-mnist/ --epochs 3 --output fashion.safetensors

A checkpoint is kept beside the output until the run ends. After Ctrl-C or a crash, give the same
command with --resume: the model will be the one that an unbroken run gives.";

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
        config.training.epochs = self.epochs.unwrap_or(config.training.epochs);
        config.validation = self.validation.unwrap_or(config.validation);
        config.validate()?;
        ensure!(self.checkpoint_seconds >= 0.0, "--checkpoint-seconds must be at least 0");
        let beside_config = self.config.parent().unwrap_or(Path::new(""));
        let (base, name) = match (&self.data, &config.data) {
            (Some(given), _) => (Path::new(""), given.as_path()),
            (None, named) => (
                beside_config,
                named.as_ref().context("the config names no data; give --data")?.as_ref(),
            ),
        };
        // The config's labels belong to the config's data.
        let own_data = config.data.as_ref().map(|data| beside_config.join(data));
        let is_own = own_data.is_some_and(|own| {
            same_file::is_same_file(own, base.join(name)).is_ok_and(|same| same)
        });
        let labels = input.labels.as_ref().filter(|_| is_own).map(|file| beside_config.join(file));
        let input = self.labels.over(Input { labels, ..input });

        let checkpoint = output::suffixed(&self.output, ".checkpoint");
        let picture = self.output.with_extension("atoms.png");
        let data_path = base.join(name);
        let inputs: Vec<&Path> = [&self.config, &data_path]
            .into_iter()
            .chain(&input.labels)
            .map(AsRef::as_ref)
            .collect();
        output::check(&self.output, &inputs)?;
        output::check(&checkpoint, &inputs)?;
        output::check(&picture, &[])?;
        ensure!(
            self.resume || self.restart || !checkpoint.exists(),
            "{} holds an unfinished run; add --resume to go on with it, or --restart to replace it",
            checkpoint.display()
        );

        let reader = Reader {
            limit: self.limit.map(usize::from),
            labels: LabelUse::Required,
            recipe: input.recipe(),
            label_file: input.labels,
            ..Reader::default()
        };
        let dataset = data::open(&data::locate(base, name, context)?, &reader, context)?;
        let mut run = Run::new(&config, labelled(&dataset)?, context.seed.unwrap_or(0))?;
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
        let seen = run.trainer().samples_done() - seen_before;
        summarise(&run, seen, seconds, [&self.output, &picture], context)
    }
}

/// The data with its labels, if they can be classes.
pub fn labelled(dataset: &Dataset) -> Result<Labelled<'_>> {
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

fn summarise(
    run: &Run,
    seen: usize,
    seconds: f64,
    [output, picture]: [&Path; 2],
    context: &Context,
) -> Result<Report> {
    let (model, held_out) = (run.model(), run.validation_samples().len());
    let accuracy = run.validation_accuracy(&mut context.progress())?;
    let atoms = Atoms::of_first_layer(&model)?;
    atoms.save(picture)?;
    let speed = if seen > 0 { seen as f64 / seconds } else { 0.0 };
    let mut report = Report::new(seconds)
        .field("images_per_second", speed)
        .field("steps", run.trainer().total_steps())
        .field("loss", run.trainer().loss())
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
