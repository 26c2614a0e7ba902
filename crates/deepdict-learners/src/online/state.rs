//! What online learning carries from one batch to the next. Every rank holds the same.

use super::diagonal::Diagonal;
use super::ramp;
use crate::learner::Settings;
use crate::missing::{self, Past};
use crate::replace::{Candidates, Usage};
use crate::shards::Shards;
use crate::statistics::Statistics;
use crate::{Learned, residual};
use deepdict_coders::Coder;
use deepdict_core::{Dictionary, Matrix, Real, Result, SparseCodes, Team, View, check, linalg};

/// Batch `t` weighs `t` to this power, so that codes from early, poor atoms fade.
const RECENCY: i32 = 4;
/// The power when old sums should fade sooner: without the pairs, where they hold the other
/// atoms as they were, and with few atoms, where a few batches are data enough.
const MOST_RECENCY: i32 = 12;
/// With so few atoms, each power takes this many signals for each atom in a batch.
const SIGNALS_FOR_A_POWER: usize = 4;
/// Atoms are judged once they have been used this many times on average.
const USES_TO_JUDGE: f64 = 100.0;

/// What is remembered of earlier batches.
#[derive(Clone)]
enum Sums<T> {
    /// `AᵀA` and `AᵀX`, and the atoms before they were rounded.
    Complete(Statistics, Matrix<f64>),
    Diagonal(Diagonal<T>),
    Missing(Past, Shards<T>),
}

#[derive(Clone)]
pub(crate) struct State<T> {
    sums: Sums<T>,
    usage: Usage,
    /// Added to each batch's number before it is weighed.
    head_start: f64,
    recency: f64,
    /// The first batches, which take [fewer nonzeros](ramp).
    pub(super) ramp: f64,
    /// The share of their steps that atoms take, if only the diagonal is kept.
    pub rate: f64,
}

impl<T: Real> State<T> {
    /// Starts from these atoms, for batches of about `size` signals.
    pub fn new(settings: &Settings, atoms: View<T>, size: usize) -> Self {
        let (count, features) = (atoms.rows(), atoms.columns());
        let sums = if settings.missing {
            Sums::Missing(Past::new(count, features), Shards::new(true))
        } else if settings.is_linear() {
            Sums::Diagonal(Diagonal::new(count))
        } else {
            Sums::Complete(Statistics::new(count, features), atoms.cast())
        };
        let afforded = (size / count / SIGNALS_FOR_A_POWER).min(MOST_RECENCY as usize) as i32;
        // Batches too small to show every atom its data must be remembered for longer.
        let lacking = (2 * count / size).saturating_sub(1) as f64;
        let (recency, head_start) = match sums {
            Sums::Complete(..) => (afforded.max(RECENCY), afforded.max(RECENCY)),
            Sums::Diagonal(_) => (MOST_RECENCY, RECENCY),
            Sums::Missing(..) => (MOST_RECENCY, MOST_RECENCY),
        };
        let (recency, head_start) = (recency.into(), lacking * f64::from(head_start));
        let ramp = ramp::length(settings, size, None) as f64;
        Self { sums, usage: Usage::new(count), head_start, recency, ramp, rate: 1.0 }
    }

    /// All that a checkpoint must hold of this.
    pub fn numbers(&mut self) -> Vec<&mut [f64]> {
        let mut numbers = Vec::from(self.usage.numbers());
        numbers.extend(
            [&mut self.head_start, &mut self.recency, &mut self.ramp].map(std::slice::from_mut),
        );
        match &mut self.sums {
            Sums::Complete(Statistics { pairs, targets }, atoms) => {
                numbers.extend([pairs, targets, atoms].map(Matrix::values_mut));
            }
            Sums::Diagonal(diagonal) => numbers.push(&mut diagonal.past),
            Sums::Missing(past, _) => numbers.extend(past.numbers()),
        }
        numbers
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
        let coder = ramp::coder(settings.fast_coder(), done - 1, self.ramp as usize);
        let codes = settings.encode_by(coder, learned, own.view())?;
        self.usage.add_shares(&codes, team)?;
        let fresh = match settings.replace_atoms && may_replace {
            true => self.replacements(settings, learned.atoms(), (pool, rows), &codes)?,
            false => Vec::new(),
        };
        let time = done as f64 + self.head_start;
        let error = if let Sums::Complete(statistics, atoms) = &mut self.sums {
            statistics.add_shares(own.view(), &codes, time.powi(self.recency as i32), team)?;
            let (_, error) = rayon::join(
                || statistics.sweep(atoms, settings.constraint()),
                || linalg::norm(residual::residuals(own, &codes, learned.atoms()).values()).powi(2),
            );
            learned.dictionary = Dictionary::new(atoms.view().cast())?;
            error
        } else if ranks == 1 {
            self.refit(settings, &mut learned.dictionary, own.view(), &codes, time)?
        } else {
            // Atoms are refitted one after another, so each rank takes the whole batch.
            let (batch, codes) = (pool.select(rows), gather(&codes, size, team)?);
            self.refit(settings, &mut learned.dictionary, batch.view(), &codes, time)?
                / ranks as f64
        };
        let loss = 0.5 * error + settings.coder.penalty().of(codes.values());
        let mut totals = [loss, codes.values().len() as f64, codes.unconverged.len() as f64];
        team.sum(&mut totals)?;
        let [loss, nonzeros, unconverged] = totals;
        self.replace(&mut learned.dictionary, &fresh)?;
        learned.replaced += fresh.len();
        learned.history.push(loss / size as f64);
        let since_ramp = (done as f64 - self.ramp).max(1.0);
        learned.nonzeros += (nonzeros / size as f64 - learned.nonzeros) / since_ramp;
        learned.unconverged = unconverged as usize;
        Ok(nonzeros / size as f64)
    }

