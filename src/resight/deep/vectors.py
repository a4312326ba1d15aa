"""From a model's tokens to the few vectors that an index keeps, and that an example is searched with."""

from typing import NamedTuple

import numpy as np

from resight.arrays import Array, Bytes, Floats, unit

PATCHES = 165  # about as many as a picture is cut into; the time grows with them
_ACROSS, _DOWN = 4, 3  # the regions of a picture that lies on its longer side
VECTORS = 1 + _ACROSS * _DOWN


class Tokens(NamedTuple):
    summary: Floats  # (width,)
    patches: Floats  # (rows, columns, width)


class Look(NamedTuple):
    """An example as the model sees it, in two vectors of length 1."""

    summary: Floats
    # The mean of the patches that show the object, which is compared with regions.
    region: Floats

    @classmethod
    def of(cls, tokens: Tokens, mask: Bytes) -> Look:
        """The mask covers the same picture as the tokens, at any size."""
        rows, columns, _ = tokens.patches.shape
        shares = _averaged(mask != 0, rows, columns)
        return cls(unit(tokens.summary), unit(np.tensordot(shares, tokens.patches)))


def pack_vectors(tokens: Tokens) -> Bytes:
    """VECTORS rows of int8, flat: the summary, then the mean patch of each region. Only their directions count."""
    rows, columns, width = tokens.patches.shape
    regions = _averaged(tokens.patches, *((_DOWN, _ACROSS) if columns >= rows else (_ACROSS, _DOWN)))
    vectors = np.vstack([tokens.summary, regions.reshape(-1, width)])
    levels = np.asarray(np.rint(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)), np.int8)
    return levels.view(np.uint8).ravel()


def _averaged(grid: Array, rows: int, columns: int) -> Floats:
    """The means over the cells of another grid, whose edges may cut through this one's."""
    across = np.tensordot(_overlaps(grid.shape[1], columns), grid, (1, 1))
    return np.asarray(np.tensordot(_overlaps(grid.shape[0], rows), across, (1, 1)), np.float32)


def _overlaps(fine: int, coarse: int) -> Floats:
    edges, starts = np.linspace(0, fine, coarse + 1)[:, None], np.arange(fine)
    lengths = np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts)
    return np.asarray(np.maximum(lengths, 0) * coarse / fine, np.float32)
