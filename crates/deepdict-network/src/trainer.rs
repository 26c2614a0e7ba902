//! The training loop, one step at a time.

use crate::adversary::Adversary;
use crate::backend::{Backend, Batch, Outcome, Purpose, Reading, Step};
use crate::batches::{self, Batches};
use crate::{Cpu, Device, Network, Recipe, Threat};
use deepdict_core::{Alone, Error, Matrix, Progress, Real, Result, Source, Team, View, check};
use std::sync::Arc;

/// The weight of the newest batch in running statistics and in the running loss.
const RUNNING_SHARE: f64 = 0.1;
/// Multiples of the loss at chance that mean divergence: in any step, and when the run ends.
const EXPLODED: f64 = 1000.0;
const ENDED_BADLY: f64 = 3.0;

/// What a trainer needs, beside its network and settings, to go on exactly where it stopped.
#[derive(Clone, Debug, PartialEq)]
pub struct TrainState<T = f32> {
    /// Steps taken.
    pub step: usize,
    /// The running mean of the loss.
    pub loss: f64,
    /// The optimiser's memory, then the perturbations of any [`Threat`].
    pub moments: Vec<T>,
}

/// Trains a network. The same seed gives the same bytes at any number of threads.
#[derive(Debug)]
pub struct Trainer<T = f32> {
    backend: Box<dyn Backend<T>>,
    team: Arc<dyn Team>,
    adversary: Option<Adversary<T>>,
    batches: Batches,
    recipe: Recipe,
    step: usize,
    loss: f64,
}

impl<T: Real> Trainer<T> {
    /// Prepares to train `network` on this many samples, on the CPU.
    pub fn new(network: Network<T>, recipe: Recipe, samples: usize, seed: u64) -> Result<Self> {
        recipe.validate()?;
        check::that(samples >= 2, "the number of training samples", samples, "at least 2")?;
        network.check_rows("batch", recipe.batch.min(samples))?;
        Ok(Self {
            backend: Cpu.open(network, purpose(&recipe))?,
            team: Arc::new(Alone),
            adversary: None,
            batches: Batches::new(samples, recipe.batch, seed),
            recipe,
            step: 0,
            loss: 0.0,
        })
    }

    /// Moves the run, as far as it has come, to a device.
    pub fn on(self, device: &dyn Device<T>) -> Result<Self> {
        let mut backend = device.open(self.network().clone(), purpose(&self.recipe))?;
        backend.store(self.network().values(), self.backend.moments())?;
        Ok(Self { backend, ..self })
    }

    /// Shares each batch among a team, whose ranks must all hold the same trainer and data.
    ///
    /// Gradients are summed once a step. Batch norm sees only a rank's own samples, and its
    /// running statistics are averaged whenever [`Self::run`] or [`Self::step`] returns.
    pub fn in_team(self, team: Arc<dyn Team>) -> Result<Self> {
        let smallest = self.batches.samples / self.batches.epoch_steps;
        let most = (smallest / 2).max(1);
        let fits = format_args!("at most {most}, to give each 2 samples of a batch of {smallest}");
        check::that(team.size() <= most, "the number of ranks", team.size(), fits)?;
        Ok(Self { team, ..self })
    }

    /// Trains against universal perturbations, which are found as the run goes.
    pub fn against(self, threat: Threat) -> Result<Self> {
        let adversary = Adversary::new(threat, self.network().architecture().input)?;
        Ok(Self { adversary: Some(adversary), ..self })
    }

    /// The network as trained so far.
    pub fn network(&self) -> &Network<T> {
        self.backend.network()
    }

    /// Steps in an epoch.
    pub fn epoch_steps(&self) -> usize {
        self.batches.epoch_steps
    }

    /// Steps in the whole run.
    pub fn total_steps(&self) -> usize {
        self.epoch_steps() * self.recipe.epochs
    }

    /// Steps taken.
    pub fn steps_done(&self) -> usize {
        self.step
    }

