//! The flags that every command takes.

use crate::ranks::{self, Job};
use crate::report::printable_lines;
use anyhow::Result;
use deepdict::base::Alone;
use deepdict::network::Device;
use deepdict::{Account, DeviceKind, Files, Team};
use deepdict_terminal::{Bar, choice};
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Context {
    /// Threads to use; results do not depend on it [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Larger .npy files and image folders are read as they are needed; results do not depend on it
    #[arg(long, global = true, value_name = "MIB", default_value_t = Files::DEFAULT_MEMORY >> 20)]
    memory: usize,
    /// Seed of the random numbers [default: 0]
    #[arg(long, global = true, value_name = "N")]
    pub seed: Option<u64>,
    /// Where a supervised hierarchy computes; cuda needs a build with that feature
    #[arg(long, global = true, default_value = "cpu", value_parser = choice::<DeviceKind>())]
    pub device: DeviceKind,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Show no progress and no notes
    #[arg(long, short, global = true)]
    pub quiet: bool,
    #[arg(skip = Arc::new(Alone) as Arc<dyn Job>)]
    pub job: Arc<dyn Job>,
}

impl Context {
    /// Joins any other ranks, if the command `shares` its work, and starts the threads.
    pub fn start(&mut self, shares: bool) -> Result<()> {
        crate::memory::fail_when_short()?;
        self.job = ranks::join(shares)?;
        self.quiet |= !self.leads();
        let threads = self.threads.map(usize::from).or(self.job.cores()).unwrap_or(0);
        Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
    }

    /// The bytes of samples that may be held in memory.
    pub fn memory(&self) -> usize {
        self.memory.saturating_mul(1 << 20)
    }

    /// The data at a path, within `--memory`.
    pub fn files(&self, path: &Path) -> Files {
        Files::new(path).memory(self.memory())
    }

    /// Starts the device. Ranks on one host take its GPUs in turn.
    pub fn device(&self) -> Result<Arc<dyn Device>> {
        Ok(self.device.open_for_rank(self.job.rank_on_host())?)
    }

    /// The ranks that share the work.
    pub fn team(&self) -> Arc<dyn Team> {
        self.job.clone()
    }

    /// Whether this is rank 0, which alone writes and prints.
    pub fn leads(&self) -> bool {
        self.job.rank() == 0
    }

    /// A callback that shows progress on standard error, until it is dropped.
    pub fn progress(&self) -> Bar {
        Bar::new(self.quiet)
    }

    /// Tells the user something that is not the result.
    pub fn note(&self, message: impl Display) {
        if !self.quiet {
            let _ = writeln!(std::io::stderr(), "{}", printable_lines(message));
        }
    }

    /// Tells the user what a reader passed over unasked.
    pub fn note_omissions(&self, account: &Account) {
        account.notes().iter().for_each(|note| self.note(note));
    }
}
