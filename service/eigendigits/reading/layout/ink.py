"""Takes the paper and the rules out of each cell, and keeps the writing that belongs to it."""

from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from eigendigits.arrays import Array, Bools, Floats, Pixels, to_pixels
from eigendigits.intake.morphology import close, dilate, grow
from eigendigits.intake.regions import label
from eigendigits.reading.layout.blur import deconvolve, edge_width
from eigendigits.reading.layout.cells import Layout, cell_sizes, locate, rectify
from eigendigits.reading.layout.rules import smooth
from eigendigits.reading.lines import Line

_LEAST_SIDE, _MOST_SIDE = 40, 72  # pixels; a cell's shorter side is brought between them
_SHARP_PIXELS = 4  # smoothing alone makes an edge 3 wide
_HEADROOM = 1.15  # the recogniser errs more on digits that are too large than too small
_DARKEST_GRAIN = 70  # of 255, on paper brought to white
# Shares of that side:
_MARGIN = 0.3  # how far writing may reach into the next cell
_PEN_REACH = 0.27  # half the width of the widest blot
_RULE_REACH = 0.11  # how far from its place a rule's ink may lie
_SHARP = 0.08  # the widest edge of a stroke that is left as it is
_LEAST_HEIGHT = 0.2  # of a digit
# Shares of the depth of the table's usual writing:
_BLANK, _FAINT, _POINT = 0.2, 0.33, 0.4


class Writing(NamedTuple):
    """What is written in a cell, cut out square."""

    ink: Pixels
    pieces: Floats
    """Left, top, right and bottom of each connected piece."""
    corners: Floats
    margin: int
    is_faint: bool
    """Whether it may as well be a smudge, or show through from the back."""

    def turned(self, quarters: int) -> Self:
        ink, pieces = self.ink, self.pieces
        for _ in range(quarters):
            left, top, right, bottom = pieces.T
            pieces = np.column_stack([top, ink.shape[1] - right, bottom, ink.shape[1] - left])
            ink = np.rot90(ink)
        return self._replace(ink=ink, pieces=pieces, corners=np.roll(self.corners, -quarters, 0))

    @property
    def picture(self) -> Image.Image:
        return Image.fromarray(~self.ink)

    @property
    def height(self) -> float:
        return float((self.pieces[:, 3] - self.pieces[:, 1]).max())

    def line(self, usual_height: float) -> Line:
        """Return the line through its digits. A lone mark is seen as if among usual digits."""
        left, top, right, bottom = self.pieces.T
        sides = np.maximum(bottom - top, right - left)
        left, top, right, bottom = self.pieces[sides > self.height / 3].T
        # A digit may be in pieces, as a 5 whose top stands free is.
        stacked = (left < right[:, None]) & (right > left[:, None])
        top, bottom = np.where(stacked, top, np.inf).min(1), np.where(stacked, bottom, 0).max(1)
        ends, heights = np.array([left.min(), right.max()]), bottom - top
        if heights.max() < 0.45 * usual_height:
            return Line(ends, np.full(2, len(self.ink) / 2), usual_height, light=False)
        tall = heights > 0.6 * heights.max()
        x, y = (left + right)[tall] / 2, (top + bottom)[tall] / 2
        height, along = 0.7 * heights[tall].mean() + 0.3 * heights.max(), x - x.mean()
        slope = along @ y / (along @ along + 2 * height**2)
        return Line(
            ends, y.mean() + slope * (ends - x.mean()), _HEADROOM * float(height), light=False
        )

    def in_picture(self, boxes: Floats) -> Floats:
        """Return boxes in this cut as boxes in the picture."""
        inside = np.array(self.ink.shape[::-1]) - 2 * self.margin
        points = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        located = locate(self.corners, (points - self.margin) / inside)
        return np.hstack([located.min(axis=1), located.max(axis=1)])


class _Cut(NamedTuple):
    ink: Pixels
    soft: Pixels
    side: int
    depth: float
    grain: float


