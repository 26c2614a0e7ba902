//! Samples held in memory, with their labels and names.

use crate::{Labels, Part, Recipe, Result, Scale};
use deepdict_core::{Matrix, Shape, Source, Subset, check};
use std::fmt;
use std::path::{Path, PathBuf};

/// Samples of one shape. 8-bit pixels are kept as bytes, and read out from 0 to 1.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(crate) shape: Shape,
    pub(crate) values: Values,
    pub(crate) labels: Option<Labels>,
    /// Each sample's row in the input, or its place in `files`.
    pub(crate) rows: Vec<usize>,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) skipped: Vec<PathBuf>,
    pub(crate) part: Option<Part>,
    pub(crate) recipe: Recipe,
}

#[derive(Clone, Debug)]
pub(crate) enum Values {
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
    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Floats(floats) => floats.len(),
        }
    }

    pub fn into_floats(self) -> Vec<f32> {
        match self {
            Self::Bytes(bytes) => bytes.into_iter().map(unit).collect(),
            Self::Floats(floats) => floats,
        }
    }
}

#[inline]
fn unit(byte: u8) -> f32 {
    f32::from(byte) / 255.0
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
        let count = values.len() / shape.size();
        check::size("values in the samples", count * shape.size(), values.len())?;
        if let Some(labels) = &labels {
            check::size("labels", count, labels.indices().len())?;
        }
        let scale = matches!(values, Values::Bytes(_)).then_some(Scale::Pixels);
        let recipe = Recipe { shape: Some(shape), scale, ..Recipe::default() };
        let (rows, files, skipped) = ((0..count).collect(), Vec::new(), Vec::new());
        Ok(Self { shape, values, labels, rows, files, skipped, part: None, recipe })
    }

    /// The labels, if the data has them.
    pub fn labels(&self) -> Option<&Labels> {
        self.labels.as_ref()
    }

    /// Where a sample came from. Panics when out of range, as indexing does.
    pub fn name(&self, sample: usize) -> Name<'_> {
        let row = self.rows[sample];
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

    /// Copies the listed samples, which keep their names and the list of classes.
    pub fn select(&self, samples: &[usize]) -> Result<Self> {
        fn copy<T: Copy>(values: &[T], size: usize, samples: &[usize]) -> Vec<T> {
            samples.iter().map(|&at| &values[at * size..][..size]).collect::<Vec<_>>().concat()
        }
        Subset::new(self, samples)?;
        let size = self.shape.size();
        Ok(Self {
            values: match &self.values {
                Values::Bytes(bytes) => Values::Bytes(copy(bytes, size, samples)),
                Values::Floats(floats) => Values::Floats(copy(floats, size, samples)),
            },
            labels: self.labels.as_ref().map(|labels| labels.select(samples)),
            rows: copy(&self.rows, 1, samples),
            files: self.files.clone(),
            skipped: self.skipped.clone(),
            recipe: self.recipe.clone(),
            ..*self
        })
    }

    /// Copies the samples into the rows of a matrix.
    pub fn to_matrix(&self) -> Matrix {
        let mut matrix = Matrix::zeros(self.count(), self.shape.size());
        self.copy_from(0, matrix.values_mut());
        matrix
    }

    fn copy_from(&self, start: usize, out: &mut [f32]) {
        match &self.values {
            Values::Bytes(bytes) => {
                out.iter_mut().zip(&bytes[start..]).for_each(|(to, &byte)| *to = unit(byte));
            }
            Values::Floats(floats) => out.copy_from_slice(&floats[start..][..out.len()]),
        }
    }
}

impl Source for Dataset {
    fn count(&self) -> usize {
        self.rows.len()
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    fn read(&self, index: usize, out: &mut [f32]) -> deepdict_core::Result<()> {
        let count = self.count();
        check::that(index < count, "a sample's index", index, format_args!("below {count}"))?;
        check::size("values in a sample", self.shape.size(), out.len())?;
        self.copy_from(index * out.len(), out);
        Ok(())
    }
}
