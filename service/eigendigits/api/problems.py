"""Errors as HTTP replies: RFC 9457 problem documents, or under /v2 that protocol's form."""

from http import HTTPStatus

from eigendigits.api.logs import printable
from eigendigits.api.replies import Reply
from eigendigits.api.schemas import Problem, ProtocolError
from eigendigits.errors import EigenDigitsError


class UnauthorizedError(EigenDigitsError):
    code = "unauthorized"


class NoRouteError(EigenDigitsError):
    code = "not_found"


class MethodError(EigenDigitsError):
    code = "method_not_allowed"

    def __init__(self, allowed: str) -> None:
        super().__init__(f"this route takes {allowed}")
        self.allowed = allowed


class StalledError(EigenDigitsError):
    code = "stalled"


class OverloadedError(EigenDigitsError):
    code = "overloaded"


STATUS = {
    "unparsable": 400,
    "unauthorized": 401,
    "not_found": 404,
    "unknown_model": 404,
    "method_not_allowed": 405,
    "stalled": 408,
    "digest_mismatch": 409,
    "past_limit": 413,
    "unknown_format": 415,
    "bad_value": 422,
    "overloaded": 503,
    "bad_artifact": 503,
}

_HEADERS = {
    401: {"www-authenticate": "Bearer"},
    408: {"connection": "close"},
    503: {"retry-after": "1"},
}


def problem(error: EigenDigitsError) -> Problem:
    status = STATUS.get(error.code, 500)
    detail = printable(error)
    document = Problem("about:blank", HTTPStatus(status).phrase, status, error.code, detail)
    if error.index is not None:
        document.index = error.index
    return document


def refusal(error: EigenDigitsError, path: str) -> Reply:
    document = problem(error)
    if path == "/v2" or path.startswith("/v2/"):
        reply = Reply(ProtocolError(document.detail), status=document.status)
    else:
        reply = Reply(document, b"application/problem+json", document.status)
    reply.headers.update(_HEADERS.get(document.status, {}))
    if isinstance(error, MethodError):
        reply.headers["allow"] = error.allowed
    return reply
