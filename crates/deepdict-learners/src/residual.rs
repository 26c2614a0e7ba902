//! What codes leave of their signals.

use crate::missing::zero_missing;
use deepdict_core::{Matrix, Real, SparseCodes, View, linalg, simd};

/// Adds `scale · aD` to `out`, for one row of codes.
#[inline(always)]
pub(crate) fn add_reconstruction<T: Real>(
    out: &mut [T],
    scale: T,
    (used, values): (&[u32], &[T]),
    atoms: View<T>,
) {
    for (&atom, &value) in used.iter().zip(values) {
        linalg::add_scaled(out, scale * value, atoms.row(atom as usize));
    }
}

/// `X − AD`, with zeros where a signal has NaN for a missing value.
pub(crate) fn residuals<T: Real>(
    mut signals: Matrix<T>,
    codes: &SparseCodes<T>,
    atoms: View<T>,
) -> Matrix<T> {
    simd::vectorised(
        #[inline(always)]
        || {
            for row in 0..codes.rows() {
                add_reconstruction(signals.row_mut(row), -T::one(), codes.row(row), atoms);
                zero_missing(signals.row_mut(row));
            }
        },
    );
    signals
}
