//! The pursuits of a tile, between one screening and the next.

use super::refit::Refit;
use crate::atoms::Atoms;
use crate::bytes::ByteRows;
use crate::omp::Omp;
use crate::omp::pursuit::Pursuit;
use crate::tile::{Output, Tile};
use deepdict_core::Real;

#[derive(Clone, Copy)]
pub(super) enum State {
    /// With a residual of this length.
    Searching(f64),
    Finished,
    /// Bytes cannot tell which atom would lower the error, so the signal is coded again without them.
    Stalled,
}

pub(super) struct Signals<'a, T> {
    pub coder: Omp,
    pub atoms: &'a Atoms<T>,
    pub steps: usize,
    pub pursuits: Vec<Pursuit<T>>,
    pub states: Vec<State>,
    /// At unit length.
    pub residuals: ByteRows,
    pub refit: Refit<T>,
    pub row: Vec<T>,
}

impl<'a, T: Real> Signals<'a, T> {
    pub fn new(coder: Omp, atoms: &'a Atoms<T>, steps: usize, rows: usize) -> Self {
        Self {
            coder,
            atoms,
            steps,
            pursuits: vec![Pursuit::default(); rows],
            states: Vec::new(),
            residuals: ByteRows::zeros(rows, atoms.features()),
            refit: Refit::new(atoms.features()),
            row: Vec::new(),
        }
    }

    pub fn start(&mut self, tile: &Tile<T>) {
        self.states.clear();
        for signal in 0..tile.len() {
            let wanted = self.pursuits[signal].start(&self.coder, self.steps, tile, signal);
            let state = if wanted { self.renew(tile, signal) } else { State::Finished };
            self.states.push(state);
        }
    }

    /// The signals that want more atoms, if any does.
    pub fn searching(&self) -> Option<Vec<usize>> {
        let searching = |&signal: &usize| matches!(self.states[signal], State::Searching(_));
        Some(Vec::from_iter((0..self.states.len()).filter(searching))).filter(|all| !all.is_empty())
    }

    /// Adds picked atoms to a signal's pursuit.
    pub fn advance(&mut self, tile: &Tile<T>, signal: usize, picks: &mut Vec<u32>) {
        let pursuit = &mut self.pursuits[signal];
        let before = pursuit.changes();
        let wants_more = self.refit.extend(pursuit, picks, self.atoms, tile.signals().row(signal));
        self.states[signal] = match wants_more {
            false => State::Finished,
            true if pursuit.changes() == before => State::Stalled,
            true => self.renew(tile, signal),
        };
    }

    fn renew(&mut self, tile: &Tile<T>, signal: usize) -> State {
        let Some(length) = self.pursuits[signal].residual(self.atoms, tile, &mut self.row) else {
            return State::Finished;
        };
        self.residuals.set(signal, &self.row, length.recip());
        State::Searching(length)
    }

    pub fn finish(&mut self, tile: &Tile<T>, output: &mut Output<T>) {
        for (pursuit, state) in self.pursuits.iter_mut().zip(&self.states) {
            match state {
                State::Stalled => output.push(&[], &[], false),
                _ => pursuit.finish(&self.coder, (self.atoms, tile), output),
            }
        }
    }
}
