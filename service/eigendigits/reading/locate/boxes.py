"""Finds rows of boxes: a rule on which sides stand at even distances.

The boxes may share their sides, stand apart or in groups, or be a comb, which has no tops.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, product
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from eigendigits.arrays import Array, Bools, Floats, Ints
from eigendigits.intake.morphology import grow
from eigendigits.numerics.kernels import kernel
from eigendigits.reading.fields import Field
from eigendigits.reading.layouts import Cells, NotFoundError, Offer
from eigendigits.reading.locate.detector import Detector
from eigendigits.reading.locate.paper import without_squares
from eigendigits.reading.locate.rules import SMOOTH, Ruling, Trace, rulings, sample
from eigendigits.reading.picture import has_light_ink

_SIDES = 1600, 700  # pixels: for a page, and for a close-up or a blurred photo
_ENLARGED_UNDER = 480  # pixels
_MOST_RULES, _MOST_ROUGH, _MOST_ROWS = 150, 24, 4
_MOST_FOUND = 80  # rows in one search; a page with more needs a region anyway
_SHORTEST_COMB = 3  # boxes
# In pixels:
_LEAST_WIDTH, _SHORTEST_TICK = 14, 6
_CLEARANCE = 4  # from the middle of a rule to the paper beside it
_FOOT = np.arange(_CLEARANCE, 9)[:, None]  # from the rule, where even a comb's ticks show
_BEYOND = 12  # past the tops, within which sides that go on show a table
_RULE_MIDDLE = 1.5  # from where a rule begins to show
_SHORT_GAP = 16  # a label stands further from its boxes
_WIDTH_PER_STEP = 60  # wider boxes are searched upwards in longer steps
# In box widths:
_APART, _WIDEST_GAP = 1 / 3, 1.2  # between two boxes of one row
_LOWEST, _TALLEST = 0.45, 2.4
_COMB_HEIGHT = 1.35  # the room that writing takes over a comb
_INSIDES = np.linspace(0.2, 0.8, 9)  # the places along a box that are clear of its sides
_SHEARS = np.array([0, *(sign * n / 20 for n in range(1, 7) for sign in (1, -1))])
# Shares of the places that are looked at:
_LEAST_RULED, _WHOLE_TOP = 0.7, 0.8  # of the rule under a box, and of the one over it
_LETTERED = 0.35  # of a box's foot: where more has upright strokes, it is print
_MOST = 0.6  # of a row's sides or tops, which must show for it to have them
_SAME_ROW = 0.4  # of a row's boxes, which lie in another that is the same
_SAME_HEIGHT = 0.2  # by which two tops of a row may differ
_FAINT_SIDE, _FULL_SIDE, _BLOT = 0.25, 0.8, 1 / 3  # of the rule's depth
# In the score of a chain of boxes, to which a clear box adds 1:
_HIDDEN_STRENGTH, _UNEVEN_COST, _GAP_COST, _SKIP_COST = 0.1, 0.4, 0.2, 0.01
_UNEVEN_PIXELS, _UNEVEN_SHARE = 1.5, 0.1  # by which the widths of neighbours may differ
_REACH = 6  # a box passes over fewer false sides than this


class _Row(NamedTuple):
    boxes: Cells
    clarity: float
    """The share of its lines that shows."""


class _Base(NamedTuple):
    """One side of a rule. Places are given along the rule, and out from it."""

    trace: Trace
    rules: Ruling
    uprights: Ruling
    outward: Floats

    def points(self, x: Array, out: Array) -> tuple[Floats, Floats]:
        y = np.interp(x, self.trace.x, self.trace.y)
        return x + out * self.outward[0], y + out * self.outward[1]

    def has_rule(self, x: Array, out: Array) -> Array:
        return self.rules.is_inked(*self.points(x, out), self.trace.depth)

    def has_side(self, x: Array, out: Array) -> Array:
        return self.uprights.is_inked(*self.points(x, out)[::-1], self.trace.depth)


def locate(picture: Image.Image, field: Field, detector: Detector) -> Iterator[Offer]:
    """Offer the rows of so many boxes. Those of a table count only if there is no other."""
    if field.boxes:
        yield Offer(find_rows(picture, field.boxes))


def find_rows(picture: Image.Image, count: int) -> list[Cells]:
    light, rows = has_light_ink(picture), list[_Row]()
    for more in _search(ImageOps.invert(picture) if light else picture, count):
        rows = _distinct(rows + more)
        fitting = [replace(boxes, light=light) for boxes, _ in rows if boxes.shape[1] == count]
        if alone := [boxes for boxes in fitting if not boxes.in_table]:
            break
    if not fitting:
        counts = [boxes.shape[1] for boxes, _ in rows if boxes.shape[1] > 1]
        nearest = min(counts, key=lambda other: abs(other - count), default=0)
        found = f"a row of {nearest} boxes, not {count}" if counts else f"no row of {count} boxes"
        raise NotFoundError(f"found {found}")
    likeliest = (alone or fitting)[:_MOST_ROWS]
    # A comb must be cut with its ticks standing on the line.
    return [r if r.is_upright or r.side_share < 1 else r.turned(2) for r in likeliest]


def row_lengths(picture: Image.Image, fewest: int) -> list[int]:
    """Return how many boxes the rows have that are no part of a table, the likeliest first."""
    plain = ImageOps.invert(picture) if has_light_ink(picture) else picture
    rows = _distinct(list(chain(*_search(plain, 2 * fewest))))
    return list(dict.fromkeys(boxes.shape[1] for boxes, _ in rows if not boxes.in_table))


def find_combs(picture: Image.Image) -> list[Cells]:
    """Return the upright combs of any length, in dark ink."""
    rows = _distinct(next(_search(picture, 2 * _SHORTEST_COMB)))
    return [boxes for boxes, _ in rows if boxes.side_share < 1 and boxes.is_upright]


def _search(picture: Image.Image, count: int) -> Iterator[list[_Row]]:
    """Yield rows of half of `count` boxes or more, a search at a time, the likeliest first."""
    for small in _scales(picture):
        across, down = rulings(small)
        level, upright = without_squares((across.traces, down.traces))
        ways = (level, across, down, [0, 1]), (upright, down, across, [1, 0])
        stretch = np.divide(picture.size, small.size)
        for are_smooth, (own, rules, uprights, axes) in product((True, False), ways):
            traces = _likely_rules(own, count * _LEAST_WIDTH / 2, are_smooth)
            found = (
                row for trace in traces for row in _rows_on(trace, rules, uprights, count // 2)
            )
            rows = islice(found, _MOST_FOUND)
            yield [_in_picture(row, axes, stretch) for row in rows]


def _scales(picture: Image.Image) -> Iterator[Image.Image]:
    for factor in dict.fromkeys(max(round(max(picture.size) / side), 1) for side in _SIDES):
        if max(picture.size) < _ENLARGED_UNDER:
            yield picture.resize((2 * picture.width, 2 * picture.height), Image.Resampling.BILINEAR)
        yield picture.reduce(factor)


def _likely_rules(traces: list[Trace], least_length: float, are_smooth: bool) -> list[Trace]:
    """Rough traces are mostly lines of text, but may be dotted or very faint rules."""
    long = (trace for trace in traces[:_MOST_RULES] if trace.length >= least_length)
    wanted = [trace for trace in long if (trace.roughness < SMOOTH) == are_smooth]
    return wanted if are_smooth else sorted(wanted, key=lambda t: t.roughness)[:_MOST_ROUGH]


def _in_picture(row: _Row, axes: list[int], stretch: Floats) -> _Row:
    corners = row.boxes.corners[..., axes]
    if _is_mirrored(corners[0, 0]):
        corners = corners[:, ::-1, [1, 0, 3, 2]]
    return row._replace(boxes=replace(row.boxes, corners=(corners + 0.5) * stretch))


def _rows_on(trace: Trace, rules: Ruling, uprights: Ruling, fewest: int) -> Iterator[_Row]:
    slope = trace.slope
    level = float(np.sort(sample(rules.grey, trace.x, trace.y))[len(trace.x) // 2])
    trace = trace.extended(trace.length)  # heavy writing may have ended it early
    x = np.arange(max(int(trace.x[0]), 0), min(int(trace.x[-1]), rules.grey.shape[1]), dtype=float)
    y = np.interp(x, trace.x, trace.y).clip(0, len(rules.grey) - 1)
    blot = level + _BLOT * trace.depth
    above, on, below = sample(rules.grey, x, y + _CLEARANCE * np.array([[-1], [0], [1]])) < blot
    is_covered = on & (above | below)
    is_ruled = rules.is_inked(x, y, trace.depth) | is_covered
    ruled = np.append(0, is_ruled.cumsum())
    is_reached = _reached(is_ruled, (x >= trace.x[1]) & (x <= trace.x[-2]))
    for sign in 1, -1:
        base = _Base(trace, rules, uprights, sign * np.array([slope, -1]) / np.hypot(slope, 1))
        depths = sample(uprights.depth, *base.points(x, _FOOT)[::-1])
        feet = np.sort(depths, axis=0)[1:3].mean(axis=0)
        is_peak = (feet[1:-1] > feet[:-2]) & (feet[1:-1] >= feet[2:])
        is_peak &= is_reached[1:-1]
        is_peak &= feet[1:-1] > max(uprights.noise_floor, _FAINT_SIDE * trace.depth)
        if len(sides := is_peak.nonzero()[0] + 1) <= max(fewest, 1):
            continue
        strengths = np.minimum(feet[sides] / trace.depth, _FULL_SIDE) / _FULL_SIDE
        is_blotted = (sample(rules.grey, *base.points(x, _FOOT[::2])) < blot).sum(axis=0) > 1
        while len(spans := _even_spans(sides, strengths, ruled, is_blotted)) >= max(fewest, 1):
            if row := _measured(base, x[spans]):
                yield row
            strengths = strengths * ((sides < spans[0, 0]) | (sides > spans[-1, 1]))


def _reached(is_ruled: Bools, is_traced: Bools) -> Bools:
    """Say which places are on a trace, or joined to it by ink with only short gaps."""
    near = grow((is_ruled | is_traced)[None], 0, _SHORT_GAP // 2)[0].astype(bool)
    runs = (~near).cumsum()
    return np.asarray(near & (runs == runs[is_traced.argmax()]))


def _even_spans(sides: Ints, strengths: Floats, ruled: Ints, is_blotted: Bools) -> Ints:
    """Return each box's two sides. Where one more side is due, heavy writing may hide it."""
    spans = sides[_best_chain(sides, strengths, ruled)]
    while len(spans) > 2:
        width = round(np.diff(spans).mean())
        due = np.union1d(spans[:, 0] - width, spans[:, 1] + width).clip(0, len(is_blotted) - 1)
        hidden = due[is_blotted[due] & (abs(due[:, None] - sides).min(axis=1) > 2)]
        order = np.argsort(sides := np.append(sides, hidden))
        strengths = np.append(strengths, np.full(len(hidden), _HIDDEN_STRENGTH))[order]
        sides = sides[order]
        if not len(hidden) or len(chain := _best_chain(sides, strengths, ruled)) <= len(spans):
            break
        spans = sides[chain]
    return spans


