"""What a reader gives back. The fields are those of the HTTP replies."""

from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from eigendigits.errors import EigenDigitsError
from eigendigits.model.answers import Identity
from eigendigits.model.calibration import reported
from eigendigits.reading.lines import Box

_OPTIONAL = "top", "detail", "corners", "page", "size", "preview"


@dataclass(slots=True)
class Character:
    label: str
    confidence: float
    box: Box


@dataclass(slots=True)
class Alternative:
    text: str
    confidence: float


@dataclass(slots=True)
class Reading:
    text: str | None
    """None for empty paper, and for writing that has no digit."""
    confidence: float | None
    """The chance that the whole text is right."""
    status: str
    model: Identity
    box: Box | None = None
    """Left, top, right, bottom, in pixels of the upright picture as it was given."""
    characters: list[Character] = field(default_factory=list)
    value: int | float | None = None
    """The text as a number, with `format="number"`."""
    top: list[Alternative] | None = None
    detail: str | None = None
    """Why the status is not "ok", where the confidence does not say."""
    error: EigenDigitsError | None = None
    """Why the status is "error", which only `errors="inline"` gives."""
    cells: list[list["Reading"]] | None = None
    """With `grid`, the rows of the table, in place of `text`. Empty if it was not found."""
    corners: list[tuple[int, int]] | None = None
    """Those of a table, a cell or a row of boxes: clockwise from its top left, as it is read."""
    page: int | None = None
    """From 1, in a PDF or a multi-page TIFF."""
    size: tuple[int, int] | None = None
    """The width and height to which boxes refer, for a page or with a preview."""
    preview: str | None = None

    def doubt(self, reason: str) -> None:
        """Keep it from being "ok", for a reason that its confidence does not show."""
        self.status = "uncertain" if self.status == "ok" else self.status
        self.detail = f"{self.detail}; {reason}" if self.detail else reason

    def round_confidences(self) -> None:
        """The last step of a reading, so that no other works with rounded numbers."""
        if self.confidence is not None:
            self.confidence = reported(self.confidence)
        for character in self.characters:
            character.confidence = reported(character.confidence)
        for alternative in self.top or ():
            alternative.confidence = reported(alternative.confidence)
        for cell in chain.from_iterable(self.cells or ()):
            cell.round_confidences()

    def fields(self, with_value: bool) -> dict[str, Any]:
        """Return those that a reply has: the optional ones only where they apply."""
        always = ["text", "confidence", "status", "box", "characters"] + ["value"] * with_value
        if self.cells is not None:
            always = ["confidence", "status", "box"]
        optional = [name for name in _OPTIONAL if getattr(self, name) is not None]
        fields = {name: getattr(self, name) for name in always + optional}
        if self.cells is not None:
            fields["cells"] = [[cell.fields(with_value) for cell in row] for row in self.cells]
        return fields
