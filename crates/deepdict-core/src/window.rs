//! Square windows that slide over an image.

use crate::{Real, Result, Shape, check};

/// A square window. Its values are ordered by row, then column, then channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Window {
    /// Pixels along a side.
    pub size: usize,
    /// Pixels from one window to the next.
    pub stride: usize,
    /// Pixels of zeros around the image.
    pub padding: usize,
}

impl Window {
    /// A single pixel, with all its channels.
    pub const POINT: Self = Self { size: 1, stride: 1, padding: 0 };

    /// A window of this side at every position where it fits.
    pub const fn new(size: usize) -> Self {
        Self { size, ..Self::POINT }
    }

    /// Pixels in the window.
    pub const fn taps(self) -> usize {
        self.size.saturating_mul(self.size)
    }

    /// Refuses a window that could slide over no image.
    pub fn validate(self) -> Result<()> {
        check::that(self.stride > 0, "stride", self.stride, "at least 1")?;
        check::that(self.size > 0, "window", self.size, "at least 1")?;
        check::that(self.padding < self.size, "padding", self.padding, "below the window")
    }

    /// The grid of windows over `input`, given `channels` values at each.
    pub fn output(self, input: Shape, channels: usize) -> Result<Shape> {
        self.validate()?;
        let padded = |side: usize| side.saturating_add(self.padding.saturating_mul(2));
        let room = padded(input.height.min(input.width));
        let fits = format_args!("at most {room} for an input of {input}");
        check::that(self.size <= room, "window", self.size, fits)?;
        let along = |side| (padded(side) - self.size) / self.stride + 1;
        Ok(Shape::new(along(input.height), along(input.width), channels))
    }

    /// The input position under `tap` of the window at row `y`, column `x`; none in the padding.
    #[inline]
    pub fn source(self, input: Shape, y: usize, x: usize, tap: usize) -> Option<usize> {
        let row = (y * self.stride + tap / self.size).checked_sub(self.padding)?;
        let column = (x * self.stride + tap % self.size).checked_sub(self.padding)?;
        (row < input.height && column < input.width).then_some(row * input.width + column)
    }

    /// Copies the window at row `y`, column `x` of the grid from `image` into `out`.
    #[inline(always)]
    pub fn gather<T: Real>(self, image: &[T], shape: Shape, y: usize, x: usize, out: &mut [T]) {
        if self.padding > 0 {
            out.fill(T::zero());
        }
        for (own, at, len) in self.lines(shape, y, x) {
            out[own..][..len].copy_from_slice(&image[at..][..len]);
        }
    }

    /// Adds `patch` to `image`, under the window at row `y`, column `x` of the grid.
    #[inline(always)]
    pub fn scatter<T: Real>(self, patch: &[T], shape: Shape, y: usize, x: usize, image: &mut [T]) {
        for (own, at, len) in self.lines(shape, y, x) {
            image[at..][..len].iter_mut().zip(&patch[own..]).for_each(|(sum, &x)| *sum += x);
        }
    }

    /// How many of a line of `windows` cover the pixel `at` that place along it.
    pub(crate) fn covering(self, windows: usize, at: usize) -> usize {
        let padded = at + self.padding;
        let first = (padded + 1).saturating_sub(self.size).div_ceil(self.stride);
        (padded / self.stride + 1).min(windows).saturating_sub(first)
    }

    /// For each of a window's rows, less any padding: where its values start in the window and in
    /// the image, and their number.
    #[inline(always)]
    fn lines(
        self,
        shape: Shape,
        y: usize,
        x: usize,
    ) -> impl Iterator<Item = (usize, usize, usize)> {
        let inside = |place: usize, side: usize| {
            let start = place * self.stride;
            let end = (side + self.padding).saturating_sub(start).min(self.size);
            (self.padding.saturating_sub(start).min(end)..end, start.saturating_sub(self.padding))
        };
        let ((rows, top), (columns, left)) = (inside(y, shape.height), inside(x, shape.width));
        (top..).zip(rows).map(move |(row, own)| {
            let starts = (own * self.size + columns.start, row * shape.width + left);
            (starts.0 * shape.channels, starts.1 * shape.channels, columns.len() * shape.channels)
        })
    }
}
