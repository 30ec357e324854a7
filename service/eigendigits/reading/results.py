"""What a reader gives back: in Python, in JSON, and as the OpenAPI schema describes it."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta

from eigendigits.errors import EigenDigitsError
from eigendigits.identity import Identity
from eigendigits.reading.recognise.format import Format

DOUBTED = 0.5
"""The most confidence for a reading that could as well be meant another way."""

Confidence = Annotated[float, Meta(ge=0, le=1)]
Box = Annotated[tuple[int, int, int, int], Meta(description="Left, top, right, bottom.")]
Corners = Annotated[list[tuple[int, int]], Meta(description="Clockwise from the top left as read.")]


@dataclass(slots=True)
class Character:
    label: str
    confidence: Confidence
    box: Box


@dataclass(slots=True)
class Alternative:
    text: str
    confidence: Confidence


@dataclass(slots=True, kw_only=True)
class Reading:
    """That of a page, or of a table's cell. Places are in pixels of the upright picture as given.

    `text` and `confidence` are null for empty paper, and for writing that has no digit. A table
    has rows of `cells` in place of `text` and `characters`, and no rows if it was not found.
    With `all`, a page has `numbers` in their place.
    """

    text: str | None = None
    confidence: Confidence | None = None
    status: Literal["ok", "uncertain", "unfamiliar", "blank", "error"]
    box: Box | None = None
    characters: list[Character] = field(default_factory=list)
    value: int | float | None = None
    unit: str | None = None
    top: list[Alternative] | None = None
    detail: str | None = None
    warning: (
        Annotated[str, Meta(description="The part of a table's detail that no cell has.")] | None
    ) = None
    corners: Corners | None = None
    span: Annotated[tuple[int, int], Meta(description="Rows and columns, if merged.")] | None = None
    kind: Annotated[Literal["text"], Meta(description="If it is words.")] | None = None
    heading: Annotated[bool, Meta(description="If it names its column.")] | None = None
    header: Annotated[list[str], Meta(description="The columns' names.")] | None = None
    cells: list[list["Reading"]] | None = None
    numbers: list["Reading"] | None = None
    page: int | None = None
    size: Annotated[tuple[int, int], Meta(description="Width and height, for boxes.")] | None = None
    preview: Annotated[str, Meta(description="A JPEG, as a data URL.")] | None = None
    error: EigenDigitsError | None = None
    model: Identity

    @property
    def needs_checking(self) -> bool:
        return self.status not in ("ok", "blank") and not self.heading

    @property
    def parts(self) -> list["Reading"]:
        """Its cells, row by row, or its numbers."""
        return self.numbers or [cell for row in self.cells or () for cell in row]

    def doubt(self, reason: str) -> None:
        """Keep it from being "ok", for a reason that its confidence does not show."""
        self.status = "uncertain" if self.status == "ok" else self.status
        self.detail = f"{self.detail}; {reason}" if self.detail else reason

    def as_json(self, format: Format) -> dict[str, Any]:
        """Return the fields that apply to it. Its model is named once, for a whole reply."""
        always = {"confidence", "box"}
        fields = {
            name: getattr(self, name) for name in self.__dataclass_fields__ if name != "model"
        }
        fields["error"] = self.error and str(self.error)
        if self.cells is not None:
            fields["cells"] = [[cell.as_json(format) for cell in row] for row in self.cells]
        elif self.numbers is not None:
            fields["numbers"] = [number.as_json(format) for number in self.numbers]
        else:
            always |= {"text", "value"} if format.has_value else {"text"}
        fields["characters"] = self.characters if "text" in always else None
        return {name: each for name, each in fields.items() if each is not None or name in always}
