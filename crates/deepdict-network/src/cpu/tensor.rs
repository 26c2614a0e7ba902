//! A batch of images with its samples in the SIMD lanes.

use super::Taps;
use crate::Pooling;
use deepdict_core::simd::{self, Aligned, Lanes};
use deepdict_core::{Matrix, Real, Shape, View, linalg};
use rayon::prelude::*;

/// Values ordered by group of samples, position, channel and lane.
///
/// A *site* is one position of one group. Lanes past the last sample hold zeros.
#[derive(Debug)]
pub(crate) struct Tensor<T> {
    pub shape: Shape,
    pub count: usize,
    pub width: usize,
    storage: Aligned<T>,
}

impl<T: Real> Default for Tensor<T> {
    fn default() -> Self {
        Self { shape: Shape::flat(1), count: 0, width: simd::width::<T>(), storage: simd::zeros(0) }
    }
}

impl<T: Real> Tensor<T> {
    /// Changes the size and keeps the memory. The caller must then write every value.
    pub fn reset(&mut self, shape: Shape, count: usize) {
        (self.shape, self.count) = (shape, count);
        let size = self.sites() * self.site_size();
        if size > self.storage.len() {
            self.storage = simd::zeros(size);
        }
    }

    pub fn sites(&self) -> usize {
        self.count.div_ceil(self.width) * self.shape.positions()
    }

    pub fn site_size(&self) -> usize {
        self.shape.channels * self.width
    }

    pub fn values(&self) -> &[T] {
        &self.storage[..self.sites() * self.site_size()]
    }

    pub fn values_mut(&mut self) -> &mut [T] {
        let size = self.sites() * self.site_size();
        &mut self.storage[..size]
    }

    /// One in the lanes of a group that hold a sample, and zero in the others.
    #[inline(always)]
    pub fn occupied<L: Lanes<T>>(&self, lanes: L, group: usize) -> L::Vector {
        let mut ones = [lanes.splat(T::one())];
        let values: &mut [T] = bytemuck::cast_slice_mut(&mut ones);
        values.iter_mut().skip(self.count - group * L::WIDTH).for_each(|lane| *lane = T::zero());
        ones[0]
    }

    /// Adds a multiple of a tensor of the same size.
    pub fn add_scaled(&mut self, scale: T, other: &Self) {
        if !scale.is_zero() {
            let size = self.shape.size() * self.width;
            let groups =
                self.values_mut().par_chunks_mut(size).zip(other.values().par_chunks(size));
            groups.for_each(|(values, other)| linalg::add_scaled(values, scale, other));
        }
    }

    /// Takes one sample from each row.
    pub fn upload(&mut self, rows: View<T>, shape: Shape) {
        self.reset(shape, rows.rows());
        let width = self.width;
        let groups = self.values_mut().par_chunks_mut(shape.size() * width);
        groups.enumerate().for_each(|(group, values)| {
            let rows = rows.slice(group * width..(group + 1) * width);
            for (at, vector) in values.chunks_exact_mut(width).enumerate() {
                let (used, spare) = vector.split_at_mut(rows.rows());
                used.iter_mut().zip(rows.iter()).for_each(|(value, row)| *value = row[at]);
                spare.fill(T::zero());
            }
        });
    }

    /// Takes `count` samples, each one window of `images`, which lie one after another.
    pub fn gather(&mut self, images: &[T], channels: usize, taps: &Taps, count: usize) {
        self.reset(Shape::flat(taps.taps * channels), count);
        let (width, size) = (self.width, self.site_size());
        self.values_mut().par_chunks_mut(size).enumerate().for_each(|(group, values)| {
            values.fill(T::zero());
            for (lane, window) in (group * width..count).take(width).enumerate() {
                for (tap, source) in values.chunks_exact_mut(channels * width).zip(taps.of(window))
                {
                    let pixel = source.map_or(&[][..], |source| &images[source * channels..]);
                    tap.chunks_exact_mut(width).zip(pixel).for_each(|(to, &from)| to[lane] = from);
                }
            }
        });
    }

    /// One row for each sample.
    pub fn download(&self) -> Matrix<T> {
        let (size, width) = (self.shape.size(), self.width);
        let mut rows = Matrix::zeros(self.count, size);
        let groups = rows.values_mut().par_chunks_mut(size * width);
        groups.zip(self.values().par_chunks(size * width)).for_each(|(rows, values)| {
            for (at, vector) in values.chunks_exact(width).enumerate() {
                rows.chunks_exact_mut(size).zip(vector).for_each(|(row, &value)| row[at] = value);
            }
        });
        rows
    }

    /// The classifier's input, one row for each sample.
    pub fn pool(&self, pooling: Pooling) -> Matrix<T> {
        if pooling == Pooling::Flatten {
            return self.download();
        }
        let mut pooled = Self::default();
        pooled.reset(Shape::flat(self.shape.channels), self.count);
        let (site, share) = (self.site_size(), T::of(1.0 / self.shape.positions() as f64));
        let groups = self.values().par_chunks(site * self.shape.positions());
        pooled.values_mut().par_chunks_mut(site).zip(groups).for_each(|(sums, group)| {
            group.chunks_exact(site).for_each(|values| linalg::add_scaled(sums, share, values));
        });
        pooled.download()
    }

    /// Becomes the gradient of a tensor of `shape`, given the gradient of its [`Self::pool`].
    pub fn unpool(&mut self, gradient: View<T>, shape: Shape, pooling: Pooling) {
        if pooling == Pooling::Flatten {
            return self.upload(gradient, shape);
        }
        let mut pooled = Self::default();
        pooled.upload(gradient, Shape::flat(shape.channels));
        self.reset(shape, gradient.rows());
        let (site, share) = (self.site_size(), T::of(1.0 / shape.positions() as f64));
        pooled.values_mut().iter_mut().for_each(|value| *value *= share);
        let groups = self.values_mut().par_chunks_mut(site * shape.positions());
        groups.zip(pooled.values().par_chunks(site)).for_each(|(group, shares)| {
            group.chunks_exact_mut(site).for_each(|values| values.copy_from_slice(shares));
        });
    }
}
