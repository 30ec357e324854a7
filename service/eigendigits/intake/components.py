"""Finds the connected pieces of ink, and the one that is likeliest to be the character."""

from functools import cached_property
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Bools, Floats, Pixels
from eigendigits.intake.background import Ink
from eigendigits.intake.morphology import erode, grow
from eigendigits.intake.regions import label

Slices = tuple[slice, ...]

_FAINTEST_PEN = 1.3  # as a multiple of the noise floor
_FIRST_LEVEL, _PEN_LEVEL = 0.25, 0.3  # what counts as ink: of the deepest, then of the pen's depth
_FLOOR_LEVEL = 0.8  # the least such level, as a multiple of the noise floor
_SAME_LEVEL = 0.1  # of the pen's depth: a change of level that is not worth another pass
_BORDER, _SLIVER = 0.25, 3  # a sliver is this near a side, in picture sides, and this elongated
_WIDEST, _OFF_CENTRE = 1.5, 1.02  # merit falls past this aspect, and to 2% at the border
_UNDERLINE_SLOPE, _UNDERLINE_PEN = 0.1, 0.04  # its most height and thickness, in its widths
_UNDERLINE_SPAN, _UNDERLINE_TOP = 0.7, 0.65  # its least width and row, as shares of the picture
_FRAMED_HEIGHT = 0.3  # the least of what a box holds, as a share of the box's
_MOST_FRAMED = 16  # components that are tried, which bounds the work on a pattern
_ASIDE = 0.2  # how far from the middle writing seldom is, in picture sides
_FRAME_ASPECT = 0.75  # the least width / height of a box; a slashed 0 is narrower


