//! From a file of signals to a file of atoms.

use super::centre::{centred, mean_of};
use super::checkpoints::Keeper;
use super::{Atoms, Quality, check_apart, same_columns};
use crate::error::require;
use crate::support::{agree, timed};
use crate::{
    Account, AnyCoder, Checkpoints, Coder, Coverage, Dictionary, Error, Files, Learner, Matrix,
    Part,
};
use crate::{Progress, Real, Result, Team, output};
use deepdict_core::Signals;
use deepdict_data::{LabelUse, Recipe, Rows};
use deepdict_learners::{Learned, Method, Start};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The new atoms are measured on at most so many runs of so many signals, spread over the file.
const MEASURED_RUNS: usize = 100;
const SIGNALS_IN_A_RUN: usize = 100;
/// Exact pursuit can take far longer than the shortlist that learned. Past these values in a
/// dictionary, where the sample takes a second or two, it shrinks in step, down to a tenth.
const MEASURED_VALUES: usize = 1 << 22;

/// Learns a dictionary from files of signals.
#[derive(Clone, Debug)]
pub struct Learn {
    /// How atoms are updated.
    pub method: Method,
    /// How signals are coded.
    pub coder: AnyCoder,
    /// How many atoms to learn. With `start`, it may be left out.
    pub atoms: Option<usize>,
    /// A file of atoms to go on from.
    pub start: Option<PathBuf>,
    /// Whether NaN or an empty cell is a missing value, which counts in no residual and no sum.
    pub missing: bool,
    /// Whether the signals' mean is taken from them, and stored with the atoms. A `start` that holds
    /// a mean passes it on even without this.
    pub centre: bool,
    /// Where the run is kept until it ends, so that it can be resumed.
    pub checkpoints: Option<Checkpoints>,
    /// Processes that all make this call. Only rank 0 writes.
    pub team: Arc<dyn Team>,
}

/// What [`Learn::run`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Learning {
    /// What was read.
    pub account: Account,
    /// The atoms, and how they came about.
    pub learned: Learned<f64>,
    /// What was taken from the signals, if they were centred.
    pub mean: Option<Vec<f64>>,
    /// Why the last checkpoint could not be written, if it could not.
    pub checkpoint_failure: Option<String>,
    /// How well they stand for up to 10,000 of the signals. In a team only rank 0 has it.
    pub quality: Option<Quality>,
    /// The iterations in which each signal is coded once.
    pub iterations_in_a_pass: usize,
    /// Spent learning.
    pub seconds: f64,
}

impl Learn {
    /// Writes the atoms to a `.npy` or `.safetensors` file. `adjust` gives the learner its other
    /// settings.
    pub fn run(
        &self,
        signals: &Files,
        adjust: impl FnOnce(Learner) -> Learner,
        output: &Path,
        progress: &mut dyn Progress,
    ) -> Result<Learning> {
        let start = self.start.as_deref();
        output::check_matrix_name(output, false)?;
        let (inputs, leads) =
            ([&signals.paths(), start.as_slice()].concat(), self.team.rank() == 0);
        if leads {
            output::check(output, &inputs)?;
        }
        if let Some(checkpoints) = &self.checkpoints {
            checkpoints.check(leads, &inputs, &Some(output.into()))?;
        }
        check_apart(signals, start.as_slice())?;
        let rows = signals.rows(
            Part::Train,
            LabelUse::Ignored,
            Recipe::default(),
            self.missing,
            progress,
        )?;
        let start = start.map(|path| {
            let atoms = Atoms::open(path, same_columns(&rows), progress)?;
            atoms.rows.check_width(&rows)?;
            atoms.load::<f64>()
        });
        let (start, mean) =
            start.transpose()?.map_or((None, None), |(atoms, mean)| (Some(atoms), mean));
        require!(
            !(self.centre || mean.is_some()) || output::extension(output, &["safetensors"]).is_ok(),
            "{} cannot hold the mean of centred signals; give an output that ends in .safetensors",
            output.display()
        );
        let atoms = self.atoms.or(start.as_ref().map(Dictionary::size));
        let atoms =
            atoms.ok_or_else(|| Error::Refused("give a number of atoms, or a start".into()))?;
        let learner =
            adjust(Learner::with_method(self.method, atoms, self.coder)).missing(self.missing);
        let learner = start.into_iter().map(Start::Given).fold(learner, Learner::start);
        let run = if rows.is_double() { Self::run_in::<f64> } else { Self::run_in::<f32> };
        let learner = learner.in_team(self.team.clone());
        run(self, &learner, (rows, signals.memory_limit()), mean, output, progress)
    }

    fn run_in<T: Real>(
        &self,
        learner: &Learner,
        (rows, memory): (Rows, usize),
        mean: Option<Vec<f64>>,
        output: &Path,
        progress: &mut dyn Progress,
    ) -> Result<Learning> {
        let (account, signals) = (rows.account(), rows.stream::<T>(memory)?);
        let mut keeper = Keeper::new(self.checkpoints.as_ref(), &*self.team)?;
        agree(&*self.team, "the bytes of signals", signals.bytes())?;
        let (mean, seconds) =
            timed(|| if self.centre { mean_of(&*signals, progress).map(Some) } else { Ok(mean) });
        let mean: Option<Vec<T>> = mean?.map(|mean| mean.into_iter().map(T::of).collect());
        let signals = centred(signals, mean.clone());
        let (learned, learning) = timed(|| learner.fit_resumably(&*signals, &mut keeper, progress));
        let (learned, mut quality) = (learned.map_err(|error| keeper.explain(error))?, None);
        if self.team.rank() == 0 {
            deepdict_data::write_dictionary(output, learned.atoms(), mean.as_deref())?;
            keeper.remove()?;
            let affordable = MEASURED_RUNS * MEASURED_VALUES / learned.atoms().values().len();
            let runs = if learner.coder() == self.coder { MEASURED_RUNS } else { affordable };
            let runs = runs.clamp(MEASURED_RUNS / 10, MEASURED_RUNS);
            quality = Some(self.measure(runs, &learned, &*signals)?);
        }
        let Learned { dictionary, history, stop, replaced, nonzeros, unconverged } = learned;
        let dictionary = dictionary.widened();
        Ok(Learning {
            account,
            learned: Learned { dictionary, history, stop, replaced, nonzeros, unconverged },
            mean: mean.map(|mean| mean.into_iter().map(T::wide).collect()),
            checkpoint_failure: keeper.failure.map(|error| error.to_string()),
            quality,
            iterations_in_a_pass: learner.iterations_in_a_pass(signals.rows()),
            seconds: seconds + learning - keeper.seconds_saving,
        })
    }

    fn measure<T: Real>(
        &self,
        runs: usize,
        atoms: &Dictionary<T>,
        signals: &dyn Signals<T>,
    ) -> Result<Quality> {
        let (rows, columns) = (signals.rows(), signals.columns());
        let count = rows.min(runs * SIGNALS_IN_A_RUN);
        let mut sample = Matrix::try_zeros("a sample of the signals", count, columns)?;
        for (run, out) in sample.values_mut().chunks_mut(SIGNALS_IN_A_RUN * columns).enumerate() {
            signals.read(run * (rows / runs).max(SIGNALS_IN_A_RUN), out)?;
        }
        let mut coverage = Coverage::new(atoms);
        let encoder = self.coder.prepare(atoms)?;
        let codes =
            if self.missing { encoder.encode_missing(&sample) } else { encoder.encode(&sample) };
        coverage.add(&sample, &codes?.codes)?;
        Ok(Quality::from(&coverage))
    }
}
