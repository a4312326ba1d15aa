import io
import os
import shutil
import sys
import unicodedata

import av
import numpy as np
import pillow_heif
import pytest
from media.made_media import error, number_of, numbered, texture, write_video
from PIL import Image
from server.serving import BOX, FOUND, assert_refused, decoded, encoded, found, lying_on_its_side, search

from resight import Index
from resight.media.excerpts import write_excerpt
from resight.media.stills import read_still
from resight.server import previews
from resight.server.cache import Cache, name_for


def names(api, **query):
    return [file["name"] for file in api.get("/api/files", params=query).json()["files"]]


def test_files_come_in_pages(api, material):
    everything = sorted(path.name for path in material.collection.iterdir())
    assert names(api, limit=4) + names(api, limit=4, after=everything[3]) == everything[:8]
    assert names(api, after=everything[-1]) == []
    assert names(api, kind="video") == ["clip.mp4"]
    assert names(api, kind="photo", name="CA") == ["cafe.jpg", "cat.jpg"]
    assert names(api, name="%") == names(api, name="' OR 1 --") == []
    assert api.get("/api/file?file=clip.mp4").json()["duration"] == 8


def test_a_thumbnail_is_the_frame_that_was_asked_for(api, material):
    response = api.get("/api/thumbnail?file=clip.mp4&time=4.5")
    assert (decoded(response).size, response.headers["Resight-Size"]) == ((560, 420), "800x600")
    frame = Image.fromarray(read_still(material.collection / "clip.mp4", 4.5, 10**6).grey).resize((560, 420))
    assert error(np.asarray(decoded(response).convert("L")), np.asarray(frame)) < 4
    assert_refused(api.get("/api/thumbnail?file=clip.mp4&time=9"), 422, "ends at")


def test_video_is_served_in_ranges(api, material):
    data = (material.collection / "clip.mp4").read_bytes()
    part = api.get("/api/media?file=clip.mp4", headers={"Range": "bytes=100-299"})
    assert (part.status_code, part.content, part.headers["Content-Type"]) == (206, data[100:300], "video/mp4")
    assert api.get("/api/media?file=clip.mp4", headers={"Range": f"bytes={len(data)}-"}).status_code == 416


@pytest.mark.parametrize("endpoint", ["media", "thumbnail", "excerpt", "file"])
def test_no_path_is_an_id(api, material, endpoint):
    for path in (material.collection / "clip.mp4", "../postcard.jpg", "./clip.mp4", ""):
        assert_refused(api.get(f"/api/{endpoint}", params={"file": str(path)}), 404, "no file with the id")
    assert api.get("/page/%2e%2e/app.py").status_code == 404


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_stay_text(serve, own_index, postcard, tmp_path):
    folder = tmp_path / "collection"
    odd = ['a"b;\r\nSet-Cookie: x.html', os.fsdecode(b"caf\xe9 #1?.jpg"), unicodedata.normalize("NFD", "Été.jpg")]
    for name in odd:
        shutil.copy(folder / "cafe.jpg", folder / name)
    Index.open(own_index).add(folder)
    api = serve(own_index)
    files = [file for file in search(api, postcard, box=BOX, files=True).json()["files"] if file["name"] in odd]
    assert len(files) == len(odd)
    for file in files:
        media = api.get("/api/media", params={"file": file["id"]})
        assert media.content == (folder / "cafe.jpg").read_bytes()
        assert (media.headers["Content-Type"], media.cookies) == ("application/octet-stream", {})
    assert names(api, name="été") == odd[2:]


def test_an_offline_drive_is_still_searched(serve, own_index, postcard, tmp_path):
    api = serve(own_index)
    seen = api.get("/api/thumbnail?file=cafe.jpg").content
    (tmp_path / "collection" / "cat.jpg").write_bytes(b"another picture")
    assert_refused(api.get("/api/media?file=cat.jpg"), 409, "cat.jpg has changed")
    shutil.rmtree(tmp_path / "collection")
    assert found(search(api, postcard, box=BOX)) == FOUND
    assert api.post("/api/compare", files={"image": postcard}, data={"file": "wall.jpg"}).json()["verified"]
    assert api.get("/api/thumbnail?file=cafe.jpg").content == seen
    for endpoint in ("thumbnail", "media", "excerpt"):
        assert_refused(api.get(f"/api/{endpoint}?file=clip.mp4"), 404, "clip.mp4 is offline")


def test_uploads_are_shown_as_they_are_searched(api, material):
    pillow_heif.register_heif_opener()
    picture = Image.open(material.present.image)
    heic = encoded(picture, "HEIF", enc_params={"preset": "ultrafast"})
    sideways = lying_on_its_side(material.present.image)
    for part in (
        ("a.heic", heic),
        ("a.tif", encoded(picture, "TIFF")),
        ("a.tga", encoded(picture, "TGA")),
        ("a", sideways),
    ):
        upload = api.post("/api/uploads", files={"image": part}).json()
        assert (upload["width"], upload["height"]) == picture.size
        shown = decoded(api.get("/api/uploads", params={"upload": upload["id"], "size": "large"}))
        assert error(np.asarray(shown), np.asarray(picture)) < 8


