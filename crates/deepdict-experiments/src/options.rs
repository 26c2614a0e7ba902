//! The settings of a run.

use deepdict::Checkpoints;
use deepdict_hierarchy::DeviceKind;
use deepdict_terminal::choice;
use serde::Serialize;
use std::fmt::{self, Display};
use std::num::NonZeroUsize;
use std::path::PathBuf;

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

#[derive(Clone, clap::Args)]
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
    /// The folder of stored models and recorded results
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
    /// Keep the measured cells in the --models folder, for later runs that leave them blank
    #[arg(long)]
    pub record: bool,
    /// Seconds between the checkpoints of a supervised run, which a stopped run goes on from
    #[arg(long, default_value_t = Checkpoints::DEFAULT_SECONDS, value_name = "SECONDS")]
    pub checkpoint_every: f64,
    /// Seed of the random numbers
    #[arg(long, default_value = "0", value_name = "N")]
    pub seed: u64,
    /// Threads to use; results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Where supervised networks compute; all else runs on the CPU
    #[arg(long, default_value = "cpu", value_parser = choice::<DeviceKind>())]
    pub device: DeviceKind,
    /// Print each table as JSON
    #[arg(long)]
    pub json: bool,
    /// Show no progress
    #[arg(long, short)]
    pub quiet: bool,
}

impl Options {
    /// Whether the run has the real test data and its budget's lengths, as what is stored had.
    pub fn is_standard(&self) -> bool {
        self.budget != Budget::Smoke && !self.validate && self.epochs.is_none()
    }
}
