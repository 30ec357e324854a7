"""Writes a digit model as one ONNX graph, from model-ready images to labels and confidences."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from eigendigits.errors import BadValueError, require_extra
from eigendigits.model.fitted import Model
from eigendigits.model.reader import Reader
from eigendigits.model.recipe import Recipe
from eigendigits.model.registry import BUNDLED, Registry
from eigendigits.outputs import check_output, write_output
from eigendigits.symbolic.functions import loop, take, where
from eigendigits.symbolic.tensor import Tensor, op, trace

_CHUNK = 128  # images at a time, so that a large batch takes little more memory than a small one
_TERMS = {
    "model_license": "CC-BY-SA-3.0",
    "credit": "Made with EigenDigits from the MNIST database, by Yann LeCun, Corinna Cortes and "
    "Christopher J. C. Burges, and from scans by the contributors to "
    "https://github.com/kensanata/numbers. https://creativecommons.org/licenses/by-sa/3.0/",
}


def export(model: Model | Reader, path: Path) -> float:
    """Write the model's graph to a file, and return the confidence from which to trust it."""
    if isinstance(model, Reader):
        raise BadValueError(
            f"{model.identity} reads whole numbers, and cannot be exported; "
            "choose a digit model such as digits"
        )
    require_extra("onnx", "onnx", "export needs onnx")
    from eigendigits.symbolic.file import Port, serialise

    check_output(path, "onnx")
    graph = trace(partial(_answer, model), 1)
    ports = (
        Port("image", np.uint8, ("N", *model.size)),
        Port("label", object, ("N",)),
        Port("confidence", np.float32, ("N",)),
    )
    content = serialise(graph, str(model.identity), ports, _description(model), _metadata(model))
    write_output(path, content)
    return _threshold(model)


def _metadata(model: Model) -> dict[str, str]:
    """Return what a caller needs beside the outputs."""
    return {
        "name": model.name or "",
        "version": str(model.version or ""),
        "digest": model.digest,
        "classes": json.dumps(model.classes, ensure_ascii=False),
        "threshold": str(_threshold(model)),
        "intake": model.recipe.image.intake,
    } | (_TERMS if _has_bundled_data(model) else {})


def _threshold(model: Model) -> float:
    """Return the least confidence that is `ok`: over a blank's 0, and 1 if none is.

    It lies halfway between two of the graph's steps, so float32 and float64 compare alike.
    """
    steps = np.ceil(float(model.recipe.trust.least_confidence) * 10_000)
    return min((max(float(steps), 1.0) - 0.5) / 10_000, 1.0)


def _has_bundled_data(model: Model) -> bool:
    """Copying and teaching keep the samples of the training data, under whatever name."""
    return set(Registry().load(*BUNDLED).record.data.samples) <= set(model.record.data.samples)


def _description(model: Model) -> str:
    ink = ", light ink on black, centred, 20/28 across" * (model.recipe.image.intake == "ink")
    return (
        f"Reads one character from each grey image, 0 to 255{ink}. "
        "Trust a label only if its confidence reaches the `threshold` in the metadata."
    )


def _answer(model: Model, images: Tensor) -> list[Tensor]:
    def append(turn: Tensor, *so_far: Tensor) -> list[Tensor]:
        start = turn[None] * _CHUNK
        answers = _decide(model.recipe, op("Slice", images, start, start + _CHUNK).astype(float))
        return [op("Concat", *pair, axis=0) for pair in zip(so_far, answers, strict=True)]

    chunks = (images.length() + (_CHUNK - 1)) / _CHUNK
    choice, confidence = loop(chunks, append, np.empty(0, np.int64), np.empty(0))
    return [take(np.array([*model.classes, ""], object), choice), confidence]


def _decide(recipe: Recipe, images: Tensor) -> tuple[Tensor, Tensor]:
    """A blank's choice is −1. Its confidence is 0, since NaN would pass for not being low."""
    batch, loss = images, None
    for step in recipe.steps:
        batch, loss = step.export_with_loss(batch)
    scores, distance = recipe.classifier.export(batch.as_rows())
    confidence = recipe.trust.export(scores, distance if loss is None else distance + loss)
    blank = images.min(1, 2).equals(images.max(1, 2))
    return where(blank, -1, scores.argmax(1)), where(blank, 0.0, confidence)
