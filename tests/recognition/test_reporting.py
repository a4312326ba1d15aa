import csv
import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from staging import HEIGHT, RATE, SCRIPT, SIDE, WIDTH, picture, spans, staged_frames

from resight import Example, Index
from resight.evaluation.topics import Topic
from resight.recognition.reporting import report


@pytest.fixture(scope="module")
def archive(tmp_path_factory, staged):
    """The staged video, and a photo that shows the astronaut twice."""
    folder = tmp_path_factory.mktemp("archive")
    shutil.copy(staged, folder)
    twice = next(staged_frames([("astronaut", 0, 1, (30, 40)), ("astronaut", 0, 1, (300, 170))], 1))
    Image.fromarray(twice).save(folder / "twice.png")
    with Index.open(folder / "archive.index", create=True) as index:
        index.add(folder)
        yield index


def read_csv(name):
    return list(csv.DictReader(Path(name).read_text("utf-8-sig").splitlines()))


def test_a_report_has_every_appearance_to_the_frame(command, archive, cards, tmp_path):
    Image.fromarray(picture("coins", (300, 240))).save("coins.png")
    images = {
        "astronaut": cards / "astronaut/front.png",
        "=$c^$": cards / "cat/front.png",
        "coins": "coins.png",
        "x": "gone",
    }
    topics = [{"id": name, "examples": [{"image": str(image)}]} for name, image in images.items()]
    (tmp_path / "topics.json").write_text(json.dumps(topics))
    files = ["--csv", "all.csv", "--totals", "totals.csv", "--plot", "plot.svg"]
    outcome = command("report", "topics.json", "--index", archive.path, *files)
    assert (outcome.status, "topic x is left out" in outcome.err) == (3, True)
    assert outcome.out.endswith("One topic or more is on screen for 3.00 s.\n")

    first, second, photo, cat = read_csv("all.csv")
    frames = [(float(row["start"]) * RATE, float(row["end"]) * RATE) for row in (first, cat, second)]
    assert frames == [pytest.approx(entry[1:3]) for entry in SCRIPT]
    assert (photo["start"], photo["seconds"], Path(photo["path"]).name) == ("", "", "twice.png")
    assert float(photo["share"]) == pytest.approx(2 * SIDE**2 / WIDTH / HEIGHT, rel=0.05)
    totals = [
        [row[key] for key in ("topic", "appearances", "photos", "videos", "seconds")] for row in read_csv("totals.csv")
    ]
    assert totals == [
        ["astronaut", "3", "1", "1", "2.4000"],
        ["'=$c^$", "1", "0", "1", "1.0500"],
        ["coins", "0", "0", "0", "0.0000"],
    ]
    assert "=$c^$" in Path("plot.svg").read_text()
    command("report", "topics.json", "--csv", "a.csv", "--totals", "a.csv").assert_refused(2, "named twice")


def test_a_video_that_has_changed_is_named_and_not_tracked(archive, cards):
    topics, video = [Topic("cat", (Example(cards / "cat" / "front.png"),))], archive.path.with_name("staged.mp4")
    assert spans(report(archive, topics).exposures[0].appearances) == [SCRIPT[1][:3]]
    original = video.read_bytes()
    video.write_bytes(original + b"\0")
    try:
        result = report(archive, topics)
    finally:
        video.write_bytes(original)
    assert result.exposures[0].appearances == []
    assert ["has changed since it was indexed" in problem for problem in result.problems] == [True]


def test_the_examples_may_lie_apart_and_a_wrong_scope_is_one_error(command, archive, cards):
    topics = [{"id": name, "examples": [{"image": "cat/front.png"}]} for name in "ab"]
    Path("topics.json").write_text(json.dumps(topics))
    asking = ("report", "topics.json", "--index", archive.path, "--examples", cards, "--in")
    assert command(*asking, "*.png").out.endswith("No topic is seen in a video.\n")
    command(*asking, "nowhere").assert_refused(1, "nowhere")
