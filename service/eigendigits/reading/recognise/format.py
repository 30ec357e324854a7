"""The texts that a reading may be, as an automaton: any number, a format, or some candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import Any, Self, SupportsIndex

import numpy as np

from eigendigits.arrays import Array, Bools
from eigendigits.errors import BadValueError, LimitError
from eigendigits.numerics.ctc import NO_MOVE
from eigendigits.numerics.kernels import kernel
from eigendigits.reading.recognise.alphabet import (
    CHARACTERS,
    CURRENCIES,
    DIGITS,
    FRACTIONS,
    MARKS,
    MINUS,
    SYMBOLS,
    UNITS,
    numbers,
)
from eigendigits.reading.recognise.masks import (
    MAX_CHARACTERS,
    State,
    as_mask,
    date_fault,
    filled,
    text_states,
    written_states,
)
from eigendigits.reading.recognise.notation import (
    DecimalMark,
    Meaning,
    as_digits,
    as_number,
    as_written,
)

MAX_CANDIDATES = 100_000

_END = 0  # parts the candidates, once they are symbols
_FOREIGN = 255
_TO_SYMBOLS = bytes(
    SYMBOLS.index(chr(byte)) if chr(byte) in CHARACTERS else _FOREIGN if byte else _END
    for byte in range(256)
)
# Each format's states, and those in which a text may end.
_START: list[State] = [{"-": 1, ".,": 2, DIGITS: 3}, {".,": 2, DIGITS: 3}]
_FORMATS: dict[str | None, tuple[list[State], set[int]]] = {
    None: ([*_START, {DIGITS: 3}, {DIGITS: 3, MARKS: 2}], {3}),
    "digits": ([{DIGITS: 1}, {DIGITS: 1}], {1}),
    "number": ([*_START, {DIGITS: 4}, {DIGITS: 3, ".,": 2}, {DIGITS: 4}], {3, 4}),
}


@dataclass(frozen=True, eq=False)
class Format:
    name: str | None
    moves: Array = field(repr=False)
    """The next state, by state and symbol."""
    accepting: Bools = field(repr=False)
    is_listed: bool = False
    """Whether it takes only candidates."""
    decimal: DecimalMark | None = None
    needs_marks: bool = True
    """Whether a mask's marks must be written. A form may have them printed."""

    @classmethod
    def parse(cls, given: object) -> Self:
        name = None if given is None else str(given)
        return cls(name, *_texts(name))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """The default is known by its identity, which must outlast pickling."""
        return "ANY_FORMAT" if self is ANY_FORMAT else super().__reduce_ex__(protocol)

    @property
    def ignores_marks(self) -> bool:
        return self.name == "digits"

    @property
    def has_value(self) -> bool:
        return self.name == "number"

    @cached_property
    def mask(self) -> str:
        """Empty unless it is one, or a date."""
        return "" if self.name in _FORMATS else as_mask(str(self.name))

    @property
    def digit_count(self) -> int:
        """That of its mask."""
        return self.mask.count("9")

    @property
    def is_narrow(self) -> bool:
        """Whether it is a list or a mask, which says much about the text."""
        return self.is_listed or bool(self.mask)

    @property
    def spellings(self) -> tuple[Array, Bools]:
        """The automaton of what may be written for its texts."""
        if self.is_listed:
            return self.moves, self.accepting
        return _masked(str(self.name), self.needs_marks) if self.mask else _spellings(self.name)

    def completed(self, symbols: Sequence[str]) -> Meaning:
        """Return the text of a list or a mask for what is written."""
        if not self.mask:
            return Meaning("".join(symbols), range(len(symbols)))
        text, sources = filled(str(self.name), symbols)
        fault = date_fault(str(self.name), text)
        return Meaning(text, sources, doubt=fault, is_usual=not fault)

    def meaning(self, symbols: Sequence[str], filler: str) -> Meaning:
        if self.ignores_marks:
            return as_digits(symbols, self.decimal)
        if self.has_value:
            return as_number(symbols, filler, self.decimal)
        return as_written(symbols, filler)

    def key(self, text: str) -> str:
        """Return what is equal for texts that say the same: 1.5 and 1,5 have one value."""
        return text.replace(",", ".") if self.has_value else text.replace(" ", "")

    def among(self, candidates: Sequence[str]) -> Self:
        """Return the format that takes just these texts, which must fit this one."""
        if not candidates:
            raise BadValueError("candidates is empty; give the texts that the number can be")
        if len(candidates) > MAX_CANDIDATES:
            raise LimitError(
                f"there are more than {MAX_CANDIDATES:,} candidates, which is the limit"
            )
        if " " in self.mask:
            candidates = [c.replace(" ", "") if isinstance(c, str) else c for c in candidates]
        if (n := _first_unfit(symbols := _symbols(candidates), self.moves, self.accepting)) >= 0:
            raise BadValueError(f"the candidate {candidates[n][:50]!r} {self.fault(candidates[n])}")
        moves, accepting = _trie(symbols, self.moves.shape[1])
        return replace(self, moves=moves, accepting=accepting, is_listed=True)

    def fault(self, text: str) -> str | None:
        """Return why no reading in this format could be this text, or None if one could."""
        text = text.replace(" ", "") if " " in self.mask else text
        if foreign := text.strip(CHARACTERS):
            return f"has {foreign[0]!r}; a reading has only 0-9 {' '.join(MARKS)}"
        if len(text) > MAX_CHARACTERS:
            return f"is longer than {MAX_CHARACTERS} characters"
        if _first_unfit(_symbols([text]), self.moves, self.accepting) < 0:
            return None
        if self.name:
            return f"does not fit format={self.name}"
        return "is not a number: it must end in a digit, with one mark at a time between digits"


