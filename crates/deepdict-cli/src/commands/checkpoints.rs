//! The flags with which `train` and `learn` keep and resume a run.

use crate::stop::Interrupted;
use anyhow::anyhow;
use deepdict::{Checkpoints, Error};
use std::path::Path;

#[derive(clap::Args)]
pub struct CheckpointFlags {
    /// Go on from the output's checkpoint, if there is one
    #[arg(long)]
    pub resume: bool,
    /// Start again, replacing the output's checkpoint
    #[arg(long, conflicts_with = "resume")]
    restart: bool,
    /// Seconds between checkpoints
    #[arg(long, value_name = "SECONDS", default_value_t = Checkpoints::DEFAULT_SECONDS)]
    checkpoint_seconds: f64,
}

impl CheckpointFlags {
    pub fn beside(&self, output: &Path) -> Checkpoints {
        let checkpoints = Checkpoints::beside(output).every(self.checkpoint_seconds);
        match (self.resume, self.restart) {
            (true, _) => checkpoints.resume(),
            (_, true) => checkpoints.restart(),
            _ => checkpoints,
        }
    }
}

/// Adds the flag that goes on from an error.
pub fn advise(error: Error) -> anyhow::Error {
    match &error {
        Error::Unfinished { .. } => {
            anyhow!("{error}; add --resume to go on with it, or --restart to replace it")
        }
        Error::Interrupted { checkpoint } => {
            let saved = checkpoint.display();
            Interrupted(format!("saved {saved}. Add --resume to the command to go on")).into()
        }
        Error::NotSaved { .. } => anyhow!("{error}; when that is put right, add --resume to go on"),
        _ => error.into(),
    }
}
