"""Gives a character that was cut out along its bounding box the paper that it had round it.

Without any, it has more ink than paper, and passes for a box, a shadow or light ink on dark.
"""

import numpy as np
from PIL import Image, ImageOps

from eigendigits.arrays import Bools
from eigendigits.intake.components import Components

_LARGEST = 100  # pixels across; in more, strokes are fine enough, and a shadow has room
_LEAST_CONTRAST = 12  # grey levels
_SPAN = 0.7  # of the picture's height, which the character spans
_WHOLE = 0.9  # of all the ink, which it holds
_MIDDLE = 0.1  # of the middle half that it inks, as the lines round an empty cell do not
_RULE_BAND, _RULED = 8, 0.95  # the fraction at either side where a rule inks this share of rows
_EVEN = 0.7  # of its widest row, which every row of a shadow across the picture has
_CORNERS = 2  # of its box that it may reach, as a 2 or a 7 does; a cell's paper reaches all
_PAPER = 0.9  # the quantile of the paper that blur has not mixed with ink
_MARGIN, _ROOM = 0.25, 0.12  # of the height: what is added, at a side that has less than this


def with_paper(picture: Image.Image) -> Image.Image | None:
    """Return a tightly cropped character in grey with a margin, and None for any other picture."""
    if max(picture.size) > _LARGEST:
        return None
    levels = np.asarray(grey := picture.convert("L"))
    low, high = int(levels.min()), int(levels.max())
    if high - low < _LEAST_CONTRAST:
        return None
    dark = levels < (low + high) / 2
    if (is_dark := _fills(dark)) == _fills(~dark):
        return None
    paper = np.quantile(levels[dark != is_dark], _PAPER if is_dark else 1 - _PAPER)
    # Where there is room, a mark along the border is left of a rule, and must not pass for ink.
    rows, columns = (dark == is_dark).nonzero()
    gaps = columns.min(), rows.min(), grey.width - 1 - columns.max(), grey.height - 1 - rows.max()
    margins = (round(_MARGIN * grey.height) * int(gap < _ROOM * grey.height) for gap in gaps)
    return ImageOps.expand(grey, tuple(margins), round(paper))


def _fills(inked: Bools) -> bool:
    """Say whether it is one shape from top to bottom, with paper on both sides of it."""
    if np.count_nonzero(inked.any(axis=1)) < _SPAN * len(inked):
        return False
    middle = inked[tuple(slice(side // 4, side - side // 4) for side in inked.shape)]
    if middle.mean() < _MIDDLE or inked[[0, -1]][:, [0, -1]].sum() > _CORNERS:
        return False
    widths = inked.sum(axis=1)
    if widths.min() > _EVEN * widths.max():
        return False
    side = inked.shape[1] // _RULE_BAND + 1
    if max(band.any(axis=1).mean() for band in (inked[:, :side], inked[:, -side:])) > _RULED:
        return False
    pieces = Components(inked, inked.view(np.uint8))
    main = int(pieces.area.argmax())
    if pieces.area[main] < _WHOLE * pieces.area.sum() or pieces.height[main] < _SPAN * len(inked):
        return False
    box = inked[pieces.box(main)]
    inset = min(box.shape) // 12
    corners = box[[inset, ~inset]][:, [inset, ~inset]]
    return bool(corners.sum() <= _CORNERS and len(Components(~box, box.view(np.uint8))) > 1)
