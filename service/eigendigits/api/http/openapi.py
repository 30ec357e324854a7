"""The OpenAPI document. Options and replies are described by the types that handle them."""

import re
from importlib.metadata import version
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from eigendigits.api.http.errors import Problem
from eigendigits.api.http.replies import NDJSON
from eigendigits.api.http.routing import Route
from eigendigits.api.http.schemas import Components, Schema, closed, list_of
from eigendigits.api.oip import messages
from eigendigits.encoding import data_url
from eigendigits.options import declared
from eigendigits.serving.corrections import Correct
from eigendigits.serving.forms import Propose
from eigendigits.serving.reading import Read
from eigendigits.serving.results import Embedding
from eigendigits.serving.tasks import Reconstruct, Task

_ERRORS = {
    400: "The body cannot be parsed.",
    401: "The API key is missing or wrong.",
    404: "There is no such model, version or form.",
    408: "The upload stalled.",
    409: "The model has another digest.",
    413: "Something is past a limit.",
    415: "The body is in no known format.",
    422: "A value cannot be used.",
    503: "Overloaded or stopping, or the version is damaged. See Retry-After.",
    507: "The corrections are full, or cannot be written.",
}
_BYTES = {"type": "string", "format": "binary"}
# A second media type would make a generated client's reply a union, so these are told in words.
_AS_PNG = "The answer. For one image, `Accept: image/png` gives a PNG file instead."
_AS_TENSORS = "The answer. Outputs that were asked for as binary data follow its JSON."
_IN_PATH = {"in": "path", "required": True, "schema": {"type": "string", "pattern": "^[^/]+$"}}
_PATH_EXAMPLES = {"name": "digits", "version": "1"}


def describe(routes: list[Route], has_keys: bool) -> Schema:
    document = _Document()
    paths = {r.path: {r.method.lower(): document.operation(r, has_keys)} for r in routes}
    keys = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}} if has_keys else {}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "EigenDigits",
            "version": version("eigendigits"),
            "description": "Reads handwritten digits and whole numbers.",
        },
        "servers": [{"url": "."}],  # beside this document, whatever prefix a proxy adds
        "paths": paths,
        "components": {"schemas": document.components.schemas, **keys},
    }


class _Document:
    def __init__(self) -> None:
        self.components = Components()

    def operation(self, route: Route, has_keys: bool) -> Schema:
        names, v2 = re.findall(r"{(\w+)}", route.path), route.path.startswith("/v2")
        operation: Schema = {
            "operationId": route.endpoint.__name__ + ("_at_version" if "version" in names else ""),
            "summary": route.endpoint.__doc__,
            "tags": ["digits" if route.task else "open inference protocol" if v2 else "operations"],
            "parameters": [_IN_PATH | {"name": n, "example": _PATH_EXAMPLES[n]} for n in names],
        }
        if has_keys and not route.is_probe:
            operation["security"] = [{"key": []}]
        content: Schema = {"text/plain": {"schema": {"type": "string"}}}
        answer, name = "The answer.", route.endpoint.__name__.title().replace("_", "")
        if route.task:
            operation["parameters"] = _query_parameters(route.task)
            operation["requestBody"] = _image_bodies(route.task, self.components)
        if route.task and route.task is not Correct:
            content = {"application/json": {"schema": self.components.reply(name, route.reply)}}
        elif route.reply:
            content = {"application/json": {"schema": self.components.of(route.reply)}}
        if route.task is Read:
            answer = "The answer. As NDJSON, a line for each page, sent as soon as it is read."
            content[NDJSON.decode()] = content["application/json"]
        if route.task is Reconstruct:
            answer = _AS_PNG
        if route.reply is messages.InferenceResponse:
            answer, operation["requestBody"] = _AS_TENSORS, self._inference_bodies()
        failing = [401, 404, 422, 503] if names else [401]
        if route.method == "POST":
            failing = [status for status in _ERRORS if status != 507 or route.task is Correct]
        operation["responses"] = {"200": {"description": answer, "content": content}} | {
            str(status): self._error(status, v2)
            for status in ((404, 503) if route.is_probe else failing)
        }
        return operation

    def _error(self, status: int, v2: bool) -> Schema:
        content = {"application/problem+json": {"schema": self.components.of(Problem)}}
        if v2:
            content = {"application/json": {"schema": self.components.of(messages.ProtocolError)}}
        return {"description": _ERRORS[status], "content": content}

    def _inference_bodies(self) -> Schema:
        tensor = {"name": "image", "shape": [1, 784], "datatype": "UINT8"}
        example = {"inputs": [tensor | {"data": _seven().ravel().tolist()}]}
        json = {"schema": self.components.of(messages.InferenceRequest), "example": example}
        binary = "With the binary extension, the tensors' bytes follow the JSON."
        return {"required": True, "description": binary, "content": {"application/json": json}}


