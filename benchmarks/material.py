"""Large pictures and videos, made from ../shared/data with fixed seeds and kept in the cache."""

import itertools
import json
import random
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypedDict

import av
import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageOps

from benchmarks.places import DATA, cached
from benchmarks.suite import PHOTOS, VIDEO, Grades, Suite

Pixels = NDArray[np.uint8]

FULL_HD = (1920, 1080)
FRAME_RATE = 25
TILES = 3
MOSAIC = (4000, 3000)
MOSAIC_CELLS = 6
COVERS_IN_A_MOSAIC = 4
COVER_HEIGHT = MOSAIC[1] / 6
MAX_TURN_DEGREES = 15
# How far each corner of a cover may move, in cover heights.
MAX_SKEW = 0.06
LONG_VIDEO_SECONDS = 60
PHOTOS_TO_TIME = 8


class Appearance(TypedDict):
    """Where a topic's object is: its outline in each frame from `start` on, or in the one photo."""

    topic: str
    name: str
    start: float
    quads: list[list[list[float]]]


def appearances(suite: Suite) -> list[Appearance]:
    found: list[Appearance] = json.loads((suite.folder / "appearances.json").read_text())
    return found


def tiled_clips() -> Suite:
    """The planted clips, nine to a 1080p video."""
    return Suite(cached("tiled", _tile_clips))


def mosaics() -> Suite:
    """12-megapixel mosaics of photos, into which the references of the phone set are planted."""
    return Suite(cached("mosaics", _plant_covers))


def large_jpegs() -> Path:
    """A folder with a few of the mosaics."""

    def copy(folder: Path) -> None:
        folder.mkdir()
        for name in mosaics().names()[:PHOTOS_TO_TIME]:
            shutil.copy(mosaics().collection / name, folder)

    return cached("jpeg", copy)


def large_heics() -> Path:
    """A folder with the same pictures as HEIC."""

    def convert(folder: Path) -> None:
        folder.mkdir()
        for path in large_jpegs().iterdir():
            heic = pillow_heif.from_pillow(_read_photo(path))
            heic.save(folder / f"{path.stem}.heic", quality=50, enc_params={"preset": "ultrafast"})

    return cached("heic", convert)


def long_video() -> Path:
    """bigbuckbunny.mp4, looped and scaled to 1080p."""
    loop = itertools.chain.from_iterable(map(_read_frames, itertools.repeat(DATA / "footage" / "bigbuckbunny.mp4")))
    return cached("long.mp4", lambda path: _write_video(path, itertools.islice(loop, LONG_VIDEO_SECONDS * FRAME_RATE)))


def _tile_clips(folder: Path) -> None:
    source, suite = VIDEO, Suite(folder)
    suite.collection.mkdir(parents=True)
    truth = json.loads((source.folder / "planted.truth.json").read_text())
    # Clips without a cover fill the last video.
    clips = source.names() + [clip for clip in source.names() if clip not in truth]
    generator = random.Random(0)
    planted: list[Appearance] = []
    for number, first in enumerate(range(0, len(source.names()), TILES**2)):
        name = f"tiled{number:02}.mp4"
        tiles = generator.sample(clips[first : first + TILES**2], TILES**2)
        moments = zip(*(_read_frames(source.collection / clip) for clip in tiles), strict=True)
        _write_video(suite.collection / name, (_grid(frames, TILES) for frames in moments))
        for position, clip in enumerate(tiles):
            if clip in truth:
                corner = np.array([position % TILES, position // TILES]) * FULL_HD / TILES
                quads = (truth[clip]["quads"] + corner).tolist()
                planted.append(
                    {"topic": truth[clip]["topic"], "name": name, "start": truth[clip]["start"], "quads": quads}
                )
    _write_answers(suite, "tiled", planted, source, "planted")


def _plant_covers(folder: Path) -> None:
    source, suite = PHOTOS, Suite(folder)
    suite.collection.mkdir(parents=True)
    generator = np.random.default_rng(0)
    clutter = [name for name in source.names() if not name.startswith("phone/")]
    covers = [(topic, file) for topic, files in source.grades("phone").items() for file in files]
    groups = generator.permutation(len(covers)).reshape(-1, COVERS_IN_A_MOSAIC)
    cell = (-(-MOSAIC[0] // MOSAIC_CELLS), MOSAIC[1] // MOSAIC_CELLS)
    planted: list[Appearance] = []
    for number, group in enumerate(groups):
        name = f"mosaic{number:02}.jpg"
        photos = (_read_photo(source.collection / file) for file in generator.choice(clutter, MOSAIC_CELLS**2, False))
        mosaic = _grid([np.asarray(ImageOps.fit(photo, cell)) for photo in photos], MOSAIC_CELLS)[:, : MOSAIC[0]].copy()
        # One cover to a quarter of the picture, so that none hides another.
        for quarter, index in zip(itertools.product((1, 3), repeat=2), group, strict=True):
            topic, file = covers[index]
            centre = (quarter + generator.uniform(-0.4, 0.4, 2)) * MOSAIC / 4
            quad = _paste_tilted(mosaic, _read_photo(source.collection / file), centre, generator)
            planted.append({"topic": topic, "name": name, "start": 0, "quads": [quad.tolist()]})
        Image.fromarray(mosaic).save(suite.collection / name, quality=90)
    _write_answers(suite, "covers", planted, source, "phone")


def _paste_tilted(
    canvas: Pixels, cover: Image.Image, centre: NDArray[np.float64], generator: np.random.Generator
) -> NDArray[np.float64]:
    """Draw the cover into the canvas, and return its outline."""
    size = np.array([round(cover.width * COVER_HEIGHT / cover.height), round(COVER_HEIGHT)])
    pixels = np.asarray(cover.resize(tuple(size), Image.Resampling.LANCZOS))
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    turn = cv2.getRotationMatrix2D((0, 0), generator.uniform(-MAX_TURN_DEGREES, MAX_TURN_DEGREES), 1)[:, :2]
    skew = generator.uniform(-MAX_SKEW, MAX_SKEW, (4, 2)) * COVER_HEIGHT
    quad: NDArray[np.float64] = (corners - size / 2 + skew) @ turn + centre
    homography = cv2.getPerspectiveTransform(corners.astype(np.float32), quad.astype(np.float32))
    cv2.warpPerspective(pixels, homography, MOSAIC, canvas, borderMode=cv2.BORDER_TRANSPARENT)
    return quad


def _write_answers(suite: Suite, name: str, planted: list[Appearance], source: Suite, source_set: str) -> None:
    grades: Grades = {}
    for appearance in planted:
        grades.setdefault(appearance["topic"], {})[appearance["name"]] = 1
    suite.write_set(name, source.topics(source_set), grades, source)
    suite.write_set("absent", source.topics("absent"), None, source)
    (suite.folder / "appearances.json").write_text(json.dumps(planted))


def _grid(cells: Iterable[Pixels], side: int) -> Pixels:
    rows = np.split(np.stack(list(cells)), side)
    return np.vstack([np.hstack(list(row)) for row in rows])


def _read_photo(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB")


def _read_frames(path: Path) -> Iterator[Pixels]:
    with av.open(path) as video:
        for frame in video.decode(video=0):
            yield np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)


def _write_video(path: Path, frames: Iterable[Pixels]) -> None:
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", FRAME_RATE, {"crf": "20", "preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = FULL_HD
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        video.mux(stream.encode())
