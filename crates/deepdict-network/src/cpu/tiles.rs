//! Running a kernel over tiles: as many sites as fill the registers.

use super::Tensor;
use deepdict_coders::layer::Effort;
use deepdict_core::Real;
use deepdict_core::simd::{Kernel, Lanes};
use rayon::prelude::*;

/// Sites in one parallel task, at most.
const TASK_SITES: usize = 64;
/// A multiple of every instruction set's tile.
const TILE_SITES: usize = 4;

/// Work on consecutive sites of a tensor, `P` at a time.
pub(super) trait TileWork<T: Real>: Sync {
    /// Chooses the instructions.
    fn dispatch<K: Kernel<T>>(kernel: K) -> K::Output {
        T::dispatch(kernel)
    }

    /// Fills or updates `values`, which start at site `first`.
    fn run<L: Lanes<T>, const P: usize>(
        &self,
        lanes: L,
        first: usize,
        values: &mut [L::Vector],
    ) -> Effort;
}

struct Task<'a, T, W> {
    work: &'a W,
    first: usize,
    values: &'a mut [T],
}

impl<T: Real, W: TileWork<T>> Kernel<T> for Task<'_, T, W> {
    type Output = Effort;

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) -> Effort {
        let values = L::vectors_mut(self.values);
        if const { L::REGISTERS >= 32 } {
            self.work.run::<L, TILE_SITES>(lanes, self.first, values)
        } else {
            self.work.run::<L, { TILE_SITES / 2 }>(lanes, self.first, values)
        }
    }
}

/// Runs `work` over all of `tensor`, on all threads.
pub(super) fn for_tiles<T: Real, W: TileWork<T>>(tensor: &mut Tensor<T>, work: &W) -> Effort {
    // Tiles start at multiples of their size whatever the task, so this choice changes no result.
    let even = tensor.sites() / (8 * rayon::current_num_threads());
    let sites = even.next_multiple_of(TILE_SITES).clamp(TILE_SITES, TASK_SITES);
    let size = sites * tensor.site_size();
    let tasks = tensor.values_mut().par_chunks_mut(size).with_max_len(1).enumerate();
    let efforts =
        tasks.map(|(task, values)| W::dispatch(Task { work, first: task * sites, values }));
    efforts.reduce(Effort::default, |mut all, effort| {
        all += effort;
        all
    })
}

/// Copies the columns that two buffers share, when their rows differ in length.
#[inline(always)]
pub(super) fn copy_rows<V: Copy>(to: &mut [V], to_row: usize, from: &[V], from_row: usize) {
    let columns = to_row.min(from_row);
    for (to, from) in to.chunks_exact_mut(to_row).zip(from.chunks_exact(from_row)) {
        to[..columns].copy_from_slice(&from[..columns]);
    }
}
