"""The last stage: turns checked texts into a reading, with its confidence and status."""

import math
from functools import cached_property, partial
from itertools import chain, islice
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from eigendigits.arrays import Floats
from eigendigits.estimator import Estimator, learned
from eigendigits.identity import Identity
from eigendigits.numerics.rounding import reported
from eigendigits.reading.checks import Checked
from eigendigits.reading.choose import SURE_SCORE
from eigendigits.reading.expected import Expected, are_same, probability_of
from eigendigits.reading.fields import ReadOptions
from eigendigits.reading.layouts import FreeLine, Layout, bounds
from eigendigits.reading.ocr import Words
from eigendigits.reading.picture import Frame
from eigendigits.reading.recognise.attempt import Attempt
from eigendigits.reading.recognise.decoding import Transcript, place
from eigendigits.reading.recognise.format import Format
from eigendigits.reading.results import DOUBTED, Alternative, Character, Reading
from eigendigits.reading.wholes import as_numbers, as_table
from eigendigits.verdicts import Verdict, verdict

_LEAST_CHANCE, _PRECISION = 1e-30, 1e-7  # sums over paths are only so exact
_LARGEST_INTEGER = 1e15  # JSON's readers round a longer one


CASES = 3, 3


class Case(NamedTuple):
    """The kinds of reading that are calibrated apart."""

    layout: int = 0
    """A free line, a row of boxes, or a table's cell."""
    known: int = 0
    """What the caller has said of the text: little, a mask, or candidates."""

    @classmethod
    def of(cls, layout: Layout, format: Format) -> Self:
        place = 0 if isinstance(layout, FreeLine) else 1 + layout.is_table
        return cls(place, 2 if format.is_listed else int(bool(format.mask)))


class TextCalibration(Estimator):
    """Turns the recogniser's probability for a text into the chance that the text is right."""

    name = "trust"

    least_ok: float = Field(0.95, ge=0, le=1)
    """The confidence from which a reading is `ok`."""

    coefficients: Floats = learned()
    """Slope and intercept on the log-odds (Platt scaling): for each `Case`, or one pair for all."""

    @cached_property
    def by_case(self) -> Floats:
        return np.broadcast_to(self.coefficients, (*CASES, 2))

    def confidence(self, probability: float, case: Case = Case()) -> float:  # noqa: B008
        slope, intercept = self.by_case[case].tolist()
        return (1 + math.tanh((slope * log_odds(probability) + intercept) / 2)) / 2


def log_odds(probability: float) -> float:
    return math.log(max(probability, _LEAST_CHANCE) / max(1 - probability, _PRECISION))


def chance_of_writing(layout: Layout) -> float:
    """From afar an empty box is a perfect 0, and only the detector can tell."""
    return min(layout.score / SURE_SCORE, 1) if isinstance(layout, FreeLine) else 1


