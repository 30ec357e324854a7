"""Opens image files, and turns any Pillow image into plain 8-bit pixels."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from PIL import ExifTags, Image

from eigendigits.arrays import Pixels, to_pixels
from eigendigits.errors import (
    BadValueError,
    EigenDigitsError,
    LimitError,
    UnknownFormatError,
    UnparsableError,
)

_SIGNATURES = re.compile(
    rb"(?P<PNG>\x89PNG)|(?P<JPEG>\xff\xd8\xff)|(?P<WebP>RIFF....WEBP)|(?P<GIF>GIF8[79]a)"
    rb"|(?P<BMP>BM)|(?P<TIFF>II[*+]\0|MM\0[*+])|(?P<PGM>P[1-6]\s)"
    rb"|(?P<HEIC>....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1))",
    re.DOTALL,
)
_MOST_PAGES = 1000  # counting takes quadratic time
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def open_image(data: bytes, max_pixels: int) -> Image.Image:
    """Read a file's header, and decode nothing."""
    if not (signature := _SIGNATURES.match(data)):
        raise UnknownFormatError("is not a PNG, JPEG, WebP, GIF, BMP, TIFF, PGM or HEIC file")
    kind = str(signature.lastgroup)
    with _reading(f"{kind} file"):
        try:
            image = _open(io.BytesIO(data), kind)
        except Image.DecompressionBombError:
            raise LimitError(f"has too many pixels; the limit is {max_pixels:,}") from None
        if image.width * image.height > max_pixels:
            raise LimitError(
                f"has {image.width}×{image.height} pixels; the limit is {max_pixels:,}"
            )
        if kind == "TIFF" and (pages := _count_pages(image)) > 1:
            count = f"{pages} or more" if pages == _MOST_PAGES else pages
            raise BadValueError(f"is a TIFF of {count} pages; send each page as a picture")
    return image


def decode(image: Image.Image, longest: int, own: bool = False) -> Pixels:
    """Return upright grey, RGB or RGBA pixels, shrunk by a whole factor to no less than `longest`.

    An image that is our `own` may be altered, which lets a JPEG be decoded at a smaller scale.
    """
    if not image.width or not image.height:
        raise BadValueError("has no pixels")
    with _reading(f"{image.format or 'image'} file"):
        if own and image.format in ("JPEG", "MPO") and (factor := max(image.size) // longest) > 1:
            image.draft(None, (max(image.width // factor, 1), max(image.height // factor, 1)))
        image.load()
        plain = _in_eight_bits(image)
        if (factor := max(plain.size) // longest) > 1:
            plain = plain.reduce(factor)
        turn = _turn(image)
        return np.array(plain if turn is None else plain.transpose(turn))


def to_grey(pixels: Pixels) -> Pixels:
    """Return the luma of grey, RGB or RGBA pixels."""
    return pixels if pixels.ndim == 2 else np.array(opaque(Image.fromarray(pixels)).convert("L"))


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
    if counts.sum() < 0.7 * image.width * image.height or lightest - darkest < 32:
        ground = 255 if ground < 160 else 0
    flat = Image.new("RGB", image.size, (ground, ground, ground))
    flat.paste(image, mask=alpha)
    return flat


@contextmanager
def _reading(what: str) -> Iterator[None]:
    """Give one error for the many that decoders raise, and drop their warnings about metadata."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.|pillow_heif")
        try:
            yield
        except EigenDigitsError:
            raise
        except Exception as error:
            raise UnparsableError(f"is cut short or damaged: not a whole {what}") from error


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


def _count_pages(image: Image.Image) -> int:
    pages = 1
    with suppress(EOFError):
        while pages < _MOST_PAGES:
            image.seek(pages)
            pages += 1
    return pages


def _turn(image: Image.Image) -> Image.Transpose | None:
    """Return the turn that EXIF asks for. Damaged EXIF does not spoil a picture."""
    with suppress(Exception):
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """Convert to L, RGB or RGBA. Pillow would clip deep grey levels, so those are scaled here."""
    if image.mode.startswith(("I", "F")):
        levels = np.array(image, np.float32)
        np.nan_to_num(levels, copy=False, posinf=0, neginf=0).clip(0, None, out=levels)
        top = float(levels.max())
        whites = (1, 255, 65535) if image.mode == "F" else (255, 65535)
        levels *= 255 / next((white for white in whites if top <= white), top)
        return Image.fromarray(to_pixels(levels))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)
