"""The demo's material: a postcard, pasted into pictures that scikit-image ships and into a clip made of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import av
import cv2
import numpy as np
import skimage.data
from PIL import Image, ImageOps

from resight.arrays import Bytes
from resight.errors import UsageError
from resight.example import Example

CREDITS = """\
Made by `resight demo` from pictures that scikit-image ships.

Eileen Collins, astronaut    NASA, public domain
Hubble eXtreme Deep Field    NASA, public domain
Falcon 9 launch              SpaceX, public domain
Coffee cup                   Rachel Michetti, courtesy of Pikolo Espresso Bar, CC0
Chelsea the cat              Stefan van der Walt, CC0
Cameraman                    Lav Varshney, CC0
Bricks, gravel               CC0Textures, CC0
Grass                        linolafett on DeviantArt, CC0
Greek coins from Pompeii     Brooklyn Museum, no known copyright restrictions
"""
WIDTH, HEIGHT = 800, 600
FRAME_RATE = 12
SHOT_SECONDS = 2


@dataclass(frozen=True)
class Material:
    collection: Path
    # One example of something that is in the collection, and one of something that is not.
    present: Example
    absent: Example


def make_material(folder: Path) -> Material:
    """Fill a folder that is new, empty, or an earlier demo's."""
    credits = folder / "DEMO-CREDITS.txt"
    if folder.exists() and not credits.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} holds something other than a demo: name a new or empty folder")
    collection = folder / "collection"
    collection.mkdir(parents=True, exist_ok=True)
    credits.write_text(CREDITS, encoding="utf-8")
    for name, pixels in _photos().items():
        Image.fromarray(pixels).save(collection / name, quality=90)
    _write_clip(collection / "clip.mp4")

    present, absent = Example(folder / "postcard.jpg", box=(195, 95, 605, 505)), Example(folder / "coins.jpg")
    snapshot = _paste(_scene("gravel", tint="#8a8172"), _card("astronaut"), 400, 300, size=400, angle=2)
    Image.fromarray(snapshot).save(present.name, quality=90)
    _shipped("coins").save(absent.name, quality=90)
    return Material(collection, present, absent)


def _photos() -> dict[str, Bytes]:
    postcard, cat, rocket = _card("astronaut"), _card("chelsea"), _card("rocket")
    wall = _paste(_scene("brick", tint="#a5573e"), cat, 620, 160, size=210, angle=6)
    wall = _paste(_paste(wall, rocket, 170, 450, size=200, angle=-5), postcard, 220, 190, size=250, angle=-7)
    hidden = _paste(_scene("gravel", tint="#6f7c8c"), postcard, 350, 280, size=330, angle=-18)
    old_print = _paste(_scene("camera"), postcard, 660, 400, size=200, angle=-4, turn=0.25)
    return {
        "cafe.jpg": _paste(_scene("coffee"), postcard, 150, 440, size=220, angle=-14, turn=0.2),
        "wall.jpg": _paste(wall, postcard, 560, 420, size=200, angle=9),
        "half-hidden.jpg": _paste(hidden, cat, 580, 420, size=300, angle=12),
        "mirror.jpg": _paste(_scene("grass", tint="#5d8a3c"), postcard[:, ::-1], 420, 300, size=290, angle=24),
        "black-and-white.jpg": cv2.cvtColor(old_print, cv2.COLOR_RGB2GRAY).astype(np.uint8),
        "cat.jpg": _scene("chelsea"),
        "launch.jpg": _scene("rocket"),
        "stars.jpg": _scene("hubble_deep_field"),
    }


def _clip_frames() -> Iterator[Bytes]:
    """Four shots that zoom in. The postcard drifts through the second and the fourth."""
    postcard = _card("astronaut")
    for shot, name in enumerate(("chelsea", "rocket", "coffee", "hubble_deep_field")):
        scene = _scene(name)
        for progress in np.linspace(0, 1, SHOT_SECONDS * FRAME_RATE).tolist():
            zoom = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 0, 1 + 0.08 * progress)
            frame = cast(Bytes, cv2.warpAffine(scene, zoom, (WIDTH, HEIGHT)))
            if shot % 2:
                x, angle = 620 - 90 * shot - 40 * progress, 45 * shot - 30 + 15 * progress
                frame = _paste(frame, postcard, x + 60, 260, size=200 + 20 * shot, angle=angle, turn=0.15)
            yield frame


def _write_clip(path: Path) -> None:
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("h264", rate=FRAME_RATE, options={"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for pixels in _clip_frames():
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())


def _shipped(name: str) -> Image.Image:
    return Image.fromarray(getattr(skimage.data, name)())


def _scene(name: str, tint: str | None = None) -> Bytes:
    picture = ImageOps.fit(_shipped(name), (WIDTH, HEIGHT))
    return np.asarray(ImageOps.colorize(picture, "black", "white", tint) if tint else picture.convert("RGB"))


def _card(name: str) -> Bytes:
    return np.asarray(ImageOps.expand(ImageOps.fit(_shipped(name), (368, 368)), 16, "#f7f4ec"))


def _paste(scene: Bytes, card: Bytes, x: float, y: float, *, size: float, angle: float, turn: float = 0) -> Bytes:
    """Lay a card, with its shadow, at (x, y): rotated by `angle` degrees, its right edge shorter by `turn`."""
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float32)
    shape = square * size / 2 * np.array([(1, 1), (1 - turn, 1 - turn), (1 - turn, 1 - turn), (1, 1)])
    corners = shape @ cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] + (x, y)
    side = round(size)
    warp = cv2.getPerspectiveTransform((square + 1) * side / 2, corners.astype(np.float32))
    reduced = Image.fromarray(card).resize((side, side)).convert("RGBA")
    layer: Any = cv2.warpPerspective(np.asarray(reduced), warp, (WIDTH, HEIGHT))
    shadow = cv2.blur(np.roll(layer[..., 3], (7, 5), (0, 1)), (17, 17)) // 2
    picture = Image.fromarray(scene)
    picture.paste("black", mask=Image.fromarray(shadow))
    picture.paste(Image.fromarray(layer[..., :3]), mask=Image.fromarray(layer[..., 3]))
    return np.asarray(picture)
