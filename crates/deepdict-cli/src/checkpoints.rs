//! Drives a training run, saving it by time and when asked to stop.

use crate::context::Context;
use crate::ranks;
use crate::report::timed;
use crate::stop::Interrupted;
use crate::stop::StopRequest;
use anyhow::{Result, bail};
use deepdict_core::{Error::Cancelled, Progress, Update};
use deepdict_hierarchy::{Error, Run};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

/// Takes the run's remaining steps, then calls `finish`. Gives the seconds spent in the steps.
///
/// The checkpoint is removed when `finish` has succeeded. Only rank 0 calls it, or saves.
pub fn drive(
    run: &mut Run,
    checkpoint: &Path,
    seconds_between: f64,
    context: &Context,
    finish: impl FnOnce(&Run) -> Result<()>,
) -> Result<f64> {
    let (stop, mut bar) = (StopRequest::listen()?, context.progress());
    let (team, leads, done) = (context.team(), context.leads(), run.trainer().steps_done());
    // Once they agree, every rank has looked for the old checkpoint, and a new one may be written.
    ranks::agree(&*team, "the steps already taken", done)?;
    let save = |run: &Run| if leads { run.save_checkpoint(checkpoint) } else { Ok(()) };
    let (mut holds_work, mut seconds) = (done > 0, 0.0);
    if !holds_work {
        // A full disk shows now, and --resume has the run's identity to compare from the start.
        save(run)?;
    }
    loop {
        let last_saved = Instant::now();
        let mut watch = |update: Update| {
            bar.update(update)?;
            let due =
                update.done < update.total && last_saved.elapsed().as_secs_f64() >= seconds_between;
            if due || stop.is_asked() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let (outcome, took) = timed(|| run.finish(&mut watch));
        seconds += took;
        match outcome {
            Ok(()) => break,
            Err(Error::Core(Cancelled)) => {}
            Err(error) => {
                if leads && !holds_work {
                    let _ = std::fs::remove_file(checkpoint);
                }
                return Err(error.into());
            }
        }
        if team.any(stop.is_asked())? {
            save(run)?;
            // The launcher may end the job as soon as one rank exits.
            team.any(true)?;
            let saved = checkpoint.display();
            bail!(Interrupted(format!("saved {saved}. Add --resume to the command to go on")));
        }
        match save(run) {
            Ok(()) => holds_work = true,
            // Stopping would lose the work for certain.
            Err(error) => context.note(format_args!("warning: no new checkpoint: {error}")),
        }
    }
    if !leads {
        return Ok(seconds);
    }
    if let Err(error) = finish(run) {
        let _ = run.save_checkpoint(checkpoint);
        bail!("{error:#}; when that is put right, add --resume to go on from the last checkpoint");
    }
    let _ = std::fs::remove_file(checkpoint);
    Ok(seconds)
}
