"""Fits lattices to traced rules: two families of lines, each of which joins the other."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple, Self

import numpy as np

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.intake.morphology import grow
from eigendigits.intake.regions import label
from eigendigits.reading.layouts import Rule
from eigendigits.reading.locate.paper import without_paper
from eigendigits.reading.locate.rules import SMOOTH, Ruling, Trace, sample

LEAST_CELL, LOWEST_ROW = 14, 8
"""In pixels: a usual cell, and a row such as a heading. Nearer rules are one double rule."""
LEAST_RULED = 0.45
"""Of a rule's length. Dashes cover a little more."""

_MOST_CLUSTERS, _MOST_TRACES = 4, 400
_COARSE = 4  # pixels; traces that come about so near each other touch
_SAME_RULE = 5  # pixels between two traces of one rule
_USUALLY_RULED = 0.7  # of all lines' length: a pattern in the paper lines up less well
_CROSSING, _END_SHARE, _END_PIXELS = 3, 0.2, (7, 12)  # a rule's stretch beside a crossing
_GUTTER = 0.45  # of the best joined column's rules: a column with less may separate two tables
_STRONG, _SOLID = 0.7, 0.8  # of the best line's score; of a stretch
# A rule between merged cells is unbroken over a share of the table, and so many pixels.
_UNBROKEN, _PART, _LEAST_PART = 0.97, 0.22, 80
_NEARLY_AS_WEAK = 0.08  # lines that score within this of the weakest are dropped with it
# A line through writing has strokes beside it, and is broken or uneven.
_BESIDE, _STROKE = np.array([4, 5, 6]), 0.4  # pixels from the line; of its depth
_MOST_CLUTTER, _MOST_FLAWS, _DEPTH_RANK = 0.18, 0.38, 70
_SAMPLES_TO_FIT, _SAMPLES_OF_CLUTTER = 12, 300  # along each trace, and each rule
_RULE_POINTS = 40
_FIT_ROUNDS, _CROSSING_ROUNDS = 6, 8
_LEAST_ERROR, _ERROR_PER_PIXEL = 0.5, 0.015  # pixels by which a trace may stray from its curve
_LEAST_STRAY, _STRAY_GAIN = 2.5, 6  # pixels, and usual deviations, within which it is followed
_BY_HAND = 3  # so many times as far, if it is plainly a rule
_OUTLIER = 3  # a trace's weight in the fit falls off from one such part of that
_PERSPECTIVE_COST, _BENDING_COST = 1e-6, 1e-3  # ridge penalties
_NO_LENGTH = 1e-3  # pixels, for a cell whose rules have crossed


class Family(NamedTuple):
    """Rules that run across, from the top down. Each is known at every column of the picture."""

    y: Floats
    inked: Ints
    """How many of the columns before each show the rule."""
    depths: Floats
    ruling: Ruling

    def only(self, rules: Ints | Bools | slice) -> Self:
        return type(self)(self.y[rules], self.inked[rules], self.depths[rules], self.ruling)

    def at(self, x: Floats) -> Floats:
        return np.take_along_axis(self.y, x.astype(int).clip(0, self.y.shape[1] - 1), 1)

    def cover(self, start: Floats, stop: Floats) -> Floats:
        """Return the share of ink in stretches of the rules, which have a row each."""
        start, stop = start.astype(int), stop.astype(int)
        before, after = (
            np.take_along_axis(self.inked, x.clip(0, self.y.shape[1]), 1) for x in (start, stop)
        )
        share: Floats = np.maximum(after - before, 0) / np.maximum(stop - start, 1)
        return share

    def end_cover(self, x: Floats) -> Floats:
        """Return the share of ink at both ends of each stretch between crossings."""
        start, stop = x[:, :-1], x[:, 1:]
        end = np.clip(_END_SHARE * (stop - start), *_END_PIXELS)
        first, last = (start + _CROSSING, start + end), (stop - end, stop - _CROSSING)
        return (self.cover(*first) + self.cover(*last)) / 2


