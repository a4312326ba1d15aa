"""A cached ONNX copy of a small model, which OpenCV runs.

Importing PyTorch and Transformers takes five times as long as a whole search. The copy is ready in a tenth of that.
"""

import subprocess
from contextlib import suppress
from datetime import date
from functools import lru_cache
from pathlib import Path
from queue import LifoQueue

import cv2
import numpy as np
from platformdirs import user_cache_path

from resight.arrays import Bytes, Floats
from resight.cores import python_calling
from resight.deep.models import Model, require_extra, weight_bytes
from resight.deep.network import Network
from resight.kernels import tell_compiling

# A net serves one thread at a time, and takes three times its weights. So larger models stay with PyTorch.
_NETS, _MAX_WEIGHT_BYTES = 4, 128 * 2**20
_TOLERANCE = 1e-3  # of the largest state


class Graph(Network):
    def __init__(self, onnx: Bytes, patch_side: int, trial: Bytes, expected: Floats) -> None:
        """`expected` is what PyTorch makes of the batch `trial`."""
        self._onnx, self.patch_side = onnx, int(patch_side)
        self._nets: LifoQueue[cv2.dnn.Net | None] = LifoQueue()
        for _ in range(_NETS):
            self._nets.put(None)
        if not np.allclose(self.states(trial), expected, rtol=0, atol=_TOLERANCE * np.abs(expected).max()):
            raise ValueError("OpenCV's tokens differ from PyTorch's")

    def states(self, batch: Bytes) -> Floats:
        net = self._nets.get()
        try:
            net = net or cv2.dnn.readNetFromONNX(self._onnx)
            return np.concatenate([_forward(net, picture) for picture in batch])
        finally:
            self._nets.put(net)


def _forward(net: cv2.dnn.Net, picture: Bytes) -> Floats:
    net.setInput(picture[None].astype(np.float32))
    return np.array(net.forward(), np.float32)


def cache_folder() -> Path:
    return user_cache_path("resight") / "models"


@lru_cache(maxsize=1)
def load_graph(model: Model) -> Graph | None:
    """Made first, unless a sound one is cached. None if the model has to stay with PyTorch."""
    path = cache_folder() / f"{model.checksum}.npz"
    if graph := _read(path):
        return graph
    require_extra()
    source = model.folder()
    if weight_bytes(source) <= _MAX_WEIGHT_BYTES:
        with suppress(OSError):
            _convert(source, path)
    return _read(path)


def _read(path: Path) -> Graph | None:
    with suppress(Exception), np.load(path) as saved:  # The archive has checksums, and damage can raise anything.
        return Graph(**saved)
    return None


def _convert(source: Path, path: Path) -> None:
    """Raises while another process is converting, or if that failed today: not every search should wait for it."""
    path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)  # Users' previews are kept there too.
    path.parent.mkdir(exist_ok=True)
    note = path.with_suffix(f".{date.today()}.txt")
    log, has_failed = note.open("xb"), False
    try:
        with log:
            tell_compiling()
            command = [*python_calling("resight.deep.conversion", "main"), str(source), str(path)]
            has_failed = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode != 0
    finally:
        if not has_failed:
            note.unlink()
