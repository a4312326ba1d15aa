import errno
import io
import os
import struct
import subprocess
import sys
import zlib
from datetime import datetime
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from made_media import PIXELS, error, grey, number_of, numbered, read, texture
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from resight.errors import MediaError
from resight.media.pictures import read_mask, read_picture
from resight.media.sniffing import is_media
from resight.media.stills import read_rgb, read_still
from resight.options import Kind

pillow_heif.register_heif_opener()
RGB = texture(0)
GREY = grey(RGB)
FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "JPEG2000", "PPM"]
# What must be done to an upright picture so that each orientation tag puts it right again.
STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def save(path, pixels, *args, **options):
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, *args, **options)
    return path


def tagged(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes()


def blank_png(path, width, height, rows):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes((width + 1) * rows), 1))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b""))
    return path


@pytest.mark.parametrize("format", FORMATS)
def test_a_format_is_read_under_any_name(tmp_path, format):
    stored = save(io.BytesIO(), RGB, format).getvalue()
    for name in ["no suffix", "wrong.JPG", "-é 写真 %03d.mp4", "wrong.txt"]:
        path = tmp_path / name
        path.write_bytes(stored)
        assert is_media(path)
        (sample,), facts = read(path)
        assert (facts.kind, facts.width, facts.height, facts.shots) == (Kind.PHOTO, 192, 128, ())
        assert error(sample.picture.grey, GREY) < 6
        assert error(sample.picture.thumbnail, np.asarray(Image.fromarray(RGB).reduce(2))) < 10


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_every_orientation_comes_upright(tmp_path, format):
    for orientation, store in STORED.items():
        path = save(tmp_path / "photo", store(RGB).copy(), format, exif=tagged({274: orientation}))
        for pixels in (PIXELS, GREY.size // 4):
            picture = read_picture(path, pixels)
            assert (picture.width, picture.height) == (192, 128)
            assert error(picture.grey, np.asarray(Image.fromarray(GREY).reduce(1 if pixels == PIXELS else 2))) < 4


def test_broken_tags_and_a_missing_end_marker_do_no_harm(tmp_path):
    path = save(tmp_path / "photo.jpg", RGB, exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xff" + bytes(range(90)))
    assert error(read_picture(path, PIXELS).grey, GREY) < 2
    path.write_bytes(path.read_bytes()[:-2])
    assert error(read_picture(path, PIXELS).grey, GREY) < 2


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm", ".jp2"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("pixels", [GREY, RGB[..., ::-1]], ids=["grey", "colour"])
def test_sixteen_bit_files_are_scaled_by_the_bits_they_fill(tmp_path, suffix, bits, pixels):
    path = tmp_path / f"scan{suffix}"
    lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if suffix == ".jp2" else []
    cv2.imwrite(str(path), np.rint(pixels * ((2**bits - 1) / 255)).astype(np.uint16), lossless)
    assert error(read_picture(path, PIXELS).grey, GREY) < 1


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("opaque", [1023, 65535])
def test_ten_bits_of_colour_beside_an_even_alpha(tmp_path, suffix, opaque):
    path = tmp_path / f"scan{suffix}"
    cv2.imwrite(str(path), np.dstack([RGB[..., ::-1].astype(np.uint16) * 4, np.full(GREY.shape, opaque, np.uint16)]))
    assert error(read_picture(path, PIXELS).grey, GREY) < 1


@pytest.mark.parametrize("pixels", [GREY, RGB[..., ::-1]], ids=["grey", "colour"])
def test_hot_pixels_do_not_blacken_a_scan(tmp_path, pixels):
    scan = pixels.astype(np.uint16) * 4
    scan[5, 5:8] = 65535
    cv2.imwrite(str(tmp_path / "scan.tif"), scan)
    assert error(read_picture(tmp_path / "scan.tif", PIXELS).grey, GREY) < 1


WIDE = RGB.astype(np.uint16)
APART = {"photometric": "rgb", "planarconfig": "separate"}
TIFF_LAYOUTS = {
    "channels apart": (WIDE * 257, APART),
    "channels apart, 10 bits, compressed": (WIDE * 4, {**APART, "compression": "zlib"}),
    "channels apart, 8 bits": (RGB, APART),
    "tiled, 10 bits": (WIDE * 4, {"tile": (64, 64), "byteorder": ">"}),
    "infrared channel, 10 bits": (np.dstack([WIDE, GREY]) * 4, {"photometric": "rgb", "extrasamples": [0]}),
    "colour in 16-bit floats": ((RGB / 255).astype(np.float16), {"photometric": "rgb"}),
    "colour in 32-bit floats": ((RGB / 255).astype(np.float32), {"photometric": "rgb"}),
    "grey in 64-bit floats": (GREY / 255, {}),
    "deep grey and alpha": (np.dstack([GREY, GREY | 255]) * np.uint16(257), {"extrasamples": [2]}),
}


@pytest.mark.parametrize("layout", TIFF_LAYOUTS)
@pytest.mark.parametrize("orientation", [1, 6])
def test_any_layout_of_a_tiff(tmp_path, layout, orientation):
    pixels, options = TIFF_LAYOUTS[layout]
    pixels = STORED[orientation](pixels)
    stored = np.moveaxis(pixels, 2, 0) if "planarconfig" in options else pixels
    tifffile.imwrite(tmp_path / "scan.tif", stored, extratags=[(274, "H", 1, orientation)], **options)
    (sample,), facts = read(tmp_path / "scan.tif")
    assert (facts.width, facts.height) == (192, 128)
    assert error(sample.picture.grey, GREY) < 1


def test_deep_pages_with_channels_apart_are_refused_and_not_garbled(tmp_path):
    tifffile.imwrite(tmp_path / "pages.tif", np.stack([np.moveaxis(WIDE, 2, 0) * 257] * 2), **APART)
    with pytest.raises(MediaError, match="supported format"):
        read_picture(tmp_path / "pages.tif", PIXELS)


@pytest.mark.parametrize("white", [1, 255, 4095])
def test_floats_are_scaled_by_their_range(tmp_path, white):
    values = GREY.astype(np.float32) * np.float32(white / 255)
    values[0, :2] = np.nan, np.inf
    assert error(read_picture(save(tmp_path / "float.tif", values), PIXELS).grey, GREY) < 1


def test_a_deep_tiff_whose_zero_is_white(tmp_path):
    path = save(tmp_path / "scan.tif", (255 - GREY).astype(np.uint16) * 257, tiffinfo={262: 0})
    assert error(read_picture(path, PIXELS).grey, GREY) < 1


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("CMYK", ".jpg"), ("CMYK", ".tif"), ("YCbCr", ".tif"), ("LAB", ".tif"), ("P", ".png"), ("LA", ".png")],
)
def test_colour_modes(tmp_path, mode, suffix):
    image = Image.fromarray(RGB)
    image = image.quantize(method=Image.Quantize.MEDIANCUT) if mode == "P" else image.convert(mode)
    assert error(read_picture(save(tmp_path / f"photo{suffix}", image), PIXELS).grey, GREY) < 6


