"""A line of writing in a picture, and the straight strip of ink that is cut from it."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from pydantic import Field

from eigendigits.arrays import Array, Floats
from eigendigits.estimator import Settings
from eigendigits.intake.morphology import black_hat

RIVAL_HEIGHT = 0.55
"""The share of a line's height from which another counts as a second line, not as small print."""

_LEAST_CONTRAST = 6  # grey levels; fainter marks are not brought to full strength
_PAPER_RANK, _PEN_RANK = 40, 98  # percentiles of the band of the digits
_DARKEST = 1.5  # of the pen's usual ink
_TALLEST_WEIGHT = 0.3  # in a line's height, against the mean of its digits
_ON_LINE = 0.6  # digit heights from the centre line
_REDUCING_GAP = 3  # Pillow first shrinks by a whole factor, to within this of the final size


class Line(NamedTuple):
    x: Floats
    y: Floats
    """Points of its centre line, from the left end to the right."""
    height: float
    """That of a typical digit, in pixels."""
    light: bool
    """Whether the ink is lighter than the paper."""

    @property
    def length(self) -> float:
        """In digit heights."""
        return float(self.x[-1] - self.x[0]) / self.height

    @property
    def bounds(self) -> Floats:
        reach = self.height / 2
        return np.array([self.x[0], self.y.min() - reach, self.x[-1], self.y.max() + reach])

    def covers(self, other: "Line") -> bool:
        """Whether the other's middle lies on this line, or just beyond its end."""
        x, y = (other.x[0] + other.x[-1]) / 2, other.y[len(other.y) // 2]
        beside, off = max(self.x[0] - x, x - self.x[-1]), abs(np.interp(x, self.x, self.y) - y)
        return bool(beside < self.height and off < _ON_LINE * self.height)

    def scaled(self, factor: float) -> "Line":
        return Line(self.x * factor, self.y * factor, self.height * factor, self.light)


class StripSize(Settings):
    """In the strip's own pixels."""

    height: int = Field(32, ge=8, le=128)
    digit_height: int = Field(19, ge=4, le=128)
    """Of a typical digit. The rest is for those that reach higher or lower."""
    pen_reach: int = Field(5, ge=1, le=32)
    """Half the width of the widest stroke."""
    stretch: float = Field(1.25, ge=0.25, le=4)
    """Along the line, so that each of several narrow 1s has frames of its own."""
    margin: float = Field(1.2, ge=0, le=4)
    """Digit heights beyond each end, where the detector may have missed a sign."""


class Strip(NamedTuple):
    ink: Floats
    """(rows, columns, 1): about 1 on strokes, and 0 on paper."""
    line: Line
    left: float
    column_width: float
    """Where its first column starts, and how wide each is, in the picture."""

    def columns(self, x: Floats) -> Floats:
        """Return where in the strip the picture's columns are."""
        return (x - self.left) / self.column_width


def line_height(mean: float, tallest: float) -> float:
    """Return the height of a line, given those of its digits."""
    return float((1 - _TALLEST_WEIGHT) * mean + _TALLEST_WEIGHT * tallest)


def cut_strip(picture: Image.Image, line: Line, size: StripSize) -> Strip:
    """Scale a grey picture's line to this size, take its paper away, and straighten it."""
    row_height, margin = line.height / size.digit_height, size.margin * line.height
    reach = row_height * size.height / 2
    left, right = _within(line.x[0] - margin, line.x[-1] + margin, picture.width)
    top, bottom = _within(line.y.min() - reach, line.y.max() + reach, picture.height)
    width = max(round((right - left) / row_height * size.stretch), 1)
    height = max(round((bottom - top) / row_height), 1)
    box = left, top, right, bottom
    grey = np.asarray(picture.resize((width, height), Image.Resampling.BICUBIC, box, _REDUCING_GAP))

    column_width = (right - left) / width
    centres = np.interp(left + (np.arange(width) + 0.5) * column_width, line.x, line.y)
    ink = black_hat(~grey if line.light else grey, size.pen_reach)
    # Each column is shifted, so that its centre is in the middle.
    rows, columns = np.indices((size.height, width), np.float32)
    rows += (centres - top) * (height / (bottom - top)) - size.height / 2
    straight = cv2.remap(ink.astype(np.float32), columns, rows, cv2.INTER_LINEAR)
    return Strip(_normalised(straight, size.digit_height)[..., None], line, left, column_width)


def _within(start: float, stop: float, length: int) -> tuple[float, float]:
    start = min(max(float(start), 0), length - 1)
    return start, min(max(float(stop), start + 1), length)


def _normalised(ink: Array, digit_height: int) -> Floats:
    """Take the band of the digits as a sample: most of it is paper, and a few percent is pen."""
    edge = max(len(ink) - digit_height, 0) // 2
    levels = np.sort(ink[edge : len(ink) - edge], axis=None)
    paper, pen = levels[len(levels) * _PAPER_RANK // 100], levels[len(levels) * _PEN_RANK // 100]
    ink -= paper
    ink /= max(pen - paper, _LEAST_CONTRAST)
    return np.clip(ink, np.float32(0), np.float32(_DARKEST), out=ink)
