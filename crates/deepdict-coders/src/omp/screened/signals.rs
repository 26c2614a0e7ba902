//! The pursuits of a tile, between one screening and the next.

use super::refit::{Fit, Refit};
use crate::atoms::Atoms;
use crate::bytes::ByteRows;
use crate::omp::Omp;
use crate::omp::pursuit::back_substitute;
use crate::tile::{Output, Tile};
use deepdict_core::simd::{self, Aligned};
use deepdict_core::{Real, Result, linalg};

#[derive(Clone, Copy)]
pub(super) enum State {
    /// With a residual of this length.
    Searching(f64),
    Finished,
    /// Bytes cannot tell which atom would lower the error, so the signal is coded again without them.
    Stalled,
}

pub(super) struct Signals<'a, T: Real> {
    pub coder: Omp,
    pub atoms: &'a Atoms<T>,
    pub steps: usize,
    pub fits: Vec<Fit<T>>,
    pub states: Vec<State>,
    /// At unit length.
    pub residuals: ByteRows,
    pub refit: Refit<T>,
    /// Those of a fit's rows, and their sum.
    weights: Vec<T>,
    sum: Aligned<T>,
}

impl<'a, T: Real> Signals<'a, T> {
    pub fn new(coder: Omp, atoms: &'a Atoms<T>, steps: usize, rows: usize) -> Self {
        Self {
            coder,
            atoms,
            steps,
            fits: (0..rows).map(|_| Fit::new(atoms.features())).collect(),
            states: Vec::new(),
            residuals: ByteRows::zeros(rows, atoms.features()),
            refit: Refit::default(),
            weights: Vec::new(),
            sum: simd::zeros(0),
        }
    }

    pub fn start(&mut self, tile: &Tile<T>) {
        self.states.clear();
        for signal in 0..tile.len() {
            self.fits[signal].set_signal(tile.signals().row(signal));
            let wanted = self.fits[signal].pursuit.start(&self.coder, self.steps, tile, signal);
            let state = if wanted { self.renew(signal) } else { State::Finished };
            self.states.push(state);
        }
    }

    /// The signals that want more atoms, if any does.
    pub fn searching(&self) -> Option<Vec<usize>> {
        let searching = |&signal: &usize| matches!(self.states[signal], State::Searching(_));
        Some(Vec::from_iter((0..self.states.len()).filter(searching))).filter(|all| !all.is_empty())
    }

    /// Adds picked atoms to a signal's pursuit.
    pub fn advance(&mut self, signal: usize, picks: &mut Vec<u32>) -> Result<()> {
        let fit = &mut self.fits[signal];
        let before = fit.pursuit.changes();
        self.states[signal] = match self.refit.extend(fit, picks, self.atoms)? {
            false => State::Finished,
            true if fit.pursuit.changes() == before => State::Stalled,
            true => self.renew(signal),
        };
        Ok(())
    }

    /// Rounds a signal's residual, unless nothing is left of it.
    fn renew(&mut self, signal: usize) -> State {
        let Fit { pursuit, .. } = &self.fits[signal];
        self.weights.clear();
        self.weights.push(T::one());
        self.weights.extend((0..pursuit.len()).map(|step| -pursuit.step(step).1));
        back_substitute(&pursuit.factor, &mut self.weights[1..]);
        self.fits[signal].combine(&self.weights, &mut self.sum);
        let square = linalg::dot(&self.sum, &self.sum).wide();
        if pursuit.is_small(square) {
            return State::Finished;
        }
        self.residuals.set(signal, &self.sum, square.sqrt().recip());
        State::Searching(square.sqrt())
    }

    /// The last orthonormal direction of a signal's chosen atoms.
    pub fn newest_direction(&mut self, signal: usize) -> &[T] {
        let Fit { pursuit, .. } = &self.fits[signal];
        self.weights.clear();
        self.weights.resize(pursuit.len(), T::zero());
        self.weights.push(T::one());
        back_substitute(&pursuit.factor, &mut self.weights[1..]);
        self.fits[signal].combine(&self.weights, &mut self.sum);
        &self.sum
    }

    pub fn finish(&mut self, tile: &Tile<T>, output: &mut Output<T>) {
        for (fit, state) in self.fits.iter_mut().zip(&self.states) {
            match state {
                State::Stalled => output.push(&[], &[], false),
                _ => fit.pursuit.finish(&self.coder, (self.atoms, tile), output),
            }
        }
    }
}
