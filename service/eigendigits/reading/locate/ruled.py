"""Finds ruled tables: two families of lines, each of which joins the other from end to end."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple, Self

import numpy as np
from PIL import Image, ImageOps

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.errors import LimitError
from eigendigits.intake.morphology import grow
from eigendigits.intake.regions import label
from eigendigits.reading.fields import MAX_CELLS, Field
from eigendigits.reading.layouts import Cells, NotFoundError, Offer
from eigendigits.reading.locate.detector import Detector
from eigendigits.reading.locate.paper import without_paper
from eigendigits.reading.locate.rules import Ruling, Trace, rulings, sample
from eigendigits.reading.picture import has_light_ink

_SIDES = 1000, 1800, 560  # pixels: for most tables, for fine ones, and for thick or blurred rules
_SMALLEST_ENLARGED = 400  # pixels; a smaller picture is enlarged no more than one of this size
_MOST_CLUSTERS, _MOST_TRACES = 4, 400
_COARSE = 4  # pixels; traces that come about so near each other touch
_SAME_RULE = 5  # pixels between two traces of one rule
_LEAST_CELL = 14  # pixels
_LEAST_RULED = 0.45  # of a rule's length; dashes cover a little more
_BESIDE, _MOST_CLUTTER = 7, 0.35  # pixels from a rule, and the ink there as a share of its own
_DOUBLE_RULE = 0.45  # of a usual cell: two rules that are nearer hold no cells between them
_OPEN_CELL = 0.7  # of a usual cell: rules that go on so far past the last one end a cell
_OPEN_WINDOW, _OPEN_QUANTILE = 12, 0.25  # pixels looked at, and the share of rules that may stop
_CROSSING, _END_SHARE, _END_PIXELS = 3, 0.2, (7, 12)  # a rule's stretch beside a crossing
_GUTTER = 0.45  # of the best joined column's rules: a column with less separates two tables
_NEARLY_AS_WEAK = 0.08  # lines that score within this of the weakest are dropped with it
_SAMPLES_TO_FIT, _SAMPLES_OF_CLUTTER = 12, 200  # along each trace, and each rule
_FIT_ROUNDS, _CROSSING_ROUNDS = 6, 8
_LEAST_ERROR, _ERROR_PER_PIXEL = 0.5, 0.015  # pixels by which a trace may stray from its curve
_OUTLIER = 3  # a trace's weight in the fit falls off from one such part of that
_PERSPECTIVE_COST, _BENDING_COST = 1e-6, 1e-3  # ridge penalties
_NO_LENGTH = 1e-3  # pixels, for a cell whose rules have crossed


class _Family(NamedTuple):
    """Rules that run across, from the top down. Each is known at every column of the picture."""

    y: Floats
    inked: Ints
    """How many of the columns before each show the rule."""

    def only(self, rules: Ints | Bools | slice) -> Self:
        return type(self)(self.y[rules], self.inked[rules])

    def at(self, x: Floats) -> Floats:
        return np.take_along_axis(self.y, x.astype(int).clip(0, self.y.shape[1] - 1), 1)

    def cover(self, start: Floats, stop: Floats) -> Floats:
        """Return the share of ink in stretches of the rules, which have a row each."""
        start, stop = start.astype(int), stop.astype(int)
        before, after = (
            np.take_along_axis(self.inked, x.clip(0, self.y.shape[1]), 1) for x in (start, stop)
        )
        share: Floats = (after - before) / np.maximum(stop - start, 1)
        return share


def locate(picture: Image.Image, field: Field, detector: Detector) -> Iterator[Offer]:
    """Offer the first table with the wanted shape, either way up, searching a scale at a time."""
    if not field.grid:
        return
    light, wanted, first = has_light_ink(picture), field.grid.shape, None
    picture = ImageOps.invert(picture) if light else picture
    for corners in (table for side in _SIDES for table in _tables_at(picture, side)):
        table = Cells(corners, is_table=True, light=light)
        if not wanted or sorted(table.shape) == sorted(wanted):
            if (count := math.prod(table.shape)) > MAX_CELLS:
                raise LimitError(f"has a grid of {count:,} cells; the limit is {MAX_CELLS:,}")
            yield Offer([table])
            return
        first = first or NotFoundError.other_shape(table.shape, wanted)
    raise NotFoundError(str(first or "found no ruled grid"))


def _tables_at(picture: Image.Image, side: int) -> list[Floats]:
    """Return the corners of each table's cells, the largest table first."""
    scale = min(side / max(picture.size), side / _SMALLEST_ENLARGED)
    size = max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)
    across, down = rulings(picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=2))
    found: list[list[Floats]] = []
    for level, upright in _clusters(across, down):
        found.append([])
        for traces, least in without_paper(level, upright):
            families = (_family(*pair, least) for pair in zip(traces, (across, down), strict=True))
            if (lattice := _lattice(*families)) and not _is_print(lattice, (across, down)):
                found[-1] += _tables(*lattice)
    found.sort(key=lambda tables: -tables[0].size if tables else 0)
    stretch = np.divide(picture.size, size)
    return [(corners + 0.5) * stretch for tables in found for corners in tables]


