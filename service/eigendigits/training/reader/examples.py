"""What the detector and the recogniser learn from: an image each, and the loss on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy.special import expit

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.numerics.ctc import BLANK, posteriors
from eigendigits.reading.cells import Cell
from eigendigits.reading.cut import cut
from eigendigits.reading.lines import Line, Strip, cut_strip
from eigendigits.reading.locate import detector as detecting
from eigendigits.reading.locate.detector import (
    LIGHT,
    LOG_HEIGHT,
    OFFSET,
    SCORE,
    USUAL_HEIGHT,
    Detector,
)
from eigendigits.reading.recognise.alphabet import (
    CROSS,
    CURRENCIES,
    DIGITS,
    FILLER,
    FILLER_SYMBOLS,
    MARKS,
    STRUCK,
    SYMBOLS,
    UNITS,
    UNKNOWN,
    numbers,
)
from eigendigits.reading.recognise.recognizer import Recognizer
from eigendigits.training.reader import subjects
from eigendigits.training.reader.descent import Example
from eigendigits.training.reader.pages import ruled
from eigendigits.training.reader.scenes import Written, compose, neighbours
from eigendigits.training.reader.texts import pick, weighted
from eigendigits.training.reader.writing import Hand, Writer

_UNJUDGED = 1.3  # digits within this factor of the detector's range may be marked or not
# A lone digit is the hardest line to tell from clutter, and a lone 1 most of all.
_TO_DETECT = subjects.ON_A_LINE | {subjects.digit: 22, subjects.bars: 14, subjects.ringed: 7}
_HEIGHTS, _SMALL_SHARE = {False: (19, 28), True: (9, 19)}, 0.22  # of digits, in pixels
_DEFOCUS, _DEFOCUSED_SHARE = (0.04, 0.13), 0.4  # of print; σ, in digit heights
_FROM_AFAR_SHARE = 0.4  # of rings: the detector takes the ring for a digit
_CAREFUL_SHARE, _DASH_SHARE = 0.4, 0.06  # of what is ruled
_NOT_IN_LABELS = numbers([*CURRENCIES, *UNITS, *"'+)", STRUCK])
_ONE_HOT = np.eye(len(SYMBOLS))
_LEAST_WIDTH = 0.5  # digit heights that are marked, however narrow the writing is


class Mix(NamedTuple):
    """What the recogniser is shown, and how often."""

    hand: Callable[[Writer, Generator], Hand] = Writer.hand
    ruled: float = 0.3
    boxes: float = 0.55
    """The share of lines that are in a cell or a box, and of those the share in a box."""
    on_a_line: Mapping[subjects.Subject, float] = subjects.ON_A_LINE
    in_a_box: Mapping[subjects.Subject, float] = subjects.IN_A_BOX


_USUAL = Mix()


def nothing_to_detect(detector: Detector, image: Floats) -> Example:
    return Example(image, partial(_detector_loss, [], detector.stride, len(image)))


def detector_example(detector: Detector, writer: Writer, rng: Generator) -> Example:
    least, most = detecting.LEAST_HEIGHT, detecting.MOST_HEIGHT
    # A search begins at scales where writing is far too small, and only its surroundings show.
    ranges = (least / 1.05, most * 1.05), (least / 4, least), (most, 2.2 * most)
    height = np.exp(rng.uniform(*np.log(ranges[rng.choice(3, p=(0.68, 0.26, 0.06))])))
    # Most scales that are searched have been shrunk, which averages grain and patterns away.
    factor = 2 if rng.random() < 0.5 and height < most else 1
    down, across = (30, 36) if rng.random() < 0.5 else (max(0.5 * height, 8), max(height, 10))
    room = factor * (down + 4), factor * (across + 4)
    main = weighted(rng, _TO_DETECT)(writer, writer.hand(rng), rng)
    others = neighbours(writer, 0.2 if len(main.symbols) > 2 else 0.05, rng)
    picture, lines = compose([main, *others], factor * height, room, rng, empty=0.1)
    lines = [
        w._replace(line=w.line.scaled(1 / factor), boxes=w.boxes / factor)
        for w in lines
        if w.symbols
    ]
    image = detecting.features(np.asarray(picture.reduce(factor)))
    return Example(image, partial(_detector_loss, lines, detector.stride, len(image)))


def _detector_loss(
    lines: list[Written], stride: tuple[int, int], rows: int, outputs: Floats
) -> tuple[float, Floats]:
    """Cross-entropy for the score and polarity; absolute error for the centre and height."""
    y, x = ((np.arange(n) + 0.5) * step for n, step in zip(outputs.shape, stride, strict=False))
    wanted = np.zeros((*outputs.shape[:2], 4), np.float32)
    judged = np.ones(outputs.shape[:2], bool)
    for line, _, boxes in lines:
        offset = np.interp(x, line.x, line.y) - y[:, None]
        widening = max(_LEAST_WIDTH - line.length, 0) * line.height / 2
        beside = np.maximum(line.x[0] - x, x - line.x[-1]) - widening
        reach = max(0.25 * line.height, stride[0] / 2)
        excess = max(detecting.LEAST_HEIGHT / line.height, line.height / detecting.MOST_HEIGHT)
        if excess < _UNJUDGED and 0 < line.y.mean() < rows:
            judged &= (
                (abs(offset) > 1.6 * reach)
                | ((beside > stride[1]) & (x < line.x[0]))
                | (x > boxes[:, 2].max() + widening + stride[1])
            )
            whole = 0.2 * line.height < line.y.mean() < rows - 0.2 * line.height
            if excess < 1.05 and whole:
                core = (abs(offset) <= reach) & (beside < stride[1] / 2)
                wanted[core] = 1, line.light, 0, np.log(line.height / USUAL_HEIGHT)
                wanted[core, OFFSET] = offset[core] / USUAL_HEIGHT
    core = wanted[..., SCORE] > 0
    errors = outputs[..., :4] - wanted
    errors[..., [SCORE, LIGHT]] = expit(outputs[..., [SCORE, LIGHT]]) - wanted[..., [SCORE, LIGHT]]
    errors[..., [OFFSET, LOG_HEIGHT]] = (10 * errors[..., [OFFSET, LOG_HEIGHT]]).clip(-1, 1)
    errors[..., SCORE] *= judged | core
    errors[..., LIGHT:] *= core[..., None]
    gradient = np.zeros_like(outputs)
    gradient[..., :4] = errors / np.sqrt(core.sum() + 4)  # a lone digit matters nearly as much
    return float(np.square(gradient).sum()), gradient


def composed_example(
    recognizer: Recognizer, writer: Writer, rng: Generator, mix: Mix = _USUAL
) -> Example:
    """Draw a free line, a box or a cell. It has no symbol that the alphabet lacks."""
    alphabet = set(recognizer.alphabet)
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
            return Example(strip.ink, partial(_composed_loss, recognizer, strip, symbols, boxes))


def _free_line(
    writer: Writer, hand: Hand, height: float, defocus: float, mix: Mix, rng: Generator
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
    writer: Writer, hand: Hand, height: float, defocus: float, mix: Mix, rng: Generator
) -> tuple[Image.Image, Written] | None:
    """Cut a cell out as the pipeline does, with what that leaves of rules and neighbours."""
    are_boxes, count = rng.random() < mix.boxes, pick(rng, (1, 1, 1, 1, 2))
    if rng.random() < _CAREFUL_SHARE:
        hand = hand._replace(style=hand.style.careful(rng))
    shares = mix.in_a_box if are_boxes else subjects.IN_A_CELL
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


def _composed_loss(
    recognizer: Recognizer, strip: Strip, symbols: Sequence[str], boxes: Floats, outputs: Floats
) -> tuple[float, Floats]:
    """CTC, with each character held to the middle of its box; and the error of the box there."""
    frames = strip.columns(boxes[:, 0:4:2]) / recognizer.stride[1]
    middles, reach = frames.mean(axis=1), np.maximum(0.3 * (frames[:, 1] - frames[:, 0]), 1.5)
    spans = np.rint([middles - reach, middles + reach]).astype(np.int64).T.copy()
    loss, gradient, chances = _ctc_loss(recognizer, outputs, symbols, spans)
    extents = (boxes - recognizer.anchors(strip, outputs.shape[1])[:, None]) / strip.line.height
    errors = (10 * (outputs[0, :, None, recognizer.extents] - extents)).clip(-1, 1)
    gradient[0, :, recognizer.extents] = 0.05 * np.einsum("tn,tnk->tk", chances, errors)
    return loss, gradient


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
    return Example(image[..., None], partial(_labelled_loss, recognizer, text, digits_only))


def _labelled_loss(
    recognizer: Recognizer, text: Sequence[str], digits_only: bool, outputs: Floats
) -> tuple[float, Floats]:
    """CTC, in which symbols count as blanks where a label does not tell of them.

    That holds for units and the like. It holds for marks after the last digit, where filler may
    stand, or everywhere if the labels have only digits.
    """
    anywhere = np.tile([0, outputs.shape[1]], (len(text), 1))
    free = np.zeros((outputs.shape[1], len(SYMBOLS)), bool)
    free[:, FILLER_SYMBOLS] = free[:, _NOT_IN_LABELS] = True
    free[:, numbers(set(text).difference(FILLER))] = False
    if not digits_only and (digits := [symbol for symbol in text if symbol in DIGITS]):
        chances = _ctc_loss(recognizer, outputs, digits, anywhere, free)[2]
        free[: chances[:, -1].argmax(), numbers(MARKS)] = False
    loss, gradient, _ = _ctc_loss(recognizer, outputs, text, anywhere, free)
    return loss, gradient * (10 / max(loss, 10))  # a label that fits so badly is likely wrong


def _ctc_loss(
    recognizer: Recognizer,
    outputs: Floats,
    text: Sequence[str],
    spans: Ints,
    free: Bools | bool = False,
) -> tuple[float, Floats, Floats]:
    """Return −log P(text), its gradient, and the chance that each frame shows each character."""
    probabilities = recognizer.probabilities(outputs[0])
    symbols = np.array(numbers(text), np.int64)
    as_blank = probabilities * free
    as_blank[:, BLANK] = probabilities[:, BLANK]
    merged = probabilities.copy()
    merged[:, BLANK] = as_blank.sum(axis=1)
    chances, log_probability = posteriors(merged, symbols, spans)
    gradient, characters = np.zeros_like(outputs), chances[:, 1::2]
    if not np.isfinite(log_probability):  # its characters are too crowded, or out of the strip
        return 0.0, gradient, characters
    wanted = as_blank * (chances[:, ::2].sum(axis=1) / merged[:, BLANK])[:, None]
    errors = probabilities - wanted - characters @ _ONE_HOT[symbols]
    gradient[0, :, recognizer.logits] = errors[:, recognizer.columns]
    return -log_probability, gradient, characters


def misplaced(line: Line, rng: Generator) -> Line:
    """Move a line about as far as the detector may err."""
    x = np.linspace(line.x[0], line.x[-1], int(line.length / 2) + 2)
    y = np.interp(x, line.x, line.y) + line.height * rng.normal(rng.normal(0, 0.04), 0.04, len(x))
    x[[0, -1]] += line.height * rng.uniform((-0.3, -0.1), (0.1, 0.3))
    return Line(np.sort(x), y, line.height * rng.lognormal(0, 0.09), line.light)
