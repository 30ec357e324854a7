"""Health, metadata and inference."""

from importlib.metadata import version
from typing import get_args

import numpy as np
from fastapi import APIRouter, Request, Response
from msgspec import Raw

from eigendigits.api.bodies import check_count
from eigendigits.api.costs import Cost, add_intake, answering_cost, parsing_cost
from eigendigits.api.options import EmbedOptions, Options
from eigendigits.api.replies import Reply, encode
from eigendigits.api.routing import DirectRoute
from eigendigits.api.service import Service, service_of
from eigendigits.api.shelf import Served
from eigendigits.api.tasks import embedding_bytes
from eigendigits.api.uploads import check_length, receive_body
from eigendigits.api.v2 import messages
from eigendigits.api.v2.messages import InferenceRequest, OutputName, RequestedOutput, Tensor
from eigendigits.api.v2.tensors import read_request, write_output
from eigendigits.arrays import Array
from eigendigits.errors import BadValueError, UnparsableError
from eigendigits.intake.arrays import as_batch
from eigendigits.intake.pictures import Pictures, from_array
from eigendigits.model.fitted import Model

router = APIRouter(route_class=DirectRoute, tags=["open inference protocol"])

JSON_LENGTH = "inference-header-content-length"

_MODEL, _VERSION = "/v2/models/{name}", "/v2/models/{name}/versions/{version}"
_SHORT_JSON = 1024  # too short to hold an image, so the tensor is binary
_EVERY_OUTPUT = [RequestedOutput(name) for name in get_args(OutputName)]


@router.get("/v2")
async def server_metadata(request: Request) -> Response:
    """The server's name, version and extensions."""
    extensions = ["binary_tensor_data"]
    return Reply(messages.ServerMetadata("eigendigits", version("eigendigits"), extensions))


@router.get("/v2/health/live")
async def server_live(request: Request) -> Response:
    """The worker is alive."""
    return Reply({"live": True})


@router.get("/v2/health/ready")
async def server_ready(request: Request) -> Response:
    """The default model is loaded."""
    service = service_of(request)
    await service.shelf.get(*service.default)
    return Reply({"ready": True})


@router.get(f"{_MODEL}/ready")
@router.get(f"{_VERSION}/ready")
async def model_ready(request: Request) -> Response:
    """The model is loaded."""
    model = (await _served(request)).model
    return Reply({"name": model.name, "ready": True})


@router.get(_MODEL)
@router.get(_VERSION)
async def model_metadata(request: Request) -> Response:
    """A model's versions and tensors."""
    model = (await _served(request)).model
    name = str(model.name)
    return Reply(
        messages.ModelMetadata(
            name,
            [str(number) for number in service_of(request).shelf.registry.versions(name)],
            platform="eigendigits",
            inputs=[Tensor("image", "UINT8", [-1, *model.size])],
            outputs=[
                Tensor("label", "BYTES", [-1]),
                Tensor("confidence", "FP32", [-1]),
                Tensor("status", "BYTES", [-1]),
                Tensor("weights", "FP32", [-1, len(model.eigenvalues)]),
            ],
        )
    )


@router.post(f"{_MODEL}/infer")
@router.post(f"{_VERSION}/infer")
async def infer(request: Request) -> Response:
    """Classify and embed the tensor `image`: UINT8 or FP32, [N, H, W] or [N, H×W]."""
    service, served = service_of(request), await _served(request)
    limits, model = service.settings, served.model
    declared = request.scope["fields"].get(JSON_LENGTH.encode(), b"")
    body = await receive_body(request, limits.body_limit(not declared), limits.stall_seconds)
    if declared and not (declared.isdigit() and len(declared) < 12 and int(declared) <= len(body)):
        raise UnparsableError("Inference-Header-Content-Length is not a length within the body")
    json_length = int(declared or len(body))
    check_length(json_length, limits.max_json_bytes)

    def parse() -> tuple[InferenceRequest[Raw], Pictures, Cost]:
        asked, tensor = read_request(body, json_length)
        check_count(len(tensor), limits.max_batch)
        pictures = _pictures(tensor, model)
        weighs = any(output.name == "weights" for output in asked.outputs or _EVERY_OUTPUT)
        each = embedding_bytes(model, EmbedOptions() if weighs else EmbedOptions(components=1))
        cost = answering_cost(served, len(tensor), each, limits)
        add_intake(cost, served, pictures, limits)
        return asked, pictures, cost

    parsing = parsing_cost(body, "npy" if json_length < _SHORT_JSON else "json")
    asked, pictures, cost = await service.run(request, parsing, parse)
    service.metrics.count_batch(request.scope["route"].path, len(pictures.items))
    return await service.run(request, cost, lambda: _answer(service, model, asked, pictures))


async def _served(request: Request) -> Served:
    reference = "@".join(request.path_params.values())
    return await service_of(request).choose(request, Options(model=reference))


def _pictures(tensor: Array, model: Model) -> Pictures:
    """The first axis always counts images here, so no other can be taken for rows or colour."""
    height, width = model.size
    try:
        if tensor.ndim == 2 and tensor.shape[1] != height * width:
            raise BadValueError(f"has rows of {tensor.shape[1]} values; expected {height * width}")
        return from_array(as_batch(tensor[..., None], model.size)[0], model.size)
    except BadValueError as error:
        raise error.about("image") from None


def _answer(
    service: Service, model: Model, asked: InferenceRequest[Raw], pictures: Pictures
) -> Reply:
    batch = model.recipe.image.prepare(pictures)
    wanted = {
        output.name: output.parameters.binary_data for output in asked.outputs or _EVERY_OUTPUT
    }
    values: dict[str, Array] = {"weights": model.embed(batch)} if "weights" in wanted else {}
    if wanted.keys() - values:
        answers = model.answer(batch)
        service.metrics.count_answers(answers)
        values["label"] = np.where(answers.choice >= 0, answers.label, "")
        values["confidence"], values["status"] = np.nan_to_num(answers.confidence), answers.status

    by_default = asked.parameters.binary_data_output
    written = [
        write_output(name, values[name], binary if isinstance(binary, bool) else by_default)
        for name, binary in wanted.items()
    ]
    outputs = [output for output, _ in written]
    head = encode(
        messages.InferenceResponse(str(model.name), str(model.version), outputs, asked.id)
    )
    if not (tail := b"".join(content for _, content in written)):
        return Reply(head)
    reply = Reply(head + tail, b"application/octet-stream")
    reply.headers[JSON_LENGTH] = str(len(head))
    return reply
