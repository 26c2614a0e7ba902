//! Files of signals, with errors that name the file.

use anyhow::{Context, Result, ensure};
use deepdict_core::{Error, Matrix, Real};
use deepdict_data::Array;
use std::path::Path;

/// A file that has been read, before its precision is chosen.
pub struct Rows<'a> {
    path: &'a Path,
    array: Array,
}

impl<'a> Rows<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        Ok(Self { path, array: deepdict_data::read_array(path)? })
    }

    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    /// Whether the values need `f64`.
    pub fn is_double(&self) -> bool {
        self.array.is_double()
    }

    fn size(&self) -> (usize, usize) {
        match self.shape() {
            [rows, rest @ ..] if !rest.is_empty() => (*rows, rest.iter().product()),
            vector => (1, vector.iter().product()),
        }
    }

    /// Fails unless the rows of both files have the same length.
    pub fn check_width(&self, other: &Rows) -> Result<()> {
        let (own, others) = (self.size(), other.size());
        let turned = own.0 == others.1 || own.1 == others.0 || own.0 == others.0;
        ensure!(
            own.1 == others.1,
            "{} has {} features in a row, but {} has {}{}",
            self.path.display(),
            own.1,
            other.path.display(),
            others.1,
            if turned { "; signals and atoms are rows, so one may need transposing" } else { "" },
        );
        Ok(())
    }

    /// The rows, which must be finite.
    pub fn finite<T: Real>(self) -> Result<Matrix<T>> {
        self.with_gaps(false)
    }

    /// The rows, which must be finite or, if `gaps` are allowed, NaN.
    pub fn with_gaps<T: Real>(self, gaps: bool) -> Result<Matrix<T>> {
        let name = || self.path.display().to_string();
        let matrix = self.array.into_matrix::<T>().with_context(name)?;
        match matrix.view().validate("values") {
            Err(Error::NotFinite { .. }) if gaps => Ok(matrix),
            checked => checked.map(|()| matrix).with_context(name),
        }
    }
}
