//! The CPU's side of [`Backend`].

use super::{Filters, Tensor, channels, converged, descend, outer_products};
use crate::backend::{Backend, Batch, Outcome, Purpose, Reading, Routine, Step, Taps};
use crate::norm::Moments;
use crate::plan::LayerPlan;
use crate::{Kind, Network};
use deepdict_coders::layer::{Stop, finish_atom_gradient};
use deepdict_core::optimise::Optimiser;
use deepdict_core::{Matrix, Real, Result, View, linalg};
use rayon::prelude::*;

/// What one layer's forward pass leaves for its backward pass.
#[derive(Debug)]
struct Trace<T> {
    forward: Taps,
    backward: Taps,
    codes: Tensor<T>,
    moments: Moments,
    /// BᵀA, in a coding layer in training.
    cross: Matrix<T>,
}

#[derive(Debug)]
pub(crate) struct CpuBackend<T> {
    network: Network<T>,
    /// Present in training.
    optimiser: Option<Optimiser<T>>,
    gradient: Vec<T>,
    /// Each layer's filters, and their transpose. The first layer's is made only when it is used,
    /// as plain training needs no gradient of the input.
    filters: Vec<(Filters<T>, Option<Filters<T>>)>,
    traces: Vec<Trace<T>>,
    /// Each layer's input, then the last layer's output.
    activations: Vec<Tensor<T>>,
    /// The gradient of `activations[i]` is at `i % 2`.
    slopes: [Tensor<T>; 2],
    features: Matrix<T>,
    output_slopes: Matrix<T>,
    labels: Vec<u32>,
    step: Step,
    outcome: Outcome,
}

impl<T: Real> CpuBackend<T> {
    pub fn new(network: Network<T>, purpose: Purpose) -> Self {
        let (layers, parameters) = (&network.plan.layers, network.plan.classifier.end);
        let optimiser = match purpose {
            Purpose::Evaluation => None,
            Purpose::Training { optimiser, momentum } => {
                Some(Optimiser::new(optimiser, momentum, parameters))
            }
        };
        let training = optimiser.is_some();
        let trace = |plan: &LayerPlan| {
            let crossed = training && plan.layer.kind == Kind::Coding;
            let atoms = if crossed { plan.layer.atoms } else { 0 };
            let forward = plan.taps();
            Trace {
                backward: forward.transposed(),
                forward,
                codes: Tensor::default(),
                moments: Moments::from_running(&network.values[plan.statistics.clone()]),
                cross: Matrix::zeros(atoms, atoms),
            }
        };
        Self {
            optimiser,
            gradient: vec![T::zero(); if training { parameters } else { 0 }],
            filters: Vec::new(),
            traces: layers.iter().map(trace).collect(),
            activations: (0..=layers.len()).map(|_| Tensor::default()).collect(),
            slopes: Default::default(),
            features: Matrix::zeros(0, 0),
            output_slopes: Matrix::zeros(0, 0),
            labels: Vec::new(),
            step: Step::default(),
            outcome: Outcome::default(),
            network,
        }
    }

    fn stop(&self) -> Stop {
        let tolerance = self.network.architecture().tolerance;
        if self.optimiser.is_some() { Stop::Together(tolerance) } else { Stop::Each(tolerance) }
    }
}

fn transposed<T: Real>(plan: &LayerPlan, values: &[T]) -> Filters<T> {
    Filters::transposed(plan.atoms_in(values), plan.input.channels)
}

impl<T: Real> Backend<T> for CpuBackend<T> {
    fn network(&self) -> &Network<T> {
        &self.network
    }

    fn moments(&self) -> &[T] {
        self.optimiser.as_ref().map_or(&[], Optimiser::moments)
    }

    fn fetch(&mut self) -> Result<()> {
        Ok(())
    }

