"""Codes, against scikit-learn's and against optimality conditions."""

import inspect
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from sklearn import decomposition, neighbors
from sklearn.exceptions import ConvergenceWarning

import deepdict
from deepdict import SparseCoder, sparse_encode

Array = NDArray[Any]
SHARED = ["lasso_lars", "lasso_cd", "lars", "omp", "threshold"]


@pytest.mark.parametrize(
    "name",
    [
        "sparse_encode",
        "SparseCoder",
        "DictionaryLearning",
        "MiniBatchDictionaryLearning",
        "KNeighborsClassifier",
    ],
)
def test_every_parameter_of_scikit_learn_is_there_with_its_default(name: str) -> None:
    theirs = inspect.signature(getattr(decomposition, name, None) or getattr(neighbors, name))
    ours = inspect.signature(getattr(deepdict, name)).parameters
    for parameter in theirs.parameters.values():
        own = ours[parameter.name]
        assert (own.default, own.kind) == (parameter.default, parameter.kind)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [1, 100])
@pytest.mark.parametrize("algorithm", SHARED)
def test_codes_are_scikit_learns(
    signals: Array, atoms: Array, algorithm: str, rows: int, dtype: Any
) -> None:
    options: dict[str, Any] = {"algorithm": algorithm, "alpha": 0.3}
    # Its coordinate descent stops short of the minimum.
    exact = algorithm.replace("cd", "lars")
    expected = decomposition.sparse_encode(signals[:rows], atoms, algorithm=exact, alpha=0.3)
    codes = sparse_encode(signals[:rows].astype(dtype), atoms, **options)
    assert codes.dtype == dtype
    assert_allclose(codes, expected, atol=1e-4)
    packed = sparse_encode(signals[:rows].astype(dtype), atoms, sparse_output=True, **options)
    assert packed.indices.dtype == np.int32
    assert_array_equal(packed.toarray(), codes)


@pytest.mark.parametrize("algorithm", ["lasso_lars", "fista"])
def test_the_elastic_net_is_at_its_minimum(signals: Array, atoms: Array, algorithm: str) -> None:
    codes = sparse_encode(signals, atoms, algorithm=algorithm, alpha=0.2, l2=0.1, positive=True)
    slopes = (signals - codes @ atoms) @ atoms.T - 0.2 * codes
    assert codes.min() == 0
    assert_allclose(slopes[codes > 0], 0.2, atol=3e-3)
    assert slopes.max() < 0.203


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("algorithm", ["lars", "omp"])
def test_units_do_not_matter(signals: Array, atoms: Array, algorithm: str, scale: float) -> None:
    scaled = sparse_encode(scale * signals, scale * atoms, algorithm=algorithm)
    assert_allclose(scaled, sparse_encode(signals, atoms, algorithm=algorithm), atol=1e-9)


def test_pursuit_stops_at_the_residual_bound_or_warns(signals: Array, atoms: Array) -> None:
    codes = sparse_encode(signals, atoms, algorithm="ormp", max_residual=0.2)
    assert np.linalg.norm(signals - codes @ atoms, axis=1).max() <= 0.2
    assert np.median((codes != 0).sum(axis=1)) == 3
    with pytest.warns(ConvergenceWarning, match="of 1500 signals missed"):
        sparse_encode(signals, atoms[:2], algorithm="omp", max_residual=0.2)


def test_the_shortlist_fits_about_as_well(signals: Array) -> None:
    many = np.random.default_rng(2).normal(size=(3000, 20))

    def error(shortlist: bool) -> float:
        codes = sparse_encode(signals, many, algorithm="omp", shortlist=shortlist)
        return float(np.square(signals - codes @ many).sum())

    assert error(True) == pytest.approx(error(False), rel=0.2)


def test_a_missing_value_is_as_if_its_feature_were_gone(signals: Array, atoms: Array) -> None:
    holed = signals[:50].copy()
    holed[:, 0] = np.nan
    expected = decomposition.sparse_encode(holed[:, 1:], atoms[:, 1:], alpha=0.3)
    assert_allclose(sparse_encode(holed, atoms, alpha=0.3, missing=True), expected, atol=1e-4)


