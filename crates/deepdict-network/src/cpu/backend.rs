//! The CPU's side of [`Backend`].

use super::{
    Activation, ChannelMap, Convolution, Scratch, Solver, Tensor, channels, converged,
    cross_products, descend,
};
use crate::backend::{Backend, Batch, Outcome, Purpose, Reading, Routine, Step};
use crate::norm::Moments;
use crate::plan::LayerPlan;
use crate::{Kind, Muon, Network};
use deepdict_coders::layer::{Stop, finish_atom_gradient};
use deepdict_core::optimise::Optimiser;
use deepdict_core::{Matrix, Real, Result, View, linalg};
use rayon::prelude::*;

/// What one layer's forward pass leaves for its backward pass.
#[derive(Debug)]
struct Trace<T> {
    forward: Convolution<T>,
    backward: Convolution<T>,
    /// Present once the backend is prepared.
    solver: Option<Solver<T>>,
    codes: Tensor<T>,
    moments: Moments,
    affine: ChannelMap<T>,
    /// BᵀA, in a coding layer in training.
    cross: Matrix<T>,
}

impl<T> Trace<T> {
    fn output(&self) -> Activation<'_, T> {
        Activation { values: &self.codes, affine: Some(&self.affine) }
    }

    fn solver(solver: &Option<Solver<T>>) -> &Solver<T> {
        solver.as_ref().expect("a backend is prepared before any pass")
    }
}

#[derive(Debug)]
pub(crate) struct CpuBackend<T> {
    network: Network<T>,
    purpose: Purpose,
    /// Present in training.
    optimiser: Option<(Optimiser<T>, Option<Muon>)>,
    gradient: Vec<T>,
    traces: Vec<Trace<T>>,
    /// Each layer's input, then the last layer's output. Those that [`input`] passes by stay empty.
    activations: Vec<Tensor<T>>,
    /// The gradient of `activations[i]` is at `i % 2`.
    slopes: [Tensor<T>; 2],
    scratch: Scratch<T>,
    features: Matrix<T>,
    output_slopes: Matrix<T>,
    labels: Vec<u32>,
    class_weights: Vec<f64>,
    step: Step,
    outcome: Outcome,
}

impl<T: Real> CpuBackend<T> {
    pub fn new(network: Network<T>, purpose: Purpose) -> Self {
        let (layers, parameters) = (&network.plan.layers, network.plan.classifier.end);
        let optimiser = match purpose {
            Purpose::Evaluation => None,
            Purpose::Training { optimiser, momentum, muon } => {
                Some((Optimiser::new(optimiser, momentum, parameters), muon))
            }
        };
        let training = optimiser.is_some();
        let trace = |plan: &LayerPlan| {
            let crossed = training && plan.layer.kind == Kind::Coding;
            let atoms = if crossed { plan.layer.atoms } else { 0 };
            let window = plan.layer.sliding_window();
            Trace {
                forward: Convolution::new(window, plan.input, plan.output),
                backward: Convolution::transposed(window, plan.input, plan.output),
                solver: None,
                codes: Tensor::default(),
                moments: Moments::from_running(&network.values[plan.statistics.clone()]),
                affine: ChannelMap::default(),
                cross: Matrix::zeros(atoms, atoms),
            }
        };
        Self {
            purpose,
            optimiser,
            gradient: vec![T::zero(); if training { parameters } else { 0 }],
            traces: layers.iter().map(trace).collect(),
            activations: (0..=layers.len()).map(|_| Tensor::default()).collect(),
            slopes: Default::default(),
            scratch: Scratch::default(),
            features: Matrix::zeros(0, 0),
            output_slopes: Matrix::zeros(0, 0),
            labels: Vec::new(),
            class_weights: Vec::new(),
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

/// The input of a layer that comes after the `earlier` ones, and has this `convolution`.
fn input<'a, T: Real>(
    earlier: &'a [Trace<T>],
    convolution: &Convolution<T>,
    activations: &'a [Tensor<T>],
) -> Activation<'a, T> {
    match earlier.last() {
        Some(before) if convolution.activates() => before.output(),
        _ => (&activations[earlier.len()]).into(),
    }
}

/// The gradients of a layer's input and of its output.
fn around<T>([even, odd]: &mut [Tensor<T>; 2], layer: usize) -> [&mut Tensor<T>; 2] {
    if layer.is_multiple_of(2) { [even, odd] } else { [odd, even] }
}

impl<T: Real> Backend<T> for CpuBackend<T> {
    fn open(&self, network: Network<T>) -> Result<Box<dyn Backend<T>>> {
        Ok(Box::new(Self::new(network, self.purpose)))
    }

    fn network(&self) -> &Network<T> {
        &self.network
    }

    fn moments(&self) -> &[T] {
        self.optimiser.as_ref().map_or(&[], |(optimiser, _)| optimiser.moments())
    }

    fn fetch(&mut self) -> Result<()> {
        Ok(())
    }

