//! The loss of one batch, and its gradient.

use crate::cpu::{self, Filters, Taps, Tensor};
use crate::norm::Moments;
use crate::plan::LayerPlan;
use crate::{Kind, Network};
use deepdict_coders::layer::{Effort, Stop, finish_atom_gradient};
use deepdict_core::{Error, Matrix, Real, Result, View, check};
use rayon::prelude::*;

/// What one layer's forward pass leaves for its backward pass.
#[derive(Debug)]
struct Trace<T> {
    forward: Taps,
    backward: Taps,
    codes: Tensor<T>,
    moments: Moments,
    /// BᵀA, in a coding layer.
    cross: Matrix<T>,
}

/// A network with the memory for differentiating it, which is reused from batch to batch.
#[derive(Debug)]
pub struct Backprop<T = f32> {
    pub(crate) network: Network<T>,
    pub(crate) gradient: Vec<T>,
    traces: Vec<Trace<T>>,
    /// Each layer's input, then the last layer's output.
    activations: Vec<Tensor<T>>,
    slopes: [Tensor<T>; 2],
}

impl<T: Real> Backprop<T> {
    /// Takes the network to differentiate.
    pub fn new(network: Network<T>) -> Self {
        let trace = |plan: &LayerPlan| {
            let forward = Taps::new(plan.layer.sliding_window(), plan.input, plan.output);
            let atoms = if plan.layer.kind == Kind::Coding { plan.layer.atoms } else { 0 };
            let (codes, moments) = Default::default();
            Trace {
                backward: forward.transposed(),
                forward,
                codes,
                moments,
                cross: Matrix::zeros(atoms, atoms),
            }
        };
        let layers = &network.plan.layers;
        Self {
            gradient: vec![T::zero(); network.plan.classifier.end],
            traces: layers.iter().map(trace).collect(),
            activations: (0..=layers.len()).map(|_| Tensor::default()).collect(),
            slopes: Default::default(),
            network,
        }
    }

    /// The last batch's gradient, laid out like the trained part of [`Network::values`].
    pub fn gradient(&self) -> &[T] {
        &self.gradient
    }

    /// Differentiates the mean loss of a batch plus `penalty·‖W‖²`, and returns that sum.
    ///
    /// `samples` has one image in each row. Batch norm uses the batch's own statistics.
    pub fn run(&mut self, samples: View<T>, labels: &[u32], penalty: f64) -> Result<f64> {
        samples.validate("samples")?;
        check::size(
            "values in a sample",
            self.network.architecture().input.size(),
            samples.columns(),
        )?;
        // Inside the pool, the many short parallel sections need not wake it one by one.
        rayon::scope(|_| {
            let Network { plan, values, .. } = &self.network;
            let prepare = |(index, plan): (usize, &LayerPlan)| {
                let atoms = plan.atoms_in(values);
                let backward = (index > 0).then(|| Filters::transposed(atoms, plan.input.channels));
                (Filters::new(&plan.layer, atoms), backward)
            };
            let layers = plan.layers.par_iter().with_max_len(1).enumerate();
            let (forward, backward): (Vec<_>, Vec<_>) = layers.map(prepare).unzip();
            let features = self.forward(&forward, samples)?;
            let Network { plan, values, .. } = &self.network;
            let (parameters, gradient) =
                (&values[plan.classifier.clone()], &mut self.gradient[plan.classifier.clone()]);
            let (loss, slopes) =
                plan.head.differentiate(parameters, features.view(), labels, penalty, gradient)?;
            self.backward(&forward, &backward, slopes.view())?;
            self.finish_atoms();
            Ok(loss)
        })
    }

    /// Moves batch norm's running statistics a `share` of the way to the last batch's.
    pub(crate) fn blend_statistics(&mut self, share: f64) {
        for (plan, trace) in self.network.plan.layers.iter().zip(&self.traces) {
            trace.moments.blend_into(&mut self.network.values[plan.statistics.clone()], share);
        }
    }

