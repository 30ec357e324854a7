"""The last stage: turns checked texts into a reading, with its confidence and status."""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np
from pydantic import Field

from eigendigits.arrays import Floats
from eigendigits.estimator import Estimator, learned
from eigendigits.identity import Identity
from eigendigits.numerics.rounding import reported
from eigendigits.reading.checks import Checked
from eigendigits.reading.fields import ReadOptions
from eigendigits.reading.layouts import FreeLine, Layout, bounds
from eigendigits.reading.picture import Grey
from eigendigits.reading.recognise.decoding import place
from eigendigits.reading.results import Alternative, Character, Reading

_DOUBTED = 0.5  # the most confidence for a reading that is in doubt for more than its digits
_LEAST_CHANCE, _PRECISION = 1e-30, 1e-7  # sums over paths are only so exact
_LARGEST_INTEGER = 1e15  # JSON's readers round a longer one


class TextCalibration(Estimator):
    """Turns the recogniser's probability for a text into the chance that the text is right."""

    name = "trust"

    least_ok: float = Field(0.95, ge=0, le=1)
    """The confidence from which a reading is `ok`."""

    coefficients: Floats = learned()
    """Slope and intercept, on the log-odds (Platt scaling)."""

    def confidence(self, probability: float) -> float:
        slope, intercept = self.coefficients.tolist()
        return (1 + math.tanh((slope * log_odds(probability) + intercept) / 2)) / 2


def log_odds(probability: float) -> float:
    return math.log(max(probability, _LEAST_CHANCE) / max(1 - probability, _PRECISION))


class Scorer(NamedTuple):
    trust: TextCalibration
    model: Identity
    grey: Grey
    options: ReadOptions

    def score(self, layout: Layout, texts: list[Checked | None]) -> Reading:
        readings = [self._text(checked) if checked else self.blank() for checked in texts]
        whole = readings[0]
        if isinstance(layout, FreeLine):
            whole.box = whole.box or self.grey.box(layout.line.bounds)
        elif layout.is_table:
            for cell, corners in zip(readings, chain(*layout.corners), strict=True):
                self._place(cell, corners)
            whole = self._table(readings, layout.shape[1])
            self._place(whole, layout.outline)
        else:
            self._place(whole, layout.outline)
        for reading in whole, *chain(*whole.cells or ()):  # last, so that nothing uses the rounded
            reading.confidence = reading.confidence and reported(reading.confidence)
            for part in (*reading.characters, *(reading.top or ())):
                part.confidence = reported(part.confidence)
        return whole

    def blank(self) -> Reading:
        return Reading(status="blank", top=[] if self.options.top else None, model=self.model)

    def not_found(self, detail: str) -> Reading:
        reading = self.blank()
        reading.status, reading.detail = "unfamiliar", detail
        reading.cells = [] if self.options.field.grid else None
        return reading

    def _text(self, checked: Checked) -> Reading:
        (read, fault, doubt, share), trust, reading = checked, self.trust, self.blank()
        reading.status, reading.detail = "unfamiliar", fault
        if not (read.may_have_digits and read.hypotheses):
            return reading
        ranked, left = [], 1.0
        for text, probability in read.hypotheses:
            confidence = min(trust.confidence(probability), left)  # so that they sum to at most 1
            ranked.append(Alternative(text, share * confidence))
            left -= confidence
        text, confidence, format = ranked[0].text, ranked[0].confidence, self.options.field.format
        if not fault:
            reading.status = "ok" if confidence >= trust.least_ok else "uncertain"
        if doubt:
            reading.doubt(doubt)
            for alternative in ranked:
                alternative.confidence *= _DOUBTED / max(confidence, _DOUBTED)
        probabilities, boxes = place(read.frames, format, text)
        reading.characters = [
            Character(label, max(trust.confidence(probability), confidence), self.grey.box(box))
            for label, probability, box in zip(text, probabilities.tolist(), boxes, strict=True)
        ]
        reading.text, reading.confidence = text, ranked[0].confidence
        reading.box = self.grey.box(np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)))
        reading.value = _value(text) if format.has_value else None
        reading.top = ranked if self.options.top else None
        return reading

    def _table(self, cells: list[Reading], columns: int) -> Reading:
        doubtful = sum(cell.needs_checking for cell in cells)
        return Reading(
            confidence=math.prod(cell.confidence for cell in cells if cell.confidence is not None),
            status="uncertain" if doubtful else "ok",
            detail=f"{doubtful} of {len(cells)} cells need checking" if doubtful else None,
            cells=[cells[start : start + columns] for start in range(0, len(cells), columns)],
            model=self.model,
        )

    def _place(self, reading: Reading, corners: Floats) -> None:
        reading.box, reading.corners = self.grey.box(bounds(corners)), self.grey.points(corners)


def _value(text: str) -> int | float:
    number = float(text.replace(",", "."))
    return int(number) if text.lstrip("-").isdigit() and abs(number) < _LARGEST_INTEGER else number
