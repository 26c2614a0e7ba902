//! A learner's checkpoints, in a file.

use crate::support::{agree, timed};
use crate::{Checkpoints, Error, Result, Team};
use deepdict_core::files;
use deepdict_learners::{BadCheckpoint, Checkpointer};
use std::io::{ErrorKind, Write};
use std::time::Instant;

pub(super) struct Keeper<'a> {
    checkpoints: Option<&'a Checkpoints>,
    resumed: Option<Vec<u8>>,
    last: Instant,
    /// Why the last checkpoint was not written. The run goes on, since its end may yet be saved.
    pub failure: Option<Error>,
    pub seconds_saving: f64,
}

impl<'a> Keeper<'a> {
    /// Reads the checkpoint, if the run is to go on from one.
    pub fn new(checkpoints: Option<&'a Checkpoints>, team: &dyn Team) -> Result<Self> {
        let path = checkpoints.and_then(Checkpoints::resumable);
        let resumed = path.map(|path| std::fs::read(path).map_err(Error::io(path))).transpose()?;
        // Once they agree, every rank has looked for the old checkpoint, and a new one may be written.
        agree(team, "the bytes of the checkpoint", resumed.as_ref().map_or(0, Vec::len))?;
        Ok(Self { checkpoints, resumed, last: Instant::now(), failure: None, seconds_saving: 0.0 })
    }

    /// Adds to a learner's error what became of the checkpoint.
    pub fn explain(&mut self, error: deepdict_core::Error) -> Error {
        match (error, self.checkpoints) {
            (deepdict_core::Error::Cancelled, Some(it)) => {
                self.failure.take().unwrap_or(Error::Interrupted { checkpoint: it.path.clone() })
            }
            (deepdict_core::Error::Source(cause), Some(it)) if cause.is::<BadCheckpoint>() => {
                Error::Refused(format!("{}: {cause}", it.path.display()))
            }
            (error, _) => error.into(),
        }
    }

    /// Removes the checkpoint of a run that has ended.
    pub fn remove(&self) -> Result<()> {
        let Some(Checkpoints { path, .. }) = self.checkpoints else { return Ok(()) };
        match std::fs::remove_file(path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(path)(error)),
            _ => Ok(()),
        }
    }
}

impl Checkpointer for Keeper<'_> {
    fn resumed(&mut self) -> Option<Vec<u8>> {
        self.resumed.take()
    }

    fn is_due(&self) -> bool {
        self.checkpoints.is_some_and(|it| self.last.elapsed().as_secs_f64() >= it.seconds_between)
    }

    fn save(&mut self, checkpoint: &[u8]) {
        let Some(Checkpoints { path, .. }) = self.checkpoints else { return };
        let (written, seconds) = timed(|| files::replace(path, |file| file.write_all(checkpoint)));
        (self.failure, self.last) = (written.err().map(Error::io(path)), Instant::now());
        self.seconds_saving += seconds;
    }
}
