"""The Open Inference Protocol over gRPC, with Triton's client and its own message classes."""

import os
import subprocess
import sys
from contextlib import contextmanager

import grpc
import httpx
import numpy as np
import pytest
import tritonclient.grpc as triton
import tritonclient.http
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from hypothesis import given
from hypothesis import strategies as st
from tritonclient.grpc.service_pb2 import ModelInferRequest
from tritonclient.grpc.service_pb2_grpc import GRPCInferenceServiceStub
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import eigendigits
from tests.support import forms
from tests.support.data import ROOT
from tests.support.servers import (
    failed_start,
    free_port,
    picture_file,
    printed,
    serving,
    wait_until,
)
from tests.support.unfinished import send_unfinished

INFER = "/inference.GRPCInferenceService/ModelInfer"
KEY = {"authorization": "Bearer s3cret"}
LONGEST = 8 * 2**20
DIRECT = [("grpc.enable_http_proxy", 0)]
SERVING, NOT_SERVING = HealthCheckResponse.SERVING, HealthCheckResponse.NOT_SERVING


@contextmanager
def serving_grpc(*arguments, **environment):
    with serving(*arguments, options=["--grpc-port", port := free_port()], **environment) as server:
        yield server, f"127.0.0.1:{port}"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def service(models):
    limits = {"EIGENDIGITS_MAX_BODY_BYTES": 2**25, "EIGENDIGITS_MAX_QUEUE": 1}
    with serving_grpc(models, EIGENDIGITS_API_KEYS="s3cret", **limits) as service:
        yield service


@pytest.fixture(scope="module")
def server(service):
    return service[0]


@pytest.fixture(scope="module")
def peer(service):
    with triton.InferenceServerClient(service[1]) as peer:
        yield peer


@pytest.fixture(scope="module")
def rest(server):
    with tritonclient.http.InferenceServerClient(server.url.removeprefix("http://")) as rest:
        yield rest


@pytest.fixture(scope="module")
def channel(service):
    with grpc.insecure_channel(service[1], DIRECT) as channel:
        yield channel


def tensor(array, client=triton):
    image = client.InferInput("image", array.shape, np_to_triton_dtype(array.dtype))
    return [image.set_data_from_numpy(array)]


def files(images):
    return np.array([picture_file(image) for image in images], object)


def long_request(small, count):
    """Each picture must be reframed, which takes far longer than classifying it."""
    pictures = np.resize(small.x_test[:, 1:].repeat(2, 1).repeat(2, 2), (count, 54, 56))
    image = {"name": "image", "datatype": "UINT8", "shape": pictures.shape}
    return ModelInferRequest(
        model_name="digits", inputs=[image], raw_input_contents=[pictures.tobytes()]
    )


def test_the_compiled_messages_are_those_of_the_proto_file(tmp_path):
    folder = ROOT / "service" / "eigendigits" / "api" / "grpc"
    command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "inference.proto"]
    subprocess.run([*command, f"--descriptor_set_out={tmp_path / 'out'}"], cwd=folder, check=True)
    assert (tmp_path / "out").read_bytes() == (folder / "inference.binpb").read_bytes()


def test_health_and_metadata_are_those_of_rest(peer, rest):
    assert peer.is_server_live()
    assert peer.is_server_ready()
    asked = [("digits", ""), ("digits", "1"), ("digits", "9"), ("letters", "")]
    assert [peer.is_model_ready(*model, KEY) for model in asked] == [True, True, False, False]
    assert peer.get_server_metadata(KEY, as_json=True) == rest.get_server_metadata(KEY)
    metadata = peer.get_model_metadata("digits", "1", KEY, as_json=True)
    for each in metadata["inputs"] + metadata["outputs"]:
        each["shape"] = [int(length) for length in each["shape"]]
    assert metadata == rest.get_model_metadata("digits", "1", KEY)


def test_the_standard_health_service_needs_no_key(channel):
    for name in ("", "inference.GRPCInferenceService"):
        assert HealthStub(channel).Check(HealthCheckRequest(service=name)).status == SERVING
    with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
        HealthStub(channel).Check(HealthCheckRequest(service="other"))


