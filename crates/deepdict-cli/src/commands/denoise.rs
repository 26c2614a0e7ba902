//! `deepdict denoise`

use crate::context::Context;
use crate::report::Report;
use anyhow::Result;
use deepdict::base::check;
use deepdict::{Denoiser, images};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict denoise noisy.png --output clean.png
  deepdict denoise noisy.npy --sigma 0.1 --output clean.npy";

/// Remove white Gaussian noise from an image, with a dictionary learned from it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Denoise {
    /// A grey or colour image, a TIFF stack, or a .npy array of height × width (× channels)
    image: PathBuf,
    /// The noise's standard deviation, where white is 255, or in the own units of an array or
    /// a TIFF of signed or floating-point numbers [default: estimated]
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    sigma: Option<f64>,
    /// What white is for --sigma: 65535 for a 16-bit file's counts [default: 255]
    #[arg(long, value_name = "W", allow_negative_numbers = true)]
    white: Option<f64>,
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
        let denoiser = Denoiser::new().patch(self.patch).atoms(self.atoms);
        let denoiser = denoiser.iterations(self.iterations).seed(context.seed.unwrap_or(0));
        let denoise = images::Denoise { denoiser, sigma: self.sigma, white: self.white };
        let images::Denoising { sigmas, seconds, .. } =
            denoise.run(&self.image, &self.output, &mut context.progress())?;
        let (pages, output) = (sigmas.len(), self.output.display());
        let sigma = self.sigma.unwrap_or(sigmas.iter().sum::<f64>() / pages as f64);
        let source = match (self.sigma, pages) {
            (Some(_), _) => "given".into(),
            (None, 1) => "estimated".into(),
            (None, _) => format!("the mean of {pages} pages' estimates"),
        };
        Ok(Report::new(seconds).field("sigma", sigma).field("sigmas", sigmas).line(format_args!(
            "Wrote {output}, for noise of sigma {sigma:.4} ({source}), in {seconds:.2} s"
        )))
    }
}
