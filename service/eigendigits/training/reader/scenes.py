"""Composes pictures of writing on paper, with all that is to be learned from them known."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image

from eigendigits.arrays import Floats
from eigendigits.numerics.strokes import draw
from eigendigits.reading.lines import Line
from eigendigits.reading.recognise.alphabet import MARKS
from eigendigits.training.reader import paper, texts
from eigendigits.training.reader.writing import PenStrokes, Writer, crossed_out, polyline, scribble


class Written(NamedTuple):
    line: Line
    text: str
    boxes: Floats
    """In pixels, one for each symbol of the text."""


class Scene(NamedTuple):
    picture: Image.Image
    lines: list[Written]
    """The main line first. On empty paper it has no text, and is where one might have been."""


def compose(
    writer: Writer,
    height: float,
    room: tuple[float, float],
    rng: Generator,
    empty: float = 0.02,
    crowded: float = 0.06,
    text: str | None = None,
) -> Scene:
    """Write a line whose digits are about `height` pixels tall, and take a picture of it.

    The picture has up to `room` pixels of paper round the line. A share `empty` have no line,
    and `crowded` is the chance of another line on each side. Without a `text`, any is written.
    """
    main = writer.write(text, rng) if text else _writing(writer, rng)
    writings = [main, *_neighbours(writer, crowded, rng)]
    turn = rng.normal(0, 0.025) if rng.random() < 0.8 else rng.normal(0, 0.12)
    cos, sin = height * np.cos(turn), height * np.sin(turn)
    matrix = np.array([(cos, sin), (-sin, cos)])
    framed = writings if rng.random() < 0.5 else [main]
    bounds = _turned_boxes(np.concatenate([writing.boxes for writing in framed]), matrix)
    low, high = bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)
    # Crops are often tight, and may shave a little off.
    margins = rng.random((2, 2)) ** rng.choice([1, 4]) * room[::-1] - 0.06 * height
    origin = margins[0] - low
    width, tall = np.maximum(high - low + margins.sum(axis=0), 4).astype(int).tolist()

    def place(strokes: Floats) -> Floats:
        ends = strokes[:, :4].reshape(-1, 2) @ matrix + origin
        return np.hstack([ends.reshape(-1, 4), strokes[:, 4:] * (height, 1)])

    light = rng.random() < 0.25
    lines = [_located(writing, matrix, origin, light) for writing in writings]
    strokes = [writing.strokes for writing in writings] + _underline(main, rng)
    if rng.random() < empty:
        lines, strokes = [Written(lines[0].line, "", bounds[:0])], [main.strokes[:0]]
    pen = draw(place(np.concatenate(strokes)), tall, width)
    clutter = [place(line) for line in paper.printed_lines(main.boxes, rng)]
    inked = np.concatenate([written.boxes for written in lines] + [bounds + np.tile(origin, 2)])
    box = np.append(inked[:, :2].min(axis=0), inked[:, 2:].max(axis=0))
    levels, contrast = _on_paper(pen, clutter, box, height, rng)
    pixels = paper.photograph(levels, height, contrast, rng)
    return Scene(Image.fromarray(~pixels if light else pixels), lines)


def _writing(writer: Writer, rng: Generator) -> PenStrokes:
    if (chance := rng.random()) < 0.015:
        return scribble(rng)
    if chance < 0.085:
        return writer.write(texts.word(rng), rng)
    writing = writer.write(texts.number(rng), rng)
    return crossed_out(writing, rng) if chance < 0.115 else writing


def _neighbours(writer: Writer, chance: float, rng: Generator) -> list[PenStrokes]:
    """Return other lines above and below, some of them smaller."""
    found = []
    for side in -1, 1:
        edge, another = 0.55, chance
        while rng.random() < another:
            text = texts.word(rng) if rng.random() < 0.35 else texts.number(rng)
            strokes, symbols, boxes = writer.write(text, rng)
            size = rng.uniform(0.8, 1.1) if rng.random() < 0.7 else rng.uniform(0.2, 0.6)
            edge, another = edge + 1.1 * size + rng.uniform(0.05, 0.9), 2 * chance
            x, y = rng.normal(0, rng.choice([0.1, 1])), side * (edge - 0.55 * size)
            moved = strokes * (*[size] * 5, 1) + (x, y, x, y, 0, 0)
            found.append(PenStrokes(moved, symbols, boxes * size + (x, y, x, y)))
    return found


def _underline(main: PenStrokes, rng: Generator) -> list[Floats]:
    if rng.random() > 0.06:
        return []
    x = np.linspace(
        main.boxes[0, 0] + rng.normal(-0.2, 0.3), main.boxes[-1, 2] + rng.normal(0.1, 0.3), 4
    )
    y = main.boxes[:, 3].max() + rng.uniform(0.08, 0.45) + rng.normal(0, 0.03, 4).cumsum()
    once = polyline(np.column_stack([x, y]), main.strokes[0, 4] * rng.uniform(0.6, 1.1))
    return [once, once + np.array([0, 0.2, 0, 0.2, 0, 0])][: 1 + (rng.random() < 0.15)]


def _turned_boxes(boxes: Floats, matrix: Floats) -> Floats:
    """Move the middles and keep the sizes: turned a little, ink stays well off a box's corners."""
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2 @ matrix
    halves = (boxes[:, 2:] - boxes[:, :2]) / 2 * np.hypot(*matrix[0])
    return np.hstack([middles - halves, middles + halves])


def _located(writing: PenStrokes, matrix: Floats, origin: Floats, light: bool) -> Written:
    """Work out a line's centre and height from its characters, leaving the marks out."""
    boxes = _turned_boxes(writing.boxes, matrix) + np.tile(origin, 2)
    tall = boxes[[symbol not in MARKS for symbol in writing.text]]
    heights, slope = tall[:, 3] - tall[:, 1], matrix[0, 1] / matrix[0, 0]
    x, y = (tall[:, :2] + tall[:, 2:]).T / 2
    ends = np.array([boxes[:, 0].min(), tall[:, 2].max()])
    centre = y.mean() + slope * (ends - x.mean())
    line = Line(ends, centre, float(0.7 * heights.mean() + 0.3 * heights.max()), light)
    return Written(line, writing.text, boxes)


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
