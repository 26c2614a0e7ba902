//! `deepdict learn`

use super::checkpoints::{CheckpointFlags, advise};
use crate::coder::CoderFlags;
use crate::context::Context;
use crate::data::{ColumnFlags, PartFlag};
use crate::report::Report;
use crate::stop::StopRequest;
use anyhow::{Result, ensure};
use deepdict::learners::{Method, Start, Stop};
use deepdict::signals::{self, Learning};
use deepdict::{Learner, Progress, Update};
use deepdict_terminal::choice;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// How long a user may have to wait for Ctrl-C.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

const EXAMPLES: &str = "\
Examples:
  deepdict learn patches.npy --method ksvd --atoms 256 --coder omp --nonzeros 8 --output atoms.npy
  deepdict learn patches.npy --method online --start atoms.npy --coder elastic-net --l1 0.15 --output more.npy
  deepdict learn shards/ --method online --atoms 65536 --coder omp --nonzeros 32 --centre --output atoms.safetensors

A long run keeps a checkpoint beside the output until it ends. After Ctrl-C or a crash, give the same
command with --resume: the atoms will be those that an unbroken run gives.";

/// Learn a dictionary from signals
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Learn {
    /// Signals, one in each row: .npy, .npz, .safetensors, .csv, or a folder of shards
    signals: PathBuf,
    /// How atoms are updated
    #[arg(long, ignore_case = true, value_parser = choice::<Method>())]
    method: Method,
    /// How many atoms to learn, starting from signals drawn at random
    #[arg(long, value_name = "N", required_unless_present = "start")]
    atoms: Option<usize>,
    /// A dictionary to go on from, one atom in each row
    #[arg(long, value_name = "FILE")]
    start: Option<PathBuf>,
    /// Start from the signals' leading singular vectors
    #[arg(long, conflicts_with = "start")]
    singular_start: bool,
    /// Passes over the signals, or mini-batches for online [default: until the objective falls by
    /// less than 1%, and at most 300 passes or 6400 mini-batches]
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// For online: signals in a mini-batch [default: twice the atoms, from 256 to 2048]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Never replace unused or duplicate atoms
    #[arg(long)]
    keep_atoms: bool,
    /// Hold every entry of the atoms at zero or above
    #[arg(long)]
    nonnegative_atoms: bool,
    /// Read NaN or an empty cell as a missing value, which counts in no residual and no sum
    #[arg(long)]
    missing: bool,
    /// Take the signals' mean from them, and store it in the .safetensors output for encode and
    /// decode to apply
    #[arg(long, alias = "center")]
    centre: bool,
    /// The .npy or .safetensors file for the atoms: rows, of unit length unless codes sum to one,
    /// in the precision of the signals
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    checkpoints: CheckpointFlags,
    #[command(flatten)]
    part: PartFlag,
    #[command(flatten)]
    columns: ColumnFlags,
    #[command(flatten)]
    coder: CoderFlags,
}

impl Learn {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (method, coder) = (self.method, self.coder.coder()?);
        let online = method == Method::Online;
        ensure!(online || self.batch.is_none(), "--batch applies only to --method online");
        let signals = self.columns.apply(self.part.apply(context.files(&self.signals)));
        let (atoms, start, team) = (self.atoms, self.start.clone(), context.team());
        let (missing, centre) = (self.missing, self.centre);
        let checkpoints = Some(self.checkpoints.beside(&self.output));
        let learn =
            signals::Learn { method, coder, atoms, start, missing, centre, checkpoints, team };
        let adjust = |learner| self.adjust(learner, context);
        let learning = learn.run(&signals, adjust, &self.output, &mut stoppable(context));
        let learning = learning.map_err(advise)?;
        Ok(self.report(learning, context))
    }

    fn adjust(&self, mut learner: Learner, context: &Context) -> Learner {
        if self.singular_start {
            learner = learner.start(Start::SingularVectors);
        }
        if let Some(iterations) = self.iterations {
            learner = learner.iterations(iterations);
        }
        if let Some(batch) = self.batch {
            learner = learner.batch(batch);
        }
        learner
            .nonnegative_atoms(self.nonnegative_atoms)
            .replace_atoms(!self.keep_atoms)
            .seed(context.seed.unwrap_or(0))
    }

    fn report(&self, learning: Learning, context: &Context) -> Report {
        let Learning { account, learned, quality, iterations_in_a_pass: pass, seconds, .. } =
            learning;
        if let Some(failure) = learning.checkpoint_failure {
            context.note(format!("warning: the last checkpoint was not written: {failure}"));
        }
        context.note_omissions(&account);
        if learned.unconverged > 0 {
            let count = learned.unconverged;
            context.note(format!(
                "the coder missed its goal on {count} signals in the last iteration"
            ));
        }
        if self.iterations.is_none() && learned.history.len() < pass / 10 {
            context.note(format!(
                "learning saw under a tenth of the signals; --iterations {pass} takes each once"
            ));
        }
        let (atoms, features, done) = (learned.size(), learned.features(), learned.history.len());
        let mut report = Report::new(seconds).line(format_args!(
            "Wrote {atoms} atoms of {features} features to {}, after {done} iterations in {seconds:.2} s",
            self.output.display(),
        ));
        report = report.line(format_args!("Stopped because {}", learned.stop));
        if let Some((first, last)) = learned.history.first().zip(learned.history.last()) {
            report = report
                .line(format_args!("Mean objective {first:.4e} at first and {last:.4e} at last"));
        }
        quality
            .iter()
            .fold(report, Report::quality)
            .read("data", &account)
            .field("atoms", atoms)
            .field("features", features)
            .field("centred", learning.mean.is_some())
            .field("iterations", done)
            .field("converged", matches!(learned.stop, Stop::Converged | Stop::Levelled))
            .field("stop", serde_json::json!(learned.stop))
            .field("replaced", learned.replaced)
            .field("nonzeros", learned.nonzeros)
            .field("unconverged", learned.unconverged)
            .field("history", learned.history)
    }
}

/// Shows progress, and lets a request to stop wait for the end of an iteration. Until iterations
/// have proved short, it ends the process at once, which leaves the last checkpoint whole.
fn stoppable(context: &Context) -> impl Progress {
    let (mut bar, mut stop, mut last) = (context.progress(), None, Instant::now());
    move |update: Update| {
        if stop.is_none() && update.task == "learning" && last.elapsed() < LONGEST_WAIT {
            stop = StopRequest::listen().ok();
        }
        last = Instant::now();
        let asked = stop.as_ref().is_some_and(StopRequest::is_asked);
        if asked { ControlFlow::Break(()) } else { bar.update(update) }
    }
}