@pytest.mark.parametrize(
    "convert",
    [np.array, lambda x: x.reshape(-1, 784) / np.float32(255), files, lambda x: files(x)[:, None]],
    ids=["UINT8", "FP32", "BYTES", "a column of BYTES"],
)
def test_the_answers_are_those_of_rest_and_python(peer, rest, small, bundled, convert):
    images = np.concatenate([small.x_test[:40], small.x_test[:1] * 0])
    ours = peer.infer("digits", tensor(convert(images)), headers=KEY)
    theirs = rest.infer("digits", tensor(convert(images), tritonclient.http), headers=dict(KEY))
    for name in ("label", "confidence", "status", "weights"):
        np.testing.assert_array_equal(ours.as_numpy(name), theirs.as_numpy(name))
    labels = [label.decode() for label in ours.as_numpy("label")]
    assert labels == [*bundled.classify(images[:-1]).label, ""]


@pytest.mark.parametrize(
    ("parameters", "texts"),
    [
        ({}, ["-12.5", "40217"]),
        ({"format": "digits"}, ["125", "40217"]),
        ({"candidates": "-12.5\n40217\n40291", "other": 1}, ["-12.5", "40217"]),
    ],
)
def test_the_reader_gives_the_answers_of_its_own_route(server, peer, rest, parameters, texts):
    pictures = [printed("-12.5"), printed("40217"), printed("")]
    options = {name: value for name, value in parameters.items() if name != "other"}
    with httpx.Client(base_url=server.url, headers=KEY, timeout=300, trust_env=False) as client:
        form = [("files", file) for file in files(pictures)]
        *expected, _ = client.post("/read", files=form, params=options).json()["results"]
    for client, module in [(peer, triton), (rest, tritonclient.http)]:
        for array in (files(pictures), np.array(pictures)):
            inputs = tensor(array, module)
            found = client.infer("numbers", inputs, headers=dict(KEY), parameters=parameters)
            assert [text.decode() for text in found.as_numpy("text")] == [*texts, ""]
            assert found.as_numpy("status")[-1] == b"blank"
            assert found.as_numpy("box").tolist() == [*(one["box"] for one in expected), [0] * 4]
            confidence = [one["confidence"] for one in expected]
            assert found.as_numpy("confidence").tolist() == pytest.approx([*confidence, 0])


def test_a_unit_is_an_output_of_its_own(peer):
    inputs = tensor(files([np.asarray(printed("14%")), np.asarray(printed("14"))]))
    found = peer.infer("numbers", inputs, headers=KEY)
    assert found.as_numpy("text").tolist() == [b"14", b"14"]
    assert found.as_numpy("unit").tolist() == [b"%", b""]


def test_parameters_that_are_numbers_or_truths_arrive_over_grpc(peer):
    inputs = tensor(files([np.asarray(forms.boxed("2047"))]))
    for boxes, text in (4, b"2047"), (5, b""):
        found = peer.infer("numbers", inputs, headers=KEY, parameters={"boxes": boxes})
        assert found.as_numpy("text").tolist() == [text]
    with pytest.raises(InferenceServerException, match="what preview gives"):
        peer.infer("numbers", inputs, headers=KEY, parameters={"preview": True})


def test_the_readers_metadata_asks_for_files_and_a_raw_request_is_one(server, peer):
    (image,) = peer.get_model_metadata("numbers", headers=KEY).inputs
    assert (image.datatype, image.shape) == ("BYTES", [-1])
    url, headers = f"{server.url}/v2/models/numbers/infer", {"inference-header-content-length": "0"}
    file = picture_file(printed("40217"))
    reply = httpx.post(url, content=file, headers=KEY | headers, trust_env=False)
    assert (5).to_bytes(4, "little") + b"40217" in reply.content


def test_outputs_come_as_asked_with_the_id_and_the_version(peer, small):
    outputs = [triton.InferRequestedOutput(name) for name in ("status", "label")]
    reply = peer.infer(
        "digits", tensor(small.x_test[:2]), "1", outputs, "é-7", headers=KEY, parameters={"a": 1}
    ).get_response()
    assert (reply.model_name, reply.model_version, reply.id) == ("digits", "1", "é-7")
    assert [output.name for output in reply.outputs] == ["status", "label"]


