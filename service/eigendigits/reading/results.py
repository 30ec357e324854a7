"""What a reader gives back: in Python, in JSON, and as the OpenAPI schema describes it."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta

from eigendigits.errors import EigenDigitsError
from eigendigits.identity import Identity
from eigendigits.reading.recognise.format import Format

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
    corners: Corners | None = None
    cells: list[list["Reading"]] | None = None
    page: int | None = None
    size: Annotated[tuple[int, int], Meta(description="Width and height, for boxes.")] | None = None
    preview: Annotated[str, Meta(description="A JPEG, as a data URL.")] | None = None
    error: EigenDigitsError | None = None
    model: Identity

    @property
    def needs_checking(self) -> bool:
        return self.status not in ("ok", "blank")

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
        if self.cells is None:
            always |= {"text", "value"} if format.has_value else {"text"}
        else:
            fields["characters"] = None
            fields["cells"] = [[cell.as_json(format) for cell in row] for row in self.cells]
        return {name: each for name, each in fields.items() if each is not None or name in always}
