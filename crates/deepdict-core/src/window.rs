//! Windows that slide over an image or along a series.

use crate::{Real, Result, Shape, Sides, check};
use std::ops::Range;

/// A rectangular window. Its values are ordered by row, then column, then channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Window {
    /// Pixels along each side.
    pub size: Sides,
    /// Pixels from one window to the next.
    pub stride: Sides,
    /// Pixels of zeros before and after the image.
    pub padding: Sides,
}

impl Window {
    /// A single pixel, with all its channels.
    pub const POINT: Self =
        Self { size: Sides::square(1), stride: Sides::square(1), padding: Sides::square(0) };

    /// A window at every position where it fits: a square of this side, or `[height, width]`.
    pub fn new(size: impl Into<Sides>) -> Self {
        Self { size: size.into(), ..Self::POINT }
    }

    /// Like [`Self::new`], with the padding that centres an odd window on every pixel.
    pub fn centred(size: impl Into<Sides>) -> Self {
        let size = size.into();
        Self { size, padding: size.map(|side| side.saturating_sub(1) / 2), ..Self::POINT }
    }

    /// Pixels in the window.
    pub const fn taps(self) -> usize {
        self.size.area()
    }

    /// The shape of the values under the window, given `channels` in each pixel.
    pub const fn shape(self, channels: usize) -> Shape {
        Shape::new(self.size.height, self.size.width, channels)
    }

    /// Refuses a window that could slide over no image.
    pub fn validate(self) -> Result<()> {
        self.validate_as(["window", "stride", "padding"])
    }

    /// Like [`Self::validate`], with other names for the size, the stride and the padding.
    pub fn validate_as(self, [size, stride, padding]: [&'static str; 3]) -> Result<()> {
        check::that(self.stride.area() > 0, stride, self.stride, "at least 1")?;
        check::that(self.taps() > 0, size, self.size, "at least 1")?;
        let below = self.padding.within(self.size.map(|side| side - 1));
        check::that(below, padding, self.padding, format_args!("below the {size}"))
    }

    /// The sides of `input` with this window's padding.
    pub fn padded(self, input: Shape) -> Sides {
        input.sides().zip(self.padding, |side, zeros| side.saturating_add(zeros.saturating_mul(2)))
    }

    /// The grid of windows over `input`, given `channels` values at each.
    pub fn output(self, input: Shape, channels: usize) -> Result<Shape> {
        self.validate()?;
        let room = self.padded(input);
        let fits = format_args!("at most {room} for an input of {input}");
        check::that(self.size.within(room), "window", self.size, fits)?;
        let spare = room.zip(self.size, |room, size| room - size);
        let Sides { height, width } = spare.zip(self.stride, |spare, stride| spare / stride + 1);
        Ok(Shape::new(height, width, channels))
    }

    /// The window along the height, then along the width.
    #[inline(always)]
    pub fn axes(self) -> [WindowAxis; 2] {
        let Self { size, stride, padding } = self;
        [
            WindowAxis { size: size.height, stride: stride.height, padding: padding.height },
            WindowAxis { size: size.width, stride: stride.width, padding: padding.width },
        ]
    }

    /// The input position under `tap` of the window at row `y`, column `x`; none in the padding.
    #[inline]
    pub fn source(self, input: Shape, y: usize, x: usize, tap: usize) -> Option<usize> {
        let [down, across] = self.axes();
        let row = (y * down.stride + tap / across.size).checked_sub(down.padding)?;
        let column = (x * across.stride + tap % across.size).checked_sub(across.padding)?;
        (row < input.height && column < input.width).then_some(row * input.width + column)
    }

    /// Copies the window at row `y`, column `x` of the grid from `image` into `out`.
    #[inline(always)]
    pub fn gather<T: Real>(self, image: &[T], shape: Shape, y: usize, x: usize, out: &mut [T]) {
        if self.padding != Sides::square(0) {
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

    /// For each of a window's rows, less any padding: where its values start in the window and in
    /// the image, and their number.
    #[inline(always)]
    fn lines(
        self,
        shape: Shape,
        y: usize,
        x: usize,
    ) -> impl Iterator<Item = (usize, usize, usize)> {
        let [down, across] = self.axes();
        let ((rows, top), (columns, left)) =
            (down.inside(y, shape.height), across.inside(x, shape.width));
        (top..).zip(rows).map(move |(row, own)| {
            let starts = (own * across.size + columns.start, row * shape.width + left);
            (starts.0 * shape.channels, starts.1 * shape.channels, columns.len() * shape.channels)
        })
    }
}

/// A [`Window`] along one axis.
#[derive(Clone, Copy, Debug)]
pub struct WindowAxis {
    size: usize,
    stride: usize,
    padding: usize,
}

impl WindowAxis {
    /// From the first to the last pixel under these `windows`, in a line of `side` pixels.
    pub fn reach(self, windows: Range<usize>, side: usize) -> Range<usize> {
        let end = (windows.end - 1) * self.stride + self.size - self.padding;
        (windows.start * self.stride).saturating_sub(self.padding)..end.min(side)
    }

    /// Whether so many `windows` leave out none of a line of `side` pixels.
    pub(crate) fn covers(self, windows: usize, side: usize) -> bool {
        self.reach(0..windows, side).end == side && (self.stride <= self.size || windows == 1)
    }

    /// How many of a line of `windows` cover the pixel `at` that place along it.
    pub(crate) fn covering(self, windows: usize, at: usize) -> usize {
        let padded = at + self.padding;
        let first = (padded + 1).saturating_sub(self.size).div_ceil(self.stride);
        (padded / self.stride + 1).min(windows).saturating_sub(first)
    }

    /// The taps of the window at `place` that are not on padding, and the pixel under the first.
    #[inline(always)]
    fn inside(self, place: usize, side: usize) -> (Range<usize>, usize) {
        let start = place * self.stride;
        let end = (side + self.padding).saturating_sub(start).min(self.size);
        (self.padding.saturating_sub(start).min(end)..end, start.saturating_sub(self.padding))
    }
}