def test_values_may_be_listed_in_contents(channel, small):
    pixels = small.x_test[:100].ravel().tolist()
    for datatype, shape, contents in [
        ("UINT8", [100, 784], {"uint_contents": pixels}),
        ("FP32", [100, 28, 28], {"fp32_contents": pixels}),
        ("BYTES", [100], {"bytes_contents": files(small.x_test[:100])}),
    ]:
        image = {"name": "image", "datatype": datatype, "shape": shape, "contents": contents}
        request = ModelInferRequest(model_name="digits", inputs=[image])
        reply = GRPCInferenceServiceStub(channel).ModelInfer(request, metadata=KEY.items())
        assert triton.InferResult(reply).as_numpy("label")[:2].tolist() == [b"7", b"2"]


@pytest.mark.parametrize(
    ("model", "array", "code", "cause"),
    [
        ("letters", np.zeros((1, 784), np.uint8), "NOT_FOUND", "no model 'letters'"),
        ("é" * 9000, np.zeros((1, 784), np.uint8), "INVALID_ARGUMENT", "é"),
        ("digits", np.zeros((28, 28), np.uint8), "INVALID_ARGUMENT", "rows of 28 values"),
        ("digits", np.zeros((1, 784), np.int64), "INVALID_ARGUMENT", "INT64.*UINT8 or FP32"),
        ("digits", np.zeros((0, 784), np.uint8), "INVALID_ARGUMENT", "empty"),
        ("digits", np.array([b"seven"], object), "INVALID_ARGUMENT", r"\[0\] is not a PNG"),
        ("digits", np.zeros((10_001, 784), np.uint8), "RESOURCE_EXHAUSTED", "10,000"),
        ("digits", np.zeros((1, 6000, 6000), np.uint8), "RESOURCE_EXHAUSTED", str(2**25)),
    ],
    ids=range(8),
)
def test_a_refusal_has_its_code_and_cause(peer, model, array, code, cause):
    with pytest.raises(InferenceServerException, match=cause) as refusal:
        peer.infer(model, tensor(array), headers=KEY)
    assert refusal.value.status() == f"StatusCode.{code}"


@given(at=st.integers(0, 60), noise=st.binary(min_size=1, max_size=4))
def test_a_damaged_message_is_never_a_fault_of_the_service(channel, server, at, noise):
    image = {"name": "image", "datatype": "BYTES", "shape": [1]}
    file = picture_file(np.eye(9, dtype=np.uint8))
    raw = [len(file).to_bytes(4, "little") + file]
    request = ModelInferRequest(model_name="digits", inputs=[image], raw_input_contents=raw)
    message = bytearray(request.SerializeToString())
    message[at : at + len(noise)] = noise
    code = channel.unary_unary(INFER).future(bytes(message), metadata=KEY.items()).code()
    assert code.name in ("OK", "INVALID_ARGUMENT", "NOT_FOUND", "RESOURCE_EXHAUSTED")
    assert not server.events("failure")


@pytest.mark.parametrize("headers", [None, {"authorization": "Bearer wrong"}])
def test_a_call_needs_the_key(peer, small, headers):
    with pytest.raises(InferenceServerException, match="UNAUTHENTICATED"):
        peer.infer("digits", tensor(small.x_test[:1]), headers=headers)
    with pytest.raises(InferenceServerException, match="UNAUTHENTICATED"):
        peer.get_model_metadata("digits", headers=headers)


def test_a_call_is_counted_and_logged_under_its_id(server, channel, small):
    before = server.total("requests_total", KEY, route=INFER, code="200")
    metadata = [*KEY.items(), ("x-request-id", "mine")]
    infer = GRPCInferenceServiceStub(channel).ModelInfer
    _, call = infer.with_call(long_request(small, 1), metadata=metadata)
    assert ("x-request-id", "mine") in call.trailing_metadata()
    (line,) = (line for line in server.events("request") if line["request_id"] == "mine")
    assert (line["route"], line["status"], line["model"]) == (INFER, 200, "digits@1")
    assert server.total("requests_total", KEY, route=INFER, code="200") == before + 1


