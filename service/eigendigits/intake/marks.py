"""Picks the marks that make up the character, and leaves specks and clutter out."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.intake.morphology import dilate, erode
from eigendigits.intake.paper import Ink

Box = tuple[slice, slice]

_TOUCHING = np.ones((3, 3), bool)
_MOST_MARKS = 400


class Character(NamedTuple):
    box: Box
    strokes: Floats
    """The ink in the box, 0..1."""
    alone: bool
    """Whether nothing else looks as much like a character."""


class _Marks:
    """Connected pieces of ink and their bounds, as arrays with one entry a mark."""

    def __init__(self, inked: Bools, weights: Floats) -> None:
        self.map: Ints = ndimage.label(inked, _TOUCHING)[0]
        boxes = ndimage.find_objects(self.map)
        bounds = np.array([(y.start, y.stop, x.start, x.stop) for y, x in boxes]).reshape(-1, 4)
        self.top, self.bottom, self.left, self.right = bounds.T
        self.height, self.width = self.bottom - self.top, self.right - self.left
        self.length = np.maximum(self.height, self.width)
        self.weight = np.bincount(self.map[inked], weights[inked])[1:]

    def box(self, chosen: Bools) -> Box:
        return (
            slice(int(self.top[chosen].min()), int(self.bottom[chosen].max())),
            slice(int(self.left[chosen].min()), int(self.right[chosen].max())),
        )

    def gaps(self, box: Box) -> Floats:
        """Return each mark's distance from a box."""
        down = np.maximum(self.top - box[0].stop, box[0].start - self.bottom)
        across = np.maximum(self.left - box[1].stop, box[1].start - self.right)
        return np.hypot(np.maximum(down, 0), np.maximum(across, 0))

    def mask(self, chosen: Bools) -> Bools:
        return np.append(False, chosen)[self.map]


def find_character(ink: Ink) -> Character | None:
    """Start from the likeliest mark, and gather what is near it and written with the same pen."""
    sharp = _sharpness(ink)
    peak = float(ink.enclosed.max())
    if peak < 1.3 * ink.floor:
        return None
    marks = _Marks(ink.depth > max(ink.floor, 0.2 * peak), sharp)
    best = marks.map == _merit(marks).argmax() + 1
    depths = np.sort(ink.depth[best])
    pen = float(depths[len(depths) * 9 // 10])

    inked = ink.depth > max(0.75 * ink.floor, 0.3 * pen)
    marks = _Marks(inked, sharp)
    if not (best & inked).any():
        return None
    main = int(np.bincount(marks.map[best & inked]).argmax()) - 1
    chosen = _gather(marks, main)
    box = marks.box(chosen)
    near = dilate(marks.mask(chosen)[box], 1, 1)
    return Character(box, _levels(ink.depth[box] * near, pen), _is_alone(marks, chosen, main))


def _sharpness(ink: Ink) -> Floats:
    """Return how steeply the ink falls off at each pixel: strokes have edges, shadows do not."""
    return np.minimum(ink.depth - erode(ink.depth, 1, 1), ink.enclosed).clip(0)


def _merit(marks: _Marks) -> Floats:
    """Favour much sharp ink, in the middle of the picture, that is not a flat line."""
    height, width = marks.map.shape
    down = (marks.top + marks.bottom) / height - 1
    across = (marks.left + marks.right) / width - 1
    upright = np.minimum(1.5 * marks.height / marks.width, 1)
    merit: Floats = marks.weight * upright * (1.02 - down**2) * (1.02 - across**2)
    return merit


def _gather(marks: _Marks, main: int) -> Bools:
    """Add strokes within a third of the character's size, and specks that all but touch it."""
    chosen = np.arange(len(marks.weight)) == main
    density = marks.weight / marks.length
    for _ in range(12):
        rows, columns = box = marks.box(chosen)
        size = max(rows.stop - rows.start, columns.stop - columns.start)
        gaps = marks.gaps(box)
        stroke = (marks.length > 0.2 * size) & (density > 0.12 * density[main])
        joining = ~chosen & stroke & (gaps < 0.3 * size)
        if (~chosen & ~stroke & (gaps < 0.1 * size + 1)).any():
            reach = round(0.05 * size) + 1
            touched = marks.map[dilate(marks.mask(chosen), reach, reach)]
            joining |= ~chosen & (np.bincount(touched, minlength=len(chosen) + 1)[1:] > 0)
        if not joining.any():
            break
        chosen |= joining
    return chosen


def _is_alone(marks: _Marks, chosen: Bools, main: int) -> bool:
    """Say whether no mark of like height and weight stands beside the main one."""
    rows, _ = marks.box(chosen)
    height, width = marks.map.shape
    overlap = np.minimum(marks.right, marks.right[main]) - np.maximum(marks.left, marks.left[main])
    beside = overlap < 0.5 * np.minimum(marks.width, marks.width[main])
    tall = np.minimum(marks.height, marks.height[main]) > 0.65 * (rows.stop - rows.start)
    cut = (marks.left == 0) | (marks.right == width) | (marks.top == 0) | (marks.bottom == height)
    rivals = beside & tall & (marks.weight > 0.2 * marks.weight[main]) & (chosen | ~cut)
    return not rivals.any()


def _levels(depth: Floats, pen: float) -> Floats:
    """Scale by the pen's depth nearby, so that a stroke keeps its weight where it fades."""
    reach = max(depth.shape) // 16 + 1
    nearby = dilate(depth, reach, reach).clip(0.5 * pen, pen)
    levels: Floats = ((depth / nearby - 0.15) / 0.75).clip(0, 1)
    return levels
