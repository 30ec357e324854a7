"""How the pieces of writing lie in a table's cells, which tells whether it is the right table."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from eigendigits.arrays import Array, Bools, Floats, Ints
from eigendigits.intake.regions import label
from eigendigits.reading.layouts import Cells, cell_sizes
from eigendigits.reading.locate.writing import Writing

_CHARACTER, _THIN = 0.3, 3  # of a cell's shorter side or the usual size; the most pixels of a rule
_INSET = 0.12  # of a cell's shorter side: a piece so near a rule is what is left of it
_LINES, _GAP = 2.2, 3  # in a cell's own characters: the breadth of two lines; between two texts
_LEADING = 0.5  # likewise, the least between two lines
_SPACING, _ONE_TEXT = 0.6, 1.5  # likewise, the most between characters, and between words
_FEWEST_BEYOND, _MOST_BEYOND = 2, 0.6  # cells of a further row that have writing; and their share
_SLENDER = 1.6  # the height of a digit, in its width
_OVERSIZE = 1.1  # of a cell
_SHIFT = 4  # bits of a pixel, for drawing


class Contents(NamedTuple):
    written: Bools
    crowded: Bools
    """Which cells hold several lines, or texts that stand far apart."""
    gaps: Floats
    """The widest in each cell's writing."""
    reach: Floats
    """(rows, columns, 4): how near the writing comes to the left, top, right and bottom rules."""

    @classmethod
    def of(cls, corners: Floats, writing: Writing) -> Self:
        """Distances are in the size of each cell's own characters."""
        quads, sizes = corners.reshape(-1, 4, 2), cell_sizes(corners).reshape(-1, 2)
        middles, sides = writing.middles, writing.sides
        owners = _owners(quads, middles)
        places = _places(quads[owners], middles) * sizes[owners]
        shortest = np.minimum(sizes.min(axis=1), np.median(sizes.min(axis=1)))[owners]
        is_character = sides.max(axis=1) > _CHARACTER * np.minimum(shortest, 2 * writing.size)
        is_inside = np.minimum(places, sizes[owners] - places).min(axis=1) > _INSET * shortest
        pieces = np.flatnonzero((owners >= 0) & is_character & (is_inside | (sides.min(1) > _THIN)))
        pieces = pieces[owners[pieces].argsort()]
        cells, starts = np.unique(owners[pieces], return_index=True)

        written, crowded = np.zeros((2, len(quads)), bool)
        gaps, reach = np.zeros(len(quads)), np.full((len(quads), 4), np.inf)
        for cell, own in zip(cells.tolist(), np.split(pieces, starts)[1:], strict=True):
            lows, highs = places[own] - sides[own] / 2, places[own] + sides[own] / 2
            low, high, size = lows.min(axis=0), highs.max(axis=0), sides[own].max()
            gap = (np.sort(lows, axis=0)[1:] - np.sort(highs, axis=0)[:-1]).max(axis=0, initial=0)
            written[cell] = is_inside[own].any()
            crowded[cell] = (high - low).min() > _LINES * size or _are_apart(sides[own], gap / size)
            height = min(size, _SLENDER * sides[own].min(axis=1).max())  # a word may be one piece
            gaps[cell], reach[cell] = (
                gap.max() / height,
                np.append(low, sizes[cell] - high) / height,
            )
        fields: list[Array] = [written, crowded, gaps, reach]
        return cls(*(each.reshape(*corners.shape[:2], *each.shape[1:]) for each in fields))


def merged(corners: Floats, writing: Writing, missing: list[Bools], is_filled: Bools) -> Ints:
    """Number the cells, with one number for those that are merged.

    Where a rule below or to the right is missing, they are if they hold one text between them.
    A dark fill may only hide the rule, so there the writing must cross its place.
    """
    groups = np.arange(is_filled.size).reshape(is_filled.shape)
    if not any(map(np.any, missing)):
        return groups
    left, top, right, bottom = Contents.of(corners, writing).reach.transpose(2, 0, 1)
    crossed = is_crossed(bottom[:-1], top[1:]), is_crossed(right[:, :-1], left[:, 1:])
    for box in _blocks(*map(np.logical_and, crossed, missing)):
        groups[box] = groups[box].min()
    for box in _blocks(*missing):
        whole = Contents.of(Cells(corners[box]).outline[None, None], writing)
        if whole.gaps.item() < _ONE_TEXT and not is_filled[box].any():
            groups[box] = groups[box].min()
    return groups


