//! Pursuit with no Gram matrix. A tile's signals advance together, one matrix product a step.

use super::pursuit::Pursuit;
use super::{Omp, Rule};
use crate::atoms::Atoms;
use crate::batch::keep_observed;
use crate::scan::{WIDEST, blocks, blocks_mut, combine, inner, subtract};
use crate::tile::{Output, Tile, Worker};
use deepdict_core::simd::{self, Aligned, Kernel, Lanes};
use deepdict_core::{Matrix, Real, Result};

pub(super) struct Direct<'a, T> {
    coder: Omp,
    atoms: &'a Atoms<T>,
    steps: usize,
    /// Each signal's pursuit, and its chosen atoms after orthonormalisation.
    signals: Vec<(Pursuit<T>, Vec<T>)>,
    correlations: Aligned<T>,
    /// The squared lengths that divide the scores; empty where they would all stay 1.
    squares: Aligned<T>,
    /// `correlations` and `squares` before any step, if pursuits may start again.
    first: (Vec<T>, Vec<T>),
    /// The newest orthonormal atom of each unfinished signal.
    directions: Matrix<T>,
    /// Every atom's component along each of the directions.
    components: Aligned<T>,
    scratch: Aligned<T>,
}

impl<'a, T: Real> Direct<'a, T> {
    pub fn new(coder: Omp, atoms: &'a Atoms<T>, steps: usize, rows: usize) -> Self {
        Self {
            coder,
            atoms,
            steps,
            signals: vec![Default::default(); rows],
            correlations: simd::zeros(rows * atoms.stride()),
            squares: simd::zeros(0),
            first: Default::default(),
            directions: Matrix::zeros(rows, atoms.features()),
            components: simd::zeros(rows * atoms.stride()),
            scratch: simd::zeros(2 * atoms.features().next_multiple_of(WIDEST) + steps),
        }
    }

    /// Sets `squares` to the squared length of each atom's observed part.
    fn measure_atoms(&mut self, tile: &Tile<T>) {
        let stride = self.atoms.stride();
        self.squares.clear();
        if tile.observed(0).is_some() || self.coder.rule == Rule::ErrorReduction {
            self.squares.resize(tile.len() * stride, T::one());
        }
        if tile.observed(0).is_some() {
            for signal in 0..tile.len() {
                self.directions.row_mut(signal).fill(T::one());
                keep_observed(self.directions.row_mut(signal), tile.observed(signal));
            }
            let masks = self.directions.view().slice(0..tile.len());
            self.atoms.squares().multiply(masks, &mut self.squares);
        }
    }

    /// Adds a signal's next atom. If it wants another, leaves the new orthonormal atom in row
    /// `slot` of `directions` and returns the signal's coordinate along it.
    fn add(&mut self, tile: &Tile<T>, signal: usize, slot: usize) -> Option<T> {
        let (pursuit, basis) = &mut self.signals[signal];
        let (atom, direction) = (pursuit.next?, self.directions.row_mut(slot));
        self.atoms.write(atom, direction, tile.observed(signal));
        let start = pursuit.factor.len();
        pursuit.factor.resize(start + pursuit.len(), T::zero());
        let pivot = T::dispatch(Orthogonalise {
            direction,
            basis,
            components: &mut pursuit.factor[start..],
            scratch: &mut self.scratch,
        });
        let correlation = self.correlations[signal * self.atoms.stride() + atom];
        let (inverse, coordinate) = pursuit.add(atom, correlation, pivot)?;
        direction.iter_mut().for_each(|value| *value *= inverse);
        basis.extend_from_slice(direction);
        basis.resize(basis.len().next_multiple_of(WIDEST), T::zero());
        Some(coordinate)
    }

    /// If an atom has just left a signal's pursuit, undoes all its steps and says so.
    fn restart(&mut self, signal: usize) -> bool {
        let (pursuit, basis) = &mut self.signals[signal];
        if !std::mem::take(&mut pursuit.restarted) {
            return false;
        }
        basis.clear();
        let row = signal * self.atoms.stride()..(signal + 1) * self.atoms.stride();
        self.correlations[row.clone()].copy_from_slice(&self.first.0[row.clone()]);
        if let Some(squares) = self.squares.get_mut(row.clone()) {
            squares.copy_from_slice(&self.first.1[row]);
        }
        true
    }

