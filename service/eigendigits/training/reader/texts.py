"""Random texts: numbers as people write them, and words, which are not numbers."""

import string
from collections.abc import Mapping, Sequence
from typing import SupportsIndex, TypeVar

from numpy.random import Generator

from eigendigits.reading.recognise.alphabet import DIGITS, UNITS

Choice = TypeVar("Choice")

_FILLERS = ".|.|.|.-|.-|.-|-|-|=|=|.=|.=|,-|,|./| -|,=|..| =|:|. -|:-".split("|")  # noqa: SIM905
_VOWELS, _CONSONANTS = "aaeeeiioouy", "bcddfghhjkllmmnnnpqrrrssstttvwxz"
_LIKE_DIGITS = set("OoDQIlijJZzSsbGgqByTtf")
_AFFIXES = "#|No|No. |Nr |A|x|?|R|K|a|e|E|N|P|Day | pcs| kr|EUR | USD|Fr. |Rs ".split("|")  # noqa: SIM905
_PRINTED_INITIALS = "QQQBDSGZTABCEFHJKMNPRUVWY"


def pick(rng: Generator, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.random() * len(choices))]


def weighted(rng: Generator, weights: Mapping[Choice, float]) -> Choice:
    left = rng.random() * sum(weights.values())
    return next(choice for choice, weight in weights.items() if (left := left - weight) <= 0)


def number(rng: Generator) -> str:
    """Return a number, perhaps with signs round it, spaces in it and filler after it."""
    return weighted(rng, _FORMS)(rng)


def quantity(rng: Generator) -> str:
    """Return a plain number, such as one that a unit or a ring goes with."""
    return _decimal(rng) if rng.random() < 0.3 else digits(rng, pick(rng, (1, 1, 2, 2, 2, 3, 3)))


def unit(rng: Generator) -> str:
    return pick(rng, (*UNITS, "%", "%", "%", "%", "%", "g", "g", "g", "kg", "ml", "€", "€", "$"))


def word(rng: Generator) -> str:
    """Return a word that no one would take for a number."""
    while True:
        letters = [
            pick(rng, (_VOWELS, _CONSONANTS)[(n + (rng.random() < 0.3)) % 2]) for n in range(9)
        ]
        text = "".join(letters[(start := rng.integers(2)) : start + rng.integers(1, 8)])
        text = pick(rng, (text, text, text.title(), text.title(), text.upper()))
        if len(text) == 1:
            text = pick(rng, string.ascii_letters + "*#&")
        if not _LIKE_DIGITS.issuperset(text):
            return text


def label(rng: Generator, printed: bool) -> str:
    """Return a number with letters beside it. Only in print does a Q differ from a 9."""
    some, affix = digits(rng, rng.integers(1, 4)), pick(rng, _AFFIXES)
    if printed and rng.random() < 0.6:
        return pick(rng, _PRINTED_INITIALS) + some
    return pick(rng, (affix + some, affix + some, some + affix, some + affix + digit(rng))).strip()


def digits(rng: Generator, count: SupportsIndex, among: str = DIGITS) -> str:
    text = ""
    for _ in range(count):  # a repeat is what decoding most easily gets wrong
        text += text[-1] if text and rng.random() < 0.1 else pick(rng, among)
    return text


def digit(rng: Generator) -> str:
    return pick(rng, DIGITS)


def amount(rng: Generator) -> str:
    """Return a whole sum of money, as on a cheque."""
    return _thousands(rng, pick(rng, (".", ".", ".", ".", ",", " ", "", ""))) + _filler(rng, 0.5)


def _filler(rng: Generator, chance: float) -> str:
    return pick(rng, _FILLERS) * (rng.random() < chance)


def _thousands(rng: Generator, mark: str) -> str:
    length = pick(rng, (4, 4, 5, 5, 5, 6, 6, 7))
    rest = digits(rng, length - 1 if rng.random() < 0.6 else rng.integers(3))
    return f"{int((pick(rng, '1' + DIGITS[1:]) + rest).ljust(length, '0')):,}".replace(",", mark)


def _integer(rng: Generator) -> str:
    return digits(rng, pick(rng, (2, 2, 2, 3, 3, 4, 4, 5, 6, 8))) + _filler(rng, 0.1)


def _spaced(rng: Generator) -> str:
    first, second = (digits(rng, pick(rng, (1, 1, 2)), DIGITS + "111") for _ in range(2))
    return first + " " * rng.integers(1, 5) + second


def _decimal(rng: Generator) -> str:
    whole = digits(rng, pick(rng, (0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 4)))
    return (
        whole + pick(rng, "..," if whole else ".") + digits(rng, pick(rng, (1, 1, 2, 2, 2, 3, 4)))
    )


def _money(rng: Generator) -> str:
    marks = pick(rng, (",.", ",.", ",.", ".,", ".,", "'.", " ,"))
    thousands, point = marks[0], marks[1]
    whole = _thousands(rng, thousands) if rng.random() < 0.6 else digits(rng, rng.integers(1, 4))
    return whole + (point + digits(rng, 2)) * (rng.random() < 0.75)


def signed(rng: Generator) -> str:
    plain = _money(rng) if rng.random() < 0.25 else quantity(rng)
    return weighted(rng, _SIGNED).format(plain)


def _price(rng: Generator) -> str:
    price = pick(rng, "$$$$€€€££¥") + " " * (rng.random() < 0.25)
    price += _money(rng) if rng.random() < 0.4 else quantity(rng)
    return pick(rng, ("{}",) * 8 + ("-{}", "({})", "{}.-")).format(price)


def _date(rng: Generator) -> str:
    lengths = (rng.integers(1, 3), rng.integers(1, 3), pick(rng, (2, 4)))
    return pick(rng, "///.-").join(digits(rng, length) for length in lengths)


def _score(rng: Generator) -> str:
    most = pick(rng, (5, 10, 10, 10, 20, 20, 100, *rng.integers(2, 100, 5).tolist()))
    return f"{rng.integers(most + 1)}/{most}"


def _time(rng: Generator) -> str:
    hours = f"{rng.integers(25):0{rng.integers(1, 3)}}"
    return hours + "".join(f":{digits(rng, 2)}" for _ in range(pick(rng, (1, 1, 1, 1, 2))))


def _fraction(rng: Generator) -> str:
    return digits(rng, pick(rng, (0, 1, 1, 1, 1, 2, 2))) + pick(rng, "½½½½¼¾")


def _code(rng: Generator) -> str:
    groups = [digits(rng, rng.integers(1, 4)) for _ in range(rng.integers(2, 4))]
    if rng.random() < 0.12:
        return f"({groups[0]}) " + "-".join(groups[1:])
    return pick(rng, "--- /").join(groups)


_SIGNED = {"-{}": 9, "+{}": 1.5, "={}": 1.2, "= {}": 0.5, "({})": 3.5, "{}-": 2.5}
_FORMS = {
    digit: 11,
    _integer: 20,
    amount: 25,
    _decimal: 8,
    _money: 3.5,
    signed: 12,
    _price: 4.5,
    _date: 3,
    _score: 3.5,
    _time: 3,
    _fraction: 2.5,
    _code: 2,
    _spaced: 2.5,
}