def test_any_layout_and_real_type_is_taken(atoms: Array, tmp_path: Path) -> None:
    plain = np.random.default_rng(0).integers(0, 9, (30, 20)).astype(float)
    np.save(tmp_path / "x.npy", plain)
    unaligned = np.frombuffer(b"." + plain.tobytes(), float, offset=1).reshape(plain.shape)
    forms = [
        plain.tolist(),
        np.asfortranarray(plain),
        np.repeat(plain, 2, axis=1)[:, ::2],
        plain[::-1].copy()[::-1],
        unaligned,
        np.load(tmp_path / "x.npy", mmap_mode="r"),
        pd.DataFrame(plain),
        *(plain.astype(dtype) for dtype in ("u1", "i8", "f2", ">f8", "g", object)),
    ]
    for form in forms:
        assert_array_equal(sparse_encode(form, atoms.T.copy().T), sparse_encode(plain, atoms))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_signals_in_c_order_are_not_copied(atoms: Array, dtype: Any, tmp_path: Path) -> None:
    plain = np.zeros((100_000, 20), dtype)
    np.save(tmp_path / "x.npy", plain)
    sparse_encode(plain[:1], atoms)
    for form in (plain, np.load(tmp_path / "x.npy", mmap_mode="r")):
        tracemalloc.start()
        SparseCoder(atoms[:1]).transform(form)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < plain.nbytes / 4


@pytest.mark.parametrize("sparse_output", [False, True])
def test_split_signs_rebuild_the_same_signals(
    signals: Array, atoms: Array, sparse_output: bool
) -> None:
    coder = SparseCoder(atoms, split_sign=True, sparse_output=sparse_output).fit(signals)
    codes = coder.transform(signals)
    assert codes.min() == 0
    assert codes.shape[1] == len(coder.get_feature_names_out()) == 80
    expected = SparseCoder(atoms).transform(signals) @ atoms
    assert_allclose(coder.inverse_transform(codes), expected, atol=1e-12)


def test_columns_are_checked_by_name(signals: Array, atoms: Array) -> None:
    table = pd.DataFrame(signals).add_prefix("band")
    coder = SparseCoder(atoms).fit(table)
    with pytest.raises(ValueError, match="same order"):
        coder.transform(table[table.columns[::-1]])
    with pytest.raises(ValueError, match="band3"):
        coder.transform(table.drop(columns="band3"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "newton"}, "algorithm is 'newton', but must be one of 'lasso_lars'"),
        ({"alpha": -1}, "alpha is -1, but must be"),
        ({"alpha": float("nan")}, "alpha is nan"),
        ({"n_nonzero_coefs": 2.5}, "n_nonzero_coefs is 2.5, but must be an integer"),
        ({"n_nonzero_coefs": 10**30}, "n_nonzero_coefs is 1000"),
        ({"positive": "yes"}, "positive is 'yes'"),
        ({"n_jobs": 0}, "n_jobs is 0"),
        ({"max_residual": 1}, "`max_residual` does not apply to 'lasso_lars'"),
        ({"algorithm": "omp", "l2": 1}, "`l2` does not apply to 'omp'"),
        ({"algorithm": "lars", "missing": True}, "missing values"),
    ],
)
def test_a_bad_parameter_is_named(atoms: Array, options: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        sparse_encode(atoms, atoms, **options)


@pytest.mark.parametrize("algorithm", SHARED)
def test_a_bad_value_is_placed(signals: Array, atoms: Array, algorithm: str) -> None:
    signals[700, 4] = np.inf
    with pytest.raises(ValueError, match="signals: row 700, column 4 is inf"):
        sparse_encode(signals, atoms, algorithm=algorithm)
    with pytest.raises(ValueError, match="dictionary: row 700, column 4 is inf"):
        sparse_encode(atoms, signals, algorithm=algorithm)
