"""Measures and renders the pages of a PDF, with PDFium."""

import atexit
import ctypes
import io
import math
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, ClassVar

import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from eigendigits.errors import BadValueError, LimitError, UnparsableError
from eigendigits.intake.files import BYTES_PER_PIXEL, decoding

DPI = 150
"""The resolution to which a page's size and its coordinates refer."""
MAX_PAGES = 5000

_POINTS_PER_INCH = 72
# Pixels along a rendered page's longer side. The size that a page states says little: a photo
# saved as a PDF often claims to be a metre long, and PDFium ignores /UserUnit.
_SHORTEST, _LONGEST = 1600, 3200
# The most memory that PDFium was seen to take for each byte of a decoded picture.
_DECODING_BYTES, _JPEG_2000_BYTES = 2.5, 6.0
_DAMAGED = "is cut short or damaged: not a whole PDF file"
_MOST_OPEN, _KEPT_BYTES = 4, 32 * 2**20  # documents, and what each may keep of the pages it showed
_PDFIUM = threading.Lock()  # no two threads may be in PDFium at once, even for different files
_TO_CLOSE: list[tuple[Any, bytes | Path]] = []  # each document with its file, which must outlive it


class Pdf:
    """A PDF that stays open from page to page, since opening takes longer the more it has."""

    _open: ClassVar[list["weakref.finalize[Any, Pdf]"]] = []
    """What closes each document that is open, the oldest first."""
    _kept: float

    def __init__(self, file: bytes | Path) -> None:
        self._file = file
        self._close: weakref.finalize[Any, Pdf] | None = None
        with self._opened() as document:
            if not (count := len(document)):
                raise BadValueError("is a PDF with no pages")
            if count > MAX_PAGES:
                raise LimitError(f"has {count:,} pages; the limit is {MAX_PAGES:,}, so split it")
            self.sizes = [_size(document, index) for index in range(count)]
            """Each page's width and height at `DPI`, or None for one that is damaged."""
        self._page_bytes = (len(file) if isinstance(file, bytes) else file.stat().st_size) / count

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens it for itself."""
        return vars(self) | {"_document": None, "_close": None}

    def render(self, index: int, max_pixels: int) -> Image.Image:
        """Draw a page in grey. A small one is enlarged, as far as `max_pixels` allows."""
        size = self.sizes[index] or (0, 0)
        longest, room = max(*size, 1), math.sqrt(max_pixels / max(math.prod(size), 1))
        with self._opened() as document, _filled_in(document), closing(document[index]) as page:
            self._kept += self._page_bytes
            _show_loose_widgets(page)
            for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
                _check_memory(picture, BYTES_PER_PIXEL * max_pixels)
            enlargement = max(1, min(_SHORTEST / longest, room, _scan_resolution(page) / DPI))
            zoom = min(_LONGEST / longest, enlargement)
            # In colour, which is faster than in grey.
            bitmap = page.render(DPI * zoom / _POINTS_PER_INCH, limit_image_cache=True)
            with closing(bitmap):
                image: Image.Image = bitmap.to_pil().convert("L")
                return image

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with _PDFIUM:
                if not (self._close and self._close.alive):
                    self._document, self._kept = _load(self._file), 0.0
                    self._close = weakref.finalize(self, _close, (self._document, self._file))
                    self._open[:] = [close for close in self._open if close.alive] + [self._close]
                    for close in self._open[:-_MOST_OPEN]:
                        close()
                yield self._document
                if self._kept > _KEPT_BYTES:
                    self._close()
        except pdfium.PdfiumError:
            raise UnparsableError(_DAMAGED) from None
        finally:
            _close()


def least_pixels(size: tuple[int, int]) -> int:
    """Return how many pixels a page of this size is rendered with, if it is not enlarged."""
    return int(math.prod(size) * min(_LONGEST / max(*size, 1), 1) ** 2)


def _load(file: bytes | Path) -> Any:
    # pypdfium2's own opening blames a PDF without pages for the error of an earlier file.
    if isinstance(file, bytes):
        handle = raw.FPDF_LoadMemDocument64(file, len(file), None)
    else:
        handle = raw.FPDF_LoadDocument(os.fsencode(file), None)
    if handle:
        return pdfium.PdfDocument(handle)
    if raw.FPDF_GetLastError() in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
        raise BadValueError("is an encrypted PDF; save a copy without the password")
    raise UnparsableError(_DAMAGED)


def _close(*documents: tuple[Any, bytes | Path]) -> None:
    """Never wait, since the event loop may drop a PDF. The lock's holder calls this afterwards."""
    _TO_CLOSE.extend(documents)
    while _TO_CLOSE and _PDFIUM.acquire(blocking=False):
        try:
            while _TO_CLOSE:
                document, _ = _TO_CLOSE.pop()
                document.close()
        finally:
            _PDFIUM.release()


