"""Workloads for the Python package: beside scikit-learn, and beside the Rust library under it."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np
from sklearn import decomposition
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from coding import Problem
from harness import Array, Bench, Row

ALPHA, NONZEROS = 0.05, 8
# scikit-learn's two ways to the lasso's minimum, of which the faster counts.
RIVALS = {"lasso_lars": ["lasso_lars", "lasso_cd"]}


def package() -> Any:
    """Import ours only for these workloads, and quieten the peer."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.simplefilter("ignore", RuntimeWarning)
    return import_module("deepdict")


def patch_atoms(bench: Bench) -> Array:
    """Return 256 atoms of 8x8 pixels."""
    return bench.dictionary(bench.patches(20_000, stream=1), 256, 50, lambda1=ALPHA)


def encode(bench: Bench, name: str, signals: Array, atoms: Array, algorithm: str) -> Row:
    """Time `sparse_encode` in both packages. The peer gets its best solver and `n_jobs`."""
    options = {"alpha": ALPHA, "n_nonzero_coefs": NONZEROS}
    ours = partial(package().sparse_encode, algorithm=algorithm, n_jobs=bench.threads, **options)
    seconds, codes = bench.peer(partial(ours, signals, atoms))
    ways = product(
        RIVALS.get(algorithm, [algorithm]), {1, bench.threads if len(signals) > 99 else 1}
    )
    theirs = partial(decomposition.sparse_encode, signals, atoms, **options)
    runs = (bench.peer(partial(theirs, algorithm=way, n_jobs=jobs)) for way, jobs in ways)
    peer_seconds, peer_codes = min(runs, key=lambda run: run[0])
    problem = Problem(bench, signals, atoms, l1=ALPHA * (algorithm in RIVALS))
    losses = problem.objective(codes), problem.objective(peer_codes)
    return Row(name, "scikit-learn", (seconds, peer_seconds), "objective", losses)


def coding(bench: Bench) -> Iterator[Row]:
    """Code patches by each of scikit-learn's algorithms."""
    signals, atoms = bench.patches(bench.size(2000)), patch_atoms(bench)
    for algorithm in ("omp", "lasso_lars", "lars", "threshold"):
        yield encode(bench, f"py {algorithm}", signals, atoms, algorithm)


def fit(bench: Bench, name: str, kind: str, signals: Array, **options: Any) -> Row:
    """Time a learner in both packages, each to its own stop. The peer gets its faster solver."""
    options |= {"random_state": bench.seed}
    ours = getattr(package(), kind)(n_jobs=bench.threads, **options)
    seconds, _ = bench.peer(partial(ours.fit, signals))
    patient = bench if len(signals) < 100 else replace(bench, repeats=1)
    rivals = (getattr(decomposition, kind)(fit_algorithm=way, **options) for way in ("lars", "cd"))
    runs = (patient.peer(partial(rival.fit, signals)) for rival in rivals)
    peer_seconds, theirs = min(runs, key=lambda run: run[0])

    def objective(atoms: Array) -> float:
        codes = package().sparse_encode(signals, atoms, alpha=options["alpha"])
        return Problem(bench, signals, atoms, l1=options["alpha"]).objective(codes)

    losses = objective(ours.components_), objective(theirs.components_)
    return Row(name, "scikit-learn", (seconds, peer_seconds), "objective", losses)


def learning(bench: Bench) -> Iterator[Row]:
    """Learn from patches and from digits."""
    patches, digits = bench.patches(bench.size(10_000)), load_digits().data / 16
    mini = "MiniBatchDictionaryLearning"
    yield fit(bench, "py batches patches", mini, patches, n_components=128, alpha=0.15)
    yield fit(bench, "py batches digits", mini, digits, n_components=64, alpha=0.5)
    options = {"n_components": 64, "alpha": 0.5, "max_iter": 20}
    yield fit(bench, "py passes digits", "DictionaryLearning", digits[:1000], **options)


def small(bench: Bench) -> Iterator[Row]:
    """Code and learn from one row up, where a call's own cost counts most."""
    signals, atoms = bench.patches(100), patch_atoms(bench)
    quick = replace(bench, repeats=max(bench.repeats, 10))
    for algorithm, rows in product(("omp", "lasso_lars", "lars", "threshold"), (1, 10, 100)):
        yield encode(quick, f"py {algorithm} {rows}", signals[:rows], atoms, algorithm)
    kinds = {"passes": "DictionaryLearning", "batches": "MiniBatchDictionaryLearning"}
    for (name, kind), rows in product(kinds.items(), (1, 3, 10, 30)):
        # The peer's coordinate descent fails in float32 with fewer signals than atoms.
        few = signals[:rows].astype(np.float64)
        yield fit(bench, f"py {name} {rows}", kind, few, n_components=8, alpha=ALPHA)


def overhead(bench: Bench) -> Iterator[Row]:
    """Time bulk calls beside the command's own time in the library."""
    signals, atoms = bench.patches(bench.size(200_000)), patch_atoms(bench)
    options = {"alpha": ALPHA, "n_nonzero_coefs": NONZEROS, "n_jobs": bench.threads}
    coders = [
        ("omp", 0.0, f"omp --nonzeros {NONZEROS}"),
        ("lasso_cd", ALPHA, f"elastic-net --l1 {ALPHA}"),
    ]
    for (algorithm, l1, flags), form in product(coders, ("sparse", "dense")):
        work = partial(package().sparse_encode, signals, atoms, algorithm=algorithm, **options)
        problem, call = (
            Problem(bench, signals, atoms, l1),
            partial(work, sparse_output=form == "sparse"),
        )
        yield swapped(problem.compare(f"py {algorithm} {form}", f"--coder {flags}", "Rust", call))

    files = bench.save("signals", signals), "--output", bench.folder / "atoms.npy"
    flags = f"--method ksvd --atoms 256 --coder omp --nonzeros {NONZEROS} --iterations 20"
    theirs = bench.deepdict("learn", *files, *flags.split())
    settings = {"method": "ksvd", "fit_algorithm": "omp", "max_iter": 20, "random_state": 0}
    learner = package().DictionaryLearning(256, **settings, **options)
    ours, _ = bench.peer(partial(learner.fit, signals))
    problems = (
        Problem(bench, signals, found) for found in (learner.components_, np.load(files[2]))
    )
    own, other = (
        it.objective(package().sparse_encode(signals, it.atoms, algorithm="omp", **options))
        for it in problems
    )
    yield Row("py ksvd", "Rust", (ours, theirs), "objective", (own, other))


def swapped(row: Row) -> Row:
    """Make the command the peer."""
    return replace(row, seconds=row.seconds[::-1], losses=row.losses[::-1])


WORKLOADS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "python-coding": coding,
    "python-learning": learning,
    "python-small": small,
    "python-overhead": overhead,
}
