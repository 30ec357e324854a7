"""What a composed line shows: mostly a number, and else what must not be taken for one."""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Floats
from eigendigits.reading.recognise.alphabet import CROSS, DIGITS, STRUCK, UNKNOWN
from eigendigits.training.reader import texts
from eigendigits.training.reader.glyphs import Kind
from eigendigits.training.reader.signs import SQUARE, TICK
from eigendigits.training.reader.strokes import PenStrokes, polyline
from eigendigits.training.reader.writing import Hand, Writer

Subject: TypeAlias = Callable[[Writer, Hand, Generator], PenStrokes]

_ASYMMETRIC = "234567"  # many hands write a 9 as its mirror image
_UPSIDE_DOWN = {"0": "0", "6": "9", "8": "8", "9": "6"}


def number(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    return hand.write(texts.number(rng), rng)


def digit(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    return hand.write(texts.digit(rng), rng)


def digits(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    return hand.write(texts.digits(rng, rng.integers(4, 10)), rng)


def quantity(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    return hand.write(texts.quantity(rng), rng)


def signed(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    return hand.write(texts.signed(rng), rng)


def word(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    return hand.lettering(rng).write(texts.word(rng), rng)


def label(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    hand = hand.lettering(rng) if rng.random() < 0.6 else hand
    return hand.write(texts.label(rng, hand.is_print), rng)


def with_unit(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    """A form may print the unit after the place to write in."""
    unit = texts.unit(rng)
    if unit == "l":  # by hand, or after handwriting, it is a 1
        hand = writer.printer(rng)
    letterer = hand if hand.is_print or rng.random() < 0.65 else writer.printer(rng)
    size = 1 if letterer is hand else rng.uniform(0.7, 1.1)
    after = letterer.write(unit, rng).scaled(size, size, size).moved(0, (1 - size) / 2)
    gap = rng.uniform(0.25, 0.8) if unit == "l" or rng.random() < 0.6 else rng.uniform(0.03, 0.25)
    sign = "-" * (rng.random() < 0.08)
    return hand.write(sign + texts.quantity(rng), rng).followed_by(after.as_one(unit), gap)


def bars(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    """Draw as with a mouse: a 1 is one straight stroke, which is much like a box's side."""
    text = texts.digits(rng, texts.pick(rng, (2, 2, 2, 3, 4, 5)), DIGITS + "1" * 7)
    if rng.random() < 0.45 or set(text) == {"1"}:
        text = "1" * rng.integers(1, 4)
    return writer.hand(rng, Kind.TEMPLATES).with_mouse(rng).write(text, rng)


def ringed(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    text = texts.digits(rng, rng.integers(1, 3)) if rng.random() < 0.8 else texts.quantity(rng)
    inside = hand.write(text, rng)
    low, high = inside.bounds.reshape(2, 2)
    radii = (high - low) / 2 * rng.uniform(1.1, 1.45) + rng.uniform(0.1, 0.45, 2)
    radii = np.maximum(radii, rng.uniform(0.6, 1) * radii[::-1].clip(0, 1.5))
    freedom = rng.uniform(0, 1) * (rng.random() < 0.75)
    turns = rng.uniform(0, 7) + np.linspace(0, 2 * np.pi + freedom * rng.normal(0.2, 0.5), 40)
    wobble = 1 + freedom * 0.06 * (np.sin(2 * turns + rng.uniform(0, 7)) + np.linspace(-1, 1, 40))
    ring = np.column_stack([np.cos(turns), np.sin(turns)]) * radii * wobble[:, None]
    ring[:, 0] -= freedom * rng.normal(0.1, 0.15) * ring[:, 1]
    ring += (low + high) / 2 + rng.normal(0, 0.06, 2)
    return inside.with_strokes(polyline(ring, min(inside.pen, 0.06) * rng.uniform(0.6, 1.4)))


def struck_out(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    """Strike a number through: once, twice, with a cross or with a zigzag."""
    text = texts.quantity(rng) if rng.random() < 0.6 else texts.digits(rng, rng.integers(2, 7))
    writing = hand.write(text, rng)
    left, right = writing.bounds[[0, 2]] + rng.uniform(0.1, 0.6, 2) * (-1, 1)
    turns = rng.integers(5, 9 + 2 * int(right - left))
    choices: list[list[list[tuple[float, float]]]] = [
        [[(left, -0.5), (right, 0.5)], [(left, 0.5), (right, -0.5)]],
        [[(left, -0.15), (right, -0.15)], [(left, 0.15), (right, 0.15)]],
        [[((left, right)[n % 2], n / 6 - 0.4) for n in range(rng.integers(4, 7))]],
        [[(left + (right - left) * n / turns, 0.9 * (n % 2 - 0.5)) for n in range(turns + 1)]],
    ]
    if text not in ("0", "1", "7"):  # one stroke through these is as likely to be part of them
        level = [(left, 0.0), ((left + right) / 2, 0.0), (right, 0.0)]
        choices += [[level]] * 4 + [[[(left, 0.4), (right, -0.4)]]] * 2
    pen = writing.pen * rng.uniform(0.6, 1.3)
    paths = [np.array(path) for path in texts.pick(rng, choices)]
    added = [polyline(path + rng.normal(0, 0.07, path.shape), pen) for path in paths]
    return writing.with_strokes(*added).each_as(STRUCK)


def corrected(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    wrong, right = struck_out(writer, hand, rng), quantity(writer, hand, rng)
    first, second = (wrong, right) if rng.random() < 0.8 else (right, wrong)
    return first.followed_by(second, rng.uniform(0.05, 1.1))


def mirrored(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    """Write a digit the wrong way round, as children do."""
    hand = _plain(writer, hand, rng)
    wrong = hand.write(texts.pick(rng, _ASYMMETRIC + "567"), rng).scaled(-1, 1).each_as(UNKNOWN)
    if rng.random() < 0.6:
        return wrong
    right = hand.write(texts.digits(rng, rng.integers(1, 3)), rng)
    first, second = (wrong, right) if rng.random() < 0.5 else (right, wrong)
    return first.followed_by(second, rng.uniform(0.05, 0.4))


def upside_down(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    hand = _plain(writer, hand, rng)
    among = DIGITS if hand.is_print else DIGITS.replace("1", "")  # by hand, it may stay a 1
    text = texts.digits(rng, texts.pick(rng, (1, 1, 2, 3, 4, 5)), among)
    strokes, _, boxes = hand.write(text, rng).scaled(-1, -1)
    return PenStrokes(strokes, tuple(_UPSIDE_DOWN.get(c, UNKNOWN) for c in text[::-1]), boxes[::-1])


def sideways(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    """A table is read each way up, and should read well only in one."""
    upright = _plain(writer, hand, rng).write(texts.pick(rng, "2345679"), rng)
    side = texts.pick(rng, (1, -1))
    transposed = upright._replace(strokes=upright.strokes[:, [1, 0, 3, 2, 4, 5]])
    return transposed.scaled(side, -side).as_one(UNKNOWN)


def slash(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    return hand.write("/", rng)


def doodle(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    """Draw a tick, a cross or the like."""
    mark = texts.pick(rng, (TICK,) * 5 + (CROSS,) * 4 + (CROSS * 2, TICK * 2, SQUARE, "?"))
    return writer.hand(rng, Kind.TEMPLATES).write(mark, rng)


def tally(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    """Draw strokes that count: four or more, perhaps barred; or level ones, one above another."""
    mouse, chance = writer.hand(rng, Kind.TEMPLATES).with_mouse(rng), rng.random()
    if chance < 0.25:
        length, levels = rng.uniform(0.3, 1.2), np.linspace(-0.5, 0.5, rng.integers(3, 6))
        ends = [np.array([(-length, y), (length, y)]) + rng.normal(0, 0.04, (2, 2)) for y in levels]
        strokes = np.vstack([polyline(pair, mouse.style.pen) for pair in ends])
        return PenStrokes(strokes, (), np.empty((0, 4))).as_one(UNKNOWN)
    mouse = mouse._replace(style=mouse.style._replace(gap=rng.uniform(0.05, 0.3)))
    if chance < 0.45:
        return mouse.write("1" * rng.integers(4, 6), rng).each_as(UNKNOWN)
    gate = mouse.write("1111", rng)
    left, right = gate.bounds[[0, 2]] + rng.uniform(0.05, 0.3, 2) * (-1, 1)
    rise = rng.normal(0, 0.3)
    gate = gate.with_strokes(polyline(np.array([(left, rise), (right, -rise)]), gate.pen))
    if rng.random() < 0.5:
        gate = gate.followed_by(mouse.write("1" * rng.integers(1, 4), rng), rng.uniform(0.2, 0.6))
    return gate.each_as(UNKNOWN)


def scribble(writer: Writer, hand: Hand, rng: Generator) -> PenStrokes:
    """Draw loops, zigzags or a tangle."""
    count, length = rng.integers(8, 30), rng.uniform(0.8, 5)
    if rng.random() < 0.5:
        points = rng.uniform((0, -0.6), (min(length, 2), 0.6), (count + 4, 2))
    else:
        turns = np.arange(count) * rng.uniform(1.5, np.pi)
        x = np.linspace(0, length, count) + rng.uniform(0, 0.4) * np.sin(turns)
        points = np.column_stack([x, 0.55 * np.cos(turns)]) + rng.normal(0, 0.1, (count, 2))
    strokes = polyline(_smoothed(points) if rng.random() < 0.7 else points, rng.uniform(0.02, 0.06))
    left, right = points[:, 0].min(), points[:, 0].max()
    edges = np.linspace(left, right, int(right - left) + 2)
    boxes = np.array([(start, -0.5, stop, 0.5) for start, stop in pairwise(edges)])
    return PenStrokes(strokes, (UNKNOWN,) * len(boxes), boxes)


def _plain(writer: Writer, hand: Hand, rng: Generator) -> Hand:
    """Return a hand whose digits, turned round, do not pass for some odd style."""
    hand = hand if hand.is_print else writer.hand(rng, Kind.SAMPLES)
    return hand._replace(style=hand.style.careful(rng))


def _smoothed(points: Floats) -> Floats:
    """Cut the corners twice (Chaikin)."""
    for _ in range(2):
        near, far = 0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]
        points = np.stack([near, far], axis=1).reshape(-1, 2)
    return points


_BESIDES: dict[Subject, float] = {
    word: 4.5,
    label: 1.8,
    bars: 4,
    ringed: 3,
    struck_out: 1.8,
    corrected: 1.4,
    mirrored: 1.4,
    upside_down: 1,
    doodle: 1.8,
    tally: 0.8,
    scribble: 1,
}
ON_A_LINE: dict[Subject, float] = {number: 74, with_unit: 5.5, **_BESIDES}
IN_A_CELL: dict[Subject, float] = {digit: 25, quantity: 20, number: 30, with_unit: 3, **_BESIDES}
IN_A_BOX: dict[Subject, float] = {digit: 95, doodle: 2.5, mirrored: 1, sideways: 1, slash: 0.3}
"""How often each subject is drawn there."""
