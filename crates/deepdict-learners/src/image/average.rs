//! Averages estimates of all an image's patches where they overlap, a band at a time.

use super::Patches;
use deepdict_core::{Progress, Real, Result, Shape, Window, linalg};
use rayon::prelude::*;
use std::ops::Range;

/// About the patches in one parallel task, which takes whole rows of them.
const BAND: usize = 4096;

/// The sum of estimates over a band of the image.
pub(crate) struct Canvas<T> {
    sums: Vec<T>,
    shape: Shape,
    window: Window,
    /// The number of the band's first patch.
    first: usize,
    line: Vec<T>,
}

impl<T: Real> Canvas<T> {
    /// Adds a patch's estimate: `detail`, which it overwrites, plus the mean of each channel.
    #[inline(always)]
    pub fn add(&mut self, patch: usize, detail: &mut [T], means: &[T]) {
        self.line.iter_mut().zip(means.iter().cycle()).for_each(|(to, &mean)| *to = mean);
        for line in detail.chunks_exact_mut(self.line.len()) {
            linalg::add_scaled(line, T::one(), &self.line);
        }
        let (at, across) = (patch - self.first, self.shape.width - self.window.size.width + 1);
        self.window.scatter(detail, self.shape, at / across, at % across, &mut self.sums);
    }
}

impl<T: Real> Patches<'_, T> {
    /// The image whose pixels are the means of what `estimate` adds for consecutive patches.
    /// `progress` hears of the patches done in `task`.
    pub fn average(
        self,
        (task, progress): (&str, &mut dyn Progress),
        estimate: impl Fn(Range<usize>, &mut Canvas<T>) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let (shape, window, across, count) =
            (self.shape, Window::new(self.size), self.across(), self.count());
        let band = (BAND / across).max(1) * across;
        let paint = |first: usize| {
            let listed = first..count.min(first + band);
            let shape = Shape { height: listed.len() / across + self.size - 1, ..shape };
            let (sums, line) = (vec![T::zero(); shape.size()], vec![T::zero(); self.span()]);
            let mut canvas = Canvas { sums, shape, window, first, line };
            estimate(listed, &mut canvas).map(|()| canvas)
        };
        let mut whole = vec![T::zero(); shape.size()];
        let round = 8 * band * rayon::current_num_threads();
        for start in (0..count).step_by(round) {
            let end = count.min(start + round);
            let firsts = (start..end).into_par_iter().step_by(band).with_max_len(1);
            for canvas in firsts.map(paint).collect::<Vec<_>>() {
                let Canvas { sums, first, .. } = canvas?;
                let top = first / across * shape.width * shape.channels;
                linalg::add_scaled(&mut whole[top..], T::one(), &sums);
            }
            progress.report(task, end, count, None)?;
        }
        window.average(&mut whole, shape).map(|()| whole)
    }
}
