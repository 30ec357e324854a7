"""Makes tables of a lattice: its rows and columns, its open sides and its merged cells."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.reading.layouts import Cells, cell_corners
from eigendigits.reading.locate.contents import Contents, goes_on, is_overwritten, merged
from eigendigits.reading.locate.direction import ways_up
from eigendigits.reading.locate.fills import are_filled
from eigendigits.reading.locate.lattice import LEAST_CELL, LEAST_RULED, LOWEST_ROW, Family, Lattice
from eigendigits.reading.locate.rules import INKED, sample
from eigendigits.reading.locate.writing import Writing

# In usual cells:
_DOUBLE_RULE = 0.45  # two rules that are nearer hold cells only if there is writing between them
_OPEN_CELL = 0.7  # rules that go on so far past the last one end a cell
_STUB = 0.25  # less than this, they only overshoot
_LEAST_WRITTEN = 0.025  # of such a row
_OPEN_WINDOW, _OPEN_QUANTILE = 12, 0.25  # pixels looked at, and the share of rules that may stop
_SOME_QUANTILE = 0.6  # where more of them stop, the others are no sign of a further row
_CROSSED, _PRESENT = 0.65, 0.8  # of a stretch: what writing on it may cover, and what a rule does
_FEW_CROWDED, _MOSTLY_CROWDED = 0.1, 1 / 3
_NEAR, _SAMPLES, _END = 5, 16, 3  # pixels from a rule; places along a stretch, and at each end
_STEP = 0.08  # of the paper's level, as beside a tinted cell
_PALE = 0.75  # of the pen's depth: the darkest lines that paper is sold with
_FAINT, _NARROW = 0.35, 3  # of the pen's depth; in characters
_FEWEST_LINES, _MANY_SQUARES = 6, 12  # of lined paper; each way, if the page's edge makes a frame


class Table(NamedTuple):
    cells: Cells
    tips: Floats
    """For each side past which its rules go on, about where they end."""
    is_paper: bool
    """Whether the lines are the paper's own."""
    is_blank: bool
    """Whether nothing is written on the whole page."""
    crowded: float
    """The share of its written cells that hold several texts, as if a rule had been missed."""
    size: int
    """How many cells it has, not counting those beyond a double rule."""
    resolution: float
    """The pixels of a usual cell, where it was found."""

    @property
    def is_ruled(self) -> bool:
        """Whether the lines are what parts its rows and columns."""
        return not self.is_paper and self.crowded < _MOSTLY_CROWDED

    @property
    def is_whole(self) -> bool:
        return not self.cells.doubt and self.crowded < _FEW_CROWDED

    @property
    def merit(self) -> tuple[int, bool, float]:
        return self.size, self.is_whole, self.resolution


def tables_of(lattice: Lattice, writing: Writing, fills: Bools) -> Iterator[Table]:
    """Yield the table that a lattice is, and then the others that it may be taken for.

    Rules that overhang may be a table's open side, and a double rule may part two tables.
    """
    steps = [np.diff(x).mean(axis=0) for _, x in lattice.families]
    usual = min(np.median(s[s >= LEAST_CELL]) if s.max() >= LEAST_CELL else 0 for s in steps)
    if not usual:
        return
    nearly_all, some = (
        np.array([_overhangs(family, x, quantile) for family, x in lattice.families])
        for quantile in (_OPEN_QUANTILE, _SOME_QUANTILE)
    )
    is_open, odds = nearly_all > _OPEN_CELL * usual, tuple(ways_up(writing))
    tips = _middles_of_sides(_nodes(lattice, nearly_all))[nearly_all > _STUB * usual]
    is_blank = not writing.is_character.any()
    for opened in [is_open, is_open & False] if is_open.any() else [is_open]:
        corners = cell_corners(_nodes(lattice, nearly_all * opened))
        contents = Contents.of(corners, writing)
        light = are_filled(corners, fills)
        groups = merged(corners, writing, _missing(lattice, opened), light)
        is_paper = _is_paper(lattice, writing, contents.written, nearly_all)
        runs_on = bool(((some > _OPEN_CELL * usual) & ~opened).any())
        tall, wide = _rows(lattice, opened[1], usual), _rows(lattice.transposed(), opened[0], usual)
        for rows, columns in _parts(tall, wide):
            own = np.ix_(rows, columns)
            doubt = _doubt(corners[own], writing, runs_on)
            cells = Cells(
                corners[own], True, light[own], groups=groups[own], ways_up=odds, doubt=doubt
            )
            crowded = contents.crowded[own].sum() / max(contents.written[own].sum(), 1)
            crowded = 1 if is_overwritten(cells.corners, writing) else float(crowded)
            size = max(map(len, _runs(rows))) * max(map(len, _runs(columns)))
            yield Table(cells, tips, is_paper, is_blank, crowded, size, usual)


def _parts(rows: Ints, columns: Ints) -> list[tuple[Ints, Ints]]:
    """Return the whole, and then the parts that double rules make of it."""
    parts = list(product(_runs(rows), _runs(columns)))
    choices = [(rows, columns), *parts] if len(parts) > 1 else parts
    return [part for part in choices if len(part[0]) * len(part[1]) > 1]


