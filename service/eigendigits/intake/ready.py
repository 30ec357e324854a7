"""Tells the images that are model-ready, like MNIST's, or would be if inverted or shifted."""

import math

import numpy as np

from eigendigits.arrays import Array, Bools, Pixels
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.moments import centred

# The range of MNIST's own images, as shares of the image's area or sides.
_LEAST_INK, _MOST_INK, _OFF_CENTRE = 0.022, 0.43, 0.04
_LEAST_SPAN, _MOST_SPAN, _LEAST_HEIGHT = 0.62, 0.8, 0.27
_BRIGHT, _TWIN = 224, 0.8  # the grey level of a stroke; a second character's share of the height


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


@kernel
def are_ready(images: Pixels) -> Bools:
    """Say of each image whether it is one bright shape on black, centred, about 20/28 across.

    The rows and columns that hold ink are bits of two words, so an image is one vector loop.
    """
    count, height, width = images.shape
    rows, columns = min(height, 32), min(width, 32)
    places = np.empty((2, height * width), np.float32)
    bits = np.empty((2, height * width), np.uint32)
    for x in range(width):
        places[1, x], bits[1, x] = x / width - 0.5, 1 << x * columns // width
    for y in range(height):
        place, bit = y / height - 0.5, 1 << y * rows // height
        for x in range(width):
            at = np.uint64(y * width + x)
            places[0, at], places[1, at] = place, places[1, x]
            bits[0, at], bits[1, at] = bit, bits[1, x]

    ready = np.empty(count, np.bool_)
    flat = images.reshape(count, height * width)
    for n in range(count):
        mass = down = across = np.float32(0)
        inked_rows = inked_columns = levels = np.uint32(0)
        for i in range(height * width):
            level = np.float32(flat[n, i])
            mass += level
            down += level * places[0, i]
            across += level * places[1, i]
            inked = np.uint32(0xFFFFFFFF if flat[n, i] else 0)
            inked_rows = np.uint32(inked_rows | bits[0, i] & inked)
            inked_columns = np.uint32(inked_columns | bits[1, i] & inked)
            levels = np.uint32(levels | flat[n, i] + (256 - _BRIGHT))
        tall, wide = _span(inked_rows) / rows, _span(inked_columns) / columns
        ready[n] = (
            levels > 255  # some pixel is bright
            and _LEAST_INK < mass / (255 * height * width) < _MOST_INK
            and max(abs(down), abs(across)) < _OFF_CENTRE * mass
            and _LEAST_SPAN < max(tall, wide) < _MOST_SPAN
            and tall > _LEAST_HEIGHT
            and not (_has_gap(inked_columns) and _is_pair(images[n]))
        )
    return ready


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
