//! What a caller asks of the readers.

use crate::part::Part;
use crate::recipe::Recipe;
use std::path::PathBuf;

/// Whether labels are needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LabelUse {
    /// Labels are read if the data has them.
    #[default]
    Optional,
    /// Data without labels is refused.
    Required,
    /// Labels are not read, so they may be missing for any sample.
    Ignored,
}

/// Settings for opening data: as a model's samples with [`Self::open`] or [`Self::stream`], or as
/// plain signals with [`Self::rows`]. All find the part, the columns and the labels alike.
#[derive(Clone, Debug, Default)]
pub struct Reader {
    /// The part to read, of data that comes in parts. Other data is read whole.
    pub part: Part,
    /// Reads only the first samples; or, if those would skew the classes, the first of each class.
    pub limit: Option<usize>,
    /// Whether labels are needed.
    pub labels: LabelUse,
    /// A file with one label for each sample, for an array or table that has none.
    pub label_file: Option<PathBuf>,
    /// The shape, unit and columns that the samples must have.
    pub recipe: Recipe,
}

/// What the values are read for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A model's samples in `f32`, of which `memory` bytes may be held.
    Samples { memory: usize },
    /// Signals as they are written, perhaps with `missing` values.
    Rows { missing: bool },
}
