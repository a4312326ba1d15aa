"""A collection that changes between runs."""

import json
import os
import shutil
from pathlib import Path

import pytest
from store.archive import bytes_of, clip, holdings, ids, names, photo, records

from resight import Detail, Index, InputError, UsageError
from resight.indexing import pipeline, survey
from resight.indexing.presence import Presence
from resight.store.rows import FileRow
from resight.store.writer import open_writer

pytestmark = pytest.mark.usefixtures("decoded")


@pytest.fixture
def media(tmp_path, index, decoded):
    """An indexed folder with a.png and sub/b.png."""
    folder = tmp_path / "media"
    photo(folder / "a.png", 0)
    photo(folder / "sub" / "b.png", 1)
    (folder / "notes").write_text("not media")
    assert index.add(folder).extracted == 2
    decoded.clear()
    return folder


def paths(index):
    return [record.path.relative_to(index.path.parent).as_posix() for record in records(index)]


def test_a_second_run_opens_no_file_and_writes_nothing(index, media, monkeypatch):
    before = bytes_of(media.parent)
    monkeypatch.delattr(survey, "is_media")
    monkeypatch.delattr(pipeline.Pipeline, "_read")
    report = index.add(media)
    assert (report.unchanged, report.extracted, report.is_complete) == (2, 0, True)
    assert bytes_of(media.parent) == before


def test_only_what_is_new_or_changed_is_decoded(index, media, decoded):
    before = holdings(index.path)
    photo(media / "a.png", 2)
    photo(media / "c.png", 3)
    os.utime(media / "sub" / "b.png", (1, 1))
    report = index.add(media)
    assert (sorted(decoded), report.extracted, report.unchanged) == (["a.png", "c.png"], 2, 1)
    assert [found == holdings(index.path)[path] for path, found in sorted(before.items())] == [False, True]


@pytest.mark.skipif(os.name == "nt", reason="it has no time of an inode's last change")
def test_an_edit_that_keeps_the_size_and_the_date_is_noticed(index, tmp_path):
    path = photo(tmp_path / "a.png", 0, compress_level=0)
    index.add(path)
    before = path.stat()
    photo(path, 1, compress_level=0)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (path.stat().st_size, index.add(path).extracted) == (before.st_size, 1)


def test_exact_copies_are_extracted_once_and_all_are_listed(index, tmp_path, decoded):
    for number in range(5):
        photo(tmp_path / "media" / f"{number}.png", 0)
    report = index.add(tmp_path / "media")
    assert (len(decoded), report.extracted, report.copies, index.info().passages) == (1, 1, 4, 1)
    index.remove(tmp_path / "media" / decoded[0])
    index.compact()
    assert len(names(index)) == 4


def test_moved_and_renamed_files_are_not_decoded(index, media, decoded):
    (media / "sub").rename(media / "moved")
    shutil.copy(media / "a.png", media / "renamed.png")
    (media / "a.png").unlink()
    report = index.add(media)
    assert (decoded, report.moved, report.missing, ids(index)) == ([], 2, 0, ["moved/b.png", "renamed.png"])


def test_files_that_swap_names_are_not_decoded(index, media, decoded, monkeypatch):
    monkeypatch.setattr("resight.indexing.update.COMMIT_SECONDS", 0)
    first, second = (holdings(index.path)[media / name][0][2:] for name in ("a.png", "sub/b.png"))
    for old, new in [("a.png", "x"), ("sub/b.png", "a.png"), ("x", "sub/b.png")]:
        (media / old).rename(media / new)
    report = index.add(media)
    assert (decoded, report.moved, report.copies) == ([], 2, 0)
    assert [holdings(index.path)[media / name][0][2:] for name in ("a.png", "sub/b.png")] == [second, first]


