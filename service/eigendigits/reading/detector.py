"""Finds the lines of writing in a picture, whatever their size, place and polarity.

A network marks the cells that lie on a line of about one size. Each such cell also says where the
line's centre is, how tall its digits are, and whether its ink is light. Other sizes are found by
halving the picture.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from eigendigits.arrays import Floats, Ints, Pixels
from eigendigits.errors import LimitError
from eigendigits.intake.morphology import dilate
from eigendigits.numerics.kernels import kernel
from eigendigits.reading.lines import Line, stroke_depth
from eigendigits.reading.network import Network

SCORE, LIGHT, OFFSET, LOG_HEIGHT = range(4)
"""The outputs: two logits, the way down to the centre line, and ln(height / USUAL_HEIGHT)."""
USUAL_HEIGHT = 12
LEAST_HEIGHT, MOST_HEIGHT = 7.0, 20.0
"""The digits that the network finds, in pixels. Their ratio is over 2, so none is missed."""
RIVAL_HEIGHT = 0.55
"""The share of a line's height from which another counts as a second line, not as small print."""

MAX_LINES = 200
"""Of one size. A picture with more is too crowded to search for one number."""

_MOST_PIXELS = 600_000  # of the finest scale that is searched
_PEN_REACH, _CONTRAST_REACH = 3, 7  # pixels
_GRAIN = 4  # grey levels that are not brought to full contrast
_FADED, _STRONG = 32, 128  # ranges of grey levels
_LEAST_SCORE = 0.3  # for a cell to join a line
_SAME_HEIGHT = 0.65  # the least ratio of two estimates of one line's height
_WIDEST_GAP = 2.5  # digit heights between two digits of one number


@dataclass(frozen=True, eq=False)
class Detection:
    line: Line
    score: float
    """The best of its cells'."""
    cells: float
    """How many cells marked it, weighted by their scores. More than a few are seldom a mistake."""
    factor: int
    """By which the picture was shrunk."""

    @property
    def area(self) -> float:
        """That of its cells in the picture, by which lines from different scales compare."""
        return self.cells * self.factor**2


class Detector(Network):
    name = "detector"
    inputs = 3

    def find(self, picture: Image.Image, confirm: Callable[[Detection], bool]) -> list[Detection]:
        """Return the lines of a grey picture, the largest first, searching from coarse to fine.

        From afar, a box or a card looks like a digit. So a line ends the search only if confirmed.
        """
        found: list[Detection] = []
        for factor, level in reversed(_pyramid(picture)):
            found = _distinct(found + self._detect(_with_hairlines(level, picture), factor))
            # Beside a line so tall, finer scales hold only small print, or there is no room.
            finer = factor * LEAST_HEIGHT
            enough = min(finer / RIVAL_HEIGHT, max(picture.height / 2, 1.3 * finer))
            if any(one.line.height > enough and confirm(one) for one in found):
                break
        return found

    def _detect(self, grey: Pixels, factor: int) -> list[Detection]:
        outputs, (down, across) = self.run(features(grey)), self.stride
        cells = np.empty((outputs.shape[0] * outputs.shape[1], 5))
        cells = cells[: _marked_cells(outputs, down, across, cells)]
        lines = np.empty(len(cells), np.int64)
        if (count := _sweep(cells, lines, np.empty((MAX_LINES + 1, 3)))) > MAX_LINES:
            raise LimitError(f"has more than {MAX_LINES} pieces of writing, which is the limit")
        detections = []
        for members in (cells[lines == n] for n in range(count)):
            x, y, height, lightness, score, weight = _fit_line(members, across / 2)
            line = Line(x, y, height, light=lightness > 0)
            detections.append(Detection(line.scaled(factor), score, weight, factor))
        return detections


def features(grey: Pixels) -> Floats:
    """Return dark and light strokes, each against the contrast nearby, and that contrast."""
    dark, light = stroke_depth(grey, _PEN_REACH), stroke_depth(~grey, _PEN_REACH)
    deepest = dilate(np.maximum(dark, light), _CONTRAST_REACH, _CONTRAST_REACH)
    contrast = deepest + np.float32(_GRAIN)
    planes = np.empty((*grey.shape, 3), np.float32)
    planes[..., 0], planes[..., 1] = dark / contrast, light / contrast
    planes[..., 2] = np.log(contrast / _GRAIN) / 4
    return planes


