"""Pen input: the points of each stroke, as a tablet gives them, and the picture that they make."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from eigendigits.arrays import Floats, Pixels
from eigendigits.errors import BadValueError, LimitError
from eigendigits.numerics.strokes import draw

MAX_STROKES, MAX_POINTS, MAX_VALUES = 2000, 50_000, 8
"""The last is for one point: x, y, and such things as time and pressure."""
MAX_LENGTH = 2000
"""Of all strokes together, in heights of a line of writing."""

_USAGE = "expected [[[x, y], …], …]: a list of strokes, each a list of points"
_FARTHEST, _LEAST_HEIGHT = 1e15, 1e-100  # less than that is a dot
_HEIGHT = 48  # pixels at which a line of writing is drawn
_PEN, _MARGIN = 0.09, 1  # in heights of a line; a 1 nearer to the edge passes for the side of a box
_LONGEST = 30  # in heights of a line, as 40 characters are; what is flatter is drawn smaller
_PIECE = 8  # pixels of a stroke that are drawn at a time, so that the work goes by its length


@dataclass(frozen=True, eq=False)
class Strokes:
    """It is drawn at one size and with one pen, whatever its own scale and place."""

    segments: Floats
    """A row each: x₀, y₀, x₁, y₁, in pixels of the drawing."""
    size: tuple[int, int]
    """The drawing's width and height."""
    scale: float = 1
    """How many of the caller's units make a pixel."""
    origin: tuple[float, float] = (0, 0)
    """Where the drawing begins, in pixels from the caller's (0, 0)."""

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Take {"strokes": [[[x, y], …], …]}."""
        if list(given) != ["strokes"]:
            raise BadValueError('is a mapping, but not {"strokes": [[[x, y], …], …]}')
        if not (strokes := _points(given["strokes"])):
            return cls(np.empty((0, 4)), (_HEIGHT, _HEIGHT))
        # Each point is joined to the one before it, and the first to itself: that makes a dot.
        ends = np.concatenate(strokes)
        starts = np.concatenate([part for s in strokes for part in (s[:1], s[:-1])])
        low, extent = ends.min(axis=0), np.ptp(ends, axis=0)
        height = max(_line_height(strokes), float(extent.max()) / _LONGEST)
        height = height if height > _LEAST_HEIGHT else 1
        if np.hypot(*(ends - starts).T).sum() > MAX_LENGTH * height:
            raise LimitError(f"has strokes more than {MAX_LENGTH:,} times as long as it is tall")

        def in_pixels(offsets: Floats) -> Floats:
            """Rounded, so that no trace is left of the arithmetic."""
            return np.round(offsets / height * _HEIGHT, 4)

        margin, scale = _MARGIN * _HEIGHT, height / _HEIGHT
        segments = in_pixels(np.hstack([starts - low, ends - low])) + margin
        columns, rows = np.ceil(in_pixels(extent) + 2 * margin).astype(int).tolist()
        return cls(segments, (columns, rows), scale, tuple((low / scale - margin).tolist()))

    def draw(self) -> Pixels:
        """Return it as black ink on white."""
        starts, steps = self.segments[:, :2], self.segments[:, 2:] - self.segments[:, :2]
        counts = (np.hypot(*steps.T) // _PIECE).astype(int) + 1
        places = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        steps = (steps / counts[:, None]).repeat(counts, axis=0)
        starts = starts.repeat(counts, axis=0) + places[:, None] * steps
        pens = np.tile([_PEN * _HEIGHT / 2, 1], (len(steps), 1))
        ink = draw(np.hstack([starts, starts + steps, pens]), *self.size[::-1])
        return np.asarray(np.rint(255 - 255 * ink), np.uint8)


def _points(strokes: Any) -> list[Floats]:
    """Return x and y for each stroke that has any."""
    if not (_is_list(strokes) and all(map(_is_list, strokes[: MAX_STROKES + 1]))):
        raise BadValueError(f"has no list of strokes; {_USAGE}")
    if len(strokes) > MAX_STROKES or sum(map(len, strokes)) > MAX_POINTS:
        raise too_many()
    points = [point for stroke in strokes for point in stroke]
    if not all(
        _is_list(p) and len(p) > 1 and _is_number(p[0]) and _is_number(p[1]) for p in points
    ):
        raise BadValueError(f"has a point that is not two numbers in a list; {_USAGE}")
    if (most := max(map(len, points), default=0)) > MAX_VALUES:
        raise BadValueError(
            f"has a point of {most} values, where {MAX_VALUES} is the limit; if each "
            "stroke is a list of xs and a list of ys, pair them up as [[x, y], …]"
        )
    if not all(-_FARTHEST <= p[axis] <= _FARTHEST for p in points for axis in (0, 1)):
        raise BadValueError(f"has a point that is not finite, or not within ±{_FARTHEST:g}")
    return [np.array([(p[0], p[1]) for p in stroke], float) for stroke in strokes if len(stroke)]


def _is_list(given: Any) -> bool:
    return isinstance(given, (list, tuple)) or (isinstance(given, np.ndarray) and given.ndim > 0)


def _is_number(given: Any) -> bool:
    return isinstance(given, (int, float, np.integer, np.floating))


def too_many() -> LimitError:
    return LimitError(
        f"has more than {MAX_STROKES:,} strokes or {MAX_POINTS:,} points, which are the limits"
    )


def _line_height(strokes: list[Floats]) -> float:
    """Return that of the tallest band of strokes whose rows overlap."""
    tops, bottoms = np.array(sorted((s[:, 1].min(), s[:, 1].max()) for s in strokes)).T
    reached = np.maximum.accumulate(bottoms)
    firsts = np.flatnonzero(np.append(True, tops[1:] > reached[:-1]))
    return float((np.maximum.reduceat(bottoms, firsts) - tops[firsts]).max())
