"""Workloads for the coders."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import spams
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from threadpoolctl import threadpool_limits

from harness import Array, Bench, Row, unit


@dataclass
class Problem:
    """Minimise |x - aD|^2 / 2 + l1 |a|_1 + l2 |a|^2 for each signal x. NaN is missing."""

    bench: Bench
    signals: Array
    atoms: Array
    l1: float = 0.0
    l2: float = 0.0
    nonnegative: bool = False

    def objective(self, codes: Any) -> float:
        """Return the mean objective of the first signals' codes, in float64."""
        codes = sparse.csr_array(codes).astype(np.float64)
        residuals = self.signals[: codes.shape[0]] - codes @ self.atoms.astype(np.float64)
        penalty = self.l1 * np.abs(codes.data).sum() + self.l2 * np.square(codes.data).sum()
        return float((np.nansum(np.square(residuals)) / 2 + penalty) / codes.shape[0])

    def compare(self, name: str, flags: str, peer: str, work: Callable[[], Any]) -> Row:
        """Time `deepdict encode` with these flags beside a peer."""
        bench, output = self.bench, self.bench.folder / "codes.npz"
        theirs, codes = bench.peer(work)
        files = (bench.save("signals", self.signals), "--dictionary", bench.save("d", self.atoms))
        ours = bench.deepdict("encode", *files, *flags.split(), "--output", output)
        losses = self.objective(sparse.load_npz(output)), self.objective(codes)
        return Row(name, peer, (ours, theirs), "objective", losses)

    def flags(self, coder: str) -> str:
        """Spell the penalty for the command line."""
        return (
            f"--coder {coder} --l1 {self.l1} --l2 {self.l2}" + " --nonnegative" * self.nonnegative
        )

    def lars(self, count: int | None = None) -> Any:
        """Solve by SPAMS's LARS in its fastest form, with NumPy's correlations."""
        gram = self.atoms @ self.atoms.T + 2 * self.l2 * np.eye(len(self.atoms), dtype=np.float32)
        signals, most = self.signals[:count], min(*self.atoms.shape, 128)
        options = {"lambda1": self.l1, "pos": self.nonnegative, "numThreads": self.bench.threads}
        return spams.lasso(signals.T, Q=gram.T, q=(signals @ self.atoms.T).T, L=most, **options).T

    def fista(self, gap: float) -> Callable[[], Array]:
        """Return batched FISTA in NumPy, with just the iterations that reach a mean gap."""
        atoms = self.atoms
        gram = atoms @ atoms.T + 2 * self.l2 * np.eye(len(atoms), dtype=np.float32)
        step = 1 / float(np.linalg.eigvalsh(gram)[-1])
        contraction = np.eye(len(atoms), dtype=np.float32) - step * gram
        bounds = (-np.inf if self.nonnegative else -step * self.l1, step * self.l1)

        def solve(iterations: int, signals: Array) -> Array:
            offset = signals @ (step * atoms.T)
            codes, previous, point = np.zeros((3, *offset.shape), np.float32)
            for iteration in range(iterations):
                codes, previous = previous, codes
                np.add(np.matmul(point, contraction, out=codes), offset, out=codes)
                codes -= codes.clip(*bounds, out=point)
                np.subtract(codes, previous, out=point)
                point *= iteration / (iteration + 3)
                point += codes
            return np.asarray(codes)

        iterations, target = 5, (1 + gap) * self.objective(self.lars(256))
        while self.objective(solve(iterations, self.signals[:256])) > target:
            iterations += 1 + iterations // 16
        blocks = np.array_split(self.signals, 1 + len(self.signals) * len(atoms) // 80_000)

        def run() -> Array:
            with threadpool_limits(1), ThreadPoolExecutor(self.bench.threads) as pool:
                return np.concatenate(list(pool.map(partial(solve, iterations), blocks)))

        return run


@cache
def patch_atoms(bench: Bench) -> Array:
    """Learn 256 atoms on patches that are not the ones coded."""
    return bench.dictionary(unit(bench.patches(100_000, stream=1)), 256, 200, lambda1=0.15)


@cache
def images(bench: Bench) -> tuple[Array, Array]:
    """Return unit images, and 1,024 atoms learned on the last half of them."""
    signals = unit(bench.fashion()[0])
    return signals, bench.dictionary(signals[35_000:], 1024, 20, lambda1=0.05)


def pursuit(name: str, problem: Problem, nonzeros: int) -> Iterator[Row]:
    """Compare both rules with SPAMS, whose rule is `ormp`."""
    options = {"L": nonzeros, "eps": 0.0, "lambda1": 0.0, "numThreads": problem.bench.threads}

    def work() -> Any:
        return spams.omp(problem.signals.T, problem.atoms.T, **options).T

    for rule in ("ormp", "omp"):
        flags = f"--coder {rule} --nonzeros {nonzeros}"
        yield problem.compare(f"{rule}-{name}", flags, "SPAMS omp", work)


def omp_patches(bench: Bench) -> Iterator[Row]:
    """200,000 x 64, 256 atoms, 8 nonzeros."""
    signals = bench.patches(bench.size(200_000))
    return pursuit("patches", Problem(bench, signals, patch_atoms(bench)), 8)


def omp_images(bench: Bench) -> Iterator[Row]:
    """10,000 x 784, 1,024 atoms, 32 nonzeros."""
    signals, atoms = images(bench)
    return pursuit("images", Problem(bench, signals[: bench.size(10_000)], atoms), 32)


def lasso_patches(bench: Bench) -> Iterator[Row]:
    """100,000 x 64, 256 atoms."""
    problem = Problem(bench, unit(bench.patches(bench.size(100_000))), patch_atoms(bench), 0.15)
    yield problem.compare(
        "lasso-patches", problem.flags("elastic-net"), "SPAMS lasso", problem.lars
    )


def lasso_images(bench: Bench) -> Iterator[Row]:
    """5,000 x 784, 1,024 atoms."""
    signals, atoms = images(bench)
    problem = Problem(bench, signals[: bench.size(5000)], atoms, 0.05)
    yield problem.compare("lasso-images", problem.flags("elastic-net"), "SPAMS lasso", problem.lars)


def fista(bench: Bench) -> Iterator[Row]:
    """Compare FISTA on lasso-patches. The peer stops at a gap of 1e-4, and we go on to 1e-6."""
    problem = Problem(bench, unit(bench.patches(bench.size(100_000))), patch_atoms(bench), 0.15)
    yield problem.compare("fista", problem.flags("fista"), "NumPy FISTA", problem.fista(1e-4))


def nnenet_layer(bench: Bench) -> Iterator[Row]:
    """200,000 x 270, 60 atoms: 3x3 windows of a first layer's 30 standardised codes."""
    count = bench.size(200_000)
    pictures = bench.fashion()[0][: 200 + count // 300].reshape(-1, 28, 28)
    patches = sliding_window_view(pictures, (5, 5), axis=(1, 2)).reshape(-1, 25)
    patches = patches - patches.mean(axis=1, keepdims=True)
    textured, random = patches.std(axis=1) > 0.008, np.random.default_rng(bench.seed)
    first = bench.dictionary(
        random.permutation(patches[textured]), 30, 100, lambda1=0.1, posAlpha=True
    )
    maps = Problem(bench, patches, first, 0.1, 0.01, nonnegative=True).lars().toarray()
    maps = ((maps - maps.mean(axis=0)) / (maps.std(axis=0) * 270**0.5)).reshape(-1, 24, 24, 30)
    windows = sliding_window_view(maps, (3, 3), axis=(1, 2))
    signals = random.permutation(
        windows[textured.reshape(-1, 24, 24)[:, 1:-1, 1:-1]].reshape(-1, 270)
    )
    atoms = bench.dictionary(signals[count:], 60, 100, lambda1=0.01, lambda2=0.02, posAlpha=True)
    problem = Problem(bench, signals[:count], atoms, 0.01, 0.01, nonnegative=True)
    flags = problem.flags("elastic-net")
    yield problem.compare("nnenet-layer", flags, "NumPy FISTA", problem.fista(1e-6))


WORKLOADS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "omp-patches": omp_patches,
    "omp-images": omp_images,
    "lasso-patches": lasso_patches,
    "lasso-images": lasso_images,
    "nnenet-layer": nnenet_layer,
    "fista": fista,
}
