"""A whole layout in, the ink of its cells out: without paper, rules or the neighbours' strokes."""

import math
from itertools import groupby
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from eigendigits.arrays import Array, Bools, Floats, Pixels, to_pixels
from eigendigits.intake.morphology import close, grow, smooth
from eigendigits.intake.regions import label
from eigendigits.reading.blur import deconvolve, edge_width
from eigendigits.reading.cells import Cell, CellInk, with_lines
from eigendigits.reading.erase import erase_lines, erase_rules
from eigendigits.reading.layouts import FreeLine, Layout, cell_sizes, rectify

_LEAST_SIDE, _MOST_SIDE = 40, 72  # pixels; a cell's shorter side is brought between them
_LEAST_INSIDE = 4  # pixels between the rules of the narrowest cell
_LINES = 0.85  # of the depth of the paper's own lines, which is taken off all ink
_LINE_REACH = 5  # pixels, within which a rule among unruled writing is erased
_SHARP_PIXELS = 4  # smoothing alone makes an edge 3 wide
# Grey levels, on paper brought to white:
_DARKEST_GRAIN, _PEN = 70, 180
_NOISE_GAIN, _LEAST_NOISE = 3, 5  # the noise floor is so many times the grain, and this more
# Shares of a cell's shorter side:
_MARGIN = 0.3  # how far writing may reach into the next cell
_PEN_REACH = 0.27  # half the width of the widest blot
_RULE_REACH = 0.11  # how far from its place a rule's ink may lie
_SHARP = 0.08  # the widest edge of a stroke that is left as it is
_LEAST_HEIGHT = 0.2  # of a digit
_LEAST_DASH = 0.12  # the length of a hyphen, which in a box of its own may be a minus
_PAPER_RANK, _GRAIN_RANK = 40, 60  # percentiles of a cell's bare pixels
_DARK_RANK = 95  # and one of the cells' depths
_BLANK, _FAINT = 0.2, 0.33  # of the depth of the table's usual writing
_FAINT_OVER_NOISE = 1.3  # as a multiple of the noise floor
_STROKE, _POINT = 0.3, 0.4  # of the depth of a cell's own writing: the thresholds for each
_BLURRED_SHARE, _NEARLY_AS_BLURRED = 0.2, 0.75  # of the cells; of their usual blur
_CLEAR_SHARE = 0.15  # of a piece of ink: so much lies clear of the rules in the cell that owns it
_POINT_ASPECT, _DASH_ASPECT = 2.5, 1.8
# Divisors: of a side, for the pixels of a short stroke; of the lightest paper, for the darkest.
_DARKEST_PIXELS, _DEEPEST_SHADOW = 3, 3


class _Crop(NamedTuple):
    ink: Pixels
    soft: Pixels
    side: int
    depth: float
    grain: float


def cut(picture: Image.Image, layout: Layout) -> list[Cell | None]:
    """Return each cell's writing, row by row, and None for an empty cell.

    Ink is judged against the whole table: alone, an empty cell's grain would look like faint pen.
    """
    if isinstance(layout, FreeLine):
        return [Cell(picture, layout.line)]
    places = list(layout.places.values())
    sizes = np.array([cell_sizes(place.corners) for place in places])
    shortest = float(np.median(cell_sizes(layout.corners), axis=(0, 1)).min())
    side = round(min(max(shortest, _LEAST_SIDE), _MOST_SIDE))
    # A page's words are of any size, and each is scaled by its own.
    zooms = side / (np.full(len(places), shortest) if layout.phrases is None else sizes[:, 1])
    factor = max(round(1 / zooms.max()), 1)
    small = picture.reduce(factor) if factor > 1 else picture
    light = np.broadcast_to(layout.light, layout.shape)
    if light.mean() > 1 / 2:
        small, light = ImageOps.invert(small), ~light
    if layout.rules:
        rules = [rule._replace(points=(rule.points + 0.5) / factor - 0.5) for rule in layout.rules]
        small = Image.fromarray(erase_lines(np.asarray(small), rules, _LINE_REACH))
    inks = [
        _without_paper(small, at.corners / factor, size, side, light[at.row, at.column])
        for at, size in zip(places, sizes * zooms[:, None], strict=True)
    ]
    margin, band = round(_MARGIN * side), round(_RULE_REACH * side)
    for _, pairs in groupby(zip(places, inks, strict=True), lambda pair: pair[0].row):
        if layout.rules is None:
            erase_rules([ink for _, (ink, _) in pairs], margin, band, layout.side_share)
    crops = [_measured(ink - _LINES * layout.line_depth, is_bare, side) for ink, is_bare in inks]
    depths = np.array([crop.depth for crop in crops])
    floor = _noise_floor(float(np.median([crop.grain for crop in crops])))
    written = depths[depths > max(floor, _BLANK * float(np.percentile(depths, _DARK_RANK)))]
    usual = float(np.median(written)) if len(written) else floor
    least, faint = max(_BLANK * usual, floor), max(_FAINT * usual, _FAINT_OVER_NOISE * floor)
    # Noise is stronger in a dark corner, so a pale cell must stand out from its own grain too.
    inked = {
        n: c
        for n, c in enumerate(crops)
        if c.depth > max(least, min(_noise_floor(c.grain), usual / 2))
    }
    owned: list[CellInk | None] = [None] * math.prod(layout.shape)
    for (n, crop), width in zip(inked.items(), _blurs([*inked.values()], side), strict=True):
        row, column, _, corners = places[n]
        ink = _own_ink(crop, corners, floor / 2, width, crop.depth < faint)
        owned[row * layout.shape[1] + column] = ink
    return with_lines(owned)


