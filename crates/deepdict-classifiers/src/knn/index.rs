//! Training rows, embedded and sorted for scanning.

use super::embedding::Embedding;
use super::points::Points;
use super::tree::{self, Node};
use deepdict_core::Real;
use rayon::prelude::*;
use std::ops::Range;

/// Training rows that the scan takes at once.
pub(super) const GROUP: usize = 6;
const LEAF: usize = 16 * GROUP;

#[derive(Debug)]
pub(super) struct Index<T> {
    pub embedding: Embedding<T>,
    pub root: Node<T>,
    /// The training row at each sorted position.
    pub order: Vec<usize>,
    /// Embedded rows in sorted order, in groups of [`GROUP`]; the last is padded with zeros.
    pub groups: Vec<T>,
}

impl<T: Real> Index<T> {
    pub fn new(train: &Points<T>, rows: Range<usize>, embedding: Embedding<T>) -> Self {
        let (root, order) = tree::sort(train, rows, &embedding, LEAF);
        let slots = embedding.stored_slots();
        let mut groups = vec![T::zero(); order.len().next_multiple_of(GROUP) * slots];
        if embedding.in_place {
            for (at, &row) in order.iter().enumerate() {
                let places = groups[at / GROUP * GROUP * slots + at % GROUP..].iter_mut();
                places
                    .step_by(GROUP)
                    .zip(embedding.summary(train, row))
                    .for_each(|(to, x)| *to = x);
            }
        } else {
            let leaves = groups.par_chunks_mut(LEAF * slots).zip(order.par_chunks(LEAF));
            leaves.for_each(|(out, rows)| embedding.embed(train, rows, GROUP, out));
        }
        Self { embedding, root, order, groups }
    }
}
