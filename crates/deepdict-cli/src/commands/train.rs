//! `deepdict train`

use super::checkpoints::{CheckpointFlags, advise};
use super::evaluate::balanced;
use crate::context::Context;
use crate::data::TrainingData;
use crate::drawing::draw;
use crate::report::{Report, percent};
use crate::stop::StopRequest;
use anyhow::{Result, ensure};
use deepdict::hierarchy::Method;
use deepdict::{Config, Dataset, Evaluation, Event, Fit, Fitted, Measurement};
use deepdict::{Model, Progress, Update, is_uneven, output};
use serde_json::json;
use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

/// A longer run shows only some of its epochs. The JSON has them all.
const MOST_EPOCHS_SHOWN: usize = 200;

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
    /// The model to write; a picture of its atoms goes beside it
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Passes over the data [default: the config's]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The share of samples to hold out; 0 trains on all [default: the config's]
    #[arg(long, value_name = "SHARE")]
    validation: Option<f64>,
    #[command(flatten)]
    checkpoints: CheckpointFlags,
    #[command(flatten)]
    data: TrainingData,
}

impl Train {
    pub fn run(self, context: &Context) -> Result<Report> {
        let config = self.config()?;
        let (checkpoints, picture) =
            (self.checkpoints.beside(&self.output), Model::picture_path(&self.output));
        if context.leads() {
            output::check(&self.output, &[&self.config])?;
            output::check(&picture, &[])?;
        }
        let fit = Fit::new(&config).seed(context.seed.unwrap_or(0)).device(context.device()?);
        let fit = fit.team(context.team()).output(&self.output).checkpoints(checkpoints);
        let files = self.data.files(&config, context)?;
        let data = fit.open(files, &mut context.progress()).map_err(advise)?;
        context.note(data.account());
        if !data.is_in_memory() {
            context.note("the samples are larger than --memory, so every pass reads their files");
        }
        if data.labels().is_none() {
            context.note("the data has no labels, so the model will transform but not predict");
        }
        let fitted = self.watch(fit, &config, &data, context).map_err(advise)?;
        if !context.leads() {
            return Ok(Report::default());
        }
        Ok(summarise(&fitted, [&self.output, &picture], context)?.read("data", &data.account()))
    }

    fn config(&self) -> Result<Config> {
        let mut config = Config::load(&self.config)?;
        ensure!(
            config.method != Method::Greedy || self.epochs.is_none(),
            "--epochs does not apply with method = \"greedy\"; set each layer's iterations"
        );
        config.training.epochs = self.epochs.unwrap_or(config.training.epochs);
        config.validation = self.validation.unwrap_or(config.validation);
        Ok(config)
    }

    /// Runs `fit`, and shows how it goes.
    fn watch(
        &self,
        fit: Fit,
        config: &Config,
        data: &Dataset,
        context: &Context,
    ) -> deepdict::Result<Fitted> {
        let (bar, stop) = (RefCell::new(context.progress()), RefCell::new(None));
        let uneven = data.labels().is_some_and(|labels| is_uneven(labels.counts()));
        let epochs = config.training.epochs;
        let note = |text: String| bar.borrow().suspend(|| context.note(text));
        let fit = fit.on_event(|event| match event {
            Event::Started { training, held_out, resumed_at, steps } => {
                // Until now there was nothing to save, and a signal could end the process at once.
                stop.replace(StopRequest::listen().ok());
                if self.checkpoints.resume && resumed_at.is_none() {
                    note("there is no checkpoint yet, so the run starts from the beginning".into());
                }
                let step = (resumed_at.unwrap_or(0) + 1).min(steps);
                note(format!("training on {training} samples, with {held_out} held out: step {step} of {steps}"));
            }
            Event::Measured(now) => {
                let to_go = epochs.saturating_sub(now.epoch.ceil() as usize);
                if to_go.is_multiple_of(epochs.div_ceil(MOST_EPOCHS_SHOWN)) {
                    note(epoch_line(now, epochs, uneven));
                }
            }
            Event::CheckpointFailed(error) => note(format!("warning: no new checkpoint: {error}")),
            _ => {}
        });
        fit.run(data, &mut |update: Update| {
            bar.borrow_mut().update(update)?;
            let asked = stop.borrow().as_ref().is_some_and(StopRequest::is_asked);
            if asked { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }
}

fn epoch_line(now: Measurement, epochs: usize, uneven: bool) -> String {
    let mut line = format!("epoch {:.0} of {epochs}: loss {:.4}", now.epoch, now.loss);
    if let Some(accuracy) = now.accuracy {
        line += &format!(", held-out accuracy {}", percent(accuracy));
    }
    if let Some(balanced) = now.balanced_accuracy.filter(|_| uneven) {
        line += &format!(", balanced {}", percent(balanced));
    }
    line
}

fn summarise(fitted: &Fitted, [output, picture]: [&Path; 2], context: &Context) -> Result<Report> {
    let Fitted { model, held_out, history, seconds, samples_seen, steps, .. } = fitted;
    model.atom_tiles()?.save(picture)?;
    let speed = if *samples_seen > 0 { *samples_seen as f64 / seconds } else { 0.0 };
    let mut report = Report::new(*seconds)
        .field("images_per_second", speed)
        .field("validation_accuracy", held_out.as_ref().map(Evaluation::accuracy))
        .field("validation_balanced_accuracy", held_out.as_ref().map(Evaluation::balanced_accuracy))
        .field("validation_samples", held_out.as_ref().map_or(0, Evaluation::samples))
        .field("model", output.to_string_lossy())
        .field("atoms", picture.to_string_lossy());
    if let Some(steps) = *steps {
        let loss = history.measurements.last().map(|last| last.loss);
        report = report
            .field("steps", steps)
            .field("loss", loss)
            .field("history", json!(history.measurements));
    }
    if let Some(drawing) = draw(model)?.filter(|_| !context.quiet) {
        report = report.verbatim(&drawing);
    }
    report =
        report.line(format_args!("Trained in {seconds:.1} s, at {speed:.0} samples a second."));
    if let Some(found) = held_out {
        let (accuracy, samples) = (percent(found.accuracy()), found.samples());
        report = report.line(format_args!(
            "Held-out accuracy: {accuracy} of {samples} samples.{}",
            balanced(found)
        ));
        let absent = found.classes.iter().filter(|class| class.samples == 0).count();
        if absent > 0 {
            let classes = found.classes.len();
            report = report.line(format_args!(
                "{absent} of the {classes} classes are too small to be among them."
            ));
        }
    }
    Ok(report.line(format_args!("Wrote {} and {}.", output.display(), picture.display())))
}
