"""Tells the images that are model-ready, like MNIST's, or would be if inverted or shifted."""

import math
import operator
from functools import lru_cache

import numpy as np

from eigendigits.arrays import Array, Bools, Floats, Pixels
from eigendigits.numerics.calls import Call
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.moments import centred

# The range of MNIST's own images, as shares of the image's area or sides.
_LEAST_INK, _MOST_INK, _OFF_CENTRE = 0.022, 0.43, 0.04
_LEAST_SPAN, _MOST_SPAN, _LEAST_HEIGHT = 0.62, 0.8, 0.27
_BRIGHT, _TWIN = 224, 0.8  # the grey level of a stroke; a second character's share of the height
NOISE_COVER, NOISE_STEPS = 0.9, 5.2
"""Noise leaves no paper in its box, and a row of it goes between black and white so often."""
_BANDS = 32  # the bits of a word


def made_ready(images: Pixels) -> tuple[Pixels, Bools]:
    """Invert or shift the images that need no more than that, and say which are then ready."""
    made = images.copy()
    ready = are_ready(made)
    for change in np.invert, _shifted, lambda dark: _shifted(~dark):
        if not len(rest := np.flatnonzero(~ready)):
            break
        changed = change(made[rest])
        ready[rest] = fit = are_ready(changed)
        made[rest[fit]] = changed[fit]
    return made, ready


def _shifted(images: Pixels) -> Pixels:
    """Centre the images that lose no ink by it."""
    shifted = centred(images)
    cut = shifted.sum(axis=(1, 2), dtype=np.uint32) < images.sum(axis=(1, 2), dtype=np.uint32)
    shifted[cut] = images[cut]
    return shifted


def are_ready(images: Pixels, call: Call = operator.call) -> Bools:
    """Say of each image whether it is one bright shape on black, centred, about 20/28 across."""
    ready = np.empty(len(images), bool)
    call(_are_ready, images, *_pixel_tables(*images.shape[1:]), ready)
    return ready


@lru_cache(4)
def _pixel_tables(height: int, width: int) -> tuple[Floats, Array]:
    """Return each pixel's offset from the middle, and its band's bit: by row, and by column."""
    sides, pixels = np.array([[height], [width]]), np.indices((height, width)).reshape(2, -1)
    bands = pixels * np.minimum(sides, _BANDS) // sides
    return (pixels / sides - 0.5).astype(np.float32), (1 << bands).astype(np.uint32)


@kernel
def _are_ready(images: Pixels, places: Floats, bits: Array, ready: Bools) -> None:
    """The rows and columns that hold ink are bits of two words, so an image is one vector loop."""
    count, height, width = images.shape
    rows, columns = min(height, _BANDS), min(width, _BANDS)
    flat = images.reshape(count, height * width)
    for n in range(count):
        mass = down = across = np.float32(0)
        inked_rows = inked_columns = levels = cover = np.uint32(0)
        for i in range(height * width):
            level = np.float32(flat[n, i])
            mass += level
            down += level * places[0, i]
            across += level * places[1, i]
            inked = np.uint32(0xFFFFFFFF if flat[n, i] else 0)
            inked_rows = np.uint32(inked_rows | bits[0, i] & inked)
            inked_columns = np.uint32(inked_columns | bits[1, i] & inked)
            cover = np.uint32(cover + (inked & np.uint32(1)))
            levels = np.uint32(levels | flat[n, i] + (256 - _BRIGHT))
        tall, wide = _span(inked_rows) / rows, _span(inked_columns) / columns
        ready[n] = (
            levels > 255  # some pixel is bright
            and _LEAST_INK < mass / (255 * height * width) < _MOST_INK
            and max(abs(down), abs(across)) < _OFF_CENTRE * mass
            and _LEAST_SPAN < max(tall, wide) < _MOST_SPAN
            and tall > _LEAST_HEIGHT
            and not (_has_gap(inked_columns) and _is_pair(images[n]))
            and not (
                cover > NOISE_COVER * tall * wide * height * width
                and _steps(flat[n]) > NOISE_STEPS * 255 * tall * height
            )
        )


@inlined
def _steps(levels: Array) -> int:
    total = 0
    for i in range(len(levels) - 1):
        total += int(abs(np.int32(levels[i + 1]) - np.int32(levels[i])))
    return total


@inlined
def _span(bits: np.uint32) -> int:
    """Count from the lowest set bit to the highest."""
    word = np.int64(bits)
    return math.frexp(float(word))[1] - math.frexp(float(word & -word))[1] + 1


@inlined
def _has_gap(bits: np.uint32) -> bool:
    """Adding its lowest set bit clears an unbroken run."""
    word = np.int64(bits)
    return bool(word & word + (word & -word))


@inlined
def _is_pair(image: Array) -> bool:
    """Say whether an empty column has bright ink of about equal height on both sides."""
    bright = np.zeros(len(image), np.bool_)
    tallest = second = 0
    for x in range(image.shape[1]):
        empty = True
        for y in range(len(image)):
            bright[y] |= image[y, x] >= _BRIGHT
            empty &= image[y, x] == 0
        if empty:
            rows = bright.sum()
            second, tallest = max(second, min(tallest, rows)), max(tallest, rows)
            bright[:] = False
    return second > _TWIN * tallest
