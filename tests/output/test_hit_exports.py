import codecs
import csv
import io
import json
from dataclasses import fields

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resight import Hit
from resight.output.records import hit_record, spreadsheet
from resight.output.table import report
from resight.output.text import printable
from resight.timecodes import clock

NTSC = 30000 / 1001


@pytest.fixture(scope="module")
def otio():
    return pytest.importorskip("opentimelineio", reason="needs the extra otio")


@pytest.mark.parametrize(
    ("first", "rate", "frame", "expected"),
    [
        ("10:00:00:00", 25, 0, "10:00:00:00"),
        ("10:00:00:00", 25, 1526, "10:01:01:01"),
        ("23:59:59:24", 25, 2, "00:00:00:01"),
        ("01:00:00:00", 24000 / 1001, 86400, "02:00:00:00"),
        ("00:00:00:00", NTSC, 1800, "00:01:00:00"),
        ("00:00:00;00", NTSC, 1799, "00:00:59;29"),
        ("00:00:00;00", NTSC, 1800, "00:01:00;02"),
        ("00:00:00.00", NTSC, 17982, "00:10:00;00"),
        ("01:00:59;59", 2 * NTSC, 1, "01:01:00;04"),
        (None, 25, 5, None),
        ("=SUM(A1)", 25, 5, None),
    ],
)
def test_timecode(make_hit, first, rate, frame, expected):
    assert make_hit("a.mov", time=frame / rate, frame_rate=rate, first_timecode=first).timecode == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    first=st.integers(0, 10**6),
    frame=st.integers(0, 10**6),
    rate=st.sampled_from([NTSC, 2 * NTSC]),
    drops=st.booleans(),
)
def test_timecode_agrees_with_opentimelineio(make_hit, otio, first, frame, rate, drops):
    def label(number):
        return otio.opentime.RationalTime(number, rate).to_timecode(rate, drops)

    hit = make_hit("a.mov", time=frame / rate, frame_rate=rate, first_timecode=label(first))
    assert hit.timecode == label(first + frame)


def test_json_has_every_field_of_a_hit(make_hit):
    record = json.loads(json.dumps(hit_record(make_hit("a.mp4", time=4.5))))
    assert set(record) == {field.name for field in fields(Hit)} - {"frame_rate", "first_timecode"} | {"timecode"}
    assert record["instances"] == [record["quad"]] == [[[20, 10], [100, 10], [100, 70], [20, 70]]]
    assert (record["start"], record["time"], record["end"]) == (3.5, 4.5, 6.5)


def rows_of(data):
    assert data.startswith(codecs.BOM_UTF8)
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def test_csv_keeps_names_and_times(make_hit):
    video = make_hit("a.mov", name='café, "2".mov', time=3723.4, frame_rate=25, first_timecode="10:00:00:00")
    first, second = rows_of(spreadsheet([video, make_hit("b.jpg")]))
    assert (first["name"], first["path"]) == (video.name, str(video.path)) and first["id"] == video.id
    assert (first["time"], first["seconds"], first["timecode"]) == ("1:02:03", "3723.400", "11:02:03:10")
    assert (second["name"], second["time"], second["start"]) == ("b.jpg", "", "")


def test_csv_does_not_round_up_to_certainty(make_hit):
    (row,) = rows_of(spreadsheet([make_hit("a.jpg", confidence=0.9999)]))
    assert row["confidence"] == "0.999"


@pytest.mark.parametrize(
    ("name", "cell"),
    [*((name, f"'{name}") for name in ("=1+1.jpg", "+1.jpg", "-1.jpg", "@a.jpg", " =1.jpg")), ("\t=1", "\\t=1")],
)
def test_a_name_like_a_formula_stays_text(make_hit, name, cell):
    assert rows_of(spreadsheet([make_hit("a.jpg", name=name)]))[0]["name"] == cell


def test_edit_list_has_each_shot_at_its_timecode(make_hit, otio):
    from resight.output.timeline import edit_list

    hits = [
        make_hit("tape 1.mov", time=61, frame_rate=25, first_timecode="10:00:00:00"),
        make_hit("photo.jpg"),
        make_hit("phone.mp4", time=2, frame_rate=30),
    ]
    tape, phone = otio.adapters.read_from_string(edit_list(hits, "found").decode()).find_clips()
    assert tape.media_reference.target_url.endswith("/tape%201.mov")
    assert tape.source_range.start_time.to_timecode() == "10:01:00:00"
    assert tape.markers[0].marked_range.start_time.to_timecode() == hits[0].timecode == "10:01:01:00"
    assert (phone.source_range.start_time.value, phone.duration().value, phone.duration().rate) == (30, 90, 30)


def test_table_lists_what_was_found_and_counts_the_rest(make_hit, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    hits = [make_hit("a.mp4", time=75.9), make_hit("b.jpg", mirrored=True), make_hit("c.jpg", verified=False)]
    assert report(hits).splitlines() == [
        "#  Confidence  Time         Shot             Notes     File",
        "1  98%         0:01:15.900  0:01:14-0:01:17            a.mp4",
        "2  98%                                       mirrored  b.jpg",
        "",
        "Found in 1 photo and 1 video. 1 unconfirmed candidate: --json and --sheet show them.",
    ]
    assert report([]) == "Not found."
    assert report(hits[2:]).startswith("Not found. 1 unconfirmed")


def test_clock():
    assert [clock(seconds) for seconds in (0, 59.99, 3600, 36061)] == ["0:00:00", "0:00:59", "1:00:00", "10:01:01"]


def test_printable_escapes_only_what_is_unsafe():
    assert printable("[b]東京\u00a0é") == "[b]東京\u00a0é"
    assert printable("a\x1b[2J\n\x9b\u202e\udce9") == "a\\x1b[2J\\n\\x9b\\u202e\\xe9"


@pytest.mark.parametrize(
    ("stated", "used"), [(0.563, 25), (15.306, 25), (None, 25), (NTSC, NTSC), (12.5, 12.5), (59.9, 59.9)]
)
def test_an_edit_list_counts_in_the_files_rate_only_if_that_is_steady(make_hit, otio, stated, used):
    from resight.output.timeline import edit_list

    data = edit_list([make_hit("screen.mp4", time=9, frame_rate=stated)], "found")
    (clip,) = otio.adapters.read_from_string(data.decode()).find_clips()
    marker = clip.markers[0].marked_range.start_time
    assert (marker.rate, marker.to_seconds()) == (used, pytest.approx(9, abs=0.51 / used))
