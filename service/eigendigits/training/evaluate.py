"""Measures a model on labelled data."""

import time
import warnings
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eigendigits.arrays import Array, Bools, Floats, Ints
from eigendigits.datasets import Dataset, Split
from eigendigits.errors import BadValueError, EigenDigitsWarning
from eigendigits.intake.form import Prepared
from eigendigits.model.answers import Answers
from eigendigits.model.fitted import Model
from eigendigits.model.registry import Folder, load
from eigendigits.model.trust import ERROR, STATUSES
from eigendigits.progress import stage
from eigendigits.training import scores
from eigendigits.training.examples import as_datasets, image_hashes, natural_order, prepare


@dataclass(frozen=True, repr=False)
class Evaluation:
    """An answer is correct if its best label is, whatever its status."""

    model: Model
    dataset: Dataset
    batch: Prepared
    answers: Answers
    seconds: float
    """The time to classify, without reading files and bringing pictures to form."""

    def __repr__(self) -> str:
        return f"<Evaluation of {self.model.identity}: {self.correct} of {self.total} correct>"

    @cached_property
    def right(self) -> Bools:
        right: Bools = self.answers.label == self.dataset.known_labels().astype(object)
        return right

    @property
    def total(self) -> int:
        return len(self.right)

    @property
    def correct(self) -> int:
        return int(self.right.sum())

    @property
    def error_rate(self) -> float:
        return (self.total - self.correct) / self.total

    @cached_property
    def confidence(self) -> Floats:
        """That of each answer, and 0 for a blank."""
        return np.nan_to_num(self.answers.confidence)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The model's classes, then those that only the data has."""
        others = set(self.dataset.known_labels().tolist()).difference(self.model.classes)
        return (*self.model.classes, *sorted(others, key=natural_order))

    @cached_property
    def truth(self) -> Ints:
        places = {label: place for place, label in enumerate(self.classes)}
        return np.array([places[label] for label in self.dataset.known_labels().tolist()])

    @cached_property
    def confusion(self) -> Ints:
        """Counts by true class (rows) and answer (columns). Blanks are in no column."""
        counts = np.zeros((len(self.classes), len(self.classes)), int)
        answered = self.answers.choice >= 0
        np.add.at(counts, (self.truth[answered], self.answers.choice[answered]), 1)
        return counts

    @cached_property
    def caveats(self) -> list[str]:
        """Reasons not to take the figures at face value."""
        name, known, found = self.model.identity, self.model.record.data, []
        if unknown := self.classes[len(self.model.classes) :]:
            found.append(f"{name} has no class {', '.join(unknown)}; those images count as errors")
        # One image may recur by chance, as a plain 1 does.
        recurring = set(known.samples).intersection(image_hashes(self.batch.images))
        if len(recurring) >= min(3, self.total, known.count):
            found.append(f"{name} was trained on these images, so the figures flatter it")
        return found

    def summary(self) -> dict[str, Any]:
        """Return every figure, ready for JSON."""
        confidence, right = self.confidence, self.right
        return {
            "model": asdict(self.model.identity),
            **_tally(right),
            "by_class": {
                self.classes[place]: _tally(right[self.truth == place])
                for place in np.unique(self.truth)
            },
            "by_status": {
                status: _tally(right[self.answers.codes == code])
                for code, status in enumerate(STATUSES[:ERROR])
            },
            "classes": list(self.classes),
            "confusion": self.confusion.tolist(),
            "calibration_error": scores.calibration_error(confidence, right),
            "reliability": [b._asdict() for b in scores.reliability(confidence, right)],
            "coverage": [c._asdict() for c in scores.error_against_coverage(confidence, right)],
            "seconds": self.seconds,
            "skipped_files": self.dataset.skipped,
        }


def evaluate(
    data: Any,
    labels: Any = None,
    *,
    model: Model | str | None = None,
    models: Folder | None = None,
    limit: int | None = None,
    split: Split | None = None,
) -> Evaluation:
    """Classify a dataset's test split, or images with their labels, and score the answers."""
    model = model if isinstance(model, Model) else load(model, models)
    dataset, *others = as_datasets(data, labels, "test", split, model.size)
    if others:
        raise BadValueError("evaluate takes one dataset at a time")
    dataset = dataset.first(limit)
    dataset.known_labels()
    batch = prepare(model.recipe.image, dataset)
    with stage("Classifying"):
        model.answer(batch._replace(images=batch.images[:1]))  # so that compiling is not timed
        start = time.perf_counter()
        answers = model.answer(batch)
    evaluation = Evaluation(model, dataset, batch, answers, time.perf_counter() - start)

    for caveat in evaluation.caveats:
        warnings.warn(caveat, EigenDigitsWarning, stacklevel=2)
    return evaluation


def _tally(right: Array) -> dict[str, Any]:
    total, correct = len(right), int(right.sum())
    error_rate = (total - correct) / total if total else None
    return {"total": total, "correct": correct, "error_rate": error_rate}
