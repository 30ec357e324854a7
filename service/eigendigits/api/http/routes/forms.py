"""/forms."""

import asyncio

from eigendigits.api.http.replies import Reply
from eigendigits.api.http.request import Request
from eigendigits.api.http.routes.images import accept, answer
from eigendigits.api.http.routing import Route
from eigendigits.serving import forms


async def list_forms(request: Request) -> Reply:
    """The forms that /read takes as form=NAME."""
    return Reply(await asyncio.to_thread(forms.list_forms, request.engine.settings.forms))


async def propose_fields(request: Request) -> Reply:
    """Find the boxes, grids and tick boxes of a blank form. Nothing is stored."""
    return await answer(request, await accept(request, forms.Propose))


ROUTES = [
    Route("GET", "/forms", list_forms, forms.FormList),
    Route("POST", "/forms/propose", propose_fields, forms.ProposedPage, forms.Propose),
]
