//! Searches an index for a panel of queries, one query in each SIMD lane.

use super::index::{GROUP, Index};
use super::nearest::Nearest;
use super::points::Points;
use super::tree::Node;
use deepdict_core::Real;
use deepdict_core::simd::{self, Aligned, Kernel, Lanes};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A search of one index.
pub(super) struct Scan<'a, T> {
    pub index: &'a Index<T>,
    pub train: &'a Points<'a, T>,
    pub queries: &'a Points<'a, T>,
}

impl<T: Real> Scan<'_, T> {
    /// Offers each listed query's `nearest` every row that could enter it. Gives up, and returns
    /// false, rather than measure more than `budget` distances exactly.
    pub fn run(&self, rows: &[usize], nearest: &mut [Nearest], budget: usize) -> bool {
        T::dispatch(Call { scan: self, rows, nearest, budget }).is_some()
    }
}

struct Call<'a, T> {
    scan: &'a Scan<'a, T>,
    rows: &'a [usize],
    nearest: &'a mut [Nearest],
    budget: usize,
}

impl<T: Real> Kernel<T> for Call<'_, T> {
    type Output = Option<()>;

    #[inline(always)]
    fn run<L: Lanes<T>>(mut self, lanes: L) -> Self::Output {
        let wide = L::REGISTERS >= 32 && self.rows.len() > 2 * L::WIDTH;
        let width = if wide { 4 } else { 2 } * L::WIDTH;
        for (rows, nearest) in self.rows.chunks(width).zip(self.nearest.chunks_mut(width)) {
            let mut panel = Panel::new(self.scan, rows, nearest, width, self.budget);
            if wide {
                panel.search::<L, 4>(lanes)?;
            } else {
                panel.search::<L, 2>(lanes)?;
            }
            self.budget = panel.budget;
        }
        Some(())
    }
}

struct Panel<'a, T> {
    scan: &'a Scan<'a, T>,
    rows: &'a [usize],
    /// The embedded queries, slot by slot.
    slots: Aligned<T>,
    /// For each query, the squared distance that a box must be within.
    radii: Aligned<T>,
    /// For each query q, what q·y − ½‖y‖² must exceed for a row y to be within the radius.
    floors: Aligned<T>,
    nearest: &'a mut [Nearest],
    budget: usize,
}

impl<'a, T: Real> Panel<'a, T> {
    #[inline(never)]
    fn new(
        scan: &'a Scan<'a, T>,
        rows: &'a [usize],
        nearest: &'a mut [Nearest],
        width: usize,
        budget: usize,
    ) -> Self {
        let embedding = &scan.index.embedding;
        let mut slots = simd::zeros(width * embedding.slots());
        // Spare lanes repeat queries, to leave the order of visits alone, and reach nothing.
        let padded: Vec<usize> = rows.iter().copied().cycle().take(width).collect();
        embedding.embed(scan.queries, &padded, width, &mut slots);
        let (mut radii, mut floors) = (simd::zeros(width), simd::zeros(width));
        radii[..rows.len()].fill(T::infinity());
        floors[..rows.len()].fill(T::neg_infinity());
        floors[rows.len()..].fill(T::infinity());
        let mut panel = Self { scan, rows, slots, radii, floors, nearest, budget };
        (0..rows.len()).for_each(|lane| panel.tighten(lane));
        panel
    }

    /// Visits the boxes that any query can still reach, nearest first.
    #[inline(always)]
    fn search<L: Lanes<T>, const V: usize>(&mut self, lanes: L) -> Option<()> {
        let index = self.scan.index;
        let size = GROUP * index.embedding.stored_slots();
        let mut nodes = vec![&index.root];
        let mut waiting = BinaryHeap::from([Reverse((0, 0))]);
        while let Some(Reverse((_, next))) = waiting.pop() {
            let node = nodes[next];
            if self.gap_to::<L, V>(lanes, node).is_none() {
                continue;
            }
            let Some(children) = &node.children else {
                for group in node.rows.start / GROUP..node.rows.end.div_ceil(GROUP) {
                    let values = &index.groups[group * size..][..size];
                    if let Some(scores) = self.scores::<L, V>(lanes, group, values) {
                        self.measure(group, bytemuck::cast_slice(scores.as_flattened()))?;
                    }
                }
                continue;
            };
            for child in children.iter() {
                if let Some(gap) = self.gap_to::<L, V>(lanes, child) {
                    waiting.push(Reverse((gap.wide().to_bits(), nodes.len())));
                    nodes.push(child);
                }
            }
        }
        Some(())
    }

    /// The queries' summed squared distance to a box, unless it is out of reach of them all.
    #[inline(always)]
    fn gap_to<L: Lanes<T>, const V: usize>(&self, lanes: L, node: &Node<T>) -> Option<T> {
        let slots = L::vectors(&self.slots).as_chunks::<V>().0;
        let mut squares = [lanes.zero(); V];
        for key in 0..self.scan.index.embedding.key_count() {
            let (low, high) = (lanes.splat(node.low[key]), lanes.splat(node.high[key]));
            for v in 0..V {
                let query = slots[1 + key][v];
                let gap = lanes.sub(query, lanes.min(lanes.max(query, low), high));
                squares[v] = lanes.mul_add(gap, gap, squares[v]);
            }
        }
        let (mut sum, mut reached) = (lanes.zero(), false);
        for (&square, &radius) in squares.iter().zip(L::vectors(&self.radii)) {
            sum = lanes.add(sum, square);
            reached |= lanes.first_true(lanes.greater(radius, square)) < L::WIDTH;
        }
        reached.then_some(lanes.reduce_sum(sum))
    }

