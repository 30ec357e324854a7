"""A route of the API. It is not FastAPI's, whose dependency solving costs more than classifying."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Struct

from eigendigits.api.http.replies import Reply, Stream
from eigendigits.api.http.request import Request
from eigendigits.serving.tasks import Task


class Route(Struct):
    """Its types, and its endpoint's name and docstring, also make the OpenAPI document."""

    method: str
    path: str
    endpoint: Callable[[Request], Awaitable[Reply | Stream]]
    reply: Any = None
    """The type of its JSON; for a route with a `task`, of one picture's result."""
    task: type[Task[Any]] | None = None
    is_probe: bool = False
    is_listed: bool = True
    """Whether the OpenAPI document has it."""
