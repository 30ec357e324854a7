"""Turns each kind of body into pictures."""

import binascii
from codecs import BOM_UTF8
from collections import Counter
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from msgspec import Raw
from msgspec.structs import replace

from eigendigits.api.http.bodies import npy
from eigendigits.api.http.bodies.json_arrays import (
    IS_OBJECT,
    decode_json,
    read_array,
    read_pixels,
    split_list,
)
from eigendigits.api.http.bodies.multipart import read_multipart
from eigendigits.api.http.bodies.weights import Embedded, read_results, read_weights
from eigendigits.arrays import Array, Size
from eigendigits.errors import BadValueError, EigenDigitsError, UnknownFormatError, UnparsableError
from eigendigits.intake.arrays import as_batch
from eigendigits.intake.files import FORMATS
from eigendigits.intake.pages import is_readable
from eigendigits.intake.pictures import Picture, Pictures, from_array, one_picture
from eigendigits.intake.strokes import MAX_POINTS, MAX_STROKES, MAX_VALUES, too_many
from eigendigits.serving.results import ModelIdentity
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.tasks import Inputs

Kind: TypeAlias = Literal["json", "form", "npy", "file"]

_CONTENT_TYPES: dict[bytes, Kind] = {
    b"application/json": "json",
    b"multipart/form-data": "form",
    b"application/x-npy": "npy",
}
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class _Envelope(Embedded):
    """Pictures, or what /embed gave for one or for a batch."""

    image: Raw = Raw()
    images: Raw = Raw()
    strokes: Raw = Raw()
    candidates: list[str] | None = None
    results: Raw = Raw()
    model: ModelIdentity | None = None


class _Pen(msgspec.Struct, forbid_unknown_fields=True):
    strokes: Raw


_ENVELOPE, _PEN = msgspec.json.Decoder(_Envelope), msgspec.json.Decoder(_Pen)
_ANYTHING = msgspec.json.Decoder()


def declared_kind(content_type: bytes) -> Kind | None:
    return _CONTENT_TYPES.get(content_type.partition(b";")[0].strip().lower())


def sniffed_kind(body: bytes) -> Kind:
    if body.startswith(npy.MAGIC):
        return "npy"
    return "json" if body[:256].removeprefix(BOM_UTF8).lstrip().startswith((b"{", b"[")) else "file"


def read_inputs(
    body: bytes, kind: Kind, content_type: bytes, size: Size, limits: ServiceSettings
) -> Inputs:
    if not body:
        raise UnparsableError("the body is empty; send an image file, JSON, a form or a .npy")
    if kind == "json":
        return _from_json(body, size, limits)
    if kind == "npy":
        return Inputs(_from_npy(npy.read_npy(body), size, limits))
    if kind == "file":
        return Inputs(Pictures([_raw_file(body)], single=True))
    parts = read_multipart(body, content_type, limits.max_batch)
    counts, files, names = Counter(parts.filenames), [], []
    for n, (name, content) in enumerate(zip(parts.filenames, parts.files, strict=True)):
        field = "file" if parts.single else f"files[{n}]"
        names.append(field if not name else name if counts[name] == 1 else f"{name} in {field}")
        files.append(content if name else _raw_file(content))
    return Inputs(
        Pictures(files, parts.single, names),
        parts.filenames,
        candidates=parts.candidates,
        form=parts.form,
        roster=parts.roster,
    )


def _raw_file(content: bytes) -> Picture:
    if is_readable(content):
        return content
    return UnknownFormatError(
        f"is not a {FORMATS} file, nor a PDF for /read; send a file's own bytes, or send a data "
        'URL or base64 text in UTF-8 JSON, as {"image": "…"}'
    )


def _from_npy(array: Array, size: Size, limits: ServiceSettings) -> Pictures:
    try:
        limits.check_batch(len(as_batch(array, size)[0]))
        return from_array(array, size)
    except BadValueError as error:
        raise error.about("the .npy") from None


