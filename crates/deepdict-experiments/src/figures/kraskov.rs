//! Mutual information from samples, by the first estimator of Kraskov, Stögbauer and Grassberger,
//! "Estimating mutual information", 2004.

use deepdict_core::{Matrix, View, linalg};

/// Squared Euclidean distances between all samples of one variable, in units of their mean.
///
/// The true information ignores a variable's scale, but the estimate would not.
pub struct Distances(Matrix<f64>);

impl Distances {
    /// Takes one sample in each row.
    pub fn new(samples: View) -> Self {
        // Without centring, an offset would cancel the digits that distances need.
        let (count, mut centred) = (samples.rows(), samples.cast::<f64>());
        let mut mean = vec![0.0; samples.columns()];
        centred
            .view()
            .iter()
            .for_each(|row| linalg::add_scaled(&mut mean, 1.0 / count as f64, row));
        (0..count).for_each(|row| linalg::add_scaled(centred.row_mut(row), -1.0, &mean));
        let gram = linalg::product(&centred, centred.view().t());
        let square = |sample: usize| gram.row(sample)[sample];
        let unit =
            (2.0 * (0..count).map(square).sum::<f64>() / count as f64).max(f64::MIN_POSITIVE);
        Self(Matrix::from_fn(count, count, |i, j| {
            (square(i) + square(j) - 2.0 * gram.row(i)[j]) / unit
        }))
    }

    /// `ψ(k) + ψ(n) − ⟨ψ(nₓ + 1) + ψ(nᵧ + 1)⟩` in nats, with k below the number of samples n.
    pub fn information(&self, other: &Self, neighbours: usize) -> f64 {
        let count = self.0.rows();
        let terms = (0..count).map(|sample| {
            let rows = [self.0.row(sample), other.0.row(sample)];
            let others = || (0..count).filter(move |&at| at != sample);
            let mut joint = Vec::from_iter(others().map(|at| rows[0][at].max(rows[1][at])));
            let reach = *joint.select_nth_unstable_by(neighbours - 1, f64::total_cmp).1;
            let within = |row: &[f64]| others().filter(|&at| row[at] < reach).count();
            digamma(within(rows[0]) + 1) + digamma(within(rows[1]) + 1)
        });
        digamma(neighbours) + digamma(count) - terms.sum::<f64>() / count as f64
    }
}

/// The most that the estimate can be.
pub fn ceiling(samples: usize, neighbours: usize) -> f64 {
    digamma(samples) - digamma(neighbours)
}

/// ψ at a whole number, but for a constant that cancels wherever it is used.
fn digamma(number: usize) -> f64 {
    (1..number).map(|term| 1.0 / term as f64).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use deepdict_core::random;

    #[test]
    fn it_matches_the_closed_form_for_correlated_gaussians_at_any_scale() {
        for (dimensions, correlation) in [(1, 0.0f32), (1, 0.6), (1, 0.95), (2, 0.8)] {
            let mut generator = random::stream(dimensions as u64, 0);
            let [x, noise] =
                [(); 2].map(|()| random::gaussian::<f32>(1500, dimensions, &mut generator));
            let rest = (1.0 - correlation * correlation).sqrt();
            let mixed = |i, j: usize| correlation * x.row(i)[j] + rest * noise.row(i)[j];
            let y = Matrix::from_fn(1500, dimensions, |i, j| 1e4 + 300.0 * mixed(i, j));
            let found = Distances::new(x.view()).information(&Distances::new(y.view()), 5);
            let exact = -(dimensions as f64) * f64::from(rest).ln();
            assert!((found - exact).abs() < 0.06, "{found} for {exact}");
        }
    }

    #[test]
    fn a_copy_reaches_the_ceiling_and_a_constant_holds_nothing() {
        let x = Distances::new(random::gaussian(200, 30, &mut random::stream(0, 0)).view());
        assert!((x.information(&x, 3) - ceiling(200, 3)).abs() < 0.05);
        assert!(x.information(&Distances::new(Matrix::zeros(200, 4).view()), 3).abs() < 1e-9);
    }
}
