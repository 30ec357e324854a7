"""Turns a picture of one written character into a model-ready image, stage by stage."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigendigits.arrays import Floats, Pixels, Size
from eigendigits.intake.background import SMALL_VIEW, Ink, separate_ink
from eigendigits.intake.components import Segmentation, Slices, find_components
from eigendigits.intake.files import as_image, is_transparent, opaque
from eigendigits.intake.focus import refocus
from eigendigits.intake.framing import frame
from eigendigits.intake.grouping import CharacterInk, group
from eigendigits.intake.judging import (
    has_sign,
    is_alone,
    is_blemish,
    is_character,
    is_dot,
    is_noise,
    is_smudge,
    is_surround,
)
from eigendigits.intake.margins import with_paper
from eigendigits.intake.panels import panel_face
from eigendigits.intake.ready import made_ready
from eigendigits.intake.ruled_lines import RuledLines, erase_lines, find_lines

WORKING_SIDE = 1000
"""The longer side past which more pixels do not help."""
_VIEW = 256  # the most pixels across that are searched at once
_SMALL, _LEGIBLE = 1 / 6, 10  # of the view, writing worth a closer look; its least size, in pixels
_SHADED = 0.02, 0.7  # the share of a shadow's box that a character under it has
_FEW_LEVELS = 32  # five bits
_MOST_LOOKS = 4  # the picture, a card on it, and two closer ones


class Finding(IntEnum):
    WRITING = 0
    BLANK = 1
    ODD = 2
    """Plainly not one character: several, a sign, noise, a dense scribble, a solid object."""
    FAINT = 3
    """Perhaps a character, and perhaps a stain."""


class View(NamedTuple):
    """What each stage found in one view."""

    ruling: RuledLines
    ink: Ink
    """Without the lines."""
    writing: Segmentation | None
    character: CharacterInk | None
    blurred: bool


def scan(picture: Image.Image, factor: int = 1, snug: bool = False) -> View:
    """Run the stages from an opaque picture, shrunk by `factor`, to its character's strokes."""
    ink = separate_ink(picture, factor, snug)
    ruling = find_lines(ink)
    ink = erase_lines(ink, ruling)
    writing = None if is_noise(ink) else find_components(ink)
    if writing and is_surround(ink, writing):
        within = find_components(enclosed := ink._replace(depth=ink.enclosed))
        if within and not (within.intrudes() or is_smudge(within)):
            ink, writing = enclosed, within
    sharp = writing and refocus(ink, writing)
    if sharp and (again := find_components(sharp)):
        ink, writing = sharp, again
    return View(ruling, ink, writing, writing and group(ink, writing), blurred=bool(sharp))


def read_ink(pixels: Pixels | Image.Image, size: Size) -> tuple[Pixels, Finding]:
    """Return the character in grey, RGB or RGBA pixels as light ink on black, and a finding."""
    picture = as_image(pixels)
    if is_transparent(picture):
        picture = opaque(picture)
    # A mask of 0 and 1, or few bits in a wider file. Stretched, a dark photo is only noise.
    if stretched := _stretched(picture):
        image, finding = _read(stretched, size)
        if finding == Finding.WRITING:
            return image, finding
    return _read(picture, size)


def _stretched(picture: Image.Image) -> Image.Image | None:
    """Spread the levels of a picture that uses only the lowest few."""
    corner = picture.getpixel((0, 0)) or 0
    if (max(corner) if isinstance(corner, tuple) else corner) >= _FEW_LEVELS:
        return None
    if picture.width * picture.height > _VIEW**2:  # a sample rules out most ink on black
        sample = picture.resize((SMALL_VIEW, SMALL_VIEW), Image.Resampling.NEAREST)
        if np.asarray(sample).max() >= _FEW_LEVELS:
            return None
    levels = np.asarray(picture)
    top = int(levels.max())
    return Image.fromarray(levels * (255 // top)) if 0 < top < _FEW_LEVELS else None


def _read(picture: Image.Image, size: Size) -> tuple[Pixels, Finding]:
    if picture.size[::-1] == size:
        made, ready = made_ready(np.asarray(picture.convert("L"))[None])
        if ready[0]:
            return made[0], Finding.WRITING
    widened = with_paper(picture)
    strokes, finding = _zoom(widened or picture)
    if widened and finding != Finding.WRITING:
        strokes, finding = _zoom(picture)
    return np.zeros(size, np.uint8) if strokes is None else frame(strokes, size), finding


def _zoom(picture: Image.Image) -> tuple[Floats | None, Finding]:
    """Scan ever closer. Return the character's strokes, if any, and what they are."""
    strokes, alone, small, soft, faint = None, True, False, False, False
    for _ in range(_MOST_LOOKS):
        factor = -(-max(picture.size) // _VIEW)
        _, ink, writing, character, blurred = _scan_past_shadows(picture, factor)
        if not (writing and character):
            if is_noise(ink):
                return (ink.depth / np.float32(ink.depth.max())), Finding.ODD
            break
        # A narrow picture is searched with paper added at its sides.
        (rows, columns), added = character.box, (ink.depth.shape[1] - picture.width // factor) // 2
        box = rows, slice(columns.start - added, columns.stop - added)
        if face := panel_face(picture, character._replace(box=box), factor):
            picture = face
            continue
        if not is_blemish(ink, writing):
            strokes, soft, faint = character.strokes, blurred, is_smudge(writing)
            alone = alone and is_alone(writing, character) and not has_sign(ink, writing, character)
        close_enough = max(character.strokes.shape) >= _SMALL * max(ink.depth.shape)
        small |= not close_enough
        if close_enough or factor == 1:
            break
        picture = _around(picture, box, factor)
    if strokes is None or (small and (max(strokes.shape) < _LEGIBLE or is_dot(strokes))):
        return None, Finding.BLANK
    if not is_character(strokes, soft):
        return (None, Finding.BLANK) if faint else (strokes, Finding.ODD)
    if not alone:
        return strokes, Finding.ODD
    return strokes, Finding.FAINT if faint else Finding.WRITING


def _scan_past_shadows(picture: Image.Image, factor: int) -> View:
    """Ink that runs far out of the picture may be a character and the shadow across it."""
    first = scan(picture, factor)
    if not (first.character and max(picture.size) > SMALL_VIEW and _is_cut(first)):
        return first
    _, ink, writing, character, _ = snug = scan(picture, factor, snug=True)
    if not (writing and character) or _is_cut(snug) or is_blemish(ink, writing):
        return first
    share = character.strokes.size / first.character.strokes.size
    return snug if _SHADED[0] < share < _SHADED[1] and is_character(character.strokes) else first


def _is_cut(found: View) -> bool:
    _, _, writing, character, _ = found
    return bool(writing and character and writing.components.cut[character.members].any())


def _around(picture: Image.Image, box: Slices, factor: int) -> Image.Image:
    rows, columns = box
    margin = max(rows.stop - rows.start, columns.stop - columns.start, _LEGIBLE)
    left, top = (max((side.start - margin) * factor, 0) for side in (columns, rows))
    left = min(left, picture.width - 1)
    right = min(max((columns.stop + margin) * factor, left + 1), picture.width)
    return picture.crop((left, top, right, min((rows.stop + margin) * factor, picture.height)))