@lru_cache(64)
def _texts(name: str | None) -> tuple[Array, Bools]:
    if name in _FORMATS:
        return _automaton(*_FORMATS[name], 1 + len(CHARACTERS))
    states = text_states(str(name))
    return _automaton(states, {len(states) - 1}, 1 + len(CHARACTERS))


@lru_cache(64)
def _masked(name: str, needs_marks: bool) -> tuple[Array, Bools]:
    states = written_states(name, needs_marks)
    return _automaton(states, {len(states) - 1}, 1 + len(CHARACTERS))


@cache
def _spellings(name: str | None) -> tuple[Array, Bools]:
    """Signs and a currency, digits with marks between them, and then a fraction and a unit."""
    equals, sign, currency, both, mark, digit, fraction, unit, bracket, end = range(1, 11)
    marks = {None: MARKS + "'", "digits": MARKS + "'=", "number": ".,'"}[name]
    loose: State = {marks: mark} if name == "digits" else {}
    body: State = loose | {".,": mark, DIGITS: digit, "".join(FRACTIONS): fraction}
    start: State = body | {"-+(": sign, CURRENCIES: currency}
    closing: State = {")": bracket, MINUS: end}
    after: State = closing | {(*UNITS, *CURRENCIES): unit}
    states: list[State] = [
        start | {"=": equals},
        start,
        body | {CURRENCIES: both},
        body | {"-(": both},
        body,
        loose | {DIGITS: digit},
        after | {DIGITS: digit, marks: mark, "".join(FRACTIONS): fraction},
        after,
        closing,
        {} if name == "number" else {DIGITS: digit},  # as after the area code of a phone number
        {},
    ]
    return _automaton(states, {digit, fraction, unit, bracket, end}, len(SYMBOLS))


def _automaton(states: list[State], accepting: set[int], width: int) -> tuple[Array, Bools]:
    moves = np.full((len(states), width), NO_MOVE, np.int32)
    for state, choices in enumerate(states):
        for symbols, following in choices.items():
            moves[state, numbers(symbols)] = following
    return moves, np.isin(np.arange(len(states)), list(accepting))


ANY_FORMAT = Format.parse(None)


def _symbols(texts: Sequence[str]) -> Array:
    """Return the symbols of all texts in a row, with `_END` after each."""
    try:
        joined = "\0".join([*texts, ""]).encode("ascii", "replace")  # "?" is foreign too
    except TypeError:
        raise BadValueError("candidates must be strings, so that leading zeros stay") from None
    if joined.count(b"\0") > len(texts):
        return _symbols([text.replace("\0", "?") for text in texts])
    return np.frombuffer(joined.translate(_TO_SYMBOLS), np.uint8)


@kernel
def _first_unfit(symbols: Array, moves: Array, accepting: Bools) -> int:
    """Return which of the texts is the first that the automaton refuses, or −1."""
    text = state = length = 0
    for symbol in symbols:
        if symbol == _END and accepting[state]:
            text, state, length = text + 1, 0, 0
        elif symbol == _FOREIGN or moves[state, symbol] == NO_MOVE or length == MAX_CHARACTERS:
            return text
        else:
            state, length = moves[state, symbol], length + 1
    return -1


@kernel
def _trie(symbols: Array, width: int) -> tuple[Array, Bools]:
    """Return the automaton with a state for each prefix of the texts."""
    moves, accepting = np.empty((len(symbols), width), np.int32), np.zeros(len(symbols), np.bool_)
    for column in range(width):  # a row at a time, so that those not needed take no memory
        moves[0, column] = NO_MOVE
    state, count = 0, 1
    for symbol in symbols:
        if symbol == _END:
            accepting[state], state = True, 0
            continue
        if moves[state, symbol] == NO_MOVE:
            for column in range(width):
                moves[count, column] = NO_MOVE
            moves[state, symbol], count = count, count + 1
        state = moves[state, symbol]
    return moves[:count], accepting[:count]
