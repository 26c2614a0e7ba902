//! Runs a solver with no Gram matrix of the whole dictionary.
//!
//! Each round correlates a tile's residuals with all atoms in one matrix product. A signal that
//! some atom could still improve is then solved on its active atoms and the most promising others.

use super::Goal;
use super::problem::{Conditions, Problem, Solver, UNREACHABLE, set_thresholds};
use super::shortlist::Shortlist;
use crate::atoms::Atoms;
use crate::scan::{WIDEST, padded};
use crate::tile::{Output, Tile, Worker};
use deepdict_core::simd::{self, Aligned, Kernel, Lanes};
use deepdict_core::{Matrix, Real, Result, View, linalg};

const MOST_ROUNDS: usize = 200;

/// The size of a working set around `active` atoms. Its Gram matrix costs about as much as a
/// product with all atoms when the size is the root of their number.
fn working_size<T: Real>(atoms: &Atoms<T>, active: usize) -> usize {
    (active + (active / 2).max(atoms.count().isqrt() / 3).max(8)).next_multiple_of(WIDEST)
}

/// A signal's likely cost, counted in products with all atoms.
pub(super) fn passes<T: Real>(atoms: &Atoms<T>) -> usize {
    4 + 4 * working_size(atoms, 0).pow(2) / atoms.stride()
}

#[derive(Clone, Default)]
struct Solution<T> {
    atoms: Vec<u32>,
    codes: Vec<T>,
    settled: bool,
}

pub(super) struct Direct<'a, T, S> {
    goal: Goal,
    atoms: &'a Atoms<T>,
    solver: S,
    /// The residual of each unfinished signal.
    residuals: Matrix<T>,
    pulls: Aligned<T>,
    thresholds: Aligned<T>,
    shortlist: Shortlist<T>,
    /// The working set's atoms, and its problem's Gram matrix, correlations and thresholds.
    scratch: Aligned<T>,
}

impl<T: Real, S: Solver<T>> Worker<T> for Direct<'_, T, S> {
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()> {
        let mut solutions = vec![Solution { settled: true, ..Solution::default() }; tile.len()];
        let mut unfinished: Vec<usize> = (0..tile.len()).collect();
        self.atoms.correlate(tile.signals(), &mut self.pulls);
        for _ in 0..MOST_ROUNDS {
            let mut kept = 0;
            for (slot, signal) in std::mem::take(&mut unfinished).into_iter().enumerate() {
                let solution = &mut solutions[signal];
                if self.draw(tile, signal, slot, solution)
                    && self.improve(tile, signal, kept, solution)
                {
                    unfinished.push(signal);
                    kept += 1;
                }
            }
            if kept == 0 {
                break;
            }
            self.atoms.correlate(self.residuals.view().slice(0..kept), &mut self.pulls);
        }
        unfinished.into_iter().for_each(|signal| solutions[signal].settled = false);
        solutions.iter().for_each(|found| output.push(&found.atoms, &found.codes, found.settled));
        Ok(())
    }
}

impl<'a, T: Real, S: Solver<T>> Direct<'a, T, S> {
    pub fn new(goal: Goal, atoms: &'a Atoms<T>, rows: usize, solver: S) -> Self {
        Self {
            goal,
            atoms,
            solver,
            residuals: Matrix::zeros(rows, atoms.features()),
            pulls: simd::zeros(rows * atoms.stride()),
            thresholds: simd::zeros(atoms.stride()),
            shortlist: Shortlist::default(),
            scratch: simd::zeros(0),
        }
    }

    /// Shortlists inactive atoms from row `slot` of the pulls, and says whether one is violated.
    fn draw(&mut self, tile: &Tile<T>, signal: usize, slot: usize, solution: &Solution<T>) -> bool {
        struct Draw<'a, T> {
            shortlist: &'a mut Shortlist<T>,
            conditions: Conditions<T>,
            scores: (&'a [T], &'a [T]),
            room: usize,
        }
        impl<T: Real> Kernel<T> for Draw<'_, T> {
            type Output = ();

