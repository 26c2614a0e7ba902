//! Non-negative codes that are dense, on few atoms: coordinate descent on many signals at once.
//!
//! Strong convexity bounds each signal's gap by `‖v‖² / 2μ`, where `v` is its shortest
//! subgradient. A signal that this does not certify descends again, for longer, with others like
//! it, or else goes to the active set.

use super::Goal;
use super::active_set::ActiveSet;
use super::gram::FromGram;
use super::problem::Problem;
use crate::atoms::Atoms;
use crate::layer::{LaneSolver, Stop};
use crate::tile::{Output, Tile, Worker};
use deepdict_core::simd::{self, Aligned, Kernel, Lanes};
use deepdict_core::{Matrix, Real, Result, linalg};
use std::ops::Range;

/// Vectors of signals that descend together.
const ROWS: usize = 2;
const MOST_ATOMS: usize = 256;
const LIKELY_SWEEPS: usize = 15;
/// Enough signals for the slow ones among them to fill a group.
pub(super) const TILE_ROWS: usize = 384;
/// The active set's cost for each nonzero, in multiply-adds of a sweep.
const STEP_COST: usize = 8000;
const LEAST_CONVEXITY: f64 = 1e-3;

/// What descent needs for a dictionary that suits it.
#[derive(Clone)]
pub(super) struct Sweeper<T> {
    solver: LaneSolver<T>,
    /// A lower bound on the Gram matrix's eigenvalues.
    convexity: f64,
}

impl<T: Real> Sweeper<T> {
    pub fn new(goal: &Goal, atoms: &Atoms<T>, signals: usize) -> Option<Self> {
        let (count, features) = (atoms.count(), atoms.features());
        if !goal.penalty.nonnegative
            || goal.tolerance < 1e-8
            || count > MOST_ATOMS
            || signals < 4 * count
        {
            return None;
        }
        let mut convexity = (0..count).map(|atom| atoms.ridge(atom)).fold(1.0, f64::min);
        if count <= features.min(128) && signals >= count * count {
            let gram = atoms.gram();
            let gram = Matrix::from_fn(count, count, |i, j| gram[i * atoms.stride() + j].wide());
            let smallest = linalg::symmetric_eigen(gram.view()).ok()?.values[count - 1];
            convexity = convexity.max(smallest - count as f64 * T::epsilon().wide());
        }
        (convexity >= LEAST_CONVEXITY).then(|| {
            // Each atom's own ridge becomes one more feature.
            let mut extended = Matrix::zeros(count, features + count);
            for atom in 0..count {
                atoms.write(atom, &mut extended.row_mut(atom)[..features], None);
                extended.row_mut(atom)[features + atom] = T::of(atoms.ridge(atom).sqrt());
            }
            Self { solver: LaneSolver::new(extended.view(), 0.0), convexity }
        })
    }
}

pub(super) struct Descent<'a, T> {
    exact: FromGram<'a, T, ActiveSet<T>>,
    sweeper: Sweeper<T>,
    /// Correlations less thresholds, and codes, with signals in the lanes.
    drive: Aligned<T>,
    codes: Aligned<T>,
    /// One signal's dense codes, and the pull on each atom.
    dense: Aligned<T>,
    pulls: Aligned<T>,
    /// The tile's certified codes, and where each signal's are.
    found: (Vec<u32>, Vec<T>),
    places: Vec<Option<Range<usize>>>,
}

impl<'a, T: Real> Descent<'a, T> {
    pub fn new(exact: FromGram<'a, T, ActiveSet<T>>, sweeper: Sweeper<T>) -> Self {
        let lanes = || simd::zeros(ROWS * simd::width::<T>() * sweeper.solver.padded_atoms());
        let row = || simd::zeros(exact.atoms.stride());
        Self {
            drive: lanes(),
            codes: lanes(),
            dense: row(),
            pulls: row(),
            found: Default::default(),
            places: Vec::new(),
            exact,
            sweeper,
        }
    }

