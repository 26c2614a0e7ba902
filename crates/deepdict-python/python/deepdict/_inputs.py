"""Arrays, labels and seeds in the forms that the native module takes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from sklearn.utils import assert_all_finite, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

Array: TypeAlias = NDArray[Any]
RandomState: TypeAlias = int | np.random.RandomState | None

FLOATS = (np.float64, np.float32)


def as_array(values: ArrayLike, dtypes: tuple[DTypeLike, ...] = FLOATS, **checks: Any) -> Array:
    """Return an aligned C-ordered matrix of one of `dtypes`, copied only if it is not one yet.

    The native code looks for NaN and infinity, as it reads the values anyway.
    """
    # `check_array` takes longer than coding a few signals.
    if type(values) is np.ndarray and values.ndim == 2 and values.size and not checks:
        flags = values.flags
        if values.dtype in dtypes and flags.c_contiguous and flags.aligned:
            return values
    array = check_array(values, dtype=list(dtypes), order="C", ensure_all_finite=False, **checks)
    return np.require(np.asarray(array), requirements=["C", "A"])


def as_samples(
    estimator: Any, X: ArrayLike, reset: bool, dtypes: tuple[DTypeLike, ...] = FLOATS, **checks: Any
) -> Array:
    """Return `X` as an array, and note or check the number and the names of its columns."""
    array = None if hasattr(X, "columns") else as_array(X, dtypes, **checks)
    table = X if array is None else array.reshape(len(array), -1)
    validate_data(estimator, table, reset=reset, skip_check_array=True)
    return as_array(X, dtypes, **checks) if array is None else array


def as_labels(estimator: Any, y: ArrayLike | None, samples: int) -> tuple[Array, Array]:
    """Return the sorted classes, and each sample's place among them."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    if len(labels) != samples:
        raise ValueError(f"there are {len(labels)} labels for {samples} samples")
    classes, places = np.unique(labels, return_inverse=True)
    return classes, places.astype(np.uint32)


def as_seed(random_state: RandomState) -> int:
    """Return an integer as it is, so that it means what the command's `--seed` does."""
    if isinstance(random_state, int | np.integer) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def keep(estimator: Any, parameters: dict[str, Any]) -> None:
    """Store a constructor's ``locals()`` as they are, which is all that scikit-learn lets it do."""
    vars(estimator).update({name: value for name, value in parameters.items() if name != "self"})
