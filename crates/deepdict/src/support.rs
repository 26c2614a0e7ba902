//! Small things that several modules need.

use crate::error::require;
use crate::{Error, Result};
use deepdict_core::Team;
use deepdict_data::{Dataset, Labels};
use std::time::Instant;

/// Runs `work`, and gives its result with the seconds that it took.
pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

pub(crate) fn labels_of(data: &Dataset) -> Result<&Labels> {
    data.labels().ok_or_else(|| Error::Refused("the data has no labels".into()))
}

/// Fails unless all ranks hold the same `count`. No rank returns before all have called.
pub(crate) fn agree(team: &dyn Team, what: &str, count: usize) -> Result<()> {
    let mut counts = vec![0.0; team.size()];
    counts[team.rank()] = count as f64;
    team.sum(&mut counts)?;
    let same = counts.iter().all(|&other| other == count as f64);
    require!(same, "the ranks differ in {what}, with {counts:.0?}; all must see the same files");
    Ok(())
}

/// Carries the error of a caller's callback through code that knows only its own errors.
pub(crate) struct Tunnel<E>(Option<E>);

impl<E: From<Error>> Tunnel<E> {
    pub fn new() -> Self {
        Self(None)
    }

    /// Keeps an error, and gives one that stops the work.
    pub fn enter(&mut self, outcome: Result<(), E>) -> deepdict_hierarchy::Result<()> {
        outcome.map_err(|error| {
            self.0 = Some(error);
            deepdict_core::Error::Cancelled.into()
        })
    }

    /// The error that was kept, or else the work's own outcome.
    pub fn leave(self, outcome: deepdict_hierarchy::Result<()>) -> Result<(), E> {
        self.0.map_or_else(|| outcome.map_err(|error| Error::from(error).into()), Err)
    }
}
