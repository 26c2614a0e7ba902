//! scikit-learn's `MiniBatchDictionaryLearning`: online learning, under its rules for stopping.

use super::Learning;
use crate::learners::Incremental;
use crate::{Matrix, Online, Progress, Real, Result, View};
use deepdict_core::{check, random};

/// scikit-learn judges no step before this many, or before a whole pass if that is fewer. We always
/// wait this long for a new low, since earlier one lucky batch would often end the run.
const UNJUDGED_STEPS: usize = 100;
/// Steps in which an atom that was drawn again gets fitted, before learning may stop.
const SETTLING_STEPS: usize = 10;

/// How the signals are fed, and when that ends.
#[derive(Clone, Copy, Debug)]
pub struct MiniBatch {
    /// The most passes over the signals.
    pub passes: usize,
    /// Signals in a step.
    pub size: usize,
    /// Whether each pass takes the signals in a new order.
    pub shuffle: bool,
    /// Stops once a step moves the dictionary by at most this, in Frobenius norm over the number
    /// of atoms. 0 turns that off.
    pub tolerance: f64,
    /// Stops after so many steps in a row without a new low of the smoothed objective, but not
    /// within the first hundred.
    pub patience: Option<usize>,
}

/// Online learning so far.
#[derive(Clone, Debug)]
pub struct Streamed<T> {
    /// Atoms × features.
    pub atoms: Matrix<T>,
    /// The batches taken.
    pub steps: usize,
    /// Whether every code was zero, so that nothing was learned.
    pub is_idle: bool,
    /// What [`Learning::step`] goes on from. It is empty before the first step.
    pub state: Vec<u8>,
}

impl Learning {
    /// Learns from mini-batches of the signals.
    pub fn fit_batches<T: Real>(
        &self,
        signals: View<T>,
        batches: MiniBatch,
        progress: &mut dyn Progress,
    ) -> Result<Streamed<T>> {
        check::that(batches.size > 0, "batch_size", 0, "at least 1")?;
        if batches.passes == 0 {
            let atoms = self.untouched(signals)?;
            return Ok(Streamed { atoms, steps: 0, is_idle: false, state: Vec::new() });
        }
        let (mut before, rows) = (self.first_atoms(signals)?, signals.rows());
        let mut learning = self.online(signals)?.start(&before).begin();
        let most = batches.passes.saturating_mul(rows.div_ceil(batches.size));
        let mut rule = StopRule::new(batches, rows);
        let (mut ending, mut replaced, mut settled_at) = (Ending::at(most), 0, 0);
        let has_rate = learning.has_rate();
        'passes: for pass in 1..=batches.passes {
            let order = match batches.shuffle {
                true => random::permutation(rows, &mut random::stream(self.seed, pass as u64)),
                false => (0..rows).collect(),
            };
            for batch in order.chunks(batches.size) {
                let learned = learning.step(&signals.select(batch))?;
                let (done, cost) = (learned.history.len(), learned.history.last().copied());
                progress.report("learning", done, most, cost)?;
                if learned.replaced > replaced {
                    (replaced, settled_at) = (learned.replaced, done + SETTLING_STEPS);
                }
                let moved = || distance(learned.atoms(), before.atoms()) / before.size() as f64;
                if !ending.is_early && rule.is_met(done, batch.len(), cost.unwrap_or(0.0), moved) {
                    // Steps that are to shrink to nothing need some room for that.
                    let last = if has_rate { done + done / 2 } else { done };
                    ending.bring_forward(done, last.max(settled_at));
                }
                if done >= ending.last {
                    break 'passes;
                }
                before = learned.dictionary.clone();
                learning.replace_atoms(!ending.is_early && done < most - most / 4);
                learning.rate(ending.rate_after(done))?;
            }
        }
        streamed(&learning)
    }

    /// Learns from one more batch, going on from a [`Streamed::state`].
    pub fn step<T: Real>(&self, state: &[u8], batch: View<T>) -> Result<Streamed<T>> {
        let online = self.online(batch)?;
        let mut learning = if state.is_empty() { online.begin() } else { online.resume(state)? };
        learning.step(batch)?;
        streamed(&learning)
    }

    fn online<T: Real>(&self, signals: View<T>) -> Result<Online> {
        let features = signals.columns();
        self.adjust(Online::new(self.atoms.unwrap_or(features), self.coder(features)?), features)
    }
}

fn streamed<T: Real>(learning: &Incremental<T>) -> Result<Streamed<T>> {
    let learned = learning.learned().ok_or(deepdict_core::Error::Empty { what: "signals" })?;
    Ok(Streamed {
        atoms: learned.atoms().cast(),
        steps: learned.history.len(),
        is_idle: learned.nonzeros == 0.0,
        state: learning.to_bytes().unwrap_or_default(),
    })
}

fn distance<T: Real>(a: View<T>, b: View<T>) -> f64 {
    let squares = a.values().iter().zip(b.values()).map(|(a, b)| (a.wide() - b.wide()).powi(2));
    squares.sum::<f64>().sqrt()
}

/// The last step, and the one after which steps shrink towards it.
struct Ending {
    slowing: usize,
    last: usize,
    is_early: bool,
}

impl Ending {
    fn at(last: usize) -> Self {
        Self { slowing: (last / 2).max(SETTLING_STEPS), last, is_early: false }
    }

    fn bring_forward(&mut self, done: usize, last: usize) {
        *self = Self { slowing: self.slowing.min(done), last: self.last.min(last), is_early: true };
    }

    fn rate_after(&self, done: usize) -> f64 {
        let shrinking = self.last.saturating_sub(self.slowing) + 1;
        ((self.last - done) as f64 / shrinking as f64).min(1.0)
    }
}

struct StopRule {
    batches: MiniBatch,
    signals: usize,
    /// The objective, averaged over about a pass.
    smoothed: Option<f64>,
    lowest: f64,
    steps_above_lowest: usize,
}

impl StopRule {
    fn new(batches: MiniBatch, signals: usize) -> Self {
        Self { batches, signals, smoothed: None, lowest: f64::INFINITY, steps_above_lowest: 0 }
    }

    /// Takes the mean `cost` of the `rows` signals in step number `done`.
    fn is_met(&mut self, done: usize, rows: usize, cost: f64, moved: impl Fn() -> f64) -> bool {
        let MiniBatch { size, tolerance, patience, .. } = self.batches;
        if done <= UNJUDGED_STEPS.min((self.signals / size).max(1)) {
            return false;
        }
        let share = rows as f64 / (self.signals + 1) as f64;
        let smoothed = self.smoothed.map_or(cost, |old| old + share * (cost - old));
        self.steps_above_lowest =
            if smoothed < self.lowest { 0 } else { self.steps_above_lowest + 1 };
        (self.smoothed, self.lowest) = (Some(smoothed), self.lowest.min(smoothed));
        patience.is_some_and(|most| done > UNJUDGED_STEPS && self.steps_above_lowest >= most)
            || (tolerance > 0.0 && moved() <= tolerance)
    }
}
