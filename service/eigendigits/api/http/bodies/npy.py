"""Reads a .npy body without copying it. `np.load` would allocate whatever its header claims."""

import math
from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic

from eigendigits.arrays import Array
from eigendigits.errors import BadValueError, UnparsableError

MAGIC = b"\x93NUMPY"


def read_npy(body: bytes) -> Array:
    header_start = 10 if body[6:7] == b"\1" else 12
    data_start = header_start + int.from_bytes(body[8:header_start], "little")
    shape, is_fortran, dtype = _read_header(body[:data_start])
    if dtype.kind == "O":
        raise BadValueError("the .npy holds pickled objects, which are never read; save numbers")
    if dtype.kind not in "biuf":
        raise BadValueError("the .npy holds no plain numbers; expected integers, floats or bools")
    if min(shape, default=1) < 1 or len(shape) > 4:
        raise BadValueError("the .npy is empty or has over 4 axes; expected at least one image")
    if len(body) != data_start + math.prod(shape) * dtype.itemsize:
        raise UnparsableError("the .npy is cut short or too long for the shape in its header")
    values = np.frombuffer(body, dtype, offset=data_start)
    return values.reshape([int(side) for side in shape], order="F" if is_fortran else "C")


@lru_cache(maxsize=64)  # a client sends the same header again and again
def _read_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    file = BytesIO(header)
    try:
        return (read_array_header_1_0 if read_magic(file)[0] == 1 else read_array_header_2_0)(file)
    except Exception:  # NumPy passes on whatever Python's parser raises
        raise UnparsableError("the body is not a .npy file, or its header is damaged") from None
