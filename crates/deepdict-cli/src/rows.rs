//! Files of signals, with errors that name the file.

use crate::output;
use anyhow::{Context, Result, ensure};
use deepdict_coders::Nan;
use deepdict_core::{Matrix, Real, Signals};
use deepdict_data::{Array, Shards};
use std::path::Path;

/// An opened file or folder of shards, before its precision is chosen.
pub struct Rows<'a> {
    path: &'a Path,
    values: Values,
}

enum Values {
    Read(Array),
    InFiles(Shards),
}

impl<'a> Rows<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let values = if Shards::suits(path) {
            Values::InFiles(Shards::open(path)?)
        } else {
            Values::Read(deepdict_data::read_array(path)?)
        };
        Ok(Self { path, values })
    }

    /// Fails if any of the `others`, which need not exist yet, would be taken for a shard.
    pub fn check_apart(&self, others: &[&Path]) -> Result<()> {
        for other in others.iter().filter(|other| output::extension(other, &["npy"]).is_ok()) {
            ensure!(
                !output::lies_in(other, self.path),
                "{} would be read as one of the shards in {}; keep it in another folder",
                other.display(),
                self.path.display()
            );
        }
        Ok(())
    }

    pub fn shape(&self) -> &[usize] {
        match &self.values {
            Values::Read(array) => array.shape(),
            Values::InFiles(shards) => shards.shape(),
        }
    }

    /// Whether the values need `f64`.
    pub fn is_double(&self) -> bool {
        match &self.values {
            Values::Read(array) => array.is_double(),
            Values::InFiles(shards) => shards.is_double(),
        }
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

    /// The rows in memory. They must be finite.
    pub fn finite<T: Real>(self) -> Result<Matrix<T>> {
        self.load(Nan::Refused)
    }

    /// The rows, which stay in their files if they can and would take more than `memory` bytes.
    pub fn stream<T: Real>(self, nan: Nan, memory: usize) -> Result<Box<dyn Signals<T>>> {
        match self.values {
            Values::InFiles(shards) if (&shards as &dyn Signals<T>).bytes() > memory => {
                Ok(Box::new(shards.allow_nan(nan == Nan::Missing)))
            }
            _ => Ok(Box::new(self.load(nan)?)),
        }
    }

    fn load<T: Real>(self, nan: Nan) -> Result<Matrix<T>> {
        let name = || self.path.display().to_string();
        let matrix = match self.values {
            Values::Read(array) => array.into_matrix::<T>().with_context(name)?,
            Values::InFiles(shards) => {
                return Ok(<dyn Signals<T>>::load(&shards.allow_nan(nan == Nan::Missing))?);
            }
        };
        if nan == Nan::Refused {
            matrix.view().validate("values").with_context(name)?;
        }
        Ok(matrix)
    }
}
