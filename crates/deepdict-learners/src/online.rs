//! Online learning on mini-batches, of which each rank codes its share.

use crate::learner::Settings;
use crate::replace::{Candidates, Usage};
use crate::sampling::Batches;
use crate::statistics::Statistics;
use crate::{Learned, residual};
use deepdict_coders::Coder;
use deepdict_core::{
    Dictionary, Matrix, Progress, Real, Result, Signals, SparseCodes, Team, check, linalg,
};

/// Batch `t` weighs `t` to this power, so that codes from early, poor atoms fade.
const RECENCY: i32 = 4;
/// Atoms are judged once they have been used this many times on average.
const USES_TO_JUDGE: f64 = 100.0;

pub(crate) fn run<T: Real>(
    settings: &Settings,
    signals: &dyn Signals<T>,
    learned: &mut Learned<T>,
    progress: &mut dyn Progress,
) -> Result<()> {
    let (penalty, team) = (settings.coder.penalty(), &*settings.team);
    let (size, ranks) = (settings.batch.min(signals.rows()), team.size());
    check::that(size >= ranks, "batch", size, format_args!("at least the {ranks} ranks"))?;
    let mut atoms: Matrix<f64> = learned.atoms().cast();
    // Both hold this rank's part.
    let mut statistics = Statistics::new(settings.atoms, signals.columns());
    let mut usage = Usage::new(settings.atoms);
    // Batches too small to show every atom its data must be remembered for longer.
    let head_start = (2 * settings.atoms / size).saturating_sub(1) as f64 * f64::from(RECENCY);
    let batches = Batches { size, count: settings.iterations, seed: settings.seed };
    batches.for_each(signals, |pool, rows| {
        let done = learned.history.len() + 1;
        let own = pool.select(&rows[team.share(size)]);
        let codes = settings.coder.prepare(learned)?.encode(&own)?;
        statistics.add(own.view(), &codes, (done as f64 + head_start).powi(RECENCY));
        let measure = || {
            usage.add(&codes);
            let residuals = residual::residuals(own, &codes, learned.atoms());
            0.5 * linalg::norm(residuals.values()).powi(2) + penalty.of(codes.values())
        };
        let summed = statistics.summed(team)?;
        let (_, loss) = rayon::join(|| summed.sweep(&mut atoms), measure);
        let mut totals = [loss, codes.values().len() as f64, codes.unconverged.len() as f64];
        team.sum(&mut totals)?;
        let [loss, nonzeros, unconverged] = totals;

        // Atoms that come in near the end would hardly be fitted.
        let early = done < settings.iterations - settings.iterations / 4;
        let used = (settings.replace_atoms && early).then(|| usage.summed(team)).transpose()?;
        if let Some(used) = used.filter(|used| used.mean() >= USES_TO_JUDGE) {
            let wasted = used.wasted(learned.atoms(), penalty.nonnegative, true);
            if team.any(!wasted.is_empty())? {
                let (batch, codes) = (pool.select(rows), gather(&codes, size, team)?);
                let fresh =
                    Candidates::new(batch, &codes, learned.atoms()).replacements(wasted.len());
                for (&atom, fresh) in wasted.iter().zip(&fresh) {
                    statistics.forget(atom, atoms.row(atom));
                    atoms.row_mut(atom).iter_mut().zip(fresh).for_each(|(to, x)| *to = x.wide());
                }
                learned.replaced += fresh.len();
            }
            usage = Usage::new(settings.atoms);
        }
        learned.dictionary = Dictionary::new(atoms.view().cast())?;
        learned.history.push(loss / size as f64);
        learned.nonzeros += (nonzeros / size as f64 - learned.nonzeros) / done as f64;
        learned.unconverged = unconverged as usize;
        settings.report(learned, progress)
    })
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
