"""Words and pages are found where they are, and not in other lettering of the same font."""

from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from resight import Index, compare

FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
CAPTIONS = ["RESTAURANT", "GRAND HOTEL", "PHARMACY", "BREAKING NEWS", "DEPARTURES", "MARKET REPORT"]


def sign(text, size, ink="black", ground="white"):
    font = ImageFont.truetype(FONTS / "DejaVuSans-Bold.ttf", size)
    picture = Image.new("RGB", (round(font.getlength(text)) + size // 2, 5 * size // 3), ground)
    ImageDraw.Draw(picture).text((size // 4, size // 4), text, ink, font)
    return picture


@pytest.fixture(scope="module")
def captions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captions")
    for caption in CAPTIONS:
        frame = Image.new("RGB", (1280, 720), "navy")
        frame.paste(sign(caption, 50, "white", "navy"), (140, 560))
        frame.save(folder / f"{caption}.jpg")
    with Index.open(folder / "index", create=True) as index:
        index.add(folder)
        yield index


@pytest.mark.parametrize("word", ["ORACLE", "SAMSUNG", "REUTERS", "HONDA", "PHARMACY", "MARKET", "HOTEL"])
def test_a_word_is_found_only_where_it_stands(captions, word):
    found = [hit.path.stem for hit in captions.search(sign(word, 115), top=None)]
    assert found == [caption for caption in CAPTIONS if word in caption]


def page(seed):
    rng, font = np.random.default_rng(seed), ImageFont.truetype(FONTS / "DejaVuSerif.ttf", 22)
    picture = Image.new("L", (1240, 1754), 255)
    for top in range(140, 1600, 32):
        words = ["".join(rng.choice(list("eeettaaooiinnsshrdlcumwfgypb"), rng.integers(2, 9))) for _ in range(25)]
        while font.getlength(" ".join(words)) > 1000:
            words.pop()
        ImageDraw.Draw(picture).text((120, top), " ".join(words), 0, font)
    return picture


def test_a_scan_is_found_in_its_own_page_and_in_no_other():
    scan = page(0).rotate(1.5, Image.Resampling.BICUBIC, fillcolor=255).resize((900, 1273))
    assert [compare(scan, page(seed)).verified for seed in range(5)] == [True, False, False, False, False]
