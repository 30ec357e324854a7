"""What the shape and the numbers of an array mean."""

import numpy as np

from eigendigits.arrays import Array, Bools, Floats, Pixels, Size
from eigendigits.errors import BadValueError
from eigendigits.numerics.kernels import kernel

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


def grey_levels(batch: Array) -> tuple[Pixels, dict[int, BadValueError]]:
    """Return the images as 0..255, and what is wrong with those that cannot be, by position."""
    if batch.dtype == np.uint8:
        return batch, {}
    if batch.dtype.kind == "b":
        return np.where(batch, np.uint8(255), np.uint8(0)), {}
    rows = batch.reshape(len(batch), -1)
    if batch.dtype.kind in "iu":
        levels, faulty = rows.astype(np.uint8), (rows.min(axis=1) < 0) | (rows.max(axis=1) > 255)
    elif batch.dtype.kind == "f":
        levels, faulty = _scale(np.ascontiguousarray(as_float32(rows)))
    else:
        raise BadValueError(f"holds {batch.dtype.name} values; expected numbers")
    faults = {int(n): _out_of_range(rows[n]) for n in faulty.nonzero()[0]}
    return levels.reshape(batch.shape), faults


def as_float32(array: Array) -> Floats:
    """Return a writable float32 array, in which numbers too large have become infinite."""
    if array.dtype == np.float32 and array.flags.behaved:
        return array
    with np.errstate(over="ignore", invalid="ignore"):
        return array.astype(np.float32)


def _out_of_range(values: Array) -> BadValueError:
    value = values[np.argmin((values >= 0) & (values <= 255))]
    return BadValueError(f"has the value {value:g}; pixels are 0..255, or 0..1")


@kernel
def _scale(rows: Floats) -> tuple[Pixels, Bools]:
    """Round each row to 0..255, times 255 if none of it exceeds 1. Flag the rows out of range."""
    levels = np.zeros(rows.shape, np.uint8)
    faulty = np.empty(len(rows), np.bool_)
    for n in range(len(rows)):
        above_one = in_range = 0
        for i in range(rows.shape[1]):
            above_one += rows[n, i] > 1
            in_range += (rows[n, i] >= 0) & (rows[n, i] <= 255)
        faulty[n] = in_range < rows.shape[1]
        if not faulty[n]:
            factor = np.float32(1 if above_one else 255)
            for i in range(rows.shape[1]):
                levels[n, i] = np.int32(np.rint(rows[n, i] * factor))
    return levels, faulty
