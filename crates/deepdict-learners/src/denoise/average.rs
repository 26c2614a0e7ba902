//! Codes every patch, and averages the reconstructions where they overlap.

use super::patches::Patches;
use crate::residual::add_reconstruction;
use deepdict_coders::Encoder;
use deepdict_core::{Progress, Real, Result, View, linalg, simd};
use rayon::prelude::*;
use std::ops::Range;

/// Patches in one parallel task.
const BAND: usize = 4096;
/// The noisy image's share of the result, which gives back a little of the finest texture.
const NOISY_SHARE: f64 = 0.02;

pub(super) struct Averager<'a, T> {
    pub patches: Patches<'a, T>,
    pub atoms: View<'a, T>,
    pub encoder: Encoder<T>,
    /// A patch this close to its mean needs no atoms.
    pub bound: f64,
    /// A patch that takes this many atoms, or that they cannot fit, is kept as it is.
    pub most: usize,
}

impl<T: Real> Averager<'_, T> {
    pub fn run(&self, progress: &mut dyn Progress) -> Result<Vec<T>> {
        let (shape, count) = (self.patches.shape, self.patches.count());
        let mut whole = vec![T::zero(); shape.size()];
        let round = 8 * BAND * rayon::current_num_threads();
        for start in (0..count).step_by(round) {
            let end = count.min(start + round);
            let firsts = (start..end).into_par_iter().step_by(BAND).with_max_len(1);
            let bands: Vec<_> = firsts.map(|at| self.band(at..end.min(at + BAND))).collect();
            for band in bands {
                let (first, sums) = band?;
                linalg::add_scaled(&mut whole[first..], T::one(), &sums);
            }
            progress.report("denoising", end, count, None)?;
        }
        let size = self.patches.size;
        let covering =
            |at: usize, side: usize| at.min(side - size) + 1 - (at + 1).saturating_sub(size);
        for (pixel, sums) in whole.chunks_exact_mut(shape.channels).enumerate() {
            let patches = covering(pixel / shape.width, shape.height)
                * covering(pixel % shape.width, shape.width);
            let share = T::of((1.0 - NOISY_SHARE) / patches as f64);
            sums.iter_mut().for_each(|sum| *sum *= share);
        }
        linalg::add_scaled(&mut whole, T::of(NOISY_SHARE), self.patches.pixels);
        Ok(whole)
    }

    /// The sum of consecutive patches' reconstructions, and where in the image it starts.
    fn band(&self, listed: Range<usize>) -> Result<(usize, Vec<T>)> {
        let (patches, shape, span) = (self.patches, self.patches.shape, self.patches.span());
        let last = patches.corner(listed.end - 1) + (patches.size - 1) * (shape.width + 1);
        let first = patches.corner(listed.start) * shape.channels;
        let mut canvas = vec![T::zero(); (last + 1) * shape.channels - first];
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
                    detail.fill(T::zero());
                    let missed = |row| {
                        coded
                            .as_ref()
                            .is_some_and(|coded| coded.unconverged.binary_search(&row).is_ok())
                    };
                    match row.filter(|&((row, _), _)| codes.0.len() == self.most || missed(row)) {
                        Some(((row, _), _)) => detail.copy_from_slice(gathered.details().row(row)),
                        None => add_reconstruction(&mut detail, T::one(), codes, self.atoms),
                    }
                    let cycle = gathered.means.row(index).iter().cycle();
                    means.iter_mut().zip(cycle).for_each(|(to, &mean)| *to = mean);
                    let corner = patches.corner(patch) * shape.channels - first;
                    for (y, line) in detail.chunks_exact(span).enumerate() {
                        let at = corner + y * shape.width * shape.channels;
                        let sums = canvas[at..][..span].iter_mut();
                        for (sum, (&x, &mean)) in sums.zip(line.iter().zip(&means)) {
                            *sum += x + mean;
                        }
                    }
                }
            },
        );
        Ok((first, canvas))
    }
}
