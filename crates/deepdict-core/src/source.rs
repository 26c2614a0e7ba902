//! Where batches of images or signals come from.

use crate::{Real, Result, Sides, View, check};
use std::fmt;

/// The size of an image, stored row by row with its channels last. A flat signal is 1 × 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Shape {
    /// Rows of pixels.
    pub height: usize,
    /// Pixels in a row.
    pub width: usize,
    /// Values in a pixel.
    pub channels: usize,
}

impl Shape {
    /// The shape of an image.
    pub const fn new(height: usize, width: usize, channels: usize) -> Self {
        Self { height, width, channels }
    }

    /// The shape of a flat signal.
    pub const fn flat(features: usize) -> Self {
        Self::new(1, 1, features)
    }

    /// The shape of a series, whose steps lie along the width.
    pub const fn series(length: usize, channels: usize) -> Self {
        Self::new(1, length, channels)
    }

    /// Whether just one of the height and the width is above 1.
    pub const fn is_series(self) -> bool {
        (self.height > 1) != (self.width > 1)
    }

    /// The height and the width.
    pub const fn sides(self) -> Sides {
        Sides::new(self.height, self.width)
    }

    /// Height times width. It saturates, so that limits can be checked on any shape.
    pub const fn positions(self) -> usize {
        self.height.saturating_mul(self.width)
    }

    /// Values in one sample. It saturates, so that limits can be checked on any shape.
    pub const fn size(self) -> usize {
        self.positions().saturating_mul(self.channels)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{}×{}", self.height, self.width, self.channels)
    }
}

/// Samples of one shape that can be read in any order, from any thread.
pub trait Source: Sync {
    /// The number of samples.
    fn count(&self) -> usize;

    /// The shape of every sample.
    fn shape(&self) -> Shape;

    /// Writes sample `index` into `out`, which holds [`Shape::size`] values.
    fn read(&self, index: usize, out: &mut [f32]) -> Result<()>;

    /// The name of each value, if the samples are rows of a table with a header.
    fn column_names(&self) -> Option<&[String]> {
        None
    }

    /// What was taken off each value before it was rounded to `f32`; empty if nothing was.
    fn offsets(&self) -> &[f64] {
        &[]
    }

    /// Each sample's class and the classes' names, if the samples came with labels.
    fn named_labels(&self) -> Option<(&[u32], &[String])> {
        None
    }
}

/// The rows of a matrix as a [`Source`].
#[derive(Clone, Copy, Debug)]
pub struct Images<'a, T = f32> {
    rows: View<'a, T>,
    shape: Shape,
}

impl<'a, T: Real> Images<'a, T> {
    /// Reads each row as one sample of `shape`.
    pub fn new(rows: impl Into<View<'a, T>>, shape: Shape) -> Result<Self> {
        let rows = rows.into();
        check::size("values in an image", shape.size(), rows.columns())?;
        Ok(Self { rows, shape })
    }
}

impl<T: Real> Source for Images<'_, T> {
    fn count(&self) -> usize {
        self.rows.rows()
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    fn read(&self, index: usize, out: &mut [f32]) -> Result<()> {
        check_index(index, self.count())?;
        out.iter_mut().zip(self.rows.row(index)).for_each(|(to, from)| *to = from.wide() as f32);
        Ok(())
    }
}

/// Chosen samples of another [`Source`].
#[derive(Clone, Copy)]
pub struct Subset<'a, I = &'a [usize]> {
    source: &'a dyn Source,
    indices: I,
}

impl<'a, I: AsRef<[usize]>> Subset<'a, I> {
    /// Sample `i` is sample `indices[i]` of `source`.
    pub fn new(source: &'a dyn Source, indices: I) -> Result<Self> {
        if let Some(&last) = indices.as_ref().iter().max() {
            check_index(last, source.count())?;
        }
        Ok(Self { source, indices })
    }

    /// The chosen samples' indices in the whole source.
    pub fn indices(&self) -> &[usize] {
        self.indices.as_ref()
    }
}

impl<I: AsRef<[usize]> + Sync> Source for Subset<'_, I> {
    fn count(&self) -> usize {
        self.indices().len()
    }

    fn shape(&self) -> Shape {
        self.source.shape()
    }

    fn read(&self, index: usize, out: &mut [f32]) -> Result<()> {
        check_index(index, self.count())?;
        self.source.read(self.indices()[index], out)
    }

    fn column_names(&self) -> Option<&[String]> {
        self.source.column_names()
    }

    fn offsets(&self) -> &[f64] {
        self.source.offsets()
    }
}

fn check_index(index: usize, count: usize) -> Result<()> {
    check::that(index < count, "a sample's index", index, format_args!("below {count}"))
}
