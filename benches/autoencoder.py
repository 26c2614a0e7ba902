"""Learn a large dictionary with deepdict and with a TopK sparse autoencoder, in CPU seconds.

    pip install numpy torch
    python benches/activations.py FOLDER
    MALLOC_MMAP_THRESHOLD_=4000000000 MALLOC_TRIM_THRESHOLD_=8000000000 \\
        python benches/autoencoder.py FOLDER

Both run on one thread. Each dictionary is scored by the variance of FOLDER/test.npy that exact
`omp` explains with it. Our time is that of the whole command, and the autoencoder's only that of
its training steps.

The autoencoder is that of Gao et al. (2024), made fast for a CPU: its one dense product is in
bfloat16, and its gradients are sparse products. The two settings of the allocator spare it page
faults. They are not passed on to deepdict.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import embedding_bag, normalize

BATCH = 1024
RATE = 3e-3


def train_autoencoder(
    signals: torch.Tensor, atoms: int, nonzeros: int, seconds: float
) -> tuple[torch.Tensor, float]:
    """Run Adam for so many CPU seconds. Return the decoder's unit rows, and the epochs made."""
    signals = signals / (4 * signals.std())
    drawn = normalize(signals[torch.randint(len(signals), (atoms,))])
    decoder = normalize(drawn + normalize(torch.randn(drawn.shape)))
    encoder, thresholds, offset = decoder.clone(), torch.zeros(atoms), torch.zeros(drawn.shape[1])

    def forward(batch: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        scores = torch.mm(batch.bfloat16(), encoder.bfloat16().T).float()
        scores += thresholds
        codes, active = scores.topk(nonzeros, sorted=False)
        codes = codes.clamp(min=0).requires_grad_()
        return codes, active, embedding_bag(active, decoder, per_sample_weights=codes, mode="sum")

    # Tied weights would overshoot, since a signal's active atoms resemble each other.
    rebuilt = forward(signals[:BATCH])[2].detach()
    encoder *= (rebuilt * signals[:BATCH]).sum() / (rebuilt * rebuilt).sum()

    adam = torch.optim.Adam([encoder, thresholds, decoder, offset], betas=(0.9, 0.99), fused=True)
    began, steps, order = time.process_time(), 0, torch.empty(0, dtype=torch.long)
    while (spent := (time.process_time() - began) / seconds) < 1:
        order = order if len(order) >= BATCH else torch.randperm(len(signals))
        batch, order = signals[order[:BATCH]], order[BATCH:]
        codes, active, rebuilt = forward(batch)
        errors = rebuilt.detach() + offset - batch
        rebuilt.backward(errors)
        score_gradients = (codes.grad * (codes > 0)).flatten()

        # Sorted by atom, the codes are the rows of their sparse transpose.
        by_atom = active.flatten().argsort()
        counts = active.flatten().bincount(minlength=atoms)
        transpose = {"offsets": counts.cumsum(0) - counts, "mode": "sum"}
        for weights, table, factors in (
            (encoder, batch, score_gradients),
            (decoder, errors, codes.detach().flatten()),
        ):
            weights.grad = embedding_bag(
                by_atom // nonzeros, table, per_sample_weights=factors[by_atom], **transpose
            )
        radial = torch.bmm(decoder.grad[:, None], decoder[:, :, None])[:, 0]
        decoder.grad.addcmul_(radial, decoder, value=-1)
        thresholds.grad = active.flatten().bincount(score_gradients, minlength=atoms).float()
        offset.grad = errors.sum(0)

        # The rate rises for 3% of the time, and falls to zero over the last 60%.
        adam.param_groups[0]["lr"] = RATE * min(1, spent / 0.03, (1 - spent) / 0.6)
        adam.step()
        normalize(decoder, out=decoder)
        steps += 1
    return decoder, steps * BATCH / len(signals)


def run(*words: object) -> tuple[dict[str, float], resource.struct_rusage]:
    """Run deepdict on one thread. Return its report, and what it took."""
    line = [*map(str, words), "--threads", "1", "--json", "--quiet"]
    plain = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    with subprocess.Popen(line, stdout=subprocess.PIPE, env=plain) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(line)}")
    return json.loads(output), usage


def main() -> None:
    """Print a line for the autoencoder, and one for each of our runs."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, help="holds train.npy and test.npy")
    add("--binary", type=Path, default=Path(__file__).parents[1] / "target/release/deepdict")
    add("--atoms", type=int, default=4096)
    add("--nonzeros", type=int, default=32)
    add("--seconds", type=float, default=60.0, help="the autoencoder's CPU time")
    add("--iterations", type=int, nargs="*", default=[60, 0], help="ours; 0 is the default")
    args = parser.parse_args()
    train, test = args.folder / "train.npy", args.folder / "test.npy"
    coder = ("--coder", "omp", "--nonzeros", args.nonzeros)

    with tempfile.TemporaryDirectory() as folder:
        atoms, codes = Path(folder, "atoms.npy"), Path(folder, "codes.npz")

        def show(name: str, seconds: float) -> None:
            report, _ = run(args.binary, "encode", test, "--dictionary", atoms, *coder, "-o", codes)
            figures = f"{seconds:8.1f}{args.seconds / seconds:7.1f}"
            print(f"{name:<32}{figures}{report['variance_explained']:11.4f}", flush=True)

        print(f"{'':<32}{'CPU s':>8}{'ratio':>7}{'explained':>11}")
        learn = (args.binary, "learn", train, "--method", "online", "--atoms", args.atoms, *coder)
        for count in args.iterations:
            flags = ("--iterations", count) if count else ()
            report, usage = run(*learn, *flags, "--output", atoms)
            name = f"online, {report['iterations']} batches" + ("" if flags else " (default)")
            show(name, usage.ru_utime + usage.ru_stime)

        torch.set_num_threads(1)
        torch.manual_seed(0)
        signals = torch.from_numpy(np.load(train))
        decoder, epochs = train_autoencoder(signals, args.atoms, args.nonzeros, args.seconds)
        np.save(atoms, decoder.numpy())
        show(f"autoencoder, {epochs:.1f} epochs", args.seconds)


if __name__ == "__main__":
    main()
