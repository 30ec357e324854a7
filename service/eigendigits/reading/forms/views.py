"""Ways to look at a picture, in which a form that was photographed from aside looks like itself."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image

from eigendigits.arrays import Floats
from eigendigits.reading.forms.template import SIDE
from eigendigits.reading.forms.warp import Warp, Window, is_strong
from eigendigits.reading.layouts import box_corners

_OUTLINE_SIDE = 200  # pixels, at which a sheet is sought
_SHEET = 0.03, 0.85  # the shares of the picture between which it is worth cutting out
_TILT, _DIRECTIONS = 1.7, (90, 0, 45, 135)  # as from 54° aside; and the axes of that, in degrees


def views(picture: Image.Image, size: tuple[int, int]) -> Iterator[tuple[Warp, Window]]:
    """Yield the picture as it is, its sheet at a form's size, and four tilts, as in ASIFT."""
    yield _affine(picture, np.eye(2))
    if (sheet := _sheet(picture)) is not None:
        window = Window(np.zeros(2), size)
        for corners in sheet, np.roll(sheet, 1, axis=0):
            homography = cv2.getPerspectiveTransform(window.corners.astype("f4"), corners)
            yield Warp(np.asarray(homography)), window
    for angle in map(math.radians, _DIRECTIONS):
        way = np.array([math.cos(angle), math.sin(angle)])
        yield _affine(picture, np.eye(2) + (_TILT - 1) * np.outer(way, way))


def _affine(picture: Image.Image, stretch: Floats) -> tuple[Warp, Window]:
    to_view = np.eye(3)
    to_view[:2, :2] = stretch * SIDE / max(picture.size)
    corners = Warp(to_view)(box_corners(np.array([0, 0, *picture.size])))
    to_view[:2, 2] = -corners.min(axis=0)
    width, height = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    return Warp(np.linalg.inv(to_view)), Window(np.zeros(2), (width, height))


def _sheet(picture: Image.Image) -> Floats | None:
    """Return the corners of the largest light shape, clockwise."""
    factor = max(max(picture.size) // _OUTLINE_SIDE, 1)
    is_light = is_strong(np.asarray(picture.reduce(factor))).view(np.uint8)
    shapes = cv2.morphologyEx(is_light, cv2.MORPH_OPEN, np.ones((5, 5)))
    outlines, _ = cv2.findContours(shapes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(max(outlines, key=cv2.contourArea)) if outlines else None
    if (
        hull is None
        or len(hull) < 4
        or not _SHEET[0] < cv2.contourArea(hull) / shapes.size < _SHEET[1]
    ):
        return None
    return np.asarray(factor * cv2.approxPolyN(hull, 4).reshape(4, 2), np.float32)