def _doubt(corners: Floats, writing: Writing, runs_on: bool) -> str | None:
    if runs_on or goes_on(corners, writing):
        return f"{'rules go' if runs_on else 'writing goes'} on beyond the table that was found"
    return None


def _nodes(lattice: Lattice, reaches: Floats) -> Floats:
    """Return the crossings, and further points so far left and right, and above and below."""
    (left, right), (top, bottom) = reaches
    nodes = _extended(lattice.crossings, top, bottom)
    return _extended(nodes.swapaxes(0, 1), left, right).swapaxes(0, 1)


def _middles_of_sides(nodes: Floats) -> Floats:
    row, column = len(nodes) // 2, nodes.shape[1] // 2
    return nodes[[[row, row], [0, -1]], [[0, -1], [column, column]]]


def _rows(lattice: Lattice, opened: Bools, usual: float) -> Ints:
    """Return the rows that are not the inside of a double rule."""
    heights = np.diff(lattice.y).mean(axis=0)
    is_tall = heights >= max(_DOUBLE_RULE * usual, LEAST_CELL)
    is_row = is_tall | ((heights >= LOWEST_ROW) & (lattice.strokes() > _LEAST_WRITTEN))
    return np.flatnonzero(np.pad(is_row, opened.astype(int), constant_values=True))


def _missing(lattice: Lattice, opened: Bools) -> list[Bools]:
    """Say which cells have no rule below them, and which have none to their right."""
    found = []
    for (family, x), along, across in zip(lattice.families, opened, opened[::-1], strict=True):
        is_missing = _gaps(family, x)
        found.append(np.pad(is_missing, np.array([across, along], int))[1:-1])
    return [found[0], found[1].T]


def _gaps(family: Family, x: Floats) -> Bools:
    """Say which stretches of good rules have no line near an end, nor a change of shade."""
    along = np.linspace(x[:, :-1] + _NEAR, x[:, 1:] - _NEAR, _SAMPLES, axis=2)
    y = family.at(along.reshape(len(x), -1)).reshape(along.shape)
    y = y + np.arange(-_NEAR, _NEAR + 1).reshape(-1, 1, 1, 1)
    least = np.maximum(INKED / 2 * family.depths, family.ruling.noise_floor)[:, None, None]
    is_inked = sample(family.ruling.depth, along, y).max(axis=0) > least
    ends = np.minimum(*(is_inked[..., end].mean(axis=2) for end in (np.s_[:_END], np.s_[-_END:])))
    above, below = np.quantile(sample(family.ruling.grey, along, y[[0, -1]]), 3 / 4, axis=3)
    covers = family.cover(x[:, :-1], x[:, 1:])
    is_level = abs(above - below) < _STEP * np.maximum(above, below)
    is_good = covers.max(axis=1, keepdims=True) > _PRESENT
    return np.asarray(is_good & (ends < 1 / 2) & (covers < _CROSSED) & is_level)


def _is_paper(lattice: Lattice, writing: Writing, written: Bools, overhangs: Floats) -> bool:
    """Lined and squared paper is pale, and has no frame or no writing at its edges.

    In a narrow strip, faint lines are a pattern behind one line of writing.
    """
    families = lattice.rows, lattice.columns
    (few, fewer_depth), (many, depth) = sorted((len(f.y), np.median(f.depths)) for f in families)
    palest, darkest = sorted([fewer_depth, depth])
    breadth = min(np.ptp(x, axis=1).mean() for _, x in lattice.families)
    if breadth < _NARROW * writing.size and palest < _FAINT * writing.depth:
        return True
    if many < _FEWEST_LINES:
        return False
    if written.mean() > 1 / 2 and few > 2:
        return False
    is_pale = (
        darkest if few > 2 else depth
    ) < _PALE * writing.depth  # two are a margin and an edge
    open_sides = np.count_nonzero(overhangs)
    if not written.any():
        return bool(open_sides > (0 if is_pale else 2))
    is_bare = not (written[[0, -1]].any() and written[:, [0, -1]].any())
    is_unframed = open_sides > 0 or min(written.shape) >= _MANY_SQUARES
    return bool(is_pale and ((is_bare and is_unframed) or open_sides > 2))


def _overhangs(family: Family, x: Floats, quantile: float) -> list[float]:
    """Return how far most rules go on before the first crossing, and after the last."""
    steps, reaches = np.arange(0, family.y.shape[1], _OPEN_WINDOW // 2), []
    for starts in x[:, :1] - steps - _OPEN_WINDOW, x[:, -1:] + steps:
        covers = family.cover(starts, starts + _OPEN_WINDOW)
        reaches.append(float(steps[(np.quantile(covers, quantile, 0) >= LEAST_RULED).argmin()]))
    return reaches


def _extended(nodes: Floats, before: float, after: float) -> Floats:
    """Add a row of nodes so far before the first, and one after the last, unless that is 0."""

    def beyond(last: Floats, inner: Floats, reach: float) -> list[Floats]:
        way = last - inner
        return [last + reach * way / np.hypot(*way.T)[:, None].clip(1)] if reach else []

    return np.array(
        [*beyond(nodes[0], nodes[1], before), *nodes, *beyond(nodes[-1], nodes[-2], after)]
    )


def _runs(indices: Ints) -> list[Ints]:
    return np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
