//! Rounding rows to bytes.

use crate::columns::WORTH_A_THREAD;
use crate::pages::Pages;
use crate::scan::WIDEST;
use deepdict_core::simd::{Kernel, Lanes, int8};
use deepdict_core::{Real, View};
use rayon::prelude::*;

/// With more, a sum of products of bytes could pass 2³¹.
pub const MOST_FEATURES: usize = 1 << 17;

/// What turns a sum of products with a row's bytes into one with its values.
#[derive(Clone, Copy, Default)]
pub struct Unit {
    /// The value of a byte of 1.
    pub step: f32,
    /// The sum of the bytes.
    pub sum: i32,
    /// A bound on the length of what rounding has changed.
    pub error: f32,
}

/// Rows of bytes, four in the bits of each `f32`, padded with zeros to whole vectors.
pub struct ByteRows {
    words: Pages<f32>,
    /// The words in a row.
    pub width: usize,
    /// One for each row.
    pub units: Vec<Unit>,
}

impl ByteRows {
    /// Room for rows that are set one at a time.
    pub fn zeros(rows: usize, features: usize) -> Self {
        let width = features.div_ceil(4).next_multiple_of(WIDEST);
        Self { words: Pages::zeros(rows * width), width, units: vec![Unit::default(); rows] }
    }

    /// Rounds each row times its scale, on all threads.
    pub fn new<T: Real>(rows: View<T>, scales: &[f64]) -> Self {
        let mut bytes = Self::zeros(rows.rows(), rows.columns());
        let task = WORTH_A_THREAD.div_ceil(rows.columns() * size_of::<T>());
        let outputs = bytes.words.par_chunks_mut(bytes.width).zip(&mut bytes.units);
        outputs.enumerate().with_min_len(task).for_each(|(at, (words, unit))| {
            *unit = T::dispatch(Round { row: rows.row(at), scale: scales[at], words });
        });
        bytes
    }

    /// Replaces a row by `row` times `scale`.
    pub fn set<T: Real>(&mut self, at: usize, row: &[T], scale: f64) {
        let words = &mut self.words[at * self.width..][..self.width];
        self.units[at] = T::dispatch(Round { row, scale, words });
    }

    /// The words from a row on, if there is such a row.
    #[inline(always)]
    pub(super) fn after(&self, at: usize) -> &[f32] {
        self.words.get(at * self.width..).unwrap_or_default()
    }

    /// A row's words.
    #[inline(always)]
    pub fn row(&self, at: usize) -> &[f32] {
        &self.words[at * self.width..][..self.width]
    }
}

struct Round<'a, T> {
    row: &'a [T],
    scale: f64,
    words: &'a mut [f32],
}

impl<T: Real> Kernel<T> for Round<'_, T> {
    type Output = Unit;

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) -> Unit {
        /// Rounding errors are themselves counted in these parts of a step, so that they add as integers.
        const PARTS: f32 = 128.0;
        let (vectors, rest) = L::split(self.row);
        let mut peaks = lanes.zero();
        for &vector in vectors {
            peaks = lanes.max(peaks, lanes.abs(vector));
        }
        let peak = rest.iter().fold(lanes.reduce_max(peaks), |peak, value| peak.max(value.abs()));
        let largest = f64::from(int8::largest());
        let gain = if peak > T::zero() { T::of(largest) / peak } else { T::zero() };
        let (bytes, mut sum, mut squares) = (bytemuck::cast_slice_mut::<_, i8>(self.words), 0, 0);
        for (byte, &value) in bytes.iter_mut().zip(self.row) {
            let steps = (value * gain).wide() as f32;
            let whole = nearest(steps);
            *byte = whole as i8;
            sum += whole;
            squares += nearest((steps - whole as f32) * PARTS).pow(2);
        }
        let step = (peak.wide() * self.scale / largest) as f32;
        let parts = (squares as f32).sqrt() + 0.5 * (self.row.len() as f32).sqrt();
        Unit { step, sum, error: step * parts / PARTS }
    }
}

/// The nearest integer to a small value, by steps that the compiler can vectorise.
#[inline(always)]
fn nearest(value: f32) -> i32 {
    // In a sum with this, the last bit is worth 1.
    const SHIFT: f32 = 1.5 * (1 << 23) as f32;
    (value + SHIFT).to_bits().cast_signed() - SHIFT.to_bits().cast_signed()
}
