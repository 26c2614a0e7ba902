"""Classifiers of one dictionary."""

from collections.abc import Mapping
from typing import Any

from ._deep import weight_keys
from ._inputs import Array, RandomState, keep
from ._model import Base, Keys, ModelClassifier, ModelTransformer


def _without_layers(validation_fraction: float, **classifier: Any) -> tuple[Base, Keys]:
    """Return the config of a classifier on the samples as they are."""
    keys = {"method": "greedy", "validation": validation_fraction, "classifier": classifier}
    return False, keys | {"preprocess": {"standardise": "none"}}


class SparseRepresentationClassifier(ModelClassifier):
    """Sparse-representation classification, or SRC (Wright, Yang, Ganesh, Sastry and Ma, 2009).

    A query is coded on all the training samples, and goes to the class whose part of the
    reconstruction is nearest to it. Samples are first scaled to length 1, which suits faces and
    spectra, but not a few columns in different units.

    Parameters
    ----------
    alpha : float, default=0.01
        The weight of ``|a|_1`` in the lasso.
    n_nonzero_coefs : int, optional
        Code by OMP with so many samples, and not by the lasso.
    validation_fraction : float, default=0
        The share that is held out, to measure the model and calibrate its probabilities.
    random_state, n_jobs, verbose
        As in `DeepDictionaryClassifier`.

    Attributes
    ----------
    classes_, validation_score_, n_features_in_, feature_names_in_
        As in `DeepDictionaryClassifier`.
    """

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        n_nonzero_coefs: int | None = None,
        validation_fraction: float = 0.0,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        keep(self, locals())

    def _config(self, classes: int) -> tuple[Base, Keys]:
        l1, nonzeros = self.alpha if self.n_nonzero_coefs is None else None, self.n_nonzero_coefs
        return _without_layers(self.validation_fraction, kind="src", l1=l1, nonzeros=nonzeros)


class LocalityConstrainedClassifier(ModelClassifier):
    """Classification by locality-constrained linear coding, or LLC (Wang et al., 2010).

    A query is coded on its nearest training samples, with codes that add up to 1, and goes to the
    class with the largest sum. Samples are first scaled to length 1.

    Parameters
    ----------
    n_neighbors : int, default=10
        The samples that code a query.
    ridge : float, default=0.01
        The weight of ``|a|^2``, as a share of the neighbours' summed squared distance.
    validation_fraction : float, default=0
        The share that is held out, to measure the model and calibrate its probabilities.
    random_state, n_jobs, verbose
        As in `DeepDictionaryClassifier`.

    Attributes
    ----------
    classes_, validation_score_, n_features_in_, feature_names_in_
        As in `DeepDictionaryClassifier`.
    """

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        ridge: float = 0.01,
        validation_fraction: float = 0.0,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        keep(self, locals())

    def _config(self, classes: int) -> tuple[Base, Keys]:
        return _without_layers(
            self.validation_fraction, kind="llc", neighbours=self.n_neighbors, ridge=self.ridge
        )


class LabelConsistentKSVDClassifier(ModelClassifier):
    """Label-consistent K-SVD, or LC-KSVD (Jiang, Lin and Davis, 2013).

    It learns atoms that each belong to one class, with a linear classifier on their codes. Samples
    are first scaled to length 1.

    Parameters
    ----------
    atoms_per_class : int, default=20
        The atoms that belong to each class.
    n_nonzero_coefs : int, optional
        The atoms for a sample.
    iterations : int, optional
        Passes of K-SVD.
    label_weight, consistency : float, optional
        The weights of the classifier's error, and of the codes' distance from their class's atoms.
    validation_fraction : float, default=0
        The share that is held out, to measure the model and calibrate its probabilities.
    random_state, n_jobs, verbose
        As in `DeepDictionaryClassifier`.

    Attributes
    ----------
    classes_, validation_score_, n_features_in_, feature_names_in_
        As in `DeepDictionaryClassifier`.
    """

    def __init__(
        self,
        atoms_per_class: int = 20,
        *,
        n_nonzero_coefs: int | None = None,
        iterations: int | None = None,
        label_weight: float | None = None,
        consistency: float | None = None,
        validation_fraction: float = 0.0,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        keep(self, locals())

    def _config(self, classes: int) -> tuple[Base, Keys]:
        return _without_layers(
            self.validation_fraction,
            kind="lc-ksvd",
            atoms=self.atoms_per_class * classes,
            nonzeros=self.n_nonzero_coefs,
            iterations=self.iterations,
            label_weight=self.label_weight,
            consistency=self.consistency,
        )


class TaskDrivenClassifier(ModelClassifier, ModelTransformer):
    """Task-driven dictionary learning (Mairal, Bach and Ponce, 2012).

    It learns atoms together with a linear classifier on their non-negative elastic-net codes, to
    minimise the classifier's loss. It is `DeepDictionaryClassifier` with one layer on flat samples,
    and what is left out is chosen in the same way.

    Parameters
    ----------
    n_components : int, default=256
        The atoms.
    alpha, l2 : float, optional
        The weights of ``|a|_1`` and ``|a|^2``, for standardised samples.
    max_iter, validation_fraction, class_weight, random_state, n_jobs, verbose
        As in `DeepDictionaryClassifier`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The atoms, for standardised samples.
    classes_, validation_score_, n_features_in_, feature_names_in_
        As in `DeepDictionaryClassifier`.
    """

    def __init__(
        self,
        n_components: int = 256,
        *,
        alpha: float | None = None,
        l2: float | None = None,
        max_iter: int | None = None,
        validation_fraction: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        keep(self, locals())

    @property
    def components_(self) -> Array:
        """The atoms."""
        return self.dictionaries_[0]

    def _samples(self, X: Any, reset: bool = False) -> Array:
        samples = super()._samples(X, reset)
        return samples.reshape(len(samples), -1)

    def _config(self, classes: int) -> tuple[Base, Keys]:
        return True, {
            "layers": [{"atoms": self.n_components}],
            "every_layer": {"l1": self.alpha, "l2": self.l2},
            "training": {"epochs": self.max_iter},
            "validation": self.validation_fraction,
            "class_weights": weight_keys(self.class_weight),
        }
