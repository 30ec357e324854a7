"""What a request will cost, worked out before anything is decoded."""

import math
import sys

import numpy as np
from msgspec import Struct

from eigendigits.arrays import Pixels
from eigendigits.errors import EigenDigitsError, LimitError
from eigendigits.intake.files import BYTES_PER_PIXEL, check_pixels, counted_pixels, open_image
from eigendigits.intake.pages import Page
from eigendigits.intake.pictures import Picture, Pictures
from eigendigits.intake.preprocess import Errors
from eigendigits.intake.ready import are_ready
from eigendigits.intake.strokes import Strokes
from eigendigits.model.artifact import AnyModel
from eigendigits.model.reader import Reader
from eigendigits.numerics.threads import thread_count
from eigendigits.serving.settings import ServiceSettings

RENDERING_BYTES = 64 * 2**20
"""A small page of a PDF, which is enlarged, or a page's usual pictures."""

_SECONDS_PER_PIXEL = 2e-8
_TINY_PIXELS = 32 * 32
_SECONDS_PER_TINY_PICTURE = 5e-4
_SECONDS_PER_PICTURE = 2e-3  # too long for the event loop, however few its pixels
_SECONDS_PER_REPLY_BYTE = 2e-8
_SHARE_FOR_DECODING = 0.5  # of the memory budget, for the pictures that are decoded side by side
_SECONDS_PER_BODY_BYTE = {"json": 5e-8, "form": 1e-7, "file": 2e-8, "npy": 1e-9}


class Cost(Struct, gc=False):
    held: int
    """Bytes in use until the reply is sent."""
    scratch: int
    """Bytes in use only while the work runs."""
    seconds: float
    """Rough: it only chooses the queue to begin on."""
    guessed: float = 0
    """The part of `seconds` that depends on what the pictures show."""
    largest_slice: int = sys.maxsize
    """The most pictures that may be worked on in one step."""

    def guess(self, seconds: float) -> None:
        self.seconds += seconds
        self.guessed += seconds


def parsing_cost(length: int, kind: str, model: AnyModel | None = None) -> Cost:
    """Numbers become float32, which is at worst four bytes for every two."""
    # A reader may be given a PDF, and the event loop must never wait for PDFium's lock.
    waiting = _SECONDS_PER_PICTURE if isinstance(model, Reader) else 0
    return Cost(0, 3 * length, length * _SECONDS_PER_BODY_BYTE[kind] + waiting)


def reply_cost(length: int, limits: ServiceSettings) -> Cost:
    if length > (most := limits.max_reply_bytes):
        raise LimitError(
            f"the reply could reach {length:,} bytes, past the limit of {most:,}; "
            "send fewer images, or ask for less about each"
        )
    return Cost(length, 3 * length, length * _SECONDS_PER_REPLY_BYTE)


def add_reframing(cost: Cost, images: Pixels, always: bool) -> None:
    """Add the time for images of the model's size, judging by a sample how many are ready."""
    if len(images) == 1 and images.size <= _TINY_PIXELS:
        return
    ready = 0 if always else float(are_ready(images[:: -(-len(images) // 32)].copy()).mean())
    cost.guess((1 - ready) * len(images) * _seconds_to_read(images[0].size))


def add_pictures(cost: Cost, pictures: Pictures, limits: ServiceSettings, errors: Errors) -> None:
    """Add the cost of reading pictures, refusing by their headers those past the limits."""
    total = largest = 0
    for n, item in enumerate(pictures.items):
        pixels = _pixels(item, limits.max_image_pixels)
        if isinstance(pixels, EigenDigitsError):
            # The intake will refuse a bad file again, but it reads an array of any size.
            if pictures.single or errors == "raise" or isinstance(item, np.ndarray):
                raise pictures.blame(n, pixels)
            pixels = 0
        total, largest = total + pixels, max(largest, pixels)
        cost.guess(_seconds_to_read(pixels))
        if total > limits.max_request_pixels:
            raise LimitError(
                f"the pictures add up to more than {limits.max_request_pixels:,} pixels; "
                "send fewer at a time"
            )
    room = limits.memory_budget_bytes * _SHARE_FOR_DECODING / BYTES_PER_PIXEL
    cost.largest_slice = max(1, int(room / max(largest, 1)))
    cost.scratch += min(total, largest * min(cost.largest_slice, thread_count())) * BYTES_PER_PIXEL


def _seconds_to_read(pixels: int) -> float:
    if pixels <= _TINY_PIXELS:
        return _SECONDS_PER_TINY_PICTURE
    return _SECONDS_PER_PICTURE + pixels * _SECONDS_PER_PIXEL


def _pixels(item: Picture, most: int) -> int | EigenDigitsError:
    if isinstance(item, EigenDigitsError):
        return item
    try:
        if isinstance(item, bytes):
            return counted_pixels(open_image(item, most))
        if isinstance(item, Page):
            item.check(most)
            return item.pixels
        assert isinstance(item, np.ndarray | Strokes)
        size = item.size if isinstance(item, Strokes) else (item.shape[1], item.shape[0])
        check_pixels(size, pixels := math.prod(size), most)
    except EigenDigitsError as error:
        return error.anew()
    return pixels
