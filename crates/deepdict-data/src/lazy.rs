//! Rows that are read or spread out only when they are needed.

use crate::array::{Array, Elements};
use crate::error::Result;
use crate::formats::shards::Shards;
use crate::formats::sparse::Sparse;
use crate::limits;
use deepdict_core::{Real, Signals};
use std::path::Path;

#[derive(Debug)]
pub enum Lazy {
    Shards(Shards),
    Sparse(Sparse),
}

impl Lazy {
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Shards(shards) => shards.shape(),
            Self::Sparse(sparse) => &sparse.shape,
        }
    }

    pub fn is_double(&self) -> bool {
        match self {
            Self::Shards(shards) => shards.is_double(),
            Self::Sparse(sparse) => sparse.is_double,
        }
    }

    pub fn are_bytes(&self) -> bool {
        matches!(self, Self::Shards(shards) if shards.are_bytes())
    }

    pub fn signals<T: Real>(&self) -> &dyn Signals<T> {
        match self {
            Self::Shards(shards) => shards,
            Self::Sparse(sparse) => sparse,
        }
    }

    pub fn into_signals<T: Real>(self) -> Box<dyn Signals<T>> {
        match self {
            Self::Shards(shards) => Box::new(shards),
            Self::Sparse(sparse) => Box::new(sparse),
        }
    }

    /// Every value, on all threads.
    pub fn load<T: Real>(&self, path: &Path) -> Result<Vec<T>> {
        let count = limits::values_in(self.shape(), size_of::<T>(), path)?;
        limits::probe(count * size_of::<T>(), path)?;
        Ok(self.signals().load()?.into_values())
    }

    /// Every value, in `f64` if the type needs it and `keep_doubles` is set.
    pub fn to_array(&self, keep_doubles: bool, path: &Path) -> Result<Array> {
        let elements = if keep_doubles && self.is_double() {
            Elements::Doubles(self.load(path)?)
        } else if self.are_bytes() {
            let floats = self.load::<f32>(path)?;
            Elements::Bytes(limits::collect(floats.iter().map(|&x| x as u8), path)?)
        } else {
            Elements::Singles(self.load(path)?)
        };
        Ok(Array::new(self.shape().into(), elements, path))
    }
}
