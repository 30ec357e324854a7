"""What the detector and the recogniser learn from: an image each, and the loss on it."""

from functools import partial

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy.special import expit

from eigendigits.arrays import Floats, Ints
from eigendigits.numerics.ctc import BLANK, posteriors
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
from eigendigits.reading.recognise.alphabet import DIGITS, MARK_SYMBOLS, SYMBOLS
from eigendigits.reading.recognise.recognizer import EXTENTS, LOGITS, Recognizer, softmax
from eigendigits.training.reader.descent import Example
from eigendigits.training.reader.scenes import Written, compose
from eigendigits.training.reader.writing import Writer

_UNJUDGED = 1.3  # digits within this factor of the detector's range may be marked or not
# A lone digit is the hardest line to tell from clutter, and a lone 1 most of all.
_LONE_SHARE, _LONE_DIGITS = 0.25, list(DIGITS + "11111")
_LEAST_WIDTH = 0.5  # digit heights that are marked, however narrow the writing is


def detector_example(detector: Detector, writer: Writer, rng: Generator) -> Example:
    least, most = detecting.LEAST_HEIGHT, detecting.MOST_HEIGHT
    # A search begins at scales where writing is far too small, and only its surroundings show.
    ranges = (least / 1.05, most * 1.05), (least / 4, least), (most, 2.2 * most)
    height = np.exp(rng.uniform(*np.log(ranges[rng.choice(3, p=(0.68, 0.26, 0.06))])))
    # Most scales that are searched have been shrunk, which averages grain and patterns away.
    factor = 2 if rng.random() < 0.5 and height < most else 1
    down, across = (30, 36) if rng.random() < 0.5 else (max(0.5 * height, 8), max(height, 10))
    room = factor * (down + 4), factor * (across + 4)
    lone = str(rng.choice(_LONE_DIGITS)) if rng.random() < _LONE_SHARE else None
    picture, lines = compose(writer, factor * height, room, rng, 0.1, 0.05 if lone else 0.2, lone)
    lines = [
        w._replace(line=w.line.scaled(1 / factor), boxes=w.boxes / factor) for w in lines if w.text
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


def composed_example(recognizer: Recognizer, writer: Writer, rng: Generator) -> Example:
    height = rng.uniform(19, 28) if rng.random() < 0.75 else rng.uniform(9, 19)
    picture, (written, *_) = compose(writer, height, (0.7 * height, 1.5 * height), rng)
    return scene_example(recognizer, picture, written, rng)


def scene_example(
    recognizer: Recognizer, picture: Image.Image, written: Written, rng: Generator
) -> Example:
    strip = cut_strip(picture, misplaced(written.line, rng))
    return Example(strip.ink, partial(_composed_loss, recognizer, strip, written))


def _composed_loss(
    recognizer: Recognizer, strip: Strip, written: Written, outputs: Floats
) -> tuple[float, Floats]:
    """CTC, with each character held to the middle of its box; and the error of the box there."""
    _, text, boxes = written
    frames = strip.columns(boxes[:, 0:4:2]) / recognizer.stride[1]
    middles, reach = frames.mean(axis=1), np.maximum(0.3 * (frames[:, 1] - frames[:, 0]), 1.5)
    spans = np.rint([middles - reach, middles + reach]).astype(np.int64).T.copy()
    loss, gradient, chances = _ctc_loss(outputs, text, spans)
    extents = (boxes - recognizer.anchors(strip, outputs.shape[1])[:, None]) / strip.line.height
    errors = (10 * (outputs[0, :, None, EXTENTS] - extents)).clip(-1, 1)
    gradient[0, :, EXTENTS] = 0.05 * np.einsum("tn,tnk->tk", chances, errors)
    return loss, gradient


def labelled_example(
    picture: Image.Image, line: Line, text: str, digits_only: bool, rng: Generator
) -> Example:
    """Cut a real line a little differently each time: wider or narrower, slanted, and bent."""
    ink = cut_strip(picture, misplaced(line, rng)).ink[..., 0]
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
    return Example(image[..., None], partial(_labelled_loss, text, digits_only))


def _labelled_loss(text: str, digits_only: bool, outputs: Floats) -> tuple[float, Floats]:
    """CTC, in which marks count as blanks where a label does not tell of them.

    That is after the last digit, where filler may stand, or everywhere if it has only digits.
    """
    anywhere = np.tile([0, outputs.shape[1]], (len(text), 1))
    unlabelled = 0
    if not digits_only and text:
        chances = _ctc_loss(outputs, "".join(c for c in text if c in DIGITS), anywhere, 0)[2]
        unlabelled = int(chances[:, -1].argmax())
    loss, gradient, _ = _ctc_loss(outputs, text, anywhere, unlabelled)
    return loss, gradient * (10 / max(loss, 10))  # a label that fits so badly is likely wrong


def _ctc_loss(
    outputs: Floats, text: str, spans: Ints, free_marks_from: int | None = None
) -> tuple[float, Floats, Floats]:
    """Return −log P(text), its gradient, and the chance that each frame shows each character."""
    probabilities = softmax(outputs[0, :, LOGITS])
    symbols = np.array([SYMBOLS.index(character) for character in text], np.int64)
    as_blank = np.zeros_like(probabilities)
    as_blank[:, BLANK] = probabilities[:, BLANK]
    if free_marks_from is not None:
        as_blank[free_marks_from:, MARK_SYMBOLS] = probabilities[free_marks_from:, MARK_SYMBOLS]
    merged = probabilities.copy()
    merged[:, BLANK] = as_blank.sum(axis=1)
    chances, log_probability = posteriors(merged, symbols, spans)
    gradient, characters = np.zeros_like(outputs), chances[:, 1::2]
    if not np.isfinite(log_probability):  # its characters are too crowded, or out of the strip
        return 0.0, gradient, characters
    wanted = as_blank * (chances[:, ::2].sum(axis=1) / merged[:, BLANK])[:, None]
    gradient[0, :, LOGITS] = probabilities - wanted - characters @ np.eye(len(SYMBOLS))[symbols]
    return -log_probability, gradient, characters


def misplaced(line: Line, rng: Generator) -> Line:
    """Move a line about as far as the detector may err."""
    x = np.linspace(line.x[0], line.x[-1], int(line.length / 2) + 2)
    y = np.interp(x, line.x, line.y) + line.height * rng.normal(rng.normal(0, 0.04), 0.04, len(x))
    x[[0, -1]] += line.height * rng.uniform((-0.3, -0.1), (0.1, 0.3))
    return Line(np.sort(x), y, line.height * rng.lognormal(0, 0.09), line.light)
