"""Traces the ruled lines of a picture, through bends, gaps and the writing that crosses them.

Everything here is about lines that run more across than down. For the others, transpose.
"""

from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from PIL import Image

from eigendigits.arrays import Array, Bools, Floats, Ints, Pixels
from eigendigits.intake.morphology import close, smooth
from eigendigits.numerics.kernels import inlined, kernel

INKED = 0.3
"""The share of its usual depth from which a rule shows."""
SMOOTH = 0.12
"""The roughness of a printed rule is under 0.05, and that of text over 0.15."""

_SMALLEST_ENLARGED = 400  # pixels; a smaller picture is enlarged no more than one of this size
_STEP = 2  # pixels along a line, between two samples
_RULE_REACH = 6  # pixels: half the width of the thickest rule
_SEED_SPACING = 8  # pixels; the shortest dash that is sure to be met
_LEAST_STEPS = 14
_MOST_TRACES = 4000
_MOST_CREDIT, _GAP_COST = 15.0, 0.6  # each step on ink earns 1, so a gap may be 25 steps long
_FIRST_CREDIT = 3.0
_FIRST_MEMORY, _MEMORY = 8, 30  # steps over which a line is taken to be straight
_NOISE_GAIN, _NOISE_STRIDE = 2.5, 7  # the noise floor against the median, of every so many pixels
_TOLERANCE, _MOST_MISS, _RIDGE_REACH = 0.7, 1.3, 3  # pixels across a rule: to show, follow, centre
_FADED = 0.25  # of its usual depth: a fainter rule is not followed
_ADAPTATION = 0.1  # of the usual depth, to that of each step
# A seed's slope is the one at which these pixels along it are darkest, each counting for about 1.
_PROBES, _MOST_PROBE, _LEAST_SUPPORT = (-8, -6, -3, 3, 6, 8), 1.1, 4
_STEEPEST, _SLOPE_COST = 8, 0.01  # in tenths; and for each
_FEWEST_FOR_SLOPE, _MOST_FOR_SLOPE = 8, 20  # steps ahead, which give the slope for the way back


