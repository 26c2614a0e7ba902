"""Sparse codes on a given dictionary."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._inputs import Array, as_array, as_samples, keep
from ._job import job


def sparse_encode(
    X: ArrayLike,
    dictionary: ArrayLike,
    *,
    gram: ArrayLike | None = None,
    cov: ArrayLike | None = None,
    algorithm: str = "lasso_lars",
    n_nonzero_coefs: int | None = None,
    alpha: float | None = None,
    copy_cov: bool = True,
    init: ArrayLike | None = None,
    max_iter: int = 1000,
    n_jobs: int | None = None,
    check_input: bool = True,
    verbose: int = 0,
    positive: bool = False,
    l2: float | None = None,
    max_residual: float | None = None,
    shortlist: bool = False,
    missing: bool = False,
    sparse_output: bool = False,
) -> Any:
    """Find sparse codes such that ``X`` is near ``code @ dictionary``.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The signals. The work is done in float32 if they are float32, and else in float64.
    dictionary : array-like of shape (n_components, n_features)
        One atom in each row, of any length.
    algorithm : str, default='lasso_lars'
        - 'lasso_lars', 'lasso_cd': the exact minimum of
          ``0.5 * |x - a @ D|^2 + alpha * |a|_1 + l2 * |a|^2`` for each signal.
        - 'fista': the same by accelerated proximal gradient, for very dense codes.
        - 'omp': orthogonal matching pursuit.
        - 'ormp': pursuit that picks the atom that lowers the error most, as SPAMS does.
        - 'lars': least-angle regression.
        - 'threshold': ``X @ dictionary.T``, moved `alpha` towards zero.
    n_nonzero_coefs : int, optional
        For 'omp', 'ormp' and 'lars': the most atoms for a signal. The default is a tenth of the
        features, or no limit if there is a `max_residual`.
    alpha : float, optional
        For the other algorithms: the weight of ``|a|_1``, or the threshold. The default is 1.
    n_jobs : int, optional
        Threads. The default is every core, or a worker's share under joblib.
    verbose : int, default=0
        Above 0, progress goes to standard error.
    positive : bool, default=False
        Hold the codes at zero or above. Not for 'omp' or 'lars'.
    l2 : float, optional
        For the lasso and 'fista': the weight of ``|a|^2``, which gives the elastic net.
    max_residual : float, optional
        For 'omp' and 'ormp': stop once the residual's norm (not its square) is at most this.
    shortlist : bool, default=False
        For 'omp' and 'ormp': search only likely atoms. It pays from thousands of atoms on.
    missing : bool, default=False
        Take NaN in `X` for a missing value, which counts in no residual.
    sparse_output : bool, default=False
        Return a ``scipy.sparse.csr_array``.
    gram, cov, copy_cov, init, max_iter, check_input
        Taken as scikit-learn takes them, but not needed: the solvers make their own products, run
        to the minimum and always check their input.

    Returns
    -------
    code : ndarray or csr_array of shape (n_samples, n_components)
        In the precision of the work.

    Examples
    --------
    >>> sparse_encode([[2.0, -3.0]], [[1.0, 0.0], [0.0, 1.0]], alpha=0.5)
    array([[ 1.5, -2.5]])
    """
    arguments = dict(locals())
    return encode(as_array(X), dictionary, arguments, "sparse_encode")


def as_dictionary(dictionary: ArrayLike, signals: Array) -> Array:
    """Return the atoms in the signals' precision, if they have as many features."""
    atoms = as_array(dictionary, (signals.dtype,))
    if atoms.shape[1] != signals.shape[1]:
        raise ValueError(
            "Dictionary and X have different numbers of features: "
            f"dictionary.shape: {atoms.shape} X.shape: {signals.shape}"
        )
    return atoms


def encode(signals: Array, dictionary: ArrayLike, arguments: dict[str, Any], stage: str) -> Any:
    """Code the signals by the parameters of `sparse_encode`, or of an estimator's `stage`."""
    atoms = as_dictionary(dictionary, signals)
    shape, work = (len(signals), len(atoms)), job(arguments["n_jobs"], arguments.get("verbose", 0))
    if arguments["sparse_output"]:
        values, used, offsets, missed = _native.encode_sparse(
            signals, atoms, arguments, stage, work
        )
        # Many of scikit-learn's estimators take only 32-bit indices.
        offsets = offsets.astype(np.int32 if len(values) < 2**31 else np.int64)
        codes = sparse.csr_array((values, used.view(np.int32), offsets), shape)
    else:
        codes = np.zeros(shape, signals.dtype)
        missed = _native.encode_dense(signals, atoms, codes, arguments, stage, work)
    if missed:
        message = f"{missed} of {len(signals)} signals missed the tolerance or the residual bound"
        warnings.warn(f"{message}, and have the best codes found", ConvergenceWarning, stacklevel=3)
    return codes


