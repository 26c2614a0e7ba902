//! Going down a network, from codes to an image.

use crate::plan::LayerPlan;
use crate::{Kind, Network};
use deepdict_core::{Matrix, Real, Result, Shape, View, check, linalg};
use rayon::prelude::*;

impl<T: Real> Network<T> {
    /// The inputs that the codes of a layer (counted from 0) stand for, one image in each row.
    ///
    /// Each step down multiplies the codes by their atoms, averages the overlapping windows and
    /// undoes the batch norm of the layer below. Every layer on the way must be a coding layer.
    pub fn reconstruct<'a>(
        &self,
        codes: impl Into<View<'a, T>>,
        layer: usize,
    ) -> Result<Matrix<T>> {
        let codes = codes.into();
        codes.validate("codes")?;
        check::size("codes of a sample", self.layer(layer)?.output.size(), codes.columns())?;
        self.descend(codes.cast(), layer, T::one())
    }

    /// What the first `count` atoms of a layer (counted from 0) add to the input when they are used
    /// at its middle position: one image in each row, cut to the pixels that they reach.
    pub fn atom_images(&self, layer: usize, count: usize) -> Result<(Matrix<T>, Shape)> {
        let (grid, input) = (self.layer(layer)?.output, self.architecture().input);
        let middle = [grid.height / 2, grid.width / 2];
        let first = (middle[0] * grid.width + middle[1]) * grid.channels;
        let mut spans = middle.map(|at| at..at + 1);
        for plan in self.plan.layers[..=layer].iter().rev() {
            let axes =
                plan.layer.sliding_window().axes().into_iter().zip(plan.input.sides().pair());
            for (span, (axis, side)) in spans.iter_mut().zip(axes) {
                *span = axis.reach(span.clone(), side);
            }
        }
        let (count, mut values) = (count.min(grid.channels), Vec::new());
        // One at a time, since each takes a whole image at every layer.
        for atom in 0..count {
            let code = Matrix::from_fn(1, grid.size(), |_, at| T::of((at == first + atom).into()));
            let image = self.descend(code, layer, T::zero())?;
            for line in spans[0].clone() {
                let pixels = &image.values()[line * input.width * input.channels..];
                values.extend(
                    &pixels[spans[1].start * input.channels..spans[1].end * input.channels],
                );
            }
        }
        let shape = Shape::new(spans[0].len(), spans[1].len(), input.channels);
        Ok((Matrix::new(count, shape.size(), values)?, shape))
    }

    /// Batch norm's offsets count with the weight `offsets`; with 0, the way down is linear.
    fn descend(&self, mut images: Matrix<T>, layer: usize, offsets: T) -> Result<Matrix<T>> {
        for (index, plan) in self.plan.layers[..=layer].iter().enumerate().rev() {
            check::that(plan.layer.kind == Kind::Coding, "kind", "convolution", "coding")
                .map_err(|error| error.in_layer(index))?;
            if index < layer {
                let affine = self.running_affine(plan).coefficients.into_iter().cycle();
                for (value, [factor, offset]) in images.values_mut().iter_mut().zip(affine) {
                    *value = if factor.is_zero() {
                        factor
                    } else {
                        (*value - offsets * offset) / factor
                    };
                }
            }
            images = average_windows(plan, plan.atoms_in(&self.values), images.view());
        }
        Ok(images)
    }
}

fn average_windows<T: Real>(plan: &LayerPlan, atoms: View<T>, codes: View<T>) -> Matrix<T> {
    let (covering, channels) = (plan.taps().transposed(), plan.input.channels);
    let mut images = Matrix::zeros(codes.rows(), plan.input.size());
    let samples = images.values_mut().par_chunks_mut(plan.input.size()).enumerate();
    samples.for_each(|(sample, image)| {
        let codes = View::new(plan.output.positions(), atoms.rows(), codes.row(sample));
        let windows = linalg::product(codes.expect("a row holds one image of codes"), atoms);
        for (position, pixel) in image.chunks_exact_mut(channels).enumerate() {
            let share = T::of(1.0 / covering.of(position).flatten().count() as f64);
            for (tap, window) in covering.of(position).enumerate() {
                let values = window.map_or(&[][..], |at| &windows.row(at)[tap * channels..]);
                linalg::add_scaled(pixel, share, values);
            }
        }
    });
    images
}
