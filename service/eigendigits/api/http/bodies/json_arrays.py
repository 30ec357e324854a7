"""JSON arrays straight into NumPy, with no Python object for each number.

The text has already passed a JSON parser's syntax check, so only its shape is in question.
"""

from codecs import BOM_UTF8
from typing import TypeVar

import msgspec
import numpy as np

from eigendigits.arrays import Array, Floats, Ints, Pixels, Size
from eigendigits.errors import BadValueError, UnparsableError
from eigendigits.numerics.kernels import inlined, kernel

Envelope = TypeVar("Envelope")

_OPEN, _CLOSE, _BRACE, _END_BRACE, _COMMA, _QUOTE, _ESCAPE, _SPACE = b'[]{},"\\ '
_ZERO, _NINE, _MINUS, _PLUS, _POINT, _E, _TRUE, _FALSE, _NULL = b"09-+.etfn"
_DEEPEST, _ONE = 4, np.uint64(1)
_FINE, _RAGGED, _DEEP, _HAS_NULL, _HAS_OTHER = range(5)
_FAULTS = {
    _RAGGED: "is ragged: its rows differ in length",
    _DEEP: f"is nested more than {_DEEPEST} deep",
    _HAS_NULL: "holds null; expected numbers",
    _HAS_OTHER: "holds something that is no number",
}
IS_OBJECT = (
    "is a JSON object, as JSON.stringify writes a typed array; expected lists of numbers "
    "(use Array.from, or for a canvas toDataURL)"
)
_POWERS = 10.0 ** np.arange(-300, 301)


def decode_json(text: bytes, decoder: msgspec.json.Decoder[Envelope]) -> Envelope:
    """Check the syntax, and return the envelope around the arrays."""
    try:
        return decoder.decode(text.removeprefix(BOM_UTF8))
    except msgspec.ValidationError as error:
        raise BadValueError(f"the JSON is not as expected: {str(error)[:160]}") from None
    except RecursionError:
        raise UnparsableError("the JSON is nested too deeply") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        words = [word for word in ("NaN", "Infinity") if word.encode() in text]
        hint = f"; {words[0]} is not a JSON number" if words else ""
        raise UnparsableError(f"the body is not valid JSON in UTF-8 ({error}){hint}") from None


def read_array(text: msgspec.Raw | memoryview) -> Floats:
    """Return nested lists of numbers, or of booleans, as float32."""
    if memoryview(text)[0] == _BRACE:
        raise BadValueError(IS_OBJECT)
    values, shape, fault = _read(np.frombuffer(text, np.uint8))
    if fault:
        raise BadValueError(_FAULTS[fault])
    return values.reshape(shape)


def read_pixels(text: msgspec.Raw | memoryview, size: Size) -> Pixels | None:
    """Return the commonest image, whole numbers to 255 at this size, in one pass; else None."""
    image = np.empty(size, np.uint8)
    return image if _read_pixels(np.frombuffer(text, np.uint8), image) else None


def split_list(text: msgspec.Raw | memoryview, most: int) -> list[memoryview]:
    """Return the text of a list's items, stopping after `most`."""
    view, bounds = memoryview(text), _items(np.frombuffer(text, np.uint8), most)
    return [view[start:stop] for start, stop in bounds.tolist()]


@kernel
def _items(text: Array, most: int) -> Ints:
    bounds = np.empty((min(most, len(text)), 2), np.int64)
    count = depth = 0
    start, quoted, escaped = -1, False, False
    for at in range(1, len(text)):
        byte = text[at]
        if quoted:
            quoted, escaped = escaped or byte != _QUOTE, not escaped and byte == _ESCAPE
        elif depth == 0 and (byte == _COMMA) | (byte == _CLOSE):
            if start < 0 or count == len(bounds):
                break
            bounds[count, 0], bounds[count, 1] = start, at
            count, start = count + 1, -1
        elif byte > _SPACE:
            start, quoted = at if start < 0 else start, byte == _QUOTE
            depth += (byte == _OPEN) | (byte == _BRACE)
            depth -= (byte == _CLOSE) | (byte == _END_BRACE)
    return bounds[:count]