def test_uploads_outlast_the_server(serve, demo_index, postcard):
    upload = serve(demo_index).post("/api/uploads", files={"image": postcard}).json()["id"]
    assert serve(demo_index).get("/api/uploads", params={"upload": upload}).is_success


def test_the_cache_keeps_to_its_size_and_to_what_is_in_use(tmp_path):
    (tmp_path / "mine.jpg").write_bytes(bytes(5000))
    cache, favourite = Cache(tmp_path, 10_000), name_for(0, suffix=".jpg")
    for number, size in enumerate(np.random.default_rng(0).integers(1, 1000, 100)):
        path = cache.get(name_for(number, suffix=".jpg"), lambda draft, size=size: draft.write_bytes(bytes(int(size))))
        os.utime(path, (number, number))
        assert cache.find(favourite)
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 15_000
    assert (tmp_path / "mine.jpg").exists()
    shutil.rmtree(tmp_path)
    assert cache.get(favourite, lambda draft: draft.write_text("again")).read_text() == "again"


def test_an_excerpt_is_served(api):
    with av.open(io.BytesIO(api.get("/api/excerpt?file=clip.mp4&start=7").content)) as excerpt:
        assert (excerpt.streams.video[0].cctx.name, excerpt.duration) == ("h264", pytest.approx(10**6, rel=0.1))
    assert_refused(api.get("/api/excerpt?file=clip.mp4&start=8"), 422, "no video at 8 s")
    assert_refused(api.get("/api/excerpt?file=cat.jpg"), 422, "no video")


@pytest.mark.parametrize(("name", "codec", "rate"), [("a.ts", "mpeg2video", 25), ("a.mkv", "ffv1", 60)])
def test_an_excerpt_shows_each_moment_at_its_time(tmp_path, name, codec, rate):
    source = write_video(tmp_path / name, numbered(7 * rate, 193 if codec == "ffv1" else 192), codec, rate=rate)
    write_excerpt(source, 4, 2, tmp_path / "excerpt.mp4")
    for time in (0, 0.8, 1.9):
        shown = number_of(read_still(tmp_path / "excerpt.mp4", time, 10**6))
        assert shown / rate == pytest.approx(4 + time, abs=0.05)


def test_an_excerpt_has_the_sound_of_its_seconds(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        video, audio = container.add_stream("ffv1", 1, width=32, height=32), container.add_stream("pcm_s16le", 8000)
        for second in range(6):
            container.mux(video.encode(av.VideoFrame(32, 32)))
            tone = np.sin(np.arange(16_000) / 4) * 9000 * (second == 4)
            samples = av.AudioFrame.from_ndarray(tone.astype(np.int16)[None], "s16", "stereo")
            samples.sample_rate, samples.pts = 8000, 8000 * second
            container.mux(audio.encode(samples))
    write_excerpt(tmp_path / "a.mkv", 3, 3, tmp_path / "excerpt.mp4")
    with av.open(tmp_path / "excerpt.mp4") as excerpt:
        loud = [frame.time for frame in excerpt.decode(audio=0) if np.abs(frame.to_ndarray()).max() > 0.1]
    assert (min(loud), max(loud)) == pytest.approx((1, 2), abs=0.06)


def test_pages_of_any_sizes_become_an_excerpt(tmp_path):
    pages = [Image.fromarray(texture(seed, *size)) for seed, size in enumerate([(192, 128), (90, 200), (192, 128)])]
    pages[0].save(tmp_path / "scan.tif", save_all=True, append_images=pages[1:])
    write_excerpt(tmp_path / "scan.tif", 0, 12, tmp_path / "excerpt.mp4")
    assert error(read_still(tmp_path / "excerpt.mp4", 2.9, 10**6).grey, np.asarray(pages[2].convert("L"))) < 4


def test_a_crash_of_a_codec_costs_only_its_request(serve, demo_index, monkeypatch):
    class Crash:
        """Ends the process that unpickles it."""

        def __reduce__(self):
            return os._exit, (139,)

    api = serve(demo_index)
    with monkeypatch.context() as patch:
        patch.setattr(previews, "write_thumbnail", Crash())
        patch.setattr(previews, "write_excerpt", Crash())
        for endpoint in ("thumbnail", "excerpt"):
            assert_refused(api.get(f"/api/{endpoint}?file=clip.mp4"), 422, "clip.mp4", "crashed")
    assert decoded(api.get("/api/thumbnail?file=clip.mp4")).size == (560, 420)
