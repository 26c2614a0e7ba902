//! The settings of a run, and the measuring of one cell under them.

use crate::cache::{Cache, Measurement};
use crate::data::Split;
use crate::method::Method;
use anyhow::{Context, Result, ensure};
use deepdict_cli::progress::Bar;
use serde::Serialize;
use std::path::PathBuf;
use std::time::Instant;

/// How much computing a table gets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Budget {
    /// Seconds, on bundled or generated data; shows only that the code runs
    Smoke,
    /// Minutes on a laptop
    Quick,
    /// Whatever the result needs
    Full,
}

impl Budget {
    /// The value for this budget.
    pub fn pick<T>(self, smoke: T, quick: T, full: T) -> T {
        match self {
            Self::Smoke => smoke,
            Self::Quick => quick,
            Self::Full => full,
        }
    }
}

#[derive(clap::Args)]
pub struct Options {
    /// How much computing to spend
    #[arg(long, default_value = "quick")]
    pub budget: Budget,
    /// The folder that holds the known data sets [default: DEEPDICT_DATA, or a cache of downloads]
    #[arg(long, value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// Where tables and finished cells go
    #[arg(long, value_name = "DIR", default_value = "results")]
    pub output: PathBuf,
    /// Measure only the cells whose "ROW / COLUMN" holds one of these texts
    #[arg(long, value_name = "TEXT")]
    pub only: Vec<String>,
    /// Score on a held-out part of the training data, to choose settings without the test data
    #[arg(long)]
    pub validate: bool,
    /// Measure finished cells again, as after a change to the code
    #[arg(long)]
    pub fresh: bool,
    /// Seed of the random numbers
    #[arg(long, default_value = "0", value_name = "N")]
    pub seed: u64,
    /// Threads to use; results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Where to compute; only cpu is available
    #[arg(long, default_value = "cpu", value_parser = ["cpu", "cuda"])]
    device: String,
    /// Print each table as JSON
    #[arg(long)]
    pub json: bool,
    /// Show no progress
    #[arg(long, short)]
    quiet: bool,
}

/// What every table measures its cells with.
pub struct Bench {
    pub options: Options,
    cache: Cache,
}

impl Bench {
    /// Starts the threads, and makes sure that results can be written.
    pub fn new(options: Options) -> Result<Self> {
        ensure!(options.device == "cpu", "deepdict has no CUDA backend; use --device cpu");
        rayon::ThreadPoolBuilder::new()
            .num_threads(options.threads.map_or(0, usize::from))
            .build_global()?;
        Ok(Self { cache: Cache::open(options.output.join("cells"))?, options })
    }

    pub fn progress(&self) -> Bar {
        Bar::new(self.options.quiet)
    }

    /// Scores a method, unless that is already done; none if `--only` leaves it out.
    pub fn measure(
        &self,
        row: &str,
        column: &str,
        method: &Method,
        split: &Split,
    ) -> Result<Option<Measurement>> {
        let Options { seed, only, fresh, quiet, .. } = &self.options;
        let cell = format!("{row} / {column}");
        let wanted = only.is_empty() || only.iter().any(|text| cell.contains(text));
        let key = Cache::key(method, &split.fingerprint, *seed)?;
        let finished = self.cache.get(&key).filter(|_| !(*fresh && wanted));
        if finished.is_some() || !wanted {
            return Ok(finished);
        }
        let start = Instant::now();
        let accuracy = method.accuracy(split, *seed, &mut self.progress()).context(cell.clone())?;
        let measurement = Measurement { accuracy, seconds: start.elapsed().as_secs_f64() };
        self.cache.put(&key, measurement)?;
        if !quiet {
            eprintln!("{cell}: {:.2}% right, in {:.1} s", 100.0 * accuracy, measurement.seconds);
        }
        Ok(Some(measurement))
    }
}
