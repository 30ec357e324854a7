"""The texts that a reading may be, as an automaton: any number, a format, or some candidates."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Array, Bools
from eigendigits.errors import BadValueError, LimitError
from eigendigits.numerics.ctc import NO_MOVE
from eigendigits.numerics.kernels import kernel
from eigendigits.reading.alphabet import CHARACTERS, DIGITS, MARKS, SYMBOLS

MAX_CHARACTERS = 40
MAX_CANDIDATES = 100_000

_END = 0  # parts the candidates, once they are symbols
_FOREIGN = 255
_TO_SYMBOLS = bytes(
    SYMBOLS.index(chr(byte)) if chr(byte) in CHARACTERS else _FOREIGN if byte else _END
    for byte in range(256)
)
# For each state, the characters that it takes and the states to which they lead; then the ends.
_START = [{"-": 1, ".,": 2, DIGITS: 3}, {".,": 2, DIGITS: 3}]
_FORMATS: dict[str | None, tuple[list[dict[str, int]], set[int]]] = {
    None: ([*_START, {DIGITS: 3}, {DIGITS: 3, MARKS: 2}], {3}),
    "digits": ([{DIGITS: 1}, {DIGITS: 1}], {1}),
    "number": ([*_START, {DIGITS: 4}, {DIGITS: 3, ".,": 2}, {DIGITS: 4}], {3, 4}),
}


class Grammar(NamedTuple):
    moves: Array
    """The next state, by state and symbol."""
    accepting: Bools
    format: str | None
    listed: bool = False
    """Whether it takes only candidates."""

    @property
    def is_narrow(self) -> bool:
        """Whether it is a list or a mask, which says much about the text."""
        return self.listed or self.format not in _FORMATS


def grammar(format: str | None = None, candidates: Sequence[str] | None = None) -> Grammar:
    """Check a format and candidates, and return the grammar of the texts that fit both."""
    allowed = _format(format)
    if candidates is None:
        return allowed
    if isinstance(candidates, str):
        candidates = candidates.split()
    if not len(candidates):
        raise BadValueError("candidates is empty; give the texts that the number can be")
    if len(candidates) > MAX_CANDIDATES:
        raise LimitError(f"there are more than {MAX_CANDIDATES:,} candidates, which is the limit")
    symbols = _symbols(candidates)
    if (fault := _first_unfit(symbols, allowed.moves, allowed.accepting)) >= 0:
        unfit = candidates[fault]
        raise BadValueError(f"the candidate {unfit[:50]!r} {check_text(unfit, format)}")
    return Grammar(*_trie(symbols, allowed.moves.shape[1]), format, listed=True)


def as_read(typed: str) -> str:
    """Return a text that a person typed as a reading would give it: plain, and without filler."""
    plain = unicodedata.normalize("NFKC", typed).replace("\N{MINUS SIGN}", "-")
    return "".join(plain.split()).rstrip(MARKS + "=")


def check_text(text: str, format: str | None) -> str | None:
    """Return why no reading in this format could be this text, or None if one could."""
    if foreign := text.strip(CHARACTERS):
        return f"has {foreign[0]!r}; a reader knows only 0-9 {' '.join(MARKS)}"
    if len(text) > MAX_CHARACTERS:
        return f"is longer than {MAX_CHARACTERS} characters"
    allowed = _format(format)
    if _first_unfit(_symbols([text]), allowed.moves, allowed.accepting) < 0:
        return None
    if format:
        return f"does not fit format={format}"
    return "is not a number: it must end in a digit, with one mark at a time between digits"


def _symbols(texts: Sequence[str]) -> Array:
    """Return the symbols of all texts in a row, with `_END` after each."""
    try:
        joined = "\0".join([*texts, ""]).encode("ascii", "replace")  # "?" is foreign too
    except TypeError:
        raise BadValueError("candidates must be strings, so that leading zeros stay") from None
    if joined.count(b"\0") > len(texts):
        return _symbols([text.replace("\0", "?") for text in texts])
    return np.frombuffer(joined.translate(_TO_SYMBOLS), np.uint8)


@lru_cache(maxsize=64)
def _format(format: str | None) -> Grammar:
    states, accepting = _FORMATS[format] if format in _FORMATS else _mask(str(format))
    moves = np.full((len(states), 1 + len(CHARACTERS)), NO_MOVE, np.int32)
    for state, choices in enumerate(states):
        for characters, following in choices.items():
            moves[state, [SYMBOLS.index(character) for character in characters]] = following
    return Grammar(moves, np.isin(np.arange(len(states)), list(accepting)), format)


def _mask(mask: str) -> tuple[list[dict[str, int]], set[int]]:
    if not mask.endswith("9") or mask.strip("9" + MARKS) or len(mask) > MAX_CHARACTERS:
        raise BadValueError(
            f"format is {mask[:50]!r}; expected digits, number, or a mask such as 99/99/9999: "
            f"up to {MAX_CHARACTERS} of 9 (any digit) and {' '.join(MARKS)}, ending in 9"
        )
    return [{DIGITS if c == "9" else c: n + 1} for n, c in enumerate(mask)] + [{}], {len(mask)}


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
