"""Workloads for the learners and for denoising."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import dictlearn
import numpy as np
import spams
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from skimage import data

from coding import Problem
from harness import Array, Bench, Row, unit


def learn(bench: Bench, signals: Array, start: Array, flags: str) -> tuple[float, Array]:
    """Time `deepdict learn`, and return its atoms too."""
    files = (bench.save("signals", signals), "--start", bench.save("start", start))
    output = bench.folder / "learned.npy"
    return bench.deepdict("learn", *files, *flags.split(), "--output", output), np.load(output)


def train(bench: Bench, signals: Array, start: Array, steps: int, **options: object) -> Array:
    """Run SPAMS's learner."""
    shared = {"iter": steps, "numThreads": bench.threads, "verbose": False}
    return np.ascontiguousarray(spams.trainDL(signals.T, D=start.T, **shared, **options).T)


def ksvd_patches(bench: Bench) -> Iterator[Row]:
    """50,000 x 64, 256 atoms, 8 nonzeros, 10 iterations. Textbook OMP scores every dictionary."""
    signals, start = bench.patches(bench.size(50_000)), unit(bench.patches(256, stream=1))
    coder = "--coder omp --nonzeros 8"
    ours, found = learn(bench, signals, start, f"--method ksvd --iterations 10 {coder}")

    def error(atoms: Array) -> float:
        files = (bench.save("signals", signals), "--dictionary", bench.save("d", atoms))
        output = bench.folder / "codes.npz"
        bench.deepdict("encode", *files, *coder.split(), "--output", output)
        return float(
            np.sqrt(Problem(bench, signals, atoms).objective(sparse.load_npz(output)) / 32)
        )

    def by_dictlearn(rows: Array) -> Array:
        options = {"n_nonzero_coefs": 8, "max_iter": 10, "dict_init": start, "random_state": 0}
        model = dictlearn.DictionaryLearning(256, fit_algorithm="aksvd", **options)
        return np.asarray(model.fit(rows).components_)

    by_dictlearn(signals[:256])  # compiles it
    peers: dict[str, Callable[[], Array]] = {
        "dictlearn AK-SVD": partial(by_dictlearn, signals),
        "SPAMS batch": partial(train, bench, signals, start, 10, mode=3, lambda1=8, batch=True),
    }
    for peer, work in peers.items():
        theirs, atoms = bench.peer(work)
        yield Row("ksvd-patches", peer, (ours, theirs), "RMSE", (error(found), error(atoms)))


def online_patches(bench: Bench) -> Iterator[Row]:
    """We run with defaults; SPAMS stops within 1% of a long run's held-out lasso objective."""
    signals, held_out = unit(bench.patches(bench.size(200_000))), unit(bench.patches(5000, 1))
    start = unit(bench.patches(256, stream=2))
    ours, found = learn(bench, signals, start, "--method online --coder elastic-net --l1 0.15")

    def loss(atoms: Array) -> float:
        problem = Problem(bench, held_out, atoms, 0.15)
        return problem.objective(problem.lars())

    by_spams = partial(train, bench, signals, start, lambda1=0.15, batchsize=512)
    steps, target = 30, 1.01 * loss(by_spams(1000))
    while loss(by_spams(steps)) > target:
        steps += steps // 5
    theirs, atoms = bench.peer(partial(by_spams, steps))
    yield Row("online-patches", "SPAMS online", (ours, theirs), "loss", (loss(found), loss(atoms)))