@kernel
def _read_pixels(text: Array, image: Pixels) -> bool:
    """They may come flat or in rows. An image of only 0 and 1 is another kind."""
    levels, at, count, row_start = image.reshape(-1), np.uint64(0), 0, 0
    depth = depths = used = 0
    while at < len(text):
        byte = text[at]
        at += _ONE
        if _ZERO <= byte <= _NINE:
            level = int(byte) - _ZERO
            while at < len(text) and _ZERO <= text[at] <= _NINE and level <= 255:
                level, at = 10 * level + int(text[at]) - _ZERO, at + _ONE
            if level > 255 or count == len(levels):
                return False
            levels[np.uint64(count)] = level
            count, depths, used = count + 1, depths | depth, used | level
        elif byte == _COMMA or byte <= _SPACE:
            continue
        elif byte == _OPEN and depth < 2:
            depth, row_start = depth + 1, count
        elif byte == _CLOSE and (depth == 1 or count - row_start == image.shape[1]):
            depth -= 1
        else:
            return False
    return count == len(levels) and 0 < depths < 3 and used > 1


@inlined
def _number(text: Array, at: int) -> tuple[float, int]:
    """Return the number at text[at] and the place after it. A bracket is sure to follow."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += sign < 0
    digits = power = fraction = 0
    while _ZERO <= text[at] <= _NINE or text[at] == _POINT:
        if text[at] == _POINT:
            fraction = 1
        elif digits < 10**17:
            digits, power = digits * 10 + int(text[at]) - _ZERO, power - fraction
        else:
            power += 1 - fraction
        at += 1
    if text[at] | 32 == _E:
        direction, exponent = -1 if text[at + 1] == _MINUS else 1, 0
        at += 2 if (text[at + 1] == _MINUS) | (text[at + 1] == _PLUS) else 1
        while _ZERO <= text[at] <= _NINE:
            exponent, at = min(exponent * 10 + int(text[at]) - _ZERO, 10**9), at + 1
        power += direction * exponent
    return sign * digits * _POWERS[min(max(power, -300), 300) + 300], at


@kernel
def _read(text: Array) -> tuple[Floats, Ints, int]:
    values = np.empty(len(text) // 2, np.float32)
    shape = np.full(_DEEPEST, -1)
    lengths = np.zeros(_DEEPEST + 1, np.int64)  # of the lists now open, by depth
    at = count = booleans = depth = rank = 0
    if text[0] != _OPEN:
        return values, shape, _HAS_NULL if text[0] == _NULL else _HAS_OTHER
    while at < len(text):
        byte = text[at]
        if byte <= _SPACE or byte == _COMMA:
            at += 1
        elif byte == _OPEN:
            if depth == _DEEPEST or 0 < rank <= depth:
                return values, shape, _DEEP if depth == _DEEPEST else _RAGGED
            lengths[depth] += 1
            at, depth = at + 1, depth + 1
            lengths[depth] = 0
        elif byte == _CLOSE:
            rank = rank or depth
            if 0 <= shape[depth - 1] != lengths[depth]:
                return values, shape, _RAGGED
            shape[depth - 1] = lengths[depth]
            at, depth = at + 1, depth - 1
        else:
            if 0 < rank != depth:
                return values, shape, _HAS_NULL if byte == _NULL else _RAGGED
            whole, end = 0, at
            while end < at + 3 and _ZERO <= text[end] <= _NINE:
                whole, end = 10 * whole + int(text[end]) - _ZERO, end + 1
            if text[end] == _COMMA:  # nearly every pixel
                values[count], at = whole, end + 1
            elif _ZERO <= byte <= _NINE or byte == _MINUS:
                values[count], at = _number(text, at)
            elif (byte == _TRUE) | (byte == _FALSE):
                values[count], booleans = byte == _TRUE, booleans + 1
                at += 4 if byte == _TRUE else 5
            else:
                return values, shape, _HAS_NULL if byte == _NULL else _HAS_OTHER
            lengths[depth] += 1
            count, rank = count + 1, depth
    return values[:count], shape[:rank], _HAS_OTHER if 0 < booleans < count else _FINE
