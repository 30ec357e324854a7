"""Finds a form in a picture roughly: by ORB features, and the homography that most agree on."""

from typing import NamedTuple

import cv2
import numpy as np

from eigendigits.arrays import Floats, Ints, Pixels

PLAIN = 100
"""The inliers from which more features, or a side view, would add nothing."""

_DETECTED, _COUNT, _STRONGEST = 4000, 3000, 1000
_PART = 80  # pixels
_RATIO = 0.8  # Lowe's: of the distances to the nearest and the second nearest feature
_TOLERANCE = 6  # pixels, since paper bends
_FEWEST = 10  # inliers; four fit any homography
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


def features(ink: Pixels) -> Features:
    view = np.pad(ink, _FRAME)
    found, descriptors = cv2.ORB.create(_DETECTED).detectAndCompute(view, None)
    points = np.reshape([point.pt for point in found], (-1, 2))
    order = _spread(points, np.array([point.response for point in found]))[:_COUNT]
    points, described = points[order], np.array(descriptors if found else (), np.uint8)[order]
    return Features(points - _FRAME, described)


def _spread(points: Floats, strengths: Floats) -> Ints:
    """Put first the strongest in each part of the page, or bold text would have all the places.

    The rest follow by strength alone, or a patterned desk would have most.
    """
    x, y = (points // _PART).astype(int).T
    order = np.lexsort([-strengths, parts := x + y * 2**16])
    ranks = np.arange(len(order)) - np.searchsorted(parts[order], parts[order])
    first, rest = np.split(order[np.lexsort([-strengths[order], ranks])], [_STRONGEST])
    return np.append(first, rest[np.argsort(-strengths[rest], kind="stable")])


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
