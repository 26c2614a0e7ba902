//! Where and how often a run is saved.

use crate::error::require;
use crate::{Error, Result, output};
use std::path::{Path, PathBuf};

/// The file in which a supervised run, or a learner's, is kept until it ends.
///
/// It is written from time to time and when the run is cancelled, and by a supervised run at the
/// start too. However often a run is resumed, it ends in the same bytes as an unbroken one.
#[derive(Clone, Debug)]
pub struct Checkpoints {
    pub(crate) path: PathBuf,
    pub(crate) seconds_between: f64,
    existing: Existing,
}

/// What to do with a checkpoint that is already there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Existing {
    Refuse,
    Resume,
    Replace,
}

impl Checkpoints {
    /// The default of [`Self::every`].
    pub const DEFAULT_SECONDS: f64 = 60.0;

    /// Checkpoints at `path`. If one is there, the run fails with [`Error::Unfinished`].
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            seconds_between: Self::DEFAULT_SECONDS,
            existing: Existing::Refuse,
        }
    }

    /// Checkpoints under a model's name, followed by `.checkpoint`.
    pub fn beside(model: impl AsRef<Path>) -> Self {
        let mut name = model.as_ref().as_os_str().to_owned();
        name.push(".checkpoint");
        Self::at(name)
    }

    /// Goes on from the checkpoint, if there is one. It must be of the same config, data and seed.
    pub fn resume(self) -> Self {
        Self { existing: Existing::Resume, ..self }
    }

    /// Starts again, and replaces the checkpoint if there is one.
    pub fn restart(self) -> Self {
        Self { existing: Existing::Replace, ..self }
    }

    /// Sets the seconds between checkpoints.
    pub fn every(self, seconds: f64) -> Self {
        Self { seconds_between: seconds, ..self }
    }

    /// The checkpoint's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file, if the run is to go on from it.
    pub(crate) fn resumable(&self) -> Option<&Path> {
        (self.existing == Existing::Resume && self.path.exists()).then_some(&self.path)
    }

    pub(crate) fn check(
        &self,
        writes: bool,
        inputs: &[&Path],
        model: &Option<PathBuf>,
    ) -> Result<()> {
        let seconds = self.seconds_between;
        require!(
            seconds >= 0.0,
            "the seconds between checkpoints are {seconds}, but must be at least 0"
        );
        let is_the_model = model.as_ref().is_some_and(|model| output::is_same(model, &self.path));
        require!(!is_the_model, "a model and its checkpoint need two names");
        if writes {
            output::check_model(&self.path, inputs)?;
        }
        if self.existing == Existing::Refuse && self.path.exists() {
            return Err(Error::Unfinished { checkpoint: self.path.clone() });
        }
        Ok(())
    }
}
