//! Online learning on mini-batches, of which each rank codes its share.

use crate::learner::Settings;
use crate::missing::{self, Past};
use crate::replace::{Candidates, Usage};
use crate::sampling::Batches;
use crate::shards::Shards;
use crate::statistics::Statistics;
use crate::{Learned, Stop, residual, stop};
use deepdict_coders::Coder;
use deepdict_core::{
    Dictionary, Matrix, Progress, Real, Result, Signals, SparseCodes, Team, View, check, linalg,
};
use std::ops::ControlFlow;

/// Batch `t` weighs `t` to this power, so that codes from early, poor atoms fade.
const RECENCY: i32 = 4;
/// The power when old sums should fade sooner: with missing values, where they hold the other
/// atoms as they were, and with few atoms, where a few batches are data enough.
const MOST_RECENCY: i32 = 12;
/// With so few atoms, each power takes this many signals for each atom in a batch.
const SIGNALS_FOR_A_POWER: usize = 4;
/// Atoms are judged once they have been used this many times on average.
const USES_TO_JUDGE: f64 = 100.0;

pub(crate) fn run<T: Real>(
    settings: &Settings,
    signals: &dyn Signals<T>,
    learned: &mut Learned<T>,
    progress: &mut dyn Progress,
) -> Result<()> {
    let size = settings.batch.min(signals.rows());
    let most = settings.most_iterations(size, signals.columns());
    let (mut state, mut nonzeros) = (State::new(settings, learned.atoms(), size), Vec::new());
    Batches { size, count: most, seed: settings.seed }.for_each(signals, |pool, rows| {
        let done = learned.history.len() + 1;
        let end = settings.iterations.unwrap_or_else(|| stop::next_review(done));
        // Atoms that come in near the end would hardly be fitted.
        let early = done < end - end / 4;
        nonzeros.push(state.step(settings, learned, (pool, rows), early)?);
        settings.report(&learned.history, most, progress)?;
        if done == end
            && settings.has_levelled(stop::batches_have_levelled, &learned.history, &nonzeros)?
        {
            learned.stop = Stop::Levelled;
            return Ok(ControlFlow::Break(()));
        }
        Ok(ControlFlow::Continue(()))
    })
}

/// What is remembered of earlier batches.
enum Sums<T> {
    /// This rank's part of them.
    Complete(Statistics),
    /// Every rank has the whole, since the atoms are refitted one after another.
    Missing(Past, Shards<T>),
}

/// What online learning carries from one batch to the next.
pub(crate) struct State<T> {
    atoms: Matrix<f64>,
    sums: Sums<T>,
    /// By this rank's signals.
    usage: Usage,
    /// Added to each batch's number before it is weighed.
    head_start: f64,
    recency: i32,
}

impl<T: Real> State<T> {
    /// Starts from these atoms, for batches of about `size` signals.
    pub fn new(settings: &Settings, atoms: View<T>, size: usize) -> Self {
        let (count, features) = (atoms.rows(), atoms.columns());
        let sums = match settings.missing {
            true => Sums::Missing(Past::new(count, features), Shards::new(true)),
            false => Sums::Complete(Statistics::new(count, features)),
        };
        let afforded = (size / count / SIGNALS_FOR_A_POWER).min(MOST_RECENCY as usize) as i32;
        let recency = if settings.missing { MOST_RECENCY } else { afforded.max(RECENCY) };
        // Batches too small to show every atom its data must be remembered for longer.
        let head_start = (2 * count / size).saturating_sub(1) as f64 * f64::from(recency);
        Self { atoms: atoms.cast(), sums, usage: Usage::new(count), head_start, recency }
    }

