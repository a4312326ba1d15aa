"""From an example to a packet, and from a packet to the view that is searched with.

A feature's vector is rebuilt as a stored one is: its word's centre plus a fixed step along each signature bit. From
there on a packet is scanned and verified like any picture.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from xxhash import xxh3_64_digest

from resight.arrays import Array
from resight.errors import ExampleError, UsageError
from resight.example import Example
from resight.features.colour import NO_COLOURS
from resight.features.packing import pack_tracks, unpack_tracks
from resight.geometry.layout import Layout
from resight.media.packets import MAX_BYTES, MIN_BYTES, packet_bytes
from resight.scoring.matching import rebuilt_vectors, signature_bits
from resight.scoring.query import Query
from resight.search.default_matcher import DefaultMatcher, require_default
from resight.search.matcher import Matcher
from resight.search.packet import CELLS, FIELDS, Packet, capacity, is_sound
from resight.search.views import View, example_views
from resight.vocabulary.files import are_same, default_bytes

_PLACES = 2 ** FIELDS["x"]
# A few features cannot show what the whole picture repeats, so the packet says it.
_UNIQUENESS = np.array([1, 0.5, 0.2, 0.05], np.float32)
_CENTRE_PULL, _SPREAD = 2.0, 0.2


def encode(matcher: Matcher[Any], example: Example, max_bytes: int) -> bytes:
    if not MIN_BYTES <= max_bytes <= MAX_BYTES:
        raise UsageError(f"a packet cannot have {max_bytes:,} bytes: give from {MIN_BYTES} to {MAX_BYTES:,}")
    own = require_default(matcher, "a packet")
    return encode_view(own, example_views(own.vocabulary, [example])[0], max_bytes)


def encode_view(matcher: DefaultMatcher, view: View, max_bytes: int) -> bytes:
    layout, probes, word_count = view.layout, view.query.probes, matcher.vocabulary.word_count
    chosen = _best_first(view)[: capacity(max_bytes, word_count)]
    chosen = chosen[np.argsort(probes.words[chosen, 0], kind="stable")]
    corner, extent = layout.outline.min(axis=0), np.ptp(layout.outline, axis=0)
    outline, regions = (layout.outline - corner) / extent.max(), layout.regions[chosen]
    if not is_sound(outline):
        raise ExampleError("the region is too thin for a packet: choose a wider one, or search with the picture")
    places = np.clip((layout.regions[:, :2] - corner) / extent, 0, 0.999)
    occupied = np.zeros((CELLS, CELLS), np.uint8)
    occupied[tuple((CELLS * places).astype(int).T)] = 1
    shapes = pack_tracks(regions / np.float32(extent.max()), np.ones(len(chosen), np.uint8))[:, 3:5] @ [1, 256]
    repeats = np.abs(np.log(view.query.uniqueness[chosen, None] / _UNIQUENESS)).argmin(axis=1)
    fields = np.column_stack([_PLACES * places[chosen], shapes, probes.variants[chosen, 0], repeats]).astype(np.int64)
    signatures = signature_bits(probes.signatures[chosen, 0])
    packet = Packet(outline, occupied, probes.words[chosen, 0], fields, signatures)
    return packet.to_bytes(_fingerprint(matcher), word_count)


def packet_view(matcher: Matcher[Any], example: Example) -> View:
    if example.box is not None or example.mask is not None or example.time:
        raise UsageError(f"{example.name} is a packet, whose region is fixed: give a box, mask or time when encoding")
    own = require_default(matcher, "a packet")
    vocabulary = own.vocabulary
    packet = Packet.from_bytes(packet_bytes(example), _fingerprint(own), vocabulary.word_count, example.name)
    x, y, shapes, variants, repeats = packet.fields.T
    tracks = np.zeros((len(x), 6), np.uint8)
    tracks[:, 3], tracks[:, 4] = shapes & 255, shapes >> 8
    corner, extent = packet.outline.min(axis=0), np.ptp(packet.outline, axis=0)
    places = corner + (np.column_stack([x, y]) + 0.5) / _PLACES * extent
    regions = np.hstack([places, unpack_tracks(tracks, np.empty((0, 3), np.uint8), 1)[0]], dtype=np.float32)
    layout, order = Layout.arrange(regions, packet.outline)
    # A match must cover enough of the whole region, and not only of what the packet kept.
    cells = corner + (np.argwhere(packet.occupied) + 0.5) / CELLS * extent
    layout = replace(layout, sites=Layout.arrange(np.pad(cells, ((0, 0), (0, 4))), packet.outline)[0].sites)

    vectors = rebuilt_vectors(vocabulary, packet.words, packet.signatures, variants)
    query = Query.prepare(vocabulary, layout.regions, vectors[order])
    query = replace(query, uniqueness=np.minimum(query.uniqueness, _UNIQUENESS[repeats[order]]))
    return View(layout, 1, query, NO_COLOURS, 0.0, None)


def _best_first(view: View) -> Array:
    """Features that are not repeated, and near the middle. Preferring coarse ones did far worse: they see too much."""
    off_centre = (view.layout.regions[:, :2] ** 2).sum(axis=1)
    luck = np.random.default_rng(0).normal(0, _SPREAD, len(off_centre))
    return np.argsort(_CENTRE_PULL * off_centre - np.log(view.query.uniqueness) + luck, kind="stable")


def _fingerprint(matcher: DefaultMatcher) -> bytes:
    """Of all that gives words and signatures their meaning."""
    return _digest(matcher.snapshot.vocabulary_bytes, matcher.snapshot.settings.features_version)


@lru_cache(1)
def _digest(vocabulary: bytes, features_version: int) -> bytes:
    """Up to release 0.2.0, an index got the default as its Python packed it."""
    file = default_bytes() if are_same(vocabulary, default_bytes()) else vocabulary
    return xxh3_64_digest(file, seed=features_version)
