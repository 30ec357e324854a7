"""Turns each kind of body into pictures."""

import binascii
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import msgspec
from msgspec import Raw

from eigendigits.api import npy
from eigendigits.api.forms import read_form
from eigendigits.api.json_arrays import decode_json, read_array, split_list
from eigendigits.api.settings import ServiceSettings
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
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class _Envelope(msgspec.Struct, forbid_unknown_fields=True):
    image: Raw = Raw()
    images: Raw = Raw()
    weights: Raw = Raw()


_ENVELOPE = msgspec.json.Decoder(_Envelope)


class Payload(NamedTuple):
    pictures: Pictures
    filenames: Sequence[str] | None = None
    weights: Floats | None = None


def declared_kind(content_type: bytes) -> Kind | None:
    return _BELIEVED.get(content_type.partition(b";")[0].strip().lower())


def sniffed_kind(body: bytes) -> Kind:
    if body.startswith(npy.MAGIC):
        return "npy"
    return "json" if body[:256].lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"[") else "file"


def read_payload(
    body: bytes, kind: Kind, content_type: bytes, size: Size, limits: ServiceSettings
) -> Payload:
    if not body:
        raise UnparsableError("the body is empty; send an image file, JSON, a form or a .npy")
    if kind == "json":
        return _from_json(body, size, limits.max_batch)
    if kind == "npy":
        return Payload(from_tensor(npy.read_npy(body), size, limits.max_batch, "the .npy"))
    if kind == "file":
        return Payload(Pictures([body], single=True))
    files, filenames, single = read_form(body, content_type, limits.max_batch)
    names = ["file"] if single else [f"files[{n}]" for n in range(len(files))]
    return Payload(Pictures(files, single, names), filenames)


def from_tensor(array: Array, size: Size, most: int, subject: str) -> Pictures:
    try:
        check_count(len(as_batch(array, size)[0]), most)
        return from_array(array, size)
    except BadValueError as error:
        raise error.about(subject) from None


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
        return Payload(_lone(memoryview(given.image), size))
    if given.weights:
        return _weights(given.weights, most)
    items = split_list(given.images, most + 1) if memoryview(given.images)[:1] == b"[" else []
    if not items:
        raise BadValueError("images is empty or no list; expected at least one image")
    if len(items) == size[0] * size[1] and items[0][0] in b"0123456789":
        raise BadValueError('images holds numbers; send one image as {"image": […]}')
    check_count(len(items), most)
    return Payload(Pictures([_picture(item, size) for item in items]))


def _lone(text: memoryview, size: Size) -> Pictures:
    picture = _picture(text, size)
    if isinstance(picture, bytes | EigenDigitsError):
        return Pictures([picture], single=True)
    return Pictures(picture[None], single=True)


def _picture(text: memoryview, size: Size) -> Array | bytes | EigenDigitsError:
    try:
        picture: Picture = one_picture(_file(text) if text[:1] == b'"' else read_array(text), size)
    except EigenDigitsError as error:
        return error
    return picture  # type: ignore[return-value]  # given bytes or an array, it is never a path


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
