import numpy as np
import pytest
from PIL import Image

from resight import Example, ResightError, UsageError
from resight.output.canvas import EXAMPLE, FOUND, Canvas, Drawn
from resight.output.files import PICTURE_SUFFIXES, check_destination, write_file, write_picture
from resight.output.plots import PLOT_SUFFIXES, new_plot, write_plot
from resight.output.sheet import MAX_FOUND, draw_sheet

RED = (200, 0, 0)


@pytest.fixture
def photo(tmp_path):
    Image.new("RGB", (160, 120), RED).save(tmp_path / "red.png")
    return tmp_path / "red.png"


def extent(pixels, colour):
    """Left, top, right and bottom of where the colour is."""
    rows, columns = np.nonzero((pixels == colour).all(axis=2))
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()])


def test_the_outline_is_where_the_hit_says(photo, tmp_path, make_hit):
    Image.new("RGB", (160, 120)).save(tmp_path / "black.png")
    sheet = draw_sheet([Example(tmp_path / "black.png")], [make_hit(photo)])
    left, top, right, bottom = extent(sheet, RED)
    assert extent(sheet[top:bottom, left:right], FOUND) == pytest.approx([40, 20, 200, 140], abs=2)


def test_an_example_shows_its_box_or_mask(photo, tmp_path):
    mask = np.zeros((120, 160), np.uint8)
    mask[10:70, 20:100] = 1
    Image.fromarray(mask).save(tmp_path / "mask.png")
    for example in (Example(photo, box=(20, 10, 100, 70)), Example(photo, mask=tmp_path / "mask.png")):
        pixels = Drawn.of_example(example, 320, 240).pixels
        assert extent(pixels, EXAMPLE) == pytest.approx([40, 20, 200, 140], abs=2)
        assert pixels[80, 120, 0] == RED[0] > pixels[200, 300, 0]


def test_a_sheet_of_very_many_hits_stops_growing(photo, tmp_path, make_hit):
    offline = make_hit(tmp_path / "gone.jpg", name="a\udcff\x1b" + "long" * 200)
    one, full, more = (draw_sheet([Example(photo)], [offline] * count) for count in (1, MAX_FOUND, 5 * MAX_FOUND))
    assert len(one) < len(full) == len(more)


@pytest.mark.parametrize("name", ["sheet.png", "sheet.JPG"])
def test_only_our_own_pictures_are_replaced(tmp_path, name):
    path = tmp_path / name
    write_picture(path, np.zeros((8, 8, 3), np.uint8))
    check_destination(path, PICTURE_SUFFIXES)
    with pytest.raises(UsageError, match="is an example"):
        check_destination(path, PICTURE_SUFFIXES, [Example(path)])
    Image.new("RGB", (8, 8)).save(path)
    with pytest.raises(UsageError, match="did not write"):
        check_destination(path, PICTURE_SUFFIXES)


def test_writing_never_goes_through_a_link(photo, tmp_path):
    before, link = photo.read_bytes(), tmp_path / "link.csv"
    link.hardlink_to(photo)
    write_file(link, b"new")
    assert (photo.read_bytes(), link.read_bytes()) == (before, b"new")


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(ResightError, match="cannot write"):
        write_file(tmp_path / "taken", b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_a_search_that_verifies_nothing_does_not_say_not_found(make_hit, monkeypatch):
    titles = []
    monkeypatch.setattr(Canvas, "heading", lambda _, title, *__: titles.append(title))
    for verifies in (True, False):
        draw_sheet([], [make_hit("gone.jpg", verified=False)], verifies)
    assert titles == ["Not found", "Ranked, not verified"]


@pytest.mark.parametrize("name", ["plot.svg", "plot.pdf", "plot.png"])
def test_only_our_own_plots_are_replaced(tmp_path, name):
    figure, _ = new_plot()
    figure.savefig(tmp_path / name)
    with pytest.raises(UsageError, match="did not write"):
        check_destination(tmp_path / name, PLOT_SUFFIXES)
    write_plot(tmp_path / name, figure)
    check_destination(tmp_path / name, PLOT_SUFFIXES)
