"""Damaged, foreign and newer files are named, and never followed."""

import os
import random
import sqlite3
from contextlib import closing
from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from store.archive import bytes_of, holdings, names, photo, put_file

from resight import Example, Index, Scope, StoreError
from resight.search.default_matcher import DefaultMatcher
from resight.search.regions import read_region
from resight.store import columns
from resight.store.columns import read_columns, write_columns
from resight.store.layout import segment_path
from resight.store.rows import SegmentRow, Settings
from resight.store.segment_file import read_segment
from resight.store.snapshot import Snapshot
from resight.store.writer import open_writer

FILES = ["catalog.sqlite", "vocabulary.columns", "000000.segment"]


@pytest.fixture
def filled(index, passages):
    with open_writer(index.path) as writer:
        for number, passage in enumerate(passages):
            put_file(writer, f"{number}.png", [passage])
            if number % 2:
                writer.commit()
    return index


def flipped(data, position, bit=0):
    return data[:position] + bytes([data[position] ^ 1 << bit]) + data[position + 1 :]


def faults(folder):
    try:
        return Index.open(folder).check()
    except StoreError as error:
        return [str(error)]


any_array = arrays.arrays(
    arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes(),
    arrays.array_shapes(min_side=0),
)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.dictionaries(st.text(max_size=5), any_array, max_size=4))
def test_columns_come_back_aligned_and_read_only(tmp_path_factory, written):
    path = tmp_path_factory.mktemp("columns") / "file"
    read = read_columns(path, write_columns(path, written))
    assert list(read) == list(written)
    for name, column in read.items():
        np.testing.assert_array_equal(column, written[name])
        assert column.dtype == written[name].dtype.newbyteorder("<")
        assert not column.flags.writeable and (not column.size or column.ctypes.data % 64 == 0)


def test_a_checksum_covers_every_byte_of_a_column_file(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "BLOCK_BYTES", 32)
    path = tmp_path / "file"
    checksum = write_columns(path, {"a": np.arange(50, dtype=np.uint16), "b": np.ones((3, 3))})
    data = path.read_bytes()
    for position in range(len(data)):
        for damaged in (flipped(data, position, position % 8), data[:position], data + b"\0"):
            path.unlink()
            path.write_bytes(damaged)
            with pytest.raises(StoreError, match="file is damaged"):
                read_columns(path, checksum)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999, None])
def test_a_cut_or_missing_file_is_named(filled, command, tmp_path, name, kept):
    path = filled.path / name
    if kept is None:
        path.unlink()
    else:
        os.truncate(path, int(path.stat().st_size * kept))
    command("check").assert_refused(1, path, "damaged")
    command("search", photo(tmp_path / "example.png", 0)).assert_refused(1, path, "damaged")


@pytest.mark.parametrize("name", FILES)
def test_a_flipped_bit_is_named_or_changes_nothing(filled, name):
    path, rng, sound = filled.path / name, random.Random(0), holdings(filled.path)
    data = path.read_bytes()
    # Most of a small catalog is the unused room of its pages.
    positions = rng.sample([position for position, byte in enumerate(data) if byte], 200 if name == FILES[0] else 10)
    noticed = 0
    for position in positions:
        with path.open("r+b") as file:
            file.write(flipped(data, position, rng.randrange(8)))
        found = faults(filled.path)
        assert all(str(path) in fault and "\n" not in fault for fault in found), position
        noticed += bool(found)
        try:
            assert holdings(filled.path) == sound, position
        except StoreError as error:
            assert found and str(path) in str(error), position
    assert noticed >= len(positions) * (0.7 if name == FILES[0] else 1)


@pytest.mark.parametrize("change", ["day = 900", "name = x'ff'", "path = CAST('/other/1.png' AS BLOB)", "id = 7"])
@pytest.mark.parametrize("scope", [Scope(within=("/media",)), Scope(within=("*.png",)), Scope(until=date(1, 1, 9))])
def test_a_damaged_row_does_not_slip_out_of_a_scope(filled, change, scope):
    assert len(names(filled, scope)) == 4
    with closing(sqlite3.connect(filled.path / FILES[0], isolation_level=None)) as connection:
        connection.execute(f"UPDATE files SET {change} WHERE content = 1")
    with pytest.raises(StoreError, match=r"catalog\.sqlite is damaged"):
        Snapshot.latest(filled.path).allowed(scope)