@kernel
def _best_chain(sides: Ints, strengths: Floats, ruled: Ints) -> Ints:
    """Return the pairs of sides that make the longest and evenest row, by dynamic programming.

    Writing that touches the rule makes false sides, so a box may pass over a few.
    """
    scores = np.zeros((len(sides), _REACH))
    earlier = np.full((len(sides), _REACH), -1)
    best, last = 0.0, -1
    for left in range(len(sides)):
        for skip in range(min(_REACH, len(sides) - left - 1)):
            start, stop = sides[left], sides[left + skip + 1]
            strength, width = min(strengths[left], strengths[left + skip + 1]), stop - start
            if width < _LEAST_WIDTH or strength == 0:
                continue
            inside = width + 1 - 2 * _CLEARANCE
            cover = (ruled[stop + 1 - _CLEARANCE] - ruled[start + _CLEARANCE]) / inside
            if cover < _LEAST_RULED:
                continue
            before, tolerance = 0.0, _UNEVEN_PIXELS + _UNEVEN_SHARE * width
            for other in range(max(left - 2 * _REACH, 0), left):
                for other_skip in range(min(_REACH, left - other)):
                    end = sides[other + other_skip + 1]
                    uneven = abs(end - sides[other] - width) / tolerance
                    gap = (start - end) / width
                    score = scores[other, other_skip] - _UNEVEN_COST * uneven**2 - _GAP_COST * gap
                    if uneven < 1 and gap < _WIDEST_GAP and score > before:
                        before, earlier[left, skip] = score, other * _REACH + other_skip
            scores[left, skip] = before + cover**2 * (1 + strength) / 2 - _SKIP_COST * skip
            if scores[left, skip] > best:
                best, last = scores[left, skip], left * _REACH + skip
    chain, first = np.empty((len(sides), 2), np.int64), len(sides)
    while last >= 0:
        first, left, skip = first - 1, last // _REACH, last % _REACH
        chain[first, 0], chain[first, 1], last = left, left + skip + 1, earlier[left, skip]
    return chain[first:]


