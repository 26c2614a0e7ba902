//! The training and test sets that cells are measured on.

use anyhow::{Context, Result};
use deepdict_core::Source;
use deepdict_data::Dataset;
use deepdict_hierarchy::{Labelled, stratified_split};

/// A data set that the deep networks train on.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Mnist,
    Cifar10,
    Cifar100,
}

impl Subject {
    pub fn name(self) -> &'static str {
        ["MNIST", "CIFAR-10", "CIFAR-100"][self as usize]
    }

    /// How the names of its stored models start.
    pub fn stem(self) -> &'static str {
        ["mnist", "cifar10", "cifar100"][self as usize]
    }
}

/// Data to train on, and data to score on.
pub struct Split {
    /// What a report calls the data.
    pub name: &'static str,
    pub train: Dataset,
    pub test: Dataset,
    /// Of every value and label in both.
    pub fingerprint: String,
}

/// A data set with its labels.
pub fn labelled(data: &Dataset) -> Result<Labelled<'_>> {
    let labels = data.labels().context("the data has no labels")?;
    Ok(Labelled { source: data, labels: labels.indices(), classes: labels.classes() })
}

/// Splits each class at random: what is kept, then a `share` of it.
pub fn divide(data: &Dataset, share: f64, seed: u64) -> Result<[Dataset; 2]> {
    let [kept, held] = stratified_split(labelled(data)?.labels, share, seed);
    Ok([data.select(&kept)?, data.select(&held)?])
}

/// The first samples, or all if there are no more.
pub fn first(data: &Dataset, count: usize) -> Result<Dataset> {
    Ok(data.select(&Vec::from_iter(0..count.min(data.count())))?)
}

impl std::fmt::Display for Split {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, train, test, .. } = self;
        write!(f, "{name}: {} images to train on and {} to score", train.count(), test.count())
    }
}
