"""Picks the marks that make up the character, and leaves specks and clutter out."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Bools, Floats, Pixels
from eigendigits.intake.blemishes import is_blemish
from eigendigits.intake.morphology import dilate, erode, grow
from eigendigits.intake.paper import Ink
from eigendigits.intake.regions import label

Box = tuple[slice, ...]

_NOISE = 70  # a floor that no paper has


class Character(NamedTuple):
    box: Box
    strokes: Floats
    """The ink in the box, 0..1."""
    alone: bool
    """Whether nothing else looks as much like a character."""
    cut: bool
    """Whether it meets the border."""
    spurious: bool = False
    """Whether it looks like a shadow, or a blemish of the paper."""


class Marks:
    """Connected pieces of ink, as arrays with one entry a mark."""

    def __init__(self, inked: Bools, weights: Pixels) -> None:
        self.map, table = label(inked.copy(), weights.copy(), 1)
        self.top, self.bottom, self.left, self.right, self.area, self.weight = table
        self.height, self.width = self.bottom - self.top, self.right - self.left
        self.length = np.maximum(self.height, self.width)
        height, width = inked.shape
        self.cut: Bools = np.equal(table[:4].T, (0, height, 0, width)).sum(axis=1) > 0
        """Whether it meets the border."""

    def __len__(self) -> int:
        return len(self.area)

    def box(self, chosen: Bools | int) -> Box:
        return (
            slice(int(self.top[chosen].min()), int(self.bottom[chosen].max())),
            slice(int(self.left[chosen].min()), int(self.right[chosen].max())),
        )

    def mask(self, chosen: Bools) -> Bools:
        return np.concatenate([[False], chosen]).take(self.map)

    @cached_property
    def merit(self) -> Floats:
        """Favour much sharp ink, in the middle of the picture, that is not flat.

        A sliver along the border, which is what a crop leaves of a line or an edge, has none.
        """
        height, width = self.map.shape
        flat = np.minimum(self.bottom, height - self.top) < 0.25 * height
        tall = np.minimum(self.right, width - self.left) < 0.25 * width
        sliver = flat & (self.width > 3 * self.height) | tall & (self.height > 3 * self.width)
        down, across = (self.top + self.bottom) / height - 1, (self.left + self.right) / width - 1
        upright = np.minimum(1.5 * self.height / self.width, 1)
        upright[sliver & self.cut | self.underlines] = 0
        merit: Floats = self.weight * upright * (1.02 - down**2) * (1.02 - across**2)
        return merit

    @cached_property
    def underlines(self) -> Bools:
        """Which are thin lines across most of the picture's lower part, as forms have."""
        height, width = self.map.shape
        thin = (self.height < 0.1 * self.width) & (self.area < 0.04 * self.width**2)
        lines: Bools = thin & (self.width > 0.7 * width) & (self.top > 0.65 * height)
        return lines

    def near(self, chosen: Bools, distance: float) -> Bools:
        """Say which marks come within a distance of the chosen ones."""
        reach = round(distance) + 1
        touched = self.map[grow(self.mask(chosen), reach, reach)]
        return np.bincount(touched, minlength=len(chosen) + 1)[1:] > 0


