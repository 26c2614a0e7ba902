//! How long computations report progress, and how callers cancel them.

use crate::{Error, Result};
use std::ops::ControlFlow;

/// How far a computation has come.
#[derive(Clone, Copy, Debug)]
pub struct Update<'a> {
    /// What is being done, such as `"training"`.
    pub task: &'a str,
    /// Units finished.
    pub done: u64,
    /// Units in all.
    pub total: u64,
    /// The current loss or objective, where there is one.
    pub objective: Option<f64>,
}

/// A callback for progress. Any `FnMut(Update) -> ControlFlow<()>` is one.
pub trait Progress {
    /// Takes an update. `Break` cancels the computation.
    fn update(&mut self, update: Update) -> ControlFlow<()>;

    /// Sends an update, and turns a request to stop into [`Error::Cancelled`].
    fn report(&mut self, task: &str, done: usize, of: usize, objective: Option<f64>) -> Result<()> {
        match self.update(Update { task, done: done as u64, total: of as u64, objective }) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Error::Cancelled),
        }
    }
}

impl<F: FnMut(Update) -> ControlFlow<()>> Progress for F {
    fn update(&mut self, update: Update) -> ControlFlow<()> {
        self(update)
    }
}

/// Ignores progress.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Progress for Silent {
    fn update(&mut self, _: Update) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}
