"""The named schemas of the OpenAPI document, in forms that generators of clients can type.

They make a union of `anyOf`, whose fields a program can reach only by a cast. So a reply is one
object with every field that it may have, and `if` says which must be there.
"""

from typing import Any

import msgspec

from eigendigits.api.http.errors import Failure
from eigendigits.intake.strokes import MAX_STROKES, MAX_VALUES
from eigendigits.reading.results import Reading
from eigendigits.serving.results import Result, Status

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"
_REPLY = "For one picture its result, and for a batch `results`."
_RESULT = "With `errors=inline`, one that could not be read has the status `error`, and `error`."


class Components:
    def __init__(self) -> None:
        self.schemas: Schema = {}

    def add(self, name: str, schema: Schema) -> Schema:
        """Return a reference to it."""
        self.schemas[name] = schema
        return {"$ref": _REFERENCE.format(name=name)}

    def of(self, kind: Any) -> Schema:
        schema, found = _described(kind)
        self.schemas |= found
        return schema

    def reply(self, name: str, result: type) -> Schema:
        """Return the reply to one picture or a batch, given the type of one picture's result."""
        own, failure = self._fields(result), self._fields(Failure)
        fields = failure["properties"] | own["properties"]
        if "status" in own["properties"]:
            fields["status"] = {"type": "string", "enum": [*fields["status"]["enum"], "error"]}
        if "error" in own["properties"]:  # that of a reconstruction is a number
            fields["error"] = {"anyOf": [*fields["error"]["anyOf"], failure["properties"]["error"]]}
        one = {
            "type": "object",
            "properties": fields,
            "if": {"properties": {"status": {"const": "error"}}, "required": ["status"]},
            "then": {"required": failure["required"]},
            "else": {"required": own["required"]},
        }
        description = f"{own.get('description', '')}\n\n{_RESULT}".strip()
        always = [key for key in own["required"] if key in failure["required"]]
        item = self.add(f"{name}Result", one | {"description": description, "required": always})
        whole = {
            "type": "object",
            "description": _REPLY,
            "properties": fields | {"results": list_of(item)},
            "required": ["model"],
            "if": {"required": ["results"]},
            "else": item,
        }
        return self.add(f"{name}Reply", whole)

    def bodies(self, prefix: str, **more: Schema) -> list[Schema]:
        """Return the kinds of JSON that hold pictures, each with some more optional fields."""
        level = {"type": ["number", "boolean"], "minimum": 0, "maximum": 255}
        pixels = list_of({"anyOf": [level, list_of({"anyOf": [level, list_of(level)]})]})
        point = list_of({"type": "number"}) | {"minItems": 2, "maxItems": MAX_VALUES}
        strokes = {
            "type": "array",
            "description": "For each stroke its points, as [x, y] with y pointing down.",
            "items": {"type": "array", "items": point},
            "maxItems": MAX_STROKES,
        }
        image = {
            "description": "H×W numbers, rows of pixels, an image file as base64, or strokes.",
            "anyOf": [pixels, {"type": "string"}, self.add("PenInput", closed(strokes=strokes))],
        }
        picture = self.add("Image", image)
        kinds = {
            "OneImage": closed(image=picture),
            "Batch": closed(images=list_of(picture)),
            "PenInput": closed(strokes=strokes),
        }
        return [
            self.add(prefix + name, body | {"properties": body["properties"] | more})
            for name, body in kinds.items()
        ]

    def _fields(self, kind: type) -> Schema:
        """Return a type's own schema, and keep those that it refers to."""
        found = _described(kind)[1]
        own: Schema = found[kind.__name__]
        if kind is Reading:  # in a reply it is a result like any other, and an error a `Failure`
            own["properties"] |= self._fields(Result)["properties"] | {"status": self.of(Status)}
            own["required"] = ["confidence", "status", "box"]
            del own["properties"]["error"], found["Identity"]
        else:
            del found[kind.__name__]
        self.schemas |= found
        return own


def list_of(items: Schema) -> Schema:
    return {"type": "array", "items": items, "minItems": 1}


def closed(**fields: Schema) -> Schema:
    """Return an object with just these fields."""
    kind = {"type": "object", "additionalProperties": False}
    return kind | {"properties": fields, "required": list(fields)}


def _described(kind: Any) -> tuple[Schema, Schema]:
    (schema,), found = msgspec.json.schema_components(
        [kind], ref_template=_REFERENCE, schema_hook=lambda _: {"type": "string"}
    )
    return schema, _plain(found)


def _plain(schema: Any) -> Any:
    """Leave out defaults, which generators take to mean that a field is always there.

    Not all of them know tuples, so these become arrays; all of ours hold one type.
    """
    if isinstance(schema, list):
        return list(map(_plain, schema))
    if not isinstance(schema, dict):
        return schema
    plain = {
        key: {name: _plain(field) for name, field in each.items()}
        if key == "properties"
        else _plain(each)
        for key, each in schema.items()
        if key != "default"
    }
    if "prefixItems" in plain:
        plain["items"] = plain.pop("prefixItems")[0]
    return plain
