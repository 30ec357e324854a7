"""Adds a few labelled pictures to a model, with no refit."""

from collections.abc import Callable
from typing import Any, overload

import numpy as np

from eigendigits.datasets import Dataset, Split
from eigendigits.errors import LimitError, warn
from eigendigits.model import pipeline
from eigendigits.model.artifact import assemble
from eigendigits.model.calibration import OK
from eigendigits.model.fitted import Model
from eigendigits.model.gallery import WEIGHTS
from eigendigits.model.reader import Reader
from eigendigits.model.record import Parent, Record
from eigendigits.model.registry import Folder, Registry
from eigendigits.training.examples import (
    Examples,
    as_datasets,
    fingerprint,
    gather_examples,
    image_hashes,
    joined,
    listed,
)
from eigendigits.training.reader.form_labels import load_for, read_form_labels
from eigendigits.training.reader.labelled import read_labelled, refuse_options
from eigendigits.training.reader.teach import Lesson, teach_form, teach_reader
from eigendigits.training.train import store

MOST_TAUGHT = 10_000
"""Every taught picture is compared with every query, so more belong in training."""


@overload
def teach(data: Any, labels: Any = None, *, model: Reader, **options: Any) -> Reader: ...
@overload
def teach(
    data: Any, labels: Any = None, *, model: Model | str | None = None, **options: Any
) -> Model: ...
def teach(
    data: Any,
    labels: Any = None,
    *,
    model: Model | Reader | str | None = None,
    models: Folder | None = None,
    promote: bool = False,
    per_class: int | None = None,
    limit: int | None = None,
    split: Split | None = None,
    skip_unreadable: bool = False,
    report: Callable[[Lesson[Any]], object] | None = None,
    form: Folder | None = None,
    **field: Any,
) -> Model | Reader:
    """Return a model that also knows these pictures. That of a stored model is its next version.

    A reader also takes the options of a `Field`, or a `form`. `report` is told how much was gained.
    """
    parent, registry = load_for(form, model, models), Registry(models)
    if parent.name:
        registry.check_writable()
    lesson: Lesson[Any]
    if isinstance(parent, Reader) and form:
        unfit = {"split": split, "per_class": per_class}
        copies = read_form_labels(data, labels, field | {"form": form}, limit, **unfit)
        lesson = teach_form(parent, copies, skip_unreadable)
    elif isinstance(parent, Reader):
        labelled = read_labelled(data, labels, field, "train", split, limit, per_class)
        lesson = teach_reader(parent, labelled, skip_unreadable)
    else:
        refuse_options(field | {"form": form}, parent)
        examples = _read_examples(parent, data, labels, per_class, split, limit, skip_unreadable)
        lesson = _teach_examples(parent, examples)
    child: Model | Reader = lesson.model
    if parent.name and parent.version:
        _warn_of_newer(registry, parent.name, parent.version)
        child = store(child, parent.name, models, promote)
    if report:
        report(lesson)
    return child


def _read_examples(
    parent: Model,
    data: Any,
    labels: Any,
    per_class: int | None,
    split: Split | None,
    limit: int | None,
    skip_unreadable: bool,
) -> Examples:
    """Return the data as model-ready images, with any new classes after the parent's."""
    datasets = as_datasets(data, labels, "train", split, parent.size, limit)
    settings = parent.recipe.image
    examples = gather_examples(settings, datasets, per_class, parent.classes, skip_unreadable)
    if (taught := parent.record.data.taught + len(examples.labels)) > MOST_TAUGHT:
        raise LimitError(
            f"that would make {taught} taught pictures, and the limit is {MOST_TAUGHT}; "
            "choose fewer with --per-class, or use `train`"
        )
    if labels is None:  # a caller who passes the labels is usually overruling the model on purpose
        _warn_of_conflicts(parent, examples, datasets)
    return examples


def _teach_examples(parent: Model, examples: Examples) -> Lesson[Model]:
    recipe = parent.recipe
    features = pipeline.features(recipe.steps, examples.images)
    weights = pipeline.features([parent.eigenspace], examples.images)[:, :WEIGHTS]
    new_classes = examples.odd_classes()[len(parent.classes) :]
    recipe = recipe._replace(
        classifier=recipe.classifier.teach(features, examples.labels),
        neighbors=recipe.neighbors.adding(weights),
        trust=recipe.trust.having(odd_classes=np.append(recipe.trust.odd_classes, new_classes)),
    )
    child = assemble(recipe, examples.classes, _record(parent, examples))
    return Lesson(child, len(examples.labels), 0, examples.correct(parent), examples.correct(child))


def _record(parent: Model, examples: Examples) -> Record:
    before, count = parent.record.data, len(examples.labels)
    names = np.array(examples.classes)[examples.labels].tolist()
    data = {
        "count": before.count + count,
        "taught": before.taught + count,
        "fingerprint": fingerprint(examples.images, names, before.fingerprint),
        "samples": before.samples + image_hashes(examples.images[:16]),
    }
    validation = parent.record.validation
    method = validation.method.removesuffix(", before teaching") + ", before teaching"
    return Record(
        seed=parent.record.seed,
        data=before.model_copy(update=data),
        validation=validation.model_copy(update={"method": method}),
        parent=Parent(name=parent.name, version=parent.version, digest=parent.digest),
    )


def _warn_of_conflicts(parent: Model, examples: Examples, datasets: list[Dataset]) -> None:
    """Name the pictures that may be mislabelled, since teaching overrules the model."""
    answers = examples.answers(parent)
    conflicts = np.flatnonzero((answers.codes == OK) & (answers.choice != examples.labels))
    if not len(conflicts):
        return
    sources = {
        dataset.first_row + row: source
        for dataset in joined(datasets)
        for row, source in zip(dataset.rows.tolist(), dataset.sources(), strict=True)
    }
    found = [
        f"{sources[examples.rows[n]]} (labelled {examples.classes[examples.labels[n]]}, "
        f"read as {answers.label[n]})"
        for n in conflicts
    ]
    warn(
        f"{parent.identity} confidently reads {len(found):,} of {len(examples.labels):,} pictures "
        f"as another label; check them: {listed(found)}"
    )


def _warn_of_newer(registry: Registry, name: str, version: int) -> None:
    newest = max(registry.versions(name), default=version)
    if newest > max(version, registry.current(name) if newest > version else 0):
        warn(
            f"{name}@{newest} is waiting for promotion, and what it has learned will not be in "
            f"this version; to build on it, use --model {name}@{newest}"
        )