    /// Descends on a group of signals until the codes' relative error is about `share` of the
    /// tolerance's root, keeps those that are certified, and returns the sweeps that it took.
    #[inline(always)]
    fn descend<L: Lanes<T>>(
        &mut self,
        lanes: L,
        tile: &Tile<T>,
        group: &[usize],
        share: f64,
    ) -> usize {
        let (count, padded) = (self.exact.atoms.count(), self.sweeper.solver.padded_atoms());
        let place = |at: usize| (at / L::WIDTH * padded * L::WIDTH, at % L::WIDTH);
        self.drive.fill(T::zero());
        for (at, &signal) in group.iter().enumerate() {
            let (problem, (start, lane)) = (self.exact.pose(tile, signal).0, place(at));
            let lines = self.drive[start..][..count * L::WIDTH].chunks_exact_mut(L::WIDTH);
            for ((line, &correlation), &threshold) in
                lines.zip(problem.correlations).zip(problem.thresholds)
            {
                line[lane] = correlation - threshold;
            }
        }
        let tolerance = self.exact.goal.tolerance;
        let (drive, codes) = (L::vectors_mut(&mut self.drive), L::vectors_mut(&mut self.codes));
        let stop = Stop::Together(share * tolerance.sqrt());
        let effort = self.sweeper.solver.encode::<L, ROWS>(lanes, (0.0, None), stop, drive, codes);

        let (mut atoms, mut values) = ([0; MOST_ATOMS], [T::zero(); MOST_ATOMS]);
        for (at, &signal) in group.iter().enumerate() {
            let (start, lane) = place(at);
            let lines = self.codes[start..][..count * L::WIDTH].chunks_exact(L::WIDTH);
            let mut nonzeros = 0;
            for ((atom, line), dense) in (0..count as u32).zip(lines).zip(&mut self.dense[..]) {
                let (code, slot) = (line[lane], nonzeros % MOST_ATOMS);
                (atoms[slot], values[slot], *dense) = (atom, code, code);
                nonzeros += usize::from(code > T::zero());
            }
            let (atoms, values) = (&atoms[..nonzeros], &values[..nonzeros]);
            let problem = self.exact.pose(tile, signal).0;
            problem.pull(lanes, atoms, values, &mut self.pulls);
            if certified(
                lanes,
                &problem,
                &self.dense,
                &self.pulls,
                tolerance * self.sweeper.convexity,
            ) {
                self.places[signal] = Some(self.found.0.len()..self.found.0.len() + nonzeros);
                self.found.0.extend_from_slice(atoms);
                self.found.1.extend_from_slice(values);
            }
        }
        effort.sweeps
    }

    /// Whether descent is cheaper than the active set.
    fn pays(&self, sweeps: usize, nonzeros: usize) -> bool {
        nonzeros * STEP_COST > sweeps * self.exact.atoms.count().pow(2)
    }

    /// Descends on the signals from `start` for as long as it pays.
    fn descend_from(&mut self, tile: &Tile<T>, start: usize, nonzeros: usize) {
        let mut signals: Vec<usize> = (start..tile.len()).collect();
        let size = ROWS * simd::width::<T>();
        for share in [0.4, 0.03] {
            // A few signals are not worth a group of their own.
            for group in signals.chunks(size).filter(|group| 4 * group.len() > size) {
                let sweeps = T::dispatch(Descend { descent: self, tile, group, share });
                if !self.pays(sweeps, nonzeros) {
                    return;
                }
            }
            signals.retain(|&signal| self.places[signal].is_none());
        }
    }
}

/// Whether `‖v‖²` is at most `share` of twice the objective.
#[inline(always)]
fn certified<T: Real, L: Lanes<T>>(
    lanes: L,
    problem: &Problem<T>,
    codes: &[T],
    pulls: &[T],
    share: f64,
) -> bool {
    let (correlations, thresholds) =
        (L::vectors(problem.correlations), L::vectors(problem.thresholds));
    let (mut square, mut gain) = (lanes.zero(), lanes.zero());
    for (at, (&code, &pull)) in L::vectors(codes).iter().zip(L::vectors(pulls)).enumerate() {
        let net = lanes.sub(pull, thresholds[at]);
        let off =
            lanes.select(lanes.greater(code, lanes.zero()), net, lanes.max(net, lanes.zero()));
        square = lanes.mul_add(off, off, square);
        gain =
            lanes.mul_add(code, lanes.add(net, lanes.sub(correlations[at], thresholds[at])), gain);
    }
    let energy = problem.conditions.norm.powi(2);
    let twice_objective =
        energy * (T::one() - T::of(100.0) * T::epsilon()) - lanes.reduce_sum(gain);
    lanes.reduce_sum(square) <= T::of(share) * twice_objective
}

impl<T: Real> Worker<T> for Descent<'_, T> {
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()> {
        self.exact.correlate(tile);
        self.found.0.clear();
        self.found.1.clear();
        self.places = vec![None; tile.len()];
        let mut descended = false;
        for signal in 0..tile.len() {
            // The choice rests on this tile alone, so that it does not depend on the thread count.
            let nonzeros = output.codes.values().len() / signal.max(1);
            if !descended && self.pays(LIKELY_SWEEPS, nonzeros) {
                // A few signals gave the estimate, so only a clear loss stops the descent.
                self.descend_from(tile, signal, 2 * nonzeros);
                descended = true;
            }
            match self.places[signal].clone() {
                Some(place) => {
                    output.push_sorted(&self.found.0[place.clone()], &mut self.found.1[place], true)
                }
                None => self.exact.solve_one(tile, signal, output),
            }
        }
        Ok(())
    }
}

/// [`Descent::descend`] with the widest vectors.
struct Descend<'a, 'b, T> {
    descent: &'a mut Descent<'b, T>,
    tile: &'a Tile<'a, T>,
    group: &'a [usize],
    share: f64,
}

impl<T: Real> Kernel<T> for Descend<'_, '_, T> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) -> usize {
        self.descent.descend(lanes, self.tile, self.group, self.share)
    }
}