    fn forward(&mut self, filters: &[Filters<T>], samples: View<T>) -> Result<Matrix<T>> {
        let (network, count) = (&self.network, samples.rows());
        let stop = Stop::Together(network.architecture().tolerance);
        self.activations[0].upload(samples, network.architecture().input);
        for (index, (plan, trace)) in network.plan.layers.iter().zip(&mut self.traces).enumerate() {
            let Trace { forward, codes, moments, .. } = trace;
            codes.reset(plan.output, count);
            converged(filters[index].apply(forward, stop, &self.activations[index], codes), index)?;
            if plan.layer.batch_norm {
                let sums = cpu::channel_sums(codes, codes);
                *moments = Moments::from_sums(&sums, count * plan.output.positions());
            }
            let affine = moments.affine(plan, &network.values);
            let relu = plan.layer.kind == Kind::Convolution;
            cpu::normalise(codes, &affine, relu, &mut self.activations[index + 1]);
        }
        Ok(self.activations[filters.len()].pool(network.architecture().pooling))
    }

    fn backward(
        &mut self,
        filters: &[Filters<T>],
        transposed: &[Option<Filters<T>>],
        features: View<T>,
    ) -> Result<()> {
        let (network, count) = (&self.network, features.rows());
        let stop = Stop::Together(network.architecture().tolerance);
        let [mut slopes, mut below] = self.slopes.each_mut();
        slopes.unpool(
            features,
            self.activations[filters.len()].shape,
            network.architecture().pooling,
        );
        for (index, (plan, trace)) in
            network.plan.layers.iter().zip(&mut self.traces).enumerate().rev()
        {
            if plan.layer.kind == Kind::Convolution {
                cpu::relu_backward(&self.activations[index + 1], slopes);
            }
            let coefficients = if plan.layer.batch_norm {
                let (sums, norm) = (cpu::channel_sums(slopes, &trace.codes), plan.norm.clone());
                let values = count * plan.output.positions();
                trace.moments.backward(
                    &network.values[norm.clone()],
                    &sums,
                    values,
                    &mut self.gradient[norm],
                )
            } else {
                vec![[T::one(), T::zero(), T::zero()]; plan.layer.atoms]
            };
            converged(filters[index].adjoint(&coefficients, stop, &trace.codes, slopes), index)?;
            if plan.layer.kind == Kind::Coding {
                cpu::outer_products(
                    slopes,
                    &Taps::identity(),
                    &trace.codes,
                    trace.cross.values_mut(),
                );
            }
            let gradient = &mut self.gradient[plan.atoms.clone()];
            cpu::outer_products(slopes, &trace.forward, &self.activations[index], gradient);
            if let Some(transposed) = &transposed[index] {
                below.reset(plan.input, count);
                transposed.apply(&trace.backward, stop, slopes, below);
                std::mem::swap(&mut slopes, &mut below);
            }
        }
        Ok(())
    }

    /// Adds the part of each dictionary's gradient that comes through its Gram matrix.
    fn finish_atoms(&mut self) {
        let Network { plan, values, .. } = &self.network;
        let layers = plan.split_atoms(&mut self.gradient).into_par_iter().zip(&plan.layers);
        layers.zip(&self.traces).with_max_len(1).for_each(|((gradient, plan), trace)| {
            if plan.layer.kind == Kind::Coding {
                finish_atom_gradient(gradient, trace.cross.view(), plan.atoms_in(values));
            }
        });
    }
}

pub(crate) const UNCONVERGED: &str = "the solver did not converge; raise l2 or the tolerance";

/// An unconverged solver would train its errors into the model, so it is never let pass.
pub(crate) fn converged(effort: Effort, layer: usize) -> Result<()> {
    if effort.unconverged == 0 {
        return Ok(());
    }
    Err(Error::Numerical(UNCONVERGED.into()).in_layer(layer))
}
