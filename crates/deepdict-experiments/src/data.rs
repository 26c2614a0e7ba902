//! The training and test sets that cells are measured on.

use crate::bench::{Bench, Budget};
use crate::bundled;
use anyhow::{Context, Result};
use deepdict_core::Source;
use deepdict_data::{Dataset, Known, Part, Store, open};
use deepdict_hierarchy::{Labelled, stratified_split};

/// The share of the training data that `--validate` scores on.
const VALIDATION_SHARE: f64 = 1.0 / 6.0;

/// Data to train on, and data to score on.
pub struct Split {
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
    pub fn split(&self, parts: [Dataset; 2]) -> Result<Split> {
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
        Ok(Split { train, test, fingerprint })
    }

    pub fn store(&self) -> Store {
        self.options.data.as_ref().map_or_else(Store::from_environment, Store::local)
    }

    /// MNIST's training and test parts; in a smoke run, the bundled digits.
    pub fn digits(&self) -> Result<([Dataset; 2], &'static str)> {
        if self.options.budget == Budget::Smoke {
            return Ok((bundled::digits()?, "the bundled sample of MNIST"));
        }
        let folder = self.store().fetch(&Known::MNIST, &mut self.progress())?;
        Ok(([open(&folder, Part::Train)?, open(&folder, Part::Test)?], "MNIST"))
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
        write!(f, "{} images to train on and {} to score", self.train.count(), self.test.count())
    }
}
