//! Classes and their probabilities.

use crate::chunks::in_chunks;
use crate::model::{Body, NO_CLASSIFIER, chunk_size};
use crate::{Error, Model, Result};
use deepdict_classifiers::{Calibration, Loss, best_class};
use deepdict_core::{Matrix, Progress, Source, Subset, check};

/// Outputs that calibration holds. One temperature needs no more...
const MOST_CALIBRATED_VALUES: usize = 1 << 20;
/// ...but it needs some samples, however many classes there are.
const FEWEST_CALIBRATED_SAMPLES: usize = 256;

/// A class of a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    /// An index into [`Model::classes`].
    pub class: u32,
    /// The confidence in it, from 0 to 1. In a calibrated model, its probability.
    pub score: f32,
}

/// What a classifier gives for one sample.
#[derive(Clone, Copy)]
pub(crate) struct Outputs<'a> {
    /// For each class: a linear classifier's output, kNN's share of the votes, or SRC's or LLC's score.
    pub values: &'a [f32],
    /// The winner. In kNN it need not be the first of several equal values.
    pub best: usize,
    /// None for kNN, SRC and LLC.
    pub loss: Option<Loss>,
}

impl<'a> Outputs<'a> {
    pub fn linear(values: &'a [f32], loss: Loss) -> Self {
        Self { values, best: best_class(values), loss: Some(loss) }
    }
}

impl Model {
    /// Classifies every sample.
    pub fn predict(
        &self,
        source: &dyn Source,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Prediction>> {
        let mut predictions = Vec::with_capacity(source.count());
        self.predict_into(source, progress, &mut |found| {
            predictions.push(found);
            Ok(())
        })?;
        Ok(predictions)
    }

    /// Passes `take` each sample's class, in order.
    pub fn predict_into(
        &self,
        source: &dyn Source,
        progress: &mut dyn Progress,
        take: &mut dyn FnMut(Prediction) -> Result<()>,
    ) -> Result<()> {
        let mut row = Vec::new();
        self.outputs_into(source, progress, &mut |outputs| {
            let Outputs { values, best, loss } = outputs;
            let score = match (self.calibration, loss) {
                (None, Some(loss)) => loss.score(values, best) as f32,
                _ => self.probabilities_of(outputs, &mut row)[best],
            };
            take(Prediction { class: best as u32, score })
        })
    }

    /// Passes `take` each sample's class, and the probability of every class.
    ///
    /// They sum to 1. Without [calibration](Self::calibrated) they are the softmax, the clipped
    /// outputs over their sum, or the shares of kNN's votes.
    pub fn probabilities_into(
        &self,
        source: &dyn Source,
        progress: &mut dyn Progress,
        take: &mut dyn FnMut(u32, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let mut row = Vec::new();
        self.outputs_into(source, progress, &mut |outputs| {
            take(outputs.best as u32, self.probabilities_of(outputs, &mut row))
        })
    }

    /// The share of samples whose predicted class is their label.
    ///
    /// Labels are indices into [`Self::classes`]. If they are the source's own, which may number
    /// its classes otherwise, they are compared by name.
    pub fn accuracy(
        &self,
        source: &dyn Source,
        labels: &[u32],
        progress: &mut dyn Progress,
    ) -> Result<f64> {
        check::size("labels", source.count(), labels.len())?;
        let own = source.named_labels().filter(|&(own, _)| own == labels);
        let is_right = |found: usize, label: u32| match own {
            // A name that is spelled otherwise may have been matched to the model's already.
            Some((_, names)) => names.get(label as usize).is_some_and(|name| {
                let class = &self.classes[found];
                name == class || found == label as usize && name.eq_ignore_ascii_case(class)
            }),
            None => found == label as usize,
        };
        let (mut labels_left, mut right) = (labels.iter(), 0);
        self.outputs_into(source, progress, &mut |outputs| {
            right += usize::from(labels_left.next().is_some_and(|&it| is_right(outputs.best, it)));
            Ok(())
        })?;
        Ok(right as f64 / labels.len() as f64)
    }

    /// The same model with scores that are probabilities, by a [`Calibration`] on samples that it
    /// was not trained on. Labels are indices into [`Self::classes`].
    pub fn calibrated(
        self,
        source: &dyn Source,
        labels: &[u32],
        progress: &mut dyn Progress,
    ) -> Result<Self> {
        check::size("labels", source.count(), labels.len())?;
        let most =
            (MOST_CALIBRATED_VALUES / self.classes.len().max(1)).max(FEWEST_CALIBRATED_SAMPLES);
        let count = labels.len().min(most);
        let chosen: Vec<usize> = (0..count).map(|at| at * labels.len() / count).collect();
        let mut values = Vec::new();
        self.outputs_into(&Subset::new(source, &chosen)?, progress, &mut |outputs| {
            values.extend_from_slice(outputs.values);
            Ok(())
        })?;
        let outputs = Matrix::new(count, values.len() / count, values)?;
        let labels: Vec<u32> = chosen.iter().map(|&at| labels[at]).collect();
        Ok(Self { calibration: Some(Calibration::fit(&outputs, &labels)?), ..self })
    }

    /// How outputs become probabilities, if the model is calibrated.
    pub fn calibration(&self) -> Option<Calibration> {
        self.calibration
    }

    fn probabilities_of<'a>(&self, outputs: Outputs, row: &'a mut Vec<f32>) -> &'a [f32] {
        outputs.values.clone_into(row);
        let softmax = (outputs.loss == Some(Loss::CrossEntropy)).then_some(Calibration::SOFTMAX);
        if let Some(calibration) = self.calibration.or(softmax) {
            calibration.apply(row);
        } else {
            let knows_nothing = outputs.values[outputs.best] <= 0.0;
            row.iter_mut()
                .for_each(|value| *value = if knows_nothing { 1.0 } else { value.max(0.0) });
            let total: f32 = row.iter().sum();
            row.iter_mut().for_each(|value| *value /= total);
        }
        // A linear classifier has no output for a last class that no training sample had.
        row.resize(self.classes.len(), 0.0);
        row
    }

    fn outputs_into(
        &self,
        source: &dyn Source,
        progress: &mut dyn Progress,
        take: &mut dyn FnMut(Outputs) -> Result<()>,
    ) -> Result<()> {
        let source = self.preprocessed(source)?;
        let network = match &self.body {
            Body::Supervised(network) => network,
            Body::Greedy(layers, Some(classifier)) => {
                return classifier.outputs_into(
                    layers,
                    &source,
                    self.classes.len(),
                    progress,
                    take,
                );
            }
            Body::Greedy(_, None) => return Err(Error::Missing(NO_CLASSIFIER)),
        };
        let (mut predictor, loss) = (self.device.predictor(network)?, network.architecture().loss);
        let chunk = chunk_size(network, &predictor, self.classes.len());
        in_chunks(&source, chunk, "predicting", progress, &mut |samples| {
            let outputs = predictor.outputs(samples)?;
            outputs.view().iter().try_for_each(|row| take(Outputs::linear(row, loss)))
        })
    }
}
