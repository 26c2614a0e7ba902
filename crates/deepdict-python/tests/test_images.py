"""Restored images, against the originals."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage.data import astronaut, camera

from deepdict import denoise, inpaint


@pytest.mark.parametrize("sigma", [None, 20])
@pytest.mark.parametrize("photo", [camera()[100:196, 200:296], astronaut()[90:154, 180:260]])
def test_denoising_leaves_under_half_of_the_noise(photo: Any, sigma: float | None) -> None:
    noisy = (photo + np.random.default_rng(0).normal(0, 20, photo.shape)).astype(np.float32)
    clean = denoise(noisy, sigma)
    assert clean.shape == photo.shape
    assert clean.dtype == np.float32
    assert (clean - photo).std() < 10


def test_nan_a_mask_and_a_masked_array_all_mark_what_is_missing() -> None:
    photo = camera()[100:164, 200:264].astype(float)
    lost = np.random.default_rng(0).random(photo.shape) < 0.3
    whole = inpaint(photo, lost)
    assert_array_equal(whole[~lost], photo[~lost])
    assert 0 < (whole - photo)[lost].std() < 0.25 * photo.std()
    assert_array_equal(inpaint(np.where(lost, np.nan, photo)), whole)
    assert_array_equal(inpaint(np.ma.array(photo, mask=lost)), whole)
    with pytest.raises(ValueError, match="the mask has shape"):
        inpaint(photo, lost[1:])
    with pytest.raises(ValueError, match="is not .height, width."):
        denoise(photo[None, None])
