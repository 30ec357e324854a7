"""The pages of PDFs and multi-page TIFFs, counted and measured first and rendered one at a time."""

import io
import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from PIL import Image, ImageSequence
from PIL.TiffImagePlugin import TiffImageFile

from eigendigits.errors import BadValueError, EigenDigitsError, LimitError, UnparsableError
from eigendigits.intake.files import MOST_TIFF_PAGES, check_pixels, decoding, is_page

File: TypeAlias = bytes | Path

DPI = 150
MAX_PAGES = 5000

_POINTS_PER_INCH = 72
_HEADER_BYTES = 1024  # PDF readers allow so much before the signature
_TIFF_SIGNATURES = b"II*\0", b"II+\0", b"MM\0*", b"MM\0+"
_PDF_SIGNATURE = re.compile(rb"(\xef\xbb\xbf)?[\s -~]*?%PDF-")
_LONGEST_RENDERED = 3200  # pixels; a photo saved as a PDF often claims to be a metre long
_PDFIUM = threading.Lock()  # no two threads may be in PDFium at once, even for different files


@dataclass(frozen=True)
class Page:
    file: File = field(repr=False)
    frame: int
    """Its place in the file, from 0. A TIFF may have thumbnails between its pages."""
    size: tuple[int, int]
    """Its width and height, for a PDF at `DPI`. A very large page is rendered smaller."""
    is_pdf: bool

    def open(self, max_pixels: int) -> Image.Image:
        check_pixels(self.size, max_pixels)
        if self.is_pdf:
            dpi = DPI * min(_LONGEST_RENDERED / max(*self.size, 1), 1)
            return _render(self.file, self.frame, dpi, max_pixels)
        with _tiff(self.file) as image:
            image.seek(self.frame)
            return image.copy()


def list_pages(file: File) -> list[Page | EigenDigitsError] | None:
    """Return the pages of a PDF or a multi-page TIFF, and None for any other file."""
    if (header := _header(file)).startswith(_TIFF_SIGNATURES):
        return _tiff_pages(file)
    if not _PDF_SIGNATURE.match(header):
        return None
    with _pdf(file) as document:
        if (count := len(document)) > MAX_PAGES:
            raise LimitError(f"has {count:,} pages; the limit is {MAX_PAGES:,}, so split it")
        return [_pdf_page(file, document, index) for index in range(count)]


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
    source = io.BytesIO(file) if isinstance(file, bytes) else file
    with decoding("TIFF file"), closing(TiffImageFile(source)) as image:
        yield image


def _tiff_pages(file: File) -> list[Page | EigenDigitsError] | None:
    pages: list[Page | EigenDigitsError] = []
    try:
        with _tiff(file) as image:
            for frame in islice(ImageSequence.Iterator(image), MOST_TIFF_PAGES + 1):
                if is_page(frame):
                    pages.append(Page(file, frame.tell(), frame.size, is_pdf=False))
            is_too_long = image.tell() == MOST_TIFF_PAGES
    except UnparsableError as error:  # each page leads to the next, so the rest are lost
        return [*pages, error.anew()] if pages else None
    if is_too_long:
        raise LimitError(f"has more than {MOST_TIFF_PAGES:,} pages, the limit for a TIFF")
    return pages if len(pages) > 1 else None


@contextmanager
def _pdf(file: File) -> Iterator[Any]:
    """Open a PDF for one use. One that stayed open would keep every page that it has shown."""
    import pypdfium2 as pdfium

    with _PDFIUM:
        try:
            with closing(pdfium.PdfDocument(file)) as document:
                yield document
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise BadValueError(
                    "is an encrypted PDF; save a copy without the password"
                ) from None
            raise UnparsableError("is cut short or damaged: not a whole PDF file") from None
        except OSError:
            raise BadValueError("cannot be read as a PDF: it is not a plain file") from None


def _pdf_page(file: File, document: Any, index: int) -> Page | EigenDigitsError:
    from pypdfium2 import PdfiumError

    try:
        width, height = (
            math.ceil(n * (DPI / _POINTS_PER_INCH)) for n in document.get_page_size(index)
        )
    except (PdfiumError, OverflowError, ValueError):
        return UnparsableError("is damaged or missing")
    return Page(file, index, (width, height), is_pdf=True)


def _render(file: File, index: int, dpi: float, max_pixels: int) -> Image.Image:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    with _pdf(file) as document:
        document.init_forms()  # or a form that was filled in on a screen would be empty
        page = document[index]
        for scan in page.get_objects([FPDF_PAGEOBJ_IMAGE]):
            check_pixels(scan.get_px_size(), max_pixels, "a picture of ")
        with closing(page.render(dpi / _POINTS_PER_INCH)) as bitmap:  # faster than in grey
            image: Image.Image = bitmap.to_pil().convert("L")
            return image
