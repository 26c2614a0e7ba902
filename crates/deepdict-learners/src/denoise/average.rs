//! Codes every patch, and averages the reconstructions where they overlap.

use super::patches::Patches;
use crate::residual::add_reconstruction;
use deepdict_coders::Encoder;
use deepdict_core::{Progress, Real, Result, View, linalg, simd};
use rayon::prelude::*;
use std::ops::Range;

/// Patches in one parallel task.
const BAND: usize = 4096;

/// Weighted sums over consecutive pixels.
struct Canvas<T> {
    first: usize,
    sums: Vec<T>,
    weights: Vec<T>,
}

impl<T: Real> Canvas<T> {
    fn new(pixels: Range<usize>, channels: usize) -> Self {
        let zeros = vec![T::zero(); pixels.len() * channels];
        Self { first: pixels.start * channels, sums: zeros.clone(), weights: zeros }
    }
}

pub(super) struct Averager<'a, T> {
    pub patches: Patches<'a, T>,
    pub atoms: View<'a, T>,
    pub encoder: Encoder<T>,
    /// A patch this close to its mean needs no atoms.
    pub bound: f64,
}

impl<T: Real> Averager<'_, T> {
    pub fn run(&self, progress: &mut dyn Progress) -> Result<Vec<T>> {
        let (shape, count) = (self.patches.shape, self.patches.count());
        let mut whole = Canvas::new(0..shape.positions(), shape.channels);
        let round = 8 * BAND * rayon::current_num_threads();
        for start in (0..count).step_by(round) {
            let end = count.min(start + round);
            let firsts = (start..end).into_par_iter().step_by(BAND).with_max_len(1);
            let bands: Vec<_> = firsts.map(|at| self.band(at..end.min(at + BAND))).collect();
            for band in bands {
                let band = band?;
                linalg::add_scaled(&mut whole.sums[band.first..], T::one(), &band.sums);
                linalg::add_scaled(&mut whole.weights[band.first..], T::one(), &band.weights);
            }
            progress.report("denoising", end, count, None)?;
        }
        whole.sums.iter_mut().zip(whole.weights).for_each(|(sum, weight)| *sum /= weight);
        Ok(whole.sums)
    }

    fn band(&self, listed: Range<usize>) -> Result<Canvas<T>> {
        let (patches, shape, span) = (self.patches, self.patches.shape, self.patches.span());
        let last = patches.corner(listed.end - 1) + (patches.size - 1) * (shape.width + 1);
        let mut canvas = Canvas::new(patches.corner(listed.start)..last + 1, shape.channels);
        let gathered = patches.gather(&Vec::from_iter(listed.clone()), self.bound);
        let coded = (!gathered.kept.is_empty()).then(|| self.encoder.encode(gathered.details()));
        let coded = coded.transpose()?;
        let mut kept = gathered.kept.iter().enumerate().peekable();
        let (mut detail, mut means) = (vec![T::zero(); patches.features()], vec![T::zero(); span]);
        simd::vectorised(
            #[inline(always)]
            || {
                for (index, patch) in listed.enumerate() {
                    let row = kept.next_if(|(_, place)| **place == index).zip(coded.as_ref());
                    let codes = row.map_or((&[][..], &[][..]), |((row, _), coded)| coded.row(row));
                    // Each atom lets through its share of the noise, so sparser patches count more.
                    let weight = T::of(1.0 / (1.0 + codes.0.len() as f64).sqrt());
                    detail.fill(T::zero());
                    add_reconstruction(&mut detail, T::one(), codes, self.atoms);
                    let cycle = gathered.means.row(index).iter().cycle();
                    means.iter_mut().zip(cycle).for_each(|(to, &mean)| *to = mean);
                    let corner = patches.corner(patch) * shape.channels - canvas.first;
                    for (y, line) in detail.chunks_exact(span).enumerate() {
                        let at = corner + y * shape.width * shape.channels;
                        let sums = canvas.sums[at..][..span].iter_mut();
                        for (sum, (&x, &mean)) in sums.zip(line.iter().zip(&means)) {
                            *sum += weight * (x + mean);
                        }
                        canvas.weights[at..][..span].iter_mut().for_each(|sum| *sum += weight);
                    }
                }
            },
        );
        Ok(canvas)
    }
}
