from importlib import resources

import numpy as np
import pytest
import skimage.data
from PIL import Image

from resight import InputError, Method, UsageError
from resight.features import symmetry
from resight.features.extraction import extract
from resight.indexing.encoders import initial_vocabulary
from resight.vocabulary.projection import DIMENSIONS, LENGTH, SIGNS
from resight.vocabulary.training import train_vocabulary
from resight.vocabulary.tree import Vocabulary


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    for name in ("coffee", "chelsea", "rocket"):
        Image.fromarray(getattr(skimage.data, name)()).save(folder / f"{name}.jpg")
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def small(photos):
    return train_vocabulary(photos, words=512)


@pytest.fixture(scope="module")
def descriptors():
    return extract(skimage.data.camera(), 300).descriptors


def squared_distances(vocabulary, vectors):
    """(vectors, variants, words)"""
    forms, centres = (vectors[:, None] * SIGNS).astype(np.float32), vocabulary.word_centres.astype(np.float32)
    return (forms**2).sum(axis=2, keepdims=True) - 2 * forms @ centres.T + (centres**2).sum(axis=1)


def test_the_projection_equals_one_matrix(small, descriptors):
    matrix = np.hstack(list(symmetry.parity_bases() @ small.projection.blocks[..., : DIMENSIONS // 4]))
    outputs = (descriptors - small.projection.mean) @ matrix
    expected = np.clip(LENGTH * outputs / np.linalg.norm(outputs, axis=1, keepdims=True), -127, 127)
    assert np.abs(small.projection.apply(descriptors)[:, :DIMENSIONS] - expected).max() < 0.51


def test_a_full_beam_finds_the_nearest_words_and_their_signatures(small, descriptors):
    vectors = small.projection.apply(descriptors)
    words, variants, signatures, _ = small.assign(vectors, count=3, beam=256)
    distances = squared_distances(small, vectors)
    chosen = distances[np.arange(len(vectors))[:, None], variants, words]
    assert chosen == pytest.approx(np.sort(distances.reshape(len(vectors), -1))[:, :3], abs=1)
    bits = np.unpackbits(signatures.view(np.uint8), axis=2, bitorder="little")
    assert (bits == (vectors[:, None] * SIGNS[variants] > small.word_centres[words])).all()
    assert not bits[..., DIMENSIONS:].any()


def test_the_default_beam_comes_close_to_exact_search(descriptors):
    vocabulary = Vocabulary.default()
    vectors = vocabulary.projection.apply(descriptors[:100])
    words, variants, _, _ = vocabulary.assign(vectors)
    distances = squared_distances(vocabulary, vectors)
    assert np.mean(distances[np.arange(100), variants[:, 0], words[:, 0]] / distances.min(axis=(1, 2))) < 1.08


@pytest.mark.parametrize("variant", range(symmetry.VARIANTS))
def test_variants_share_their_word_and_signature(small, descriptors, variant):
    vectors = small.projection.apply(descriptors)
    permuted = small.projection.apply(descriptors[:, symmetry.permutation(variant)])
    assert np.abs(permuted.astype(int) - vectors * SIGNS[variant]).max() <= 1
    plain, changed = small.assign(vectors), small.assign(vectors * SIGNS[variant])
    assert (plain.words == changed.words).all()
    assert (plain.signatures == changed.signatures).all()
    assert (plain.variants ^ changed.variants == variant).all()


def test_training_depends_on_the_seed_alone(photos, small):
    assert train_vocabulary(photos[::-1], words=512).to_bytes() == small.to_bytes()
    assert train_vocabulary(photos, words=512, seed=1).to_bytes() != small.to_bytes()


def test_a_saved_vocabulary_comes_back_the_same(small):
    loaded = Vocabulary.from_bytes(small.to_bytes())
    assert (loaded.centres == small.centres).all()
    assert (loaded.projection.blocks == small.projection.blocks).all()


def test_the_default_is_large_and_its_file_small():
    assert Vocabulary.default().word_count == 65536
    assert len(resources.files("resight.vocabulary").joinpath("default.vocabulary").read_bytes()) < 10**7


@pytest.mark.parametrize("spoil", [lambda data: b"", lambda data: data[:5000], lambda data: data[:999] + data[1000:]])
def test_a_damaged_file_is_named(small, tmp_path, spoil):
    (tmp_path / "words.bin").write_bytes(spoil(small.to_bytes()))
    with pytest.raises(InputError, match=r"words\.bin is damaged"):
        initial_vocabulary(Method(), tmp_path / "words.bin")


@pytest.mark.parametrize(("field", "value"), [(6, 128), (8, 1), (10, 8), (10, 12), (10, 14), (10, 99)])
def test_a_damaged_header_that_claims_another_version_encryption_or_compression_is_named(small, field, value):
    data = bytearray(small.to_bytes())
    data[data.rindex(b"PK\x01\x02") + field] = value
    with pytest.raises(InputError, match="is damaged"):
        Vocabulary.from_bytes(bytes(data))


def test_training_refuses_what_cannot_work(photos):
    with pytest.raises(UsageError, match="power of two"):
        train_vocabulary(photos, words=1000)
    with pytest.raises(InputError, match="too few for 65,536 words"):
        train_vocabulary(photos[:1])
