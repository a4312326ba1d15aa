"""Telling pictures, videos and other files apart without decoding them."""

import errno
import re
from pathlib import Path

from resight.errors import MediaError
from resight.example import StrPath
from resight.media.files import open_file


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


RAW_SUFFIXES = _suffixes("3fr arw cr2 cr3 crw dcr dng erf iiq kdc mrw nef nrw orf pef raf rw2 rwl sr2 srf srw x3f")
_MEDIA_SUFFIXES = RAW_SUFFIXES | _suffixes(
    "apng avif bmp gif heic heif hif j2c j2k jfif jp2 jpe jpeg jpf jpg jpx mpo pbm pgm png pnm ppm psd tga tif tiff "
    "webp 264 265 3g2 3gp asf avi divx dv f4v flv gxf h264 h265 hevc ivf m1v m2t m2ts m2v m4v mj2 mjpeg mjpg mkv mov "
    "mp4 mpe mpeg mpg mxf nut ogv qt rm rmvb vob webm wmv wtv y4m "
    # Sound, which is listed as such.
    "aac ac3 aif aiff flac m4a mka mp2 mp3 oga ogg opus wav wma "
    # No decoder reads these, and people must hear of that.
    "braw dpx exr jxl psb r3d"
)
# Source code has these too, but no zero bytes.
_SHARED_SUFFIXES = _suffixes("mts ts")

HEAD_BYTES = 1024
_PICTURE = re.compile(
    rb"""\xff\xd8\xff | \x89PNG\r\n | GIF8[79]a | II[*+]\0 | MM\0[*+] | RIFF....WEBP | 8BPS\0\x01
    | BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0 | \0\0\0\x0cjP\x20\x20.{12}(?!mjp2|mj2s) | \xff\x4f\xff\x51
    | ....ftyp(avi[fs]|hei[cmsx]|hev[cmsx]|mif1|msf1) | P[1-6]\s+(\#[^\n]*\n\s*)*\d+\s+\d+\s""",
    re.DOTALL | re.VERBOSE,
)
_OTHER_MEDIA = re.compile(
    rb"""....ftyp | \0...(moov|mdat|wide|free|skip) | \0\0\0\x0cjP\x20\x20  # MP4 and QuickTime
    | \x1a\x45\xdf\xa3 | RIFF....(AVI\x20|WAVE) | FLV\x01 | OggS\0 | \.RMF\0 | DKIF\0 | YUV4MPEG2\x20
    | \x06\x0e\x2b\x34\x02\x05\x01\x01  # MXF
    | \x30\x26\xb2\x75\x8e\x66\xcf\x11  # ASF
    | \x1f\x07\0[\x3f\xbf]  # DV
    | \0\0\x01[\xba\xb3]  # MPEG program and elementary streams
    | \0?\0\0\x01([\x27\x47\x67][\x42\x4d\x58\x64\x6e\x7a\xf4] | \x09.\0\0 | \x40\x01\x0c)  # bare H.264 and HEVC
    | (?=.*\0)((G.{187}){4} | (....G.{187}){4})  # transport streams; text has no zero byte
    | ID3[\x02-\x04] | fLaC | nut/multimedia""",
    re.DOTALL | re.VERBOSE,
)


def is_media(path: StrPath) -> bool:
    """Whether the file is meant to be a picture, a video or sound, be it readable or not."""
    name = Path(path)
    # macOS leaves a "._" file beside each file on other file systems, under the same suffix.
    suffix = "" if name.name.startswith("._") else name.suffix.lower()
    if suffix in _MEDIA_SUFFIXES:
        return True
    try:
        with open_file(path) as file:
            head = file.read(HEAD_BYTES)
    except MediaError as error:
        # A file that the drive failed to read may well be media, and must be reported and tried again.
        if getattr(error.__context__, "errno", None) == errno.EIO:
            return True
        head = b""
    if suffix in _SHARED_SUFFIXES:
        return not head or b"\0" in head
    return bool(_PICTURE.match(head) or _OTHER_MEDIA.match(head))


def is_picture(path: StrPath) -> bool:
    """Whether this is a file for Pillow and not for FFmpeg. What is in it counts, not its name."""
    with open_file(path) as file:
        head = file.read(HEAD_BYTES)
    suffix = Path(path).suffix.lower()
    if _PICTURE.match(head):
        return suffix not in (".mjpeg", ".mjpg")  # JPEGs end to end
    # TGA has no signature, and Canon's RAW files look like MP4.
    return head[4:12] == b"ftypcrx " or (suffix in {".tga", *RAW_SUFFIXES} and not _OTHER_MEDIA.match(head))


def is_footage(path: StrPath) -> bool:
    """Whether it begins as a video, or sound, does."""
    with open_file(path) as file:
        return bool(_OTHER_MEDIA.match(file.read(HEAD_BYTES))) and not is_picture(path)
