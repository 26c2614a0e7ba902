"""The two deep hierarchies, and their files."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._inputs import Array, RandomState, keep
from ._model import Base, Keys, ModelClassifier, ModelEstimator, ModelTransformer, Path, class_name

Layers: TypeAlias = Sequence[int | Mapping[str, Any]]


def _layer_keys(layers: Layers | None) -> list[Any] | None:
    if layers is None:
        return None
    return [layer if isinstance(layer, Mapping) else {"atoms": layer} for layer in layers]


def _with_config(base: Base, config: Path | Keys | None, keys: Keys) -> tuple[Base, Keys]:
    """Lay an estimator's own `keys` over its `config`."""
    if not isinstance(config, Mapping):
        return base if config is None else config, keys
    merged = dict(config)
    for key, value in keys.items():
        if isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            merged[key] = _with_config(base, merged[key], dict(value))[1]
        elif value is not None:
            merged[key] = value
    return base, merged


def weight_keys(class_weight: str | Mapping[Any, float] | None) -> Any:
    """Return a config's `class_weights`."""
    if isinstance(class_weight, Mapping):
        return {class_name(label): weight for label, weight in class_weight.items()} or None
    return class_weight


class DeepDictionaryClassifier(ModelClassifier, ModelTransformer):
    """A hierarchy of dictionaries that is trained through its sparse codes.

    It takes tables, series and images. Whatever is left out is chosen from the data's shape and
    size, as ``deepdict init`` chooses it.

    Parameters
    ----------
    layers : sequence of int or dict, optional
        Each layer's atoms, or its keys in a config, such as ``{'atoms': 20, 'window': 5}``.
    series : bool, default=False
        Whether the samples are series, of shape (length,) or (length, channels).
    alpha, l2 : float, optional
        The weights of ``|a|_1`` and ``|a|^2`` in every layer.
    max_iter, batch_size : int, optional
        Epochs, and samples in a step.
    learning_rate : float, optional
        The peak rate.
    validation_fraction : float, optional
        The share that is held out, to measure and calibrate the model. The default is 0.1, or
        none of a few series.
    class_weight : 'balanced' or dict, optional
        How much each class counts in the loss.
    config : dict, str or path, optional
        More keys of a config. A TOML file, or a dict that names a 'method', takes the place of all
        that would be chosen from the data. The parameters above have the last word.
    random_state : int or RandomState, optional
        An integer gives the same bytes at any `n_jobs`, and those of the command's ``--seed``.
    n_jobs : int, optional
        Threads. The default is every core, or a worker's share under joblib.
    verbose : int, default=0
        Above 0, progress goes to standard error.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes.
    dictionaries_ : list of ndarray
        Each layer's atoms.
    validation_score_ : float or None
        The accuracy on the held-out share.
    n_iter_, n_features_in_ : int
        The epochs, and the values in a sample.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if `fit` saw any. Later tables must have the same.
    """

    def __init__(
        self,
        layers: Layers | None = None,
        *,
        series: bool = False,
        alpha: float | None = None,
        l2: float | None = None,
        max_iter: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        validation_fraction: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        config: Path | Keys | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        keep(self, locals())

    def _config(self, classes: int) -> tuple[Base, Keys]:
        keys = {
            "layers": _layer_keys(self.layers),
            "every_layer": {"l1": self.alpha, "l2": self.l2},
            "training": {
                "epochs": self.max_iter,
                "batch": self.batch_size,
                "rate": self.learning_rate,
            },
            "validation": self.validation_fraction,
            "class_weights": weight_keys(self.class_weight),
        }
        is_whole = isinstance(self.config, Mapping) and "method" in self.config
        return _with_config(not is_whole, self.config, keys)


class GreedyDeepDictionary(ModelTransformer):
    """A hierarchy whose layers are learned one after another, without labels.

    In a pipeline before ``KNeighborsClassifier(1)``, it is the method of Singhal, Gogna and
    Majumdar.

    Parameters
    ----------
    layers : sequence of int or dict, optional
        Numbers of atoms give dense layers, then one by OMP with 70% of its atoms in use. The
        default is 300, 150 and 50, or the data's rank if that is less. If any layer is a dict of a
        config's keys, such as ``{'atoms': 32, 'window': 5}``, none is made sparse unasked.
    iterations : int, optional
        The iterations in which each layer is learned. The default is 10.
    series : bool, default=False
        Whether the samples are series, of shape (length,) or (length, channels).
    config : dict, str or path, optional
        More keys of a config, or a TOML file that takes the place of all defaults.
    random_state : int or RandomState, optional
        An integer gives the same bytes at any `n_jobs`, and those of the command's ``--seed``.
    n_jobs : int, optional
        Threads. The default is every core, or a worker's share under joblib.
    verbose : int, default=0
        Above 0, progress goes to standard error.

    Attributes
    ----------
    dictionaries_ : list of ndarray
        Each layer's atoms.
    n_features_in_ : int
        The values in a sample.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if `fit` saw any. Later tables must have the same.
    """

    def __init__(
        self,
        layers: Layers | None = None,
        *,
        iterations: int | None = None,
        series: bool = False,
        config: Path | Keys | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        keep(self, locals())

    def fit(self, X: ArrayLike, y: object = None) -> "GreedyDeepDictionary":
        """Learn the layers.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples, height, width[, channels])
            A table or images, read as the command reads a '.npy' file.
        y : object
            Ignored.

        Returns
        -------
        self : GreedyDeepDictionary
            The estimator.
        """
        self._train(self._samples(X, reset=True), None, [])
        return self

    def _config(self, classes: int) -> tuple[Base, Keys]:
        layers = [] if self.layers is None else list(self.layers)
        is_plain = all(isinstance(layer, Integral) and int(layer) > 0 for layer in layers)
        keys = {
            "layers": None if is_plain and layers else _layer_keys(self.layers),
            "every_layer": {"iterations": self.iterations},
        }
        return _with_config(layers if is_plain else [], self.config, keys)


def load(path: Path) -> Any:
    """Read a model file that `save` or the command wrote, or the model within a checkpoint.

    Parameters
    ----------
    path : str or path
        The file. Unlike a pickle, it can run no code.

    Returns
    -------
    model : DeepDictionaryClassifier or GreedyDeepDictionary
        The first if the model has classes. They are integers if all are named so, and else text.
        The file does not hold the estimator's parameters, so those are the defaults.
    """
    model = _native.Model.load(path)
    estimator = DeepDictionaryClassifier() if model.classes else GreedyDeepDictionary()
    estimator._model = model
    estimator.n_features_in_ = math.prod(model.shape)
    if model.columns is not None:
        estimator.feature_names_in_ = np.array(model.columns, object)
    if model.classes:
        estimator.classes_ = _classes(model.classes)
    return estimator


def _classes(names: list[str]) -> Array:
    try:
        numbers = np.array(names).astype(np.int64)
    except (ValueError, OverflowError):
        return np.array(names)
    return numbers if list(map(str, numbers)) == names else np.array(names)


def save(model: ModelEstimator, path: Path) -> None:
    """Write a fitted model as the file that `load` and the command read.

    Parameters
    ----------
    model : estimator
        A fitted hierarchy, or a classifier other than `KNeighborsClassifier`.
    path : str or path
        Usually ending in '.safetensors'. It may replace only another model.
    """
    if not isinstance(model, ModelEstimator):
        raise TypeError(
            f"{type(model).__name__} has no model file; pickle it, or save its components_ with "
            "numpy.save, which the command reads as a dictionary"
        )
    model.save(path)
