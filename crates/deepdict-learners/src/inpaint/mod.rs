//! Filling in an image's missing pixels, with a dictionary learned from the rest.

mod gaussian;
mod groups;
mod sparse;

use crate::image::{self, Patches, smooth};
use deepdict_core::{Error, Progress, Real, Result, Shape, Silent, View, check};

/// Rounds of refinement. Each finds better groups in the last one's result.
const ROUNDS: usize = 3;

/// Fills in missing pixels, scattered or in scratches, of a grey or colour image.
///
/// 1. The gaps are filled smoothly, which gives each patch its mean.
/// 2. K-SVD learns atoms from the patches, leaving their missing values out (Mairal, Elad and
///    Sapiro, 2008). Each patch with a gap is coded on what it has, and overlaps are averaged.
/// 3. From the mean of those two estimates, similar patches near each other are grouped. A patch's
///    missing pixels become their expected values under its group's covariance (Yu, Sapiro and
///    Mallat, 2012). This step is repeated three times.
///
/// Known values are returned as they are. The middle of a hole wider than a patch stays smooth.
///
/// ```
/// use deepdict_learners::{Inpainter, Shape};
///
/// let stripes = |at: usize| (at % 40 / 2 % 2) as f32;
/// let holed: Vec<f32> = (0..1600).map(|at| if at % 7 == 0 { f32::NAN } else { stripes(at) }).collect();
/// let whole = Inpainter::new().inpaint(&holed, Shape::new(40, 40, 1))?;
/// assert!((whole[700] - stripes(700)).abs() < 0.1);
/// # Ok::<(), deepdict_learners::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Inpainter {
    patch: usize,
    atoms: usize,
    iterations: usize,
    seed: u64,
}

impl Default for Inpainter {
    fn default() -> Self {
        Self { patch: 8, atoms: 256, iterations: 12, seed: 0 }
    }
}

impl Inpainter {
    /// Learns 256 atoms of 8×8 pixels in 12 iterations.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the side of the dictionary's patches, from 2 to 32. It shrinks to fit a smaller image.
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

    /// Replaces each NaN among height × width × channels pixels. The result is not clipped.
    pub fn inpaint<T: Real>(&self, pixels: &[T], shape: Shape) -> Result<Vec<T>> {
        self.inpaint_with(pixels, shape, &mut Silent)
    }

    /// Like [`Self::inpaint`], reporting each step's progress.
    pub fn inpaint_with<T: Real>(
        &self,
        pixels: &[T],
        shape: Shape,
        progress: &mut dyn Progress,
    ) -> Result<Vec<T>> {
        self.validate(pixels, shape)?;
        if let Some(grey) = image::only_channel(pixels, shape) {
            let grey = self.inpaint_with(&grey, Shape { channels: 1, ..shape }, progress)?;
            return Ok(image::repeat_channel(&grey, shape.channels));
        }
        // From −1 to 1, `f32` holds an image of any type and scale far better than it can be guessed.
        let (low, high) = image::range(pixels.iter().map(|x| x.wide()));
        let (middle, reach) =
            (low / 2.0 + high / 2.0, (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE));
        let holed: Vec<f32> = pixels.iter().map(|x| ((x.wide() - middle) / reach) as f32).collect();
        let filled = self.fill(&holed, shape, progress)?;
        let (least, most) = (T::min_value(), T::max_value());
        let restore = |(&x, &guess): (&T, &f32)| match x.is_nan() {
            true => T::of(middle + reach * f64::from(guess)).max(least).min(most),
            false => x,
        };
        Ok(pixels.iter().zip(&filled).map(restore).collect())
    }

    fn fill(&self, holed: &[f32], shape: Shape, progress: &mut dyn Progress) -> Result<Vec<f32>> {
        let mut image = smooth::fill(holed, shape);
        if !holed.iter().any(|x| x.is_nan()) {
            return Ok(image);
        }
        let coded =
            sparse::estimate(self, holed, Patches::new(&image, shape, self.patch), progress)?;
        let colours = holed.chunks_exact(shape.channels);
        let lost: Vec<bool> = colours.map(|pixel| pixel.iter().all(|x| x.is_nan())).collect();
        for at in (0..holed.len()).filter(|&at| holed[at].is_nan()) {
            // Only the atoms know how a channel goes with the others that a pixel still has.
            let share = if lost[at / shape.channels] { 0.5 } else { 1.0 };
            image[at] += share * (coded[at] - image[at]);
        }
        for round in 1..=ROUNDS {
            image = groups::refine(&image, shape, &lost, &mut |done, total| {
                progress.report("refining", (round - 1) * total + done, ROUNDS * total, None)
            })?;
        }
        Ok(image)
    }

    fn validate<T: Real>(&self, pixels: &[T], shape: Shape) -> Result<()> {
        image::validate(pixels.len(), shape, self.patch, self.atoms)?;
        let rows = View::new(shape.height, shape.width * shape.channels, pixels)?;
        if let Some(at) = pixels.iter().position(|x| x.is_infinite()) {
            let (row, column) = (at / rows.columns(), at % rows.columns());
            return Err(Error::NotFinite { what: "image", row, column, value: pixels[at].wide() });
        }
        let is_known =
            |channel| pixels[channel..].iter().step_by(shape.channels).any(|x| !x.is_nan());
        let name = "the number of known pixels in a channel";
        check::that((0..shape.channels).all(is_known), name, 0, "at least 1")
    }
}
