"""Logos that are only a word, and pages of text: whether other lettering is taken for them."""

import random
import string
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from benchmarks.places import DATA, cached
from benchmarks.report import table
from resight import Index

FONTS = ("DejaVuSans-Bold", "DejaVuSans", "DejaVuSerif-Bold", "STIXGeneralBol", "cmss10", "cmb10")
KINDS = ("clean words", "photographed words", "pages")
WORDS_OF_A_FONT, PAGES = 8, 10
# About as often as in English.
_LETTERS = string.ascii_lowercase + "eeeeeetttttaaaaoooiiinnnssshhrrddlu"


def _font(name: str, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"{name}.ttf", size)


def _word(generator: random.Random, shortest: int = 4) -> str:
    return "".join(generator.choices(_LETTERS, k=generator.randint(shortest, 8)))


def _sign(text: str, font: str, ink: str = "black", ground: str = "white") -> Image.Image:
    face = _font(font, 115)
    sign = Image.new("RGB", (round(face.getlength(text)) + 60, 190), ground)
    ImageDraw.Draw(sign).text((30, 95), text, ink, face, "lm")
    return sign


def _photographed(sign: Image.Image, generator: random.Random) -> Image.Image:
    """Tilted, blurred and grainy."""
    turned = ImageOps.scale(sign.rotate(generator.uniform(-4, 4), Image.Resampling.BICUBIC, fillcolor="white"), 0.6)
    pixels = 40 + 0.7 * np.asarray(turned.convert("L").filter(ImageFilter.GaussianBlur(0.8)))
    grain = np.random.default_rng(generator.getrandbits(32)).normal(0, 4, pixels.shape)
    return Image.fromarray((pixels + grain).astype(np.uint8))


def _page(generator: random.Random, font: str) -> Image.Image:
    page, face = Image.new("L", (1240, 1754), 255), _font(font, 22)
    for top in range(140, 1600, 32):
        line = ""
        while face.getlength(line + (word := _word(generator, 2))) < 1000:
            line += f"{word} "
        ImageDraw.Draw(page).text((120, top), line, 0, face)
    return page


def make_lettering(folder: Path) -> None:
    """An example is named as the file that holds it. Those that are in none begin with "absent"."""
    collection, words, photos, pages = (folder / name for name in ("collection", *KINDS))
    for own in (collection, words, photos, pages):
        own.mkdir(parents=True)
    generator = random.Random(1)
    scenes = iter(generator.sample(sorted((DATA / "train").glob("*.jpg")), len(FONTS) * WORDS_OF_A_FONT))
    for font in FONTS:
        for number in range(WORDS_OF_A_FONT):
            spell = str.upper if number % 2 else str.title
            present, absent, *others = (spell(_word(generator)) for _ in range(4))
            for name, text in {present: present, f"absent {absent}": absent}.items():
                if number < WORDS_OF_A_FONT // 2:
                    _sign(text, font).save(words / f"{name}.png")
                else:
                    _photographed(_sign(text, font), generator).save(photos / f"{name}.jpg", quality=75)
            scene = ImageOps.fit(Image.open(next(scenes)).convert("RGB"), (1280, 720))
            for row, text in enumerate(generator.sample([present, *others], 3)):
                sign = _sign(text, font, *generator.sample(["navy", "ivory"], 2)).convert("RGBA")
                sign = ImageOps.scale(sign, generator.uniform(0.3, 0.7)).rotate(generator.uniform(-8, 8), 3, True)
                scene.paste(sign, (generator.randint(0, 700), 40 + 220 * row), sign)
            scene.save(collection / f"{present}.jpg", quality=70)
    for number in range(PAGES):
        font = ("DejaVuSerif", "cmr10")[number % 2]
        _page(generator, font).save(pages / f"absent {number}.png")
        (page := _page(generator, font)).save(collection / f"page {number}.png")
        scan = ImageOps.scale(page.rotate(1.5, Image.Resampling.BICUBIC, fillcolor=255), 0.7)
        scan.save(pages / f"page {number}.jpg", quality=60)


def measure() -> str:
    folder = cached("lettering", make_lettering)
    covers = DATA / "photos" / "collection" / "phone"
    with Index.open(
        cached("lettering.index", lambda path: Index.open(path, True).add(folder / "collection", covers))
    ) as index:
        rows = [[kind, *_counts(index, folder / kind)] for kind in KINDS]
    return table(["examples", "found where they are", "absent ones with a false alarm", "wrong hits in all"], rows)


def _counts(index: Index, examples: Path) -> Iterator[str]:
    found = {path.stem: {hit.path.stem for hit in index.search(path, None)} for path in sorted(examples.iterdir())}
    absent = [hits for name, hits in found.items() if name.startswith("absent")]
    yield f"{sum(name in hits for name, hits in found.items())} of {len(found) - len(absent)}"
    yield f"{sum(map(bool, absent))} of {len(absent)}"
    yield str(sum(len(hits - {name}) for name, hits in found.items()))
