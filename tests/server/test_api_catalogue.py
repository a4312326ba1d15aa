import json
from pathlib import Path

import pytest
from server.serving import assert_refused, found, search

from resight.store.writer import open_writer


@pytest.fixture
def coins(material):
    return "coins.jpg", material.absent.image.read_bytes()


@pytest.fixture
def api(serve, own_index):
    return serve(own_index, allow_writes=True)


def add(api, *images, label=""):
    return api.post("/api/catalogue", files=[("image", image) for image in images], data={"label": label})


def added_files(tmp_path):
    return [path for path in (tmp_path / "own.index.added").rglob("*") if path.is_file()]


def test_nothing_changes_unless_it_is_allowed(serve, own_index, coins):
    api = serve(own_index)
    assert_refused(add(api, coins), 403, "--allow-writes")
    assert_refused(api.delete("/api/catalogue?file=cat.jpg"), 403, "--allow-writes")
    assert api.get("/api/info").json()["files"] == 9


def test_a_picture_is_added_once_recognised_and_removed(api, coins, tmp_path):
    assert api.post("/api/recognise", files={"image": coins}).json()["label"] is None
    (file,) = add(api, ("../../coins.jpg", coins[1]), label="Münzen").json()["files"]
    assert add(api, coins, label=" Münzen ").json()["files"] == [file]
    assert added_files(tmp_path) == [Path(file["path"])]
    assert api.post("/api/recognise", files={"image": coins}).json()["label"] == "Münzen"
    assert api.delete("/api/catalogue", params={"file": file["id"]}).status_code == 204
    assert (found(search(api, coins)), added_files(tmp_path)) == (set(), [])


def test_users_own_files_are_never_deleted_or_overwritten(api, coins, tmp_path):
    (file,) = add(api, coins).json()["files"]
    edited = Path(file["path"])
    edited.write_bytes(coins[1] + b"edited")
    add(api, coins)
    for id_ in (file["id"], "cat.jpg"):
        assert api.delete("/api/catalogue", params={"file": id_}).status_code == 204
        assert api.get("/api/file", params={"file": id_}).status_code == 404
    assert edited.read_bytes().endswith(b"edited") and (tmp_path / "collection" / "cat.jpg").exists()


def test_a_refused_addition_leaves_nothing(api, own_index, coins, tmp_path):
    for label in ("..", "a/../b", "/a", "a//b", "a\\b", "NUL", "x" * 300):
        assert_refused(add(api, coins, label=label), 422, "label")
    assert_refused(add(api, coins, label="@eaDir"), 422, "another label")
    assert_refused(add(api, coins, ("cut.jpg", coins[1][:5000])), 422, "cut.jpg", "damaged")
    with open_writer(own_index):
        assert_refused(add(api, coins), 503, "being written")
    facts = api.get("/api/info").json()
    assert (facts["files"], facts["skipped"], added_files(tmp_path)) == (9, [], [])


def test_an_added_picture_keeps_its_label_beside_a_table_of_labels(serve, own_index, coins, tmp_path):
    (tmp_path / "labels.csv").write_text("cat.jpg,Chelsea")
    api = serve(own_index, allow_writes=True, labels=tmp_path / "labels.csv")
    (file,) = add(api, coins).json()["files"]
    assert api.post("/api/recognise", files={"image": coins}).json()["label"] == "coins"
    assert_refused(api.delete("/api/catalogue?file=cat.jpg"), 409, "labels.csv", "cat.jpg")
    assert api.delete("/api/catalogue", params={"file": file["id"]}).status_code == 204
    add(api, coins, label="money/Greek")
    assert api.post("/api/recognize", files={"image": coins}).json()["label"] == "money/Greek"


def test_info_is_that_of_the_command_and_a_video_is_no_upload(api, own_index, command, material):
    assert api.get("/api/info").json() == json.loads(command("info", "--json", "--index", own_index).out)
    assert_refused(add(api, ("clip.mp4", (material.collection / "clip.mp4").read_bytes())), 422, "one frame")
