//! Drives a supervised run: its steps, its measurements and its checkpoints.

use super::{
    Checkpoints, Event, Fit, Fitted, HeldOut, Unconcluded, check_learned, labelled, reading_of,
};
use crate::evaluation::matched;
use crate::support::{agree, labels_of, timed};
use crate::{Dataset, Error, Evaluation, Measurement, Model, Progress, Result, Source, Update};
use deepdict_hierarchy::Run;
use std::ops::ControlFlow;
use std::time::Instant;

/// All of them must fit in a checkpoint's header.
const MOST_MEASUREMENTS: usize = 10_000;

impl Fit<'_> {
    pub(super) fn supervised(
        &mut self,
        data: &Dataset,
        progress: &mut dyn Progress,
    ) -> Result<Fitted> {
        let mut run = self.start(data)?;
        let labels = labels_of(data)?;
        let held = HeldOut::of(data, labels, run.validation_samples().to_vec())?;
        let monitor = self.monitor.map(|monitor| monitor.conformed(data.recipe())).transpose()?;
        let monitored = monitor.as_deref().map(|monitor| {
            let labels = matched(labels_of(monitor)?, labels.classes())?;
            HeldOut::of(monitor, &labels, (0..monitor.count()).collect())
        });
        let monitored = monitored.transpose()?.flatten();

        let (seen_before, seconds_before) = (run.trainer().samples_done(), run.history.seconds);
        let last = self.drive(&mut run, monitored.as_ref().or(held.as_ref()), progress)?;
        if let Err(error @ Error::Refused(_)) = check_learned(&run.model(), data) {
            self.remove_checkpoint();
            return Err(error);
        }
        let scored = last.filter(|_| monitored.is_none());
        let (model, held_out) = match self.leads() {
            true => self.finish(&run, held.as_ref(), scored, progress)?,
            false => (run.model().try_into()?, None),
        };
        Ok(Fitted {
            model,
            held_out,
            seconds: run.history.seconds - seconds_before,
            samples_seen: run.trainer().samples_done() - seen_before,
            steps: Some(run.trainer().total_steps()),
            history: run.history,
        })
    }

    /// A new run, or the one in the checkpoint.
    fn start<'r>(&mut self, data: &'r Dataset) -> Result<Run<'r>>
    where
        Self: 'r,
    {
        agree(&*self.team, "the number of samples", data.count())?;
        let resumed = self.checkpoints.as_ref().and_then(Checkpoints::resumable);
        let run = match resumed {
            Some(path) => Run::for_checkpoint(self.config, labelled(data)?, self.seed, path)?,
            None => Run::new(self.config, labelled(data)?, self.seed)?,
        };
        let mut run = run.on(self.device.clone())?.in_team(self.team.clone())?;
        run.reading = reading_of(data);
        resumed.map(|path| run.resume(path)).transpose()?;
        let (done, held_out) = (run.trainer().steps_done(), run.validation_samples().len());
        // Once they agree, every rank has looked for the old checkpoint, and a new one may be written.
        agree(&*self.team, "the steps already taken", done)?;
        (self.listener)(Event::Started {
            training: data.count() - held_out,
            held_out,
            resumed_at: resumed.map(|_| done),
            steps: run.trainer().total_steps(),
        });
        if done == 0 {
            // A full disk shows now, and resuming has the run's identity to compare from the start.
            self.save(&run)?;
        }
        Ok(run)
    }

    /// Takes the remaining steps. Gives the last measurement's evaluation, if it made that.
    fn drive(
        &mut self,
        run: &mut Run,
        watched: Option<&HeldOut>,
        progress: &mut dyn Progress,
    ) -> Result<Option<Evaluation>> {
        let steps = run.trainer().total_steps();
        let count = self.measurements.unwrap_or(self.config.training.epochs);
        let count = count.clamp(1, steps.min(MOST_MEASUREMENTS)) as u64;
        // The first step after `done` at which to measure: the k-th is at ⌊steps · k / count⌋.
        let after = |done: u64| steps as u64 * ((done + 1) * count).div_ceil(steps as u64) / count;
        let between = self.checkpoints.as_ref().map_or(f64::INFINITY, |it| it.seconds_between);
        let (mut holds_work, mut saved) = (run.trainer().steps_done() > 0, Instant::now());
        let mut cancelled = false;
        loop {
            let (done, mut evaluation) = (run.trainer().steps_done() as u64, None);
            if done > 0 && after(done - 1) == done && self.leads() && !cancelled {
                match self.measure(run, watched, progress) {
                    Err(error) if error.is_cancellation() => cancelled = true,
                    measured => evaluation = measured?,
                }
            }
            if self.team.any(cancelled)? {
                self.save(run)?;
                // The launcher may end the job as soon as one rank exits.
                self.team.any(true)?;
                return Err(self.interruption());
            }
            if run.is_finished() {
                return Ok(evaluation);
            }
            let is_due = |saved: Instant| saved.elapsed().as_secs_f64() >= between;
            if done > 0 && is_due(saved) {
                match self.save(run) {
                    Ok(()) => holds_work = true,
                    Err(error) => (self.listener)(Event::CheckpointFailed(&error)),
                }
                saved = Instant::now();
            }
            let mut watch = |update: Update| {
                cancelled |= progress.update(update).is_break();
                let pauses = cancelled || update.done >= after(done) || is_due(saved);
                if pauses { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let (outcome, seconds) = timed(|| run.finish(&mut watch).map_err(Error::from));
            run.history.seconds += seconds;
            if let Some(error) = outcome.err().filter(|error| !error.is_cancellation()) {
                if !holds_work {
                    self.remove_checkpoint();
                }
                return Err(error);
            }
        }
    }

    /// Adds the present step to the history, unless it is there.
    fn measure(
        &mut self,
        run: &mut Run,
        watched: Option<&HeldOut>,
        progress: &mut dyn Progress,
    ) -> Result<Option<Evaluation>> {
        let trainer = run.trainer();
        let (done, total, loss) = (trainer.steps_done(), trainer.total_steps(), trainer.loss());
        let epoch = done as f64 / trainer.epoch_steps() as f64;
        if run.history.measurements.last().is_some_and(|last| last.epoch >= epoch) {
            return Ok(None);
        }
        // To the caller, training stands still.
        let (done, total) = (done as u64, total as u64);
        let standing = Update { task: "training", done, total, objective: Some(loss) };
        let mut progress = |_: Update| progress.update(standing);
        let evaluation = match watched.map(|it| it.evaluate(&run.model(), &mut progress)) {
            Some(Err(error)) if error.is_cancellation() => return Err(error),
            // A half-trained model may fail on a sample that the finished one takes.
            other => other.and_then(Result::ok),
        };
        let accuracy = evaluation.as_ref().map(Evaluation::accuracy);
        let balanced_accuracy = evaluation.as_ref().map(Evaluation::balanced_accuracy);
        let measurement = Measurement { epoch, loss, accuracy, balanced_accuracy };
        run.history.measurements.push(measurement);
        (self.listener)(Event::Measured(measurement));
        Ok(evaluation)
    }

    /// Concludes a run that has taken all its steps. The checkpoint stays until the model is safe.
    fn finish(
        &self,
        run: &Run,
        held: Option<&HeldOut>,
        scored: Option<Evaluation>,
        progress: &mut dyn Progress,
    ) -> Result<(Model, Option<Evaluation>)> {
        let mut model = run.model();
        model.trained_on = Some(run.fingerprint()?.clone());
        match (self.conclude(model, held, scored, progress), &self.checkpoints) {
            (Ok(concluded), _) => {
                self.remove_checkpoint();
                Ok(concluded)
            }
            (Err(Unconcluded::NotScored(error)), _) | (Err(Unconcluded::NotSaved(error)), None) => {
                Err(error)
            }
            (Err(Unconcluded::NotSaved(error)), Some(_)) if error.is_cancellation() => {
                self.save(run)?;
                Err(self.interruption())
            }
            (Err(Unconcluded::NotSaved(error)), Some(checkpoints)) => {
                // If this fails too, the last checkpoint still holds most of the run.
                let _ = self.save(run);
                Err(Error::NotSaved { checkpoint: checkpoints.path.clone(), cause: error.into() })
            }
        }
    }

    fn own_checkpoint(&self) -> Option<&std::path::Path> {
        self.checkpoints.as_ref().filter(|_| self.leads()).map(Checkpoints::path)
    }

    fn save(&self, run: &Run) -> Result<()> {
        Ok(self.own_checkpoint().map_or(Ok(()), |path| run.save_checkpoint(path))?)
    }

    fn remove_checkpoint(&self) {
        let _ = self.own_checkpoint().map(std::fs::remove_file);
    }

    fn interruption(&self) -> Error {
        match &self.checkpoints {
            Some(checkpoints) => Error::Interrupted { checkpoint: checkpoints.path.clone() },
            None => deepdict_core::Error::Cancelled.into(),
        }
    }
}
