//! A forward pass that keeps one layer at a time, and so stays in cache.

use super::{Filters, Tensor, channels, converged};
use crate::backend::{Reading, Taps};
use crate::plan::LayerPlan;
use crate::{Kind, Network};
use deepdict_coders::layer::Stop;
use deepdict_core::{Matrix, Real, Result, Shape, View};
use rayon::prelude::*;

/// Values of the widest layer in one pass.
const PASS_VALUES: usize = 1 << 21;
const MOST_SAMPLES_IN_A_PASS: usize = 2048;

#[derive(Debug)]
struct Stage<T> {
    filters: Filters<T>,
    taps: Taps,
    affine: Vec<[T; 2]>,
}

#[derive(Debug)]
pub(crate) struct Inference<'a, T> {
    network: &'a Network<T>,
    stages: Vec<Stage<T>>,
    activations: Tensor<T>,
    codes: Tensor<T>,
}

impl<'a, T: Real> Inference<'a, T> {
    pub fn new(network: &'a Network<T>) -> Self {
        let stage = |plan: &LayerPlan| Stage {
            filters: Filters::new(&plan.layer, plan.atoms_in(&network.values)),
            taps: plan.taps(),
            affine: network.running_affine(plan),
        };
        let stages = network.plan.layers.par_iter().map(stage).collect();
        Self { network, stages, activations: Tensor::default(), codes: Tensor::default() }
    }

    /// The number of samples that [`Self::run`] is fastest with.
    pub fn pass_size(&self) -> usize {
        let Network { plan, .. } = self.network;
        let sizes = plan.layers.iter().map(|plan| plan.input.size().max(plan.output.size()));
        let samples = PASS_VALUES / sizes.max().unwrap_or(1);
        samples.clamp(1, MOST_SAMPLES_IN_A_PASS).next_multiple_of(self.codes.width)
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
                self.activations.upload(samples, network.architecture().input);
                (0..layers).try_for_each(|index| self.layer(index, None))?;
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

    /// Advances `activations` by a layer. `gathered` says that each sample is one whole window.
    fn layer(&mut self, index: usize, gathered: Option<&Taps>) -> Result<()> {
        let (stage, plan) = (&self.stages[index], &self.network.plan.layers[index]);
        let shape = if gathered.is_some() { Shape::flat(plan.layer.atoms) } else { plan.output };
        let (taps, stop) =
            (gathered.unwrap_or(&stage.taps), Stop::Each(self.network.architecture().tolerance));
        self.codes.reset(shape, self.activations.count);
        converged(stage.filters.apply(taps, stop, &self.activations, &mut self.codes), index)?;
        let relu = plan.layer.kind == Kind::Convolution;
        channels::normalise(&self.codes, &stage.affine, relu, &mut self.activations);
        Ok(())
    }

    /// A few samples would leave most lanes empty, so their positions fill the lanes instead.
    fn by_positions(&mut self, samples: View<T>, layers: usize) -> Result<()> {
        let (mut shape, identity) = (self.network.architecture().input, Taps::identity());
        let mut images = samples.values().to_vec();
        for (index, plan) in self.network.plan.layers[..layers].iter().enumerate() {
            let sites = samples.rows() * plan.output.positions();
            self.activations.gather(&images, plan.input.channels, &self.stages[index].taps, sites);
            self.layer(index, Some(&identity))?;
            (images, shape) = (self.activations.download().into_values(), plan.output);
        }
        self.activations.upload(View::new(samples.rows(), shape.size(), &images)?, shape);
        Ok(())
    }
}
