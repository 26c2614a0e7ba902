//! The loop of MOD and K-SVD: code every signal, update the atoms, replace wasted ones.

use crate::learner::Settings;
use crate::replace::{Candidates, Usage};
use crate::statistics::Statistics;
use crate::{Learned, Method, Stop, ksvd, residual};
use deepdict_coders::{Coder, Encoded};
use deepdict_core::{Dictionary, Matrix, Progress, Real, Result, View, linalg, random};

/// Signals that MOD codes at a time.
const BLOCK_ROWS: usize = 16_384;
/// The most signals among which replacements are sought, besides one for each wasted atom.
const CANDIDATES: usize = 2048;
/// Passes that an atom drawn on trial gets to prove itself.
const TRIAL: usize = 4;
/// Coordinate descent on unit atoms ends at this many sweeps, or at a move this short.
const SWEEPS: (usize, f64) = (20, 1e-4);

/// What a pass learns about the codes.
struct Tally {
    usage: Usage,
    penalty: f64,
    unconverged: usize,
}

impl Tally {
    fn add<T: Real>(&mut self, settings: &Settings, codes: &Encoded<T>) {
        self.usage.add(codes);
        self.penalty += settings.coder.penalty().of(codes.values());
        self.unconverged += codes.unconverged.len();
    }
}

/// `longest` is the length of the longest signal.
pub(crate) fn run<T: Real>(
    settings: &Settings,
    signals: View<T>,
    longest: f64,
    learned: &mut Learned<T>,
    progress: &mut dyn Progress,
) -> Result<()> {
    let penalty = settings.coder.penalty();
    let mut just_replaced = 0;
    for done in 1..=settings.iterations {
        let mut tally = Tally { usage: Usage::new(settings.atoms), penalty: 0.0, unconverged: 0 };
        let (atoms, error) = if settings.method == Method::Mod {
            optimal_directions(settings, signals, learned, &mut tally)?
        } else {
            let codes = settings.coder.prepare(learned)?.encode(signals)?;
            tally.add(settings, &codes);
            let exact = settings.method == Method::ExactKsvd;
            ksvd::update(signals, longest, &codes, learned.atoms(), penalty, exact)
        };
        let objective = (0.5 * error + tally.penalty) / signals.rows() as f64;
        let close = |last: &f64| (last - objective).abs() < settings.tolerance * last;
        let settled = just_replaced == 0 && learned.history.last().is_some_and(close);
        learned.dictionary = Dictionary::new(atoms)?;
        learned.history.push(objective);
        learned.nonzeros = tally.usage.mean() * settings.atoms as f64 / signals.rows() as f64;
        learned.unconverged = tally.unconverged;
        progress.report("learning", done, settings.iterations, Some(objective))?;
        if settled {
            learned.stop = Stop::Converged;
            break;
        }
        // An atom that came in after the last pass would never be fitted.
        if settings.replace_atoms && done < settings.iterations {
            let explore = done % TRIAL == 0 && done + 2 * TRIAL <= settings.iterations;
            let wasted = tally.usage.wasted(learned.atoms(), penalty.nonnegative, explore);
            just_replaced = replace(settings, signals, &wasted, learned)?;
            learned.replaced += just_replaced;
        }
    }
    Ok(())
}

/// The new atoms, and the squared error of the codes on the old ones.
fn optimal_directions<T: Real>(
    settings: &Settings,
    signals: View<T>,
    dictionary: &Dictionary<T>,
    tally: &mut Tally,
) -> Result<(Matrix<T>, f64)> {
    let encoder = settings.coder.prepare(dictionary)?;
    let mut statistics = Statistics::new(settings.atoms, signals.columns());
    let mut energy = 0.0;
    for first in (0..signals.rows()).step_by(BLOCK_ROWS) {
        let block = signals.slice(first..first + BLOCK_ROWS);
        let codes = encoder.encode(block)?;
        statistics.add(block, &codes, 1.0);
        let square = |signal| linalg::norm(signal).powi(2);
        energy +=
            rayon::join(|| block.iter().map(square).sum::<f64>(), || tally.add(settings, &codes)).0;
    }
    let mut atoms = dictionary.atoms().cast();
    let error = (energy - statistics.explained(&atoms)).max(0.0);
    if tally.penalty > 0.0 {
        (0..SWEEPS.0).find(|_| statistics.sweep(&mut atoms) < SWEEPS.1);
    } else {
        statistics.solve(&mut atoms)?;
    }
    Ok((atoms.view().cast(), error))
}

/// Returns how many of the wasted atoms found a replacement.
fn replace<T: Real>(
    settings: &Settings,
    signals: View<T>,
    wasted: &[usize],
    learned: &mut Learned<T>,
) -> Result<usize> {
    if wasted.is_empty() {
        return Ok(0);
    }
    let mut generator = random::stream(settings.seed, learned.history.len() as u64);
    let mut rows = random::permutation(signals.rows(), &mut generator);
    // Never all the signals, or a replacement that failed would be tried again and again.
    rows.truncate(CANDIDATES.min(signals.rows().div_ceil(4)) + wasted.len());
    let sample = signals.select(&rows);
    let codes = settings.coder.prepare(learned)?.encode(&sample)?;
    let residuals = residual::residuals(sample.clone(), &codes, learned.atoms());
    let (signals, residuals) = (sample.view(), residuals.view());
    let candidates = Candidates { signals, codes: &codes, residuals, atoms: learned.atoms() };
    let fresh = candidates.replacements(wasted.len());
    let mut atoms = learned.dictionary.clone().into_matrix();
    wasted.iter().zip(&fresh).for_each(|(&atom, fresh)| atoms.row_mut(atom).copy_from_slice(fresh));
    learned.dictionary = Dictionary::new(atoms)?;
    Ok(fresh.len())
}
