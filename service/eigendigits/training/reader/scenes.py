"""Composes pictures of writing on paper, with all that is to be learned from them known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageOps

from eigendigits.arrays import Floats
from eigendigits.numerics.strokes import draw
from eigendigits.reading.layouts import bounds
from eigendigits.reading.lines import Line, line_height
from eigendigits.reading.recognise.alphabet import DIGITS, FILLER, STRUCK
from eigendigits.training.reader import paper, subjects
from eigendigits.training.reader.strokes import PenStrokes, polyline
from eigendigits.training.reader.writing import Writer


class Written(NamedTuple):
    line: Line
    symbols: tuple[str, ...]
    boxes: Floats
    """In pixels, one for each symbol."""


class Scene(NamedTuple):
    picture: Image.Image
    lines: list[Written]
    """The main line first. On empty paper it has no symbols, and is where one might have been."""


class Camera(NamedTuple):
    """Takes a picture of strokes, which are given in digit heights."""

    height: float
    """That of a digit, in pixels."""
    matrix: Floats
    origin: Floats
    size: tuple[int, int]

    @classmethod
    def aimed(cls, boxes: Floats, height: float, margins: Floats, turn: float) -> "Camera":
        """Frame boxes, with these pixels of paper before and after them: across, and down."""
        cos, sin = height * np.cos(turn), height * np.sin(turn)
        matrix = np.array([(cos, sin), (-sin, cos)])
        low, high = bounds(_turned_boxes(boxes, matrix).reshape(-1, 2)).reshape(2, 2)
        width, tall = np.maximum(high - low + margins.sum(axis=0), 4).astype(int).tolist()
        return cls(height, matrix, margins[0] - low, (tall, width))

    def points(self, points: Floats) -> Floats:
        return points @ self.matrix + self.origin

    def boxes(self, boxes: Floats) -> Floats:
        return _turned_boxes(boxes, self.matrix) + np.tile(self.origin, 2)

    def picture(
        self,
        pen: Sequence[Floats],
        printed: Sequence[Floats],
        subject: Floats,
        defocus: float,
        rng: Generator,
    ) -> Image.Image:
        """`subject` is boxes that nothing may cover."""
        ink = draw(self._placed(pen), *self.size)
        box = bounds(self.boxes(subject).reshape(-1, 2))
        clutter = [self._placed(printed)] if printed else []
        levels, contrast = _on_paper(ink, clutter, box, self.height, rng)
        return Image.fromarray(paper.photograph(levels, self.height, contrast, defocus, rng))

    def _placed(self, parts: Sequence[Floats]) -> Floats:
        strokes = np.concatenate([np.empty((0, 6)), *parts])
        strokes[:, :4] = self.points(strokes[:, :4].reshape(-1, 2)).reshape(-1, 4)
        strokes[:, 4] *= self.height
        return strokes


def compose(
    writings: Sequence[PenStrokes],
    height: float,
    room: tuple[float, float],
    rng: Generator,
    empty: float = 0,
    defocus: float = 0,
) -> Scene:
    """Take a picture of the first of some lines, whose digits are about `height` pixels tall.

    The picture has up to `room` pixels of paper round the line. A share `empty` have no line.
    """
    main, outlines = writings[0], np.array([writing.bounds for writing in writings])
    turn = rng.normal(0, 0.025) if rng.random() < 0.8 else rng.normal(0, 0.12)
    framed = [*outlines[1:]] if rng.random() < 0.5 else []
    # A ring is in the picture too. Crops are often tight, and may shave a little off.
    framed += [outlines[0]] if outlines[0, 1] < main.boxes[:, 1].min() - 0.1 else []
    margins = rng.random((2, 2)) ** (1, 4)[rng.integers(2)] * room[::-1] - 0.06 * height
    camera = Camera.aimed(np.vstack([main.boxes, *framed]), height, margins, turn)
    light = rng.random() < 0.25
    lines = [_located(writing, camera, light) for writing in writings]
    strokes = [writing.strokes for writing in writings] + _underline(main, rng)
    if rng.random() < empty:
        lines, strokes = [Written(lines[0].line, (), outlines[:0])], []
    picture = camera.picture(
        strokes, paper.printed_lines(outlines[0], main.boxes, rng), outlines, defocus, rng
    )
    return Scene(ImageOps.invert(picture) if light else picture, lines)


def neighbours(writer: Writer, chance: float, rng: Generator) -> list[PenStrokes]:
    """Return other lines above and below, some of them smaller."""
    found = []
    for side in -1, 1:
        edge, another = 0.55, chance
        while rng.random() < another:
            subject = subjects.word if rng.random() < 0.35 else subjects.number
            size = rng.uniform(0.8, 1.1) if rng.random() < 0.7 else rng.uniform(0.2, 0.6)
            edge, another = edge + 1.1 * size + rng.uniform(0.05, 0.9), 2 * chance
            x, y = rng.normal(0, rng.choice([0.1, 1])), side * (edge - 0.55 * size)
            found.append(
                subject(writer, writer.hand(rng), rng).scaled(size, size, size).moved(x, y)
            )
    return found


def _underline(main: PenStrokes, rng: Generator) -> list[Floats]:
    if rng.random() > 0.1:
        return []
    x = np.linspace(
        main.boxes[0, 0] + rng.normal(-0.2, 0.3), main.boxes[-1, 2] + rng.normal(0.1, 0.3), 4
    )
    y = main.boxes[:, 3].max() + rng.uniform(0.05, 0.45) + rng.normal(0, 0.03, 4).cumsum()
    once = polyline(np.column_stack([x, y]), main.strokes[0, 4] * rng.uniform(0.6, 1.1))
    return [once, once + np.array([0, 0.2, 0, 0.2, 0, 0])][: 1 + (rng.random() < 0.15)]


def _turned_boxes(boxes: Floats, matrix: Floats) -> Floats:
    """Move the middles and keep the sizes: turned a little, ink stays well off a box's corners."""
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2 @ matrix
    halves = (boxes[:, 2:] - boxes[:, :2]) / 2 * np.hypot(*matrix[0])
    return np.hstack([middles - halves, middles + halves])


