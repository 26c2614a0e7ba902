//! One signal's pursuit from rows of the Gram matrix.

use super::guess::Guesser;
use crate::omp::pursuit::Pursuit;
use crate::scan::{Block, blocks, blocks_mut, subtract};
use deepdict_core::Real;
use deepdict_core::simd::{self, Aligned, Lanes};

/// A large Gram matrix is not in cache. Its rows are asked for this far ahead of the arithmetic, which
/// is about the latency of memory.
const BLOCKS_AHEAD: usize = 8;

/// A signal in progress.
pub(super) struct Slot<T: Real> {
    pub pursuit: Pursuit<T>,
    pub steps: usize,
    /// Every atom's component along each orthogonalised chosen atom: blocks × steps.
    pub components: Aligned<T>,
    /// Every atom's squared distance from the span of the chosen ones.
    pub squares: Aligned<T>,
    /// The correlations with the signal itself, if the pursuit may start again.
    pub first: Vec<T>,
    /// Whether each search leaves `guesser` its candidates.
    pub guesses: bool,
    pub guesser: Guesser<T>,
}

impl<T: Real> Slot<T> {
    pub fn new(steps: usize, stride: usize, guesses: bool) -> Self {
        Self {
            pursuit: Pursuit::default(),
            steps,
            components: simd::zeros(steps * stride),
            squares: simd::zeros(stride),
            first: Vec::new(),
            guesses,
            guesser: Guesser::default(),
        }
    }

    /// Adds `atom`, whose Gram row is `row`, and picks the next in the same pass.
    #[inline(always)]
    pub fn step<L: Lanes<T>, const REDUCE: bool>(
        &mut self,
        lanes: L,
        atom: usize,
        row: &[T],
        correlations: &mut [T],
    ) {
        let (pursuit, steps, width) = (&mut self.pursuit, self.steps, 4 * L::WIDTH);
        let (done, start) = (pursuit.len(), pursuit.factor.len());
        let own = &self.components[atom / width * steps * width..][..done * width];
        let mut pivot = row[atom];
        pursuit.factor.extend(own.chunks_exact(width).map(|block| {
            pivot -= block[atom % width] * block[atom % width];
            block[atom % width]
        }));
        let Some((inverse, coordinate)) = pursuit.add(atom, correlations[atom], pivot) else {
            if std::mem::take(&mut pursuit.restarted) {
                correlations.copy_from_slice(&self.first);
                self.squares.fill(T::one());
            }
            return;
        };
        let (weights, inverse) = (&pursuit.factor[start..][..done], lanes.splat(inverse));
        let mut search = pursuit.search(lanes);
        let mut components = blocks_mut::<T, L>(&mut self.components);
        let state =
            blocks_mut::<T, L>(correlations).iter_mut().zip(blocks_mut::<T, L>(&mut self.squares));
        let row = blocks::<T, L>(row);
        for (at, (block, (correlations, squares))) in row.iter().zip(state).enumerate() {
            ask_ahead::<T, L>(row, at);
            let history;
            (history, components) = components.split_at_mut(steps);
            let mut along = *block;
            for (&weight, earlier) in weights.iter().zip(&*history) {
                subtract(lanes, &mut along, weight, earlier);
            }
            for vector in &mut along {
                *vector = lanes.mul(*vector, inverse);
            }
            history[done] = along;
            search.deflate(&along, coordinate, correlations, REDUCE.then_some(squares));
        }
        if self.guesses {
            self.guesser.candidates = search.best.by_lane();
        }
        pursuit.pick(search);
    }
}

#[inline(always)]
pub(super) fn ask_ahead<T, L: Lanes<T>>(row: &[Block<T, L>], at: usize) {
    if let Some(later) = row.get(at + BLOCKS_AHEAD) {
        later.iter().for_each(simd::prefetch_once);
    }
}
