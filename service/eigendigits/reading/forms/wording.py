"""A form's printed words, by whose shapes a sister form with the same layout is told from it."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from eigendigits.arrays import Floats, Pixels
from eigendigits.intake.morphology import blur, close
from eigendigits.intake.regions import label
from eigendigits.reading.forms.warp import is_strong

ZOOM = 2
"""Of the form's coordinates, at which letters stand apart."""

# At that zoom:
_LETTER_HEIGHTS = 7, 70
_LETTER_GAP = 4  # half the widest gap in a word
_BASELINE, _ON_BASELINE = 0.6, 0.7  # pixels from it; and the share of a word's letters so near
_FEWEST_LETTERS, _MOST_COMPARED = 4, 60
_WOBBLE, _MOST_WOBBLE = 3, 60  # of the form's pixels, by which a word may still be out of place
_LETTER, _PAPER = np.ones((7, 7), np.uint8), 15  # the window and grey level for even darkness
_SAME = 0.55  # the correlation from which a word is the same
_COVERED, _INKED = 0.85, 0.35  # of the lesser ink, within the other; of a word's, if not erased


def printed_words(ink: Pixels) -> Floats:
    """Return (n, 5): the box and the number of letters of each word, from ink at `ZOOM`.

    Print stands on a straight baseline. Handwriting, which differs in each copy, does not.
    """
    numbers, table = label(is_strong(ink), ink, 1)
    top, bottom, left, right = table[:4]
    is_letter = (bottom - top >= _LETTER_HEIGHTS[0]) & (bottom - top <= _LETTER_HEIGHTS[1])
    letters = np.append(False, is_letter)[numbers]
    joined, boxes = label(close(letters.view(np.uint8), 0, _LETTER_GAP) > 0, ink, 1)
    word_of = np.zeros(len(top) + 1, int)
    word_of[numbers[letters]] = joined[letters]
    found = []
    for word in np.flatnonzero(np.bincount(word_of)[1:] >= _FEWEST_LETTERS):
        own = np.flatnonzero(word_of[1:] == word + 1)
        if _is_straight((left + right)[own[:_MOST_COMPARED]] / 2, bottom[own[:_MOST_COMPARED]]):
            found.append([*boxes[[2, 0, 3, 1], word] / ZOOM, len(own)])
    return np.reshape(found, (-1, 5))


def changed_words(words: Floats, printed: Floats, views: Iterable[Floats]) -> Floats:
    """Return those in whose place a page has others, in each of some views of it.

    A word that is missing counts only beside one that has changed, as in a shorter title.
    """
    gain = None
    for seen in views:
        padded = np.pad((seen - np.median(seen[::8, ::8])).clip(0), _MOST_WOBBLE)
        pairs = [_likeliest(word, printed, padded) for word in np.rint(words).astype(int).tolist()]
        shares = np.array([there.sum() / (word.sum() + 1) for word, there in pairs])
        gain = gain or float(np.median(shares if pairs else 1))
        is_missing = shares < _INKED * gain
        differs = ~is_missing & np.array(
            [_differs(gain * word, there) for word, there in pairs], bool
        )
        middles = words[:, [1, 3]].mean(axis=1)[:, None]
        on_line = (middles > words[differs, 1]) & (middles < words[differs, 3])
        if not len(words := words[differs | (is_missing & np.any(on_line, axis=1))]):
            break
    return words


def _likeliest(place: list[int], printed: Floats, padded: Floats) -> tuple[Floats, Floats]:
    """Return a word, and what is most like it nearby. A long one may be sought further away."""
    left, top, right, bottom, letters = place
    reach = min(_WOBBLE + 2 * (letters - _FEWEST_LETTERS), _MOST_WOBBLE)
    word, start, stop = printed[top:bottom, left:right], _MOST_WOBBLE - reach, _MOST_WOBBLE + reach
    near = padded[top + start : bottom + stop, left + start : right + stop]
    x, y = cv2.minMaxLoc(cv2.matchTemplate(near, word, cv2.TM_CCOEFF_NORMED))[3]
    return word, near[y : y + len(word), x : x + word.shape[1]]


def correlation(first: Floats, second: Floats) -> float:
    """Any two words are alike in being darkest along the middle, so each row loses its mean."""
    first, second = (each - each.mean(axis=1, keepdims=True) for each in (first, second))
    pairs = (first, second), (first, first), (second, second)
    both, one, other = (float(np.einsum("yx,yx", *pair)) for pair in pairs)  # BLAS starts threads
    return both / (math.sqrt(one * other) + 1e-6)


def _differs(word: Floats, there: Floats) -> bool:
    """A word that is partly hidden, or stamped over, has not changed."""
    common, least = np.minimum(word, there).sum(), min(word.sum(), there.sum())
    if common >= _COVERED * least:
        return False
    return correlation(_evened(word), _evened(there)) < _SAME


def _evened(ink: Floats) -> Floats:
    """A scanner darkens some letters of a word, and not the same ones each time."""
    return np.asarray(ink / (blur(cv2.dilate(ink, _LETTER), 2) + _PAPER))


def _is_straight(x: Floats, y: Floats) -> bool:
    """Fit a line by Theil and Sen's medians, which descenders do not move."""
    first, second = np.triu_indices(len(x), 1)
    offsets = y - x * np.median((y[second] - y[first]) / (x[second] - x[first] + 1e-3))
    return bool((abs(offsets - np.median(offsets)) <= _BASELINE).mean() >= _ON_BASELINE)
