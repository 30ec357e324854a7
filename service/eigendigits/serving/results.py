"""What a task gives for one picture. These types write the JSON, and describe it in OpenAPI."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from eigendigits.model.answers import Candidate, Neighbor
from eigendigits.verdicts import Verdict

Share = Annotated[float, Meta(ge=0, le=1)]
Rows = list[list[Annotated[int, Meta(ge=0, le=255)]]]
Status = Literal["ok", "uncertain", "unfamiliar", "blank"]


class ModelIdentity(Struct):
    name: str
    version: int
    digest: str


class Result(Struct, kw_only=True, gc=False):
    filename: str | UnsetType = UNSET
    model: ModelIdentity | UnsetType = UNSET


class Classification(Result):
    """`label` and `confidence` are null only when the status is `blank`."""

    label: str | None
    confidence: Share | None
    status: Status
    verdict: Verdict | UnsetType = UNSET
    top: list[Candidate] | UnsetType = UNSET
    neighbors: list[Neighbor] | UnsetType = UNSET
    seen: Rows | UnsetType = UNSET


class Embedding(Result):
    """`space` is left out for pixel weights, which are those that /reconstruct takes."""

    weights: list[float]
    space: Literal["classifier"] | UnsetType = UNSET


class Rebuilt(Result):
    """`error` is the root mean square against what the model saw, and null from weights."""

    image: Rows
    error: float | None
    explained_variance: Share
