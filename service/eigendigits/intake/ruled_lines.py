"""Finds and erases ruled lines, grids and the sides of boxes."""

from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Array, Bools, Ints, Pixels
from eigendigits.intake.background import Ink
from eigendigits.intake.components import Components, Slices
from eigendigits.intake.morphology import close, grow
from eigendigits.numerics.kernels import kernel

_STEEPEST = 0.15  # about 8°
_SPAN = 0.85  # the share of the picture that a line crosses
_SMALLEST = 21  # in fewer pixels there is room for the character only
_EXACT = 48  # in more, a line may stray by a pixel
_OUTER = 0.2  # how near the picture's sides those of a box are, as a share of it
_WANDER, _WANDER_A_PIXEL = 0.35, 0.002  # pixels by which a printed line strays, and more if long
_BROKEN, _DASHED = 0.04, 0.15  # shares of a line that are gaps
# What counts as ink, as a multiple of the noise floor and as a share of the deepest.
_LINE_INK, _BOX_INK, _STUB_INK, _STROKE_INK = (0.4, 0.08), (0.6, 0.15), (0.8, 0.15), (0, 0.3)
_PALE, _DARK = 0.4, 0.6  # of the deepest ink: a paler line is print, a darker may be a stroke
_THIN, _THICK, _BOX_SIDE = 0.04, 0.08, 0.09  # of the picture; a seven-segment 0 has thicker sides
_CROSSING = 1.3  # times a line's depth, where a stroke crosses it
_ECHO = 18  # the most grey levels that a camera leaves beside a line
_STUB_ASPECT, _STUB_WIDTH = 0.15, 3  # a leftover's most width: by its length, and in pixels more
_THICK_REST, _THIN_REST = 0.02, 0.05  # the least share of a digit's ink that lies on no line


class RuledLine(NamedTuple):
    upright: bool
    pixels: tuple[Ints, Ints]
    """Rows and columns of a strip that covers it."""
    depth: float
    thickness: float
    """As a share of the picture's longer side."""
    ends: int
    """How many of its ends reach the border."""
    broken: bool
    straight: bool
    """Whether it is straighter than a hand draws."""
    inner: bool
    """Whether it is well away from the picture's sides."""


class RuledLines(NamedTuple):
    lines: list[RuledLine]
    box: Slices = ()
    """What their pixels are counted within: a printed box, or else the whole picture."""


def find_lines(ink: Ink) -> RuledLines:
    """Find the sides of a box round the writing, or else the lines that cross the picture."""
    if max(ink.depth.shape) < _SMALLEST or ink.depth.max() < ink.noise_floor:
        return RuledLines([])
    regions = Components(_inked(ink.depth, ink.noise_floor, _BOX_INK), ink.depth)
    box = regions.box(int((regions.height * regions.width).argmax()))
    depth = ink.depth[box]
    boxed = min(depth.shape) >= _SMALLEST and depth.size < ink.depth.size
    if (
        boxed
        and _has_sides(depth, ink.noise_floor)
        and _is_box(lines := _crossing(depth, ink.noise_floor))
    ):
        return RuledLines(lines, box)
    lines = _crossing(ink.depth, ink.noise_floor)
    return RuledLines([] if lines and _are_strokes(lines, ink) else lines)


