"""Finds every word and number on a page, in reading order."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.reading.fields import MAX_CELLS, Field
from eigendigits.reading.layouts import CrowdedError, Offer
from eigendigits.reading.locate.alignment import Aligned, enclosing
from eigendigits.reading.locate.detector import Detector
from eigendigits.reading.locate.writing import nearest_points

_NEIGHBOURS = 8
_LARGEST = 12  # usual heights: a larger piece, such as the edge of the page, joins no word
_LOWEST, _LEAST_PIXELS = 0.3, 6  # of a word: as a share of the page's usual height, and in all
# In the height of a word:
_APART = 1.4  # so far apart, two are surely separate
_SPACES, _SPACE_GAIN = (0.28, 0.9), 2.5  # the least and most for a space; in usual gaps
_OFF_LINE, _SAME_LINE = 0.15, 0.5  # of a point or a comma; between two words' middles
_SIDE_ROOM, _HALF_HEIGHT = 0.3, 0.8
_TALL = 0.9  # the quantile of its pieces that is a phrase's height
_PROSE = 10  # pieces in a row, from which their own gaps tell a space


def locate(picture: Image.Image, field: Field, detector: Detector) -> Iterator[Offer]:
    """Offer them as the rows of a table of one column."""
    if not field.all or not (page := Aligned.of(picture, has_columns=False)):
        return
    phrases = [_words(page, pieces) for pieces in _phrases(page)]
    least = max(_LOWEST * page.height, _LEAST_PIXELS)
    phrases = [p for p in (p[p[:, 3] - p[:, 1] > least] for p in phrases) if len(p)]
    if sum(map(len, phrases)) > MAX_CELLS:
        raise CrowdedError(f"has more than {MAX_CELLS:,} words and numbers, which is the limit")
    if phrases:
        phrases = [phrases[n] for n in _reading_order(np.array(list(map(enclosing, phrases))))]
        left, top, right, bottom = np.vstack(phrases).T
        room, half = np.outer([_SIDE_ROOM, _HALF_HEIGHT], bottom - top)
        middle = (top + bottom) / 2
        boxes = np.column_stack([left - room, middle - half, right + room, middle + half])
        numbers = np.repeat(np.arange(len(phrases)), list(map(len, phrases)))
        yield Offer([replace(page.as_cells(boxes[:, None]), phrases=numbers[:, None])])


def _phrases(page: Aligned) -> list[Ints]:
    """Group the pieces that are close on a line. A rule parts all but the closest."""
    from scipy import sparse

    boxes = page.boxes
    starts, stops = (np.column_stack([boxes[:, x], boxes[:, 1::2].mean(axis=1)]) for x in (0, 2))
    is_writing = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) < _LARGEST * page.height
    nearest = nearest_points(starts, stops, _NEIGHBOURS)
    first, second = np.repeat(np.arange(len(boxes)), nearest.shape[1]), nearest.ravel()
    is_linked = _are_linked(boxes[first], boxes[second], page.height)
    is_linked &= is_writing[first] & is_writing[second]
    first, second = first[is_linked], second[is_linked]
    gaps, heights = starts[second, 0] - stops[first, 0], boxes[first, 3] - boxes[first, 1]
    is_joined = (gaps < _SPACES[1] * heights) | ~page.is_parted(stops[first], starts[second])
    pairs = first[is_joined], second[is_joined]
    links = sparse.csr_array((np.ones(is_joined.sum()), pairs), shape=(len(boxes), len(boxes)))
    count, numbers = sparse.csgraph.connected_components(links, directed=False)
    return np.split(numbers.argsort(), np.bincount(numbers).cumsum()[: count - 1])


def _are_linked(one: Floats, other: Floats, usual_height: float) -> Bools:
    """A character may stand further off than a point, which may also be a little below the line.

    A usual character is not the point of something much taller, such as a brace.
    """
    lower, taller = np.sort([one[:, 3] - one[:, 1], other[:, 3] - other[:, 1]], axis=0)
    gaps = np.maximum(one[:, 0], other[:, 0]) - np.minimum(one[:, 2], other[:, 2])
    shared = np.minimum(one[:, 3], other[:, 3]) - np.maximum(one[:, 1], other[:, 1])
    is_mark = lower < _LOWEST * taller
    as_marks = (shared > -_OFF_LINE * taller) & (gaps < _SPACES[1] * taller)
    as_marks &= lower < usual_height / 2
    return np.asarray(np.where(is_mark, as_marks, (shared > lower / 2) & (gaps < _APART * taller)))


def _words(page: Aligned, phrase: Ints) -> Floats:
    """Return the box of each word. Spaces part them, and so do rules."""
    pieces = page.boxes[phrase[page.boxes[phrase, 0].argsort()]]
    heights, middles = pieces[:, 3] - pieces[:, 1], (pieces[:, :2] + pieces[:, 2:]) / 2
    gaps = (pieces[1:, 0] - np.maximum.accumulate(pieces[:-1, 2])) / np.quantile(heights, _TALL)
    space = np.clip(_SPACE_GAIN * np.median(gaps), *_SPACES) if len(gaps) > _PROSE else _SPACES[1]
    is_break = (gaps > space) | ((gaps > 0) & page.is_parted(middles[:-1], middles[1:]))
    return np.array(list(map(enclosing, np.split(pieces, np.flatnonzero(is_break) + 1))))


def _reading_order(boxes: Floats) -> Ints:
    middles, heights = boxes[:, 1::2].mean(axis=1), boxes[:, 3] - boxes[:, 1]
    order = middles.argsort()
    is_new = np.diff(middles[order]) > _SAME_LINE * np.minimum(
        heights[order][1:], heights[order][:-1]
    )
    return np.asarray(order[np.lexsort([boxes[order, 0], np.append(0, is_new.cumsum())])])
