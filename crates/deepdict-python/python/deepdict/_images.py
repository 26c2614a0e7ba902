"""Restoring images by dictionaries that are learned from the images themselves."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._inputs import Array, RandomState, as_array, as_seed
from ._job import job


def denoise(
    image: ArrayLike,
    sigma: float | None = None,
    *,
    patch_size: int = 8,
    n_components: int = 256,
    max_iter: int = 20,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Array:
    """Remove white Gaussian noise by K-SVD (Elad and Aharon, 2006).

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, channels)
        The noisy image, in any unit.
    sigma : float, optional
        The noise's standard deviation, in that unit. By default it is estimated.
    patch_size : int, default=8
        The side of an atom.
    n_components, max_iter : int, default=256 and 20
        The atoms, and the passes in which they are learned.
    random_state : int or RandomState, default=0
        Seeds the patches that are learned from.
    n_jobs : int, optional
        Threads. The default is every core, or a worker's share under joblib.
    verbose : int, default=0
        Above 0, progress goes to standard error.

    Returns
    -------
    clean : ndarray
        Of the same shape and unit, and not clipped. float32 if the image is, and else float64.
    """
    arguments = dict(locals())
    return _restore(_native.denoise, _pixels(image), arguments)


def inpaint(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    patch_size: int = 8,
    n_components: int = 256,
    max_iter: int = 12,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Array:
    """Fill in scattered pixels and scratches.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, channels)
        The image. NaN marks a missing value, as does a masked array's mask.
    mask : array-like of shape (height, width) or the image's, optional
        Nonzero where more values are missing.
    patch_size, n_components, max_iter, random_state, n_jobs, verbose
        As in `denoise`.

    Returns
    -------
    whole : ndarray
        Of the same shape and unit, with the known values as they were. float32 if the image is,
        and else float64.
    """
    arguments = dict(locals())
    pixels = _pixels(image)
    for given in (mask, image.mask if np.ma.is_masked(image) else None):  # type: ignore[union-attr]
        if given is None:
            continue
        holes = np.asarray(given, bool)
        if holes.shape not in (pixels.shape, pixels.shape[:2]):
            raise ValueError(f"the mask has shape {holes.shape}, but the image {pixels.shape}")
        pixels = pixels.copy()
        pixels[holes] = np.nan
    return _restore(_native.inpaint, pixels, arguments)


def _pixels(image: ArrayLike) -> Array:
    pixels = as_array(image, allow_nd=True)
    if pixels.ndim > 3:
        raise ValueError(
            f"shape {pixels.shape} is not (height, width) or (height, width, channels)"
        )
    return pixels


def _restore(work: Callable[..., Array], pixels: Array, arguments: dict[str, Any]) -> Array:
    seed, threads = (
        as_seed(arguments["random_state"]),
        job(arguments["n_jobs"], arguments["verbose"]),
    )
    return work(np.atleast_3d(pixels), arguments, seed, threads).reshape(pixels.shape)
