import csv
import os
import shutil
import sys
from datetime import date, timedelta
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw

from resight import Index, Scope, UsageError
from resight.cli.examples import parse_time
from resight.media.stills import read_rgb
from resight.output.canvas import FOUND

PHOTOS = {"black-and-white.jpg", "cafe.jpg", "half-hidden.jpg", "mirror.jpg", "wall.jpg"}


def found_names(outcome):
    return {hit["name"] for hit in outcome.hits if hit["verified"]}


def centre(quad):
    return np.mean(quad, axis=0)


def outline_pixels(path):
    """How many pixels have the colour of an outline, below the heading."""
    with Image.open(path) as sheet:
        return int((np.asarray(sheet)[90:] == FOUND).all(axis=2).sum())


def test_json_follows_the_contract(search, postcard, material):
    hits = search(*postcard, "--json").hits
    found = [hit for hit in hits if hit["verified"]]
    assert sorted(hit["name"] for hit in found) == sorted([*PHOTOS, "clip.mp4", "clip.mp4"])
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    assert len({hit["id"] for hit in hits}) == len(hits)
    for hit in hits:
        assert Path(hit["path"]) == material.collection / hit["name"]
        assert 0 <= hit["confidence"] <= 1
        assert hit["instances"][:1] == ([hit["quad"]] if hit["verified"] else [])

    photos = {hit["name"]: hit for hit in found if hit["time"] is None}
    assert {name for name, hit in photos.items() if hit["mirrored"]} == {"mirror.jpg"}
    assert centre(photos["cafe.jpg"]["quad"]) == pytest.approx([139, 437], abs=10)
    wall = sorted(centre(quad).tolist() for quad in photos["wall.jpg"]["instances"])
    assert wall == [pytest.approx([220, 190], abs=10), pytest.approx([560, 420], abs=10)]
    shots = sorted((hit["start"], hit["time"], hit["end"]) for hit in found if hit["time"] is not None)
    assert [(start, end) for start, _, end in shots] == [pytest.approx(span, abs=0.1) for span in [(2, 4), (6, 8)]]
    assert all(start <= time < end for start, time, end in shots)


def test_people_get_a_table(search, postcard):
    outcome = search(*postcard)
    title, *rows, _, summary = outcome.out.splitlines()
    assert (outcome.status, title.split()[:3]) == (0, ["#", "Confidence", "Time"])
    assert sorted(Path(row).name for row in rows) == sorted([*PHOTOS, "clip.mp4", "clip.mp4"])
    assert any("0:00:02-0:00:04" in row for row in rows)
    assert summary.startswith("Found in 5 photos and 2 shots of 1 video.")


def test_not_found_is_said_plainly_and_is_no_failure(search, material):
    outcome = search(material.absent.image, "--sheet", "sheet.png", "--csv", "hits.csv")
    assert (outcome.status, outcome.out[:10]) == (0, "Not found.")
    assert outline_pixels("sheet.png") == 0
    assert len(Path("hits.csv").read_bytes().splitlines()) == 1


def test_top_all_and_by(search, postcard):
    everything = search(*postcard, "--json", "--all").hits
    assert [hit["verified"] for hit in everything] == [True] * 7
    assert search(*postcard, "--json", "--top", 2).hits == everything[:2]
    by_file = search(*postcard, "--json", "--all", "--by", "file").hits
    assert sorted(hit["id"] for hit in by_file) == sorted([*PHOTOS, "clip.mp4"])


def test_scope(search, postcard, material):
    today, day = date.today(), timedelta(days=1)
    assert found_names(search(*postcard, "--json", "--kind", "video")) == {"clip.mp4"}
    assert found_names(search(*postcard, "--json", "--in", "ca*.jpg", "--in", "*.mp4")) == {"cafe.jpg", "clip.mp4"}
    inside = ["--in", material.collection, "--since", today - day, "--until", today + day, "--kind", "photo"]
    assert found_names(search(*postcard, "--json", *inside)) == PHOTOS
    assert search(*postcard, "--json", "--since", today + day).hits == []
    assert search(*postcard, "--json", "--until", today - 2 * day).hits == []


