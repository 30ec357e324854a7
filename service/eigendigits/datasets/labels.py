"""Labels as class names: one spelling for each, and none for a missing value."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigendigits.arrays import Array
from eigendigits.errors import BadValueError, DatasetError, warn

LABEL_COLUMNS = ("label", "labels", "class", "digit", "target", "y")
"""What a table may call its column of labels."""

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PADDING = re.compile(r"^[\s\0\u200b-\u200f\u2060\ufeff]+|[\s\0\u200b-\u200f\u2060\ufeff]+$")
_DECIMAL = re.compile(r"[0-9]+([.,][0-9]+)?[eE]\+[0-9]{2}|[0-9]+[.,][0-9]+")
# What NumPy, pandas and spreadsheets write for a value that is missing or could not be computed.
MISSING = re.compile(r"|-?(nan|NaN|NAN|inf|Inf)|<NA>|[Nn]/[Aa]|#(N/A|NV|[A-Z/0]+[!?])")
# R, SQL, Python and Hugging Face write these for a missing value, but people also name classes so.
_PLACEHOLDERS = {"NA", "NULL", "null", "None", "-1"}


def label_name(label: Any) -> str:
    """Return the class that a label means: 7.0, "7 ", "７" and "7.000e+00" are all "7"."""
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    # macOS stores accents in file names apart from their letters; other systems do not.
    text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    text = _PADDING.sub("", text).translate(_FULL_WIDTH)
    if label is None or MISSING.fullmatch(text):
        raise _missing(text)
    is_number = isinstance(label, float) or _DECIMAL.fullmatch(text)
    if is_number and (number := float(text.replace(",", "."))).is_integer():
        return str(int(number))
    return text


def cell_label(cell: str) -> str:
    """Return the class that a table's cell means."""
    if (name := label_name(cell)) == r"\N":
        raise _missing(name)
    if "\n" in name:
        raise BadValueError("has a label of several lines; a closing quote may be missing")
    return name


def check_placeholders(cells: Sequence[tuple[str, str]]) -> None:
    """Judge labels such as NULL, given with their places, by the rest of their table.

    Among words they are classes. Among numbers they are missing values, unless they are about as
    common as a class: then they may be one, such as "no digit".
    """
    counts = Counter(label for _, label in cells)
    others = [label for label in counts if label not in _PLACEHOLDERS]
    if sum(map(str.isdecimal, others)) <= len(others) / 2:
        return
    usual = np.median([counts[label] for label in others])
    for name in sorted(_PLACEHOLDERS.intersection(counts)):
        place = next(place for place, label in cells if label == name)
        if counts[name] < max(2, usual / 2):
            raise DatasetError(f"{place} {_missing(name)}; if it is a class, rename it")
        message = f"{place} and {counts[name] - 1:,} more have the label {name!r}, read as a class"
        warn(f"{message}; if it means no label, delete them")


def label_names(labels: Any, count: int, origin: str) -> Array:
    """Return the class of each of `count` images. One-hot rows give their column."""
    given = np.asarray(labels)
    if given.ndim == 2:
        given = given[:, 0] if given.shape[1] == 1 else given.argmax(axis=1)
    if given.shape != (count,):
        raise DatasetError(f"{origin} has {count} images but {given.size} labels")
    values, names = given.tolist(), {}
    for row, label in enumerate(values):
        if label not in names:
            try:
                names[label] = label_name(label)
            except BadValueError as error:
                raise DatasetError(f"{origin}[{row}] {error}") from None
    return np.array([names[label] for label in values])


def natural_order(label: str) -> tuple[list[str | int], str]:
    """Sort s2 before s10."""
    pieces = re.split(r"([0-9]{1,18})", label)
    return [int(piece) if n % 2 else piece for n, piece in enumerate(pieces)], label


def _missing(text: str) -> BadValueError:
    return BadValueError(
        f"has no label: {text!r} marks a missing value" if text else "has no label"
    )
