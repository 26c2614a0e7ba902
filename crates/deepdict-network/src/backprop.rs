//! The loss of one batch, and its gradient.

use crate::backend::{Backend, Batch, Purpose, Step};
use crate::cpu::CpuBackend;
use crate::{Device, Network};
use deepdict_core::optimise::Method;
use deepdict_core::{Real, Result, View, check};

/// No step is taken, so the optimiser with the least memory serves.
const PURPOSE: Purpose = Purpose::Training { optimiser: Method::Sgd, momentum: 0.0, muon: None };

/// A network with the memory for differentiating it, which is reused from batch to batch.
#[derive(Debug)]
pub struct Backprop<T = f32> {
    backend: Box<dyn Backend<T>>,
    gradient: Vec<T>,
    reconstruction: f64,
}

impl<T: Real> Backprop<T> {
    /// Takes the network to differentiate, on the CPU.
    pub fn new(network: Network<T>) -> Self {
        Self::with_backend(Box::new(CpuBackend::new(network, PURPOSE)))
    }

    /// Takes the network to differentiate, on any device.
    pub fn on(device: &dyn Device<T>, network: Network<T>) -> Result<Self> {
        device.open(network, PURPOSE).map(Self::with_backend)
    }

    fn with_backend(backend: Box<dyn Backend<T>>) -> Self {
        let gradient = vec![T::zero(); backend.network().plan.classifier.end];
        Self { backend, gradient, reconstruction: 0.0 }
    }

    /// Adds the term of [`Recipe::reconstruction`](crate::Recipe::reconstruction) to the gradient.
    pub fn reconstruction(self, weight: f64) -> Self {
        Self { reconstruction: weight, ..self }
    }

    /// The last batch's gradient, laid out like the trained part of [`Network::values`].
    pub fn gradient(&self) -> &[T] {
        &self.gradient
    }

    /// Differentiates the mean loss of a batch plus `penalty·‖W‖²`, and returns that sum.
    ///
    /// `samples` has one image in each row. Batch norm uses the batch's own statistics.
    pub fn run(&mut self, samples: View<T>, labels: &[u32], penalty: f64) -> Result<f64> {
        check::non_negative("reconstruction", self.reconstruction)?;
        self.backend.network().check_batch(samples)?;
        self.backend.network().check_labels(labels, samples.rows())?;
        let step = Step { penalty, reconstruction: self.reconstruction, ..Step::default() };
        self.backend.load(Batch { labels, step, ..samples.into() })?;
        self.backend.replay("gradient", &|backend| backend.differentiate(false))?;
        let loss = self.backend.finish()?.loss;
        self.backend.edit_gradient(&mut |gradient| {
            self.gradient.copy_from_slice(gradient);
            Ok(())
        })?;
        Ok(loss)
    }
}
