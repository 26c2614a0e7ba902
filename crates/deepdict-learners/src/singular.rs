//! Singular vectors of the signals, from the smaller of their two Gram matrices.

use deepdict_core::linalg::{self, Eigen};
use deepdict_core::{Error, Matrix, Real, Result, Signals, Team, View};

const BLOCK_ROWS: usize = 2048;

fn add_rows(sum: &mut [f64], rows: View<f64>) {
    rows.iter().for_each(|row| linalg::add_scaled(sum, 1.0, row));
}

/// The eigenvalues and eigenvectors of `XᵀX`. It also adds the signals to `sum`.
fn spectrum<T: Real>(signals: &dyn Signals<T>, sum: &mut [f64], team: &dyn Team) -> Result<Eigen> {
    let mut moments = Matrix::zeros(signals.columns(), signals.columns());
    signals.in_blocks(team.share(signals.rows()), BLOCK_ROWS, |_, block| {
        let block = block.cast::<f64>();
        let part = linalg::product(block.view().t(), &block);
        linalg::add_scaled(moments.values_mut(), 1.0, part.values());
        add_rows(sum, block.view());
        Ok::<(), Error>(())
    })?;
    team.sum(moments.values_mut())?;
    team.sum(sum)?;
    linalg::symmetric_eigen(moments.view())
}

/// `count` right singular vectors, of any length. Those beyond the signals' rank are zero.
pub(crate) fn leading_vectors<T: Real>(
    signals: &dyn Signals<T>,
    count: usize,
    team: &dyn Team,
) -> Result<Matrix<f64>> {
    let mut sum = vec![0.0; signals.columns()];
    let Eigen { values, vectors } = if signals.rows() >= signals.columns() {
        spectrum(signals, &mut sum, team)?
    } else {
        let wide = signals.load()?.view().cast::<f64>();
        add_rows(&mut sum, wide.view());
        let left = linalg::symmetric_eigen(linalg::product(&wide, wide.view().t()).view())?;
        Eigen { vectors: linalg::product(left.vectors.view().slice(0..count), &wide), ..left }
    };
    let mut leading = Matrix::zeros(count, signals.columns());
    let rank = values.iter().take_while(|&&value| value > 1e-13 * values[0]).count();
    for (index, vector) in vectors.view().iter().take(rank.min(count)).enumerate() {
        linalg::add_scaled(leading.row_mut(index), linalg::dot(vector, &sum).signum(), vector);
    }
    Ok(leading)
}