class Scorer(NamedTuple):
    trust: TextCalibration
    model: Identity
    frame: Frame
    options: ReadOptions

    def score(self, attempt: Attempt, texts: list[Checked | None]) -> Reading:
        layout, field = attempt.layout, self.options.field
        readings = [self.text(layout, checked) if checked else self.empty() for checked in texts]
        whole = readings[0]
        if isinstance(layout, FreeLine):
            whole.box = whole.box or self.frame.box(layout.line.bounds)
        elif not layout.is_table:
            self.place(whole, layout.outline)
        else:
            for cell, corners in zip(readings, chain(*layout.corners), strict=True):
                self.place(cell, corners)
            for row, column, span, corners in layout.places.values():
                if span != (1, 1):
                    self.place(merged := readings[row * layout.shape[1] + column], corners)
                    merged.span = span
            if field.all:
                whole = as_numbers(readings, attempt.transcripts)
            else:
                whole = as_table(readings, attempt.transcripts, layout, field.header)
                self.place(whole, layout.outline)
        return rounded(whole)

    def blank(self) -> Reading:
        reading = self.empty()
        reading.numbers = [] if self.options.field.all else None
        return reading

    def not_found(self, detail: str) -> Reading:
        reading = self.blank()
        reading.status, reading.detail = "unfamiliar", detail
        reading.cells = [] if self.options.field.grid else None
        return reading

    def empty(self) -> Reading:
        return Reading(
            status="blank",
            verdict="unclear" if self.options.expected else None,
            top=[] if self.options.top else None,
            model=self.model,
        )

    def _status(self, confidence: float) -> Literal["ok", "uncertain"]:
        least = self.trust.least_ok if self.options.threshold is None else self.options.threshold
        return "ok" if reported(confidence) >= least else "uncertain"

    def _words(self, words: Words, doubt: str | None) -> Reading:
        reading = self.empty()
        reading.text, reading.confidence, reading.kind = *words, "text"
        reading.status = self._status(words.confidence)
        if doubt:
            reading.doubt(doubt)
            reading.confidence = min(words.confidence, DOUBTED)
        return reading

    def text(self, layout: Layout, checked: Checked, is_calibrated: bool = False) -> Reading:
        if checked.words:
            return self._words(checked.words, checked.doubt)
        (read, fault, doubt, rivals), reading = checked[:4], self.empty()
        reading.status, reading.detail = "unfamiliar", fault
        if not (read.may_have_digits and read.hypotheses):
            return reading
        format = self.options.field.allowed
        calibrated = partial(self.trust.confidence, case=Case.of(layout, format))
        ranked, left = [], 1.0
        likeliest: dict[str, float] = {}  # a text may come again with another unit
        for one in read.hypotheses:
            likeliest.setdefault(one.text, one.probability)
        for text, probability in islice(likeliest.items(), self.options.top or 1):
            chance = chance_of_writing(layout) * probability
            confidence = min(chance if is_calibrated else calibrated(chance), left)
            ranked.append(Alternative(text, confidence / (1 + rivals)))
            left -= confidence  # so that they sum to at most 1
        best, confidence = read.best, ranked[0].confidence
        if not fault:
            reading.status = self._status(confidence)
        if doubt:
            reading.doubt(doubt)
            for alternative in ranked:
                alternative.confidence *= DOUBTED / max(confidence, DOUBTED)
        probabilities, boxes = place(read.frames, format, best)
        reading.characters = [
            Character(label, max(calibrated(probability), confidence), self.frame.box(box))
            for label, probability, box in zip(
                best.text, probabilities.tolist(), boxes, strict=True
            )
        ]
        reading.text, reading.confidence = best.text, ranked[0].confidence
        reading.box = self.frame.box(np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)))
        reading.value = _value(best.text) if format.has_value else None
        reading.unit, reading.top = best.meaning.unit, ranked if self.options.top else None
        if self.options.expected and not (fault or doubt):
            reading.verdict = self._verdict(self.options.expected, layout, read, confidence)
        return reading

    def _verdict(
        self, expected: Expected, layout: Layout, read: Transcript, confidence: float
    ) -> Verdict:
        field = self.options.field
        text = expected.text(field.notation)
        probability = probability_of(text, read, field.notation, field.allowed.is_listed)
        calibrated = partial(self.trust.confidence, case=Case.of(layout, field.notation))
        is_written = chance_of_writing(layout)
        others = is_written * (1 - read.empty) * (1 - calibrated(probability))
        is_read = are_same(text, read.best.text, field.notation)
        found = verdict(min(calibrated(is_written * probability), confidence), others)
        return found if is_read == (found == "right") else "unclear"

    def place(self, reading: Reading, corners: Floats) -> None:
        reading.box, reading.corners = self.frame.box(bounds(corners)), self.frame.points(corners)


def rounded(whole: Reading) -> Reading:
    """Do this last, so that nothing uses a rounded confidence."""
    for reading in whole, *(whole.fields or {}).values(), *whole.parts:
        reading.confidence = reading.confidence and reported(reading.confidence)
        for part in (*reading.characters, *(reading.top or ())):
            part.confidence = reported(part.confidence)
    return whole


def _value(text: str) -> int | float:
    number = float(text.replace(",", "."))
    return int(number) if text.lstrip("-").isdigit() and abs(number) < _LARGEST_INTEGER else number
