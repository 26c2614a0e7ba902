//! The training loop, one step at a time.

use crate::{Backprop, Network, Recipe};
use deepdict_core::optimise::Optimiser;
use deepdict_core::{Error, Matrix, Progress, Real, Result, Source, View, check, linalg, random};
use rayon::prelude::*;

/// Values that all layers may hold for one batch: 16 GB for their codes and outputs in `f32`.
const MOST_BATCH_VALUES: usize = 1 << 31;
/// The weight of the newest batch in running statistics and in the running loss.
const RUNNING_SHARE: f64 = 0.1;
/// Multiples of the loss at chance that mean divergence: in any step, and when the run ends.
const EXPLODED: f64 = 1000.0;
const ENDED_BADLY: f64 = 3.0;
/// Random streams below this one shuffle the epochs; those from it on augment the samples.
const FIRST_SAMPLE_STREAM: u64 = 1 << 32;

/// What a trainer needs, beside its network and settings, to go on exactly where it stopped.
#[derive(Clone, Debug, PartialEq)]
pub struct TrainState<T = f32> {
    /// Steps taken.
    pub step: usize,
    /// The running mean of the loss.
    pub loss: f64,
    /// The optimiser's memory.
    pub moments: Vec<T>,
}

/// Trains a network. The same seed gives the same bytes at any number of threads.
#[derive(Debug)]
pub struct Trainer<T = f32> {
    backprop: Backprop<T>,
    optimiser: Optimiser<T>,
    recipe: Recipe,
    samples: usize,
    seed: u64,
    step: usize,
    loss: f64,
    /// An epoch, and its order of samples.
    order: Option<(usize, Vec<usize>)>,
}

impl<T: Real> Trainer<T> {
    /// Prepares to train `network` on this many samples.
    pub fn new(network: Network<T>, recipe: Recipe, samples: usize, seed: u64) -> Result<Self> {
        recipe.validate()?;
        check::that(samples >= 2, "the number of training samples", samples, "at least 2")?;
        // Memory is taken for whole SIMD vectors of samples.
        let most = MOST_BATCH_VALUES / network.plan.activations() / 16 * 16;
        let fits = format_args!("at most {most} for a network and an input of this size");
        check::that(recipe.batch.min(samples) <= most, "batch", recipe.batch, fits)?;
        let optimiser =
            Optimiser::new(recipe.optimiser, recipe.momentum, network.plan.classifier.end);
        let backprop = Backprop::new(network);
        Ok(Self { backprop, optimiser, recipe, samples, seed, step: 0, loss: 0.0, order: None })
    }

    /// The network as trained so far.
    pub fn network(&self) -> &Network<T> {
        &self.backprop.network
    }

    /// Steps in an epoch.
    pub fn epoch_steps(&self) -> usize {
        self.samples.div_ceil(self.recipe.batch)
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
        self.samples_before(self.step)
    }

    /// The running mean of the loss.
    pub fn loss(&self) -> f64 {
        self.loss
    }

    /// Copies what a checkpoint needs.
    pub fn state(&self) -> TrainState<T> {
        TrainState { step: self.step, loss: self.loss, moments: self.optimiser.moments().to_vec() }
    }

    /// Goes on from a [`Self::state`] that was taken together with this trainer's network.
    pub fn restore(&mut self, state: &TrainState<T>) -> Result<()> {
        let steps = self.total_steps();
        check::that(state.step <= steps, "the step", state.step, format_args!("at most {steps}"))?;
        View::new(1, self.optimiser.moments().len(), &state.moments)?
            .validate("optimiser state")?;
        self.optimiser.moments_mut().copy_from_slice(&state.moments);
        (self.step, self.loss) = (state.step, state.loss);
        Ok(())
    }

    /// Takes the remaining steps. After a cancellation it can be called again.
    pub fn run(
        &mut self,
        source: &dyn Source,
        labels: &[u32],
        progress: &mut dyn Progress,
    ) -> Result<()> {
        while self.step < self.total_steps() {
            self.step(source, labels)?;
            progress.report("training", self.step, self.total_steps(), Some(self.loss))?;
        }
        Ok(())
    }

