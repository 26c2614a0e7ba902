//! Convolving too few images to fill the lanes.

use super::{SIDE, SPAN, Winograd};
use crate::cpu::{Scratch, Taps, Tensor};
use deepdict_core::{Matrix, Real, Shape, Window};

impl<T: Real> Winograd<T> {
    /// Takes images of the shape `input` one after another, and gives a row for each position of
    /// their `output`. Their tiles fill the lanes, and each is rounded just as it is in a batch.
    pub fn apply_by_tiles(
        &self,
        images: &[T],
        [input, output]: [Shape; 2],
        scratch: &Scratch<T>,
    ) -> Matrix<T> {
        let grid = Shape::new(output.height.div_ceil(SIDE), output.width.div_ceil(SIDE), 1);
        let tile =
            Window { stride: SIDE.into(), padding: self.padding.into(), ..Window::new(SPAN) };
        let taps = Taps::new(tile, input, grid);
        let count = images.len() / input.size();
        let (mut inputs, mut outputs) = (Tensor::default(), Tensor::default());
        inputs.gather(images, self.inputs, &taps, count * grid.positions());
        inputs.shape = Shape::new(SPAN, SPAN, self.inputs);
        outputs.reset(Shape::new(SIDE, SIDE, self.outputs), inputs.count);
        self.apply_padded(0, (&inputs).into(), &mut outputs, scratch);

        let tiles = outputs.download();
        let mut sites = Matrix::zeros(count * output.positions(), self.outputs);
        for (site, values) in sites.values_mut().chunks_exact_mut(self.outputs).enumerate() {
            let (image, at) = (site / output.positions(), site % output.positions());
            let (y, x) = (at / output.width, at % output.width);
            let tile = tiles.row(image * grid.positions() + y / SIDE * grid.width + x / SIDE);
            let place = y % SIDE * SIDE + x % SIDE;
            values.copy_from_slice(&tile[place * self.outputs..][..self.outputs]);
        }
        sites
    }
}
