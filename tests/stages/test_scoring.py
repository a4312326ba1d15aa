"""The scan and the matching of one passage, against plain NumPy."""

import numpy as np
import pytest
import skimage.data

from resight import Detail, Kind
from resight.features.extraction import extract
from resight.indexing.encoder import Encoder
from resight.media.picture import Picture
from resight.scoring import matching, scan, voting
from resight.scoring.lists import Lists
from resight.scoring.matching import Stored
from resight.scoring.query import Query
from resight.scoring.shard import LocalShard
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
    matches = [plain_matches(query, passage, voting.MAX_DISTANCE) for passage in passages]
    closeness = [np.exp(-((distances / voting.WIDTH) ** 2)) for _, _, _, distances, _ in matches]
    masses = sum(
        np.bincount(own[0], near, len(query.probes.poses)) for own, near in zip(matches, closeness, strict=True)
    )
    frequencies = sum(np.isin(query.probes.words, passage.words).astype(int) for passage in passages)
    probe_weights = (
        query.probes.weights * np.log(1 + len(passages) / (1 + frequencies)) / np.sqrt(masses + 0.05)[:, None]
    )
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
        scores.append((cells * voting.POSE_PRIOR[..., None]).max() / voting.norms(len(passage.words)))
    return scores


def scanned(segments, live, probes, allowed=None):
    tiebreak = np.cumsum(live)
    scanner = scan.Scanner(LocalShard(segments, live, segments[0].word_count), live.sum(), tiebreak)
    return scanner.scan(probes, live if allowed is None else allowed)


def test_the_scan_equals_its_formula(vocabulary, encoded, query):
    passages = encoded[1]
    scores = scanned([Segment.build(passages, vocabulary.word_count)], np.ones(6, bool), query.probes)
    assert scores == pytest.approx(plain_scan(query, passages), rel=1e-3)
    assert scores[:4].min() > 5 * scores[4:].max()


def test_segments_and_deleted_passages_change_no_score(vocabulary, encoded, query):
    passages, words = encoded[1], vocabulary.word_count
    whole = scanned([Segment.build(passages, words)], np.ones(6, bool), query.probes)
    segments = [Segment.build(passages[:2] + passages[:1], words), Segment.build(passages[2:], words)]
    parted = scanned(segments, np.arange(7) != 2, query.probes)
    assert parted.tolist() == [*whole[:2], 0, *whole[2:]]


def test_two_passes_give_the_shortlist_its_exact_scores_however_it_is_split(vocabulary, encoded, query, monkeypatch):
    passages, words = [encoded[1][4 + number % 2] for number in range(600)], vocabulary.word_count
    shown = [3, 255, 256, 599]
    for number, passage in zip(shown, encoded[1], strict=False):
        passages[number] = passage
    live = np.arange(600) != 300
    exact = scanned([Segment.build(passages, words)], live, query.probes)
    monkeypatch.setattr(scan, "SMALL", 100)
    monkeypatch.setattr(scan, "_LISTS_PER_PROBE", 10**6)
    monkeypatch.setattr(scan, "_USUAL_PROBES", 1)
    whole = scanned([Segment.build(passages, words)], live, query.probes)
    parts = [Segment.build(passages[start:end], words) for start, end in ((0, 1), (1, 290), (290, 600))]
    assert scanned(parts, live, query.probes).tolist() == whole.tolist()
    # The shortlist has 2 √599 = 49, and the others follow it.
    assert whole[shown].tolist() == exact[shown].tolist() and np.sum(whole == exact) >= 49 and whole[300] == 0
    assert sorted(np.argsort(-whole)[:4]) == shown and np.array_equal(whole > 0, exact > 0)
    # The shortlist is drawn from the part that is searched.
    few = np.arange(600) > 590
    assert scanned(parts, live, query.probes, few).tolist() == (exact * few).tolist()


