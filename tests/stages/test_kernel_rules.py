import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest
import skimage.data
from PIL import Image

import resight
from resight import intrinsics

PACKAGE = Path(resight.__file__).parent


def test_kernels_use_nothing_from_other_files():
    """Numba would keep the cached kernel when that other file changes."""
    checked = 0
    for source in PACKAGE.rglob("*.py"):
        tree = ast.parse(source.read_bytes())
        imports = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module.startswith("resight")]
        foreign = {alias.name for node in imports for alias in node.names} - set(vars(intrinsics))
        for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
            if {ast.unparse(decorator) for decorator in function.decorator_list} & {"kernel", "leaf"}:
                names = [node for line in function.body for node in ast.walk(line) if isinstance(node, ast.Name)]
                used = {node.id for node in names} - {argument.arg for argument in function.args.args}
                assert not used & foreign, f"{source.name}: {function.name}"
                checked += 1
    assert checked > 30


@pytest.mark.slow
def test_kernels_stay_inside_their_arrays(tmp_path):
    tests = Path(__file__).parents[1]
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-qx", tests / "stages", tests / "search"]
    result = subprocess.run(command, env=checked, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_cached_kernels_load_without_scipy(tmp_path):
    Image.fromarray(skimage.data.camera()[::2, ::2]).save(tmp_path / "camera.png")
    script = "import sys, resight; assert resight.compare(*sys.argv[1:] * 2).verified; print(*sys.modules)"
    for _ in ("compile", "load"):
        modules = subprocess.check_output([sys.executable, "-c", script, tmp_path / "camera.png"], text=True).split()
    assert "scipy.linalg" not in modules