@atexit.register
def _close_all() -> None:
    """Come before pypdfium2's own handler, which complains of a document that is still open."""
    for close in Pdf._open:
        close()


def _size(document: Any, index: int) -> tuple[int, int] | None:
    try:
        width, height = (
            math.ceil(side * (DPI / _POINTS_PER_INCH)) for side in document.get_page_size(index)
        )
    except (pdfium.PdfiumError, OverflowError, ValueError):
        return None
    return width, height


def _scan_resolution(page: Any) -> float:
    """Return the dpi of a page that is just one picture. Any other may have detail without end."""
    if raw.FPDFPage_CountObjects(page) != 1 or raw.FPDFPage_GetAnnotCount(page):
        return math.inf
    if (picture := next(page.get_objects())).type != raw.FPDF_PAGEOBJ_IMAGE:
        return math.inf
    left, bottom, right, top = picture.get_bounds()
    points = max(right - left, top - bottom)
    return _POINTS_PER_INCH * max(picture.get_px_size()) / points if points > 0 else math.inf


@contextmanager
def _filled_in(document: Any) -> Iterator[None]:
    """Have what was typed into forms drawn. `init_forms` needs the /AcroForm that merging drops.

    It lasts for one page: merged copies of a form have fields of the same name and other values.
    """
    settings = raw.FPDF_FORMFILLINFO(version=2)
    if environment := raw.FPDFDOC_InitFormFillEnvironment(document, settings):
        document.formenv = pdfium.PdfFormEnv(environment, settings)
    try:
        yield
    finally:
        document.close_forms()


def _show_loose_widgets(page: Any) -> None:
    """Merging can also part a widget from its field. PDFium then draws it only as a stamp."""
    stamp = ctypes.create_string_buffer("Stamp\0".encode("utf-16-le"))
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        is_widget = raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_WIDGET
        if is_widget and raw.FPDFAnnot_GetFormFieldType(page.formenv, annotation) < 0:
            text = ctypes.cast(stamp, raw.FPDF_WIDESTRING)
            raw.FPDFAnnot_SetStringValue(annotation, b"Subtype", text)
        raw.FPDFPage_CloseAnnot(annotation)


def _check_memory(picture: Any, most: int) -> None:
    width, height = picture.get_px_size()
    if "JPXDecode" in picture.get_filters():  # PDFium would decode it to tell its depth
        with decoding("PDF file"):
            data = io.BytesIO(picture.get_data(decode_simple=True))
            each = _JPEG_2000_BYTES * len(Image.open(data, formats=["JPEG2000"]).getbands())
    else:
        each = _DECODING_BYTES * picture.get_metadata().bits_per_pixel / 8
    if (needed := width * height * each) > most:
        raise LimitError(
            f"has a picture of {width}×{height} pixels, which takes {needed:,.0f} bytes to "
            f"render; the limit is {most:,}, so scan it at a lower resolution"
        )