class Lattice(NamedTuple):
    rows: Family
    columns: Family
    x: Floats
    y: Floats
    """Where the rules cross: `x` has a row for each rule across, and `y` for each rule down."""

    @classmethod
    def of(cls, rows: Family, columns: Family) -> Self:
        x = np.full((len(rows.y), len(columns.y)), rows.y.shape[1] / 2)
        for _ in range(_CROSSING_ROUNDS):
            y = rows.at(x).T
            x = columns.at(y).T
        return cls(rows, columns, x, y)

    @property
    def families(self) -> tuple[tuple[Family, Floats], tuple[Family, Floats]]:
        """Each with the places along its rules at which the others cross."""
        return (self.rows, self.x), (self.columns, self.y)

    @property
    def crossings(self) -> Floats:
        """The x and y of each, by row and column."""
        return np.stack([self.x, self.y.T], axis=-1)

    @property
    def rules(self) -> list[Rule]:
        """Each from its first crossing to its last."""
        found = []
        for (family, crossings), order in zip(self.families, (1, -1), strict=True):
            x = np.linspace(crossings[:, 0], crossings[:, -1], _RULE_POINTS, axis=1)
            curves = np.stack([x, family.at(x)], axis=2)[..., ::order]
            found += [Rule(*pair, order > 0) for pair in zip(curves, family.depths, strict=True)]
        return found

    def transposed(self) -> Self:
        return type(self)(self.columns, self.rows, self.y, self.x)

    def strokes(self) -> Floats:
        """Return for each row the share of its middle line that strokes cross."""
        x, weights = _between((self.x[1:] + self.x[:-1]) / 2)
        y = (self.rows.only(np.s_[1:]).at(x) + self.rows.only(np.s_[:-1]).at(x)) / 2
        least = max(
            _STROKE / 2 * float(np.median(self.rows.depths)), self.columns.ruling.noise_floor
        )
        crossed = sample(self.columns.ruling.depth, y, x) > least
        return np.asarray(np.average(crossed, axis=1, weights=weights))


def lattices(across: Ruling, down: Ruling) -> Iterator[list[Lattice]]:
    """Yield for each large group of rules the lattices that it may be, the likelier first."""
    for level, upright in _clusters(across, down):
        found = (
            _pruned(_family(rows, across, least), _family(columns, down, least))
            for (rows, columns), least in without_paper(level, upright)
        )
        yield [lattice for lattice in found if lattice]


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


def _family(traces: list[Trace], ruling: Ruling, least_depth: float) -> Family:
    """Join the traces that are pieces of one rule, and continue each rule beside its neighbours."""
    x = np.arange(ruling.depth.shape[1])
    curves, errors = _fit_pencil(traces, len(x))
    groups: dict[int, list[Trace]] = {}
    is_plain = [t.roughness < SMOOTH and t.length > _STRONG * traces[0].length for t in traces]
    for n in np.flatnonzero(errors < np.where(is_plain, _BY_HAND, 1)).tolist():
        middle = int(traces[n].x.mean())
        gaps = {first: abs(curves[first, middle] - curves[n, middle]) for first in groups}
        nearest = min(gaps, key=gaps.__getitem__, default=n)
        groups.setdefault(nearest if gaps.get(nearest, 0) < _SAME_RULE else n, []).append(traces[n])

    centre = int(traces[0].x.mean())  # far from the table, the curves may cross
    firsts = sorted(groups, key=lambda first: curves[first, centre])
    rules, inked = curves[firsts], np.zeros((len(firsts), len(x) + 1), np.int64)
    depths = np.array([traces[first].depth for first in firsts])
    for rule, counts, first in zip(rules, inked, firsts, strict=True):
        strays = np.full(len(x), np.nan)
        for trace in reversed(groups[first]):  # so that the longest has the last word
            span = slice(int(trace.x[0]), int(trace.x[-1]) + 1)
            strays[span] = np.interp(x[span], trace.x, trace.y) - rule[span]
        misses = abs(strays - np.nanmedian(strays))  # a trace may have run off along writing
        known = misses <= max(_LEAST_STRAY, _STRAY_GAIN * np.nanmedian(misses))
        rule += np.interp(x, x[known], strays[known])
        depth = max(traces[first].depth, least_depth)
        counts[1:] = grow(ruling.is_inked(x, rule, depth)[None], 0, 1).cumsum()
    return Family(rules, inked, depths, ruling)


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


