"""Scores each frame of a strip: which character is there, if any, and how far it extends."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.reading.alphabet import MARKS, SYMBOLS
from eigendigits.reading.lines import Strip
from eigendigits.reading.network import Network

LOGITS, EXTENTS = slice(len(SYMBOLS)), slice(len(SYMBOLS), len(SYMBOLS) + 4)
"""The outputs. Extents lead from the centre line to a box's four sides, in digit heights."""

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


class Recognizer(Network):
    name = "recognizer"
    inputs = 1

    def score(self, strip: Strip) -> Frames:
        (outputs,) = self.run(strip.ink)
        boxes = self.anchors(strip, len(outputs)) + outputs[:, EXTENTS] * strip.line.height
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
