//! Approximate principal axes. Their quality affects only speed, but they must be orthonormal.

use deepdict_core::{Matrix, Real, View, linalg, random};

const PASSES: usize = 3;

/// `count` axes of centred rows by orthogonal iteration. Those beyond the rows' rank are zero.
pub(super) fn principal<T: Real>(sample: View<T>, count: usize) -> Matrix<T> {
    let mut axes = random::gaussian(count, sample.columns(), &mut random::stream(0, 0));
    for _ in 0..PASSES {
        let scores = linalg::product(sample, axes.view().t());
        let mut wide = linalg::product(scores.view().t(), sample).view().cast();
        linalg::orthonormalise(&mut wide);
        axes = wide.view().cast();
    }
    axes
}

/// The part of the rows' energy that lies along the axes.
pub(super) fn share<T: Real>(sample: View<T>, axes: View<T>) -> f64 {
    let kept = linalg::norm(linalg::product(sample, axes.t()).values());
    (kept / linalg::norm(sample.values()).max(f64::MIN_POSITIVE)).powi(2)
}
