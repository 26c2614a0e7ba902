//! Squares of a sample that are each centred and scaled to unit length.

use deepdict_core::Shape;
use std::ops::Range;

/// A patch with a smaller norm is flat, and scaling it up would only scale up noise.
const LEAST_NORM: f32 = 1e-3;

/// A rectangle within a sample.
pub(crate) struct Patch {
    lines: Range<usize>,
    /// Within each line.
    values: Range<usize>,
    line_length: usize,
}

/// The grid of squares of this side, cut at the sample's edges; none without a side.
pub(crate) fn patches(side: Option<usize>, shape: Shape) -> impl Iterator<Item = Patch> {
    let Shape { height, width, channels } = shape;
    side.map(|side| side.min(height.max(width))).into_iter().flat_map(move |side| {
        let spans = move |end: usize| (0..end).step_by(side).map(move |at| at..end.min(at + side));
        spans(height).flat_map(move |lines| {
            spans(width).map(move |pixels| Patch {
                lines: lines.clone(),
                values: pixels.start * channels..pixels.end * channels,
                line_length: width * channels,
            })
        })
    })
}

impl Patch {
    pub fn normalise(&self, sample: &mut [f32]) {
        let (mean, norm) = self.mean_and_norm(sample);
        for row in self.rows() {
            sample[row]
                .iter_mut()
                .for_each(|value| *value = (*value - mean) / norm.max(LEAST_NORM));
        }
    }

    /// Carries `gradient` back through [`Self::normalise`] of `sample`.
    pub fn backward(&self, sample: &[f32], gradient: &mut [f32]) {
        let ((mean, norm), (mean_slope, _)) =
            (self.mean_and_norm(sample), self.mean_and_norm(gradient));
        // A flat patch is divided by a constant, so its direction is not projected out.
        let unit = |at: usize| if norm < LEAST_NORM { 0.0 } else { (sample[at] - mean) / norm };
        let radial: f32 = self.rows().flatten().map(|at| unit(at) * gradient[at]).sum();
        for at in self.rows().flatten() {
            gradient[at] = (gradient[at] - mean_slope - radial * unit(at)) / norm.max(LEAST_NORM);
        }
    }

    fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = self.lines.clone().map(|line| line * self.line_length);
        starts.map(|start| start + self.values.start..start + self.values.end)
    }

    /// Its mean, and its norm once centred.
    fn mean_and_norm(&self, sample: &[f32]) -> (f32, f32) {
        let values = || self.rows().flat_map(|row| &sample[row]);
        let mean = values().sum::<f32>() / (self.lines.len() * self.values.len()) as f32;
        (mean, values().map(|value| (value - mean).powi(2)).sum::<f32>().sqrt())
    }
}
