"""Finds a lone ruler-straight 1, which looks to the detector like the side of a box."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageStat

from eigendigits.reading.fields import Field
from eigendigits.reading.layouts import FreeLine, Offer
from eigendigits.reading.lines import Line
from eigendigits.reading.locate.detector import Detector

_STRONG_CONTRAST = 64  # grey levels that no flaw of the paper has
_LEAST_HEIGHT = 19  # pixels
_SLENDERNESS = 4  # the least height, in widths


def locate(picture: Image.Image, field: Field, detector: Detector) -> Iterator[Offer]:
    """Offer the picture's only strong ink, if that is one upright stroke with both its ends."""
    if field.has_layout:
        return
    statistics = ImageStat.Stat(picture)
    (paper,), ((darkest, lightest),) = statistics.median, statistics.extrema
    contrast = max(paper - darkest, lightest - paper)
    box = picture.point(lambda level: abs(level - paper) > contrast / 2).getbbox()
    if not box or contrast < _STRONG_CONTRAST:
        return
    left, top, right, bottom = box
    is_slender = bottom - top >= max(_SLENDERNESS * (right - left), _LEAST_HEIGHT)
    if is_slender and top > 0 and bottom < picture.height:
        x, y = np.array([left, right], float), np.full(2, (top + bottom) / 2)
        yield Offer([FreeLine(Line(x, y, bottom - top, light=lightest - paper == contrast))])
