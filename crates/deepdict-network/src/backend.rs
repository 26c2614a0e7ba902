//! What a device must do to run a network, and the order in which it is asked.
//!
//! Only those who write a backend need this module. The trainer, the predictor and the probe are
//! written once, on the operations of [`Backend`].

pub use crate::augment::Warp;
pub use crate::norm::VARIANCE_EPSILON;
pub use crate::plan::{LayerPlan, Plan};
pub use crate::taps::Taps;

use crate::{Muon, Network, Predictor};
use deepdict_core::optimise::Method;
use deepdict_core::{Error, Matrix, Real, Result, View};
use std::fmt::Debug;
use std::panic::RefUnwindSafe;

/// Where a network can run.
pub trait Device<T = f32>: Debug + Send + Sync + RefUnwindSafe {
    /// What a report calls it.
    fn name(&self) -> String;

    /// Whether it is anything but the CPU.
    fn is_accelerator(&self) -> bool {
        true
    }

    /// Takes a network. Memory for samples is taken as batches arrive.
    fn open(&self, network: Network<T>, purpose: Purpose) -> Result<Box<dyn Backend<T>>>;

    /// Prepares for prediction.
    fn predictor<'a>(&self, network: &'a Network<T>) -> Result<Predictor<'a, T>>
    where
        T: Real,
    {
        Ok(Predictor::with_backend(network, self.open(network.clone(), Purpose::Evaluation)?))
    }
}

/// What a backend is opened for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// Batch norm uses its running statistics, and each code meets the tolerance on its own, so a
    /// sample's result does not depend on its batch.
    Evaluation,
    /// Batch norm uses each batch's statistics, and codes meet the tolerance in tiles.
    Training {
        /// How a gradient becomes a step.
        optimiser: Method,
        /// Adam's β₁, or SGD's Nesterov momentum.
        momentum: f64,
        /// If set, it steps the atoms. It keeps its running mean where the optimiser would.
        muon: Option<Muon>,
    },
}

/// The settings of one training step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Step {
    /// Steps taken before it.
    pub number: usize,
    /// The learning rate, of which the classifier's weights take their share.
    pub rate: f64,
    /// The atoms' learning rate, which differs only under [`Muon`].
    pub atom_rate: f64,
    /// The weight of the classifier's `‖W‖²`, beside the mean loss.
    pub penalty: f64,
    /// The weight of each coding layer's mean squared error per entry, in its atoms' gradient.
    pub reconstruction: f64,
    /// How far the running statistics move towards this batch's.
    pub statistics_share: f64,
}

/// Samples on their way to a backend. Its caller has checked every size, value and label.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a, T> {
    /// One image in each row.
    pub samples: View<'a, T>,
    /// A change to each image, or none at all.
    pub warps: &'a [Warp],
    /// Images of which sample `i` then gets number `i % rows` added.
    pub offsets: Option<View<'a, T>>,
    /// One for each sample, in training.
    pub labels: &'a [u32],
    /// The weight of each class's samples in the loss, or none at all.
    pub class_weights: &'a [f64],
    /// Read only in training.
    pub step: Step,
}

impl<'a, T> From<View<'a, T>> for Batch<'a, T> {
    fn from(samples: View<'a, T>) -> Self {
        Self {
            samples,
            warps: &[],
            offsets: None,
            labels: &[],
            class_weights: &[],
            step: Step::default(),
        }
    }
}

/// What can be read from a backend, as one row for each sample. Layers count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// A layer's input; one past the last layer, that layer's output.
    Input(usize),
    /// A layer's codes or correlations, before batch norm.
    Codes(usize),
    /// What the classifier sees.
    Features,
    /// The classifier's outputs, in evaluation.
    Outputs,
    /// The gradient with respect to the first layer's input.
    InputGradient,
}

/// What the operations since the last [`Backend::finish`] came to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The mean loss plus the classifier's penalty, in training.
    pub loss: f64,
    /// Whether a descent left a value that is not finite.
    pub overflowed: bool,
}

/// A fixed sequence of operations.
pub type Routine<'a, T> = &'a (dyn Fn(&mut dyn Backend<T>) -> Result<()> + Sync);

/// One network on one device, with its activations, gradient and optimiser.
///
/// The operations from [`Self::prepare`] to [`Self::descend`] move no data to or from the host,
/// and may only queue their work.
pub trait Backend<T>: Debug + Send + Sync {
    /// Opens another network on the same device, for the same purpose.
    fn open(&self, network: Network<T>) -> Result<Box<dyn Backend<T>>>;