    fn store(&mut self, values: &[T], moments: &[T]) -> Result<()> {
        self.network.values.copy_from_slice(values);
        if let Some(optimiser) = &mut self.optimiser {
            optimiser.moments_mut().copy_from_slice(moments);
        }
        for (trace, plan) in self.traces.iter_mut().zip(&self.network.plan.layers) {
            trace.moments = Moments::from_running(&values[plan.statistics.clone()]);
        }
        Ok(())
    }

    fn load(&mut self, batch: Batch<T>) -> Result<()> {
        let Batch { samples, warps, offsets, labels, step } = batch;
        let shape = self.network.architecture().input;
        (self.labels, self.step) = (labels.to_vec(), step);
        if warps.is_empty() && offsets.is_none() {
            self.activations[0].upload(samples, shape);
            return Ok(());
        }
        let mut changed = samples.cast();
        changed.values_mut().par_chunks_mut(shape.size()).enumerate().for_each(|(row, out)| {
            if let Some(warp) = warps.get(row) {
                warp.apply(samples.row(row), shape, out);
            }
            if let Some(offsets) = offsets {
                linalg::add_scaled(out, T::one(), offsets.row(row % offsets.rows()));
            }
        });
        self.activations[0].upload(changed.view(), shape);
        Ok(())
    }

    fn load_slopes(&mut self, slopes: View<T>) -> Result<()> {
        self.output_slopes = slopes.cast();
        Ok(())
    }

    fn replay(&mut self, _: &'static str, routine: Routine<T>) -> Result<()> {
        // Inside the pool, the many short parallel sections need not wake it one by one.
        rayon::scope(|_| routine(self))
    }

    fn prepare(&mut self) -> Result<()> {
        let Network { plan, values, .. } = &self.network;
        let prepare = |(layer, plan): (usize, &LayerPlan)| {
            let forward = Filters::new(&plan.layer, plan.atoms_in(values));
            (forward, (layer > 0).then(|| transposed(plan, values)))
        };
        self.filters = plan.layers.par_iter().with_max_len(1).enumerate().map(prepare).collect();
        Ok(())
    }

    fn encode(&mut self, layer: usize) -> Result<()> {
        let (stop, input) = (self.stop(), &self.activations[layer]);
        let Trace { forward, codes, .. } = &mut self.traces[layer];
        codes.reset(self.network.plan.layers[layer].output, input.count);
        converged(self.filters[layer].0.apply(forward, stop, input, codes), layer)
    }

    fn normalise(&mut self, layer: usize) -> Result<()> {
        let Network { plan, values, .. } = &mut self.network;
        let (plan, Trace { codes, moments, .. }) = (&plan.layers[layer], &mut self.traces[layer]);
        if self.optimiser.is_some() && plan.layer.batch_norm {
            let sums = channels::sums(codes, codes);
            *moments = Moments::from_sums(&sums, codes.count * plan.output.positions());
            moments.blend_into(&mut values[plan.statistics.clone()], self.step.statistics_share);
        }
        let (affine, relu) = (moments.affine(plan, values), plan.layer.kind == Kind::Convolution);
        channels::normalise(codes, &affine, relu, &mut self.activations[layer + 1]);
        Ok(())
    }

    fn classify(&mut self) -> Result<()> {
        let last = &self.activations[self.traces.len()];
        self.features = last.pool(self.network.architecture().pooling);
        Ok(())
    }

    fn classify_backward(&mut self) -> Result<()> {
        let Network { plan, values, .. } = &self.network;
        let (head, parameters) = (plan.head, &values[plan.classifier.clone()]);
        let slopes = if self.optimiser.is_some() {
            let (features, penalty) = (self.features.view(), self.step.penalty);
            let gradient = &mut self.gradient[plan.classifier.clone()];
            let (loss, slopes) =
                head.differentiate(parameters, features, &self.labels, penalty, gradient)?;
            self.outcome.loss = loss;
            slopes
        } else {
            let weights = View::new(head.classes, head.features, &parameters[..head.weights()])?;
            linalg::product(&self.output_slopes, weights)
        };
        let (depth, pooling) = (self.traces.len(), self.network.architecture().pooling);
        self.slopes[depth % 2].unpool(slopes.view(), self.activations[depth].shape, pooling);
        Ok(())
    }

