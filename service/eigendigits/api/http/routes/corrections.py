"""/corrections."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType

from eigendigits.api.http.errors import NoRouteError
from eigendigits.api.http.replies import Reply
from eigendigits.api.http.request import Request
from eigendigits.api.http.routes.images import accept
from eigendigits.api.http.routing import Route
from eigendigits.serving.corrections import Correct
from eigendigits.serving.results import ModelIdentity


class Stored(Struct):
    """`file` is the picture's name among the model's corrections."""

    file: str
    model: ModelIdentity
    label: str | UnsetType = UNSET
    text: str | UnsetType = UNSET


async def correct(request: Request) -> Reply:
    """Keep a picture with its right answer, for `teach`. The model itself does not change."""
    if not (store := request.engine.corrections):
        raise NoRouteError("corrections are off; set EIGENDIGITS_CORRECTIONS to a folder")
    job = await accept(request, Correct)
    correction = await request.engine.execute(request.context, job, lambda found: found)
    identity: Any = job.model.identity
    return Reply(
        Stored(await store.add(correction), identity, **{correction.column: correction.answer})
    )


ROUTES = [Route("POST", "/corrections", correct, Stored, Correct)]
