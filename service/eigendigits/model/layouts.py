"""Turns what was found in a table or a row of boxes into a reading."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.model.readings import Reading
from eigendigits.reading.layout.cells import Layout
from eigendigits.reading.layout.tables import Found
from eigendigits.reading.numbers import ReadLine
from eigendigits.reading.picture import Grey

Judge: TypeAlias = Callable[[Sequence[ReadLine]], Reading]

SETTLED = "ok", "blank"
"""The statuses of cells that nobody needs to check."""

_DOUBTED_CONFIDENCE = 0.5  # the most for a reading that is in doubt for more than its digits


def row_reading(layout: Layout, found: Found, grey: Grey, judge: Judge) -> Reading:
    return _placed(_judged(found, judge), layout.outline, grey)


def table_reading(layout: Layout, found: Sequence[Found], grey: Grey, judge: Judge) -> Reading:
    cells = []
    for cell, corners in zip(found, layout.corners.reshape(-1, 4, 2), strict=True):
        reading = _judged(cell, judge)
        if cell.line and cell.line.has_other_writing:  # "Day 1" is not the number 1
            reading = replace(judge([]), status=reading.status, detail=reading.detail)
        cells.append(_placed(reading, corners, grey))
    doubtful = sum(cell.status not in SETTLED for cell in cells)
    whole = Reading(None, None, "uncertain" if doubtful else "ok", cells[0].model)
    whole.confidence = math.prod(c.confidence for c in cells if c.confidence is not None)
    whole.detail = f"{doubtful} of {len(cells)} cells need checking" if doubtful else None
    columns = layout.shape[1]
    whole.cells = [cells[start : start + columns] for start in range(0, len(cells), columns)]
    return _placed(whole, layout.outline, grey)


def _judged(found: Found, judge: Judge) -> Reading:
    reading = judge([found.line] if found.line else [])
    if found.line and not (reading.text or reading.detail):
        reading.detail = "there is a mark, but no digit"
    if found.doubt and reading.confidence is not None:
        share = min(_DOUBTED_CONFIDENCE / max(reading.confidence, 1e-30), 1)
        reading.confidence *= share
        for alternative in reading.top or ():
            alternative.confidence *= share
        reading.doubt(found.doubt)
    return reading


def _placed(reading: Reading, corners: Floats, grey: Grey) -> Reading:
    reading.box = grey.box(np.append(corners.min(axis=0), corners.max(axis=0)))
    reading.corners = grey.points(corners)
    return reading
