"""What real folders hold besides good media."""

import os
import sys
import wave
from os import scandir
from pathlib import Path

import pytest
from store.archive import DecoderInProcess, clip, holdings, ids, names, photo, records

from resight import Index
from resight.indexing import pipeline
from resight.indexing.encoder import Encoder

pytestmark = pytest.mark.usefixtures("decoded")


@pytest.fixture
def media(tmp_path):
    return photo(tmp_path / "media" / "a.png", 0).parent


def deny(patch, path):
    """Permissions do not bind root, and Windows has others."""

    def guarded(function, is_denied=lambda target: str(target) == str(path)):
        def call(target, *arguments, **options):
            if is_denied(target):
                raise PermissionError(13, "Permission denied")
            return function(target, *arguments, **options)

        return call

    patch.setattr(os, "scandir", guarded(os.scandir))
    patch.setattr(Path, "open", guarded(Path.open))
    patch.setattr(os, "stat", guarded(os.stat, lambda target: str(target).startswith(f"{path}{os.sep}")))


def test_what_may_not_be_looked_at_is_not_called_missing(index, media, command, monkeypatch):
    index.add(media)
    deny(monkeypatch, media)
    command("search", "a.png", "--index", index.path, "--csv", media / "out" / "a.csv").assert_refused(1, "denied")
    deny(monkeypatch, index.path)
    monkeypatch.setattr(os, "scandir", scandir)  # as with a folder that can be listed, but not entered
    command("info", "--index", index.path).assert_refused(1, "denied")


def test_litter_is_passed_over_quietly(index, media, command):
    for name in (".Trash-1000/b.png", "@eaDir/a.png/thumb.png", "$RECYCLE.BIN/c.png", ".hidden/kept.png", "d.png/e"):
        photo(media / name, 0)
    for name in (".DS_Store", "Thumbs.db", "._a.png", "notes.txt"):
        (media / name).write_bytes(b"\0\5\26\7 litter")
    if hasattr(os, "mkfifo"):
        os.mkfifo(media / "pipe.mp4")
    outcome = command("index", media)
    assert (outcome.status, outcome.out, outcome.err) == (0, "", "Indexed 1 file, 2 exact copies.\n")
    assert names(index) == [".hidden/kept.png", "a.png", "d.png/e"]


@pytest.mark.parametrize(("folder", "files"), [("RECYCLER", 1), ("Recycler", 2)])
def test_a_word_is_litter_only_as_windows_spells_it(index, media, folder, files):
    index.add(photo(media / folder / "b.png", 0).parents[1])
    assert len(names(index)) == files


def test_links_are_followed_once_and_loops_end(index, media, tmp_path):
    photo(media / "real" / "b.png", 0)
    photo(tmp_path / "outside" / "c.png", 0)
    photo(tmp_path / "beside" / "private.png", 0)
    links = {
        "alias": "real",
        "real/back": "..",
        "up": "..",
        "self": "self",
        "out": "../outside",
        "out/in": media,
        "out/up": "..",
    }
    for name, target in links.items():
        (media / name).symlink_to(target)
    assert index.add(media).is_complete
    assert names(index) == ["a.png", "out/c.png", "real/b.png"]


def test_the_index_may_lie_in_the_indexed_folder(media, vocabulary):
    index = Index.open(media / "index", create=True, vocabulary=vocabulary)
    photo(media / "index" / "sheet.png", 1)
    index.add(media)
    assert (index.add(media).unchanged, names(index), index.check()) == (1, ["a.png"], [])


def test_overlapping_paths_list_each_file_once(index, media, tmp_path):
    inner = photo(media / "sub" / "b.png", 0)
    (tmp_path / "link").symlink_to(media)
    report = index.add(inner, inner.parent, media, tmp_path / "link", media / "sub" / "..")
    assert (report.extracted + report.copies, ids(index)) == (2, ["a.png", "sub/b.png"])
    photo(inner, 1)
    index.add(inner.parent, prune=True)
    assert ids(index) == names(index) == ["a.png", "sub/b.png"]


def test_a_single_file_is_named_by_itself(index, media):
    photo(media / "other.png", 1)
    index.add(str(media / "a.png"))
    assert [(record.path, record.name) for record in records(index)] == [(media / "a.png", "a.png")]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid such names")
