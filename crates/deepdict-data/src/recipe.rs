//! How training data was read, so that later data is read alike.

use deepdict_core::Shape;
use serde::{Deserialize, Serialize};

/// The choices made in reading a data set. What is left unset is taken from the data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// The shape of a sample. Flat rows with as many values take this shape.
    pub shape: Option<Shape>,
    /// Whether an image file of another size is scaled to `shape`, or refused.
    pub resize: bool,
    /// The unit of the values. Once it is set, `offsets` and `binary_bytes` are settled too.
    pub scale: Option<Scale>,
    /// The names of a table's feature columns, in order.
    pub columns: Option<Vec<String>>,
    /// The name of a table's label column; without a header, its number counting from 1.
    pub label_column: Option<String>,
    /// Columns of a table that are not features.
    pub ignore_columns: Vec<String>,
    /// Columns of a table that are features, though they look like labels or row numbers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keep_columns: Vec<String>,
    /// What is taken off each feature before it is rounded to `f32`, which would drop the seconds
    /// of a Unix time. It is empty if no feature needs that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offsets: Vec<f64>,
    /// Whether bytes that are all 0 or 1 are black and white, as in an array of any other type.
    /// Models of format version 1 without this key divided them by 255.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub binary_bytes: bool,
}

// A reader gives and takes only finite offsets.
impl Eq for Recipe {}

impl Recipe {
    /// Whether this came from training data, and not from a user's settings.
    pub(crate) fn is_settled(&self) -> bool {
        self.scale.is_some()
    }
}

/// The unit of a data set's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// Pixels from 0 to 1. Whole numbers up to 255 are divided by 255.
    Pixels,
    /// Numbers as they are written. Images of 8 or 16 bits are refused, as their unit is unknown.
    Raw,
}

/// Noise takes pixels past 1, but never this far.
pub(crate) const BRIGHTEST_PIXEL: f32 = 4.0;
