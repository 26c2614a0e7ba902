//! The table of a config that says how to read its data.

use crate::Result;
use deepdict_core::{Shape, check};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// How to read a config's data from its files, as the crate `deepdict` does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Input {
    /// A sample's height, width and channels. Image files are scaled to it.
    pub shape: Option<[usize; 3]>,
    /// A file with one label for each sample.
    pub labels: Option<PathBuf>,
    /// A table's column of labels; without a header, its number from 1.
    pub label_column: Option<String>,
    /// A table's columns that are not features.
    pub ignore_columns: Vec<String>,
    /// A table's columns that are features, although they look like row numbers or labels.
    pub keep_columns: Vec<String>,
}

impl Input {
    /// The field `shape`, as a [`Shape`].
    pub fn sample_shape(&self) -> Option<Shape> {
        self.shape.map(|[height, width, channels]| Shape::new(height, width, channels))
    }

    /// These settings, and those of `other` where there are none. Lists are joined.
    pub fn or(self, other: Self) -> Self {
        Self {
            shape: self.shape.or(other.shape),
            labels: self.labels.or(other.labels),
            label_column: self.label_column.or(other.label_column),
            ignore_columns: [other.ignore_columns, self.ignore_columns].concat(),
            keep_columns: [other.keep_columns, self.keep_columns].concat(),
        }
    }

    pub(super) fn is_unset(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn validate(&self) -> Result<()> {
        let shape = self.sample_shape().unwrap_or(Shape::flat(1));
        Ok(check::that(shape.size() > 0, "input.shape", shape, "at least 1×1×1")?)
    }
}
