//! Holding samples out of training.

use deepdict_core::random;

/// Far from the streams that the trainer and the starting atoms use.
const SPLIT_STREAM: u64 = u64::MAX;

/// What becomes of a class whose share rounds to no sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SmallClasses {
    /// Such classes give up the share between them.
    Pooled,
    /// It is not held out. Runs that version 0.1.0 began must go on in this way.
    Kept,
}

/// All samples, class after class, and in random order within each.
pub(crate) fn shuffled_by_class(labels: &[u32], seed: u64) -> Vec<usize> {
    let mut order = random::permutation(labels.len(), &mut random::stream(seed, SPLIT_STREAM));
    order.sort_by_key(|&index| labels[index]);
    order
}

/// Splits samples at random into those kept and those held out, each in ascending order.
///
/// A `share` of each class is held out, rounded to the nearest, but never its last sample. Classes
/// too small for that give up the share between them, so that they too count in a held-out score.
pub fn stratified_split(labels: &[u32], share: f64, seed: u64) -> [Vec<usize>; 2] {
    split(labels, share, seed, SmallClasses::Pooled)
}

pub(crate) fn split(labels: &[u32], share: f64, seed: u64, small: SmallClasses) -> [Vec<usize>; 2] {
    let order = shuffled_by_class(labels, seed);
    let (mut kept, mut held, mut owed) = (Vec::new(), Vec::new(), 0.0);
    for class in order.chunk_by(|&a, &b| labels[a] == labels[b]) {
        let due = share * class.len() as f64;
        let mut count = (due.round() as usize).min(class.len() - 1);
        if count == 0 && class.len() > 1 && small == SmallClasses::Pooled {
            count = usize::from(owed + due >= 0.5);
            owed += due - count as f64;
        }
        held.extend(&class[..count]);
        kept.extend(&class[count..]);
    }
    kept.sort_unstable();
    held.sort_unstable();
    [kept, held]
}