    /// Learns from the listed rows of a matrix, and returns their mean number of nonzeros.
    pub fn step(
        &mut self,
        settings: &Settings,
        learned: &mut Learned<T>,
        (pool, rows): (View<T>, &[usize]),
        may_replace: bool,
    ) -> Result<f64> {
        let (team, size, done) = (&*settings.team, rows.len(), learned.history.len() + 1);
        let ranks = team.size();
        check::that(size >= ranks, "batch", size, format_args!("at least the {ranks} ranks"))?;
        let own = pool.select(&rows[team.share(size)]);
        let codes = settings.encode(learned, own.view())?;
        let weight = (done as f64 + self.head_start).powi(self.recency);
        let Self { atoms, sums, usage, .. } = self;
        let mut measure = |own| {
            usage.add(&codes);
            let residuals = residual::residuals(own, &codes, learned.atoms());
            0.5 * linalg::norm(residuals.values()).powi(2)
                + settings.coder.penalty().of(codes.values())
        };
        let loss = match sums {
            Sums::Complete(statistics) => {
                statistics.add(own.view(), &codes, weight);
                let summed = statistics.summed(team)?;
                rayon::join(|| summed.sweep(atoms, settings.constraint()), || measure(own)).1
            }
            Sums::Missing(past, shards) => {
                let (batch, codes) = (pool.select(rows), gather(&codes, size, team)?);
                let filled = missing::zero_filled(batch.view());
                let longest = filled.view().iter().map(linalg::norm).fold(0.0, f64::max);
                let (batch, past) = ((batch.view(), longest), Some((past, weight)));
                let (new, _) =
                    missing::update(settings, shards, batch, &codes, learned.atoms(), past);
                *atoms = new.view().cast();
                measure(own)
            }
        };
        let mut totals = [loss, codes.values().len() as f64, codes.unconverged.len() as f64];
        team.sum(&mut totals)?;
        let [loss, nonzeros, unconverged] = totals;
        if settings.replace_atoms && may_replace {
            learned.replaced += self.replace(settings, learned.atoms(), (pool, rows), &codes)?;
        }
        learned.dictionary = Dictionary::new(self.atoms.view().cast())?;
        learned.history.push(loss / size as f64);
        learned.nonzeros += (nonzeros / size as f64 - learned.nonzeros) / done as f64;
        learned.unconverged = unconverged as usize;
        Ok(nonzeros / size as f64)
    }

    /// Judges the atoms if they have been used enough, and returns how many were replaced.
    /// `codes` are those of this rank's share of the batch, on the `old` atoms.
    fn replace(
        &mut self,
        settings: &Settings,
        old: View<T>,
        (pool, rows): (View<T>, &[usize]),
        codes: &SparseCodes<T>,
    ) -> Result<usize> {
        let team = &*settings.team;
        let used = self.usage.summed(team)?;
        if used.mean() < USES_TO_JUDGE {
            return Ok(0);
        }
        self.usage = Usage::new(settings.atoms);
        let wasted = used.wasted(old, settings, true);
        if !team.any(!wasted.is_empty())? {
            return Ok(0);
        }
        let codes = gather(codes, rows.len(), team)?;
        let candidates = Candidates::new(pool.select(rows), &codes, old);
        let fresh = candidates.replacements(wasted.len(), settings.constraint());
        for (&atom, fresh) in wasted.iter().zip(&fresh) {
            match &mut self.sums {
                Sums::Complete(statistics) => statistics.forget(atom, self.atoms.row(atom)),
                Sums::Missing(past, _) => past.forget(atom),
            }
            self.atoms.row_mut(atom).iter_mut().zip(fresh).for_each(|(to, x)| *to = x.wide());
        }
        Ok(fresh.len())
    }
}

/// The codes of all a batch's `rows`. Each rank adds its share to the others' zeros.
fn gather<T: Real>(own: &SparseCodes<T>, rows: usize, team: &dyn Team) -> Result<SparseCodes<T>> {
    let (first, mut lengths) = (team.share(rows).start, vec![0.0; rows]);
    (0..own.rows()).for_each(|row| lengths[first + row] = own.row(row).0.len() as f64);
    team.sum(&mut lengths)?;
    let before = |row: usize| lengths[..row].iter().sum::<f64>() as usize;
    let mut entries = vec![[0.0; 2]; before(rows)];
    let pairs = own.indices().iter().zip(own.values());
    for (entry, (&atom, code)) in entries[before(first)..].iter_mut().zip(pairs) {
        *entry = [atom.into(), code.wide()];
    }
    team.sum(entries.as_flattened_mut())?;
    let mut entries = entries.into_iter().map(|[atom, code]| (atom as u32, T::of(code)));
    let mut all = SparseCodes::new(own.columns());
    lengths.iter().try_for_each(|&length| all.push_row(entries.by_ref().take(length as usize)))?;
    Ok(all)
}
