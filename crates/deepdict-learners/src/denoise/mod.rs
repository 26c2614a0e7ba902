//! Image denoising with a dictionary learned from the noisy image.

mod no_data;
mod noise;

use crate::Ksvd;
use crate::image::{self, Canvas, Patches, cosines, smooth};
use crate::residual::add_reconstruction;
use deepdict_coders::{Coder, Encoder, Omp, Rule};
use deepdict_core::{Dictionary, Progress, Real, Result, Shape, Silent, View, check, linalg, simd};
use std::ops::Range;

const TRAINING_PATCHES: usize = 65_536;
/// The noisy image's share of the result, which gives back a little of the finest texture.
const NOISY_SHARE: f64 = 0.02;
/// Noise within so many roundings of the brightest value cannot be told from them.
const ROUNDING_EPSILONS: f64 = 8.0;

/// Removes white Gaussian noise from an image by K-SVD (Elad and Aharon, 2006).
///
/// Every overlapping patch of `n` values, less its mean in each channel, is coded with the fewest
/// atoms that bring its residual within `(√n + 1.2)·σ`, which is 1.15·8σ for grey 8×8 patches.
/// The more atoms a patch needs, the more of its residual is detail: with `k` atoms it gets back
/// `(k / 4√n)²` of it, and with `4√n` it is kept as it is.
/// The dictionary starts as cosines and is learned from the same patches. The result averages
/// the patches' reconstructions, with 2% of the noisy image.
///
/// Pixels that mark missing data, with a value far outside the range of the rest, stay as they are
/// and do not disturb their neighbours.
///
/// ```
/// use deepdict_learners::{Denoiser, Shape, random};
///
/// let mut generator = random::stream(0, 0);
/// let edge = |at: usize| if at % 64 < 32 { 50.0 } else { 200.0 };
/// let noisy: Vec<f64> = (0..64 * 64).map(|at| edge(at) + 20.0 * random::normal(&mut generator)).collect();
/// let result = Denoiser::new().denoise(&noisy, Shape::new(64, 64, 1))?;
/// assert!((result.sigma - 20.0).abs() < 2.0);
/// assert!((result.pixels[1000] - edge(1000)).abs() < 10.0);
/// # Ok::<(), deepdict_learners::Error>(())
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

    /// The noise level that [`Self::denoise`] assumes when it is given none.
    pub fn estimate_sigma<T: Real>(&self, pixels: &[T], shape: Shape) -> Result<f64> {
        self.validate(pixels, shape)?;
        let grey = image::only_channel(pixels, shape);
        let (pixels, shape) =
            grey.as_deref().map_or((pixels, shape), |grey| (grey, Shape { channels: 1, ..shape }));
        noise::estimate(no_data::blanked(pixels).as_deref().unwrap_or(pixels), shape)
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
        if let Some(grey) = image::only_channel(pixels, shape) {
            // Grey stored as colour has the same noise in every channel, which would pass for detail.
            let result = self.denoise_with(&grey, Shape { channels: 1, ..shape }, progress)?;
            return Ok(Denoised {
                pixels: image::repeat_channel(&result.pixels, shape.channels),
                ..result
            });
        }
        let blanked = no_data::blanked(pixels);
        let estimate = || noise::estimate(blanked.as_deref().unwrap_or(pixels), shape);
        let sigma = self.sigma.map_or_else(estimate, Ok)?;
        let filled = blanked.as_ref().map(|blanked| smooth::fill(blanked, shape));
        let patches = Patches::new(filled.as_deref().unwrap_or(pixels), shape, self.patch);
        let mut clean = self.clean(patches, sigma, progress)?;
        for (at, _) in blanked.iter().flatten().enumerate().filter(|(_, value)| value.is_nan()) {
            clean[at] = pixels[at];
        }
        Ok(Denoised { pixels: clean, sigma })
    }

    fn clean<T: Real>(
        &self,
        patches: Patches<T>,
        sigma: f64,
        progress: &mut dyn Progress,
    ) -> Result<Vec<T>> {
        let (low, high) = image::range(patches.pixels.iter().copied());
        if sigma <= ROUNDING_EPSILONS * (T::epsilon() * high.max(-low)).wide() {
            return Ok(patches.pixels.to_vec());
        }
        let bound = ((patches.features() as f64).sqrt() + 1.2) * sigma;
        let most = 4 * patches.features().isqrt();
        let coder = Omp::max_residual(bound).rule(Rule::ErrorReduction);
        let cosines = cosines::dictionary(self.atoms, patches.size, patches.shape.channels)?;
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
        let painter = Painter { patches, atoms: dictionary.atoms(), encoder, bound, most };
        let mut clean = patches
            .average(("denoising", progress), |listed, canvas| painter.paint(listed, canvas))?;
        let share = T::of(NOISY_SHARE);
        clean
            .iter_mut()
            .zip(patches.pixels)
            .for_each(|(clean, &noisy)| *clean += share * (noisy - *clean));
        Ok(clean)
    }

    fn validate<T: Real>(&self, pixels: &[T], shape: Shape) -> Result<()> {
        image::validate(pixels.len(), shape, self.patch, self.atoms)?;
        View::new(shape.height, shape.width * shape.channels, pixels)?.validate("image")?;
        self.sigma.map_or(Ok(()), |sigma| check::non_negative("sigma", sigma))
    }
}

/// Codes patches, and adds their reconstructions to a canvas.
struct Painter<'a, T> {
    patches: Patches<'a, T>,
    atoms: View<'a, T>,
    encoder: Encoder<T>,
    /// A patch this close to its mean needs no atoms.
    bound: f64,
    /// A patch that takes this many atoms, or that they cannot fit, is kept as it is.
    most: usize,
}

impl<T: Real> Painter<'_, T> {
    fn paint(&self, listed: Range<usize>, canvas: &mut Canvas<T>) -> Result<()> {
        let gathered = self.patches.gather(&Vec::from_iter(listed.clone()), self.bound);
        let coded = (!gathered.kept.is_empty()).then(|| self.encoder.encode(gathered.details()));
        let coded = coded.transpose()?;
        let mut kept = gathered.kept.iter().enumerate().peekable();
        let mut detail = vec![T::zero(); self.patches.features()];
        simd::vectorised(
            #[inline(always)]
            || {
                for (index, patch) in listed.enumerate() {
                    detail.fill(T::zero());
                    if let Some(((row, _), coded)) =
                        kept.next_if(|(_, place)| **place == index).zip(coded.as_ref())
                    {
                        let codes = coded.row(row);
                        let missed = coded.unconverged.binary_search(&row).is_ok();
                        let used =
                            if missed { 1.0 } else { codes.0.len() as f64 / self.most as f64 };
                        let as_it_is = T::of(used * used);
                        linalg::add_scaled(&mut detail, as_it_is, gathered.details().row(row));
                        add_reconstruction(&mut detail, T::one() - as_it_is, codes, self.atoms);
                    }
                    canvas.add(patch, &mut detail, gathered.means.row(index));
                }
            },
        );
        Ok(())
    }
}