def _pyramid(picture: Image.Image) -> list[tuple[int, Image.Image]]:
    """Halve the picture while a line that the network finds would still fit in it."""
    levels = [(1, picture)]
    while (
        level := levels[-1][1]
    ).height > MOST_HEIGHT or level.width * level.height > _MOST_PIXELS:
        levels.append((2 * levels[-1][0], level.reduce(2)))
    return [
        (factor, level) for factor, level in levels if level.width * level.height <= _MOST_PIXELS
    ]


def _with_hairlines(level: Image.Image, picture: Image.Image) -> Pixels:
    """Give back their contrast to strong, thin strokes on a clean ground, which shrinking fades."""
    if np.ptp(grey := np.asarray(level)) < _FADED and np.ptp(picture.getextrema()) > _STRONG:
        return np.asarray(ImageOps.autocontrast(level))
    return grey


@kernel
def _marked_cells(outputs: Floats, down: int, across: int, cells: Floats) -> int:
    """List the cells on a line, from left to right: x, y, height, lightness and score of each."""
    count = 0
    for column in range(outputs.shape[1]):
        for row in range(outputs.shape[0]):
            score = 1 / (1 + np.exp(-outputs[row, column, SCORE]))
            if score > _LEAST_SCORE:
                log_height = min(max(outputs[row, column, LOG_HEIGHT], -1.0), 1.0)
                cells[count, 0] = (column + 0.5) * across
                cells[count, 1] = (row + 0.5) * down + outputs[row, column, OFFSET] * USUAL_HEIGHT
                cells[count, 2] = USUAL_HEIGHT * np.exp(log_height)
                cells[count, 3], cells[count, 4] = outputs[row, column, LIGHT], score
                count += 1
    return count


@kernel
def _sweep(cells: Floats, lines: Ints, ends: Floats) -> int:
    """Put each cell in turn on the line that it continues best, and return how many there are."""
    count = 0
    for cell in range(len(cells)):
        x, y, height = cells[cell, 0], cells[cell, 1], cells[cell, 2]
        best, least = count, 0.5
        for n in range(count):
            gap = (x - ends[n, 0]) / ends[n, 2]
            miss = abs(y - ends[n, 1]) / max(height, ends[n, 2]) - 0.1 * gap
            if gap < _WIDEST_GAP and miss < least:
                best, least = n, miss
        if best == count:
            ends[best, 1], ends[best, 2] = y, height
            count += 1
            if count > MAX_LINES:
                break
        lines[cell], ends[best, 0] = best, x
        ends[best, 1], ends[best, 2] = (ends[best, 1] + y) / 2, (ends[best, 2] + height) / 2
    return count


@kernel
def _fit_line(cells: Floats, overhang: float) -> tuple[Floats, Floats, float, float, float, float]:
    """Fit a straight line, level unless the cells say otherwise, and follow their slow drift.

    Return its points' x and y, the mean height and lightness, the best score, and the total weight.
    """
    total = mean_x = mean_y = height = lightness = best = 0.0
    for x, y, own_height, own_lightness, score in cells:
        weight, best = score**2, max(best, score)
        total, mean_x, mean_y = total + weight, mean_x + weight * x, mean_y + weight * y
        height, lightness = height + weight * own_height, lightness + weight * own_lightness
    mean_x, mean_y, height = mean_x / total, mean_y / total, height / total
    covariance, variance = 0.0, total * (0.3 * height) ** 2
    for x, y, _, _, score in cells:
        covariance += score**2 * (x - mean_x) * y
        variance += score**2 * (x - mean_x) ** 2
    slope, left, right = covariance / variance, cells[0, 0] - overhang, cells[-1, 0] + overhang

    count = int((right - left) / height) + 2
    xs, ys = np.empty(count), np.empty(count)
    for n in range(count):
        xs[n], near, drift = left + (right - left) * n / (count - 1), 0.0, 0.0
        for x, y, _, _, score in cells:
            weight = score**2 * np.exp(-(((xs[n] - x) / (2 * height)) ** 2))
            near, drift = near + weight, drift + weight * (y - slope * x)
        ys[n] = slope * xs[n] + drift / near
    return xs, ys, height, lightness / total, best, total


def _distinct(found: list[Detection]) -> list[Detection]:
    """Of the same line found at two scales, keep the fuller, unless it is much the less sure."""
    kept: list[Detection] = []
    for one in sorted(found, key=lambda one: -one.area * one.score**4):
        if not any(_same(other.line, one.line) for other in kept):
            kept.append(one)
    return kept


def _same(line: Line, other: Line) -> bool:
    alike = _SAME_HEIGHT < line.height / other.height < 1 / _SAME_HEIGHT
    return alike and line.light == other.light and line.covers(other)
