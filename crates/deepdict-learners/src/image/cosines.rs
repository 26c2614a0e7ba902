//! The overcomplete cosine dictionary that denoising and inpainting start from.

use deepdict_core::{Dictionary, Matrix, Result};
use std::f64::consts::PI;

/// Photographs vary this much more slowly in colour than in brightness.
const COLOUR_SLOWNESS: usize = 3;

/// The `count` smoothest products of cosines down, across and through the channels of a patch,
/// less each channel's mean.
pub(crate) fn dictionary(count: usize, size: usize, channels: usize) -> Result<Dictionary<f64>> {
    let steps = count.isqrt() + 1;
    let mut waves: Vec<_> = (0..channels)
        .flat_map(|colour| (1..steps * steps).map(move |at| (at / steps, at % steps, colour)))
        .collect();
    waves.sort_by_key(|&(down, across, colour)| {
        (down + across) * if colour == 0 { 1 } else { COLOUR_SLOWNESS }
    });
    let wave = |frequency: usize, at: usize| (PI * (frequency * at) as f64 / steps as f64).cos();
    let mean = |frequency| (0..size).map(|at| wave(frequency, at)).sum::<f64>() / size as f64;
    let table = Matrix::from_fn(steps, size, |frequency, at| {
        wave(frequency, at) - if frequency == 0 { 0.0 } else { mean(frequency) }
    });
    Dictionary::new(Matrix::from_fn(count, size * size * channels, |atom, feature| {
        let ((down, across, colour), pixel) = (waves[atom], feature / channels);
        let tint = PI * colour as f64 * ((feature % channels) as f64 + 0.5) / channels as f64;
        table.row(down)[pixel / size] * table.row(across)[pixel % size] * tint.cos()
    }))
}
