//! Looking inside a trained network: its layers' values, and gradients with respect to its input.

use crate::backend::{Backend, Purpose, Reading};
use crate::{Device, Network};
use deepdict_core::{Matrix, Real, Result, View, check};

/// A classifier whose outputs can be differentiated with respect to its input.
pub trait Differentiable<T: Real = f32> {
    /// Samples × classes outputs, given one sample in each row. They are kept for
    /// [`Self::gradient`], so memory grows with the rows.
    fn outputs(&mut self, samples: View<T>) -> Result<Matrix<T>>;

    /// For each sample last given to [`Self::outputs`], the gradient of its outputs' sum weighted
    /// by its row of the samples × classes `weights`. It can be called many times.
    fn gradient(&mut self, weights: View<T>) -> Result<Matrix<T>>;
}

/// A network that keeps every layer of its last batch. Batch norm uses its running statistics, as
/// in prediction, and gradients come from the codes' optimality conditions, as in training.
#[derive(Debug)]
pub struct Probe<T = f32> {
    backend: Box<dyn Backend<T>>,
    prepared: bool,
    /// Rows of the last batch, or 0 if there is none.
    held: usize,
}

impl<T: Real> Probe<T> {
    /// Copies a network to a device.
    pub fn new(device: &dyn Device<T>, network: &Network<T>) -> Result<Self> {
        device.open(network.clone(), Purpose::Evaluation).map(Self::with_backend)
    }

    pub(crate) fn with_backend(backend: Box<dyn Backend<T>>) -> Self {
        Self { backend, prepared: false, held: 0 }
    }

    /// The last batch's input to a layer counted from 0, one image in each row.
    pub fn input(&mut self, layer: usize) -> Result<Matrix<T>> {
        self.backend.network().layer(layer)?;
        self.read(Reading::Input(layer))
    }

    /// The last batch's codes, as [`Predictor::codes`](crate::Predictor::codes) gives them.
    pub fn codes(&mut self, layer: usize) -> Result<Matrix<T>> {
        self.read(self.backend.network().codes_reading(layer)?)
    }

    pub(crate) fn run(&mut self, samples: View<T>, what: Reading) -> Result<Matrix<T>> {
        self.backend.network().check_batch(samples)?;
        self.held = 0;
        if !self.prepared {
            self.backend.prepare()?;
            self.prepared = true;
        }
        self.backend.load(samples.into())?;
        self.backend.replay("forward", &|backend| backend.forward())?;
        self.backend.finish()?;
        self.held = samples.rows();
        self.read(what)
    }

    fn read(&mut self, what: Reading) -> Result<Matrix<T>> {
        check::that(self.held > 0, "the batch", "missing", "given to `outputs` first")?;
        let rows = self.backend.read(what)?;
        rows.view().validate("the network's output").map(|()| rows)
    }
}

impl<T: Real> Differentiable<T> for Probe<T> {
    fn outputs(&mut self, samples: View<T>) -> Result<Matrix<T>> {
        self.run(samples, Reading::Outputs)
    }

    fn gradient(&mut self, weights: View<T>) -> Result<Matrix<T>> {
        weights.validate("weights of the outputs")?;
        check::size(
            "rows of weights, one for each sample of the batch",
            self.held,
            weights.rows(),
        )?;
        let classes = self.backend.network().architecture().classes;
        check::size("weights in a row, one for each class", classes, weights.columns())?;
        self.backend.load_slopes(weights)?;
        self.backend.replay("input gradient", &|backend| backend.backward(false, true))?;
        self.backend.finish()?;
        self.read(Reading::InputGradient)
    }
}
