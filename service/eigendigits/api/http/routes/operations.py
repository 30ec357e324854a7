"""Routes for operators: probes, models and metrics."""

import asyncio
from dataclasses import asdict
from typing import Annotated, Any

from msgspec import Meta, Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from eigendigits.api.http.replies import Reply
from eigendigits.api.http.request import Request
from eigendigits.api.http.routing import Route
from eigendigits.model.artifact import AnyModel
from eigendigits.model.fitted import Model
from eigendigits.model.registry import Registry, parse_reference
from eigendigits.reading.ocr import has_ocr


class Health(Struct):
    status: str


class ModelDescription(Struct):
    name: str
    version: int
    digest: str
    kind: Annotated[str, Meta(description="`classifier`, or `reader` for whole numbers.")]
    versions: list[int]
    classes: list[str]
    size: Annotated[list[int], Meta(min_length=2, max_length=2, description="Height, width.")]
    components: int
    training_images: int
    validation: dict[str, Any]
    recipe: dict[str, Any]


class ModelList(Struct):
    default: str
    default_reader: str
    models: list[ModelDescription]
    corrections: Annotated[bool, Meta(description="Whether POST /corrections is on.")]
    ocr: Annotated[bool, Meta(description="Whether /read can read words.")]


async def healthz(request: Request) -> Reply:
    """The worker is alive."""
    return Reply(Health("ok"))


async def readyz(request: Request) -> Reply:
    """The default model can classify, and the default reader can read."""
    await request.engine.check_ready()
    return Reply(Health("ready"))


async def list_models(request: Request) -> Reply:
    """The version of each model that is being served."""
    models = request.engine.models
    described = [_describe(models.registry, loaded.model) for loaded in await models.get_all()]
    settings, reader = request.engine.settings, request.engine.default_reader
    return Reply(
        ModelList(settings.model, reader, described, bool(settings.corrections), has_ocr())
    )


async def show_model(request: Request) -> Reply:
    """One model, as NAME or NAME@VERSION."""
    loaded = await request.engine.models.get(*parse_reference(request.path_params["name"]))
    return Reply(_describe(request.engine.models.registry, loaded.model))


async def metrics(request: Request) -> Reply:
    """Prometheus metrics, added up across workers."""
    text = await asyncio.to_thread(request.engine.metrics.render)
    return Reply(text, CONTENT_TYPE_PLAIN_0_0_4.encode())


ROUTES = [
    Route("GET", "/healthz", healthz, Health, is_probe=True),
    Route("GET", "/readyz", readyz, Health, is_probe=True),
    Route("GET", "/models", list_models, ModelList),
    Route("GET", "/models/{name}", show_model, ModelDescription),
    Route("GET", "/metrics", metrics),
]


def _describe(registry: Registry, model: AnyModel) -> ModelDescription:
    """A reader has no eigenspace, and scales a line of any width to one height."""
    return ModelDescription(
        **asdict(model.identity),
        kind=model.kind,
        versions=registry.versions(str(model.name)),
        classes=list(model.classes),
        size=list(model.size)
        if isinstance(model, Model)
        else [model.recipe.recognizer.strip.height, 0],
        components=len(model.eigenvalues) if isinstance(model, Model) else 0,
        training_images=model.record.data.count,
        validation=model.record.validation.model_dump(),
        recipe=model.recipe.tables(),
    )
