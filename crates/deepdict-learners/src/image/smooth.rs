//! Fills an image's gaps as smoothly as possible: biharmonic interpolation.

use deepdict_core::{Real, Shape, linalg};
use rayon::prelude::*;

/// Steps of conjugate gradients at each scale. The coarser scale has already set all but the
/// finest detail, which these settle.
const STEPS: usize = 40;

/// Replaces each NaN. A channel that has nothing else becomes zero.
pub(crate) fn fill<T: Real>(pixels: &[T], shape: Shape) -> Vec<T> {
    let fill_channel = |channel| {
        let values = pixels[channel..].iter().step_by(shape.channels).map(|x| x.wide()).collect();
        Plane { values, width: shape.width }.filled().values
    };
    let planes: Vec<Vec<f64>> = (0..shape.channels).into_par_iter().map(fill_channel).collect();
    (0..pixels.len()).map(|at| T::of(planes[at % shape.channels][at / shape.channels])).collect()
}

/// One channel.
struct Plane {
    values: Vec<f64>,
    width: usize,
}

impl Plane {
    fn filled(mut self) -> Self {
        let gaps: Vec<usize> =
            (0..self.values.len()).filter(|&at| self.values[at].is_nan()).collect();
        if gaps.is_empty() || gaps.len() == self.values.len() {
            gaps.iter().for_each(|&at| self.values[at] = 0.0);
            return self;
        }
        let (coarse, width) = (self.halved().filled(), self.width);
        for &at in &gaps {
            self.values[at] = coarse.values[at / width / 2 * coarse.width + at % width / 2];
        }
        self.relax(&gaps);
        self
    }

    /// The mean of the known values in each block of 2×2.
    fn halved(&self) -> Self {
        let (width, height) =
            (self.width.div_ceil(2), (self.values.len() / self.width).div_ceil(2));
        let mut blocks = vec![(0.0, 0.0); width * height];
        for (y, row) in self.values.chunks_exact(self.width).enumerate() {
            for (x, value) in row.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                let (sum, count) = &mut blocks[y / 2 * width + x / 2];
                (*sum, *count) = (*sum + value / 4.0, *count + 0.25);
            }
        }
        Self { values: blocks.iter().map(|(sum, count)| sum / count).collect(), width }
    }

    /// Lowers the sum of the squared Laplacian over the values at `gaps`, by conjugate gradients.
    fn relax(&mut self, gaps: &[usize]) {
        let (size, width) = (self.values.len(), self.width);
        let [mut once, mut twice, mut direction] = [0; 3].map(|_| vec![0.0; size]);
        let mut bend = |values: &[f64]| {
            laplacian(values, width, &mut once);
            laplacian(&once, width, &mut twice);
            gaps.iter().map(|&at| twice[at]).collect::<Vec<f64>>()
        };
        let mut gradient = bend(&self.values);
        // At unit length, its squares cannot overflow.
        let scale = linalg::normalise(&mut gradient);
        let (mut square, mut carried) = (1.0, 0.0);
        for _ in 0..STEPS {
            for (&at, slope) in gaps.iter().zip(&gradient) {
                direction[at] = carried * direction[at] - slope;
            }
            let bent = bend(&direction);
            let curvature: f64 =
                gaps.iter().zip(&bent).map(|(&at, bent)| direction[at] * bent).sum();
            if !curvature.is_normal() {
                return;
            }
            let step = square / curvature;
            gaps.iter().for_each(|&at| self.values[at] += scale * step * direction[at]);
            linalg::add_scaled(&mut gradient, step, &bent);
            let before = std::mem::replace(&mut square, linalg::dot(&gradient, &gradient));
            carried = square / before;
        }
    }
}

/// Each value's differences from its four neighbours, of which those outside repeat it.
fn laplacian(values: &[f64], width: usize, out: &mut [f64]) {
    let row = |y: usize| &values[y.min(values.len() / width - 1) * width..][..width];
    for (y, out) in out.chunks_exact_mut(width).enumerate() {
        let (above, own, below) = (row(y.saturating_sub(1)), row(y), row(y + 1));
        for x in 0..width {
            out[x] = (above[x] - own[x]) + (below[x] - own[x]);
        }
        for (out, pair) in out.iter_mut().zip(own.windows(2)) {
            *out += pair[1] - pair[0];
        }
        for (out, pair) in out[1..].iter_mut().zip(own.windows(2)) {
            *out += pair[0] - pair[1];
        }
    }
}
