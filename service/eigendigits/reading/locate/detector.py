"""Finds the lines of writing of about one size, whatever their place and polarity.

A network marks the cells of its output that lie on a line. Each such cell also says where the
line's centre is, how tall its digits are, and whether its ink is light.
"""

import numpy as np

from eigendigits.arrays import Floats, Ints, Pixels
from eigendigits.intake.morphology import black_hat, dilate
from eigendigits.numerics.kernels import kernel
from eigendigits.reading.layouts import CrowdedError, FreeLine
from eigendigits.reading.lines import Line
from eigendigits.reading.recognise.network import Network

SCORE, LIGHT, OFFSET, LOG_HEIGHT = range(4)
"""The outputs: two logits, the way down to the centre line, and ln(height / USUAL_HEIGHT)."""
USUAL_HEIGHT = 12
LEAST_HEIGHT, MOST_HEIGHT = 7.0, 20.0
"""The digits that the network finds, in pixels. Their ratio is over 2, so none is missed."""

WIDEST_GAP = 2.5
"""Between two digits of one number, in digit heights."""
MAX_LINES = 200
"""Of one size. A picture with more is too crowded to search for one number."""

_PEN_REACH, _CONTRAST_REACH = 3, 7  # pixels
_GRAIN = 4  # grey levels that are not brought to full contrast
_LOG_CONTRAST_RANGE = 4  # about ln(255 / _GRAIN), which brings that plane into 0..1
_LEAST_SCORE = 0.3  # for a cell to join a line
# In digit heights:
_MOST_MISS, _DRIFT = 0.5, 0.1  # how far off its line a cell may be, and more for each of a gap
_LEVEL_PRIOR = 0.3  # a line much shorter than this is taken to be level


class Detector(Network):
    name = "detector"
    inputs = 3

    def detect(self, grey: Pixels, factor: int) -> list[FreeLine]:
        """Return the lines in a picture that has been shrunk by `factor`."""
        outputs, (down, across) = self.run(features(grey)), self.stride
        cells = np.empty((outputs.shape[0] * outputs.shape[1], 5))
        cells = cells[: _marked_cells(outputs, down, across, cells)]
        lines = np.empty(len(cells), np.int64)
        if (count := _sweep(cells, lines, np.empty((MAX_LINES + 1, 3)))) > MAX_LINES:
            raise CrowdedError(f"has more than {MAX_LINES} pieces of writing, which is the limit")
        detections = []
        for members in (cells[lines == n] for n in range(count)):
            x, y, height, lightness, score, weight = _fit_line(members, across / 2)
            line = Line(x, y, height, light=lightness > 0)
            detections.append(FreeLine(line.scaled(factor), score, weight, factor))
        return detections


def features(grey: Pixels) -> Floats:
    """Return dark and light strokes, each against the contrast nearby, and that contrast."""
    dark, light = black_hat(grey, _PEN_REACH), black_hat(~grey, _PEN_REACH)
    deepest = dilate(np.maximum(dark, light), _CONTRAST_REACH, _CONTRAST_REACH)
    contrast = deepest + np.float32(_GRAIN)
    planes = np.empty((*grey.shape, 3), np.float32)
    planes[..., 0], planes[..., 1] = dark / contrast, light / contrast
    planes[..., 2] = np.log(contrast / _GRAIN) / _LOG_CONTRAST_RANGE
    return planes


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
        best, least = count, _MOST_MISS
        for n in range(count):
            gap = (x - ends[n, 0]) / ends[n, 2]
            miss = abs(y - ends[n, 1]) / max(height, ends[n, 2]) - _DRIFT * gap
            if gap < WIDEST_GAP and miss < least:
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
    covariance, variance = 0.0, total * (_LEVEL_PRIOR * height) ** 2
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
