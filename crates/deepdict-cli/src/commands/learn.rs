//! `deepdict learn`

use crate::coder::CoderFlags;
use crate::context::Context;
use crate::report::{Report, timed};
use crate::rows::Rows;
use crate::{output, ranks};
use anyhow::{Context as _, Result, ensure};
use deepdict_coders::{AnyCoder, Coder, Nan};
use deepdict_core::{Dictionary, Real};
use deepdict_learners::{Learner, Method, Start, Stop};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  deepdict learn patches.npy --method ksvd --atoms 256 --coder omp --nonzeros 8 --output atoms.npy
  deepdict learn patches.npy --method online --start atoms.npy --coder elastic-net --l1 0.15 --output more.npy";

/// Learn a dictionary from signals
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Learn {
    /// Signals, one in each row: .npy, .npz, .csv, or a folder of .npy shards
    signals: PathBuf,
    /// How atoms are updated
    #[arg(long, ignore_case = true)]
    method: Kind,
    /// How many atoms to learn, starting from signals drawn at random
    #[arg(long, value_name = "N", required_unless_present = "start")]
    atoms: Option<usize>,
    /// A dictionary to go on from, one atom in each row
    #[arg(long, value_name = "FILE")]
    start: Option<PathBuf>,
    /// Start from the signals' leading singular vectors
    #[arg(long, conflicts_with = "start")]
    singular_start: bool,
    /// Passes over the signals [default: 20], or mini-batches for online [default: 100]
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// For online: signals in a mini-batch [default: twice the atoms, and at least 256]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Never replace unused or duplicate atoms
    #[arg(long)]
    keep_atoms: bool,
    /// The .npy file for the atoms: unit rows, in the precision of the signals
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    coder: CoderFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// The method of optimal directions: least squares for all atoms at once
    Mod,
    /// K-SVD with one power step for each atom
    Ksvd,
    /// K-SVD with exact rank-one fits
    ExactKsvd,
    /// Online learning on mini-batches
    Online,
}

impl Learn {
    pub fn run(self, context: &Context) -> Result<Report> {
        let coder = self.coder.coder()?;
        let online = matches!(self.method, Kind::Online);
        ensure!(online || self.batch.is_none(), "--batch applies only to --method online");
        output::extension(&self.output, &["npy"])?;
        let inputs: Vec<&Path> =
            [&*self.signals].into_iter().chain(self.start.as_deref()).collect();
        if context.leads() {
            output::check(&self.output, &inputs)?;
        }
        let signals = Rows::open(&self.signals)?;
        signals.check_apart(&[&inputs[1..], &[&self.output]].concat())?;
        let learner = self.learner(coder, &signals)?.seed(context.seed.unwrap_or(0));
        let learner = learner.in_team(context.team());
        if signals.is_double() {
            self.learn::<f64>(&learner, coder, signals, context)
        } else {
            self.learn::<f32>(&learner, coder, signals, context)
        }
    }

    fn learner(&self, coder: AnyCoder, signals: &Rows) -> Result<Learner> {
        let (mut atoms, mut start) = (self.atoms, Start::Samples);
        if let Some(path) = &self.start {
            let given = Rows::open(path)?;
            given.check_width(signals)?;
            let given = Dictionary::new(given.finite()?)?;
            (atoms, start) = (atoms.or(Some(given.size())), Start::Given(given));
        } else if self.singular_start {
            start = Start::SingularVectors;
        }
        let method = match self.method {
            Kind::Mod => Method::Mod,
            Kind::Ksvd => Method::Ksvd,
            Kind::ExactKsvd => Method::ExactKsvd,
            Kind::Online => Method::Online,
        };
        let mut learner = Learner::with_method(method, atoms.context("give --atoms")?, coder);
        if let Some(iterations) = self.iterations {
            learner = learner.iterations(iterations);
        }
        if let Some(batch) = self.batch {
            learner = learner.batch(batch);
        }
        Ok(learner.start(start).replace_atoms(!self.keep_atoms))
    }

    fn learn<T: Real>(
        &self,
        learner: &Learner,
        coder: AnyCoder,
        signals: Rows,
        context: &Context,
    ) -> Result<Report> {
        let signals = signals.stream::<T>(Nan::Refused, context.memory())?;
        ranks::agree(&*context.team(), "the bytes of signals", signals.bytes())?;
        let (learned, seconds) = timed(|| learner.fit_from(&*signals, &mut context.progress()));
        let learned = learned?;
        if !context.leads() {
            return Ok(Report::default());
        }
        let cause = if coder.penalty().l1 > 0.0 { "--l1" } else { "--max-residual" };
        ensure!(
            learned.history.is_empty() || learned.nonzeros > 0.0,
            "every code is zero, so nothing was learned; the signals are zero, or small beside {cause}"
        );
        if learned.unconverged > 0 {
            let count = learned.unconverged;
            context.note(format!(
                "the coder missed its goal on {count} signals in the last iteration"
            ));
        }
        let pass = learner.iterations_in_a_pass(signals.rows());
        if self.iterations.is_none() && learned.history.len() < pass / 10 {
            context.note(format!(
                "learning saw under a tenth of the signals; --iterations {pass} takes each once"
            ));
        }
        deepdict_data::write_matrix(&self.output, learned.atoms())?;
        let (atoms, features, done) = (learned.size(), learned.features(), learned.history.len());
        let mut report = Report::new(seconds).line(format_args!(
            "Wrote {atoms} atoms of {features} features to {}, after {done} iterations in {seconds:.2} s",
            self.output.display(),
        ));
        if let Some((first, last)) = learned.history.first().zip(learned.history.last()) {
            let nonzeros = learned.nonzeros;
            report = report.line(format_args!(
                "Mean objective {first:.4e} at first and {last:.4e} at last, with {nonzeros:.1} nonzeros a signal"
            ));
        }
        Ok(report
            .field("atoms", atoms)
            .field("features", features)
            .field("iterations", done)
            .field("converged", learned.stop == Stop::Converged)
            .field("replaced", learned.replaced)
            .field("nonzeros", learned.nonzeros)
            .field("unconverged", learned.unconverged)
            .field("history", learned.history))
    }
}