    /// Upper bounds on q·y − ½‖y‖² for a group of rows, unless a stage rules all of them out.
    #[inline(always)]
    fn scores<L: Lanes<T>, const V: usize>(
        &self,
        lanes: L,
        group: usize,
        values: &[T],
    ) -> Option<[[L::Vector; V]; GROUP]> {
        let (queries, rows) = (L::vectors(&self.slots).as_chunks::<V>().0, values.as_chunks().0);
        let halves: &[T; GROUP] = &rows[0];
        let mut sums = [[lanes.zero(); V]; GROUP];
        if self.scan.index.embedding.in_place {
            let (features, members) = (queries.len() - 2, &self.scan.index.order[group * GROUP..]);
            let mut own: [&[T]; GROUP] = [&[]; GROUP];
            for row in 0..GROUP {
                own[row] =
                    &self.scan.train.rows.row(members[row.min(members.len() - 1)])[..features];
            }
            for (at, query) in (0..features).zip(&queries[1..]) {
                accumulate(lanes, &mut sums, query, &std::array::from_fn(|row| own[row][at]));
            }
            for row in 0..GROUP {
                let (half, factor) = (lanes.splat(halves[row]), lanes.splat(rows[1][row]));
                for v in 0..V {
                    sums[row][v] = lanes.mul_add(sums[row][v], factor, half);
                }
            }
            if !self.reaches(lanes, &sums, &queries[features + 1], &rows[2]) {
                return None;
            }
            accumulate(lanes, &mut sums, &queries[features + 1], &rows[2]);
            return Some(sums);
        }
        for row in 0..GROUP {
            sums[row] = [lanes.splat(halves[row]); V];
        }
        let mut at = 1;
        for &length in &self.scan.index.embedding.stages {
            for (query, values) in queries[at..at + length].iter().zip(&rows[at..at + length]) {
                accumulate(lanes, &mut sums, query, values);
            }
            at += length + 1;
            if !self.reaches(lanes, &sums, &queries[at - 1], &rows[at - 1]) {
                return None;
            }
        }
        accumulate(lanes, &mut sums, &queries[at - 1], &rows[at - 1]);
        Some(sums)
    }

    /// Whether any of the sums, with the most that the tails can add, is above its query's floor.
    #[inline(always)]
    fn reaches<L: Lanes<T>, const V: usize>(
        &self,
        lanes: L,
        sums: &[[L::Vector; V]; GROUP],
        query_tails: &[L::Vector; V],
        tails: &[T; GROUP],
    ) -> bool {
        let (floors, mut margin) = (&L::vectors(&self.floors)[..V], lanes.zero());
        for v in 0..V {
            let mut best = lanes.mul_add(query_tails[v], lanes.splat(tails[0]), sums[0][v]);
            for row in 1..GROUP {
                let score = lanes.mul_add(query_tails[v], lanes.splat(tails[row]), sums[row][v]);
                best = lanes.max(best, score);
            }
            margin = lanes.max(margin, lanes.sub(best, floors[v]));
        }
        lanes.first_true(lanes.greater(margin, lanes.zero())) < L::WIDTH
    }

    /// Measures the pairs that the scores leave possible, and tightens those queries' bounds.
    #[inline(always)]
    fn measure(&mut self, group: usize, scores: &[T]) -> Option<()> {
        let members = self.scan.index.order[group * GROUP..].iter();
        for (&row, scores) in members.zip(scores.chunks_exact(self.floors.len())) {
            let mut possible = 0u64;
            for (lane, (score, floor)) in scores.iter().zip(self.floors.iter()).enumerate() {
                possible |= u64::from(score > floor) << lane;
            }
            self.budget = self.budget.checked_sub(possible.count_ones() as usize)?;
            while possible != 0 {
                self.offer(possible.trailing_zeros() as usize, row);
                possible &= possible - 1;
            }
        }
        Some(())
    }

    #[inline(never)]
    fn offer(&mut self, lane: usize, row: usize) {
        let Scan { train, queries, .. } = self.scan;
        self.nearest[lane].offer(train.distance(row, queries, self.rows[lane]), row);
        self.tighten(lane);
    }

    fn tighten(&mut self, lane: usize) {
        let square = self.slots[lane] * T::of(-2.0);
        if square.is_finite() {
            self.radii[lane] = self.scan.index.embedding.radius(self.nearest[lane].reach(), square);
            self.floors[lane] = (square - self.radii[lane]) * T::of(0.5);
        }
    }
}

#[inline(always)]
fn accumulate<T: Real, L: Lanes<T>, const V: usize>(
    lanes: L,
    sums: &mut [[L::Vector; V]; GROUP],
    queries: &[L::Vector; V],
    values: &[T; GROUP],
) {
    for row in 0..GROUP {
        let value = lanes.splat(values[row]);
        for v in 0..V {
            sums[row][v] = lanes.mul_add(queries[v], value, sums[row][v]);
        }
    }
}
