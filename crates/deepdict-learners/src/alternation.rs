//! The loop of MOD and K-SVD: code every signal, update the atoms, replace wasted ones.

use crate::learner::Settings;
use crate::replace::{Candidates, Usage};
use crate::shards::Shards;
use crate::statistics::Statistics;
use crate::watch::Watch;
use crate::{Learned, Method, Stop, checked, ksvd, missing, sampling, stop};
use deepdict_coders::{Coder, Encoded};
use deepdict_core::{Dictionary, Error, Matrix, Real, Result, Signals, linalg, random};

/// Signals that MOD codes at a time.
const BLOCK_ROWS: usize = 16_384;
/// The most signals among which replacements are sought, besides one for each wasted atom.
const CANDIDATES: usize = 2048;
/// Passes that an atom drawn on trial gets to prove itself.
const TRIAL: usize = 4;
/// Coordinate descent on the atoms ends at this many sweeps, or at a move this short.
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

/// For K-SVD and missing values the signals are in memory.
pub(crate) fn run<T: Real>(
    settings: &Settings,
    signals: &dyn Signals<T>,
    learned: &mut Learned<T>,
    watch: &mut Watch<T>,
) -> Result<()> {
    let work = settings.work(signals.rows(), signals);
    let most = settings.iterations.unwrap_or_else(|| stop::most_passes(work));
    // Codes that add up to 1 cannot be refitted one at a time, and without that K-SVD is MOD.
    let by_sums = settings.method == Method::Mod || !settings.constraint().unit;
    let in_memory = signals.in_memory().filter(|_| settings.missing || !by_sums);
    let longest = in_memory.map_or(0.0, |signals| checked::longest(signals, settings.missing));
    let (mut shards, mut nonzeros, mut just_replaced) =
        (Shards::new(settings.missing), Vec::new(), [0.0]);
    // Kept from pass to pass, since fresh memory costs a fault a page.
    let mut statistics = None;
    watch.resume(learned, &mut nonzeros, vec![&mut just_replaced])?;
    while learned.history.len() < most && !learned.stop.is_early() {
        let done = learned.history.len() + 1;
        let mut tally = Tally { usage: Usage::new(settings.atoms), penalty: 0.0, unconverged: 0 };
        let (atoms, error) = match in_memory {
            None => {
                let new = || Statistics::new(settings.atoms, signals.columns());
                optimal_directions(
                    settings,
                    signals,
                    learned,
                    statistics.get_or_insert_with(new),
                    &mut tally,
                )?
            }
            Some(signals) => {
                let codes = settings.encode(learned, signals)?;
                tally.add(settings, &codes);
                let (signals, atoms) = ((signals, longest), learned.atoms());
                match settings.missing {
                    true => missing::update(settings, &mut shards, signals, &codes, atoms, None),
                    false => ksvd::update(settings, &mut shards, signals, &codes, atoms),
                }
            }
        };
        let objective = (0.5 * error + tally.penalty) / signals.rows() as f64;
        let close = |last: &f64| (last - objective).abs() < settings.tolerance * last;
        // New atoms get two trials to change something. Spare ones would be replaced for ever.
        let steady = learned.history.iter().rev().take_while(|&earlier| close(earlier)).count();
        let settled = steady >= if just_replaced == [0.0] { 1 } else { 2 * TRIAL };
        learned.dictionary = Dictionary::new(atoms)?;
        learned.history.push(objective);
        learned.nonzeros = tally.usage.mean() * settings.atoms as f64 / signals.rows() as f64;
        learned.unconverged = tally.unconverged;
        nonzeros.push(learned.nonzeros);
        learned.check_fitted(settings.coder)?;
        // An atom that is on trial gets all its passes.
        let between_trials = done.is_multiple_of(TRIAL);
        if settings.team.any(settled)? {
            learned.stop = Stop::Converged;
        } else if between_trials
            && settings.has_levelled(stop::passes_have_levelled, &learned.history, &nonzeros)?
        {
            learned.stop = Stop::Levelled;
        } else if settings.replace_atoms && done < most {
            // An atom that came in after the last pass would never be fitted.
            let explore = between_trials && done + 2 * TRIAL <= most;
            let wasted = tally.usage.wasted(learned.atoms(), settings, explore);
            let replaced = replace(settings, signals, &wasted, learned)?;
            just_replaced = [replaced as f64];
            learned.replaced += replaced;
        }
        watch.after_iteration(most, learned, &nonzeros, vec![&mut just_replaced])?;
    }
    Ok(())
}

/// The new atoms, and the squared error of the codes on the old ones. Each rank codes its share.
fn optimal_directions<T: Real>(
    settings: &Settings,
    signals: &dyn Signals<T>,
    dictionary: &Dictionary<T>,
    statistics: &mut Statistics,
    tally: &mut Tally,
) -> Result<(Matrix<T>, f64)> {
    let encoder = settings.coder.prepare(dictionary)?;
    statistics.clear();
    let mut energy = 0.0;
    let (team, block) = (&*settings.team, sampling::block_rows(signals, BLOCK_ROWS));
    signals.in_blocks(team.share(signals.rows()), block, |_, block| {
        let codes = encoder.encode(block)?;
        statistics.add(block, &codes, 1.0);
        energy += rayon::join(
            || block.iter().map(|signal| linalg::norm(signal).powi(2)).sum::<f64>(),
            || tally.add(settings, &codes),
        )
        .0;
        Ok::<(), Error>(())
    })?;
    statistics.sum(team)?;
    let mut totals = [energy, tally.penalty, tally.unconverged as f64];
    team.sum(&mut totals)?;
    let [energy, penalty, unconverged] = totals;
    (tally.penalty, tally.unconverged) = (penalty, unconverged as usize);
    tally.usage.sum(team)?;
    let mut atoms = dictionary.atoms().cast();
    let descent = statistics.descent(&atoms);
    let error = (energy - statistics.explained(&atoms, &descent)).max(0.0);
    let constraint = settings.constraint();
    if constraint.nonnegative || (constraint.unit && tally.penalty > 0.0) {
        (0..SWEEPS.0).find(|_| statistics.sweep(&mut atoms, constraint) < SWEEPS.1);
    } else {
        statistics.solve(&mut atoms, descent, constraint)?;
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
    let codes = settings.encode(learned, sample.view())?;
    let fresh = Candidates::new(sample, &codes, learned.atoms())
        .replacements(wasted.len(), settings.constraint());
    let mut atoms = learned.dictionary.clone().into_matrix();
    wasted.iter().zip(&fresh).for_each(|(&atom, fresh)| atoms.row_mut(atom).copy_from_slice(fresh));
    learned.dictionary = Dictionary::new(atoms)?;
    Ok(fresh.len())
}
