"""Tensors in and out, as JSON or as the bytes that follow it."""

import math
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw

from eigendigits.api.json_arrays import decode_json, read_array
from eigendigits.api.replies import encode
from eigendigits.api.v2.messages import InferenceRequest, Input, InputParameters, Output
from eigendigits.arrays import Array
from eigendigits.errors import BadValueError, UnparsableError

_REQUEST = msgspec.json.Decoder(InferenceRequest[Raw])
_TYPES: dict[str, np.dtype[Any]] = {"UINT8": np.dtype("u1"), "FP32": np.dtype("<f4")}


def read_request(body: bytes, json_length: int) -> tuple[InferenceRequest[Raw], Array]:
    """Return the request and its one tensor."""
    request = decode_json(memoryview(body)[:json_length], _REQUEST)
    (tensor,), binary = request.inputs, memoryview(body)[json_length:]
    if 0 in tensor.shape:
        raise BadValueError("image is empty; expected at least one image")
    if (declared := tensor.parameters.binary_data_size or 0) != len(binary):
        raise UnparsableError(f"binary_data_size is {declared}, but {len(binary)} bytes follow")
    dtype, count = _TYPES[tensor.datatype], math.prod(tensor.shape)
    if binary and len(binary) != count * dtype.itemsize:
        raise BadValueError(f"image has {len(binary)} bytes, which do not fit {tensor.shape}")
    values = np.frombuffer(binary, dtype) if binary else _json_values(tensor)
    if values.size != count:
        raise BadValueError(f"image has {values.size} values, which do not fit {tensor.shape}")
    return request, values.reshape(tensor.shape)


def _json_values(tensor: Input[Raw]) -> Array:
    try:
        values = read_array(tensor.data or Raw(b"null"))
    except BadValueError as error:
        raise error.about("the data of image") from None
    if tensor.datatype == "FP32":
        return values
    if not np.array_equal(values, np.rint(values).clip(0, 255)):
        raise BadValueError("image is UINT8, so its values must be whole numbers in 0..255")
    return values.astype(np.uint8)


def write_output(name: str, values: Array, binary: bool) -> tuple[Output, bytes]:
    """Return an output's description, and its bytes if they go after the JSON."""
    is_text = values.dtype == object
    output = Output(name, "BYTES" if is_text else "FP32", list(values.shape))
    if not binary:
        rows = values.reshape(-1, values.shape[-1])
        data: Any = Raw(b"[%b]" % b",".join(encode(row.tolist())[1:-1] for row in rows))
        output.data = data
        return output, b""
    if is_text:
        texts = (text.encode() for text in values)
        content = b"".join(len(text).to_bytes(4, "little") + text for text in texts)
    else:
        content = values.astype(_TYPES["FP32"]).tobytes()
    output.parameters = InputParameters(len(content))
    return output, content
