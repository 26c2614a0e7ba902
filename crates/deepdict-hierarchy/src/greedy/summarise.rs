//! From a layer's codes to its output: whitening, pooling, a power and normalisation.

use super::{Fitted, Normalise};
use deepdict_core::{Matrix, Shape, Window, linalg, simd};

pub(super) fn summarise(fitted: &Fitted, mut codes: Matrix) -> Matrix {
    let (plan, layer) = (&fitted.plan, &fitted.plan.layer);
    // Pooling is linear, so whitening may follow it, when there are fewer values.
    if let Some(window) = layer.pool {
        let mut pooled = Matrix::zeros(codes.rows(), plan.output.size());
        for (row, image) in codes.view().iter().enumerate() {
            average(window, image, plan.codes, pooled.row_mut(row), plan.output);
        }
        codes = pooled;
    }
    if !fitted.scale.is_empty() {
        for position in codes.values_mut().chunks_exact_mut(layer.atoms) {
            position.iter_mut().zip(&fitted.scale).for_each(|(value, scale)| *value *= scale);
        }
    }
    raise(codes.values_mut(), layer.power as f32);
    for row in 0..codes.rows() {
        match layer.normalise {
            Normalise::None => {}
            Normalise::Sample => _ = linalg::normalise(codes.row_mut(row)),
            Normalise::Positions => even_out(codes.row_mut(row), plan.output),
        }
    }
    codes
}

/// Adds to `out` the mean of each window, in which padding counts as zeros.
fn average(window: Window, image: &[f32], shape: Shape, out: &mut [f32], grid: Shape) {
    let [down, across] = window.axes();
    let (share, channels) = (1.0 / window.taps() as f32, shape.channels);
    let mut band = vec![0.0; shape.width * channels];
    simd::vectorised(
        #[inline(always)]
        || {
            for (y, out) in out.chunks_exact_mut(grid.width * channels).enumerate() {
                band.fill(0.0);
                for row in down.reach(y..y + 1, shape.height) {
                    linalg::add_scaled(&mut band, share, &image[row * shape.width * channels..]);
                }
                for (x, out) in out.chunks_exact_mut(channels).enumerate() {
                    for column in across.reach(x..x + 1, shape.width) {
                        linalg::add_scaled(out, 1.0, &band[column * channels..]);
                    }
                }
            }
        },
    );
}

fn raise(values: &mut [f32], power: f32) {
    if power == 0.5 {
        values.iter_mut().for_each(|value| *value = value.abs().sqrt().copysign(*value));
    } else if power != 1.0 {
        values.iter_mut().for_each(|value| *value = value.abs().powf(power).copysign(*value));
    }
}

fn even_out(image: &mut [f32], shape: Shape) {
    let floor = linalg::norm(image) / (shape.positions() as f64).sqrt();
    if floor > 0.0 {
        for position in image.chunks_exact_mut(shape.channels) {
            let length = (linalg::norm(position).powi(2) + floor * floor).sqrt() as f32;
            position.iter_mut().for_each(|value| *value /= length);
        }
    }
}