def learn_shape(bench: Bench, shape: tuple[int, int, int, int], dtype: str) -> Iterator[Row]:
    """SPAMS makes 3 passes or 10 batches on sums of planted atoms, and we reach its loss."""
    count, features, atoms, nonzeros = bench.size(shape[0]), *shape[1:]
    random = np.random.default_rng(bench.seed)
    planted, start = (unit(random.standard_normal((atoms, features))) for _ in range(2))
    signals = 0.3 * (nonzeros / features) ** 0.5 * random.standard_normal((count, features))
    for _ in range(nonzeros):
        signals += random.standard_normal((count, 1)) * planted[random.integers(atoms, size=count)]
    signals, start = unit(signals).astype(dtype), start.astype(dtype)

    def loss(found: Array) -> float:
        problem = Problem(bench, signals[:2000], found.astype(dtype))
        # Without `eps`, SPAMS gives all-zero codes in float32.
        codes = spams.omp(problem.signals.T, problem.atoms.T, L=nonzeros, eps=0.0)
        return problem.objective(codes.T)

    by_spams = partial(train, bench, signals, start, mode=3, lambda1=nonzeros)
    in_passes = bench.peer(partial(by_spams, 3, batch=True))
    online = bench.peer(partial(by_spams, 10, batchsize=512))
    runs = {"ksvd": (3, in_passes), "mod": (3, in_passes), "online --batch 512": (10, online)}
    for method, (iterations, (theirs, peers)) in runs.items():
        flags, target = f"--method {method} --coder ormp --nonzeros {nonzeros}", loss(peers)
        for taken in range((iterations + 1) * 3 // 4, 4 * iterations):
            quick = replace(bench, repeats=1)
            if loss(learn(quick, signals, start, f"{flags} --iterations {taken}")[1]) <= target:
                break
        ours, found = learn(bench, signals, start, f"{flags} --iterations {taken}")
        name, measure = f"{method.split()[0]}-{features}x{atoms}", f"after {taken}, loss"
        yield Row(
            name, f"SPAMS, {iterations} steps", (ours, theirs), measure, (loss(found), target)
        )


def learn_shapes(bench: Bench) -> Iterator[Row]:
    """Other numbers of signals, features, atoms and nonzeros."""
    yield from learn_shape(bench, (1000, 30, 100, 4), "f8")
    yield from learn_shape(bench, (300_000, 25, 70, 3), "f4")
    yield from learn_shape(bench, (10_000, 150, 300, 40), "f8")
    yield from learn_shape(bench, (10_000, 784, 500, 10), "f4")
    yield from learn_shape(bench, (20_000, 100, 2500, 5), "f4")


def denoise_camera(bench: Bench) -> Iterator[Row]:
    """scikit-image's camera at sigma 25: 8x8 patches, 256 atoms, residuals within 1.15 * 8 sigma."""
    clean, output = data.camera(), bench.folder / "denoised.npy"
    noisy = (clean + np.random.default_rng(bench.seed).normal(0, 25, clean.shape)).astype("f4")
    ours = bench.deepdict("denoise", bench.save("noisy", noisy), "--sigma", 25, "--output", output)
    waves = np.cos(np.outer(np.arange(16), np.arange(8)) * np.pi / 16)
    waves[1:] -= waves[1:].mean(axis=1, keepdims=True)

    def by_spams(steps: int) -> Array:
        patches, bound = sliding_window_view(noisy, (8, 8)).reshape(-1, 64), (1.15 * 8 * 25) ** 2
        means = patches.mean(axis=1, keepdims=True)
        patches = patches - means
        start = unit(np.kron(waves, waves))
        atoms = train(bench, patches, start, steps, mode=4, lambda1=bound, batchsize=512)
        codes = spams.omp(patches.T, atoms.T, eps=bound, numThreads=bench.threads).T
        fitted = (codes @ atoms + means).reshape(505, 505, 8, 8)
        sums, weights = 1.2 * noisy, np.full_like(noisy, 1.2)  # Elad and Aharon's 30 / sigma
        for y, x in np.ndindex(8, 8):
            sums[y : y + 505, x : x + 505] += fitted[:, :, y, x]
            weights[y : y + 505, x : x + 505] += 1
        return np.asarray(sums / weights)

    def minus_psnr(image: Array) -> float:
        return float(10 * np.log10(np.square(image.clip(0, 255) - clean).mean() / 255**2))

    for steps in (100, 500):
        theirs, image = bench.peer(partial(by_spams, steps))
        losses = minus_psnr(np.load(output)), minus_psnr(image)
        yield Row("denoise-camera", f"SPAMS, {steps} steps", (ours, theirs), "-PSNR", losses)


WORKLOADS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "ksvd-patches": ksvd_patches,
    "online-patches": online_patches,
    "learn-shapes": learn_shapes,
    "denoise-camera": denoise_camera,
}
