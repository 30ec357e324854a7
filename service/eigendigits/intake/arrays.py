"""What the shape and the numbers of an array mean."""

from math import isfinite

import numpy as np

from eigendigits.arrays import Array, Bools, Floats, Pixels, Size, to_pixels
from eigendigits.errors import BadValueError
from eigendigits.numerics.kernels import kernel

OVERSHOOT = 0.5
"""The share of its range by which resampling may take a picture past black or white."""
_ROUNDING = 1e-3  # and by which arithmetic may
_WHITES = 1, 255, 1023, 4095, 16383, 65535  # floats, and 8 to 16 bits
_DEEP = 0.25  # the least share of a deep image's light pixels that are past 255
_SAMPLE, _MORE_ALIKE = 64, 0.8  # images that show a layout; a clear ratio of mean differences
_COLOURS = (1, 3, 4)
_SHORTEST_SIDE = 5
_LONGEST_ASPECT = 25  # a longer strip is far likelier a few rows of the wrong length


def as_batch(array: Array, size: Size) -> tuple[Array, bool]:
    """Return the array as (N, H, W) or (N, H, W, C), and whether it was one image."""
    shape, length = array.shape, size[0] * size[1]
    if shape in (size, (length,), (length, 1)):
        return array.reshape(1, *size), True
    if shape[:1] == (0,):
        raise BadValueError("is empty; expected at least one image")
    if shape[1:] in (size, (length,), (length, 1)):
        return array.reshape(-1, *size), False

    single = array.ndim == 2 or (array.ndim == 3 and shape[2] in _COLOURS)
    images_last = shape[:-1] == (length,) or (shape[:-1] == size and not single)
    if images_last and _has_images_last(array, size):
        raise BadValueError(
            f"has shape {shape}, with its images along the last axis; "
            f"transpose it to {(shape[-1], *shape[:-1])}"
        )
    batch = array[None] if single else array
    if batch.ndim == 4 and batch.shape[3] == 1:
        batch = batch[..., 0]
    elif batch.ndim == 4 and batch.shape[1] == 1:
        batch = batch[:, 0]
    if batch.ndim == 3 or (batch.ndim == 4 and batch.shape[3] in _COLOURS):
        short, long = sorted(batch.shape[1:3])
        if batch.shape[1:3] == size or _SHORTEST_SIDE <= short >= long / _LONGEST_ASPECT:
            return batch, single
    found = f"{len(array)} values" if array.ndim == 1 else f"shape {shape}"
    raise BadValueError(
        f"has {found}; expected {length} values ({size[0]}×{size[1]}), or a picture's rows, "
        f"at least {_SHORTEST_SIDE} a side"
    )


def _has_images_last(array: Array, size: Size) -> bool:
    """Tell (H × W, N) or (H, W, N) from a picture or a batch that happens to have that shape.

    Read as (H, W, N), a pixel is then more like the one below it than the one half a row on, or
    the one in the next image.
    """
    if array.dtype.kind not in "biuf" or min(size) < 2 or array.shape[-1] < 2:
        return False
    with np.errstate(all="ignore"):
        pixels = array[..., :_SAMPLE].reshape(size[0] * size[1], -1).astype(np.float32)
        below, half = (abs(pixels[n:] - pixels[:-n]).mean() for n in (size[1], size[1] // 2))
        next_image = abs(np.diff(pixels)).mean()
    return bool(below < _MORE_ALIKE * min(half, next_image or half))


def grey_levels(batch: Array) -> tuple[Pixels, dict[int, BadValueError]]:
    """Return the images as 0..255, and what is wrong with those that cannot be, by position."""
    if batch.dtype == np.uint8:
        return batch, {}
    if batch.dtype.kind == "b":
        return np.where(batch, np.uint8(255), np.uint8(0)), {}
    rows = batch.reshape(len(batch), -1)
    if batch.dtype.kind in "iu":
        levels, unusual = rows.astype(np.uint8), (rows.min(axis=1) < 0) | (rows.max(axis=1) > 255)
    elif batch.dtype.kind == "f":
        levels, unusual = np.zeros(rows.shape, np.uint8), np.empty(len(rows), bool)
        _scale(np.ascontiguousarray(as_float32(rows)), levels, unusual)
    else:
        raise BadValueError(f"holds {batch.dtype.name} values; expected numbers")
    faults = {}
    for n in unusual.nonzero()[0].tolist():
        try:
            levels[n] = _rescaled(rows[n])
        except BadValueError as error:
            faults[n] = error
    return levels.reshape(batch.shape), faults


def white_level(top: float, overshoot: float) -> float:
    """Return the level of white, given the greatest value and the share by which it may be over."""
    return next((white for white in _WHITES if top <= white * (1 + overshoot)), top)


def as_float32(array: Array) -> Floats:
    """Return a writable float32 array, in which numbers too large have become infinite."""
    if array.dtype == np.float32 and array.flags.behaved:
        return array
    with np.errstate(over="ignore", invalid="ignore"):
        return array.astype(np.float32)


def _rescaled(given: Array) -> Pixels:
    """Scale an image of more than 8 bits, or one that overshoots its range. Refuse stray values."""
    values = as_float32(given)
    low, top = float(values.min()), float(values.max())
    if isfinite(low + top):
        resampled = ((values > 0) & (values != np.rint(values))).sum() > 1
        overshoot = OVERSHOOT if resampled else _ROUNDING
        white = white_level(top, overshoot)
        stray = white > 255 and (values > 255).sum() < max(_DEEP * (values > 127).sum(), 2)
        if not stray and low >= -overshoot * min(max(top, 1), white):
            return to_pixels(values * np.float32(255 / white))
    value = given[np.argmin((given >= 0) & (given <= 255))]
    raise BadValueError(f"has the value {value:g}; pixels are 0..255, or 0..1")


@kernel
def _scale(rows: Floats, levels: Pixels, unusual: Bools) -> None:
    """Round the rows that are plainly 0..1 or 0..255 to 0..255, and flag the others."""
    for n in range(len(rows)):
        above_one = far_above_one = in_range = 0
        for i in range(rows.shape[1]):
            above_one += rows[n, i] > 1
            far_above_one += rows[n, i] > np.float32(1 + OVERSHOOT)
            in_range += (rows[n, i] >= 0) & (rows[n, i] <= 255)
        unusual[n] = in_range < rows.shape[1] or (above_one > 0 and far_above_one == 0)
        if not unusual[n]:
            factor = np.float32(1 if above_one else 255)
            for i in range(rows.shape[1]):
                levels[n, i] = np.int32(np.rint(rows[n, i] * factor))
