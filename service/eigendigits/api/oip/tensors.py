"""Tensors as they travel, and the pictures that they hold."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from eigendigits.api.oip.messages import Input
from eigendigits.arrays import Array, Size
from eigendigits.errors import BadValueError
from eigendigits.intake.arrays import as_batch
from eigendigits.intake.pictures import Pictures, from_array
from eigendigits.serving.settings import ServiceSettings

Values: TypeAlias = Array | list[bytes]
"""Pixels, or image files."""

_DTYPES = {"UINT8": "u1", "FP32": "<f4"}
_LENGTH_BYTES = 4  # before each element of a binary BYTES tensor


def check_shape(tensor: Input[Any], limits: ServiceSettings) -> None:
    shape = tensor.shape
    if 0 in shape:
        raise BadValueError("image is empty; expected at least one image")
    if not (shape[1:] in ([], [1]) if tensor.datatype == "BYTES" else len(shape) > 1):
        raise BadValueError(f"image is {tensor.datatype} of shape {shape}")
    limits.check_batch(shape[0])


def from_bytes(content: bytes | memoryview, tensor: Input[Any]) -> Values:
    if tensor.datatype == "BYTES":
        return _split(content, tensor.shape[0])
    dtype = np.dtype(_DTYPES[tensor.datatype])
    if len(content) != math.prod(tensor.shape) * dtype.itemsize:
        raise BadValueError(f"image has {len(content)} bytes, which do not fit {tensor.shape}")
    return np.frombuffer(content, dtype).reshape(tensor.shape)


def from_numbers(values: Array, tensor: Input[Any]) -> Values:
    if tensor.datatype == "UINT8" and not np.array_equal(values, np.rint(values).clip(0, 255)):
        raise BadValueError("image is UINT8, so its values must be whole numbers in 0..255")
    if values.size != math.prod(tensor.shape):
        raise BadValueError(f"image has {values.size} values, which do not fit {tensor.shape}")
    return values.astype(_DTYPES[tensor.datatype], copy=False).reshape(tensor.shape)


def from_files(files: Sequence[bytes], tensor: Input[Any]) -> Values:
    if len(files) != tensor.shape[0]:
        raise BadValueError(f"image has {len(files)} elements, which do not fit {tensor.shape}")
    return list(files)


def to_pictures(values: Values, size: Size) -> Pictures:
    """The first axis always counts images here, so no other can be taken for rows or colour."""
    if isinstance(values, list):
        return Pictures(values)
    if values.ndim == 2 and values.shape[1] != math.prod(size):
        raise BadValueError(f"has rows of {values.shape[1]} values")
    return from_array(as_batch(values[..., None], size)[0], size)


def datatype_of(output: Array) -> str:
    return {"O": "BYTES", "f": "FP32", "i": "INT32"}[output.dtype.kind]


def to_bytes(output: Array) -> bytes:
    if output.dtype != object:
        return output.astype(f"<{output.dtype.kind}4").tobytes()
    texts = (text.encode() for text in output)
    return b"".join(len(text).to_bytes(_LENGTH_BYTES, "little") + text for text in texts)


def _split(content: bytes | memoryview, count: int) -> list[bytes]:
    files, end = [], 0
    for _ in range(count):
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(content[end:start], "little")
        files.append(bytes(content[start:end]))
    if end != len(content):
        raise BadValueError(f"image is not {count} files, each after its length in four bytes")
    return files
