"""Scores each frame of a strip: which symbol is there, if any, and how far it extends."""

from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
from PIL import Image
from pydantic import Field, model_validator

from eigendigits.arrays import Floats, Ints
from eigendigits.numerics.ctc import BLANK
from eigendigits.reading.lines import Line, Strip, StripSize, cut_strip, line_height
from eigendigits.reading.recognise.alphabet import (
    DIGIT_SYMBOLS,
    DIGITS,
    FILLER,
    FILLER_SYMBOLS,
    SYMBOLS,
    UNKNOWN,
    UNKNOWN_SYMBOL,
    numbers,
)
from eigendigits.reading.recognise.network import Network

TINY = 1e-12
"""A probability that keeps a sum or a product from being 0."""

_LEAST_LOGIT = -30  # below the frame's best; it leaves every text some chance
_SIDES = 4  # of a box
_SHOWN = 0.3  # of the best frame's chance of a digit: frames from there on show one


class Frames(NamedTuple):
    probabilities: Floats
    """(frames, symbols)."""
    boxes: Floats
    """(frames, 4): the box of the character at each frame, in the picture."""

    @property
    def spelled(self) -> list[str]:
        """What the likeliest path spells."""
        path = self.probabilities.argmax(axis=1).tolist()
        return [SYMBOLS[symbol] for symbol, _ in groupby(path) if symbol != BLANK]

    @property
    def character_count(self) -> int:
        """Without filler."""
        return len("".join(self.spelled).rstrip(FILLER))

    def fitted(self, line: Line) -> Line:
        """Return the line with the level and height of the digits that were found on it."""
        weights = self.probabilities[:, DIGIT_SYMBOLS].sum(axis=1)
        weights /= weights.sum()
        left, top, right, bottom = self.boxes.T
        heights = bottom - top
        tallest = heights[weights > _SHOWN * weights.max()].max()
        height = line_height(float(weights @ heights), tallest)
        drop = weights @ ((top + bottom) / 2 - np.interp((left + right) / 2, line.x, line.y))
        return line._replace(y=line.y + drop, height=max(height, line.height / 2))

    def one_symbol(self) -> Floats:
        """Return the chance of each symbol being all that is there. Specks by a digit are free."""
        silent = np.repeat(self.probabilities[:, BLANK, None], len(SYMBOLS), axis=1)
        silent[:, DIGIT_SYMBOLS] += self.probabilities[:, FILLER_SYMBOLS].sum(axis=1, keepdims=True)
        before, (during, after) = np.ones(len(SYMBOLS)), np.zeros((2, len(SYMBOLS)))
        for shown, quiet in zip(self.probabilities, silent, strict=True):
            after = (during + after) * quiet
            before, during = before * quiet, (before + during) * shown
        chances: Floats = during + after
        chances[BLANK] = before[BLANK]
        # The rest is two characters or more: a correction, or one digit that looks like two.
        chances[UNKNOWN_SYMBOL] += max(1 - chances.sum(), 0) / 2
        return chances / float(chances.sum()) + TINY


class Recognizer(Network):
    """Its outputs are a logit for the blank and for each symbol, and then the extents."""

    name = "recognizer"
    inputs = 1

    alphabet: tuple[str, ...] = tuple(DIGITS + ".,-/" + UNKNOWN)
    strip: StripSize = StripSize.model_validate({})
    second_view: float | None = Field(None, ge=0.5, le=2)
    """If given, a doubtful line is read again as if it were so many times as tall."""

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        known, given = set(SYMBOLS[1:]), set(self.alphabet)
        if not {*DIGITS, UNKNOWN} <= given <= known or len(given) < len(self.alphabet):
            others = " ".join(SYMBOLS[DIGIT_SYMBOLS.stop : UNKNOWN_SYMBOL])
            raise ValueError(f"the alphabet must have 0-9 and ?, and may have {others}, each once")
        if self.extents.stop > self.outputs:
            raise ValueError(f"outputs is {self.outputs}; the alphabet needs {self.extents.stop}")
        if self.stride[0] < self.strip.height:
            raise ValueError(
                f"the strides down multiply to {self.stride[0]}; they must reach the strip's "
                f"height, {self.strip.height}"
            )
        return self

    @property
    def logits(self) -> slice:
        return slice(1 + len(self.alphabet))

    @property
    def extents(self) -> slice:
        """They lead from the centre line to a box's four sides, in digit heights."""
        return slice(self.logits.stop, self.logits.stop + _SIDES)

    @cached_property
    def columns(self) -> Ints:
        """Where each logit's symbol is among all symbols."""
        return np.array([BLANK, *numbers(self.alphabet)])

    def score(self, picture: Image.Image, line: Line) -> Frames:
        (outputs,) = self.run((strip := cut_strip(picture, line, self.strip)).ink)
        boxes = self.anchors(strip, len(outputs)) + outputs[:, self.extents] * line.height
        return Frames(self.probabilities(outputs), boxes)

    def probabilities(self, outputs: Floats) -> Floats:
        """Return those of all symbols. One that is not in its alphabet has next to none."""
        logits = outputs[:, self.logits]
        shares = np.full((len(outputs), len(SYMBOLS)), np.exp(_LEAST_LOGIT))
        shares[:, self.columns] = np.exp(
            np.maximum(logits - logits.max(axis=1, keepdims=True), _LEAST_LOGIT), dtype=float
        )
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def anchors(self, strip: Strip, count: int) -> Floats:
        """Return the middle of each frame in the picture, as a box of no size."""
        x = strip.left + np.arange(0.5, count) * (self.stride[1] * strip.column_width)
        y = np.interp(x, strip.line.x, strip.line.y)
        return np.array([x, y, x, y]).T
