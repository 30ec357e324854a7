"""A line of writing in a picture, and the straight strip of ink that is cut from it."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from eigendigits.arrays import Array, Floats
from eigendigits.intake.morphology import black_hat

STRIP_HEIGHT = 32
DIGIT_HEIGHT = 19
"""Of a typical digit in a strip, in pixels; the rest is for those that reach higher or lower."""
RIVAL_HEIGHT = 0.55
"""The share of a line's height from which another counts as a second line, not as small print."""

_STRETCH = 1.25  # along the line, so that each of several narrow 1s has frames of its own
_MARGIN = 1.2  # digit heights beyond each end, where the detector may have missed a sign
_PEN_REACH = 5  # pixels of a strip: half the width of the widest stroke
_LEAST_CONTRAST = 6  # grey levels; fainter marks are not brought to full strength
_PAPER_RANK, _PEN_RANK = 40, 98  # percentiles of the band of the digits
_DARKEST = 1.5  # of the pen's usual ink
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


class Strip(NamedTuple):
    ink: Floats
    """(STRIP_HEIGHT, columns, 1): about 1 on strokes, and 0 on paper."""
    line: Line
    left: float
    column_width: float
    """Where its first column starts, and how wide each is, in the picture."""

    def columns(self, x: Floats) -> Floats:
        """Return where in the strip the picture's columns are."""
        return (x - self.left) / self.column_width


def cut_strip(picture: Image.Image, line: Line) -> Strip:
    """Scale a grey picture's line to `DIGIT_HEIGHT`, take its paper away, and straighten it."""
    row_height, margin = line.height / DIGIT_HEIGHT, _MARGIN * line.height
    reach = row_height * STRIP_HEIGHT / 2
    left, right = _within(line.x[0] - margin, line.x[-1] + margin, picture.width)
    top, bottom = _within(line.y.min() - reach, line.y.max() + reach, picture.height)
    width = max(round((right - left) / row_height * _STRETCH), 1)
    height = max(round((bottom - top) / row_height), 1)
    box = left, top, right, bottom
    grey = np.asarray(picture.resize((width, height), Image.Resampling.BICUBIC, box, _REDUCING_GAP))

    column_width = (right - left) / width
    centres = np.interp(left + (np.arange(width) + 0.5) * column_width, line.x, line.y)
    ink = black_hat(~grey if line.light else grey, _PEN_REACH)
    # Each column is shifted, so that its centre is in the middle.
    rows, columns = np.indices((STRIP_HEIGHT, width), np.float32)
    rows += (centres - top) * (height / (bottom - top)) - STRIP_HEIGHT / 2
    straight = cv2.remap(ink.astype(np.float32), columns, rows, cv2.INTER_LINEAR)
    return Strip(_normalised(straight)[..., None], line, left, column_width)


def _within(start: float, stop: float, length: int) -> tuple[float, float]:
    start = min(max(float(start), 0), length - 1)
    return start, min(max(float(stop), start + 1), length)


def _normalised(ink: Array) -> Floats:
    """Take the band of the digits as a sample: most of it is paper, and a few percent is pen."""
    edge = (STRIP_HEIGHT - DIGIT_HEIGHT) // 2
    levels = np.sort(ink[edge:-edge], axis=None)
    paper, pen = levels[len(levels) * _PAPER_RANK // 100], levels[len(levels) * _PEN_RANK // 100]
    ink -= paper
    ink /= max(pen - paper, _LEAST_CONTRAST)
    return np.clip(ink, np.float32(0), np.float32(_DARKEST), out=ink)
