import pytest

from resight import Index
from resight.demo import make_material


@pytest.fixture(scope="session")
def material(tmp_path_factory):
    """The demo's photos and clip. The postcard is in five photos, and in the clip from 2 to 4 s and from 6 to 8 s."""
    return make_material(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="session")
def demo_index(material):
    path = material.collection.parent / "demo.index"
    with Index.open(path, create=True) as index:
        index.add(material.collection)
    return path


@pytest.fixture
def search(command, demo_index):
    """`resight search` on the demo's index."""
    return lambda *arguments: command("search", "--index", demo_index, *arguments)


@pytest.fixture
def postcard(material):
    """The arguments that ask for the postcard."""
    return [material.present.image, "--box", ",".join(map(str, material.present.box))]
