"""Metadata and inference, apart from how their messages travel."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, TypeAlias

import numpy as np

from eigendigits.api.oip.messages import (
    READ_OPTIONS,
    InferenceRequest,
    ModelMetadata,
    ServerMetadata,
    Tensor,
)
from eigendigits.api.oip.tensors import Values, to_pictures
from eigendigits.arrays import Array
from eigendigits.errors import BadValueError
from eigendigits.model.artifact import AnyModel
from eigendigits.model.fitted import Model
from eigendigits.model.registry import Registry
from eigendigits.options import check_threshold, parse_options
from eigendigits.serving.costs import Cost
from eigendigits.serving.engine import Engine
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.reading import Read
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.tasks import (
    RESULT_BYTES,
    WEIGHT_BYTES,
    EigenspaceTask,
    Inputs,
    Job,
    Task,
)

Outputs: TypeAlias = dict[str, Array]


class InferDigits(EigenspaceTask[Outputs], frozen=True, kw_only=True):
    outputs: Sequence[str]
    threshold: float | None

    def result_bytes(self, model: Model) -> int:
        weights = len(model.eigenvalues) if "weights" in self.outputs else 1
        return RESULT_BYTES + WEIGHT_BYTES * weights

    def run(self, job: Job[Outputs]) -> Outputs:
        model, batch = job.digit_model, self.prepare(job)
        found: Outputs = {"weights": model.embed(batch)} if "weights" in self.outputs else {}
        if set(self.outputs) - {"weights"}:
            answers = model.answer(batch, threshold=self.threshold)
            job.metrics.count_answers(answers)
            found["label"] = np.where(answers.choice >= 0, answers.label, "")
            found["confidence"], found["status"] = np.nan_to_num(answers.confidence), answers.status
        return {name: found[name] for name in self.outputs}

    def join(self, parts: list[Outputs]) -> Outputs:
        return _concatenate(parts)


class InferNumbers(Task[Outputs], frozen=True, kw_only=True):
    """The task of /read, with its results as columns."""

    read: Read
    outputs: Sequence[str]

    def bind(self, inputs: Inputs, limits: ServiceSettings) -> tuple[Task[Outputs], Inputs]:
        _, pages = self.read.bind(inputs, limits)
        if len(inputs) > 1 and len(pages) > len(inputs):
            raise BadValueError("a PDF or TIFF gives a row for each page, so send it alone")
        return self, pages

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        return self.read.cost(loaded, inputs, limits)

    def run(self, job: Job[Any]) -> Outputs:
        readings = self.read.run(job)
        found: Outputs = {
            "text": np.array([each.text or "" for each in readings], object),
            "confidence": np.array([each.confidence or 0 for each in readings], float),
            "status": np.array([each.status for each in readings], object),
            "box": np.array([each.box or (0, 0, 0, 0) for each in readings], np.int32),
            "unit": np.array([each.unit or "" for each in readings], object),
        }
        return {name: found[name] for name in self.outputs}

    def join(self, parts: list[Outputs]) -> Outputs:
        return _concatenate(parts)


def plan(
    engine: Engine, loaded: LoadedModel, asked: InferenceRequest[Any], image: Values
) -> Job[Outputs]:
    """Return the job that gives the outputs asked for, or all if none is named."""
    known = [tensor.name for tensor in _outputs(loaded.model)]
    outputs = [output.name for output in asked.outputs or ()] or known
    if unknown := set(outputs).difference(known):
        choices = ", ".join(known)
        raise BadValueError(f"there is no output {min(unknown)[:40]!r}; choose from {choices}")
    try:
        inputs = Inputs(to_pictures(image, loaded.size))
    except BadValueError as error:
        raise with_usage(error.about("image"), loaded.model) from None
    if getattr(asked.parameters, "expected", None) is not None:
        raise BadValueError("no output tensor can hold what expected gives; use /classify or /read")
    if isinstance(loaded.model, Model):
        threshold = check_threshold(getattr(asked.parameters, "threshold", None))
        return engine.plan(InferDigits(outputs=outputs, threshold=threshold), loaded, inputs)
    given = {name: getattr(asked.parameters, name, None) for name in READ_OPTIONS}
    options = (read := parse_options(Read, given)).options
    without_output = {
        "grid": options.field.grid,
        "all": options.field.all,
        "layout": options.field.layout,
        "form": options.form,
        "top": options.top,
        "preview": options.preview,
    }
    if refused := [name for name, value in without_output.items() if value]:
        raise BadValueError(f"no output tensor can hold what {refused[0]} gives; use /read for it")
    return engine.plan(InferNumbers(read=read, outputs=outputs), loaded, inputs)


def with_usage(error: BadValueError, model: AnyModel) -> BadValueError:
    """Complete an error in a request's tensors with what the model accepts."""
    shapes = "[N, H, W]"
    if isinstance(model, Model):
        shapes = f"[N, {model.size[0]}, {model.size[1]}] or [N, {len(model.mean)}]"
    return BadValueError(
        f'{error}; the one input is "image", UINT8 or FP32, of shape {shapes}, '
        "or image files as BYTES, of shape [N]"
    )


def server_metadata() -> ServerMetadata:
    return ServerMetadata("eigendigits", version("eigendigits"), ["binary_tensor_data"])


def model_metadata(model: AnyModel, registry: Registry) -> ModelMetadata:
    versions = [str(number) for number in registry.versions(str(model.name))]
    image = Tensor("image", "BYTES", [-1])
    if isinstance(model, Model):
        image = Tensor("image", "UINT8", [-1, *model.size])
    return ModelMetadata(str(model.name), versions, "eigendigits", [image], _outputs(model))


def _outputs(model: AnyModel) -> list[Tensor]:
    trust = [Tensor("confidence", "FP32", [-1]), Tensor("status", "BYTES", [-1])]
    if isinstance(model, Model):
        weights = Tensor("weights", "FP32", [-1, len(model.eigenvalues)])
        return [Tensor("label", "BYTES", [-1]), *trust, weights]
    text, unit = Tensor("text", "BYTES", [-1]), Tensor("unit", "BYTES", [-1])
    return [text, *trust, Tensor("box", "INT32", [-1, 4]), unit]


def _concatenate(parts: list[Outputs]) -> Outputs:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