@pytest.mark.parametrize("suffix", [".png", ".gif", ".webp", ".tif"])
@pytest.mark.parametrize(("left", "right", "behind"), [(0, 0, 255), (255, 255, 0), (0, 255, 128), (180, 180, 255)])
def test_a_logo_on_transparency_stays_visible(tmp_path, suffix, left, right, behind):
    logo = np.full((60, 100, 4), left, np.uint8)
    logo[:, 50:], logo[..., 3] = right, 0
    logo[20:40, 10:40, 3] = logo[20:40, 60:90, 3] = 255
    shown = read_picture(save(tmp_path / f"logo{suffix}", logo), PIXELS).grey
    assert shown[[30, 30, 5], [20, 70, 5]] == pytest.approx([left, right, behind], abs=3)


def test_an_alpha_channel_of_zeros_is_ignored(tmp_path):
    path = save(tmp_path / "photo.png", np.dstack([RGB, np.zeros_like(GREY)]))
    assert error(read_picture(path, PIXELS).grey, GREY) == 0


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 300), st.integers(1, 300), st.integers(400, 50_000), st.sampled_from(["jpg", "png", "jp2"]))
def test_any_size_is_reduced_to_about_what_was_asked(tmp_path_factory, width, height, asked, suffix):
    path = save(tmp_path_factory.mktemp("size") / f"photo.{suffix}", Image.new("RGB", (width, height), "grey"))
    picture = read_picture(path, asked)
    assert (picture.width, picture.height) == (width, height)
    assert min(width * height, 0.4 * asked) <= picture.grey.size <= 2.5 * asked
    assert max(picture.thumbnail.shape[:2]) == 96


def test_two_hundred_megapixels_are_read_and_pillows_own_limit_is_left_alone(tmp_path):
    before = Image.MAX_IMAGE_PIXELS
    picture = read_picture(save(tmp_path / "large.jpg", Image.new("L", (16320, 12240), 77)), 2 * PIXELS)
    assert (picture.width, picture.height, picture.grey.mean()) == (16320, 12240, 77)
    assert before == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("side", [20_001, 100_000])
