//! Pursuit in rounds, each of which makes a few picks among likely atoms.

use super::likely::Likely;
use super::picks::{Picker, Round};
use super::signals::Signals;
use crate::atoms::Atoms;
use crate::omp::Omp;
use crate::scan::WIDEST;
use crate::tile::{Output, Tile, Worker};
use deepdict_core::{Real, Result};

/// The first atoms change the residual most, so the first round is the shortest.
const FIRST_PICKS: usize = 3;
/// Atoms listed for each pick of a round, chosen on held-out activations of a language model.
const LISTED_FOR_A_PICK: usize = 8;

/// The picks of the round that follows `done` of at most `steps` atoms.
fn picks_after(done: usize, steps: usize) -> usize {
    let (usual, left) = (FIRST_PICKS + done / 2, steps - done);
    // A last round of one or two picks would not repay its product.
    (if left < usual + FIRST_PICKS { left } else { usual }).min(WIDEST)
}

pub(in crate::omp) struct Shortlist<'a, T> {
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
        let listed = LISTED_FOR_A_PICK.max(signals.atoms.count().isqrt() / 8);
        signals.start(tile);
        while let Some(searching) = signals.searching() {
            let length =
                |&signal: &usize| listed * picks_after(signals.pursuits[signal].len(), steps);
            let lengths = Vec::from_iter(searching.iter().map(length));
            likely.list(atoms, (&signals.residuals, &searching), &lengths);
            let lists = &likely.lists[..searching.len()];
            for (at, &signal) in searching.iter().enumerate() {
                let pursuit = &signals.pursuits[signal];
                let picks = picker.pick(Round {
                    coder: &signals.coder,
                    given: signals.atoms.given.atoms(),
                    atoms,
                    list: &lists[at],
                    next_list: lists.get(at + 1).map_or(&[], Vec::as_slice),
                    residual: (&signals.residuals, signal),
                    pursuit,
                    picks: picks_after(pursuit.len(), steps),
                });
                signals.advance(tile, signal, picks);
            }
        }
        signals.finish(tile, output);
        Ok(())
    }
}
