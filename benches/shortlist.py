"""Time exact pursuit and the shortlist beside SPAMS on a large dictionary, on one thread.

    python benches/activations.py FOLDER
    deepdict learn FOLDER/train.npy --method online --atoms 4096 --coder omp --nonzeros 32 -o D.npy
    python benches/shortlist.py FOLDER D.npy

The larger dictionaries are D.npy and training rows. Their lines give the whole command's CPU
seconds and peak memory, which needs GNU time.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import spams
from threadpoolctl import threadpool_limits

from coding import Problem
from harness import Array, Bench, unit


def beside_spams(name: str, problem: Problem, nonzeros: int) -> Iterator[str]:
    """Compare `ormp` with and without a shortlist, by the share of the energy that it explains."""
    options = {"L": nonzeros, "eps": 0.0, "lambda1": 0.0, "numThreads": 1}
    energy = float(np.square(problem.signals, dtype=np.float64).sum(axis=1).mean()) / 2
    for flag in ("", " --shortlist"):
        row = problem.compare(
            f"{name}, {nonzeros} nonzeros{flag}",
            f"--coder ormp --nonzeros {nonzeros}{flag}",
            "SPAMS",
            lambda: spams.omp(problem.signals.T, problem.atoms.T, **options).T,
        )
        (ours, theirs), explained = row.seconds, [1 - loss / energy for loss in row.losses]
        times = f"{ours:8.3f}{theirs:8.3f}{theirs / ours:7.1f}"
        yield f"{row.name:<40}{times}  {explained[0]:.4f}, {explained[1]:.4f}"


def whole_command(bench: Bench, signals: Array, atoms: Array, flags: str) -> str:
    """Time `encode` from its start to its end."""
    files = (bench.save("signals", signals), "--dictionary", bench.save("d", atoms))
    command = (bench.binary, "encode", *files, *flags.split(), "-o", bench.folder / "codes.npz")
    words = ["time", "--format", "%U %S %M", *map(str, command), "--threads", "1", "--quiet"]
    report = subprocess.run(words, capture_output=True, check=True).stderr
    user, system, kilobytes = map(float, report.split()[-3:])
    return f"{len(atoms):>6} atoms, {flags:<40}{user + system:6.2f} s{kilobytes / 1000:6.0f} MB"


def main() -> None:
    """Print a line for each comparison."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, help="holds train.npy and test.npy")
    add("atoms", type=Path, help="a dictionary learned on train.npy")
    add("--binary", type=Path, default=Path(__file__).parents[1] / "target/release/deepdict")
    add("--repeats", type=int, default=2)
    add("--nonzeros", type=int, nargs="*", default=[8, 32, 128])
    args = parser.parse_args()
    atoms, test = unit(np.load(args.atoms)), np.load(args.folder / "test.npy")
    threadpool_limits(1)

    print(f"{'':<40}{'ours, s':>8}{'SPAMS':>8}{'ratio':>7}  explained: ours, SPAMS")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.binary.resolve(), Path(), Path(folder), 1, args.repeats, 1.0, 0)
        for nonzeros in args.nonzeros:
            signals = test[: 5000 if nonzeros <= 32 else 1000]
            print(*beside_spams("activations", Problem(bench, signals, atoms), nonzeros), sep="\n")
        patches = Problem(bench, bench.patches(20_000), unit(bench.patches(4096, stream=1)))
        print(*beside_spams("patches", patches, 8), sep="\n")

        rows = np.load(args.folder / "train.npy", mmap_mode="r")
        for count, flag in ((16_384, ""), (16_384, " --shortlist"), (65_536, " --shortlist")):
            larger = np.concatenate([atoms, unit(rows[: count - len(atoms)])])
            print(whole_command(bench, test[:1000], larger, "--coder ormp --nonzeros 32" + flag))


if __name__ == "__main__":
    main()
