"""Erases the rules round cells, and keeps the strokes that cross them or run beside them."""

from collections.abc import Sequence
from itertools import product
from operator import attrgetter

import cv2
import numpy as np

from eigendigits.arrays import Floats, Pixels, to_pixels
from eigendigits.intake.morphology import close, dilate
from eigendigits.reading.layouts import Rule

_RANK = 70  # the percentile of the ink along a rule that is its depth
_FLANK = 0.7  # of a row's depth: the least that is erased beside it
_SLACK, _OVER_ERASING = 1.2, 1.25  # a rule may be so much darker in places than is measured
_HEAVIEST = 1.3  # of a rule's usual weight: where it has more, writing lies along it
_LINE_SLACK, _DEPTH = 1.5, attrgetter("depth")  # a line's depth was measured on a smoothed picture
_FEWEST = 3  # cells that tell the usual weight
_GAPS, _EDGE = 6, 3  # divisors: of a rule's length, for its gaps; of its depth, for its edge


def erase_rules(row: Sequence[Floats], margin: int, reach: int, side_share: float) -> None:
    """Take the inks of a row of cells, whose rules are within `reach` of `margin` from the edge."""
    edges = [slice(place - reach - 1, place + reach + 2) for place in (margin, -margin)]
    for edge in edges:
        profiles = np.array([_profile(ink[edge], reach, slice(margin, -margin)) for ink in row])
        if len(row) >= _FEWEST:
            weights = profiles.sum(axis=1)
            profiles[weights > _HEAVIEST * np.median(weights)] = np.median(profiles, axis=0)
        for ink, profile in zip(row, profiles, strict=True):
            _subtract(ink[edge], profile)
    for ink, edge in product(row, edges):
        open_part = int((1 - side_share) * (len(ink) - 2 * margin))  # over a comb's ticks
        profile = _profile(ink.T[edge], reach, slice(margin + open_part, -margin))
        _subtract(ink.T[edge, open_part and max(margin + open_part - reach, 0) :], profile)


def erase_rule(band: Floats, measured: Floats, reach: int) -> None:
    """Take the ink along a level rule, and the same from before the rules across it were erased."""
    _subtract(band, _profile(measured, reach, slice(None)))


def erase_lines(grey: Pixels, rules: Sequence[Rule], reach: int) -> Pixels:
    """Lighten a picture along lines. What is twice as dark as a line is a stroke, and stays."""
    for is_level in {rule.is_level for rule in rules}:
        limits = np.zeros_like(grey)
        for points, depth, _ in sorted((r for r in rules if r.is_level == is_level), key=_DEPTH):
            most = min(_LINE_SLACK * depth, 255)
            cv2.polylines(limits, [points.round().astype(np.int32)], False, most, reach)
        depths = close(grey, reach * is_level, reach * (not is_level)) - grey
        grey = grey + np.minimum(depths, cv2.subtract(limits, cv2.subtract(depths, limits)))
    return grey


def _profile(band: Floats, reach: int, ruled: slice) -> Floats:
    """Return, for each row of a band, what most columns have."""
    along = np.sort(band[:, ruled], axis=1)
    profile = along[:, along.shape[1] * _RANK // 100].copy()
    profile[1:-1] = np.maximum(profile[1:-1], _FLANK * np.maximum(profile[:-2], profile[2:]))
    # A digit may lie along most of a box's side, but a rule has all of it, give or take a gap.
    unbroken = np.sort(close(dilate(to_pixels(band), 1, 0), 0, reach)[:, ruled], axis=1)
    bounded: Floats = np.minimum(profile, _SLACK * unbroken[:, unbroken.shape[1] // _GAPS])
    return bounded


def _subtract(band: Floats, profile: Floats) -> None:
    """Take a rule away, but not where a stroke goes through."""
    rest = (band - _OVER_ERASING * profile[:, None]).clip(0)
    thickness = int((profile > profile.max() / _EDGE).sum())
    bridged = close(dilate(rest.astype(np.uint8), 0, 1), thickness // 2 + 1, 0)
    band[:] = np.minimum(band, bridged)
