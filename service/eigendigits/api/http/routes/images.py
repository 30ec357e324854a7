"""/classify, /embed and /reconstruct."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from msgspec import Raw
from msgspec.json import encode
from msgspec.structs import replace

from eigendigits.api.http.bodies.images import declared_kind, read_inputs, sniffed_kind
from eigendigits.api.http.errors import Failure, problem
from eigendigits.api.http.replies import Reply
from eigendigits.api.http.request import Request, read_options
from eigendigits.api.http.routing import Route
from eigendigits.encoding import to_file
from eigendigits.errors import BadValueError, EigenDigitsError
from eigendigits.serving.costs import Cost, parsing_cost
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.results import Classification, Embedding, Rebuilt
from eigendigits.serving.tasks import (
    Classify,
    Embed,
    Inputs,
    Job,
    Outcome,
    Reconstruct,
    Results,
    Task,
)

# A whole batch's lists never exist at once, nor does encoding them hold the GIL for long.
_RESULTS_AT_A_TIME = 16


async def classify(request: Request) -> Reply:
    """Read one image or a batch: the label, a calibrated confidence, and whether to trust it."""
    return await answer(request, await accept(request, Classify))


async def embed(request: Request) -> Reply:
    """Project images onto the eigenspace."""
    return await answer(request, await accept(request, Embed))


async def reconstruct(request: Request) -> Reply:
    """Rebuild images from their leading components, or from the reply of /embed."""
    engine, context = request.engine, request.context
    task = read_options(Reconstruct, request.query)
    # The body may name another model, and then the digest is that one's.
    loaded = await engine.choose_model(context, replace(task, digest=None))
    cost, parse = await receive(request, loaded)
    inputs = await engine.run(context, cost, parse)
    if inputs.weights is not None:
        loaded = await engine.choose_for_weights(context, task, inputs.embedded_by)
    elif task.digest is not None:
        loaded = await engine.choose_model(context, task)
    job = await engine.run(context, cost, lambda: engine.plan(task, loaded, inputs))
    accepted = request.headers.get(b"accept", b"").lower()
    if b"image/png" not in accepted or b"json" in accepted:
        reply = await answer(request, job)
    elif job.inputs.pictures.single:
        reply = await request.engine.execute(request.context, job, _as_png)
    else:
        raise BadValueError("Accept: image/png gives one picture; for a batch, accept JSON")
    reply.headers[b"vary"] = b"Accept"
    return reply


ROUTES = [
    Route("POST", "/classify", classify, Classification, Classify),
    Route("POST", "/embed", embed, Embedding, Embed),
    Route("POST", "/reconstruct", reconstruct, Rebuilt, Reconstruct),
]


async def accept(request: Request, task_type: type[Task[Outcome]]) -> Job[Outcome]:
    """Read the options and the body."""
    engine, task = request.engine, read_options(task_type, request.query)
    loaded = await engine.choose_model(request.context, task)
    cost, parse = await receive(request, loaded)
    return await engine.run(request.context, cost, lambda: engine.plan(task, loaded, parse()))


async def receive(request: Request, loaded: LoadedModel) -> tuple[Cost, Callable[[], Inputs]]:
    """Wait for the body. Return the cost of parsing it, and the function that does so."""
    limits, content_type = request.engine.settings, request.headers.get(b"content-type", b"")
    declared = declared_kind(content_type)
    body = await request.body(is_json=declared == "json")
    kind = declared or sniffed_kind(body)
    limits.check_body(len(body), is_json=kind == "json")
    parse = partial(read_inputs, body, kind, content_type, loaded.size, limits)
    return parsing_cost(len(body), kind, loaded.model), parse


async def answer(request: Request, job: Job[Any]) -> Reply:
    return await request.engine.execute(request.context, job, lambda found: as_json(job, found))


def as_json(job: Job[Any], found: Iterable[Any]) -> Reply:
    results, model = _named(found, job.inputs), job.model.identity
    if job.inputs.pictures.single:
        return Reply(with_fields(next(results), model=model))
    pieces = []
    while few := list(islice(results, _RESULTS_AT_A_TIME)):
        pieces.append(Raw(encode(few)[1:-1]))
    return Reply({"results": pieces, "model": model})


def _named(found: Iterable[Any], inputs: Inputs) -> Iterator[Any]:
    for n, one in enumerate(found):
        result = Failure("error", problem(one)) if isinstance(one, EigenDigitsError) else one
        filename = inputs.filenames and inputs.filenames[n]
        yield with_fields(result, filename=filename) if filename else result


def with_fields(result: Any, **fields: Any) -> Any:
    return result | fields if isinstance(result, dict) else replace(result, **fields)


def _as_png(found: Results) -> Reply:
    (result,) = found
    assert isinstance(result, Rebuilt)
    return Reply(to_file(np.array(result.image, np.uint8)), b"image/png")
