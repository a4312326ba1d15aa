"""Where the benchmark's data, tools and cache are."""

import importlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from platformdirs import user_cache_path

REPOSITORY = Path(__file__).resolve().parents[1]
DATA = REPOSITORY.parent / "shared" / "data"
TOOLS = REPOSITORY.parent / "shared" / "tools"
CACHE = user_cache_path("resight-benchmarks")


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The cache's file or folder `name`, which `make` writes if it is missing. An interrupted `make` leaves nothing."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            make(Path(scratch) / name)
            (Path(scratch) / name).rename(path)
    return path


def tool(name: str) -> ModuleType:
    """A module of ../shared/tools, which judge results independently of the product."""
    if str(TOOLS) not in sys.path:
        sys.path.append(str(TOOLS))
    return importlib.import_module(name)
