"""The part of a form round one field: its cells, and the print that is to be ignored there."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from eigendigits.arrays import Bools, Floats, Ints, Pixels, to_pixels
from eigendigits.intake.morphology import dilate, erode, grow, smooth
from eigendigits.intake.regions import label
from eigendigits.reading.erase import erase_rule
from eigendigits.reading.forms.content import Content, find_content
from eigendigits.reading.forms.fields import FormField
from eigendigits.reading.forms.template import Template
from eigendigits.reading.forms.warp import Window, ink_of
from eigendigits.reading.layouts import Cells, bounds, box_corners, cell_sizes

INK = 40
"""The least depth of print, in grey levels. A watermark has less."""

_ZOOM, _LEAST_SIDE, _MOST_SIDE = 1.6, 44, 72  # 150 dpi; but so many pixels to a cell's shorter side
_MOST_PIXELS = 3e6  # of a large grid
# Shares of a cell's shorter side:
_MARGINS = np.array([1.6, 0.7])  # how far writing may stray, across and down
_PEN_REACH = 0.2  # half the width of the widest blot
_RULE_REACH = 0.07  # how far from its middle a rule's ink may lie
_SHORTEST_RULE, _RULE_PIECE = 0.85, 2.5  # longer ones are erased piece by piece
_LONG_RULE = 1.5  # a shorter one within a cell may be a stroke
_FAINTEST_RULE = 18  # grey levels
_CLEAR = 0.62  # of the width of a tick box, or of a circle


class RulePiece(NamedTuple):
    is_level: bool
    top: int
    bottom: int
    along: slice


@dataclass(frozen=True, eq=False)
class Zone:
    options: FormField
    template: Template
    cells: Cells
    """In the form's coordinates."""

    @cached_property
    def window(self) -> Window:
        side = self._form_side
        box = bounds(self.cells.corners.reshape(-1, 2))
        zoom = max(min(max(_ZOOM * side, _LEAST_SIDE), _MOST_SIDE) / side, 1)
        zoom = min(zoom, math.sqrt(_MOST_PIXELS / (box[2:] - box[:2]).prod()))
        return Window.around(box, _MARGINS * min(side, _MOST_SIDE / zoom), zoom)

    @cached_property
    def side(self) -> int:
        """A cell's shorter one, in the window's pixels: the measure for all sizes."""
        return round(min(self._form_side * self.window.zoom, _MOST_SIDE))

    @property
    def _form_side(self) -> float:
        return float(np.median(cell_sizes(self.cells.corners), axis=(0, 1)).min())

    def ink_of(self, view: Pixels) -> Pixels:
        return ink_of(view, round(_PEN_REACH * self.side))

    def numbered(self, cells: Floats) -> Ints:
        """Return a map of the window with the number of each of some cells, from 1."""
        numbers = np.zeros(self.window.size[::-1], np.int32)
        corners = self.window.from_form(cells.reshape(-1, 4, 2)).astype(np.int32)
        shows = (corners.max(axis=1) >= 0) & (corners.min(axis=1) < self.window.size)
        for n in np.flatnonzero(shows.all(axis=1)).tolist():
            cv2.fillConvexPoly(numbers, corners[n], (n + 1,))
        return numbers

    @cached_property
    def ink(self) -> Pixels:
        return self.ink_of(self.template.view(self.window))

    @cached_property
    def rules(self) -> list[RulePiece]:
        """A 1 is shorter than its cell is tall, and a dash than a cell is wide."""
        height = float(np.median(cell_sizes(self.cells.corners)[..., 1])) * self.window.zoom
        upright = self._rules(np.ascontiguousarray(self.ink.T), min(height, 2 * self.side), False)
        return [*self._rules(self.ink, self.side, True), *upright]

    def _rules(self, ink: Pixels, length: float, is_level: bool) -> Iterator[RulePiece]:
        half = round(_SHORTEST_RULE * length / 2)
        lines = dilate(erode(dilate(ink, 1, 0), 0, half), 0, half)
        ridges = lines - dilate(erode(lines, self._rule_reach, 0), self._rule_reach, 0)
        is_rule = ridges > _FAINTEST_RULE
        within = self.numbered(self.insides) > 0
        for top, bottom, left, right in label(is_rule, ink, 1)[1][:4].T.tolist():
            middle = ((top + bottom) // 2, (left + right) // 2)[:: 1 if is_level else -1]
            if within[middle] and right - left < _LONG_RULE * length:
                continue
            count = math.ceil((right - left) / (_RULE_PIECE * self.side))
            for start, stop in pairwise(np.linspace(left, right, count + 1).astype(int).tolist()):
                rows = top + np.flatnonzero(is_rule[top:bottom, start:stop].mean(axis=1) > 1 / 2)
                if len(rows) and stop - start > half:
                    yield RulePiece(is_level, rows[0], rows[-1] + 1, slice(start, stop))

    @property
    def _rule_reach(self) -> int:
        return round(_RULE_REACH * self.side) + 1

    def without_rules(self, ink: Pixels, blur: float = 0) -> Floats:
        """Each rule is measured where it is erased, since no two copies have it equally dark."""
        whole = ink.astype(np.float32)
        rest, reach = whole.copy(), self._rule_reach + round(blur)
        for is_level, top, bottom, along in self.rules:
            band = np.s_[max(top - reach, 0) : bottom + reach, along]
            erased, measured = (each[band] if is_level else each.T[band] for each in (rest, whole))
            erase_rule(erased, measured, reach)
        return rest

    @cached_property
    def marks(self) -> Pixels:
        """The ink that is not rules: captions and dots, and any writing."""
        return to_pixels(self.without_rules(self.ink))

    @cached_property
    def content(self) -> Content:
        is_mark, inside = smooth(self.marks) > INK, self.numbered(self.cells.outline) > 0
        if self.options.kind == "tick":
            is_mark &= self.numbered(self.insides) > 0
        elif self.cells.side_share < 1:  # a comb's ticks are too short to be found as rules
            sides = self.window.from_form(self.cells.corners[0][:, [[0, 3], [1, 2]]])
            lines = sides.reshape(-1, 2, 2).astype(np.int32)
            cv2.polylines(is_mark.view(np.uint8), list(lines), False, (0,), 2 * self._rule_reach)
        words = self.numbered(box_corners(self.template.words[:, :4])) > 0
        return find_content(is_mark, inside, words, self.side, self.window.zoom)

    @cached_property
    def is_faint(self) -> Bools:
        """Where the picture has no more than a tint or a watermark."""
        return ~grow(smooth(self.marks) > INK, 2, 2)

    @cached_property
    def printed_points(self) -> list[int]:
        """Which boxes have a decimal point or comma printed before them."""
        corners = self.window.from_form(self.cells.corners[0])
        x, y = self.content.points.T[:, :, None]
        is_between = (x > corners[:-1, 2, 0]) & (x < corners[1:, 3, 0])
        is_between &= y > corners[1:, :, 1].mean(axis=1)
        return [int(n) + 1 for n in np.flatnonzero(is_between.any(axis=0))]

    @property
    def insides(self) -> Floats:
        """The corners of the part of each cell that is clear of its outline."""
        middles = self.cells.corners.mean(axis=2, keepdims=True)
        return np.asarray(middles + _CLEAR * (self.cells.corners - middles))
