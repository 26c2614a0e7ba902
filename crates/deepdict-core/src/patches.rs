//! Cutting images into patches, and putting them together again.

use crate::{Matrix, Real, Result, Shape, View, Window, check};

impl Window {
    /// Every window of an image, one in each row, from left to right and top to bottom.
    ///
    /// ```
    /// use deepdict_core::{Shape, Window};
    ///
    /// let (image, shape) = ([1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], Shape::new(2, 3, 1));
    /// let patches = Window::new(2).extract(&image, shape)?;
    /// assert_eq!(patches.values(), [1.0, 2.0, 4.0, 5.0, 2.0, 3.0, 5.0, 6.0]);
    /// assert_eq!(Window::new(2).assemble(&patches, shape)?, image);
    /// # Ok::<(), deepdict_core::Error>(())
    /// ```
    pub fn extract<T: Real>(self, image: &[T], shape: Shape) -> Result<Matrix<T>> {
        let count = self.output(shape, 1)?.positions();
        self.extract_some(View::new(1, image.len(), image)?, shape, 0..count)
    }

    /// The listed windows of several images, which are rows. Windows are numbered as in
    /// [`Self::extract`], and on through the images.
    pub fn extract_some<T: Real>(
        self,
        images: View<T>,
        shape: Shape,
        windows: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Matrix<T>> {
        let (grid, features) = self.grid_and_features(shape)?;
        check::size("values in an image", shape.size(), images.columns())?;
        let count = images.rows().saturating_mul(grid.positions());
        let mut patches = Matrix::try_zeros("the patches", windows.len(), features)?;
        for (window, out) in windows.zip(patches.values_mut().chunks_exact_mut(features)) {
            check::that(
                window < count,
                "a window's number",
                window,
                format_args!("below {count}"),
            )?;
            let (image, at) = (images.row(window / grid.positions()), window % grid.positions());
            self.gather(image, shape, at / grid.width, at % grid.width, out);
        }
        Ok(patches)
    }

    /// The image of `shape` in which each pixel is the mean of the patches that cover it: the
    /// inverse of [`Self::extract`]. Fails if the stride leaves a pixel uncovered.
    pub fn assemble<'a, T: Real>(
        self,
        patches: impl Into<View<'a, T>>,
        shape: Shape,
    ) -> Result<Vec<T>> {
        let (patches, (grid, features)) = (patches.into(), self.grid_and_features(shape)?);
        check::size("patches", grid.positions(), patches.rows())?;
        check::size("values in a patch", features, patches.columns())?;
        let [down, across] = self.axes();
        let covered =
            down.covers(grid.height, shape.height) && across.covers(grid.width, shape.width);
        let needed = format_args!("one at which windows of {} cover all of {shape}", self.size);
        check::that(covered, "stride", self.stride, needed)?;

        let mut sums = Matrix::<f64>::try_zeros("the image", shape.positions(), shape.channels)?;
        let mut wide = vec![0.0; features];
        for (at, patch) in patches.iter().enumerate() {
            wide.iter_mut().zip(patch).for_each(|(to, x)| *to = x.wide());
            self.scatter(&wide, shape, at / grid.width, at % grid.width, sums.values_mut());
        }
        self.average(sums.values_mut(), shape)?;
        Ok(sums.view().cast().into_values())
    }

    /// Turns an image to which every window has been [scattered](Self::scatter) into their mean.
    pub fn average<T: Real>(self, sums: &mut [T], shape: Shape) -> Result<()> {
        let (grid, _) = self.grid_and_features(shape)?;
        check::size("values in an image", shape.size(), sums.len())?;
        let [rows, columns] = self.axes();
        let across = Vec::from_iter((0..shape.width).map(|x| columns.covering(grid.width, x)));
        for (y, row) in sums.chunks_exact_mut(shape.width * shape.channels).enumerate() {
            let down = rows.covering(grid.height, y);
            for (pixel, across) in row.chunks_exact_mut(shape.channels).zip(&across) {
                pixel.iter_mut().for_each(|sum| *sum /= T::of((down * across).max(1) as f64));
            }
        }
        Ok(())
    }

    fn grid_and_features(self, shape: Shape) -> Result<(Shape, usize)> {
        check::that(shape.size() > 0, "the image's shape", shape, "at least 1×1×1")?;
        Ok((self.output(shape, 1)?, self.taps().saturating_mul(shape.channels)))
    }
}
