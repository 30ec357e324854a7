"""Turns each kind of body into pictures."""

import binascii
from collections.abc import Sequence
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from msgspec import Raw

from eigendigits.api import npy
from eigendigits.api.forms import read_form
from eigendigits.api.json_arrays import decode_json, read_array, split_list
from eigendigits.arrays import Array, Floats, Size
from eigendigits.errors import BadValueError, EigenDigitsError, LimitError, UnparsableError
from eigendigits.intake.arrays import as_batch
from eigendigits.intake.pictures import Picture, Pictures, from_array, one_picture

Kind: TypeAlias = Literal["json", "form", "npy", "file"]

_BELIEVED: dict[bytes, Kind] = {
    b"application/json": "json",
    b"multipart/form-data": "form",
    b"application/x-npy": "npy",
}
_BEFORE_JSON = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"  # space and byte order marks
_PNG_AS_TEXT = b"\x89PNG\x1a"
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class _Envelope(msgspec.Struct, forbid_unknown_fields=True):
    image: Raw = Raw()
    images: Raw = Raw()
    weights: Raw = Raw()


_ENVELOPE = msgspec.json.Decoder(_Envelope)


class Payload(msgspec.Struct):
    pictures: Pictures
    filenames: Sequence[str] | None = None
    weights: Floats | None = None


def declared_kind(content_type: bytes) -> Kind | None:
    return _BELIEVED.get(content_type.partition(b";")[0].strip().lower())


def sniffed_kind(body: bytes) -> Kind:
    if body.startswith(npy.MAGIC):
        return "npy"
    return "json" if body[:256].lstrip(_BEFORE_JSON)[:1] in (b"{", b"[") else "file"


def read_payload(body: bytes, kind: Kind, content_type: bytes, size: Size, most: int) -> Payload:
    if not body:
        raise UnparsableError("the body is empty; send an image file, JSON, a form or a .npy")
    if kind == "json":
        return _from_json(body, size, most)
    if kind == "npy":
        return Payload(_from_npy(npy.read_npy(body), size, most))
    if kind == "file":
        if body.startswith(_PNG_AS_TEXT):
            raise UnparsableError("the PNG has lost its line breaks; in curl, use --data-binary")
        return Payload(Pictures([body], single=True))
    files, filenames, single = read_form(body, content_type, most)
    names = ["file"] if single else [f"files[{n}]" for n in range(len(files))]
    return Payload(Pictures(files, single, names), filenames)


def _from_npy(array: Array, size: Size, most: int) -> Pictures:
    try:
        check_count(len(as_batch(array, size)[0]), most)
        return from_array(array, size)
    except BadValueError as error:
        raise error.about("the .npy") from None


def check_count(count: int, most: int) -> None:
    if count > most:
        raise LimitError(f"the batch has more than {most:,} images; send smaller batches")


def _from_json(body: bytes, size: Size, most: int) -> Payload:
    usage = 'expected {"image": I} or {"images": [I, …]}'
    try:
        given = decode_json(body, _ENVELOPE)
    except BadValueError as error:
        raise BadValueError(f"{error}; {usage}") from None
    if bool(given.image) + bool(given.images) + bool(given.weights) != 1:
        raise BadValueError(f"the JSON must have exactly one field; {usage}")
    if given.image:
        return Payload(_pictures([memoryview(given.image)], size, single=True))
    if given.weights:
        return _weights(given.weights, most)
    items = split_list(given.images, most + 1) if memoryview(given.images)[0] == ord("[") else []
    if not items:
        raise BadValueError("images is empty or no list; expected at least one image")
    if len(items) == size[0] * size[1] and items[0][0] in b"0123456789":
        raise BadValueError('images holds numbers; send one image as {"image": […]}')
    check_count(len(items), most)
    return Payload(_pictures(items, size, single=False))


def _pictures(texts: list[memoryview], size: Size, single: bool) -> Pictures:
    """Images that all have the model's size become one array, which is prepared at once."""
    items = [_picture(text, size) for text in texts]
    for item in items:
        if not (isinstance(item, np.ndarray) and item.shape == size):
            return Pictures(items, single)
    return Pictures(np.array(items), single)


def _picture(text: memoryview, size: Size) -> Picture:
    try:
        picture = _file(text) if text[0] == ord('"') else one_picture(read_array(text), size)
    except EigenDigitsError as error:
        picture = error
    if isinstance(picture, EigenDigitsError):
        picture = picture.anew()
    return picture


def _file(text: memoryview) -> bytes:
    """Decode base64, bare or in a data URL, wrapped or not, in either alphabet."""
    try:
        encoded = msgspec.json.decode(text, type=str).encode().strip()
        if encoded.startswith(b"data:"):
            encoded = encoded.partition(b",")[2]
        encoded = encoded.translate(_URL_SAFE, b" \t\r\n").rstrip(b"=")
        return binascii.a2b_base64(encoded + b"=" * (-len(encoded) % 4), strict_mode=True)
    except (ValueError, msgspec.DecodeError):
        raise UnparsableError("is not valid base64; expected an encoded image file") from None


def _weights(text: Raw, most: int) -> Payload:
    try:
        weights = read_array(text)
    except BadValueError as error:
        raise error.about("weights") from None
    check_count(len(weights) if weights.ndim > 1 else 1, most)
    return Payload(Pictures([], single=weights.ndim == 1), weights=weights)
