"""What must be found, and what must not, in composed pictures with the default settings."""

import av
import cv2
import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageFont, ImageOps

from resight import Example, ExampleError, Index, compare
from resight.search.verification import Verification

SIZE = (640, 480)
POSTER_CORNERS = np.float32([[0, 0], [400, 0], [400, 400], [0, 400]])
TILTED = np.float32([[200, 90], [420, 130], [400, 380], [170, 330]])


def shipped(name, size=SIZE):
    return ImageOps.fit(Image.fromarray(getattr(skimage.data, name)()), size).convert("RGB")


def poster():
    return shipped("astronaut", (400, 400))


def pasted(scene, picture, corners=TILTED):
    reduced = picture.resize((240, 240)).convert("RGBA")
    warp = cv2.getPerspectiveTransform(POSTER_CORNERS * 0.6, np.float32(corners))
    layer = Image.fromarray(cv2.warpPerspective(np.asarray(reduced), warp, scene.size))
    return Image.composite(layer.convert("RGB"), scene, layer)


def square(left, top, side):
    return POSTER_CORNERS * side / 400 + (left, top)


def grainy(picture):
    grey = np.asarray(picture.convert("L")) * 0.7 + 40
    return Image.fromarray(np.clip(grey + np.random.default_rng(0).normal(0, 14, grey.shape), 0, 255).astype(np.uint8))


def lettered(picture, text, top):
    ImageDraw.Draw(picture).rectangle((0, top, 640, top + 44), "white")
    ImageDraw.Draw(picture).text((10, top + 4), text, "black", ImageFont.load_default(32))
    return picture


def with_station_logo(picture):
    picture.paste(shipped("logo", (110, 110)), (515, 15))
    return picture


def page(seed):
    rng, picture = np.random.default_rng(seed), Image.new("RGB", SIZE, "white")
    for top in range(0, 440, 40):
        words = ["".join(rng.choice(list("eeettaaooiinnsshrdlcumwfgypb"), rng.integers(2, 8))) for _ in range(9)]
        lettered(picture, " ".join(words), top)
    return picture


def tiles(seed):
    """The same wallpaper, with other blots on it."""
    picture = Image.fromarray(np.tile(np.asarray(shipped("logo", (40, 40))), (12, 16, 1)))
    for x, y in np.random.default_rng(seed).uniform((0, 0), SIZE, (3, 2)):
        ImageDraw.Draw(picture).circle((x, y), 25, "brown")
    return picture


def triangles(seed):
    rng, picture = np.random.default_rng(seed), Image.new("RGB", (240, 180), "grey")
    for _ in range(14):
        corners = rng.uniform((0, 0), picture.size) + rng.normal(0, 16, (3, 2))
        ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), tuple(rng.integers(256, size=3)))
    return picture


@pytest.fixture
def look(tmp_path):
    """Compares two pictures through real files."""

    def run(example, other):
        example.save(tmp_path / "example.png")
        other.save(tmp_path / "other.png")
        return compare(tmp_path / "example.png", tmp_path / "other.png")

    return run


APPEARANCES = {
    "tilted": (lambda: pasted(shipped("coffee"), poster()), TILTED),
    "upside down": (
        lambda: pasted(shipped("coffee"), poster(), np.roll(TILTED, 2, axis=0)),
        np.roll(TILTED, 2, axis=0),
    ),
    "mirrored": (lambda: pasted(shipped("coffee"), ImageOps.mirror(poster())), TILTED[[1, 0, 3, 2]]),
    "a negative": (lambda: ImageOps.invert(pasted(shipped("coffee"), poster())), TILTED),
    "grainy and monochrome": (lambda: grainy(pasted(shipped("coffee"), poster())), TILTED),
    "small": (lambda: pasted(shipped("rocket"), poster().resize((90, 90)), square(60, 50, 90)), square(60, 50, 90)),
    "half hidden": (
        lambda: pasted(pasted(shipped("coffee"), poster()), shipped("chelsea"), square(300, 100, 300)),
        TILTED,
    ),
}


@pytest.mark.parametrize("case", APPEARANCES)
def test_an_appearance_is_verified_and_outlined(look, case):
    make, corners = APPEARANCES[case]
    found = look(poster(), make())
    assert found.verified
    assert found.mirrored == (case == "mirrored")
    assert np.abs(np.array(found.quad) - corners).max() < (20 if case == "half hidden" else 6)


def test_a_backdrop_that_both_pictures_have_does_not_hide_the_object(look):
    example, moved = pasted(shipped("gravel"), poster(), square(170, 90, 300)), square(330, 200, 170)
    found = look(example, pasted(shipped("gravel"), poster(), moved))
    scale = 170 / 300
    assert found.verified and found.quad[0] == pytest.approx((330 - 170 * scale, 200 - 90 * scale), abs=8)


def test_every_instance_is_found_behind_a_backdrop(tmp_path):
    twice = pasted(pasted(shipped("gravel"), poster(), square(330, 200, 170)), poster(), square(90, 60, 170))
    twice.save(tmp_path / "twice.png")
    with Index.open(tmp_path / "index", create=True) as index:
        index.add(tmp_path / "twice.png")
        (hit,) = index.search(pasted(shipped("gravel"), poster(), square(170, 90, 300)))
    assert len(hit.instances) == 2


