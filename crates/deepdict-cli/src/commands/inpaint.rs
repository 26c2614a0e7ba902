//! `deepdict inpaint`

use crate::context::Context;
use crate::report::{Report, percent};
use anyhow::Result;
use deepdict::{Inpainter, images};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict inpaint scratched.png --mask scratches.png --output whole.png
  deepdict inpaint holed.npy --output whole.npy";

/// Fill in an image's missing pixels, with a dictionary learned from the rest
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Inpaint {
    /// A grey or colour image, a TIFF stack, or a .npy array of height × width (× channels), in
    /// which NaN marks what is missing
    image: PathBuf,
    /// An image or array of the same size: black where pixels are known, and not where they are
    /// missing
    #[arg(long, value_name = "IMAGE")]
    mask: Option<PathBuf>,
    /// The image to write, or a .npy file for an array
    #[arg(long, short, value_name = "IMAGE")]
    output: PathBuf,
}

impl Inpaint {
    pub fn run(self, context: &Context) -> Result<Report> {
        let inpainter = Inpainter::new().seed(context.seed.unwrap_or(0));
        let inpaint = images::Inpaint { inpainter, mask: self.mask };
        let images::Inpainting { pixels, filled, seconds, .. } =
            inpaint.run(&self.image, &self.output, &mut context.progress())?;
        let (output, share) = (self.output.display(), percent(filled as f64 / pixels as f64));
        Ok(Report::new(seconds).field("pixels", pixels).field("filled", filled).line(format_args!(
            "Wrote {output}, with {filled} pixels ({share}) filled in, in {seconds:.2} s"
        )))
    }
}
