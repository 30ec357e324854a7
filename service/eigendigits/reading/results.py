"""What a reader gives back: in Python, in JSON, and as the OpenAPI schema describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta

from eigendigits.errors import EigenDigitsError
from eigendigits.identity import Identity
from eigendigits.reading.recognise.format import Format
from eigendigits.verdicts import Verdict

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
    With `all`, a page has `numbers` in their place, and with `form` it has `fields`.
    """

    text: str | None = None
    confidence: Confidence | None = None
    status: Literal["ok", "uncertain", "unfamiliar", "blank", "error"]
    verdict: Verdict | None = None
    box: Box | None = None
    characters: list[Character] = field(default_factory=list)
    value: bool | int | float | None = None
    unit: str | None = None
    top: list[Alternative] | None = None
    detail: str | None = None
    warning: (
        Annotated[str, Meta(description="The part of a table's detail that no cell has.")] | None
    ) = None
    corners: Corners | None = None
    boxes: Annotated[int, Meta(description="How many `layout=auto` found.")] | None = None
    span: Annotated[tuple[int, int], Meta(description="Rows and columns, if merged.")] | None = None
    kind: Annotated[Literal["text", "tick"], Meta(description="If it is no number.")] | None = None
    heading: Annotated[bool, Meta(description="If it names its column.")] | None = None
    header: Annotated[list[str], Meta(description="The columns' names.")] | None = None
    cells: list[list["Reading"]] | None = None
    numbers: list["Reading"] | None = None
    fields: dict[str, "Reading"] | None = None
    pages: Annotated[list["Reading"], Meta(description="Of a form that has several.")] | None = None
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
        """Its cells, row by row, or its numbers, or its fields and their cells."""
        if self.fields:
            return [part for each in self.fields.values() for part in each.parts or [each]]
        return self.numbers or [cell for row in self.cells or () for cell in row]

    @property
    def as_cell(self) -> str | None:
        """What a spreadsheet shows for it."""
        is_tick = self.kind == "tick" and self.value is not None
        return str(self.value).lower() if is_tick else self.text

    def doubt(self, reason: str) -> None:
        """Keep it from being "ok", for a reason that its confidence does not show."""
        self.status = "uncertain" if self.status == "ok" else self.status
        self.detail = f"{self.detail}; {reason}" if self.detail else reason

    def cap_confidence(self) -> None:
        """Hold it, and each of its alternatives, to what a doubted reading may have."""
        for scored in (self, *(self.top or ())):
            scored.confidence = scored.confidence and min(scored.confidence, DOUBTED)

    def as_json(self, formats: Format | Mapping[str, Format]) -> dict[str, Any]:
        """Return the keys that apply to it, given its format or those of its fields.

        Its model is named once, for a whole reply.
        """
        always = {"confidence", "box"}
        shown = {key: getattr(self, key) for key in Reading.__dataclass_fields__ if key != "model"}
        shown["error"] = self.error and str(self.error)
        if isinstance(formats, Mapping):
            if self.fields:
                shown["fields"] = {
                    name: f.as_json(formats[name]) for name, f in self.fields.items()
                }
            shown["pages"] = self.pages and [page.as_json(formats) for page in self.pages]
        elif self.cells is not None:
            shown["cells"] = [[cell.as_json(formats) for cell in row] for row in self.cells]
        elif self.numbers is not None:
            shown["numbers"] = [number.as_json(formats) for number in self.numbers]
        elif self.kind == "tick":
            always.add("value")
        else:
            always |= {"text", "value"} if formats.has_value else {"text"}
        shown["characters"] = self.characters if "text" in always else None
        return {name: each for name, each in shown.items() if each is not None or name in always}
