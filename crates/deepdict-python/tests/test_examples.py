"""The gallery, and the programs in the README, the manual and the docstrings."""

import doctest
import re
import runpy
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from matplotlib.image import imread
from skimage.color import rgb_from_hdx

from deepdict import _coding

PACKAGE = Path(__file__).resolve().parents[1]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def run(name: str) -> dict[str, Any]:
    found = runpy.run_path(str(PACKAGE / "gallery" / f"{name}.py"))
    assert imread(f"{name}.png").std() > 0.05
    return found


def test_atoms() -> None:
    found = run("atoms")
    assert (found["rebuilt"] - found["photo"]).std() < 0.25 * found["photo"].std()


def test_inpainting() -> None:
    assert run("inpainting")["psnr"] > 28


def test_stains() -> None:
    # Haematoxylin and DAB, as Ruifrok and Johnston measured them.
    known = rgb_from_hdx[:2] / np.linalg.norm(rgb_from_hdx[:2], axis=1, keepdims=True)
    assert (known @ run("stains")["stains"].T).max(axis=1).min() > 0.97


def test_pipeline() -> None:
    assert run("pipeline")["accuracy"] > 0.96


def test_language_model() -> None:
    from huggingface_hub import hf_hub_download

    try:
        for name in ("tokenizer.json", "model.safetensors"):
            hf_hub_download("distilbert/distilgpt2", name)
    except Exception as error:  # noqa: BLE001  # Each HTTP library has errors of its own.
        pytest.skip(f"distilgpt2 cannot be had: {error}")
    assert run("language_model")["explained"] > 0.6


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_programs_run(page: str) -> None:
    text = (PACKAGE.parents[1] / page).read_text("utf-8")
    programs = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert programs
    for program in programs:
        exec(program, {})


def test_docstrings() -> None:
    assert doctest.testmod(_coding) == (0, 1)
