"""The format of a packet: an example's features in a few kilobytes. docs/packets.md has the layout.

The histogram of the tree's leaves is run-length coded. For each feature in the order of their words, it has the number
of leaves passed over since the last one, in a Rice code: the low bits as they are, and the rest in unary.
"""

import struct
import zlib
from dataclasses import dataclass

import cv2
import numpy as np

from resight.arrays import Array, Bytes, Doubles
from resight.errors import ExampleError
from resight.media.packets import MAGIC, MAX_BYTES
from resight.vocabulary.projection import DIMENSIONS

VERSION = 1
CELLS = 12
# Magic, version, the vocabulary's fingerprint, the number of features, the occupied cells, and the outline's corners.
_HEAD, _CHECKSUM = struct.Struct("<5sB8sH18s8H"), struct.Struct("<I")
_OUTLINE_STEPS = 2**16 - 1
_MIN_AREA = 1e-4
# The bits of each column of `Packet.fields`.
FIELDS = {"x": 7, "y": 7, "shape": 16, "variant": 2, "repeats": 2}


@dataclass(frozen=True)
class Packet:
    # (4, 2), clockwise. Its bounding box has a corner at (0, 0), and a longer side of 1.
    outline: Doubles
    # (CELLS, CELLS) by column and row of that box: where the picture has features, be they in the packet or not.
    occupied: Bytes
    words: Array  # (n,) ascending
    fields: Array  # (n, len(FIELDS))
    signatures: Bytes  # (n, DIMENSIONS) zeros and ones

    def to_bytes(self, fingerprint: bytes, word_count: int) -> bytes:
        runs, low = np.diff(self.words, prepend=0), _low_bits(len(self.words), word_count)
        columns = map(_bits, [runs, *self.fields.T], [low, *FIELDS.values()], strict=True)
        unary = np.zeros((runs >> low).sum() + len(runs), np.uint8)
        unary[np.cumsum((runs >> low) + 1) - 1] = 1
        corners = np.rint(self.outline * _OUTLINE_STEPS).astype(int).ravel().tolist()
        data = _HEAD.pack(MAGIC, VERSION, fingerprint, len(runs), np.packbits(self.occupied).tobytes(), *corners)
        data += np.packbits(np.concatenate([np.hstack([*columns, self.signatures]).ravel(), unary])).tobytes()
        return data + _CHECKSUM.pack(zlib.crc32(data))

    @classmethod
    def from_bytes(cls, data: bytes, fingerprint: bytes, word_count: int, name: str) -> Packet:
        """Whatever the bytes, this either refuses them or gives values that kernels can trust."""
        if not data.startswith(MAGIC):
            raise ExampleError(
                f"{name} is not a packet: make one with `resight encode`, and send it as binary; or name a picture"
            )
        damaged = ExampleError(f"{name} is damaged or incomplete: send or encode it again")
        body, checksum = data[: -_CHECKSUM.size], data[-_CHECKSUM.size :]
        if len(body) < _HEAD.size or len(data) > MAX_BYTES or checksum != _CHECKSUM.pack(zlib.crc32(body)):
            raise damaged
        _, version, own_fingerprint, count, cells, *corners = _HEAD.unpack_from(body)
        if version != VERSION:
            raise ExampleError(f"{name} has the format {version}, not {VERSION}: encode it again with this release")
        if own_fingerprint != fingerprint:
            raise ExampleError(f"{name} was made for another vocabulary: encode the picture again with this index")

        bits, low = np.unpackbits(np.frombuffer(body, np.uint8, offset=_HEAD.size)), _low_bits(count, word_count)
        rows, unary = np.split(bits, [count * _row_bits(low)])
        ends, outline = np.flatnonzero(unary), np.reshape(corners, (4, 2)) / _OUTLINE_STEPS
        if not 0 < count == len(ends) or len(unary) - ends[-1] > 8 or not is_sound(outline) or not any(cells):
            raise damaged
        *columns, signatures = np.split(rows.reshape(count, -1), np.cumsum([low, *FIELDS.values()]), axis=1)
        lows, *fields = (column @ (1 << np.arange(column.shape[1])) for column in columns)
        words = np.cumsum((np.diff(ends, prepend=-1) - 1) << low | lows)
        if words[-1] >= word_count:
            raise damaged
        occupied = np.unpackbits(np.frombuffer(cells, np.uint8)).reshape(CELLS, CELLS)
        return cls(outline, occupied, words, np.column_stack(fields), signatures)


def capacity(size: int, word_count: int) -> int:
    """How many features fit into so many bytes, whatever their words."""
    room = 8 * (size - _HEAD.size - _CHECKSUM.size)
    count = room // _row_bits(0)
    while count * (_row_bits(low := _low_bits(count, word_count)) + 1) + (word_count >> low) > room:
        count -= 1
    return count


def is_sound(outline: Doubles) -> bool:
    """Clockwise, convex and no sliver."""
    corners = outline.astype(np.float32)
    return cv2.contourArea(corners, oriented=True) >= _MIN_AREA and cv2.isContourConvex(corners)


def _low_bits(count: int, word_count: int) -> int:
    """About those of the mean run."""
    return max((word_count // max(count, 1)).bit_length() - 1, 0)


def _row_bits(low: int) -> int:
    return low + sum(FIELDS.values()) + DIMENSIONS


def _bits(values: Array, width: int) -> Bytes:
    return np.asarray(values[:, None] >> np.arange(width) & 1, np.uint8)
