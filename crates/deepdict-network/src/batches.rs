//! Which samples each step of a run trains on, and how they are changed.

use crate::Augment;
use crate::backend::Warp;
use deepdict_core::{Matrix, Real, Result, Shape, Source, random};
use rand::RngExt;
use rayon::prelude::*;
use std::ops::Range;

/// Random streams below this one shuffle the epochs; those from it on augment the samples.
const FIRST_SAMPLE_STREAM: u64 = 1 << 32;
/// Those from this one on change their gain and offsets.
const FIRST_LEVEL_STREAM: u64 = 1 << 60;
/// Those from this one on say whether a sample is mirrored in the first epoch.
const FIRST_MIRROR_STREAM: u64 = 1 << 61;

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

    /// Changes the gain and offsets of `samples`, the rows of a step's batch from `first_row` on.
    pub fn change_levels<T: Real>(
        &self,
        augment: Augment,
        (samples, channels): (&mut Matrix<T>, usize),
        step: usize,
        first_row: usize,
    ) {
        if augment.gain == 0.0 && augment.offset == 0.0 {
            return;
        }
        let first = FIRST_LEVEL_STREAM + (self.seen_before(step) + first_row) as u64;
        for (row, stream) in (0..samples.rows()).zip(first..) {
            let generator = &mut random::stream(self.seed, stream);
            augment.change_levels(samples.row_mut(row), channels, generator);
        }
    }

    /// The changes to these rows of a step's batch; none if `augment` changes nothing.
    pub fn warps(
        &mut self,
        augment: Augment,
        shape: Shape,
        step: usize,
        rows: Range<usize>,
    ) -> Vec<Warp> {
        let (seed, first) = (self.seed, FIRST_SAMPLE_STREAM + self.seen_before(step) as u64);
        let (odd_epoch, indices) = (step / self.epoch_steps % 2 == 1, self.indices(step));
        let draw = |row: usize| {
            let starts_mirrored =
                || random::stream(seed, FIRST_MIRROR_STREAM + indices[row] as u64);
            let mirrored =
                augment.alternate.then(|| starts_mirrored().random::<bool>() != odd_epoch);
            augment.draw(shape, mirrored, &mut random::stream(seed, first + row as u64))
        };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alternating_flips_show_every_sample_both_ways_in_two_epochs() {
        let augment = Augment { flip: true, alternate: true, ..Augment::default() };
        let (mut batches, mut mirrored) = (Batches::new(40, 20, 0), [[false; 40]; 2]);
        for step in 0..4 {
            let warps = batches.warps(augment, Shape::new(4, 4, 1), step, 0..20);
            for (&sample, warp) in batches.indices(step).iter().zip(warps) {
                mirrored[step / 2][sample] = warp.matrix[1][1] < 0.0;
            }
        }
        assert_eq!(mirrored[0], mirrored[1].map(|it| !it));
        assert!(mirrored[0].contains(&true) && mirrored[0].contains(&false));
    }
}
