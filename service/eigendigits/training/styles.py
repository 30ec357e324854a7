"""Draws seeded variations of the stroke templates, as model-ready images."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator
from PIL import Image

from eigendigits.arrays import Floats, Pixels, Size
from eigendigits.intake.framing import BOX
from eigendigits.intake.ink import Finding, read_ink
from eigendigits.intake.morphology import blur
from eigendigits.numerics.moments import centred
from eigendigits.numerics.strokes import draw
from eigendigits.training.templates import CURLED_PRINT, HANDWRITTEN, PRINTED, RARE

_CONTRAST = 1.8  # the most by which a stem is broader than a level stroke
_OUT_OF_FOCUS = 0.04, 0.14  # σ, in heights of a digit
# The share that an adaptive threshold makes black and white, which can hollow out a blurred 8:
# its window's σ, in heights of a digit, and its offset, as a share of the deepest ink.
_THRESHOLDED, _WINDOW, _OFFSET = 0.3, (0.08, 0.3), (0.2, 0.45)
# Catmull-Rom: the weights of four successive points, at steps from the second to the third.
_SPLINE = np.vander(np.linspace(0, 1, 4), 4) @ (
    np.array([[-1, 3, -3, 1], [2, -5, 4, -1], [-1, 0, 1, 0], [0, 2, 0, 0]]) / 2
)


def draw_styles(
    size: Size, per_template: int, rng: Generator, rare: bool = False
) -> tuple[Pixels, list[str]]:
    """Return `per_template` images of each template, and their labels."""
    images: list[Pixels] = []
    labels: list[str] = []
    # A hand strays further from its template than a typeface does; type can be bolder.
    kinds = [(HANDWRITTEN, 1.0, 0.16), (PRINTED, 0.4, 0.24), (RARE if rare else {}, 1.0, 0.14)]
    for templates, freedom, boldest in kinds:
        for label, shapes in templates.items():
            for template in shapes:
                segments = _warp(trace(template, per_template, freedom, rng), freedom, rng)
                pens = rng.uniform(0.1, boldest, per_template)
                images.append(centred(_render(*_fit(segments, pens, size), *size)))
                labels += [label] * per_template
    return np.concatenate(images), labels


def photograph_print(size: Size, count: int, rng: Generator) -> tuple[Pixels, list[str]]:
    """Return small print, out of focus, as the intake makes it model-ready; and its labels."""
    images, labels = [np.zeros((0, *size), np.uint8)], []
    for label in rng.choice(list(PRINTED), count).tolist():
        # Blurred, a slashed or dotted 0 is an 8, which is far commoner.
        shapes = [s for s in PRINTED[label] + CURLED_PRINT[label] if label != "0" or "|" not in s]
        side = int(rng.integers(16, 40))
        segments = _warp(trace(rng.choice(shapes), 1, 0.4, rng), 0.3, rng)
        # Drawn tall and then squashed, its level strokes are thinner than its stems, as type's are.
        tall = round(side * rng.uniform(1, _CONTRAST))
        drawn = _fit(segments * (1, tall / side), rng.uniform(0.11, 0.24, 1), (tall, side))
        ink = np.asarray(Image.fromarray(_render(*drawn, tall, side)[0]).resize((side, side)))
        ink = np.pad(ink.astype(np.float32), int(rng.integers(2, side // 3)))
        ink = blur(ink, BOX * side * rng.uniform(*_OUT_OF_FOCUS))
        grain = blur(rng.normal(0, 3, ink.shape), 0.8)
        paper = 180 - ink * (rng.uniform(35, 110) / ink.max()) + grain
        if rng.random() < _THRESHOLDED:
            around = blur(paper, BOX * side * rng.uniform(*_WINDOW))
            paper = 255.0 * (paper > around - rng.uniform(*_OFFSET) * (around - paper).max())
        image, finding = read_ink(paper.astype(np.uint8), size)
        if finding == Finding.WRITING:
            images.append(image[None])
            labels.append(label)
    return np.concatenate(images), labels


def trace(template: str, count: int, freedom: float, rng: Generator) -> Floats:
    """Jitter the template's points, and return its curves as (count, segments, 2 ends, x and y)."""
    curves = []
    for stroke in template.split("|"):
        points = np.array([point.split(",") for point in stroke.replace(";", "").split()], float)
        moved = points + rng.normal(0, 3 * freedom, (count, *points.shape))
        corners = np.cumsum([len(part.split()) for part in stroke.split(";")]) - 1
        for first, last in pairwise([0, *corners]):
            fours = (np.arange(first, last)[:, None] + np.arange(-1, 3)).clip(first, last)
            steps = _SPLINE @ moved[:, fours]
            ends = np.stack([steps[:, :, :-1], steps[:, :, 1:]], axis=3)
            curves.append(ends.reshape(count, 3 * len(fours), 2, 2))
    segments: Floats = np.concatenate(curves, axis=1) / 100
    return segments


def _warp(segments: Floats, freedom: float, rng: Generator) -> Floats:
    """Bend each drawing by slow waves, then narrow or widen, slant and turn it."""
    each = (len(segments), 1, 1)
    x, y = segments[..., 0], segments[..., 1]

    def wave(along: Floats) -> Floats:
        phase = rng.uniform(0, 2 * np.pi, each)
        return rng.normal(0, 0.03 * freedom, each) * np.sin(4 * along + phase)

    x, y = x + wave(y) + wave(x), y + wave(x) + wave(y)
    x = x * rng.lognormal(0, 0.1 + 0.12 * freedom, each) - y * rng.normal(0.05, 0.15, each)
    turn = rng.normal(0, 0.09 * freedom, each)
    return np.stack([x - turn * y, y + turn * x], axis=-1)


def _fit(segments: Floats, pens: Floats, size: Size) -> tuple[Floats, Floats]:
    """Return the segments in pixels, filling the box about the middle, and the pens' radii."""
    low, high = segments.min(axis=(1, 2), keepdims=True), segments.max(axis=(1, 2), keepdims=True)
    sides, radii = np.array(size[::-1]), pens * BOX * min(size) / 2
    room = BOX * sides - 2 * radii[:, None, None, None]
    scale = (room / (high - low)).min(axis=-1, keepdims=True)
    return np.ascontiguousarray((segments - (low + high) / 2) * scale + sides / 2), radii


def _render(segments: Floats, radii: Floats, height: int, width: int) -> Pixels:
    strokes = np.ones((*segments.shape[:2], 6))
    strokes[..., :4], strokes[..., 4] = segments.reshape(len(radii), -1, 4) + 0.5, radii[:, None]
    return (255 * np.array([draw(each, height, width) for each in strokes])).astype(np.uint8)
