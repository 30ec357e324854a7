"""What the recogniser learns from: strips that are cut from composed or labelled pictures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image

from eigendigits.reading.cells import Cell
from eigendigits.reading.cut import cut
from eigendigits.reading.lines import Line, cut_strip
from eigendigits.reading.recognise.alphabet import (
    CROSS,
    STRUCK,
    UNKNOWN,
)
from eigendigits.reading.recognise.recognizer import Recognizer
from eigendigits.training.reader import subjects
from eigendigits.training.reader.descent import Example
from eigendigits.training.reader.losses import composed_loss, labelled_loss
from eigendigits.training.reader.pages import ruled
from eigendigits.training.reader.scenes import Written, compose, neighbours
from eigendigits.training.reader.texts import pick, weighted
from eigendigits.training.reader.writing import Hand, Writer

_HEIGHTS, _SMALL_SHARE = {False: (19, 28), True: (9, 19)}, 0.22  # of digits, in pixels
_DEFOCUS, _DEFOCUSED_SHARE = (0.04, 0.13), 0.4  # of print; σ, in digit heights
_FROM_AFAR_SHARE = 0.4  # of rings: the detector takes the ring for a digit
_CAREFUL_SHARE, _DASH_SHARE = 0.4, 0.06  # of what is ruled


class _Mix(NamedTuple):
    """A kind of example for the recogniser."""

    share: float
    hand: Callable[[Writer, Generator], Hand] = Writer.hand
    ruled: float = 0.25
    boxes: float = 0.45
    """The share of lines that are in a cell or a box, and of those the share in a box."""
    on_a_line: Mapping[subjects.Subject, float] = subjects.ON_A_LINE


# Bent and restyled digits leave a dataset's own odd shapes unlearned, and a row of plain ones is
# the cheapest way to show many.
_MIXES = [
    _Mix(71),
    _Mix(19, Writer.plain_hand, ruled=0.33, boxes=1, on_a_line={subjects.digits: 1}),
    _Mix(5, ruled=0, on_a_line={subjects.bars: 6, subjects.tally: 1}),
    _Mix(5, Writer.printer, ruled=0.5, boxes=1, on_a_line={subjects.signed: 1}),
]


def composed_example(recognizer: Recognizer, writer: Writer, rng: Generator) -> Example:
    """Draw a free line, a box or a cell. It has no symbol that the alphabet lacks."""
    alphabet = set(recognizer.alphabet)
    mix = _MIXES[weighted(rng, {n: each.share for n, each in enumerate(_MIXES)})]
    while True:
        hand, height = mix.hand(writer, rng), rng.uniform(*_HEIGHTS[rng.random() < _SMALL_SHARE])
        defocus = rng.uniform(*_DEFOCUS) * (hand.is_print and rng.random() < _DEFOCUSED_SHARE)
        scene = _cell if rng.random() < mix.ruled else _free_line
        if not (found := scene(writer, hand, height, defocus, mix, rng)):
            continue
        picture, (line, symbols, boxes) = found
        symbols = tuple(
            s if s in alphabet or s not in (CROSS, STRUCK) else UNKNOWN for s in symbols
        )
        if alphabet.issuperset(symbols):
            strip = cut_strip(picture, line, recognizer.strip)
            return Example(strip.ink, partial(composed_loss, recognizer, strip, symbols, boxes))


def _free_line(
    writer: Writer, hand: Hand, height: float, defocus: float, mix: _Mix, rng: Generator
) -> tuple[Image.Image, Written]:
    main = (subject := weighted(rng, mix.on_a_line))(writer, hand, rng)
    lines, room = [main, *neighbours(writer, 0.05, rng)], (0.7 * height, 1.5 * height)
    picture, (written, *_) = compose(lines, height, room, rng, 0.02, 0.7 * defocus)
    line = written.line
    if subject is subjects.ringed and rng.random() < _FROM_AFAR_SHARE:
        left, top, right, bottom = height * main.bounds
        x = line.x.mean() + np.array([left - right, right - left]) / 2
        line = line._replace(x=x, height=bottom - top)
    return picture, written._replace(line=misplaced(line, rng))


def _cell(
    writer: Writer, hand: Hand, height: float, defocus: float, mix: _Mix, rng: Generator
) -> tuple[Image.Image, Written] | None:
    """Cut a cell out as the pipeline does, with what that leaves of rules and neighbours."""
    are_boxes, count = rng.random() < mix.boxes, pick(rng, (1, 1, 1, 1, 2))
    if rng.random() < _CAREFUL_SHARE:
        hand = hand._replace(style=hand.style.careful(rng))
    shares = subjects.IN_A_BOX if are_boxes else subjects.IN_A_CELL
    writings = [weighted(rng, shares)(writer, hand, rng) for _ in range(count)]
    if count > 1 and rng.random() < _DASH_SHARE:
        writings[0] = hand.write("-", rng)
    step = pick(rng, (1, -1))  # the first is learned from, on either side of the other
    page = ruled([writings[::step]], are_boxes, height, 0.8, defocus, rng)
    corners = page.cells.corners + rng.normal(0, 0.015 * height, page.cells.corners.shape)
    if not (cell := cut(page.picture, replace(page.cells, corners=corners))[::step][0]):
        return None
    assert cell.ink
    inside = np.subtract(cell.picture.size, 2 * cell.ink.margin)
    boxes = page.shares[::step][0] * np.tile(inside, 2) + cell.ink.margin
    line = cell.line._replace(height=cell.line.height * rng.lognormal(0, 0.03))
    return cell.picture, Written(line, writings[0].symbols, boxes)


def labelled_example(
    recognizer: Recognizer, cell: Cell, text: Sequence[str], digits_only: bool, rng: Generator
) -> Example:
    """Cut a real line a little differently each time: wider or narrower, slanted, and bent."""
    ink = cut_strip(cell.picture, misplaced(cell.line, rng), recognizer.strip).ink[..., 0]
    height, width = ink.shape
    stretch, slant = rng.lognormal(0, 0.12), rng.normal(0, 0.15)
    matrix = 1 / stretch, slant, -4 - slant * height / 2, 0, 1, 0
    size = int((width + 8) * stretch), height
    bent = Image.fromarray(ink).transform(
        size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
    )
    image = np.asarray(bent) ** np.float32(rng.lognormal(0, 0.2)) * np.float32(
        rng.lognormal(0, 0.1)
    )
    image += rng.standard_normal(image.shape, np.float32).clip(0) * np.float32(rng.uniform(0, 0.08))
    return Example(image[..., None], partial(labelled_loss, recognizer, text, digits_only))


def misplaced(line: Line, rng: Generator) -> Line:
    """Move a line about as far as the detector may err."""
    x = np.linspace(line.x[0], line.x[-1], int(line.length / 2) + 2)
    y = np.interp(x, line.x, line.y) + line.height * rng.normal(rng.normal(0, 0.04), 0.04, len(x))
    x[[0, -1]] += line.height * rng.uniform((-0.3, -0.1), (0.1, 0.3))
    return Line(np.sort(x), y, line.height * rng.lognormal(0, 0.09), line.light)
