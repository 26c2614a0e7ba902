//! A trained hierarchy, ready to predict.

use crate::chunks::in_chunks;
use crate::columns::Aligned;
use crate::greedy::Classifier;
use crate::preprocess::Preprocessor;
use crate::{ClassifierKind, Error, Fingerprint, Greedy, Preprocess, Result};
use deepdict_classifiers::Calibration;
use deepdict_core::{Matrix, Progress, Shape, Source, View, check};
use deepdict_network::{Cpu, Device, Network, Predictor};
use std::sync::Arc;

/// Multiply-adds between two progress reports, roughly: a fraction of a second.
const WORK_IN_A_CHUNK: usize = 1 << 33;
const VALUES_IN_A_CHUNK: usize = 1 << 22;
pub(crate) const NO_CLASSIFIER: &str = "the model was trained without labels, so it has no classifier; it can transform but not predict";

/// A trained hierarchy with its preprocessing and class names.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) body: Body,
    pub(crate) preprocessor: Preprocessor,
    pub(crate) classes: Vec<String>,
    pub(crate) device: Arc<dyn Device>,
    pub(crate) calibration: Option<Calibration>,
    /// How the training data was read from its files, which the crate `deepdict` stores here and
    /// applies to new data. This crate uses only the names and offsets of the columns.
    pub reading: serde_json::Value,
    /// The data that it was trained on, held-out share included, if the trainer noted that.
    pub trained_on: Option<Fingerprint>,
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

impl Model {
    pub(crate) fn new(body: Body, preprocessor: Preprocessor, classes: Vec<String>) -> Self {
        Self {
            body,
            preprocessor,
            classes,
            device: Arc::new(Cpu),
            calibration: None,
            reading: serde_json::Value::Null,
            trained_on: None,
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

    /// What is done to a sample before the first layer.
    pub fn preprocessing(&self) -> Preprocess {
        self.preprocessor.steps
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

    /// The shape of an atom of a layer, counted from 0.
    pub fn atom_shape(&self, layer: usize) -> Result<Shape> {
        match &self.body {
            Body::Supervised(network) => Ok(network.atom_shape(layer)?),
            Body::Greedy(layers, _) => layers.atom_shape(layer),
        }
    }

    /// The kind of classifier; none in a model trained without labels.
    pub fn classifier(&self) -> Option<ClassifierKind> {
        match &self.body {
            Body::Supervised(_) => Some(ClassifierKind::Linear),
            Body::Greedy(_, classifier) => classifier.as_ref().map(Classifier::kind),
        }
    }

    /// The rows with which a greedy model's classifier compares features: the atoms of D-KSVD and
    /// LC-KSVD, the training rows of kNN, SRC and LLC, or a linear classifier's weights.
    pub fn classifier_atoms(&self) -> Result<View<'_>> {
        match &self.body {
            Body::Greedy(_, Some(classifier)) => classifier.atoms(),
            Body::Greedy(_, None) => Err(Error::Missing(NO_CLASSIFIER)),
            Body::Supervised(_) => Err(Error::Missing("a supervised classifier has no atoms")),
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
        let chunk = chunk_size(network, &predictor, 1);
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
            if values.is_empty() {
                let all = source.count().saturating_mul(rows.columns());
                check::memory("the features", all.saturating_mul(size_of::<f32>()))?;
                values.reserve_exact(all);
            }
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
        Ok(self.preprocessor.taking(Aligned::new(source, &self.reading)?))
    }
}

/// Samples that a network takes between two progress reports, if each gives so many `outputs`.
pub(crate) fn chunk_size(network: &Network, predictor: &Predictor, outputs: usize) -> usize {
    let layers = || network.plan().layers.iter();
    let work: usize = layers().map(|plan| plan.output.positions() * plan.atoms.len()).sum();
    let widest = layers().fold(1, |most, plan| most.max(plan.input.size()).max(plan.output.size()));
    let samples = (WORK_IN_A_CHUNK / work).min(VALUES_IN_A_CHUNK / widest);
    let whole_passes = samples.max(1).next_multiple_of(predictor.pass_size());
    whole_passes.min(VALUES_IN_A_CHUNK.div_ceil(outputs.max(1)))
}
