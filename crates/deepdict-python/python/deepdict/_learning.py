"""Dictionary learning."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from . import _native
from ._coding import Coder
from ._inputs import Array, RandomState, as_array, as_samples, as_seed, keep
from ._job import Callback, job

# scikit-learn's `DictionaryLearning` calls back once in so many iterations.
ITERATIONS_IN_A_CALLBACK = 5


class Learner(Coder):
    """What both learners share."""

    components_: Array

    def _start(self) -> Array | None:
        return None if self.dict_init is None else as_array(self.dict_init, (np.float64,))

    def _warn_if(self, is_idle: bool) -> None:
        if is_idle:
            warnings.warn(
                "every code is zero, so nothing was learned; the signals are zero, or small "
                "beside alpha or max_residual",
                ConvergenceWarning,
                stacklevel=3,
            )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")


class DictionaryLearning(Learner):
    """Learn a dictionary by passes over all the signals.

    It seeks atoms ``D`` of length 1 and codes ``A`` that minimise
    ``0.5 * |X - A @ D|^2 + alpha * |A|_1 + l2 * |A|^2``, or with pursuit the first term alone.

    Parameters
    ----------
    n_components : int, optional
        The number of atoms. The default is the number of features.
    alpha : float, default=1
        The weight of ``|A|_1``.
    max_iter : int, default=1000
        The most passes.
    tol : float, default=1e-8
        Stop once a pass changes the objective by less than this share of it.
    fit_algorithm : {'lars', 'cd', 'fista', 'omp', 'ormp'}, default='lars'
        How signals are coded in learning. 'lars' and 'cd' are both the exact lasso.
    method : {'mod', 'ksvd', 'exact-ksvd'}, default='mod'
        How atoms are updated: all from the same codes, or each with its own. Classic K-SVD is
        ``method='ksvd', fit_algorithm='omp', n_nonzero_coefs=...``.
    n_nonzero_coefs, max_residual, shortlist, l2 : optional
        For `fit_algorithm`, as in `sparse_encode`.
    transform_algorithm : str, default='omp'
        'omp', 'ormp', 'lasso_lars', 'lasso_cd', 'fista', 'lars' or 'threshold'.
    transform_n_nonzero_coefs, transform_alpha, transform_l2, transform_max_residual : optional
        As in `sparse_encode`. Each defaults to the parameter without the prefix, where it applies.
    transform_shortlist : bool, optional
        Likewise.
    dict_init : array-like of shape (n_components, n_features), optional
        The first atoms. By default they are drawn from the signals.
    positive_code, positive_dict : bool, default=False
        Hold the codes, or the atoms, at zero or above.
    missing : bool, default=False
        Take NaN for a missing value, which counts in no residual.
    split_sign : bool, default=False
        Give the positive parts of the codes, and then their negative parts.
    sparse_output : bool, default=False
        Give codes as a ``scipy.sparse.csr_array``.
    callback : callable, optional
        Called every five passes with a dict of 'step', 'steps' and the mean 'objective'.
    random_state : int or RandomState, optional
        An integer gives the same bytes at any `n_jobs`.
    n_jobs : int, optional
        Threads. The default is every core, or a worker's share under joblib.
    verbose : int, default=False
        1 shows progress on standard error, and 2 every pass.
    code_init, transform_max_iter
        Not needed, since the solvers run to the minimum.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The atoms.
    error_ : list of float
        The objective after each pass.
    n_iter_, n_features_in_ : int
        The passes made, and the features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if `fit` saw any. Later tables must have the same.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float = 1,
        max_iter: int = 1000,
        tol: float = 1e-8,
        fit_algorithm: str = "lars",
        transform_algorithm: str = "omp",
        transform_n_nonzero_coefs: int | None = None,
        transform_alpha: float | None = None,
        n_jobs: int | None = None,
        code_init: ArrayLike | None = None,
        dict_init: ArrayLike | None = None,
        callback: Callback | None = None,
        verbose: int = False,
        split_sign: bool = False,
        random_state: RandomState = None,
        positive_code: bool = False,
        positive_dict: bool = False,
        transform_max_iter: int = 1000,
        method: str = "mod",
        n_nonzero_coefs: int | None = None,
        max_residual: float | None = None,
        shortlist: bool = False,
        l2: float | None = None,
        transform_l2: float | None = None,
        transform_max_residual: float | None = None,
        transform_shortlist: bool | None = None,
        missing: bool = False,
        sparse_output: bool = False,
    ) -> None:
        keep(self, locals())

    def fit(self, X: ArrayLike, y: object = None) -> "DictionaryLearning":
        """Learn the atoms.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The signals.
        y : object
            Ignored.

        Returns
        -------
        self : DictionaryLearning
            The estimator.
        """
        signals, seed = as_samples(self, X, reset=True), as_seed(self.random_state)
        work = job(self.n_jobs, self.verbose, self.callback, ITERATIONS_IN_A_CALLBACK)
        self.components_, self.error_, is_idle = _native.learn(
            signals, self._start(), self.__dict__, seed, work
        )
        self.n_iter_ = len(self.error_)
        self._warn_if(is_idle)
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> Any:
        """Learn the atoms, and return the codes by `fit_algorithm`, as scikit-learn does.

        In a pipeline, let `transform_algorithm` be the same, so that new data is coded alike.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The signals.
        y : object
            Ignored.

        Returns
        -------
        code : ndarray or csr_array of shape (n_samples, n_components)
            With `split_sign`, twice as wide.
        """
        atoms = self.fit(X).components_
        return self._encode(as_array(X), atoms, "fit")


