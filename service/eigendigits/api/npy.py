"""Reads a .npy body without copying it. NumPy's own reader would run Python's parser on it."""

import math
import re

import numpy as np

from eigendigits.arrays import Array
from eigendigits.errors import BadValueError, UnparsableError

MAGIC = b"\x93NUMPY"

_LONGEST_HEADER = 4096
_TYPE = re.compile(rb"""['"]descr['"]\s*:\s*(?:['"]([<>|=]?)(\w+)|\[)""")
_ORDER = re.compile(rb"""['"]fortran_order['"]\s*:\s*(True|False)""")
_SHAPE = re.compile(rb"""['"]shape['"]\s*:\s*\(((?:\s*\d{1,18}\s*(?:,|(?=\))))*)\s*\)""")
_NUMBERS = re.compile(rb"b1|[iu][1248]|f[248]")


def read_npy(body: bytes) -> Array:
    start = 10 if body[6:7] == b"\1" else 12
    length = int.from_bytes(body[8:start], "little")
    header = body[start : start + min(length, _LONGEST_HEADER)]
    kind, order, sides = _TYPE.search(header), _ORDER.search(header), _SHAPE.search(header)
    if not (body.startswith(MAGIC) and kind and order and sides):
        raise UnparsableError("the body is not a .npy file: its header is missing or damaged")
    if kind[2] == b"O":
        raise BadValueError("the .npy holds pickled objects, which are never read; save numbers")
    if not _NUMBERS.fullmatch(kind[2] or b""):
        raise BadValueError(
            "the .npy holds no plain numbers; expected integers, floats or booleans"
        )
    dtype = np.dtype((kind[1] + kind[2]).decode())
    shape = [int(side) for side in sides[1].replace(b",", b" ").split()]
    if 0 in shape or len(shape) > 4:
        raise BadValueError("the .npy is empty or has over 4 axes; expected at least one image")
    if len(body) != start + length + math.prod(shape) * dtype.itemsize:
        raise UnparsableError("the .npy is cut short or too long for the shape in its header")
    values = np.frombuffer(body, dtype, offset=start + length)
    return values.reshape(shape, order="F" if order[1] == b"True" else "C")
