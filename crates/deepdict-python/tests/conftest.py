import os
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture
def atoms() -> NDArray[Any]:
    """Forty unit atoms of twenty features."""
    rows = np.random.default_rng(0).normal(size=(40, 20))
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


@pytest.fixture
def signals(atoms: NDArray[Any]) -> NDArray[Any]:
    """Signals that each are three of the atoms, and a little noise."""
    random = np.random.default_rng(1)
    chosen = random.random((1500, len(atoms))).argsort(axis=1) < 3
    codes = chosen * random.uniform(1, 2, chosen.shape) * random.choice([-1, 1], chosen.shape)
    return np.asarray(codes @ atoms + 0.02 * random.normal(size=(1500, 20)))