    /// Samples seen, counting each once in every epoch.
    pub fn samples_done(&self) -> usize {
        self.batches.seen_before(self.step)
    }

    /// The running mean of the loss.
    pub fn loss(&self) -> f64 {
        self.loss
    }

    /// Copies what a checkpoint needs.
    pub fn state(&self) -> TrainState<T> {
        let perturbations = self.adversary.as_ref().map_or(&[][..], |it| it.perturbations.values());
        let moments = [self.backend.moments(), perturbations].concat();
        TrainState { step: self.step, loss: self.loss, moments }
    }

    /// Goes on from a [`Self::state`] that was taken together with this trainer's network.
    pub fn restore(&mut self, state: &TrainState<T>) -> Result<()> {
        self.restore_with(&self.network().clone(), state)
    }

    /// Goes on from a network and its [`Self::state`], which may come from another device.
    pub fn restore_with(&mut self, network: &Network<T>, state: &TrainState<T>) -> Result<()> {
        let (steps, same) =
            (self.total_steps(), network.architecture() == self.network().architecture());
        check::that(same, "the architecture", "another", "the trainer's")?;
        check::that(state.step <= steps, "the step", state.step, format_args!("at most {steps}"))?;
        View::new(1, self.state().moments.len(), &state.moments)?.validate("optimiser state")?;
        let (moments, perturbations) = state.moments.split_at(self.backend.moments().len());
        self.backend.store(network.values(), moments)?;
        if let Some(adversary) = &mut self.adversary {
            adversary.perturbations.values_mut().copy_from_slice(perturbations);
        }
        (self.step, self.loss) = (state.step, state.loss);
        Ok(())
    }

