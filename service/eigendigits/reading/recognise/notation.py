"""How numbers are written: with signs, brackets, units, fractions and thousands marks."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from eigendigits.reading.recognise.alphabet import (
    CHARACTERS,
    CROSS,
    CURRENCIES,
    DIGITS,
    FILLER,
    FRACTIONS,
    MINUS,
    NUMBER,
    SYMBOLS,
    UNITS,
)

DecimalMark: TypeAlias = Literal["point", "comma"]
DECIMAL_MARKS: dict[DecimalMark, str] = {"point": ".", "comma": ","}

_DASH_DOUBT = "the dash after it may be a minus, or filler"
_UNITS = frozenset([*UNITS, *CURRENCIES])
_NUMERALS = frozenset([*DIGITS, *FRACTIONS])
_IN_NUMBERS = frozenset(SYMBOLS[: NUMBER[CROSS]])
_GROUPED = re.compile(r"-?[1-9]\d{0,2}((?:[.,]\d{3})+|(?:,\d\d)+,\d{3})")  # also in lakhs
_DECIMAL = re.compile(r"-?\d*[.,]\d+")
_CENTS = re.compile(r"[.,]\d\d?\Z")
_CLOSED = re.compile(r"[.,:]?=|[.,:]-")  # filler that stands where the cents would
_OTHER_USUAL = re.compile(
    r"\d+/\d+|\d{1,4}([./])\d\d?\1\d{1,4}|\d+(-\d+)+|\d{1,3}(:[0-5]\d){1,2}([.,]\d+)?"
)
_TYPED = re.compile(rf"(?:{'|'.join(UNITS)})\Z|.", re.DOTALL)


class Meaning(NamedTuple):
    text: str
    sources: Sequence[int]
    """For each character of the text, which of the written symbols it comes from."""
    unit: str | None = None
    doubt: str | None = None
    is_usual: bool = True
    """Whether people write such a thing."""


def as_written(symbols: Sequence[str], filler: str = "") -> Meaning:
    """Return the characters, with any minus in front, and a fraction as decimals."""
    kept = [(n, symbol) for n, symbol in enumerate(symbols) if symbol in CHARACTERS]
    unit, doubt, is_usual = None, None, True
    if len(kept) < len(symbols):
        unit = next((symbol for symbol in symbols if symbol in _UNITS), None)
        kept += [
            (n, c) for n, s in enumerate(symbols) if s in FRACTIONS for c in _decimals(s, kept)
        ]
        if ("(" in symbols) != (")" in symbols):
            doubt, is_usual = "a bracket is not closed", False
        elif symbols[-1] == MINUS or (symbols[-1] == ")" and "(" in symbols):
            kept = _negated(kept, symbols.index("(" if symbols[-1] == ")" else MINUS))
            doubt = _sign_doubt("".join(symbol for _, symbol in kept), symbols[-1], unit)
    text = "".join(symbol for _, symbol in kept)
    if filler == "-" and text[:1] != "-":
        doubt = _DASH_DOUBT
        if _CENTS.search(text):  # these leave nothing to fill
            text, kept = f"-{text}", _negated(kept, len(symbols) - 1)
    is_usual &= _is_number(text) or bool(_OTHER_USUAL.fullmatch(text))
    return Meaning(text, [n for n, _ in kept], unit, doubt, is_usual)


def as_digits(symbols: Sequence[str], decimal: DecimalMark | None) -> Meaning:
    """Pass over all but the digits, with a doubt if that changes the number."""
    written = as_written(symbols)
    has_decimals = _is_number(written.text) and _decimal_place(written.text, decimal) is not None
    doubt = None
    if has_decimals or written.text[:1] == "-":
        doubt = f"it looks like {written.text}, and format=digits leaves out signs and points"
    kept = [n for n, symbol in enumerate(symbols) if symbol in DIGITS]
    text = "".join(symbols[n] for n in kept)
    return Meaning(text, kept, written.unit, doubt, written.is_usual and not has_decimals)


def as_number(symbols: Sequence[str], filler: str, decimal: DecimalMark | None) -> Meaning:
    """Leave out the thousands marks."""
    text, sources, unit, doubt, is_usual = as_written(symbols, filler)
    place = _decimal_place(text, decimal)
    if not _is_number(text):
        doubt, is_usual = f"it looks like {text}, which is no number", False
    elif decimal and (shown := decimal_mark(text)) and shown != decimal:
        doubt = f"it looks like {text}, but the decimal mark is a {decimal}"
    elif not decimal and is_ambiguous(text) and not (_CLOSED.match(filler) or "'" in symbols):
        whole, fraction = re.split("[.,]", text)
        doubt = f"it may be {whole}{fraction} or {whole}.{fraction}; say which with decimal"
        # Measures such as 3.142 have three decimals more often than sums of money have.
        if len(whole.lstrip("-")) == 1 and "." in text and not fraction.endswith("0"):
            place = len(whole)
    kept = [n for n, character in enumerate(text) if character not in ".," or n == place]
    return Meaning(
        "".join(text[n] for n in kept), [sources[n] for n in kept], unit, doubt, is_usual
    )


def as_read(typed: str) -> str:
    """Return a text that a person typed as a reading would give it: plain, and without filler."""
    parts = (c if c in FRACTIONS else unicodedata.normalize("NFKC", c) for c in typed)
    return "".join("".join(parts).replace(MINUS, "-").split()).rstrip(FILLER)


def typed_symbols(text: str) -> list[str] | None:
    """Split a typed number into symbols. Return None if it has letters other than its unit."""
    symbols = _TYPED.findall(text)
    is_number = _IN_NUMBERS.issuperset(symbols) and not any(map(str.isalpha, symbols[:-1]))
    return symbols if is_number and not _NUMERALS.isdisjoint(symbols) else None


def is_ambiguous(text: str) -> bool:
    """Say whether its one mark could as well part thousands as decimals."""
    return bool(_GROUPED.fullmatch(text) and _DECIMAL.fullmatch(text))


def decimal_mark(text: str) -> DecimalMark | None:
    """Return the decimal mark of a writer who wrote this, if it shows."""
    if (last := _last_mark(text)) < 0 or is_ambiguous(text) or not _is_number(text):
        return None
    is_decimal = _decimal_place(text, None) is not None
    return "point" if (text[last] == ".") == is_decimal else "comma"


def agreed_mark(texts: Iterable[str]) -> DecimalMark | None:
    """Return the decimal mark that some of the texts show, unless others show the other."""
    marks = set(map(decimal_mark, texts)) - {None}
    return marks.pop() if len(marks) == 1 else None


def _last_mark(text: str) -> int:
    """Return where its last point or comma is, or −1."""
    return max(text.rfind("."), text.rfind(","))


def _is_number(text: str) -> bool:
    if text.lstrip("-").isdigit() or _DECIMAL.fullmatch(text) or _GROUPED.fullmatch(text):
        return True
    last = _last_mark(text)
    return bool(_GROUPED.fullmatch(text[:last]) and text[last + 1 :].isdigit())


def _decimal_place(text: str, decimal: DecimalMark | None) -> int | None:
    """Return where its decimal mark is. A mark that could part thousands is taken to do so."""
    if (last := _last_mark(text)) < 0:
        return None
    if not _GROUPED.fullmatch(text):
        return last
    if is_ambiguous(text):
        return last if decimal and text[last] == DECIMAL_MARKS[decimal] else None
    return last if text.count(text[last]) == 1 else None  # as in 1,234.567


def _decimals(fraction: str, whole: Sequence[tuple[int, str]]) -> str:
    return "0" * (not any(symbol in DIGITS for _, symbol in whole)) + "." + FRACTIONS[fraction]


def _negated(kept: list[tuple[int, str]], source: int) -> list[tuple[int, str]]:
    return kept if kept and kept[0][1] == "-" else [(source, "-"), *kept]


def _sign_doubt(text: str, sign: str, unit: str | None) -> str | None:
    """Accounts have cents or thousands. Elsewhere, brackets and dashes mean other things."""
    if unit or "." in text or "," in text:
        return None
    if sign == MINUS:
        return _DASH_DOUBT
    return "the brackets may mean a minus, or nothing" if len(text) <= len("-99") else None
