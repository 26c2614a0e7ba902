//! Running a trained network.

use crate::backprop::converged;
use crate::cpu::{self, Filters, Taps, Tensor};
use crate::norm::Moments;
use crate::plan::LayerPlan;
use crate::{Kind, Network};
use deepdict_coders::layer::Stop;
use deepdict_core::{Matrix, Real, Result, Shape, View, check};
use rayon::prelude::*;

/// Values of the widest layer in one pass, which keeps a pass in cache.
const PASS_VALUES: usize = 1 << 21;
const MOST_SAMPLES_IN_A_PASS: usize = 2048;

#[derive(Debug)]
struct Stage<T> {
    filters: Filters<T>,
    taps: Taps,
    affine: Vec<[T; 2]>,
}

/// A network prepared for prediction. A sample's result does not depend on the others in its batch.
#[derive(Debug)]
pub struct Predictor<'a, T = f32> {
    network: &'a Network<T>,
    stages: Vec<Stage<T>>,
    activations: Tensor<T>,
    codes: Tensor<T>,
}

impl<'a, T: Real> Predictor<'a, T> {
    pub(crate) fn new(network: &'a Network<T>) -> Self {
        let stage = |plan: &LayerPlan| Stage {
            filters: Filters::new(&plan.layer, plan.atoms_in(&network.values)),
            taps: Taps::new(plan.layer.sliding_window(), plan.input, plan.output),
            affine: Moments::from_running(&network.values[plan.statistics.clone()])
                .affine(plan, &network.values),
        };
        let stages = network.plan.layers.par_iter().map(stage).collect();
        Self { network, stages, activations: Tensor::default(), codes: Tensor::default() }
    }

    /// Samples × classes outputs of the classifier, given one image in each row.
    pub fn outputs<'b>(&mut self, samples: impl Into<View<'b, T>>) -> Result<Matrix<T>> {
        let (network, last) = (self.network, self.stages.len() - 1);
        let parameters = &network.values[network.plan.classifier.clone()];
        self.in_passes(samples.into(), last, |this| {
            let features = this.activations.pool(network.architecture().pooling);
            network.plan.head.outputs(parameters, features.view())
        })
    }

    /// What the classifier sees: the last layer's output, pooled or flattened.
    pub fn features<'b>(&mut self, samples: impl Into<View<'b, T>>) -> Result<Matrix<T>> {
        let (pooling, last) = (self.network.architecture().pooling, self.stages.len() - 1);
        self.in_passes(samples.into(), last, |this| Ok(this.activations.pool(pooling)))
    }

    /// The codes of a layer counted from 0, one image of [`Network::output_shape`] in each row.
    /// They come before batch norm in a coding layer, and after the ReLU in a convolution.
    pub fn codes<'b>(
        &mut self,
        samples: impl Into<View<'b, T>>,
        layer: usize,
    ) -> Result<Matrix<T>> {
        let plan = self.network.layer(layer)?;
        self.in_passes(samples.into(), layer, |this| {
            let coding = plan.layer.kind == Kind::Coding;
            let tensor = if coding { &this.codes } else { &this.activations };
            let values = tensor.download().into_values();
            Matrix::new(this.activations.count, plan.output.size(), values)
        })
    }

    /// Runs the layers up to `last` on a few samples at a time, and stacks what `read` finds.
    fn in_passes(
        &mut self,
        samples: View<T>,
        last: usize,
        read: impl Fn(&Self) -> Result<Matrix<T>> + Sync,
    ) -> Result<Matrix<T>> {
        samples.validate("samples")?;
        let (input, layers) =
            (self.network.architecture().input, &self.network.plan.layers[..=last]);
        check::size("values in a sample", input.size(), samples.columns())?;
        let widest =
            layers.iter().fold(input.size(), |widest, plan| widest.max(plan.output.size()));
        let width = self.codes.width;
        let pass = (PASS_VALUES / widest).clamp(1, MOST_SAMPLES_IN_A_PASS).next_multiple_of(width);
        let mut values = Vec::new();
        rayon::scope(|_| {
            for start in (0..samples.rows()).step_by(pass) {
                let batch = samples.slice(start..start + pass);
                if 4 * batch.rows() <= width {
                    self.by_positions(batch, last)?;
                } else {
                    self.activations.upload(batch, input);
                    (0..=last).try_for_each(|index| self.layer(index, None))?;
                }
                values.extend_from_slice(read(self)?.values());
            }
            let result = Matrix::new(samples.rows(), values.len() / samples.rows(), values)?;
            result.view().validate("the network's output")?;
            Ok(result)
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
        cpu::normalise(&self.codes, &stage.affine, relu, &mut self.activations);
        Ok(())
    }

    /// A few samples would leave most lanes empty, so their positions fill the lanes instead.
    fn by_positions(&mut self, samples: View<T>, last: usize) -> Result<()> {
        let (layers, identity) = (&self.network.plan.layers, Taps::identity());
        let mut images = samples.values().to_vec();
        for (index, plan) in layers[..=last].iter().enumerate() {
            let sites = samples.rows() * plan.output.positions();
            self.activations.gather(&images, plan.input.channels, &self.stages[index].taps, sites);
            self.layer(index, Some(&identity))?;
            images = self.activations.download().into_values();
        }
        let shape = layers[last].output;
        self.activations.upload(View::new(samples.rows(), shape.size(), &images)?, shape);
        Ok(())
    }
}
