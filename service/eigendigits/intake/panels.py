"""Finds writing on a card, tile or button, which is itself a mark on a ground of another shade."""

import numpy as np
from PIL import Image

from eigendigits.arrays import Bools
from eigendigits.intake.marks import Character
from eigendigits.intake.morphology import grow
from eigendigits.intake.regions import holes

_TURNS = np.radians(np.arange(0, 180, 2))


def panel_face(picture: Image.Image, mark: Character, factor: int) -> Image.Image | None:
    """If a mark is a solid rectangle or disc, return it alone, its colour continued to the border.

    The mark was found in the picture shrunk by `factor`.
    """
    inked = mark.strokes > 0.4
    if min(inked.shape) < max(24, 0.5 * max(inked.shape)) or inked.mean() < 0.4:
        return None
    filled = inked | holes(inked)[0]
    if inked.sum() < 0.6 * filled.sum() or not _is_rectangle_or_disc(filled):
        return None
    rows, columns = mark.box
    left, top, right, bottom = columns.start, rows.start, columns.stop, rows.stop
    face = picture.crop((left * factor, top * factor, right * factor, bottom * factor))
    rim = max(inked.shape) // 30 + 2
    outside = grow(np.pad(~filled, 1, constant_values=True), rim, rim)[1:-1, 1:-1]
    colour = np.median(np.atleast_3d(np.asarray(face.resize(inked.shape[::-1])))[inked], axis=0)
    face.paste(tuple(colour.astype(int).tolist()), Image.fromarray(outside).resize(face.size))
    return face


def _is_rectangle_or_disc(shape: Bools) -> bool:
    """Measure its breadth in every direction: a disc's is constant, a rectangle fills two."""
    y, x = np.nonzero(shape & grow(np.pad(~shape, 1, constant_values=True), 1, 1)[1:-1, 1:-1])
    breadths = np.ptp(np.outer(np.cos(_TURNS), y) + np.outer(np.sin(_TURNS), x), axis=1) + 1
    least_box = (breadths * np.roll(breadths, len(_TURNS) // 2)).min()
    return bool(shape.sum() > 0.92 * min(least_box, np.pi / 4 * breadths.max() ** 2))
