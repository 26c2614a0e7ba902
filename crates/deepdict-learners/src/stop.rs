//! When learning ends.

use std::fmt;

/// Left to itself, a learner stops once the objective falls by less than this share.
const LEAST_GAIN: f64 = 0.01;
/// An objective below this share of the first one has nothing left to gain.
const NEGLIGIBLE: f64 = 1e-4;
/// The passes over which the gain is measured. A planted dictionary's last atoms come in about
/// this far apart.
const PASS_WINDOW: usize = 8;
const PASSES: (usize, usize) = (20, 300);
pub(crate) const BATCHES: (usize, usize) = (100, 6400);
/// What the least batches of the default size show a small dictionary...
const SIGNALS_FOR_AN_ATOM: usize = 200;
/// ...and the passes after which a large one gains little more from the same signals.
const PASSES_IN_BATCHES: usize = 8;
/// Signals coded × atoms × features, beyond which a learner takes only its least iterations:
/// some twenty seconds of pursuit on two cores.
const MOST_WORK: f64 = 5e11;

/// Why a learner stopped. It prints as a clause for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Stop {
    /// It ran the iterations that it was given.
    Iterations,
    /// A pass changed the objective by less than the tolerance.
    Converged,
    /// With no iterations given, the objective had come to fall by less than 1%.
    Levelled,
    /// With no iterations given, it reached its own bound while the objective might still fall.
    Bound,
}

impl Stop {
    /// Whether the objective has ended the run, and not a count.
    pub(crate) fn is_early(self) -> bool {
        matches!(self, Self::Converged | Self::Levelled)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Iterations => "it ran the iterations that it was given",
            Self::Converged => "the objective had settled",
            Self::Levelled => "the objective was falling by less than 1%",
            Self::Bound => "it reached the default bound; more iterations may lower the objective",
        })
    }
}

/// The most passes by default, for this many signals × atoms × features in each.
pub(crate) fn most_passes(work: f64) -> usize {
    ((MOST_WORK / work) as usize).clamp(PASSES.0, PASSES.1)
}

/// The least mini-batches of `size` by default. A large dictionary's batches do not grow with its
/// atoms, so their number does.
pub(crate) fn least_batches(atoms: usize, size: usize, signals: usize) -> usize {
    let wanted = (SIGNALS_FOR_AN_ATOM * atoms).min(signals.saturating_mul(PASSES_IN_BATCHES));
    wanted.div_ceil(size).max(BATCHES.0)
}

/// The most mini-batches by default, for this many signals × atoms × features in each.
pub(crate) fn most_batches(least: usize, work: f64) -> usize {
    let affordable = ((MOST_WORK / work) as usize).min(BATCHES.1).max(least);
    least << (affordable / least).ilog2()
}

/// The first number of mini-batches, from `done` on, at which online learning may stop.
pub(crate) fn next_review(least: usize, done: usize) -> usize {
    least * done.div_ceil(least).next_power_of_two()
}

/// Whether a measure of each pass has stopped falling.
pub(crate) fn passes_have_levelled(history: &[f64]) -> bool {
    let done = history.len();
    done >= PASSES.0 && is_small(history[done - 1 - PASS_WINDOW] - history[done - 1], history)
}

/// Whether a measure of each mini-batch is hardly lower in the last half of the run than in the
/// quarter before. Batches differ by chance, so the gain gets the benefit of one standard error.
pub(crate) fn batches_have_levelled(history: &[f64]) -> bool {
    let done = history.len();
    // In units of the largest value, so that squares cannot overflow.
    let unit = history.iter().fold(f64::MIN_POSITIVE, |most, &value| most.max(value));
    let mean_and_variance = |values: &[f64]| {
        let count = values.len() as f64;
        let mean = values.iter().map(|value| value / unit).sum::<f64>() / count;
        let spread: f64 = values.iter().map(|value| (value / unit - mean).powi(2)).sum();
        (mean, spread / (count * count))
    };
    let (before, after) =
        (mean_and_variance(&history[done / 4..done / 2]), mean_and_variance(&history[done / 2..]));
    is_small(unit * (before.0 - after.0 + (before.1 + after.1).sqrt()), history)
}

fn is_small(gain: f64, history: &[f64]) -> bool {
    gain <= LEAST_GAIN * history[history.len() - 1].max(NEGLIGIBLE * history[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_falls_with_the_work_and_ends_on_a_review() {
        assert_eq!([1.0, 5e9, 1e15].map(most_passes), [300, 100, 20]);
        assert_eq!([1.0, 1e9, 1e15].map(|work| most_batches(100, work)), [6400, 400, 100]);
        assert_eq!([1.0, 1e15].map(|work| most_batches(300, work)), [4800, 300]);
        assert_eq!(
            [1, 100, 101, 401, 6400].map(|done| next_review(100, done)),
            [100, 100, 200, 800, 6400]
        );
    }

    #[test]
    fn batches_too_uneven_to_judge_have_not_levelled() {
        let alternating = |swing: f64| {
            Vec::from_iter((0..200).map(|at| 1e200 * (1.0 + swing * f64::from(at % 2))))
        };
        assert!(batches_have_levelled(&alternating(0.01)));
        assert!(!batches_have_levelled(&alternating(1.0)));
    }
}
