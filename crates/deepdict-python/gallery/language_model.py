"""Learn atoms from a language model's activations, and read some by the text that uses them most.

The first run downloads distilgpt2 (350 MB). The text is Python's own manual.
"""

from pydoc_data.topics import topics

import matplotlib.pyplot as plt
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import softmax
from tokenizers import Tokenizer

from deepdict import MiniBatchDictionaryLearning

Rows = NDArray[np.float32]
MODEL, BLOCKS, HEADS, TEXTS, LENGTH = "distilbert/distilgpt2", 3, 12, 250, 64
weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))


def layer(x: Rows, block: int, name: str) -> Rows:
    """Apply a block's layer norm or linear layer."""
    weight, bias = (weights[f"transformer.h.{block}.{name}.{part}"] for part in ("weight", "bias"))
    if name.startswith("ln"):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    return np.asarray((x * weight if name.startswith("ln") else x @ weight) + bias)


def activations(tokens: NDArray[np.int64]) -> Rows:
    """Return the residual stream after the first blocks, as texts by tokens by features."""
    x = weights["transformer.wte.weight"][tokens] + weights["transformer.wpe.weight"][:LENGTH]
    x, future = x.reshape(tokens.size, -1), np.triu(np.full((LENGTH, LENGTH), -np.inf, "f"), 1)
    for block in range(BLOCKS):
        heads = layer(layer(x, block, "ln_1"), block, "attn.c_attn")
        query, key, value = heads.reshape(*tokens.shape, 3, HEADS, -1).transpose(2, 0, 3, 1, 4)
        mixed = softmax(query @ key.swapaxes(2, 3) / 8 + future, axis=3) @ value
        x = x + layer(mixed.swapaxes(1, 2).reshape(x.shape), block, "attn.c_proj")
        h = layer(layer(x, block, "ln_2"), block, "mlp.c_fc")
        gelu = 0.5 * h * (1 + np.tanh(0.7978846 * (h + 0.044715 * h * h * h)))
        x = x + layer(gelu, block, "mlp.c_proj")
    return np.asarray(x.reshape(*tokens.shape, -1))


paragraphs = dict.fromkeys(" ".join(p.split()) for t in topics.values() for p in t.split("\n\n"))
prose = [text for text in paragraphs if sum(map(str.isalpha, text)) > 0.75 * len(text)]
texts = [text.ids[:LENGTH] for text in tokenizer.encode_batch(prose) if len(text) >= LENGTH]
tokens = np.array(texts[:TEXTS])
# The first token's activation dwarfs the others.
X = np.concatenate(
    [activations(part)[:, 1:].reshape(-1, 768) for part in np.array_split(tokens, 10)]
)
X -= X.mean(axis=0)

learner = MiniBatchDictionaryLearning(
    1024,
    fit_algorithm="ormp",
    transform_algorithm="ormp",
    n_nonzero_coefs=8,
    positive_code=True,
    batch_size=2048,
    max_iter=5,
    sparse_output=True,
    random_state=0,
)
codes = learner.fit_transform(X)
explained = 1 - np.square(X - learner.inverse_transform(codes)).sum() / np.square(X).sum()

figure, panels = plt.subplots(3, 2, figsize=(11, 6), layout="constrained")
figure.suptitle(
    f"8 of 1,024 atoms explain {explained:.0%} of the variance. Six atoms, and their tokens:"
)
for panel, atom in zip(panels.flat, np.argsort(-(codes > 0).sum(axis=0))[200::50], strict=False):
    strengths = codes[:, [atom]].toarray().ravel()
    rows, lines = np.argsort(-strengths)[:6], []
    for text, at in zip(*np.divmod(rows, LENGTH - 1), strict=True):
        before, word = tokens[text, : at + 1].tolist(), [int(tokens[text, at + 1])]
        lines.append(f"{tokenizer.decode(before)[-32:]} [{tokenizer.decode(word).strip()}]")
    panel.barh(range(len(rows), 0, -1), strengths[rows])
    panel.set_yticks(range(len(rows), 0, -1), lines, parse_math=False)
    panel.set_title(f"Atom {atom}")
figure.savefig("language_model.png")
