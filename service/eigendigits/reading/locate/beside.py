"""Looks along a line for writing of its size that the detector has missed, such as a far-off 1."""

from dataclasses import replace

import numpy as np
from PIL import Image

from eigendigits.arrays import Floats
from eigendigits.intake.morphology import black_hat
from eigendigits.intake.regions import label
from eigendigits.reading.layouts import FreeLine
from eigendigits.reading.lines import Line
from eigendigits.reading.locate.detector import WIDEST_GAP

_DIGIT_PIXELS, _PEN_REACH = 14, 3  # the size at which it looks; half the widest stroke there
_PEN_RANK = 97  # the percentile of the line's own ink that is its pen
_STROKE = 0.45  # of the pen
# In digit heights:
_READ_ANYWAY = 0.9  # beyond a line's end
_ALONG, _ACROSS = 20, 1.3  # how far it looks
_HEIGHTS, _WIDEST, _OFF_CENTRE = (0.65, 1.5), 2, 0.35  # of a character
_HEADROOM = 0.7  # from the centre line to the picture's edge: enough to tell a 1 from a rule
_BAR = 0.3  # the width of the widest upright stroke
_STRAY_SUPPORT = 1  # little, so that a stray piece counts only if it is legible


def with_missed_writing(picture: Image.Image, found: FreeLine) -> list[FreeLine]:
    """Return the line, lengthened over what is near it, and a line for each piece further off."""
    line = found.line
    (start, stop), reach = line.x[[0, -1]].tolist(), WIDEST_GAP * line.height
    has_headroom = min(line.y.min(), picture.height - line.y.max()) > _HEADROOM * line.height
    if max(start, picture.width - stop) < _READ_ANYWAY * line.height and not has_headroom:
        return [found]
    pieces, strays = _characters(picture, line), []
    if has_headroom:
        bars = [(left + right) / 2 for left, right in pieces if right - left < _BAR * line.height]
        found = replace(found, bars=tuple(bars))
    for left, right in sorted(pieces, key=lambda ends: max(start - ends[1], ends[0] - stop)):
        if max(start - right, left - stop) < reach:
            start, stop = min(start, left), max(stop, right)
        else:
            strays.append(_between(line, np.array([left, right])))
    margin = _READ_ANYWAY * line.height / 2
    if start < line.x[0] - margin or stop > line.x[-1] + margin:
        found = replace(found, line=_between(line, np.unique([start, *line.x, stop])))
    return [
        found,
        *(FreeLine(stray, found.score, _STRAY_SUPPORT, found.factor) for stray in strays),
    ]


def _between(line: Line, x: Floats) -> Line:
    return line._replace(x=x, y=np.interp(x, line.x, line.y))


def _characters(picture: Image.Image, line: Line) -> list[tuple[float, float]]:
    """Return the left and right of each piece of ink that is level with a line, and as tall."""
    reach = np.array([_ALONG, _ACROSS - 1 / 2]) * line.height
    box = (line.bounds + np.append(-reach, reach)).clip(0, picture.size * 2)
    size = np.maximum(np.rint((box[2:] - box[:2]) * _DIGIT_PIXELS / line.height), 1)
    if min(scale := (box[2:] - box[:2]) / size) <= 0:
        return []
    small = picture.resize((int(size[0]), int(size[1])), Image.Resampling.BOX, tuple(box.tolist()))
    ink = black_hat(~np.asarray(small) if line.light else np.asarray(small), _PEN_REACH)
    low, high = ((line.bounds.reshape(2, 2) - box[:2]) / scale).clip(0).astype(int)
    own = np.sort(ink[low[1] : high[1] + 1, low[0] : high[0] + 1], axis=None)
    if not len(own):
        return []
    top, bottom, left, right = label(ink > _STROKE * own[len(own) * _PEN_RANK // 100], ink, 1)[1][
        :4
    ]
    is_rule = (top == 0) & (bottom == len(ink))
    left, right = box[0] + scale[0] * left, box[0] + scale[0] * right
    heights, middles = scale[1] * (bottom - top), box[1] + scale[1] * (top + bottom) / 2
    fits = (_HEIGHTS[0] * line.height < heights) & (heights < _HEIGHTS[1] * line.height) & ~is_rule
    fits &= abs(middles - np.interp(left, line.x, line.y)) < _OFF_CENTRE * line.height
    fits &= right - left < _WIDEST * line.height
    return list(zip(left[fits].tolist(), right[fits].tolist(), strict=True))
