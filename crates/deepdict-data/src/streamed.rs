//! Data sets whose samples may stay in their files.

use crate::array::{Elements, Layout};
use crate::dataset::{Values, unit};
use crate::formats::images::OnDemand;
use crate::windows::Windows;
use crate::{Array, Dataset, Result, Shards};
use deepdict_core::{Shape, Signals, Source};
use rayon::prelude::*;
use std::path::Path;

/// A [`Dataset`] that need not fit in memory, from [`Reader::stream`](crate::Reader::stream).
pub type StreamedDataset = Dataset<Stored>;

/// Where a streamed data set's samples lie.
#[derive(Debug)]
pub enum Stored {
    Memory(Values),
    Images(OnDemand),
    Array {
        rows: Windows,
        channels_first: bool,
        /// Whether the values are pixels from 0 to 255.
        bytes: bool,
    },
}

impl From<Dataset> for StreamedDataset {
    fn from(data: Dataset) -> Self {
        data.map(Stored::Memory)
    }
}

impl StreamedDataset {
    /// The samples of an array, which are read now if they fit in `memory`.
    pub(crate) fn of_shards(
        shards: Shards,
        expected: Option<Shape>,
        memory: usize,
        path: &Path,
    ) -> Result<Self> {
        let Layout { shape, channels_first, may_be_pixels } =
            Layout::of(shards.shape(), expected, path)?;
        let signals: &dyn Signals<f32> = &shards;
        if signals.bytes() > memory && shape.size() == shards.columns() {
            let (count, bytes) = (shards.rows(), shards.are_bytes() && may_be_pixels);
            return Self::holding(
                shape,
                count,
                bytes,
                Stored::Array { rows: Windows::new(shards), channels_first, bytes },
                None,
            );
        }
        let floats = signals.load()?.into_values();
        let elements = if shards.are_bytes() {
            Elements::Bytes(floats.into_iter().map(|x| x as u8).collect())
        } else {
            Elements::Singles(floats)
        };
        Ok(Array { shape: shards.shape().into(), elements }.into_dataset(expected, path)?.into())
    }

    /// Whether every sample is held, so that reading one touches no file.
    pub fn is_in_memory(&self) -> bool {
        matches!(self.values, Stored::Memory(_))
    }

    /// Reads every sample into memory.
    pub fn load(self) -> Result<Dataset> {
        let mut floats = Vec::new();
        if !self.is_in_memory() {
            let size = self.shape.size();
            let first = self.files.first().map_or(Path::new("the array"), AsRef::as_ref);
            crate::limits::reserve(&mut floats, self.count * size, first)?;
            floats.resize(self.count * size, 0.0);
            floats.par_chunks_mut(size).enumerate().try_for_each(|(at, out)| self.read(at, out))?;
        }
        Ok(self.map(|stored| match stored {
            Stored::Memory(values) => values,
            _ => Values::Floats(floats),
        }))
    }

    /// Keeps the listed samples.
    pub(crate) fn keep(self, samples: &[usize]) -> Self {
        let (size, chosen) = (self.shape.size(), self.selection(samples));
        chosen.map(|()| match self.values {
            Stored::Memory(values) => Stored::Memory(values.select(size, samples)),
            in_files => in_files,
        })
    }
}

impl Source for StreamedDataset {
    fn count(&self) -> usize {
        self.count
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    fn read(&self, index: usize, out: &mut [f32]) -> deepdict_core::Result<()> {
        self.check_read(index, out)?;
        let row = self.row(index);
        match &self.values {
            Stored::Memory(values) => values.copy_from(index * out.len(), out),
            Stored::Images(images) => images.read(row, &self.files[row], out)?,
            Stored::Array { rows, channels_first, bytes } => {
                rows.read(row, out)?;
                if *channels_first {
                    let (planes, channels) = (out.to_vec(), rows.shards.shape()[1]);
                    let place =
                        |at: usize| at % channels * (planes.len() / channels) + at / channels;
                    out.iter_mut().enumerate().for_each(|(at, value)| *value = planes[place(at)]);
                }
                if *bytes {
                    out.iter_mut().for_each(|value| *value = unit(*value));
                }
            }
        }
        Ok(())
    }
}
