"""Inputs, timing and the call to `deepdict` that all workloads share."""

import gzip
import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import spams
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from skimage import color, data

Array = NDArray[Any]
T = TypeVar("T")


@dataclass
class Row:
    """One side-by-side timing. Lower `losses` are better; ours come first."""

    name: str
    peer: str
    seconds: tuple[float, float]
    measure: str
    losses: tuple[float, float]


def unit(rows: Array) -> Array:
    """Scale rows to unit length, in float32."""
    return np.ascontiguousarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)


@dataclass(frozen=True)
class Bench:
    """The settings of a run. A workload is a function from this to its rows."""

    binary: Path
    fashion_folder: Path
    folder: Path
    threads: int
    repeats: int
    scale: float
    seed: int

    def size(self, full: int) -> int:
        """Scale a workload's number of signals."""
        return max(1, round(full * self.scale))

    def save(self, name: str, array: Array) -> Path:
        """Write an input for `deepdict`."""
        path = self.folder / f"{name}.npy"
        np.save(path, array)
        return path

    def deepdict(self, *arguments: object) -> float:
        """Run the command, and return the least computing time that it reports."""
        words = (self.binary, *arguments, "--threads", self.threads, "--json", "--quiet")
        runs = (subprocess.check_output(list(map(str, words))) for _ in range(self.repeats))
        return min(float(json.loads(output)["seconds"]) for output in runs)

    def peer(self, work: Callable[[], T]) -> tuple[float, T]:
        """Run a peer, and return its least time and its result."""
        seconds = []
        for _ in range(self.repeats):
            start = time.perf_counter()
            result = work()
            seconds.append(time.perf_counter() - start)
        time.sleep(0.3)  # BLAS and OpenMP threads spin for a while after a call
        return min(seconds), result

    def patches(self, count: int, stream: int = 0) -> Array:
        """Draw 8x8 patches of scikit-image's photos, less their means, leaving out flat ones."""
        random = np.random.default_rng([self.seed, stream])
        photos = [data.camera() / 255, data.brick() / 255, data.grass() / 255, data.coins() / 255]
        photos += [color.rgb2gray(load()) for load in (data.astronaut, data.chelsea, data.coffee)]
        views = [sliding_window_view(photo, (8, 8)) for photo in photos]
        corners = [random.integers(view.shape[:2], size=(count // 3 + 9, 2)).T for view in views]
        drawn = np.concatenate([view[y, x] for view, (y, x) in zip(views, corners, strict=True)])
        rows = random.permutation(drawn.reshape(-1, 64))
        rows -= rows.mean(axis=1, keepdims=True)
        return np.asarray(rows[rows.std(axis=1) > 0.008][:count], np.float32)

    def fashion(self) -> tuple[Array, Array]:
        """Return Fashion-MNIST's 70,000 images, as rows in [0, 1], and labels, shuffled."""

        def read(kind: str, header: int) -> Array:
            paths = [self.fashion_folder / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
            parts = [gzip.decompress(path.read_bytes())[header:] for path in paths]
            return np.frombuffer(b"".join(parts), np.uint8)

        order = np.random.default_rng(self.seed).permutation(70_000)
        images = read("images-idx3", 16).reshape(-1, 784)[order] / np.float32(255)
        return images, read("labels-idx1", 8)[order]

    def dictionary(self, signals: Array, atoms: int, steps: int, **penalty: object) -> Array:
        """Learn a workload's dictionary with SPAMS, so that it cannot favour us."""
        options = {"iter": steps, "batchsize": 512, "numThreads": self.threads, "verbose": False}
        return unit(spams.trainDL(signals.T, D=unit(signals[:atoms]).T, **options, **penalty).T)
