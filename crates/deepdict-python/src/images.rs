//! Denoising and inpainting of height × width × channels arrays.

use crate::arguments::{Arguments, needed};
use crate::arrays::{Float, in_precision_of, values};
use crate::job::Job;
use deepdict::{Denoiser, Inpainter, Shape};
use numpy::PyReadonlyArray3;
use numpy::prelude::*;
use pyo3::prelude::*;

enum Restorer {
    Denoiser(Denoiser),
    Inpainter(Inpainter),
}

/// A denoiser or an inpainter with the settings that both have.
macro_rules! with_settings {
    ($restorer:expr, $arguments:expr, $seed:expr) => {
        $restorer
            .patch(needed("patch_size", $arguments.count("patch_size", 1))?)
            .atoms(needed("n_components", $arguments.count("n_components", 1))?)
            .iterations(needed("max_iter", $arguments.count("max_iter", 0))?)
            .seed($seed)
    };
}

/// The clean pixels, flat.
#[pyfunction]
pub fn denoise<'py>(
    image: &Bound<'py, PyAny>,
    arguments: Arguments,
    seed: u64,
    job: Job,
) -> PyResult<Bound<'py, PyAny>> {
    let denoiser = with_settings!(Denoiser::new(), arguments, seed);
    let denoiser = arguments.number("sigma")?.map_or(denoiser, |sigma| denoiser.sigma(sigma));
    in_precision_of!(image, restore(image, Restorer::Denoiser(denoiser), job))
}

/// The pixels with every NaN filled in, flat.
#[pyfunction]
pub fn inpaint<'py>(
    image: &Bound<'py, PyAny>,
    arguments: Arguments,
    seed: u64,
    job: Job,
) -> PyResult<Bound<'py, PyAny>> {
    let inpainter = with_settings!(Inpainter::new(), arguments, seed);
    in_precision_of!(image, restore(image, Restorer::Inpainter(inpainter), job))
}

fn restore<'py, T: Float>(
    image: &Bound<'py, PyAny>,
    restorer: Restorer,
    job: Job,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, image) = (image.py(), image.extract::<PyReadonlyArray3<T>>()?);
    let (sides, pixels) = (image.shape(), values(&image)?);
    let shape = Shape::new(sides[0], sides[1], sides[2]);
    let restored = job.run(py, |progress| match restorer {
        Restorer::Denoiser(denoiser) => Ok(denoiser.denoise_with(pixels, shape, progress)?.pixels),
        Restorer::Inpainter(inpainter) => Ok(inpainter.inpaint_with(pixels, shape, progress)?),
    })?;
    Ok(restored.into_pyarray(py).into_any())
}
