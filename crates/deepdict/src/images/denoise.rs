//! From a noisy image's file to a clean one.

use super::{Images, Restore, placed};
use crate::error::require;
use crate::{Denoiser, Picture, Progress, Real, Result, Shape, output};
use deepdict_core::check;
use std::path::Path;

/// A picture's noise level counts in 8-bit steps by default, whatever its depth.
const WHITE: f64 = 255.0;
const WHITE_IN_16_BITS: f64 = 65535.0;
/// Those two readings of a level are 257 times apart. Beyond the root of that, a level so far above
/// the estimate is nearer to it as 16-bit counts.
const FAR_ABOVE: f64 = 16.0;

/// Removes noise from the images in a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Denoise {
    /// The settings, but for the noise level.
    pub denoiser: Denoiser,
    /// The noise's standard deviation. By default each page's is estimated.
    pub sigma: Option<f64>,
    /// What white is, in the unit of `sigma`: 255 by default. Arrays and TIFFs of signed or
    /// floating-point numbers have no white, and `sigma` is in their own unit.
    pub white: Option<f64>,
}

/// What [`Denoise::run`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Denoising {
    /// Each page's noise level, given or estimated, in the unit of [`Denoise::sigma`].
    pub sigmas: Vec<f64>,
    /// Spent denoising.
    pub seconds: f64,
}

impl Denoise {
    /// Writes the clean images. For a 16-bit file and no `white`, it refuses a `sigma` that seems
    /// to be in the file's counts.
    pub fn run(
        &self,
        input: &Path,
        output: &Path,
        progress: &mut dyn Progress,
    ) -> Result<Denoising> {
        self.sigma.map_or(Ok(()), |sigma| check::non_negative("sigma", sigma))?;
        self.white.map_or(Ok(()), |white| check::positive("white", white))?;
        output::check(output, &[input])?;
        let images = Images::open(input, false, progress)?;
        let whites: Vec<Option<f64>> = match &images {
            Images::Pages(pages) => {
                self.check_sigma(pages, input)?;
                let white = self.white.unwrap_or(WHITE);
                pages.iter().map(|page| page.numbers.is_none().then_some(white)).collect()
            }
            Images::Array(..) => vec![None],
        };
        require!(
            self.white.is_none() || whites.iter().any(Option::is_some),
            "`white` does not apply to {}, whose numbers are in their own unit",
            input.display()
        );
        let mut work = Work { settings: self, whites, sigmas: Vec::new(), progress };
        let seconds = images.restore(&mut work, input, output)?;
        Ok(Denoising { sigmas: work.sigmas, seconds })
    }

    fn check_sigma(&self, pages: &[Picture], input: &Path) -> Result<()> {
        let pictures = || pages.iter().filter(|page| page.numbers.is_none());
        let Some(sigma) = self.sigma.filter(|_| pictures().next().is_some()) else { return Ok(()) };
        let white = self.white.unwrap_or(WHITE);
        if self.white.is_some() || !pictures().all(|page| page.sixteen_bit) {
            require!(sigma <= white, "sigma is {sigma}, but white is {white}");
            return Ok(());
        }
        let mut noisiest = 0.0f64;
        for page in pictures() {
            let estimate = self.denoiser.estimate_sigma(&page.values, page.shape);
            noisiest = noisiest.max(estimate.map_err(|error| placed(error.into(), input, None))?);
            if sigma <= WHITE * (FAR_ABOVE * noisiest).min(1.0) {
                return Ok(());
            }
        }
        Err(crate::Error::Refused(format!(
            "sigma is {sigma}, but white is 255 at any bit depth, and the noise in {} seems to be \
             {:.3}, or {:.1} of its 16-bit counts; give `white` 65535 if sigma is in counts, or 255 if not",
            input.display(),
            noisiest * WHITE,
            noisiest * WHITE_IN_16_BITS,
        )))
    }
}

struct Work<'a> {
    settings: &'a Denoise,
    /// For each page whose values run from 0 to 1, what 1 is in the unit of sigma.
    whites: Vec<Option<f64>>,
    sigmas: Vec<f64>,
    progress: &'a mut dyn Progress,
}

impl Restore for Work<'_> {
    fn restore<T: Real>(&mut self, page: usize, pixels: &[T], shape: Shape) -> Result<Vec<T>> {
        let (Denoise { denoiser, sigma, .. }, white) =
            (*self.settings, self.whites[page].unwrap_or(1.0));
        let denoiser = sigma.map_or(denoiser, |sigma| denoiser.sigma(sigma / white));
        let clean = denoiser.denoise_with(pixels, shape, self.progress)?;
        self.sigmas.push(sigma.unwrap_or(clean.sigma * white));
        Ok(clean.pixels)
    }
}
