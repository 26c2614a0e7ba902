//! Approximate principal axes. Their quality affects only speed, but they must be orthonormal.

use deepdict_core::{Matrix, Real, View, linalg, random};

const PASSES: usize = 3;

/// `count` axes of centred rows by orthogonal iteration. Those beyond the rows' rank are zero.
/// It gives up if the first pass finds under `least_share` of the rows' energy.
pub(super) fn principal<T: Real>(
    sample: View<T>,
    count: usize,
    least_share: f64,
) -> Option<Matrix<T>> {
    let mut axes = random::gaussian(count, sample.columns(), &mut random::stream(0, 0));
    let least = least_share.sqrt() * linalg::norm(sample.values());
    for pass in 0..PASSES {
        let scores = linalg::product(sample, axes.view().t());
        if pass == 1 && linalg::norm(scores.values()) <= least {
            return None;
        }
        let mut wide = linalg::product(scores.view().t(), sample).view().cast();
        linalg::orthonormalise(&mut wide);
        axes = wide.view().cast();
    }
    Some(axes)
}