class MiniBatchDictionaryLearning(Learner):
    """Learn a dictionary from mini-batches, which on many signals is much the faster way.

    The objective is that of `DictionaryLearning`.

    Parameters
    ----------
    n_components : int, optional
        The number of atoms. The default is the number of features.
    alpha : float, default=1
        The weight of ``|A|_1``.
    max_iter : int, default=1000
        The most passes over the signals.
    batch_size : int, default=256
        Signals in a step.
    shuffle : bool, default=True
        Take the signals in a new order in each pass.
    tol : float, default=1e-3
        Stop once a step moves the dictionary by at most this, in Frobenius norm over
        `n_components`. 0 turns that off.
    max_no_improvement : int or None, default=10
        Stop after so many steps in a row without a new low of the smoothed objective, but not
        within the first hundred.
    fit_algorithm : {'lars', 'cd', 'fista', 'omp', 'ormp'}, default='lars'
        How signals are coded in learning. 'lars' and 'cd' are both the exact lasso.
    callback : callable, optional
        Called after each step of `fit` with a dict of 'step', 'steps' and the mean 'objective'.
    n_nonzero_coefs, max_residual, shortlist, l2, dict_init, positive_code, positive_dict, missing
        As in `DictionaryLearning`.
    transform_algorithm, transform_n_nonzero_coefs, transform_alpha, transform_l2
        As in `DictionaryLearning`.
    transform_max_residual, transform_shortlist, transform_max_iter, split_sign, sparse_output
        As in `DictionaryLearning`.
    random_state, n_jobs, verbose
        As in `DictionaryLearning`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The atoms.
    n_iter_, n_steps_, n_features_in_ : int
        The passes that `fit` began, the batches taken, and the features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if `fit` saw any. Later tables must have the same.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float = 1,
        max_iter: int = 1000,
        fit_algorithm: str = "lars",
        n_jobs: int | None = None,
        batch_size: int = 256,
        shuffle: bool = True,
        dict_init: ArrayLike | None = None,
        transform_algorithm: str = "omp",
        transform_n_nonzero_coefs: int | None = None,
        transform_alpha: float | None = None,
        verbose: int = False,
        split_sign: bool = False,
        random_state: RandomState = None,
        positive_code: bool = False,
        positive_dict: bool = False,
        transform_max_iter: int = 1000,
        callback: Callback | None = None,
        tol: float = 1e-3,
        max_no_improvement: int | None = 10,
        n_nonzero_coefs: int | None = None,
        max_residual: float | None = None,
        shortlist: bool = False,
        l2: float | None = None,
        transform_l2: float | None = None,
        transform_max_residual: float | None = None,
        transform_shortlist: bool | None = None,
        missing: bool = False,
        sparse_output: bool = False,
    ) -> None:
        keep(self, locals())

    def fit(self, X: ArrayLike, y: object = None) -> "MiniBatchDictionaryLearning":
        """Learn the atoms afresh.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The signals.
        y : object
            Ignored.

        Returns
        -------
        self : MiniBatchDictionaryLearning
            The estimator.
        """
        signals, seed = as_samples(self, X, reset=True), as_seed(self.random_state)
        work = job(self.n_jobs, self.verbose, self.callback)
        self.components_, self.n_steps_, is_idle, self._state = _native.learn_batches(
            signals, self._start(), self.__dict__, seed, work
        )
        self.n_iter_ = math.ceil(self.n_steps_ / math.ceil(len(signals) / self.batch_size))
        self._warn_if(is_idle)
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> "MiniBatchDictionaryLearning":
        """Take one step on all of `X`, going on from any earlier `fit` or `partial_fit`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A batch of any size. One that is refused changes nothing.
        y : object
            Ignored.

        Returns
        -------
        self : MiniBatchDictionaryLearning
            The estimator.
        """
        state = getattr(self, "_state", b"")
        if self.__sklearn_is_fitted__():
            precision = np.float32 if self.components_.dtype == np.float32 else np.float64
            batch = as_samples(self, X, False, (precision,))
            start = None if state else as_array(self.components_, (np.float64,))
        else:
            batch, start = as_samples(self, X, reset=True), self._start()
        seed, work = as_seed(self.random_state), job(self.n_jobs)
        self.components_, self.n_steps_, is_idle, self._state = _native.learn_step(
            batch, start, self.__dict__, seed, state, work
        )
        self._warn_if(is_idle)
        return self
