//! From the file of an image with missing pixels to a whole one.

use super::{Images, Restore};
use crate::error::require;
use crate::{Inpainter, Picture, Progress, Real, Result, Shape, output};
use std::path::{Path, PathBuf};

/// Fills in the missing pixels of the images in a file. NaN always marks a missing value.
#[derive(Clone, Debug, Default)]
pub struct Inpaint {
    /// The settings.
    pub inpainter: Inpainter,
    /// A picture or array of the same height and width, in which any pixel that is neither black nor
    /// transparent marks a missing one. For a stack it has one page, or one for each.
    pub mask: Option<PathBuf>,
}

/// What [`Inpaint::run`] did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Inpainting {
    /// The pixels of all pages.
    pub pixels: usize,
    /// Those of which a value was filled in.
    pub filled: usize,
    /// Spent inpainting.
    pub seconds: f64,
}

impl Inpaint {
    /// Writes the whole images.
    pub fn run(
        &self,
        input: &Path,
        output: &Path,
        progress: &mut dyn Progress,
    ) -> Result<Inpainting> {
        output::check(output, &Vec::from_iter([input].into_iter().chain(self.mask.as_deref())))?;
        let images = Images::open(input, true, progress)?;
        let may_hold_nan = match &images {
            Images::Pages(pages) => pages.iter().any(|page| page.numbers.is_some()),
            Images::Array(..) => true,
        };
        let name = input.display();
        require!(
            may_hold_nan || self.mask.is_some(),
            "give `mask`, to say what is missing in {name}"
        );
        let shapes = images.shapes();
        let masks = self.mask.as_deref().map(|path| read_masks(path, &shapes, progress));
        let masks = masks.transpose()?.unwrap_or_default();
        let mut work = Work { inpainter: self.inpainter, masks, filled: 0, progress };
        let seconds = images.restore(&mut work, input, output)?;
        let pixels = shapes.iter().map(|shape| shape.positions()).sum();
        Ok(Inpainting { pixels, filled: work.filled, seconds })
    }
}

/// For each page of a mask's file, whether each pixel is missing.
fn read_masks(
    path: &Path,
    shapes: &[Shape],
    progress: &mut dyn Progress,
) -> Result<Vec<Vec<bool>>> {
    let pages = match Images::open(path, false, progress)? {
        Images::Pages(pages) => pages,
        Images::Array(array, shape) => vec![Picture::new(shape, array.load()?.into_values())],
    };
    let (name, own, wanted) = (path.display(), pages.len(), shapes.len());
    require!(
        own == 1 || own == wanted,
        "the mask {name} has {own} pages, but the image has {wanted}"
    );
    for (page, image) in pages.iter().cycle().zip(shapes) {
        let Shape { height, width, channels } = page.shape;
        require!(
            (height, width) == (image.height, image.width) && channels > 0,
            "the mask {name} is {height}×{width}, but the image is {}×{}",
            image.height,
            image.width
        );
    }
    let marks = |page: &Picture| {
        let shows = |at: usize| page.alpha.as_ref().is_none_or(|alpha| alpha[at] > 0.0);
        let pixels = page.values.chunks_exact(page.shape.channels).enumerate();
        pixels.map(|(at, pixel)| shows(at) && pixel.iter().any(|&x| x != 0.0)).collect()
    };
    Ok(pages.iter().map(marks).collect())
}

struct Work<'a> {
    inpainter: Inpainter,
    masks: Vec<Vec<bool>>,
    filled: usize,
    progress: &'a mut dyn Progress,
}

impl Restore for Work<'_> {
    fn restore<T: Real>(&mut self, page: usize, pixels: &[T], shape: Shape) -> Result<Vec<T>> {
        let (mut holed, mask) = (pixels.to_vec(), self.masks.get(page).or(self.masks.first()));
        for (at, pixel) in holed.chunks_exact_mut(shape.channels.max(1)).enumerate() {
            if mask.is_some_and(|mask| mask[at]) {
                pixel.fill(T::nan());
            }
            self.filled += usize::from(pixel.iter().any(|x| x.is_nan()));
        }
        Ok(self.inpainter.inpaint_with(&holed, shape, self.progress)?)
    }
}
