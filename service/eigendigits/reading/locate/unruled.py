"""Finds a table that has no rules, or a list, from how its writing lines up."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from PIL import Image

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.intake.morphology import blur
from eigendigits.reading.fields import Field, check_size
from eigendigits.reading.layouts import NotFoundError, Offer
from eigendigits.reading.locate.alignment import Aligned, enclosing
from eigendigits.reading.locate.detector import Detector

# In the height of a usual character:
_LOWEST, _TALLEST = 0.5, 2.5  # of a character; a point or a dash is lower
_MARK, _NEAR = 0.12, 0.8  # the least such mark, and how far it may stand from a character
_LEAST_STEP, _BINS, _BLUR = 1.05, 10, 2.5  # between rows; bins to a height; in those bins
_GUTTER = 0.8  # between two columns
_SIDE_ROOM, _HALF_HEIGHT = 0.45, 0.85  # of a cell: beside its column's writing, and about its line
_MOST_OVERLAP = 0.55  # of the cells of two rows; with more, they are parts of one line
_STRADDLING = 0.2  # the share of rows, such as a title, that may run across a gutter
_LEAST_FILLED = 0.4  # of the cells: with less, the writing is only scattered
_FAR = 2.6  # usual steps between rows: a line beyond such a step is a title, or a page's number


def locate(picture: Image.Image, field: Field, detector: Detector) -> Iterator[Offer]:
    if not field.grid:
        return
    page, wanted = Aligned.of(picture, has_columns=True), field.grid.shape
    table = page and _table(page)
    if not page or not table or (len(table[0]) < 2 and table[0].shape[:2] != wanted):
        raise NotFoundError("found no table")
    boxes, doubt = table
    if wanted and sorted(wanted) != sorted(boxes.shape[:2]):
        raise NotFoundError.other_shape((len(boxes), boxes.shape[1]), wanted)
    yield Offer([replace(page.as_cells(boxes), doubt=doubt)])


def _table(page: Aligned) -> tuple[Floats, str | None] | None:
    """Return the box of each cell by row and column, and any reason to doubt them."""
    boxes, heights = page.boxes / page.height, np.diff(page.boxes[:, 1::2])[:, 0] / page.height
    characters = boxes[(heights > _LOWEST) & (heights < _TALLEST)]
    marks = boxes[(heights <= _LOWEST) & (boxes[:, 2] - boxes[:, 0] > _MARK)]
    if not len(characters):
        return None
    rows = _rows(characters)
    spans = [_spans(row, marks) for row in rows]
    levels = np.array([row[:, 1::2].mean() for row in rows])
    kept = _block(spans, levels)
    gutters = _gutters([spans[n] for n in kept])
    if (count := len(kept) * (len(gutters) + 1)) > sum(len(spans[n]) for n in kept) / _LEAST_FILLED:
        return None
    check_size(count)
    cells = _cells([rows[n] for n in kept], [spans[n] for n in kept], gutters)
    extent, is_tall = enclosing(cells.reshape(-1, 4)), heights >= _TALLEST
    shares = _share_within(boxes, extent)
    is_crowded = len(kept) > 1 and np.median(cells[:-1, :, 3] - cells[1:, :, 1]) > _MOST_OVERLAP
    if is_crowded or (page.weights * shares) @ is_tall > page.weights @ shares / 2:
        return None
    doubt = None
    if (shares[is_tall] > 1 / 2).any():
        doubt = "some writing runs from one row into the next"
    elif any(_straddles(spans[n], gutters).any() for n in kept):
        doubt = "some writing runs from one column into the next"
    elif any(_fits(spans[n], cells) for n in set(range(len(rows))) - set(kept)):
        doubt = "writing goes on beyond the table that was found"
    return cells * page.height, doubt


def _cells(rows: list[Floats], spans: list[Floats], gutters: Floats) -> Floats:
    """A cell is as wide as its column, and lies about its own writing."""
    cells = np.zeros((len(rows), len(gutters) + 1, 4))
    for column in range(cells.shape[1]):
        own = np.vstack([_within(each, gutters, column) for each in spans])
        cells[:, column, ::2] = own.min() - _SIDE_ROOM, own.max() + _SIDE_ROOM
        for cell, row in zip(cells[:, column], rows, strict=True):
            pieces = row[np.searchsorted(gutters, row[:, ::2].mean(axis=1)) == column]
            _, top, _, bottom = (
                enclosing(pieces) if len(pieces) else np.full(4, row[:, 1::2].mean())
            )
            half = max(_HALF_HEIGHT, (bottom - top) / 2 + _MARK)
            cell[1::2] = (top + bottom) / 2 - half, (top + bottom) / 2 + half
    return cells


def _rows(characters: Floats) -> list[Floats]:
    """Part the characters where few have their middles. Two rows are at least a line apart."""
    characters = characters[characters[:, 1::2].sum(axis=1).argsort()]
    middles = characters[:, 1::2].mean(axis=1)
    bins = ((middles - middles[0]) * _BINS).astype(int) + _BINS
    (density,) = blur(np.bincount(bins, minlength=bins[-1] + _BINS)[None].astype(float), _BLUR)
    summits = np.flatnonzero((density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:])) + 1
    peaks: list[int] = []
    for peak in summits[np.argsort(-density[summits])].tolist():
        if all(abs(peak - other) >= _LEAST_STEP * _BINS for other in peaks):
            peaks.append(peak)
    valleys = [low + density[low:high].argmin() for low, high in pairwise(sorted(peaks))]
    return [row for row in np.split(characters, np.searchsorted(bins, valleys)) if len(row)]


def _spans(row: Floats, marks: Floats) -> Floats:
    """Return the left and right of each text in a row, with the points and dashes that it has."""
    across = np.maximum(marks[:, :1] - row[:, 2], row[:, 0] - marks[:, 2:3])
    down = np.maximum(marks[:, 1:2] - row[:, 3], row[:, 1] - marks[:, 3:])
    pieces = np.vstack([row, marks[((across < _NEAR) & (down < _MARK)).any(axis=1)]])
    starts, stops = np.sort(pieces[:, 0]), np.sort(pieces[:, 2])
    breaks = np.flatnonzero(starts[1:] - stops[:-1] > _GUTTER)
    return np.column_stack([starts[np.append(0, breaks + 1)], stops[np.append(breaks, -1)]])


def _block(spans: list[Floats], levels: Floats) -> Ints:
    """Return the rows of the table: the fullest run of lines, without titles that cross it."""
    steps = np.diff(levels)
    far = np.flatnonzero(steps > _FAR * np.median(steps if len(steps) else 0)) + 1
    runs = np.split(np.arange(len(levels)), far)
    rows = max(runs, key=lambda run: sum(len(spans[n]) for n in run))
    gutters = _gutters([spans[n] for n in rows])
    is_full = [len(spans[n]) > (len(gutters) + 1) / 2 for n in rows]
    fitting = np.flatnonzero(
        np.array([not _straddles(spans[n], gutters).any() for n in rows]) | is_full
    )
    return rows[fitting[0] : fitting[-1] + 1] if len(fitting) else rows


def _gutters(spans: list[Floats]) -> Floats:
    """Return the places between columns, which nearly all rows leave free."""
    edges = np.vstack(spans).T.ravel()
    order = edges.argsort()
    edges, cover = edges[order], np.repeat([1, -1], len(edges) // 2)[order].cumsum()[:-1]
    allowed = max(int(_STRADDLING * len(spans)), int(len(spans) > 3))
    valleys, peak, lowest = [], 0, None
    for n, count in enumerate(cover.tolist()):
        if lowest is not None and _parts(cover[lowest], peak, count, allowed):
            valleys.append(edges[lowest : lowest + 2])
            peak, lowest = count, None
        elif count > peak:
            peak, lowest = count, None
        elif lowest is None or count < cover[lowest]:
            lowest = n
    # A short number that stands a little aside makes no column of its own.
    gutters, widths = np.reshape(valleys, (-1, 2)).mean(axis=1), np.diff(valleys).ravel()
    used = np.zeros((len(spans), len(gutters) + 1), bool)
    for row, own in zip(used, spans, strict=True):
        row[np.searchsorted(gutters, own.mean(axis=1))] = True
    return np.asarray(gutters[(used[:, 1:] & used[:, :-1]).any(axis=0) | (widths > _GUTTER)])


def _parts(between: int, before: int, after: int, allowed: int) -> bool:
    """Say whether a valley in the count of rows with writing is deep enough to part two columns."""
    return between <= allowed and min(before, after) > 2 * between


def _within(spans: Floats, gutters: Floats, column: int) -> Floats:
    left, right = np.r_[-np.inf, gutters, np.inf][column : column + 2]
    own: Floats = spans[(spans[:, 1] > left) & (spans[:, 0] < right)].clip(left, right)
    return own


def _straddles(spans: Floats, gutters: Floats) -> Bools:
    return np.asarray((spans[:, :1] < gutters) & (spans[:, 1:] > gutters))


def _fits(spans: Floats, cells: Floats) -> bool:
    """Say whether a line has its texts in most of a table's columns, and nowhere else."""
    is_inside = (spans[:, :1] > cells[0, :, 0] - 1) & (spans[:, 1:] < cells[0, :, 2] + 1)
    return bool(is_inside.any(axis=1).all() and is_inside.any(axis=0).mean() > 1 / 2)


def _share_within(boxes: Floats, extent: Floats) -> Floats:
    shared = np.minimum(boxes[:, 2:], extent[2:]) - np.maximum(boxes[:, :2], extent[:2])
    return np.asarray((shared.clip(0) / (boxes[:, 2:] - boxes[:, :2])).prod(axis=1))
