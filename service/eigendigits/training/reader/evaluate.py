"""Measures a reader on pictures whose texts are known."""

import time
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eigendigits.arrays import Bools
from eigendigits.datasets import Dataset
from eigendigits.errors import EigenDigitsWarning
from eigendigits.model.reader import Options, Reader
from eigendigits.model.readings import Reading
from eigendigits.reading.picture import Grey
from eigendigits.training.outcomes import Measured, Outcomes
from eigendigits.training.reader.labelled import Labelled, map_pictures, picture_digest


@dataclass(frozen=True, repr=False)
class ReaderEvaluation(Measured):
    model: Reader
    dataset: Dataset
    readings: list[Reading]
    seconds: float
    """The CPU time to read, without decoding the files."""
    caveats: list[str]
    unreadable: int = 0
    against: "ReaderEvaluation | None" = None

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(
            self.model.identity,
            self.dataset.indices().tolist(),
            self.dataset.sources(),
            self.dataset.known_labels().tolist(),
            [reading.text or "" for reading in self.readings],
            [reading.confidence for reading in self.readings],
            [reading.status for reading in self.readings],
        )

    @cached_property
    def character_error_rate(self) -> float:
        """The edits that would mend all readings, for each character of the true texts."""
        truths, answers = self.outcomes.truths, self.outcomes.answers
        edits = sum(edit_distance(a or "", truth) for a, truth in zip(answers, truths, strict=True))
        return edits / max(sum(map(len, truths)), 1)

    @property
    def cut_off(self) -> float:
        return self.model.recipe.trust.least_ok

    @property
    def _rated(self) -> Bools:
        return np.array([reading.confidence is not None for reading in self.readings])

    def _own_figures(self) -> dict[str, Any]:
        return {"character_error_rate": self.character_error_rate}


def evaluate_reader(
    reader: Reader, labelled: Labelled, skip_unreadable: bool, against: Reader | None
) -> ReaderEvaluation:
    evaluation = _measure(reader, labelled, skip_unreadable)
    if against:
        rival = _measure(against, labelled._replace(dataset=evaluation.dataset), skip_unreadable)
        evaluation = replace(evaluation, against=rival, caveats=evaluation.caveats + rival.caveats)
    for caveat in evaluation.caveats:
        warnings.warn(caveat, EigenDigitsWarning, stacklevel=3)
    return evaluation


def edit_distance(first: str, second: str) -> int:
    """Return the fewest insertions, deletions and substitutions between texts (Levenshtein)."""
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, 1):
        above, row = row, [i]
        for j, b in enumerate(second):
            row.append(min(above[j] + (a != b), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def _measure(reader: Reader, labelled: Labelled, skip_unreadable: bool) -> ReaderEvaluation:
    options = Options.check(labelled.format)
    reader.warm()  # so that compiling is not timed

    def read(grey: Grey) -> tuple[Reading, float, str]:
        start = time.thread_time()
        return reader.read_grey(grey, options), time.thread_time() - start, picture_digest(grey)

    given = labelled.dataset
    dataset, results = map_pictures(read, given, skip_unreadable, f"Reading with {reader.identity}")
    readings, seconds, digests = zip(*results, strict=True)
    caveats = []
    if set(digests).intersection(reader.record.data.samples):
        caveats.append(
            f"{reader.identity} was trained on these pictures, so the figures flatter it"
        )
    marked = sum(not reading.text.isdigit() for reading in readings if reading.text)
    if labelled.has_no_marks and marked > len(readings) / 10:
        caveats.append(
            f"{marked:,} readings have marks and no label has; if the labels leave marks out, "
            "add --format digits"
        )
    return ReaderEvaluation(
        reader, dataset, list(readings), sum(seconds), caveats, len(given) - len(dataset)
    )
