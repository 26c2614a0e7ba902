"""Learning, against planted atoms and scikit-learn's objective."""

import pickle
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning

from deepdict import DictionaryLearning, MiniBatchDictionaryLearning, sparse_encode

Array = NDArray[Any]
LEARNERS = [DictionaryLearning, MiniBatchDictionaryLearning]


def objective(signals: Array, atoms: Array, alpha: float) -> float:
    codes = decomposition.sparse_encode(signals, atoms, alpha=alpha)
    return float(np.square(signals - codes @ atoms).sum() / 2 + alpha * abs(codes).sum())


@pytest.mark.parametrize(
    "learner",
    [
        DictionaryLearning(40, alpha=0.3, max_iter=60),
        DictionaryLearning(40, method="ksvd", fit_algorithm="omp", n_nonzero_coefs=3, max_iter=60),
        DictionaryLearning(40, fit_algorithm="ormp", n_nonzero_coefs=3, max_iter=60, missing=True),
        MiniBatchDictionaryLearning(40, alpha=0.3),
    ],
    ids=str,
)
def test_planted_atoms_are_found(learner: Any, signals: Array, atoms: Array) -> None:
    if learner.missing:
        signals[np.random.default_rng(0).random(signals.shape) < 0.1] = np.nan
    found = learner.set_params(random_state=0).fit(signals).components_
    assert (abs(atoms @ found.T).max(axis=1) > 0.98).sum() >= 36


@pytest.mark.parametrize("ours", LEARNERS)
def test_the_objective_is_about_scikit_learns_or_lower(ours: Any, signals: Array) -> None:
    few, options = signals[:200], {"alpha": 0.5, "max_iter": 20, "random_state": 0}
    theirs = getattr(decomposition, ours.__name__)(16, fit_algorithm="cd", **options).fit(few)
    found = objective(few, ours(16, **options).fit(few).components_, 0.5)
    assert found < 1.01 * objective(few, theirs.components_, 0.5)


def test_error_ends_at_the_objective_of_fit_transform(signals: Array) -> None:
    learner = DictionaryLearning(10, alpha=0.4, max_iter=7, random_state=0)
    codes = learner.fit_transform(signals[:200])
    assert learner.n_iter_ == len(learner.error_) == 7
    assert learner.error_[0] > learner.error_[-1]
    assert learner.error_[-1] == pytest.approx(objective(signals[:200], learner.components_, 0.4))
    assert_array_equal(codes, sparse_encode(signals[:200], learner.components_, alpha=0.4))


def test_transform_codes_as_learning_did_unless_told_otherwise(signals: Array) -> None:
    learner = DictionaryLearning(30, fit_algorithm="omp", n_nonzero_coefs=5, max_iter=2)
    assert set((learner.fit(signals).transform(signals) != 0).sum(axis=1)) == {5}
    learner.set_params(transform_n_nonzero_coefs=1)
    assert set((learner.transform(signals) != 0).sum(axis=1)) == {1}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_partial_fit_goes_on_from_fit_and_through_a_pickle(signals: Array, dtype: Any) -> None:
    signals = signals[:600].astype(dtype)
    options: dict[str, Any] = {"alpha": 0.3, "dict_init": signals[:40], "random_state": 0}
    options |= {"batch_size": 100, "shuffle": False, "max_iter": 1}
    whole = MiniBatchDictionaryLearning(40, **options).fit(signals)
    parts = MiniBatchDictionaryLearning(40, **options).fit(signals[:200])
    for batch in np.split(signals[200:], 4):
        with pytest.raises(ValueError, match="NaN"):
            parts.partial_fit(batch * np.nan)
        parts = pickle.loads(pickle.dumps(parts)).partial_fit(batch)
    assert parts.n_steps_ == whole.n_steps_ == 6
    assert parts.components_.dtype == dtype
    assert_allclose(parts.components_, whole.components_, atol=1e-5)


def test_each_rule_stops_mini_batches(signals: Array) -> None:
    def steps(**rules: Any) -> int:
        rules = {"tol": 0, "max_no_improvement": None} | rules
        learner = MiniBatchDictionaryLearning(10, max_iter=50, random_state=0, **rules)
        return int(learner.fit(signals).n_steps_)

    assert steps() == 50 * 6
    assert steps(tol=0.1) < 30
    assert 100 < steps(max_no_improvement=2) < 150


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_spare_atoms_do_not_keep_passes_going(signals: Array, dtype: Any) -> None:
    assert DictionaryLearning(8, alpha=0.1).fit(signals[:3].astype(dtype)).n_iter_ < 20


@pytest.mark.parametrize("learner", LEARNERS)
def test_threads_change_no_byte(learner: Any, signals: Array) -> None:
    one, three = (learner(30, max_iter=5, random_state=4, n_jobs=n).fit(signals) for n in (1, 3))
    assert_array_equal(one.components_, three.components_)


@pytest.mark.parametrize("learner", LEARNERS)
def test_learning_nothing_is_a_warning(learner: Any, signals: Array) -> None:
    with pytest.warns(ConvergenceWarning, match="every code is zero"):
        atoms = learner(5, alpha=1000).fit(signals).components_
    assert_allclose(np.linalg.norm(atoms, axis=1), 1)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "n_components is 0"),
        ({"n_components": 10**12}, "the number of atoms is 1000000000000"),
        ({"max_iter": None}, "max_iter is None"),
        ({"fit_algorithm": "threshold"}, "fit_algorithm is 'threshold'"),
        ({"transform_alpha": -1}, "transform_alpha is -1"),
        ({"n_nonzero_coefs": 3}, "applies only to learning with 'omp'"),
        ({"dict_init": np.eye(3)}, "expected 20, found 3"),
    ],
)
def test_a_bad_parameter_is_named(
    learner: Any, signals: Array, options: dict[str, Any], message: str
) -> None:
    with pytest.raises(ValueError, match=message):
        learner(**options).fit(signals)
