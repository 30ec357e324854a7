"""Finds writing on a card, tile or button, which itself looks like ink on its ground."""

import numpy as np
from PIL import Image

from eigendigits.arrays import Bools
from eigendigits.intake.grouping import CharacterInk
from eigendigits.intake.morphology import grow
from eigendigits.intake.regions import holes

_TURNS = np.radians(np.arange(0, 180, 2))
_DIRECTIONS = np.array([np.cos(_TURNS), np.sin(_TURNS)])
_SMALLEST = 24  # pixels across that leave room for writing
_SOLID, _LEAST_FACE = 0.4, 0.6  # of its box, and of its outline, that a written-on panel covers
_RIM = 30  # the fraction of a panel that its edge blurs
_REGULAR = 0.92  # the share of a true rectangle or disc that it fills


def panel_face(picture: Image.Image, found: CharacterInk, factor: int) -> Image.Image | None:
    """If what was found is a solid rectangle or disc, return it, its colour continued outwards.

    It was found in the picture shrunk by `factor`.
    """
    inked = found.strokes > _SOLID
    square = min(inked.shape) >= max(_SMALLEST, max(inked.shape) / 2)
    if not square or np.count_nonzero(inked) < _SOLID * inked.size:
        return None
    filled = inked | holes(inked)[0]
    if inked.sum() < _LEAST_FACE * filled.sum() or not _is_rectangle_or_disc(filled):
        return None
    y, x = found.box
    face = picture.crop((x.start * factor, y.start * factor, x.stop * factor, y.stop * factor))
    rim = max(inked.shape) // _RIM + 2
    outside = grow(np.pad(~filled, 1, constant_values=True), rim, rim)[1:-1, 1:-1]
    colour = np.median(np.atleast_3d(np.asarray(face.resize(inked.shape[::-1])))[inked], axis=0)
    face.paste(tuple(colour.astype(int).tolist()), Image.fromarray(outside).resize(face.size))
    return face if face.size != picture.size else None


def _is_rectangle_or_disc(shape: Bools) -> bool:
    """Measure its breadth in every direction: a disc's is constant, a rectangle fills two."""
    rows = shape[y := np.flatnonzero(shape.any(axis=1))]
    y, x = np.tile(y, 2), np.append(rows.argmax(1), shape.shape[1] - 1 - rows[:, ::-1].argmax(1))
    breadths = np.ptp(np.column_stack([y, x]) @ _DIRECTIONS, axis=0) + 1
    least_box = (breadths * np.roll(breadths, len(_TURNS) // 2)).min()
    return bool(shape.sum() > _REGULAR * min(least_box, np.pi / 4 * breadths.max() ** 2))
