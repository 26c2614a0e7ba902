//! Finding the data that a budget trains and scores on.

use crate::bench::Bench;
use crate::bundled;
use crate::data::{Split, Subject, divide, first};
use crate::options::Budget;
use anyhow::Result;
use deepdict_data::{Dataset, Known, Part, Store, open};

/// The share of the training data that `--validate` scores on.
const VALIDATION_SHARE: f64 = 1.0 / 6.0;

impl Bench {
    /// With `--validate` the test data is dropped, and a part of the training data replaces it.
    pub fn split(&self, name: &'static str, parts: [Dataset; 2]) -> Result<Split> {
        let [train, test] = match self.options.validate {
            true => divide(&parts[0], VALIDATION_SHARE, self.options.seed)?,
            false => parts,
        };
        Split::new(name, train, test)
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