def _measured(base: _Base, spans: Floats) -> _Row | None:
    """Find how tall the boxes are and how they lean, or that they are only letters."""
    width = float(np.diff(spans).mean())
    insides = spans[:, :1] + np.diff(spans) * _INSIDES
    stems = base.has_side(insides, _FOOT[..., None]).mean(axis=(0, 2))
    if stems.mean() > _LETTERED:
        return None
    # A label that is in line with the rule may pass for one more box.
    is_apart = spans[1:, 0] - spans[:-1, 1] > _APART * width
    for end, rest in (0, np.s_[1:]), (-1, np.s_[:-1]):
        if len(spans) > 2 and is_apart[end] and stems[end] > _LETTERED:
            return _measured(base, spans[rest])
    step = 1 + width // _WIDTH_PER_STEP
    out = (levels := np.arange(_CLEARANCE, _TALLEST * width + _BEYOND, step))[:, None, None]
    leaning = base.has_side(spans.ravel() + out * _SHEARS[:, None], out)
    shear = _SHEARS[lean := leaning[: int(len(out) / _TALLEST)].sum(axis=(0, 2)).argmax()]
    standing = leaning[:, lean].mean(axis=1)

    tops = base.has_rule(insides + out * shear, out).mean(axis=2) > _WHOLE_TOP
    tops[levels < _LOWEST * width] = False
    heights = levels[tops.argmax(axis=0)] + _RULE_MIDDLE
    has_top = tops.any(axis=0)
    height = float(np.median(heights[has_top])) if has_top.any() else 0
    has_top &= abs(heights - height) < _SAME_HEIGHT * height
    below = levels < height - _CLEARANCE
    if has_top.mean() > _MOST and standing[below].mean() > _MOST:
        heights = _trend(spans.mean(axis=1)[has_top], heights[has_top], spans)
        beyond = standing[(levels > height + _CLEARANCE) & (levels < height + _BEYOND)]
        in_table = bool(len(beyond)) and beyond.mean() > _MOST
        side_share, clarity = 1.0, 1 + float(has_top.mean() * standing[below].mean())
    else:
        length = float(levels[np.append(standing[:-1] < _MOST, True).argmax()])
        if len(spans) < _SHORTEST_COMB or not _SHORTEST_TICK < length < _TALLEST * width:
            return None
        height = max(_COMB_HEIGHT * width, length)
        heights, in_table, side_share = np.full(spans.shape, height), False, length / height
        clarity = float(standing[levels < length].mean())
    in_table |= base.has_side(spans.ravel() - _FOOT * shear, -_FOOT - 2).mean() > _MOST
    bottom = np.stack(base.points(spans, np.zeros(1)), axis=-1)
    top = np.stack(base.points(spans + heights * shear, heights), axis=-1)
    corners = np.concatenate([top, bottom[:, ::-1]], axis=1)
    clarity *= float(base.has_rule(insides, np.zeros(1)).mean())
    return _Row(Cells(corners[None], side_share=side_share, in_table=bool(in_table)), clarity)


