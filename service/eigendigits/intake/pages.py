"""The pages of PDFs and multi-page TIFFs, counted and measured first and rendered one at a time."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from PIL import Image, ImageSequence
from PIL.TiffImagePlugin import TiffImageFile

from eigendigits.errors import BadValueError, EigenDigitsError, LimitError, UnparsableError
from eigendigits.intake.files import (
    MOST_TIFF_PAGES,
    check_pixels,
    counted_pixels,
    decoding,
    is_page,
)
from eigendigits.intake.resolution import pixel_aspect

File: TypeAlias = bytes | Path

_HEADER_BYTES = 1024  # PDF readers allow so much before the signature
_TIFF_SIGNATURES = b"II*\0", b"II+\0", b"MM\0*", b"MM\0+"
_PDF_SIGNATURE = re.compile(rb"(\xef\xbb\xbf)?[\s -~]*?%PDF-")


@dataclass(frozen=True)
class Page:
    file: File = field(repr=False)
    frame: int
    """Its place in the file, from 0. A TIFF may have thumbnails between its pages."""
    size: tuple[int, int]
    """The width and height to which its coordinates refer. A PDF may be rendered at another."""
    pixels: int
    """How many count against the limits."""
    is_pdf: bool

    def open(self, max_pixels: int) -> Image.Image:
        check_pixels(self.size, self.pixels, max_pixels)
        if self.is_pdf:
            from eigendigits.intake.pdfs import render

            return render(self.file, self.frame, self.size, max_pixels)
        with _tiff(self.file) as image:
            image.seek(self.frame)
            aspect = pixel_aspect(image)  # a copy has no tags
            page = image.copy()
        page.info["dpi"] = aspect, 1
        return page


def list_pages(file: File) -> list[Page | EigenDigitsError] | None:
    """Return the pages of a PDF or a multi-page TIFF, and None for any other file."""
    if (header := _header(file)).startswith(_TIFF_SIGNATURES):
        return _tiff_pages(file)
    if not _PDF_SIGNATURE.match(header):
        return None
    from eigendigits.intake.pdfs import least_pixels, page_sizes  # PDFium is slow to load

    return [
        Page(file, index, size, least_pixels(size), is_pdf=True)
        if size
        else UnparsableError("is damaged or missing")
        for index, size in enumerate(page_sizes(file))
    ]


def _header(file: File) -> bytes:
    if isinstance(file, bytes):
        return file[:_HEADER_BYTES]
    try:
        with file.open("rb") as content:
            return content.read(_HEADER_BYTES)
    except OSError as error:
        raise BadValueError(f"cannot be read: {error.strerror}") from None


@contextmanager
def _tiff(file: File) -> Iterator[Image.Image]:
    # Given a path, Pillow maps the file into memory, and scrambles a page that lies on its side.
    with (
        decoding("TIFF file"),
        io.BytesIO(file) if isinstance(file, bytes) else file.open("rb") as source,
    ):
        yield TiffImageFile(source)


def _tiff_pages(file: File) -> list[Page | EigenDigitsError] | None:
    pages: list[Page | EigenDigitsError] = []
    try:
        with _tiff(file) as image:
            for frame in islice(ImageSequence.Iterator(image), MOST_TIFF_PAGES + 1):
                if is_page(frame):
                    pages.append(
                        Page(file, frame.tell(), frame.size, counted_pixels(frame), is_pdf=False)
                    )
            is_too_long = image.tell() == MOST_TIFF_PAGES
    except UnparsableError as error:  # each page leads to the next, so the rest are lost
        return [*pages, error.anew()] if pages else None
    if is_too_long:
        raise LimitError(f"has more than {MOST_TIFF_PAGES:,} pages, the limit for a TIFF")
    return pages if len(pages) > 1 else None
