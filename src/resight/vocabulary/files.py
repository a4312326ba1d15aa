"""A vocabulary's file: named arrays in a ZIP, as NumPy writes it."""

import io
from functools import cache
from importlib import resources

import numpy as np

from resight.arrays import Array


def pack_arrays(arrays: dict[str, Array]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_arrays(data: bytes) -> dict[str, Array]:
    """Raises ValueError for any damage."""
    try:
        return dict(np.lib.npyio.NpzFile(io.BytesIO(data)))
    # A damaged header can claim an encryption or any compression, and each has errors of its own.
    except Exception as error:
        raise ValueError("it is no sound ZIP of arrays") from error


@cache
def default_bytes() -> bytes:
    """The file that is shipped."""
    return resources.files("resight.vocabulary").joinpath("default.vocabulary").read_bytes()


def are_same(first: bytes, second: bytes) -> bool:
    """By their arrays, since the headers of a ZIP differ between releases of Python, and between systems."""
    if first == second or not (first and second):
        return first == second
    own, other = unpack_arrays(first), unpack_arrays(second)
    return own.keys() == other.keys() and all(np.array_equal(own[name], other[name]) for name in own)
