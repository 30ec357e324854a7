"""Pixels that are not square, as a fax's, and pages that are stored on their side."""

from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.support import forms, lines
from tests.support.pictures import encode

NUMBER = lines.on_page(lines.printed("-12.5", 60), (600, 400), (250, 220))
# How a picture is stored so that each orientation shows it upright.
STORED = {
    1: None,
    3: Image.Transpose.ROTATE_180,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def saved(page, kind, dpi=(204, 98), orientation=1, pages=1):
    """Squeeze a page of 204 dpi to `dpi`, and store it on its side if the orientation says so."""
    size = np.multiply(page.size, dpi) // 204
    image, exif = page.resize(size.tolist(), Image.Resampling.BOX), Image.Exif()
    if orientation > 1:
        image, exif[ExifTags.Base.Orientation] = image.transpose(STORED[orientation]), orientation
    more = {"save_all": True, "append_images": [image.copy()]} if pages > 1 else {}
    return encode(image, kind, dpi=dpi[::-1] if orientation > 4 else dpi, exif=exif, **more)


@pytest.mark.parametrize("dpi", [(204, 98), (98, 204)])
@pytest.mark.parametrize(
    ("kind", "orientation"),
    [("BMP", 1), *((kind, n) for kind in ("TIFF", "PNG", "JPEG") for n in (1, 3, 6))],
)
def test_oblong_pixels_are_made_square_and_boxes_stay_the_files(reader, kind, orientation, dpi):
    reading, square = reader.read(saved(NUMBER, kind, dpi, orientation)), reader.read(NUMBER)
    assert (reading.text, reading.status) == ("-12.5", "ok")
    assert reading.box == pytest.approx(np.multiply(square.box, dpi * 2) / 204, abs=4)


def test_a_fax_of_several_pages_has_its_boxes_read(reader):
    fax = saved(forms.boxed("20473857"), "TIFF", pages=2)
    readings = reader.read(fax, boxes=8)
    assert [(r.text, r.status, r.size) for r in readings] == [("20473857", "ok", (840, 124))] * 2
    assert readings[0].box == pytest.approx((80, 43, 528, 77), abs=3)


def test_the_preview_of_a_fax_has_the_shape_that_its_boxes_refer_to(reader):
    reading = reader.read(saved(NUMBER, "TIFF"), preview=True)
    preview = Image.open(BytesIO(b64decode(reading.preview.partition(",")[2])))
    assert preview.size == reading.size == (600, 192)


def test_each_page_has_its_own_resolution(reader):
    first, second = (Image.open(BytesIO(saved(NUMBER, "TIFF", (204, n)))).copy() for n in (98, 204))
    second.encoderinfo = {"dpi": (204, 204)}
    file = encode(first, "TIFF", save_all=True, append_images=[second], dpi=(204, 98))
    assert [(r.text, r.size) for r in reader.read(file)] == [
        ("-12.5", (600, 192)),
        ("-12.5", (600, 400)),
    ]


def test_a_faxed_digit_is_seen_in_its_own_shape(bundled):
    page = lines.on_page(lines.printed("0", 120), (300, 300), (100, 80))
    faxed, square = bundled.prepare([saved(page, "TIFF"), page]).images
    for axis in (0, 1):
        assert (faxed > 99).any(axis).sum() == pytest.approx((square > 99).any(axis).sum(), abs=1)


def test_a_model_ready_image_is_left_alone_whatever_its_resolution(bundled, small):
    file = encode(Image.fromarray(small.x_test[0]), "PNG", dpi=(204, 98))
    np.testing.assert_array_equal(bundled.prepare(file).images[0], small.x_test[0])


@pytest.mark.parametrize("dpi", [(0, 0), (300, 0), (1, 300), (300, 299)])
def test_a_resolution_that_cannot_be_meant_is_ignored(reader, dpi):
    assert reader.read(encode(NUMBER, "PNG", dpi=dpi)) == reader.read(NUMBER)


@pytest.mark.parametrize("orientation", STORED)
def test_a_turned_tiff_of_several_pages_is_the_same_by_path_and_as_bytes(
    reader, tmp_path, orientation
):
    (path := tmp_path / "turned.tif").write_bytes(saved(NUMBER, "TIFF", (204, 204), orientation, 2))
    assert reader.read(path) == reader.read(path.read_bytes())
    assert [(r.text, r.size) for r in reader.read(path)] == [("-12.5", NUMBER.size)] * 2