def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path, side):
    with pytest.raises(MediaError, match="limit of 400 megapixels"):
        read_picture(blank_png(tmp_path / "huge.png", side, side, rows=1), PIXELS)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("empty.jpg", b"", "is empty"),
        ("page.jpg", b"<html>not found</html>", "supported format"),
        ("drawing.png", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "supported format"),
        ("half.jpg", save(io.BytesIO(), RGB, "JPEG").getvalue()[:2000], "damaged"),
        ("half.png", save(io.BytesIO(), RGB, "PNG").getvalue()[:2000], "damaged"),
        ("camera.NEF", save(io.BytesIO(), RGB, "TIFF").getvalue(), "camera RAW"),
        ("camera.cr3", b"\0\0\0\x18ftypcrx " + bytes(99), "camera RAW"),
        ("camera.raf", b"FUJIFILMCCD-RAW " + bytes(99), "camera RAW"),
        ("dng.tif", save(io.BytesIO(), RGB, "TIFF", tiffinfo={50706: b"\1\4\0\0"}).getvalue(), "camera RAW"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_media_and_is_named_with_its_reason(tmp_path, name, content, reason):
    path = tmp_path / name
    path.write_bytes(content)
    assert is_media(path)
    with pytest.raises(MediaError, match=reason) as caught:
        read_still(path, None, PIXELS)
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)


