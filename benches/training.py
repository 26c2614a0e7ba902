"""Time training steps of the 15-layer hierarchy, in deepdict and in PyTorch.

    pip install numpy torch
    MALLOC_MMAP_THRESHOLD_=4000000000 MALLOC_TRIM_THRESHOLD_=8000000000 python benches/training.py

Both take Adam's steps on batches of 64 whole images. PyTorch's solvers take a fixed number of
steps, so it trains on noise. Without those variables, page faults slow it unfairly.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

ROOT = Path(__file__).parents[1]
BATCH, L1, L2 = 64, 0.1, 0.05
# A block of this many codes stays in cache through a solve.
BLOCK_VALUES = 100_000


def effort(atoms: int) -> int:
    """Wide layers are worse conditioned, and need more steps to come within 2%."""
    return 1 if atoms <= 60 else 2 if atoms <= 180 else 7


def fista(drive: Tensor, contraction: Tensor, steps: int) -> Tensor:
    """Iterate towards the non-negative fixed point of a = drive + a @ contraction."""
    codes = point = drive.relu()
    for step in range(steps):
        previous, codes = codes, torch.addmm(drive, point, contraction).relu_()
        point = torch.lerp(codes, previous, -step / (step + 3))
    return codes


def adjoint(upstream: Tensor, codes: Tensor, gram: Tensor, steps: int) -> Tensor:
    """Solve each row's system on its nonzero codes, by conjugate gradients."""
    support = codes.sign()
    residual = upstream * support
    direction, solution = residual.clone(), torch.zeros_like(residual)
    square = residual.square().sum(1, keepdim=True)
    for _ in range(steps):
        product = (direction @ gram).mul_(support)
        length = square / (direction * product).sum(1, keepdim=True).add_(1e-30)
        solution.addcmul_(length, direction)
        residual.addcmul_(length, product, value=-1)
        before, square = square, residual.square().sum(1, keepdim=True)
        direction = torch.addcmul(residual, square / (before + 1e-30), direction)
    return solution


class Solve(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Codes from correlations and the Gram matrix, with their implicit gradient."""

    @staticmethod
    def forward(context: Any, correlations: Tensor, gram: Tensor) -> Tensor:
        """Solve for the codes."""
        atoms, rate = len(gram), 1 / torch.linalg.eigvalsh(gram)[-1]
        contraction = torch.eye(atoms) - rate * gram
        blocks = correlations.split(BLOCK_VALUES // atoms)
        steps = 12 * effort(atoms)
        codes = torch.cat([fista((block - L1) * rate, contraction, steps) for block in blocks])
        context.save_for_backward(codes, gram)
        return codes

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor, Tensor]:
        """Give the gradients of the correlations and of the Gram matrix."""
        codes, gram = context.saved_tensors
        rows, steps = BLOCK_VALUES // len(gram), 6 * min(3, effort(len(gram)))
        blocks = zip(upstream[0].split(rows), codes.split(rows), strict=True)
        solved = torch.cat([adjoint(slopes, some, gram, steps) for slopes, some in blocks])
        return solved, -solved.T @ codes


class Coding(nn.Module):  # type: ignore[misc, unused-ignore]
    """A layer that codes 3x3 windows, and then batch norm."""

    def __init__(self, channels: int, atoms: int, stride: int) -> None:
        super().__init__()
        self.atoms, self.stride = nn.Parameter(torch.randn(atoms, channels, 3, 3)), stride
        self.norm = nn.BatchNorm2d(atoms)

    def forward(self, images: Tensor) -> Tensor:
        """Code a batch whose channels lie last in memory."""
        atoms = functional.normalize(self.atoms.flatten(1))
        filters = atoms.view_as(self.atoms)
        maps = functional.conv2d(images, filters, stride=self.stride, padding=1).permute(0, 2, 3, 1)
        gram = atoms @ atoms.T + 2 * L2 * torch.eye(len(atoms))
        return self.norm(Solve.apply(maps.flatten(0, 2), gram).view(maps.shape).permute(0, 3, 1, 2))


def pytorch(channels: int, side: int, width: int, steps: int) -> float:
    """Return images a second, after a step to warm up."""
    atoms = [channels] + [width * (at // 4 + 1) * (1, 2, 4, 1)[at % 4] for at in range(15)]
    layers = [Coding(atoms[at], atoms[at + 1], 2 if at in (8, 12) else 1) for at in range(15)]
    network = nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(atoms[-1], 10)
    )
    adam = torch.optim.Adam(network.parameters(), fused=True)
    images = torch.randn(BATCH, side, side, channels).permute(0, 3, 1, 2)
    ends = []
    for _ in range(steps + 1):
        adam.zero_grad()
        functional.cross_entropy(network(images), torch.arange(BATCH) % 10).backward()
        adam.step()
        ends.append(time.perf_counter())
    return steps * BATCH / (ends[-1] - ends[0])


def deepdict(binary: Path, name: str, steps: int) -> float:
    """Return images a second of a shipped config's layers, with the default recipe."""
    layers = (ROOT / f"configs/{name}.toml").read_text().split("[training]")[0]
    with tempfile.TemporaryDirectory() as folder:
        config, model = Path(folder, "config.toml"), Path(folder, "model.safetensors")
        config.write_text(f"{layers}[training]\nepochs = 1\nbatch = {BATCH}\n")
        flags = ("--limit", steps * BATCH, "--validation", 0, "--json", "--quiet", "-o", model)
        report = subprocess.check_output(list(map(str, (binary, "train", config, *flags))))
    return float(json.loads(report)["images_per_second"])


def main() -> None:
    """Print a line for each data set."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/deepdict")
    binary = parser.parse_args().binary
    print(f"{'images a second':<16}{'ours':>8}{'PyTorch':>9}{'ratio':>7}")
    for name, shape in (("mnist", (1, 28, 10)), ("cifar10", (3, 32, 15))):
        ours, theirs = deepdict(binary, name, 48), pytorch(*shape, 4)
        print(f"{name:<16}{ours:8.0f}{theirs:9.0f}{ours / theirs:7.1f}", flush=True)


if __name__ == "__main__":
    main()
