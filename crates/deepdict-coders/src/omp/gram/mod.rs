//! Batch-OMP: after one product with the dictionary, pursuit needs only rows of the Gram matrix.

mod guess;
mod leap;
mod slot;

use super::{Omp, Rule};
use crate::atoms::Atoms;
use crate::tile::{Output, Tile, Worker};
use deepdict_core::simd::{self, Aligned, Kernel, Lanes};
use deepdict_core::{Real, Result};
use guess::GUESSED;
use slot::Slot;

/// With shorter rows of the Gram matrix, a guess takes as long as it saves.
const GUESS_FROM_BYTES: usize = 12 << 10;
/// With fewer lanes, the runners-up too seldom hold the next atoms, and AVX2 has too few registers.
const GUESS_FROM_LANES: usize = 16;
/// The first steps have little to read, and change the residual too much to guess the next.
const UNGUESSED_STEPS: usize = 3;

pub(super) struct FromGram<'a, T: Real> {
    coder: Omp,
    atoms: &'a Atoms<T>,
    gram: &'a [T],
    steps: usize,
    correlations: Aligned<T>,
    slots: Vec<Slot<T>>,
}

impl<'a, T: Real> FromGram<'a, T> {
    pub fn new(coder: Omp, atoms: &'a Atoms<T>, gram: &'a [T], steps: usize, rows: usize) -> Self {
        let stride = atoms.stride();
        // An atom that leaves a non-negative pursuit would undo any guess.
        let guesses = stride * size_of::<T>() >= GUESS_FROM_BYTES
            && simd::width::<T>() >= GUESS_FROM_LANES
            && !coder.nonnegative;
        // Signals that fit in the first-level cache together take turns, to overlap their waits.
        let together = ((32 << 10) / ((steps + 2) * stride * size_of::<T>())).clamp(1, 4);
        let slots = (0..together).map(|_| Slot::new(steps, stride, guesses)).collect();
        Self { coder, atoms, gram, steps, correlations: simd::zeros(rows * stride), slots }
    }
}

impl<T: Real> Worker<T> for FromGram<'_, T> {
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()> {
        self.atoms.correlate(tile.signals(), &mut self.correlations);
        T::dispatch(Pursue { worker: self, tile, output });
        Ok(())
    }
}

struct Pursue<'a, 'b, 'c, T: Real> {
    worker: &'a mut FromGram<'b, T>,
    tile: &'a Tile<'a, T>,
    output: &'a mut Output<'c, T>,
}

impl<T: Real> Kernel<T> for Pursue<'_, '_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Self { worker, tile, output } = self;
        let FromGram { coder, atoms, gram, steps, correlations, slots } = worker;
        let (stride, together) = (atoms.stride(), slots.len());
        let reduce = coder.rule == Rule::ErrorReduction;
        let groups = correlations[..tile.len() * stride].chunks_mut(together * stride);
        for (group, correlations) in groups.enumerate() {
            let slots = &mut slots[..together.min(tile.len() - group * together)];
            for (at, slot) in slots.iter_mut().enumerate() {
                if slot.pursuit.start(coder, *steps, tile, group * together + at) {
                    let correlations = &correlations[at * stride..][..stride];
                    slot.pursuit.pick_first(lanes, correlations, None);
                    slot.squares.fill(T::one());
                    if coder.nonnegative {
                        correlations.clone_into(&mut slot.first);
                    }
                }
            }
            let mut busy = true;
            while std::mem::take(&mut busy) {
                for (at, slot) in slots.iter_mut().enumerate() {
                    let Some(atom) = slot.pursuit.next else { continue };
                    let row = &gram[atom * stride..][..stride];
                    let correlations = &mut correlations[at * stride..][..stride];
                    let done = slot.pursuit.len();
                    let guessed = slot.guesses
                        && (UNGUESSED_STEPS..steps.saturating_sub(GUESSED)).contains(&done)
                        && slot.guess(lanes, coder, atom, gram, correlations);
                    match (guessed, reduce) {
                        (true, true) => slot.leap::<L, true>(lanes, gram, correlations),
                        (true, false) => slot.leap::<L, false>(lanes, gram, correlations),
                        (false, true) => slot.step::<L, true>(lanes, atom, row, correlations),
                        (false, false) => slot.step::<L, false>(lanes, atom, row, correlations),
                    }
                    busy = true;
                }
            }
            for slot in slots {
                slot.pursuit.finish(coder, (atoms, tile), output);
            }
        }
    }
}
