//! Exact pursuit with no Gram matrix, which measures only the contenders in full precision.

use super::contenders::Contenders;
use super::signals::{Signals, State};
use crate::atoms::Atoms;
use crate::bytes::ByteRows;
use crate::omp::{Omp, Rule};
use crate::scan::WIDEST;
use crate::tile::{Output, Tile, Worker};
use deepdict_core::{Real, Result};

/// Measuring an atom costs about as much as this many atoms do in a product.
const MEASURING_COST: usize = 32;

pub(in crate::omp) struct Certain<'a, T: Real> {
    signals: Signals<'a, T>,
    contenders: Contenders,
    /// Each signal's newest orthonormal direction.
    directions: ByteRows,
}

impl<'a, T: Real> Certain<'a, T> {
    /// The coder must not be non-negative, as no atom can leave what [`Contenders`] knows of a span.
    pub fn new(coder: Omp, atoms: &'a Atoms<T>, steps: usize, rows: usize) -> Self {
        Self {
            signals: Signals::new(coder, atoms, steps, rows),
            contenders: Contenders::new(rows, atoms.bytes(), coder.rule),
            directions: ByteRows::zeros(rows, atoms.features()),
        }
    }

    /// The first of a signal's best atoms, unless too many contend or one is nearly dependent.
    fn best(&mut self, signal: usize) -> Result<Option<u32>> {
        let Signals { coder, atoms, fits, states, refit, .. } = &mut self.signals;
        let (fit, list) = (&mut fits[signal], &mut self.contenders.lists[signal]);
        let State::Searching(length) = states[signal] else { return Ok(None) };
        list.retain(|(_, atom)| !fit.pursuit.atoms().contains(atom));
        list.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let (mut best, mut best_score) = (None, 0.0);
        for (at, some) in list.chunks(WIDEST).enumerate() {
            if f64::from(some[0].0) < best_score {
                break;
            }
            if at * WIDEST * MEASURING_COST > atoms.count() {
                return Ok(None);
            }
            let some = Vec::from_iter(some.iter().map(|&(_, atom)| atom));
            let frame = refit.measure(fit, &some, atoms)?;
            for (lane, &atom) in some.iter().enumerate() {
                let (correlation, pivot) = (frame.correlations[lane], frame.squares[lane]);
                let divisor = if coder.rule == Rule::ErrorReduction { pivot } else { T::one() };
                if !fit.pursuit.would_take(correlation, T::one()) {
                    continue;
                }
                if !fit.pursuit.would_take(correlation, divisor) {
                    return Ok(None);
                }
                let score = (correlation.wide() / length).powi(2) / divisor.wide();
                if score > best_score || (score == best_score && Some(atom) < best) {
                    (best, best_score) = (Some(atom), score);
                }
            }
        }
        Ok(best)
    }
}

impl<T: Real> Worker<T> for Certain<'_, T> {
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()> {
        let (atoms, mut spanned) = (self.signals.atoms, false);
        self.signals.start(tile);
        self.contenders.clear();
        while let Some(searching) = self.signals.searching() {
            let directions = spanned.then_some(&self.directions);
            self.contenders.list(atoms.bytes(), &self.signals.residuals, directions, &searching);
            spanned = self.signals.coder.rule == Rule::ErrorReduction;
            for signal in searching {
                let mut picks = Vec::from_iter(self.best(signal)?);
                self.signals.advance(signal, &mut picks)?;
                if spanned && matches!(self.signals.states[signal], State::Searching(_)) {
                    self.directions.set(signal, self.signals.newest_direction(signal), 1.0);
                }
            }
        }
        self.signals.finish(tile, output);
        Ok(())
    }
}
