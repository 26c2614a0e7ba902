"""Classifiers and hierarchies, beside the command and scikit-learn."""

import csv
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.datasets import load_digits, load_wine
from sklearn.pipeline import make_pipeline

import deepdict
from deepdict import DeepDictionaryClassifier, GreedyDeepDictionary, KNeighborsClassifier

DIGITS = load_digits()
TRAIN, TEST = slice(0, None, 2), slice(1, None, 2)


def command(folder: Path, words: str) -> str:
    arguments = [sys.executable, "-m", "deepdict", *words.split()]
    return subprocess.check_output(arguments, cwd=folder, text=True)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", ["minkowski", "cosine"])
def test_neighbours_and_their_votes_are_scikit_learns(metric: str, weights: str) -> None:
    random = np.random.default_rng(0)
    X, queries, y = random.normal(size=(300, 9)), random.normal(size=(50, 9)), ["a", "b", "c"] * 100
    ours = KNeighborsClassifier(metric=metric, weights=weights).fit(X, y)
    ours = pickle.loads(pickle.dumps(ours))
    theirs = neighbors.KNeighborsClassifier(metric=metric, weights=weights).fit(X, y)
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
    for given in (queries, None):
        assert_allclose(ours.kneighbors(given, 3), theirs.kneighbors(given, 3))


def test_a_tied_vote_goes_to_the_nearest() -> None:
    voters = KNeighborsClassifier(2).fit([[0.0], [1.0]], ["a", "b"])
    assert list(voters.predict([[0.1], [0.9]])) == ["a", "b"]
    with pytest.raises(ValueError, match="n_neighbors is 3, but must be an integer from 1 to 2"):
        voters.kneighbors([[0.0]], 3)
    with pytest.raises(ValueError, match="p=2"):
        KNeighborsClassifier(p=1).fit([[0.0]], [0])


@pytest.mark.parametrize(
    "model",
    [
        DeepDictionaryClassifier(random_state=0),
        deepdict.TaskDrivenClassifier(random_state=0),
        deepdict.SparseRepresentationClassifier(),
        deepdict.LocalityConstrainedClassifier(),
        deepdict.LabelConsistentKSVDClassifier(random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_digits_are_classified_and_the_model_is_kept(model: Any, tmp_path: Path) -> None:
    X, y = DIGITS.images / 16, DIGITS.target
    assert model.fit(X[TRAIN], y[TRAIN]).score(X[TEST], y[TEST]) > 0.93
    deepdict.save(model, tmp_path / "digits.safetensors")
    for copy in (deepdict.load(tmp_path / "digits.safetensors"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.classes_, range(10))
        assert_array_equal(copy.predict_proba(X[:99].reshape(99, -1)), model.predict_proba(X[:99]))


def test_series_are_told_by_a_shape_wherever_it_lies() -> None:
    random = np.random.default_rng(0)
    X, y = 0.2 * random.normal(size=(200, 120, 2)), np.arange(200) % 2
    for series, label, start in zip(X, y, random.integers(100, size=200), strict=True):
        series[start : start + 20, 0] += np.linspace(-2, 2, 20) * (1 if label else -1)
    for samples in (X, X[:, :, 0]):
        model = DeepDictionaryClassifier(series=True, random_state=0).fit(samples[:100], y[:100])
        assert model.score(samples[100:], y[100:]) > 0.9


def test_no_arguments_give_the_model_of_init_and_train(tmp_path: Path) -> None:
    X, y = load_wine(return_X_y=True, as_frame=True)
    X["time"] = 1.7e9 + np.arange(len(X)) * 37 % 101
    names = y.map({0: "barolo", 1: "grignolino", 2: "barbera"})
    X.assign(label=names).to_csv(tmp_path / "wine.csv", index=False)
    command(tmp_path, "init --data wine.csv --output wine.toml")
    command(tmp_path, "train wine.toml --seed 5 --output command.safetensors")
    theirs = deepdict.load(tmp_path / "command.safetensors")
    ours = DeepDictionaryClassifier(random_state=5).fit(X, names)
    assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    with pytest.raises(ValueError, match="alcohol"):
        theirs.predict(X.rename(columns={"alcohol": "spirit"}))

    ours.save(tmp_path / "python.safetensors")
    X[X.columns[::-1]].to_csv(tmp_path / "new.csv", index=False)
    command(tmp_path, "predict python.safetensors --data new.csv --output classes.csv")
    with open(tmp_path / "classes.csv") as file:
        assert [row[1] for row in csv.reader(file)][1:] == list(ours.predict(X))


def test_parameters_and_config_keys_reach_the_model(tmp_path: Path) -> None:
    X, y = DIGITS.images[:200], DIGITS.target[:200]
    (tmp_path / "own.toml").write_text("layers = [{ atoms = 7, window = 2 }]")
    model = DeepDictionaryClassifier(config=tmp_path / "own.toml", max_iter=1).fit(X, y)
    assert [atoms.shape for atoms in model.dictionaries_] == [(7, 4)]

    config = {"classifier": {"pooling": "average"}, "training": {"epochs": 10**6}}
    model = DeepDictionaryClassifier([{"atoms": 5, "stride": 2}, 6], max_iter=1, config=config)
    assert (
        model.fit(X, y).transform(X).shape == (200, len(model.get_feature_names_out())) == (200, 6)
    )
    assert model.transform(X, layer=0).shape == (200, 4 * 4 * 5)
    with pytest.raises(ValueError, match="unknown field `epoch`"):
        DeepDictionaryClassifier(config={"training": {"epoch": 1}}).fit(X, y)


def test_a_greedy_hierarchy_learns_without_labels(tmp_path: Path) -> None:
    X, y = pd.DataFrame(DIGITS.data).add_prefix("pixel"), DIGITS.target
    greedy = GreedyDeepDictionary([40, 20], random_state=0)
    pipeline = make_pipeline(greedy, KNeighborsClassifier(1)).fit(X[TRAIN], y[TRAIN])
    assert pipeline.score(X[TEST], y[TEST]) > 0.9
    assert (greedy.transform(X) != 0).sum(axis=1).max() == 14
    greedy.save(tmp_path / "greedy.safetensors")
    assert_array_equal(
        deepdict.load(tmp_path / "greedy.safetensors").transform(X), greedy.transform(X)
    )


def test_files_fail_as_python_expects_and_nothing_is_lost(tmp_path: Path) -> None:
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileNotFoundError, match="absent"):
        deepdict.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="notes.txt"):
        deepdict.load(notes)
    with pytest.raises(ValueError, match="is not a deepdict model"):
        GreedyDeepDictionary().fit(DIGITS.data[:20]).save(notes)
    assert notes.read_text() == "mine"
