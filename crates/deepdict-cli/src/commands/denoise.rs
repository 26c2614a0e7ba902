//! `deepdict denoise`

use crate::context::Context;
use crate::report::{Report, timed};
use anyhow::{Context as _, Result, bail, ensure};
use deepdict::base::check;
use deepdict::data::{self, Element, Reader, Rows};
use deepdict::{Denoiser, Picture, Real, Shape, output};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict denoise noisy.png --output clean.png
  deepdict denoise noisy.npy --sigma 0.1 --output clean.npy";

/// The noise level of a picture counts in 8-bit steps, whatever its depth.
const WHITE: f32 = 255.0;

/// Remove white Gaussian noise from an image, with a dictionary learned from it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Denoise {
    /// A grey or colour image, or a .npy array of height × width (× channels)
    image: PathBuf,
    /// The noise's standard deviation, where white is 255, or in an array's own units
    /// [default: estimated]
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    sigma: Option<f64>,
    /// Pixels along a side of a patch
    #[arg(long, value_name = "N", default_value_t = 8)]
    patch: usize,
    /// Atoms in the dictionary
    #[arg(long, value_name = "N", default_value_t = 256)]
    atoms: usize,
    /// Iterations of K-SVD
    #[arg(long, value_name = "N", default_value_t = 20)]
    iterations: usize,
    /// The image to write, or a .npy file for an array
    #[arg(long, short, value_name = "IMAGE")]
    output: PathBuf,
}

impl Denoise {
    pub fn run(self, context: &Context) -> Result<Report> {
        self.sigma.map_or(Ok(()), |sigma| check::non_negative("--sigma", sigma))?;
        output::check(&self.output, &[&self.image])?;
        if output::extension(&self.image, &["npy"]).is_err() {
            return self.picture(context);
        }
        output::extension(&self.output, &["npy"])?;
        let array = Reader::default().rows(&self.image, false, &mut context.progress())?;
        if array.is_double() {
            self.array::<f64>(array, context)
        } else {
            self.array::<f32>(array, context)
        }
    }

    fn picture(&self, context: &Context) -> Result<Report> {
        data::check_image_name(&self.output)?;
        let sigma = self.sigma.unwrap_or(0.0);
        ensure!(sigma <= WHITE.into(), "--sigma is {sigma}, but white is 255 at any bit depth");
        let mut picture = data::read_image(&self.image)?;
        picture.values.iter_mut().for_each(|value| *value *= WHITE);
        let (mut values, report) = self.denoise(&picture.values, picture.shape, context)?;
        values.iter_mut().for_each(|value| *value /= WHITE);
        data::write_image(&self.output, &Picture { values, ..picture })?;
        Ok(report)
    }

    fn array<T: Real + Element>(&self, array: Rows, context: &Context) -> Result<Report> {
        let sides = array.shape().to_vec();
        let shape = match sides[..] {
            [height, width] => Shape::new(height, width, 1),
            [height, width, channels] => Shape::new(height, width, channels),
            _ => bail!(
                "{}: shape {sides:?} is not height × width (× channels)",
                self.image.display()
            ),
        };
        let (values, report) = self.denoise(array.load::<T>()?.values(), shape, context)?;
        data::write_npy(&self.output, &sides, &values)?;
        Ok(report)
    }

    fn denoise<T: Real>(
        &self,
        pixels: &[T],
        shape: Shape,
        context: &Context,
    ) -> Result<(Vec<T>, Report)> {
        let denoiser = Denoiser::new().patch(self.patch).atoms(self.atoms);
        let denoiser = denoiser.iterations(self.iterations).seed(context.seed.unwrap_or(0));
        let denoiser = self.sigma.map_or(denoiser, |sigma| denoiser.sigma(sigma));
        let (result, seconds) =
            timed(|| denoiser.denoise_with(pixels, shape, &mut context.progress()));
        let result = result.with_context(|| format!("cannot denoise {}", self.image.display()))?;
        let (sigma, source) =
            (result.sigma, if self.sigma.is_some() { "given" } else { "estimated" });
        let output = self.output.display();
        let line =
            format!("Wrote {output}, for noise of sigma {sigma:.4} ({source}), in {seconds:.2} s");
        Ok((result.pixels, Report::new(seconds).field("sigma", sigma).line(line)))
    }
}
