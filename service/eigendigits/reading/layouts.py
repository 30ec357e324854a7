"""Where writing may be, as a locator gives it: a line that stands free, or cells between rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from PIL import Image

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.errors import LimitError
from eigendigits.reading.lines import Line

UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
"""Its corners, clockwise from the top left."""


@dataclass(frozen=True, eq=False)
class FreeLine:
    line: Line
    score: float = 1
    """The detector's best, anywhere on the line."""
    support: float = math.inf
    """How many of the detector's outputs mark it, weighted by score. Infinite if it is certain."""
    factor: int = 1
    """By which the picture was shrunk."""
    bars: tuple[float, ...] = ()
    """The x of each upright stroke on it that has paper above and below, and so is no rule."""

    @property
    def area(self) -> float:
        """That of its support in the picture, by which lines from different scales compare."""
        return self.support * self.factor**2


class Rule(NamedTuple):
    """A long line that is no writing."""

    points: Floats
    depth: float
    """In grey levels."""
    is_level: bool


@dataclass(frozen=True, eq=False)
class Cells:
    corners: Floats
    """(rows, columns, 4, 2): each cell's x and y, clockwise from its top left."""
    is_table: bool = False
    """Whether each cell holds a text. If not, they are boxes, with a character of one text each."""
    light: bool | Bools = False
    """Whether the ink is lighter than the paper: in all cells, or in each."""
    side_share: float = 1
    """How much of a cell's sides is ruled, from the bottom. It is less than 1 in a comb."""
    in_table: bool = False
    """Whether the sides of boxes go on into another row."""
    groups: Ints | None = None
    """(rows, columns): the cells of a merged one have the same number."""
    rules: Sequence[Rule] | None = None
    """If the cells are only where writing stands: the dark rules that may cross them."""
    line_depth: float = 0
    """That of squared paper's lines, in grey levels on paper that is brought to white."""
    phrases: Ints | None = None
    """(rows, 1), if the cells are a page's words: those that stand close have the same number."""
    ways_up: tuple[float, ...] = (0, 0, 0, 0)
    """The log-odds for each quarter turn, from the shapes of the page's letters."""
    doubt: str | None = None
    """Why it may not be the whole table."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.corners.shape[0], self.corners.shape[1]

    @property
    def outline(self) -> Floats:
        """The corners of the whole."""
        outline: Floats = self.corners[[0, 0, -1, -1], [0, -1, -1, 0], range(4)]
        return outline

    @cached_property
    def places(self) -> dict[int, "Place"]:
        """Where there may be writing, by the number of its group, in reading order."""
        found: dict[int, Place] = {}
        for (row, column), group in zip(
            np.ndindex(self.shape), self._groups.ravel().tolist(), strict=True
        ):
            top, left = found[group][:2] if group in found else (row, column)
            corners = self.corners[[top, top, row, row], [left, column, column, left], range(4)]
            found[group] = Place(top, left, (row + 1 - top, column + 1 - left), corners)
        return found

    @property
    def first_cells(self) -> dict[int, int]:
        """For each group, the number of its first cell, counting row by row."""
        return {group: at.row * self.shape[1] + at.column for group, at in self.places.items()}

    @property
    def _groups(self) -> Ints:
        apart = np.arange(math.prod(self.shape)).reshape(self.shape)
        return apart if self.groups is None else self.groups

    @property
    def is_upright(self) -> bool:
        x, y = self.outline[1] - self.outline[0]
        return bool(x > abs(y))

    @property
    def turns(self) -> tuple[int, ...]:
        """The ways up in which it may be meant, as quarter turns."""
        return (0, 1, 2, 3) if self.is_table and self.rules is None else (0, 2)

    def turned(self, quarters: int) -> Self:
        """Return the layout as it is read once the picture is turned anticlockwise."""
        return replace(
            self,
            corners=np.roll(np.rot90(self.corners, quarters), -quarters, axis=2),
            light=np.rot90(np.broadcast_to(self.light, self.shape), quarters),
            groups=np.rot90(self._groups, quarters),
            phrases=None if self.phrases is None else np.rot90(self.phrases, quarters),
        )


class Place(NamedTuple):
    """A cell, or a merged one at its first row and column."""

    row: int
    column: int
    span: tuple[int, int]
    corners: Floats


Layout: TypeAlias = FreeLine | Cells


class Offer(NamedTuple):
    """The layouts that a locator has found so far, all of one kind."""

    layouts: Sequence[Layout]
    decisive: Sequence[Layout] = ()
    """Those that make further search needless, if they turn out to be writing."""


class NotFoundError(Exception):
    """The picture has no such table or row of boxes. The message says what it has."""

    @classmethod
    def other_shape(cls, found: tuple[int, int], wanted: tuple[int, int]) -> Self:
        return cls("found a grid of {}x{}, not {}x{}".format(*found, *wanted))


class CrowdedError(LimitError):
    """The picture has too much writing to search for one number."""


def bounds(points: Floats) -> Floats:
    """Return the left, top, right and bottom of each set of points."""
    return np.concatenate([points.min(axis=-2), points.max(axis=-2)], axis=-1)


def box_corners(box: Floats) -> Floats:
    return box[..., [[0, 1], [2, 1], [2, 3], [0, 3]]]


def cell_corners(crossings: Floats) -> Floats:
    """Return each cell's corners, clockwise from its top left, from where the rules cross."""
    above, below = crossings[:-1], crossings[1:]
    return np.stack([above[:, :-1], above[:, 1:], below[:, 1:], below[:, :-1]], axis=2)


def cell_sizes(corners: Floats) -> Floats:
    """Return the width and height of each cell."""
    lengths = np.linalg.norm(corners - np.roll(corners, -1, axis=-2), axis=-1)
    sizes: Floats = (lengths[..., :2] + lengths[..., 2:]) / 2
    return sizes


def from_shares(corners: Floats, shares: Floats) -> Floats:
    """Return where in the picture points are that are given as shares of a cell's sides."""
    u, v = shares[..., :1], shares[..., 1:]
    top, bottom = (left + u * (right - left) for left, right in (corners[:2], corners[:1:-1]))
    points: Floats = top + v * (bottom - top)
    return points


def rectify(
    picture: Image.Image, corners: Floats, size: tuple[int, int], margin: int = 0
) -> Image.Image:
    """Cut out a cell at this width and height, with `margin` more pixels on every side."""
    u, v = margin / size[0], margin / size[1]
    quad = from_shares(corners, np.array([(-u, -v), (-u, 1 + v), (1 + u, 1 + v), (1 + u, -v)]))
    whole, data = (size[0] + 2 * margin, size[1] + 2 * margin), quad.ravel().tolist()
    return picture.transform(whole, Image.Transform.QUAD, data, Image.Resampling.BILINEAR)
