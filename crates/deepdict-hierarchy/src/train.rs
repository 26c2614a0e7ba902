//! Training from start to end, by either method.

use crate::columns::reading_of;
use crate::model::Body;
use crate::{Config, Labelled, Method, Model, Result, Run, greedy, stratified_split};
use deepdict_core::{Progress, Source, Subset, check};
use deepdict_network::{Cpu, Device};
use std::sync::Arc;

/// Trains a model by the config's method, on all of `data` but the config's validation share:
/// the first part of [`stratified_split`] with this seed.
pub fn train(
    config: &Config,
    data: Labelled,
    seed: u64,
    progress: &mut dyn Progress,
) -> Result<Model> {
    train_on(Arc::new(Cpu), config, data, seed, progress)
}

/// [`train`] on any device, where the model then also predicts.
pub fn train_on(
    device: Arc<dyn Device>,
    config: &Config,
    data: Labelled,
    seed: u64,
    progress: &mut dyn Progress,
) -> Result<Model> {
    if config.method == Method::Supervised {
        let mut run = Run::new(config, data, seed)?.on(device)?;
        run.finish(progress)?;
        return Ok(run.model());
    }
    crate::device::check_greedy(&*device)?;
    config.validate()?;
    data.validate()?;
    let [kept, _] = stratified_split(data.labels, config.validation, seed);
    let (labels, source) = (data.labels_of(&kept), Subset::new(data.source, kept)?);
    let settings = config.classifier.greedy();
    settings.check_data(&source, config.design(source.shape())?.features()?, data.classes.len())?;
    let weights = config.weights_of(&labels, data.classes)?;
    let mut model = learn_layers(config, &source, seed, progress)?;
    if let Body::Greedy(layers, classifier) = &mut model.body {
        let samples = model.preprocessor.over(&source);
        *classifier = Some(settings.fit(layers, (&samples, &labels), &weights, seed, progress)?);
    }
    Ok(Model { classes: data.classes.to_vec(), ..model })
}

/// Learns a greedy hierarchy from all samples, without labels. The model has no classifier, so it
/// transforms but does not predict.
pub fn train_unlabelled(
    config: &Config,
    source: &dyn Source,
    seed: u64,
    progress: &mut dyn Progress,
) -> Result<Model> {
    let greedy = config.method == Method::Greedy;
    check::that(greedy, "method", "\"supervised\"", "\"greedy\" to train without labels")?;
    config.validate()?;
    check::that(!config.layers.is_empty(), "the number of layers", 0, "at least 1 without labels")?;
    learn_layers(config, source, seed, progress)
}

fn learn_layers(
    config: &Config,
    source: &dyn Source,
    seed: u64,
    progress: &mut dyn Progress,
) -> Result<Model> {
    check::that(source.count() > 0, "the number of samples", 0, "at least 1")?;
    let design = config.design(source.shape())?;
    design.features()?;
    let preprocessor = config.preprocess.fit(source)?;
    let layers = greedy::fit(&design, &preprocessor.over(source), seed, progress)?;
    let body = Body::Greedy(layers, None);
    Ok(Model { reading: reading_of(source), ..Model::new(body, preprocessor, Vec::new()) })
}
