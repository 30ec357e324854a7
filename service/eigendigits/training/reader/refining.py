"""Each network's last steps, which dwell on what is common in use and rare among composed lines."""

import numpy as np
from numpy.random import Generator

from eigendigits.reading.locate.detector import Detector, features
from eigendigits.reading.recognise.recognizer import Recognizer
from eigendigits.training.reader import paper, subjects
from eigendigits.training.reader.descent import Example
from eigendigits.training.reader.examples import (
    Mix,
    composed_example,
    detector_example,
    nothing_to_detect,
)
from eigendigits.training.reader.glyphs import Kind
from eigendigits.training.reader.texts import weighted
from eigendigits.training.reader.writing import Hand, Writer

_EDGE_SHARE = 0.2


def plain_hand(writer: Writer, rng: Generator) -> Hand:
    """Return one that writes a dataset's digits nearly as they were written."""
    hand = writer.hand(rng, Kind.SAMPLES)
    style = hand.style.careful(rng)._replace(freedom=rng.uniform(0.05, 0.5))
    if rng.random() < 0.65:
        style = style._replace(pen=0, weight=rng.uniform(0.6, 1.3))
    return hand._replace(style=style)


def _printer(writer: Writer, rng: Generator) -> Hand:
    return writer.hand(rng, Kind.PRINT_FONT)


_DIGITS: dict[subjects.Subject, float] = {
    subjects.digit: 99,
    subjects.mirrored: 0.5,
    subjects.doodle: 0.5,
}
_MIXES = [
    (Mix(), 48),
    (Mix(plain_hand, ruled=1, boxes=0.9, in_a_box=_DIGITS), 32),
    (Mix(plain_hand, ruled=0, on_a_line={subjects.number: 1}), 4),
    (Mix(ruled=0, on_a_line={subjects.bars: 1}), 9),
    (Mix(_printer, ruled=0.6, on_a_line={subjects.signed: 1}, in_a_box=_DIGITS), 7),
]


def refining_strip(recognizer: Recognizer, writer: Writer, rng: Generator) -> Example:
    mix, _ = _MIXES[weighted(rng, {n: share for n, (_, share) in enumerate(_MIXES)})]
    return composed_example(recognizer, writer, rng, mix)


def refining_scene(detector: Detector, writer: Writer, rng: Generator) -> Example:
    """From afar, the edge of a page looks much like a 1."""
    if rng.random() > _EDGE_SHARE:
        return detector_example(detector, writer, rng)
    edge = paper.page_edge(rng)
    return nothing_to_detect(detector, features(np.ascontiguousarray(edge)))
