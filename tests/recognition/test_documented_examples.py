"""The examples of the pages on searching, on files of the names that they use."""

import json
import re
import shutil
from pathlib import Path

import pytest
from manual import blocks, commands
from PIL import Image
from staging import card, picture, staged_frames, write_video

from resight import Example, Index


@pytest.fixture
def folder(command, tmp_path):
    Path("catalogue/shop").mkdir(parents=True)
    Image.fromarray(card("astronaut", 240)).save("logo.jpg")
    for name in ("front", "back", "side", "shelf", "a", "catalogue/shop/front"):
        shutil.copy("logo.jpg", f"{name}.jpg")
    for name in ("b", "catalogue/shop/poster"):
        Image.fromarray(card("cup", 240)).save(f"{name}.jpg")
    Image.new("L", (240, 240), 255).save("side-mask.png")
    write_video("match.mp4", staged_frames([("astronaut", 0, 3, (180, 100))], 3))
    Path("labels.csv").write_text("shop/front.jpg,Dune")
    Path("brands.json").write_text(json.dumps([{"id": "Dune", "examples": [{"image": "logo.jpg"}]}]))
    assert command("index", "catalogue").status == 0
    return tmp_path


def test_the_recognition_page_runs(command, folder, capsys):
    write_video("walk.mp4", [card("astronaut", 240)] * 2)
    for arguments in commands("recognition.md"):
        # The second time, each replaces its earlier results.
        for _ in range(1 + any(re.search(r"--(csv|sheet)", word) for word in arguments)):
            assert command(*arguments).status == 0, arguments
    assert [name for name in ("views.png", "seen.mp4", "totals.png") if not Path(name).exists()] == []
    with Index.open("resight.index") as index:
        names = {"index": index, "frame": card("astronaut", 240)}
        # A test must not switch a camera on.
        exec(re.sub(r".*Camera\(.*", "", "".join(blocks("recognition.md", "python"))), names)
    assert (names["answer"].label, list(names["watched"].screen_times)) == ("Dune", ["shop"])
    assert capsys.readouterr().out.startswith("Dune ")


def test_the_searching_page_runs(command, folder):
    write_video("walk.mp4", [picture("astronaut", (528, 400))] * 85, rate=1, preset="ultrafast")
    for name in ("c", "d"):
        Image.fromarray(card("astronaut", 200 + ord(name))).save(f"catalogue/{name}.jpg")
    assert command("index", "catalogue").status == 0
    # The vocabulary's training has tests of its own, and the tour's shot 12 would take long to index.
    for arguments in commands("searching.md"):
        if "my.vocabulary" not in arguments:
            assert command(*(word.replace("tour.mp4#12", "c.jpg") for word in arguments)).status == 0, arguments
    with Index.open("resight.index") as index:
        before = index.search("logo.jpg")
        names = {"index": index, "hits": before}
        exec("".join(blocks("searching.md", "python")), names)
    assert {hit.id for hit in names["hits"]} == {hit.id for hit in before} - {before[1].id}


def test_the_pages_on_packets_duplicates_and_merging_run(command, folder, capsys):
    Image.fromarray(card("astronaut", 900)).save("cover.jpg")
    Path("more").mkdir()
    shutil.copy("logo.jpg", "more")
    assert command("index", "more", "--index", "tapes.index").status == 0
    Path("resight.index").rename("photos.index")
    merging = [arguments for arguments in commands("scaling.md") if "--cluster" not in arguments]
    for arguments in (*merging, *commands("packets.md"), *commands("duplicates.md")):
        assert command(*arguments).status == 0, arguments
    with Index.open("archive.index") as index:
        names = {"index": index, "Example": Example}
        exec("".join(blocks("packets.md", "python") + blocks("duplicates.md", "python")), names)
    assert {hit.name for hit in names["hits"] if hit.verified} == {"logo.jpg", "shop/front.jpg"}
    assert "'exact'" in capsys.readouterr().out


def test_the_readme_runs(command, folder, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(folder))
    for name, file in {"Pictures": "shelf.jpg", "Movies": "match.mp4", "footage": "match.mp4"}.items():
        Path(name).mkdir()
        shutil.copy(file, name)
    indexing, searching, serving = commands("../README.md")
    assert command(*indexing).status == command(*serving, "--help").status == 0
    assert "Found in 2 photos and 1 video" in command(*searching).out
    names = {}
    exec("".join(blocks("../README.md", "python")), names)
    assert [hit.name for hit in names["hits"]] == ["match.mp4"]
