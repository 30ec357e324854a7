"""Finds the directions in which a page's writing lines up, in perspective, and its lines."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from PIL import Image, ImageOps

from eigendigits.arrays import Bools, Floats, Pixels
from eigendigits.reading.layouts import Cells
from eigendigits.reading.locate.direction import is_sideways, ways_up
from eigendigits.reading.locate.fills import are_filled, without_fills
from eigendigits.reading.locate.lattice import lattices
from eigendigits.reading.locate.rules import resized, rulings, sample
from eigendigits.reading.locate.writing import Writing, find_writing, weighted_median
from eigendigits.reading.picture import has_light_ink

_SIDES, _SMALL_PRINT = (
    (1000, 2000),
    12,
)  # pixels: of the picture; of characters that need the latter
_STEEPEST, _MOST_CONVERGENT = 0.45, 0.3  # a line's slope; by what share two lines close up
_COARSE, _FINE, _MOST_PIECES = (31, 7), (9, 7), 600  # steps of the search for each; its sample
_TILT_COST = 0.25  # of the sharpness, for a slope or a convergence of 1 from what is expected
_ROW_BLUR, _COLUMN_BLUR = 0.25, 0.7  # in characters' heights
_WAY_SAMPLES, _RULE_WIDTH = 24, 3  # between two pieces; pixels
_BINS = 2  # to such a blur
_TAPS = cv2.getGaussianKernel(6 * _BINS + 1, _BINS)


class _Pencil(NamedTuple):
    """Lines through one vanishing point: y = v + (slope + convergence v) x, for each v."""

    slope: float
    convergence: float

    def level(self, x: Floats, y: Floats) -> Floats:
        return (y - self.slope * x) / (1 + self.convergence * x)


@dataclass(frozen=True)
class Aligned:
    """A page's writing, in coordinates in which its rows are level and its columns upright."""

    boxes: Floats
    height: float
    """That of a usual character."""
    _writing: Writing
    _pencils: tuple[_Pencil, _Pencil]
    _origin: Floats
    _quarters: int
    _stretch: Floats
    _fills: Bools
    _light: bool

    @classmethod
    def of(cls, picture: Image.Image, has_columns: bool) -> Self | None:
        """Return None if there is no writing."""
        light = has_light_ink(picture)
        for side in _SIDES:
            small, stretch = resized(ImageOps.invert(picture) if light else picture, side)
            plain, fills = without_fills(np.asarray(small))
            both = rulings(Image.fromarray(plain))
            writing = find_writing(*both, [group[0] for group in lattices(*both) if group])
            writing = writing.without_flanks()
            if not (is_character := writing.is_character).any():
                return None
            if np.median(writing.sides[is_character].min(axis=1)) > _SMALL_PRINT or stretch[0] <= 1:
                break
        quarters = int(is_sideways(writing))
        sides = writing.sides[:, ::-1] if quarters else writing.sides
        height = weighted_median(
            sides[is_character, 1], (writing.weights / sides[:, 0])[is_character]
        )
        origin = writing.middles[is_character].mean(axis=0)
        x, y = ((writing.middles - origin) @ _turn(quarters).T).T
        rows, columns = _pencils(x[is_character], y[is_character], height)
        columns = columns if has_columns else _Pencil(-rows.slope, 0)
        middles = np.column_stack([columns.level(y, x), rows.level(x, y)])
        boxes = np.hstack([middles - sides / 2, middles + sides / 2])
        return cls(boxes, height, writing, (rows, columns), origin, quarters, stretch, fills, light)

    @property
    def weights(self) -> Floats:
        return self._writing.weights

    def as_cells(self, boxes: Floats) -> Cells:
        """Return the table whose cells are these boxes, given by row and column."""
        points = self.points(boxes[..., [[0, 1], [2, 1], [2, 3], [0, 3]]])
        rules = [
            r._replace(points=(r.points + 0.5) * self._stretch - 0.5)
            for r in self._writing.dark_rules
        ]
        odds = np.roll(ways_up(self._writing), -self._quarters)
        light = are_filled(points, self._fills) ^ self._light
        return Cells(
            points * self._stretch,
            True,
            light,
            rules=rules,
            line_depth=self._writing.line_depth,
            ways_up=tuple(odds),
        )

    def points(self, aligned: Floats) -> Floats:
        """Return where points are in the picture that was searched."""
        (u, v), (rows, columns) = np.moveaxis(aligned, -1, 0), self._pencils
        rise, lean = rows.slope + rows.convergence * v, columns.slope + columns.convergence * u
        x = (u + lean * v) / (1 - lean * rise)
        points: Floats = np.stack([x, v + rise * x], axis=-1) @ _turn(self._quarters) + self._origin
        return points

    def is_parted(self, starts: Floats, stops: Floats) -> Bools:
        """Say between which points of a line there is a rule, other than squared paper's."""
        ways = self.points(np.linspace(starts, stops, _WAY_SAMPLES, axis=1))
        return np.asarray(sample(self._drawn_rules, *ways.T).any(axis=0))

    @cached_property
    def _drawn_rules(self) -> Pixels:
        upright = (r for r in self._writing.dark_rules if r.is_level == bool(self._quarters))
        return self._writing.along(upright, _RULE_WIDTH)


def enclosing(boxes: Floats) -> Floats:
    return np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))


def _turn(quarters: int) -> Floats:
    """Return the matrix that turns points as a picture is turned anticlockwise."""
    return np.linalg.matrix_power(np.array([[0.0, 1], [-1, 0]]), quarters)


def _pencils(x: Floats, y: Floats, height: float) -> tuple[_Pencil, _Pencil]:
    """Return rows and columns. A list says little of its rows, and one line nothing of columns."""
    x, y = (each[:: len(each) // _MOST_PIECES + 1] for each in (x, y))
    columns = _sharpest(y, x, _COLUMN_BLUR * height, 0)
    rows = _sharpest(x, y, _ROW_BLUR * height, -columns.slope)
    return rows, _sharpest(y, x, _COLUMN_BLUR * height, -rows.slope)


def _sharpest(x: Floats, y: Floats, blur: float, expected: float) -> _Pencil:
    """Return the pencil along which the points' projection has the sharpest peaks."""
    radius = max(float(np.hypot(x, y).max()), blur)
    best, spans = np.zeros(2), np.array([_STEEPEST, _MOST_CONVERGENT])
    for steps in _COARSE, _FINE:
        axes = [b + np.linspace(-s, s, n) for b, s, n in zip(best, spans, steps, strict=True)]
        slopes, closings = (each.reshape(-1, 1) for each in np.meshgrid(*axes))
        levels = (y - slopes * x) / (1 + closings * x / radius)
        bins = ((levels - levels.min()) * (_BINS / blur)).astype(int) + len(_TAPS)
        profiles = np.zeros((len(bins), bins.max() + len(_TAPS)))
        np.add.at(profiles, (np.arange(len(bins))[:, None], bins), 1)
        sharpness = np.square(cv2.sepFilter2D(profiles, -1, _TAPS, np.ones(1))).sum(axis=1)
        n = (sharpness * (1 - _TILT_COST * np.hypot(slopes - expected, closings)[:, 0])).argmax()
        best, spans = np.append(slopes[n], closings[n]), 2 * spans / np.subtract(steps, 1)
    return _Pencil(best[0], best[1] / radius)
