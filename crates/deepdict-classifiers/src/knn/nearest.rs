//! The best candidates so far for one query.

use std::collections::BinaryHeap;

/// The `k` least (distance, row) pairs offered.
#[derive(Clone, Debug)]
pub(super) struct Nearest {
    k: usize,
    // The bits of non-negative floats sort as the floats do.
    heap: BinaryHeap<(u64, usize)>,
}

impl Nearest {
    pub fn new(k: usize) -> Self {
        Self { k, heap: BinaryHeap::new() }
    }

    pub fn offer(&mut self, distance: f64, row: usize) {
        let entry = (distance.to_bits(), row);
        if self.heap.len() < self.k {
            self.heap.push(entry);
        } else if let Some(mut worst) = self.heap.peek_mut().filter(|worst| entry < **worst) {
            *worst = entry;
        }
    }

    /// The distance beyond which no row can enter.
    pub fn reach(&self) -> f64 {
        let worst = self.heap.peek().filter(|_| self.heap.len() == self.k);
        worst.map_or(f64::INFINITY, |worst| f64::from_bits(worst.0))
    }

    /// The (distance, row) pairs, nearest first.
    pub fn into_sorted(self) -> impl Iterator<Item = (f64, usize)> {
        self.heap.into_sorted_vec().into_iter().map(|(bits, row)| (f64::from_bits(bits), row))
    }
}
