"""Erases ruled lines, grids and the sides of boxes."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigendigits.arrays import Bools, Ints, Pixels
from eigendigits.intake.marks import Box, Marks
from eigendigits.intake.morphology import close, grow
from eigendigits.intake.paper import Ink

_STEEPEST = 0.15  # about 8°
_SPAN = 0.85  # the share of the picture that a line crosses
_SMALLEST = 21  # in fewer pixels there is room for the character only


class Rule(NamedTuple):
    upright: bool
    pixels: tuple[Ints, Ints]
    """Rows and columns of a strip that covers it."""
    depth: float
    thickness: float
    """As a share of the picture's longer side."""
    ends: int
    """How many of its ends reach the border."""
    broken: bool
    """Whether it has gaps."""
    straight: bool
    """Whether it is straighter than a hand draws."""
    inner: bool
    """Whether it is well away from the picture's sides."""


def erase_rules(ink: Ink) -> Ink:
    """Return the ink without the lines that cross the picture, and without a box round it."""
    if max(ink.depth.shape) < _SMALLEST or ink.depth.max() < ink.floor:
        return ink
    if box := _outline(ink):
        within = Ink(ink.depth[box], ink.enclosed[box], ink.floor)
        height, width = within.depth.shape
        # A narrow box of thick lines is a 0 or an 8 on a seven-segment display.
        if _is_box(rules := _find_rules(within), 0.09 if width > 0.7 * height else 0.05):
            depth, enclosed = np.zeros_like(ink.depth), np.zeros_like(ink.depth)
            depth[box], enclosed[box], floor = _erase(within, rules)
            return Ink(depth, enclosed, floor)
    return _erase(ink, _find_rules(ink))


def _outline(ink: Ink) -> Box | None:
    """Return the bounds of the widest mark, if they are large and hold most of the ink."""
    inked = ink.depth > max(0.6 * ink.floor, 0.15 * int(ink.depth.max()))
    marks = Marks(inked, ink.depth)
    box = marks.box(int((marks.height * marks.width).argmax()))
    large = min(inked[box].shape) >= _SMALLEST and inked[box].size < inked.size
    return box if large and inked[box].sum() > 0.5 * marks.area.sum() else None


def _find_rules(ink: Ink) -> list[Rule]:
    """Return the straight lines that cross the whole picture."""
    peak = int(ink.depth.max())
    inked = ink.depth > max(0.4 * ink.floor, 0.08 * peak)
    lines = _trace(ink.depth, inked, upright=False) + _trace(ink.depth.T, inked.T, upright=True)
    if sum(line.inner and line.straight for line in lines) > 2:
        return lines
    lines = [line for line in lines if line.straight or line.depth < 0.4 * peak]
    # A tall digit's stem seems to cross its cell, when the cell's own lines continue it.
    stems = [
        line.upright and line.inner and line.broken and line.depth > peak / 4 for line in lines
    ]
    lines = [line for line, stem in zip(lines, stems, strict=True) if not stem]
    # A dark line that stops short is a long stroke, unless it meets another at a box's corner.
    return [
        line
        for line in lines
        if line.depth < 0.4 * peak or line.ends > line.inner or (len(lines) > 2 and not line.inner)
    ]


