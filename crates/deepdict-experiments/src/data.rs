//! The training and test sets that cells are measured on.

use crate::bench::{Bench, Budget};
use crate::bundled;
use anyhow::{Context, Result};
use deepdict_core::Source;
use deepdict_data::{Dataset, Known, Part, Store, open};
use deepdict_hierarchy::{Labelled, stratified_split};

/// The share of the training data that `--validate` scores on.
const VALIDATION_SHARE: f64 = 1.0 / 6.0;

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

impl Bench {
    /// With `--validate` the test data is dropped, and a part of the training data replaces it.
    pub fn split(&self, name: &'static str, parts: [Dataset; 2]) -> Result<Split> {
        let [train, test] = match self.options.validate {
            true => divide(&parts[0], VALIDATION_SHARE, self.options.seed)?,
            false => parts,
        };
        let fingerprint = format!(
            "{}{}{}",
            train.shape(),
            labelled(&train)?.fingerprint()?,
            labelled(&test)?.fingerprint()?
        );
        Ok(Split { name, train, test, fingerprint })
    }

    pub fn store(&self) -> Store {
        self.options.data.as_ref().map_or_else(Store::from_environment, Store::local)
    }

    /// A data set's training and test parts, and its name; in a smoke run, bundled stand-ins.
    pub fn parts(&self, subject: Subject) -> Result<([Dataset; 2], &'static str)> {
        let known = match (self.options.budget, subject) {
            (Budget::Smoke, Subject::Mnist) => {
                return Ok((bundled::digits()?, "the bundled sample of MNIST"));
            }
            (Budget::Smoke, _) => {
                return Ok((bundled::crops()?, "crops of bundled photos, not CIFAR"));
            }
            (_, Subject::Mnist) => &Known::MNIST,
            (_, Subject::Cifar10) => &Known::CIFAR_10,
            (_, Subject::Cifar100) => &Known::CIFAR_100,
        };
        let folder = self.store().fetch(known, &mut self.progress())?;
        Ok(([open(&folder, Part::Train)?, open(&folder, Part::Test)?], subject.name()))
    }

    /// All of a data set; in a smoke run, a few images.
    pub fn subject(&self, subject: Subject) -> Result<Split> {
        self.subject_part(subject, usize::MAX)
    }

    /// A data set, with no more than its first `images` to train on.
    pub fn subject_part(&self, subject: Subject, images: usize) -> Result<Split> {
        let ([train, test], name) = self.parts(subject)?;
        let (trained, scored) = self.options.budget.pick(
            (images.min(256), 100),
            (images, usize::MAX),
            (images, usize::MAX),
        );
        self.split(name, [first(&train, trained)?, first(&test, scored)?])
    }

    /// Extended Yale B; in a smoke run, generated images.
    pub fn faces(&self) -> Result<(Dataset, &'static str)> {
        if self.options.budget == Budget::Smoke {
            return Ok((
                bundled::lit_textures(self.options.seed)?,
                "generated textures, not faces",
            ));
        }
        let folder = self.store().fetch(&Known::YALE_B, &mut self.progress())?;
        Ok((open(folder, Part::Train)?, "Extended Yale B"))
    }
}

impl std::fmt::Display for Split {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, train, test, .. } = self;
        write!(f, "{name}: {} images to train on and {} to score", train.count(), test.count())
    }
}
