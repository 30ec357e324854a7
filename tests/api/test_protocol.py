"""The Open Inference Protocol, and the OpenAPI document, as other people's clients use them."""

import json
import subprocess
import sys

import httpx
import jsonschema
import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.support.servers import base64_png, serving

INFER = "/v2/models/digits/infer"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(EIGENDIGITS_CORRECTIONS=tmp_path_factory.mktemp("corrections")) as server:
        yield server


@pytest.fixture(scope="module")
def client(server):
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def peer(server):
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as peer:
        yield peer


@pytest.fixture(scope="module")
def document(client):
    return client.get("/openapi.json").json()


def tensor(array, **how):
    image = triton.InferInput("image", array.shape, np_to_triton_dtype(array.dtype))
    image.set_data_from_numpy(array, **how)
    return [image]


def texts(result, name):
    return [x.decode() if isinstance(x, bytes) else x for x in result.as_numpy(name)]


def test_tritons_client_reads_health_and_metadata(peer, bundled):
    assert peer.is_server_live()
    assert peer.is_server_ready()
    asked = [("digits", ""), ("digits", "1"), ("digits", "2"), ("letters", "")]
    assert [peer.is_model_ready(*model) for model in asked] == [True, True, False, False]
    assert "binary_tensor_data" in peer.get_server_metadata()["extensions"]
    metadata = peer.get_model_metadata("digits", "1")
    assert metadata["versions"] == ["1"]
    assert metadata["inputs"] == [{"name": "image", "datatype": "UINT8", "shape": [-1, 28, 28]}]
    assert {output["name"]: output["shape"] for output in metadata["outputs"]} == {
        "label": [-1],
        "confidence": [-1],
        "status": [-1],
        "weights": [-1, bundled.components.shape[1]],
    }


@pytest.mark.parametrize("how", [{}, {"binary_data": False}], ids=["default", "json"])
@pytest.mark.parametrize("shape", [(1, 28, 28), (28, 784), (3, 28, 28)], ids=str)
@pytest.mark.parametrize("scale", [np.uint8(1), np.float32(1), np.float32(1 / 255)], ids=repr)
def test_tritons_client_gets_the_answers_of_python(peer, small, bundled, scale, shape, how):
    images = small.x_test[: shape[0]]
    result = peer.infer("digits", tensor(images.reshape(shape) * scale, **how))
    expected = bundled.classify(images)
    assert texts(result, "label") == expected.label.tolist()
    assert texts(result, "status") == expected.status.tolist()
    np.testing.assert_allclose(result.as_numpy("confidence"), expected.confidence, rtol=1e-6)
    np.testing.assert_array_equal(result.as_numpy("weights"), bundled.embed(images))


def test_outputs_come_as_asked_with_the_id_and_the_version(peer, small, bundled):
    outputs = [triton.InferRequestedOutput("weights", False), triton.InferRequestedOutput("label")]
    result = peer.infer("digits", tensor(small.x_test[:2]), "1", outputs, request_id="é-7")
    reply = result.get_response()
    assert (reply["model_name"], reply["model_version"], reply["id"]) == ("digits", "1", "é-7")
    found = [(output["name"], "data" in output) for output in reply["outputs"]]
    assert found == [("weights", True), ("label", False)]
    assert texts(result, "label") == ["7", "2"]
    np.testing.assert_array_equal(result.as_numpy("weights"), bundled.embed(small.x_test[:2]))


@pytest.mark.parametrize("binary", [True, False])
def test_a_blank_has_an_empty_label_and_no_confidence(peer, small, binary):
    outputs = [triton.InferRequestedOutput(x, binary) for x in ("label", "confidence", "status")]
    images = np.stack([small.x_test[0] * 0, small.x_test[0]])
    result = peer.infer("digits", tensor(images), outputs=outputs)
    assert (texts(result, "label"), texts(result, "status")) == (["", "7"], ["blank", "ok"])
    assert result.as_numpy("confidence")[0] == 0


def test_a_tensor_of_larger_pictures_is_reframed(peer, small):
    pages = np.pad(~small.x_test[:2].repeat(3, 1).repeat(3, 2), ((0,), (9,), (30,)), "maximum")
    assert texts(peer.infer("digits", tensor(pages)), "label") == ["7", "2"]


