//! The settings of a run, and the measuring of one piece of work under them.

use crate::cache::Cache;
use crate::data::Split;
use crate::method::Method;
use anyhow::{Context, Result};
use deepdict_hierarchy::DeviceKind;
use deepdict_network::Device;
use deepdict_terminal::{Bar, choice};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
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

impl Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.pick("smoke", "quick", "full"))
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
    /// The folder of stored models, which the quick budget uses where it can
    #[arg(long, value_name = "DIR", default_value = "models")]
    pub models: PathBuf,
    /// Epochs for the deep networks on MNIST and CIFAR [default: the budget's]
    #[arg(long, value_name = "N")]
    pub epochs: Option<NonZeroUsize>,
    /// Measure only the cells of a table whose "ROW / COLUMN" holds one of these texts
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
    /// Where supervised networks compute; all else runs on the CPU
    #[arg(long, default_value = "cpu", value_parser = choice::<DeviceKind>())]
    pub device: DeviceKind,
    /// Print each table as JSON
    #[arg(long)]
    pub json: bool,
    /// Show no progress
    #[arg(long, short)]
    quiet: bool,
}

/// One method's result on one split.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// From 0 to 1.
    pub accuracy: f64,
    /// What it took to train, or to train and score.
    pub seconds: f64,
}

/// What every experiment measures with.
pub struct Bench {
    pub options: Options,
    pub device: Arc<dyn Device>,
    pub cache: Cache,
}

impl Bench {
    /// Starts the threads and the device, and makes sure that results can be written.
    pub fn new(options: Options) -> Result<Self> {
        rayon::ThreadPoolBuilder::new()
            .num_threads(options.threads.map_or(0, usize::from))
            .build_global()?;
        let device = options.device.open()?;
        Ok(Self { device, cache: Cache::open(options.output.join("cells"))?, options })
    }

    pub fn progress(&self) -> Bar {
        Bar::new(self.options.quiet)
    }

    pub fn hardware(&self) -> String {
        let listing = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model =
            listing.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
        let processor = model.map_or(std::env::consts::ARCH, |(_, name)| name);
        format!("{processor} with {}", self.device.name())
    }

    /// The line under a figure's title.
    pub fn caption(&self, spent: impl Display) -> String {
        format!("Budget {}: {spent}", self.options.budget)
    }

    /// Whether `--only` lets this cell be measured.
    pub fn wants(&self, cell: &str) -> bool {
        // A number must end where the text does, so that CIFAR-10 does not pick CIFAR-100.
        let is_digit = |c: char| c.is_ascii_digit();
        let holds = |text: &String| {
            cell.split(text.as_str())
                .skip(1)
                .any(|rest| !(text.ends_with(is_digit) && rest.starts_with(is_digit)))
        };
        self.options.only.is_empty() || self.options.only.iter().any(holds)
    }

    pub fn key(&self, settings: &impl Serialize, fingerprint: &str) -> Result<String> {
        let device = if self.device.is_accelerator() { self.device.name() } else { String::new() };
        Cache::key(settings, &format!("{fingerprint}{device}"), self.options.seed)
    }

    /// Does some work, unless it is already done with these settings on this data.
    pub fn keep<T: Serialize + DeserializeOwned>(
        &self,
        label: &str,
        settings: &impl Serialize,
        fingerprint: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let key = self.key(settings, fingerprint)?;
        if let Some(finished) = self.cache.get(&key, self.options.fresh) {
            return Ok(finished);
        }
        let start = Instant::now();
        let value = work().with_context(|| label.to_owned())?;
        self.cache.put(&key, &value)?;
        self.say(format_args!("{label}: done in {:.1} s", start.elapsed().as_secs_f64()));
        Ok(value)
    }

    /// Measures a table's cell, unless that is already done; none if `--only` leaves it out.
    pub fn cell(
        &self,
        cell: &str,
        settings: &impl Serialize,
        split: &Split,
        work: impl FnOnce() -> Result<Measurement>,
    ) -> Result<Option<Measurement>> {
        let (key, wanted) = (self.key(settings, &split.fingerprint)?, self.wants(cell));
        let finished = self.cache.get(&key, self.options.fresh && wanted);
        if finished.is_some() || !wanted {
            return Ok(finished);
        }
        let measurement = work().with_context(|| cell.to_owned())?;
        self.cache.put(&key, &measurement)?;
        let Measurement { accuracy, seconds } = measurement;
        self.say(format_args!("{cell}: {:.2}% right, in {seconds:.1} s", 100.0 * accuracy));
        Ok(Some(measurement))
    }

    /// Trains and scores a method, as the cell at this row and column.
    pub fn measure(
        &self,
        row: &str,
        column: &str,
        method: &Method,
        split: &Split,
    ) -> Result<Option<Measurement>> {
        self.cell(&format!("{row} / {column}"), method, split, || {
            let start = Instant::now();
            let accuracy = method.accuracy(split, self)?;
            Ok(Measurement { accuracy, seconds: start.elapsed().as_secs_f64() })
        })
    }

    fn say(&self, message: impl Display) {
        if !self.options.quiet {
            eprintln!("{message}");
        }
    }
}
