//! From an image's file to a restored one: what `denoise` and `inpaint` do.
//!
//! A file is a picture, a TIFF stack, whose pages are restored one by one, or a `.npy` array of
//! height × width (× channels). The output keeps its type. For pixels in memory, use
//! [`Denoiser`](crate::Denoiser) and [`Inpainter`](crate::Inpainter).

mod denoise;
mod inpaint;

pub use denoise::{Denoise, Denoising};
pub use inpaint::{Inpaint, Inpainting};

use crate::support::timed;
use crate::{Error, Picture, Progress, Real, Result, Shape, output};
use deepdict_data::{Element, Reader, Rows};
use std::path::Path;

/// Work on one image at a time, in either precision.
trait Restore {
    /// The new pixels of a page, counted from 0.
    fn restore<T: Real>(&mut self, page: usize, pixels: &[T], shape: Shape) -> Result<Vec<T>>;
}

enum Images {
    Pages(Vec<Picture>),
    Array(Box<Rows>, Shape),
}

impl Images {
    /// `missing` lets an array hold NaN.
    fn open(path: &Path, missing: bool, progress: &mut dyn Progress) -> Result<Self> {
        if output::extension(path, &["npy"]).is_err() {
            return Ok(Self::Pages(deepdict_data::read_pages(path)?));
        }
        let array = Reader::default().rows(path, missing, progress)?;
        let shape = match *array.shape() {
            [height, width] => Shape::new(height, width, 1),
            [height, width, channels] => Shape::new(height, width, channels),
            ref sides => {
                let name = path.display();
                let message = format!("{name}: shape {sides:?} is not height × width (× channels)");
                return Err(Error::Refused(message));
            }
        };
        Ok(Self::Array(Box::new(array), shape))
    }

    fn shapes(&self) -> Vec<Shape> {
        match self {
            Self::Pages(pages) => pages.iter().map(|page| page.shape).collect(),
            Self::Array(_, shape) => vec![*shape],
        }
    }

    /// Restores the images of the file `input` into `output`, and gives the seconds that it took
    /// without writing.
    fn restore(self, work: &mut impl Restore, input: &Path, output: &Path) -> Result<f64> {
        let mut pages = match self {
            Self::Pages(pages) => pages,
            Self::Array(array, shape) if array.is_double() => {
                return restore_array::<f64>(work, *array, shape, input, output);
            }
            Self::Array(array, shape) => {
                return restore_array::<f32>(work, *array, shape, input, output);
            }
        };
        deepdict_data::check_pages(output, &pages)?;
        let (count, mut seconds) = (pages.len(), 0.0);
        for (at, page) in pages.iter_mut().enumerate() {
            let (values, took) = timed(|| work.restore(at, &page.values, page.shape));
            page.values =
                values.map_err(|error| placed(error, input, (count > 1).then_some(at)))?;
            seconds += took;
        }
        deepdict_data::write_pages(output, &pages)?;
        Ok(seconds)
    }
}

fn restore_array<T: Real + Element>(
    work: &mut impl Restore,
    array: Rows,
    shape: Shape,
    input: &Path,
    output: &Path,
) -> Result<f64> {
    output::extension(output, &["npy"])?;
    let (sides, pixels) = (array.shape().to_vec(), array.load::<T>()?);
    let (values, seconds) = timed(|| work.restore(0, pixels.values(), shape));
    deepdict_data::write_npy(output, &sides, &values.map_err(|error| placed(error, input, None))?)?;
    Ok(seconds)
}

/// Names the file and the page in an error.
fn placed(error: Error, path: &Path, page: Option<usize>) -> Error {
    if error.is_cancellation() {
        return error;
    }
    let page = page.map(|at| format!(", page {}", at + 1)).unwrap_or_default();
    Error::Refused(format!("{}{page}: {error}", path.display()))
}
