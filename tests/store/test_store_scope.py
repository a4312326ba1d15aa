import os
from datetime import date, datetime

import pytest
from store.archive import DecoderInProcess, clip, draw, names, photo, small_vocabulary

from resight import Index, InputError, Kind, Scope
from resight.indexing import pipeline

COPIES = ["2019/a.PNG", "2019b/b.png", "2/c.png", "trip [2019]/d.png", "trip [2019]/deep/e.png", "cafe\u0301/f.png"]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scope")
    for name in COPIES:
        photo(folder / "media" / name, 0)
    film = clip(folder / "media" / "2019" / "film.mp4", [1])
    os.utime(film, (0, datetime(2001, 5, 6, 23, 59).timestamp()))
    image = draw(2)
    exif = image.getexif()
    exif.get_ifd(0x8769)[0x9003] = "1999:12:31 23:30:00"
    image.save(folder / "media" / "dated.jpg", exif=exif)
    (folder / "link").symlink_to(folder / "media")
    index = Index.open(folder / "index", create=True, vocabulary=small_vocabulary())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "Decoder", DecoderInProcess)
        index.add(folder / "link")
    return index


@pytest.mark.parametrize(
    ("within", "letters"),
    [
        ("2019", "a film"),
        ("2019/", "a film"),
        ("./media/2019", "a film"),
        ("link/2019", "a film"),
        ("{top}/link/2019", "a film"),
        ("{top}/media/2019/film.mp4", "film"),
        ("trip [2019]", "d e"),
        ("trip [2019]/deep", "e"),
        ("trip [2019]/d.*", "d"),
        ("{top}/media/trip [2019]/*.png", "d e"),
        ("caf\u00e9", "f"),
        ("*.png", "a b c d e f"),
        ("[ab].png", "a b"),
        ("2019*", "a b film"),
        ("deep", "e"),
        ("media/*/fi*", "film"),
        ("2|2019b", "b c"),
    ],
)
def test_folders_and_globs(collection, monkeypatch, within, letters):
    monkeypatch.chdir(collection.path.parent)
    found = names(collection, Scope(within=tuple(within.format(top=collection.path.parent).split("|"))))
    assert sorted(name.split("/")[-1].split(".")[0] for name in found) == letters.split()


@pytest.mark.parametrize("within", ["2018", ""])
def test_a_mistyped_folder_is_not_taken_for_an_absent_object(collection, within):
    with pytest.raises(InputError, match="no indexed file is in or matches"):
        names(collection, Scope(within=(within,)))


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        (Scope(kind=Kind.VIDEO), ["2019/film.mp4"]),
        (Scope(within=("2019",), kind=Kind.PHOTO), ["2019/a.PNG"]),
        (Scope(within="2019b"), ["2019b/b.png"]),
        (Scope(within=("2019b",), kind=Kind.VIDEO), []),
        (Scope(until=date(1999, 12, 31)), ["dated.jpg"]),
        (Scope(since=date(2000, 1, 1), until=date(2001, 5, 6)), ["2019/film.mp4"]),
        (Scope(since=date(2001, 5, 7)), sorted(COPIES)),
    ],
)
def test_kinds_and_days(collection, scope, expected):
    assert names(collection, scope) == expected
