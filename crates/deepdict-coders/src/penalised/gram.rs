//! Runs a solver on the whole dictionary's Gram matrix.

use super::Goal;
use super::problem::{Conditions, Problem, Solver, set_thresholds};
use crate::atoms::Atoms;
use crate::tile::{Output, Tile, Worker};
use deepdict_core::simd::{self, Aligned};
use deepdict_core::{Real, Result};

pub(super) struct FromGram<'a, T, S> {
    goal: Goal,
    atoms: &'a Atoms<T>,
    gram: &'a [T],
    solver: S,
    correlations: Aligned<T>,
    thresholds: Aligned<T>,
}

impl<'a, T: Real, S> FromGram<'a, T, S> {
    pub fn new(goal: Goal, atoms: &'a Atoms<T>, gram: &'a [T], rows: usize, solver: S) -> Self {
        let (correlations, thresholds) =
            (simd::zeros(rows * atoms.stride()), simd::zeros(atoms.stride()));
        Self { goal, atoms, gram, solver, correlations, thresholds }
    }
}

impl<T: Real, S: Solver<T>> Worker<T> for FromGram<'_, T, S> {
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()> {
        self.atoms.correlate(tile.signals(), &mut self.correlations);
        let rows = self.correlations.chunks_exact(self.atoms.stride()).take(tile.len());
        for (signal, correlations) in rows.enumerate() {
            set_thresholds(&mut self.thresholds, &self.goal, self.atoms, tile.scales[signal]);
            let conditions = Conditions::new(&self.goal, tile.norms[signal]);
            let (gram, thresholds) = (self.gram, &self.thresholds[..]);
            let settled =
                self.solver.solve(&Problem { gram, correlations, thresholds, conditions });
            let (atoms, codes) = self.solver.solution();
            output.push(atoms, codes, settled);
        }
        Ok(())
    }
}
