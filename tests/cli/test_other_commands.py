import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from manual import blocks
from PIL import Image


@pytest.fixture
def run(command, material, demo_index):
    """`resight run` on the demo's index, with a topic for each id: the postcard, or the named file."""

    def run_topics(images, *options):
        postcard = {"image": str(material.present.image), "box": material.present.box}
        topics = [
            {"id": id, "examples": [{"image": str(image)} if image else postcard]} for id, image in images.items()
        ]
        Path("topics.json").write_text(json.dumps(topics))
        return command("run", "topics.json", "--index", demo_index, *options)

    return run_topics


def test_run_gives_the_hits_of_search_in_every_format(run, search, postcard, material):
    topics = {"z&<": None, 7: material.collection / "stars.jpg", "a": material.absent.image}
    answers = [json.loads(line) for line in run(topics, "--format", "jsonl").out.splitlines()]
    assert [answer["id"] for answer in answers] == list(topics)
    assert answers[0]["hits"] == search(*postcard, "--json").hits
    ranked = [(str(a["id"]), hit["id"], str(rank)) for a in answers for rank, hit in enumerate(a["hits"], 1)]

    rows = [line.split(" ") for line in run(topics, "--tag", "mine").out.splitlines()]
    assert [(topic, document, rank) for topic, _, document, rank, _, _ in rows] == ranked
    assert {(row[1], row[5]) for row in rows} == {("Q0", "mine")}

    results = ElementTree.fromstring(run(topics, "--format", "xml").out).iter("videoSearchTopicResult")
    assert [
        (topic.get("tNum"), item.get("shotId"), item.get("seqNum")) for topic in results for item in topic
    ] == ranked


def test_xml_has_the_shape_of_nists_example(run, shared_data):
    def shape(root):
        return {(element.tag, *element.attrib, *{child.tag for child in element}) for element in root.iter()}

    example = ElementTree.parse(shared_data / "trecvid" / "example_run.tv2014.xml").getroot()
    assert shape(ElementTree.fromstring(run({"9048": None}, "--format", "xml").out)) == shape(example)


def test_a_run_is_scored_by_eval(run, command):
    pytest.importorskip("pytrec_eval", reason="trec_eval has no wheel for this processor")
    Path("run").write_text(run({"postcard": None}, "--by", "file").out)
    names = ["black-and-white.jpg", "cafe.jpg", "clip.mp4", "half-hidden.jpg", "mirror.jpg", "wall.jpg"]
    Path("qrels").write_text("".join(f"postcard 0 {name} 1\n" for name in names))
    assert command("eval", "qrels", "run").out.split()[:3] == ["map", "all", "1.0000"]
    Path("run").write_text(run({"postcard": None}).out)
    assert "--by file" in command("eval", "qrels", "run").err
    Path("run").write_text(run({"postcard": None}, "--format", "jsonl").out)
    command("eval", "qrels", "run").assert_refused(1, "--format trec")


def test_a_bad_topic_costs_only_itself(run):
    outcome = run({"bad": "nowhere.jpg", "good": None}, "--format", "jsonl", "--top", 1)
    bad, good = map(json.loads, outcome.out.splitlines())
    assert (outcome.status, bad["hits"], good["hits"][0]["verified"]) == (1, [], True)
    assert f"error: topic bad: {bad['error']}" in outcome.err


def test_a_trec_run_refuses_what_would_break_its_columns(run):
    run({"two words": None}).assert_refused(1, "two words")
    run({"a": None}, "--tag", "two words").assert_refused(2, "--tag")


@pytest.mark.parametrize(
    ("other", "times", "verdict"),
    [
        ("cafe.jpg", [], "Found."),
        ("mirror.jpg", [], "Found, mirrored."),
        ("clip.mp4", ["--time", "none", "--time", "3"], "Found."),
        ("cat.jpg", [], "Not found."),
    ],
)
def test_compare(command, postcard, material, other, times, verdict):
    outcome = command("compare", *postcard, material.collection / other, *times)
    assert (outcome.status, outcome.out[: len(verdict)]) == (0, verdict)
    with Image.open("matches.png") as drawn:
        assert drawn.width > 2 * 720


def test_compare_takes_no_region_of_the_second_picture(command, postcard):
    command("compare", *postcard, "b.jpg", "--box", "1,2,3,4").assert_refused(2, "once, for A")


def test_a_trained_vocabulary_is_seeded_and_finds_the_postcard(command, postcard, material):
    Path("photos").mkdir()
    for name in ("cafe.jpg", "cat.jpg"):
        shutil.copy(material.collection / name, "photos")
    Path("photos", "empty.jpg").touch()
    for name, seed in (("first", 1), ("again", 2), ("again", 1), ("other", 2)):
        assert command("vocab", "train", "photos", "--out", name, "--words", 256, "--seed", seed).status == 0
    assert Path("first").read_bytes() == Path("again").read_bytes() != Path("other").read_bytes()
    assert command("index", "photos/cafe.jpg", "photos/cat.jpg", "--vocabulary", "first").status == 0
    assert command("search", *postcard, "--json").hits[0]["verified"]


def test_training_needs_photos_and_replaces_only_a_vocabulary(command):
    Path("notes").write_text("mine")
    command("vocab", "train", ".", "--out", "notes").assert_refused(2, "did not write")
    command("vocab", "train", "nowhere", "--out", "words").assert_refused(1, "nowhere")
    command("vocab", "train", ".", "--out", "words").assert_refused(1, "no photos")


@pytest.mark.slow
def test_demo_in_a_process_of_its_own(tmp_path):
    done = subprocess.run([sys.executable, "-m", "resight", "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "\nFound in 5 photos and 2 shots of 1 video.\n" in done.stdout
    assert "\nNot found.\n" in done.stdout
    with Image.open(tmp_path / "resight-demo" / "sheet.png") as sheet:
        assert sheet.width > sheet.height > 600


def test_demo_leaves_other_folders_alone(command):
    Path("postcard.jpg").write_text("mine")
    command("demo", ".").assert_refused(2, "empty folder")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("postcard.jpg", "mine")]


def test_the_python_page_runs(material, monkeypatch, tmp_path, capsys):
    shutil.copytree(material.collection.parent, tmp_path / "resight-demo", ignore=shutil.ignore_patterns("*.index"))
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("python.md", "python")), {})
    assert "cafe.jpg" in capsys.readouterr().out
