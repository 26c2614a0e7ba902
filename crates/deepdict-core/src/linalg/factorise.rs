//! Factorisations of small matrices, in `f64`.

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

/// `matrix = leftᵀ · diag(values) · right`, with as many values as the matrix's shorter side.
#[derive(Clone, Debug)]
pub struct Svd {
    /// The left singular vectors, as rows.
    pub left: Matrix<f64>,
    /// Singular values in descending order.
    pub values: Vec<f64>,
    /// The right singular vectors, as rows.
    pub right: Matrix<f64>,
}

/// The singular value decomposition, which unlike a Gram matrix does not square the condition.
pub fn thin_svd(matrix: View<f64>) -> Result<Svd> {
    matrix.validate("matrix")?;
    let failed = |_| Error::Numerical("a singular value decomposition did not converge".into());
    let svd = to_faer(matrix).thin_svd().map_err(failed)?;
    let size = matrix.rows().min(matrix.columns());
    Ok(Svd {
        left: Matrix::from_fn(size, matrix.rows(), |i, j| svd.U()[(j, i)]),
        values: (0..size).map(|i| svd.S()[i]).collect(),
        right: Matrix::from_fn(size, matrix.columns(), |i, j| svd.V()[(j, i)]),
    })
}

/// Solves `matrix · X = right` by Cholesky's method.
pub fn solve_positive_definite(matrix: View<f64>, right: View<f64>) -> Result<Matrix<f64>> {
    let failed = |_| Error::Numerical("a linear system is not positive definite".into());
    let solution = to_faer(matrix).llt(Side::Lower).map_err(failed)?.solve(to_faer(right));
    Ok(Matrix::from_fn(right.rows(), right.columns(), |i, j| solution[(i, j)]))
}
