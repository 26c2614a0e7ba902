//! A trained hierarchy, ready to predict.

use crate::chunks::in_chunks;
use crate::greedy::Classifier;
use crate::preprocess::Preprocessor;
use crate::{Error, Greedy, Result};
use deepdict_classifiers::{Loss, best_class};
use deepdict_core::{Matrix, Progress, Shape, Source, View, check};
use deepdict_network::{Cpu, Device, Network, Predictor};
use std::sync::Arc;

/// Multiply-adds between two progress reports, roughly: a fraction of a second.
const WORK_IN_A_CHUNK: usize = 1 << 33;
const VALUES_IN_A_CHUNK: usize = 1 << 22;
const NO_CLASSIFIER: &str = "the model was trained without labels, so it has no classifier; it can transform but not predict";

/// A trained hierarchy with its preprocessing and class names.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) body: Body,
    pub(crate) preprocessor: Preprocessor,
    pub(crate) classes: Vec<String>,
    pub(crate) device: Arc<dyn Device>,
    /// How the training data was read from its files. It is stored with the model, for the program
    /// that reads new data; this crate does not look inside.
    pub reading: serde_json::Value,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Supervised(Network),
    /// Without labels there is no classifier.
    Greedy(Greedy, Option<Classifier>),
}

impl Body {
    pub fn input(&self) -> Shape {
        match self {
            Self::Supervised(network) => network.architecture().input,
            Self::Greedy(layers, _) => layers.input,
        }
    }
}

/// The class chosen for a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    /// An index into [`Model::classes`].
    pub class: u32,
    /// The confidence in it, from 0 to 1. For kNN, its share of the votes.
    pub score: f32,
}

impl Prediction {
    /// The best of a linear classifier's outputs.
    pub(crate) fn best(outputs: &[f32], loss: Loss) -> Self {
        let class = best_class(outputs);
        Self { class: class as u32, score: loss.score(outputs, class) as f32 }
    }
}

impl Model {
    pub(crate) fn new(body: Body, preprocessor: Preprocessor, classes: Vec<String>) -> Self {
        Self {
            body,
            preprocessor,
            classes,
            device: Arc::new(Cpu),
            reading: serde_json::Value::Null,
        }
    }

    /// The same model, computing on another device. A greedy model runs only on the CPU.
    pub fn on(self, device: Arc<dyn Device>) -> Result<Self> {
        if self.greedy().is_some() {
            crate::device::check_greedy(&*device)?;
        }
        Ok(Self { device, ..self })
    }

    /// The shape of a sample.
    pub fn input(&self) -> Shape {
        self.body.input()
    }

    /// The classes' names. A model trained without labels has none.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// A supervised model's network, which takes preprocessed samples.
    pub fn network(&self) -> Result<&Network> {
        match &self.body {
            Body::Supervised(network) => Ok(network),
            Body::Greedy(..) => Err(Error::Missing("a greedy model has no supervised network")),
        }
    }

    /// A greedy model's layers.
    pub fn greedy(&self) -> Option<&Greedy> {
        match &self.body {
            Body::Supervised(_) => None,
            Body::Greedy(layers, _) => Some(layers),
        }
    }

    /// The number of layers.
    pub fn depth(&self) -> usize {
        match &self.body {
            Body::Supervised(network) => network.architecture().layers.len(),
            Body::Greedy(layers, _) => layers.layers().len(),
        }
    }

    /// The atoms × features dictionary of a layer, counted from 0.
    pub fn atoms(&self, layer: usize) -> Result<View<'_>> {
        match &self.body {
            Body::Supervised(network) => Ok(network.atoms(layer)?),
            Body::Greedy(layers, _) => layers.atoms(layer),
        }
    }

    /// Refuses a model that cannot predict, since it was trained without labels.
    pub fn check_classifier(&self) -> Result<()> {
        match self.body {
            Body::Greedy(_, None) => Err(Error::Missing(NO_CLASSIFIER)),
            _ => Ok(()),
        }
    }

    /// The same model with another solver tolerance.
    pub fn with_tolerance(self, tolerance: f64) -> Result<Self> {
        let body = match self.body {
            Body::Supervised(network) => Body::Supervised(network.with_tolerance(tolerance)?),
            Body::Greedy(layers, classifier) => {
                Body::Greedy(layers.with_tolerance(tolerance)?, classifier)
            }
        };
        Ok(Self { body, ..self })
    }

    /// Classifies every sample.
    pub fn predict(
        &self,
        source: &dyn Source,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Prediction>> {
        let source = self.preprocessed(source)?;
        let network = match &self.body {
            Body::Supervised(network) => network,
            Body::Greedy(layers, Some(classifier)) => {
                return classifier.predict(layers, &source, progress);
            }
            Body::Greedy(_, None) => return Err(Error::Missing(NO_CLASSIFIER)),
        };
        let (mut predictor, loss) = (self.device.predictor(network)?, network.architecture().loss);
        let mut predictions = Vec::with_capacity(source.count());
        let chunk = chunk_size(network, &predictor);
        in_chunks(&source, chunk, "predicting", progress, &mut |samples| {
            let outputs = predictor.outputs(samples)?;
            predictions.extend(outputs.view().iter().map(|row| Prediction::best(row, loss)));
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
        let source = self.preprocessed(source)?;
        let network = match &self.body {
            Body::Supervised(network) => network,
            Body::Greedy(layers, _) => {
                return layers.transform_into(&source, layer, "coding", progress, take);
            }
        };
        let mut predictor = self.device.predictor(network)?;
        let chunk = chunk_size(network, &predictor);
        in_chunks(&source, chunk, "coding", progress, &mut |samples| match layer {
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

    pub(crate) fn preprocessed<'a>(&'a self, source: &'a dyn Source) -> Result<impl Source + 'a> {
        let (shape, count) = (source.shape(), source.count());
        check::that(
            shape == self.input(),
            "the samples' shape",
            shape,
            format_args!("the model's {}", self.input()),
        )?;
        check::that(count > 0, "the number of samples", count, "at least 1")?;
        Ok(self.preprocessor.over(source))
    }
}

/// Samples that a network takes between two progress reports.
fn chunk_size(network: &Network, predictor: &Predictor) -> usize {
    let layers = || network.plan().layers.iter();
    let work: usize = layers().map(|plan| plan.output.positions() * plan.atoms.len()).sum();
    let widest = layers().fold(1, |most, plan| most.max(plan.input.size()).max(plan.output.size()));
    let samples = (WORK_IN_A_CHUNK / work).min(VALUES_IN_A_CHUNK / widest);
    samples.max(1).next_multiple_of(predictor.pass_size())
}
