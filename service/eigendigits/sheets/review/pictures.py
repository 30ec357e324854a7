"""A page's picture for the review: all of it small, and the part that was read at full size."""

from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.encoding import data_url
from eigendigits.reading import crops
from eigendigits.reading.forms.form import Form
from eigendigits.reading.forms.page import FormPage
from eigendigits.reading.layouts import bounds
from eigendigits.reading.picture import PREVIEW_SIDE, Grey
from eigendigits.reading.results import Reading

_QUALITY, _SMALL_QUALITY = 60, 90  # of a JPEG
_LONGEST_SIDE = 2000


class Layer(NamedTuple):
    url: str
    box: list[float]
    """Where it lies, in pixels of the page as it was given."""


class PagePicture(NamedTuple):
    size: tuple[int, int]
    layers: list[Layer]
    """Each is drawn over the one before."""


def picture_of(grey: Grey, reading: Reading, form: Form | None) -> PagePicture:
    whole: list[float] = [0, 0, *grey.size]
    if max(grey.image.size) <= PREVIEW_SIDE:
        return PagePicture(grey.size, [Layer(data_url(grey.image, _SMALL_QUALITY), whole)])
    layers = [Layer(grey.preview(), whole)]
    if views := _views(grey, reading, form):
        area = bounds(np.vstack(views)).clip(0, grey.size * 2) / (grey.scale * 2)
        box = np.append(np.floor(area[:2]), np.ceil(area[2:])).clip(0, grey.image.size * 2)
        if min((part := grey.image.crop(tuple(box))).size):
            part.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            layers.append(Layer(data_url(part, _QUALITY), (box * (grey.scale * 2)).tolist()))
    return PagePicture(grey.size, layers)


def _views(grey: Grey, reading: Reading, form: Form | None) -> list[Floats]:
    if form and isinstance(reading, FormPage):
        cells = reading.warp(form.cells(reading.form_page))
        return [crops.view(grey.size, None, grey.frame.points(cell)) for cell in cells]
    found = (one for one in reading.parts or [reading] if one.box)
    return [crops.view(grey.size, one.box, one.corners) for one in found]
