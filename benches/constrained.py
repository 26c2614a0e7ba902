"""Workloads with missing values, non-negative atoms and codes that add up to 1."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import spams
from skimage import data, restoration

from coding import Problem, images, patch_atoms
from harness import Array, Bench, Row, unit
from learning import learn, train


def masked_shape(name: str, whole: Problem, nonzeros: int) -> Iterator[Row]:
    """Compare pursuit and the lasso on signals that have each lost exactly half their values."""
    bench, atoms = whole.bench, whole.atoms
    halves = np.broadcast_to(np.arange(atoms.shape[1]) % 2 == 0, whole.signals.shape)
    observed = np.ascontiguousarray(np.random.default_rng(bench.seed).permuted(halves, axis=1))
    holed = np.where(observed, whole.signals, np.float32("nan"))
    inputs = ((whole.signals * observed).T, atoms.T, observed.T)

    def by_pursuit() -> Any:
        return spams.ompMask(*inputs, L=nonzeros, eps=0.0, lambda1=0.0, numThreads=bench.threads).T

    def by_lasso() -> Any:
        # SPAMS multiplies its penalty by the share of values observed.
        return spams.lassoMask(*inputs, lambda1=2 * whole.l1, L=128, numThreads=bench.threads).T

    flags = f"--missing --coder ormp --nonzeros {nonzeros}"
    yield Problem(bench, holed, atoms).compare(f"ormp-{name}", flags, "SPAMS ompMask", by_pursuit)
    problem = Problem(bench, holed, atoms, whole.l1)
    flags = f"--missing {problem.flags('elastic-net')}"
    yield problem.compare(f"lasso-{name}", flags, "SPAMS lassoMask", by_lasso)


def masked(bench: Bench) -> Iterator[Row]:
    """50,000 x 64 on 256 atoms, and 1,000 x 784 on 1,024 atoms."""
    patches = unit(bench.patches(bench.size(50_000)))
    yield from masked_shape("mask-patches", Problem(bench, patches, patch_atoms(bench), 0.075), 8)
    signals, atoms = images(bench)
    problem = Problem(bench, signals[: bench.size(1000)], atoms, 0.025)
    yield from masked_shape("mask-images", problem, 32)


def spectra(bench: Bench, count: int) -> tuple[Array, Array]:
    """Return five spectra of a few peaks over 120 bands, and noisy mixtures of them."""
    random = np.random.default_rng(bench.seed)
    centres, widths = random.uniform(0, 120, (5, 3, 1)), random.uniform(3, 9, (5, 3, 1))
    pure = unit(np.exp(-np.square((np.arange(120) - centres) / widths) / 2).sum(axis=1))
    mixed = random.dirichlet(np.full(5, 0.3), count) @ pure + random.normal(0, 0.005, (count, 120))
    return pure, mixed.clip(0).astype(np.float32)


def simplex(bench: Bench) -> Iterator[Row]:
    """200,000 x 120 on 5 spectra, and 5,000 x 784 on 1,024 images."""
    # In float32, SPAMS takes hundreds of atoms for an image, or does not finish.
    pure, mixed = (rows.astype("f8") for rows in spectra(bench, bench.size(200_000)))
    pictures = bench.fashion()[0][: bench.size(5000) + 1024].astype("f8")
    problems = {
        "simplex-spectra": Problem(bench, mixed, pure),
        "simplex-images": Problem(bench, pictures[:-1024], pictures[-1024:]),
    }

    def by_spams(problem: Problem, gram: bool) -> Any:
        inputs = (problem.signals.T, problem.atoms.T)
        return spams.decompSimplex(*inputs, computeXtX=gram, numThreads=bench.threads).T

    for name, problem in problems.items():
        flags, peer = "--coder elastic-net --sum-to-one", "SPAMS decompSimplex"
        works = (partial(by_spams, problem, gram) for gram in (True, False))
        rows = [problem.compare(name, flags, peer, work) for work in works]
        yield min(rows, key=lambda row: row.seconds[1])


def nonnegative_shape(
    name: str, problem: Problem, steps: int, truth: Array | None = None
) -> Iterator[Row]:
    """SPAMS takes so many batches of 512, and we take those that reach its objective."""
    bench, signals, start = problem.bench, problem.signals, problem.atoms
    options = {"lambda1": problem.l1, "lambda2": 0.0, "posD": True, "posAlpha": True}
    work = partial(train, bench, signals, start, steps, batchsize=512, **options)
    theirs, peers = bench.peer(work)

    def loss(atoms: Array) -> float:
        scored = Problem(bench, signals[:5000], atoms, problem.l1, nonnegative=True)
        return scored.objective(scored.lars())

    flags = f"--method online --nonnegative-atoms --batch 512 {problem.flags('elastic-net')}"
    target = loss(peers)
    for tenths in range(2, 21):
        ours, found = learn(bench, signals, start, f"{flags} --iterations {steps * tenths // 10}")
        if loss(found) <= target:
            break
    yield Row(name, "SPAMS trainDL", (ours, theirs), "objective", (loss(found), target))
    if truth is not None:
        cosines = [(truth @ unit(atoms).T).max(axis=1).clip(max=1) for atoms in (found, peers)]
        own, other = (float(np.degrees(np.arccos(each)).mean()) for each in cosines)
        yield Row(name, "SPAMS trainDL", (ours, theirs), "degrees from the truth", (own, other))


def nonnegative_atoms(bench: Bench) -> Iterator[Row]:
    """50,000 x 120 with 5 atoms, and 70,000 x 784 with 256."""
    pure, mixed = spectra(bench, bench.size(50_000))
    problem = Problem(bench, mixed, unit(mixed[-5:]), 0.01, nonnegative=True)
    yield from nonnegative_shape("positive-spectra", problem, 400, pure)
    pictures = images(bench)[0]
    problem = Problem(bench, pictures, pictures[-256:], 0.05, nonnegative=True)
    yield from nonnegative_shape("positive-images", problem, 50)


def inpaint(bench: Bench) -> Iterator[Row]:
    """Five of scikit-image's photos, each with half its pixels lost."""
    output = bench.folder / "inpainted.npy"
    for load in (data.camera, data.coins, data.astronaut, data.chelsea, data.coffee):
        clean = np.atleast_3d(load()) / np.float32(255)
        lost = np.random.default_rng(bench.seed).random(clean.shape[:2]) < 0.5
        holed = np.where(lost[..., None], np.float32("nan"), clean)
        ours = bench.deepdict("inpaint", bench.save("holed", holed), "--output", output)
        work = partial(restoration.inpaint_biharmonic, np.nan_to_num(holed), lost, channel_axis=-1)
        theirs, smooth = bench.peer(work)
        errors = (np.square(image.clip(0, 1) - clean).mean() for image in (np.load(output), smooth))
        own, other = (float(10 * np.log10(error)) for error in errors)
        yield Row(f"inpaint-{load.__name__}", "biharmonic", (ours, theirs), "-PSNR", (own, other))


WORKLOADS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "masked": masked,
    "simplex": simplex,
    "nonnegative-atoms": nonnegative_atoms,
    "inpaint": inpaint,
}
