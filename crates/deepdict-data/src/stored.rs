//! Where a data set's samples lie.

use crate::images::OnDemand;
use crate::row_cache::RowCache;
use crate::values::{Values, unit};
use deepdict_core::Result;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Stored {
    Memory(Values),
    Images(Arc<OnDemand>),
    Array(LazySamples),
}

/// An array's rows, and how each becomes a sample.
#[derive(Clone, Debug)]
pub struct LazySamples {
    pub rows: Arc<RowCache>,
    pub channels_first: bool,
    /// Whether the values are pixels from 0 to 255.
    pub bytes: bool,
    pub offsets: Vec<f64>,
}

impl LazySamples {
    pub fn read(&self, row: usize, out: &mut [f32]) -> Result<()> {
        if self.offsets.is_empty() {
            self.rows.read(row, out)?;
        } else {
            let mut exact = vec![0.0f64; out.len()];
            self.rows.source.signals().read(row, &mut exact)?;
            let shifted = exact.iter().zip(&self.offsets).map(|(value, offset)| value - offset);
            out.iter_mut().zip(shifted).for_each(|(to, value)| *to = value as f32);
        }
        if self.channels_first {
            let (planes, channels) = (out.to_vec(), self.rows.source.shape()[1]);
            let place = |at: usize| at % channels * (planes.len() / channels) + at / channels;
            out.iter_mut().enumerate().for_each(|(at, value)| *value = planes[place(at)]);
        }
        if self.bytes {
            out.iter_mut().for_each(|value| *value = unit(*value));
        }
        Ok(())
    }
}
