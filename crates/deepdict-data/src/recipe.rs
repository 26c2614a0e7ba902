//! How training data was read, so that later data is read alike.

use crate::dataset::Values;
use crate::error::{invalid, require};
use crate::streamed::Stored;
use crate::windows::Windows;
use crate::{Result, StreamedDataset};
use deepdict_core::{Progress, Shape, Signals, View};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The choices made in reading a data set. What is left unset is taken from the data.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// The shape of a sample. Flat rows with as many values take this shape.
    pub shape: Option<Shape>,
    /// Whether an image file of another size is scaled to `shape`, or refused.
    pub resize: bool,
    /// The unit of the values.
    pub scale: Option<Scale>,
    /// The names of a table's feature columns, in order.
    pub columns: Option<Vec<String>>,
    /// The name of a table's label column; without a header, its number counting from 1.
    pub label_column: Option<String>,
    /// Columns of a table that are not features.
    pub ignore_columns: Vec<String>,
}

/// The unit of a data set's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// Pixels from 0 to 1. Whole numbers up to 255 are divided by 255.
    Pixels,
    /// Numbers as they are written. Image files are refused, since their unit would be a guess.
    Raw,
}

/// Noise takes pixels past 1, but never this far.
const BRIGHTEST_PIXEL: f32 = 4.0;

/// What values say of their unit.
#[derive(Clone, Copy)]
struct Span {
    least: f32,
    most: f32,
    /// Whether all are whole numbers from 0 to 255.
    are_bytes: bool,
}

impl Span {
    const ZERO: Self = Self { least: 0.0, most: 0.0, are_bytes: true };

    fn with(self, values: &[f32]) -> Self {
        let widen = |(least, most): (f32, f32), &x: &f32| (least.min(x), most.max(x));
        let (least, most) = values.iter().fold((self.least, self.most), widen);
        let are_bytes = self.are_bytes && values.iter().all(|&x| f32::from(x as u8) == x);
        Self { least, most, are_bytes }
    }

    /// Checks numbers in memory. Those in files are passed over, unless their span is `needed`.
    fn of(
        data: &StreamedDataset,
        needed: bool,
        path: &Path,
        progress: &mut dyn Progress,
    ) -> Result<Self> {
        let mut span = Self::ZERO;
        match &data.values {
            Stored::Memory(Values::Floats(floats)) => {
                let checked = View::new(data.count, data.shape.size(), floats)?.validate("data");
                span = checked.map(|()| span.with(floats)).map_err(|error| invalid(path, error))?;
            }
            Stored::Array { rows: Windows { shards, .. }, bytes: false, .. } if needed => {
                let (signals, rows): (&dyn Signals<f32>, _) = (shards, shards.rows());
                signals.in_blocks(
                    0..rows,
                    (1usize << 20).div_ceil(shards.columns()),
                    |first, block| {
                        span = span.with(block.values());
                        progress.report("checking values", first, rows, None)
                    },
                )?;
            }
            _ => {}
        }
        Ok(span)
    }
}

impl Recipe {
    /// Gives `data` this recipe's shape and unit, or says why it cannot have them.
    pub(crate) fn apply(
        &self,
        mut data: StreamedDataset,
        path: &Path,
        progress: &mut dyn Progress,
    ) -> Result<StreamedDataset> {
        let (found, wanted) = (data.shape, self.shape.unwrap_or(data.shape));
        let flat = found.positions() == 1 || wanted.positions() == 1;
        let fits = found == wanted || flat && found.size() == wanted.size();
        require!(fits, path, "the samples have shape {found}, but {wanted} is expected");
        let is_image = wanted.positions() > 1;
        let needed = self.scale.map_or(is_image, |scale| scale == Scale::Pixels);
        let Span { least, most, are_bytes } = Span::of(&data, needed, path, progress)?;
        let look_like_pixels =
            is_image && (least >= 0.0 && most <= 1.0 || most >= 128.0 && are_bytes);
        let were_pixels = data.recipe.scale == Some(Scale::Pixels);
        let guess = if were_pixels || look_like_pixels { Scale::Pixels } else { Scale::Raw };
        let scale = self.scale.unwrap_or(guess);
        // An array of bytes may hold plain numbers, if it has the very form of the training data.
        let plain_bytes = data.files.is_empty()
            && matches!(
                data.values,
                Stored::Memory(Values::Bytes(_)) | Stored::Array { bytes: true, .. }
            );
        require!(
            scale == Scale::Pixels || !were_pixels || plain_bytes && is_image,
            path,
            "these are images, but the training data was numbers in a unit of its own; \
             give an array or table in that unit"
        );
        let are_levels = scale == Scale::Pixels && most > BRIGHTEST_PIXEL && !were_pixels;
        require!(
            !are_levels || are_bytes,
            path,
            "the values run from {least} to {most}, but pixels are expected: \
             numbers from 0 to 1, or whole numbers from 0 to 255"
        );
        match &mut data.values {
            Stored::Memory(values) => match values {
                Values::Bytes(bytes) if scale == Scale::Raw => {
                    *values = Values::Floats(bytes.iter().map(|&byte| byte.into()).collect());
                }
                Values::Floats(floats) if are_levels => {
                    *values = Values::Bytes(floats.iter().map(|&x| x as u8).collect());
                }
                _ => {}
            },
            Stored::Array { bytes, .. } => *bytes = are_levels || *bytes && scale == Scale::Pixels,
            Stored::Images(_) => {}
        }
        (data.shape, data.recipe.shape, data.recipe.scale) = (wanted, Some(wanted), Some(scale));
        Ok(data)
    }
}
