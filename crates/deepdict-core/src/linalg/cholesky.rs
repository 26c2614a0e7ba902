//! Cholesky's method for large systems: in place, and on all threads.

use crate::{Error, Matrix, Result};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, MatMut, MatRef, Par, Side};
use rayon::prelude::*;

/// Columns that are factorised at a time: enough for products to run near their peak.
const BLOCK: usize = 128;
/// The most right-hand sides in one task, each of which reads the whole factor twice.
const SIDES: usize = 64;

/// Replaces `right` by the `X` for which `matrix · X = right`. The matrix must be symmetric and
/// positive definite, and is spoiled. The result does not depend on the thread count.
pub fn solve_in_place(matrix: &mut Matrix<f64>, right: &mut Matrix<f64>) -> Result<()> {
    let (size, sides) = (matrix.rows(), right.columns());
    if size <= BLOCK {
        return super::solve_positive_definite(matrix.view(), right.view()).map(|x| *right = x);
    }
    factorise(matrix.values_mut(), size)?;
    let factor = MatRef::from_column_major_slice(matrix.values(), size, size);
    let transposed = MatMut::from_column_major_slice_mut(right.values_mut(), sides, size);
    let even = sides.div_ceil(sides.div_ceil(SIDES).max(1));
    row_blocks(transposed, even).into_par_iter().for_each(|mut part| {
        solve_lower_triangular_in_place(factor, part.as_mut().transpose_mut(), Par::Seq);
        solve_upper_triangular_in_place(factor.transpose(), part.transpose_mut(), Par::Seq);
    });
    Ok(())
}

/// Turns the lower triangle of a column-major matrix into its factor.
fn factorise(values: &mut [f64], size: usize) -> Result<()> {
    let failed = |_| Error::Numerical("a linear system is not positive definite".into());
    for first in (0..size).step_by(BLOCK) {
        let (width, end) = (BLOCK.min(size - first), size.min(first + BLOCK));
        let (own, later) = values[first * size..].split_at_mut(width * size);
        let own = MatMut::from_column_major_slice_mut(own, size, width);
        let (mut corner, mut below) = own.subrows_mut(first, size - first).split_at_row_mut(width);
        let small = corner.llt(Side::Lower).map_err(failed)?;
        corner.copy_from(small.L());
        row_blocks(below.as_mut(), 2 * BLOCK).into_par_iter().for_each(|part| {
            solve_lower_triangular_in_place(small.L(), part.transpose_mut(), Par::Seq);
        });
        let below = below.as_ref();
        later.par_chunks_mut(BLOCK * size).enumerate().with_max_len(1).for_each(|(block, out)| {
            let (skipped, width) = (block * BLOCK, out.len() / size);
            let rest = below.subrows(skipped, below.nrows() - skipped);
            let out = MatMut::from_column_major_slice_mut(out, size, width);
            let (out, own) = (out.subrows_mut(end + skipped, rest.nrows()), rest.subrows(0, width));
            matmul(out, Accum::Add, rest, own.transpose(), -1.0, Par::Seq);
        });
    }
    Ok(())
}

fn row_blocks(mut matrix: MatMut<'_, f64>, rows: usize) -> Vec<MatMut<'_, f64>> {
    let mut blocks = Vec::new();
    while matrix.nrows() > 0 {
        let (block, taken);
        taken = rows.min(matrix.nrows());
        (block, matrix) = matrix.split_at_row_mut(taken);
        blocks.push(block);
    }
    blocks
}
