import json
import shutil
from unittest.mock import patch

import pytest

from resight import Index
from resight.demo import make_material


@pytest.fixture(scope="package", autouse=True)
def model_cache(tmp_path_factory):
    """Keeps the tests' models out of the user's cache."""
    folder = tmp_path_factory.mktemp("cache") / "models"
    with patch("resight.deep.graph.cache_folder", lambda: folder):
        yield folder


@pytest.fixture(scope="package")
def material(tmp_path_factory):
    """The demo's photos and clip. The postcard is in five photos, and in the clip from 2 to 4 s and from 6 to 8 s."""
    return make_material(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="package")
def plain_index(material):
    with Index.open(material.collection.parent / "plain.index", create=True) as index:
        index.add(material.collection)
        yield index


@pytest.fixture
def copied_index(plain_index, tmp_path):
    with Index.open(shutil.copytree(plain_index.path, tmp_path / "copy.index")) as index:
        yield index


@pytest.fixture(scope="package")
def make_model():
    """Saves a real but tiny vision transformer with random weights."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

    def make(folder, seed=0, kind="Dinov2"):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 4, "image_size": 16}
        configuration = getattr(transformers, f"{kind}Config")(intermediate_size=32, **sizes)
        getattr(transformers, f"{kind}Model")(configuration).save_pretrained(folder)
        (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.2] * 3}))
        return folder

    return make


@pytest.fixture(scope="package")
def tiny_model(make_model, tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("model"))
