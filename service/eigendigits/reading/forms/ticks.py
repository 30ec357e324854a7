"""Tells whether tick boxes are ticked, by the ink inside them."""

from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Bools, Floats, Pixels
from eigendigits.intake.morphology import smooth
from eigendigits.intake.regions import label
from eigendigits.reading.forms.pieces import without_texture
from eigendigits.reading.forms.zone import Zone
from eigendigits.reading.layouts import bounds

_STROKE = 0.4  # of the darkest ink in a box
# In a box's side:
_SPECK, _TICK = 0.2, 0.36  # the extent of a mark inside: the most of dust, and the least of a tick
_AROUND, _MARK = 0.3, 0.45  # how near and how long a mark outside is, that may be meant for it
_BLOT, _DARK, _PAPER_RANK = 0.8, 0.55, 80  # of the inside; of the paper, which is this percentile


class Tick(NamedTuple):
    is_ticked: bool
    doubt: str | None = None


def read_ticks(zone: Zone, ink: Pixels, printed: Bools, grey: Pixels, others: Floats) -> list[Tick]:
    """`ink` is without the print. It leaves out a wide blot too, which shows only in `grey`."""
    ink, floor = without_texture(ink, printed)
    soft, reach = smooth(ink), round(_AROUND * zone.side)
    insides = zone.numbered(zone.insides)
    strokes, table = label(soft > floor, soft, 1)
    lengths = np.maximum(table[1] - table[0], table[3] - table[2])
    is_stray = np.append(False, lengths > _MARK * zone.side)
    is_stray &= np.bincount(strokes[~printed], minlength=len(is_stray)) > zone.side / 3
    within = np.bincount(
        strokes[(insides > 0) | (zone.numbered(others) > 0)], minlength=len(is_stray)
    )
    is_dark = grey < _DARK * np.percentile(grey, _PAPER_RANK)
    ticks = []
    for number, box in enumerate(
        bounds(zone.window.from_form(zone.cells.corners.reshape(-1, 4, 2))), 1
    ):
        left, top, right, bottom = (box + reach * np.array([-1, -1, 1, 1])).clip(0).astype(int)
        near = np.s_[top:bottom, left:right]
        inside, levels = insides[near] == number, soft[near]
        least = max(floor, _STROKE * levels[inside].max(initial=0))
        marks = label(inside & (levels > least), levels, 1)[1]
        extent = (
            float(np.hypot(marks[1] - marks[0], marks[3] - marks[2]).max(initial=0)) / zone.side
        )
        if is_dark[near][inside].sum() > _BLOT * inside.sum():
            ticks.append(Tick(True, "it is filled in, which may also cancel a tick"))
        elif extent > _SPECK:
            ticks.append(Tick(extent > _TICK, None if extent > _TICK else "it has a small mark"))
        else:
            elsewhere = within - np.bincount(strokes[near][inside], minlength=len(within))
            is_near = (is_stray & (elsewhere < zone.side / 2))[strokes[near]].any()
            ticks.append(Tick(False, "there is a mark beside it" if is_near else None))
    return ticks
