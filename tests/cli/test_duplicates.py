import json
import shutil
from itertools import islice

import av
import numpy as np
import pytest
from media.made_media import write_video
from PIL import Image, ImageOps
from search.test_finding import lettered, page, shipped, with_station_logo
from store.archive import draw

from resight import Index
from resight.search import holders
from resight.search.duplicates import link_up


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    source, cat, coffee = map(shipped, ("astronaut", "chelsea", "coffee"))
    pictures = {
        "source.png": source,
        "small.jpg": ImageOps.scale(source, 0.5),
        "mirrored.jpg": ImageOps.mirror(ImageOps.scale(source, 0.9)),
        "crop.jpg": source.crop((150, 30, 530, 330)),
        "cat.jpg": with_station_logo(lettered(cat, "The same words under both pictures", 430)),
        "coffee.jpg": with_station_logo(lettered(coffee, "The same words under both pictures", 430)),
        "page 0.png": page(0),
        "page 1.png": page(1),
        "blank.png": Image.new("RGB", (64, 64)),
    }
    for name, picture in pictures.items():
        picture.save(folder / name)
    shutil.copy(folder / "blank.png", folder / "blank 2.png")
    shots = [np.asarray(shipped(name, (320, 240))) for name in ("camera", "coins", "immunohistochemistry")]
    for name, own in {"film.mp4": shots[:2], "excerpt.mp4": shots[1:2], "other.mp4": shots[::2]}.items():
        write_video(folder / name, [shot for shot in own for _ in range(5)], rate=5)
    with Index.open(folder.parent / "copies.index", create=True) as index:
        index.add(folder)
    return index.path


def test_copies_are_grouped_and_what_only_shares_a_logo_font_or_shot_is_not(command, copies):
    groups = json.loads(command("duplicates", "--index", copies, "--json").out)["groups"]
    assert [{file["name"]: file["relation"] for file in group} for group in groups] == [
        {"source.png": "first", "small.jpg": "near", "mirrored.jpg": "near", "crop.jpg": "part"},
        {"blank 2.png": "first", "blank.png": "exact"},
        {"film.mp4": "first", "excerpt.mp4": "part"},
    ]
    last = command("duplicates", "--index", copies).out.splitlines()[-1]
    assert last.startswith("3.2  part of 3.1") and last.endswith("excerpt.mp4")


def test_removed_files_and_an_empty_index_have_no_copies(command, copies, tmp_path):
    with Index.open(shutil.copytree(copies, tmp_path / "resight.index")) as index:
        index.remove(*(group[1].path for group in index.duplicates()[1:]))
        assert [group[0].name for group in index.duplicates()] == ["source.png"]
    Index.open(tmp_path / "empty", create=True)
    outcome = command("duplicates", "--index", "empty")
    assert (outcome.status, outcome.out) == (0, "") and "No copies" in outcome.err


def test_an_excerpt_of_real_footage_is_found_though_it_is_sampled_at_other_moments(shared_data, tmp_path):
    with av.open(shared_data / "footage" / "box.mp4") as container:
        frames = [
            frame.to_ndarray(width=320, height=240, format="rgb24") for frame in islice(container.decode(video=0), 120)
        ]
    write_video(tmp_path / "whole.mp4", frames, rate=30)
    write_video(tmp_path / "excerpt.mp4", frames[38:80], rate=30)
    with Index.open(tmp_path / "index", create=True) as index:
        index.add(*tmp_path.glob("*.mp4"))
        assert [{file.name for file in group} for group in index.duplicates()] == [{"whole.mp4", "excerpt.mp4"}]


def test_a_part_joins_one_holder_and_does_not_chain_the_others():
    shares = {(3, 1): 0.7, (3, 2): 0.9, (3, 4): 1.0, (4, 3): 1.0, (4, 1): 0.8}
    assert list(link_up([1, 2, 3, 4], shares)) == [
        [(1, "first", None)],
        [(2, "first", None), (3, "part", 2), (4, "near", 3)],
    ]


def test_many_copies_make_one_group_with_bounded_work(tmp_path, monkeypatch):
    source, checks = shipped("astronaut", (96, 96)), []
    for quality in range(66, 90):
        source.save(tmp_path / f"{quality}.jpg", quality=quality)
    share_within = holders.share_within
    monkeypatch.setattr(holders, "share_within", lambda *pair: checks.append(1) or share_within(*pair))
    with Index.open(tmp_path / "index", create=True) as index:
        index.add(*tmp_path.glob("*.jpg"))
        assert list(map(len, index.duplicates())) == [24]
    assert len(checks) <= 24 * 10


