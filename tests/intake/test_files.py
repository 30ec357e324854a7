"""Image files: the formats and modes that are read, and those that are refused."""

import io
import struct
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageFile, ImageOps, TiffImagePlugin

from eigendigits.errors import (
    BadValueError,
    EigenDigitsError,
    LimitError,
    UnknownFormatError,
    UnparsableError,
)
from eigendigits.intake.files import open_image
from eigendigits.intake.preprocess import load_pixels
from tests.support.pictures import encode

FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF"]


@pytest.fixture(scope="module")
def page(small):
    """MNIST's first test digit, a 7, dark on a light page that is not square."""
    levels = np.pad(
        np.kron(255 - small.x_test[0], np.ones((3, 3), np.uint8)), ((0, 20), (0, 0)), "edge"
    )
    return Image.fromarray(levels)


def heic(image):
    file = io.BytesIO()
    pillow_heif.from_pillow(image.convert("RGB")).save(file)
    return file.getvalue()


def assert_seven(answer):
    assert (answer.label, answer.status) == ("7", "ok")


@pytest.mark.parametrize("kind", FORMATS)
def test_every_listed_format_is_read(bundled, page, kind):
    assert_seven(bundled.classify(encode(page, kind)))


def test_heic_is_read_with_its_extra(bundled, page):
    assert_seven(bundled.classify(heic(page)))


def test_without_the_extra_heic_is_refused_by_its_name(bundled, page, monkeypatch):
    file = heic(page)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(UnknownFormatError, match=r"eigendigits\[heic\]"):
        bundled.classify(file)


@pytest.mark.parametrize("kind", ["ICO", "TGA", "PCX", "EPS", "SGI", "DDS", "QOI", "PDF"])
def test_other_formats_that_pillow_knows_are_not_opened(bundled, page, kind):
    with pytest.raises(UnknownFormatError, match="PNG, JPEG"):
        bundled.classify(encode(page.convert("RGB"), kind))


def test_a_pdf_is_told_where_it_can_be_read(bundled, page):
    with pytest.raises(UnknownFormatError, match="a PDF, which only /read"):
        bundled.classify(encode(page.convert("RGB"), "PDF"))


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *[(mode, "PNG") for mode in ("1", "P", "LA", "RGB", "RGBA")],
        *[(mode, "TIFF") for mode in ("1", "CMYK", "YCbCr", "F", "I")],
        ("CMYK", "JPEG"),
        ("1", "PPM"),
        ("P", "BMP"),
    ],
)
def test_every_colour_mode_is_read(bundled, page, mode, kind):
    assert_seven(bundled.classify(encode(page.convert(mode, dither=Image.Dither.NONE), kind)))


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_are_scaled_and_not_clipped(page, kind):
    levels = np.asarray(page) // 2 + 64
    deep = Image.fromarray(levels.astype(np.uint16) * 257)
    np.testing.assert_array_equal(load_pixels(encode(deep, kind)), levels)


@pytest.mark.parametrize("top", [1, 15, 255, 1023, 4095])
def test_a_deep_file_is_read_by_the_range_that_it_uses(bundled, page, top):
    levels = np.rint(np.asarray(page) / 255 * top).astype(np.uint16)
    assert_seven(bundled.classify(encode(Image.fromarray(levels))))


@pytest.mark.parametrize(("ink", "ground"), [(0, 1), (65535, 65534), (30000, 30001)])
def test_a_deep_file_may_name_a_transparent_level(bundled, page, ink, ground):
    levels = np.where(np.asarray(page) < 128, ink, ground).astype(np.uint16)
    assert_seven(bundled.classify(encode(Image.fromarray(levels), transparency=ground)))


def test_a_file_of_floats_may_overshoot(bundled, page):
    floats = Image.fromarray(np.asarray(page, np.float32) / 255).resize((120, 150))
    assert floats.getextrema()[1] > 1
    assert_seven(bundled.classify(encode(floats, "TIFF")))


def test_a_deep_file_is_turned_upright_too(bundled, page):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    deep = Image.fromarray(np.asarray(page.rotate(180)).astype(np.uint16) * 257)
    assert_seven(bundled.classify(encode(deep, exif=exif)))


@pytest.mark.parametrize("order", [1, -1], ids=["after", "before"])
def test_a_tiffs_thumbnail_is_not_a_page(page, order):
    with TiffImagePlugin.AppendingTiffWriter(file := io.BytesIO()) as tiff:
        for image, kind in [(page, 0), (page.reduce(4), 1)][::order]:
            image.save(tiff, "TIFF", tiffinfo={ExifTags.Base.NewSubfileType: kind})
            tiff.newFrame()
    np.testing.assert_array_equal(load_pixels(file.getvalue()), page)


