//! Image denoising with a dictionary learned from the noisy image.

mod average;
mod cosines;
mod noise;
mod patches;

use crate::Ksvd;
use average::Averager;
use deepdict_coders::{Coder, Omp, Rule};
use deepdict_core::{Dictionary, Progress, Real, Result, Shape, Silent, View, check};
use patches::Patches;

const TRAINING_PATCHES: usize = 65_536;
const MOST_CHANNELS: usize = 16;

/// Removes white Gaussian noise from an image by K-SVD (Elad and Aharon, 2006).
///
/// Every overlapping patch of `n` values, less its mean in each channel, is coded with the fewest
/// atoms that bring its residual within `(√n + 1.2)·σ`, which is 1.15·8σ for grey 8×8 patches.
/// A patch that needs `4√n` atoms holds more detail than noise, and is kept as it is.
/// The dictionary starts as cosines and is learned from the same patches. The result averages
/// the patches' reconstructions, with 2% of the noisy image.
///
/// ```
/// use deepdict_core::{Shape, random};
/// use deepdict_learners::Denoiser;
///
/// let mut generator = random::stream(0, 0);
/// let edge = |at: usize| if at % 64 < 32 { 50.0 } else { 200.0 };
/// let noisy: Vec<f64> = (0..64 * 64).map(|at| edge(at) + 20.0 * random::normal(&mut generator)).collect();
/// let result = Denoiser::new().denoise(&noisy, Shape::new(64, 64, 1))?;
/// assert!((result.sigma - 20.0).abs() < 2.0);
/// assert!((result.pixels[1000] - edge(1000)).abs() < 10.0);
/// # Ok::<(), deepdict_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Denoiser {
    sigma: Option<f64>,
    patch: usize,
    atoms: usize,
    iterations: usize,
    seed: u64,
}

/// The result of a [`Denoiser`].
#[derive(Clone, Debug, PartialEq)]
pub struct Denoised<T = f32> {
    /// Height × width × channels, not clipped to any range.
    pub pixels: Vec<T>,
    /// The noise level that was given or estimated.
    pub sigma: f64,
}

impl Default for Denoiser {
    fn default() -> Self {
        Self { sigma: None, patch: 8, atoms: 256, iterations: 20, seed: 0 }
    }
}

impl Denoiser {
    /// Estimates the noise level, and learns 256 atoms of 8×8 pixels in 20 iterations.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the noise's standard deviation, in the units of the pixels.
    pub fn sigma(self, sigma: f64) -> Self {
        Self { sigma: Some(sigma), ..self }
    }

    /// Sets the side of a patch, from 2 to 32. It shrinks to fit a smaller image.
    pub fn patch(self, side: usize) -> Self {
        Self { patch: side, ..self }
    }

    /// Sets the number of atoms.
    pub fn atoms(self, atoms: usize) -> Self {
        Self { atoms, ..self }
    }

    /// Sets the iterations of K-SVD. With 0 the atoms stay cosines.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// Seeds the choice of training patches.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Denoises height × width × channels pixels.
    pub fn denoise<T: Real>(&self, pixels: &[T], shape: Shape) -> Result<Denoised<T>> {
        self.denoise_with(pixels, shape, &mut Silent)
    }

    /// Like [`Self::denoise`], reporting the iterations of learning and then the patches coded.
    pub fn denoise_with<T: Real>(
        &self,
        pixels: &[T],
        shape: Shape,
        progress: &mut dyn Progress,
    ) -> Result<Denoised<T>> {
        self.validate(pixels, shape)?;
        let colours = pixels.chunks_exact(shape.channels);
        if shape.channels > 1 && colours.clone().all(|pixel| pixel.iter().all(|x| *x == pixel[0])) {
            // Grey stored as colour has the same noise in every channel, which would pass for detail.
            let grey: Vec<T> = colours.map(|pixel| pixel[0]).collect();
            let result = self.denoise_with(&grey, Shape { channels: 1, ..shape }, progress)?;
            let copies = result.pixels.iter().flat_map(|&x| std::iter::repeat_n(x, shape.channels));
            return Ok(Denoised { pixels: copies.collect(), ..result });
        }
        let patches =
            Patches { pixels, shape, size: self.patch.min(shape.height).min(shape.width) };
        let sigma = self.sigma.unwrap_or_else(|| noise::estimate(patches));
        let brightest = pixels.iter().fold(T::zero(), |most, x| most.max(x.abs()));
        if sigma <= 1e-6 * brightest.wide() {
            return Ok(Denoised { pixels: pixels.to_vec(), sigma });
        }

        let bound = ((patches.features() as f64).sqrt() + 1.2) * sigma;
        let most = 4 * patches.features().isqrt();
        let coder = Omp::max_residual(bound).rule(Rule::ErrorReduction);
        let cosines = cosines::dictionary(self.atoms, patches.size, shape.channels)?;
        let training = patches.gather(&patches.sample(TRAINING_PATCHES, self.seed), bound);
        // Rarely used cosines are better atoms than the noise that would replace them.
        let learner =
            Ksvd::new(self.atoms, coder.at_most(most / 2)).start(&cosines).replace_atoms(false);
        let dictionary = if training.kept.is_empty() {
            Dictionary::new(cosines.atoms().cast())?
        } else {
            learner.iterations(self.iterations).fit_with(training.details(), progress)?.dictionary
        };
        let encoder = coder.at_most(most).prepare(&dictionary)?;
        let averager = Averager { patches, atoms: dictionary.atoms(), encoder, bound, most };
        Ok(Denoised { pixels: averager.run(progress)?, sigma })
    }

    fn validate<T: Real>(&self, pixels: &[T], shape: Shape) -> Result<()> {
        check::size("values in the image", shape.size(), pixels.len())?;
        View::new(shape.height, shape.width.saturating_mul(shape.channels), pixels)?
            .validate("image")?;
        check::count("the number of channels", shape.channels, MOST_CHANNELS)?;
        check::that(shape.height.min(shape.width) >= 2, "the image", shape, "at least 2×2")?;
        check::that((2..=32).contains(&self.patch), "patch", self.patch, "from 2 to 32")?;
        check::count("the number of atoms", self.atoms, 8192)?;
        self.sigma.map_or(Ok(()), |sigma| check::non_negative("sigma", sigma))
    }
}
