"""Several views, and feedback, through the index and the command."""

import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from PIL import Image

from resight import Example, Feedback, Fusion, Index, Scope, UsageError
from resight.features.extraction import extract
from resight.scoring.matching import rebuilt_vectors, signature_bits
from resight.search.fusion import fuse_views
from resight.vocabulary.projection import LENGTH
from resight.vocabulary.tree import Vocabulary

WITH_POSTCARD = {"cafe.jpg", "wall.jpg", "half-hidden.jpg", "mirror.jpg", "black-and-white.jpg"}


def found(hits):
    return {hit.id for hit in hits if hit.verified}


def fused(votes, weights, fusion):
    numbered = dict(enumerate(np.float32(votes)))
    return fuse_views(None, numbered, numbered, weights, fusion, np.ones(len(votes[0]), bool))


def test_weights_count_only_against_each_other():
    votes = [[3, 0, 1], [0, 3, 1]]
    assert fused(votes, [1, 1], Fusion.SUM).tolist() == [3, 3, 2]
    for scale in (1e-300, 1, 1e300):
        assert fused(votes, [2 * scale, scale], Fusion.SUM) == pytest.approx([4, 2, 2])


def test_a_view_whose_best_results_stand_out_weighs_more():
    telling, vague = np.r_[9, np.full(299, 0.1)], np.r_[9, 10, np.full(298, 9)]
    assert fused([telling, vague * 10], [1, 1], Fusion.SUM).argmax() == 1
    assert fused([telling, vague * 10], [1, 1], Fusion.WEIGHTED).argmax() == 0


def test_the_bonus_goes_to_each_views_top_hundred():
    votes = np.arange(1, 301)
    bonus = fused([votes, votes[::-1]], [1, 1], Fusion.TOP) - fused([votes, votes[::-1]], [1, 1], Fusion.SUM)
    assert (bonus > 0).tolist() == [True] * 100 + [False] * 100 + [True] * 100


@pytest.mark.parametrize("fusion", Fusion)
def test_each_fusion_finds_what_either_view_shows(plain_index, material, fusion):
    hits = plain_index.search([material.collection / "stars.jpg", material.present], by="file", fusion=fusion)
    examples = {hit.name: hit.example for hit in hits if hit.verified}
    assert (examples["stars.jpg"], {examples[name] for name in WITH_POSTCARD}) == (0, {1})


def test_a_weight_shifts_the_candidates_towards_its_view(plain_index, material, command):
    def candidates(*weights):
        options = [word for weight in weights for word in ("--weight", weight)]
        views = material.absent.image, material.collection / "stars.jpg"
        hits = command("search", *views, *options, "--index", plain_index.path, "--json").hits
        return [hit["score"] for hit in hits if not hit["verified"]]

    assert candidates() == candidates(7, 7) != candidates(100, 1)


@pytest.mark.parametrize("weight", [0, -1, math.nan, math.inf])
def test_a_weight_must_be_above_zero(plain_index, material, weight):
    with pytest.raises(UsageError, match="above 0"):
        plain_index.search(replace(material.present, weight=weight))


def test_weights_that_cannot_apply_are_refused(plain_index, material, command):
    search = ["search", material.absent.image, material.absent.image, "--index", plain_index.path, "--weight", 2]
    command(*search).assert_refused(2, "--weight", "one for each")
    command(*search, "--weight", 1, "--fusion", "pooled").assert_refused(2, "pooled")


def test_wrong_hits_never_come_back(plain_index, material):
    before = found(plain_index.search(material.present))
    shot = min(id_ for id_ in before if "#" in id_)
    hits = plain_index.search(material.present, feedback=Feedback(wrong=["cafe.jpg", shot]))
    assert found(hits) == before - {"cafe.jpg", shot}
    assert {"cafe.jpg", shot}.isdisjoint(hit.id for hit in hits)
    hits = plain_index.search(material.present, top=None, feedback=Feedback(wrong="clip.mp4"))
    assert found(hits) == WITH_POSTCARD


