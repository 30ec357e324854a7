"""What a task gives for one picture. These types write the JSON, and describe it in OpenAPI."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

Share = Annotated[float, Meta(ge=0, le=1)]
Rows = list[list[Annotated[int, Meta(ge=0, le=255)]]]
Box = Annotated[
    list[int], Meta(min_length=4, max_length=4, description="Left, top, right, bottom.")
]
Pair = Annotated[list[int], Meta(min_length=2, max_length=2)]
Corners = Annotated[list[Pair], Meta(description="x and y, clockwise from the top left as read.")]
Status = Literal["ok", "uncertain", "unfamiliar", "blank"]


class ModelIdentity(Struct):
    name: str
    version: int
    digest: str


class Result(Struct, kw_only=True, gc=False):
    filename: str | UnsetType = UNSET
    page: int | UnsetType = UNSET
    model: ModelIdentity | UnsetType = UNSET


class Candidate(Struct):
    label: str
    confidence: Share


class Neighbor(Struct):
    label: str
    distance: float
    index: int | None
    image: str | None


class Classification(Result):
    """`label` and `confidence` are null only when the status is `blank`."""

    label: str | None
    confidence: Share | None
    status: Status
    top: list[Candidate] | UnsetType = UNSET
    neighbors: list[Neighbor] | UnsetType = UNSET
    seen: Rows | UnsetType = UNSET


class Character(Struct):
    label: str
    confidence: Share
    box: Box


class Alternative(Struct):
    text: str
    confidence: Share


class Cell(Struct):
    """Its `box` and `corners` are the cell's own."""

    text: str | None
    confidence: Share | None
    status: Status
    box: Box
    characters: list[Character]
    corners: Corners
    value: int | float | UnsetType | None = UNSET
    top: list[Alternative] | UnsetType = UNSET
    detail: str | UnsetType = UNSET


class Reading(Result, kw_only=True):
    """`text` and `confidence` are null for empty paper, and for writing that has no digit.

    With `grid`, `cells` stands in place of `text` and `characters`.
    """

    text: str | UnsetType | None = UNSET
    confidence: Share | None
    status: Status
    box: Box | None
    characters: list[Character] | UnsetType = UNSET
    value: int | float | UnsetType | None = UNSET
    top: list[Alternative] | UnsetType = UNSET
    detail: str | UnsetType = UNSET
    corners: Corners | UnsetType = UNSET
    cells: list[list[Cell]] | UnsetType = UNSET
    size: Annotated[Pair, Meta(description="The width and height for boxes.")] | UnsetType = UNSET
    preview: Annotated[str, Meta(description="A JPEG, as a data URL.")] | UnsetType = UNSET


class Embedding(Result):
    """`space` is left out for pixel weights, which are those that /reconstruct takes."""

    weights: list[float]
    space: Literal["classifier"] | UnsetType = UNSET


class Rebuilt(Result):
    """`error` is the root mean square against what the model saw, and null from weights."""

    image: Rows
    error: float | None
    explained_variance: Share
