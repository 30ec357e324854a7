"""Finds ruled tables: at several scales, and then once more in a front view of what was found."""

import math
from collections.abc import Iterator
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
from eigendigits.reading.locate.lattice import lattices
from eigendigits.reading.locate.rules import resized, rulings
from eigendigits.reading.locate.tables import Table, tables_of
from eigendigits.reading.locate.writing import find_writing
from eigendigits.reading.picture import has_light_ink

_SIDES = 1000, 1800, 560  # pixels: for most tables, for fine ones, and for blurred rules
_EDGE = 0.35  # of a usual cell: rules that end so near the edge of the picture may be cut off
_LEAST_SIDE = 12  # pixels of a usual cell, in the picture as it is
_VIEW_CELL, _VIEW_SIDE = 48, 2400  # pixels of a front view: a usual cell, and the most in all
_VIEW_MARGIN, _VIEW_CELLS = 0.25, 2  # round the table: a share of its sides, and so many cells more


def locate(picture: Image.Image, field: Field, detector: Detector) -> Iterator[Offer]:
    """Offer the first table of the wanted shape, either way up, or else the most complete."""
    if not field.grid:
        return
    light, wanted, best = has_light_ink(picture), field.grid.shape, None
    for tables in _search(ImageOps.invert(picture) if light else picture):
        if fitting := [t for t in tables if wanted and sorted(t.cells.shape) == sorted(wanted)]:
            best = fitting[0]
            break
        best = _better(best, _likeliest(tables))
    else:
        if best and wanted:
            raise NotFoundError.other_shape(best.cells.shape, wanted)
    if best:
        check_size(math.prod(best.cells.shape))
        cells = replace(best.cells, light=best.cells.light ^ light)
        edge = _EDGE * _usual_side(cells.corners)
        if not wanted and ((best.tips < edge) | (best.tips + edge > picture.size)).any():
            cells = replace(cells, doubt="rules go on to the edge of the picture")
        yield Offer([cells])


def _search(picture: Image.Image) -> Iterator[list[Table]]:
    """Yield the tables of a view at a time, until one is whole or the page is bare squares."""
    best = None
    for side in _SIDES:
        small, stretch = resized(picture, side)
        yield (tables := _tables(np.asarray(small), np.diag([*stretch, 1])))
        if found := _likeliest(tables):
            yield (closer := _tables(*_front_view(picture, found.cells)))
            best = _better(best, found, _likeliest(closer))
        if best.is_whole if best else any(table.is_paper and table.is_blank for table in tables):
            return


def _likeliest(tables: list[Table]) -> Table | None:
    best = None
    for table in (table for table in tables if table.is_ruled):
        if (best := _better(best, table)) and best.is_whole:
            break
    return best


def _better(*tables: Table | None) -> Table | None:
    """A search more often misses a rule than makes one up, so more cells are better."""
    return max(filter(None, tables), key=lambda table: table.merit, default=None)


def _tables(view: Pixels, homography: Floats) -> list[Table]:
    """Return the tables in a view, from which the homography leads back to the picture."""
    plain, fills = without_fills(view)
    across, down = rulings(Image.fromarray(with_thin_rules(plain)))
    if not (groups := list(filter(None, lattices(across, down)))):
        return []
    writing = find_writing(across, down, [group[0] for group in groups]).without_outlines()
    tables = []
    for lattice in chain(*sorted(groups, key=lambda group: -group[0].x.size)):
        for table in tables_of(lattice, writing, fills):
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
