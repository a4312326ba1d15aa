"""Imports point one way, and the light parts of the package stay light."""

import ast
import inspect
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from manual import DOCS

import resight

PACKAGE = Path(resight.__file__).parent
# From the top down. A part may import those below it, and those beside it unless that makes a cycle.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"__init__", "experiments", "server"},
    {"demo", "evaluation", "recognition"},
    {"index", "output"},
    {"cluster", "searchers"},
    {"search", "indexing"},
    {"deep", "features", "geometry", "media", "scoring", "store", "vocabulary"},
    {
        "arrays",
        "cores",
        "errors",
        "example",
        "hit",
        "intrinsics",
        "kernels",
        "method",
        "options",
        "release",
        "text_files",
        "timecodes",
    },
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}


def imported_names(source):
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{source} has a relative import, which this test would miss"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """For each part of the package, the other parts that it imports."""
    graph = {}
    for source in PACKAGE.rglob("*.py"):
        part = source.relative_to(PACKAGE).parts[0].removesuffix(".py")
        names = {name.split(".")[1] for name in imported_names(source) if name.startswith("resight.")}
        graph.setdefault(part, set()).update({name if name in DEPTH else "__init__" for name in names} - {part})
    return graph


def test_every_part_has_a_layer(imports):
    assert set(imports) == set(DEPTH)


def test_the_page_on_architecture_names_the_parts_from_the_top_down():
    layers = (DOCS / "architecture.md").read_text("utf-8").partition("## Layers")[2].partition("## Seams")[0]
    parts = [part for cell in re.findall(r"^\|[^|]*\|([^|]*)", layers, re.M) for part in re.findall(r"`(\w+)`", cell)]
    assert set(parts) == set(DEPTH) - {"__init__", "__main__"}
    assert parts == sorted(parts, key=DEPTH.get)


def test_no_part_imports_one_above_it(imports):
    assert [(part, used) for part in imports for used in imports[part] if DEPTH[used] < DEPTH[part]] == []


def test_parts_import_each_other_in_no_cycle(imports):
    assert set(TopologicalSorter(imports).static_order()) == set(imports)


def test_help_imports_nothing_heavy():
    script = "import sys, resight.cli; resight.cli.main(['search', '--help']); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "--box" in words
    assert {"numpy", "numba", "cv2", "av", "PIL", "rich"}.isdisjoint(words)


def test_help_shows_no_python_types(command):
    assert re.search(r"^  PATH +Folders or files", command("index", "--help").out, re.M)


def test_every_public_signature_can_be_read():
    public = [getattr(resight, name) for name in resight.__all__]
    classes = list(filter(inspect.isclass, public))
    methods = [method for own in classes for _, method in inspect.getmembers(own, inspect.isroutine)]
    functions = [own for own in public + methods if inspect.isfunction(own) or inspect.ismethod(own)]
    assert len(list(map(inspect.signature, functions))) > 50


def test_every_public_name_exists():
    assert [getattr(resight, name).__name__ for name in resight.__all__] == resight.__all__
    assert not hasattr(resight, "Indx")