@pytest.mark.parametrize(
    ("model", "array", "status", "cause"),
    [
        ("letters", np.zeros((1, 784), np.uint8), "404", "no model 'letters'"),
        ("digits", np.zeros((28, 28), np.uint8), "422", "rows of 28 values"),
        ("digits", np.zeros(784, np.uint8), "422", "shape"),
        ("digits", np.zeros((1, 784), np.int64), "422", "INT64"),
        ("digits", np.zeros((0, 784), np.uint8), "422", "empty"),
        ("digits", np.full((1, 784), np.nan, np.float32), "422", "nan"),
        ("digits", np.zeros((10_001, 784), np.uint8), "413", "10,000"),
    ],
)
def test_tritons_client_is_told_the_cause_of_a_refusal(peer, model, array, status, cause):
    with pytest.raises(InferenceServerException, match=cause) as refusal:
        peer.infer(model, tensor(array))
    assert refusal.value.status() == status


@pytest.mark.parametrize(
    ("change", "tail", "status", "cause"),
    [
        ({"data": [0] * 783}, b"", 422, "783 values"),
        ({"data": [0.5] * 784}, b"", 422, "whole numbers"),
        ({"data": [256] * 784}, b"", 422, "0..255"),
        ({}, b"", 422, "data of image"),
        ({"name": "pixels"}, b"", 422, "pixels"),
        ({"parameters": {"binary_data_size": 784}}, bytes(783), 400, "783 bytes follow"),
        ({"parameters": {"binary_data_size": 783}}, bytes(783), 422, "do not fit"),
    ],
    ids=range(7),
)
def test_a_bad_tensor_gets_an_error_in_the_protocols_form(client, change, tail, status, cause):
    image = {"name": "image", "shape": [1, 784], "datatype": "UINT8"} | change
    head = json.dumps({"inputs": [image]}).encode()
    headers = {"inference-header-content-length": str(len(head))}
    reply = client.post(INFER, content=head + tail, headers=headers)
    assert (reply.status_code, list(reply.json())) == (status, ["error"])
    assert cause in reply.json()["error"]


@pytest.mark.parametrize(
    "more",
    [
        {"id": None, "parameters": None, "outputs": None},
        {"parameters": {"content_type": "np", "binary_data_output": None}},
        {"outputs": [{"name": "label", "parameters": None}]},
        {"outputs": [{"name": "label", "parameters": {"content_type": "str", "n": 1}}]},
    ],
)
def test_optional_fields_may_be_null_and_parameters_are_free(client, small, more):
    image = {"name": "image", "shape": [1, 784], "datatype": "UINT8", "parameters": None}
    image["data"] = small.x_test[0].ravel().tolist()
    reply = client.post(INFER, json={"inputs": [image]} | more).json()
    assert (reply["outputs"][0]["data"], "id" in reply) == (["7"], False)


@pytest.mark.parametrize("count", [1, 3])
def test_a_raw_binary_request_gets_every_output_as_binary(client, small, bundled, count):
    images, raw = small.x_test[:count], {"inference-header-content-length": "0"}
    reply = client.post(INFER, content=images.tobytes(), headers=raw)
    length = int(reply.headers["inference-header-content-length"])
    result = triton.InferenceServerClient.parse_response_body(reply.content, header_length=length)
    assert texts(result, "label") == ["7", "2", "1"][:count]
    np.testing.assert_array_equal(result.as_numpy("weights"), bundled.embed(images))
    assert "783 bytes" in client.post(INFER, content=bytes(783), headers=raw).json()["error"]


@pytest.mark.parametrize(
    "change", [{"name": "input-0"}, {"datatype": "FP64"}, {"shape": [784]}, {"shape": [28, 28]}]
)
def test_an_error_names_the_accepted_input(client, change):
    image = {"name": "image", "shape": [1, 784], "datatype": "UINT8", "data": [0] * 784} | change
    error = client.post(INFER, json={"inputs": [image]}).json()["error"]
    assert '"image", UINT8 or FP32, of shape [N, 28, 28] or [N, 784]' in error


