"""Finds the pieces of writing on a page, which are its connected strokes without its long lines."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from eigendigits.arrays import Array, Bools, Floats, Ints, Pixels, to_pixels
from eigendigits.intake.morphology import close, dilate
from eigendigits.intake.regions import label
from eigendigits.reading.erase import erase_lines
from eigendigits.reading.layouts import Rule
from eigendigits.reading.locate.lattice import Lattice
from eigendigits.reading.locate.rules import SMOOTH, Ruling, Trace, sample

_RULE_REACH = 6  # pixels, within which a line is erased
_LONG, _RULE_LENGTH = 0.35, 4  # of the picture's side, surely a rule; in the writing's size
_FLANKS = 18  # pixels across a thick rule
_SOLID = 0.85  # a rule's least cover
_POINT_SPACING, _RUN_ON = 8, 40  # of a rule's points; pixels that it may go on untraced
_PEN_REACH = 12  # pixels: half the width of the widest stroke
_STROKE, _DARK_ANYWAY, _PEN_PIXELS = 0.25, 35, 200  # of the pen's depth; grey levels; its sample
_UNERASED = 0.8  # of the depth of squared paper's lines: what is left of them beside writing
_CORE, _HALO = 0.45, 2  # of the darkest within so many pixels: blur would join letters
_NOISE_GAIN, _LEAST_NOISE, _NOISE_STRIDE = 2.5, 12, 5
_LEAST_SIZE = 6  # pixels, of a character
_PALE = 9  # grey levels over the threshold: a paler piece is what is left of a line
_PALE_LINES, _LINE_SLACK = 0.7, 1.15  # of the pen's depth; of the usual depth of the paper's lines
_FEWEST_LINES, _DARKER = (
    12,
    1.5,
)  # each way, of squared paper; by how much a rule is darker than those


class Writing(NamedTuple):
    boxes: Floats
    """Left, top, right and bottom of each piece."""
    weights: Floats
    """How much ink each has."""
    size: float
    """The longer side of a usual character."""
    depth: float
    """That of the pen, in grey levels."""
    dark_rules: list[Rule]
    mask: Bools
    line_depth: float
    """That of the lines of squared paper. Under writing, some of them escape being erased."""

    @property
    def is_character(self) -> Bools:
        """Which pieces are more than a point, a dash or dust."""
        return np.asarray(self.sides.max(axis=1) > max(self.size / 2, _LEAST_SIZE))

    @property
    def middles(self) -> Floats:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    @property
    def sides(self) -> Floats:
        return self.boxes[:, 2:] - self.boxes[:, :2]

    def along(self, rules: Iterable[Rule], width: int) -> Pixels:
        """Return a picture of the page's size that is 1 in a band along each rule."""
        blank, lines = (
            np.zeros(self.mask.shape, np.uint8),
            [r.points.astype(np.int32) for r in rules],
        )
        return np.asarray(cv2.polylines(blank, lines, False, (1,), width))

    def without_outlines(self) -> Self:
        """Leave out the pieces that go across the picture, as the edge of the page may."""
        kept = self.sides.max(axis=1) < max(self.mask.shape) / 2
        return self._replace(boxes=self.boxes[kept], weights=self.weights[kept])

    def without_flanks(self) -> Self:
        """Leave out the long pieces that keep close to rules, which were too thick to erase."""
        *_, areas, near = label(self.mask, self.along(self.dark_rules, _FLANKS), 1)[1]
        kept = (near < _SOLID * areas) | (self.sides.max(axis=1) < _RULE_LENGTH * self.size)
        return self._replace(boxes=self.boxes[kept], weights=self.weights[kept])


def find_writing(across: Ruling, down: Ruling, lattices: Sequence[Lattice]) -> Writing:
    """A line is a rule if it is in a lattice, or much longer than a character.

    A first look, without the longest lines, tells the size of a character.
    """
    longest, known = max(across.grey.shape), [rule for each in lattices for rule in each.rules]
    is_squared = any(min(lattice.x.shape) >= _FEWEST_LINES for lattice in lattices)
    first = _without(known + _lines(across, down, _LONG * longest), across.grey, is_squared)
    length = min(_RULE_LENGTH * first.size, _LONG * longest)
    return _without(known + _lines(across, down, length), across.grey, is_squared)


def weighted_median(values: Array, weights: Floats) -> float:
    """Return 0 if nothing has weight."""
    if not weights.any():
        return 0
    return float(np.quantile(values, 1 / 2, weights=weights, method="inverted_cdf"))


def nearest_points(points: Floats, targets: Floats, count: int) -> Ints:
    """Return for each target which points are nearest to it."""
    from scipy.spatial import KDTree  # SciPy would slow the start of every service

    return np.asarray(KDTree(points).query(targets, np.arange(min(count, len(points))) + 1)[1])


def _lines(across: Ruling, down: Ruling, length: float) -> list[Rule]:
    return [
        _as_rule(trace, ruling is across)
        for ruling in (across, down)
        for trace in ruling.traces
        if trace.roughness < SMOOTH and trace.length > length and trace.cover > _SOLID
    ]


def _without(rules: list[Rule], grey: Pixels, is_squared: bool) -> Writing:
    grey = erase_lines(grey, rules, _RULE_REACH)
    paper = close(grey, _PEN_REACH, _PEN_REACH)
    depths = paper - grey
    ink = to_pixels(depths * (np.float32(255) / np.maximum(paper, paper.max() // 2 + 1)))
    floor = _NOISE_GAIN * np.median(ink[::_NOISE_STRIDE, ::_NOISE_STRIDE]) + _LEAST_NOISE
    pen, shades = _darkest(ink), _shades(rules, paper)
    lines = float(np.median(shades)) if is_squared else 0
    lines *= lines < _PALE_LINES * pen
    dark = [rule for rule, shade in zip(rules, shades, strict=True) if shade > _DARKER * lines]
    threshold = max(min(_STROKE * pen, _DARK_ANYWAY), floor, _UNERASED * lines)
    is_stroke = (ink > threshold) & (ink > _CORE * dilate(ink, _HALO, _HALO))
    numbers, (top, bottom, left, right, areas, weights) = label(is_stroke, ink, 1)
    sizes = np.maximum(bottom - top, right - left)
    kept = weights > (threshold + _PALE) * areas
    boxes = np.column_stack([left, top, right, bottom])[kept].astype(float)
    sizes, weights = sizes[kept], (weights - threshold * areas)[kept].astype(float)
    usual = weighted_median(sizes, weights / sizes * (sizes >= _LEAST_SIZE))
    mask = np.append(False, kept)[numbers]
    return Writing(boxes, weights, max(usual, _LEAST_SIZE), _darkest(depths), dark, mask, lines)


def _shades(rules: list[Rule], paper: Pixels) -> Floats:
    """Return the depth that each rule reaches, on paper that is brought to white."""
    levels = sample(paper, *np.reshape([r.points[len(r.points) // 2] for r in rules], (-1, 2)).T)
    return np.asarray(np.divide([_LINE_SLACK * 255 * r.depth for r in rules], levels.clip(1)))


def _as_rule(trace: Trace, is_level: bool) -> Rule:
    longer = trace.extended(min(_RUN_ON, trace.length / 4))
    points = np.column_stack([longer.x, longer.y] if is_level else [longer.y, longer.x])
    return Rule(np.vstack([points[::_POINT_SPACING], points[-1]]), trace.high_depth, is_level)


def _darkest(ink: Pixels) -> int:
    """Return the level that a few strokes reach."""
    return int((np.bincount(ink.ravel(), minlength=1)[::-1].cumsum() >= _PEN_PIXELS).sum())