@pytest.mark.parametrize("key", [b"1.png-1", b"1.png"])
def test_a_writer_trusts_no_damaged_key(filled, tmp_path, key):
    path = filled.path / FILES[0]
    data = path.read_bytes()
    path.write_bytes(flipped(data, data.rindex(key), 7))
    photo(tmp_path / "new.png", 0)
    with pytest.raises(StoreError, match=r"catalog\.sqlite is damaged"):
        filled.add(tmp_path / "new.png")


def forge(index, **changes):
    """Give the first segment other columns, under a right checksum."""
    with open_writer(index.path) as writer:
        row = writer.catalog.get(SegmentRow, 0)
        sound = read_segment(index.path, row, 256).raw
        forged = {name: changes.get(name, np.asarray)(column).copy() for name, column in sound.items()}
        del sound
        writer.catalog.put(row._replace(checksum=write_columns(segment_path(index.path, 0), forged)))
        writer.commit()


@pytest.mark.parametrize(
    "changes",
    [
        {"passage_lows": lambda column: column + 1},
        {"passage_highs": lambda column: column[1:]},
        {"word_highs": lambda column: column >> 1},
        {"signatures": lambda column: column[1:]},
        {"list_starts": lambda column: column[::-1]},
        {"list_starts": lambda column: column[1:]},
        {"track_starts": lambda column: column * 2},
        {"sighting_starts": lambda column: column + 1},
        {"frame_starts": lambda column: column // 2 * 2},
    ],
)
def test_offsets_and_ids_out_of_bounds_never_reach_a_kernel(filled, changes):
    forge(filled, **changes)
    with pytest.raises(StoreError, match=r"000000\.segment is damaged .its offsets or ids"):
        holdings(filled.path)


def test_check_compares_the_postings_with_the_passages(filled):
    forge(filled, word_lows=lambda column: column // 2)
    [fault] = filled.check()
    assert "000000.segment is damaged (its postings do not match" in fault


def test_a_search_verifies_all_that_it_reads(index, tmp_path, decoded, monkeypatch):
    monkeypatch.setattr(columns, "BLOCK_BYTES", 512)
    index.add(*(photo(tmp_path / f"{seed}.png", seed, 6) for seed in range(3)))
    [path] = index.path.glob("*.segment")
    example, data, rng = Example(tmp_path / "0.png", box=(0, 0, 120, 180)), path.read_bytes(), random.Random(0)
    sound, noticed = index.search(example), []
    view = index.searcher().matcher.view(read_region(example))
    monkeypatch.setattr(DefaultMatcher, "view", lambda *_: view)
    for _ in range(60):
        index.close()
        path.write_bytes(flipped(data, rng.randrange(len(data)), rng.randrange(8)))
        try:
            assert index.search(example) == sound
        except StoreError as error:
            noticed.append(str(error))
    assert all(str(path) in error for error in noticed)
    assert {kind for kind in ("signatures of word", "of column geometry") if kind in "".join(noticed)} == {
        "signatures of word",
        "of column geometry",
    }


@pytest.mark.skipif(os.name == "nt", reason="a mapped file cannot be cut there")
def test_a_segment_that_is_cut_while_it_is_mapped_is_named(filled):
    snapshot = Snapshot.latest(filled.path)
    os.truncate(filled.path / FILES[2], 100)
    with pytest.raises(StoreError, match=r"000000\.segment is damaged"):
        Snapshot.latest(filled.path, snapshot)


def test_a_writer_deletes_no_segment_on_the_word_of_a_damaged_catalog(filled):
    with closing(sqlite3.connect(filled.path / FILES[0], isolation_level=None)) as connection:
        connection.execute("DELETE FROM segments WHERE number = 0")
    before = bytes_of(filled.path)
    with pytest.raises(StoreError, match=r"catalog\.sqlite is damaged"):
        filled.compact()
    assert bytes_of(filled.path) == before


def test_repair_costs_only_the_files_of_the_damaged_segment(index, command, tmp_path, decoded):
    for seed in range(2):
        index.add(photo(tmp_path / "media" / f"{seed}.png", seed).parent)
    sound = holdings(index.path)
    os.truncate(index.path / FILES[2], 1000)
    assert "--repair" in command("check").err
    assert command("check", "--repair").status == 0
    assert names(index) == ["1.png"] and [file.path.name for file in index.info().skipped] == ["0.png"]
    index.add(tmp_path / "media")
    assert (decoded, holdings(index.path)) == (["0.png", "1.png", "0.png"], sound)


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(flipped(path.read_bytes(), 9999)), os.unlink])
def test_repair_restores_the_default_vocabulary(command, tmp_path, damage):
    folder = Index.open(tmp_path / "resight.index", create=True).path
    sound = bytes_of(folder)
    damage(folder / FILES[1])
    command("check").assert_refused(1, FILES[1], "--repair")
    assert (command("check", "--repair").status, bytes_of(folder)) == (0, sound)


