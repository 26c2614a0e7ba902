//! The attacks of Table 5, and how long they run.

use super::{Arena, fooling_rates};
use crate::bench::Bench;
use crate::data::first;
use crate::options::Budget;
use crate::trained::Trained;
use anyhow::Result;
use deepdict_core::Source;
use deepdict_data::Dataset;
use deepdict_network::attack::{DeepFool, Search, Universal};

/// A smaller rise in the fooling rate counts as none: it is the standard error on 2,000 images.
pub const LEVEL: f64 = 0.01;
/// On MNIST, ρ is sought among this many multiples of one hundredth.
const HUNDREDTHS: u32 = 64;

/// What a search for a perturbation ended with.
pub struct Attack {
    pub vector: Vec<f32>,
    /// Of the longest run that was tried.
    pub steps: usize,
}

/// Fits perturbations on most of the training images, and judges them on the others.
pub struct Attacker<'a> {
    bench: &'a Bench,
    arena: &'a Arena,
    fitted_on: Dataset,
    judged_on: Dataset,
}

/// The paper's attack and the ascent, at their first lengths.
pub fn searches(bench: &Bench, radius: f64) -> [Universal; 2] {
    let (budget, base) =
        (bench.options.budget, Universal { seed: bench.options.seed, ..Universal::new(radius) });
    let search = Search::DeepFool(DeepFool {
        rivals: 3,
        steps: budget.pick(1, 5, 10),
        ..DeepFool::default()
    });
    // A hardened model can hardly give way in the first hundreds of steps, which would look level.
    [
        Universal { search, steps: budget.pick(1, 24, 100), batch: 16, ..base },
        Universal { steps: budget.pick(1, 100, 400), batch: budget.pick(16, 64, 64), ..base },
    ]
}

/// Whether attacks run until their rates level off. The quick budget has no time for that.
pub fn runs_until_level(bench: &Bench) -> bool {
    bench.options.budget != Budget::Quick
}

impl<'a> Attacker<'a> {
    pub fn new(bench: &'a Bench, arena: &'a Arena) -> Result<Self> {
        let train = &arena.split.train;
        let judged_on = first(train, bench.options.budget.pick(16, 1000, 2000))?;
        let fitted_on = train.select(&Vec::from_iter(judged_on.count()..train.count()))?;
        Ok(Self { bench, arena, fitted_on, judged_on })
    }

    /// The strongest perturbation that this search finds.
    pub fn attack(&self, trained: &Trained, search: Universal) -> Result<Attack> {
        let run = |steps| self.run(trained, Universal { steps, ..search });
        match runs_until_level(self.bench) {
            true => until_level(search.steps, run),
            false => Ok(Attack { vector: run(search.steps)?.0, steps: search.steps }),
        }
    }

    /// One run's perturbation, and its fooling rate.
    fn run(&self, trained: &Trained, search: Universal) -> Result<(Vec<f32>, f64)> {
        let Self { bench, arena, fitted_on, judged_on } = self;
        let settings = ("universal", &trained.digest, format!("{search:?}"), judged_on.count());
        bench.keep("an attack", &settings, &arena.split.fingerprint, || {
            let vector =
                search.fit(&mut trained.model.probe()?, fitted_on, &mut bench.progress())?;
            let rate = fooling_rates(trained, judged_on, std::slice::from_ref(&vector))?[0];
            Ok((vector, rate))
        })
    }

    /// The smallest ρ, found by bisection, at which an ascent of the first length fools the CNN on
    /// half of the images, and words that say so.
    pub fn half_fooling_size(&self) -> Result<(f64, &'static str)> {
        let (mut too_small, mut enough) = (0, HUNDREDTHS);
        while enough - too_small > 1 {
            let middle = u32::midpoint(too_small, enough);
            let [_, ascent] =
                searches(self.bench, f64::from(middle) / 100.0 * self.arena.mean_norm);
            let (_, rate) = self.run(&self.arena.cnn, ascent)?;
            *(if rate > 0.5 { &mut enough } else { &mut too_small }) = middle;
        }
        let why = match enough < HUNDREDTHS {
            true => "the least at which the CNN is half fooled on training images",
            false => "the limit of the search, below which the CNN was never half fooled",
        };
        Ok((f64::from(enough) / 100.0, why))
    }
}

/// Doubles the steps until the rate stops rising, and keeps the best perturbation.
///
/// Each run starts anew, as an ascent's stride falls to zero over its steps.
fn until_level(mut steps: usize, run: impl Fn(usize) -> Result<(Vec<f32>, f64)>) -> Result<Attack> {
    let (mut best, mut best_rate) = run(steps)?;
    loop {
        steps *= 2;
        let (vector, rate) = run(steps)?;
        if rate < best_rate + LEVEL {
            return Ok(Attack { vector: if rate > best_rate { vector } else { best }, steps });
        }
        (best, best_rate) = (vector, rate);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attack_grows_while_its_rate_rises_and_keeps_its_best() {
        let ending_in = |last: f64| {
            let rates = [0.02, 0.1, 0.3, last];
            let run = |steps: usize| Ok((vec![steps as f32], rates[steps.ilog2() as usize]));
            until_level(1, run).map(|attack| (attack.vector[0], attack.steps)).unwrap()
        };
        assert_eq!([ending_in(0.305), ending_in(0.2)], [(8.0, 8), (4.0, 8)]);
    }
}
