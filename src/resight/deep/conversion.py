"""The program that makes a model's `Graph`.

It has a process of its own, since the exporter and OpenCV print warnings, and OpenCV may crash on an unusual graph.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

from resight.deep.graph import Graph
from resight.deep.transformer import FromPixels


def main() -> None:
    source, destination = map(Path, sys.argv[1:])
    parts = _exported(FromPixels(source, torch.float32).eval())
    Graph(**parts)  # which raises unless OpenCV gets the trial right
    np.savez(destination, **parts)


def _exported(module: FromPixels) -> dict[str, Any]:
    side, rng = module.patch_side, np.random.default_rng(0)
    traced, trial = (rng.integers(0, 256, (1, rows * side, (rows + 1) * side, 3), np.uint8) for rows in (5, 2))
    any_size = {1: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC}
    with torch.no_grad():
        expected = module(torch.from_numpy(trial)).numpy()
        program: Any = torch.onnx.export(module, (torch.from_numpy(traced).float(),), dynamic_shapes=(any_size,))
    onnx = np.frombuffer(program.model_proto.SerializeToString(), np.uint8)
    return {"onnx": onnx, "patch_side": side, "trial": trial, "expected": expected}
