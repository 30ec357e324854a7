"""Tells apart two pages of a form that look alike, by the few spots in which they differ."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from eigendigits.arrays import Floats, Pixels
from eigendigits.intake.morphology import blur, grow
from eigendigits.intake.regions import label
from eigendigits.reading.forms.template import PEN_REACH, Template
from eigendigits.reading.forms.warp import Warp, Window, ink_of
from eigendigits.reading.forms.zone import INK

_ZOOM, _BLUR = 2, 1.2
_CONTEXT, _REACH = 8, 14  # of the form's pixels: round a spot; and within which it is sought
_MOST_SPOTS = 30
_FOUND = 0.8  # the correlation from which a spot is there, on one side or the other
_NOISE = 0.02  # what even a perfect match lacks of a correlation of 1


class Spot(NamedTuple):
    box: Floats
    ours: Floats
    theirs: Floats


def spots(template: Template, twin: Template, warp: Warp, fields: Floats) -> list[Spot]:
    """`warp` leads from a page to its twin's picture. `fields` are boxes that may hold writing."""
    ours, theirs = (template.picture, template.warp), (twin.picture, warp)
    difference = abs(_ink(*ours, template.zoomed(_ZOOM)) - _ink(*theirs, template.zoomed(_ZOOM)))
    for left, top, right, bottom in (_ZOOM * fields).clip(0).astype(int).tolist():
        difference[top:bottom, left:right] = 0
    differs: Pixels = (difference > INK).view(np.uint8)
    table = label(grow(differs > 0, _CONTEXT, _CONTEXT), differs, 1)[1]
    boxes = table[[2, 0, 3, 1]].T[np.argsort(-table[5])[:_MOST_SPOTS]] / _ZOOM
    windows = (Window.around(box, _CONTEXT, _ZOOM) for box in boxes)
    return [
        Spot(box, _ink(*ours, w), _ink(*theirs, w)) for box, w in zip(boxes, windows, strict=True)
    ]


def evidence(picture: Image.Image, warp: Warp, sigma: float, spots: list[Spot]) -> float:
    """Return how much better a page matches our side of the spots, as a sum of log ratios."""
    total = 0.0
    for box, *both in spots:
        seen = _ink(picture, warp, Window.around(box, _CONTEXT + _REACH, _ZOOM))
        ours, theirs = (
            cv2.matchTemplate(seen, blur(each, _ZOOM * sigma), cv2.TM_CCOEFF_NORMED).max()
            for each in both
        )
        if max(ours, theirs) > _FOUND:
            total += float(np.log((1 + _NOISE - theirs) / (1 + _NOISE - ours)))
    return total


def _ink(picture: Image.Image, warp: Warp, window: Window) -> Floats:
    return blur(ink_of(warp.view(picture, window), _ZOOM * PEN_REACH).astype(np.float32), _BLUR)
