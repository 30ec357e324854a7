"""Brings a picture of one written character to MNIST's form."""

from enum import IntEnum

import numpy as np
from PIL import Image, ImageFilter

from eigendigits.arrays import Pixels, Size
from eigendigits.intake.files import opaque
from eigendigits.intake.framing import frame
from eigendigits.intake.marks import Box, Character, find_character
from eigendigits.intake.panels import panel_face
from eigendigits.intake.paper import lift_ink
from eigendigits.intake.ready import made_ready
from eigendigits.intake.rules import erase_rules
from eigendigits.intake.shapes import is_character, is_dot

WORKING_SIDE = 1000
"""The longer side past which more pixels do not help."""
_VIEW = 256  # the most pixels across that are searched at once


class Finding(IntEnum):
    WRITING = 0
    BLANK = 1
    ODD = 2
    """Plainly not one character: several, or noise, a dash, a dense scribble, a solid object."""


def read_ink(pixels: Pixels, size: Size) -> tuple[Pixels, Finding]:
    """Return the character in grey, RGB or RGBA pixels as light ink on black, and a finding."""
    picture = opaque(Image.fromarray(pixels))
    if pixels.shape[:2] == size:
        made, ready = made_ready(np.asarray(picture.convert("L"))[None])
        if ready[0]:
            return made[0], Finding.WRITING
    character = _search(picture)
    if character is None or max(character.strokes.shape) < 5:
        return np.zeros(size, np.uint8), Finding.BLANK
    plausible = character.alone and is_character(character.strokes)
    return frame(character.strokes, size), Finding.WRITING if plausible else Finding.ODD


def _search(picture: Image.Image) -> Character | None:
    """Look at the whole picture coarsely, then closer if the character is small in it."""
    factor = -(-max(picture.size) // _VIEW)
    view = picture.reduce(factor) if factor > 1 else picture
    if max(view.size) > 64 and factor < 3:  # joins the grains of chalk and pencil, and fades dust
        view = view.filter(ImageFilter.GaussianBlur(max(view.size) / 300))
    character = find_character(erase_rules(lift_ink(view)))
    if character is None:
        return None
    if character.cut and max(view.size) > 64:
        character = _out_of_shadow(view, character)
    if (face := panel_face(picture, character, factor)) and face.size != picture.size:
        return _search(face)
    if max(character.strokes.shape) < max(view.size) / 6:
        if factor > 1 and (closer := _search(_around(picture, character.box, factor))):
            character = closer._replace(alone=closer.alone and character.alone)
        if max(character.strokes.shape) < 10 or is_dot(character.strokes):
            return None
    return None if character.spurious else character


def _out_of_shadow(view: Image.Image, cut: Character) -> Character:
    """A mark that runs far out of the picture may be a character and the shadow across it."""
    snug = find_character(erase_rules(lift_ink(view, snug=True)))
    if snug is None or snug.cut or snug.spurious or not is_character(snug.strokes):
        return cut
    return snug if 0.02 < snug.strokes.size / cut.strokes.size < 0.7 else cut


def _around(picture: Image.Image, box: Box, factor: int) -> Image.Image:
    rows, columns = box
    margin = max(rows.stop - rows.start, columns.stop - columns.start, 8)
    left, top = (max((side.start - margin) * factor, 0) for side in (columns, rows))
    right = min((columns.stop + margin) * factor, picture.width)
    return picture.crop((left, top, right, min((rows.stop + margin) * factor, picture.height)))
