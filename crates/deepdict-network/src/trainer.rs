//! The training loop, one step at a time.

use crate::adversary::Adversary;
use crate::backend::{Backend, Batch, Outcome, Purpose, Reading, Step};
use crate::batches::{self, Batches};
use crate::shrink::resized;
use crate::{Architecture, Cpu, Device, Network, Pooling, Recipe, Shrink, Threat};
use deepdict_core::{
    Alone, Error, Matrix, Progress, Real, Result, Shape, Source, Team, View, check,
};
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
    /// It holds the network for the images of the present step.
    backend: Box<dyn Backend<T>>,
    /// The network for whole images, while the backend's is for smaller ones.
    whole: Option<Network<T>>,
    team: Arc<dyn Team>,
    adversary: Option<Adversary<T>>,
    /// Empty if all are 1.
    class_weights: Vec<f64>,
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
        check_shrinking(recipe.shrink, network.architecture())?;
        Ok(Self {
            backend: Cpu.open(network, purpose(&recipe))?,
            whole: None,
            team: Arc::new(Alone),
            adversary: None,
            class_weights: Vec::new(),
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
        Ok(Self { backend, whole: None, ..self })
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

    /// Multiplies each sample's loss by the weight of its class. The weights should average about 1
    /// over the samples, as divergence is judged against the loss of guessing.
    pub fn weigh_classes(self, weights: &[f64]) -> Result<Self> {
        check::size("class weights", self.network().architecture().classes, weights.len())?;
        weights.iter().try_for_each(|&weight| check::non_negative("a class's weight", weight))?;
        Ok(Self { class_weights: weights.into(), ..self })
    }

    /// The network as trained so far.
    pub fn network(&self) -> &Network<T> {
        self.whole.as_ref().unwrap_or_else(|| self.backend.network())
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
        self.update_whole();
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
        let outcome = outcome.inspect_err(|_| {
            _ = self.backend.fetch();
            self.update_whole();
        })?;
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

        let shape = self.recipe.shrink.shape(input, self.step, steps);
        self.take_images_of(shape)?;

        let indices = self.batches.indices(self.step);
        let (rows, whole) = (self.team.share(indices.len()), indices.len());
        let mut samples = batches::read(source, &indices[rows.clone()])?;
        let labels = Vec::from_iter(indices[rows.clone()].iter().map(|&index| labels[index]));
        self.network().check_samples(samples.view())?;
        self.network().check_labels(&labels, rows.len())?;
        let offsets = self.adversary.as_ref().map(|adversary| adversary.offsets(rows.start));
        let offsets = offsets.map(|offsets| resized(offsets, input, shape));
        let augment = self.recipe.augment.resized(input, shape);
        self.batches.change_levels(augment, (&mut samples, input.channels), self.step, rows.start);
        let warps = self.batches.warps(augment, shape, self.step, rows.clone());
        self.backend.load(Batch {
            samples: resized(samples, input, shape).view(),
            warps: &warps,
            offsets: offsets.as_ref().map(Matrix::view),
            labels: &labels,
            class_weights: &self.class_weights,
            step: self.settings(),
        })?;

        let outcome = self.descend(rows.len() as f64 / whole as f64)?;
        if let Some(adversary) = &mut self.adversary {
            let gradient = resized(self.backend.read(Reading::InputGradient)?, shape, input);
            adversary.ascend(gradient.view(), rows.start, &*self.team)?;
        }
        Ok(outcome)
    }

    /// Moves the run to a backend for images of this shape, unless it is there.
    fn take_images_of(&mut self, shape: Shape) -> Result<()> {
        if self.backend.network().architecture().input == shape {
            return Ok(());
        }
        self.backend.fetch()?;
        let (input, network) = (self.network().architecture().input, self.backend.network());
        let mut backend = self.backend.open(network.with_input(shape)?)?;
        backend.store(network.values(), self.backend.moments())?;
        self.whole = (shape != input).then(|| network.with_input(input)).transpose()?;
        self.backend = backend;
        Ok(())
    }

    fn update_whole(&mut self) {
        if let Some(whole) = &mut self.whole {
            whole.values.copy_from_slice(self.backend.network().values());
        }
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
        if self.team.size() > 1 {
            let mut values = self.backend.network().values().to_vec();
            let statistics = &mut values[self.network().plan.classifier.end..];
            self.team.sum(statistics)?;
            statistics.iter_mut().for_each(|sum| *sum /= T::of(self.team.size() as f64));
            let moments = self.backend.moments().to_vec();
            self.backend.store(&values, &moments)?;
        }
        self.update_whole();
        Ok(())
    }

    fn settings(&self) -> Step {
        let Recipe { rate, muon, schedule, warmup, penalty, reconstruction, .. } = self.recipe;
        let factor = schedule.factor(self.step, self.total_steps(), warmup);
        Step {
            number: self.step,
            rate: rate * factor,
            atom_rate: muon.map_or(rate, |muon| muon.rate) * factor,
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
    Purpose::Training { optimiser: recipe.optimiser, momentum: recipe.momentum, muon: recipe.muon }
}

/// Refuses, before any step, a network that cannot take the smaller images.
fn check_shrinking(shrink: Shrink, architecture: &Architecture) -> Result<()> {
    for input in shrink.shapes(architecture.input) {
        let averages = architecture.pooling == Pooling::Average;
        check::that(averages, "pooling", "flatten", "average, to shrink the images")?;
        let sides = architecture.input.positions() > 1;
        check::that(sides, "shrink", "set", "left out for samples without height or width")?;
        if let Err(error) = (Architecture { input, ..architecture.clone() }).parts() {
            let fits = format_args!("left out, as the layers do not fit its {input} ({error})");
            return check::that(false, "shrink", "set", fits);
        }
    }
    Ok(())
}
