"""Erases ruled lines, grids and the sides of boxes."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from eigendigits.arrays import Array, Bools, Floats, Ints
from eigendigits.intake.morphology import close, dilate
from eigendigits.intake.paper import Ink

_STEEPEST = 0.15  # about 8°
_SPAN = 0.88  # the share of the picture that a line crosses


class Rule(NamedTuple):
    upright: bool
    rows: Ints
    """Its pixels, one column of these for each step along it. Upright rules are transposed."""
    depth: float
    place: float
    """From 0 at one side of the picture to 1 at the other."""


def find_rules(ink: Ink) -> list[Rule]:
    """Return the straight lines that cross the whole picture."""
    inked = ink.depth > max(ink.floor * 0.6, float(ink.depth.max()) * 0.08)
    return _trace(ink.depth, inked, upright=False) + _trace(ink.depth.T, inked.T, upright=True)


def _trace(depth: Floats, inked: Bools, upright: bool) -> list[Rule]:
    """A Hough transform: for each slope, count the ink on the line through each row."""
    height, width = inked.shape
    if width < 12 or np.count_nonzero(inked.any(axis=0)) < _SPAN * width:
        return []
    slack = 1 if max(height, width) > 48 else 0
    steps = int(_STEEPEST * width / 2)
    along = np.arange(width)
    shifts = np.rint(np.outer(np.arange(-steps, steps + 1), np.linspace(-1, 1, width))).astype(int)
    padded = np.pad(dilate(inked, slack, 0), ((steps, steps), (0, 0)))
    columns = np.lib.stride_tricks.sliding_window_view(padded.T.copy(), height, axis=1)
    counts = columns[along, shifts + steps].sum(axis=1, dtype=np.int16)
    bands, _ = ndimage.label(counts.max(axis=0) >= _SPAN * width)
    rules = []
    for (band,) in ndimage.find_objects(bands):
        slope = (counts[:, band].astype(int) ** 4).sum(axis=1).argmax()
        rows = np.arange(band.start - 1, band.stop + 1)[:, None] + shifts[slope]
        rows = rows.clip(0, height - 1)
        level = float(np.median(depth[rows, along].max(axis=0)))
        rules.append(Rule(upright, rows, level, (band.start + band.stop) / 2 / height))
    return rules


def erase_rules(ink: Ink) -> Ink:
    """Return the ink without its rules. Strokes that cross one stay whole."""
    rules = find_rules(ink)
    if not rules:
        return ink
    ruled = np.zeros_like(ink.depth)
    for rule in rules:
        facing, pixels = _facing(ruled, rule), (rule.rows, np.arange(rule.rows.shape[1]))
        facing[pixels] = np.maximum(facing[pixels], rule.depth)
    bare = np.where((ruled > 0) & (ink.depth < 1.6 * ruled + ink.floor), 0, ink.depth)
    if _are_strokes(rules, ink.depth, bare):
        return ink
    mended = bare.copy()
    for rule in rules:
        pixels = rule.rows, np.arange(rule.rows.shape[1])
        across = close(_facing(bare, rule), len(rule.rows) // 2 + 1, 0)
        _facing(mended, rule)[pixels] = np.minimum(across, _facing(ink.depth, rule))[pixels]
    floor = max(ink.floor, 0.2 * min(rule.depth for rule in rules))
    return Ink(mended, np.minimum(mended, ink.enclosed), floor)


def _facing(image: Array, rule: Rule) -> Array:
    return image.T if rule.upright else image


def _are_strokes(rules: list[Rule], depth: Floats, bare: Floats) -> bool:
    """Say whether the lines belong to a digit that is cropped so tightly that they cross it all."""
    peak = float(depth.max())
    if min(rule.depth for rule in rules) < 0.6 * peak:
        return False
    marks, _ = ndimage.label(depth > 0.3 * peak, np.ones((3, 3)))
    areas = np.bincount(marks.ravel())[1:]
    if areas.max() < 0.85 * areas.sum():
        return False
    rows, columns = ndimage.find_objects(marks)[areas.argmax()]
    tall = rows.stop - rows.start > 0.85 * depth.shape[0]
    wide = columns.stop - columns.start > 0.85 * depth.shape[1]
    inner = [rule for rule in rules if 0.2 < rule.place < 0.8]
    if len(rules) == 1 and inner and rules[0].upright:
        return True
    thick = min(len(rule.rows) - 4 for rule in rules) > 0.12 * max(depth.shape)
    rest = np.count_nonzero(bare > 0.3 * peak) / areas.sum()
    few = len(rules) <= 2 and len(rules) - len(inner) <= 1
    return tall and wide and (thick or len(depth) <= 20 or (few and rest > 0.05))
