//! A k-d tree over the rows' keys, which puts near rows side by side.

use super::embedding::{Embedding, KEYS};
use super::points::Points;
use deepdict_core::Real;
use rayon::prelude::*;
use std::ops::Range;

/// A box around consecutive rows of the sorted order.
#[derive(Debug)]
pub(super) struct Node<T> {
    pub low: [T; KEYS],
    pub high: [T; KEYS],
    pub rows: Range<usize>,
    pub children: Option<Box<[Node<T>; 2]>>,
}

/// Sorts some rows into leaves of `leaf` rows (the last may be shorter), or into a single leaf if
/// the embedding has no keys. Returns the root and the order.
pub(super) fn sort<T: Real>(
    points: &Points<T>,
    rows: Range<usize>,
    embedding: &Embedding<T>,
    leaf: usize,
) -> (Node<T>, Vec<usize>) {
    let rows: Vec<usize> = rows.collect();
    let mut keys = vec![[T::zero(); KEYS]; rows.len()];
    let leaf = if embedding.key_count() == 0 { rows.len() } else { leaf };
    if embedding.key_count() > 0 {
        let tiles = keys.par_chunks_mut(96).zip(rows.par_chunks(96));
        tiles.for_each(|(keys, rows)| embedding.keys(points, rows, keys));
    }
    let mut entries: Vec<_> = keys.into_iter().zip(rows).collect();
    let root = split(&mut entries, 0, leaf);
    (root, entries.into_iter().map(|(_, row)| row).collect())
}

fn split<T: Real>(entries: &mut [([T; KEYS], usize)], first: usize, leaf: usize) -> Node<T> {
    let (mut low, mut high) = (entries[0].0, entries[0].0);
    for (keys, _) in entries.iter() {
        for key in 0..KEYS {
            low[key] = if keys[key] < low[key] { keys[key] } else { low[key] };
            high[key] = if keys[key] > high[key] { keys[key] } else { high[key] };
        }
    }
    let rows = first..first + entries.len();
    let children = (entries.len() > leaf).then(|| {
        let side = |key: usize| (high[key] - low[key]).wide();
        let widest = (0..KEYS).max_by(|&a, &b| side(a).total_cmp(&side(b))).unwrap_or(0);
        let middle = entries.len().div_ceil(leaf) / 2 * leaf;
        entries.select_nth_unstable_by(middle, |a, b| {
            a.0[widest].wide().total_cmp(&b.0[widest].wide())
        });
        let (left, right) = entries.split_at_mut(middle);
        let halves =
            rayon::join(|| split(left, first, leaf), || split(right, first + middle, leaf));
        Box::new(halves.into())
    });
    Node { low, high, rows, children }
}
