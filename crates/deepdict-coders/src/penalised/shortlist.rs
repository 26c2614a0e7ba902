//! The choice of atoms for a working set.

use super::problem::Conditions;
use crate::scan::ones;
use deepdict_core::Real;
use deepdict_core::simd::Lanes;

/// Finds the atoms with the largest excess.
#[derive(Default)]
pub(super) struct Shortlist<T> {
    /// Excesses and their atoms.
    pub entries: Vec<(T, u32)>,
}

impl<T: Real> Shortlist<T> {
    /// Keeps up to `count` atoms whose excess is above `cut`, in no order.
    #[inline(always)]
    pub fn draw<L: Lanes<T>>(
        &mut self,
        lanes: L,
        conditions: &Conditions<T>,
        (pulls, thresholds): (&[T], &[T]),
        count: usize,
        mut cut: T,
    ) {
        self.entries.clear();
        let pairs = L::vectors(pulls).iter().zip(L::vectors(thresholds));
        for (at, (&pull, &threshold)) in pairs.enumerate() {
            let excess = [conditions.excess(lanes, pull, threshold)];
            for lane in ones(lanes.bits(lanes.greater(excess[0], lanes.splat(cut)))) {
                let value = bytemuck::cast_slice::<_, T>(&excess)[lane];
                self.entries.push((value, (at * L::WIDTH + lane) as u32));
            }
            if self.entries.len() > 3 * count {
                cut = self.trim(count);
            }
        }
        if self.entries.len() > count {
            self.trim(count);
        }
    }

    /// Keeps the best `count` entries, and returns the best excess that it dropped.
    #[inline(never)]
    fn trim(&mut self, count: usize) -> T {
        let descending = |a: &(T, u32), b: &(T, u32)| b.0.wide().total_cmp(&a.0.wide());
        let cut = self.entries.select_nth_unstable_by(count, descending).1.0;
        self.entries.truncate(count);
        cut
    }
}
