//! Processes that share one job.

use crate::{Real, Result};
use std::fmt::Debug;
use std::ops::Range;

/// Values to be summed, in either precision.
#[derive(Debug)]
#[allow(missing_docs, reason = "the variants are the types")]
pub enum Summands<'a> {
    F32(&'a mut [f32]),
    F64(&'a mut [f64]),
}

/// Processes, called ranks, that run the same loop on their own shares of the data.
pub trait Team: Debug + Send + Sync {
    /// This process's number, from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn size(&self) -> usize;

    /// Replaces each value by its sum over all ranks. Every rank must call it in the same order,
    /// and every rank must get the same bits.
    fn add_up(&self, values: Summands) -> Result<()>;
}

impl dyn Team + '_ {
    /// [`Team::add_up`] for generic code.
    pub fn sum<T: Real>(&self, values: &mut [T]) -> Result<()> {
        self.add_up(match size_of::<T>() {
            4 => Summands::F32(bytemuck::cast_slice_mut(values)),
            _ => Summands::F64(bytemuck::cast_slice_mut(values)),
        })
    }

    /// Whether `holds` is true on any rank.
    pub fn any(&self, holds: bool) -> Result<bool> {
        let mut votes = [f32::from(holds)];
        self.sum(&mut votes).map(|()| votes[0] > 0.0)
    }

    /// This rank's share of `count` items.
    pub fn share(&self, count: usize) -> Range<usize> {
        count * self.rank() / self.size()..count * (self.rank() + 1) / self.size()
    }
}

/// A team of one.
#[derive(Clone, Copy, Debug)]
pub struct Alone;

impl Team for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn add_up(&self, _: Summands) -> Result<()> {
        Ok(())
    }
}