def _noise_floor(grain: float) -> float:
    """Return the depth that bare paper does not reach."""
    return _NOISE_GAIN * grain + _LEAST_NOISE


def _blurs(crops: list[_Crop], side: int) -> list[float]:
    """Return the blur to undo in each cell. A part of a table may be in focus, and has none."""
    steepest = side // _DARKEST_PIXELS
    widths = np.array([edge_width(_inside(c.soft, side), c.depth, steepest) for c in crops])
    are_blurred = widths > max(_SHARP_PIXELS, _SHARP * side)
    if are_blurred.sum() <= _BLURRED_SHARE * len(crops):
        return [0] * len(crops)
    usual = float(np.median(widths[are_blurred]))
    return [usual if width > _NEARLY_AS_BLURRED * usual else 0 for width in widths]


def _without_paper(
    picture: Image.Image, corners: Floats, size: Floats, side: int, is_light: bool
) -> tuple[Floats, Bools]:
    """Return the ink of a cell and its margin, and which pixels clear of its rules have none."""
    margin, reach, band = (round(share * side) for share in (_MARGIN, _PEN_REACH, _RULE_REACH))
    width, height = (max(round(length), 2 * band + _LEAST_INSIDE) for length in size.tolist())
    grey = np.array(rectify(picture, corners, (width, height), margin))
    grey = ~grey if is_light else grey
    paper = close(grey, reach, reach)
    ink = (paper - grey) * (np.float32(255) / np.maximum(paper, paper.max() // _DEEPEST_SHADOW + 1))
    inside = _inside(ink, side)
    is_bare = inside <= max(_DARKEST_GRAIN, inside.min())  # a bold digit may fill its box
    levels = np.sort(inside[is_bare])
    return (ink - levels[len(levels) * _PAPER_RANK // 100]).clip(0), is_bare


def _measured(ink: Floats, is_bare: Bools, side: int) -> _Crop:
    soft = smooth(pixels := to_pixels(ink))
    bare = np.sort((inside := _inside(soft, side))[is_bare])
    grain = float(bare[len(bare) * _GRAIN_RANK // 100])
    return _Crop(pixels, soft, side, float(_darkest(inside, side)), grain)


def _inside(ink: Array, side: int) -> Array:
    """Return the part of a cell that is clear of its rules."""
    inset = round(_MARGIN * side) + round(_RULE_REACH * side)
    return ink[inset:-inset, inset:-inset]


def _darkest(ink: Array, side: int) -> Array:
    """Return the level that a short stroke reaches, and a speck does not."""
    return np.asarray(np.sort(ink, axis=None)[-side // _DARKEST_PIXELS :][0])


def _own_ink(
    crop: _Crop, corners: Floats, floor: float, edge: float, is_faint: bool
) -> CellInk | None:
    """Keep the pieces that lie mostly in the cell, and its own part of those that two share."""
    margin, band = round(_MARGIN * crop.side), round(_RULE_REACH * crop.side)
    numbers, table = label(crop.soft > max(_STROKE * crop.depth, floor), crop.soft, 1)

    def area_within(inset: int) -> Floats:
        inside = numbers[inset:-inset, inset:-inset]
        shares: Floats = np.bincount(inside.ravel(), minlength=table.shape[1] + 1)[1:] / table[4]
        return shares

    share, clear = area_within(margin), area_within(margin + band)
    top, bottom, left, right = table[:4]
    is_clipped = (top == 0) | (left == 0) | (bottom == len(numbers)) | (right == numbers.shape[1])
    deep = area_within(margin + 2 * band) * table[4] > crop.side / 2
    is_own = (clear > _CLEAR_SHARE) & (share > 1 / 2) & ~is_clipped
    is_point = (area_within(margin - band // 2) > 1 / 2) & _are_points(crop, numbers, table)
    owned = np.append(False, is_own | is_point)
    shared = np.append(False, is_clipped & deep)
    mask = owned[numbers]
    inside = np.s_[margin:-margin, margin:-margin]
    mask[inside] |= shared[numbers[inside]]
    top, bottom, left, right = label(mask, crop.soft, 1)[1][:4]
    is_dash = right - left >= np.maximum(_LEAST_DASH * crop.side, _DASH_ASPECT * (bottom - top))
    is_dash &= abs(top + bottom - len(mask)) < crop.side / 2
    if not np.any(is_dash | (np.maximum(bottom - top, right - left) >= _LEAST_HEIGHT * crop.side)):
        return None
    pieces = np.column_stack([left + 0.5, top + 0.5, right - 0.5, bottom - 0.5])
    strokes = deconvolve(crop.ink, crop.depth, edge) if edge else crop.ink / crop.depth
    strokes *= grow(mask, 2, 2)
    ink = to_pixels(strokes * (_PEN / _darkest(strokes, crop.side).clip(1)))
    return CellInk(ink, pieces, corners, margin, is_faint)


def _are_points(crop: _Crop, numbers: Array, table: Array) -> Bools:
    """Say which pieces may be decimal points, which often sit on a rule.

    What is left of a rule is faint, long, or where two rules cross.
    """
    top, bottom, left, right = table[:4]
    sides = np.sort([bottom - top, right - left], axis=0)
    is_dot = (sides[1] < _LEAST_HEIGHT * crop.side) & (sides[1] <= _POINT_ASPECT * sides[0])
    dark = np.bincount(numbers[crop.soft > _POINT * crop.depth], minlength=len(top) + 1)[1:]
    height, width = numbers.shape
    inset = (_MARGIN + 2 * _RULE_REACH) * crop.side
    inward = np.maximum(np.minimum(top, height - bottom), np.minimum(left, width - right))
    return np.asarray(is_dot & (dark > 1) & (inward > inset))