            #[inline(always)]
            fn run<L: Lanes<T>>(self, lanes: L) {
                let Self { shortlist, conditions, scores, room } = self;
                shortlist.draw(lanes, &conditions, scores, room, T::of(-UNREACHABLE / 2.0));
            }
        }
        set_thresholds(&mut self.thresholds, &self.goal, self.atoms, tile.scales[signal]);
        let pulls = &mut self.pulls[slot * self.atoms.stride()..][..self.atoms.stride()];
        let active = solution.atoms.len();
        let thresholds = &mut self.thresholds[..];
        // Active atoms are hidden from the draw by thresholds that they cannot reach.
        let mut hidden = vec![T::of(UNREACHABLE); active];
        let mut swap = |thresholds: &mut [T]| {
            for (&atom, other) in solution.atoms.iter().zip(&mut hidden) {
                std::mem::swap(&mut thresholds[atom as usize], other);
            }
        };
        let conditions = Conditions::new(&self.goal, tile.norms[signal]);
        let room = working_size(self.atoms, active) - active;
        swap(thresholds);
        T::dispatch(Draw {
            shortlist: &mut self.shortlist,
            conditions,
            scores: (pulls, thresholds),
            room,
        });
        swap(thresholds);
        let floor = T::of(2.0) * conditions.floor(&solution.codes);
        self.shortlist.entries.iter().any(|entry| entry.0 > floor)
    }

    /// Solves on the active and shortlisted atoms. If a new atom came in, leaves the residual in
    /// row `slot` and returns true.
    fn improve(
        &mut self,
        tile: &Tile<T>,
        signal: usize,
        slot: usize,
        solution: &mut Solution<T>,
    ) -> bool {
        let active = solution.atoms.len();
        let mut members = std::mem::take(&mut solution.atoms);
        members.extend(self.shortlist.entries.iter().map(|entry| entry.1));
        let (size, features) = (members.len(), self.atoms.features());
        let stride = padded::<T>(size);
        self.scratch.resize((size + 2) * stride + size * features, T::zero());
        let (gram, rest) = self.scratch.split_at_mut(size * stride);
        let (correlations, rest) = rest.split_at_mut(stride);
        let (thresholds, rows) = rest.split_at_mut(stride);
        correlations.fill(T::zero());
        thresholds.fill(T::of(UNREACHABLE));
        let values = tile.signals().row(signal);
        for (at, (row, &atom)) in rows.chunks_exact_mut(features).zip(&members).enumerate() {
            self.atoms.write(atom as usize, row, tile.observed(signal));
            (correlations[at], thresholds[at]) =
                (linalg::dot(row, values), self.thresholds[atom as usize]);
        }
        let Ok(rows) = View::new(size, features, rows) else { return false };
        linalg::multiply_into(&mut gram[..size * size], rows, rows.t());
        for (at, &atom) in members.iter().enumerate().rev() {
            gram.copy_within(at * size..(at + 1) * size, at * stride);
            gram[at * stride + size..(at + 1) * stride].fill(T::zero());
            gram[at * stride + at] += T::of(self.atoms.ridge(atom as usize));
        }

        let conditions = Conditions::new(&self.goal, tile.norms[signal]);
        solution.settled =
            self.solver.solve(&Problem { gram, correlations, thresholds, conditions });
        let (chosen, codes) = self.solver.solution();
        solution.atoms = chosen.iter().map(|&at| members[at as usize]).collect();
        solution.codes = codes.to_vec();
        let residual = self.residuals.row_mut(slot);
        residual.copy_from_slice(values);
        for (&at, &code) in chosen.iter().zip(codes) {
            linalg::add_scaled(residual, -code, rows.row(at as usize));
        }
        solution.settled && chosen.iter().any(|&at| at as usize >= active)
    }
}
