"""Image files: the formats and modes that are read, and those that are refused."""

import io
import struct
import sys

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import encode
from PIL import ExifTags, Image, ImageFile, ImageOps

from eigendigits.errors import (
    BadValueError,
    EigenDigitsError,
    LimitError,
    UnknownFormatError,
    UnparsableError,
)
from eigendigits.intake.form import load_pixels

FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "PPM"]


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
