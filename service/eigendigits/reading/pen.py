"""A line of pen input. All its ink is writing, and columns of clean paper part its marks."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from eigendigits.arrays import Bools, Ints
from eigendigits.intake.components import Components
from eigendigits.reading.checks import Checked
from eigendigits.reading.picture import Grey
from eigendigits.reading.recognise.alphabet import FILLER
from eigendigits.reading.recognise.decoding import place
from eigendigits.reading.recognise.format import Format
from eigendigits.reading.recognise.notation import Meaning

# In heights of the tallest mark.
_DOT, _STRAY = 0.2, 1  # a dot's size, and the distance from which it is a stray tap
_TALL = 0.55
_FILLER = 0.35  # a closing dash or = is lower
_LEAST_GAP = 0.3
_OPEN_FOUR = 0.35  # the most that its two strokes stand apart


def spaced_out(grey: Grey) -> Grey | None:
    """Widen the narrow gaps, if there are any: a 1 close to a digit passes for a part of it."""
    lefts, rights, heights = _marks(_cores(grey.image))
    repeats = np.ones(grey.image.width, int)
    lacks = _LEAST_GAP * heights.max(initial=0) - (lefts[1:] - rights[:-1])
    repeats[(rights[:-1] + lefts[1:]) // 2] += lacks.clip(0).astype(int)
    if repeats.max() == 1:
        return None
    columns = np.arange(len(repeats)).repeat(repeats)
    pixels = np.array(grey.image)
    pixels[:, repeats > 1] = 255
    return grey._replace(image=Image.fromarray(pixels[:, columns]), columns=columns)


def with_all_ink(checked: Checked, picture: Image.Image, format: Format) -> Checked:
    """Doubt a text that has no symbol for some mark."""
    read = checked.transcript
    if checked.fault or checked.doubt or not read.hypotheses:
        return checked
    lefts, rights, heights = _marks(inked := _cores(picture))
    symbols = read.best.symbols
    spelling = read.best._replace(meaning=Meaning("", range(len(symbols))))
    centres = place(read.frames, format, spelling)[1][:, 0:4:2].mean(axis=1)
    owners = np.maximum(lefts - centres[:, None], centres[:, None] - rights).argmin(axis=1)
    # From each mark to that of each symbol.
    gaps = np.maximum(lefts[:, None] - rights[owners], lefts[owners] - rights[:, None])
    gaps, is_last = gaps / heights.max(), np.arange(len(lefts)) > owners.max()
    is_dot = np.maximum(heights, rights - lefts) < _DOT * heights.max()

    explained = np.isin(np.arange(len(lefts)), owners)
    explained |= is_dot & (is_last | (gaps.min(axis=1) > _STRAY))
    explained |= ~is_dot & ((gaps < _OPEN_FOUR) & np.equal(symbols, "4")).any(axis=1)
    if "".join(read.frames.spelled).endswith(tuple(FILLER)):
        explained |= is_last & (heights < _FILLER * heights.max())
    if explained.all() and not _has_tall_pieces_to_spare(inked, symbols):
        return checked
    return checked._replace(doubt="a stroke may have been left out")


def _has_tall_pieces_to_spare(inked: Bools, symbols: Sequence[str]) -> bool:
    """Digits that lean over one another share columns, but seldom touch."""
    heights = Components(inked, inked.view(np.uint8)).height
    room = sum(len(symbol) + (symbol == "4") for symbol in symbols if symbol not in ".,-")
    return bool(np.count_nonzero(heights > _TALL * heights.max()) > room)


def _marks(inked: Bools) -> tuple[Ints, Ints, Ints]:
    """Return where each begins and ends along the line, and its height."""
    ends = np.flatnonzero(np.diff(inked.any(axis=0), prepend=False, append=False)).reshape(-1, 2)
    heights = [np.ptp(inked[:, left:right].nonzero()[0]) + 1 for left, right in ends]
    return ends[:, 0], ends[:, 1], np.array(heights, int)


def _cores(picture: Image.Image) -> Bools:
    """Return the ink less a pixel at either side, so that marks that all but touch are parted."""
    inked = np.asarray(picture) < 128
    return np.asarray(inked & np.roll(inked, 1, axis=1) & np.roll(inked, -1, axis=1))