    fn adjoint(&mut self, layer: usize) -> Result<()> {
        let (stop, values) = (self.stop(), &self.network.values);
        let (plan, slopes) = (&self.network.plan.layers[layer], &mut self.slopes[(layer + 1) % 2]);
        let Trace { codes, moments, .. } = &self.traces[layer];
        if plan.layer.kind == Kind::Convolution {
            channels::relu_backward(&self.activations[layer + 1], slopes);
        }
        let coefficients = if self.optimiser.is_some() && plan.layer.batch_norm {
            let (sums, norm) = (channels::sums(slopes, codes), plan.norm.clone());
            let count = codes.count * plan.output.positions();
            moments.backward(&values[norm.clone()], &sums, count, &mut self.gradient[norm])
        } else {
            let fixed = moments.affine(plan, values).into_iter();
            fixed.map(|[factor, _]| [factor, T::zero(), T::zero()]).collect()
        };
        converged(self.filters[layer].0.adjoint(&coefficients, stop, codes, slopes), layer)
    }

    fn propagate(&mut self, layer: usize) -> Result<()> {
        let (stop, [even, odd]) = (self.stop(), self.slopes.each_mut());
        let (below, slopes) = if layer.is_multiple_of(2) { (even, odd) } else { (odd, even) };
        let (plan, values) = (&self.network.plan.layers[layer], &self.network.values);
        below.reset(plan.input, slopes.count);
        let filters = self.filters[layer].1.get_or_insert_with(|| transposed(plan, values));
        filters.apply(&self.traces[layer].backward, stop, slopes, below);
        Ok(())
    }

    fn sum_products(&mut self, layer: usize) -> Result<()> {
        let (plan, slopes) = (&self.network.plan.layers[layer], &mut self.slopes[(layer + 1) % 2]);
        let Trace { forward, codes, cross, .. } = &mut self.traces[layer];
        if plan.layer.kind == Kind::Coding {
            let pull = T::of(-self.step.reconstruction / plan.entries(codes.count));
            slopes.add_scaled(pull, codes);
            outer_products(slopes, &Taps::identity(), codes, cross.values_mut());
            slopes.add_scaled(pull, codes);
        }
        let gradient = &mut self.gradient[plan.atoms.clone()];
        outer_products(slopes, forward, &self.activations[layer], gradient);
        Ok(())
    }

    fn finish_gradient(&mut self) -> Result<()> {
        let Network { plan, values, .. } = &self.network;
        let layers = plan.split_atoms(&mut self.gradient).into_par_iter().zip(&plan.layers);
        layers.zip(&self.traces).with_max_len(1).for_each(|((gradient, plan), trace)| {
            if plan.layer.kind == Kind::Coding {
                finish_atom_gradient(gradient, trace.cross.view(), plan.atoms_in(values));
            }
        });
        Ok(())
    }

    fn descend(&mut self) -> Result<()> {
        if let Some(optimiser) = &mut self.optimiser {
            descend(&mut self.network, &mut self.gradient, optimiser, self.step);
        }
        let values = &self.network.values;
        self.outcome.overflowed = View::new(1, values.len(), values)?.validate("").is_err();
        Ok(())
    }

    fn edit_gradient(&mut self, edit: &mut dyn FnMut(&mut [T]) -> Result<()>) -> Result<()> {
        edit(&mut self.gradient)
    }

    fn finish(&mut self) -> Result<Outcome> {
        Ok(std::mem::take(&mut self.outcome))
    }

    fn read(&mut self, what: Reading) -> Result<Matrix<T>> {
        Ok(match what {
            Reading::Input(layer) => self.activations[layer].download(),
            Reading::Codes(layer) => self.traces[layer].codes.download(),
            Reading::Features => self.features.clone(),
            Reading::Outputs => self.network.classify(self.features.view())?,
            Reading::InputGradient => self.slopes[0].download(),
        })
    }
}