TICKER = "Breaking: markets close higher on Friday"
LOOKALIKES = {
    "another picture": lambda: (poster(), shipped("coffee")),
    "a corner": lambda: (poster(), pasted(shipped("coffee"), poster().crop((0, 280, 120, 400)), square(200, 100, 200))),
    "a station's logo": lambda: (with_station_logo(shipped("chelsea")), with_station_logo(shipped("coffee"))),
    "a logo and a ticker": lambda: [
        lettered(with_station_logo(shipped(n)), TICKER, 430) for n in ("chelsea", "coffee")
    ],
    "a logo and a caption": lambda: [
        lettered(lettered(with_station_logo(shipped(name)), TICKER, 360), TICKER[::-1], 404)
        for name in ("chelsea", "coffee")
    ],
    "a line across the middle": lambda: [lettered(shipped(name), TICKER, 220) for name in ("chelsea", "coffee")],
    "another page of text": lambda: (page(0), page(1)),
    "repeated texture": lambda: (tiles(0), tiles(1)),
    "repeated texture again": lambda: (tiles(2), tiles(3)),
    "the same frame": lambda: [ImageOps.expand(shipped(name), 30, "white") for name in ("chelsea", "coffee")],
}


@pytest.mark.parametrize("case", LOOKALIKES)
def test_a_lookalike_is_not_verified(look, case):
    found = look(*LOOKALIKES[case]())
    assert (found.verified, found.quad) == (False, None)
    assert found.confidence < 0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_symmetric_thing_is_not_called_mirrored(look, seed):
    half = np.asarray(poster())[:, :200]
    # Both halves are alike, but for damage that the two pictures have on opposite sides.
    left, right = (Image.fromarray(np.hstack([half, half[:, ::-1]])) for _ in range(2))
    x, y = np.random.default_rng(seed).integers((0, 0), (90, 290)).tolist()
    left.paste(shipped("chelsea", (110, 110)), (x, y))
    right.paste(ImageOps.mirror(shipped("chelsea", (110, 110))), (290 - x, y))
    found = look(left, pasted(shipped("coffee"), right))
    assert (found.verified, found.mirrored) == (True, False)


def test_a_page_of_text_finds_itself(look):
    assert look(page(0), page(0).rotate(5, Image.Resampling.BICUBIC, fillcolor="white")).verified


def indexed(folder, pictures):
    (folder / "collection").mkdir(exist_ok=True)
    for name, picture in pictures.items():
        picture.save(folder / "collection" / name)
    index = Index.open(folder / "index", create=True)
    index.add(folder / "collection")
    return index


def test_pictures_of_bare_corners_find_only_themselves(tmp_path):
    with indexed(tmp_path, {f"{seed}.png": triangles(seed) for seed in range(25)}) as index:
        for seed in range(25):
            assert [hit.name for hit in index.search(tmp_path / "collection" / f"{seed}.png", top=None)] == [
                f"{seed}.png"
            ]


def test_every_instance_is_outlined_and_no_other_card(tmp_path):
    card, other = (ImageOps.expand(shipped(name, (368, 368)), 16, "white") for name in ("astronaut", "chelsea"))
    places = [square(20, 20, 190), square(230, 30, 170), square(420, 250, 200)]
    wall = pasted(shipped("brick"), other, square(40, 260, 190))
    for place in places:
        wall = pasted(wall, card, place)
    card.save(tmp_path / "card.png")
    with indexed(tmp_path, {"wall.png": wall}) as index:
        (hit,) = index.search(tmp_path / "card.png")
    assert np.abs(np.array(sorted(hit.instances)) - places).max() < 6


def test_a_tilted_mask_outlines_the_object_and_the_best_example_is_named(tmp_path):
    pasted(shipped("rocket"), poster()).save(tmp_path / "example.png")
    pasted(Image.new("RGB", SIZE), Image.new("RGB", SIZE, "white")).save(tmp_path / "mask.png")
    Image.new("L", SIZE, 90).save(tmp_path / "blank.png")
    masked = Example(tmp_path / "example.png", mask=tmp_path / "mask.png")
    with indexed(
        tmp_path, {"a.png": pasted(shipped("coffee"), poster(), square(300, 150, 250)), "b.png": shipped("rocket")}
    ) as index:
        (hit,) = index.search([tmp_path / "blank.png", masked], top=None)
        with pytest.raises(ExampleError, match="no features"):
            index.search(tmp_path / "blank.png")
    assert (hit.name, hit.example) == ("a.png", 1)
    assert np.abs(np.array(hit.quad) - square(300, 150, 250)).max() < 6


@pytest.mark.slow
def test_all_of_500_true_matches_are_verified(tmp_path):
    rng, scene = np.random.default_rng(0), shipped("coffee", (128, 128))
    corners = square(12, 12, 104) + rng.uniform(-9, 9, (500, 4, 2))
    small = poster().resize((120, 120))
    poster().save(tmp_path / "poster.png")
    with indexed(tmp_path, {f"{number}.jpg": pasted(scene, small, own) for number, own in enumerate(corners)}) as index:
        assert len(index.search(tmp_path / "poster.png", top=None)) == 500
        assert len(index.search(tmp_path / "poster.png", top=3)) == 3


def test_a_long_shot_is_one_hit_for_which_few_passages_are_verified(tmp_path, monkeypatch):
    (tmp_path / "collection").mkdir()
    with av.open(tmp_path / "collection" / "long.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 2, width=128, height=128, bit_rate=10**6)
        for step in range(8 * 8):
            frame = pasted(Image.new("RGB", (128, 128)), poster(), square(4 + 2 * (step % 4), 4, 110))
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
    poster().save(tmp_path / "poster.png")
    verified, best = [], Verification.best
    monkeypatch.setattr(Verification, "best", lambda self: verified.append(self) or best(self))
    with indexed(tmp_path, {}) as index:
        (hit,) = index.search(tmp_path / "poster.png")
    assert (hit.verified, hit.start, hit.end) == (True, 0, 32)
    assert len(verified) < 8
