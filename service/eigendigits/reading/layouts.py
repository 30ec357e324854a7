"""Where writing may be, as a locator gives it: a line that stands free, or cells between rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from PIL import Image

from eigendigits.arrays import Bools, Floats
from eigendigits.errors import LimitError
from eigendigits.reading.lines import Line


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


@dataclass(frozen=True, eq=False)
class Cells:
    corners: Floats
    """(rows, columns, 4, 2): each cell's x and y, clockwise from its top left."""
    is_table: bool = False
    """Whether each cell holds a text. If not, they are boxes, with a character of one text each."""
    light: bool = False
    """Whether the ink is lighter than the paper."""
    side_share: float = 1
    """How much of a cell's sides is ruled, from the bottom. It is less than 1 in a comb."""
    in_table: bool = False
    """Whether the sides of boxes go on into another row."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.corners.shape[0], self.corners.shape[1]

    @property
    def outline(self) -> Floats:
        """The corners of the whole."""
        outline: Floats = self.corners[[0, 0, -1, -1], [0, -1, -1, 0], range(4)]
        return outline

    @property
    def is_upright(self) -> bool:
        x, y = self.outline[1] - self.outline[0]
        return bool(x > abs(y))

    @property
    def turns(self) -> tuple[int, ...]:
        """The ways up in which it may be meant, as quarter turns."""
        return (0, 1, 2, 3) if self.is_table else (0, 2)

    def turned(self, quarters: int) -> Self:
        """Return the layout as it is read once the picture is turned anticlockwise."""
        return replace(self, corners=np.roll(np.rot90(self.corners, quarters), -quarters, axis=2))

    def holds(self, points: Floats) -> Bools:
        """Say which points are inside the outline."""
        sides = np.roll(self.outline, -1, axis=0) - self.outline
        ways = points[:, None] - self.outline
        return np.asarray((sides[:, 0] * ways[..., 1] > sides[:, 1] * ways[..., 0]).all(axis=1))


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
