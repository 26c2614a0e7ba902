//! Drives a training run, saving it by time and when asked to stop.

use crate::context::Context;
use crate::progress::Interrupted;
use crate::report::timed;
use anyhow::{Result, bail};
use deepdict_core::Progress;
use deepdict_hierarchy::Run;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

/// While this lives, Ctrl-C and `kill` ask to stop, and do not end the process.
struct StopRequest {
    asked: Arc<AtomicBool>,
    dropped: Arc<AtomicBool>,
}

impl StopRequest {
    fn listen() -> Result<Self> {
        let request = Self { asked: Arc::default(), dropped: Arc::default() };
        // Not SIGHUP: catching it would stop a run under nohup.
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, request.dropped.clone())?;
            signal_hook::flag::register(signal, request.asked.clone())?;
        }
        Ok(request)
    }
}

impl Drop for StopRequest {
    fn drop(&mut self) {
        self.dropped.store(true, SeqCst);
    }
}

/// Takes the run's remaining steps, then calls `finish`. Gives the seconds spent in the steps.
///
/// The checkpoint is removed when `finish` has succeeded.
pub fn drive(
    run: &mut Run,
    checkpoint: &Path,
    seconds_between: f64,
    context: &Context,
    finish: impl FnOnce(&Run) -> Result<()>,
) -> Result<f64> {
    let (stop, mut progress) = (StopRequest::listen()?, context.progress());
    let mut holds_work = run.trainer().steps_done() > 0;
    if !holds_work {
        // A full disk shows now, and --resume has the run's identity to compare from the start.
        run.save_checkpoint(checkpoint)?;
    }
    let (mut last_saved, mut seconds) = (Instant::now(), 0.0);
    while !run.is_finished() {
        if stop.asked.load(SeqCst) {
            run.save_checkpoint(checkpoint)?;
            let saved = checkpoint.display();
            bail!(Interrupted(format!("saved {saved}. Add --resume to the command to go on")));
        }
        if last_saved.elapsed().as_secs_f64() >= seconds_between {
            match run.save_checkpoint(checkpoint) {
                Ok(()) => holds_work = true,
                // Stopping would lose the work for certain.
                Err(error) => context.note(format_args!("warning: no new checkpoint: {error}")),
            }
            last_saved = Instant::now();
        }
        let (stepped, took) = timed(|| run.step());
        if stepped.is_err() && !holds_work {
            let _ = std::fs::remove_file(checkpoint);
        }
        stepped?;
        seconds += took;
        let trainer = run.trainer();
        progress.report(
            "training",
            trainer.steps_done(),
            trainer.total_steps(),
            Some(trainer.loss()),
        )?;
    }
    if let Err(error) = finish(run) {
        let _ = run.save_checkpoint(checkpoint);
        bail!("{error:#}; when that is put right, add --resume to go on from the last checkpoint");
    }
    let _ = std::fs::remove_file(checkpoint);
    Ok(seconds)
}
