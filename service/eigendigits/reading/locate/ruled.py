"""Finds ruled tables: at several scales, and then once more in a front view of what was found."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np
from PIL import Image, ImageOps, ImageStat

from eigendigits.arrays import Floats, Pixels
from eigendigits.reading.fields import Field, check_size
from eigendigits.reading.layouts import Cells, NotFoundError, Offer, cell_sizes
from eigendigits.reading.locate.detector import Detector
from eigendigits.reading.locate.fills import with_thin_rules, without_fills
from eigendigits.reading.locate.folds import without_folds
from eigendigits.reading.locate.lattice import lattices
from eigendigits.reading.locate.rules import resized, rulings
from eigendigits.reading.locate.tables import Table, tables_of
from eigendigits.reading.locate.writing import find_writing
from eigendigits.reading.picture import has_light_ink

_SIDES = 1000, 1800, 560  # pixels: for most tables, for fine ones, and for blurred rules
_EDGE = 0.35  # of a usual cell: rules that end so near the edge of the picture may be cut off
_GROWTH = 1.2  # in cells, from one view to the next
_BY_CHANCE = 16  # cells: strokes may line up as so many, but not in two views
_LEAST_SIDE = 12  # pixels of a usual cell, in the picture as it is
_VIEW_CELL, _VIEW_SIDE = 48, 2400  # pixels of a front view: a usual cell, and the most in all
_VIEW_MARGIN, _VIEW_CELLS = 0.25, 2  # round the table: a share of its sides, and so many cells more


def locate(picture: Image.Image, field: Field, detector: Detector) -> Iterator[Offer]:
    """Offer the first table of the wanted shape, either way up, or else the most complete."""
    if field.grid and (cells := find_table(picture, field.grid.shape)):
        yield Offer([cells])


def find_table(picture: Image.Image, wanted: tuple[int, int] | None) -> Cells | None:
    light = has_light_ink(picture)
    if not (table := _search(ImageOps.invert(picture) if light else picture, wanted)):
        return None
    if wanted and not _of_shape([table], wanted):
        raise NotFoundError.other_shape(table.cells.shape, wanted)
    check_size(math.prod(table.cells.shape))
    cells = (table if wanted else _within(table, picture.size)).cells
    return replace(cells, light=cells.light ^ light)


def _search(picture: Image.Image, wanted: tuple[int, int] | None) -> Table | None:
    """Try a scale at a time, until a table is whole or the page turns out to be bare squares."""
    best = None
    for side in _SIDES:
        small, stretch = resized(picture, side)
        tables = _tables(np.asarray(small), np.diag([*stretch, 1]))
        if fitting := _of_shape(tables, wanted):
            return fitting
        found, size = _likeliest(tables), 0
        while found and found.size > _GROWTH * size:  # it may go on beyond the view too
            closer, size = _tables(*_front_view(picture, found.cells), is_part=True), found.size
            if fitting := _of_shape(closer, wanted):
                return fitting
            again = _likeliest(closer)
            found = _better(found, again) if again or size > _BY_CHANCE else None
        best = _better(best, found)
        if best.is_whole if best else any(table.is_paper and table.is_blank for table in tables):
            break
    return best


def _of_shape(tables: list[Table], wanted: tuple[int, int] | None) -> Table | None:
    return next((t for t in tables if sorted(t.cells.shape) == sorted(wanted or ())), None)


def _within(table: Table, size: Sequence[int]) -> Table:
    """Doubt a table whose rules run to the edge of a picture of this width and height."""
    edge = _EDGE * _usual_side(table.cells.corners)
    if not ((table.tips < edge) | (table.tips + edge > size)).any():
        return table
    return table._replace(
        cells=replace(table.cells, doubt="rules go on to the edge of the picture")
    )


def _likeliest(tables: list[Table]) -> Table | None:
    best = None
    for table in (table for table in tables if table.is_ruled):
        if (best := _better(best, table)) and best.is_whole:
            break
    return best


def _better(*tables: Table | None) -> Table | None:
    """A search more often misses a rule than makes one up, so more cells are better."""
    return max(filter(None, tables), key=lambda table: table.merit, default=None)


def _tables(view: Pixels, homography: Floats, is_part: bool = False) -> list[Table]:
    """Return the tables in a view, from which the homography leads back to the picture."""
    plain, fills = without_fills(view)
    across, down = rulings(Image.fromarray(with_thin_rules(plain)))
    if not (groups := list(filter(None, lattices(across, down)))):
        return []
    writing = find_writing(across, down, [group[0] for group in groups]).without_outlines()
    tables = []
    for lattice in chain(*sorted(groups, key=lambda group: -group[0].x.size)):
        for table in tables_of(without_folds(lattice, writing), writing, fills):
            table = _within(table, view.shape[::-1]) if is_part else table
            corners = _mapped(table.cells.corners + 0.5, homography)
            if _usual_side(corners) >= _LEAST_SIDE:
                cells, tips = replace(table.cells, corners=corners), _mapped(table.tips, homography)
                tables.append(table._replace(cells=cells, tips=tips))
    return tables


def _front_view(picture: Image.Image, cells: Cells) -> tuple[Pixels, Floats]:
    """Return a table and what is round it, with level rules and cells of a size that shows well."""
    size, side = cell_sizes(cells.outline), _usual_side(cells.corners)
    margin = _VIEW_MARGIN * size + _VIEW_CELLS * side
    scale = min(_VIEW_CELL / side, _VIEW_SIDE / (size + 2 * margin).max())
    square = scale * (margin + size * [(0, 0), (1, 0), (1, 1), (0, 1)])
    homography = cv2.getPerspectiveTransform(square.astype("f4"), cells.outline.astype("f4"))
    factor = max(int(1 / scale), 1)
    # OpenCV counts from the middle of the first pixel.
    to_source = np.array([[1 / factor, 0, -0.5], [0, 1 / factor, -0.5], [0, 0, 1]])
    view = cv2.warpPerspective(
        np.asarray(picture.reduce(factor)),
        to_source @ homography @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]],
        (scale * (size + 2 * margin)).astype(int).tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_CONSTANT,
        borderValue=ImageStat.Stat(picture).median,
    )
    return np.asarray(view), np.asarray(homography)


def _usual_side(corners: Floats) -> float:
    return float(np.median(cell_sizes(corners), axis=(0, 1)).min())


def _mapped(points: Floats, homography: Floats) -> Floats:
    x, y, w = np.moveaxis(points @ homography[:, :2].T + homography[:, 2], -1, 0)
    return np.stack([x / w, y / w], axis=-1)
