//! Online learning on mini-batches.

use crate::learner::Settings;
use crate::replace::{Candidates, Usage};
use crate::statistics::Statistics;
use crate::{Learned, residual};
use deepdict_coders::Coder;
use deepdict_core::{Dictionary, Matrix, Progress, Real, Result, View, linalg, random};

/// Batch `t` weighs `t` to this power, so that codes from early, poor atoms fade.
const RECENCY: i32 = 4;
/// Atoms are judged once they have been used this many times on average.
const USES_TO_JUDGE: f64 = 100.0;

pub(crate) fn run<T: Real>(
    settings: &Settings,
    signals: View<T>,
    learned: &mut Learned<T>,
    progress: &mut dyn Progress,
) -> Result<()> {
    let penalty = settings.coder.penalty();
    let size = settings.batch.min(signals.rows());
    let shuffle =
        |epoch| random::permutation(signals.rows(), &mut random::stream(settings.seed, epoch));
    let mut order = (1..).flat_map(shuffle);
    let mut atoms: Matrix<f64> = learned.atoms().cast();
    let mut statistics = Statistics::new(settings.atoms, signals.columns());
    let mut usage = Usage::new(settings.atoms);
    // Batches too small to show every atom its data must be remembered for longer.
    let head_start = (2 * settings.atoms / size).saturating_sub(1) as f64 * f64::from(RECENCY);
    for done in 1..=settings.iterations {
        let batch = signals.select(&Vec::from_iter(order.by_ref().take(size)));
        let codes = settings.coder.prepare(learned)?.encode(&batch)?;
        statistics.add(batch.view(), &codes, (done as f64 + head_start).powi(RECENCY));
        let measure = || {
            usage.add(&codes);
            let residuals = residual::residuals(batch.clone(), &codes, learned.atoms());
            let error = linalg::norm(residuals.values()).powi(2);
            ((0.5 * error + penalty.of(codes.values())) / size as f64, residuals)
        };
        let (_, (objective, residuals)) = rayon::join(|| statistics.sweep(&mut atoms), measure);

        // Atoms that come in near the end would hardly be fitted.
        let early = done < settings.iterations - settings.iterations / 4;
        if settings.replace_atoms && early && usage.mean() >= USES_TO_JUDGE {
            let wasted = usage.wasted(learned.atoms(), penalty.nonnegative, true);
            let (signals, residuals) = (batch.view(), residuals.view());
            let candidates =
                Candidates { signals, codes: &codes, residuals, atoms: learned.atoms() };
            let fresh = candidates.replacements(wasted.len());
            for (&atom, fresh) in wasted.iter().zip(&fresh) {
                statistics.forget(atom, atoms.row(atom));
                atoms.row_mut(atom).iter_mut().zip(fresh).for_each(|(to, from)| *to = from.wide());
            }
            learned.replaced += fresh.len();
            usage = Usage::new(settings.atoms);
        }
        learned.dictionary = Dictionary::new(atoms.view().cast())?;
        learned.history.push(objective);
        learned.nonzeros +=
            (codes.values().len() as f64 / size as f64 - learned.nonzeros) / done as f64;
        learned.unconverged = codes.unconverged.len();
        progress.report("learning", done, settings.iterations, Some(objective))?;
    }
    Ok(())
}
