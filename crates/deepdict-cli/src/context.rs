//! The flags that every command takes.

use crate::progress::Bar;
use anyhow::Result;
use deepdict_cli::Device;
use std::fmt::Display;
use std::io::Write;

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Context {
    /// Threads to use; results do not depend on it [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Seed of the random numbers [default: 0]
    #[arg(long, global = true, value_name = "N")]
    pub seed: Option<u64>,
    /// Where a supervised hierarchy computes; cuda needs a build with that feature
    #[arg(long, global = true, default_value = "cpu")]
    pub device: Device,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Show no progress and no notes
    #[arg(long, short, global = true)]
    pub quiet: bool,
}

impl Context {
    /// Starts the threads.
    pub fn start(&self) -> Result<()> {
        let threads = self.threads.map_or(0, usize::from);
        Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
    }

    /// A callback that shows progress on standard error, until it is dropped.
    pub fn progress(&self) -> Bar {
        Bar::new(self.quiet)
    }

    /// Tells the user something that is not the result.
    pub fn note(&self, message: impl Display) {
        if !self.quiet {
            let _ = writeln!(std::io::stderr(), "{message}");
        }
    }
}
