"""Running a vision transformer with PyTorch."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from logging import ERROR
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel
from transformers.utils import logging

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
        self._module = FromPixels(folder, precision).to(self._device).eval()
        self.patch_side = self._module.patch_side
        # An unsuitable model fails here, before an index takes it on.
        self.tokens([self.fit(Image.new("RGB", (3, 2)), 6)])

    def states(self, batch: Bytes) -> Floats:
        with torch.inference_mode(), _one_core():
            return np.asarray(self._module(torch.from_numpy(batch).to(self._device)).float().cpu())


class FromPixels(torch.nn.Module):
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
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(ERROR)
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]


@contextmanager
def _one_core() -> Iterator[None]:
    """A batch for each core wastes less than all cores on each batch."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
