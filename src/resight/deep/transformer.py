"""Running a vision transformer with PyTorch, and exporting it."""

import inspect
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel
from transformers.utils import logging as their_logging

from resight.arrays import Bytes, Floats
from resight.deep.models import PREPROCESSING, Model, first_sentence
from resight.deep.network import Network
from resight.errors import InputError


@lru_cache(maxsize=1)
def load_transformer(model: Model) -> Transformer:
    """Kept, since an index gets a new searcher with every commit."""
    folder = model.folder()
    try:
        return Transformer(folder)
    except Exception as error:  # An unsuitable model can fail in any way.
        raise InputError(
            f"the model {model.name} cannot be used ({first_sentence(error)}); choose a vision transformer like DINOv2"
        ) from error


class Transformer(Network):
    """On a processor each call takes one core."""

    def __init__(self, folder: Path) -> None:
        self._device, precision = _fastest_arithmetic()
        self.batch_size = 4 if self._device.type == "cpu" else 32
        self._module = _FromPixels(folder, precision).to(self._device).eval()
        self.patch_side = self._module.patch_side
        # An unsuitable model fails here, before an index takes it on.
        self.tokens([self.fit(Image.new("RGB", (3, 2)), 6)])

    def states(self, batch: Bytes) -> Floats:
        with torch.inference_mode(), _one_core():
            return np.asarray(self._module(torch.from_numpy(batch).to(self._device)).float().cpu())


def export(folder: Path) -> dict[str, Any]:
    """The arguments of a `Graph`, which takes one picture of any size."""
    module = _FromPixels(folder, torch.float32).eval()
    side, rng = module.patch_side, np.random.default_rng(0)
    traced, trial = (rng.integers(0, 256, (1, rows * side, (rows + 1) * side, 3), np.uint8) for rows in (5, 2))
    any_size = {1: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC}
    with _quiet(), torch.no_grad():
        expected = module(torch.from_numpy(trial)).numpy()
        program: Any = torch.onnx.export(
            module, (torch.from_numpy(traced).float(),), dynamo=True, dynamic_shapes=(any_size,), verbose=False
        )
    onnx = np.frombuffer(program.model_proto.SerializeToString(), np.uint8)
    return {"onnx": onnx, "patch_side": side, "trial": trial, "expected": expected}


class _FromPixels(torch.nn.Module):
    """The model, behind the preprocessing that it was trained with."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, folder: Path, precision: torch.dtype) -> None:
        super().__init__()
        self.model, self._precision = _read_module(folder).to(precision), precision
        self.patch_side = int(self.model.config.patch_size)
        # DINOv2 takes any size by itself, and ViT has to be told.
        resizes = "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if resizes else {}
        preprocessing = json.loads((folder / PREPROCESSING).read_bytes())
        self.register_buffer("mean", 255 * torch.tensor(preprocessing["image_mean"]))
        self.register_buffer("spread", 255 * torch.tensor(preprocessing["image_std"]))

    def forward(self, batch: torch.Tensor) -> Any:
        pixels = ((batch - self.mean) / self.spread).permute(0, 3, 1, 2).to(self._precision)
        return self.model(pixel_values=pixels, **self._options).last_hidden_state


def _fastest_arithmetic() -> tuple[torch.device, torch.dtype]:
    """Emulated bfloat16 is slower than float32, and int8 costs accuracy."""
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if is_native else torch.float32
    if torch.backends.mps.is_available():
        return torch.device("mps"), torch.float32
    return torch.device("cpu"), torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def _read_module(folder: Path) -> Any:
    with _quiet():
        module, loading = AutoModel.from_pretrained(
            folder, trust_remote_code=False, use_safetensors=True, local_files_only=True, output_loading_info=True
        )
    # Transformers fills in what is missing with random numbers. Only the pooler goes unused.
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"its weights lack {missing[0]}")
    return module


@contextmanager
def _quiet() -> Iterator[None]:
    disabled, has_bars = logging.root.manager.disable, their_logging.is_progress_bar_enabled()
    logging.disable(logging.WARNING)
    their_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
        if has_bars:
            their_logging.enable_progress_bar()  # type: ignore[no-untyped-call]


@contextmanager
def _one_core() -> Iterator[None]:
    """A batch for each core wastes less than all cores on each batch."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
