"""The query options of the three routes."""

from functools import lru_cache
from typing import Annotated, TypeVar
from urllib.parse import parse_qsl

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from eigendigits.errors import BadValueError
from eigendigits.intake.form import Errors, Normalize
from eigendigits.model.fitted import Space

Count = Annotated[int, Meta(ge=1)]


class Options(Struct, frozen=True):
    model: Annotated[str | UnsetType, Meta(description="NAME or NAME@VERSION.")] = UNSET
    version: Annotated[Count | UnsetType, Meta(description="By default, the current one.")] = UNSET
    digest: Annotated[str | UnsetType, Meta(description="409 if the model has another.")] = UNSET
    normalize: Annotated[Normalize, Meta(description="When to reframe a picture.")] = "auto"
    errors: Annotated[Errors, Meta(description="`inline` keeps the rest of a batch.")] = "raise"


class ClassifyOptions(Options, frozen=True):
    labels: Annotated[str | UnsetType, Meta(description="The only answers, as `1,2,3`.")] = UNSET
    top: Annotated[Count | UnsetType, Meta(description="Also give the N best labels.")] = UNSET
    neighbors: Annotated[Count | UnsetType, Meta(description="The N nearest examples.")] = UNSET
    seen: Annotated[bool, Meta(description="Also give the rows that the model saw.")] = False

    @property
    def asks_more(self) -> bool:
        """Whether a result has more than a label, a confidence and a status."""
        return bool(self.top or self.neighbors or self.seen)


class ReconstructOptions(Options, frozen=True):
    components: Annotated[Count | UnsetType, Meta(description="By default, all.")] = UNSET


class EmbedOptions(ReconstructOptions, frozen=True):
    space: Annotated[Space, Meta(description="Which eigenspace.")] = "pixels"


Kind = TypeVar("Kind", bound=Options)

_CHOICES = {
    "normalize": "auto, always or never",
    "errors": "raise or inline",
    "space": "pixels or classifier",
    "seen": "true or false",
}


@lru_cache(maxsize=64)
def read_options(kind: type[Kind], query: bytes) -> Kind:
    given: dict[str, str] = {}
    for name, value in parse_qsl(query.decode(errors="replace"), keep_blank_values=True):
        if name not in kind.__struct_fields__:
            choices = ", ".join(kind.__struct_fields__)
            raise BadValueError(f"unknown option {name[:40]!r}; choose from {choices}")
        if name in given and name != "labels":
            raise BadValueError(f"the option {name} is given twice")
        given[name] = f"{given[name]},{value}" if name in given else value
        try:
            msgspec.convert({name: value}, kind, strict=False)
        except msgspec.ValidationError:
            expected = _CHOICES.get(name, "a whole number from 1")
            raise BadValueError(f"{name} is {value[:40]!r}; expected {expected}") from None
    return msgspec.convert(given, kind, strict=False)
