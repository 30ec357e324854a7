"""Routes for operators: probes, models and metrics."""

import asyncio

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from eigendigits.api.replies import Reply
from eigendigits.api.routing import DirectRoute
from eigendigits.api.schemas import Health, ModelDescription, ModelList
from eigendigits.api.service import service_of
from eigendigits.model.fitted import Model
from eigendigits.model.registry import Registry, parse_reference

router = APIRouter(route_class=DirectRoute, tags=["operations"])


@router.get("/healthz")
async def healthz(request: Request) -> Response:
    """The worker is alive."""
    return Reply(Health("ok"))


@router.get("/readyz")
async def readyz(request: Request) -> Response:
    """The default model is loaded, and its kernels are compiled."""
    service = service_of(request)
    await service.shelf.get(*service.default)
    return Reply(Health("ready"))


@router.get("/models")
async def list_models(request: Request) -> Response:
    """The version of each model that is being served."""
    service = service_of(request)
    shelf = service.shelf
    served = [_describe(shelf.registry, held.model) for _, held in sorted(shelf.current.items())]
    return Reply(ModelList(service.settings.model, served))


@router.get("/models/{name}")
async def show_model(request: Request) -> Response:
    """One model, as NAME or NAME@VERSION."""
    shelf = service_of(request).shelf
    served = await shelf.get(*parse_reference(request.path_params["name"]))
    return Reply(_describe(shelf.registry, served.model))


@router.get("/metrics")
async def metrics(request: Request) -> Response:
    """Prometheus metrics, added up across workers."""
    text = await asyncio.to_thread(service_of(request).metrics.render)
    return Reply(text, CONTENT_TYPE_PLAIN_0_0_4.encode())


def _describe(registry: Registry, model: Model) -> ModelDescription:
    assert model.name
    assert model.version
    return ModelDescription(
        name=model.name,
        version=model.version,
        digest=model.digest,
        versions=registry.versions(model.name),
        classes=list(model.classes),
        size=list(model.size),
        components=len(model.eigenvalues),
        training_images=model.record.data.count,
        validation=model.record.validation.model_dump(),
        recipe=model.recipe.tables(),
    )
