"""Composes pictures of writing in a row of boxes or in a ruled table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image

from eigendigits.arrays import Floats
from eigendigits.reading.layouts import Cells, cell_corners
from eigendigits.training.reader.scenes import Camera
from eigendigits.training.reader.strokes import PenStrokes, dashed, polyline

_COMB_SHARE, _COMB_SIDES = 0.2, 0.4  # of rows of boxes; of their height
_DASHED_SHARE = 0.06


class RuledPage(NamedTuple):
    picture: Image.Image
    cells: Cells
    shares: list[Floats]
    """For each cell, row by row, the boxes of its symbols as shares of its sides."""


def ruled(
    rows: Sequence[Sequence[PenStrokes]],
    are_boxes: bool,
    height: float,
    margin: float,
    defocus: float,
    rng: Generator,
) -> RuledPage:
    """Write in cells, with digits `height` pixels tall. `margin` is in digit heights."""
    extents = np.array([[np.ptp(w.bounds.reshape(2, 2), axis=0) for w in row] for row in rows])
    pitch = max(rng.uniform(1.15, 2.3), 0.95 * extents[..., 1].max())
    widths = np.maximum(extents[..., 0].max(axis=0) + rng.uniform(0.2, 1.8), pitch)
    if are_boxes:
        widths[:] = pitch * rng.uniform(0.7, 1.05)
    x, y = np.append(0, widths.cumsum()), pitch * np.arange(len(rows) + 1)

    pen, shares = [], []
    for row, column in np.ndindex(extents.shape[:2]):
        size, extent = np.array([widths[column], pitch]), extents[row, column]
        squeeze = min(rng.uniform(0.8, 1) * size[0] / extent[0], 1)
        writing = rows[row][column].scaled(squeeze, 1)
        slack = (size - extent * (squeeze, 1)).clip(0)
        middle = size / 2 + rng.normal(0, 0.17 * slack + 0.04)
        writing = writing.moved(*(middle - writing.bounds.reshape(2, 2).mean(axis=0)).tolist())
        shares.append(writing.boxes / np.tile(size, 2))
        pen.append(writing.moved(x.item(column), y.item(row)).strokes)

    side_share = _COMB_SIDES if are_boxes and rng.random() < _COMB_SHARE else 1
    beyond = margin * (len(widths) < 3 and rng.random() < 0.6)  # as a part of a larger table
    ends = [[(-beyond, level), (x[-1] + beyond, level)] for level in y[int(side_share < 1) :]]
    top = (1 - side_share) * pitch if side_share < 1 else -beyond
    ends += [[(place, top), (place, y[-1] + beyond * (side_share == 1))] for place in x]
    radius, darkness = min(rng.lognormal(np.log(0.03), 0.4), 0.08), rng.uniform(0.5, 1.3)
    rules = [polyline(np.array(pair), radius, darkness) for pair in ends]
    if rng.random() < _DASHED_SHARE:
        period, share = rng.uniform(0.15, 0.35), max(rng.uniform(-0.3, 0.7), 0)
        rules = [dashed(rule, period, share) for rule in rules]

    lefts, tops = np.meshgrid(x, y)
    crossings = np.stack([lefts, tops], axis=-1)
    boxes = np.concatenate([crossings[:-1, :-1], crossings[1:, 1:]], axis=-1).reshape(-1, 4)
    camera = Camera.aimed(boxes, height, np.full((2, 2), margin * height), rng.normal(0, 0.02))
    points = camera.points(crossings)
    corners = cell_corners(points)
    picture = camera.picture(pen, rules, boxes, defocus, rng)
    return RuledPage(picture, Cells(corners, not are_boxes, side_share=side_share), shares)
