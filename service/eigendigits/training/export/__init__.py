"""Writes a digit model as one ONNX graph, from model-ready images to labels and confidences."""

import json
from pathlib import Path

import numpy as np

from eigendigits.errors import BadValueError, require_extra
from eigendigits.model.fitted import Model
from eigendigits.model.reader import Reader
from eigendigits.model.registry import BUNDLED, Registry
from eigendigits.outputs import check_output, write_output
from eigendigits.training.export.graph import record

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
    graph = record(model)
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
