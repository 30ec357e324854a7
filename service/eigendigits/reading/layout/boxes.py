"""Finds rows of boxes: a rule on which sides stand at even distances.

The boxes may share their sides, stand apart or in groups, or be a comb, which has no tops.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigendigits.arrays import Array, Bools, Floats, Ints
from eigendigits.intake.morphology import grow
from eigendigits.numerics.kernels import kernel
from eigendigits.reading.layout.cells import Layout
from eigendigits.reading.layout.rules import Ruling, Trace, rulings, sample

_SIDES = 1600, 700  # pixels: for a page, and for a close-up or a blurred photo
_ENLARGED_UNDER = 480  # pixels
_MOST_RULES, _MOST_ROUGH = 150, 24
_SMOOTH = 0.12  # the roughness of a printed rule is under 0.05, and that of text over 0.15
_LEAST_WIDTH = 14  # pixels
_FOOT = np.arange(4, 9)[:, None]  # pixels from the rule, where even a comb's teeth show
_LEAST_RULED = 0.7  # of the rule under a box
_SHORT_GAP = 16  # pixels; a label stands further from its boxes
_LETTERED = 0.35  # of a box's foot: where more has upright strokes, it is print
_WIDEST_GAP = 1.2  # box widths between two boxes of one row
_LOWEST, _TALLEST = 0.45, 2.4  # box widths
_COMB_HEIGHT = 1.35  # box widths: the room that writing takes over a comb
_SHEARS = np.array([0, *(sign * n / 20 for n in range(1, 7) for sign in (1, -1))])


class Row(NamedTuple):
    layout: Layout
    in_table: bool
    """Whether its sides go on into another row."""
    clarity: float
    """The share of its lines that shows."""


class _Base(NamedTuple):
    """One side of a rule. Places are given along the rule, and out from it."""

    trace: Trace
    along: Ruling
    athwart: Ruling
    outward: Floats

    def points(self, x: Array, out: Array) -> tuple[Floats, Floats]:
        y = np.interp(x, self.trace.x, self.trace.y)
        return x + out * self.outward[0], y + out * self.outward[1]

    def has_rule(self, x: Array, out: Array) -> Array:
        return self.along.is_inked(*self.points(x, out), self.trace.depth)

    def has_side(self, x: Array, out: Array) -> Array:
        return self.athwart.is_inked(*self.points(x, out)[::-1], self.trace.depth)


def find_rows(picture: Image.Image, count: int) -> Iterator[list[Row]]:
    """Yield the rows of a grey picture, a search at a time, the likeliest search first.

    Rows of fewer than half of `count` boxes are passed over.
    """
    for small in _scales(picture):
        across, down = rulings(small)
        ways = (across, down, [0, 1]), (down, across, [1, 0])
        stretch = np.divide(picture.size, small.size)
        for are_smooth, (along, athwart, axes) in product((True, False), ways):
            traces = _likely_rules(along.traces, count * _LEAST_WIDTH / 2, are_smooth)
            rows = (row for trace in traces for row in _rows_on(trace, along, athwart, count // 2))
            yield [_in_picture(row, axes, stretch) for row in rows]


def _scales(picture: Image.Image) -> Iterator[Image.Image]:
    for factor in dict.fromkeys(max(round(max(picture.size) / side), 1) for side in _SIDES):
        if max(picture.size) < _ENLARGED_UNDER:
            yield picture.resize((2 * picture.width, 2 * picture.height), Image.Resampling.BILINEAR)
        yield picture.reduce(factor)


def _likely_rules(traces: list[Trace], least_length: float, are_smooth: bool) -> list[Trace]:
    """Rough traces are mostly lines of text, but may be dotted or very faint rules."""
    long = (trace for trace in traces[:_MOST_RULES] if trace.length >= least_length)
    wanted = [trace for trace in long if (trace.roughness < _SMOOTH) == are_smooth]
    return wanted if are_smooth else sorted(wanted, key=lambda t: t.roughness)[:_MOST_ROUGH]


def _in_picture(row: Row, axes: list[int], stretch: Floats) -> Row:
    corners = row.layout.corners[..., axes]
    if _is_mirrored(corners[0, 0]):
        corners = corners[:, ::-1, [1, 0, 3, 2]]
    return row._replace(layout=row.layout._replace(corners=(corners + 0.5) * stretch))


def _rows_on(trace: Trace, along: Ruling, athwart: Ruling, fewest: int) -> Iterator[Row]:
    slope, level = (
        trace.slope,
        float(np.sort(sample(along.grey, trace.x, trace.y))[len(trace.x) // 2]),
    )
    trace = trace.extended(trace.length)  # heavy writing may have ended it early
    x = np.arange(max(int(trace.x[0]), 0), min(int(trace.x[-1]), along.grey.shape[1]), dtype=float)
    y = np.interp(x, trace.x, trace.y).clip(0, len(along.grey) - 1)
    blot = level + trace.depth / 3
    above, on, below = sample(along.grey, x, y + np.array([[-4], [0], [4]])) < blot
    is_covered = on & (above | below)
    is_ruled = along.is_inked(x, y, trace.depth) | is_covered
    ruled = np.append(0, is_ruled.cumsum())
    is_reached = _reached(is_ruled, (x >= trace.x[1]) & (x <= trace.x[-2]))
    for sign in 1, -1:
        base = _Base(trace, along, athwart, sign * np.array([slope, -1]) / np.hypot(slope, 1))
        depths = sample(athwart.depth, *base.points(x, _FOOT)[::-1])
        feet = np.sort(depths, axis=0)[1:3].mean(axis=0)
        is_peak = (feet[1:-1] > feet[:-2]) & (feet[1:-1] >= feet[2:])
        is_peak &= is_reached[1:-1]
        is_peak &= feet[1:-1] > max(athwart.grain, 0.25 * trace.depth)
        if len(sides := is_peak.nonzero()[0] + 1) <= max(fewest, 1):
            continue
        strengths = np.minimum(feet[sides] / trace.depth, 0.8) / 0.8
        is_blotted = (sample(along.grey, *base.points(x, _FOOT[::2])) < blot).sum(axis=0) > 1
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
        sides, strengths = sides[order], np.append(strengths, np.full(len(hidden), 0.1))[order]
        if not len(hidden) or len(chain := _best_chain(sides, strengths, ruled)) <= len(spans):
            break
        spans = sides[chain]
    return spans


@kernel
def _best_chain(sides: Ints, strengths: Floats, ruled: Ints) -> Ints:
    """Return the pairs of sides that make the longest and evenest row, by dynamic programming.

    Writing that touches the rule makes false sides, so a box may pass over a few.
    """
    reach = 6
    scores = np.zeros((len(sides), reach))
    earlier = np.full((len(sides), reach), -1)
    best, last = 0.0, -1
    for left in range(len(sides)):
        for skip in range(min(reach, len(sides) - left - 1)):
            start, stop = sides[left], sides[left + skip + 1]
            strength, width = min(strengths[left], strengths[left + skip + 1]), stop - start
            if width < _LEAST_WIDTH or strength == 0:
                continue
            cover = (ruled[stop - 3] - ruled[start + 4]) / (width - 7)
            if cover < _LEAST_RULED:
                continue
            before = 0.0
            for other in range(max(left - 2 * reach, 0), left):
                for other_skip in range(min(reach, left - other)):
                    end = sides[other + other_skip + 1]
                    uneven = abs(end - sides[other] - width) / (1.5 + 0.1 * width)
                    gap = (start - end) / width
                    score = scores[other, other_skip] - 0.4 * uneven**2 - 0.2 * gap
                    if uneven < 1 and gap < _WIDEST_GAP and score > before:
                        before, earlier[left, skip] = score, other * reach + other_skip
            scores[left, skip] = before + cover**2 * (1 + strength) / 2 - 0.01 * skip
            if scores[left, skip] > best:
                best, last = scores[left, skip], left * reach + skip
    chain, first = np.empty((len(sides), 2), np.int64), len(sides)
    while last >= 0:
        first, left, skip = first - 1, last // reach, last % reach
        chain[first, 0], chain[first, 1], last = left, left + skip + 1, earlier[left, skip]
    return chain[first:]


def _measured(base: _Base, spans: Floats) -> Row | None:
    """Find how tall the boxes are and how they lean, or that they are only letters."""
    width = float(np.diff(spans).mean())
    insides = spans[:, :1] + np.diff(spans) * np.linspace(0.2, 0.8, 9)
    stems = base.has_side(insides, _FOOT[..., None]).mean(axis=(0, 2))
    if stems.mean() > _LETTERED:
        return None
    # A label that is in line with the rule may pass for one more box.
    is_apart = spans[1:, 0] - spans[:-1, 1] > width / 3
    for end, rest in (0, np.s_[1:]), (-1, np.s_[:-1]):
        if len(spans) > 2 and is_apart[end] and stems[end] > _LETTERED:
            return _measured(base, spans[rest])
    out = np.arange(4, _TALLEST * width + 12, 1 + width // 60)[:, None, None]
    leaning = base.has_side(spans.ravel() + out * _SHEARS[:, None], out)
    shear = _SHEARS[lean := leaning[: int(len(out) / _TALLEST)].sum(axis=(0, 2)).argmax()]
    standing = leaning[:, lean].mean(axis=1)

    tops = base.has_rule(insides + out * shear, out).mean(axis=2) > 0.8
    tops[out.ravel() < _LOWEST * width] = False
    heights = out.ravel()[tops.argmax(axis=0)] + 1.5
    has_top = tops.any(axis=0)
    height = float(np.median(heights[has_top])) if has_top.any() else 0
    has_top &= abs(heights - height) < 0.2 * height
    below = out.ravel() < height - 4
    if has_top.mean() > 0.6 and standing[below].mean() > 0.6:
        heights = np.interp(spans, spans.mean(axis=1)[has_top], heights[has_top])
        beyond = standing[(out.ravel() > height + 4) & (out.ravel() < height + 12)]
        in_table = bool(len(beyond)) and beyond.mean() > 0.6
        teeth, clarity = 1.0, 1 + float(has_top.mean() * standing[below].mean())
    else:
        length = float(out.ravel()[np.append(standing[:-1] < 0.6, True).argmax()])
        if len(spans) < 3 or not 6 < length < _TALLEST * width:
            return None
        height = max(_COMB_HEIGHT * width, length)
        heights, in_table, teeth = np.full(spans.shape, height), False, length / height
        clarity = float(standing[out.ravel() < length].mean())
    in_table |= base.has_side(spans.ravel() - _FOOT * shear, -_FOOT - 2).mean() > 0.6
    bottom = np.stack(base.points(spans, np.zeros(1)), axis=-1)
    top = np.stack(base.points(spans + heights * shear, heights), axis=-1)
    corners = np.concatenate([top, bottom[:, ::-1]], axis=1)
    clarity *= float(base.has_rule(insides, np.zeros(1)).mean())
    return Row(Layout(corners[None], teeth), bool(in_table), clarity)


def _is_mirrored(corners: Floats) -> bool:
    (a, b), (c, d) = corners[1] - corners[0], corners[3] - corners[0]
    return bool(a * d < b * c)


def distinct(rows: list[Row]) -> list[Row]:
    """A row is found from its top, its bottom and its sides; keep the fullest and clearest."""
    kept: list[Row] = []
    for row in sorted(rows, key=lambda row: -row.clarity * row.layout.shape[1]):
        middles = row.layout.corners[0].mean(axis=1)
        if not any(other.layout.holds(middles).mean() > 0.4 for other in kept):
            kept.append(row)
    return kept
