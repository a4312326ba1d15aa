"""The inverted file of the papers' methods, in which the frames of a shot are pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resight.arrays import Array, Bytes, Floats, Ints
from resight.features import chog
from resight.features.describer import as_int8
from resight.method import Method
from resight.store.segment import Segment


class Payload(NamedTuple):
    """What postings hold besides their passages. It is stored in this order, each only if the method has it."""

    signatures: Array  # uint64, or empty
    weights: Floats
    raw: Bytes  # (postings, width): see `raw_vectors`


def pack_payload(method: Method, signatures: Array, weights: Floats, vectors: Array) -> Bytes:
    columns = [np.empty((len(weights), 0), np.uint8)]
    if method.signatures:
        columns.append(signatures.astype("<u8")[:, None].view(np.uint8))
    if method.stored_assignment != "hard":
        columns.append(np.rint(255 * weights).astype(np.uint8)[:, None])
    if method.raw and method.descriptor == "chog":
        codes = chog.encode_chog(vectors.reshape(-1, chog.DIMENSIONS))
        columns.append(codes.reshape(-1, method.dimensions // chog.DIMENSIONS * chog.CELLS))
    elif method.raw:
        columns.append(vectors.view(np.uint8))
    return np.hstack(columns)


def unpack_payload(method: Method, payload: Bytes) -> Payload:
    is_soft = method.stored_assignment != "hard"
    signatures, weights, raw = np.split(payload, np.cumsum([8 * method.signatures, is_soft]), axis=1)
    shares = weights.ravel() / np.float32(255) if is_soft else np.ones(len(payload), np.float32)
    return Payload(signatures.flatten().view("<u8"), np.asarray(shares, np.float32), raw.copy())


def raw_vectors(method: Method, raw: Bytes) -> Array:
    """int8, as they were described."""
    if method.descriptor == "chog":
        return as_int8(chog.decode_chog(raw.reshape(-1, chog.CELLS))).reshape(-1, method.dimensions)
    return raw.view(np.int8)


@dataclass(frozen=True)
class Postings:
    """Those of live shots, from all segments, ordered by word and then by shot."""

    starts: Array  # (words + 1,)
    shots: Ints
    signatures: Array
    weights: Floats
    raw: Bytes
    shot_count: int

    @classmethod
    def pool(cls, method: Method, segments: Sequence[Segment], shots: Array, word_count: int) -> Postings:
        """`shots` numbers the shot of each passage from 0, and is negative for one that is not live."""
        keys, payloads, first = [np.empty(0, np.int64)], [], 0
        for segment in segments:
            own = shots[first : first + len(segment)][segment.posting_passages()]
            words = np.repeat(np.arange(word_count), np.diff(segment["list_starts"]))
            keys.append((words << 32 | own)[own >= 0])
            payloads.append(segment["signatures"][own >= 0])
            first += len(segment)
        joined = np.concatenate(keys)
        order = np.argsort(joined, kind="stable")
        joined = joined[order]
        payload = unpack_payload(method, np.concatenate(payloads or [np.empty((0, 0), np.uint8)])[order])
        starts = np.searchsorted(joined, np.arange(word_count + 1) << 32)
        return cls(starts, (joined & 0xFFFFFFFF).astype(np.int32), *payload, int(shots.max(initial=-1)) + 1)

    def of_words(self, first: int, end: int) -> Postings:
        """With all other words' lists empty."""
        own = slice(self.starts[first], self.starts[end])
        starts = np.clip(self.starts, own.start, own.stop) - own.start
        return Postings(
            starts, self.shots[own], self.signatures[own], self.weights[own], self.raw[own], self.shot_count
        )
