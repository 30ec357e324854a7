"""Adds a few labelled pictures to a model, with no refit."""

import warnings
from typing import Any

import numpy as np

from eigendigits.datasets import Split
from eigendigits.errors import EigenDigitsWarning, LimitError
from eigendigits.model import pipeline
from eigendigits.model.artifact import assemble
from eigendigits.model.fitted import Model
from eigendigits.model.gallery import WEIGHTS
from eigendigits.model.record import Parent, Record
from eigendigits.model.registry import Folder, Registry, load
from eigendigits.training.examples import (
    Examples,
    as_datasets,
    fingerprint,
    gather_examples,
    image_hashes,
)
from eigendigits.training.train import keep

MOST_TAUGHT = 10_000
"""Every taught picture is compared with every query, so more belong in training."""


def teach(
    data: Any,
    labels: Any = None,
    *,
    model: Model | str | None = None,
    models: Folder | None = None,
    promote: bool = False,
    per_class: int | None = None,
    split: Split | None = None,
) -> Model:
    """Return a model that also knows these pictures. That of a stored model is its next version."""
    parent = model if isinstance(model, Model) else load(model, models)
    return teach_examples(parent, lesson(parent, data, labels, per_class, split), models, promote)


def lesson(
    parent: Model, data: Any, labels: Any, per_class: int | None, split: Split | None
) -> Examples:
    """Return the data in the model's form, with any new classes after its own."""
    datasets = as_datasets(data, labels, "train", split, parent.size)
    return gather_examples(parent.recipe.image, datasets, per_class, parent.classes)


def teach_examples(
    parent: Model, examples: Examples, models: Folder | None, promote: bool
) -> Model:
    if (taught := parent.record.data.taught + len(examples.labels)) > MOST_TAUGHT:
        raise LimitError(
            f"that would make {taught} taught pictures, and the limit is {MOST_TAUGHT}; "
            "choose fewer with --per-class, or use `train`"
        )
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
    if parent.name is None or parent.version is None:
        return child
    _warn_of_newer(Registry(models), parent.name, parent.version)
    return keep(child, parent.name, models, promote)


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


def _warn_of_newer(registry: Registry, name: str, version: int) -> None:
    newest = max(registry.versions(name), default=version)
    if newest > max(version, registry.current(name) if newest > version else 0):
        warnings.warn(
            f"{name}@{newest} is waiting for promotion, and what it has learned will not be in "
            f"this version; to build on it, use --model {name}@{newest}",
            EigenDigitsWarning,
            stacklevel=4,
        )
