"""Where a request's microseconds go, from socket to socket.

Run as a module, it is the service with a stopwatch round each layer, and their sums at /layers.
"""

import inspect
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np

from benchmarks.speed.contest import Bench, heading, show
from benchmarks.speed.load import free_port, json_bodies, running, wrk

# None of these waits for anything in a small request, and none calls another.
_UVICORN = "uvicorn.protocols.http.httptools_impl"
LAYERS = {
    "parsing HTTP, and starting a task": ["~api.http.protocol:HttpProtocol.data_received"],
    "middleware: the id and the route": [
        "~api.http.request:Request.__init__",
        "~api.http.middleware:Middleware._find_route",
    ],
    "options, and the choice of model": [
        "~api.http.routes.images:read_options",
        "~serving.engine:Engine.choose_model",
    ],
    "taking the body, within its limits": ["~api.http.request:Request.body"],
    "JSON to pixels": ["~api.http.routes.images:read_inputs"],
    "admission: the job's cost": ["~serving.engine:Engine.plan"],
    "a hop to a thread": ["~serving.queues:Queues._finish"],
    "the model": ["~model.fitted:Model.classify"],
    "the reply's JSON": ["~api.http.routes.images:as_json"],
    "writing to the socket": [f"{_UVICORN}:RequestResponseCycle.send"],
    "metrics": [f"~serving.metrics:Metrics.count_{n}" for n in ("request", "batch", "answer")],
    "the log line": ["~serving.engine:log"],
}
_REST, _ALL = "the rest: the event loop, reading the socket", "in all, by the CPU's clock"

_seconds: Counter[str] = Counter()


def layers(bench: Bench) -> None:
    command = [sys.executable, "-m", __name__, port := free_port()]
    with TemporaryDirectory() as folder, running(command, port, "/readyz") as url:
        bodies = json_bodies(Path(folder), bench.test.images)

        def microseconds(connections: int) -> list[float]:
            httpx.get(f"{url}/layers", trust_env=False)
            wrk(f"{url}/classify", bodies, connections)
            sums = httpx.get(f"{url}/layers", trust_env=False).json()
            own = [sums.get(layer, 0) for layer in LAYERS]
            return [1e6 * s / sums["requests"] for s in [*own, sums[_ALL] - sum(own), sums[_ALL]]]

        for connections in 1, 32:
            heading(f"One JSON image a request, {connections} connections, µs a request")
            rounds = np.array([microseconds(connections) for _ in range(bench.rounds)])
            for layer, figures in zip([*LAYERS, _REST, _ALL], rounds.T, strict=True):
                show(layer, figures, "µs")


def _timed(layer: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def plain(*arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments, **options)
        _seconds[layer] += time.perf_counter() - start
        return result

    async def awaited(*arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        result = await function(*arguments, **options)
        _seconds[layer] += time.perf_counter() - start
        return result

    return awaited if inspect.iscoroutinefunction(function) else plain


def _serve(port: int) -> None:
    from eigendigits.api import server
    from eigendigits.api.http import app
    from eigendigits.api.http.replies import Reply
    from eigendigits.api.http.routing import Route

    for layer, names in LAYERS.items():
        for name in names:
            module, _, path = name.replace("~", "eigendigits.").partition(":")
            owner, _, attribute = path.rpartition(".")
            holder = resolve_name(f"{module}:{owner}")
            setattr(holder, attribute, _timed(layer, getattr(holder, attribute)))
    before = {_ALL: 0.0, "requests": 0}

    async def sums(request: Any) -> Reply:
        now = {_ALL: time.thread_time(), "requests": int(request.context.id.split("-")[1], 16)}
        reply = Reply(dict(_seconds) | {key: now[key] - before[key] for key in now})
        before.update(now)
        _seconds.clear()
        return reply

    app._ROUTES.append(Route("GET", "/layers", sums, is_listed=False))
    server.serve("127.0.0.1", port, 1, None, "digits@1")


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
