"""Pen input, traced from pictures of digits, and the answers of a child's sums made from it."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from eigendigits.intake.ink import scan
from eigendigits.training.reader.glyphs import thin

SEVEN = [[[0, 0], [60, 0], [25, 100]]]
FOUR = [[[20, 0], [0, 60], [70, 60]], [[50, 25], [48, 100]]]
TWO = [[[2, 22], [14, 4], [36, 0], [54, 14], [52, 40], [0, 100], [64, 100]]]

_SIDE = 80  # pixels at which a digit is traced
_AROUND = [(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)]


def traced(picture):
    """Return the strokes along the middle of a digit's ink, 1 high. It may be a file or pixels."""
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else Image.open(picture)
    if not (found := scan(image.convert("RGB"), -(-max(image.size) // 256)).character):
        return []
    ink = ndimage.zoom(found.strokes, _SIDE / max(found.strokes.shape), order=1)
    inked = np.pad(ndimage.gaussian_filter(np.pad(ink, 4), 1) > 0.3 * ink.max(), 1)
    paths = _walk(set(map(tuple, np.argwhere(thin(inked)).tolist())))
    strokes = [ndimage.uniform_filter1d(np.array(p, float)[:, ::-1], 3, 0) for p in paths]
    low, extent = np.concatenate(strokes).min(axis=0), np.ptp(np.concatenate(strokes), axis=0)
    return [(stroke - low) / max(extent[1], 0.6 * extent[0], 1) for stroke in strokes]


def _walk(left):
    """Follow a skeleton from its ends. A branch begins and ends on what is already drawn."""
    whole, paths = set(left), []

    def beside(pixel, pixels):
        return [near for y, x in _AROUND if (near := (pixel[0] + y, pixel[1] + x)) in pixels]

    while left:
        path = [min(left, key=lambda pixel: (len(beside(pixel, left)), pixel))]
        left.remove(path[0])
        while onward := beside(path[-1], left):
            left.remove(onward[0])
            path.append(onward[0])
        drawn = whole - left
        before, after = beside(path[0], drawn - {*path}), beside(path[-1], drawn - {*path[-3:]})
        paths.append(before[:1] + path + after[:1])
    return paths


def placed(strokes, scale=1, offset=(0, 0), every=1):
    """Scale and move strokes, and keep only their ends and one point of each so many."""
    kept = [np.array([*stroke[:-1:every], stroke[-1]], float) for stroke in strokes]
    return [(stroke * scale + offset).tolist() for stroke in kept]


def in_a_row(digits, rng):
    """Write digits, each 1 high, beside one another, a little unevenly."""
    strokes, left = [], 0
    for digit in digits:
        own = placed(digit, rng.uniform(0.85, 1.15), (left, rng.normal(0, 0.06)))
        left = max(x for stroke in own for x, _ in stroke) + rng.uniform(0.15, 0.45)
        strokes += own
    return strokes


def answers(digits, labels, count, rng):
    """Yield strokes of one to three digits, their text, and one that is expected: half are off."""
    for n in range(count):
        chosen = rng.integers(len(labels), size=rng.integers(1, 4))
        expected = list(text := "".join(labels[chosen]))
        if n % 2:
            place = rng.integers(len(text))
            expected[place] = str((int(text[place]) + rng.integers(1, 10)) % 10)
        yield in_a_row([digits[own] for own in chosen], rng), text, "".join(expected)


def on_canvas(strokes, rng):
    """Return strokes, about 1 high, as an app's own drawing of them."""
    scale, points = rng.uniform(60, 160), np.concatenate(strokes)
    image = Image.new("L", tuple(((np.ptp(points, axis=0) + 1) * scale).astype(int)), "white")
    pen = round(scale * rng.uniform(0.04, 0.12))
    for stroke in placed(strokes, scale, (0.5 - points.min(axis=0)) * scale):
        ImageDraw.Draw(image).line(list(map(tuple, stroke)), "black", pen, "curve")
    return image
