import os
import shutil
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from store.archive import clip, holdings, ids, photo

from resight import Index, Method
from resight.vocabulary.files import default_bytes


def built(folder, vocabulary, *paths, **options):
    index = Index.open(folder, create=True, vocabulary=vocabulary, **options)
    index.add(*paths)
    return index


def test_indexes_built_apart_merge_into_the_index_of_all(command, index, vocabulary, tmp_path, decoded):
    first, second = tmp_path / "first", tmp_path / "second"
    for path, seed in {first / "a.png": 0, first / "gone.png": 1, second / "a.png": 2, second / "copy.png": 0}.items():
        photo(path, seed, 10)
    clip(second / "film.mp4", [3, 4], shapes=10)
    (second / "empty.jpg").touch()
    built(tmp_path / "1.index", vocabulary, first).remove(first / "gone.png")
    built(tmp_path / "2.index", vocabulary, second)
    index.add(first, second)
    index.remove(first / "gone.png")
    decoded.clear()

    assert "4 files" in command("merge", "1.index", "2.index", "--index", "all.index").err
    merged = Index.open(tmp_path / "all.index")
    assert (holdings(merged.path), merged.check(), decoded) == (holdings(index.path), [], [])
    assert ids(merged) == ["a.png", "copy.png", "film.mp4", "second:a.png"]
    assert (merged.info().skipped, merged.info().passages) == (index.info().skipped, 4)
    assert merged.search(first / "a.png") == index.search(first / "a.png")
    assert merged.merge(tmp_path / "2.index", merged.path) == 0 and merged.add(second).unchanged == 3


@pytest.mark.parametrize("is_restored", [False, True])
@pytest.mark.parametrize("order", [("old", "new"), ("new", "old")])
def test_the_version_on_disk_stays_or_else_the_later(order, is_restored, index, vocabulary, tmp_path, decoded):
    os.utime(photo(tmp_path / "a.png", 0, 10), (1000, 1000))
    built(tmp_path / "old", vocabulary, tmp_path / "a.png")
    os.utime(photo(tmp_path / "a.png", 1, 10), (500, 500) if is_restored else None)
    new = built(tmp_path / "new", vocabulary, tmp_path / "a.png")
    if not is_restored:
        (tmp_path / "a.png").unlink()
    index.merge(*(tmp_path / name for name in order))
    assert (holdings(index.path), index.check()) == (holdings(new.path), [])


def test_an_index_of_the_first_format_keeps_its_own_options(tmp_path, decoded):
    old = shutil.copytree(Path(__file__).with_name("fixtures") / "format-1" / "index", tmp_path / "old")
    (tmp_path / "words").write_bytes(Index.open(old).searcher().snapshot.vocabulary_bytes)
    other = built(tmp_path / "new", tmp_path / "words", photo(tmp_path / "a.png", 9), method=Method(verification="off"))
    assert Index.open(old).merge(other.path) == 1
    assert (Index.open(old).method, Index.open(old).check()) == (Method(), [])


def test_an_index_with_other_settings_or_damage_changes_nothing(command, index, vocabulary, tmp_path, decoded):
    good = built(tmp_path / "good", vocabulary, photo(tmp_path / "a.png", 0, 10))
    Index.open(tmp_path / "fine", create=True, vocabulary=vocabulary, detail="high")
    Index.open(tmp_path / "default", create=True)
    command("merge", "good", "fine").assert_refused(2, "fine", "another detail")
    command("merge", "good", "default").assert_refused(2, "another vocabulary")
    command("merge", "good", "fine", "--index", "new").assert_refused(2, "another detail than good")
    command("merge", "nowhere", "--index", "new").assert_refused(1, "no index")
    [segment] = shutil.copytree(good.path, tmp_path / "bad").glob("*.segment")
    data = bytearray(segment.read_bytes())
    data[len(data) // 2] ^= 1
    segment.write_bytes(data)
    command("merge", "bad").assert_refused(1, segment, "damaged")
    assert index.info().files == 0 and not (tmp_path / "new").exists()


def test_a_vocabulary_is_the_same_however_a_release_of_python_packed_it(tmp_path, decoded):
    with ZipFile(BytesIO(default_bytes())) as shipped, ZipFile(tmp_path / "repacked", "w") as repacked:
        for name in shipped.namelist():
            repacked.writestr(name, shipped.read(name))
    picture = photo(tmp_path / "a.png", 0)
    usual, other = (
        Index.open(tmp_path / "usual", create=True),
        built(tmp_path / "other", tmp_path / "repacked", picture),
    )
    assert default_bytes() == usual.searcher().snapshot.vocabulary_bytes != other.searcher().snapshot.vocabulary_bytes
    assert other.search(usual.encode(picture))[0].verified
    assert Index.open(usual.path, vocabulary=tmp_path / "repacked").merge(other.path) == 1
    assert usual.search(other.encode(picture))[0].verified