    /// The network, as of the last [`Self::fetch`].
    fn network(&self) -> &Network<T>;

    /// The optimiser's memory, as of the last [`Self::fetch`].
    fn moments(&self) -> &[T];

    /// Brings the network and the optimiser's memory up to date on the host.
    fn fetch(&mut self) -> Result<()>;

    /// Replaces the network's values and the optimiser's memory, by others of the same lengths.
    fn store(&mut self, values: &[T], moments: &[T]) -> Result<()>;

    /// Takes a batch as the first layer's input.
    fn load(&mut self, batch: Batch<T>) -> Result<()>;

    /// In evaluation, takes the samples × classes gradient with respect to the outputs.
    fn load_slopes(&mut self, slopes: View<T>) -> Result<()>;

    /// Runs a routine. A backend may record it, and replay the record when it next gets the same
    /// `name` for as many samples.
    fn replay(&mut self, name: &'static str, routine: Routine<T>) -> Result<()>;

    /// Derives filters and Gram matrices from the present atoms.
    fn prepare(&mut self) -> Result<()>;

    /// Correlates a layer's input with its atoms and, in a coding layer, solves for the codes.
    fn encode(&mut self, layer: usize) -> Result<()>;

    /// Applies batch norm and any ReLU to a layer's codes, which gives the next input. In training
    /// it also moves the running statistics.
    fn normalise(&mut self, layer: usize) -> Result<()>;

    /// Pools the last output and applies the classifier.
    fn classify(&mut self) -> Result<()>;

    /// Finds the gradient of the last output: in training from the loss, with the classifier's own
    /// gradient, and in evaluation from the loaded slopes.
    fn classify_backward(&mut self) -> Result<()>;

    /// Turns the gradient of a layer's output into B, that of its correlations. In training it
    /// also finds the gradient of batch norm's scales and shifts.
    fn adjoint(&mut self, layer: usize) -> Result<()>;

    /// Finds the gradient of a layer's input, BD.
    fn propagate(&mut self, layer: usize) -> Result<()>;

    /// Sums BᵀX and BᵀA over the batch, with the reconstruction term. It may overwrite B. If
    /// `propagating`, it does the work of [`Self::propagate`] too, as the two can share some.
    fn sum_products(&mut self, layer: usize, propagating: bool) -> Result<()>;

    /// Completes every dictionary's gradient from its sums.
    fn finish_gradient(&mut self) -> Result<()>;

    /// Steps the parameters, moving atoms along the unit sphere. It may overwrite the gradient.
    fn descend(&mut self) -> Result<()>;

    /// Lends the gradient, laid out like the trained part of [`Network::values`], and keeps any
    /// change to it.
    fn edit_gradient(&mut self, edit: &mut dyn FnMut(&mut [T]) -> Result<()>) -> Result<()>;

    /// Waits for queued work. A solver that did not converge is the error [`unconverged`], in
    /// its layer.
    fn finish(&mut self) -> Result<Outcome>;

    /// Copies a result to the host.
    fn read(&mut self, what: Reading) -> Result<Matrix<T>>;
}

/// An unconverged solver would train its errors into the model, so it is never let pass.
pub fn unconverged() -> Error {
    Error::Numerical("the solver did not converge; raise l2 or the tolerance".into())
}

impl<T: Real> dyn Backend<T> + '_ {
    fn depth(&self) -> usize {
        self.network().architecture().layers.len()
    }

    /// Runs the loaded batch through every layer and the classifier.
    pub(crate) fn forward(&mut self) -> Result<()> {
        for layer in 0..self.depth() {
            self.encode(layer)?;
            self.normalise(layer)?;
        }
        self.classify()
    }

    /// After [`Self::forward`], carries the gradient down to the parameters, the input or both.
    pub(crate) fn backward(&mut self, to_parameters: bool, to_input: bool) -> Result<()> {
        self.classify_backward()?;
        for layer in (0..self.depth()).rev() {
            self.adjoint(layer)?;
            let propagating = layer > 0 || to_input;
            if to_parameters {
                self.sum_products(layer, propagating)?;
            } else if propagating {
                self.propagate(layer)?;
            }
        }
        if to_parameters { self.finish_gradient() } else { Ok(()) }
    }

    /// Finds the loaded batch's loss and gradient.
    pub(crate) fn differentiate(&mut self, to_input: bool) -> Result<()> {
        self.prepare()?;
        self.forward()?;
        self.backward(true, to_input)
    }
}
