"""Errors as HTTP replies: RFC 9457 problem documents, or under /v2 that protocol's form."""

from http import HTTPStatus
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from eigendigits.api.http.replies import Reply
from eigendigits.api.oip.messages import ProtocolError
from eigendigits.errors import EigenDigitsError
from eigendigits.serving.logs import printable
from eigendigits.serving.results import Result


class Problem(Struct):
    """An RFC 9457 problem document. `code` is stable; `index` is the image at fault in a batch."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    index: int | UnsetType = UNSET


class Failure(Result):
    """With `errors=inline`, what stands for an image that could not be read."""

    status: Literal["error"]
    error: Problem
    page: int | UnsetType = UNSET


class NoRouteError(EigenDigitsError):
    code = "not_found"


class MethodError(EigenDigitsError):
    code = "method_not_allowed"

    def __init__(self, allowed: str) -> None:
        super().__init__(f"this route takes {allowed}")
        self.allowed = allowed


class StalledError(EigenDigitsError):
    code = "stalled"


class ShutdownError(EigenDigitsError):
    code = "shutting_down"


CLIENT_LEFT = 499
"""Never sent: it is for logs and metrics, as in nginx."""

STATUS = {
    "unparsable": 400,
    "unauthorized": 401,
    "not_found": 404,
    "unknown_model": 404,
    "unknown_form": 404,
    "method_not_allowed": 405,
    "stalled": 408,
    "digest_mismatch": 409,
    "past_limit": 413,
    "unknown_format": 415,
    "bad_value": 422,
    "bad_form": 422,
    "overloaded": 503,
    "bad_artifact": 503,
    "shutting_down": 503,
    "not_stored": 507,
}

_HEADERS = {
    401: {b"www-authenticate": b"Bearer"},
    408: {b"connection": b"close"},
    503: {b"retry-after": b"1"},
}


def problem(error: EigenDigitsError) -> Problem:
    status = STATUS.get(error.code, 500)
    title, index = HTTPStatus(status).phrase, UNSET if error.index is None else error.index
    return Problem("about:blank", title, status, error.code, printable(error), index)


def error_reply(error: EigenDigitsError, path: str) -> Reply:
    document = problem(error)
    if path == "/v2" or path.startswith("/v2/"):
        reply = Reply(ProtocolError(document.detail), status=document.status)
    else:
        reply = Reply(document, b"application/problem+json", document.status)
    reply.headers.update(_HEADERS.get(document.status, {}))
    if isinstance(error, MethodError):
        reply.headers[b"allow"] = error.allowed.encode()
    return reply
