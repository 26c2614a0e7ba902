//! The product in bytes of all atoms with a tile's rows, which lie in the lanes.

use super::ByteRows;
use crate::scan::WIDEST;
use deepdict_core::simd::int8::ByteLanes;
use deepdict_core::simd::{self, Aligned};
use std::ops::Range;

/// Atoms that stay in the second-level cache while all rows pass over them.
const ATOMS_TOGETHER: usize = 256;

/// Takes products as they are made, so that none is stored.
pub trait Sink<L: ByteLanes> {
    /// Takes an atom's products with a `vector` of rows, in units of each row's step.
    fn take(&mut self, lanes: L, atom: usize, vector: usize, products: L::Vector);
}

/// Vectors of rows × words × lanes.
pub struct Panels(Aligned<f32>);

impl Panels {
    /// Room for so many rows of `width` words.
    pub fn new(rows: usize, width: usize) -> Self {
        Self(simd::zeros(rows.next_multiple_of(WIDEST) * width))
    }

    /// Gives `sink` the products of each atom in turn with the `listed` rows.
    #[inline(always)]
    pub fn multiply<L: ByteLanes>(
        &mut self,
        lanes: L,
        atoms: &ByteRows,
        (rows, listed): (&ByteRows, &[usize]),
        sink: &mut impl Sink<L>,
    ) {
        for (panel, some) in self.0.chunks_mut(rows.width * L::WIDTH).zip(listed.chunks(L::WIDTH)) {
            for (lane, &row) in some.iter().enumerate() {
                let words = panel.chunks_exact_mut(L::WIDTH).zip(rows.row(row));
                words.for_each(|(vector, &word)| vector[lane] = word);
            }
        }
        let (vectors, count) = (listed.len().div_ceil(L::WIDTH), atoms.units.len());
        for first in (0..count).step_by(ATOMS_TOGETHER) {
            let mut done = 0;
            while done < vectors {
                let some = (atoms, first..count.min(first + ATOMS_TOGETHER));
                done += match (L::REGISTERS >= 32, vectors - done) {
                    (_, 1) => self.block::<L, 1, 8>(lanes, done, some, sink),
                    (true, 3..) => self.block::<L, 3, 8>(lanes, done, some, sink),
                    (true, _) => self.block::<L, 2, 8>(lanes, done, some, sink),
                    (false, _) => self.block::<L, 2, 4>(lanes, done, some, sink),
                };
            }
        }
    }

    /// Multiplies `some` atoms, `A` at a time, by `V` vectors of rows from `vector` on. Returns `V`.
    #[inline(always)]
    fn block<L: ByteLanes, const V: usize, const A: usize>(
        &self,
        lanes: L,
        vector: usize,
        (atoms, some): (&ByteRows, Range<usize>),
        sink: &mut impl Sink<L>,
    ) -> usize {
        let (width, mut panels) = (atoms.width, [L::vectors(&self.0); V]);
        for v in 0..V {
            panels[v] = &panels[v][(vector + v) * width..][..width];
        }
        for first in some.clone().step_by(A) {
            let (mut rows, mut sums) = ([&[][..]; A], [[lanes.zero(); V]; A]);
            for a in 0..A {
                let atom = (first + a).min(some.end - 1);
                let start = -L::OFFSET * atoms.units[atom].sum;
                rows[a] = atoms.row(atom);
                sums[a] = [lanes.splat(f32::from_bits(start.cast_unsigned())); V];
            }
            accumulate(lanes, &mut sums, panels, rows, atoms.after(first + A));
            // A copy, as a loop that is not unrolled would keep the sums out of registers.
            let finished = sums;
            for (atom, sums) in (first..some.end).zip(&finished) {
                let step = lanes.splat(atoms.units[atom].step);
                for v in 0..V {
                    sink.take(lanes, atom, vector + v, lanes.mul(lanes.to_floats(sums[v]), step));
                }
            }
        }
        V
    }
}

/// Adds the products of each of `rows` with each panel, and meanwhile asks for as much of `later`.
#[inline(always)]
fn accumulate<L: ByteLanes, const V: usize, const A: usize>(
    lanes: L,
    sums: &mut [[L::Vector; V]; A],
    mut panels: [&[L::Vector]; V],
    mut rows: [&[f32]; A],
    later: &[f32],
) {
    // Cutting the rows first lets the compiler drop the loop's bounds checks.
    let width = rows[0].len();
    for a in 0..A {
        rows[a] = &rows[a][..width];
    }
    for v in 0..V {
        panels[v] = &panels[v][..width];
    }
    let later = &later.get(..A * width).unwrap_or(&[]).as_chunks::<A>().0;
    for word in 0..width {
        if let Some(words) = later.get(word) {
            simd::prefetch(words);
        }
        let mut values = [lanes.zero(); V];
        for v in 0..V {
            values[v] = panels[v][word];
        }
        for a in 0..A {
            let bytes = lanes.splat(rows[a][word]);
            for v in 0..V {
                sums[a][v] = lanes.quad_mul_add(values[v], bytes, sums[a][v]);
            }
        }
    }
}
