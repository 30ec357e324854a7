"""From a line's frames to its likeliest texts, and to where each character of one is."""

from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.numerics.ctc import BLANK, beam_search, posteriors
from eigendigits.reading.recognise.alphabet import (
    DIGIT_SYMBOLS,
    MARK_SYMBOLS,
    SYMBOLS,
    UNKNOWN_SYMBOL,
)
from eigendigits.reading.recognise.format import Format
from eigendigits.reading.recognise.recognizer import TINY, Frames

_BEAM, _LISTED_BEAM = 16, 64
_SURELY_EMPTY = 0.85  # the chance of no digit from which a line gets no text
_NO_CHANCE = 1e-30
_ALIGNED = 0.01  # the chance from which a frame counts towards a character
_SLASH, _SLASH_WEIGHT = SYMBOLS.index("/"), 0.1  # among digits alone, it is likelier a slanted 1
_CLOSING_SLASH_WEIGHT = 0.5  # after the last digit, it is as likely to be one
_RULED_OUT_WEIGHT = 0.02  # a caller who rules a text out is very likely right, but may not be
_SKIPPING_WEIGHT = 0.01  # a letter is passed over, but what might be a digit is read as one


class Hypothesis(NamedTuple):
    text: str
    probability: float


class Transcript(NamedTuple):
    frames: Frames
    hypotheses: list[Hypothesis]
    """The likeliest first. There are none if the line is too short for any text of the format."""
    empty: float
    """The chance that the line has no digit."""
    unknown: float
    """The chance that it has writing of another kind."""

    @property
    def best(self) -> Hypothesis:
        return self.hypotheses[0] if self.hypotheses else Hypothesis("", 0)

    @property
    def legibility(self) -> float:
        """Roughly the chance of its likeliest digits, whatever the format."""
        frames = self.frames.probabilities
        digits = frames[:, DIGIT_SYMBOLS]
        doubts = digits.sum(axis=1) - digits.max(axis=1) + frames[:, UNKNOWN_SYMBOL]
        return float((1 - doubts).prod()) * (1 - self.empty)

    @property
    def has_digits(self) -> bool:
        return self.empty < 1 / 2

    @property
    def may_have_digits(self) -> bool:
        return self.empty < _SURELY_EMPTY

    @property
    def has_other_writing(self) -> bool:
        return self.unknown > 1 / 2


def decode(frames: Frames, format: Format, count: int = 1) -> Transcript:
    """Search for the `count` likeliest texts. Marks after the last digit are filler, and free."""
    probabilities = _merged(frames.probabilities, format)
    silent = probabilities[:, BLANK] + probabilities[:, MARK_SYMBOLS].sum(axis=1)
    silent -= (1 - _CLOSING_SLASH_WEIGHT) * probabilities[:, _SLASH]
    tails = np.append(silent[::-1].cumprod()[::-1], 1)
    width = max(_LISTED_BEAM if format.is_listed else _BEAM, 2 * count)
    moves, accepting = format.moves, format.accepting
    parents, lasts, chances = beam_search(probabilities, tails, moves, accepting, width)

    # Bayes's rule, with less weight on the texts that the caller has ruled out.
    allowed = min(float(chances.sum()), 1)
    total = allowed + (1 - allowed) * (_RULED_OUT_WEIGHT if format.is_narrow else 1)
    hypotheses = []
    for prefix in np.argsort(-chances)[:count].tolist():
        text, chance = "", chances.item(prefix)
        while prefix:
            text, prefix = SYMBOLS[lasts[prefix]] + text, parents[prefix]
        if chance:
            hypotheses.append(Hypothesis(text, chance / total))
    no_digit = (1 - frames.probabilities[:, DIGIT_SYMBOLS].sum(axis=1)).prod()
    unknown = 1 - (1 - frames.probabilities[:, UNKNOWN_SYMBOL]).prod()
    return Transcript(frames, hypotheses, float(no_digit), float(unknown))


def place(frames: Frames, format: Format, text: str) -> tuple[Floats, Floats]:
    """Align a text with the frames, and return each character's probability and mean box."""
    probabilities = _merged(frames.probabilities, format)
    symbols = np.array([SYMBOLS.index(character) for character in text], np.int64)
    characters = 1 - probabilities[:, BLANK]
    probabilities[:, BLANK] += probabilities[:, MARK_SYMBOLS].sum(axis=1) / 2  # lets filler pass
    anywhere = np.array([(0, len(probabilities))] * len(text))
    shown = posteriors(probabilities, symbols, anywhere)[0][:, 1::2].T + TINY
    boxes = shown @ frames.boxes / shown.sum(axis=1, keepdims=True)
    # That a character is there at all, and that it is this one.
    own = shown * probabilities[:, symbols].T
    present = np.minimum((shown > _ALIGNED) @ characters, 1)
    chances = present * own.sum(axis=1) / (shown @ characters + _NO_CHANCE)
    return chances, boxes


def _merged(probabilities: Floats, format: Format) -> Floats:
    """Count as blanks the symbols that are passed over."""
    merged = probabilities[:, :UNKNOWN_SYMBOL].copy()
    merged[:, BLANK] += _SKIPPING_WEIGHT * probabilities[:, UNKNOWN_SYMBOL]
    if format.ignores_marks:
        merged[:, _SLASH] *= _SLASH_WEIGHT
        merged /= 1 - (1 - _SLASH_WEIGHT) * probabilities[:, _SLASH, None] + TINY
        merged[:, BLANK] += merged[:, MARK_SYMBOLS].sum(axis=1)
        merged[:, MARK_SYMBOLS] = 0
    return merged