@pytest.mark.parametrize("original", ["renamed", "copied and emptied", "unplugged"])
def test_tracing_many_copies_takes_a_few_looks_at_each(index, media, tmp_path, monkeypatch, original):
    for number in range(40):
        shutil.copy(media / "a.png", media / "sub" / f"{number}.png")
    index.add(media)
    before = ids(index)
    if original == "renamed":
        media.rename(tmp_path / "new")
    else:
        shutil.copytree(media, tmp_path / "new")
        shutil.rmtree(media)
    if original == "copied and emptied":
        media.mkdir()
        (media / "notes").touch()
    looks, is_absent = [], Presence.is_absent
    monkeypatch.setattr(Presence, "is_absent", lambda self, row: looks.append(row) or is_absent(self, row))
    report = index.add(tmp_path / "new")
    assert 42 <= len(looks) <= 3 * 42
    if original == "unplugged":
        assert (report.copies, len(ids(index))) == (42, 84)
    else:
        assert (report.moved, ids(index), names(index)) == (42, before, before)


def test_a_renamed_root_keeps_its_ids(index, media, decoded):
    index.add(media.rename(media.with_name("pictures")))
    assert (decoded, paths(index), ids(index)) == ([], ["pictures/a.png", "pictures/sub/b.png"], names(index))


def test_a_renamed_root_lists_its_skipped_files_once(index, media):
    (media / "empty.jpg").touch()
    index.add(media)
    index.add(renamed := media.rename(media.with_name("pictures")))
    assert [file.path for file in index.info().skipped] == [renamed / "empty.jpg"]


@pytest.mark.parametrize(("old", "new"), [("media", "new"), ("media/sub", "media/new")])
def test_a_folder_that_moved_and_left_a_link_is_listed_once(index, media, tmp_path, decoded, old, new):
    shutil.copytree(tmp_path / old, tmp_path / new)
    shutil.rmtree(tmp_path / old)
    (tmp_path / old).symlink_to(tmp_path / new)
    index.add(media)
    assert (decoded, paths(index)) == ([], [path.replace(old, new) for path in ("media/a.png", "media/sub/b.png")])


def test_a_file_that_the_walk_no_longer_comes_to_keeps_no_stale_hits(index, media):
    index.add(photo(media / ".Trash" / "c.png", 2))
    (media / ".Trash" / "c.png").write_bytes(b"broken")
    assert (len(index.add(media).problems), names(index)) == (1, ["a.png", "sub/b.png"])


def test_the_last_file_may_leave_its_folder(index, media, tmp_path):
    index.add(photo(tmp_path / "inbox" / "new.png", 5).parent)
    (tmp_path / "inbox" / "new.png").rename(media / "new.png")
    assert (index.add(media).moved, ids(index)) == (1, ["a.png", "new.png", "sub/b.png"])


def test_a_vanished_file_is_dropped_only_on_request(index, media, command):
    shutil.rmtree(media / "sub")
    outcome = command("index", media)
    assert (outcome.status, len(names(index))) == (0, 2) and "--prune" in outcome.err
    assert (command("index", "--prune", media).status, names(index)) == (0, ["a.png"])


def test_deleting_one_of_two_copies_is_no_move(index, media):
    index.add(shutil.copy(media / "a.png", media / "copy.png"))
    (media / "a.png").unlink()
    assert (index.add(media).missing, len(names(index))) == (1, 3)


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unplugged_drive_loses_nothing(index, media, tmp_path, command, decoded, mount_point_stays):
    away = media.rename(tmp_path / "away")
    if mount_point_stays:
        media.mkdir()
    assert command("index", "--prune", media).status == (0 if mount_point_stays else 1)
    assert index.add(shutil.copytree(away, tmp_path / "backup"), prune=True).copies == 2
    index.compact()
    assert paths(index) == ["backup/a.png", "backup/sub/b.png", "media/a.png", "media/sub/b.png"]
    shutil.rmtree(media, ignore_errors=True)
    assert (index.add(away.rename(media)).unchanged, decoded) == (2, [])


def as_if_on_another_device(index):
    with open_writer(index.path) as writer:
        for row in writer.catalog.rows(FileRow):
            writer.catalog.put(row._replace(device=row.device + 1))
        writer.commit()


