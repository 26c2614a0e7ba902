//! Arrays of any number of dimensions, as files hold them.

use crate::error::{Result, invalid};
use crate::limits;
use deepdict_core::{Matrix, Real};
use std::path::{Path, PathBuf};

/// A non-empty row-major array.
#[derive(Clone, Debug)]
pub struct Array {
    pub(crate) shape: Vec<usize>,
    pub(crate) elements: Elements,
    /// The file that errors name.
    pub(crate) path: PathBuf,
}

/// The narrowest of these types that holds the file's values.
#[derive(Clone, Debug)]
pub(crate) enum Elements {
    Bytes(Vec<u8>),
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
    Text(Vec<String>),
}

impl Array {
    pub(crate) fn new(shape: Vec<usize>, elements: Elements, path: &Path) -> Self {
        Self { shape, elements, path: path.to_owned() }
    }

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
        let (rows, columns) = rows_and_columns(&self.shape);
        Ok(Matrix::new(rows, columns, self.into_values()?)?)
    }

    pub(crate) fn into_values<T: Real>(self) -> Result<Vec<T>> {
        fn convert<F: Real, T: Real>(values: Vec<F>, path: &Path) -> Result<Vec<T>> {
            // Only f32 and f64 are `Real`, so the cast succeeds just when F is T.
            if size_of::<F>() == size_of::<T>() {
                return Ok(bytemuck::cast_vec(values));
            }
            limits::collect(values.iter().map(|value| T::of(value.wide())), path)
        }
        let path = &self.path;
        match self.elements {
            Elements::Bytes(bytes) => limits::collect(bytes.iter().map(|&b| T::of(b.into())), path),
            Elements::Singles(singles) => convert(singles, path),
            Elements::Doubles(doubles) => convert(doubles, path),
            Elements::Text(_) => Err(invalid(path, "the array is text, but must be numbers")),
        }
    }

    /// Puts into row-major order values that are stored with `strides` along `sides`.
    pub(crate) fn reorder(&mut self, sides: &[usize], strides: &[usize]) -> Result<()> {
        let path = &self.path;
        self.elements = match &self.elements {
            Elements::Bytes(values) => Elements::Bytes(gather(values, sides, strides, path)?),
            Elements::Singles(values) => Elements::Singles(gather(values, sides, strides, path)?),
            Elements::Doubles(values) => Elements::Doubles(gather(values, sides, strides, path)?),
            Elements::Text(values) => Elements::Text(gather(values, sides, strides, path)?),
        };
        Ok(())
    }
}

/// The size of an array as a matrix. A vector is one row.
pub(crate) fn rows_and_columns(shape: &[usize]) -> (usize, usize) {
    match shape {
        [rows, rest @ ..] if !rest.is_empty() => (*rows, rest.iter().product()),
        vector => (1, vector.iter().product()),
    }
}

fn gather<T: Clone>(all: &[T], sides: &[usize], strides: &[usize], path: &Path) -> Result<Vec<T>> {
    fn walk<T: Clone>(values: &[T], sides: &[usize], strides: &[usize], out: &mut Vec<T>) {
        match sides {
            [] => out.push(values[0].clone()),
            [side] => out.extend(values.iter().step_by(strides[0]).take(*side).cloned()),
            [side, rest @ ..] => {
                (0..*side)
                    .for_each(|at| walk(&values[at * strides[0]..], rest, &strides[1..], out));
            }
        }
    }
    let mut out = Vec::new();
    limits::reserve(&mut out, all.len(), path)?;
    walk(all, sides, strides, &mut out);
    Ok(out)
}
