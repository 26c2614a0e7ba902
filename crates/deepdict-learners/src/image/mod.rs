//! What denoising and inpainting share.

mod average;
pub(crate) mod cosines;
mod patches;
pub(crate) mod smooth;

pub(crate) use average::Canvas;
pub(crate) use patches::Patches;

use deepdict_core::{Error, Real, Result, Shape, check};

const MOST_CHANNELS: usize = 16;

/// Checks an image's size, and the settings of the dictionary for it.
pub(crate) fn validate(values: usize, shape: Shape, patch: usize, atoms: usize) -> Result<()> {
    check::size("values in the image", shape.size(), values)?;
    if values == 0 {
        return Err(Error::Empty { what: "image" });
    }
    check::count("the number of channels", shape.channels, MOST_CHANNELS)?;
    check::that(shape.height.min(shape.width) >= 2, "the image", shape, "at least 2×2")?;
    check::that((2..=32).contains(&patch), "patch", patch, "from 2 to 32")?;
    check::count("the number of atoms", atoms, 8192)
}

/// The one channel of an image that is grey, but stored as colour. NaN equals NaN.
pub(crate) fn only_channel<T: Real>(pixels: &[T], shape: Shape) -> Option<Vec<T>> {
    let colours = pixels.chunks_exact(shape.channels);
    let is_grey =
        |pixel: &[T]| pixel.iter().all(|x| *x == pixel[0] || (x.is_nan() && pixel[0].is_nan()));
    (shape.channels > 1 && colours.clone().all(is_grey))
        .then(|| colours.map(|pixel| pixel[0]).collect())
}

/// Undoes [`only_channel`].
pub(crate) fn repeat_channel<T: Real>(grey: &[T], channels: usize) -> Vec<T> {
    grey.iter().flat_map(|&x| std::iter::repeat_n(x, channels)).collect()
}

/// The lowest and highest of the values that are not NaN.
pub(crate) fn range<T: Real>(values: impl Iterator<Item = T>) -> (T, T) {
    let widen = |(low, high), x| (if x < low { x } else { low }, if x > high { x } else { high });
    values.fold((T::infinity(), T::neg_infinity()), widen)
}
