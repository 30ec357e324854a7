"""The protocol's JSON messages."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType, field

Data = TypeVar("Data")
Length = Annotated[int, Meta(ge=0, le=2**31)]
OutputName = Literal["label", "confidence", "status", "weights"]


class InputParameters(Struct):
    binary_data_size: Length | UnsetType = UNSET


class Input(Struct, Generic[Data], kw_only=True):
    name: Literal["image"]
    shape: Annotated[list[Length], Meta(min_length=2, max_length=3)]
    datatype: Literal["UINT8", "FP32"]
    parameters: InputParameters = field(default_factory=InputParameters)
    data: Data = None  # type: ignore[assignment]


class OutputParameters(Struct, forbid_unknown_fields=True):
    binary_data: bool | UnsetType = UNSET


class RequestedOutput(Struct):
    name: OutputName
    parameters: OutputParameters = field(default_factory=OutputParameters)


class RequestParameters(Struct):
    binary_data_output: bool = False


class InferenceRequest(Struct, Generic[Data]):
    inputs: Annotated[list[Input[Data]], Meta(min_length=1, max_length=1)]
    outputs: Annotated[list[RequestedOutput], Meta(max_length=4)] = []
    parameters: RequestParameters = field(default_factory=RequestParameters)
    id: str | UnsetType = UNSET


class Tensor(Struct):
    name: str
    datatype: str
    shape: list[int]


class Output(Tensor):
    data: list[Any] | UnsetType = UNSET
    parameters: InputParameters | UnsetType = UNSET


class InferenceResponse(Struct):
    model_name: str
    model_version: str
    outputs: list[Output]
    id: str | UnsetType = UNSET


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
