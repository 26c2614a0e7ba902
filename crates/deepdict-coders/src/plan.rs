//! How a batch is to be coded: with the Gram matrix or without, and in tiles of what size.
//!
//! Costs count multiply-adds of a large matrix product, for each atom. Other work is counted as
//! the multiply-adds that take as long. They choose between two paths to the same codes, so they
//! need only be right to within a factor of about two.

use crate::atoms::{Atoms, FEW_ROWS};
use crate::batch::{Batch, Gram};
use crate::columns::ROWS_TOGETHER;
use crate::tile::Worker;
use deepdict_core::Real;
use std::sync::LazyLock;

/// Any machine may hold a Gram matrix of this size...
const ORDINARY_GRAM_BYTES: usize = 1 << 30;
/// ...and a larger one if its memory holds this many, which leaves room for other processes' own.
const GRAMS_IN_MEMORY: u64 = 8;
/// A larger Gram matrix comes as fresh pages from the system...
const FRESH_PAGES_FROM: usize = 4 << 20;
/// ...whose faults add this to each entry.
const PAGE_FAULT_COST: usize = 150;
/// Searching a product's result for the best atom.
const SCAN_COST: usize = 30;
/// Laying the atoms out for products takes as long as this many rows of the Gram matrix.
const LAYOUT_ROWS: usize = 50;
/// A product with a few signals waits on memory for as long as this many more would take.
const WAITING_ROWS: usize = 2;
/// So few signals share each pass over the atoms, which is itself shared among threads.
pub(crate) const ONE_TILE: usize = 3;

/// The machine's memory, or its container's. What is free would make results vary from run to run.
static MEMORY: LazyLock<u64> = LazyLock::new(|| {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
});

impl<T: Real> Batch<'_, T> {
    /// The Gram matrix, if it is cheaper than `passes` products of each signal with the atoms.
    pub fn gram<'b>(&self, atoms: &'b Atoms<T>, passes: usize) -> Option<&'b [T]> {
        let wanted = match self.gram {
            Gram::Auto => repays_gram(atoms, self.place.among, passes),
            choice => choice == Gram::Always,
        };
        let bytes = atoms.stride().saturating_pow(2).saturating_mul(size_of::<T>());
        let fits = || bytes <= ORDINARY_GRAM_BYTES || bytes as u64 <= *MEMORY / GRAMS_IN_MEMORY;
        (wanted && fits() && self.observed.is_none() && atoms.can_have_gram())
            .then(|| &atoms.gram()[..])
    }

    /// Signals in a tile: at most `most`, and fewer if that leaves under `parts` tiles to share.
    /// The thread count plays no part, so that results do not depend on it.
    pub fn tile_rows(&self, most: usize, parts: usize) -> usize {
        let rows = self.signals.rows();
        if rows <= ONE_TILE {
            return rows;
        }
        let even = rows.div_ceil(rows.div_ceil(most.max(1)).next_multiple_of(parts));
        if even > 4 * ROWS_TOGETHER { even.next_multiple_of(ROWS_TOGETHER) } else { even }
    }
}

fn repays_gram<T: Real>(atoms: &Atoms<T>, signals: usize, passes: usize) -> bool {
    let fresh_pages = atoms.stride().pow(2) * size_of::<T>() > FRESH_PAGES_FROM;
    let entry_cost = atoms.gram_cost() + if fresh_pages { PAGE_FAULT_COST } else { 0 };
    // Only the Gram matrix would make a few signals lay the atoms out.
    let (gram_rows, signals) = match signals < 2 * FEW_ROWS {
        true => (atoms.count() + LAYOUT_ROWS, signals + WAITING_ROWS),
        false => (atoms.count(), signals),
    };
    signals.saturating_mul(passes * (atoms.features() + SCAN_COST)) >= gram_rows * entry_cost
}

/// The size of a batch's tiles, and what makes each thread's solver.
pub(crate) struct Plan<'a, T> {
    pub tile_rows: usize,
    pub worker: Box<dyn Fn() -> Box<dyn Worker<T> + 'a> + Sync + 'a>,
    /// Whether the solver screens atoms in bytes, and leaves the signals on which that fails.
    pub screened: bool,
}

impl<'a, T> Plan<'a, T> {
    pub fn new<W: Worker<T> + 'a>(tile_rows: usize, worker: impl Fn() -> W + Sync + 'a) -> Self {
        Self { tile_rows, worker: Box::new(move || Box::new(worker())), screened: false }
    }

    pub fn screened(self) -> Self {
        Self { screened: true, ..self }
    }
}
