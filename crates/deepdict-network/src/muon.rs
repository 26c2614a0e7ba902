//! Orthogonalised steps for the atoms.

use deepdict_core::optimise::flushed;
use deepdict_core::{Matrix, Real, Result, check, linalg};
use serde::{Deserialize, Serialize};

/// Moves each layer's atoms along the nearest orthogonal matrix to their gradient, so that rare
/// directions learn as fast as common ones.
///
/// With the gradient g, it sets `m ← momentum·m + g` and `X = g + momentum·m`, and brings the
/// singular values of X near 1 by Newton–Schulz iterations. See Jordan and others, "Muon: An
/// optimizer for hidden layers in neural networks", 2024.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Muon {
    /// The peak learning rate, which is about the angle that an atom turns in a step, in radians.
    pub rate: f64,
    /// Nesterov's momentum, from 0 to below 1.
    pub momentum: f64,
}

impl Default for Muon {
    fn default() -> Self {
        Self { rate: 0.03, momentum: 0.85 }
    }
}

impl Muon {
    /// Newton–Schulz iterations. They lift a singular value by up to 480 times.
    pub const ITERATIONS: usize = 5;
    /// Jordan's a, b and c of `X ← a·X + (b·A + c·A²)·X`, where `A = XXᵀ`.
    pub const COEFFICIENTS: [f64; 3] = [3.4445, -4.7750, 2.0315];

    pub(crate) fn validate(&self) -> Result<()> {
        check::positive("muon.rate", self.rate)?;
        check::fraction("muon.momentum", self.momentum)
    }

    /// The factor that gives an orthogonal matrix of this shape rows of about unit length.
    pub fn row_scale(atoms: usize, features: usize) -> f64 {
        (atoms as f64 / features as f64).sqrt().max(1.0)
    }

    /// Updates the running `means` of a layer's gradient, and gives the direction to move against.
    pub(crate) fn direction<T: Real>(
        &self,
        gradient: &[T],
        means: &mut [T],
        features: usize,
    ) -> Matrix<T> {
        let (momentum, atoms) = (T::of(self.momentum), gradient.len() / features);
        let mut ahead = Matrix::zeros(atoms, features);
        for ((ahead, mean), &slope) in ahead.values_mut().iter_mut().zip(means).zip(gradient) {
            *mean = flushed(momentum * *mean + slope);
            *ahead = slope + momentum * *mean;
        }
        match atoms <= features {
            true => orthogonalised(ahead),
            false => orthogonalised(ahead.view().transposed()).view().transposed(),
        }
    }
}

/// Keeps the singular vectors of a wide matrix, and brings its singular values near 1.
fn orthogonalised<T: Real>(mut x: Matrix<T>) -> Matrix<T> {
    let [a, b, c] = Muon::COEFFICIENTS.map(T::of);
    linalg::normalise(x.values_mut());
    for _ in 0..Muon::ITERATIONS {
        let gram = linalg::product(&x, x.view().t());
        let mut factor = linalg::product(&gram, &gram);
        let entries = factor.values_mut().iter_mut().zip(gram.values());
        entries.for_each(|(square, &plain)| *square = b * plain + c * *square);
        (0..x.rows()).for_each(|row| factor.row_mut(row)[row] += a);
        x = linalg::product(&factor, &x);
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn singular_values_a_hundred_times_apart_all_end_near_one() {
        // The singular vectors are the axes, whichever way the matrix lies.
        for (atoms, features) in [(3, 5), (5, 3)] {
            let entry = |row, column| if row == column { [-7.0, 0.7, 0.07][row] } else { 0.0 };
            let gradient = Matrix::<f64>::from_fn(atoms, features, entry);
            let found = Muon::default().direction(gradient.values(), &mut [0.0; 15], features);
            for (&found, &slope) in found.values().iter().zip(gradient.values()) {
                let expected = if slope == 0.0 { 0.0..=0.0 } else { 0.65..=1.25 };
                assert!(expected.contains(&(found * slope.signum())), "{slope} became {found}");
            }
        }
    }
}
