//! Products in bytes of a few rows with the atoms of a list, which stay where they are.

use super::likely::Listed;
use crate::bytes::ByteRows;
use crate::scan::WIDEST;
use deepdict_core::simd;
use deepdict_core::simd::int8::ByteLanes;

pub(super) struct Gathered<'a, L: ByteLanes> {
    /// Padded to whole vectors, with atoms whose step is zero.
    rows: Vec<&'a [L::Vector]>,
    steps: Vec<f32>,
    /// What [`ByteLanes::OFFSET`] adds to each atom's products.
    offsets: Vec<f32>,
    /// Memory that is needed soon, last first. A little is asked for before each block of products,
    /// which hides most of the wait for it.
    upcoming: Vec<&'a [u8]>,
}

impl<'a, L: ByteLanes> Gathered<'a, L> {
    /// `list` must not be empty.
    #[inline(always)]
    pub fn new(
        atoms: &'a ByteRows,
        list: &[Listed],
        upcoming: impl DoubleEndedIterator<Item = &'a [u8]>,
    ) -> Self {
        let width = list.len().next_multiple_of(WIDEST);
        let mut rows = vec![L::vectors(atoms.row(list[0].1 as usize)); width];
        let (mut steps, mut offsets) = (vec![0.0; width], vec![0.0; width]);
        for (at, &(_, atom)) in list.iter().enumerate() {
            let unit = atoms.units[atom as usize];
            rows[at] = L::vectors(atoms.row(atom as usize));
            (steps[at], offsets[at]) = (unit.step, (L::OFFSET * unit.sum) as f32);
        }
        Self { rows, steps, offsets, upcoming: upcoming.rev().collect() }
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    pub fn ask_first_for(&mut self, memory: &'a [u8]) {
        self.upcoming.push(memory);
    }

    #[inline(always)]
    fn ask_for(&mut self, bytes: usize) {
        let Some(memory) = self.upcoming.pop() else { return };
        let (now, later) = memory.split_at(bytes.min(memory.len()));
        simd::prefetch_all(now);
        if !later.is_empty() {
            self.upcoming.push(later);
        }
    }

    /// Fills a row of `out` with each of `R` rows' products with the atoms, taking those `A` at a time.
    #[inline(always)]
    pub fn multiply<const R: usize, const A: usize>(
        &mut self,
        lanes: L,
        rows: [(&ByteRows, usize); R],
        out: &mut [f32],
    ) {
        let (width, mut left) = (self.width(), [&[][..]; R]);
        for r in 0..R {
            left[r] = L::vectors(rows[r].0.row(rows[r].1));
        }
        let mut all = [[lanes.zero(); WIDEST]; R];
        for start in (0..width).step_by(WIDEST) {
            for first in (0..WIDEST).step_by(A) {
                self.ask_for(size_of_val(left[0]));
                let sums = partial_sums::<L, R, A>(lanes, left, &self.rows[start + first..]);
                for r in 0..R {
                    all[r][first..][..A].copy_from_slice(&sums[r]);
                }
            }
            let [steps, offsets] = [&self.steps, &self.offsets].map(|it| &it[start..][..WIDEST]);
            for r in 0..R {
                let step = lanes.splat(rows[r].0.units[rows[r].1].step);
                let out = L::vectors_mut(&mut out[r * width + start..][..WIDEST]);
                for (v, &sum) in lanes.reduce_each(&mut all[r]).iter().enumerate() {
                    let sum = lanes.sub(sum, L::vectors(offsets)[v]);
                    out[v] = lanes.mul(sum, lanes.mul(step, L::vectors(steps)[v]));
                }
            }
        }
    }
}

/// The products of each left row with the first `A` atoms, still spread over the lanes.
#[inline(always)]
fn partial_sums<L: ByteLanes, const R: usize, const A: usize>(
    lanes: L,
    mut left: [&[L::Vector]; R],
    atoms: &[&[L::Vector]],
) -> [[L::Vector; A]; R] {
    // Cutting the rows first lets the compiler drop the loop's bounds checks.
    let (vectors, mut right, mut sums) = (left[0].len(), [&[][..]; A], [[lanes.zero(); A]; R]);
    for r in 0..R {
        left[r] = &left[r][..vectors];
    }
    for a in 0..A {
        right[a] = &atoms[a][..vectors];
    }
    for v in 0..vectors {
        for a in 0..A {
            for r in 0..R {
                sums[r][a] = lanes.quad_mul_add(left[r][v], right[a][v], sums[r][a]);
            }
        }
    }
    for r in 0..R {
        for a in 0..A {
            sums[r][a] = lanes.to_floats(sums[r][a]);
        }
    }
    sums
}