def test_any_name_is_kept_and_shown_safely(index, media, command):
    odd = [os.fsdecode(b"caf\xe9"), "line\nbreak", "[red]'; DROP--", "\x1b[2J", "100%_", "back\\slash"]
    for name in odd:
        photo(media / name / f"{name}.png", 0)
        (media / name / f"{name}.jpg").touch()
    outcome = command("index", media)
    assert (outcome.status, len(outcome.err.splitlines())) == (3, len(odd) + 1)
    assert "\x1b" not in outcome.err + command("info").out and "[red]" in outcome.err
    assert all(record.path.is_file() and record.id.split() == [record.id] for record in records(index))
    assert [index.remove(media / name) for name in odd] == [2] * len(odd)


def test_a_broken_file_is_reported_once_and_read_again_when_it_changes(index, media, command, decoded):
    (media / "empty.jpg").touch()
    (media / "junk.mp4").write_bytes(b"junk" * 100)
    first = command("index", media)
    assert (first.status, first.err.count("empty.jpg"), first.err.count("junk.mp4")) == (3, 1, 1)
    decoded.clear()
    second = command("index", media)
    assert (second.status, decoded) == (3, []) and "2 files had problems before" in second.err
    assert (command("index", media, "--retry").status, sorted(decoded)) == (3, ["empty.jpg", "junk.mp4"])
    photo(media / "empty.jpg", 1)
    (media / "junk.mp4").unlink()
    assert (command("index", media).status, names(index), index.info().skipped) == (0, ["a.png", "empty.jpg"], [])


@pytest.mark.parametrize("name", ["b.png", "no suffix"])
def test_a_file_that_breaks_loses_its_hits_and_says_so(index, media, name):
    index.add(photo(media / name, 1).parent)
    (media / name).write_bytes(b"broken")
    assert [problem.path.name for problem in index.add(media).problems] == [name]
    assert names(index) == ["a.png"]


def test_sound_is_listed_and_is_no_failure(index, media, command):
    with wave.open(str(media / "talk.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000))
    for _ in range(2):
        outcome = command("index", media)
        assert outcome.status == 0 and "1 audio only" in outcome.err
    assert (index.info().audio_only, index.info().skipped) == ([media / "talk.wav"], [])


@pytest.mark.parametrize("denied", ["sub", "sub/b.png"])
def test_what_is_out_of_reach_is_reported_kept_and_tried_again(index, media, decoded, denied):
    path = photo(media / "sub" / "b.png", 1)
    (media / "sub" / "notes.txt").write_text("not media")
    for expected in (["a.png"], ["a.png", "sub/b.png"]):
        path.chmod(0o600)
        with pytest.MonkeyPatch.context() as patch:
            deny(patch, media / denied)
            [problem] = index.add(media, prune=True).problems
        assert (problem.path, names(index)) == (media / denied, expected) and "Permission denied" in problem.reason
        assert [file.path for file in index.info().skipped] == [media / denied]
        assert index.add(media).is_complete and index.info().skipped == []
    assert decoded == ["a.png", "b.png"]


def test_the_sound_part_of_a_cut_video_is_indexed(index, media):
    path = clip(media / "film.avi", range(3))
    os.truncate(path, path.stat().st_size // 2)
    [problem] = index.add(media).problems
    before = holdings(index.path)
    assert (problem.path, path in before, index.add(media).earlier_problems) == (path, True, 1)
    assert (index.add(media, retry=True).extracted, holdings(index.path), index.check()) == (1, before, [])


def test_a_file_that_changes_while_it_is_read_is_not_stored_under_its_old_digest(index, media, monkeypatch):
    class Decoder(DecoderInProcess):
        def read(self, path, *pixels):
            return super().read(photo(path, 1), *pixels)

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "Decoder", Decoder)
        assert "changed while" in index.add(media).problems[0].reason
    assert (names(index), index.add(photo(media / "a.png", 0)).extracted) == ([], 1)


def test_a_failure_in_the_features_costs_only_that_file(index, media, monkeypatch):
    clip(media / "film.mp4", range(2))
    encode = Encoder.encode
    with monkeypatch.context() as patch:
        patch.setattr(Encoder, "encode", lambda self, frames, times: 1 / (times[0] < 1) and encode(self, frames, times))
        [problem] = index.add(media).problems
    assert ("ZeroDivisionError" in problem.reason, names(index), index.check()) == (True, ["a.png"], [])
    assert index.add(media).extracted == 1
