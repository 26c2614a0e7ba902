//! Online learning on mini-batches, of which each rank codes its share.

mod diagonal;
mod ramp;
mod state;

pub(crate) use state::State;

use crate::learner::Settings;
use crate::sampling::Batches;
use crate::watch::Watch;
use crate::{Learned, Stop, stop};
use deepdict_core::{Real, Result, Signals};
use std::ops::ControlFlow;

/// Steps shrink to nothing over the last half of a run, which averages out the batches' noise.
/// In so many first batches the atoms are too far off for that noise to matter.
const FULL_STEPS: usize = 10;

pub(crate) fn run<T: Real>(
    settings: &Settings,
    signals: &dyn Signals<T>,
    learned: &mut Learned<T>,
    watch: &mut Watch<T>,
) -> Result<()> {
    let size = settings.batch.min(signals.rows());
    let least = settings.least_batches(size, signals.rows());
    let most = settings
        .iterations
        .unwrap_or_else(|| stop::most_batches(least, settings.work(size, signals)));
    let (mut state, mut nonzeros) = (State::new(settings, learned.atoms(), size), Vec::new());
    state.ramp = ramp::length(settings, size, Some(settings.iterations.unwrap_or(least))) as f64;
    watch.resume(learned, &mut nonzeros, state.numbers())?;
    if learned.stop.is_early() {
        return Ok(());
    }
    let batches = Batches { size, taken: learned.history.len(), count: most, seed: settings.seed };
    batches.for_each(signals, |pool, rows| {
        let done = learned.history.len() + 1;
        let end = settings.iterations.unwrap_or_else(|| stop::next_review(least, done));
        // Atoms that come in near the end would hardly be fitted.
        let early = done < end - end / 4;
        let shrinking = end.saturating_sub(FULL_STEPS).min(end / 2);
        state.rate = ((end + 1 - done) as f64 / (shrinking + 1) as f64).min(1.0);
        nonzeros.push(state.step(settings, learned, (pool, rows), early)?);
        if done == end
            && settings.has_levelled(stop::batches_have_levelled, &learned.history, &nonzeros)?
        {
            learned.stop = Stop::Levelled;
        }
        watch.after_iteration(most, learned, &nonzeros, state.numbers())?;
        Ok(if learned.stop.is_early() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })
}
