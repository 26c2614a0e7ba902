//! Training data, its fingerprint and its validation split.

use crate::Result;
use deepdict_core::{Source, check, random};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

/// Far from the streams that the trainer and the starting atoms use.
const SPLIT_STREAM: u64 = u64::MAX;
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

/// All samples, class after class, and in random order within each.
pub(crate) fn shuffled_by_class(labels: &[u32], seed: u64) -> Vec<usize> {
    let mut order = random::permutation(labels.len(), &mut random::stream(seed, SPLIT_STREAM));
    order.sort_by_key(|&index| labels[index]);
    order
}

/// Splits samples at random into those kept and those held out, each in ascending order.
///
/// A `share` of each class is held out, rounded to the nearest, but never its last sample.
pub fn stratified_split(labels: &[u32], share: f64, seed: u64) -> [Vec<usize>; 2] {
    let order = shuffled_by_class(labels, seed);
    let (mut kept, mut held) = (Vec::new(), Vec::new());
    for class in order.chunk_by(|&a, &b| labels[a] == labels[b]) {
        let count = ((share * class.len() as f64).round() as usize).min(class.len() - 1);
        held.extend(&class[..count]);
        kept.extend(&class[count..]);
    }
    kept.sort_unstable();
    held.sort_unstable();
    [kept, held]
}
