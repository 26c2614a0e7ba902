"""What the estimators share whose fitted state is a model file's."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._inputs import FLOATS, Array, as_labels, as_samples, as_seed
from ._job import job

if TYPE_CHECKING:
    from typing_extensions import Self

Path: TypeAlias = str | os.PathLike[str]
Keys: TypeAlias = dict[str, Any]
# What a config begins as: whether with `init`'s choices, a file, or the atoms of greedy layers.
Base: TypeAlias = bool | Path | list[int]

# Bytes stay bytes, since in an image they are pixels.
DTYPES = (*FLOATS, np.uint8)


@dataclass
class Training:
    """The fields of the native module's struct of this name."""

    labels: Array | None
    classes: list[str]
    columns: list[str] | None
    series: bool
    base: Base
    changes: str
    seed: int


def class_name(label: Any) -> str:
    """Name a class as the command would after reading it from a file."""
    return str(int(label) if isinstance(label, float | np.floating) else label)


def as_json(keys: Keys) -> str:
    """Spell a config's keys, leaving out those that are None, and tables that are then empty."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            pairs = ((key, plain(item)) for key, item in value.items() if item is not None)
            return {key: item for key, item in pairs if item != {} or value[key] == {}}
        if isinstance(value, list | tuple | np.ndarray):
            return [plain(item) for item in value]
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return value.item() if isinstance(value, np.generic) else value

    return json.dumps(plain(keys), allow_nan=False)


class ModelEstimator(BaseEstimator):
    """Trains a config, which each subclass makes of its parameters."""

    _model: _native.Model

    def _config(self, classes: int) -> tuple[Base, Keys]:
        raise NotImplementedError

    def _train(self, samples: Array, labels: Array | None, classes: list[str]) -> float | None:
        base, keys = self._config(len(classes))
        columns = list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        series, seed = bool(getattr(self, "series", False)), getattr(self, "random_state", 0)
        training = Training(labels, classes, columns, series, base, as_json(keys), as_seed(seed))
        self._model, accuracy, self.n_iter_ = _native.Model.fit(samples, training, self._job())
        return accuracy

    def _samples(self, X: ArrayLike, reset: bool = False) -> Array:
        if not reset:
            check_is_fitted(self)
        return as_samples(self, X, reset, DTYPES, allow_nd=True, ensure_min_samples=1 + reset)

    def _job(self) -> Any:
        return job(self.n_jobs, self.verbose)

    def save(self, path: Path) -> None:
        """Write the model file that `deepdict.load` and the command read.

        Parameters
        ----------
        path : str or path
            Usually ending in '.safetensors'. It may replace only another model.
        """
        check_is_fitted(self)
        self._model.save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class ModelTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ModelEstimator):
    """A model whose layers' codes are of use."""

    def transform(self, X: ArrayLike, layer: int | None = None) -> Array:
        """Return the last layer's output, or any layer's codes.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Samples like those that it was fitted on, or the same flattened.
        layer : int, optional
            The layer, counted from 0, whose codes to give before any pooling.

        Returns
        -------
        features : ndarray of shape (n_samples, n_outputs)
            In float32.
        """
        samples = self._samples(X)
        if layer is not None and layer not in range(depth := len(self.dictionaries_)):
            raise ValueError(f"layer is {layer!r}, but must be from 0 to {depth - 1}")
        return self._model.transform(samples, layer, self._job())

    @property
    def dictionaries_(self) -> list[Array]:
        """Each layer's atoms, of shape (atoms, values in a window)."""
        check_is_fitted(self)
        return self._model.atoms()

    @property
    def _n_features_out(self) -> int:
        return self._model.outputs()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class ModelClassifier(ClassifierMixin, ModelEstimator):
    """A model that has classes."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> "Self":
        """Train the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples, height, width[, channels])
            A table or images, read as the command reads a '.npy' file.
        y : array-like of shape (n_samples,)
            The classes.

        Returns
        -------
        self : object
            The estimator.
        """
        samples = self._samples(X, reset=True)
        classes, labels = as_labels(self, y, len(samples))
        self.validation_score_ = self._train(samples, labels, list(map(class_name, classes)))
        self.classes_ = classes
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Samples like those that it was fitted on, or the same flattened.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            Their classes.
        """
        samples = self._samples(X)
        return self.classes_[self._model.predict(samples, self._job())]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's probability, calibrated on the held-out share if there was one.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Samples like those that it was fitted on, or the same flattened.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`, in float32. The winner of a tie has one rounding more.
        """
        samples = self._samples(X)
        found = self._model.probabilities(samples, self._job())
        # scikit-learn expects the first of the largest to be the prediction.
        tied = np.flatnonzero((found == found.max(axis=1, keepdims=True)).sum(axis=1) > 1)
        if len(tied):
            winners = tied, self._model.predict(samples[tied], self._job())
            found[winners] = np.nextafter(found[winners], np.float32(1))
        return found
