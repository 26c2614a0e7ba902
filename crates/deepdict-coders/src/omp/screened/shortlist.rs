//! Pursuit in rounds, each of which makes a few picks among likely atoms.

use super::likely::Likely;
use super::picks::{Picker, Round};
use super::signals::Signals;
use crate::atoms::Atoms;
use crate::omp::Omp;
use crate::tile::{Output, Tile, Worker};
use deepdict_core::{Real, Result};

/// Atoms in a list, chosen on held-out activations of a language model.
const LISTED: usize = 64;

pub(in crate::omp) struct Shortlist<'a, T: Real> {
    signals: Signals<'a, T>,
    likely: Likely,
    picker: Picker,
}

impl<'a, T: Real> Shortlist<'a, T> {
    pub fn new(coder: Omp, atoms: &'a Atoms<T>, steps: usize, rows: usize) -> Self {
        Self {
            signals: Signals::new(coder, atoms, steps, rows),
            likely: Likely::new(rows, atoms.bytes(), coder.nonnegative),
            picker: Picker::default(),
        }
    }
}

impl<T: Real> Worker<T> for Shortlist<'_, T> {
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()> {
        let Self { signals, likely, picker } = self;
        let (atoms, steps) = (signals.atoms.bytes(), signals.steps);
        // Where the product with all atoms outweighs the rest, longer lists cost little.
        let listed = LISTED.max(signals.atoms.count().isqrt());
        signals.start(tile);
        while let Some(searching) = signals.searching() {
            let lists = likely.list(atoms, (&signals.residuals, &searching), listed);
            for (at, &signal) in searching.iter().enumerate() {
                let fit = &signals.fits[signal];
                let picks = picker.pick(Round {
                    coder: &signals.coder,
                    given: signals.atoms.given.atoms(),
                    atoms,
                    list: &lists[at],
                    next_list: lists.get(at + 1).map_or(&[], Vec::as_slice),
                    residual: (&signals.residuals, signal),
                    fit,
                    left: steps - fit.pursuit.len(),
                });
                signals.advance(signal, picks)?;
            }
        }
        signals.finish(tile, output);
        Ok(())
    }
}
