"""Opens image files, and turns any Pillow image into plain 8-bit pixels."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from math import prod
from typing import cast

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence

from eigendigits.arrays import Pixels, to_pixels
from eigendigits.errors import (
    BadValueError,
    EigenDigitsError,
    LimitError,
    UnknownFormatError,
    UnparsableError,
)
from eigendigits.intake.arrays import OVERSHOOT, white_level
from eigendigits.intake.resolution import square_size

MAX_PIXELS = 64_000_000
BYTES_PER_PIXEL = 10
"""The memory that decoding takes: Pillow's four bytes, and converted copies."""
_FINE_SCAN_DPI = 600
_LONGEST_SIDE = 1_000_000  # as in libpng: each row costs time and memory, however short

FORMATS = "PNG, JPEG, WebP, GIF, BMP, TIFF, PGM, AVIF or HEIC"
SIGNATURES = re.compile(
    rb"(?P<PNG>\x89PNG)|(?P<JPEG>\xff\xd8\xff)|(?P<WebP>RIFF....WEBP)|(?P<GIF>GIF8[79]a)"
    rb"|(?P<BMP>BM)|(?P<TIFF>II[*+]\0|MM\0[*+])|(?P<PGM>P[1-6]\s)"
    rb"|(?P<AVIF>....ftyp(?:avi[fs]|m[is]f1(?:....){1,8}?avi[fs]))"
    rb"|(?P<HEIC>....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1))",
    re.DOTALL,
)
_QUIET = "ignore", None, Warning, re.compile(r"PIL\.|pillow_heif"), 0
MOST_TIFF_PAGES = 1000  # counting takes quadratic time
_NO_PAGE = 0b101  # the bits of TIFF's NewSubfileType that mark a thumbnail or a mask
_PAPER_COVER, _PAPER_CONTRAST = 0.7, 32  # of the picture, and in grey levels: the least of a page
_LIGHT_INK = 160  # the grey level from which ink shows better on black


def open_image(data: bytes, max_pixels: int) -> Image.Image:
    """Read a file's header, and decode nothing."""
    if not (signature := SIGNATURES.match(data)):
        cause = f"is not a {FORMATS} file"
        if data.startswith(b"%PDF-"):
            cause += " but a PDF, which only /read and `eigendigits read` take"
        raise UnknownFormatError(cause)
    kind = str(signature.lastgroup)
    if max_pixels > MAX_PIXELS:  # Pillow's own cap is global, so it yields only to a raised limit
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or max_pixels, max_pixels)
    with decoding(f"{kind} file"):
        try:
            image = _open(io.BytesIO(data), kind)
        except Image.DecompressionBombError:
            limit = min(max_pixels, 2 * (Image.MAX_IMAGE_PIXELS or max_pixels))
            raise LimitError(f"has too many pixels; the limit is {limit:,}") from None
        if kind == "TIFF":
            _seek_only_page(image)
        check_pixels(image.size, counted_pixels(image), max_pixels)
        if (side := max(image.size)) > _LONGEST_SIDE:
            raise LimitError(f"has a side of {side:,} pixels; the limit is {_LONGEST_SIDE:,}")
    return image


def counted_pixels(image: Image.Image) -> int:
    """Return its pixels, or a quarter of them for a fine black-and-white scan.

    Those are often past the limit, and take only two bytes a pixel to decode.
    """
    is_bilevel = image.mode == "1" and not image.has_transparency_data
    is_fine_scan = is_bilevel and min(image.info.get("dpi", (0, 0))) > _FINE_SCAN_DPI
    return image.width * image.height // (4 if is_fine_scan else 1)


def check_pixels(size: tuple[int, int], counted: int, max_pixels: int) -> None:
    """Refuse a picture of this size if too many of its pixels count against the limit."""
    if counted > max_pixels:
        share = f", which count as {counted:,}" if counted < size[0] * size[1] else ""
        raise LimitError(f"has {size[0]}×{size[1]} pixels{share}; the limit is {max_pixels:,}")


