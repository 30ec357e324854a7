"""The replies. These types both write the JSON and describe it in the OpenAPI document."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

Share = Annotated[float, Meta(ge=0, le=1)]
Rows = list[list[Annotated[int, Meta(ge=0, le=255)]]]
Status = Literal["ok", "uncertain", "unfamiliar", "blank"]


class Problem(Struct):
    """An RFC 9457 problem document. `code` is stable; `index` is the image at fault in a batch."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    index: int | UnsetType = UNSET


class ProtocolError(Struct):
    """An error of the Open Inference Protocol."""

    error: str


class ModelIdentity(Struct):
    name: str
    version: int
    digest: str


class Result(Struct, kw_only=True, gc=False):
    filename: str | UnsetType = UNSET
    model: ModelIdentity | UnsetType = UNSET


class Failure(Result):
    """With `errors=inline`, what stands for an image that could not be read."""

    status: Literal["error"]
    error: Problem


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


class Embedding(Result):
    weights: list[float]


class Rebuilt(Result):
    """`error` is the root mean square against what the model saw, and null from weights."""

    image: Rows
    error: float | None
    explained_variance: Share


class Health(Struct):
    status: str


class ModelDescription(Struct):
    name: str
    version: int
    digest: str
    versions: list[int]
    classes: list[str]
    size: Annotated[list[int], Meta(min_length=2, max_length=2, description="Height, width.")]
    components: int
    training_images: int
    validation: dict[str, Any]
    recipe: dict[str, Any]


class ModelList(Struct):
    default: str
    models: list[ModelDescription]
