//! Arrays of any number of dimensions, as files hold them.

use crate::dataset::Values;
use crate::error::{At, invalid, require};
use crate::formats::{idx, npy, npz};
use crate::listing::extension;
use crate::{Dataset, Labels, Result, table};
use deepdict_core::{Matrix, Real, Shape};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

/// A non-empty row-major array.
#[derive(Clone, Debug)]
pub struct Array {
    pub(crate) shape: Vec<usize>,
    pub(crate) elements: Elements,
}

/// The narrowest of these types that holds the file's values.
#[derive(Clone, Debug)]
pub(crate) enum Elements {
    Bytes(Vec<u8>),
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
    Text(Vec<String>),
}

/// Reads a `.npy` file, the samples of an `.npz` file, an IDX file, or a table of numbers.
pub fn read_array(path: impl AsRef<Path>) -> Result<Array> {
    let path = path.as_ref();
    if table::is_table(path) {
        return table::read_array(path);
    }
    let file = File::open(path).at(path)?;
    let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
    let mut file = BufReader::new(file);
    match file.fill_buf().at(path)? {
        [] => Err(invalid(path, "the file is empty")),
        [0x93, ..] => npy::read(&mut file, size, path),
        [b'P', b'K', ..] => npz::read_samples(path),
        [0, 0, ..] => idx::read(&mut file, size, path),
        [0x1f, 0x8b, ..] => idx::read(&mut flate2::bufread::MultiGzDecoder::new(file), None, path),
        _ => Err(invalid(path, "this is not a .npy, .npz, IDX, .csv or .tsv file")),
    }
}

/// Reads an array as one signal in each row, with its values as they are written.
pub fn read_matrix<T: Real>(path: impl AsRef<Path>) -> Result<Matrix<T>> {
    read_array(&path)?.into_matrix().map_err(|error| invalid(path.as_ref(), error))
}

/// Reads labels: whole numbers, text or one-hot rows, from an array or a table.
pub fn read_labels(path: impl AsRef<Path>) -> Result<Labels> {
    let path = path.as_ref();
    if table::is_table(path) {
        table::read_labels(path)
    } else if extension(path) == "npz" {
        npz::read_labels(path)
    } else {
        read_array(path)?.into_labels(path)
    }
}

impl Array {
    /// The length of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Whether the file's type is wider than `f32` can hold.
    pub fn is_double(&self) -> bool {
        matches!(self.elements, Elements::Doubles(_))
    }

    /// One row for each step along the first dimension. A vector is one row. Fails on text.
    pub fn into_matrix<T: Real>(self) -> Result<Matrix<T>> {
        fn convert<F: Real, T: Real>(values: Vec<F>) -> Vec<T> {
            // Only f32 and f64 are `Real`, so the cast succeeds just when F is T.
            if size_of::<F>() == size_of::<T>() {
                return bytemuck::cast_vec(values);
            }
            values.iter().map(|value| T::of(value.wide())).collect()
        }
        let values = match self.elements {
            Elements::Bytes(bytes) => bytes.into_iter().map(|byte| T::of(byte.into())).collect(),
            Elements::Singles(singles) => convert(singles),
            Elements::Doubles(doubles) => convert(doubles),
            Elements::Text(_) => {
                deepdict_core::check::that(false, "the array", "text", "numbers")?;
                Vec::new()
            }
        };
        let rows = if self.shape.len() > 1 { self.shape[0] } else { 1 };
        Ok(Matrix::new(rows, values.len() / rows, values)?)
    }

    pub(crate) fn into_dataset(mut self, expected: Option<Shape>, path: &Path) -> Result<Dataset> {
        let Layout { shape, channels_first, may_be_pixels } =
            Layout::of(&self.shape, expected, path)?;
        if channels_first {
            let sides = [self.shape[0], shape.positions(), shape.channels];
            self.elements = self.elements.gather(&sides, &[shape.size(), 1, shape.positions()]);
        }
        let values = match self.elements {
            Elements::Bytes(bytes) if may_be_pixels => Values::Bytes(bytes),
            _ => Values::Floats(self.into_matrix().map_err(|e| invalid(path, e))?.into_values()),
        };
        Dataset::of(shape, values, None)
    }

