"""Exact nearest neighbours."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._inputs import Array, as_labels, as_samples, keep
from ._job import job

METRICS = {"minkowski": "euclidean", "l2": "euclidean"}


class KNeighborsClassifier(ClassifierMixin, BaseEstimator):
    """Classify by a vote of the exact nearest neighbours.

    A tied vote goes to the class with the nearest member, and not to the first by name.

    Parameters
    ----------
    n_neighbors : int, default=5
        The voters.
    weights : {'uniform', 'distance'}, default='uniform'
        Whether votes count alike, or by the inverse of their distance.
    metric : {'minkowski', 'euclidean', 'l2', 'cosine'}, default='minkowski'
        The first three are the same.
    p, metric_params
        Only their defaults are implemented.
    n_jobs : int, optional
        Threads. The default is every core, or a worker's share under joblib.
    algorithm, leaf_size
        Not needed: the search picks its own route to the same neighbours.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted classes.
    effective_metric_ : str
        'euclidean' or 'cosine'.
    n_samples_fit_, n_features_in_ : int
        The shape of the training data, of which the estimator keeps a copy.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if `fit` saw any. Later tables must have the same.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        keep(self, locals())

    def fit(self, X: ArrayLike, y: ArrayLike) -> "KNeighborsClassifier":
        """Keep the training data.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples. Queries are brought to their precision.
        y : array-like of shape (n_samples,)
            Their classes.

        Returns
        -------
        self : KNeighborsClassifier
            The estimator.
        """
        if self.metric_params or (self.metric == "minkowski" and self.p != 2):
            raise ValueError("only p=2 is implemented, and no metric_params")
        train = as_samples(self, X, reset=True)
        classes, labels = as_labels(self, y, len(train))
        metric = METRICS.get(self.metric, str(self.metric))
        self._search = _native.Search(train, metric)
        self.classes_, self._labels, self.effective_metric_ = classes, labels, metric
        self.n_samples_fit_, self._dtype = len(train), train.dtype
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of each query.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The queries.

        Returns
        -------
        y : ndarray of shape (n_queries,)
            Their classes.
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's share of the votes.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The queries.

        Returns
        -------
        shares : ndarray of shape (n_queries, n_classes)
            In the order of `classes_`. The winner of a tie has one rounding more.
        """
        queries, count = self._queries(X), self._count(self.n_neighbors, 0)
        weights = {"weights": self.weights or "uniform"}
        return self._search.shares(queries, count, self._labels, weights, job(self.n_jobs))

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """Find each query's nearest training samples, nearest first.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), optional
            The queries. By default each training sample, which is then not its own neighbour.
        n_neighbors : int, optional
            How many, if not the estimator's number.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only if `return_distance`.
        rows : ndarray of shape (n_queries, n_neighbors)
            The neighbours' rows in the training data.
        """
        check_is_fitted(self)
        queries, own = (self._search.train(), 1) if X is None else (self._queries(X), 0)
        count = self._count(self.n_neighbors if n_neighbors is None else n_neighbors, own)
        distances, rows = self._search.nearest(queries, count + own, job(self.n_jobs))
        if own:
            # Among many copies of itself a sample may not be listed, and then the last one goes.
            is_own = rows.reshape(len(queries), -1) == np.arange(len(queries))[:, None]
            is_own[:, -1] |= ~is_own.any(axis=1)
            distances, rows = distances[~is_own.ravel()], rows[~is_own.ravel()]
        distances, rows = distances.reshape(-1, count), rows.reshape(-1, count)
        return (distances, rows) if return_distance else rows

    def _queries(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return as_samples(self, X, False, (self._dtype,))

    def _count(self, wanted: Any, left_out: int) -> int:
        most = self.n_samples_fit_ - left_out
        if not isinstance(wanted, Integral) or not 1 <= int(wanted) <= most:
            raise ValueError(f"n_neighbors is {wanted!r}, but must be an integer from 1 to {most}")
        return int(wanted)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_search")
