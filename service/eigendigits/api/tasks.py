"""The work of the three routes: from prepared images to results, and how large those can be."""

from collections.abc import Iterable
from typing import Any

from msgspec import UNSET

from eigendigits.api.metrics import Metrics
from eigendigits.api.options import ClassifyOptions, EmbedOptions, ReconstructOptions
from eigendigits.api.schemas import Classification, Embedding, Rebuilt
from eigendigits.intake.form import Prepared
from eigendigits.model.answers import Reconstruction
from eigendigits.model.fitted import Model

# The most JSON that each thing takes, in bytes.
_RESULT, _WEIGHT, _PIXEL, _ENTRY, _PNG_PIXEL = 100, 22, 4, 60, 1.5


def classification_bytes(model: Model, options: ClassifyOptions) -> int:
    if not options.asks_more:
        return _RESULT
    entry = _ENTRY + max(len(label.encode()) for label in model.classes)
    picture = 200 + int(_PNG_PIXEL * len(model.mean)) if model.recipe.neighbors.pictures else 0
    top = min(options.top or 0, len(model.classes)) * entry
    neighbors = (options.neighbors or 0) * (entry + picture)
    return _RESULT + top + neighbors + options.seen * _PIXEL * len(model.mean)


def embedding_bytes(model: Model, options: EmbedOptions) -> int:
    return _RESULT + _WEIGHT * model.width(options.space, options.components or None)


def reconstruction_bytes(model: Model, options: ReconstructOptions) -> int:
    model.width("pixels", options.components or None)
    return _RESULT + _PIXEL * len(model.mean)


def classify(
    model: Model, batch: Prepared, options: ClassifyOptions, metrics: Metrics
) -> Iterable[Classification]:
    labels = options.labels if isinstance(options.labels, str) else None
    answers = model.answer(batch, labels, options.top or 0, options.neighbors or 0, options.seen)
    metrics.count_answers(answers)
    if batch.single:
        return [classification(answers[0])]
    if not options.asks_more:
        # NaN, the confidence of a blank, is written as null.
        columns = answers.label.tolist(), answers.confidence.tolist(), answers.status.tolist()
        return map(Classification, *columns)
    return map(classification, answers)


def embed(model: Model, batch: Prepared, options: EmbedOptions) -> Iterable[Embedding]:
    components = options.components or None
    weights = model.embed(batch._replace(single=False), components=components, space=options.space)
    return (Embedding(row.tolist()) for row in weights)


def rebuilt(reconstruction: Reconstruction) -> Iterable[Rebuilt]:
    images, errors, explained, _ = reconstruction
    for n, image in enumerate(images):
        error = None if errors is None or isinstance(errors, float) else errors.item(n)
        yield Rebuilt(image.tolist(), error, explained)


def classification(answer: Any) -> Classification:
    return Classification(
        answer.label,
        answer.confidence,
        answer.status,
        UNSET if answer.top is None else answer.top,
        UNSET if answer.neighbors is None else answer.neighbors,
        UNSET if answer.seen is None else answer.seen.tolist(),
    )
