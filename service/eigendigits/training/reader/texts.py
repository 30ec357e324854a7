"""Random texts: numbers as people write them, and words, which are not numbers."""

import string
from typing import SupportsIndex

from numpy.random import Generator

from eigendigits.reading.recognise.alphabet import DIGITS

_FILLERS = (
    ".",
    ".",
    ".-",
    ".-",
    "-",
    "=",
    ".=",
    ",-",
    ",",
    "./",
    " -",
    ",=",
    "..",
    ".-",
    "-",
    " =",
)
_VOWELS, _CONSONANTS = "aaeeeiioouy", "bcddfghhjkllmmnnnpqrrrssstttvwxz"
_LIKE_DIGITS = set("OoDQIlijJZzSsbGgqByTtf()")
_AFFIXES = (
    "$",
    "#",
    "No",
    "Nr ",
    "A",
    "x",
    "kg",
    "cm",
    "m",
    "%",
    "+",
    "?",
    "R",
    "h",
    "K",
    "a",
    ":",
)


def number(rng: Generator) -> str:
    """Return a number, perhaps with spaces in it and filler after it."""
    forms = (_digit, _integer, _amount, _decimal, _date, _code)
    text = forms[rng.choice(len(forms), p=(0.13, 0.3, 0.25, 0.17, 0.09, 0.06))](rng)
    filler = 0.5 if len(text) > 4 and text[-4] == "." else 0.1
    return text + _pick(rng, _FILLERS) * (rng.random() < filler)


def word(rng: Generator) -> str:
    """Return a word that no one would take for a number, or a number with letters beside it."""
    if rng.random() < 0.17:
        digits, affix = _digits(rng, rng.integers(1, 5)), _pick(rng, _AFFIXES)
        return _pick(rng, (affix + digits, digits + affix, digits + affix + _digit(rng)))
    while True:
        letters = [
            _pick(rng, (_VOWELS, _CONSONANTS)[(n + (rng.random() < 0.3)) % 2]) for n in range(9)
        ]
        text = "".join(letters[(start := rng.integers(2)) : start + rng.integers(1, 9)])
        text = _pick(rng, (text, text, text.title(), text.title(), text.upper()))
        if len(text) == 1:
            text = _pick(rng, string.ascii_letters + "?*+#&")
        if not _LIKE_DIGITS.issuperset(text):
            return text


def _pick(rng: Generator, choices: tuple[str, ...] | str) -> str:
    return choices[int(rng.random() * len(choices))]


def _digits(rng: Generator, count: SupportsIndex) -> str:
    text = ""
    for _ in range(count):  # a repeat is what decoding most easily gets wrong
        text += text[-1] if text and rng.random() < 0.1 else _pick(rng, DIGITS)
    return text


def _digit(rng: Generator) -> str:
    return _pick(rng, DIGITS)


def _integer(rng: Generator) -> str:
    return "-" * (rng.random() < 0.08) + _digits(rng, rng.choice([2, 2, 2, 3, 3, 4, 4, 5, 6, 8]))


def _amount(rng: Generator) -> str:
    length = rng.integers(4, 8)
    digits = _digits(rng, length if rng.random() < 0.6 else rng.integers(1, 4)).ljust(length, "0")
    return (
        f"{int('1' + digits):,}"[1:]
        .lstrip(",")
        .replace(",", _pick(rng, (".", ".", ".", ",", " ", "")))
    )


def _decimal(rng: Generator) -> str:
    whole = _digits(rng, rng.choice([0, 1, 1, 1, 1, 2, 2, 2, 3, 4]))
    point = _pick(rng, "..," if whole else ".")
    return "-" * (rng.random() < 0.45) + whole + point + _digits(rng, rng.integers(1, 4))


def _date(rng: Generator) -> str:
    lengths = (rng.integers(1, 3), rng.integers(1, 3), rng.choice([2, 4]))[: rng.integers(2, 4)]
    return _pick(rng, "///.-").join(_digits(rng, length) for length in lengths)


def _code(rng: Generator) -> str:
    return _pick(rng, "--- /").join(
        _digits(rng, rng.integers(1, 4)) for _ in range(rng.integers(2, 4))
    )
