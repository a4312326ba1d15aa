import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from staging import HEIGHT, WIDTH, card, pasted, picture

from resight import Example, ExampleError, Index, UsageError
from resight.recognition.recogniser import Recogniser, elect
from resight.recognition.watching import Watcher


def snapshot_of(label):
    return pasted(picture("gravel", (WIDTH, HEIGHT)), card(label, 280), [[90, 20], [370, 40], [350, 300], [110, 290]])


def test_views_vote_by_their_weights(catalogue):
    recogniser, blank = Recogniser(catalogue), np.full((200, 200), 128, np.uint8)
    cat, cup = snapshot_of("cat"), snapshot_of("cup")
    most = recogniser.recognise([cup, blank, cat, Example(cat, box=(90, 20, 370, 300))])
    assert (most.label, most.hit.name, most.hit.verified) == ("cat", "cat/front.png", True)
    assert most.hit.example in (2, 3)
    assert most.confidence == pytest.approx(2 / 3, abs=0.02)
    assert list(most.votes.values())[:2] == pytest.approx([1 / 2, 1 / 4], abs=0.02)
    assert recogniser.recognise([Example(cup, weight=3), cat]).label == "cup"


def test_a_packet_is_one_example(catalogue):
    assert Recogniser(catalogue).recognise(catalogue.encode(Example(card("cat")))).label == "cat"


def test_what_is_not_in_the_catalogue_is_unknown_and_a_wrong_box_is_an_error(catalogue):
    recogniser = Recogniser(catalogue)
    for other in (picture("coins", (300, 240)), np.zeros((99, 99), np.uint8)):
        answer = recogniser.recognise(other)
        assert (answer.label, answer.hit) == (None, None)
        assert answer.confidence < 0.5
    with pytest.raises(ExampleError, match="reaches outside the picture"):
        recogniser.recognise(Example(card("cat"), box=(0, 0, 900, 900)))
    with pytest.raises(UsageError, match=r"weight.*above 0"):
        recogniser.recognise(Example(card("cat"), weight=0))


def test_a_label_with_many_pictures_does_not_outvote_a_better_match(make_hit):
    def results(*confidences):
        return [(label, make_hit("x.jpg", verified=sure >= 0.9, confidence=sure)) for label, sure in confidences]

    assert elect([results(("exact", 0.99999), *[("edition", 0.99)] * 99)], [1]).label == "exact"
    assert elect([results(*[("chance", 0.4)] * 100)], [1]).label is None
    assert elect([results(("one", 0.9), ("agreed", 0.88), ("agreed", 0.88))], [1]).label == "agreed"
    assert elect([results(("cherry", 0.992), ("lemon", 0.99), ("plain", 0.99))], [1]).label is None
    assert elect([results(("cherry", 0.995), *((name, 0.99) for name in "abcde"))], [1]).label == "cherry"


@pytest.mark.parametrize("table", [None, "cat/front.png,cat\ncup/front.png,cup"])
def test_the_svm_votes_across_views(catalogue, tmp_path, table):
    (tmp_path / "two.csv").write_text(table or "")
    recogniser = Recogniser(catalogue, table and tmp_path / "two.csv", "svm")
    assert recogniser.recognise(snapshot_of("cup")).label == "cup"
    answer = recogniser.recognise([snapshot_of("cup"), snapshot_of("cat"), card("cat", 200)])
    assert (answer.label, answer.confidence) == ("cat", pytest.approx(2 / 3, abs=0.1))
    assert recogniser.recognise(np.zeros((99, 99), np.uint8)).label is None


def test_scikit_learn_is_imported_only_for_the_svm():
    script = "import sys, resight.recognition.recogniser, resight.recognition.tables; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "resight.recognition.labels" in modules
    assert {"sklearn", "matplotlib", "av"}.isdisjoint(modules)


def test_the_command_names_one_object_or_each(command, catalogue, tmp_path):
    Image.fromarray(snapshot_of("cat")).save("cat.jpg")
    Image.fromarray(snapshot_of("cup")).save("cup.jpg")
    (tmp_path / "labels.csv").write_text("cat/front.png,Chel\x1bsea\n")
    assert command("recognize", "cat.jpg", "--index", catalogue.path, "--labels", "labels.csv").out.startswith(
        "Chel\\x1bsea ("
    )
    each = command("recognize", "cat.jpg", "gone.jpg", "cup.jpg", "--each", "--json", "--index", catalogue.path)
    answers = list(map(json.loads, each.out.splitlines()))
    assert [(own["examples"], own["label"]) for own in answers] == [(["cat.jpg"], "cat"), (["cup.jpg"], "cup")]
    assert (each.status, "gone.jpg" in each.err) == (1, True)
    refused = command(
        "recognize", "cat.jpg", "--index", catalogue.path, "--labels", "labels.csv", "--classifier", "svm"
    )
    refused.assert_refused(2, "the catalogue has 1")


def test_an_empty_catalogue_knows_nothing(tmp_path):
    with Index.open(tmp_path / "empty", create=True) as index:
        assert Recogniser(index).recognise(card("cat")).label is None
        with pytest.raises(UsageError, match="is empty"):
            Watcher(index)