    fn pick(&mut self, signal: usize, removed: Option<(usize, T)>) {
        let stride = self.atoms.stride();
        let row = |at: usize| at * stride..(at + 1) * stride;
        T::dispatch(Pick {
            pursuit: &mut self.signals[signal].0,
            correlations: &mut self.correlations[row(signal)],
            squares: self.squares.get_mut(row(signal)),
            removed: removed.map(|(slot, coordinate)| (&self.components[row(slot)], coordinate)),
            rule: self.coder.rule,
        });
    }
}

impl<T: Real> Worker<T> for Direct<'_, T> {
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()> {
        self.atoms.correlate(tile.signals(), &mut self.correlations);
        self.measure_atoms(tile);
        if self.coder.nonnegative {
            self.correlations[..].clone_into(&mut self.first.0);
            self.squares[..].clone_into(&mut self.first.1);
        }
        for signal in 0..tile.len() {
            let (pursuit, basis) = &mut self.signals[signal];
            basis.clear();
            if pursuit.start(&self.coder, self.steps, tile, signal) {
                self.pick(signal, None);
            }
        }
        loop {
            let mut unfinished = Vec::new();
            for signal in 0..tile.len() {
                let mut coordinate = self.add(tile, signal, unfinished.len());
                while self.restart(signal) {
                    coordinate = self.add(tile, signal, unfinished.len());
                }
                unfinished.extend(coordinate.map(|coordinate| (signal, coordinate)));
            }
            if unfinished.is_empty() {
                break;
            }
            let directions = self.directions.view().slice(0..unfinished.len());
            self.atoms.correlate(directions, &mut self.components);
            for (slot, (signal, coordinate)) in unfinished.into_iter().enumerate() {
                self.pick(signal, Some((slot, coordinate)));
            }
        }
        for (pursuit, _) in &mut self.signals[..tile.len()] {
            pursuit.finish(&self.coder, (self.atoms, tile), output);
        }
        Ok(())
    }
}

/// Removes from `direction` its `components` along a basis, and returns its squared length.
struct Orthogonalise<'a, T> {
    direction: &'a mut [T],
    /// Orthonormal rows, padded to whole vectors.
    basis: &'a [T],
    components: &'a mut [T],
    scratch: &'a mut [T],
}

impl<T: Real> Kernel<T> for Orthogonalise<'_, T> {
    type Output = T;

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) -> T {
        let span = self.direction.len().next_multiple_of(WIDEST);
        let (rest, scratch) = self.scratch.split_at_mut(span);
        let (projection, weights) = scratch.split_at_mut(span);
        let weights = &mut weights[..self.components.len()];
        rest[..self.direction.len()].copy_from_slice(self.direction);
        let mut square = inner(lanes, rest, rest);
        // Classical Gram–Schmidt, once more if most of the vector cancelled.
        for _ in 0..2 {
            for (at, earlier) in self.basis.chunks_exact(span).enumerate() {
                weights[at] = inner(lanes, rest, earlier);
                self.components[at] += weights[at];
            }
            if !weights.is_empty() {
                combine(lanes, projection, weights, self.basis, span);
                rest.iter_mut().zip(&*projection).for_each(|(value, &along)| *value -= along);
            }
            let before = std::mem::replace(&mut square, inner(lanes, rest, rest));
            if square > T::of(0.25) * before {
                break;
            }
        }
        self.direction.copy_from_slice(&rest[..self.direction.len()]);
        square
    }
}

/// Picks a signal's next atom, after removing the newest direction if there is one.
struct Pick<'a, T> {
    pursuit: &'a mut Pursuit<T>,
    correlations: &'a mut [T],
    squares: Option<&'a mut [T]>,
    removed: Option<(&'a [T], T)>,
    rule: Rule,
}

impl<T: Real> Kernel<T> for Pick<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Some((along, coordinate)) = self.removed else {
            return self.pursuit.pick_first(lanes, self.correlations, self.squares.as_deref());
        };
        let mut search = self.pursuit.search(lanes);
        let mut squares = blocks_mut::<T, L>(self.squares.unwrap_or_default()).iter_mut();
        for (block, along) in
            blocks_mut::<T, L>(self.correlations).iter_mut().zip(blocks::<T, L>(along))
        {
            if self.rule == Rule::ErrorReduction {
                search.deflate(along, coordinate, block, squares.next());
            } else {
                subtract(lanes, block, coordinate, along);
                search.offer(block, squares.next().as_deref());
            }
        }
        self.pursuit.pick(search);
    }
}
