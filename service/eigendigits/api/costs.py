"""What a request will cost, worked out before anything is decoded."""

from typing import NamedTuple

import numpy as np

from eigendigits.api.settings import ServiceSettings
from eigendigits.arrays import Size
from eigendigits.errors import EigenDigitsError, LimitError
from eigendigits.intake.files import open_image
from eigendigits.intake.pictures import Pictures
from eigendigits.numerics.threads import thread_count

_BYTES_A_PIXEL = 10  # Pillow's four, and a converted copy
_SECONDS_A_PIXEL = 2e-8
_SECONDS_A_FILE = 5e-4
_SECONDS_A_REPLY_BYTE = 2e-8


class Cost(NamedTuple):
    memory: int
    seconds: float
    """Rough: it only chooses the queue."""


def parsing_cost(body: bytes, is_text: bool) -> Cost:
    """Text becomes float32, four bytes for every two; a binary body is at most copied."""
    return Cost(len(body) * (4 if is_text else 1), len(body) * (2e-8 if is_text else 1e-9))


def decoding_cost(pictures: Pictures, size: Size, limits: ServiceSettings, inline: bool) -> Cost:
    """Refuse pictures past the pixel limits, by their headers. `inline` passes over a bad one."""
    items = pictures.items
    if isinstance(items, np.ndarray) and items.shape[1:] == size:
        return Cost(0, 0)
    total = largest = 0
    for n, item in enumerate(items):
        try:
            pixels = _pixels(item, limits.max_image_pixels)
        except EigenDigitsError as error:
            if pictures.single or not inline:
                raise pictures.blame(n, error) from None
            continue
        total, largest = total + pixels, max(largest, pixels)
        if total > limits.max_request_pixels:
            raise LimitError(
                f"the pictures add up to more than {limits.max_request_pixels:,} pixels; "
                "send fewer at a time"
            )
    at_once = min(total, largest * (thread_count() if len(items) > 1 else 1))
    return Cost(at_once * _BYTES_A_PIXEL, total * _SECONDS_A_PIXEL + len(items) * _SECONDS_A_FILE)


def reply_cost(size: int, limits: ServiceSettings) -> Cost:
    if size > limits.max_reply_bytes:
        raise LimitError(
            f"the reply could reach {size:,} bytes, past the limit of {limits.max_reply_bytes:,}; "
            "send fewer images, or ask for less about each"
        )
    return Cost(4 * size, size * _SECONDS_A_REPLY_BYTE)


def _pixels(item: object, most: int) -> int:
    if isinstance(item, EigenDigitsError):
        raise item
    if isinstance(item, bytes):
        width, height = open_image(item, most).size
        return width * height
    assert isinstance(item, np.ndarray)
    if (pixels := int(item.shape[0] * item.shape[1])) > most:
        raise LimitError(f"has {pixels:,} pixels, past the limit of {most:,}")
    return pixels