def find_character(ink: Ink) -> Character | None:
    """Start from the likeliest mark, and gather what is near it and written with the same pen."""
    peak = int(ink.enclosed.max())
    if ink.floor > _NOISE and 0 < peak < 2.5 * ink.floor:
        whole = slice(0, ink.depth.shape[0]), slice(0, ink.depth.shape[1])
        return Character(whole, _levels(ink.depth, peak), alone=False, cut=False)
    if peak < 1.3 * ink.floor:
        return None
    # Strokes have edges and shadows do not, so a mark weighs as much as its ink falls off.
    sharpness = np.minimum(ink.depth - erode(ink.depth, 1, 1), ink.enclosed)
    faint = max(ink.floor, 0.25 * peak)
    marks = Marks(ink.depth > faint, sharpness)
    if (main := _likeliest(marks)) is None:
        return None
    best = marks.map == main + 1
    depths = np.sort(ink.depth[best], kind="stable")
    pen = int(depths[len(depths) * 9 // 10])
    if pen < 1.3 * ink.floor:
        return None
    spurious = is_blemish(ink, best, pen, bool(marks.cut[main]))
    if abs((level := max(0.8 * ink.floor, 0.3 * pen)) - faint) > 0.1 * pen:
        marks = Marks(ink.depth > level, sharpness)
        main = int(np.bincount(marks.map[best])[1:].argmax())
    if len(marks) == 1:
        box = marks.box(0)
        return Character(box, _levels(ink.depth[box], pen), True, marks.cut[0], spurious)
    box = marks.box(chosen := _gather(marks, main))
    strokes = _levels(ink.depth[box] * grow(marks.mask(chosen)[box], 1, 1), pen)
    alone = _is_alone(marks, chosen, main)
    return Character(box, strokes, alone, bool(marks.cut[chosen].any()), spurious)


def _likeliest(marks: Marks) -> int | None:
    """Return the mark of most merit, or what it is a frame round."""
    merit = marks.merit
    if not merit.any():
        return None
    main = int(merit.argmax())
    if len(merit) == 1:
        return 0
    sizeable = (marks.height > 0.3 * marks.height[main]) & (merit > 0.03 * merit[main])
    framed = [mark for mark in np.flatnonzero(sizeable).tolist() if _surrounds(marks, main, mark)]
    return int(max(framed, key=merit.__getitem__, default=main))


def _surrounds(marks: Marks, outer: int, inner: int) -> bool:
    """Say whether a mark is a box or a ring round another. A slashed 0 is too narrow for one."""
    if outer == inner or marks.width[outer] < 0.75 * marks.height[outer]:
        return False
    rows, columns = marks.box(inner)
    row = marks.map[(rows.start + rows.stop) // 2]
    column = marks.map[:, (columns.start + columns.stop) // 2]
    rays = row[: columns.start], row[columns.stop :], column[: rows.start], column[rows.stop :]
    return all(outer + 1 in ray for ray in rays)


def _gather(marks: Marks, main: int) -> Bools:
    """Add the strokes that are near, and on clean paper the specks that all but touch."""
    chosen: Bools = np.arange(len(marks)) == main
    weight, keenness = marks.weight / marks.length, marks.weight / marks.area
    same_pen = (weight > 0.12 * weight[main]) & (keenness > 0.4 * keenness[main])
    for mark in np.flatnonzero(marks.length > marks.length[main]).tolist():
        same_pen[mark] &= not _surrounds(marks, mark, main)
    rows, columns = marks.box(main)
    margin = min(
        rows.start, columns.start, *np.subtract(marks.map.shape, (rows.stop, columns.stop))
    )
    # What comes in from outside, towards a mark that has room round it, is a thumb or a pen.
    same_pen &= ~(marks.cut & (margin > 0.1 * min(marks.map.shape))) & ~marks.underlines
    buttons = (marks.area > 0.8 * marks.height * marks.width) & (marks.top > rows.stop)
    same_pen &= ~(buttons & (marks.width > 1.5 * marks.height) & (marks.height > 6))
    alike = abs(np.log((keenness + 1) / (keenness[main] + 1))) < 0.2
    stacked = alike & (marks.left < columns.stop) & (marks.right > columns.start)
    for _ in range(8):
        size = max(side.stop - side.start for side in marks.box(chosen))
        speck = marks.length < 0.15 * size
        stroke = ~speck & same_pen & (marks.width < 2 * size) & (marks.length < 3 * size)
        near = marks.near(chosen, 0.25 * size)
        joining = near & stroke
        if (large := stroke & stacked & ~chosen & (marks.length > 0.5 * size)).any():
            joining |= large & marks.near(chosen, 0.35 * size)
        if np.count_nonzero(speck & ~near) < 8:
            joining |= speck & marks.near(chosen, 0.06 * size)
        if not (joining & ~chosen).any():
            break
        chosen |= joining
    return chosen


def _is_alone(marks: Marks, chosen: Bools, main: int) -> bool:
    """Say whether no other whole mark is of like height and weight."""
    rows, _ = marks.box(chosen)
    # The two strokes of an open 4 are close, and one is shorter.
    least = np.where(
        marks.near(np.arange(len(chosen)) == main, 0.08 * marks.length[main]), 0.8, 0.6
    )
    tall = np.minimum(marks.height, marks.height[main]) > least * (rows.stop - rows.start)
    tall &= marks.height < 2 * marks.height[main]
    whole = chosen | ~marks.cut | marks.cut[main]
    rivals = np.flatnonzero(tall & whole & (marks.merit > 0.1 * marks.merit[main]))
    if not all(mark == main or _surrounds(marks, mark, main) for mark in rivals.tolist()):
        return False
    return not _has_neighbour(marks, chosen, main)


def _has_neighbour(marks: Marks, chosen: Bools, main: int) -> bool:
    """Say whether strokes beside the character, whole or in pieces, are about as tall as it."""
    rows, columns = marks.box(chosen)
    height = rows.stop - rows.start
    keenness = marks.weight / marks.area
    strokes = ~chosen & ~marks.cut & (marks.length > 0.2 * height)
    strokes &= keenness > 0.5 * keenness[main]
    strokes &= (marks.top > rows.start - height / 2) & (marks.bottom < rows.stop + height / 2)
    for gap in marks.left - columns.stop, columns.start - marks.right:
        beside = strokes & (gap > -0.2 * height) & (gap < height)
        if marks.mask(beside).any(axis=1).sum() > 0.65 * height:
            return True
    return False


def _levels(depth: Pixels, pen: int) -> Floats:
    """Scale by the pen's depth nearby, so that a stroke keeps its weight where it fades."""
    reach = max(depth.shape) // 16 + 1
    nearby = np.minimum(np.maximum(dilate(depth, reach, reach), np.float32(pen / 2)), pen)
    levels: Floats = ((depth / nearby - 0.15) / 0.75).clip(0, 1)
    return levels