def _trend(x: Floats, heights: Floats, places: Floats) -> Floats:
    """Return the heights at some places, on a line that a 7's bar taken for a top does not move.

    Its slope is the median of those between pairs (Theil and Sen), and of two votes for level.
    """
    first, second = np.triu_indices(len(x), 1)
    slope = np.median([0, 0, *(heights[second] - heights[first]) / (x[second] - x[first])])
    fitted: Floats = np.median(heights - slope * x) + slope * places
    return fitted


def _is_mirrored(corners: Floats) -> bool:
    (a, b), (c, d) = corners[1] - corners[0], corners[3] - corners[0]
    return bool(a * d < b * c)


def _distinct(rows: list[_Row]) -> list[_Row]:
    """A row is found from its top, its bottom and its sides; keep the fullest and clearest."""
    kept: list[_Row] = []
    outlines = np.empty((len(rows), 4, 2))
    for row in sorted(rows, key=lambda row: -row.clarity * row.boxes.shape[1]):
        is_inside = _holds(outlines[: len(kept)], row.boxes.corners[0].mean(axis=1))
        if not (is_inside.mean(axis=1) > _SAME_ROW).any():
            outlines[len(kept)] = row.boxes.outline
            kept.append(row)
    return kept


def _holds(outlines: Floats, points: Floats) -> Bools:
    """Say for each outline which points are inside it."""
    sides = (np.roll(outlines, -1, axis=1) - outlines)[:, None]
    ways = points[:, None] - outlines[:, None]
    return np.asarray((sides[..., 0] * ways[..., 1] > sides[..., 1] * ways[..., 0]).all(axis=2))