def test_a_shared_intro_does_not_make_two_lectures_copies(tmp_path):
    intro = [np.asarray(shipped(name, (320, 240))) for name in ("camera", "coins", "astronaut")]
    for name in ("chelsea", "coffee"):
        write_video(tmp_path / f"{name}.mp4", intro + [np.asarray(shipped(name, (320, 240)))] * 7, rate=1)
    with Index.open(tmp_path / "index", create=True) as index:
        index.add(*tmp_path.glob("*.mp4"))
        assert (index.info().passages, index.duplicates()) == (8, [])


def test_neither_a_plain_leader_nor_a_gap_between_given_shots_counts(tmp_path):
    camera, coins, cat, cup = (
        np.asarray(shipped(name, (320, 240))) for name in ("camera", "coins", "chelsea", "coffee")
    )
    ramp = np.broadcast_to(np.linspace(0, 255, 320, dtype=np.uint8)[:, None], camera.shape).copy()
    videos = {"a": [ramp] * 8 + [coins] * 2, "b": [ramp] * 7 + [coins] * 2}
    videos |= {"cat": [camera] + [cat] * 9, "cup": [camera] + [cup] * 9}
    videos["podcast"] = [coins] * 2 + [ramp[:, ::-1].copy()] * 40
    for name, frames in videos.items():
        write_video(tmp_path / f"{name}.mp4", frames, rate=1)
    shots = {name: [(0, 1, f"{name}0"), (8, 10, f"{name}1")] for name in ("cat", "cup")}
    with Index.open(tmp_path / "index", create=True) as index:
        index.add(*tmp_path.glob("*.mp4"), shots=shots)
        (group,) = index.duplicates()
    # The podcast holds all that the two show, and they hold little of it.
    assert [file.relation for file in group] == ["first", "part", "near"]
    assert (group[0].name, {file.name for file in group[1:]}) == ("podcast.mp4", {"a.mp4", "b.mp4"})


def groups_in(folder):
    with Index.open(folder / "index", create=True) as index:
        index.add(*(path for path in folder.iterdir() if path != index.path))
        return [[(file.name, file.relation) for file in group] for group in index.duplicates()]


def test_a_link_is_no_copy_and_a_missing_file_is_not_the_one_to_keep(command, tmp_path):
    shipped("astronaut", (200, 200)).save(tmp_path / "only.png")
    (tmp_path / "link.png").symlink_to("only.png")
    assert groups_in(tmp_path) == []
    shutil.copy(tmp_path / "only.png", tmp_path / "spare.png")
    shipped("astronaut", (300, 300)).save(tmp_path / "large.png")
    assert groups_in(tmp_path) == [[("large.png", "first"), ("only.png", "near"), ("spare.png", "exact")]]
    for name in ("large.png", "only.png"):
        (tmp_path / name).unlink()
    (group,) = json.loads(command("duplicates", "--index", "index", "--json").out)["groups"]
    assert [(file["name"], file["available"]) for file in group] == [
        ("spare.png", True),
        ("only.png", False),
        ("large.png", False),
    ]
    assert command("duplicates", "--index", "index").out.count("missing or changed") == 2


def test_photos_in_one_frame_are_no_copies(tmp_path):
    for name in ("chelsea", "coffee"):
        framed = shipped("gravel")
        framed.paste(shipped(name, (440, 320)), (100, 80))
        framed.save(tmp_path / f"{name}.png")
    assert groups_in(tmp_path) == []


def test_every_page_counts_and_the_longer_file_comes_first(tmp_path):
    pages = [draw(seed).resize((200, 150)) for seed in range(36)]
    files = {"a": pages[:24], "b": [pages[24 + at // 2] if at % 2 == 0 else pages[at] for at in range(24)]}
    files["larger but shorter"] = [page.resize((240, 180)) for page in pages[:20]]
    for name, (first, *rest) in files.items():
        first.save(tmp_path / f"{name}.tif", save_all=True, append_images=rest)
    assert groups_in(tmp_path) == [[("a.tif", "first"), ("larger but shorter.tif", "near")]]
