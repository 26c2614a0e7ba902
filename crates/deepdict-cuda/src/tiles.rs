//! How the tensor-core kernels cut up their work. Channels are counted in groups.

use crate::kernels::{GROUP, SMALL_TILE, Settings, THREADS};

/// The widest layer whose values fit the tensor-core solver's registers.
pub const MOST_SOLVER_GROUPS: usize = 32;
/// Sites that a warp of the tensor-core solver takes.
pub const SOLVER_SITES: usize = 16;
/// Sums over sites are cut into at most this many slabs.
pub const MOST_SLABS: usize = 1024;
const LEAST_SLAB_SITES: usize = 64;

pub fn groups(channels: usize) -> usize {
    channels.div_ceil(GROUP)
}

/// The length of a tensor's rows.
pub fn stride(channels: usize) -> usize {
    groups(channels) * GROUP
}

/// The smallest size, up to `most`, that covers `count` in the fewest tiles.
fn even_share(count: usize, most: usize) -> usize {
    count.div_ceil(count.div_ceil(most))
}

/// At most `most` slabs, as their number and the sites in each.
pub fn slabs(sites: usize, most: usize) -> (usize, usize) {
    let length = sites.div_ceil(most).max(LEAST_SLAB_SITES).next_multiple_of(8);
    (sites.div_ceil(length), length)
}

pub fn solver_settings(groups: usize, backward: bool) -> Settings {
    vec![("GROUPS", groups), ("BACKWARD", backward.into())]
}

/// A warp's share of a correlation. It does not depend on the batch, so neither does a result.
#[derive(Clone, Copy, Debug)]
pub struct CorrelateTile {
    all_outputs: usize,
    pub outputs: usize,
    /// In eights.
    sites: usize,
    pub depth: usize,
}

impl CorrelateTile {
    pub fn new(all_outputs: usize, inputs: usize, precise: bool) -> Self {
        let outputs = even_share(all_outputs, 4);
        // Two groups fill a cache line, but precise products have no registers for the second.
        let depth = if inputs.is_multiple_of(2) && !precise { 2 } else { 1 };
        // As many as fit the registers.
        let sites = [8, 6, 4, 4][outputs - 1];
        Self { all_outputs, outputs, sites, depth }
    }

    pub fn settings(self) -> Settings {
        vec![("OUTPUTS", self.outputs), ("SITES", self.sites), ("DEPTH", self.depth)]
    }

    /// Output channels of the packed filters, which hold whole tiles.
    pub fn filter_rows(self) -> usize {
        self.all_outputs.next_multiple_of(self.outputs) * GROUP
    }

    pub fn blocks(self, sites: usize) -> usize {
        self.all_outputs.div_ceil(self.outputs) * sites.div_ceil(THREADS / 32 * 8 * self.sites)
    }
}

/// A warp's share of a sum of outer products.
#[derive(Clone, Copy, Debug)]
pub struct OuterTile {
    rows: usize,
    columns: usize,
    /// Tiles in the whole sum.
    pub count: usize,
    /// Values in one slab's sum.
    pub slab_size: usize,
}

impl OuterTile {
    pub fn new(all_rows: usize, all_columns: usize) -> Self {
        let rows = even_share(all_rows, 4);
        let columns = even_share(all_columns, if rows <= 2 { 6 } else { 3 });
        let count = all_rows.div_ceil(rows) * all_columns.div_ceil(columns);
        Self { rows, columns, count, slab_size: all_rows * all_columns * GROUP * GROUP }
    }

    pub fn settings(self) -> Settings {
        vec![("ROWS", self.rows), ("COLUMNS", self.columns)]
    }

    /// As many slabs as let all their warps run at once.
    pub fn most_slabs(self, multiprocessors: usize) -> usize {
        let blocks = if self.rows * self.columns > SMALL_TILE { 3 } else { 4 };
        (multiprocessors * blocks * (THREADS / 32) / self.count).clamp(1, MOST_SLABS)
    }
}
