//! The noise level, from the finest detail of the calmest patches.

use super::patches::Patches;
use deepdict_core::{Matrix, Real, linalg};
use std::f64::consts::PI;

const SAMPLE: usize = 16_384;
/// Patches with clipped pixels are left out if at least this many others remain.
const ENOUGH: usize = 256;

/// Picks the half of the patches with the least energy at low frequencies, and measures them at
/// high ones, where white noise is independent of that choice (Ponomarenko et al., 2007).
pub(super) fn estimate<T: Real>(patches: Patches<T>) -> f64 {
    let mut listed = patches.sample(SAMPLE, 0);
    let widen = |(low, high): (T, T), &x: &T| (low.min(x), high.max(x));
    let (low, high) = patches.pixels.iter().fold((T::infinity(), T::neg_infinity()), widen);
    let unclipped = |&patch: &usize| {
        let inside = |y| patches.line(patch, y).iter().all(|&x| low < x && x < high);
        (0..patches.size).all(inside)
    };
    let inner: Vec<usize> = listed.iter().copied().filter(unclipped).collect();
    if inner.len() >= ENOUGH {
        listed = inner;
    }

    let (basis, coarse) = cosine_basis(patches.size, patches.shape.channels);
    let spectra = linalg::product(patches.gather(&listed, 0.0).details(), basis.view().t());
    let split = |row: &[T]| (linalg::norm(&row[..coarse]), linalg::norm(&row[coarse..]));
    let mut lengths: Vec<_> = spectra.view().iter().map(split).collect();
    lengths.sort_by(|a, b| a.0.total_cmp(&b.0));
    let fine: Vec<f64> = lengths[..lengths.len().div_ceil(2)].iter().map(|pair| pair.1).collect();
    linalg::norm(&fine) / ((fine.len() * (basis.rows() - coarse)) as f64).sqrt()
}

/// The orthonormal cosines of each channel, lowest frequency first, and how many count as low.
fn cosine_basis<T: Real>(size: usize, channels: usize) -> (Matrix<T>, usize) {
    let mut waves = Matrix::from_fn(size, size, |frequency, at| {
        (PI * frequency as f64 * (at as f64 + 0.5) / size as f64).cos()
    });
    linalg::orthonormalise(&mut waves);
    let place = |at: usize| (at / channels / size, at / channels % size, at % channels);
    let mut order: Vec<_> = (0..size * size * channels).map(place).collect();
    order.sort_by_key(|(down, across, _)| down + across);
    let basis = Matrix::from_fn(order.len(), order.len(), |row, feature| {
        let ((down, across, own), (y, x, channel)) = (order[row], place(feature));
        T::of(if channel == own { waves.row(down)[y] * waves.row(across)[x] } else { 0.0 })
    });
    (basis, order.partition_point(|(down, across, _)| down + across < size))
}