@pytest.mark.parametrize("shape", [(2,), (2, 1)])
def test_in_json_image_files_are_base64(client, small, shape):
    data = np.reshape([base64_png(image) for image in small.x_test[:2]], shape).tolist()
    image = {"name": "image", "shape": shape, "datatype": "BYTES", "data": data}
    assert client.post(INFER, json={"inputs": [image]}).json()["outputs"][0]["data"] == ["7", "2"]
    for bad, cause in [(data[:1], "1 elements"), ([7, 2], "base64"), ([[], {}], "base64")]:
        assert cause in client.post(INFER, json={"inputs": [image | {"data": bad}]}).json()["error"]


def test_an_error_names_the_outputs(client):
    image = {"name": "image", "shape": [1, 784], "datatype": "UINT8", "data": [0] * 784}
    error = client.post(INFER, json={"inputs": [image], "outputs": [{"name": "text"}]})
    error = error.json()["error"]
    assert "label, confidence, status, weights" in error


def test_every_array_in_the_document_has_items(document):
    arrays = []
    json.loads(json.dumps(document), object_hook=lambda o: arrays.append(o) or o)
    arrays = [schema for schema in arrays if schema.get("type") == "array"]
    assert arrays
    assert all("items" in schema for schema in arrays)


def test_every_get_route_answers_head(client, document):
    paths = [path for path, methods in document["paths"].items() if "get" in methods]
    for path in [*paths, "/", "/docs", "/openapi.json", "/page/page.js"]:
        reply = client.head(path.format(name="digits", version=1))
        assert (reply.status_code, reply.content) == (200, b""), path


@pytest.mark.parametrize("accept", ["image/png", "application/json"])
def test_reconstruct_tells_caches_that_it_varies(client, accept):
    reply = client.post("/reconstruct", json={"weights": [1]}, headers={"accept": accept})
    assert (reply.headers["content-type"], reply.headers["vary"]) == (accept, "Accept")


def assert_described(document, content, value):
    jsonschema.validate(value, content["schema"] | {"components": document["components"]})


def test_every_example_of_the_document_works_and_fits_its_schema(client, document):
    tried = 0
    for path, methods in document["paths"].items():
        if operation := methods.get("post"):
            asked = operation["requestBody"]["content"]["application/json"]
            answered = operation["responses"]["200"]["content"]["application/json"]
            named = {p["name"]: p["example"] for p in operation["parameters"] if p["in"] == "path"}
            examples = [example["value"] for example in asked.get("examples", {}).values()]
            for body in examples or [asked["example"]]:
                url = path.format(**named) + ("?label=7" if path == "/corrections" else "")
                reply = client.post(url, json=body).raise_for_status()
                assert_described(document, asked, body)
                assert_described(document, answered, reply.json())
                assert path != "/classify" or '"label":"7"' in reply.text
                tried += 1
    assert tried == 21


@pytest.mark.parametrize("url", ["/classify?top=2&neighbors=2&seen=1", "/embed?", "/reconstruct?"])
def test_the_document_describes_blanks_failures_and_extras(client, document, small, url):
    images = [base64_png(small.x_test[0]), [0] * 784, "?"]
    reply = client.post(f"{url}&errors=inline", json={"images": images})
    described = document["paths"][url.partition("?")[0]]["post"]["responses"]["200"]["content"]
    assert_described(document, described["application/json"], reply.json())


def test_schemathesis_finds_no_failure_and_no_reply_outside_the_document(server, tmp_path):
    checks = ["not_a_server_error", "status_code_conformance", "content_type_conformance"]
    checks += ["response_schema_conformance", "unsupported_method"]
    options = ["--seed=1", "--max-examples=10", "--phases=examples,fuzzing", "--no-shrink"]
    options += [f"--checks={','.join(checks)}", "--suppress-health-check=all"]
    ended = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stdout[-4000:] + ended.stderr[-2000:]
    assert {"/reconstruct", "/models/{name}"} <= {e["route"] for e in server.events("request")}
    assert not server.events("failure")
