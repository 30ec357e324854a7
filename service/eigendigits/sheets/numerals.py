"""Tells the values in a column, which a workbook holds as numbers, from identifiers and words."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from eigendigits.datasets.workbook import SIGNIFICANT_DIGITS, Numeral
from eigendigits.reading.fields import Field

_MARKS = {"point": ".", "comma": ","}
_SPELLINGS = {
    mark: re.compile(rf"-?(?=.*\d)(0|[1-9]\d*|[1-9]\d?\d?([{other}]\d{{3}})+)?([{mark}]\d+)?", re.A)
    for mark, other in (".,", ",.")
}
_SHORTEST_IDENTIFIER = 3  # digits; 07 is likelier a mark


class Notation(NamedTuple):
    """How a column's texts are to be taken. review/static/numerals.js does the same."""

    mark: str | None = None
    """The decimal one, if that is known."""
    has_identifiers: bool = False

    @classmethod
    def of(cls, texts: Sequence[str], field: Field) -> "Notation":
        wholes = [text for text in texts if text.isdigit()]
        lengths = set(map(len, wholes))
        are_codes = len(lengths) == 1 and any(not _values(text) for text in wholes)
        is_fixed = field.candidates or field.boxes or field.format.digit_count or are_codes
        is_long = max(lengths, default=_SHORTEST_IDENTIFIER) >= _SHORTEST_IDENTIFIER
        mark = _MARKS[field.decimal] if field.decimal else _usual_mark(texts)
        return cls(mark, bool(is_fixed and is_long and not field.format.has_value))

    def typed(self, text: str) -> str:
        """Return a `Numeral` if the text has just one value. 1.250 may have two, and 007 none."""
        values = _values(text)
        meant = {values[self.mark]} if self.mark in values else set(values.values())
        if len(meant) != 1 or (self.has_identifiers and text.isdigit()):
            return text
        return Numeral.of(text, meant.pop())


def with_value(text: str) -> str:
    """Type a text of `format=number`, in which any mark is the decimal one."""
    value = Decimal(text.replace(",", "."))
    return Numeral.of(text, value) if len(value.as_tuple().digits) <= SIGNIFICANT_DIGITS else text


def _values(text: str) -> dict[str | None, Decimal]:
    """Return its value for each mark that could be its decimal one."""
    if sum(map(str.isdigit, text)) > SIGNIFICANT_DIGITS:
        return {}
    return {
        mark: Decimal(re.sub(rf"[^-\d{mark}]", "", text).replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def _usual_mark(texts: Sequence[str]) -> str | None:
    """One misread 526.3 must not turn a column of 15.006 and 36.581 into decimals."""
    marked = (_values(text) for text in texts if not text.lstrip("-").isdigit())
    votes = Counter(next(iter(own)) if len(own) == 1 else None for own in marked if own)
    plain = [mark for mark in votes if mark]
    return plain[0] if len(plain) == 1 and votes[plain[0]] > votes[None] else None
