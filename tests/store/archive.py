"""Generated media, and ways to fill and look into an index, for the tests of the store and of indexing."""

import shutil
from dataclasses import fields
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw
from xxhash import xxh3_64_hexdigest

from resight import Detail, Index, Kind, Scope
from resight.indexing import pipeline
from resight.indexing.encoder import Encoder
from resight.media.pictures import read_picture
from resight.media.reading import read_media
from resight.store.rows import ContentRow, FileRow, Status
from resight.store.segment_file import Place
from resight.store.snapshot import Snapshot
from resight.vocabulary.training import train_vocabulary

SIZE = (240, 180)
RATE = 10


def draw(seed, shapes=40):
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", SIZE, tuple(rng.integers(256, size=3)))
    canvas = ImageDraw.Draw(image)
    for _ in range(shapes):
        corners = rng.uniform((0, 0), SIZE) + rng.normal(0, 16, (3, 2))
        canvas.polygon(corners.ravel().tolist(), tuple(rng.integers(256, size=3)))
    return image


def photo(path, seed, shapes=40, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    draw(seed, shapes).save(path, "PNG", **options)
    return path


def clip(path, seeds, seconds=1, shapes=40):
    """One shot for each seed, in which its picture drifts to the right."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", RATE, width=SIZE[0], height=SIZE[1], bit_rate=10**6)
        for seed in seeds:
            pixels = np.asarray(draw(seed, shapes))
            for step in range(seconds * RATE):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(pixels, step, axis=1), "rgb24")))
        container.mux(stream.encode())
    return path


@cache
def small_vocabulary():
    with TemporaryDirectory() as folder:
        return train_vocabulary([photo(Path(folder, f"{seed}.png"), seed, 120) for seed in range(100, 104)], words=256)


@cache
def small_passages():
    encoder = Encoder(small_vocabulary(), Detail.NORMAL)
    with TemporaryDirectory() as folder:
        pictures = [read_picture(photo(Path(folder, f"{seed}.png"), seed, 3), 10**6) for seed in range(4)]
    return [encoder.encode([encoder.describe(picture, Kind.PHOTO)], [0.0]) for picture in pictures]


class DecoderInProcess:
    """The real decoding without the child process, whose start would take most of a test's time."""

    read = staticmethod(read_media)

    def close(self):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


@pytest.fixture
def vocabulary():
    return small_vocabulary()


@pytest.fixture
def passages():
    return small_passages()


@pytest.fixture
def index(tmp_path, vocabulary):
    """Empty, and where the `command` fixture finds it."""
    with Index.open(tmp_path / "resight.index", create=True, vocabulary=vocabulary) as opened:
        yield opened


@pytest.fixture
def decoded(monkeypatch):
    """Decodes in this process, and lists the names of the files that were decoded."""
    names = []

    class Decoder(DecoderInProcess):
        def read(self, path, *pixels):
            names.append(path.name)
            return read_media(path, *pixels)

    monkeypatch.setattr(pipeline, "Decoder", Decoder)
    return names


def put_file(writer, name, passages):
    """What indexing does for a file beneath /media, with no file."""
    content = writer.begin_content()
    for number, passage in enumerate(passages):
        writer.append(Place(content, 0, *SIZE, False, number), passage)
    digest = f"{name}-{content}"
    writer.finish_content(
        ContentRow(content, digest, "photo", len(passages), *SIZE, 0.0, 0, "[]", None, None, None, None)
    )
    root = Path("/media").absolute()
    writer.catalog.put(FileRow(str(root / name), name, name, str(root), 1, 0, 0, 0, 0, 1, Status.INDEXED, content))


def records(index, scope=Scope()):  # noqa: B008
    snapshot = Snapshot.latest(index.path)
    by_content = snapshot.files(snapshot.content[snapshot.allowed(scope)], scope)
    return sorted((record for files in by_content.values() for record in files), key=lambda record: record.path)


def names(index, scope=Scope()):  # noqa: B008
    return sorted(record.name for record in records(index, scope))


def ids(index):
    return sorted(record.id for record in records(index))


def holdings(source):
    """All that a search can see of each file of a snapshot or an index folder, by the file's path."""
    snapshot = source if isinstance(source, Snapshot) else Snapshot.latest(source)
    stored = [passage for segment in snapshot.segments for passage in segment.unpack()]
    found = {}
    for number in np.flatnonzero(snapshot.live):
        passage, content = stored[number], snapshot.content[number]
        data = b"".join(getattr(passage, field.name).tobytes() for field in fields(passage))
        facts = (snapshot.tiebreak[number], snapshot.shot[number], *snapshot.sizes[number], xxh3_64_hexdigest(data))
        for record in snapshot.files([content], Scope())[content]:
            found.setdefault(record.path, []).append((record.name, record.id, *facts))
    return {path: sorted(facts) for path, facts in found.items()}


def bytes_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def copy_over(source, target):
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(source, target)
