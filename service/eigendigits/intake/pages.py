"""The pages of PDFs and multi-page TIFFs, counted and measured first and rendered one at a time."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from PIL import Image, ImageSequence
from PIL.TiffImagePlugin import TiffImageFile

from eigendigits.errors import BadValueError, LimitError, UnknownFormatError, UnparsableError
from eigendigits.intake.files import (
    FORMATS,
    MOST_TIFF_PAGES,
    SIGNATURES,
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
    number: int
    """From 1."""
    size: tuple[int, int] | None
    """The width and height to which its coordinates refer; None if the page is damaged."""
    pixels: int
    """How many count against the limits."""
    render: Callable[[int], Image.Image] = field(repr=False)
    is_pdf: bool = False

    def check(self, max_pixels: int) -> tuple[int, int]:
        """Refuse it without rendering it, or return its size."""
        if not self.size:
            raise UnparsableError("is damaged or missing")
        check_pixels(self.size, self.pixels, max_pixels)
        return self.size

    def open(self, max_pixels: int) -> Image.Image:
        self.check(max_pixels)
        return self.render(max_pixels)


def page_number(picture: object) -> int | None:
    return picture.number if isinstance(picture, Page) else None


def list_pages(file: File) -> list[Page] | None:
    """Return the pages of a PDF or a multi-page TIFF, and None for any other picture."""
    if (header := _header(file)).startswith(_TIFF_SIGNATURES):
        return _tiff_pages(file)
    if SIGNATURES.match(header):
        return None
    if not _PDF_SIGNATURE.match(header):
        raise UnknownFormatError(f"is not a PDF, {FORMATS} file")
    from eigendigits.intake.pdfs import Pdf, least_pixels  # PDFium is slow to load

    pdf = Pdf(file)
    return [
        Page(index + 1, size, least_pixels(size or (0, 0)), partial(pdf.render, index), is_pdf=True)
        for index, size in enumerate(pdf.sizes)
    ]


def is_readable(content: bytes) -> bool:
    """Say whether it begins as a picture or a document does."""
    return bool(SIGNATURES.match(content) or _PDF_SIGNATURE.match(_header(content)))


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


def _render_frame(file: File, frame: int, max_pixels: int) -> Image.Image:
    """A TIFF is opened for each page: one that stayed open would keep the last page's pixels."""
    with _tiff(file) as image:
        image.seek(frame)
        aspect = pixel_aspect(image)  # a copy has no tags
        page = image.copy()
    page.info["dpi"] = aspect, 1
    return page


def _tiff_pages(file: File) -> list[Page] | None:
    pages: list[Page] = []
    try:
        with _tiff(file) as image:
            for frame in filter(
                is_page, islice(ImageSequence.Iterator(image), MOST_TIFF_PAGES + 1)
            ):
                render = partial(_render_frame, file, frame.tell())
                pages.append(Page(len(pages) + 1, frame.size, counted_pixels(frame), render))
            is_too_long = image.tell() == MOST_TIFF_PAGES
    except UnparsableError:  # each page leads to the next, so the rest are lost
        return [*pages, replace(pages[-1], number=len(pages) + 1, size=None)] if pages else None
    if is_too_long:
        raise LimitError(f"has more than {MOST_TIFF_PAGES:,} pages, the limit for a TIFF")
    return pages if len(pages) > 1 else None
