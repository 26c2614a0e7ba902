"""Sparse coding, dictionary learning and deep dictionary networks, with scikit-learn's interface.

Write ``from deepdict import ...`` in place of ``from sklearn.decomposition import ...``.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import VERSION as __version__  # noqa: F401

__all__ = [
    "DeepDictionaryClassifier",
    "DictionaryLearning",
    "GreedyDeepDictionary",
    "KNeighborsClassifier",
    "LabelConsistentKSVDClassifier",
    "LocalityConstrainedClassifier",
    "MiniBatchDictionaryLearning",
    "SparseCoder",
    "SparseRepresentationClassifier",
    "TaskDrivenClassifier",
    "denoise",
    "inpaint",
    "load",
    "save",
    "sparse_encode",
]

if TYPE_CHECKING:
    from ._classifiers import (
        LabelConsistentKSVDClassifier,
        LocalityConstrainedClassifier,
        SparseRepresentationClassifier,
        TaskDrivenClassifier,
    )
    from ._coding import SparseCoder, sparse_encode
    from ._deep import DeepDictionaryClassifier, GreedyDeepDictionary, load, save
    from ._images import denoise, inpaint
    from ._learning import DictionaryLearning, MiniBatchDictionaryLearning
    from ._neighbours import KNeighborsClassifier
else:
    # Importing scikit-learn takes a second, which the `deepdict` command should not wait for.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'deepdict' has no attribute {name!r}")
        for module in ("_classifiers", "_coding", "_deep", "_images", "_learning", "_neighbours"):
            names = vars(import_module(f".{module}", __name__))
            globals().update({public: names[public] for public in __all__ if public in names})
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