def cut_writing(picture: Image.Image, layout: Layout) -> list[Writing | None]:
    """Return each cell's writing, row by row, and None for an empty cell.

    Ink is judged against the whole table: alone, an empty cell's grain would look like faint pen.
    """
    corners = layout.corners.reshape(-1, 4, 2)
    sizes = cell_sizes(corners)
    shortest = float(np.median(sizes, axis=0).min())
    side = round(min(max(shortest, _LEAST_SIDE), _MOST_SIDE))
    factor = max(round(shortest / side), 1)
    small = picture.reduce(factor) if factor > 1 else picture
    cuts = [
        _cut(small, quad / factor, size * side / shortest, side, layout.teeth)
        for quad, size in zip(corners, sizes, strict=True)
    ]
    depths = np.array([cut.depth for cut in cuts])
    floor = _floor(float(np.median([cut.grain for cut in cuts])))
    written = depths[depths > max(floor, _BLANK * float(np.quantile(depths, 0.95)))]
    usual = float(np.median(written)) if len(written) else floor
    least, faint = max(_BLANK * usual, floor), max(_FAINT * usual, 1.3 * floor)
    # Noise is stronger in a dark corner, so a pale cell must stand out from its own grain too.
    inked = {
        n: c for n, c in enumerate(cuts) if c.depth > max(least, min(_floor(c.grain), usual / 2))
    }
    writings: list[Writing | None] = [None] * len(cuts)
    for (n, cut), blur in zip(inked.items(), _blurs([*inked.values()], side), strict=True):
        writings[n] = _writing(cut, corners[n], floor / 2, blur, cut.depth < faint)
    return writings


def _floor(grain: float) -> float:
    """Return the depth that bare paper does not reach."""
    return 3 * grain + 5


