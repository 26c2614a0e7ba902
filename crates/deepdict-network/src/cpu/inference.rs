//! A forward pass that keeps one layer at a time, and so stays in cache.

use super::{Activation, ChannelMap, Convolution, Scratch, Solver, Tensor, converged};
use crate::Network;
use crate::backend::Reading;
use crate::plan::LayerPlan;
use deepdict_coders::layer::Stop;
use deepdict_core::{Matrix, Real, Result, View};
use rayon::prelude::*;

/// Values of the widest layer in one pass.
const PASS_VALUES: usize = 1 << 21;
const MOST_SAMPLES_IN_A_PASS: usize = 2048;

#[derive(Debug)]
struct Stage<T> {
    convolution: Convolution<T>,
    solver: Solver<T>,
    affine: ChannelMap<T>,
}

#[derive(Debug)]
pub(crate) struct Inference<'a, T> {
    network: &'a Network<T>,
    stages: Vec<Stage<T>>,
    activations: Tensor<T>,
    codes: Tensor<T>,
    scratch: Scratch<T>,
}

impl<'a, T: Real> Inference<'a, T> {
    pub fn new(network: &'a Network<T>) -> Self {
        let stop = Stop::Each(network.architecture().tolerance);
        let stage = |plan: &LayerPlan| {
            let (atoms, window) = (plan.atoms_in(&network.values), plan.layer.sliding_window());
            let mut convolution = Convolution::new(window, plan.input, plan.output);
            convolution.set_atoms(atoms);
            let solver = Solver::new(&plan.layer, atoms, stop);
            Stage { convolution, solver, affine: network.running_affine(plan) }
        };
        let stages = network.plan.layers.par_iter().with_max_len(1).map(stage).collect();
        let (activations, codes, scratch) = Default::default();
        Self { network, stages, activations, codes, scratch }
    }

    /// The number of samples that [`Self::run`] is fastest with.
    pub fn pass_size(&self) -> usize {
        let Network { plan, .. } = self.network;
        let sizes = plan.layers.iter().map(|plan| plan.input.size().max(plan.output.size()));
        let samples = PASS_VALUES / sizes.max().unwrap_or(1);
        (samples.min(MOST_SAMPLES_IN_A_PASS) / self.codes.width).max(1) * self.codes.width
    }

    /// Runs as many layers as `what` needs. It is a layer's codes or output, or comes after them.
    pub fn run(&mut self, samples: View<T>, what: Reading) -> Result<Matrix<T>> {
        let (network, layers) = (self.network, self.stages.len());
        let layers = match what {
            Reading::Codes(layer) => layer + 1,
            Reading::Input(layer) => layer,
            _ => layers,
        };
        // Inside the pool, the many short parallel sections need not wake it one by one.
        rayon::scope(|_| {
            if 4 * samples.rows() <= self.codes.width {
                self.by_positions(samples, layers)?;
            } else {
                self.by_samples(samples, layers)?;
            }
            let features = || self.activations.pool(network.architecture().pooling);
            match what {
                Reading::Codes(layer) => {
                    let size = network.plan.layers[layer].output.size();
                    Matrix::new(samples.rows(), size, self.codes.download().into_values())
                }
                Reading::Input(_) => Ok(self.activations.download()),
                Reading::Features => Ok(features()),
                _ => network.classify(features().view()),
            }
        })
    }

    /// Leaves the last layer's codes in `codes`, and its output in `activations`.
    fn by_samples(&mut self, samples: View<T>, layers: usize) -> Result<()> {
        let Self { network, stages, activations, codes, scratch } = self;
        activations.upload(samples, network.architecture().input);
        let mut affine = None;
        for (index, stage) in stages[..layers].iter().enumerate() {
            stage.convolution.apply(Activation { values: activations, affine }, codes, scratch);
            converged(stage.solver.encode(codes), index)?;
            let next = stages[..layers].get(index + 1);
            affine = next.filter(|next| next.convolution.activates()).map(|_| &stage.affine);
            match affine {
                Some(_) => std::mem::swap(activations, codes),
                None => {
                    Activation { values: codes, affine: Some(&stage.affine) }.write(activations)
                }
            }
        }
        Ok(())
    }

    /// A few samples would leave most lanes empty, so their positions fill the lanes instead.
    fn by_positions(&mut self, samples: View<T>, layers: usize) -> Result<()> {
        let mut shape = self.network.architecture().input;
        let mut images = samples.values().to_vec();
        for (index, plan) in self.network.plan.layers[..layers].iter().enumerate() {
            let Stage { convolution, solver, affine } = &self.stages[index];
            convolution.apply_by_positions(&images, &mut self.codes, &self.scratch);
            converged(solver.encode(&mut self.codes), index)?;
            Activation { values: &self.codes, affine: Some(affine) }.write(&mut self.activations);
            (images, shape) = (self.activations.download().into_values(), plan.output);
        }
        self.activations.upload(View::new(samples.rows(), shape.size(), &images)?, shape);
        Ok(())
    }
}
