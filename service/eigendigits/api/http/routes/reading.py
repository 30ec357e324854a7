"""/read, whole or a line at a time, and /review, which the page at / calls."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from msgspec import UNSET
from msgspec.json import encode
from msgspec.structs import replace

from eigendigits.api.http.errors import Failure, problem
from eigendigits.api.http.replies import NDJSON, Reply, Stream
from eigendigits.api.http.request import Request, read_options
from eigendigits.api.http.routes.images import as_json, receive, with_fields
from eigendigits.api.http.routing import Route
from eigendigits.reading.forms.copies import Copy
from eigendigits.reading.results import Reading
from eigendigits.serving.forms import form_cost, with_form
from eigendigits.serving.reading import Read, roster_cost
from eigendigits.serving.review import Review, review_lines
from eigendigits.serving.tasks import Job

_Job = Job[list[Reading]]


async def read(request: Request) -> Reply | Stream:
    """Read a whole number, a row of boxes, a table or a form, in a picture or on a PDF's pages."""
    is_streamed = NDJSON in request.headers.get(b"accept", b"").lower()
    job = await _plan(request, Read, is_streamed)
    reply: Reply | Stream
    if is_streamed:
        reply = _stream(request, job, _lines)
    else:
        reply = await request.engine.execute(request.context, job, partial(_whole, job))
    reply.headers[b"vary"] = b"Accept"
    return reply


async def review(request: Request) -> Stream:
    """Read a stack for the review screen."""
    return _stream(request, await _plan(request, Review, is_streamed=True), review_lines)


ROUTES = [
    Route("POST", "/read", read, Reading, Read),
    Route("POST", "/review", review, is_listed=False),
]


async def _plan(request: Request, kind: type[Read], is_streamed: bool) -> _Job:
    engine, context, task = request.engine, request.context, read_options(kind, request.query)
    loaded = await engine.choose_model(context, task)
    cost, parse = await receive(request, loaded)
    inputs = replace(await engine.run(context, cost, parse), is_streamed=is_streamed)
    if kind is Read and (task.options.form or inputs.form):
        prepare = partial(with_form, task, inputs, engine.settings)
        task = await engine.run(context, form_cost(inputs), prepare)
    cost = roster_cost(cost) if inputs.roster else cost
    return await engine.run(context, cost, lambda: engine.plan(task, loaded, inputs))


def _stream(
    request: Request, job: _Job, steps: Callable[[_Job], Generator[bytes, None, None]]
) -> Stream:
    reply = Stream(request.engine.stream(request.context, job, steps(job)))
    reply.headers[b"x-page-count"] = b"%d" % len(job.inputs)
    return reply


def _whole(job: _Job, pages: list[Reading]) -> Reply:
    task, names = job.task, job.inputs.filenames
    assert isinstance(task, Read)
    copies = task.copies(job, pages)
    inputs = replace(job.inputs, filenames=names and [names[copy.first] for copy in copies])
    return as_json(replace(job, inputs=inputs), (_encoded(task, job, copy) for copy in copies))


def _lines(job: _Job) -> Generator[bytes, None, None]:
    """Unless errors are inline, the first one ends the reply."""
    task, names, has_begun = job.task, job.inputs.filenames, False
    assert isinstance(task, Read)
    for copies in task.copies_by_step(job):
        lines = []
        for copy in copies:
            fatal = task.errors == "raise" and copy.reading.error
            if fatal and not has_begun:
                raise fatal
            named = {"filename": name} if (name := names and names[copy.first]) else {}
            result = with_fields(_encoded(task, job, copy), **named, model=job.model.identity)
            lines.append(encode(result) + b"\n")
            has_begun = True
            if fatal:
                yield b"".join(lines)
                return
        yield b"".join(lines)


def _encoded(task: Read, job: _Job, copy: Copy) -> Failure | dict[str, Any]:
    if (reading := copy.reading).error:
        return Failure("error", problem(reading.error), reading.page or UNSET)
    shown, names = reading.as_json(task.formats), job.inputs.filenames
    for page, place in zip(shown.get("pages", ()), copy.places, strict=False):
        page |= {"filename": names[place]} if names and place is not None and names[place] else {}
    return shown
