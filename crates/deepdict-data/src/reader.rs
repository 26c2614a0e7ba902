//! The calls that open data.

use crate::array::Array;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::find::{self, find};
use crate::found::Content;
use crate::labels::Labels;
use crate::part::Part;
use crate::rows::Rows;
use crate::samples;
use crate::settings::{LabelUse, Purpose, Reader};
use deepdict_core::{Matrix, Progress, Real, Silent};
use std::path::Path;

/// Opens one part of a data set with the default settings of a [`Reader`].
pub fn open(path: impl AsRef<Path>, part: Part) -> Result<Dataset> {
    Reader { part, ..Reader::default() }.open(path, &mut Silent)
}

/// Reads a `.npy` or IDX file, the samples of an `.npz` or `.safetensors` file, or a table's
/// features.
pub fn read_array(path: impl AsRef<Path>) -> Result<Array> {
    find::array_in(path.as_ref())
}

/// Reads an array as one signal in each row, with its values as they are written.
pub fn read_matrix<T: Real>(path: impl AsRef<Path>) -> Result<Matrix<T>> {
    read_array(path)?.into_matrix()
}

/// Reads labels: whole numbers, text or one-hot rows, from an array or a table.
pub fn read_labels(path: impl AsRef<Path>) -> Result<Labels> {
    find::labels_in(path.as_ref(), Part::Train)
}

impl Reader {
    /// Reads into memory a folder of IDX, CIFAR or `.npy` files, a folder of images or of class
    /// folders, a table, a `.npy` or `.npz` file, or one image.
    pub fn open(&self, path: impl AsRef<Path>, progress: &mut dyn Progress) -> Result<Dataset> {
        self.stream(path, usize::MAX, progress)?.load()
    }

    /// Like [`Self::open`], and with the same samples. But images and `.npy` files that would take
    /// more than `memory` bytes stay on disk, and a sample is read when it is needed.
    ///
    /// Their headers are checked now. Damage further in, or a file that has changed, is an error
    /// when that sample is read.
    pub fn stream(
        &self,
        path: impl AsRef<Path>,
        memory: usize,
        progress: &mut dyn Progress,
    ) -> Result<Dataset> {
        let found = find(path.as_ref(), self, Purpose::Samples { memory })?;
        let (about, are_new) = (&found.about, !self.recipe.is_settled());
        if let Some(labels) = about.labels.as_ref().filter(|_| are_new && self.wants_labels())
            && !matches!(found.content, Content::Images(_))
        {
            let path = about.label_path.as_ref().unwrap_or(&about.path);
            labels.refuse_measurements(about.recipe.label_column.as_deref(), path)?;
        }
        let mut data = samples::of(found, self, memory, progress)?;
        data.about.labels.take_if(|_| !self.wants_labels());
        Ok(data)
    }

    /// Opens the same data as signals, whose values stay as they are written.
    ///
    /// If values may be `missing`, NaN is passed on, and a table's empty cells and marks such as
    /// `NA` become NaN.
    pub fn rows(
        &self,
        path: impl AsRef<Path>,
        missing: bool,
        progress: &mut dyn Progress,
    ) -> Result<Rows> {
        let found = find(path.as_ref(), self, Purpose::Rows { missing })?;
        let mut rows = Rows::of(found, self, missing, progress)?;
        rows.about.labels.take_if(|_| !self.wants_labels());
        Ok(rows)
    }

    fn wants_labels(&self) -> bool {
        self.labels != LabelUse::Ignored
    }
}
