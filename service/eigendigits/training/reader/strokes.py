"""A line of writing as pen strokes, in units of its digits' height."""

from typing import NamedTuple, Self

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.training.reader import glyphs


class PenStrokes(NamedTuple):
    strokes: Floats
    """A row a segment: x₀, y₀, x₁, y₁, radius and darkness. The centre line is near y = 0."""
    symbols: tuple[str, ...]
    """One for each box, filler included."""
    boxes: Floats

    @property
    def bounds(self) -> Floats:
        """Those of all its ink, which may be more than its characters."""
        outline: Floats = glyphs.bounds(self.strokes) + self.strokes[0, 4] * np.array(
            [-1, -1, 1, 1]
        )
        return outline

    @property
    def pen(self) -> float:
        return float(np.median(self.strokes[:, 4]))

    def moved(self, x: float, y: float) -> Self:
        shift = np.array([x, y, x, y, 0, 0])
        return self._replace(strokes=self.strokes + shift, boxes=self.boxes + shift[:4])

    def scaled(self, across: float, down: float, pen: float = 1) -> Self:
        """Negative factors mirror it."""
        factors = np.array([across, down, across, down, pen, 1])
        boxes = np.sort((self.boxes * factors[:4]).reshape(-1, 2, 2), axis=1).reshape(-1, 4)
        return self._replace(strokes=self.strokes * factors, boxes=boxes)

    def followed_by(self, other: Self, gap: float) -> Self:
        strokes, symbols, boxes = other.moved(self.bounds[2] + gap - other.bounds[0], 0)
        return type(self)(
            np.vstack([self.strokes, strokes]),
            self.symbols + symbols,
            np.vstack([self.boxes, boxes]),
        )

    def with_strokes(self, *more: Floats) -> Self:
        return self._replace(strokes=np.vstack([self.strokes, *more]))

    def as_one(self, symbol: str) -> Self:
        return self._replace(symbols=(symbol,), boxes=self.bounds[None])

    def each_as(self, symbol: str) -> Self:
        return self._replace(symbols=(symbol,) * len(self.symbols))


def polyline(points: Floats, radius: float, darkness: float = 1) -> Floats:
    strokes = np.empty((len(points) - 1, 6))
    strokes[:, :2], strokes[:, 2:4], strokes[:, 4:] = points[:-1], points[1:], (radius, darkness)
    return strokes


def dashed(line: Floats, period: float, share: float) -> Floats:
    """Keep a share of each period of a straight stroke. With none, dots are left."""
    start, way = line[0, :2], line[0, 2:4] - line[0, :2]
    steps = np.arange(0, 1, step := period / np.hypot(*way))[:, None]
    pens = np.tile(line[0, 4:], (len(steps), 1))
    return np.hstack([start + steps * way, start + (steps + share * step) * way, pens])
