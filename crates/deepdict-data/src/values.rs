//! Samples in memory.

use crate::error::Result;
use crate::limits;
use std::path::Path;

/// Samples one after another. Bytes are pixels, which are read out from 0 to 1.
#[derive(Clone, Debug)]
pub enum Values {
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

#[inline]
pub fn unit(byte: impl Into<f32>) -> f32 {
    byte.into() / 255.0
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Floats(floats) => floats.len(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.len() * if matches!(self, Self::Bytes(_)) { 1 } else { size_of::<f32>() }
    }

    pub fn copy_from(&self, start: usize, out: &mut [f32]) {
        match self {
            Self::Bytes(bytes) => {
                out.iter_mut().zip(&bytes[start..]).for_each(|(to, &byte)| *to = unit(byte));
            }
            Self::Floats(floats) => out.copy_from_slice(&floats[start..][..out.len()]),
        }
    }

    /// Appends `more`, and turns to floats if either has them. Room is made for `total` values.
    pub fn append(&mut self, more: &Self, total: usize, path: &Path) -> Result<()> {
        match (&mut *self, more) {
            (Self::Bytes(all), Self::Bytes(more)) => {
                limits::reserve(all, total - all.len(), path)?;
                all.extend_from_slice(more);
            }
            (Self::Bytes(all), Self::Floats(_)) => {
                *self = Self::Floats(limits::collect(all.iter().map(|&byte| unit(byte)), path)?);
                self.append(more, total, path)?;
            }
            (Self::Floats(all), _) => {
                let start = all.len();
                limits::reserve(all, total - start, path)?;
                all.resize(start + more.len(), 0.0);
                more.copy_from(0, &mut all[start..]);
            }
        }
        Ok(())
    }

    /// Copies the listed samples, of `size` values each.
    pub fn select(&self, size: usize, samples: &[usize], path: &Path) -> Result<Self> {
        Ok(match self {
            Self::Bytes(bytes) => Self::Bytes(select(bytes, size, samples, path)?),
            Self::Floats(floats) => Self::Floats(select(floats, size, samples, path)?),
        })
    }
}

fn select<T: Copy>(values: &[T], size: usize, samples: &[usize], path: &Path) -> Result<Vec<T>> {
    let mut chosen = Vec::new();
    limits::reserve(&mut chosen, samples.len().saturating_mul(size), path)?;
    samples.iter().for_each(|&at| chosen.extend_from_slice(&values[at * size..][..size]));
    Ok(chosen)
}
