"""The OpenAPI document. Options and replies are described by the types that handle them."""

import re
from importlib.metadata import version
from typing import Any

import msgspec
import numpy as np
from fastapi import FastAPI
from fastapi.routing import APIRoute

from eigendigits.api import schemas
from eigendigits.api.gate import PROBES
from eigendigits.api.options import ClassifyOptions, EmbedOptions, Options, ReconstructOptions
from eigendigits.api.v2 import messages
from eigendigits.model.png import to_data_url

Schema = dict[str, Any]

_IMAGE_ROUTES: dict[str, tuple[type[Options], type]] = {
    "classify": (ClassifyOptions, schemas.Classification),
    "embed": (EmbedOptions, schemas.Embedding),
    "reconstruct": (ReconstructOptions, schemas.Rebuilt),
}
_REPLIES: dict[str, Any] = {
    "healthz": schemas.Health,
    "readyz": schemas.Health,
    "list_models": schemas.ModelList,
    "show_model": schemas.ModelDescription,
    "server_metadata": messages.ServerMetadata,
    "server_live": dict[str, bool],
    "server_ready": dict[str, bool],
    "model_ready": dict[str, str | bool],
    "model_metadata": messages.ModelMetadata,
    "infer": messages.InferenceResponse,
}
_ERRORS = {
    400: "The body cannot be parsed.",
    401: "The API key is missing or wrong.",
    404: "There is no such model or version.",
    408: "The upload stalled.",
    409: "The model has another digest.",
    413: "Something is past a limit.",
    415: "The body is in no known format.",
    422: "A value cannot be used.",
    503: "Overloaded, or the version is damaged. See Retry-After.",
}
_BYTES = {"type": "string", "format": "binary"}
_PATH_EXAMPLES = {"name": "digits", "version": "1"}


def describe(app: FastAPI, has_keys: bool) -> Schema:
    document = _Document()
    paths: Schema = {}
    for route in app.routes:
        if isinstance(route, APIRoute) and route.methods:
            (method,) = route.methods
            operation = paths.setdefault(route.path, {})[method.lower()] = document.operation(route)
            if has_keys and route.path not in PROBES:
                operation["security"] = [{"key": []}]
    keys = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}} if has_keys else {}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": app.title,
            "version": version("eigendigits"),
            "description": "Reads handwritten digits by eigenspace projection and neighbours.",
        },
        "paths": paths,
        "components": {"schemas": document.components, **keys},
    }


class _Document:
    def __init__(self) -> None:
        level = {"type": ["number", "boolean"], "minimum": 0, "maximum": 255}
        nested = _list({"anyOf": [level, _list({"anyOf": [level, _list(level)]})]})
        self.components: Schema = {
            "Image": {
                "description": "H×W numbers, rows of pixels, or an image file as base64.",
                "anyOf": [nested, {"type": "string"}],
            }
        }

    def schema(self, kind: Any) -> Schema:
        (schema,), found = msgspec.json.schema_components(
            [kind], ref_template=_ref("{name}")["$ref"]
        )
        self.components |= found
        return schema

    def operation(self, route: APIRoute) -> Schema:
        names = re.findall(r"{(\w+)}", route.path)
        operation: Schema = {
            "operationId": route.name + ("_at_version" if "version" in names else ""),
            "tags": route.tags,
            "summary": route.description,
            "parameters": [_path_parameter(name) for name in names],
        }
        content: Schema = {"text/plain": {"schema": {"type": "string"}}}
        if route.name in _REPLIES:
            content = {"application/json": {"schema": self.schema(_REPLIES[route.name])}}
        if route.name in _IMAGE_ROUTES:
            options, result = _IMAGE_ROUTES[route.name]
            operation["parameters"] = _query_parameters(options)
            operation["requestBody"] = _image_bodies(takes_weights=route.name == "reconstruct")
            content = {"application/json": {"schema": self._one_or_batch(result)}}
        if route.name == "reconstruct":
            content["image/png"] = {"schema": _BYTES}
        if route.name == "infer":
            operation["requestBody"] = self._inference_bodies()
            content["application/octet-stream"] = {"schema": _BYTES}
        failing = (
            _ERRORS if "requestBody" in operation else (401, 404, 422, 503) if names else (401,)
        )
        operation["responses"] = {"200": {"description": "The answer.", "content": content}} | {
            str(status): self._error(status, route.path)
            for status in ((404, 503) if route.path in PROBES else failing)
        }
        return operation

    def _one_or_batch(self, result: type) -> Schema:
        one, failure = self.schema(result), self.schema(schemas.Failure)
        results, model = _list({"anyOf": [one, failure]}), self.schema(schemas.ModelIdentity)
        lone = {"allOf": [one, {"type": "object", "required": ["model"]}]}
        return {"anyOf": [lone, _object(results=results, model=model)]}

    def _error(self, status: int, path: str) -> Schema:
        content = {"application/problem+json": {"schema": self.schema(schemas.Problem)}}
        if path.startswith("/v2"):
            content = {"application/json": {"schema": self.schema(schemas.ProtocolError)}}
        return {"description": _ERRORS[status], "content": content}

    def _inference_bodies(self) -> Schema:
        tensor = {"name": "image", "shape": [1, 784], "datatype": "UINT8"}
        example = {"inputs": [tensor | {"data": _seven().ravel().tolist()}]}
        json = {"schema": self.schema(messages.InferenceRequest), "example": example}
        binary = {"application/octet-stream": {"schema": _BYTES}}
        return {"required": True, "content": {"application/json": json, **binary}}


def _image_bodies(takes_weights: bool) -> Schema:
    picture = to_data_url(_seven())
    shapes = [_object(image=_ref("Image")), _object(images=_list(_ref("Image")))]
    examples: Schema = {
        "one picture": {"value": {"image": picture}},
        "rows of pixels": {"value": {"image": _seven().tolist()}},
        "a batch": {"value": {"images": [picture, to_data_url(255 - _seven())]}},
    }
    if takes_weights:
        row = _list({"type": "number"})
        shapes.append(_object(weights={"anyOf": [row, _list(row)]}))
        examples["weights"] = {"value": {"weights": [-300, 700, -150]}}
    form = {"file": _BYTES, "files": {"type": "array", "items": _BYTES}}
    content = {
        "application/json": {"schema": {"oneOf": shapes}, "examples": examples},
        "multipart/form-data": {"schema": {"type": "object", "properties": form}},
        "application/octet-stream": {"schema": _BYTES | {"description": "An image file."}},
        "application/x-npy": {"schema": _BYTES},
    }
    return {"required": True, "content": content}


def _seven() -> Any:
    image = np.zeros((28, 28), np.uint8)
    image[7:10, 7:21] = 255
    for row in range(10, 26):
        image[row, 23 - row // 2 : 26 - row // 2] = 255
    return image


def _query_parameters(options: type[Options]) -> list[Schema]:
    fields = msgspec.json.schema_components([options])[1][options.__name__]["properties"]
    return [
        {"name": name, "in": "query", "description": schema.pop("description"), "schema": schema}
        for name, schema in fields.items()
    ]


def _path_parameter(name: str) -> Schema:
    text = {"type": "string", "pattern": "^[^/]+$"}
    return {"name": name, "in": "path", "required": True, "schema": text} | {
        "example": _PATH_EXAMPLES[name]
    }


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items, "minItems": 1}


def _object(**fields: Schema) -> Schema:
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"properties": fields, "required": list(fields)}