def goes_on(corners: Floats, writing: Writing) -> bool:
    """Say whether, beyond a side, a further row or column of writing keeps to the table's cells."""
    for quarters in range(4):
        row = np.roll(np.rot90(corners, quarters), -quarters, axis=2)[0]
        outer, inner = row[:, :2], row[:, :1:-1]
        beyond = Contents.of(np.hstack([2 * outer - inner, outer[:, ::-1]])[None], writing)
        (written,), (crowded,), _, (reach,) = beyond
        is_apart = ~is_crossed(reach[:-1, 2], reach[1:, 0])
        is_row = written.sum() >= max(_FEWEST_BEYOND, _MOST_BEYOND * len(row))
        if is_row and is_apart.all() and not crowded.any():
            return True
    return False


def is_overwritten(corners: Floats, writing: Writing) -> bool:
    """Say whether the writing takes no notice of the cells, as on a cheque's pattern."""
    lows, highs = corners.min(axis=(0, 1, 2)), corners.max(axis=(0, 1, 2))
    is_near = ((writing.boxes[:, :2] < highs) & (writing.boxes[:, 2:] > lows)).all(axis=1)
    sides = writing.sides[is_near & (writing.sides.max(axis=1) < _GAP * writing.size)]
    too_large = (sides > _OVERSIZE * np.quantile(cell_sizes(corners), 3 / 4, axis=(0, 1))).any(
        axis=1
    )
    return bool(sides.max(axis=1) @ too_large > sides.max(axis=1).sum() / 3)


def _are_apart(sides: Floats, gaps: Floats) -> bool:
    """Say whether characters stand far apart, or one over another, whichever way is up."""
    aspects = sides[:, gaps.argmax()] / sides[:, 1 - gaps.argmax()]
    are_stacked = np.mean((aspects > 1) & (aspects < _LINES)) > 1 / 2
    return bool(gaps.max() > (_LEADING if are_stacked else _GAP))


def is_crossed(
    before: Floats, after: Floats, overlap: float = 0, spacing: float = _SPACING
) -> Bools:
    """Say whether writing lies over a rule's place, or is close to it on both sides."""
    return np.asarray((np.minimum(before, after) < -overlap) | (before + after < spacing))


def _blocks(below: Bools, right: Bools) -> list[tuple[slice, ...]]:
    """Return the rectangles that cells make up, if they are joined to these neighbours."""
    links = np.zeros((2 * len(right) - 1, 2 * below.shape[1] - 1), bool)
    links[::2, ::2], links[1::2, ::2], links[::2, 1::2] = True, below, right
    numbers, table = label(links, links.view(np.uint8), 0)
    boxes = [np.s_[top:bottom, left:right] for top, bottom, left, right in (table[:4].T + 1) // 2]
    cells = numbers[::2, ::2]
    return [
        box for n, box in enumerate(boxes, 1) if cells[box].size > 1 and (cells[box] == n).all()
    ]


def _owners(quads: Floats, points: Floats) -> Ints:
    """Return the cell that each point is in, or -1."""
    x, y = points.astype(int).T
    cells = np.full((y.max(initial=0) + 1, x.max(initial=0) + 1), -1, np.int32)
    for number, quad in enumerate((quads * 2**_SHIFT).clip(-(2**20), 2**20).astype(np.int32)):
        cv2.fillConvexPoly(cells, quad, number, shift=_SHIFT)
    return cells[y, x].astype(np.int64)


def _places(quads: Floats, points: Floats) -> Floats:
    """Return where points are, each in a cell of its own, as shares of the width and height."""
    sides, ways = np.roll(quads, -1, axis=1) - quads, points[:, None] - quads
    areas = abs(sides[..., 0] * ways[..., 1] - sides[..., 1] * ways[..., 0])
    top, right, bottom, left = (areas / np.linalg.norm(sides, axis=2).clip(1) + 1e-9).T
    return np.column_stack([left / (left + right), top / (top + bottom)])