class Trace(NamedTuple):
    x: Floats
    y: Floats
    """The points at which it is on ink, from left to right."""
    depth: float
    """How dark it usually is."""
    high_depth: float
    """What a quarter of it reaches. A pen may go over only a part of a printed line."""
    roughness: float
    """By what share its depth usually changes in a step: little on a rule, much along text."""

    @property
    def length(self) -> float:
        return float(self.x[-1] - self.x[0])

    @property
    def cover(self) -> float:
        """The share of its length that is on ink."""
        return _STEP * (len(self.x) - 1) / self.length

    @property
    def slope(self) -> float:
        along = self.x - self.x.mean()
        return float(along @ self.y / (along @ along))

    def extended(self, reach: float) -> Self:
        """Return it with one more point so far beyond each end, straight on."""
        x = np.array([self.x[0] - reach, self.x[-1] + reach])
        offsets = self.y - (slope := self.slope) * self.x
        y = (
            np.sort([offsets[:_LEAST_STEPS], offsets[-_LEAST_STEPS:]])[:, _LEAST_STEPS // 2]
            + slope * x
        )
        return self._replace(x=np.r_[x[0], self.x, x[1]], y=np.r_[y[0], self.y, y[1]])


class Ruling:
    """The rules that run across a grey picture."""

    def __init__(self, grey: Pixels) -> None:
        self.grey = grey
        self.depth = close(grey, _RULE_REACH, 0) - grey
        """The black-hat: how much darker each pixel is than the paper above and below it."""
        usual = np.median(self.depth[::_NOISE_STRIDE, ::_NOISE_STRIDE])
        self.noise_floor = int(_NOISE_GAIN * usual) + 2
        """The depth that bare paper seldom reaches."""

    @cached_property
    def traces(self) -> list[Trace]:
        """The longest first."""
        points = np.empty((self.depth.size // _SEED_SPACING + self.depth.shape[1], 3))
        ends = np.zeros(_MOST_TRACES + 1, np.int64)
        count = _trace(self.depth, self.noise_floor, np.zeros(self.depth.shape, bool), points, ends)
        traces = []
        for start, stop in zip(ends[:count].tolist(), ends[1:].tolist(), strict=False):
            x, y, depths = points[start:stop][points[start:stop, 0].argsort()].T
            steps, depths = np.sort(abs(depths[1:] - depths[:-1])), np.sort(depths)
            usual, high = depths[[len(depths) // 2, len(depths) * 3 // 4]].tolist()
            traces.append(Trace(x, y, usual, high, steps.item(len(steps) // 2) / usual))
        return sorted(traces, key=lambda trace: -len(trace.x))

    def is_inked(self, x: Array, y: Array, depth: float) -> Bools:
        """Say at which points a rule of about this depth shows, give or take a pixel."""
        inked: Bools = self.depth_at(x, y) > max(self.noise_floor, INKED * depth)
        return inked

    def depth_at(self, x: Array, y: Array) -> Pixels:
        above, below = (sample(self.depth, x, y + off) for off in (-_TOLERANCE, _TOLERANCE))
        return np.maximum(above, below)


def rulings(picture: Image.Image) -> tuple[Ruling, Ruling]:
    """Return the rules that run across a grey picture, and those of its transpose."""
    grey = smooth(np.asarray(picture))
    return Ruling(grey), Ruling(np.asarray(cv2.transpose(grey)))


def resized(picture: Image.Image, side: int) -> tuple[Image.Image, Floats]:
    """Return a picture with this longer side, and what takes its points back to the original."""
    scale = side / max(*picture.size, _SMALLEST_ENLARGED)
    size = max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)
    small = picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=2)
    return small, np.divide(picture.size, size)


def sample(image: Pixels, x: Array, y: Array) -> Pixels:
    """Return the nearest pixels, and 0 outside the image."""
    columns, rows = np.rint(x).astype(int), np.rint(y).astype(int)
    inside = (columns >= 0) & (columns < image.shape[1]) & (rows >= 0) & (rows < len(image))
    found: Pixels = image.take(rows * image.shape[1] + columns, mode="clip") * inside
    return found


@kernel
def _trace(depth: Pixels, noise_floor: int, seen: Bools, points: Floats, ends: Ints) -> int:
    """Follow each ridge both ways. Trace n is `points[ends[n]:ends[n + 1]]`: x, y and depth."""
    (height, width), count = depth.shape, 0
    for y in range(height):
        for x in range(_SEED_SPACING, width - _SEED_SPACING, _SEED_SPACING):
            peak = depth[y, x]
            if peak <= noise_floor or seen[y, x]:
                continue
            if peak < _at(depth, x, y - 1) or peak < _at(depth, x, y + 1):
                continue
            slope, support = 0.0, 0.0
            for tenths in range(-_STEEPEST, _STEEPEST + 1):
                total = -_SLOPE_COST * abs(tenths)
                for step in _PROBES:
                    total += min(_at(depth, x + step, y + step * tenths / 10) / peak, _MOST_PROBE)
                if total > support:
                    slope, support = tenths / 10, total
            if support < _LEAST_SUPPORT:
                continue

            start = ends[count]
            middle = _follow(depth, noise_floor, x, y + 0.0, slope, _STEP, points, start)
            if middle > start + _FEWEST_FOR_SLOPE:
                ahead = min(middle - 1, start + _MOST_FOR_SLOPE)
                slope = (points[ahead, 1] - y) / (points[ahead, 0] - x)
            stop = _follow(
                depth, noise_floor, x - _STEP, y - _STEP * slope, slope, -_STEP, points, middle
            )
            if stop - start < _LEAST_STEPS:
                continue
            fresh = 0
            for n in range(start, stop):
                column, row = int(points[n, 0]), int(points[n, 1] + 0.5)
                fresh += not seen[min(max(row, 0), height - 1), column]
                for near in range(max(row - 2, 0), min(row + 3, height)):
                    seen[near, column] = True
            if fresh > _LEAST_STEPS // 2:
                count += 1
                ends[count] = stop
                if count == len(ends) - 1 or stop + width > len(points):
                    return count
    return count


@kernel
def _follow(
    depth: Pixels,
    noise_floor: int,
    x: int,
    y: float,
    slope: float,
    step: int,
    points: Floats,
    n: int,
) -> int:
    """Track a ridge with an alpha-beta filter, writing points from `n`; return where they end."""
    usual, credit, memory = _at(depth, x, y), _FIRST_CREDIT, _FIRST_MEMORY
    while credit > 0 and 0 <= x < depth.shape[1]:
        peak = max(_at(depth, x, y - 0.5), _at(depth, x, y + 0.5))
        mass, moment, row = 1e-9, 0.0, np.floor(y + 0.5)
        for offset in range(-_RIDGE_REACH, _RIDGE_REACH + 1):
            above_half = max(_at(depth, x, row + offset) - peak / 2, 0.0)
            mass, moment = mass + above_half, moment + above_half * (row + offset - y)
        miss = moment / mass
        if peak > max(noise_floor, _FADED * usual) and abs(miss) < _MOST_MISS:
            trust = min(usual / peak, 1.0) ** 2  # what is much darker than the line is writing
            # These gains make it a least-squares line through the last `memory` steps.
            y += trust * miss * (4 * memory - 2) / (memory * (memory + 1))
            slope += trust * miss * 6 / (memory * (memory + 1) * step)
            usual += _ADAPTATION * (min(peak, 2 * usual) - usual)
            credit, memory = min(credit + 1, _MOST_CREDIT), min(memory + 1, _MEMORY)
            points[n, 0], points[n, 1], points[n, 2], n = x, y, peak, n + 1
        else:
            credit -= _GAP_COST
        x, y = x + step, y + step * slope
    return n


@inlined
def _at(depth: Pixels, x: int, y: float) -> float:
    row = int(np.floor(y + 0.5))
    return float(depth[row, x]) if 0 <= row < len(depth) and 0 <= x < depth.shape[1] else 0.0
