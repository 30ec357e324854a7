"""Finds a field's boxes or cells in the form's picture, since a region is drawn only roughly."""

from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from eigendigits.arrays import Floats
from eigendigits.errors import BadValueError
from eigendigits.intake.regions import holes, label
from eigendigits.reading.forms.fields import FormField
from eigendigits.reading.forms.template import PEN_REACH, Template
from eigendigits.reading.forms.warp import Window, ink_of, is_strong
from eigendigits.reading.layouts import Cells, NotFoundError, bounds, box_corners, cell_corners
from eigendigits.reading.locate.boxes import find_rows
from eigendigits.reading.locate.ruled import find_table

_ZOOM = 1.6
_MARGIN = 0.3  # of a cell's shorter side, by which a region may miss its rules
_LEAST_SIDE = 6  # of a cell, in the form's pixels
_FILLING = 0.4  # the least share of the region that the boxes take
_LEAST_TICK_BOX = 0.3  # of its region's shorter side


def find_cells(template: Template, options: FormField) -> Cells:
    """Return them in the form's coordinates. If none are printed, divide the region evenly."""
    field = options.field
    assert field.region
    box = template.box(field.region)
    shape = field.grid.shape if field.grid else (1, field.boxes or 1)
    cells = _even(box, shape or (1, 1))
    if (
        side := float((np.diff(box.reshape(2, 2), axis=0) / cells.shape[::-1]).min())
    ) < _LEAST_SIDE:
        raise BadValueError("region is too small to write in; it is left, top, right and bottom")
    if options.kind == "tick":
        cells = _printed(template, box, shape, side) if not shape else cells
        boxes = [[_tick_box(template, bounds(cell)) for cell in row] for row in cells.corners]
        cells = Cells(np.array(boxes))
    elif shape != (1, 1):
        cells = _printed(template, box, shape, side)
    return replace(cells, is_table=not field.boxes)


def _even(box: Floats, shape: tuple[int, int]) -> Cells:
    x, y = np.linspace(box[0], box[2], shape[1] + 1), np.linspace(box[1], box[3], shape[0] + 1)
    return Cells(cell_corners(np.stack(np.meshgrid(x, y), axis=-1)))


def _printed(template: Template, box: Floats, shape: tuple[int, int] | None, side: float) -> Cells:
    window = Window.around(box, min(_MARGIN * side, 2 * PEN_REACH), _ZOOM)
    picture, found, mismatch = Image.fromarray(template.view(window)), [], None
    try:
        found += find_rows(picture, shape[1]) if shape and shape[0] == 1 else []
    except NotFoundError as error:
        mismatch = str(error)
    try:
        found += filter(None, [] if found else [find_table(picture, shape)])
    except NotFoundError as error:
        mismatch = mismatch or str(error)
    for cells in (each if each.is_upright else each.turned(2) for each in found):
        corners = window.in_form(cells.corners)
        if cells.side_share < 1:  # a comb is as tall as its region
            corners[:, :, :2, 1] = np.minimum(box[1], corners[:, :, 2:, 1].min() - 1)
        sides = np.ptp(corners.reshape(-1, 2), axis=0) / (box[2:] - box[:2])
        if cells.is_upright and shape in (None, cells.shape) and sides.min() > _FILLING:
            return Cells(corners, side_share=cells.side_share)
    if not shape:
        raise BadValueError("the picture has no ruled table in the region; give grid as RxC")
    return replace(_even(box, shape), doubt=mismatch)


def _tick_box(template: Template, box: Floats) -> Floats:
    """Return the corners of the largest square or circle there, whether it is ticked or not."""
    side = float((box[2:] - box[:2]).min())
    window = Window.around(box, _MARGIN * side, 2 * _ZOOM)
    ink = ink_of(template.view(window), round(window.zoom * PEN_REACH))
    outlines = is_strong(ink)
    least = np.ones((round(_LEAST_TICK_BOX * side * window.zoom) | 1,) * 2, np.uint8)
    solid = cv2.morphologyEx((outlines | holes(outlines)[0]).view(np.uint8), cv2.MORPH_OPEN, least)
    table = label(solid > 0, ink, 1)[1]
    shapes = window.in_form(table[[2, 0, 3, 1]].T.reshape(-1, 2, 2))
    middles = shapes.mean(axis=1)
    areas = table[4] * ((middles > box[:2]) & (middles < box[2:])).all(axis=1)
    return box_corners(shapes[areas.argmax()].ravel() if areas.any() else box)