def test_nor_does_one_whose_mount_point_holds_a_marker_and_folders(index, media, tmp_path):
    as_if_on_another_device(index)
    away = media.rename(tmp_path / "away")
    (media / "sub").mkdir(parents=True)
    (media / "NOT MOUNTED").touch()
    for _ in range(2):
        report = index.add(media, prune=True)
        assert (report.pruned, report.missing) == (0, 2)
    assert index.add(shutil.copytree(away, tmp_path / "backup")).copies == 2


def test_a_drive_is_known_again_under_another_device_number(index, media):
    index.add(photo(media / "c.png", 2).parent)
    as_if_on_another_device(index)
    (media / "a.png").unlink()
    (media / "c.png").rename(media / "d.png")
    report = index.add(media, prune=True)
    assert (report.pruned, report.moved, names(index)) == (1, 1, ["d.png", "sub/b.png"])


@pytest.mark.parametrize("linked", ["drive", "drive/c.png"])
def test_nor_does_one_that_a_link_leads_to(index, media, tmp_path, linked):
    photo(tmp_path / "drive" / "c.png", 2)
    (media / Path(linked).name).symlink_to(tmp_path / linked)
    index.add(media)
    before = holdings(index.path)
    (tmp_path / "drive").rename(tmp_path / "away")
    index.add(media, prune=True)
    assert len(before) == 3 and holdings(index.path) == before
    (tmp_path / "away").rename(tmp_path / "drive")
    assert index.add(media).is_complete and index.info().skipped == []


def test_remove(index, media, command):
    index.add(photo(media / "subway" / "c.png", 2).parents[1])
    before = bytes_of(media)
    command("remove", "media/a.png", "media/typo").assert_refused(1, "media/typo")
    command("remove", "").assert_refused(1, "no file")
    assert "Removed 1 file" in command("remove", "media/sub/").err
    assert (names(index), bytes_of(media)) == (["a.png", "subway/c.png"], before)
    shutil.rmtree(media)
    assert (index.remove(media), names(index), index.info().segments, index.check()) == (2, [], 0, [])
    assert index.search(photo(media / "a.png", 0)) == []


def test_repoint(index, media, tmp_path, command, decoded):
    new = shutil.copytree(media, tmp_path / "new drive")
    shutil.rmtree(media)
    command("repoint", "media", "new drive/sub").assert_refused(1, "none of the files")
    command("repoint", "other", "new drive").assert_refused(1, "other")
    assert "Repointed 2 files" in command("repoint", "media", "new drive").err
    assert (paths(index), ids(index)) == (["new drive/a.png", "new drive/sub/b.png"], ["a.png", "sub/b.png"])
    assert (index.add(new).unchanged, decoded) == (2, [])


def test_repoint_refuses_a_folder_that_only_has_the_same_names(index, media, tmp_path):
    photo(tmp_path / "other" / "a.png", 5)
    shutil.copy(media / "notes", tmp_path / "other")
    with pytest.raises(InputError, match="none of the files"):
        index.repoint(media, tmp_path / "other")
    assert paths(index) == ["media/a.png", "media/sub/b.png"]


def test_repoint_after_the_new_place_was_indexed_too(index, media, tmp_path):
    index.add(shutil.copytree(media, tmp_path / "new"))
    index.repoint(media, tmp_path / "new")
    assert (paths(index), ids(index)) == (["new/a.png", "new/sub/b.png"], ["a.png", "sub/b.png"])


@pytest.mark.parametrize(("new", "name"), [("media/other", "other/b.png"), ("outside", "b.png")])
def test_repoint_a_subfolder(index, media, tmp_path, new, name):
    index.repoint(media / "sub", (media / "sub").rename(tmp_path / new))
    assert (names(index), ids(index), index.check()) == (["a.png", name], ["a.png", name], [])


