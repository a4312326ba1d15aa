"""The cached copy of a model, with which a search does without PyTorch."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import skimage.data
from PIL import Image

from resight.deep import graph
from resight.deep.graph import Graph, load_graph
from resight.deep.models import Model
from resight.options import DEFAULT_MODEL


@pytest.fixture
def model(tiny_model):
    return Model.find(str(tiny_model))


@pytest.fixture
def cache(model, monkeypatch, tmp_path):
    """One that this test may spoil, and that holds the tiny model."""
    load_graph.__wrapped__(model)
    copy = shutil.copytree(graph.cache_folder(), tmp_path / "resight" / "models")
    monkeypatch.setattr(graph, "cache_folder", lambda: copy)
    load_graph.cache_clear()
    yield copy
    load_graph.cache_clear()


@pytest.fixture
def conversions(cache, model, monkeypatch):
    """Stands in for the slow child process. Each runs the next script of this list, which holds one that works."""
    sound = shutil.copy(cache / f"{model.checksum}.npz", cache.parent)
    scripts = [f"import shutil, sys; shutil.copy({str(sound)!r}, sys.argv[2])"]
    monkeypatch.setattr(graph, "python_calling", lambda *_: [sys.executable, "-c", scripts.pop(0)])
    return scripts


def in_a_new_process(model):
    load_graph.cache_clear()
    return model.load_quickly()


def assert_same_tokens(model, shapes):
    import torch

    quick, reference = model.load_quickly(), model.load()
    photo = Image.fromarray(skimage.data.astronaut())
    pictures = [quick.fit(photo.resize((int(200 * side), int(200 / side)))) for side in np.geomspace(1 / 8, 8, shapes)]
    with ThreadPoolExecutor(6) as pool:
        tokens = [own for (own,) in pool.map(quick.tokens, ([picture] for picture in pictures))]
    # PyTorch uses bfloat16 where the machine has it.
    tolerance = 1e-3 if next(reference._module.parameters()).dtype == torch.float32 else 0.1
    assert isinstance(quick, Graph)
    for own, expected in zip(tokens, reference.tokens(pictures), strict=True):
        for part, expected_part in zip(own, expected, strict=True):
            assert np.linalg.norm(part - expected_part) < tolerance * np.linalg.norm(expected_part)


def test_it_gives_the_models_tokens_in_any_shape_and_on_many_threads(model):
    assert_same_tokens(model, 101)


@pytest.mark.slow
def test_so_does_that_of_the_real_model():
    pytest.importorskip("transformers")
    assert_same_tokens(Model.find(DEFAULT_MODEL), 15)


@pytest.mark.slow
def test_indexing_converts_quietly_and_the_next_search_imports_no_pytorch(copied_index, material, tiny_model, cache):
    def run(*arguments):
        script = (
            "import sys, pathlib, resight.cli, resight.deep.graph as graph;"
            "graph.cache_folder = lambda: pathlib.Path(sys.argv[1]);"
            "resight.cli.main(sys.argv[2:]); print(*sys.modules)"
        )
        command = [sys.executable, "-c", script, cache, *arguments, "--index", copied_index.path]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    shutil.rmtree(cache)
    messages = run("index", material.collection, "--model", tiny_model).stderr.splitlines()
    assert (messages[0].split()[0], messages[-1]) == ("Compiling", "Gave learned vectors to 9 files.")
    assert len(messages) <= 4, messages
    answer, _, modules = run("search", material.absent.image, "--json").stdout.rstrip().rpartition("\n")
    expected = copied_index.search(material.absent.image)[0].score
    assert json.loads(answer)["hits"][0]["score"] == pytest.approx(expected, rel=1e-4)
    assert {"torch", "transformers", "huggingface_hub"}.isdisjoint(modules.split())


def flip_a_weight(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def expect_other_tokens(path):
    with np.load(path) as saved:
        parts = dict(saved)
    np.savez(path, **parts | {"expected": 1.01 * parts["expected"]})


@pytest.mark.parametrize(
    "spoil", [flip_a_weight, expect_other_tokens, os.unlink, *(partial(os.truncate, length=size) for size in (0, 9000))]
)
def test_a_damaged_copy_is_made_again_once(cache, model, conversions, spoil):
    spoil(cache / f"{model.checksum}.npz")
    assert [type(in_a_new_process(model)) for _ in range(2)] == [Graph, Graph]
    assert (conversions, list(cache.glob("*.txt"))) == ([], [])


def test_a_failure_is_noted_quietly_and_not_repeated_by_each_search(cache, model, conversions, capfd):
    shutil.rmtree(cache)
    conversions.insert(0, "raise ValueError('an unknown layer')")
    assert [in_a_new_process(model) for _ in range(2)] == [model.load()] * 2
    (note,) = cache.iterdir()
    assert (len(conversions), "an unknown layer" in note.read_text(), capfd.readouterr().err) == (1, True, "")


def test_an_interrupted_conversion_is_tried_again(cache, model, conversions):
    shutil.rmtree(cache)
    with patch("subprocess.run", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        conversions.insert(0, "")
        in_a_new_process(model)
    assert isinstance(in_a_new_process(model), Graph)


def test_without_a_cache_the_model_itself_is_used(cache, model, conversions):
    shutil.rmtree(cache)
    cache.write_text("not a folder")
    assert (in_a_new_process(model), len(conversions)) == (model.load(), 1)
