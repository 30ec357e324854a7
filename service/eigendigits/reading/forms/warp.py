"""Where each point of a form is on a page: a homography, and small shifts where the paper bends."""

from typing import NamedTuple, Self

import cv2
import numpy as np
from PIL import Image

from eigendigits.arrays import Array, Bools, Floats, Pixels
from eigendigits.intake.morphology import close
from eigendigits.reading.layouts import UNIT_SQUARE, cell_sizes

NODE_SPACING = 32
"""Between the points at which shifts are given, in the form's pixels."""

_MESH = 8  # pixels
_DEEPEST_SHADOW = 3  # times darker than the lightest paper


class Window(NamedTuple):
    """An upright part of a form, at some scale. Pixels count from the corner of the first."""

    origin: Floats
    size: tuple[int, int]
    """Width and height, in its own pixels."""
    zoom: float = 1

    @classmethod
    def around(cls, box: Floats, margin: Floats | float, zoom: float) -> Self:
        width, height = np.ceil((box[2:] - box[:2] + 2 * margin) * zoom).astype(int).tolist()
        return cls(box[:2] - margin, (width, height), zoom)

    @property
    def corners(self) -> Floats:
        return self.in_form(UNIT_SQUARE * self.size)

    def in_form(self, points: Array) -> Floats:
        return np.asarray(self.origin + points / self.zoom)

    def from_form(self, points: Floats) -> Floats:
        return (points - self.origin) * self.zoom


class Warp(NamedTuple):
    homography: Floats
    shifts: Floats = np.zeros((1, 1, 2), np.float32)
    """(rows, columns, 2): added to the form's points before the homography."""

    def __call__(self, points: Floats) -> Floats:
        if not points.size:
            return points
        flat = np.array(points, np.float32).reshape(-1, points.shape[-2], 2)
        nodes = flat / NODE_SPACING
        flat += cv2.remap(self.shifts, nodes, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return np.asarray(
            cv2.perspectiveTransform(flat, self.homography).reshape(points.shape), "f4"
        )

    def scaled(self, stretch: Floats) -> "Warp":
        """Return the warp onto a copy of the page that is so much wider and taller."""
        return self._replace(homography=np.diag([*stretch, 1]) @ self.homography)

    def strain(self, points: Floats) -> float:
        """Return the steepest change of the shifts at some points."""
        steps = np.array([(0, 0), (NODE_SPACING, 0), (0, NODE_SPACING)])
        bent = Warp(np.eye(3), self.shifts)((points + steps[:, None]).reshape(-1, 2))
        here, *next_to = bent.reshape(len(steps), -1, 2) - steps[:, None]
        return float(abs(np.subtract(next_to, here)).max(initial=0)) / NODE_SPACING

    def shows(self, page: Image.Image, points: Floats) -> Bools:
        """Say which of the form's points are within a page's picture."""
        places = self(points)
        return np.asarray(((places >= 0) & (places <= page.size)).all(axis=-1))

    def view(self, page: Image.Image, window: Window) -> Pixels:
        """Return a part of a page as it would lie on the form. Its edge goes on beyond it."""
        density = (cell_sizes(self(window.corners)) / window.size).min()
        factor = max(int(density), 1)
        # The warp is smooth, so it is worked out for a mesh, which goes a step beyond each side.
        x, y = (_MESH * (np.arange(-1, length // _MESH + 2) + 0.5) for length in window.size)
        mesh = self(window.in_form(np.stack(np.meshgrid(x, y), axis=-1)))
        # OpenCV counts from the middle of the first pixel.
        places = cv2.resize(mesh / factor - np.float32(0.5), None, fx=_MESH, fy=_MESH)
        places = places[_MESH : _MESH + window.size[1], _MESH : _MESH + window.size[0]]
        source = np.asarray(page.reduce(factor) if factor > 1 else page)
        view = cv2.remap(source, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
        return np.asarray(view, np.uint8)


def ink_of(grey: Pixels, reach: int) -> Pixels:
    """Return how dark strokes of up to twice `reach` pixels would be on white paper."""
    paper = close(grey, reach, reach)
    lit = np.maximum(paper, paper.max() // _DEEPEST_SHADOW + 1)
    return np.asarray(cv2.divide(paper - grey, lit, scale=255), np.uint8)


def is_strong(ink: Pixels) -> Bools:
    """Say which pixels are above Otsu's threshold."""
    return ink > cv2.threshold(ink, 0, 1, cv2.THRESH_OTSU)[0]
