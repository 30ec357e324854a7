"""Scores each frame of a strip: which character is there, if any, and how far it extends."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigendigits.arrays import Floats
from eigendigits.numerics.ctc import BLANK
from eigendigits.reading.lines import Line, Strip, cut_strip
from eigendigits.reading.recognise.alphabet import (
    DIGIT_SYMBOLS,
    MARK_SYMBOLS,
    MARKS,
    SYMBOLS,
    UNKNOWN_SYMBOL,
)
from eigendigits.reading.recognise.network import Network

LOGITS, EXTENTS = slice(len(SYMBOLS)), slice(len(SYMBOLS), len(SYMBOLS) + 4)
"""The outputs. Extents lead from the centre line to a box's four sides, in digit heights."""

TINY = 1e-12
"""A probability that keeps a sum or a product from being 0."""

_LEAST_LOGIT = -30  # below the frame's best; it leaves every text some chance


class Frames(NamedTuple):
    probabilities: Floats
    """(frames, symbols)."""
    boxes: Floats
    """(frames, 4): the box of the character at each frame, in the picture."""

    @property
    def character_count(self) -> int:
        """That of the likeliest path, up to its last digit."""
        path = self.probabilities.argmax(axis=1)
        spelled = "".join(SYMBOLS[symbol] for symbol, _ in groupby(path.tolist()))
        return len(spelled.replace(" ", "").rstrip(MARKS))

    def one_symbol(self) -> Floats:
        """Return the chance of each symbol being all that is there. Specks by a digit are free."""
        silent = np.repeat(self.probabilities[:, BLANK, None], len(SYMBOLS), axis=1)
        silent[:, DIGIT_SYMBOLS] += self.probabilities[:, MARK_SYMBOLS].sum(axis=1, keepdims=True)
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
    name = "recognizer"
    inputs = 1

    def score(self, picture: Image.Image, line: Line) -> Frames:
        (outputs,) = self.run((strip := cut_strip(picture, line)).ink)
        boxes = self.anchors(strip, len(outputs)) + outputs[:, EXTENTS] * line.height
        return Frames(softmax(outputs[:, LOGITS]), boxes)

    def anchors(self, strip: Strip, count: int) -> Floats:
        """Return the middle of each frame in the picture, as a box of no size."""
        x = strip.left + np.arange(0.5, count) * (self.stride[1] * strip.column_width)
        y = np.interp(x, strip.line.x, strip.line.y)
        return np.array([x, y, x, y]).T


def softmax(logits: Floats) -> Floats:
    shares = np.exp(
        np.maximum(logits - logits.max(axis=1, keepdims=True), _LEAST_LOGIT), dtype=float
    )
    probabilities: Floats = shares / shares.sum(axis=1, keepdims=True)
    return probabilities
