"""The scan and the matching of one passage, against plain NumPy."""

import numpy as np
import pytest
import skimage.data

from resight import Detail, Kind
from resight.features.extraction import extract
from resight.indexing.encoder import Encoder
from resight.media.picture import Picture
from resight.scoring import matching, scan
from resight.scoring.matching import Stored
from resight.scoring.query import Query
from resight.scoring.tags import tag_variants
from resight.store.segment import Segment
from resight.vocabulary.projection import LENGTH, SIGNS
from resight.vocabulary.tree import Vocabulary

CAMERA = skimage.data.camera()


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary.default()


@pytest.fixture(scope="module")
def encoded(vocabulary):
    """The features and the passage of each of six pictures. The first four show the query."""
    encoder, part = Encoder(vocabulary, Detail.NORMAL), CAMERA[50:300, 100:380]
    pictures = [part, np.rot90(part), part[:, ::-1], 255 - part, skimage.data.coins(), skimage.data.text()]
    thumbnail = np.zeros((8, 8, 3), np.uint8)
    features = [encoder.describe(Picture(grey.copy(), thumbnail, *grey.shape[::-1]), Kind.PHOTO) for grey in pictures]
    return features, [encoder.encode([own], [0.0]) for own in features]


@pytest.fixture(scope="module")
def query(vocabulary):
    features = extract(CAMERA[60:280, 120:360].copy(), 150)
    return Query.prepare(vocabulary, features.regions, vocabulary.projection.apply(features.descriptors))


def plain_matches(query, passage, max_distance):
    """Feature, rank, track, Hamming distance and tag of every match."""
    features, ranks, tracks = np.nonzero(query.probes.words[..., None] == passage.words)
    differing = (query.probes.signatures[features, ranks] ^ passage.signatures[tracks]).view(np.uint8)
    distances = np.bitwise_count(differing[:, :-1]).sum(axis=1, dtype=int)
    tags = differing[:, -1].astype(int) ^ query.probes.variants[features, ranks]
    return [column[distances <= max_distance] for column in (features, ranks, tracks, distances, tags)]


def plain_scan(query, passages):
    matches = [plain_matches(query, passage, scan.MAX_DISTANCE) for passage in passages]
    closeness = [np.exp(-((distances / scan.WIDTH) ** 2)) for _, _, _, distances, _ in matches]
    masses = sum(
        np.bincount(own[0], near, len(query.probes.poses)) for own, near in zip(matches, closeness, strict=True)
    )
    frequencies = sum(np.isin(query.probes.words, passage.words).astype(int) for passage in passages)
    probe_weights = scan.weigh_probes(query.probes, frequencies, masses, len(passages))
    scores = []
    for passage, (features, ranks, tracks, _, tags), near in zip(passages, matches, closeness, strict=True):
        near, tracks = near**1.5, (passage.signatures[tracks, 0] % 4093).astype(int)
        weights = probe_weights[features, ranks] * near**2
        weights /= np.sqrt(np.bincount(features, near)[features] * np.bincount(tracks, near)[tracks])
        variants, (angles, scales) = tags & 3, query.probes.poses[features].T
        turns = (tags >> 2 & 7) + np.where(variants & 1, angles + 4, -angles) + 4 * (variants >> 1)
        cells = np.zeros((4, 8, 8))
        np.add.at(
            cells, (variants, np.floor(turns).astype(int) % 8, np.floor((tags >> 5) - scales).astype(int) % 8), weights
        )
        cells += np.roll(cells, 1, axis=1)
        cells += np.roll(cells, 1, axis=2)
        scores.append((cells * scan.POSE_PRIOR[..., None]).max() / scan.norms(len(passage.words)))
    return scores


def test_the_scan_equals_its_formula(vocabulary, encoded, query):
    passages = encoded[1]
    scores = scan.scan([Segment.build(passages, vocabulary.word_count)], np.ones(6, bool), query.probes)
    assert scores == pytest.approx(plain_scan(query, passages), rel=1e-3)
    assert scores[:4].min() > 5 * scores[4:].max()


def test_segments_and_deleted_passages_change_no_score(vocabulary, encoded, query):
    passages, words = encoded[1], vocabulary.word_count
    whole = scan.scan([Segment.build(passages, words)], np.ones(6, bool), query.probes)
    segments = [Segment.build(passages[:2] + passages[:1], words), Segment.build(passages[2:], words)]
    parted = scan.scan(segments, np.arange(7) != 2, query.probes)
    assert parted.tolist() == [*whole[:2], 0, *whole[2:]]


@pytest.mark.parametrize("copies", [1, 40])
def test_a_passage_is_read_back_from_the_inverted_file(vocabulary, encoded, copies):
    passages = encoded[1] * copies  # long lists are searched in another way than short ones
    segment = Segment.build(passages, vocabulary.word_count)
    for number in (0, len(passages) // 2, len(passages) - 1):
        assert (Stored.read(segment, number).signatures == passages[number].signatures).all()


def rebuilt(vocabulary, stored):
    """Each track's vector, in the variant that its picture shows."""
    bits = np.unpackbits(stored.signatures.view(np.uint8), axis=1, bitorder="little").astype(float)
    vectors = (vocabulary.word_centres[stored.words] + matching.STEP * (2 * bits - 1)) * SIGNS[
        tag_variants(stored.signatures)
    ]
    return LENGTH * vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_rebuilt_vectors_resemble_the_originals(vocabulary, encoded):
    stored = Stored.read(Segment.build(encoded[1], vocabulary.word_count), 0)
    assert np.mean((rebuilt(vocabulary, stored) @ encoded[0][0].vectors.T).max(axis=1)) > 0.85 * LENGTH**2


@pytest.mark.parametrize(("number", "variant"), [(0, 0), (1, 0), (2, 1), (3, 2)])
def test_matches_and_their_cosines_equal_plain_ones(vocabulary, encoded, query, number, variant):
    stored = Stored.read(Segment.build(encoded[1], vocabulary.word_count), number)
    matches = matching.word_matches(query, stored)
    features, _, tracks, _, tags = plain_matches(query, encoded[1][number], matching.MAX_DISTANCE)
    assert sorted(matches.tolist()) == sorted(np.column_stack([features, tracks, tags & 3]).tolist())
    assert np.bincount(matches[:, 2]).argmax() == variant

    vectors = query.forms[4 * matches[:, 0]] * SIGNS[matches[:, 2]].astype(float)
    expected = (vectors * rebuilt(vocabulary, stored)[matches[:, 1]]).sum(axis=1) / LENGTH**2
    assert matching.cosines(query, stored, matches) == pytest.approx(expected, abs=1e-3)
