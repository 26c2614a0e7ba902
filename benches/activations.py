"""Write a language model's activations, on which large dictionaries are measured.

    apt-get install fortunes
    pip install torch transformers
    python benches/activations.py FOLDER

FOLDER gets train.npy (100,000 x 768) and test.npy (10,000 x 768): the residual stream of distilgpt2
after its third block, for 100 tokens from each of 1,100 texts, less the training rows' mean. The
two files share no text.
"""

import argparse
import random
from pathlib import Path

import numpy as np
import torch
import transformers

MODEL = "distilbert/distilgpt2"
TEXTS = 1100
ROWS_OF_A_TEXT = 100
TRAINING_ROWS = 100_000


def prose(folder: Path) -> list[str]:
    """Return the fortunes that are not drawings or code, and of those that open alike only one."""
    by_opening = {}
    for index in sorted(folder.glob("*.dat")):
        for fortune in index.with_suffix("").read_text("utf-8").split("\n%\n"):
            text = " ".join(fortune.split())
            by_opening[text[:40].lower()] = text
    return [
        text for text in by_opening.values() if sum(c.isalpha() for c in text) > 0.7 * len(text)
    ]


def main() -> None:
    """Run the model, and write both files."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fortunes", type=Path, default=Path("/usr/share/games/fortunes"))
    args = parser.parse_args()

    encoded = transformers.AutoTokenizer.from_pretrained(MODEL)(prose(args.fortunes))["input_ids"]
    long = [ids[: ROWS_OF_A_TEXT + 1] for ids in encoded if len(ids) > ROWS_OF_A_TEXT]
    tokens = torch.tensor(random.Random(0).sample(long, TEXTS))
    model = transformers.AutoModel.from_pretrained(MODEL, n_layer=3).eval()
    model.ln_f = torch.nn.Identity()
    with torch.no_grad():
        # A text's first token has a far longer activation than the rest, and is left out.
        parts = [model(part).last_hidden_state[:, 1:].numpy() for part in tokens.split(20)]
    rows = np.concatenate(parts).reshape(TEXTS * ROWS_OF_A_TEXT, -1)
    rows -= rows[:TRAINING_ROWS].mean(axis=0, dtype=np.float64)
    args.folder.mkdir(parents=True, exist_ok=True)
    np.save(args.folder / "train.npy", rows[:TRAINING_ROWS])
    np.save(args.folder / "test.npy", rows[TRAINING_ROWS:])


if __name__ == "__main__":
    main()