    /// Takes the remaining steps. After a cancellation it can be called again. In a team, a
    /// cancellation on any rank stops all at the same step.
    pub fn run(
        &mut self,
        source: &dyn Source,
        labels: &[u32],
        progress: &mut dyn Progress,
    ) -> Result<()> {
        let (steps, mut cancelled) = (self.total_steps(), false);
        while self.step < steps && !cancelled {
            self.advance(source, labels)?;
            let report = progress.report("training", self.step, steps, Some(self.loss));
            cancelled = self.team.any(report.is_err())?;
        }
        self.settle()?;
        if cancelled { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Takes one step, on the next batch of `source`, which has one label for each sample.
    ///
    /// On an accelerator [`Self::run`] is faster, as it copies the network back only once.
    pub fn step(&mut self, source: &dyn Source, labels: &[u32]) -> Result<()> {
        self.advance(source, labels)?;
        self.settle()
    }

    fn advance(&mut self, source: &dyn Source, labels: &[u32]) -> Result<()> {
        let outcome = self.descend_on_next_batch(source, labels).and_then(|outcome| {
            self.check_loss(outcome.loss, EXPLODED)?;
            match outcome.overflowed {
                true => Err(self.diverged("a parameter is no longer finite".into())),
                false => Ok(outcome),
            }
        });
        // Earlier steps may be only on the device, and the caller may yet save them.
        let outcome = outcome.inspect_err(|_| _ = self.backend.fetch())?;
        self.loss += self.running_share() * (outcome.loss - self.loss);
        if self.step + 1 == self.total_steps() {
            self.check_loss(self.loss, ENDED_BADLY)?;
        }
        self.step += 1;
        Ok(())
    }

    fn descend_on_next_batch(&mut self, source: &dyn Source, labels: &[u32]) -> Result<Outcome> {
        let (input, steps) = (self.network().architecture().input, self.total_steps());
        check::that(self.step < steps, "the step", self.step, format_args!("below {steps}"))?;
        check::that(source.shape() == input, "the samples' shape", source.shape(), input)?;
        check::size("samples", self.batches.samples, source.count())?;
        check::size("labels", self.batches.samples, labels.len())?;

        let indices = self.batches.indices(self.step);
        let (rows, whole) = (self.team.share(indices.len()), indices.len());
        let samples = batches::read(source, &indices[rows.clone()])?;
        let labels = Vec::from_iter(indices[rows.clone()].iter().map(|&index| labels[index]));
        self.network().check_samples(samples.view())?;
        self.network().check_labels(&labels, rows.len())?;
        let offsets = self.adversary.as_ref().map(|adversary| adversary.offsets(rows.start));
        self.backend.load(Batch {
            samples: samples.view(),
            warps: &self.batches.warps(self.recipe.augment, source, self.step, rows.clone()),
            offsets: offsets.as_ref().map(Matrix::view),
            labels: &labels,
            step: self.settings(),
        })?;

        let outcome = self.descend(rows.len() as f64 / whole as f64)?;
        if let Some(adversary) = &mut self.adversary {
            let gradient = self.backend.read(Reading::InputGradient)?;
            adversary.ascend(gradient.view(), rows.start, &*self.team)?;
        }
        Ok(outcome)
    }

    /// Steps on the loaded samples, which are this `share` of the team's batch.
    fn descend(&mut self, share: f64) -> Result<Outcome> {
        let (team, to_input) = (&*self.team, self.adversary.is_some());
        if team.size() == 1 {
            let name = if to_input { "hardened step" } else { "step" };
            self.backend
                .replay(name, &|it| it.differentiate(to_input).and_then(|()| it.descend()))?;
            return self.backend.finish();
        }
        let name = if to_input { "hardened gradient" } else { "gradient" };
        self.backend.replay(name, &|backend| backend.differentiate(to_input))?;
        self.backend.edit_gradient(&mut |gradient| {
            gradient.iter_mut().for_each(|slope| *slope *= T::of(share));
            team.sum(gradient)
        })?;
        self.backend.replay("descent", &|backend| backend.descend())?;
        let outcome = self.backend.finish()?;
        let mut sums = [share * outcome.loss, f64::from(outcome.overflowed)];
        team.sum(&mut sums)?;
        Ok(Outcome { loss: sums[0], overflowed: sums[1] > 0.0 })
    }

    /// Brings the network to the host, with the same running statistics on every rank.
    fn settle(&mut self) -> Result<()> {
        self.backend.fetch()?;
        if self.team.size() == 1 {
            return Ok(());
        }
        let mut values = self.network().values().to_vec();
        let statistics = &mut values[self.network().plan.classifier.end..];
        self.team.sum(statistics)?;
        statistics.iter_mut().for_each(|sum| *sum /= T::of(self.team.size() as f64));
        let moments = self.backend.moments().to_vec();
        self.backend.store(&values, &moments)
    }

    fn settings(&self) -> Step {
        let Recipe { rate, schedule, warmup, penalty, reconstruction, .. } = self.recipe;
        Step {
            number: self.step,
            rate: rate * schedule.factor(self.step, self.total_steps(), warmup),
            penalty: penalty / self.batches.samples as f64,
            reconstruction,
            statistics_share: self.running_share(),
        }
    }

    /// Early on, an average of all batches so far beats one that remembers the starting values.
    fn running_share(&self) -> f64 {
        RUNNING_SHARE.max(1.0 / (self.step + 1) as f64)
    }

    fn check_loss(&self, loss: f64, most_times_chance: f64) -> Result<()> {
        let head = self.network().plan.head;
        let chance = head.loss.at_chance(head.classes.max(2));
        if loss <= most_times_chance * chance {
            return Ok(());
        }
        Err(self.diverged(format!("the loss is {loss:.3e}, where guessing gives {chance:.2}")))
    }

    fn diverged(&self, cause: String) -> Error {
        Error::Diverged { step: self.step + 1, cause }
    }
}

fn purpose(recipe: &Recipe) -> Purpose {
    Purpose::Training { optimiser: recipe.optimiser, momentum: recipe.momentum }
}
