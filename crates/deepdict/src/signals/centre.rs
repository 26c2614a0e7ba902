//! Signals less their mean.

use crate::{Error, Progress, Real, Result};
use deepdict_core::{Signals, linalg, simd};

/// Values that are read between reports of progress.
const BLOCK_VALUES: usize = 1 << 22;

/// Each feature's mean over the signals in which it is not NaN, or 0 if there is none.
pub(super) fn mean_of<T: Real>(
    signals: &dyn Signals<T>,
    progress: &mut dyn Progress,
) -> Result<Vec<f64>> {
    let (rows, features) = (signals.rows(), signals.columns());
    let (mut sums, mut counts) = (vec![0.0; features], vec![0.0f64; features]);
    signals.in_blocks(0..rows, BLOCK_VALUES.div_ceil(features), |first, block| {
        simd::vectorised(
            #[inline(always)]
            || {
                for signal in block.iter() {
                    for ((sum, count), value) in sums.iter_mut().zip(&mut counts).zip(signal) {
                        // An infinity is left for the learner, which names its place.
                        *sum += if value.is_finite() { value.wide() } else { 0.0 };
                        *count += f64::from(value.is_finite());
                    }
                }
            },
        );
        Ok::<_, Error>(progress.report("centring", first + block.rows(), rows, None)?)
    })?;
    Ok(sums.iter().zip(counts).map(|(sum, count)| sum / count.max(1.0)).collect())
}

/// Adds `sign · mean` to each of some whole rows.
pub(super) fn shift<T: Real>(rows: &mut [T], sign: T, mean: &[T]) {
    rows.chunks_exact_mut(mean.len()).for_each(|row| linalg::add_scaled(row, sign, mean));
}

/// The signals, from which the mean is taken as they are read, if there is one.
pub(super) fn centred<T: Real>(
    signals: Box<dyn Signals<T>>,
    mean: Option<Vec<T>>,
) -> Box<dyn Signals<T>> {
    match mean {
        Some(mean) => Box::new(Centred { signals, mean }),
        None => signals,
    }
}

struct Centred<T> {
    signals: Box<dyn Signals<T>>,
    mean: Vec<T>,
}

impl<T: Real> Signals<T> for Centred<T> {
    fn rows(&self) -> usize {
        self.signals.rows()
    }

    fn columns(&self) -> usize {
        self.mean.len()
    }

    fn read(&self, first: usize, out: &mut [T]) -> deepdict_core::Result<()> {
        self.signals.read(first, out).map(|()| shift(out, -T::one(), &self.mean))
    }
}
