//! What happens between iterations: reports of progress, and checkpoints.

use crate::Learned;
use crate::checkpoint::{self, Checkpointer};
use crate::learner::Settings;
use deepdict_core::{Error, Progress, Real, Result, Signals};

pub(crate) struct Watch<'a, T> {
    pub settings: &'a Settings,
    pub signals: &'a dyn Signals<T>,
    pub progress: &'a mut dyn Progress,
    pub checkpointer: Option<&'a mut dyn Checkpointer>,
    /// The checkpoint to go on from, until it is read.
    pub resumed: Option<Vec<u8>>,
}

impl<T: Real> Watch<'_, T> {
    /// Puts back the state of the checkpoint, if there is one. `nonzeros` is the mean number in each
    /// iteration, and `numbers` all else that the method carries on.
    pub fn resume(
        &mut self,
        learned: &mut Learned<T>,
        nonzeros: &mut Vec<f64>,
        numbers: Vec<&mut [f64]>,
    ) -> Result<()> {
        let Some(bytes) = self.resumed.take() else { return Ok(()) };
        let identity = checkpoint::identity(self.settings, self.signals)?;
        let mut parts;
        (*learned, *nonzeros, parts) = checkpoint::read(&bytes, &identity)?;
        let shape = (self.settings.atoms, self.signals.columns(), learned.history.len());
        if (learned.size(), learned.features(), nonzeros.len()) != shape {
            return Err(checkpoint::damaged());
        }
        parts.fill(numbers)
    }

    /// Reports the last of at `most` so many iterations, and saves the run if that is due. If any
    /// rank is asked to stop, all do.
    pub fn after_iteration(
        &mut self,
        most: usize,
        learned: &Learned<T>,
        nonzeros: &[f64],
        numbers: Vec<&mut [f64]>,
    ) -> Result<()> {
        let team = &*self.settings.team;
        let cancelled = team.any(self.report(most, learned).is_err())?;
        let is_due = |it: &&mut dyn Checkpointer| team.rank() == 0 && (cancelled || it.is_due());
        if let Some(checkpointer) = self.checkpointer.as_mut().filter(|it| is_due(it)) {
            let identity = checkpoint::identity(self.settings, self.signals)?;
            checkpointer.save(&checkpoint::write(&identity, learned, nonzeros, &numbers));
        }
        // The launcher may end the job as soon as one rank exits, so all wait for the checkpoint.
        if cancelled { team.any(true).and(Err(Error::Cancelled)) } else { Ok(()) }
    }

    fn report(&mut self, most: usize, learned: &Learned<T>) -> Result<()> {
        let history = &learned.history;
        self.progress.report("learning", history.len(), most, history.last().copied())
    }
}
