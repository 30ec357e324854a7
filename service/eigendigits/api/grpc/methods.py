"""Each method parses a message, hands it to the engine, and writes the reply."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
import numpy as np

from eigendigits.api.grpc.messages import decode, encode
from eigendigits.api.oip import inference, tensors
from eigendigits.api.oip.messages import READ_OPTIONS, InferenceRequest, Input
from eigendigits.errors import ArtifactError, BadValueError, UnknownModelError
from eigendigits.serving.costs import parsing_cost
from eigendigits.serving.engine import Engine, RequestContext
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.tasks import Job, Task

_CONTENTS = {"UINT8": "uint_contents", "FP32": "fp32_contents", "BYTES": "bytes_contents"}
_VALUES_AT_A_TIME = 2**16  # converting them holds the GIL
_ENOUGH_TO_REFUSE = 8  # inputs, outputs or axes


class Call(msgspec.Struct):
    engine: Engine
    context: RequestContext
    message: bytes

    def decode(self, kind: str) -> Any:
        """Parse the message, and let go of its bytes."""
        message, self.message = self.message, b""
        return decode(kind, message)

    async def choose_model(self, name: str, version: str) -> LoadedModel:
        task = Task[None](model=f"{name}@{version}" if version else name)
        return await self.engine.choose_model(self.context, task)


async def server_live(call: Call) -> bytes:
    return encode("ServerLiveResponse", live=True)


async def server_ready(call: Call) -> bytes:
    return encode("ServerReadyResponse", ready=await is_ready(call.engine))


async def server_metadata(call: Call) -> bytes:
    return encode("ServerMetadataResponse", **msgspec.to_builtins(inference.server_metadata()))


async def model_ready(call: Call) -> bytes:
    asked = call.decode("ModelReadyRequest")
    try:
        await call.choose_model(asked.name, asked.version)
    except (UnknownModelError, ArtifactError):
        return encode("ModelReadyResponse", ready=False)
    return encode("ModelReadyResponse", ready=True)


async def model_metadata(call: Call) -> bytes:
    asked = call.decode("ModelMetadataRequest")
    model = (await call.choose_model(asked.name, asked.version)).model
    metadata = inference.model_metadata(model, call.engine.models.registry)
    return encode("ModelMetadataResponse", **msgspec.to_builtins(metadata))


async def model_infer(call: Call) -> bytes:
    job, request_id = await _accept(call)

    def write(found: inference.Outputs) -> bytes:
        return encode(
            "ModelInferResponse",
            model_name=job.model.name,
            model_version=str(job.model.version),
            id=request_id,
            outputs=[
                {"name": name, "datatype": tensors.datatype_of(values), "shape": values.shape}
                for name, values in found.items()
            ],
            raw_output_contents=map(tensors.to_bytes, found.values()),
        )

    return await call.engine.execute(call.context, job, write)


Method = Callable[[Call], Awaitable[bytes]]
METHODS: dict[str, Method] = {
    "ServerLive": server_live,
    "ServerReady": server_ready,
    "ServerMetadata": server_metadata,
    "ModelReady": model_ready,
    "ModelMetadata": model_metadata,
    "ModelInfer": model_infer,
}
PROBES = (server_live, server_ready)


async def is_ready(engine: Engine) -> bool:
    try:
        await engine.check_ready()
    except (UnknownModelError, ArtifactError):
        return False
    return True


async def _accept(call: Call) -> tuple[Job[inference.Outputs], str]:
    engine, context, length = call.engine, call.context, len(call.message)
    parsing = parsing_cost(length, "npy")
    asked = await engine.run(context, parsing, lambda: call.decode("ModelInferRequest"))
    loaded = await call.choose_model(asked.model_name, asked.model_version)
    if not asked.raw_input_contents:  # values listed one by one cost as much as JSON
        engine.settings.check_body(length, is_json=True)
    parsing = parsing_cost(length, "npy" if asked.raw_input_contents else "json", loaded.model)

    def plan() -> Job[inference.Outputs]:
        try:
            request = _checked(asked)
            values = _read(asked, request.inputs[0], engine.settings)
        except BadValueError as error:
            raise inference.with_usage(error, loaded.model) from None
        return inference.plan(engine, loaded, request, values)

    return await engine.run(context, parsing, plan), asked.id


def _checked(asked: Any) -> InferenceRequest[Any]:
    """Return a request without its values, checked by the same schema as over REST."""
    few = slice(_ENOUGH_TO_REFUSE)
    inputs = [
        {"name": each.name, "datatype": each.datatype, "shape": each.shape[few]}
        for each in asked.inputs[few]
    ]
    outputs = [{"name": each.name} for each in asked.outputs[few]]
    given = (name for name in READ_OPTIONS if name in asked.parameters)
    parameters = {name: value for name in given for _, value in asked.parameters[name].ListFields()}
    fields = {"inputs": inputs, "outputs": outputs, "parameters": parameters}
    try:
        return msgspec.convert(fields, InferenceRequest)
    except msgspec.ValidationError as error:
        raise BadValueError(f"the request is not as expected: {str(error)[:160]}") from None


def _read(asked: Any, tensor: Input[Any], limits: ServiceSettings) -> tensors.Values:
    tensors.check_shape(tensor, limits)
    raw, listed = asked.raw_input_contents, asked.inputs[0].contents
    values = getattr(listed, _CONTENTS[tensor.datatype])
    if len(raw) + bool(values) != 1:
        field = _CONTENTS[tensor.datatype]
        raise BadValueError(f"expected one of raw_input_contents, or else contents.{field}")
    if raw:
        return tensors.from_bytes(raw[0], tensor)
    if tensor.datatype == "BYTES":
        return tensors.from_files(values, tensor)
    starts = range(0, len(values), _VALUES_AT_A_TIME)
    pieces = [np.array(values[at : at + _VALUES_AT_A_TIME], np.float32) for at in starts]
    return tensors.from_numbers(np.concatenate(pieces), tensor)