    /// Takes one step, on the next batch of `source`, which has one label for each sample.
    pub fn step(&mut self, source: &dyn Source, labels: &[u32]) -> Result<()> {
        let (input, steps) = (self.network().architecture().input, self.total_steps());
        check::that(self.step < steps, "the step", self.step, format_args!("below {steps}"))?;
        check::that(source.shape() == input, "the samples' shape", source.shape(), input)?;
        check::size("samples", self.samples, source.count())?;
        check::size("labels", self.samples, labels.len())?;
        let indices = self.next_batch();
        let batch = self.read(source, &indices)?;
        let labels: Vec<u32> = indices.iter().map(|&index| labels[index]).collect();
        let loss =
            self.backprop.run(batch.view(), &labels, self.recipe.penalty / self.samples as f64)?;
        self.check_loss(loss, EXPLODED)?;
        // Early on, an average of all batches so far beats one that remembers the starting values.
        let share = RUNNING_SHARE.max(1.0 / (self.step + 1) as f64);
        self.backprop.blend_statistics(share);
        self.loss += share * (loss - self.loss);
        self.descend();
        if View::new(1, self.network().plan.values, self.network().values())?.validate("").is_err()
        {
            return Err(self.diverged("a parameter is no longer finite".into()));
        }
        if self.step + 1 == steps {
            self.check_loss(self.loss, ENDED_BADLY)?;
        }
        self.step += 1;
        Ok(())
    }

    fn samples_before(&self, step: usize) -> usize {
        let per_epoch = self.epoch_steps();
        step / per_epoch * self.samples + step % per_epoch * self.samples / per_epoch
    }

    fn next_batch(&mut self) -> Vec<usize> {
        let epoch = self.step / self.epoch_steps();
        let [start, end] =
            [0, 1].map(|on| self.samples_before(self.step + on) - epoch * self.samples);
        self.order.take_if(|(ordered, _)| *ordered != epoch);
        let shuffle =
            || random::permutation(self.samples, &mut random::stream(self.seed, epoch as u64));
        self.order.get_or_insert_with(|| (epoch, shuffle())).1[start..end].to_vec()
    }

    fn read(&self, source: &dyn Source, indices: &[usize]) -> Result<Matrix<T>> {
        let (shape, augment, seed) = (source.shape(), self.recipe.augment, self.seed);
        let first_stream = FIRST_SAMPLE_STREAM + self.samples_done() as u64;
        let mut batch = Matrix::zeros(indices.len(), shape.size());
        let rows = batch.values_mut().par_chunks_mut(shape.size()).zip(indices).enumerate();
        rows.try_for_each(|(row, (out, &index))| -> Result<()> {
            let mut image = vec![0.0; shape.size()];
            source.read(index, &mut image)?;
            augment.apply(&image, shape, &mut random::stream(seed, first_stream + row as u64), out);
            Ok(())
        })?;
        Ok(batch)
    }

    /// Steps the parameters, moving atoms along the unit sphere.
    fn descend(&mut self) {
        let (recipe, step) = (self.recipe, self.step);
        let rate = recipe.rate * recipe.schedule.factor(step, self.total_steps(), recipe.warmup);
        let Backprop { network: Network { plan, values, .. }, gradient, .. } = &mut self.backprop;
        let layers = plan.split_atoms(gradient).into_par_iter().zip(&plan.layers);
        layers.for_each(|(gradient, layer)| {
            for (slope, atom) in
                gradient.chunks_exact_mut(layer.features()).zip(layer.atoms_in(values).iter())
            {
                let radial = linalg::dot(slope, atom);
                linalg::add_scaled(slope, -radial, atom);
            }
        });
        let head = &plan.classifier;
        let (bias, head_rate) =
            (head.start + plan.head.weights(), rate * plan.head.rate_share(recipe.optimiser));
        for (part, rate) in
            [(0..head.start, rate), (head.start..bias, head_rate), (bias..head.end, rate)]
        {
            self.optimiser.update(step, rate, part, &mut values[..head.end], gradient);
        }
        plan.split_atoms(values).into_par_iter().zip(&plan.layers).for_each(|(atoms, layer)| {
            atoms.chunks_exact_mut(layer.features()).for_each(|atom| _ = linalg::normalise(atom));
        });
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