def test_ids_are_qualified_only_on_a_clash_and_never_change(index, tmp_path):
    roots = [tmp_path / folder for folder in ("one", "two words", "deep/two words")]
    for root in roots:
        photo(root / "a b#1.png", 0)
    photo(roots[1] / "alone.png", 0)
    index.add(*roots)
    later = ["alone.png", "two%20words-2:a%20b%231.png", "two%20words:a%20b%231.png"]
    assert ids(index) == ["a%20b%231.png", *later]
    index.remove(roots[0])
    photo(roots[1] / "a b#1.png", 1)
    index.add(*roots[1:])
    assert ids(index) == later


def test_info(index, media, command):
    clip(media / "film.mp4", [2, 3])
    shutil.copy(media / "a.png", media / "copy.png")
    (media / "empty.jpg").touch()
    index.add(media)
    facts = json.loads(command("info", "--json").out)
    counts = [facts[key] for key in ("files", "photos", "videos", "copies", "shots", "words", "detail")]
    assert (counts, facts["folders"]) == ([4, 3, 1, 1, 2, 256, "normal"], {str(media): 4})
    assert facts["hours"] == pytest.approx(2 / 3600)
    assert facts["index_bytes"] == sum(map(len, bytes_of(index.path).values()))
    assert f"{media / 'empty.jpg'}: the file is empty" in command("info").out


def test_an_index_keeps_its_detail_and_vocabulary(tmp_path, vocabulary, command):
    (tmp_path / "words").write_bytes(vocabulary.to_bytes())
    (tmp_path / "media").mkdir()
    for _ in range(2):
        assert command("index", "media", "--detail", "high", "--vocabulary", "words").status == 0
    assert command("index", "media").status == 0
    facts = Index.open("resight.index").info()
    assert (facts.detail, facts.words) == (Detail.HIGH, 256)
    command("index", "media", "--detail", "normal").assert_refused(2, "keeps its detail, high")
    with pytest.raises(UsageError, match="keeps its own vocabulary"):
        Index.open("resight.index", vocabulary=type(vocabulary).default())


def test_a_wrong_call_leaves_no_index(tmp_path, command):
    command("index", "typo").assert_refused(1, "typo")
    command("index", "").assert_refused(1, "cannot index")
    command("index", ".", "--vocabulary", "typo").assert_refused(1, "typo")
    command("index", ".", "--index", ".").assert_refused(2, "own folder")
    command("info").assert_refused(1, "no index", "resight index")
    assert list(tmp_path.iterdir()) == []


def test_a_missing_path_stops_the_run_before_any_work(index, media):
    with pytest.raises(InputError, match="typo"):
        index.add(photo(media / "c.png", 2), media / "typo")
    assert len(names(index)) == 2


def test_a_dry_run_does_not_take_moved_files_for_new_ones(index, media, command):
    photo(media / "c.png", 2)
    (media / "sub").rename(media / "moved")
    estimate = Index.estimate(index.path, media)
    assert (estimate.files, estimate.sampled, estimate.familiar, estimate.unchanged) == (1, 1, 1, 1)
    assert "1 file, probably moved" in command("index", "--dry-run", media).out


def test_a_dry_run_writes_nothing_and_foresees_the_size(tmp_path, vocabulary, command):
    for seed in range(20):
        photo(tmp_path / "media" / f"{seed}.png", seed)
    clip(tmp_path / "media" / "film.mp4", range(3))
    before = bytes_of(tmp_path)
    estimate = Index.estimate("resight.index", "media", vocabulary=vocabulary)
    assert bytes_of(tmp_path) == before and not Path("resight.index").exists()
    index = Index.open("resight.index", create=True, vocabulary=vocabulary)
    index.add("media")
    assert (estimate.files, estimate.seconds > 0, estimate.sampled < 21) == (21, True, True)
    assert estimate.index_bytes == pytest.approx(index.info().index_bytes, rel=0.2)
    before = bytes_of(tmp_path)
    assert "0 files, 0 bytes; 21 unchanged" in command("index", "--dry-run", "media").out
    assert bytes_of(tmp_path) == before
