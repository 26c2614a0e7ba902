//! How training data was read, so that later data is read alike.

use crate::dataset::Values;
use crate::error::require;
use crate::{Dataset, Result};
use deepdict_core::{Shape, View};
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

impl Recipe {
    /// Gives `data` this recipe's shape and unit, or says why it cannot have them.
    pub(crate) fn apply(&self, mut data: Dataset, path: &Path) -> Result<Dataset> {
        let (found, wanted) = (data.shape, self.shape.unwrap_or(data.shape));
        let flat = found.positions() == 1 || wanted.positions() == 1;
        let fits = found == wanted || flat && found.size() == wanted.size();
        require!(fits, path, "the samples have shape {found}, but {wanted} is expected");
        let (least, most) = match &data.values {
            Values::Bytes(_) => (0.0, 1.0),
            Values::Floats(floats) => {
                let checked = View::new(data.rows.len(), found.size(), floats)?.validate("data");
                checked.map_err(|error| crate::error::invalid(path, error))?;
                floats.iter().fold((0f32, 0f32), |(least, most), &x| (least.min(x), most.max(x)))
            }
        };
        let are_bytes = |floats: &[f32]| floats.iter().all(|&x| f32::from(x as u8) == x);
        let look_like_pixels = |values: &Values| {
            let bright = most >= 128.0 && matches!(values, Values::Floats(all) if are_bytes(all));
            wanted.positions() > 1 && (least >= 0.0 && most <= 1.0 || bright)
        };
        let were_pixels = data.recipe.scale == Some(Scale::Pixels);
        let scale = self.scale.unwrap_or_else(|| {
            if were_pixels || look_like_pixels(&data.values) { Scale::Pixels } else { Scale::Raw }
        });
        // An array of bytes may hold plain numbers, if it has the very form of the training data.
        let plain_bytes = matches!(data.values, Values::Bytes(_)) && data.files.is_empty();
        require!(
            scale == Scale::Pixels || !were_pixels || plain_bytes && wanted.positions() > 1,
            path,
            "these are images, but the training data was numbers in a unit of its own; \
             give an array or table in that unit"
        );
        data.values = match (data.values, scale) {
            (Values::Bytes(bytes), Scale::Raw) => {
                Values::Floats(bytes.into_iter().map(f32::from).collect())
            }
            (Values::Floats(floats), Scale::Pixels) if most > BRIGHTEST_PIXEL && !were_pixels => {
                require!(
                    are_bytes(&floats),
                    path,
                    "the values run from {least} to {most}, but pixels are expected: \
                     numbers from 0 to 1, or whole numbers from 0 to 255"
                );
                Values::Bytes(floats.into_iter().map(|x| x as u8).collect())
            }
            (values, _) => values,
        };
        (data.shape, data.recipe.shape, data.recipe.scale) = (wanted, Some(wanted), Some(scale));
        Ok(data)
    }
}