def _image_bodies(task: type[Task[Any]], components: Components) -> Schema:
    picture = data_url(_seven())
    shapes = components.bodies("")
    examples: Schema = {
        "one picture": {"value": {"image": picture}},
        "rows of pixels": {"value": {"image": _seven().tolist()}},
        "pen strokes": {"value": {"strokes": [[[0, 0], [60, 0], [25, 100]]]}},
        "a batch": {"value": {"images": [picture, data_url(255 - _seven())]}},
    }
    if task is Correct:
        del examples["a batch"]
    if task is Propose:
        examples = {"a slip": {"value": {"image": data_url(_slip())}}}
    if task is Reconstruct:
        number = {"type": "number"}
        weights = closed(weights=list_of({"anyOf": [number, list_of(number)]}))
        shapes += components.add("BareWeights", weights), components.reply("Embed", Embedding)
        examples["weights"] = {"value": {"weights": [-300, 700, -150]}}
    # With no example of its own, Swagger UI fills `files` with the text "string".
    form: Schema = {"file": _BYTES, "files": {"type": "array", "items": _BYTES, "examples": [[]]}}
    if task is Read:
        shapes = components.bodies("Read", candidates=list_of({"type": "string"}))
        form["candidates"] = {"type": "string", "description": "One a line.", "examples": [""]}
        form["roster"] = _BYTES | {"description": "A CSV or XLSX file that has the candidates."}
        form["form"] = _BYTES | {"description": "A form file, in place of form=NAME."}
        form["form_picture"] = _BYTES | {"description": "The picture that it names."}
        form["form_files"] = form["files"] | {"description": "The rosters that it names."}
        written = {"image": data_url(_printed("-12.5"))}
        listed = {"image": data_url(_printed("40217")), "candidates": ["40217", "40291"]}
        examples = {"a number": {"value": written}, "one of a list": {"value": listed}}
    content = {
        "application/json": {"schema": {"oneOf": shapes}, "examples": examples},
        "multipart/form-data": {"schema": {"type": "object", "properties": form}},
        "application/octet-stream": {
            "schema": _BYTES | {"description": "An image file or a .npy."}
        },
    }
    return {"required": True, "content": content}


def _seven() -> Any:
    image = np.zeros((28, 28), np.uint8)
    image[7:10, 7:21] = 255
    for row in range(10, 26):
        image[row, 23 - row // 2 : 26 - row // 2] = 255
    return image


def _printed(text: str) -> Any:
    image = Image.new("L", (110, 40), 255)
    ImageDraw.Draw(image).text((55, 20), text, 0, ImageFont.load_default(size=28), "mm")
    return np.asarray(image)


def _slip() -> Image.Image:
    draw = ImageDraw.Draw(image := Image.new("1", (400, 200), 1))
    draw.text((20, 20), "Meter reading", 0, ImageFont.load_default(size=20))
    for left in range(20, 170, 30):
        draw.rectangle((left, 70, left + 30, 104), outline=0)
    return image


def _query_parameters(options: type[Task[Any]]) -> list[Schema]:
    examples = {"label": {"example": "7"}} if options is Correct else {}
    return [
        {"name": name, "in": "query", "description": option.description, "schema": option.schema}
        | examples.get(name, {})
        for name, option in declared(options).items()
    ]
