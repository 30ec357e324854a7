"""Finds lines of writing of any size, by running the detector on a pyramid from coarse to fine."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageOps

from eigendigits.arrays import Pixels
from eigendigits.reading.fields import Field
from eigendigits.reading.layouts import FreeLine, Offer
from eigendigits.reading.lines import RIVAL_HEIGHT, Line
from eigendigits.reading.locate.beside import with_missed_writing
from eigendigits.reading.locate.detector import LEAST_HEIGHT, MOST_HEIGHT, Detector

_MOST_PIXELS = 600_000  # of the finest scale that is searched
_MOST_WIDENED = 2  # lines of one scale; with more, no reading is `ok` anyway
_FADED, _STRONG = 32, 128  # ranges of grey levels
_WELL_SEEN = 1.3  # of the least height that a scale shows
_SAME_HEIGHT = 0.65  # the least ratio of two estimates of one line's height
_SCORE_POWER = 4  # by which a sure line makes up for being less full


def locate(picture: Image.Image, field: Field, detector: Detector) -> Iterator[Offer]:
    """Offer the lines so far, the largest first. From afar, a box or a card looks like a digit."""
    if field.has_layout:
        return
    found: list[FreeLine] = []
    for factor, level in reversed(_pyramid(picture)):
        new = _distinct(detector.detect(_with_hairlines(level, picture), factor))
        whole = [each for one in new[:_MOST_WIDENED] for each in with_missed_writing(picture, one)]
        found = _distinct(found + whole + new[_MOST_WIDENED:])
        # Beside a line so tall, finer scales hold only small print, or there is no room.
        finer = factor * LEAST_HEIGHT
        enough = min(finer / RIVAL_HEIGHT, max(picture.height / 2, _WELL_SEEN * finer))
        yield Offer(found, [one for one in found if one.line.height > enough])


def _pyramid(picture: Image.Image) -> list[tuple[int, Image.Image]]:
    """Halve the picture while a line that the network finds would still fit in it."""
    levels = [(1, level := picture)]
    while level.height > MOST_HEIGHT or level.width * level.height > _MOST_PIXELS:
        levels.append((2 * levels[-1][0], level := level.reduce(2)))
    return [(factor, each) for factor, each in levels if each.width * each.height <= _MOST_PIXELS]


def _with_hairlines(level: Image.Image, picture: Image.Image) -> Pixels:
    """Give back their contrast to strong, thin strokes on a clean ground, which shrinking fades."""
    if np.ptp(grey := np.asarray(level)) < _FADED and np.ptp(picture.getextrema()) > _STRONG:
        return np.asarray(ImageOps.autocontrast(level))
    return grey


def _distinct(found: list[FreeLine]) -> list[FreeLine]:
    """Of the same line found at two scales, keep the fuller, unless it is much the less sure."""
    kept: list[FreeLine] = []
    for one in sorted(found, key=lambda one: -one.area * one.score**_SCORE_POWER):
        if not any(_same(other.line, one.line) for other in kept):
            kept.append(one)
    return kept


def _same(line: Line, other: Line) -> bool:
    alike = _SAME_HEIGHT < line.height / other.height < 1 / _SAME_HEIGHT
    return alike and line.light == other.light and line.covers(other)
