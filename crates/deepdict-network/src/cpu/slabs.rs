//! Sums over a batch in *slabs*: shares that do not depend on the number of threads.

use deepdict_core::{Real, linalg};
use rayon::prelude::*;

/// Separate partial sums. More would feed more threads, but each must be stored and added.
pub(super) const MOST_SLABS: usize = 16;
/// Values that one task adds up.
const PIECE: usize = 4096;

/// Adds up each slab's sums, in order. There must be at least one slab.
pub(super) fn sum_slabs<T: Real>(slabs: impl IndexedParallelIterator<Item = Vec<T>>) -> Vec<T> {
    let mut partials: Vec<_> = slabs.with_max_len(1).collect();
    let mut sums = partials.remove(0);
    sums.par_chunks_mut(PIECE).enumerate().for_each(|(piece, sums)| {
        for partial in &partials {
            linalg::add_scaled(sums, T::one(), &partial[piece * PIECE..]);
        }
    });
    sums
}