    pub(crate) fn into_labels(self, path: &Path) -> Result<Labels> {
        let shape = self.shape.clone();
        let is_list = shape.iter().filter(|&&side| side > 1).count() <= 1;
        if let (Elements::Text(names), true) = (&self.elements, is_list) {
            return Labels::from_names(names, path);
        }
        let numbers = self.into_matrix::<f64>().map_err(|error| invalid(path, error))?;
        if is_list {
            return Labels::from_numbers(numbers.values(), path);
        }
        let class = |row: &[f64]| {
            let one_hot = row.iter().filter(|&&value| value != 0.0).count() == 1;
            row.iter().position(|&value| one_hot && value == 1.0).map(|class| class as f64)
        };
        let classes: Vec<f64> = numbers.view().iter().map_while(class).collect();
        let all = classes.len() == numbers.rows();
        require!(all, path, "labels of shape {shape:?} are neither a list nor one-hot rows");
        Labels::from_numbers(&classes, path)
    }
}

/// How an array's dimensions are read as samples.
pub(crate) struct Layout {
    pub shape: Shape,
    pub channels_first: bool,
    /// Whether bytes would be pixels, and not plain numbers.
    pub may_be_pixels: bool,
}

impl Layout {
    /// An array that has the `expected` shape is one sample.
    pub fn of(sides: &[usize], expected: Option<Shape>, path: &Path) -> Result<Self> {
        let (is_expected, mut channels_first) = (|shape| Some(shape) == expected, false);
        let shape = match *sides {
            [features] => Shape::flat(features),
            [h, w] if is_expected(Shape::new(h, w, 1)) => Shape::new(h, w, 1),
            [h, w, c] if is_expected(Shape::new(h, w, c)) => Shape::new(h, w, c),
            [_, features] => Shape::flat(features),
            [_, h, w] => Shape::new(h, w, 1),
            [_, c, h, w] if c <= 4 && w > 4 && !is_expected(Shape::new(c, h, w)) => {
                channels_first = true;
                Shape::new(h, w, c)
            }
            [_, h, w, c] => Shape::new(h, w, c),
            _ => {
                let problem = "samples need 1 to 4 dimensions, but the array has shape";
                return Err(invalid(path, format!("{problem} {sides:?}")));
            }
        };
        let may_be_pixels = shape.positions().max(expected.map_or(1, Shape::positions)) > 1;
        Ok(Self { shape, channels_first, may_be_pixels })
    }
}

impl Elements {
    /// Copies into row-major order an array of `shape` that is stored with `strides`.
    pub fn gather(&self, shape: &[usize], strides: &[usize]) -> Self {
        match self {
            Self::Bytes(values) => Self::Bytes(gather(values, shape, strides)),
            Self::Singles(values) => Self::Singles(gather(values, shape, strides)),
            Self::Doubles(values) => Self::Doubles(gather(values, shape, strides)),
            Self::Text(values) => Self::Text(gather(values, shape, strides)),
        }
    }
}

fn gather<T: Clone>(values: &[T], shape: &[usize], strides: &[usize]) -> Vec<T> {
    fn walk<T: Clone>(values: &[T], shape: &[usize], strides: &[usize], out: &mut Vec<T>) {
        match shape {
            [] => out.push(values[0].clone()),
            [side] => out.extend(values.iter().step_by(strides[0]).take(*side).cloned()),
            [side, rest @ ..] => {
                (0..*side)
                    .for_each(|at| walk(&values[at * strides[0]..], rest, &strides[1..], out));
            }
        }
    }
    let mut out = Vec::with_capacity(values.len());
    walk(values, shape, strides, &mut out);
    out
}
