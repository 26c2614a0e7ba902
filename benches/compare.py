"""Time deepdict beside the fastest peer on each workload, and show the quality of both.

    cargo build --release -p deepdict-cli
    pip install -r benches/requirements.txt ./crates/deepdict-python
    python benches/compare.py [WORKLOAD ...]

Our time is the `seconds` of `deepdict --json`. Like the peer's, it leaves out reading and writing.

The OpenBLAS inside SPAMS's wheel is old, and on a processor that it does not know it falls back
to slow kernels. Set OPENBLAS_CORETYPE=SkylakeX (AVX-512) or Haswell (AVX2) to be fair to it.
"""

import argparse
import os
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

import coding
import constrained
import learning
import neighbours
import scikit
from harness import Bench

WORKLOADS = coding.WORKLOADS | learning.WORKLOADS | constrained.WORKLOADS | neighbours.WORKLOADS
WORKLOADS |= scikit.WORKLOADS


def main() -> None:
    """Run the chosen workloads and print a line for each comparison."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"any of: {', '.join(WORKLOADS)}")
    add("--binary", type=Path, default=Path(__file__).parents[1] / "target/release/deepdict")
    add(
        "--fashion",
        type=Path,
        default=Path("/usr/share/datasets/fashion-mnist"),
        help="folder of Fashion-MNIST's gzipped files (Debian: dataset-fashion-mnist)",
    )
    add("--threads", type=int, default=os.cpu_count() or 1)
    add("--repeats", type=int, default=3, help="timed runs, of which the fastest counts")
    add("--scale", type=float, default=1.0, help="multiplies the number of signals")
    add("--seed", type=int, default=0)
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"no workload {', '.join(sorted(unknown))}; there are {', '.join(WORKLOADS)}")
    if not args.binary.is_file():
        parser.error(f"{args.binary} is missing: run `cargo build --release -p deepdict-cli`")
    if min(args.threads, args.repeats, args.scale) <= 0:
        parser.error("--threads, --repeats and --scale must be above 0")

    print(f"{'workload':<20}{'peer':<20}{'ours, s':>9}{'peer, s':>9}{'ratio':>7}  ours, peer")
    with tempfile.TemporaryDirectory() as folder:
        settings = (args.threads, args.repeats, args.scale, args.seed)
        bench = Bench(args.binary.resolve(), args.fashion, Path(folder), *settings)
        for name in args.workloads or WORKLOADS:
            threadpool_limits(args.threads)
            for row in WORKLOADS[name](bench):
                ours, theirs = row.seconds
                times = f"{ours:9.4f}{theirs:9.4f}{theirs / ours:7.1f}"
                quality = f"{row.measure} {row.losses[0]:.7g}, {row.losses[1]:.7g}"
                print(f"{row.name:<20}{row.peer:<20}{times}  {quality}", flush=True)


if __name__ == "__main__":
    main()
