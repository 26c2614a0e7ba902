//! Inner products of a few signals with atoms that stay where they are.

use deepdict_core::simd::{Kernel, Lanes};
use deepdict_core::{Real, View};

/// Fills `out`, atoms × `stride`, reading each atom from memory once. Rows must fill a vector.
pub(crate) struct Dots<'a, T> {
    pub atoms: View<'a, T>,
    pub rows: View<'a, T>,
    pub out: &'a mut [T],
    pub stride: usize,
}

impl<T: Real> Kernel<T> for Dots<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Self { atoms, rows, out, stride } = self;
        // The features left over go in a last vector that overlaps the others, with zeros there.
        let mut tails = vec![T::zero(); rows.rows() * L::WIDTH];
        for (tail, row) in tails.chunks_exact_mut(L::WIDTH).zip(rows.iter()) {
            let rest = L::split(row).1;
            tail[L::WIDTH - rest.len()..].copy_from_slice(rest);
        }
        let tails = L::vectors(&tails);
        for (group, out) in out.chunks_mut(4 * stride).enumerate() {
            let atoms = atoms.slice(4 * group..4 * group + 4);
            for first in (0..rows.rows()).step_by(3) {
                let (some, tails, out) =
                    (rows.slice(first..first + 3), &tails[first..], &mut out[first..]);
                match some.rows() {
                    1 => block::<T, L, 1>(lanes, atoms, some, tails, out, stride),
                    2 => block::<T, L, 2>(lanes, atoms, some, tails, out, stride),
                    _ => block::<T, L, 3>(lanes, atoms, some, tails, out, stride),
                }
            }
        }
    }
}

/// Multiplies up to four atoms by `R` rows. Atoms' outputs start `stride` values apart.
#[inline(always)]
fn block<T: Real, L: Lanes<T>, const R: usize>(
    lanes: L,
    atoms: View<T>,
    rows: View<T>,
    tails: &[L::Vector],
    out: &mut [T],
    stride: usize,
) {
    let (whole, last) = (rows.columns() / L::WIDTH, rows.columns() - L::WIDTH);
    let (mut sums, mut left, mut right) = ([[lanes.zero(); R]; 4], [tails; 4], [tails; R]);
    for r in 0..R {
        right[r] = &L::vectors(rows.row(r))[..whole];
    }
    for i in 0..4 {
        let atom = atoms.row(i.min(atoms.rows() - 1));
        left[i] = &L::vectors(atom)[..whole];
        for r in 0..R {
            sums[i][r] = lanes.mul(tails[r], L::vectors(&atom[last..])[0]);
        }
    }
    for v in 0..whole {
        for i in 0..4 {
            for r in 0..R {
                sums[i][r] = lanes.mul_add(left[i][v], right[r][v], sums[i][r]);
            }
        }
    }
    for i in 0..4 {
        for r in 0..R {
            if i < atoms.rows() {
                out[i * stride + r] = lanes.reduce_sum(sums[i][r]);
            }
        }
    }
}