class Components:
    """Connected pieces of ink, as arrays with one entry each. `map` numbers them from 1."""

    def __init__(self, inked: Bools, weights: Pixels) -> None:
        self.map, self._table = label(inked, weights, 1)
        self.top, self.bottom, self.left, self.right, self.area, self.weight = self._table
        self.height, self.width = self.bottom - self.top, self.right - self.left
        self.length = np.maximum(self.height, self.width)

    def __len__(self) -> int:
        return len(self.area)

    def box(self, chosen: Bools | int) -> Slices:
        top, bottom, left, right = self._table[:4, chosen].reshape(4, -1).tolist()
        return slice(min(top), max(bottom)), slice(min(left), max(right))

    def mask(self, chosen: Bools, box: Slices = ()) -> Bools:
        return np.concatenate([[False], chosen]).take(self.map[box])

    @cached_property
    def cut(self) -> Bools:
        """Which meet the border."""
        height, width = self.map.shape
        cut: Bools = (self.top * self.left * (height - self.bottom) * (width - self.right)) == 0
        return cut

    @cached_property
    def merit(self) -> Floats:
        """Favour much sharp ink, in the middle of the picture, that is not flat.

        A sliver along the border, which is what a crop leaves of a line or an edge, has none.
        """
        height, width = self.map.shape
        flat = np.minimum(self.bottom, height - self.top) < _BORDER * height
        tall = np.minimum(self.right, width - self.left) < _BORDER * width
        aspect = self.height / self.width
        sliver = flat & (aspect < 1 / _SLIVER) | tall & (aspect > _SLIVER)
        down, across = (self.top + self.bottom) / height - 1, (self.left + self.right) / width - 1
        upright = np.minimum(_WIDEST * aspect, 1) * ~(sliver & self.cut | self.underlines)
        merit: Floats = self.weight * upright * (_OFF_CENTRE - down**2) * (_OFF_CENTRE - across**2)
        return merit

    @cached_property
    def underlines(self) -> Bools:
        """Which are thin lines across most of the picture's lower part, as forms have."""
        height, width = self.map.shape
        lines: Bools = (self.top > _UNDERLINE_TOP * height) & (self.width > _UNDERLINE_SPAN * width)
        if lines.any():
            lines &= self.height < _UNDERLINE_SLOPE * self.width
            lines &= self.area < _UNDERLINE_PEN * self.width**2
        return lines

    def near(self, chosen: Bools, distance: float) -> Bools:
        """Say which come within a distance of the chosen ones."""
        reach = round(distance) + 1
        box = tuple(slice(max(s.start - reach, 0), s.stop + reach) for s in self.box(chosen))
        around = self.map[box]
        touched = around[grow(self.mask(chosen, box), reach, reach) & (around > 0)]
        return np.bincount(touched, minlength=len(chosen) + 1)[1:] > 0

    def around(self, inner: int) -> Bools:
        """Say which are a box or a ring round one: they lie on all four sides of it."""
        rows, columns = self.box(inner)
        row = self.map[(rows.start + rows.stop) // 2]
        column = self.map[:, (columns.start + columns.stop) // 2]
        rays = row[: columns.start], row[columns.stop :], column[: rows.start], column[rows.stop :]
        frames: Bools = self.width >= _FRAME_ASPECT * self.height
        for ray in rays:
            frames &= np.bincount(ray, minlength=len(self) + 1)[1:] > 0
        return frames

    def likeliest(self) -> int | None:
        """Return the one of most merit, or what it is a frame round."""
        if (
            len(self) == 1
            and self.height[0] > self.width[0] / _SLIVER > self.height[0] / _SLIVER**2
        ):
            return 0  # neither flat nor thin, so it has merit
        if not (merit := self.merit).any():
            return None
        main = int(merit.argmax())
        large = self.height > _FRAMED_HEIGHT * self.height[main]
        large &= (self.top > self.top[main]) & (self.bottom < self.bottom[main])
        rivals = np.flatnonzero(large & (merit > 0)).tolist()
        rivals = nlargest(_MOST_FRAMED, rivals, key=merit.item)
        return next((n for n in rivals if self.around(n)[main]), main)


class Segmentation(NamedTuple):
    components: Components
    main: int
    """The component that the character is grouped round."""
    core: tuple[Slices, Bools]
    """The pixels by which it was chosen, in their box."""
    pen: int
    """The depth of its ink."""
    edge: int
    """The most that this falls in a pixel."""

    def is_aside(self) -> bool:
        """Say whether it is further from the middle of the picture than writing usually is."""
        box, core = self.core
        centre = np.mean(core.nonzero(), axis=1) + [side.start for side in box]
        return bool(np.abs(centre / self.components.map.shape - 0.5).max() > _ASIDE)

    def sides_met(self) -> int:
        rows, columns = self.components.box(self.main)
        height, width = self.components.map.shape
        return [rows.start, columns.start, height - rows.stop, width - columns.stop].count(0)

    def intrudes(self) -> bool:
        """Say whether it comes in from outside, as a shadow does, and not just touches a side."""
        sides = self.sides_met()
        return sides > 1 or (sides == 1 and self.is_aside())


def find_components(ink: Ink) -> Segmentation | None:
    """Find the likeliest component among the dark ink, then all that is as dark as its pen."""
    # Strokes have edges and shadows do not, so a component weighs as much as its ink falls off.
    sharpness = np.minimum(ink.depth - erode(ink.depth, 1, 1), ink.enclosed)
    first = max(ink.noise_floor, _FIRST_LEVEL * int(ink.enclosed.max()))
    components = Components(ink.depth > int(first), sharpness)
    if (main := components.likeliest()) is None:
        return None
    core = components.map[box := components.box(main)] == main + 1
    depths = np.sort(ink.depth[box][core], kind="stable")
    if (pen := int(depths[len(depths) * 9 // 10])) < _FAINTEST_PEN * ink.noise_floor:
        return None
    if (
        abs((level := max(_FLOOR_LEVEL * ink.noise_floor, _PEN_LEVEL * pen)) - first)
        > _SAME_LEVEL * pen
    ):
        components = Components(ink.depth > int(level), sharpness)
        main = int(np.bincount(components.map[box][core])[1:].argmax())
    falls = np.sort(sharpness[box][core], kind="stable")
    return Segmentation(components, main, (box, core), pen, int(falls[len(falls) * 9 // 10]))