def erase_lines(ink: Ink, ruling: RuledLines) -> Ink:
    """Also erase what is outside a box. Strokes that cross a line, or are darker, stay whole."""
    lines, box = ruling
    if not lines:
        return ink
    bare = _bare(within := ink.depth[box], ink.noise_floor, lines)
    depth = np.zeros_like(ink.depth)
    mended = depth[box]
    mended[:] = bare
    strips = [(line.upright, len(line.pixels[line.upright]) // 2 + 1) for line in lines]
    closed = {(up, r): close(bare, *((1, r) if up else (r, 1))) for up, r in set(strips)}
    for line, strip in zip(lines, strips, strict=True):
        mended[line.pixels] = np.minimum(closed[strip][line.pixels], within[line.pixels])
    # Lines that are bent, or that leave by a side of the picture, leave stubs.
    regions = Components(_inked(mended, ink.noise_floor, _STUB_INK), mended)
    thin = np.minimum(regions.height, regions.width) < _STUB_ASPECT * regions.length + _STUB_WIDTH
    if (stubs := thin & regions.cut).any():
        mended *= ~grow(regions.mask(stubs), 1, 1)
    noise_floor = max(ink.noise_floor, min(_PALE * max(line.depth for line in lines), _ECHO))
    return Ink(depth, np.minimum(depth, ink.enclosed), noise_floor)


def _inked(depth: Pixels, noise_floor: float, level: tuple[float, float]) -> Bools:
    return depth > int(max(level[0] * noise_floor, level[1] * int(depth.max())))


def _bare(depth: Pixels, noise_floor: float, lines: list[RuledLine]) -> Pixels:
    ruled = np.zeros(depth.shape, np.float32)
    for line in lines:
        ruled[line.pixels] += line.depth
    bare: Pixels = depth * ((ruled == 0) | (depth > _CROSSING * ruled + noise_floor))
    return bare


def _has_sides(depth: Pixels, noise_floor: float) -> bool:
    """Say whether ink runs along all four sides, which is far quicker than tracing it."""
    inked = _inked(depth, noise_floor, _LINE_INK)
    sides = inked, inked[::-1], inked.T, inked.T[::-1]
    return all(_spans(side[: round(_OUTER * len(side)) + 1]) for side in sides)


def _spans(inked: Bools) -> bool:
    return bool(np.count_nonzero(inked.any(axis=0)) >= _SPAN * inked.shape[1])


def _crossing(depth: Pixels, noise_floor: float) -> list[RuledLine]:
    """Return the straight lines that cross the whole picture."""
    peak, inked = int(depth.max()), _inked(depth, noise_floor, _LINE_INK)
    lines = _trace(depth, inked, upright=False) + _trace(depth.T, inked.T, upright=True)
    if sum(line.inner and line.straight for line in lines) > 2:
        return lines
    # A tall digit's stem seems to cross its cell, when the cell's own lines continue it.
    lines = [n for n in lines if not (n.upright and n.inner and n.broken and n.depth > peak / 4)]
    lines = [n for n in lines if n.straight or n.depth < _PALE * peak]
    # A dark line that stops short is a long stroke, unless it meets another at a box's corner.
    corner = len(lines) > 2
    return [n for n in lines if n.depth < _PALE * peak or n.ends > n.inner or corner > n.inner]


def _trace(depth: Pixels, inked: Bools, upright: bool) -> list[RuledLine]:
    """A Hough transform: for each slope, count the ink on the line through each row."""
    height, width = inked.shape
    if not _spans(inked):
        return []
    steps, along = int(_STEEPEST * width / 2), np.arange(width)
    slopes = np.arange(-steps, steps + 1)[:, None]
    shifts = np.rint(slopes * (along * (2 / max(width - 1, 1)) - 1)).astype(np.int32)
    # A line that leaves by a side of the picture is taken to go on.
    rows = np.arange(-steps, height + steps)
    columns = grow(inked, int(max(height, width) > _EXACT), 0).take(rows, 0, mode="clip").T.copy()
    counts = np.zeros((len(shifts), height), np.int16)
    _count_along(columns.view(np.uint8), shifts + steps, counts)
    crossed = np.zeros(height + 2, bool)
    crossed[1:-1] = counts.max(axis=0) >= _SPAN * width
    bands = np.flatnonzero(crossed[1:] != crossed[:-1]).reshape(-1, 2).tolist()
    lines = []
    for start, stop in bands:
        slope = (counts[:, start:stop].astype(int) ** 4).sum(axis=1).argmax()
        rows = (np.arange(start - 1, stop + 1)[:, None] + shifts[slope]).clip(0, height - 1)
        deepest = (strip := depth[rows, along]).max(axis=0)
        level = float(np.sort(deepest)[width * 3 // 5])
        thickness = np.sort((strip > level / 2).sum(axis=0))[width // 2] / max(height, width)
        ends = (deepest.item(0) > level / 3) + (deepest.item(-1) > level / 3)
        gaps = np.count_nonzero(deepest < level / 2) / width
        straight = gaps < _DASHED and _wander(strip, level) < _WANDER + _WANDER_A_PIXEL * width
        inner = _OUTER < (start + stop) / 2 / height < 1 - _OUTER
        pixels = (along, rows) if upright else (rows, along)
        lines.append(
            RuledLine(upright, pixels, level, thickness, ends, gaps > _BROKEN, straight, inner)
        )
    return lines


@kernel
def _count_along(columns: Pixels, shifts: Ints, counts: Ints) -> None:
    for slope in range(shifts.shape[0]):
        for x in range(shifts.shape[1]):
            shift = shifts[slope, x]
            for y in range(counts.shape[1]):
                counts[slope, y] += columns[x, np.uint64(y + shift)]


def _wander(strip: Pixels, level: float) -> float:
    """Return the median distance, in pixels, of the ink's middle from a straight line."""
    weights = (strip - level / 2).clip(1e-3, level / 2 + 1e-3)
    middles = np.arange(len(strip)) @ weights / weights.sum(axis=0)
    half = len(middles) // 2
    slope = _median(middles[half : 2 * half] - middles[:half]) / half if half else 0
    offsets = middles - slope * np.arange(len(middles))
    return _median(abs(offsets - _median(offsets)))


def _median(values: Array) -> float:
    """np.median takes ten times as long on so few."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[~(len(values) // 2)]) / 2


def _is_box(lines: list[RuledLine]) -> bool:
    """Say whether thin lines run along all four sides."""
    sides = [line.upright for line in lines if not line.inner and line.thickness < _BOX_SIDE]
    return sides.count(True) >= 2 and sides.count(False) >= 2


def _are_strokes(lines: list[RuledLine], ink: Ink) -> bool:
    """Say whether the lines belong to a digit that is cropped so tightly that they cross it all."""
    if max(line.depth for line in lines) < _DARK * ink.depth.max() or _is_box(lines):
        return False
    regions = Components(inked := _inked(ink.depth, 0, _STROKE_INK), ink.depth)
    if regions.area[main := regions.area.argmax()] < _SPAN * regions.area.sum():
        return False
    if all(line.inner and (line.upright or line.thickness > _THIN) for line in lines):
        return True
    inner = sum(line.inner for line in lines)
    rest = np.count_nonzero(_bare(ink.depth, ink.noise_floor, lines)[inked]) / regions.area.sum()
    if max(line.thickness for line in lines) > _THICK:
        return bool(inner or rest > _THICK_REST)
    tall = regions.height[main] > _SPAN * len(inked)
    return bool(tall and len(lines) <= min(inner + 1, 2) and rest > _THIN_REST)
