//! Training data, and its fingerprint.

use crate::Result;
use deepdict_core::{Source, check};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const SAMPLES_IN_A_BLOCK: usize = 256;

/// Samples with their classes.
#[derive(Clone, Copy)]
pub struct Labelled<'a> {
    /// The samples.
    pub source: &'a dyn Source,
    /// For each sample, an index into `classes`.
    pub labels: &'a [u32],
    /// The classes' names.
    pub classes: &'a [String],
}

/// Enough to know a labelled data set again, and too little to rebuild any of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The number of samples.
    pub samples: usize,
    /// Their [`Labelled::fingerprint`].
    pub sha256: String,
}

impl Fingerprint {
    /// Reads every sample.
    pub fn of(data: Labelled) -> Result<Self> {
        Ok(Self { samples: data.labels.len(), sha256: data.fingerprint()? })
    }

    /// Whether it was taken of `data`.
    pub fn is_of(&self, data: Labelled) -> Result<bool> {
        Ok(self.samples == data.labels.len() && self.sha256 == data.fingerprint()?)
    }
}

impl Labelled<'_> {
    pub(crate) fn validate(&self) -> Result<()> {
        let (used, classes) =
            (check::labels(self.labels, self.source.count())?, self.classes.len());
        check::that(classes >= 2, "the number of classes", classes, "at least 2")?;
        Ok(check::that(used <= classes, "a label", used - 1, format_args!("below {classes}"))?)
    }

    pub(crate) fn labels_of(&self, samples: &[usize]) -> Vec<u32> {
        samples.iter().map(|&index| self.labels[index]).collect()
    }

    /// A SHA-256 digest, in hexadecimal, of every value and label in order.
    pub fn fingerprint(&self) -> Result<String> {
        let blocks = fold_samples(self.source, Sha256::new, |digest, sample| {
            digest.update(little_endian(sample));
        })?;
        let mut digest = Sha256::new();
        blocks.into_iter().for_each(|block| digest.update(block.finalize()));
        self.labels.iter().for_each(|label| digest.update(label.to_le_bytes()));
        Ok(hex::encode(digest.finalize()))
    }
}

pub(crate) fn little_endian(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// Folds every sample, on all threads, into one result for each block of a fixed size.
pub(crate) fn fold_samples<A: Send>(
    source: &dyn Source,
    start: impl Fn() -> A + Sync,
    add: impl Fn(&mut A, &mut [f32]) + Sync,
) -> Result<Vec<A>> {
    let fold = |block: Vec<usize>| {
        let (mut result, mut sample) = (start(), vec![0.0; source.shape().size()]);
        for index in block {
            source.read(index, &mut sample)?;
            add(&mut result, &mut sample);
        }
        Ok(result)
    };
    (0..source.count()).into_par_iter().chunks(SAMPLES_IN_A_BLOCK).map(fold).collect()
}