def test_each_example_has_its_own_region(search, postcard, material):
    mask = np.zeros((600, 800), np.uint8)
    mask[60:260, 520:720] = 255  # the cat's postcard
    Image.fromarray(mask).save("cat.png")
    regions = ["--box", "none", "--mask", "none", "--mask", "cat.png"]
    hits = search(*postcard, material.collection / "wall.jpg", *regions, "--json", "--all", "--by", "file").hits
    examples = {hit["name"]: hit["example"] for hit in hits}
    assert (examples["cafe.jpg"], examples["cat.jpg"]) == (0, 1)
    assert "stars.jpg" not in examples


@pytest.mark.parametrize(("time", "photo"), [("0.5", "cat.jpg"), ("0:00:04.5", "cafe.jpg")])
def test_a_frame_is_an_example_and_finds_itself(search, material, time, photo):
    outcome = search(material.collection / "clip.mp4", "--time", time, "--json", "--sheet", "sheet.png")
    assert {hit["name"] for hit in outcome.hits[:2]} == {"clip.mp4", photo} <= found_names(outcome)


def test_sheet_and_csv_hold_what_was_found_and_can_be_written_again(search, postcard):
    for _ in range(2):
        found = search(*postcard, "--json", "--all", "--sheet", "sheet.png", "--csv", "hits.csv").hits
    assert outline_pixels("sheet.png") > 300 * len(found)
    with Path("hits.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["path"] for row in csv.DictReader(file)] == [hit["path"] for hit in found]


def test_edit_list(search, postcard):
    otio = pytest.importorskip("opentimelineio", reason="needs the extra otio")
    assert "leaves out 5 photos" in search(*postcard, "--otio", "found.otio").err
    spans = [clip.source_range for clip in otio.adapters.read_from_file("found.otio").find_clips()]
    assert sorted((span.start_time.to_seconds(), span.duration.to_seconds()) for span in spans) == [(2, 2), (6, 2)]


def test_hits_carry_the_files_timecode(command, postcard, material):
    frames = [material.collection / "cat.jpg"] * 45 + [material.collection / "cafe.jpg"] * 15
    with av.open("tape.mov", "w") as container:
        container.metadata["timecode"] = "10:00:59;00"
        stream = container.add_stream("mjpeg", rate=Fraction(30000, 1001), width=800, height=600, pix_fmt="yuvj420p")
        for path in frames:
            with Image.open(path) as picture:
                container.mux(stream.encode(av.VideoFrame.from_image(picture)))
    assert command("index", "tape.mov").status == 0
    (hit,) = command("search", *postcard, "--json", "--all").hits
    frame = round(hit["time"] * 30000 / 1001)
    assert frame >= 45
    assert hit["timecode"] == f"10:01:00;{frame - 30 + 2}"  # the minute's first two labels are dropped
    assert hit["timecode"] in command("search", *postcard).out


def test_a_sheet_is_drawn_while_the_drive_is_offline(command, postcard, material):
    Path("drive").mkdir()
    shutil.copy(material.collection / "cafe.jpg", "drive")
    assert command("index", "drive").status == 0
    Path("drive").rename("unplugged")
    assert found_names(command("search", *postcard, "--json", "--sheet", "sheet.png")) == {"cafe.jpg"}
    with Image.open("sheet.png") as sheet:
        assert sheet.format == "PNG"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_any_name_prints_safely(command, postcard, material):
    name = os.fsdecode(b"=[bold]caf\xe9 \x1b[2J\n:smile:.jpg")
    Path("photos").mkdir()
    shutil.copy(material.collection / "cafe.jpg", Path("photos", name))
    assert command("index", "photos").status == 0
    shown = "=[bold]caf\\xe9 \\x1b[2J\\n:smile:.jpg"
    assert shown in command("search", *postcard, "--sheet", "sheet.png", "--csv", "hits.csv").out
    assert f"\n'{shown}," in Path("hits.csv").read_text("utf-8")
    assert found_names(command("search", Path("photos", name), "--json")) == {name}
    command("search", name).assert_refused(1, shown)


@pytest.mark.slow
def test_the_box_is_found_in_real_footage(command, shared_data):
    footage = shared_data / "footage"
    assert command("index", footage).status == 0
    hits = command("search", footage / "box_photo.JPG", "--box", "130,90,560,420", "--json").hits
    assert {hit["name"] for hit in hits if hit["verified"]} == {"box.mp4", "box_photo.JPG"}

    # The box is all that is bright yellow in the clip.
    hit = next(hit for hit in hits if hit["name"] == "box.mp4")
    frame, size = read_rgb(hit["path"], hit["time"], 10**7)
    hue, saturation, value = np.asarray(frame.convert("HSV")).transpose(2, 0, 1)
    yellow = (hue > 25) & (hue < 45) & (saturation > 150) & (value > 150)
    inside = Image.new("1", size)
    ImageDraw.Draw(inside).polygon(list(map(tuple, hit["quad"])), fill=1)
    assert np.asarray(inside)[yellow].mean() > 0.9
    assert np.asarray(inside).mean() < 0.6


def test_a_time_of_the_table_names_the_frame_of_its_hit(search, postcard):
    hit, row = search(*postcard, "--json", "--kind", "video").hits[0], search(*postcard, "--kind", "video").out
    assert parse_time(row.splitlines()[1].split()[2]) == pytest.approx(hit["time"], abs=0.0005)


@pytest.mark.parametrize(
    "arguments", [["--csv", "mine.csv"], ["--otio", "mine.otio"], ["--sheet", "mine.png"]], ids=lambda own: own[0]
)
def test_only_an_earlier_result_is_replaced(search, postcard, arguments):
    if "--otio" in arguments:
        pytest.importorskip("opentimelineio", reason="needs the extra otio")
    target = Path(arguments[1])
    target.write_text("name,time,notes", "utf-8-sig")
    search(*postcard, *arguments).assert_refused(2, target, "did not write")
    assert target.read_text("utf-8-sig") == "name,time,notes"
    target.unlink()
    assert search(*postcard, *arguments).status == search(*postcard, *arguments).status == 0


def test_slips_of_the_hand_are_named_or_understood(search, postcard, material):
    image = material.present.image
    search(image, "--time", 500).assert_refused(1, "a photo", "--time none")
    search(image, "--box", 195, 95, 605, 505).assert_refused(2, "--box 195 is not a box")
    search(material.collection).assert_refused(1, "a folder")
    twice = (image, image, "--json", "--weight", 2, "--weight")
    assert search(*twice, "none").hits == search(*twice, 1).hits
    inside = str(material.collection / "cafe.jpg").replace("/", "\\")
    assert found_names(search(*postcard, "--json", "--in", inside)) == {"cafe.jpg"}
    assert "cat.jpg. Each mark" in search(image, "--wrong", "stars.jpg", material.collection / "cat.jpg").err


def test_a_tilde_that_the_shell_left_is_the_home_folder(command, material, monkeypatch, tmp_path):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    shutil.copytree(material.collection, "home/photos", ignore=shutil.ignore_patterns("[!c]*", "*.mp4"))
    assert command("index", "~/photos", "--index=~/my.index").status == 0
    assert Index.open("~/my.index").info().files == 2 and not Path("~").exists()
    assert "2 files" in command("merge", "~/my.index", "--index", "~old").err
    assert Index.open("~old").remove("~/photos") == 2 and Path("~old").exists()


def test_python_takes_what_it_gave_and_refuses_a_scope_that_it_would_misread(demo_index, material):
    with Index.open(demo_index) as index:
        (shot,) = index.search(material.present, 1, scope=Scope(material.collection, "video"))
        assert index.files_of([shot])[0].path == shot.path
        files = index.files()
        assert index.files(after=files[1].id) == index.files(after=files[1].path) == files[2:]
    for wrong in ({"kind": "videos"}, {"since": "2020-01-01"}, {"since": date.max, "until": date.min}):
        with pytest.raises(UsageError):
            Scope(**wrong)
