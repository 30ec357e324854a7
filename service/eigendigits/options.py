"""Options are declared once, as the fields of a Struct, and every interface reads them from there.

A field is `Annotated[TYPE, "what it does"]`, or a Struct of more options. A type with a `parse`
method takes text, or what Python's callers give in its place. msgspec converts any other.
"""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeVar, get_args

import msgspec
import numpy as np

from eigendigits.errors import BadValueError

Options = TypeVar("Options", bound=msgspec.Struct)
Count = Annotated[int, msgspec.Meta(ge=1)]
Threshold = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Option(NamedTuple):
    name: str
    kind: Any
    description: str
    default: Any

    @property
    def schema(self) -> dict[str, Any]:
        if hasattr(self.kind, "parse"):
            return {"type": "string"}
        default = {} if self.default is None else {"default": self.default}
        return {"type": "string"} | msgspec.json.schema(self.kind) | default

    def parse(self, value: Any) -> Any:
        if hasattr(self.kind, "parse"):
            return self.kind.parse(value)
        plain = value.item() if isinstance(value, np.generic) else value
        try:
            return msgspec.convert(plain, self.kind, strict=False)
        except msgspec.ValidationError:
            raise BadValueError(f"{self.name} is {plain!r:.42}; expected {self._range}") from None

    @property
    def _range(self) -> str:
        kind = (schema := self.schema).get("type")
        if "minimum" in schema:
            most = f" to {schema['maximum']}" if "maximum" in schema else ""
            return f"a {'whole ' * (kind == 'integer')}number from {schema['minimum']}{most}"
        choices = ["true", "false"] if kind == "boolean" else get_args(self.kind) or [f"a {kind}"]
        return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def check_threshold(given: Any) -> float | None:
    return None if given is None else float(Option("threshold", Threshold, "", None).parse(given))


@cache
def declared(kind: type[msgspec.Struct]) -> dict[str, Option]:
    """Return a Struct's options by name, with those of the Structs in it."""
    options = {}
    for field in msgspec.structs.fields(kind):
        if isinstance(field.default, msgspec.Struct):
            options.update(declared(field.type))
        else:
            *parts, description = get_args(field.type)
            hint = (
                Annotated[tuple(parts)] if parts[1:] else parts[0]
            )  # a `Count` has its limits too
            hint = get_args(hint)[0] if field.default is None else hint  # without "| None"
            options[field.name] = Option(field.name, hint, description, field.default)
    return options


def parse_options(kind: type[Options], given: Mapping[str, Any]) -> Options:
    """Check options that are given by name. None stands for the default."""
    options = declared(kind)
    if unknown := [name for name in given if name not in options]:
        raise BadValueError(f"unknown option {unknown[0][:40]!r}; choose from {', '.join(options)}")
    values = {name: options[name].parse(each) for name, each in given.items() if each is not None}
    return _built(kind, values)


def _built(kind: type[Options], values: dict[str, Any]) -> Options:
    own = {name: value for name, value in values.items() if name in kind.__struct_fields__}
    for name, default in zip(kind.__struct_fields__, kind.__struct_defaults__, strict=True):
        if isinstance(default, msgspec.Struct):
            own[name] = _built(type(default), values)
    return kind(**own)
