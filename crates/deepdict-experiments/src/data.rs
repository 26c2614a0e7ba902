//! The training and test sets that cells are measured on.

use anyhow::{Context, Result};
use deepdict_core::Source;
use deepdict_data::Dataset;
use deepdict_hierarchy::{Labelled, stratified_split};
use std::ops::Range;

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

impl Split {
    pub fn new(name: &'static str, train: Dataset, test: Dataset) -> Result<Self> {
        let fingerprint = format!(
            "{}{}{}",
            train.shape(),
            labelled(&train)?.fingerprint()?,
            labelled(&test)?.fingerprint()?
        );
        Ok(Self { name, train, test, fingerprint })
    }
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

/// The samples that have one of these places within their class.
pub fn of_each_class(data: &Dataset, places: Range<usize>) -> Result<Dataset> {
    let Labelled { labels, classes, .. } = labelled(data)?;
    let mut seen = vec![0; classes.len()];
    let chosen = (0..labels.len()).filter(|&sample| {
        let seen = &mut seen[labels[sample] as usize];
        *seen += 1;
        places.contains(&(*seen - 1))
    });
    Ok(data.select(&Vec::from_iter(chosen))?)
}

impl std::fmt::Display for Split {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, train, test, .. } = self;
        write!(f, "{name}: {} images to train on and {} to score", train.count(), test.count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use deepdict_core::Shape;
    use deepdict_data::Labels;

    #[test]
    fn places_are_counted_within_each_class() {
        let labels = Labels::new(vec![0, 0, 1, 0, 1, 0, 1], vec!["a".into(), "b".into()]).unwrap();
        let numbers = Vec::from_iter((0..7u8).map(f32::from));
        let data = Dataset::new(Shape::new(1, 1, 1), numbers, Some(labels)).unwrap();
        let chosen = |places| of_each_class(&data, places).unwrap().matrix::<f32>().unwrap();
        assert_eq!(chosen(0..1).values(), [0.0, 2.0]);
        assert_eq!(chosen(1..3).values(), [1.0, 3.0, 4.0, 6.0]);
    }
}
