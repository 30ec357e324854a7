"""Groups the components that make up the character, and leaves specks and clutter out."""

from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Bools, Floats
from eigendigits.intake.background import Ink
from eigendigits.intake.components import Components, Segmentation, Slices
from eigendigits.intake.morphology import dilate, grow

_PEN_WEIGHT, _PEN_SHARPNESS = 0.12, 0.4  # the same pen's least, by length and by area, of main's
_ROOM = 0.1  # of the picture; what comes from outside to writing with such a margin is a thumb
_OWN_GAP, _OWN_SHARPNESS = 0.12, 0.6  # unless it is this near, and as sharp as a stroke
_BUTTON_FILL, _BUTTON_ASPECT = 0.8, 1.5  # a solid bar under the writing is a button of a program
# Lengths and gaps, in sizes of the character so far.
_SPECK, _SPECK_GAP, _STROKE_GAP = 0.15, 0.06, 0.25
_DUSTY = 8  # with so many stray specks, none is taken for a piece of a stroke
_MOST_ROUNDS = 8  # of joining, each of which bridges one gap
_PAPER_LEVEL, _FULL_LEVEL = 0.15, 0.9  # the depths that become 0 and 1, as shares of the pen's
_FADE = 16  # a pen is steady over this fraction of the character


class CharacterInk(NamedTuple):
    members: Bools
    """Which components it has."""
    box: Slices
    strokes: Floats
    """Their ink in the box, 0..1."""


def group(ink: Ink, writing: Segmentation) -> CharacterInk:
    """Gather what is near the main component and written with the same pen."""
    components, main, _, pen, _ = writing
    members = np.ones(1, bool) if len(components) == 1 else _members(components, main)
    depth = ink.depth[box := components.box(members)]
    if len(components) > 1:
        depth = depth * grow(components.mask(members, box), 1, 1)
    # Scaled by the pen's depth nearby, a stroke keeps its weight where it fades.
    reach = max(depth.shape) // _FADE + 1
    nearby = dilate(depth, reach, reach).astype(np.float32).clip(pen / 2, pen)
    strokes = (depth / nearby - _PAPER_LEVEL) * (1 / (_FULL_LEVEL - _PAPER_LEVEL))
    return CharacterInk(members, box, strokes.clip(0, 1))


def same_pen(regions: Components, main: int) -> Bools:
    """Say which components are about as heavy and as sharp as the main one."""
    weight, sharpness = regions.weight / regions.length, regions.weight / regions.area
    heavy: Bools = weight > _PEN_WEIGHT * weight[main]
    heavy &= sharpness > _PEN_SHARPNESS * sharpness[main]
    return heavy & ~regions.underlines


def _run_off(regions: Components, main: int) -> Bools:
    """Say which may be the character's own strokes, though they leave the picture."""
    sharpness, size = regions.weight / regions.area, regions.length[main]
    is_close = regions.near(np.arange(len(regions)) == main, _OWN_GAP * size)
    is_sharp: Bools = sharpness > _OWN_SHARPNESS * sharpness[main]
    return np.asarray(is_close & is_sharp & (regions.length < 2 * size))


def _members(regions: Components, main: int) -> Bools:
    """Add the strokes that are near, and on clean paper the specks that all but touch."""
    members: Bools = np.arange(len(regions)) == main
    written = same_pen(regions, main)
    if regions.length.max() > regions.length[main]:
        written &= ~regions.around(main)
    (rows, columns), (height, width) = regions.box(main), regions.map.shape
    margin = min(rows.start, columns.start, height - rows.stop, width - columns.stop)
    if margin > _ROOM * min(height, width) and regions.cut.any():
        written &= ~regions.cut | _run_off(regions, main)
    filled = regions.area > _BUTTON_FILL * regions.height * regions.width
    written &= ~(
        filled & (regions.top > rows.stop) & (regions.width > _BUTTON_ASPECT * regions.height)
    )
    for _ in range(_MOST_ROUNDS):
        size = max(side.stop - side.start for side in regions.box(members))
        speck, near = regions.length < _SPECK * size, regions.near(members, _STROKE_GAP * size)
        joining = near & ~speck & ~members & written
        if (speck & near & ~members).any() and np.count_nonzero(speck & ~near) < _DUSTY:
            joining |= speck & ~members & regions.near(members, _SPECK_GAP * size)
        members |= joining
        if members.all() or not joining.any():
            break
    return members
