"""The Open Inference Protocol over REST, with the binary tensor extension."""

from msgspec import UNSET, Raw
from msgspec.json import Decoder, encode

from eigendigits.api.http.bodies.images import read_base64
from eigendigits.api.http.bodies.json_arrays import decode_json, read_array, split_list
from eigendigits.api.http.replies import Reply
from eigendigits.api.http.request import Request
from eigendigits.api.http.routing import Route
from eigendigits.api.oip import inference, messages, tensors
from eigendigits.api.oip.messages import InferenceRequest, InferenceResponse, Input, Output
from eigendigits.errors import BadValueError, EigenDigitsError, UnparsableError
from eigendigits.model.artifact import AnyModel
from eigendigits.model.fitted import Model
from eigendigits.serving.costs import parsing_cost
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.tasks import Job, Task

JSON_LENGTH = b"inference-header-content-length"

_REQUEST = Decoder(InferenceRequest[Raw])
_RAW_REQUEST = InferenceRequest[Raw]([], None, messages.RequestParameters(binary_data_output=True))
_SHORT_JSON_BYTES = 1024  # too short to hold an image, so the tensor is binary


async def server_metadata(request: Request) -> Reply:
    """The server's name, version and extensions."""
    return Reply(inference.server_metadata())


async def server_live(request: Request) -> Reply:
    """The worker is alive."""
    return Reply({"live": True})


async def server_ready(request: Request) -> Reply:
    """The default model can classify, and the default reader can read."""
    await request.engine.check_ready()
    return Reply({"ready": True})


async def model_ready(request: Request) -> Reply:
    """The model is loaded."""
    return Reply({"name": (await _choose_model(request)).model.name, "ready": True})


async def model_metadata(request: Request) -> Reply:
    """A model's versions and tensors."""
    model = (await _choose_model(request)).model
    return Reply(inference.model_metadata(model, request.engine.models.registry))


async def infer(request: Request) -> Reply:
    """Read the tensor `image`: UINT8 or FP32, [N, H, W] or [N, H×W]; or files as BYTES, [N]."""
    engine, loaded = request.engine, await _choose_model(request)
    model, declared = loaded.model, request.headers.get(JSON_LENGTH, b"")
    body = await request.body(is_json=not declared)
    if declared and not (declared.isdigit() and len(declared) < 12 and int(declared) <= len(body)):
        raise UnparsableError("Inference-Header-Content-Length is not a length within the body")
    json_length = int(declared or len(body))
    engine.settings.check_body(json_length, is_json=True)

    def parse() -> tuple[InferenceRequest[Raw], Job[inference.Outputs]]:
        try:
            asked = decode_json(body[:json_length], _REQUEST) if json_length else _RAW_REQUEST
            if json_length:
                values = _read(asked.inputs[0], memoryview(body)[json_length:], engine.settings)
            else:
                values = _read_raw(body, model, engine.settings)
        except BadValueError as error:
            raise inference.with_usage(error, model) from None
        return asked, inference.plan(engine, loaded, asked, values)

    parsing = parsing_cost(len(body), "npy" if json_length < _SHORT_JSON_BYTES else "json", model)
    asked, job = await engine.run(request.context, parsing, parse)
    return await engine.execute(request.context, job, lambda out: _write(model, asked, out))


ROUTES = [
    Route("GET", "/v2", server_metadata, messages.ServerMetadata),
    Route("GET", "/v2/health/live", server_live, dict[str, bool], is_probe=True),
    Route("GET", "/v2/health/ready", server_ready, dict[str, bool], is_probe=True),
]
for _model in ("/v2/models/{name}", "/v2/models/{name}/versions/{version}"):
    ROUTES += [
        Route("GET", _model, model_metadata, messages.ModelMetadata),
        Route("GET", f"{_model}/ready", model_ready, dict[str, str | bool]),
        Route("POST", f"{_model}/infer", infer, InferenceResponse),
    ]


async def _choose_model(request: Request) -> LoadedModel:
    task = Task[None](model="@".join(request.path_params.values()))
    return await request.engine.choose_model(request.context, task)


def _read(tensor: Input[Raw], binary: memoryview, limits: ServiceSettings) -> tensors.Values:
    tensors.check_shape(tensor, limits)
    declared = (tensor.parameters and tensor.parameters.binary_data_size) or 0
    if declared != len(binary):
        raise UnparsableError(f"binary_data_size is {declared}, but {len(binary)} bytes follow")
    if binary:
        return tensors.from_bytes(binary, tensor)
    data, is_files = memoryview(tensor.data or b"null"), tensor.datatype == "BYTES"
    try:
        files = [read_base64(text) for text in _strings(data, limits)] if is_files else []
        numbers = None if is_files else read_array(data)
    except EigenDigitsError as error:
        raise error.about("the data of image") from None
    if numbers is None:
        return tensors.from_files(files, tensor)
    return tensors.from_numbers(numbers, tensor)


def _strings(data: memoryview, limits: ServiceSettings) -> list[memoryview]:
    """Flatten a tensor of shape [N] or [N, 1]."""

    def items(text: memoryview, most: int) -> list[memoryview]:
        return split_list(text, most) if text[0] == ord("[") else [text]

    return [text for row in items(data, limits.max_batch + 1) for text in items(row, 2)]


def _read_raw(body: bytes, model: AnyModel, limits: ServiceSettings) -> tensors.Values:
    """Triton's raw binary request is only the input in the model's metadata; of BYTES, one."""
    if not body:
        raise UnparsableError("the body is empty; expected an inference request")
    if not isinstance(model, Model):
        return [body]
    height, width = model.size
    shape = [max(1, len(body) // (height * width)), height, width]
    limits.check_batch(shape[0])
    return tensors.from_bytes(body, Input(name="image", shape=shape, datatype="UINT8"))


def _write(model: AnyModel, asked: InferenceRequest[Raw], found: inference.Outputs) -> Reply:
    """Write each output into the JSON or, if it is asked for as binary, after it."""
    outputs, tails = [], []
    for name, values in found.items():
        outputs.append(output := Output(name, tensors.datatype_of(values), list(values.shape)))
        if asked.wants_binary(name):
            tails.append(tensors.to_bytes(values))
            output.parameters = messages.Parameters(len(tails[-1]))
        else:
            rows = (encode(row.tolist())[1:-1] for row in values.reshape(-1, values.shape[-1]))
            output.data = Raw(b"[%b]" % b",".join(rows))  # type: ignore[assignment]
    request_id = UNSET if asked.id is None else asked.id
    head = encode(InferenceResponse(str(model.name), str(model.version), outputs, request_id))
    if not tails:
        return Reply(head)
    reply = Reply(b"".join([head, *tails]), b"application/octet-stream")
    reply.headers[JSON_LENGTH] = b"%d" % len(head)
    return reply