def _from_json(body: bytes, size: Size, limits: ServiceSettings) -> Inputs:
    usage = 'expected {"image": I}, {"images": [I, …]} or {"strokes": S}'
    try:
        given = decode_json(body, _ENVELOPE)
    except BadValueError as error:
        raise BadValueError(f"{error}; {usage}") from None
    has_pictures = bool(given.image or given.images or given.strokes)
    fields = given.image, given.images, given.strokes, given.weights, given.results
    if sum(map(bool, fields)) != 1 or (
        has_pictures and (given.model or given.filename or given.space)
    ):
        raise BadValueError(f"the JSON must have exactly one field; {usage}")
    if not has_pictures:
        inputs = (
            read_results(given.results, limits) if given.results else read_weights(given, limits)
        )
        return replace(inputs, embedded_by=given.model)
    if given.strokes:
        pen = Pictures([_strokes(given.strokes, size)], single=True, names=["the pen input"])
        return Inputs(pen, candidates=given.candidates)
    if given.image:
        return Inputs(
            _pictures([memoryview(given.image)], size, single=True), candidates=given.candidates
        )
    is_list = memoryview(given.images)[0] == ord("[")
    items = split_list(given.images, limits.max_batch + 1) if is_list else []
    if not items:
        raise BadValueError("images is empty or no list; expected at least one image")
    if len(items) == size[0] * size[1] and items[0][0] in b"0123456789":
        raise BadValueError('images holds numbers; send one image as {"image": […]}')
    limits.check_batch(len(items))
    return Inputs(_pictures(items, size, single=False), candidates=given.candidates)


def _pictures(texts: list[memoryview], size: Size, single: bool) -> Pictures:
    """Images that all have the model's size become one array, which is prepared at once."""
    items = [_picture(text, size) for text in texts]
    for item in items:
        if not (isinstance(item, np.ndarray) and item.shape == size):
            return Pictures(items, single)
    return Pictures(np.array(items), single)


def _picture(text: memoryview, size: Size) -> Picture:
    picture: Picture
    try:
        if text[0] == ord('"'):
            return read_base64(text)
        if text[0] == ord("{"):
            return _strokes(_pen_input(text), size)
        if (pixels := read_pixels(text, size)) is not None:
            return pixels
        picture = one_picture(read_array(text), size)
    except EigenDigitsError as error:
        picture = error
    if isinstance(picture, EigenDigitsError):
        picture = picture.anew()  # the original's traceback holds this frame, and so the body
    return picture


def _pen_input(text: memoryview) -> Raw:
    try:
        return _PEN.decode(text).strokes
    except msgspec.ValidationError:
        raise BadValueError(f'{IS_OBJECT}, or {{"strokes": S}} alone') from None


def _strokes(text: Raw, size: Size) -> Picture:
    """The values are counted before any becomes a Python object."""
    encoded = bytes(text)
    if sum(map(encoded.count, (b",", b"[", b"{"))) > (MAX_VALUES + 1) * (MAX_POINTS + MAX_STROKES):
        return too_many()
    picture = one_picture({"strokes": decode_json(encoded, _ANYTHING)}, size)
    return picture.anew() if isinstance(picture, EigenDigitsError) else picture


def read_base64(text: memoryview) -> bytes:
    """Decode a JSON string of base64, bare or in a data URL, wrapped or not, in either alphabet."""
    try:
        encoded = msgspec.json.decode(text, type=str).encode().strip()
        if encoded.startswith(b"data:"):
            encoded = encoded.partition(b",")[2]
        encoded = encoded.translate(_URL_SAFE, b"\r\n").rstrip(b"=")
        return binascii.a2b_base64(encoded + b"=" * (-len(encoded) % 4), strict_mode=True)
    except (ValueError, msgspec.DecodeError):
        raise UnparsableError(
            'is not valid base64; expected an encoded file, with no spaces and each "+" kept'
        ) from None
