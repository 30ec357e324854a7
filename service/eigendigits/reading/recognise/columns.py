"""What the other cells of a column say about how a number in it is written."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from eigendigits.arrays import Bools
from eigendigits.reading.recognise.decoding import Transcript
from eigendigits.reading.recognise.notation import (
    DecimalMark,
    agreed_mark,
    as_written,
    is_ambiguous,
)

_PLAIN = 0.9  # the probability from which a cell's marks say how its neighbours' are meant
_FEWEST, _MOST = 5, 0.7  # numbers that show a column's pattern, and their share of all in it
_ODD_WEIGHT = 0.12  # the prior for a text of another pattern
_HEADING_WORDS = 1 / 3  # the least share of the written cells in a row of headings
_CODE = 5  # digits, from which their count is part of a pattern


def decimal_marks(table: list[Transcript | None], columns: int) -> list[DecimalMark | None]:
    """Return, for each cell whose mark is ambiguous, the one that its neighbours agree on."""
    written = [as_written(cell.best.symbols).text if cell else "" for cell in table]
    plain = [
        text if cell and cell.best.probability > _PLAIN and not cell.has_other_writing else ""
        for cell, text in zip(table, written, strict=True)
    ]
    overall = agreed_mark(plain)
    marks = [agreed_mark(plain[column::columns]) or overall for column in range(columns)]
    return [marks[n % columns] if is_ambiguous(text) else None for n, text in enumerate(written)]


def with_patterns(column: Sequence[Transcript | None]) -> list[Transcript | None]:
    """Favour the texts that are written as most in the column are, such as with two decimals."""
    numbers = [read.best.text for read in column if read and read.is_number]
    for is_exact in True, False:
        for usual, count in Counter(_pattern(text, is_exact) for text in numbers).most_common(1):
            if count >= max(_FEWEST, _MOST * len(numbers)):
                return [read and _favouring(read, usual, is_exact) for read in column]
    return list(column)


def _pattern(text: str, is_exact: bool) -> str:
    """Return what follows the whole part, with 9 for each digit; and a code's length, if exact."""
    nines = re.sub(r"\d", "9", text.lstrip("-"))
    return nines if is_exact and len(nines) >= _CODE and nines.isdigit() else nines.lstrip("9")


def _favouring(read: Transcript, usual: str, is_exact: bool) -> Transcript:
    """Bayes's rule. The texts that were not ranked are taken to be like the likeliest."""
    ranked = read.hypotheses
    weights = [1 if _pattern(one.text, is_exact) == usual else _ODD_WEIGHT for one in ranked]
    chances = [weight * one.probability for weight, one in zip(weights, ranked, strict=True)]
    if not any(chances):
        return read
    rest = max(1 - sum(one.probability for one in ranked), 0)
    total = sum(chances) + rest * weights[chances.index(max(chances))]
    weighted = (one._replace(probability=p / total) for one, p in zip(ranked, chances, strict=True))
    return read._replace(hypotheses=sorted(weighted, key=lambda one: -one.probability))


def among_words(table: Sequence[Transcript | None], columns: int) -> Bools:
    """Say which cells are headings, or in a column that has more words and marks than numbers."""
    words, numbers = _kinds(table, columns)
    is_word = words[1:].sum(axis=0) > np.maximum(numbers[1:].sum(axis=0), 1)
    cells = np.tile(is_word, (len(words), 1))
    cells[0] |= has_headings(table, columns)
    return cells.ravel()


def has_headings(table: Sequence[Transcript | None], columns: int) -> bool:
    """Say whether the first row has words, and one of them over a column of numbers."""
    words, numbers = _kinds(table, columns)
    is_numeric = numbers[1:].sum(axis=0) >= words[1:].sum(axis=0)
    has_words = words[0].sum() >= _HEADING_WORDS * (words[0] | numbers[0]).sum()
    return bool(has_words and (words[0] & is_numeric).any())


def _kinds(table: Sequence[Transcript | None], columns: int) -> tuple[Bools, Bools]:
    """Return which cells hold words or marks, and which numbers. Only 1s may be a tally."""
    words = [bool(read and read.has_other_writing) for read in table]
    numbers = [bool(read and read.is_number and read.best.text.strip("1")) for read in table]
    return np.reshape(words, (-1, columns)), np.reshape(numbers, (-1, columns))
