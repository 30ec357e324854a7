"""Measures a model on labelled data."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias, overload

import numpy as np

from eigendigits.arrays import Bools, Ints
from eigendigits.datasets import Dataset, Split
from eigendigits.datasets.labels import natural_order
from eigendigits.errors import BadValueError, warn
from eigendigits.intake.preprocess import Prepared
from eigendigits.model.answers import Answers
from eigendigits.model.fitted import Model
from eigendigits.model.reader import Reader
from eigendigits.model.registry import Folder, expect, load_any
from eigendigits.numerics.rounding import reported
from eigendigits.options import check_threshold
from eigendigits.progress import stage
from eigendigits.training import scores
from eigendigits.training.examples import as_datasets, image_hashes, prepare, prepare_readable
from eigendigits.training.outcomes import Measured, Outcomes
from eigendigits.training.reader.evaluate import ReaderEvaluation, evaluate_reader
from eigendigits.training.reader.evaluate_form import evaluate_form
from eigendigits.training.reader.form_labels import load_for, read_form_labels
from eigendigits.training.reader.labelled import read_labelled, refuse_options


@dataclass(frozen=True, repr=False)
class Evaluation(Measured):
    model: Model
    dataset: Dataset
    batch: Prepared
    answers: Answers
    seconds: float
    """The time to classify, without reading and preprocessing the pictures."""
    unreadable: int = 0
    """How many pictures were skipped, and are in no figure."""
    against: "Evaluation | None" = None
    """That of the model to compare with, on the same pictures."""
    threshold: float | None = None
    target_error: float | None = None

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
    def outcomes(self) -> Outcomes:
        dataset, answers = self.dataset, self.answers
        return Outcomes(
            self.model.identity,
            dataset.indices().tolist(),
            dataset.sources(),
            dataset.known_labels().tolist(),
            answers.label.tolist(),
            [answer.confidence for answer in answers],
            answers.status.tolist(),
        )

    @property
    def cut_off(self) -> float | None:
        if self.threshold is not None:
            return self.threshold
        least = float(self.model.recipe.trust.least_confidence)
        return reported(least) if least <= 1 else None

    @property
    def acceptable(self) -> Bools:
        return np.asarray(self.model.answer(self.batch, threshold=0).status == "ok")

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
        return list(dict.fromkeys(found + (self.against.caveats if self.against else [])))

    def _own_figures(self) -> dict[str, Any]:
        return {
            "by_class": {
                self.classes[place]: scores.tally(self.right[self.truth == place])
                for place in np.unique(self.truth)
            },
            "classes": list(self.classes),
            "confusion": self.confusion.tolist(),
        }


AnyEvaluation: TypeAlias = Evaluation | ReaderEvaluation


@overload
def evaluate(
    data: Any, labels: Any = None, *, model: Reader, **options: Any
) -> ReaderEvaluation: ...
@overload
def evaluate(
    data: Any, labels: Any = None, *, model: Model | str | None = None, **options: Any
) -> Evaluation: ...
def evaluate(
    data: Any,
    labels: Any = None,
    *,
    model: Model | Reader | str | None = None,
    models: Folder | None = None,
    limit: int | None = None,
    split: Split | None = None,
    skip_unreadable: bool = False,
    against: Model | Reader | str | None = None,
    threshold: float | None = None,
    target_error: float | None = None,
    form: Folder | None = None,
    **field: Any,
) -> AnyEvaluation:
    """Classify a dataset's test split, or images with their labels, and score the answers.

    A reader also takes the options of a `Field`: `format`, `boxes`, `grid` and so on; or a `form`.
    """
    if target_error is not None and not 0 < target_error < 1:
        raise BadValueError(
            f"the target error is {target_error:g}; expected a share between 0 and 1, "
            "such as 0.005 for 0.5%"
        )
    model, threshold = load_for(form, model, models), check_threshold(threshold)
    if isinstance(model, Reader):
        other = expect(Reader, load_any(against, models)) if against else None
        if form:
            copies = read_form_labels(data, labels, field | {"form": form}, limit, split=split)
            measured = evaluate_form(model, copies, skip_unreadable, other, threshold)
        else:
            labelled = read_labelled(data, labels, field, "test", split, limit)
            measured = evaluate_reader(model, labelled, skip_unreadable, other, threshold)
        return replace(measured, target_error=target_error)
    refuse_options(field | {"form": form}, model)
    rival = expect(Model, load_any(against, models)) if against else None
    dataset, *others = as_datasets(data, labels, "test", split, model.size, limit)
    if others:
        raise BadValueError("evaluate takes one dataset at a time")
    dataset.known_labels()
    given = len(dataset)
    [(dataset, batch)] = prepare_readable(model.recipe.image, [dataset], skip_unreadable)
    evaluation = _measure(model, dataset, batch, threshold)
    evaluation = replace(evaluation, unreadable=given - len(dataset), target_error=target_error)
    if rival:
        if rival.recipe.image != model.recipe.image:
            batch = prepare(rival.recipe.image, replace(dataset, ignored=()))
        evaluation = replace(evaluation, against=_measure(rival, dataset, batch, threshold))

    for caveat in evaluation.caveats:
        warn(caveat)
    return evaluation


def _measure(
    model: Model, dataset: Dataset, batch: Prepared, threshold: float | None
) -> Evaluation:
    with stage(f"Classifying with {model.identity}"):
        first = Prepared(batch.images[:1], batch.findings[:1], {}, single=False)
        model.answer(first)  # so that compiling is not timed
        start = time.perf_counter()
        answers = model.answer(batch, threshold=threshold)
    seconds = time.perf_counter() - start
    return Evaluation(model, dataset, batch, answers, seconds, threshold=threshold)
