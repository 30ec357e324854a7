"""Finds a form in a picture roughly: by ORB features, and the homography that most agree on."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from eigendigits.arrays import Floats, Pixels

PLAIN = 100
"""The inliers from which more features, or a side view, would add nothing."""

_COUNT, _STRONGEST = 2500, 1000
_RATIO = 0.8  # Lowe's: of the distances to the nearest and the second nearest feature
_TOLERANCE = 6  # pixels, since paper bends
_FEWEST = 10  # inliers; four fit any homography
_TILT, _DIRECTIONS = 1.7, (90, 0, 45, 135)  # as from 54° aside; and the axes of that, in degrees
_FRAME = 32  # pixels: ORB leaves out what is nearer to the edge


class Features(NamedTuple):
    points: Floats
    descriptors: Pixels
    """The strongest first."""

    @property
    def strongest(self) -> "Features":
        return Features(self.points[:_STRONGEST], self.descriptors[:_STRONGEST])


class Match(NamedTuple):
    homography: Floats
    """From the form to the page."""
    inliers: int


def features(ink: Pixels, to_view: Floats | None = None) -> Features:
    """Describe a picture's ink, or an affine view of it. The points are in the picture."""
    to_view = np.eye(2, 3) if to_view is None else to_view.copy()
    outline = np.multiply(ink.shape[::-1], [(0, 0), (1, 0), (1, 1), (0, 1)]) @ to_view[:, :2].T
    to_view[:, 2] = _FRAME - outline.min(axis=0)
    view = cv2.warpAffine(ink, to_view, (np.ptp(outline, axis=0) + 2 * _FRAME).astype(int).tolist())
    found, descriptors = cv2.ORB.create(_COUNT).detectAndCompute(view, None)
    order = np.argsort([-point.response for point in found], kind="stable")
    points = np.reshape([point.pt for point in found], (-1, 2))[order]
    described = np.reshape(descriptors if found else (), (-1, 32)).astype(np.uint8)[order]
    return Features((points - to_view[:, 2]) @ np.linalg.inv(to_view[:, :2]).T, described)


def views(ink: Pixels) -> Iterator[Features]:
    """Yield the features as they are, and then as if seen from each side (Morel and Yu's ASIFT)."""
    yield features(ink)
    for angle in map(math.radians, _DIRECTIONS):
        way = np.array([math.cos(angle), math.sin(angle)])
        yield features(ink, np.c_[np.eye(2) + (_TILT - 1) * np.outer(way, way), (0, 0)])


def match(form: Features, page: Features) -> Match | None:
    """The strongest features take a sixth of the time, and are enough for most scans."""
    quick = _match(form.strongest, page.strongest)
    return quick if quick and quick.inliers >= PLAIN else _match(form, page)


def _match(form: Features, page: Features) -> Match | None:
    if min(len(form.points), len(page.points)) < _FEWEST:
        return None
    nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(form.descriptors, page.descriptors, 2)
    # Each of the page's features is used once, or all could agree on a form that is one point.
    pairs = {
        first.trainIdx: first.queryIdx
        for first, second in sorted(nearest, key=lambda two: -two[0].distance)
        if first.distance < _RATIO * second.distance
    }
    if len(pairs) < _FEWEST:
        return None
    sources, targets = form.points[list(pairs.values())], page.points[list(pairs)]
    homography, is_inlier = cv2.findHomography(sources, targets, cv2.USAC_MAGSAC, _TOLERANCE)
    if homography is None or is_inlier.sum() < _FEWEST:
        return None
    return Match(np.asarray(homography), int(is_inlier.sum()))