class Coder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What the estimators that have one dictionary share."""

    split_sign: bool
    missing: bool

    def _atoms(self) -> ArrayLike:
        check_is_fitted(self)
        atoms: Array = self.components_
        return atoms

    def transform(self, X: ArrayLike) -> Any:
        """Code the signals by `transform_algorithm`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The signals.

        Returns
        -------
        code : ndarray or csr_array of shape (n_samples, n_components)
            With `split_sign`, twice as wide.
        """
        atoms = self._atoms()
        return self._encode(as_samples(self, X, reset=False), atoms, "transform")

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Rebuild signals from their codes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_components)
            The codes, as `transform` gives them.

        Returns
        -------
        signals : ndarray of shape (n_samples, n_features)
            ``X @ dictionary``.
        """
        atoms, codes = np.asarray(self._atoms()), check_array(X, accept_sparse="csr")
        if codes.shape[1] != self._n_features_out:
            raise ValueError(
                "The codes do not have one column for each of the dictionary's. "
                f"Expected {self._n_features_out}, got {codes.shape[1]}."
            )
        if self.split_sign:
            codes = codes[:, : len(atoms)] - codes[:, len(atoms) :]
        return np.asarray(codes @ atoms)

    def _encode(self, signals: Array, atoms: ArrayLike, stage: str) -> Any:
        codes = encode(signals, atoms, self.__dict__, stage)
        if not self.split_sign:
            return codes
        if sparse.issparse(codes):
            return sparse.hstack([codes.maximum(0), (-codes).maximum(0)], format="csr")
        return np.hstack([np.maximum(codes, 0), np.maximum(-codes, 0)])

    @property
    def _n_features_out(self) -> int:
        return int(np.shape(self._atoms())[0]) * (2 if self.split_sign else 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = bool(self.missing)
        return tags


class SparseCoder(Coder):
    """Sparse codes on a given dictionary, as a transformer.

    Parameters
    ----------
    dictionary : array-like of shape (n_components, n_features)
        One atom in each row, of any length.
    transform_algorithm : str, default='omp'
        'omp', 'ormp', 'lasso_lars', 'lasso_cd', 'fista', 'lars' or 'threshold'.
    transform_n_nonzero_coefs, transform_alpha, transform_l2, transform_max_residual : optional
        As in `sparse_encode`, without the prefix.
    transform_shortlist, positive_code, missing, sparse_output : bool, default=False
        As `shortlist`, `positive`, `missing` and `sparse_output` there.
    split_sign : bool, default=False
        Give the positive parts of the codes, and then their negative parts.
    n_jobs : int, optional
        Threads. The default is every core, or a worker's share under joblib.
    transform_max_iter : int, default=1000
        Not needed, since the solvers run to the minimum.

    Attributes
    ----------
    n_components_, n_features_in_ : int
        The dictionary's shape.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if `fit` saw any. Later tables must have the same.
    """

    def __init__(
        self,
        dictionary: ArrayLike,
        *,
        transform_algorithm: str = "omp",
        transform_n_nonzero_coefs: int | None = None,
        transform_alpha: float | None = None,
        split_sign: bool = False,
        n_jobs: int | None = None,
        positive_code: bool = False,
        transform_max_iter: int = 1000,
        transform_l2: float | None = None,
        transform_max_residual: float | None = None,
        transform_shortlist: bool = False,
        missing: bool = False,
        sparse_output: bool = False,
    ) -> None:
        keep(self, locals())

    def fit(self, X: ArrayLike, y: object = None) -> "SparseCoder":
        """Check the signals against the dictionary. Nothing is learned.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The signals.
        y : object
            Ignored.

        Returns
        -------
        self : SparseCoder
            The estimator.
        """
        signals = as_samples(self, X, reset=True)
        assert_all_finite(signals, allow_nan=self.missing, input_name="X")
        self.n_components_ = len(as_dictionary(self.dictionary, signals))
        return self

    def _atoms(self) -> ArrayLike:
        atoms: ArrayLike = self.dictionary
        return atoms

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