def test_the_commonest_words_are_left_out_of_a_large_scan(vocabulary, encoded, query, monkeypatch):
    passages = [*encoded[1][:1], *encoded[1][4:] * 100]
    shard = LocalShard([Segment.build(passages, vocabulary.word_count)], np.ones(201, bool), vocabulary.word_count)
    looked_up, survey = [], shard.survey
    monkeypatch.setattr(shard, "survey", lambda lookup, gains: looked_up.append(lookup.words) or survey(lookup, gains))
    monkeypatch.setattr(scan, "SMALL", 100)
    assert scan.Scanner(shard, 201, np.arange(201)).scan(query.probes, np.ones(201, bool)).argmax() == 0
    frequencies = shard.frequencies()
    assert (
        frequencies[looked_up[0]].sum()
        <= 0.75 * query.probes.words.size * frequencies.mean()
        < frequencies[query.probes.words].sum()
    )
    assert set(looked_up[0]) >= set(query.probes.words[:, 0][frequencies[query.probes.words[:, 0]] == 1])


@pytest.mark.parametrize("seed", range(4))
def test_kernels_stay_inside_their_arrays_whatever_the_coded_ids_are(vocabulary, encoded, query, monkeypatch, seed):
    rng, columns = np.random.default_rng(seed), dict(Segment.build(encoded[1] * 50, vocabulary.word_count).raw)
    for name in ("passage_highs", "word_highs"):
        garbage = rng.integers(2**64, size=len(columns[name]), dtype=np.uint64)
        columns[name] = [garbage, garbage & garbage >> 1 & garbage >> 2, garbage * 0, ~(garbage * 0)][seed]
    for small in (100, 1000):
        monkeypatch.setattr(scan, "SMALL", small)
        assert scanned([Segment(columns)], np.ones(300, bool), query.probes).shape == (300,)
    assert LocalShard([Segment(columns)], np.zeros(300, bool), vocabulary.word_count).frequencies().any()
    with pytest.raises(ValueError, match="checksum"):
        Stored.read(Lists(Segment(columns)), 299)


@pytest.mark.parametrize("copies", [1, 100])
def test_a_passage_is_read_back_from_the_inverted_file(vocabulary, encoded, copies):
    passages = encoded[1] * copies
    segment = Segment.build(passages, vocabulary.word_count)
    for number in (0, len(passages) // 2, len(passages) - 1):
        stored = Stored.read(Lists(segment), number)
        assert (stored.signatures == passages[number].signatures).all() and (
            stored.words == passages[number].words
        ).all()


def rebuilt(vocabulary, stored):
    """Each track's vector, in the variant that its picture shows."""
    bits = np.unpackbits(stored.signatures.view(np.uint8), axis=1, bitorder="little").astype(float)
    vectors = (vocabulary.word_centres[stored.words] + matching.STEP * (2 * bits - 1)) * SIGNS[
        tag_variants(stored.signatures)
    ]
    return LENGTH * vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_rebuilt_vectors_resemble_the_originals(vocabulary, encoded):
    stored = Stored.read(Lists(Segment.build(encoded[1], vocabulary.word_count)), 0)
    assert np.mean((rebuilt(vocabulary, stored) @ encoded[0][0].vectors.T).max(axis=1)) > 0.85 * LENGTH**2


@pytest.mark.parametrize(("number", "variant"), [(0, 0), (1, 0), (2, 1), (3, 2)])
def test_matches_and_their_cosines_equal_plain_ones(vocabulary, encoded, query, number, variant):
    stored = Stored.read(Lists(Segment.build(encoded[1], vocabulary.word_count)), number)
    matches = matching.word_matches(query, stored)
    features, _, tracks, _, tags = plain_matches(query, encoded[1][number], matching.MAX_DISTANCE)
    assert sorted(matches.tolist()) == sorted(np.column_stack([features, tracks, tags & 3]).tolist())
    assert np.bincount(matches[:, 2]).argmax() == variant

    vectors = query.forms[4 * matches[:, 0]] * SIGNS[matches[:, 2]].astype(float)
    expected = (vectors * rebuilt(vocabulary, stored)[matches[:, 1]]).sum(axis=1) / LENGTH**2
    assert matching.cosines(query, stored, matches) == pytest.approx(expected, abs=1e-3)
