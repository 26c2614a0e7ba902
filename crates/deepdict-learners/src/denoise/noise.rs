//! The noise level, from the quietest directions in the finest detail of the calmest patches.
//!
//! White noise at high frequencies is independent of the low ones, so choosing patches by those
//! does not bias it (Ponomarenko et al., 2007). Texture adds to only some eigenvalues of the
//! patches' covariance, and noise to all alike, so the smallest measure the noise (Pyatykh, Hesser
//! and Zheng, 2013).

use crate::image::{self, Patches};
use deepdict_core::{Matrix, Real, Result, Shape, linalg};
use std::f64::consts::PI;

const SIDE: usize = 8;
const SAMPLE: usize = 16_384;
/// Patches that may hide their noise are left out if at least this many others remain.
const ENOUGH: usize = 256;
/// Neighbouring patches overlap: about this many say as much as one that stands alone. With it,
/// pure noise of 24×24 pixels and more keeps all its eigenvalues.
const OVERLAP: f64 = 4.0;

/// NaN marks a pixel with no data. Where those are strewn too densely, patches shrink.
pub(super) fn estimate<T: Real>(pixels: &[T], shape: Shape) -> Result<f64> {
    let mut sides = [SIDE, SIDE / 2, SIDE / 4].into_iter();
    let found = sides.find_map(|side| from_patches(Patches::new(pixels, shape, side)).transpose());
    found.unwrap_or(Ok(0.0))
}

fn from_patches<T: Real>(patches: Patches<T>) -> Result<Option<f64>> {
    let Patches { pixels, shape, size } = patches;
    let listed = patches.sample(SAMPLE.div_ceil(shape.channels), 0);
    let squares = grey_squares(patches, &listed);
    let (low, high) = image::range(pixels.iter().copied());
    let complete = |row: &usize| !squares.row(*row).iter().any(|x| x.is_nan());
    let varied = |row: &usize| !has_flat_line(squares.row(*row), size);
    let unclipped = |row: &usize| squares.row(*row).iter().all(|&x| low < x && x < high);
    let mut rows: Vec<usize> = (0..squares.rows()).filter(complete).collect();
    if rows.is_empty() || (size > 2 && rows.len() < ENOUGH.min(squares.rows() / 4)) {
        return Ok(None);
    }
    // Borders, empty channels and clipped areas have no noise, or less than the rest.
    for shows_noise in [&varied as &dyn Fn(&usize) -> bool, &unclipped] {
        let kept: Vec<usize> = rows.iter().copied().filter(shows_noise).collect();
        if kept.len() >= ENOUGH.min(rows.len().div_ceil(4)) {
            rows = kept;
        }
    }

    // Less its first value, a patch loses no digits to the image's offset.
    let offset = |row: usize, at: usize| squares.row(rows[row])[at] - squares.row(rows[row])[0];
    let (basis, coarse) = cosine_basis(size);
    let spectra =
        linalg::product(&Matrix::from_fn(rows.len(), size * size, offset), basis.view().t());
    let roughness = |row| (linalg::norm(&spectra.row(row)[1..coarse]).to_bits(), row);
    let mut calmest: Vec<(u64, usize)> = (0..rows.len()).map(roughness).collect();
    calmest.sort_unstable();
    calmest.truncate(rows.len().div_ceil(2));
    let fine = |row: usize, at: usize| spectra.row(calmest[row].1)[coarse + at].wide();
    let fine = Matrix::from_fn(calmest.len(), size * size - coarse, fine);
    let among = rows.len() as f64 * patches.count() as f64 / listed.len() as f64;
    quietest(fine, 1.0 / (1.0 / calmest.len() as f64 + OVERLAP / among)).map(Some)
}

/// The root mean square of rows along the eigenvectors that only chance sets apart from the
/// quietest, given the number of `independent` rows.
fn quietest(mut rows: Matrix<f64>, independent: f64) -> Result<f64> {
    let scale = linalg::normalise(rows.values_mut()) / (rows.rows() as f64).sqrt();
    let variances = linalg::symmetric_eigen(linalg::product(rows.view().t(), &rows).view())?.values;
    // The eigenvalues of pure noise lie within σ²(1 ± root)² (Marchenko and Pastur, 1967).
    let root = (rows.columns() as f64 / independent).sqrt();
    let smallest = variances[variances.len() - 1].max(0.0);
    // With under twice as many rows as columns, the smallest is mostly chance.
    let most = if 2.0 * root * root < 1.0 {
        smallest * ((1.0 + root) / (1.0 - root)).powi(2)
    } else {
        1.0
    };
    let noise: Vec<f64> =
        variances.iter().map(|x| x.clamp(0.0, 1.0)).filter(|&x| x <= most).collect();
    Ok(scale * (noise.iter().sum::<f64>() / noise.len() as f64).sqrt())
}

/// Each channel of each listed patch, as a row.
fn grey_squares<T: Real>(patches: Patches<T>, listed: &[usize]) -> Matrix<T> {
    let (channels, mut values) = (patches.shape.channels, vec![T::zero(); patches.features()]);
    let mut squares = Matrix::zeros(listed.len() * channels, patches.size.pow(2));
    for (index, &patch) in listed.iter().enumerate() {
        patches.copy(patch, &mut values);
        for channel in 0..channels {
            let own = values[channel..].iter().step_by(channels);
            squares
                .row_mut(index * channels + channel)
                .iter_mut()
                .zip(own)
                .for_each(|(to, x)| *to = *x);
        }
    }
    squares
}

fn has_flat_line<T: Real>(square: &[T], size: usize) -> bool {
    let flat =
        |first: usize, step: usize| (1..size).all(|at| square[first + at * step] == square[first]);
    (0..size).any(|line| flat(line * size, 1) || flat(line, size))
}

/// The orthonormal cosines of a square, lowest frequency first, and how many count as low.
fn cosine_basis<T: Real>(size: usize) -> (Matrix<T>, usize) {
    let mut waves = Matrix::from_fn(size, size, |frequency, at| {
        (PI * frequency as f64 * (at as f64 + 0.5) / size as f64).cos()
    });
    linalg::orthonormalise(&mut waves);
    let mut order: Vec<_> = (0..size * size).map(|at| (at / size, at % size)).collect();
    order.sort_by_key(|(down, across)| down + across);
    let basis = Matrix::from_fn(order.len(), order.len(), |row, at| {
        T::of(waves.row(order[row].0)[at / size] * waves.row(order[row].1)[at % size])
    });
    (basis, order.partition_point(|(down, across)| down + across < size))
}