def test_repair_puts_no_other_vocabulary_in_the_place_of_an_own_one(filled, command):
    os.truncate(filled.path / FILES[1], 1000)
    before = bytes_of(filled.path)
    command("check", "--repair").assert_refused(1, FILES[1], "same --vocabulary")
    assert bytes_of(filled.path) == before


@pytest.mark.parametrize("call", ["index .", "info", "check", "check --repair", "remove .", "compact", "repoint a b"])
def test_a_newer_format_is_refused_before_anything_is_written(filled, command, call):
    with closing(sqlite3.connect(filled.path / FILES[0])) as connection:
        connection.execute("PRAGMA user_version = 99")
    (filled.path / "resight.lock").unlink()
    before = bytes_of(filled.path), filled.path.stat().st_mtime_ns
    command(*call.split()).assert_refused(1, "catalog.sqlite", "format 99", "upgrade")
    assert (bytes_of(filled.path), filled.path.stat().st_mtime_ns) == before


def test_other_features_are_refused(filled, command, tmp_path):
    with open_writer(filled.path) as writer:
        stored = writer.catalog.one(Settings)
        writer.catalog.delete(stored)
        writer.catalog.put(stored._replace(features_version=99))
        writer.commit()
    example = photo(tmp_path / "example.png", 0)
    for call in ("index", "search"):
        command(call, example).assert_refused(1, "features of version 99")


@pytest.mark.parametrize("name", ["notes.txt", "catalog.sqlite", "catalog.new", "vocabulary.columns", "000001.segment"])
def test_a_folder_that_is_not_an_index_is_left_alone(command, tmp_path, name):
    photo(tmp_path / "media" / "a.png", 0)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / name).write_text("my own")
    before = bytes_of(tmp_path)
    for call in (["index", "media"], ["compact"], ["remove", "media"], ["check", "--repair"]):
        command(*call, "--index", "mine").assert_refused(1, "mine")
        command(*call, "--index", f"mine/{name}").assert_refused(1, name)
    assert bytes_of(tmp_path) == before


def test_leftovers_are_no_fault_and_the_next_writer_clears_them(filled):
    leftover, own = filled.path / "000007.segment", filled.path / "notes.txt"
    for path in (leftover, own):
        path.write_bytes(b"half")
    assert filled.check() == []
    filled.compact()
    assert (leftover.exists(), own.exists()) == (False, True)


def test_files_keep_their_ids_through_a_repair(index, tmp_path, decoded):
    for seed, folder in enumerate("ba"):
        index.add(photo(tmp_path / folder / "x.png", seed).parent)
    before = index.files()
    for segment in index.path.glob("*.segment"):
        os.truncate(segment, 1000)
    assert index.repair() == 2 and index.add(tmp_path / "a", tmp_path / "b").is_complete
    assert {file.path: file.id for file in index.files()} == {file.path: file.id for file in before}

    for segment in index.path.glob("*.segment"):
        os.truncate(segment, 1000)
    assert index.repair() == 2 and index.add(tmp_path / "a", (tmp_path / "b").rename(tmp_path / "moved")).is_complete
    assert ([file.id for file in index.files()], index.info().skipped) == (["a:x.png", "x.png"], [])