def test_a_full_queue_refuses_and_a_cancelled_call_leaves_it(server, channel, small):
    infer, request = GRPCInferenceServiceStub(channel).ModelInfer, long_request(small, 10_000)
    before = server.total("answers_total", KEY)
    first = infer.future(request, metadata=KEY.items())
    wait_until(lambda: server.total("answers_total", KEY) > before)
    second = infer.future(long_request(small, 300), metadata=KEY.items())
    assert second.code() == grpc.StatusCode.UNAVAILABLE
    first.cancel()
    wait_until(lambda: server.total("queue_depth", KEY) == 0)
    infer(long_request(small, 300), metadata=KEY.items())
    assert server.total("answers_total", KEY) - before < 10_000


@pytest.fixture(scope="module")
def tight():
    """Its budget has room for three messages at the limit, and for working on one."""
    limits = {"MAX_BODY_BYTES": LONGEST, "MEMORY_BUDGET_BYTES": 6 * LONGEST, "STALL_SECONDS": 3}
    limits = {f"EIGENDIGITS_{name}": value for name, value in limits.items()}
    with serving_grpc(EIGENDIGITS_API_KEYS="s3cret", **limits) as service:
        yield service


@pytest.mark.parametrize(
    ("method", "metadata", "codes", "messages"),
    [
        (INFER, KEY, {"DEADLINE_EXCEEDED", "UNAVAILABLE"}, 3 + 4),
        (INFER, {}, {"UNAUTHENTICATED"}, 0),
        ("/inference.GRPCInferenceService/ServerReady", {}, {"OK"}, 0),
        ("/grpc.health.v1.Health/Check", {}, {"DEADLINE_EXCEEDED", "UNAVAILABLE"}, 1),
    ],
    ids=["with a key", "without one", "a probe", "a health check"],
)
def test_few_unfinished_messages_are_taken_in_and_all_are_ended(
    tight, small, method, metadata, codes, messages
):
    server, address = tight
    ended, taken = send_unfinished(address, method, 40, LONGEST, metadata)
    assert set(ended) == codes
    assert taken < (messages + 1) * LONGEST
    with triton.InferenceServerClient(address) as peer:
        whole = np.resize(small.x_test, (10_000, 28, 28))
        assert len(peer.infer("digits", tensor(whole), headers=KEY).as_numpy("label")) == 10_000
    assert not server.events("failure")


def test_a_promotion_is_followed(peer, models, small):
    def version():
        reply = peer.infer("small", tensor(small.x_test[:1]), headers=KEY).get_response()
        return reply.model_version

    how = {"recipe": "eigendigits", "name": "small", "models": models, "promote": True}
    for expected in ("1", "2"):
        eigendigits.train(small.x_train, small.y_train, **how)
        wait_until(lambda expected=expected: version() == expected)


def test_two_workers_share_the_port_and_finish_their_calls_on_sigterm(small):
    with serving_grpc(None, 2) as (server, address), grpc.insecure_channel(address, DIRECT) as to:
        watch = HealthStub(to).Watch(HealthCheckRequest())
        assert next(watch).status == SERVING
        call = GRPCInferenceServiceStub(to).ModelInfer.future(long_request(small, 1500))
        wait_until(lambda: server.total("answers_total"))
        server.process.terminate()
        assert [reply.status for reply in watch] == [NOT_SERVING]
        assert call.result().outputs[0].shape == [1500]
        server.process.wait(60)
        assert not server.events("failure")
        assert "Traceback" not in server.log


def test_a_call_that_outlasts_the_drain_is_told_to_come_again(small):
    with (
        serving_grpc(EIGENDIGITS_DRAIN_SECONDS=1) as (server, address),
        grpc.insecure_channel(address, DIRECT) as to,
    ):
        infer = GRPCInferenceServiceStub(to).ModelInfer
        calls = [infer.future(long_request(small, 10_000)) for _ in range(2)]
        wait_until(lambda: server.total("answers_total") and server.total("queue_depth") == 2)
        server.process.terminate()
        assert grpc.StatusCode.UNAVAILABLE in [call.code() for call in calls]
        server.process.wait(60)
        assert not server.events("failure")
        assert "Traceback" not in server.log


def test_a_port_in_use_is_told_in_one_line(service):
    assert "--grpc-port" in failed_start("--grpc-port", service[1].rpartition(":")[2])


def test_a_missing_extra_is_named(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['grpc'] = None")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    assert "eigendigits[grpc]" in failed_start("--grpc-port", str(free_port()), PYTHONPATH=path)
