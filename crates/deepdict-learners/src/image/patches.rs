//! The overlapping square patches of an image.

use deepdict_core::{Matrix, Real, Shape, View, Window, linalg, random, simd};

/// Patches are numbered by their top left corner, row after row.
#[derive(Clone, Copy)]
pub(crate) struct Patches<'a, T> {
    pub pixels: &'a [T],
    pub shape: Shape,
    pub size: usize,
}

impl<'a, T: Real> Patches<'a, T> {
    /// Patches of this side, or smaller to fit the image.
    pub fn new(pixels: &'a [T], shape: Shape, side: usize) -> Self {
        Self { pixels, shape, size: side.min(shape.height).min(shape.width) }
    }

    /// Patches side by side.
    pub fn across(self) -> usize {
        self.shape.width - self.size + 1
    }

    pub fn count(self) -> usize {
        self.across() * (self.shape.height - self.size + 1)
    }

    /// Values in a row of a patch.
    pub fn span(self) -> usize {
        self.size * self.shape.channels
    }

    pub fn features(self) -> usize {
        self.size * self.span()
    }

    #[inline(always)]
    pub fn copy(self, patch: usize, out: &mut [T]) {
        let (y, x) = (patch / self.across(), patch % self.across());
        Window::new(self.size).gather(self.pixels, self.shape, y, x, out);
    }

    /// Up to `most` patches, one at random from each of as many equal runs.
    pub fn sample(self, most: usize, seed: u64) -> Vec<usize> {
        let run = self.count().div_ceil(most);
        let offsets = random::permutation(self.count().div_ceil(run), &mut random::stream(seed, 0));
        let picks = offsets.iter().enumerate().map(|(index, offset)| index * run + offset % run);
        picks.filter(|&patch| patch < self.count()).collect()
    }

    /// Gathers the listed patches less each channel's mean, keeping those of length `least` or more.
    pub fn gather(self, listed: &[usize], least: f64) -> Gathered<T> {
        let (channels, span, features) = (self.shape.channels, self.span(), self.features());
        let share = T::of(1.0 / (self.size * self.size) as f64);
        let mut means = Matrix::zeros(listed.len(), channels);
        let mut details = Matrix::zeros(listed.len(), features);
        let (mut kept, mut sums) = (Vec::new(), vec![T::zero(); span]);
        simd::vectorised(
            #[inline(always)]
            || {
                for (index, &patch) in listed.iter().enumerate() {
                    let detail = details.row_mut(kept.len());
                    self.copy(patch, detail);
                    sums.fill(T::zero());
                    detail
                        .chunks_exact(span)
                        .for_each(|line| linalg::add_scaled(&mut sums, share, line));
                    for (channel, mean) in means.row_mut(index).iter_mut().enumerate() {
                        *mean = sums[channel..].iter().step_by(channels).copied().sum();
                        sums[channel..].iter_mut().step_by(channels).for_each(|sum| *sum = *mean);
                    }
                    for line in detail.chunks_exact_mut(span) {
                        linalg::add_scaled(line, -T::one(), &sums);
                    }
                    if linalg::norm(detail) >= least {
                        kept.push(index);
                    }
                }
            },
        );
        Gathered { means, kept, details }
    }
}

pub(crate) struct Gathered<T> {
    /// Every listed patch's mean in each channel.
    pub means: Matrix<T>,
    /// The places in the list of the patches that were kept.
    pub kept: Vec<usize>,
    details: Matrix<T>,
}

impl<T: Real> Gathered<T> {
    /// The kept patches, less their means.
    pub fn details(&self) -> View<'_, T> {
        self.details.view().slice(0..self.kept.len())
    }
}
