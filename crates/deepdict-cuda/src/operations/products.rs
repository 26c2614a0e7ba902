//! Matrix products.

use super::Resident;
use crate::buffers::{Convolution, Table, Tensor};
use crate::kernels::{CORRELATE, OUTER_PRODUCTS, PRODUCT, PRODUCT_TILE, SUM_SLABS};
use crate::launch::{Queue, launch, threads, warps};
use crate::memory::Buffer;
use crate::tiles::{OuterTile, slabs};

/// Slabs that a lane sums alone. More are shared among lanes.
const LANE_SLABS: usize = 16;
const MOST_SHARERS: usize = 16;

/// An unpadded matrix, or its transpose.
#[derive(Clone, Copy, Debug)]
pub struct Factor {
    buffer: Buffer,
    sides: [usize; 2],
    steps: [usize; 2],
}

impl Factor {
    pub fn new(buffer: Buffer, rows: usize, columns: usize) -> Self {
        Self { buffer, sides: [rows, columns], steps: [columns, 1] }
    }

    pub fn t(mut self) -> Self {
        self.sides.reverse();
        self.steps.reverse();
        self
    }
}

/// What a product does to its result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Update {
    Replace,
    Add,
    Subtract,
}

/// `left·right` in plain `f32`, for matrices whose size does not grow with the sites.
pub fn product(queue: &mut Queue, result: Buffer, update: Update, left: Factor, right: Factor) {
    let ([rows, terms], columns) = (left.sides, right.sides[1]);
    let sign: f32 = if update == Update::Subtract { -1.0 } else { 1.0 };
    launch!(queue, PRODUCT, rows.div_ceil(PRODUCT_TILE) * columns.div_ceil(PRODUCT_TILE);
        result, update != Update::Replace, sign, terms,
        left.buffer, rows, left.steps[0], left.steps[1],
        right.buffer, columns, right.steps[1], right.steps[0]);
}

pub fn correlate(queue: &mut Queue, output: Tensor, input: Tensor, convolution: Convolution) {
    let Convolution { table, tile, filters } = convolution;
    launch!(queue, CORRELATE[tile.settings()], tile.blocks(output.sites);
        output.buffer, output.stride, output.sites,
        input.buffer, input.stride,
        table.entries, table.taps, table.targets, table.sources,
        filters);
}

impl Resident {
    /// Sums the outer products of `left`'s rows with their windows of `right`.
    pub(super) fn outer_products(
        &self,
        queue: &mut Queue,
        sums: Buffer,
        left: Tensor,
        right: Tensor,
        table: Table,
    ) {
        let tile = OuterTile::new(left.groups(), table.taps * right.groups());
        let (slabs, slab_sites) = slabs(left.sites, tile.most_slabs(self.multiprocessors));
        launch!(queue, OUTER_PRODUCTS[tile.settings()], warps(slabs * tile.count);
            self.buffers.partials, slab_sites,
            left.buffer, left.stride, left.sites,
            right.buffer, right.stride,
            table.entries, table.taps, table.targets, table.sources);

        let pixels = left.shape.channels * table.taps;
        let sharers = slabs.div_ceil(LANE_SLABS).next_power_of_two().min(MOST_SHARERS);
        launch!(queue, SUM_SLABS, threads(pixels * right.stride / 4 * sharers);
            sums, self.buffers.partials, slabs, tile.slab_size,
            pixels, right.shape.channels, right.stride, sharers);
    }
}
