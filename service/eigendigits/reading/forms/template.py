"""A page of a form, with all that is worked out once from its picture."""

from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from eigendigits.arrays import Floats, Pixels
from eigendigits.errors import BadValueError
from eigendigits.reading.fields import Region
from eigendigits.reading.forms.features import features
from eigendigits.reading.forms.warp import Warp, Window, ink_of, is_strong
from eigendigits.reading.forms.wording import ZOOM, printed_words
from eigendigits.reading.layouts import bounds, box_corners

SIDE = 1100
"""The form's own coordinates are pixels of its picture with this longer side."""
PEN_REACH = 8
"""Half the width of the widest stroke, in those."""

_LEAST_PRINT = 30  # features
_SKEWS = sorted(np.arange(-80, 81) / 10, key=abs)


class Template:
    def __init__(self, picture: Image.Image) -> None:
        self.picture = picture.reduce(max(max(picture.size) // (ZOOM * SIDE), 1))
        ink, stretch = _small_ink(self.picture)
        self.window = Window(np.zeros(2), (ink.shape[1], len(ink)))
        turn = cv2.getRotationMatrix2D((ink.shape[1] / 2, len(ink) / 2), -_skew(ink), 1)
        self.warp = Warp(np.vstack([turn, (0, 0, 1)])).scaled(stretch)
        """From the form's coordinates, in which its lines are level, to its own picture."""
        self.ink = ink_of(self.view(self.window), PEN_REACH)
        self.features = features(self.ink)
        if len(self.features.points) < _LEAST_PRINT:
            raise BadValueError("has too little print to align pages by")

    @property
    def outline(self) -> Floats:
        """The corners of its picture."""
        return self._from_picture(box_corners(np.array([0, 0, *self.picture.size])))

    def _from_picture(self, points: Floats) -> Floats:
        return Warp(np.linalg.inv(self.warp.homography))(points)

    def zoomed(self, zoom: float) -> Window:
        return Window.around(np.array([0, 0, *self.window.size]), 0, zoom)

    def view(self, window: Window) -> Pixels:
        return self.warp.view(self.picture, window)

    def box(self, region: Region) -> Floats:
        """Return the left, top, right and bottom of a region of the picture."""
        corners = box_corners(np.multiply(region, self.picture.size * 2))
        return _upright(self._from_picture(corners))

    def region(self, box: Floats) -> Region:
        shares = _upright(self.warp(box_corners(box))) / (self.picture.size * 2)
        return Region(*(round(share, 3) for share in shares.clip(0, 1).tolist()))

    @cached_property
    def words(self) -> Floats:
        """(n, 5): the box and the number of letters of each printed word."""
        return printed_words(ink_of(self.view(self.zoomed(ZOOM)), ZOOM * PEN_REACH))


def _small_ink(picture: Image.Image) -> tuple[Pixels, Floats]:
    """Return a picture's ink at the form's scale, and what takes its points back."""
    size = np.rint(np.multiply(picture.size, SIDE / max(picture.size))).astype(int).tolist()
    small = picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    return ink_of(np.asarray(small), PEN_REACH), np.divide(picture.size, size)


def _upright(corners: Floats) -> Floats:
    """Return the box through the middles of the sides of one that is a little askew."""
    return bounds((corners + np.roll(corners, 1, axis=0)) / 2)


def _skew(ink: Pixels) -> float:
    """Return the angle, in degrees, along which the projection of the ink is sharpest."""
    y, x = np.nonzero(is_strong(ink))
    rows = (np.rint(y - x * np.tan(np.radians(angle))).astype(int) + SIDE for angle in _SKEWS)
    return float(_SKEWS[np.argmax([np.square(np.bincount(row)).sum() for row in rows])])
