//! Runs a solver on the whole dictionary's Gram matrix.

use super::Goal;
use super::problem::{Conditions, Problem, Solver, set_thresholds};
use crate::atoms::Atoms;
use crate::tile::{Output, Tile, Worker};
use deepdict_core::simd::{self, Aligned};
use deepdict_core::{Real, Result};

pub(super) struct FromGram<'a, T, S> {
    pub goal: Goal,
    pub atoms: &'a Atoms<T>,
    gram: &'a [T],
    solver: S,
    correlations: Aligned<T>,
    thresholds: Aligned<T>,
    /// The signal's scale that `thresholds` were made for.
    scale: f64,
}

impl<'a, T: Real, S: Solver<T>> FromGram<'a, T, S> {
    pub fn new(goal: Goal, atoms: &'a Atoms<T>, gram: &'a [T], rows: usize, solver: S) -> Self {
        let (correlations, thresholds) =
            (simd::zeros(rows * atoms.stride()), simd::zeros(atoms.stride()));
        Self { goal, atoms, gram, solver, correlations, thresholds, scale: 0.0 }
    }

    /// Starts on a tile.
    pub fn correlate(&mut self, tile: &Tile<T>) {
        self.atoms.correlate(tile.signals(), &mut self.correlations);
    }

    /// The problem of one of the tile's signals, and the solver.
    #[inline(always)]
    pub fn pose(&mut self, tile: &Tile<T>, signal: usize) -> (Problem<'_, T>, &mut S) {
        if self.scale != tile.scales[signal] {
            self.scale = tile.scales[signal];
            set_thresholds(&mut self.thresholds, &self.goal, self.atoms, self.scale);
        }
        let stride = self.atoms.stride();
        let problem = Problem {
            gram: self.gram,
            correlations: &self.correlations[signal * stride..][..stride],
            thresholds: &self.thresholds,
            conditions: Conditions::new(&self.goal, tile.norms[signal]),
        };
        (problem, &mut self.solver)
    }

    pub fn solve_one(&mut self, tile: &Tile<T>, signal: usize, output: &mut Output<T>) {
        let (problem, solver) = self.pose(tile, signal);
        let settled = solver.solve(&problem);
        let (atoms, codes) = solver.solution();
        output.push(atoms, codes, settled);
    }
}

impl<T: Real, S: Solver<T>> Worker<T> for FromGram<'_, T, S> {
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()> {
        self.correlate(tile);
        (0..tile.len()).for_each(|signal| self.solve_one(tile, signal, output));
        Ok(())
    }
}
