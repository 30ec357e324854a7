"""What a form file can say of a field: what /read takes, and its kind, page and checks."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from msgspec import Struct

from eigendigits.errors import BadValueError, require_extra
from eigendigits.options import Count, Threshold, declared
from eigendigits.reading.fields import READING_ONLY, Field

Kind = Literal["number", "tick", "text"]
CheckDigit = Literal["luhn", "ean"]


class Names(tuple[str, ...]):
    @classmethod
    def parse(cls, given: object) -> Self:
        names = [given] if isinstance(given, str) else given
        if not (isinstance(names, Sequence) and names and all(isinstance(n, str) for n in names)):
            raise BadValueError(f'sum_of is {given!r:.42}; expected names, such as ["a", "b"]')
        return cls(names)


class FormField(Struct, frozen=True):
    field: Field = Field()
    kind: Annotated[Kind, "What is written there."] = "number"
    page: Annotated[Count, "The page of the form that it is on."] = 1
    required: Annotated[bool, "Whether it is `uncertain` when it is empty."] = False
    threshold: Annotated[Threshold | None, "The confidence from which it is `ok`."] = None
    min: Annotated[float | None, "The least value."] = None
    max: Annotated[float | None, "The greatest value."] = None
    sum_of: Annotated[Names | None, "The fields that add up to it."] = None
    check_digit: Annotated[CheckDigit | None, "How its last digit follows from the rest."] = None
    column: Annotated[str | None, "The roster's column that has the candidates."] = None

    def __post_init__(self) -> None:
        if not self.field.region:
            raise BadValueError("region is missing; give [left, top, right, bottom], from 0 to 1")
        if self.min is not None and self.max is not None and not self.min <= self.max:
            raise BadValueError(f"min is {self.min:g}, which is more than max, {self.max:g}")
        if self.sum_of and self.field.grid:
            raise BadValueError("sum_of is for one number, and this field is a grid")
        if self.kind == "text":
            require_extra("rapidocr", "ocr", "reading text needs an OCR engine")


_ANY_KIND = ["region", "kind", "page", "required", "threshold"]
KEYS: dict[Kind, list[str]] = {
    "number": [key for key in declared(FormField) if key not in READING_ONLY],
    "tick": [*_ANY_KIND, "grid"],
    "text": [*_ANY_KIND, "grid"],
}
