"""Tells a table's rules from the paper's own lines and texture, which can be traced as well."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from eigendigits.reading.locate.rules import INKED, Trace

Traces: TypeAlias = tuple[list[Trace], list[Trace]]
"""Those that run across, and those that run down."""

_FAINTEST = 0.6  # of the table's usual depth: a fainter line is judged as if it had so much
_PLAIN_DEPTH = 30  # grey levels, which no texture reaches
_LONG = 0.2  # of the longest trace in its direction; shorter ones may be writing
_NEARLY_AS_LONG, _FEWEST_SQUARES = 0.4, 17  # of the longest trace; each way
_UNBROKEN = 0.8  # of a trace
_PEN_LEAD = 1.5  # how much darker than the paper's lines a pen is, at least
_OVERHANG = 15  # pixels
_RUNNING_ON = 1 / 3  # of the faint lines, which go on past both sides if they are the paper's
_LONGEST = 8  # traces each way, which give the usual depth


def without_paper(level: list[Trace], upright: list[Trace]) -> Iterator[tuple[Traces, float]]:
    """Yield the traces that may be a table's, with the least depth by which to judge them.

    The likelier choice comes first.
    """
    if threshold := _pen_threshold((level, upright)):
        across, down = ([t for t in own if t.high_depth > threshold] for own in (level, upright))
        yield (across, down), threshold / INKED
    usual = float(np.median([trace.depth for trace in level[:_LONGEST] + upright[:_LONGEST]]))
    yield (level, upright), min(_FAINTEST * usual, _PLAIN_DEPTH)


def without_squares(traces: Traces) -> Traces:
    """Drop the lines of squared paper. A pen's are darker."""
    least = _NEARLY_AS_LONG * max((own[0].length for own in traces if own), default=0)
    long = [[t for t in own if t.length > least and t.cover > _UNBROKEN] for own in traces]
    if min(map(len, long)) < _FEWEST_SQUARES:
        return traces
    depths = [_PEN_LEAD * np.median([t.depth for t in own]) for own in long]
    across, down = (
        [t for t in own if t.high_depth > most] for own, most in zip(traces, depths, strict=True)
    )
    return across, down


def _pen_threshold(traces: Traces) -> float | None:
    """Return the depth that separates a pen's rules from lined or squared paper, if there is one.

    A sudoku has faint and dark rules too, but its faint ones end at the frame.
    """
    long = [[t for t in own if t.length > _LONG * own[0].length] for own in traces]
    depths = np.sort([trace.high_depth for own in long for trace in own])
    for step in np.flatnonzero(depths[1:] > _PEN_LEAD * depths[:-1]):
        threshold = float(np.sqrt(depths[step] * depths[step + 1]))
        dark = [[t for t in own if t.high_depth > threshold] for own in long]
        if min(map(len, dark)) < 2:
            continue
        for own, rules, crossing in zip(long, dark, dark[::-1], strict=True):
            start, stop = np.sort([t.y.mean() for t in crossing])[[0, -1]]
            top, bottom = np.sort([t.y.mean() for t in rules])[[0, -1]]
            faint = [t for t in own if t.high_depth < threshold and top < t.y.mean() < bottom]
            before = sum(t.x[0] < start - _OVERHANG < start + _OVERHANG < t.x[-1] for t in faint)
            after = sum(t.x[0] < stop - _OVERHANG < stop + _OVERHANG < t.x[-1] for t in faint)
            if min(before, after) > max(2, _RUNNING_ON * len(faint)):
                return threshold
    return None
