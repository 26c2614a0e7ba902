//! A Gaussian model of a group of patches, whose channels share one covariance.
//!
//! A group has too few patches to give its covariance alone, so three others are added, each as a
//! share of the group's whole variance. The shares were chosen on crops of six photos with half
//! their pixels lost, none of them among those of the benchmark.

use deepdict_core::{View, linalg};

/// A smooth image: Matérn's covariance of order 3/2, over this many pixels.
const SMOOTH_SHARE: f32 = 0.1;
const SMOOTH_LENGTH: f32 = 2.5;
/// White noise.
const NOISE_SHARE: f32 = 0.04;
/// An offset of the whole patch, whose mean was taken partly from guesses.
const OFFSET_SHARE: f32 = 0.1;
/// The variance of a flat group, in an image from −1 to 1: far below one step of 8 bits.
const LEAST_VARIANCE: f32 = 1e-7;

pub(super) struct Gaussian {
    taps: usize,
    channels: usize,
    /// Taps × taps, each for a whole variance of 1.
    prior: Vec<f32>,
    covariance: Vec<f32>,
    /// Taps × channels.
    mean: Vec<f32>,
    /// A row of taps for each channel of each patch, less the mean.
    deviations: Vec<f32>,
    factor: Vec<f32>,
}

impl Gaussian {
    pub fn new(side: usize, channels: usize) -> Self {
        let taps = side * side;
        let matern = |at: usize| {
            let (a, b) = (at / taps, at % taps);
            let (down, across) = ((a / side).abs_diff(b / side), (a % side).abs_diff(b % side));
            let distance = ((down * down + across * across) as f32).sqrt() / SMOOTH_LENGTH;
            (1.0 + distance) * (-distance).exp()
        };
        let mut prior: Vec<f32> = (0..taps * taps).map(matern).collect();
        let about_the_mean = taps as f32 - prior.iter().sum::<f32>() / taps as f32;
        prior.iter_mut().for_each(|x| *x = SMOOTH_SHARE * *x / about_the_mean + OFFSET_SHARE);
        prior.iter_mut().step_by(taps + 1).for_each(|x| *x += NOISE_SHARE / taps as f32);
        let (covariance, mean) = (vec![0.0; taps * taps], vec![0.0; taps * channels]);
        Self { taps, channels, prior, covariance, mean, deviations: Vec::new(), factor: Vec::new() }
    }

    /// Fits the model to patches, and returns the root of their whole variance.
    pub fn fit<'a>(&mut self, group: impl ExactSizeIterator<Item = &'a [f32]> + Clone) -> f32 {
        let Self { taps, channels, prior, covariance, mean, deviations, .. } = self;
        mean.fill(0.0);
        group.clone().for_each(|patch| linalg::add_scaled(mean, 1.0 / group.len() as f32, patch));
        deviations.clear();
        for patch in group {
            for channel in 0..*channels {
                let pairs = patch.chunks_exact(*channels).zip(mean.chunks_exact(*channels));
                deviations.extend(pairs.map(|(pixel, mean)| pixel[channel] - mean[channel]));
            }
        }
        let rows = deviations.len() / *taps;
        let variance = linalg::dot(deviations, deviations) / rows as f32 + LEAST_VARIANCE;
        covariance.copy_from_slice(prior);
        if let Ok(deviations) = View::new(rows, *taps, deviations) {
            linalg::multiply_add(
                covariance,
                1.0 / (rows as f32 * variance),
                deviations.t(),
                deviations,
            );
        }
        variance.sqrt()
    }

    /// Passes `take` each lost tap of a patch, with its channels' expected values given the other
    /// taps: `mean + C[lost, known]·C[known, known]⁻¹·(patch − mean)`.
    pub fn condition(
        &mut self,
        patch: &[f32],
        is_lost: impl Fn(usize) -> bool,
        mut take: impl FnMut(usize, &[f32]),
    ) {
        let Self { taps, channels, covariance, mean, factor, .. } = self;
        let (lost, known): (Vec<usize>, Vec<usize>) = (0..*taps).partition(|&tap| is_lost(tap));
        if lost.is_empty() || known.is_empty() {
            return;
        }
        // Each row of the factor goes on with its covariances to the lost taps, and its deviations.
        let (size, width) = (known.len(), *taps + *channels);
        factor.clear();
        for &tap in &known {
            factor.extend(known.iter().chain(&lost).map(|&other| covariance[tap * *taps + other]));
            factor.extend((tap * *channels..(tap + 1) * *channels).map(|at| patch[at] - mean[at]));
        }
        eliminate(factor, width);
        let mut expected = vec![0.0; *channels];
        for (column, &tap) in (size..).zip(&lost) {
            expected.copy_from_slice(&mean[tap * *channels..][..*channels]);
            for row in factor.chunks_exact(width) {
                linalg::add_scaled(&mut expected, row[column], &row[*taps..]);
            }
            take(tap, &expected);
        }
    }
}

/// Cholesky's elimination: turns rows `[LLᵀ | B]` into `[Lᵀ | L⁻¹B]`, on and above the diagonal.
/// The white noise keeps every pivot far from zero.
fn eliminate(rows: &mut [f32], width: usize) {
    deepdict_core::simd::vectorised(
        #[inline(always)]
        || {
            for step in 0..rows.len() / width {
                let (row, later) = rows[step * width..].split_at_mut(width);
                let inverse = row[step].sqrt().recip();
                row[step..].iter_mut().for_each(|value| *value *= inverse);
                for (at, other) in (step + 1..).zip(later.chunks_exact_mut(width)) {
                    linalg::add_scaled(&mut other[at..], -row[at], &row[at..]);
                }
            }
        },
    );
}
