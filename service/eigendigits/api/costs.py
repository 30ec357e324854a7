"""What a request will cost, worked out before anything is decoded."""

import numpy as np
from msgspec import Struct

from eigendigits.api.bodies import Kind
from eigendigits.api.settings import ServiceSettings
from eigendigits.api.shelf import Served
from eigendigits.arrays import Pixels
from eigendigits.errors import EigenDigitsError, LimitError
from eigendigits.intake.files import open_image
from eigendigits.intake.form import Errors, Normalize
from eigendigits.intake.pictures import Picture, Pictures
from eigendigits.intake.ready import are_ready
from eigendigits.numerics.threads import thread_count

_BYTES_A_PIXEL = 10  # Pillow's four, and a converted copy
_SECONDS_A_PIXEL = 2e-8
_SECONDS_TO_FRAME = 5e-4
_SECONDS_A_REPLY_BYTE = 2e-8
_SECONDS_A_BODY_BYTE = {"json": 5e-8, "form": 1e-7, "file": 2e-8, "npy": 1e-9}


class Cost(Struct, gc=False):
    held: int
    """Bytes in use until the reply is sent."""
    scratch: int
    """Bytes in use only while the work runs."""
    seconds: float
    """Rough: it only chooses the queue."""


def parsing_cost(body: bytes, kind: Kind) -> Cost:
    """Numbers become float32, which is at worst four bytes for every two."""
    return Cost(0, 3 * len(body), len(body) * _SECONDS_A_BODY_BYTE[kind])


def answering_cost(
    served: Served, count: int, reply_bytes_each: int, limits: ServiceSettings
) -> Cost:
    """Refuse a reply that could be past the limit."""
    if (reply := count * reply_bytes_each) > limits.max_reply_bytes:
        raise LimitError(
            f"the reply could reach {reply:,} bytes, past the limit of {limits.max_reply_bytes:,}; "
            "send fewer images, or ask for less about each"
        )
    height, width = served.model.size
    seconds = count * served.seconds + reply * _SECONDS_A_REPLY_BYTE
    return Cost(reply, 3 * reply + 2 * count * height * width, seconds)


def add_intake(
    cost: Cost,
    served: Served,
    pictures: Pictures,
    limits: ServiceSettings,
    normalize: Normalize = "auto",
    errors: Errors = "raise",
) -> None:
    """Add the cost of preparing pictures, refusing by their headers those past the limits."""
    items = pictures.items
    if isinstance(items, np.ndarray) and items.shape[1:] == served.model.size:
        if len(items) > 1:
            share = 1 if normalize == "always" else _share_to_frame(items)
            cost.seconds += share * len(items) * _SECONDS_TO_FRAME
        return
    total = largest = 0
    for n, item in enumerate(items):
        pixels = _pixels(item, limits.max_image_pixels)
        if isinstance(pixels, EigenDigitsError):
            # The intake will refuse a bad file again, but it reads an array of any size.
            if pictures.single or errors == "raise" or isinstance(item, np.ndarray):
                raise pictures.blame(n, pixels)
            continue
        total, largest = total + pixels, max(largest, pixels)
        if total > limits.max_request_pixels:
            raise LimitError(
                f"the pictures add up to more than {limits.max_request_pixels:,} pixels; "
                "send fewer at a time"
            )
    cost.scratch += min(total, largest * thread_count()) * _BYTES_A_PIXEL
    cost.seconds += total * _SECONDS_A_PIXEL + len(items) * _SECONDS_TO_FRAME


def _share_to_frame(images: Pixels) -> float:
    sample = images[:: -(-len(images) // 32)].copy()
    return 1 - float(are_ready(sample).mean())


def _pixels(item: Picture, most: int) -> int | EigenDigitsError:
    if isinstance(item, EigenDigitsError):
        return item
    if isinstance(item, bytes):
        try:
            width, height = open_image(item, most).size
        except EigenDigitsError as error:
            return error.anew()
        return width * height
    assert isinstance(item, np.ndarray)
    if (pixels := int(item.shape[0] * item.shape[1])) > most:
        return LimitError(f"has {pixels:,} pixels; the limit is {most:,}")
    return pixels
