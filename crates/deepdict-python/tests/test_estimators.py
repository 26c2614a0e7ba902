"""scikit-learn's own checks of an estimator."""

from typing import Any

import numpy as np
import pytest
from sklearn.utils import estimator_checks

import deepdict

NAMES = [name for name in deepdict.__all__ if name[0].isupper() and name != "SparseCoder"]
ESTIMATORS = [
    *(getattr(deepdict, name)() for name in NAMES),
    deepdict.DictionaryLearning(transform_algorithm="lasso_lars"),
    deepdict.MiniBatchDictionaryLearning(missing=True),
]
TWO_ALGORITHMS = "as in scikit-learn, fit_transform codes by the lasso and transform by OMP"


def expected_failures(estimator: Any) -> dict[str, str]:
    if type(estimator) is deepdict.DictionaryLearning and estimator.transform_algorithm == "omp":
        checks = ["check_transformer_general", "check_transformer_data_not_an_array"]
        return dict.fromkeys(checks, TWO_ALGORITHMS)
    return {}


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_check_estimator(estimator: Any, check: Any) -> None:
    check(estimator)


def test_sparse_coder_passes_each_check_with_a_dictionary_as_wide_as_its_data() -> None:
    passed: dict[str, bool] = {}
    for features in (1, 2, 3, 4, 5, 10):
        coder = deepdict.SparseCoder(np.random.default_rng(0).normal(size=(5, features)))
        for result in estimator_checks.check_estimator(coder, on_fail=None, on_skip=None):
            name = result["check_name"]
            passed[name] = passed.get(name, False) or result["status"] != "failed"
    assert passed
    assert [name for name, has_passed in passed.items() if not has_passed] == []


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_data_frames(estimator: Any) -> None:
    name = type(estimator).__name__
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)
    if hasattr(estimator, "transform"):
        estimator_checks.check_transformer_get_feature_names_out_pandas(name, estimator)
        estimator_checks.check_set_output_transform_pandas(name, estimator)
