//! Factorisations of small symmetric matrices, in `f64`.

use crate::{Error, Matrix, Result, View};
use faer::linalg::solvers::Solve;
use faer::{MatRef, Side};

/// The eigenvalues of a symmetric matrix, largest first, and its eigenvectors as rows.
#[derive(Clone, Debug)]
pub struct Eigen {
    /// Eigenvalues in descending order.
    pub values: Vec<f64>,
    /// Row `i` is the unit eigenvector of `values[i]`.
    pub vectors: Matrix<f64>,
}

fn to_faer(matrix: View<'_, f64>) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(matrix.values(), matrix.rows(), matrix.columns())
}

/// Decomposes a symmetric matrix, of which only the lower triangle is read.
pub fn symmetric_eigen(matrix: View<f64>) -> Result<Eigen> {
    matrix.validate("symmetric matrix")?;
    let failed = |_| Error::Numerical("an eigendecomposition did not converge".into());
    let eigen = to_faer(matrix).self_adjoint_eigen(Side::Lower).map_err(failed)?;
    let size = matrix.rows();
    Ok(Eigen {
        values: (0..size).rev().map(|i| eigen.S()[i]).collect(),
        vectors: Matrix::from_fn(size, size, |i, j| eigen.U()[(j, size - 1 - i)]),
    })
}

/// Solves `matrix · X = right` by Cholesky's method.
pub fn solve_positive_definite(matrix: View<f64>, right: View<f64>) -> Result<Matrix<f64>> {
    let failed = |_| Error::Numerical("a linear system is not positive definite".into());
    let solution = to_faer(matrix).llt(Side::Lower).map_err(failed)?.solve(to_faer(right));
    Ok(Matrix::from_fn(right.rows(), right.columns(), |i, j| solution[(i, j)]))
}