def _blurs(cuts: list[_Cut], side: int) -> list[float]:
    """Return the blur to undo in each cell. A part of a table may be in focus, and has none."""
    inset = round(_MARGIN * side) + round(_RULE_REACH * side)
    insides = (cut.soft[inset:-inset, inset:-inset] for cut in cuts)
    widths = np.array(
        [edge_width(i, c.depth, side // 3) for i, c in zip(insides, cuts, strict=True)]
    )
    are_blurred = widths > max(_SHARP_PIXELS, _SHARP * side)
    if are_blurred.sum() <= len(cuts) / 5:
        return [0] * len(cuts)
    usual = float(np.median(widths[are_blurred]))
    return [usual if width > 0.75 * usual else 0 for width in widths]


def _cut(picture: Image.Image, corners: Floats, size: Floats, side: int, teeth: float) -> _Cut:
    margin, reach, band = (round(share * side) for share in (_MARGIN, _PEN_REACH, _RULE_REACH))
    width, height = (max(round(length), 2 * band + 4) for length in size.tolist())
    grey = np.array(rectify(picture, corners, (width, height), margin))
    paper = close(grey, reach, reach)
    ink = (paper - grey) * (np.float32(255) / np.maximum(paper, paper.max() // 3 + 1))
    inside = np.s_[margin + band : -margin - band, margin + band : -margin - band]
    is_bare = ink[inside] <= max(_DARKEST_GRAIN, ink[inside].min())  # a bold digit may fill its box
    levels = np.sort(ink[inside][is_bare])
    ink = (ink - levels[len(levels) * 2 // 5]).clip(0)
    for place in margin, margin + height:
        _erase_rule(ink, place, band, slice(margin, -margin))
    for place in margin, margin + width:
        _erase_rule(ink.T, place, band, slice(margin + int((1 - teeth) * height), -margin))
    soft = smooth(pixels := to_pixels(ink))
    levels, bare = np.sort(soft[inside], axis=None), np.sort(soft[inside][is_bare])
    return _Cut(pixels, soft, side, float(levels[-side // 3]), float(bare[len(bare) * 3 // 5]))


def _erase_rule(ink: Floats, place: int, reach: int, ruled: slice) -> None:
    """Subtract what most columns have near a row, but not where a stroke goes through."""
    band = ink[place - reach - 1 : place + reach + 2]
    along = np.sort(band[:, ruled], axis=1)
    profile = along[:, along.shape[1] * 7 // 10].copy()
    profile[1:-1] = np.maximum(profile[1:-1], 0.7 * np.maximum(profile[:-2], profile[2:]))
    # A digit may lie along most of a box's side, but a rule has all of it, give or take a gap.
    unbroken = np.sort(close(dilate(to_pixels(band), 1, 0), 0, reach)[:, ruled], axis=1)
    profile = np.minimum(profile, 1.2 * unbroken[:, unbroken.shape[1] // 6])
    rest = (band - 1.25 * profile[:, None]).clip(0)
    thickness = int((profile > profile.max() / 3).sum())
    bridged = close(dilate(rest.astype(np.uint8), 0, 1), thickness // 2 + 1, 0)
    band[:] = np.minimum(band, bridged)


def _writing(
    cut: _Cut, corners: Floats, floor: float, blur: float, is_faint: bool
) -> Writing | None:
    """Keep the pieces that lie mostly in the cell, and its own part of those that two share."""
    margin, band = round(_MARGIN * cut.side), round(_RULE_REACH * cut.side)
    numbers, table = label(cut.soft > max(0.3 * cut.depth, floor), cut.soft, 1)

    def area_within(inset: int) -> Floats:
        inside = numbers[inset:-inset, inset:-inset]
        shares: Floats = np.bincount(inside.ravel(), minlength=table.shape[1] + 1)[1:] / table[4]
        return shares

    share, clear = area_within(margin), area_within(margin + band)
    top, bottom, left, right = table[:4]
    is_cut = (top == 0) | (left == 0) | (bottom == len(numbers)) | (right == numbers.shape[1])
    deep = area_within(margin + 2 * band) * table[4] > cut.side / 2
    is_own = (clear > 0.15) & (share > 0.5) & ~is_cut
    is_point = (area_within(margin - band // 2) > 0.5) & _are_points(cut, numbers, table)
    owned = np.append(False, is_own | is_point)
    shared = np.append(False, is_cut & deep)
    mask = owned[numbers]
    inside = np.s_[margin:-margin, margin:-margin]
    mask[inside] |= shared[numbers[inside]]
    top, bottom, left, right = label(mask, cut.soft, 1)[1][:4]
    if np.maximum(bottom - top, right - left).max(initial=0) < _LEAST_HEIGHT * cut.side:
        return None
    pieces = np.column_stack([left + 0.5, top + 0.5, right - 0.5, bottom - 0.5])
    strokes = deconvolve(cut.ink, cut.depth, blur) if blur else cut.ink / cut.depth
    strokes *= grow(mask, 2, 2)
    ink = to_pixels(strokes * (180 / np.sort(strokes, axis=None)[-cut.side // 3].clip(1)))
    return Writing(ink, pieces, corners, margin, is_faint)


def _are_points(cut: _Cut, numbers: Array, table: Array) -> Bools:
    """Say which pieces may be decimal points, which often sit on a rule.

    What is left of a rule is faint, long, or where two rules cross.
    """
    top, bottom, left, right = table[:4]
    sides = np.sort([bottom - top, right - left], axis=0)
    is_dot = (sides[1] < _LEAST_HEIGHT * cut.side) & (sides[1] <= 2.5 * sides[0])
    dark = np.bincount(numbers[cut.soft > _POINT * cut.depth], minlength=len(top) + 1)[1:]
    height, width = numbers.shape
    inset = (_MARGIN + 2 * _RULE_REACH) * cut.side
    inward = np.maximum(np.minimum(top, height - bottom), np.minimum(left, width - right))
    return np.asarray(is_dot & (dark > 1) & (inward > inset))


def usual_height(writings: list[Writing | None]) -> float:
    heights = [writing.height for writing in writings if writing and not writing.is_faint]
    return float(np.median(heights)) if heights else _LEAST_SIDE / 2
