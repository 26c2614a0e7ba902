//! Samples with their labels and names.

use crate::{Labels, Part, Recipe, Result, Scale};
use deepdict_core::{Matrix, Shape, Source, Subset, check};
use std::fmt;
use std::path::{Path, PathBuf};

/// Samples of one shape. 8-bit pixels are kept as bytes, and read out from 0 to 1.
///
/// They are held in memory, except in a [`StreamedDataset`](crate::StreamedDataset).
#[derive(Clone, Debug)]
pub struct Dataset<V = Values> {
    pub(crate) shape: Shape,
    pub(crate) count: usize,
    pub(crate) values: V,
    pub(crate) labels: Option<Labels>,
    /// Each sample's row in the input, or its place in `files`, if only some were chosen.
    pub(crate) rows: Option<Vec<usize>>,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) skipped: Vec<PathBuf>,
    pub(crate) part: Option<Part>,
    pub(crate) recipe: Recipe,
}

/// Samples in memory, one after another.
#[derive(Clone, Debug)]
pub enum Values {
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

/// Where a sample came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name<'a> {
    /// A row of an array, or of a table's data, counting from 0.
    Row(usize),
    /// An image file.
    File(&'a Path),
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Row(row) => row.fmt(f),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

impl Values {
    pub(crate) fn into_floats(self) -> Vec<f32> {
        match self {
            Self::Bytes(bytes) => bytes.into_iter().map(unit).collect(),
            Self::Floats(floats) => floats,
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Floats(floats) => size_of_val(&floats[..]),
        }
    }

    pub(crate) fn copy_from(&self, start: usize, out: &mut [f32]) {
        match self {
            Self::Bytes(bytes) => {
                out.iter_mut().zip(&bytes[start..]).for_each(|(to, &byte)| *to = unit(byte));
            }
            Self::Floats(floats) => out.copy_from_slice(&floats[start..][..out.len()]),
        }
    }

    /// Copies the listed samples, of `size` values each.
    pub(crate) fn select(&self, size: usize, samples: &[usize]) -> Self {
        fn copy<T: Copy>(values: &[T], size: usize, samples: &[usize]) -> Vec<T> {
            samples.iter().map(|&at| &values[at * size..][..size]).collect::<Vec<_>>().concat()
        }
        match self {
            Self::Bytes(bytes) => Self::Bytes(copy(bytes, size, samples)),
            Self::Floats(floats) => Self::Floats(copy(floats, size, samples)),
        }
    }
}

#[inline]
pub(crate) fn unit(byte: impl Into<f32>) -> f32 {
    byte.into() / 255.0
}

impl Dataset {
    /// Takes samples of `shape`, one after another.
    pub fn new(shape: Shape, values: Vec<f32>, labels: Option<Labels>) -> Result<Self> {
        Self::of(shape, Values::Floats(values), labels)
    }

    /// Takes 8-bit images of `shape`, one after another.
    pub fn from_bytes(shape: Shape, pixels: Vec<u8>, labels: Option<Labels>) -> Result<Self> {
        Self::of(shape, Values::Bytes(pixels), labels)
    }

    pub(crate) fn of(shape: Shape, values: Values, labels: Option<Labels>) -> Result<Self> {
        check::that(shape.size() > 0, "the shape of a sample", shape, "at least 1×1×1")?;
        let (len, pixels) = match &values {
            Values::Bytes(bytes) => (bytes.len(), true),
            Values::Floats(floats) => (floats.len(), false),
        };
        let count = len / shape.size();
        check::size("values in the samples", count * shape.size(), len)?;
        Self::holding(shape, count, pixels, values, labels)
    }

    /// Copies the listed samples, which keep their names and the list of classes.
    pub fn select(&self, samples: &[usize]) -> Result<Self> {
        Subset::new(self, samples)?;
        Ok(self.selection(samples).map(|()| self.values.select(self.shape.size(), samples)))
    }

    /// Copies the samples into the rows of a matrix.
    pub fn to_matrix(&self) -> Matrix {
        let mut matrix = Matrix::zeros(self.count, self.shape.size());
        self.values.copy_from(0, matrix.values_mut());
        matrix
    }
}

impl<V> Dataset<V> {
    pub(crate) fn holding(
        shape: Shape,
        count: usize,
        pixels: bool,
        values: V,
        labels: Option<Labels>,
    ) -> Result<Self> {
        if let Some(labels) = &labels {
            check::size("labels", count, labels.indices().len())?;
        }
        let scale = pixels.then_some(Scale::Pixels);
        let recipe = Recipe { shape: Some(shape), scale, ..Recipe::default() };
        let (rows, files, skipped, part) = Default::default();
        Ok(Self { shape, count, values, labels, rows, files, skipped, part, recipe })
    }

    /// The labels, if the data has them.
    pub fn labels(&self) -> Option<&Labels> {
        self.labels.as_ref()
    }

    /// Where a sample came from. Panics when out of range, as indexing does.
    pub fn name(&self, sample: usize) -> Name<'_> {
        let row = self.row(sample);
        self.files.get(row).map_or(Name::Row(row), |file| Name::File(file))
    }

    /// Images that were passed over: those in a format that cannot be read, or in no class folder.
    pub fn skipped(&self) -> &[PathBuf] {
        &self.skipped
    }

    /// Which part this is; none if the data does not come in a training and a test part.
    pub fn part(&self) -> Option<Part> {
        self.part
    }

    /// How to read more data in the way that this was read.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    pub(crate) fn row(&self, sample: usize) -> usize {
        assert!(sample < self.count, "sample {sample} of {}", self.count);
        self.rows.as_ref().map_or(sample, |rows| rows[sample])
    }

    /// All about the listed samples but their values.
    pub(crate) fn selection(&self, samples: &[usize]) -> Dataset<()> {
        Dataset {
            shape: self.shape,
            count: samples.len(),
            values: (),
            labels: self.labels.as_ref().map(|labels| labels.select(samples)),
            rows: Some(samples.iter().map(|&sample| self.row(sample)).collect()),
            files: self.files.clone(),
            skipped: self.skipped.clone(),
            part: self.part,
            recipe: self.recipe.clone(),
        }
    }

    pub(crate) fn map<W>(self, change: impl FnOnce(V) -> W) -> Dataset<W> {
        let Self { shape, count, values, labels, rows, files, skipped, part, recipe } = self;
        Dataset { shape, count, values: change(values), labels, rows, files, skipped, part, recipe }
    }

    pub(crate) fn check_read(&self, index: usize, out: &[f32]) -> deepdict_core::Result<()> {
        let count = self.count;
        check::that(index < count, "a sample's index", index, format_args!("below {count}"))?;
        check::size("values in a sample", self.shape.size(), out.len())
    }
}

impl Source for Dataset {
    fn count(&self) -> usize {
        self.count
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    fn read(&self, index: usize, out: &mut [f32]) -> deepdict_core::Result<()> {
        self.check_read(index, out).map(|()| self.values.copy_from(index * out.len(), out))
    }
}
