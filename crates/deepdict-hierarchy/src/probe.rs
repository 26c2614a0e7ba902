//! Gradients of a model with respect to its raw input.

use crate::preprocess::Preprocessor;
use crate::{Model, Result};
use deepdict_core::{Matrix, Shape, Source, View, check};
use deepdict_network::{Differentiable, Probe};

/// A supervised model, with its preprocessing, as something to differentiate and attack.
#[derive(Debug)]
pub struct ModelProbe<'a> {
    probe: Probe,
    preprocessor: &'a Preprocessor,
    shape: Shape,
    /// The last batch, before preprocessing.
    samples: Matrix,
}

impl Model {
    /// Prepares for input gradients, on the model's device. Samples and gradients are in the units
    /// of the data, such as pixels from 0 to 1.
    pub fn probe(&self) -> Result<ModelProbe<'_>> {
        Ok(ModelProbe {
            probe: Probe::new(&*self.device, self.network()?)?,
            preprocessor: &self.preprocessor,
            shape: self.input(),
            samples: Matrix::zeros(0, 0),
        })
    }

    /// Every sample as the first layer sees it, one in each row.
    pub fn preprocess(&self, source: &dyn Source) -> Result<Matrix> {
        let (source, size) = (self.preprocessed(source)?, self.input().size());
        let mut rows = Matrix::try_zeros("the samples", source.count(), size)?;
        (0..source.count()).try_for_each(|index| source.read(index, rows.row_mut(index)))?;
        Ok(rows)
    }

    /// The samples that the codes of a supervised layer (counted from 0) stand for; see
    /// [`Network::reconstruct`](deepdict_network::Network::reconstruct). Standardising is undone,
    /// but logarithms and unit patches are not.
    pub fn reconstruct(&self, codes: View, layer: usize) -> Result<Matrix> {
        let mut images = self.network()?.reconstruct(codes, layer)?;
        self.preprocessor.unstandardise(images.values_mut());
        Ok(images)
    }
}

impl Differentiable for ModelProbe<'_> {
    fn outputs(&mut self, samples: View) -> deepdict_core::Result<Matrix> {
        samples.validate("samples")?;
        check::size("values in a sample", self.shape.size(), samples.columns())?;
        let mut prepared = samples.cast();
        (0..samples.rows())
            .for_each(|row| self.preprocessor.apply(prepared.row_mut(row), self.shape));
        let outputs = self.probe.outputs(prepared.view())?;
        self.samples = samples.cast();
        Ok(outputs)
    }

    fn gradient(&mut self, weights: View) -> deepdict_core::Result<Matrix> {
        let mut gradient = self.probe.gradient(weights)?;
        for (row, sample) in self.samples.view().iter().enumerate() {
            self.preprocessor.backward(sample, self.shape, gradient.row_mut(row));
        }
        Ok(gradient)
    }
}