    /// Refits the atoms on a batch's residuals, and returns the squared error before.
    fn refit(
        &mut self,
        settings: &Settings,
        dictionary: &mut Dictionary<T>,
        batch: View<T>,
        codes: &SparseCodes<T>,
        time: f64,
    ) -> Result<f64> {
        match &mut self.sums {
            Sums::Complete(..) => unreachable!("complete sums need no residuals"),
            Sums::Diagonal(diagonal) => {
                let kept = (1.0 - time.recip()).powi(self.recency as i32);
                diagonal.update(settings, dictionary, (batch, codes), kept, self.rate)
            }
            Sums::Missing(past, shards) => {
                let filled = missing::zero_filled(batch);
                let longest = filled.view().iter().map(linalg::norm).fold(0.0, f64::max);
                let (batch, past) =
                    ((batch, longest), Some((past, time.powi(self.recency as i32))));
                let (new, error) =
                    missing::update(settings, shards, batch, codes, dictionary.atoms(), past);
                *dictionary = Dictionary::new(new)?;
                Ok(error)
            }
        }
    }

    /// Judges the atoms if they have been used enough, and finds new ones for those that are
    /// wasted. `codes` are those of this rank's share of the batch.
    fn replacements(
        &mut self,
        settings: &Settings,
        atoms: View<T>,
        (pool, rows): (View<T>, &[usize]),
        codes: &SparseCodes<T>,
    ) -> Result<Vec<(usize, Vec<T>)>> {
        if self.usage.mean() < USES_TO_JUDGE {
            return Ok(Vec::new());
        }
        let used = std::mem::replace(&mut self.usage, Usage::new(settings.atoms));
        let (wasted, team) = (used.wasted(atoms, settings, true), &*settings.team);
        if !team.any(!wasted.is_empty())? {
            return Ok(Vec::new());
        }
        let codes = gather(codes, rows.len(), team)?;
        let candidates = Candidates::new(pool.select(rows), &codes, atoms);
        let fresh = candidates.replacements(wasted.len(), settings.constraint());
        Ok(wasted.into_iter().zip(fresh).collect())
    }

    fn replace(&mut self, dictionary: &mut Dictionary<T>, fresh: &[(usize, Vec<T>)]) -> Result<()> {
        if fresh.is_empty() {
            return Ok(());
        }
        for (atom, fresh) in fresh {
            match &mut self.sums {
                Sums::Complete(statistics, atoms) => {
                    statistics.forget(*atom, atoms.row(*atom));
                    atoms.row_mut(*atom).iter_mut().zip(fresh).for_each(|(to, x)| *to = x.wide());
                }
                Sums::Diagonal(diagonal) => diagonal.past[*atom] = 0.0,
                Sums::Missing(past, _) => past.forget(*atom),
            }
        }
        edit(dictionary, |atoms| {
            fresh.iter().for_each(|(atom, fresh)| atoms.row_mut(*atom).copy_from_slice(fresh));
        })
    }
}

/// Changes atoms in place, since a large dictionary takes longer to copy than to update.
pub(super) fn edit<T: Real>(
    dictionary: &mut Dictionary<T>,
    change: impl FnOnce(&mut Matrix<T>),
) -> Result<()> {
    let placeholder = Dictionary::new(Matrix::zeros(1, 1))?;
    let mut atoms = std::mem::replace(dictionary, placeholder).into_matrix();
    change(&mut atoms);
    Dictionary::new(atoms).map(|changed| *dictionary = changed)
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
