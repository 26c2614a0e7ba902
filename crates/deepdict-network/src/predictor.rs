//! Running a trained network.

use crate::backend::{Backend, Reading};
use crate::cpu::Inference;
use crate::{Kind, Network, Probe};
use deepdict_core::{Matrix, Real, Result, View};

/// Values that all layers together hold in one pass on an accelerator.
const PASS_VALUES: usize = 1 << 27;
const MOST_SAMPLES_IN_A_PASS: usize = 8192;

#[derive(Debug)]
enum Engine<'a, T> {
    Cpu(Inference<'a, T>),
    Backend(Probe<T>),
}

/// A network prepared for prediction. A sample's result does not depend on the others in its batch.
#[derive(Debug)]
pub struct Predictor<'a, T = f32> {
    network: &'a Network<T>,
    engine: Engine<'a, T>,
}

impl<'a, T: Real> Predictor<'a, T> {
    pub(crate) fn new(network: &'a Network<T>) -> Self {
        Self { network, engine: Engine::Cpu(Inference::new(network)) }
    }

    pub(crate) fn with_backend(network: &'a Network<T>, backend: Box<dyn Backend<T>>) -> Self {
        Self { network, engine: Engine::Backend(Probe::with_backend(backend)) }
    }

    /// The number of samples that it takes at a time. Larger calls are cut up.
    pub fn pass_size(&self) -> usize {
        match &self.engine {
            Engine::Cpu(inference) => inference.pass_size(),
            Engine::Backend(_) => {
                (PASS_VALUES / self.network.plan.activations()).clamp(1, MOST_SAMPLES_IN_A_PASS)
            }
        }
    }

    /// Samples × classes outputs of the classifier, given one image in each row.
    pub fn outputs<'b>(&mut self, samples: impl Into<View<'b, T>>) -> Result<Matrix<T>> {
        self.in_passes(samples.into(), Reading::Outputs)
    }

    /// What the classifier sees: the last layer's output, pooled or flattened.
    pub fn features<'b>(&mut self, samples: impl Into<View<'b, T>>) -> Result<Matrix<T>> {
        self.in_passes(samples.into(), Reading::Features)
    }

    /// The codes of a layer counted from 0, one image of [`Network::output_shape`] in each row.
    /// They come before batch norm in a coding layer, and after the ReLU in a convolution.
    pub fn codes<'b>(
        &mut self,
        samples: impl Into<View<'b, T>>,
        layer: usize,
    ) -> Result<Matrix<T>> {
        self.in_passes(samples.into(), self.network.codes_reading(layer)?)
    }

    fn in_passes(&mut self, samples: View<T>, what: Reading) -> Result<Matrix<T>> {
        self.network.check_samples(samples)?;
        let (pass, mut values) = (self.pass_size(), Vec::new());
        for start in (0..samples.rows()).step_by(pass) {
            let batch = samples.slice(start..start + pass);
            let rows = match &mut self.engine {
                Engine::Cpu(inference) => inference.run(batch, what)?,
                Engine::Backend(probe) => probe.run(batch, what)?,
            };
            values.extend_from_slice(rows.values());
        }
        let result = Matrix::new(samples.rows(), values.len() / samples.rows(), values)?;
        result.view().validate("the network's output")?;
        Ok(result)
    }
}

impl<T: Real> Network<T> {
    /// Where a backend holds what users call a layer's codes.
    pub(crate) fn codes_reading(&self, layer: usize) -> Result<Reading> {
        let coding = self.layer(layer)?.layer.kind == Kind::Coding;
        Ok(if coding { Reading::Codes(layer) } else { Reading::Input(layer + 1) })
    }
}
