//! Samples from an array that the caller holds.

use crate::array::{Array, Elements};
use crate::error::Result;
use crate::found::{Content, Found};
use crate::{Dataset, Labels, Reader, limits, samples};
use deepdict_core::{Progress, check};
use std::path::Path;

/// The values of a row-major array.
#[derive(Clone, Copy, Debug)]
pub enum Numbers<'a> {
    /// In images, these are 8-bit pixels.
    Bytes(&'a [u8]),
    /// Taken as they are.
    Singles(&'a [f32]),
    /// Rounded to `f32`, less any [offsets](crate::Recipe::offsets).
    Doubles(&'a [f64]),
}

impl Reader {
    /// Copies an array with these `sides`, and reads it just as a `.npy` file of it would be read.
    pub fn array(
        &self,
        sides: &[usize],
        values: Numbers,
        labels: Option<Labels>,
        progress: &mut dyn Progress,
    ) -> Result<Dataset> {
        let path = Path::new("");
        let (count, elements) = match values {
            Numbers::Bytes(all) => {
                (all.len(), Elements::Bytes(limits::collect(all.iter().copied(), path)?))
            }
            Numbers::Singles(all) => {
                (all.len(), Elements::Singles(limits::collect(all.iter().copied(), path)?))
            }
            Numbers::Doubles(all) => {
                (all.len(), Elements::Doubles(limits::collect(all.iter().copied(), path)?))
            }
        };
        check::that(count > 0, "the number of values", count, "at least 1")?;
        let size = sides.iter().fold(1usize, |size, &side| size.saturating_mul(side));
        check::size("values in the array", size, count)?;
        let array = Array::new(sides.to_vec(), elements, path);
        samples::of(Found::new(Content::Array(array), labels), self, usize::MAX, progress)
    }
}