def _trace(depth: Pixels, inked: Bools, upright: bool) -> list[Rule]:
    """A Hough transform: for each slope, count the ink on the line through each row."""
    height, width = inked.shape
    if np.count_nonzero(inked.any(axis=0)) < _SPAN * width:
        return []
    steps, along = int(_STEEPEST * width / 2), np.arange(width)
    shifts = np.rint(np.outer(np.arange(-steps, steps + 1), np.linspace(-1, 1, width))).astype(int)
    padded = np.zeros((width, height + 2 * steps), np.uint8)
    padded[:, steps : steps + height] = grow(inked, int(max(height, width) > 48), 0).T
    # A line that leaves by a side of the picture is taken to go on.
    padded[:, :steps], padded[:, steps + height :] = padded[:, [steps]], padded[:, [-steps - 1]]
    counts = sliding_window_view(padded, height, axis=1)[along, shifts + steps].sum(1, np.int16)
    rules = []
    crossed = np.diff(counts.max(axis=0) >= _SPAN * width, prepend=False, append=False)
    for start, stop in np.flatnonzero(crossed).reshape(-1, 2).tolist():
        slope = (counts[:, start:stop].astype(int) ** 4).sum(axis=1).argmax()
        rows = np.arange(start - 1, stop + 1)[:, None] + shifts[slope]
        rows = rows.clip(0, height - 1)
        strip = depth[rows, along]
        level = float(np.sort(strip.max(axis=0))[width * 3 // 5])
        thickness = np.sort((strip > level / 2).sum(axis=0))[width // 2] / max(height, width)
        ends = int(np.count_nonzero(strip[:, [0, -1]].max(axis=0) > level / 3))
        gaps = float(np.mean(strip.max(axis=0) < level / 2))
        straight = gaps < 0.15 and _wander(strip, level) < 0.35 + 0.002 * width
        inner = 0.2 < (start + stop) / 2 / height < 0.8
        pixels = (along, rows) if upright else (rows, along)
        rules.append(Rule(upright, pixels, level, thickness, ends, gaps > 0.04, straight, inner))
    return rules


def _wander(strip: Pixels, level: float) -> float:
    """Return the median distance, in pixels, of the ink's middle from a straight line."""
    weights = (strip - level / 2).clip(1e-3, level / 2 + 1e-3)
    middles = np.arange(len(strip)) @ weights / weights.sum(axis=0)
    half = len(middles) // 2
    slope = np.median(middles[half : 2 * half] - middles[:half]) / max(half, 1)
    offsets = middles - slope * np.arange(len(middles))
    return float(np.median(abs(offsets - np.median(offsets))))


def _is_box(rules: list[Rule], thickest: float) -> bool:
    """Say whether thin lines run along all four sides."""
    sides = [rule.upright for rule in rules if not rule.inner and rule.thickness < thickest]
    return sides.count(True) >= 2 and sides.count(False) >= 2


def _erase(ink: Ink, rules: list[Rule]) -> Ink:
    """Strokes that cross a rule, or are darker than it, stay whole."""
    if not rules:
        return ink
    ruled = np.zeros(ink.depth.shape, np.float32)
    for rule in rules:
        ruled[rule.pixels] += rule.depth
    bare = ink.depth * ((ruled == 0) | (ink.depth > 1.3 * ruled + ink.floor))
    if _are_strokes(rules, ink.depth, bare):
        return ink
    mended = bare.copy()
    for rule in rules:
        reach = len(rule.pixels[rule.upright]) // 2 + 1
        across = close(bare, 1, reach) if rule.upright else close(bare, reach, 1)
        mended[rule.pixels] = np.minimum(across[rule.pixels], ink.depth[rule.pixels])
    mended[_stubs(mended, ink.floor)] = 0
    # A camera and its compression leave faint echoes beside a line.
    depths = [rule.depth for rule in rules]
    floor = max(ink.floor, 0.12 * min(depths), min(0.4 * max(depths), 18))
    return Ink(mended, np.minimum(mended, ink.enclosed), floor)


def _stubs(depth: Pixels, floor: float) -> Bools:
    """Find what is left of lines that are bent, or that leave by a side of the picture."""
    inked = depth > max(0.8 * floor, 0.15 * int(depth.max()))
    if not inked.any():
        return inked
    marks = Marks(inked, depth)
    straight = np.minimum(marks.height, marks.width) < 0.15 * marks.length + 3
    return grow(marks.mask(straight & marks.cut), 1, 1)


def _are_strokes(rules: list[Rule], depth: Pixels, bare: Pixels) -> bool:
    """Say whether the lines belong to a digit that is cropped so tightly that they cross it all."""
    peak = int(depth.max())
    if max(rule.depth for rule in rules) < 0.6 * peak or _is_box(rules, 0.09):
        return False
    marks = Marks(depth > 0.3 * peak, depth)
    main = marks.area.argmax()
    if marks.area[main] < 0.85 * marks.area.sum():
        return False
    inner = sum(rule.inner for rule in rules)
    if all(rule.inner and (rule.upright or rule.thickness > 0.04) for rule in rules):
        return True
    rest = np.count_nonzero(bare > 0.3 * peak) / marks.area.sum()
    if max(rule.thickness for rule in rules) > 0.08:
        return bool(inner or rest > 0.02)
    fills = marks.height[main] > 0.85 * len(depth) and marks.width[main] > 0.85 * depth.shape[1]
    return bool(fills and len(rules) <= 2 and len(rules) - inner <= 1 and rest > 0.05)