def test_a_raised_limit_holds_past_pillows_own(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
    assert open_image(b"P5 15000 15000 255 ", 300_000_000).size == (15000, 15000)
    with pytest.raises(LimitError, match="limit is 300,000,000"):
        open_image(b"P5 60000 60000 255 ", 300_000_000)


def test_a_cap_that_the_caller_gave_pillow_is_kept_and_named(bundled, page, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(LimitError, match=r"limit is 2,000$"):
        bundled.classify(encode(page))


@pytest.mark.parametrize("size", ["1 64000000", "64000000 1"])
def test_an_endless_strip_is_refused_by_its_header(size):
    with pytest.raises(LimitError, match="side of 64,000,000 pixels; the limit is 1,000,000"):
        open_image(f"P5 {size} 255 ".encode(), 64_000_000)


def test_decoding_in_threads_leaves_the_warning_filters_as_they_were(page):
    before, file = list(warnings.filters), encode(page.resize((400, 400)))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(load_pixels, [file] * 200))
    assert warnings.filters == before


@pytest.mark.parametrize("colour", ["black", "white", "red", "yellow"])
@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_ink_that_is_only_in_the_alpha_channel_is_read(bundled, page, colour, kind):
    image = Image.new("RGB", page.size, colour)
    image.putalpha(ImageOps.invert(page))
    assert_seven(bundled.classify(encode(image, kind)))


def test_a_palette_with_a_transparent_ground_is_read(bundled, page):
    image = Image.fromarray((np.asarray(page) < 128).astype(np.uint8))
    image.putpalette([0, 0, 0, 0, 0, 0])
    assert_seven(bundled.classify(encode(image, transparency=0)))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_orientation_is_applied_as_pillow_applies_it(page, kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = encode(page, kind, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    assert (upright.size != page.size) == (orientation > 4)
    np.testing.assert_array_equal(load_pixels(file), upright)


def test_damaged_exif_does_not_spoil_a_picture(bundled, page):
    assert_seven(bundled.classify(encode(page, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\xff\x7f")))


def test_a_tiff_of_several_pages_is_refused_with_their_count(bundled, page):
    with pytest.raises(BadValueError, match="TIFF of 3 pages"):
        bundled.classify(encode(page, "TIFF", save_all=True, append_images=[page, page]))


@pytest.mark.parametrize("kind", ["MPO", "GIF"])
def test_a_phone_jpeg_or_a_gif_with_a_second_picture_gives_the_first(bundled, page, kind):
    second = page.transpose(Image.Transpose.ROTATE_180)
    file = encode(page, kind, save_all=True, append_images=[second])
    assert Image.open(io.BytesIO(file)).n_frames == 2
    assert_seven(bundled.classify(file))


@pytest.mark.parametrize("side", [8001, 12_000, 60_000])
def test_a_decompression_bomb_is_refused_before_it_is_decoded(bundled, page, side, monkeypatch):
    bitmap = encode(page, "BMP")
    monkeypatch.delattr(ImageFile.ImageFile, "load")
    for file in (
        bitmap[:18] + struct.pack("<ii", side, side) + bitmap[26:],
        f"P5 {side} {side} 255 ".encode(),
    ):
        with pytest.raises(LimitError, match="limit is 64,000,000"):
            bundled.classify(file)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_short_is_refused(bundled, page, kind):
    file = encode(page, kind)
    with pytest.raises(UnparsableError, match="cut short"):
        bundled.classify(file[: len(file) // 2])


@pytest.mark.parametrize("kind", FORMATS)
@given(
    changes=st.lists(st.tuples(st.integers(0, 160), st.integers(0, 255)), min_size=1, max_size=4)
)
def test_a_damaged_header_gives_an_answer_or_one_of_our_errors(bundled, page, kind, changes):
    file = bytearray(encode(page, kind))
    for place, value in changes:
        file[place] = value
    [answer] = bundled.classify([file], errors="inline")
    assert isinstance(answer.error, EigenDigitsError) == (answer.status == "error")


def test_a_large_jpeg_is_decoded_at_a_smaller_scale(page):
    file = encode(page.resize((4000, 3000), Image.Resampling.NEAREST), "JPEG")
    assert load_pixels(file).shape == (750, 1000)


def test_a_callers_pillow_image_is_left_as_it_was(bundled, page):
    image = Image.open(io.BytesIO(encode(page.resize((2100, 2600)), "JPEG")))
    assert_seven(bundled.classify(image))
    assert image.size == (2100, 2600)


def test_an_unreadable_file_is_named_and_the_rest_are_kept(bundled, page, tmp_path):
    page.save(tmp_path / "seven.png")
    files = [tmp_path / "seven.png", tmp_path / "absent.png", b"seven", page]
    answers = bundled.classify(files, errors="inline")
    assert answers.status.tolist() == ["ok", "error", "error", "ok"]
    assert "absent.png cannot be read" in str(answers[1].error)
    with pytest.raises(BadValueError, match=r"absent\.png") as raised:
        bundled.classify(files)
    assert raised.value.index == 1