def _pruned(rows: Family, columns: Family) -> Lattice | None:
    """Drop what lies beyond a gutter, the weakest lines, and writing that only lines up.

    A narrow gutter, as under a title, can be told only once the false lines in cells are gone.
    """
    narrowest = LEAST_CELL
    while len(rows.y) > 1 and len(columns.y) > 1:
        lattice = Lattice.of(rows, columns)
        ways = lattice, lattice.transposed()
        (row_scores, wanted_columns), (column_scores, wanted_rows) = (
            _judge(way, narrowest) for way in ways
        )
        if (len(wanted_rows), len(wanted_columns)) != lattice.x.shape:
            rows, columns = rows.only(wanted_rows), columns.only(wanted_columns)
            continue
        if (scores := np.append(row_scores, column_scores)).min() < LEAST_RULED:
            kept = scores >= min(scores.min() + _NEARLY_AS_WEAK, LEAST_RULED)
        else:
            clutter, unevenness = np.hstack([_flaws(way) for way in ways])
            kept = (clutter < _MOST_CLUTTER) | (unevenness + 1 - scores < _MOST_FLAWS)
        if not kept.all():
            rows, columns = rows.only(kept[: len(rows.y)]), columns.only(kept[len(rows.y) :])
        elif narrowest > LOWEST_ROW:
            narrowest = LOWEST_ROW
        else:
            return (
                lattice if min(row_scores.mean(), column_scores.mean()) > _USUALLY_RULED else None
            )
    return None


def _judge(lattice: Lattice, narrowest: int) -> tuple[Floats, Ints]:
    """Return how well each line across is ruled, and the longest run of crossings that they join.

    A row of writing may look like a rule, but it stops short of the crossings. Where only the
    frame goes on, cells are merged, and the inner lines are not blamed for that.
    """
    family, other, x, y = lattice
    lengths = np.maximum(np.diff(x), _NO_LENGTH)
    whole = family.cover(x[:, :-1] + _CROSSING, x[:, 1:] - _CROSSING + 1)
    ruled = np.minimum(whole, family.end_cover(x))
    scores = np.average(ruled, axis=1, weights=lengths)

    widths, joined = lengths.mean(axis=0), scores @ whole
    outer = np.flatnonzero(scores >= _STRONG * scores.max())[[0, -1]]
    meets = other.end_cover(y[:, outer])[:, 0] > _SOLID
    is_framed = (whole[outer] > _SOLID).all(axis=0) & meets[:-1] & meets[1:]
    is_open = (widths >= narrowest) & (
        joined < _GUTTER * joined[widths >= narrowest].max(initial=0)
    )
    gutters = np.flatnonzero(is_open & ~is_framed)
    runs = [np.arange(a + 1, b + 1) for a, b in pairwise([-1, *gutters, len(widths)])]
    is_merged = is_framed & (scores @ (ruled > LEAST_RULED) < _SOLID * scores.sum())
    if (widths[~is_merged] >= LEAST_CELL).any():
        scores = np.maximum(scores, np.average(ruled, axis=1, weights=lengths * ~is_merged))
    solid = (lengths * (ruled > _UNBROKEN)).sum(axis=1)
    is_partial = solid > max(_PART * widths.sum(), _LEAST_PART)
    scores = np.maximum(scores, LEAST_RULED * is_partial)
    return scores, max(runs, key=lambda run: (joined * widths)[run[:-1]].sum())


def _flaws(lattice: Lattice) -> Floats:
    """Return for each line across the share with strokes beside it, and how uneven it is."""
    family, other, (x, weights) = lattice.rows, lattice.columns, _between(lattice.x)
    y, depth_at = family.at(x), family.ruling.depth_at
    here, next_to = depth_at(x, y).astype(float), depth_at(x + 2, family.at(x + 2))
    depths = np.percentile(here, _DEPTH_RANK, axis=1, keepdims=True).clip(1)
    offsets = np.array([_BESIDE, -_BESIDE])[..., None, None]
    strokes = (sample(other.ruling.depth, y + offsets, x) > _STROKE * depths).mean(axis=1)
    clutter = np.max([np.average(side, axis=1, weights=weights) for side in strokes], axis=0)
    return np.array([clutter, np.average(abs(here - next_to) / depths, axis=1, weights=weights)])


def _between(crossings: Floats) -> tuple[Floats, Floats]:
    """Return places along each line, and weights that pass over those at a crossing."""
    x = np.linspace(crossings[:, 0], crossings[:, -1], _SAMPLES_OF_CLUTTER).T
    return x, (abs(x[..., None] - crossings[:, None]).min(axis=2) > _CROSSING + 1) + _NO_LENGTH
