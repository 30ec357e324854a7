"""Reads a .npy body without copying it, and without trusting its header."""

import math
from io import BytesIO
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy_format

from eigendigits.arrays import Array
from eigendigits.errors import BadValueError, UnparsableError

MAGIC = b"\x93NUMPY"


def read_npy(body: bytes) -> Array:
    stream = BytesIO(body)
    try:
        first_version = npy_format.read_magic(stream) == (1, 0)
        read_header = (
            npy_format.read_array_header_1_0 if first_version else npy_format.read_array_header_2_0
        )
        shape, fortran_order, dtype = read_header(stream)
    # The header is a Python literal, so it can fail in all the ways that Python source can.
    except (
        ValueError,
        TypeError,
        LookupError,
        SyntaxError,
        TokenError,
        RecursionError,
        MemoryError,
    ):
        raise UnparsableError("the body is not a .npy file: its header is damaged") from None
    if dtype.hasobject:
        raise BadValueError("the .npy holds pickled objects, which are never read; save numbers")
    if dtype.kind not in "biuf":
        raise BadValueError(f"the .npy holds {dtype.name} values; expected numbers")
    if min(shape, default=1) < 1 or len(shape) > 4:
        raise BadValueError("the .npy is empty or has over 4 axes; expected at least one image")
    if (present := len(body) - stream.tell()) != math.prod(shape) * dtype.itemsize:
        raise UnparsableError(
            f"the .npy is cut short or too long: its {present} bytes do not fit its header's shape"
        )
    values = np.frombuffer(body, dtype, offset=stream.tell())
    return values.reshape([int(side) for side in shape], order="F" if fortran_order else "C")
