"""/classify, /embed and /reconstruct."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response
from msgspec import UNSET, Raw, Struct

from eigendigits.api import tasks
from eigendigits.api.bodies import Payload, declared_kind, read_payload, sniffed_kind
from eigendigits.api.costs import Cost, add_intake, answering_cost, parsing_cost
from eigendigits.api.options import (
    ClassifyOptions,
    EmbedOptions,
    Options,
    ReconstructOptions,
    read_options,
)
from eigendigits.api.problems import problem
from eigendigits.api.queues import INLINE_SECONDS
from eigendigits.api.replies import Reply, encode
from eigendigits.api.routing import DirectRoute
from eigendigits.api.schemas import Failure, Result
from eigendigits.api.service import Service, service_of
from eigendigits.api.uploads import check_length, receive_body
from eigendigits.errors import BadValueError, EigenDigitsError, LimitError
from eigendigits.intake.form import Prepared
from eigendigits.model.fitted import Model
from eigendigits.model.png import to_png

router = APIRouter(route_class=DirectRoute, tags=["digits"])

_SECONDS_TO_SEARCH = 2e-3


@router.post("/classify")
async def classify(request: Request) -> Response:
    """Read one image or a batch: the label, a calibrated confidence, and whether to trust it."""
    service = service_of(request)
    options = read_options(ClassifyOptions, request.scope["query_string"])
    if options.neighbors and options.neighbors > (most := service.settings.max_neighbors):
        raise LimitError(f"neighbors is past the limit of {most}")
    job = await _accept(service, request, options, tasks.classification_bytes)
    if options.neighbors:
        job.cost.seconds += job.images * _SECONDS_TO_SEARCH
    plain = not options.asks_more and options.labels is UNSET
    if plain and job.payload.pictures.single and job.cost.seconds < INLINE_SECONDS:
        answer = await service.batcher.answer(job.model, job.prepare())
        return job.reply([tasks.classification(answer)], {})

    def work() -> Reply:
        batch = job.prepare()
        return job.reply(tasks.classify(job.model, batch, options, service.metrics), batch.failures)

    return await service.run(request, job.cost, work)


@router.post("/embed")
async def embed(request: Request) -> Response:
    """Project images onto the eigenspace."""
    service = service_of(request)
    options = read_options(EmbedOptions, request.scope["query_string"])
    job = await _accept(service, request, options, tasks.embedding_bytes)

    def work() -> Reply:
        batch = job.prepare()
        return job.reply(tasks.embed(job.model, batch, options), batch.failures)

    return await service.run(request, job.cost, work)


@router.post("/reconstruct")
async def reconstruct(request: Request) -> Response:
    """Rebuild images from their leading components, or from pixel weights."""
    service = service_of(request)
    options = read_options(ReconstructOptions, request.scope["query_string"])
    job = await _accept(service, request, options, tasks.reconstruction_bytes)
    weights, components = job.payload.weights, options.components or None
    accepted = request.scope["fields"].get(b"accept", b"").lower()
    as_png = b"image/png" in accepted and b"json" not in accepted
    if as_png and not job.payload.pictures.single:
        raise BadValueError("Accept: image/png gives one picture; for a batch, accept JSON")

    def work() -> Reply:
        batch = job.prepare()._replace(single=False) if weights is None else None
        rows = None if weights is None else np.atleast_2d(weights)
        outcome = job.model.reconstruct(batch, weights=rows, components=components)
        if as_png:
            return Reply(to_png(outcome.image[0]), b"image/png")
        return job.reply(tasks.rebuilt(outcome), batch.failures if batch else {})

    return await service.run(request, job.cost, work)


class _Job(Struct):
    """A request that is within its limits, with its body parsed and nothing yet decoded."""

    model: Model
    payload: Payload
    options: Options
    max_pixels: int
    images: int
    cost: Cost

    def prepare(self) -> Prepared:
        return self.model.recipe.image.prepare(
            self.payload.pictures, self.options.normalize, self.options.errors, self.max_pixels
        )

    def reply(self, results: Iterable[Result], failures: dict[int, EigenDigitsError]) -> Reply:
        identity: Any = self.model.identity
        if failures or self.payload.filenames:
            results = self._annotated(results, failures)
        if self.payload.pictures.single:
            (result,) = results
            result.model = identity
            return Reply(result)
        # A few at a time: a whole batch's lists never exist at once, nor hold the GIL for long.
        rest, pieces = iter(results), []
        while few := list(islice(rest, 16)):
            pieces.append(Raw(encode(few)[1:-1]))
        return Reply({"results": pieces, "model": identity})

    def _annotated(
        self, results: Iterable[Result], failures: dict[int, EigenDigitsError]
    ) -> Iterator[Result]:
        filenames = self.payload.filenames
        for n, answered in enumerate(results):
            result = Failure("error", problem(failures[n])) if n in failures else answered
            if filenames and filenames[n]:
                result.filename = filenames[n]
            yield result


async def _accept(
    service: Service, request: Request, options: Options, bytes_each: Callable[[Model, Any], int]
) -> _Job:
    limits, served = service.settings, await service.choose(request, options)
    reply_bytes = bytes_each(served.model, options)
    content_type = request.scope["fields"].get(b"content-type", b"")
    declared = declared_kind(content_type)
    body = await receive_body(request, limits.body_limit(declared == "json"), limits.stall_seconds)
    kind = declared or sniffed_kind(body)
    if not declared:
        check_length(len(body), limits.body_limit(kind == "json"))

    def parse() -> _Job:
        payload = read_payload(body, kind, content_type, served.model.size, limits.max_batch)
        pictures, count = payload.pictures, len(payload.pictures.items)
        if payload.weights is not None:
            if type(options) is not ReconstructOptions:
                raise BadValueError("only /reconstruct takes weights; expected image or images")
            count = 1 if pictures.single else len(payload.weights)
        cost = answering_cost(served, count, reply_bytes, limits)
        add_intake(cost, served, pictures, limits, options.normalize, options.errors)
        return _Job(served.model, payload, options, limits.max_image_pixels, count, cost)

    job = await service.run(request, parsing_cost(body, kind), parse)
    service.metrics.count_batch(request.scope["route"].path, job.images)
    return job
