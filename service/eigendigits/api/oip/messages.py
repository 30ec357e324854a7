"""The protocol's JSON messages."""

from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType, defstruct

from eigendigits.options import declared
from eigendigits.reading.fields import ReadOptions

Data = TypeVar("Data")
Length = Annotated[int, Meta(ge=0, le=2**31)]


class Parameters(Struct, omit_defaults=True):
    """Those of the binary extension. Any other is allowed, and ignored."""

    binary_data_size: Length | None = None
    binary_data: bool | None = None
    binary_data_output: bool | None = None


READ_OPTIONS = declared(ReadOptions)

if TYPE_CHECKING:
    RequestParameters = Parameters
else:  # A reader also takes the options of /read, which are checked as they are there.
    _FIELDS = [
        (name, Annotated[Any, Meta(description=o.description, extra_json_schema=o.schema)], None)
        for name, o in READ_OPTIONS.items()
    ]
    RequestParameters = defstruct("RequestParameters", _FIELDS, bases=(Parameters,))


class Input(Struct, Generic[Data], kw_only=True):
    name: Literal["image"]
    shape: Annotated[list[Length], Meta(min_length=1, max_length=3)]
    datatype: Literal["UINT8", "FP32", "BYTES"]
    parameters: Parameters | None = None
    data: Data = None  # type: ignore[assignment]


class RequestedOutput(Struct):
    name: str
    parameters: Parameters | None = None


class InferenceRequest(Struct, Generic[Data]):
    inputs: Annotated[list[Input[Data]], Meta(min_length=1, max_length=1)]
    outputs: Annotated[list[RequestedOutput], Meta(max_length=4)] | None = None
    parameters: RequestParameters | None = None
    id: str | None = None

    def wants_binary(self, name: str) -> bool:
        for output in self.outputs or ():
            own = output.parameters
            if output.name == name and own and own.binary_data is not None:
                return own.binary_data
        return bool(self.parameters and self.parameters.binary_data_output)


class Tensor(Struct):
    name: str
    datatype: str
    shape: list[int]


class Output(Tensor):
    data: list[str | float] | UnsetType = UNSET
    parameters: Parameters | UnsetType = UNSET


class InferenceResponse(Struct):
    model_name: str
    model_version: str
    outputs: list[Output]
    id: str | UnsetType = UNSET


class ProtocolError(Struct):
    error: str


class ServerMetadata(Struct):
    name: str
    version: str
    extensions: list[str]


class ModelMetadata(Struct):
    name: str
    versions: list[str]
    platform: str
    inputs: list[Tensor]
    outputs: list[Tensor]
