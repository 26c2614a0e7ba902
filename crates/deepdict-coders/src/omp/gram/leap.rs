//! Takes a few guessed steps in one pass over the atoms.
//!
//! A step on thousands of atoms is bound by reading their components along all earlier directions.
//! A leap reads them once, and its searches check each guess, so the atoms picked are the same.

use super::guess::{GUESSED, Guesser};
use super::slot::{Slot, ask_ahead};
use crate::omp::Omp;
use crate::scan::{WIDEST, blocks, blocks_mut, subtract};
use deepdict_core::Real;
use deepdict_core::simd::{self, Lanes};

impl<T: Real> Slot<T> {
    /// Guesses the steps from `next` on, and says whether it could.
    #[inline(always)]
    pub fn guess<L: Lanes<T>>(
        &mut self,
        lanes: L,
        coder: &Omp,
        next: usize,
        gram: &[T],
        correlations: &[T],
    ) -> bool {
        let Self { pursuit, components, steps, guesser, .. } = self;
        let (width, stride) = (4 * L::WIDTH, correlations.len());
        let row = |atom: usize| &gram[atom * stride..][..stride];
        let (mut values, mut places) = ([T::zero(); WIDEST], [0; WIDEST]);
        for (lane, &atom) in guesser.candidates.iter().enumerate() {
            simd::prefetch(&row(next)[atom]);
            values[lane] = correlations[atom];
            places[lane] = atom / width * *steps * width + atom % width;
        }
        guesser.frame.start(&values, pursuit.len() + GUESSED);
        for step in 0..pursuit.len() {
            for lane in 0..WIDEST {
                values[lane] = components[places[lane] + step * width];
            }
            guesser.frame.add_known(values);
        }
        guesser.guess(lanes, coder, next, row)
    }

    /// Takes the guessed steps, and keeps those that the searches confirm.
    #[inline(always)]
    pub fn leap<L: Lanes<T>, const REDUCE: bool>(
        &mut self,
        lanes: L,
        gram: &[T],
        correlations: &mut [T],
    ) {
        let Self { pursuit, components, squares, steps, guesser, .. } = self;
        let Guesser { steps: guessed, candidates, .. } = guesser;
        let (done, stride) = (pursuit.len(), correlations.len());
        let (mut rows, mut factors) = ([&[][..]; GUESSED], [&[][..]; GUESSED]);
        for (i, step) in guessed.iter().enumerate() {
            rows[i] = blocks::<T, L>(&gram[step.atom * stride..][..stride]);
            factors[i] = &step.factor[..];
        }
        let coordinates = guessed.each_ref().map(|step| step.coordinate());
        let mut searches = [pursuit.search(lanes); GUESSED];
        let histories = blocks_mut::<T, L>(components).chunks_exact_mut(*steps);
        let state = blocks_mut::<T, L>(correlations).iter_mut().zip(blocks_mut::<T, L>(squares));
        for (at, (history, (correlations, squares))) in histories.zip(state).enumerate() {
            let (mut along, mut weights) = ([rows[0][at]; GUESSED], factors);
            for i in 0..GUESSED {
                ask_ahead::<T, L>(rows[i], at);
                (along[i], weights[i]) = (rows[i][at], &factors[i][..done]);
            }
            let (earlier, new) = history.split_at_mut(done);
            for step in 0..done {
                for i in 0..GUESSED {
                    subtract(lanes, &mut along[i], weights[i][step], &earlier[step]);
                }
            }
            let (new, mut left, mut distances) = (&mut new[..GUESSED], *correlations, *squares);
            for i in 0..GUESSED {
                for v in 0..4 {
                    new[i][v] = lanes.mul(along[i][v], lanes.splat(factors[i][done + i]));
                }
                for later in 0..GUESSED {
                    if later > i {
                        subtract(lanes, &mut along[later], factors[later][done + i], &new[i]);
                    }
                }
                searches[i].deflate(
                    &new[i],
                    coordinates[i],
                    &mut left,
                    REDUCE.then_some(&mut distances),
                );
            }
            *correlations = left;
            if REDUCE {
                *squares = distances;
            }
        }
        for (step, search) in guessed.iter().zip(searches) {
            if pursuit.next != Some(step.atom) {
                break;
            }
            pursuit.factor.extend_from_slice(&step.factor[..pursuit.len()]);
            if pursuit.add(step.atom, step.correlation, step.pivot).is_none() {
                return;
            }
            *candidates = search.best.by_lane();
            pursuit.pick(search);
        }
        for wrong in self.pursuit.len() - done..GUESSED {
            self.undo::<L, REDUCE>(lanes, done + wrong, coordinates[wrong], correlations);
        }
    }

    /// Puts back the direction of a wrong `step`, along which the signal had this `coordinate`.
    #[inline(always)]
    fn undo<L: Lanes<T>, const REDUCE: bool>(
        &mut self,
        lanes: L,
        step: usize,
        coordinate: T,
        correlations: &mut [T],
    ) {
        let histories = blocks::<T, L>(&self.components).chunks_exact(self.steps);
        let state =
            blocks_mut::<T, L>(correlations).iter_mut().zip(blocks_mut::<T, L>(&mut self.squares));
        for (history, (correlations, squares)) in histories.zip(state) {
            let along = &history[step];
            subtract(lanes, correlations, -coordinate, along);
            if REDUCE {
                for v in 0..4 {
                    squares[v] = lanes.mul_add(along[v], along[v], squares[v]);
                }
            }
        }
    }
}
