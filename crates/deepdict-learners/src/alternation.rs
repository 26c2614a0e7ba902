//! The loop of MOD and K-SVD: code every signal, update the atoms, replace wasted ones.

use crate::learner::Settings;
use crate::replace::{Candidates, Usage};
use crate::statistics::Statistics;
use crate::{Learned, Method, Stop, ksvd, sampling};
use deepdict_coders::{Coder, Encoded};
use deepdict_core::{Dictionary, Error, Matrix, Progress, Real, Result, Signals, linalg, random};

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

/// For K-SVD the signals are in memory, and `longest` is the length of the longest one.
pub(crate) fn run<T: Real>(
    settings: &Settings,
    signals: &dyn Signals<T>,
    longest: f64,
    learned: &mut Learned<T>,
    progress: &mut dyn Progress,
) -> Result<()> {
    let penalty = settings.coder.penalty();
    let mut just_replaced = 0;
    for done in 1..=settings.iterations {
        let mut tally = Tally { usage: Usage::new(settings.atoms), penalty: 0.0, unconverged: 0 };
        let (atoms, error) = match signals.in_memory().filter(|_| settings.method != Method::Mod) {
            None => optimal_directions(settings, signals, learned, &mut tally)?,
            Some(signals) => {
                let codes = settings.coder.prepare(learned)?.encode(signals)?;
                tally.add(settings, &codes);
                let exact = settings.method == Method::ExactKsvd;
                ksvd::update(signals, longest, &codes, learned.atoms(), penalty, exact)
            }
        };
        let objective = (0.5 * error + tally.penalty) / signals.rows() as f64;
        let close = |last: &f64| (last - objective).abs() < settings.tolerance * last;
        let settled = just_replaced == 0 && learned.history.last().is_some_and(close);
        learned.dictionary = Dictionary::new(atoms)?;
        learned.history.push(objective);
        learned.nonzeros = tally.usage.mean() * settings.atoms as f64 / signals.rows() as f64;
        learned.unconverged = tally.unconverged;
        settings.report(learned, progress)?;
        if settings.team.any(settled)? {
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

/// The new atoms, and the squared error of the codes on the old ones. Each rank codes its share.
fn optimal_directions<T: Real>(
    settings: &Settings,
    signals: &dyn Signals<T>,
    dictionary: &Dictionary<T>,
    tally: &mut Tally,
) -> Result<(Matrix<T>, f64)> {
    let encoder = settings.coder.prepare(dictionary)?;
    let mut statistics = Statistics::new(settings.atoms, signals.columns());
    let mut energy = 0.0;
    let (team, block) = (&*settings.team, sampling::block_rows(signals, BLOCK_ROWS));
    signals.in_blocks(team.share(signals.rows()), block, |_, block| {
        let codes = encoder.encode(block)?;
        statistics.add(block, &codes, 1.0);
        let square = |signal| linalg::norm(signal).powi(2);
        energy +=
            rayon::join(|| block.iter().map(square).sum::<f64>(), || tally.add(settings, &codes)).0;
        Ok::<(), Error>(())
    })?;
    statistics.sum(team)?;
    let mut totals = [energy, tally.penalty, tally.unconverged as f64];
    team.sum(&mut totals)?;
    let [energy, penalty, unconverged] = totals;
    *tally = Tally { usage: tally.usage.summed(team)?, penalty, unconverged: unconverged as usize };
    let mut atoms = dictionary.atoms().cast();
    let error = (energy - statistics.explained(&atoms)).max(0.0);
    if tally.penalty > 0.0 {
        (0..SWEEPS.0).find(|_| statistics.sweep(&mut atoms) < SWEEPS.1);
    } else {
        statistics.solve(&mut atoms)?;
    }
    Ok((atoms.view().cast(), error))
}

/// Returns how many of the wasted atoms found a replacement. Every rank finds the same ones.
fn replace<T: Real>(
    settings: &Settings,
    signals: &dyn Signals<T>,
    wasted: &[usize],
    learned: &mut Learned<T>,
) -> Result<usize> {
    if wasted.is_empty() {
        return Ok(0);
    }
    let mut generator = random::stream(settings.seed, learned.history.len() as u64);
    // Never all the signals, or a replacement that failed would be tried again and again.
    let count = CANDIDATES.min(signals.rows().div_ceil(4)) + wasted.len();
    let mut rows = sampling::draw(signals, count, &mut generator);
    rows.truncate(count);
    let sample = sampling::select(signals, &rows)?;
    let codes = settings.coder.prepare(learned)?.encode(&sample)?;
    let fresh = Candidates::new(sample, &codes, learned.atoms()).replacements(wasted.len());
    let mut atoms = learned.dictionary.clone().into_matrix();
    wasted.iter().zip(&fresh).for_each(|(&atom, fresh)| atoms.row_mut(atom).copy_from_slice(fresh));
    learned.dictionary = Dictionary::new(atoms)?;
    Ok(fresh.len())
}
