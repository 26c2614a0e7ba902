"""Workloads for exact nearest neighbours. Building any index is included."""

from collections.abc import Callable, Iterator

import numpy as np

from harness import Array, Bench, Row


def compare(bench: Bench, name: str, rows: Array, labels: Array) -> Row:
    """Classify the last seventh of the rows by 1-NN, beside blocked products in NumPy."""
    count = min(len(rows), 7 * bench.size(len(rows) // 7))
    train, queries = np.split(rows[:count].astype(np.float32), [count * 6 // 7])
    known, truth = np.split(labels[:count], [len(train)])

    def by_numpy() -> Array:
        halves, nearest = np.einsum("ij,ij->i", train, train) / 2, []
        for first in range(0, len(queries), 512):
            scores = queries[first : first + 512] @ train.T
            scores -= halves
            nearest.append(scores.argmax(axis=1))
        return np.asarray(known[np.concatenate(nearest)])

    theirs, found = bench.peer(by_numpy)
    files = ("--train", bench.save("train", train), "--labels", bench.save("labels", known))
    output = bench.folder / "predictions.npy"
    ours = bench.deepdict("knn", bench.save("queries", queries), *files, "--output", output)
    errors = float(np.mean(np.load(output) != truth)), float(np.mean(found != truth))
    return Row(name, "NumPy", (ours, theirs), "error", errors)


def knn_784(bench: Bench) -> Iterator[Row]:
    """10,000 Fashion-MNIST images against 60,000."""
    yield compare(bench, "knn-784", *bench.fashion())


def knn_50(bench: Bench) -> Iterator[Row]:
    """The same on 50 principal components."""
    images, labels = bench.fashion()
    images -= images.mean(axis=0)
    axes = np.linalg.eigh(images.T @ images).eigenvectors[:, -50:]
    yield compare(bench, "knn-50", images @ axes, labels)


def knn_isotropic(bench: Bench) -> Iterator[Row]:
    """The same sizes on Gaussian noise, where no row can be ruled out early."""
    random = np.random.default_rng(bench.seed)
    for features in (50, 784):
        rows = random.standard_normal((70_000, features), np.float32)
        yield compare(bench, f"knn-isotropic-{features}", rows, np.signbit(rows[:, 0]).astype(int))


def knn_small(bench: Bench) -> Iterator[Row]:
    """Searches of about a millisecond: 100 images against 600, and 500 against 3,000."""
    images, labels = bench.fashion()
    for count in (700, 3500):
        yield compare(bench, f"knn-small-{count // 7}", images[:count], labels)


def knn_noisy(bench: Bench) -> Iterator[Row]:
    """3,000 images against 18,000, with so much noise that principal axes rule little out."""
    images, labels = bench.fashion()
    noise = np.random.default_rng(bench.seed).normal(0, 0.3, (21_000, 784))
    yield compare(bench, "knn-noisy", images[:21_000] + noise, labels)


WORKLOADS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "knn-784": knn_784,
    "knn-50": knn_50,
    "knn-isotropic": knn_isotropic,
    "knn-small": knn_small,
    "knn-noisy": knn_noisy,
}
