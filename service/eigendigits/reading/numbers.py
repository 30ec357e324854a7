"""Reads the lines of a picture, and says which of them is the number."""

from functools import cache
from itertools import islice
from typing import NamedTuple

from PIL import Image

from eigendigits.errors import LimitError
from eigendigits.reading.alphabet import DIGIT_SYMBOLS, UNKNOWN_SYMBOL
from eigendigits.reading.decoding import Decoding, Hypothesis, decode
from eigendigits.reading.detector import RIVAL_HEIGHT, Detection, Detector
from eigendigits.reading.grammar import MAX_CHARACTERS, Grammar
from eigendigits.reading.lines import Line, cut_strip, lone_stroke
from eigendigits.reading.recognizer import Frames, Recognizer

# Of the detections, the largest first. More lines are needed only to say that there are several.
_MOST_TRIED, _MOST_READ = 12, 4
# The less the detector vouches for a line, the more legible it must be.
_SURE_SCORE, _FEW_CELLS, _SOME_CELLS, _MANY_CELLS = 0.9, 0.5, 3, 8
_LEGIBLE, _CLEAR, _ILLEGIBLE_WEIGHT = 0.5, 0.9, 0.3
_LONGEST_LINE = 3 * MAX_CHARACTERS  # digit heights


class ReadLine(NamedTuple):
    line: Line
    frames: Frames
    decoding: Decoding
    presence: float = 1
    """The chance that it is writing at all: from afar, an empty box is a perfect 0."""

    @property
    def best(self) -> Hypothesis:
        return self.decoding.hypotheses[0] if self.decoding.hypotheses else Hypothesis("", 0)

    @property
    def legibility(self) -> float:
        """Roughly the chance of its likeliest digits, whatever the grammar."""
        frames = self.frames.probabilities
        digits = frames[:, DIGIT_SYMBOLS]
        doubts = digits.sum(axis=1) - digits.max(axis=1) + frames[:, UNKNOWN_SYMBOL]
        return float((1 - doubts).prod()) * (1 - self.decoding.empty)

    @property
    def has_digits(self) -> bool:
        return self.decoding.empty < 0.5

    @property
    def may_have_digits(self) -> bool:
        return self.decoding.empty < 0.85

    @property
    def has_other_writing(self) -> bool:
        return self.decoding.unknown > 0.5


def read_line(
    picture: Image.Image, line: Line, recognizer: Recognizer, grammar: Grammar, count: int = 1
) -> ReadLine:
    if line.length > _LONGEST_LINE:
        raise LimitError(
            f"has a line {line.length:.0f} times as long as it is tall; the limit is "
            f"{_LONGEST_LINE}, for up to {MAX_CHARACTERS} characters"
        )
    frames = recognizer.score(cut_strip(picture, line))
    if (length := frames.character_count) > MAX_CHARACTERS:
        raise LimitError(f"has a line of about {length} characters; the limit is {MAX_CHARACTERS}")
    return ReadLine(line, frames, decode(frames, grammar, count))


def read_lines(
    picture: Image.Image, detector: Detector, recognizer: Recognizer, grammar: Grammar, count: int
) -> list[ReadLine]:
    """Return the line that is likeliest to be the number, and then any others of its size."""

    @cache
    def read(one: Detection) -> ReadLine:
        found = read_line(picture, one.line, recognizer, grammar, count)
        return found._replace(presence=min(one.score / _SURE_SCORE, 1))

    def confirm(one: Detection) -> bool:
        return one.cells > _MANY_CELLS or (one.cells > _FEW_CELLS and read(one).legibility > _CLEAR)

    def is_writing(one: Detection) -> bool:
        if one.score > _SURE_SCORE or one.cells > _SOME_CELLS:
            return read(one).may_have_digits or read(one).has_other_writing
        return one.cells > _FEW_CELLS and read(one).legibility > _LEGIBLE

    def evidence(one: Detection) -> float:
        return one.cells * (_ILLEGIBLE_WEIGHT + read(one).legibility)

    def merit(one: Detection) -> float:
        """Large beats small, and a number beats a word up to ten times its size."""
        return one.area * (1.1 - max(read(one).decoding.empty, read(one).decoding.unknown))

    writing = islice(filter(is_writing, detector.find(picture, confirm)[:_MOST_TRIED]), _MOST_READ)
    kept: list[Detection] = []
    for one in sorted(writing, key=evidence, reverse=True):
        if not any(one.line.covers(other.line) or other.line.covers(one.line) for other in kept):
            kept.append(one)
    # A ruler-straight 1 looks to the detector like the side of a box.
    if not kept and (stroke := lone_stroke(picture)):
        return [read_line(picture, stroke, recognizer, grammar, count)]
    lines = [read(one) for one in sorted(kept, key=merit, reverse=True)]
    return [read for read in lines if read.line.height >= RIVAL_HEIGHT * lines[0].line.height]