def decode_image(
    image: Image.Image, longest: int, own: bool = False, square: bool = False
) -> Image.Image:
    """Return it upright in grey, RGB or RGBA, shrunk by a whole factor to no less than `longest`.

    That may be the image that was given. One that is our `own` may be altered, which lets a JPEG
    be decoded at a smaller scale. With `square`, oblong pixels, such as a fax's, are made square.
    """
    if not image.width or not image.height:
        raise BadValueError("has no pixels")
    with decoding(f"{image.format or 'image'} file"):
        if image.format == "PNG":  # its EXIF may come last, and damage before that is an error
            image.load()
        if square and (wanted := square_size(image)):
            factor = max(max(wanted) // longest, 1)
            width, height = (max(side // factor, 1) for side in wanted)
            whole = decode_image(image, max(image.size), own)
            return whole.resize((width, height), Image.Resampling.BICUBIC)
        if own and image.format in ("JPEG", "MPO") and (factor := max(image.size) // longest) > 1:
            image.draft(None, (max(image.width // factor, 1), max(image.height // factor, 1)))
        image.load()
        plain = _in_eight_bits(image)
        if (factor := max(plain.size) // longest) > 1:
            plain = plain.reduce(factor)
        with suppress(Exception):  # damaged EXIF does not spoil a picture
            plain = _upright(plain, image.getexif().get(ExifTags.Base.Orientation, 1))
        return plain


def to_grey(pixels: Pixels | Image.Image) -> Pixels:
    """Return the luma of grey, RGB or RGBA pixels."""
    return np.array(opaque(as_image(pixels)).convert("L"))


def as_image(pixels: Pixels | Image.Image) -> Image.Image:
    return pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)


def is_transparent(image: Image.Image) -> bool:
    return image.mode == "RGBA" and image.tobytes("raw", "A") != b"\xff" * prod(image.size)


def opaque(image: Image.Image) -> Image.Image:
    """Lay a transparent picture on a ground that its ink shows against.

    Where what is visible fills the picture and has contrast of its own, it is paper, and the ground
    continues it. Otherwise it is ink, and the ground is black or white, whichever is further.
    """
    if image.mode != "RGBA":
        return image
    alpha = image.getchannel("A")
    counts = np.array(image.convert("L").histogram(alpha))
    shares = counts.cumsum() / max(counts.sum(), 1)
    darkest, ground, lightest = np.searchsorted(shares, [1e-4, 0.5, 1 - 1e-4]).tolist()
    if (
        counts.sum() < _PAPER_COVER * image.width * image.height
        or lightest - darkest < _PAPER_CONTRAST
    ):
        ground = 255 if ground < _LIGHT_INK else 0
    flat = Image.new("RGB", image.size, (ground, ground, ground))
    flat.paste(image, mask=alpha)
    return flat


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Give one error for the many that decoders raise, and drop their warnings about metadata."""
    # `catch_warnings` restores a saved list, which in threads may hold another thread's filter.
    filters = cast(list[object], warnings.filters)
    filters.insert(0, _QUIET)
    try:
        yield
    except EigenDigitsError:
        raise
    except Exception as error:
        raise UnparsableError(f"is cut short or damaged: not a whole {what}") from error
    finally:
        with suppress(ValueError):
            filters.remove(_QUIET)


def _open(file: io.BytesIO, kind: str) -> Image.Image:
    if kind != "HEIC":
        return Image.open(file, formats=["PPM" if kind == "PGM" else kind.upper()])
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise UnknownFormatError(
            "is a HEIC file, which needs the heic extra: pip install 'eigendigits[heic]'"
        ) from None
    image: Image.Image = HeifImageFile(file)
    return image


def is_page(frame: Image.Image) -> bool:
    """Say whether a TIFF's frame is a page, and not a thumbnail or a mask."""
    return not frame.getexif().get(ExifTags.Base.NewSubfileType, 0) & _NO_PAGE


def tiff_pages(image: Image.Image) -> list[int]:
    frames = enumerate(islice(ImageSequence.Iterator(image), MOST_TIFF_PAGES))
    return [n for n, frame in frames if is_page(frame)] or [0]


def _seek_only_page(image: Image.Image) -> None:
    if len(pages := tiff_pages(image)) > 1:
        count = f"{len(pages)} or more" if len(pages) == MOST_TIFF_PAGES else len(pages)
        raise BadValueError(f"is a TIFF of {count} pages; send each page as a picture")
    image.seek(pages[0])


def _upright(plain: Image.Image, orientation: int) -> Image.Image:
    """Turn a copy that has no other metadata: Pillow writes that anew, and may fail to."""
    if orientation == 1:
        return plain
    plain = plain.copy()
    plain.info = {}
    plain.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(plain, in_place=True)
    return plain


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """Convert to L, RGB or RGBA. Pillow would clip deep grey levels, so those are scaled here."""
    if image.mode.startswith(("I", "F")):
        levels = np.array(image, np.float32)
        visible = levels != image.info["transparency"] if image.has_transparency_data else None
        np.nan_to_num(levels, copy=False, posinf=0, neginf=0)
        levels *= 255 / white_level(float(levels.max()), OVERSHOOT * (image.mode == "F"))
        image = Image.fromarray(to_pixels(levels))
        if visible is not None:
            image.putalpha(Image.fromarray(visible))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)
