"""The cached copy of a model, with which a search does without PyTorch."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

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
def exports(cache, model, monkeypatch):
    """Stands in for the slow export: each takes the next of this list, which holds one sound result."""
    with np.load(cache / f"{model.checksum}.npz") as saved:
        outcomes = [dict(saved)]

    def export(_):
        if isinstance(outcome := outcomes.pop(0), BaseException):
            raise outcome
        return outcome

    monkeypatch.setattr("resight.deep.transformer.export", export)
    return outcomes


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
def test_the_search_after_indexing_imports_no_pytorch(copied_index, material, tiny_model, cache):
    shutil.rmtree(cache)
    copied_index.embed(tiny_model)
    script = (
        "import sys, pathlib, resight, resight.deep.graph as graph;"
        "graph.cache_folder = lambda: pathlib.Path(sys.argv[3]);"
        "print(resight.Index.open(sys.argv[1]).search(sys.argv[2])[0].score, *sys.modules)"
    )
    command = [sys.executable, "-c", script, copied_index.path, material.absent.image, cache]
    score, *modules = subprocess.check_output(command, text=True).split()
    assert float(score) == pytest.approx(copied_index.search(material.absent.image)[0].score, rel=1e-4)
    assert {"torch", "transformers", "huggingface_hub"}.isdisjoint(modules)


def flip_a_weight(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    "spoil", [flip_a_weight, os.unlink, lambda path: os.truncate(path, 0), lambda path: os.truncate(path, 9000)]
)
def test_a_damaged_copy_is_made_again_once(cache, model, exports, spoil):
    spoil(cache / f"{model.checksum}.npz")
    assert [type(in_a_new_process(model)) for _ in range(2)] == [Graph, Graph]
    assert (exports, list(cache.glob("*.txt"))) == ([], [])


def test_a_copy_that_gives_other_tokens_is_neither_used_nor_tried_by_each_search(cache, model, exports):
    shutil.rmtree(cache)
    exports.insert(0, exports[0] | {"expected": 1.01 * exports[0]["expected"]})
    assert [in_a_new_process(model) for _ in range(2)] == [model.load()] * 2
    (note,) = cache.iterdir()
    assert (len(exports), "differ" in note.read_text()) == (1, True)


def test_an_interrupted_conversion_is_tried_again(cache, model, exports):
    shutil.rmtree(cache)
    exports.insert(0, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        in_a_new_process(model)
    assert isinstance(in_a_new_process(model), Graph)


def test_without_a_cache_the_model_itself_is_used(cache, model, exports):
    shutil.rmtree(cache)
    cache.write_text("not a folder")
    assert (in_a_new_process(model), len(exports)) == (model.load(), 1)
