//! Gram–Schmidt orthonormalisation.

use super::{add_scaled, dot, normalise};
use crate::{Matrix, simd};

/// Makes each row unit and orthogonal to those before it, or zero if it lies in their span.
pub fn orthonormalise(rows: &mut Matrix<f64>) {
    let columns = rows.columns().max(1);
    for index in 0..rows.rows() {
        let (earlier, rest) = rows.values_mut().split_at_mut(index * columns);
        let Some(row) = rest.get_mut(..columns) else { return };
        normalise(row);
        // A second pass removes what rounding left, if the first cancelled much of the row.
        for pass in 0..2 {
            simd::vectorised(
                #[inline(always)]
                || {
                    for other in earlier.chunks_exact(columns) {
                        add_scaled(row, -dot(other, row), other);
                    }
                },
            );
            let left = normalise(row);
            if left > 0.5 {
                break;
            } else if left < 1e-12 || pass == 1 {
                row.fill(0.0);
            }
        }
    }
}