def test_missing_files_folders_and_pipes(tmp_path):
    with pytest.raises(MediaError, match="no such file"):
        read_picture(tmp_path / "missing.jpg", PIXELS)
    with pytest.raises(MediaError, match="a folder"):
        read_picture(tmp_path, PIXELS)
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        assert not is_media(tmp_path / "pipe")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("._photo.jpg", b"\0\x05\x16\x07\0\x02\0\0Mac OS X"),
        (".DS_Store", b"\0\0\0\x01Bud1" + bytes(900)),
        ("Thumbs.db", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(900)),
        ("program.ts", b"export const answer = 1;\n"),
        ("cars.txt", b"BMW and others, all free to a good home\n"),
        ("genes", b"G" * 2000),
        ("notes", b""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_litter_is_not_media(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert not is_media(tmp_path / name)


@pytest.mark.parametrize("format", FORMATS)
def test_a_mangled_picture_is_read_or_refused_in_one_line(tmp_path, format):
    whole = np.frombuffer(save(io.BytesIO(), texture(0, 48, 32), format).getvalue(), np.uint8)
    random, refusals = np.random.default_rng(0), []
    for _ in range(20):
        data = whole[: random.integers(30, 2 * len(whole))].copy()
        data[random.integers(24, len(data), 3)] = random.integers(0, 256, 3)
        (tmp_path / "photo.jpg").write_bytes(data.tobytes())
        try:
            read_still(tmp_path / "photo.jpg", None, PIXELS)
        except MediaError as refusal:
            refusals.append(str(refusal))
    assert refusals
    assert not any("\n" in refusal for refusal in refusals)


def test_the_date_of_capture_wins_over_that_of_editing(tmp_path):
    edited = {306: "2020:01:02 03:04:05"}
    for taken, expected in [("1999:12:31 23:59:58", 1999), ("0000:00:00 00:00:00", 2020)]:
        path = save(tmp_path / "photo.jpg", RGB, exif=tagged(edited | {0x8769: {36867: taken}}))
        assert read(path)[1].captured.year == expected
    assert read(path)[1].captured == datetime(2020, 1, 2, 3, 4, 5)


@pytest.mark.parametrize("format", ["TIFF", "HEIF"])
def test_each_page_is_a_shot_of_a_second(tmp_path, format):
    pages = [texture(1), texture(2, 64, 96), texture(1)]
    path = tmp_path / "pages"
    save(path, pages[0], format, save_all=True, append_images=[Image.fromarray(page) for page in pages[1:]])
    samples, facts = read(path)
    assert (facts.kind, facts.shots) == (Kind.VIDEO, ((0, 1), (1, 2), (2, 3)))
    for sample, page in zip(samples, pages, strict=True):
        assert error(sample.picture.grey, grey(page)) < 3
        assert error(read_still(path, sample.time, PIXELS).grey, sample.picture.grey) == 0
    assert error(read_still(path, None, PIXELS).grey, samples[0].picture.grey) == 0
    with pytest.raises(MediaError, match="3 pages"):
        read_still(path, 3, PIXELS)


def test_a_tiffs_preview_is_not_a_page(tmp_path):
    full = Image.fromarray(RGB)
    full.encoderinfo = {"tiffinfo": {254: 0}}
    path = save(tmp_path / "scan.tif", full.reduce(4), save_all=True, append_images=[full], tiffinfo={254: 1})
    (sample,), facts = read(path)
    assert facts.kind is Kind.PHOTO
    assert error(sample.picture.grey, GREY) == error(read_picture(path, PIXELS).grey, GREY) == 0


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_an_animation_is_a_video(tmp_path, format):
    first, *later = [Image.fromarray(frame).convert("L") for frame in numbered(4)]
    path = save(tmp_path / "moving", first, format, save_all=True, append_images=later, duration=[500, 1000, 500, 500])
    samples, facts = read(path)
    assert (facts.kind, facts.duration) == (Kind.VIDEO, 2.5)
    assert [(sample.time, number_of(sample.picture)) for sample in samples] == [(0, 0), (0.5, 1), (1.5, 2), (2, 3)]
    assert [number_of(read_still(path, time, PIXELS)) for time in (None, 1.4, 2.2)] == [0, 1, 3]


def test_a_photo_in_colour_needs_neither_pyav_nor_opencv(tmp_path):
    path = save(tmp_path / "photo.png", RGB)
    image, size = read_rgb(path, None, GREY.size // 4)
    assert (image.mode, image.size, size) == ("RGB", (96, 64), (192, 128))
    script = "import sys, resight.media.stills as s; s.read_still(sys.argv[1], None, 9999); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True).stdout
    assert not {"av", "cv2", "numba"} & set(modules.split())


def saved_masks(shape):
    """The ways in which people save a mask, as (suffix, picture, options)."""
    ones = shape.astype(np.uint8)
    white = Image.fromarray(ones * 255)
    labels = ones * np.where(np.arange(shape.shape[1]) < 90, 1, 255).astype(np.uint8)

    def palette(indices, *colours):
        image = Image.fromarray(indices)
        image.putpalette([level for colour in colours for level in colour])
        return image

    return {
        "one bit": (".png", Image.fromarray(shape), {}),
        "ones": (".png", ones, {}),
        "labels": (".png", labels, {}),
        "sixteen bits": (".png", ones.astype(np.uint16), {}),
        "floats": (".tif", shape.astype(np.float32), {}),
        "faint blue": (".png", np.dstack([ones * 0, ones * 0, ones]), {}),
        "palette": (".png", palette(ones, (0, 0, 0), (128, 0, 0)), {}),
        "white first": (".png", palette(1 - ones, (255, 255, 255), (0, 0, 0)), {}),
        "colour map": (".png", palette(ones, (68, 1, 84), (253, 231, 37)), {}),
        "black paint": (".png", np.dstack([ones * 0, ones * 255]), {}),
        "cut out": (".png", np.dstack([RGB, ones * 255]), {}),
        "photo on black": (".png", np.maximum(RGB, 1) * ones[..., None], {}),
        "opaque": (".png", white.convert("RGBA"), {}),
        "soft": (".png", white.filter(ImageFilter.GaussianBlur(2)), {}),
        "jpeg": (".jpg", white, {"quality": 30}),
        "red jpeg": (".jpg", ImageOps.colorize(white, "black", "red"), {}),
        "once a jpeg": (".png", Image.open(save(io.BytesIO(), white, "JPEG", quality=30)), {}),
        "turned": (".jpg", np.rot90(ones * 255).copy(), {"exif": tagged({274: 6})}),
    }


def test_masks_as_people_save_them(tmp_path):
    drawing = Image.new("1", (192, 128))
    ImageDraw.Draw(drawing).ellipse((30, 20, 130, 90), 1)
    shape = np.asarray(drawing).astype(bool)
    for name, (suffix, image, options) in saved_masks(shape).items():
        mask = read_mask(save(tmp_path / f"mask{suffix}", image, **options))
        assert mask.dtype == bool
        assert np.count_nonzero(mask != shape) < 0.02 * shape.sum(), name
    assert not read_mask(save(tmp_path / "none.png", Image.new("L", (9, 9)))).any()
    assert read_mask(save(tmp_path / "all.png", Image.new("L", (9, 9), 255))).all()


@pytest.mark.parametrize(("number", "expected"), [(errno.EIO, True), (errno.EACCES, False)])
def test_a_file_that_the_drive_fails_to_read_may_be_media(tmp_path, monkeypatch, number, expected):
    (tmp_path / "scan").write_text("words")
    monkeypatch.setattr(Path, "open", Mock(side_effect=OSError(number, "failed")))
    assert is_media(tmp_path / "scan") == expected
