"""Where the cells of a table or a row of boxes are, and how one is cut out square."""

from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from eigendigits.arrays import Bools, Floats


class Layout(NamedTuple):
    corners: Floats
    """(rows, columns, 4, 2): each cell's x and y, clockwise from its top left."""
    teeth: float = 1
    """The share of a cell's sides, from the bottom, that is ruled. It is less in a comb."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.corners.shape[0], self.corners.shape[1]

    @property
    def outline(self) -> Floats:
        """The corners of the whole."""
        outline: Floats = self.corners[[0, 0, -1, -1], [0, -1, -1, 0], range(4)]
        return outline

    def turned(self, quarters: int) -> Self:
        """Return the layout as it is read once the picture is turned anticlockwise."""
        return self._replace(corners=np.roll(np.rot90(self.corners, quarters), -quarters, axis=2))

    def holds(self, points: Floats) -> Bools:
        """Say which points are inside the outline."""
        sides = np.roll(self.outline, -1, axis=0) - self.outline
        ways = points[:, None] - self.outline
        return np.asarray((sides[:, 0] * ways[..., 1] > sides[:, 1] * ways[..., 0]).all(axis=1))


def cell_sizes(corners: Floats) -> Floats:
    """Return the width and height of each cell."""
    lengths = np.linalg.norm(corners - np.roll(corners, -1, axis=-2), axis=-1)
    sizes: Floats = (lengths[..., :2] + lengths[..., 2:]) / 2
    return sizes


def locate(corners: Floats, shares: Floats) -> Floats:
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
    quad = locate(corners, np.array([(-u, -v), (-u, 1 + v), (1 + u, 1 + v), (1 + u, -v)]))
    whole, data = (size[0] + 2 * margin, size[1] + 2 * margin), quad.ravel().tolist()
    return picture.transform(whole, Image.Transform.QUAD, data, Image.Resampling.BILINEAR)
