//! A trained hierarchy, ready to predict.

use crate::Result;
use crate::preprocess::Preprocessor;
use deepdict_classifiers::best_class;
use deepdict_core::{Matrix, Progress, Shape, Source, View, check};
use deepdict_network::Network;
use rayon::prelude::*;

/// Multiply-adds between two progress reports, roughly: a fraction of a second.
const WORK_IN_A_CHUNK: usize = 1 << 33;
const VALUES_IN_A_CHUNK: usize = 1 << 22;

/// A trained hierarchy with its preprocessing and class names.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) network: Network,
    pub(crate) preprocessor: Preprocessor,
    pub(crate) classes: Vec<String>,
    /// How the training data was read from its files. It is stored with the model, for the program
    /// that reads new data; this crate does not look inside.
    pub reading: serde_json::Value,
}

/// The class chosen for a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    /// An index into [`Model::classes`].
    pub class: u32,
    /// The confidence in it, from 0 to 1.
    pub score: f32,
}

impl Model {
    /// The shape of a sample.
    pub fn input(&self) -> Shape {
        self.network.architecture().input
    }

    /// The classes' names.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The network, which takes preprocessed samples.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The number of layers.
    pub fn depth(&self) -> usize {
        self.network.architecture().layers.len()
    }

    /// The same model with another solver tolerance.
    pub fn with_tolerance(self, tolerance: f64) -> Result<Self> {
        Ok(Self { network: self.network.with_tolerance(tolerance)?, ..self })
    }

    /// Classifies every sample.
    pub fn predict(
        &self,
        source: &dyn Source,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Prediction>> {
        let (mut predictor, loss) = (self.network.predictor(), self.network.architecture().loss);
        let mut predictions = Vec::with_capacity(source.count());
        self.in_chunks(source, "predicting", progress, &mut |samples| {
            predictions.extend(predictor.outputs(samples)?.view().iter().map(|outputs| {
                let class = best_class(outputs);
                Prediction { class: class as u32, score: loss.score(outputs, class) as f32 }
            }));
            Ok(())
        })?;
        Ok(predictions)
    }

    /// The share of samples whose predicted class is their label.
    pub fn accuracy(
        &self,
        source: &dyn Source,
        labels: &[u32],
        progress: &mut dyn Progress,
    ) -> Result<f64> {
        check::size("labels", source.count(), labels.len())?;
        let predictions = self.predict(source, progress)?;
        let right = predictions.iter().zip(labels).filter(|(found, label)| found.class == **label);
        Ok(right.count() as f64 / labels.len() as f64)
    }

    /// Passes `take` the codes of a layer (counted from 0), a few rows at a time, one for each
    /// sample. With no layer, they are the features that the classifier sees.
    pub fn transform_into(
        &self,
        source: &dyn Source,
        layer: Option<usize>,
        progress: &mut dyn Progress,
        take: &mut dyn FnMut(View) -> Result<()>,
    ) -> Result<()> {
        let mut predictor = self.network.predictor();
        self.in_chunks(source, "coding", progress, &mut |samples| match layer {
            Some(layer) => take(predictor.codes(samples, layer)?.view()),
            None => take(predictor.features(samples)?.view()),
        })
    }

    /// Collects all the rows of [`Self::transform_into`].
    pub fn transform(
        &self,
        source: &dyn Source,
        layer: Option<usize>,
        progress: &mut dyn Progress,
    ) -> Result<Matrix> {
        let mut values = Vec::new();
        self.transform_into(source, layer, progress, &mut |rows| {
            values.extend_from_slice(rows.values());
            Ok(())
        })?;
        Ok(Matrix::new(source.count(), values.len() / source.count(), values)?)
    }

    /// Reads and preprocesses a few samples at a time.
    fn in_chunks(
        &self,
        source: &dyn Source,
        task: &str,
        progress: &mut dyn Progress,
        take: &mut dyn FnMut(View) -> Result<()>,
    ) -> Result<()> {
        let (shape, count) = (source.shape(), source.count());
        check::that(
            shape == self.input(),
            "the samples' shape",
            shape,
            format_args!("the model's {}", self.input()),
        )?;
        check::that(count > 0, "the number of samples", count, "at least 1")?;
        let (mut work, mut widest) = (0, shape.size());
        for layer in 0..self.depth() {
            let output = self.network.output_shape(layer)?;
            work += output.positions() * self.network.atoms(layer)?.values().len();
            widest = widest.max(output.size());
        }
        let chunk =
            (WORK_IN_A_CHUNK / work).min(VALUES_IN_A_CHUNK / widest).max(1).next_multiple_of(16);
        let source = self.preprocessor.over(source);
        for start in (0..count).step_by(chunk) {
            let mut samples = Matrix::zeros(chunk.min(count - start), shape.size());
            let rows = samples.values_mut().par_chunks_mut(shape.size()).enumerate();
            rows.try_for_each(|(row, out)| source.read(start + row, out))?;
            take(samples.view())?;
            progress.report(task, start + samples.rows(), count, None)?;
        }
        Ok(())
    }
}