    fn store(&mut self, values: &[T], moments: &[T]) -> Result<()> {
        self.network.values.copy_from_slice(values);
        if let Some((optimiser, _)) = &mut self.optimiser {
            optimiser.moments_mut().copy_from_slice(moments);
        }
        for (trace, plan) in self.traces.iter_mut().zip(&self.network.plan.layers) {
            trace.moments = Moments::from_running(&values[plan.statistics.clone()]);
        }
        Ok(())
    }

    fn load(&mut self, batch: Batch<T>) -> Result<()> {
        let Batch { samples, warps, offsets, labels, class_weights, step } = batch;
        let shape = self.network.architecture().input;
        (self.labels, self.class_weights, self.step) = (labels.into(), class_weights.into(), step);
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
        let (stop, Network { plan, values, .. }) = (self.stop(), &self.network);
        // The widest layers tend to come last, and should start first.
        let layers = self.traces.par_iter_mut().zip(&plan.layers).rev().with_max_len(1);
        layers.for_each(|(Trace { forward, backward, solver, .. }, plan)| {
            let atoms = plan.atoms_in(values);
            [forward, backward].into_par_iter().for_each(|it| it.set_atoms(atoms));
            *solver = Some(Solver::new(&plan.layer, atoms, stop));
        });
        Ok(())
    }

    fn encode(&mut self, layer: usize) -> Result<()> {
        let (earlier, rest) = self.traces.split_at_mut(layer);
        let Trace { forward, solver, codes, .. } = &mut rest[0];
        forward.apply(input(earlier, forward, &self.activations), codes, &self.scratch);
        converged(Trace::solver(solver).encode(codes), layer)
    }

    fn normalise(&mut self, layer: usize) -> Result<()> {
        let Network { plan, values, .. } = &mut self.network;
        let (plan, Trace { codes, moments, affine, .. }) =
            (&plan.layers[layer], &mut self.traces[layer]);
        if self.optimiser.is_some() && plan.layer.batch_norm {
            let sums = channels::sums(codes, codes);
            *moments = Moments::from_sums(&sums, codes.count * plan.output.positions());
            moments.blend_into(&mut values[plan.statistics.clone()], self.step.statistics_share);
        }
        *affine = moments.affine(plan, values);
        if !self.traces.get(layer + 1).is_some_and(|next| next.forward.activates()) {
            self.traces[layer].output().write(&mut self.activations[layer + 1]);
        }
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
            let (labels, weights) = (&self.labels, &self.class_weights);
            let (loss, slopes) = head
                .differentiate_weighted(parameters, features, labels, weights, penalty, gradient)?;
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
        let values = &self.network.values;
        let (plan, slopes) = (&self.network.plan.layers[layer], &mut self.slopes[(layer + 1) % 2]);
        let trace @ Trace { solver, codes, moments, affine, .. } = &self.traces[layer];
        if affine.relu {
            trace.output().relu_backward(slopes);
        }
        let coefficients = if self.optimiser.is_some() && plan.layer.batch_norm {
            let (sums, norm) = (channels::sums(slopes, codes), plan.norm.clone());
            let count = codes.count * plan.output.positions();
            moments.backward(&values[norm.clone()], &sums, count, &mut self.gradient[norm])
        } else {
            affine.coefficients.iter().map(|&[factor, _]| [factor, T::zero(), T::zero()]).collect()
        };
        converged(Trace::solver(solver).adjoint(&coefficients, codes, slopes), layer)
    }

    fn propagate(&mut self, layer: usize) -> Result<()> {
        let [below, slopes] = around(&mut self.slopes, layer);
        self.traces[layer].backward.apply((&*slopes).into(), below, &self.scratch);
        Ok(())
    }

    fn sum_products(&mut self, layer: usize, propagating: bool) -> Result<()> {
        let (plan, [below, slopes]) =
            (&self.network.plan.layers[layer], around(&mut self.slopes, layer));
        let (earlier, rest) = self.traces.split_at_mut(layer);
        let Trace { backward, codes, cross, .. } = &mut rest[0];
        let mut below = propagating.then_some(below);
        if plan.layer.kind == Kind::Coding {
            let weight = T::of(-self.step.reconstruction / plan.entries(codes.count));
            // The reconstruction term changes B for the atoms alone.
            if let Some(below) = below.take_if(|_| !weight.is_zero()) {
                backward.apply((&*slopes).into(), below, &self.scratch);
            }
            slopes.add_scaled(weight, codes);
            let tolerance = self.network.architecture().tolerance;
            cross_products([slopes, codes], tolerance, cross, &self.scratch);
            slopes.add_scaled(weight, codes);
        }
        let gradient = &mut self.gradient[plan.atoms.clone()];
        let input = input(earlier, backward, &self.activations);
        backward.sum_products(slopes, input, gradient, below, &self.scratch);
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
            Reading::Input(0) => self.activations[0].download(),
            Reading::Input(layer) => {
                self.traces[layer - 1].output().write(&mut self.activations[layer]);
                self.activations[layer].download()
            }
            Reading::Codes(layer) => self.traces[layer].codes.download(),
            Reading::Features => self.features.clone(),
            Reading::Outputs => self.network.classify(self.features.view())?,
            Reading::InputGradient => self.slopes[0].download(),
        })
    }
}
