//! Singular vectors of the signals, from the smaller of their two Gram matrices.

use deepdict_core::linalg::{self, Eigen};
use deepdict_core::{Matrix, Real, Result, View};

const BLOCK_ROWS: usize = 2048;

/// The eigenvalues and eigenvectors of `XᵀX`.
fn spectrum<T: Real>(signals: View<T>) -> Result<Eigen> {
    let mut moments = Matrix::zeros(signals.columns(), signals.columns());
    for first in (0..signals.rows()).step_by(BLOCK_ROWS) {
        let block = signals.slice(first..first + BLOCK_ROWS).cast::<f64>();
        let part = linalg::product(block.view().t(), &block);
        linalg::add_scaled(moments.values_mut(), 1.0, part.values());
    }
    linalg::symmetric_eigen(moments.view())
}

/// `count` right singular vectors, of any length. Those beyond the signals' rank are zero.
pub(crate) fn leading_vectors<T: Real>(signals: View<T>, count: usize) -> Result<Matrix<f64>> {
    let Eigen { values, vectors } = if signals.rows() >= signals.columns() {
        spectrum(signals)?
    } else {
        let wide = signals.cast::<f64>();
        let left = linalg::symmetric_eigen(linalg::product(&wide, wide.view().t()).view())?;
        Eigen { vectors: linalg::product(left.vectors.view().slice(0..count), &wide), ..left }
    };
    let mut sum = vec![0.0; signals.columns()];
    for signal in signals.iter() {
        sum.iter_mut().zip(signal).for_each(|(sum, value)| *sum += value.wide());
    }
    let mut leading = Matrix::zeros(count, signals.columns());
    let rank = values.iter().take_while(|&&value| value > 1e-13 * values[0]).count();
    for (index, vector) in vectors.view().iter().take(rank.min(count)).enumerate() {
        linalg::add_scaled(leading.row_mut(index), linalg::dot(vector, &sum).signum(), vector);
    }
    Ok(leading)
}
