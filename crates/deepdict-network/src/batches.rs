//! Which samples each step of a run trains on, and how they are changed.

use crate::Augment;
use crate::backend::Warp;
use deepdict_core::{Matrix, Real, Result, Source, random};
use rayon::prelude::*;
use std::ops::Range;

/// Random streams below this one shuffle the epochs; those from it on augment the samples.
const FIRST_SAMPLE_STREAM: u64 = 1 << 32;

/// Shuffled epochs, cut into batches of nearly equal size. All follows from the seed and the step.
#[derive(Debug)]
pub(crate) struct Batches {
    pub samples: usize,
    pub epoch_steps: usize,
    seed: u64,
    /// An epoch, and its order of samples.
    order: Option<(usize, Vec<usize>)>,
}

impl Batches {
    pub fn new(samples: usize, batch: usize, seed: u64) -> Self {
        Self { samples, epoch_steps: samples.div_ceil(batch), seed, order: None }
    }

    /// Samples seen before a step, counting each once in every epoch.
    pub fn seen_before(&self, step: usize) -> usize {
        let steps = self.epoch_steps;
        step / steps * self.samples + step % steps * self.samples / steps
    }

    /// A step's samples.
    pub fn indices(&mut self, step: usize) -> &[usize] {
        let epoch = step / self.epoch_steps;
        let [start, end] = [0, 1].map(|on| self.seen_before(step + on) - epoch * self.samples);
        self.order.take_if(|(ordered, _)| *ordered != epoch);
        let shuffle =
            || random::permutation(self.samples, &mut random::stream(self.seed, epoch as u64));
        &self.order.get_or_insert_with(|| (epoch, shuffle())).1[start..end]
    }

    /// The changes to these rows of a step's batch; none if `augment` changes nothing.
    pub fn warps(
        &self,
        augment: Augment,
        source: &dyn Source,
        step: usize,
        rows: Range<usize>,
    ) -> Vec<Warp> {
        let first = FIRST_SAMPLE_STREAM + self.seen_before(step) as u64;
        let draw =
            |row| augment.draw(source.shape(), &mut random::stream(self.seed, first + row as u64));
        rows.filter(|_| augment != Augment::default()).map(draw).collect()
    }
}

/// The listed samples, one in each row.
pub(crate) fn read<T: Real>(source: &dyn Source, indices: &[usize]) -> Result<Matrix<T>> {
    let size = source.shape().size();
    let mut batch = Matrix::<f32>::zeros(indices.len(), size);
    let rows = batch.values_mut().par_chunks_mut(size).zip(indices);
    rows.try_for_each(|(out, &index)| source.read(index, out))?;
    let values = batch.into_values().into_iter().map(|value| T::of(value.into())).collect();
    Matrix::new(indices.len(), size, values)
}