def _clusters(across: Ruling, down: Ruling) -> Iterator[tuple[list[Trace], list[Trace]]]:
    """Yield the traces of each large group that touch, by their direction."""
    mask = np.zeros([side // _COARSE + 1 for side in across.depth.shape], bool)

    def cells(trace: Trace, view: Floats) -> tuple[Ints, Ints]:
        x = np.arange(trace.x[0], trace.x[-1], _COARSE)
        rows = (np.interp(x, trace.x, trace.y) // _COARSE).clip(0, len(view) - 1)
        return rows.astype(int), (x // _COARSE).astype(int)

    families = [ruling.traces[:_MOST_TRACES] for ruling in (across, down)]
    places = [
        [cells(t, view) for t in ts] for ts, view in zip(families, (mask, mask.T), strict=True)
    ]
    for view, own in zip((mask, mask.T), places, strict=True):
        for place in own:
            view[place] = True
    numbers, table = label(grow(mask, 1, 1), mask.view(np.uint8), 1)
    for number in np.argsort(-table[5])[:_MOST_CLUSTERS] + 1:
        level, upright = (
            [t for t, (y, x) in zip(traces, own, strict=True) if view[y[0], x[0]] == number]
            for traces, own, view in zip(families, places, (numbers, numbers.T), strict=True)
        )
        if len(level) > 1 and len(upright) > 1:
            yield level, upright


def _family(traces: list[Trace], ruling: Ruling, least_depth: float) -> _Family:
    """Join the traces that are pieces of one rule, and continue each rule beside its neighbours."""
    x = np.arange(ruling.depth.shape[1])
    curves, errors = _fit_pencil(traces, len(x))
    groups: dict[int, list[Trace]] = {}
    for n in np.flatnonzero(errors < 1).tolist():
        middle = int(traces[n].x.mean())
        gaps = {first: abs(curves[first, middle] - curves[n, middle]) for first in groups}
        nearest = min(gaps, key=gaps.__getitem__, default=n)
        groups.setdefault(nearest if gaps.get(nearest, 0) < _SAME_RULE else n, []).append(traces[n])

    centre = int(traces[0].x.mean())  # far from the table, the curves may cross
    firsts = sorted(groups, key=lambda first: curves[first, centre])
    rules, inked = curves[firsts], np.zeros((len(firsts), len(x) + 1), np.int64)
    for rule, counts, first in zip(rules, inked, firsts, strict=True):
        strays = np.full(len(x), np.nan)
        for trace in reversed(groups[first]):  # so that the longest has the last word
            span = slice(int(trace.x[0]), int(trace.x[-1]) + 1)
            strays[span] = np.interp(x[span], trace.x, trace.y) - rule[span]
        rule += np.interp(x, x[known := ~np.isnan(strays)], strays[known])
        depth = max(traces[first].depth, least_depth)
        counts[1:] = grow(ruling.is_inked(x, rule, depth)[None], 0, 1).cumsum()
    return _Family(rules, inked)


def _fit_pencil(traces: list[Trace], width: int) -> tuple[Floats, Floats]:
    """Fit y = c + Σ aᵢⱼ xⁱ cʲ, in which each trace has a c of its own, passing over outliers.

    The terms x and x c are exact for parallel lines in perspective; the rest follow bent paper.
    Return each trace's curve at every column, and its error as a share of what a rule may have.
    """
    picks = [np.linspace(0, len(trace.x) - 1, _SAMPLES_TO_FIT).astype(int) for trace in traces]
    x, y = np.array([(t.x[p], t.y[p]) for t, p in zip(traces, picks, strict=True)]).swapaxes(0, 1)
    lengths = np.array([len(trace.x) for trace in traces], float)
    centre, middle = (np.average(v.mean(axis=1), weights=lengths**2) for v in (x, y))
    unit, allowed = float(np.ptp(x)) / 2, _LEAST_ERROR + _ERROR_PER_PIXEL * np.ptp(x, axis=1)
    x_powers, c_powers = np.array(list(product((1, 2, 3), (0, 1, 2)))).T
    stiffness = np.diag(
        np.where((x_powers == 1) & (c_powers < 2), _PERSPECTIVE_COST, _BENDING_COST)
    )

    def terms(x: Floats, c: Floats) -> Floats:
        along = (((x - centre) / unit)[..., None]) ** x_powers
        products: Floats = along * ((c[:, None, None] - middle) / unit) ** c_powers
        return products

    c, errors = y.mean(axis=1), np.zeros(len(traces))
    for _ in range(_FIT_ROUNDS):
        design = terms(x, c)
        a, b = design - design.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)
        weights = lengths / (1 + (_OUTLIER * errors) ** 2) ** 2
        weighted = (a * (weights / weights.sum())[:, None, None]).reshape(-1, len(x_powers)).T
        fit = np.linalg.solve(
            weighted @ a.reshape(-1, len(x_powers)) + stiffness, weighted @ b.ravel()
        )
        c = (y - design @ fit).mean(axis=1)
        errors = (b - a @ fit).std(axis=1) / allowed
    by_power = (((c[:, None] - middle) / unit) ** np.arange(3)) @ fit.reshape(3, 3).T
    along = ((np.arange(width) - centre) / unit) ** np.arange(1, 4)[:, None]
    return c[:, None] + by_power @ along, errors


def _crossings(rows: _Family, columns: _Family) -> tuple[Floats, Floats]:
    """Return x, with a row for each rule across, and y, with a row for each rule down."""
    x = np.full((len(rows.y), len(columns.y)), rows.y.shape[1] / 2)
    for _ in range(_CROSSING_ROUNDS):
        y = rows.at(x).T
        x = columns.at(y).T
    return x, y


def _lattice(rows: _Family, columns: _Family) -> tuple[_Family, _Family] | None:
    """Drop what lies beyond a gutter, and the weakest lines, until a table's rules are left."""
    while len(rows.y) > 1 and len(columns.y) > 1:
        x, y = _crossings(rows, columns)
        (row_scores, wanted_columns), (column_scores, wanted_rows) = (
            _judge(rows, x),
            _judge(columns, y),
        )
        if (len(wanted_rows), len(wanted_columns)) != x.shape:
            rows, columns = rows.only(wanted_rows), columns.only(wanted_columns)
        elif (worst := min(row_scores.min(), column_scores.min())) < _LEAST_RULED:
            least = min(worst + _NEARLY_AS_WEAK, _LEAST_RULED)
            rows, columns = rows.only(row_scores >= least), columns.only(column_scores >= least)
        else:
            return rows, columns
    return None


def _judge(family: _Family, x: Floats) -> tuple[Floats, Ints]:
    """Return how well each line is ruled, and the longest run of crossings that the lines join.

    A row of writing may look like a rule, but it stops short of the crossings.
    """
    start, stop = x[:, :-1], x[:, 1:]
    lengths = np.maximum(stop - start, _NO_LENGTH)
    whole, end = family.cover(start, stop), np.clip(_END_SHARE * lengths, *_END_PIXELS)
    first, last = (start + _CROSSING, start + end), (stop - end, stop - _CROSSING)
    ends = (family.cover(*first) + family.cover(*last)) / 2
    scores = (np.minimum(whole, ends) * lengths).sum(axis=1) / lengths.sum(axis=1)

    widths, joined = lengths.mean(axis=0), scores @ whole
    is_wide = widths >= _LEAST_CELL
    gutters = is_wide & (joined < _GUTTER * joined[is_wide].max(initial=0))
    runs = [np.arange(a + 1, b + 1) for a, b in pairwise([-1, *gutters.nonzero()[0], len(widths)])]
    return scores, max(runs, key=lambda run: (joined * widths)[run[:-1]].sum())


def _is_print(lattice: tuple[_Family, _Family], both: tuple[Ruling, Ruling]) -> bool:
    """Say whether it is only letters that line up. Beside a true rule there is mostly paper."""
    clutter = []
    for family, crossings, ruling in zip(lattice, _crossings(*lattice), both, strict=True):
        x = np.linspace(crossings[:, 0], crossings[:, -1], _SAMPLES_OF_CLUTTER).T
        y = family.at(x) + np.reshape([0, -_BESIDE, _BESIDE], (3, 1, 1))
        on, *beside = sample(ruling.depth, x, y).mean(axis=2)
        clutter.append(np.median(np.max(beside, axis=0) / np.maximum(on, 1)))
    return bool(np.mean(clutter) > _MOST_CLUTTER)


def _tables(rows: _Family, columns: _Family) -> Iterator[Floats]:
    """Yield the corners of a lattice's cells, and then the other tables that it may be taken for.

    Rules that overhang may be a table's open side, and a double rule may part two tables.
    """
    x, y = _crossings(rows, columns)
    nodes = np.stack([x, y.T], axis=-1)
    widths, heights = np.diff(x).mean(axis=0), np.diff(y).mean(axis=0)
    usual = min(
        np.median(s[s >= _LEAST_CELL]) if s.max() >= _LEAST_CELL else 0 for s in (widths, heights)
    )
    if not usual:
        return
    (left, right), (top, bottom) = _overhangs(rows, x, usual), _overhangs(columns, y, usual)
    opened = _extended(_extended(nodes, top, bottom).swapaxes(0, 1), left, right).swapaxes(0, 1)
    for points in [opened, nodes] if opened.size > nodes.size else [nodes]:
        corners = np.stack([points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]], 2)
        least = max(_DOUBLE_RULE * usual, _LEAST_CELL)
        tall = np.flatnonzero(np.diff(points[..., 1], axis=0).mean(axis=1) >= least)
        wide = np.flatnonzero(np.diff(points[..., 0], axis=1).mean(axis=0) >= least)
        parts = list(product(_runs(tall), _runs(wide)))
        for part in [(tall, wide), *parts] if len(parts) > 1 else parts:
            if len(part[0]) * len(part[1]) > 1:
                yield corners[np.ix_(*part)]


def _overhangs(family: _Family, x: Floats, usual: float) -> list[float]:
    """Return how far nearly all rules go on before the first crossing, and after the last."""
    steps, reaches = np.arange(0, family.y.shape[1], _OPEN_WINDOW // 2), []
    for starts in x[:, :1] - steps - _OPEN_WINDOW, x[:, -1:] + steps:
        covers = family.cover(starts, starts + _OPEN_WINDOW)
        ruled = np.quantile(covers, _OPEN_QUANTILE, axis=0) >= _LEAST_RULED
        reach = float(steps[ruled.argmin()])
        reaches.append(reach if reach > _OPEN_CELL * usual else 0)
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
