import numpy as np
import pytest
from PIL import Image
from staging import card

from resight import Example, ExampleError, MediaError, UsageError
from resight.search.regions import read_region

BOX = (20, 30, 200, 180)


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P", "I;16"])
def test_a_picture_in_memory_reads_as_its_file_does(tmp_path, mode):
    image = Image.fromarray(card("cat")[:240])
    image = Image.fromarray(np.asarray(image.convert("L")) * np.uint16(257)) if mode == "I;16" else image.convert(mode)
    image.save(tmp_path / "cat.png")
    from_file = read_region(Example(tmp_path / "cat.png", BOX))
    for pixels in (image, np.asarray(image)) if mode in ("RGB", "L", "RGBA") else (image,):
        region = read_region(Example(pixels, BOX))
        assert np.array_equal(region.picture.grey, from_file.picture.grey)
        assert np.array_equal(region.mask, from_file.mask)


def test_an_opened_photo_is_turned_upright_and_left_as_it_is(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(card("cat")[:240]).save(tmp_path / "cat.jpg", exif=exif)
    with Image.open(tmp_path / "cat.jpg") as image:
        picture = read_region(Example(image)).picture
        assert (picture.width, picture.height, image.size) == (240, 360, (360, 240))


def test_a_mask_may_be_in_memory_too():
    mask = np.zeros((360, 360), bool)
    mask[30:180, 20:200] = True
    likelihoods, with_a_rim = np.where(mask, 0.98, 0.003).astype(np.float32), np.dstack([255 * mask.view(np.uint8)] * 4)
    with_a_rim[:, 1:, 3] = 255
    others = (likelihoods, Image.fromarray(likelihoods), np.where(mask, 8, -8), np.where(mask, 1, np.nan), with_a_rim)
    for given in (mask, Image.fromarray(mask), *others):
        outline = read_region(Example(card("cat"), mask=given)).outline
        assert np.allclose(outline, [[20, 30], [200, 30], [200, 180], [20, 180]], atol=0.01)
    with pytest.raises(ExampleError, match=r"^the mask is 360x100 pixels"):
        read_region(Example(card("cat"), mask=mask[:100]))
    with pytest.raises(MediaError, match="no black"):
        read_region(Example(card("cat"), mask=np.where(mask[..., None], (255, 0, 0), 255).astype(np.uint8)))


@pytest.mark.parametrize(
    "given", [np.zeros((9, 9)), np.zeros((3, 9, 9), np.uint8), np.zeros((0, 9), np.uint8), np.zeros(9, np.uint8), 7]
)
def test_what_is_no_picture_is_refused(given):
    with pytest.raises(UsageError, match="is no picture: give a path"):
        read_region(Example(given))