def _located(writing: PenStrokes, camera: Camera, light: bool) -> Written:
    """Work out a line's centre and height from its digits, and its end from all but filler."""
    boxes, symbols = camera.boxes(writing.boxes), writing.symbols
    solid = [symbol not in FILLER for symbol in symbols]
    are_digits = [symbol in DIGITS + STRUCK for symbol in symbols]
    tall = boxes[are_digits if any(are_digits) else solid]
    heights, slope = tall[:, 3] - tall[:, 1], camera.matrix[0, 1] / camera.matrix[0, 0]
    x, y = (tall[:, :2] + tall[:, 2:]).T / 2
    ends = np.array([boxes[:, 0].min(), boxes[solid, 2].max()])
    centre = y.mean() + slope * (ends - x.mean())
    line = Line(ends, centre, line_height(heights.mean(), heights.max()), light)
    return Written(line, symbols, boxes)


def _on_paper(
    pen: Floats, clutter: list[Floats], box: Floats, height: float, rng: Generator
) -> tuple[Floats, float]:
    """Return grey levels, and by how many of them the pen is darker than the paper."""
    size, chance = (pen.shape[0], pen.shape[1]), rng.random(10)
    if chance[0] < 0.15:  # pencil, chalk, or a pen that skips
        pen = pen * (
            1 - rng.uniform(0.1, 0.4) * (1 + paper.cloud(size, max(height / 14, 1), rng))
        ).clip(0, 1)
    # A hairline is seen only if its ink is dark.
    darkness = rng.uniform(0.3 if pen.max() > 0.6 else 0.7, 1)
    visible = darkness * max(float(pen.max()), 0.3)
    if chance[1] < 0.15:
        clutter = [*clutter, paper.specks(size, height, rng)]
    if chance[8] < 0.04:
        clutter = [*clutter, paper.intruder(box, height, rng)]
    light = 1 - darkness * pen
    if clutter:
        light *= (1 - darkness * draw(np.concatenate(clutter), *size)).clip(0)
    if chance[2] < 0.4:
        light *= 1 - min(rng.exponential(0.14), 0.36) * visible * paper.pattern(size, height, rng)
    if chance[3] < 0.3:
        light *= 1 + rng.uniform(0, 0.07) * visible * paper.cloud(
            size, rng.uniform(0.1, 0.5) * height + 1, rng
        )
    if chance[4] < 0.22:
        beyond = paper.surroundings(size, box, height, rng)
        light += (
            beyond * (rng.uniform(0, 0.3) if rng.random() < 0.6 else rng.uniform(0.3, 1.3))
            - beyond * light
        )
    if chance[5] < 0.08:
        light *= paper.shadow(size, height, rng)
    if chance[6] < 0.5:
        light *= 1 + rng.uniform(0, 0.08) * paper.cloud(size, 3 * height, rng)
    if chance[9] < 0.15:
        light *= paper.spotlight(size, rng)
    white = 255 if chance[7] < 0.2 else rng.uniform(90, 255)
    return white * light, white * visible