def test_a_right_mark_is_listed_after_what_is_verified_and_verifies_nothing(plain_index, material):
    before = found(plain_index.search(material.present))
    hits = plain_index.search(material.present, feedback=Feedback(right="stars.jpg"))
    assert found(hits) == before
    assert (hits[len(before)].id, hits[len(before)].quad) == ("stars.jpg", None)


def test_marks_are_ids_or_paths_in_any_order(plain_index, material, command, monkeypatch):
    monkeypatch.chdir(material.collection.parent)

    def hits(*marks):
        return command("search", material.absent.image, "--index", plain_index.path, "--json", *marks).hits

    by_id = hits("--right", "cat.jpg", "--right", "clip.mp4#1", "--wrong", "wall.jpg")
    by_path = ["--wrong", material.collection / "wall.jpg", "--right", "collection/clip.mp4#1"]
    assert by_id == hits(*by_path, "--right", "./collection/cat.jpg", "--right", "cat.jpg")
    assert {hit["id"] for hit in by_id[:2]} == {"cat.jpg", "clip.mp4#1"}


@pytest.mark.parametrize("mark", ["dog.jpg", "", "cat.jpg#0", "clip.mp4#99", "clip.mp4#" + "9" * 30, "a\0b", "\udcff"])
def test_an_unknown_mark_is_refused(plain_index, material, command, mark):
    outcome = command("search", material.absent.image, "--index", plain_index.path, "--wrong", mark)
    outcome.assert_refused(2, "no hit", "--json")


def test_contradicting_and_too_many_marks_are_refused(plain_index, material):
    with pytest.raises(UsageError, match=r"clip\.mp4#1 is marked right"):
        plain_index.search(material.absent, feedback=Feedback("clip.mp4#1", "clip.mp4"))
    with pytest.raises(UsageError, match="limit"):
        plain_index.search(material.absent, feedback=Feedback(["cat.jpg"] * 1001))


def test_a_shot_tables_id_can_be_marked(material, tmp_path):
    with Index.open(tmp_path / "index", create=True) as index:
        index.add(material.collection / "clip.mp4", shots={"clip.mp4": [(2, 4, "shot1_1"), (6, 8, "shot1_11")]})
        assert found(index.search(material.present, feedback=Feedback(wrong="shot1_1"))) == {"shot1_11"}


def test_a_right_mark_finds_the_objects_other_side_from_the_index_alone(material, tmp_path):
    """The example shows the front, one photo both sides, and another only the back."""
    photos = shutil.copytree(material.collection, tmp_path / "photos", ignore=shutil.ignore_patterns("*.mp4"))
    front, back = (Image.fromarray(getattr(skimage.data, name)()).resize((300, 300)) for name in ("coins", "text"))
    both = Image.new("L", (620, 300))
    both.paste(front), both.paste(back, (320, 0))
    (photos / "seen").mkdir()
    both.save(photos / "seen" / "both sides.png")
    back.rotate(20, expand=True).save(photos / "back.png")
    with Index.open(tmp_path / "index", create=True) as index:
        index.add(photos)
        shutil.rmtree(photos)
        example, marks = Example(front), Feedback("seen/both sides.png")
        assert [hit.name for hit in index.search(example, top=2)] != ["seen/both sides.png", "back.png"]
        hits = index.search(example, top=2, feedback=marks)
        assert [(hit.name, hit.verified) for hit in hits] == [("seen/both sides.png", True), ("back.png", False)]
        # A mark teaches from outside the scope, and is not listed then.
        assert [hit.name for hit in index.search(example, 1, scope=Scope(("*k.png", "*.jpg")), feedback=marks)] == [
            "back.png"
        ]


def test_rebuilt_vectors_are_near_the_true_ones():
    vocabulary, features = Vocabulary.default(), extract(skimage.data.camera(), 300)
    vectors = vocabulary.projection.apply(features.descriptors)
    words, variants, signatures, _ = (column[:, 0] for column in vocabulary.assign(vectors))
    rebuilt = rebuilt_vectors(vocabulary, words, signature_bits(signatures), variants)
    assert (np.vecdot(np.float32(vectors), rebuilt) / LENGTH**2).min() > 0.75
