"""Bad input and input past a limit get a 4xx that names the cause."""

import gc
import struct
import tracemalloc
import zlib
from base64 import b64encode
from textwrap import wrap

import numpy as np
import pytest
from PIL import Image

from tests.support.servers import InProcess, base64_png, npy_file, picture_file, wait_until

GREY = np.arange(784).reshape(28, 28).astype(np.uint8)
PNG, NPY = picture_file(GREY), npy_file(GREY)
BASE64 = base64_png(np.random.default_rng(0).integers(0, 256, (28, 28), np.uint8))
DATA_URL = f"data:image/png;base64,{BASE64}"
CODES = {
    400: "unparsable",
    404: "unknown_model",
    409: "digest_mismatch",
    413: "past_limit",
    415: "unknown_format",
    422: "bad_value",
}


def one_pixel(text):
    return {"content": '{"image": [%s]}' % ("0," * 783 + text)}


def typed(kind, content):
    return {"content": content, "headers": {"content-type": kind}}


def png_claiming(width, height):
    """A file whose header promises pixels that are not there, so that decoding it would fail."""
    header = b"IHDR" + struct.pack(">II", width, height) + PNG[24:29]
    return PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:]


BODIES = {
    "783 values": ({"json": {"image": [0] * 783}}, 422, "783 values"),
    "a number": ({"json": {"image": 7}}, 422, "no number"),
    "a batch as one": ({"json": {"image": [GREY.tolist()] * 2}}, 422, "batch"),
    "one as a batch": ({"json": {"images": [0] * 784}}, 422, '{"image"'),
    "ragged": ({"json": {"image": [[0] * 28] * 27 + [[0] * 27]}}, 422, "ragged"),
    "NaN": (one_pixel("NaN"), 400, "NaN"),
    "Infinity": (one_pixel("-Infinity"), 400, "Infinity"),
    "1e999": (one_pixel("1e999"), 422, "value inf"),
    "null": (one_pixel("null"), 422, "null"),
    "negative": (one_pixel("-1"), 422, "value -1"),
    "256": (one_pixel("256"), 422, "value 256"),
    "quoted number": (one_pixel('"1"'), 422, "no number"),
    "trailing comma": (one_pixel("0,"), 400, "not valid JSON"),
    "five deep": ({"json": {"image": [[[[[0]]]]]}}, 422, "nested"),
    "very deep": ({"content": '{"image":' + "[" * 10**5 + "]" * 10**5 + "}"}, 400, "nested"),
    "empty batch": ({"json": {"images": []}}, 422, "empty"),
    "empty image": ({"json": {"image": []}}, 422, "empty"),
    "empty body": ({"content": b""}, 400, "empty"),
    "no field": ({"json": {}}, 422, "exactly one field"),
    "two fields": ({"json": {"image": [0], "images": [0]}}, 422, "exactly one field"),
    "unknown field": ({"json": {"image": GREY.tolist(), "top": 3}}, 422, "`top`"),
    "bare list": ({"json": [0] * 784}, 422, '{"image"'),
    "cut JSON": ({"content": '{"image": [0, 1'}, 400, "not valid JSON"),
    "PNG called JSON": (typed("application/json", PNG), 400, "not valid JSON"),
    "bad base64": ({"json": {"image": "/tmp/7.png"}}, 400, "base64"),
    "+ as space": ({"json": {"image": BASE64.replace("+", " ")}}, 400, '"+"'),
    "typed array": ({"json": {"image": dict(enumerate([0] * 3136))}}, 422, "typed array"),
    "bare data URL": ({"content": DATA_URL}, 415, '{"image"'),
    "data URL called JSON": (typed("application/json", f'"{DATA_URL}"'), 422, '{"image"'),
    "UTF-16": ({"content": '{"image": [0]}'.encode("utf-16")}, 415, "UTF-8 JSON"),
    "UTF-16 called JSON": (typed("application/json", "{}".encode("utf-16")), 400, "UTF-8"),
    "Latin-1 JSON": ({"content": b'{"image": [0], "candidates": ["\xe9"]}'}, 400, "UTF-8"),
    "Latin-1 in a form": ({"files": {"file": PNG, "candidates": b"\xe9"}}, 400, "UTF-8"),
    "a placeholder in a form": ({"files": {"file": (None, "string")}}, 415, "PNG, JPEG"),
    "bare base64": ({"content": BASE64}, 415, "base64 text"),
    "data URL in a URL-encoded form": ({"data": {"image": DATA_URL}}, 415, "data URL"),
    "data URL in a form": ({"files": {"file": (None, DATA_URL)}}, 415, "data URL"),
    "base64 of text": ({"json": {"image": b64encode(b"seven").decode()}}, 415, "PNG, JPEG"),
    "text": ({"content": "seven"}, 415, "PNG, JPEG"),
    "gzip": ({"content": PNG, "headers": {"content-encoding": "gzip"}}, 415, "compressed"),
    "cut PNG": ({"content": PNG[:60]}, 400, "cut short"),
    "PNG from curl -d": ({"content": PNG.translate(None, b"\r\n")}, 400, "not a whole PNG"),
    "huge PNG": ({"content": png_claiming(9000, 9000)}, 413, "9000×9000"),
    "vast PNG": ({"content": png_claiming(10**6, 10**6)}, 413, "pixels"),
    "pickle": ({"content": npy_file(np.array([{}]))}, 422, "pickled"),
    "npy of text": ({"content": npy_file(np.array(["7"]))}, 422, "numbers"),
    "npy of records": ({"content": npy_file(np.zeros(784, "u1,u1"))}, 422, "numbers"),
    "npy of NaN": ({"content": npy_file(np.full(784, np.nan))}, 422, "nan"),
    "npy of a scalar": ({"content": npy_file(np.array(7))}, 422, "shape"),
    "empty npy": ({"content": npy_file(np.zeros((0, 784)))}, 422, "empty"),
    "cut npy": ({"content": NPY[:-1]}, 400, "cut short"),
    "PNG called npy": (typed("application/x-npy", PNG), 400, "not a .npy"),
    "unknown form field": ({"files": {"image": PNG}}, 422, "'image'"),
    "file twice": ({"files": [("file", PNG)] * 2}, 422, "`files`"),
    "no boundary": (typed("multipart/form-data", PNG), 400, "boundary"),
    "other boundary": (typed("multipart/form-data; boundary=a", "--b\r\n"), 400, "boundary"),
    "cut form": (typed("multipart/form-data; boundary=a", "--a\r\n"), 400, "cut short"),
}
QUERIES = [
    ("/classify?model=letters", 404, "letters"),
    ("/classify?version=9", 404, "no version 9"),
    ("/classify?model=../x", 422, "not a model name"),
    ("/classify?model=digits@x", 422, "version"),
    ("/classify?model=digits@1&version=2", 422, "different versions"),
    ("/classify?digest=9f2c", 409, "another digest"),
    ("/classify?neighbours=3", 422, "neighbors"),
    ("/classify?components=3", 422, "unknown option"),
    ("/classify?top=1&top=2", 422, "twice"),
    ("/classify?top=-1", 422, "whole number"),
    ("/classify?seen=perhaps", 422, "true or false"),
    ("/classify?normalize=no", 422, "auto, always or never"),
    ("/classify?labels=1,x", 422, "'x'"),
    ("/classify?neighbors=101", 413, "100"),
    ("/embed?components=785", 422, "components is 785"),
    ("/embed?space=outer", 422, "pixels or classifier"),
    ("/reconstruct?components=785", 422, "components is 785"),
]


@pytest.fixture(scope="module")
def client():
    return InProcess()


@pytest.fixture(scope="module")
def strict():
    limits = {"max_body_bytes": 50_000, "max_json_bytes": 20_000, "max_reply_bytes": 9000}
    return InProcess(max_batch=3, max_image_pixels=2000, max_request_pixels=4000, **limits)


def assert_refused(reply, status, cause):
    assert reply.headers["content-type"] == "application/problem+json", reply.text[:200]
    problem = reply.json()
    assert cause in problem["detail"]
    assert (reply.status_code, problem["status"]) == (status, status)
    assert problem["code"] == CODES[status]
    assert len(problem["detail"]) < 300


@pytest.mark.parametrize("name", BODIES)
def test_a_bad_body_is_refused_with_its_cause(client, name):
    body, status, cause = BODIES[name]
    for route in ("/classify", "/embed?errors=inline", "/reconstruct"):
        assert_refused(client.post(route, **body), status, cause)
    assert client.post("/classify", content=PNG).is_success


@pytest.mark.parametrize(("url", "status", "cause"), QUERIES)
def test_a_bad_option_is_refused_with_its_cause(client, url, status, cause):
    assert_refused(client.post(url, content=PNG), status, cause)


@pytest.mark.parametrize(
    "weights", ["[]", "[[]]", "[1e999]", "[[1], [1, 2]]", "[[[1]]]", "null", str([1] * 785)]
)
def test_bad_weights_are_refused(client, weights):
    assert_refused(client.post("/reconstruct", content=f'{{"weights": {weights}}}'), 422, "weights")


@pytest.mark.parametrize("gap", ["\n", "\r\n"])
@pytest.mark.parametrize("width", [4, 64, 76])
def test_wrapped_base64_is_read(client, gap, width):
    plain = base64_png(np.zeros((28, 28), np.uint8))
    assert client.post("/classify", json={"image": gap.join(wrap(plain, width))}).is_success


def test_a_field_that_was_left_empty_is_no_file(client):
    files = {"file": ("a.png", PNG), "files": (None, "")}
    assert client.post("/classify", files=files).json()["filename"] == "a.png"


def test_only_reconstruct_takes_weights(client):
    assert_refused(client.post("/embed", json={"weights": [1]}), 422, "/reconstruct")


def test_a_batch_cannot_be_one_png(client):
    reply = client.post("/reconstruct", json={"weights": [[1]]}, headers={"accept": "image/png"})
    assert_refused(reply, 422, "batch")


def test_normalize_never_refuses_another_size(client):
    assert_refused(client.post("/embed?normalize=never", content=npy_file(GREY[1:])), 422, "28×28")


def test_a_refusal_says_which_image_of_a_batch_is_at_fault(client):
    for body in (
        {"json": {"images": [GREY.tolist(), [0] * 783]}},
        {"files": [("files", PNG), ("files", PNG[:60])]},
        {"content": npy_file(np.stack([GREY, GREY - 255.0]))},
    ):
        problem = client.post("/classify", **body).json()
        assert problem["index"] == 1
        assert "s[1] " in problem["detail"]


def test_wrong_routes_and_methods_get_problem_documents(client):
    for path in ("/predict", "/classify/", "/page/none.js", "/page/%2e%2e/app.py", "/page/%00"):
        assert client.get(path).json()["code"] == "not_found"
    reply = client.get("/classify")
    assert (reply.status_code, reply.headers["allow"]) == (405, "POST")
    assert_refused(client.get("/models/letters"), 404, "letters")


def batches(images):
    yield {"json": {"images": images.tolist()}}
    yield {"json": {"images": [base64_png(image) for image in images]}}
    yield {"files": [("files", picture_file(image)) for image in images]}
    yield {"content": npy_file(images)}


@pytest.mark.parametrize(
    ("most", "past", "cause"),
    [
        ((3, 28, 28), (4, 28, 28), "more than 3"),
        ((1, 40, 50), (1, 41, 50), "limit is 2,000"),
        ((2, 40, 50), (3, 40, 50), "add up to more than 4,000"),
    ],
)
def test_limits_on_images_and_pixels_hold_for_every_body(strict, most, past, cause):
    for body in batches(np.zeros(most, np.uint8)):
        assert strict.post("/classify", **body).is_success
    for body in batches(np.zeros(past, np.uint8)):
        assert_refused(strict.post("/classify", **body), 413, cause)


@pytest.mark.parametrize(
    ("kind", "start", "limit"),
    [
        ("application/json", b"{", 20_000),
        ("text/plain", b"{", 20_000),
        ("image/png", PNG, 50_000),
        ("application/x-npy", NPY, 50_000),
        ("multipart/form-data; boundary=a", b"--a", 50_000),
    ],
    ids=range(5),
)
def test_the_limit_on_a_body_is_exact(strict, kind, start, limit):
    assert strict.post("/classify", **typed(kind, start.ljust(limit))).status_code != 413
    assert_refused(strict.post("/classify", **typed(kind, start.ljust(limit + 1))), 413, "body")


def test_inline_errors_do_not_lift_the_limit_on_an_array(strict):
    body = npy_file(np.zeros((1, 41, 50), np.uint8))
    assert_refused(strict.post("/classify?errors=inline", content=body), 413, "limit is 2,000")


def test_small_files_that_would_decode_past_the_limit_are_refused_undecoded(client):
    files = [("files", png_claiming(8000, 8000))] * 5
    assert_refused(client.post("/classify?errors=inline", files=files), 413, "add up")


def test_a_reply_too_large_to_build_is_refused(client, strict):
    batch = npy_file(np.zeros((1000, 784), np.uint8))
    assert_refused(client.post("/classify?neighbors=100", content=batch), 413, "reply")
    assert_refused(strict.post("/reconstruct", json={"weights": [[1]] * 3}), 413, "reply")
    assert_refused(strict.post("/reconstruct", json={"weights": [[1]] * 4}), 413, "more than 3")


@pytest.mark.parametrize("errors", ["raise", "inline"])
def test_a_failed_image_does_not_keep_its_body_in_memory(client, errors):
    """Reference cycles would, until the collector's next full pass."""
    large = b64encode(PNG[:60] + bytes(10**6)).decode()
    images = [[large, bad] for bad in ([1, 2], [[1], []], [300] * 784, "%%", "AAAA", large)]

    def kept():
        ours = tracemalloc.Filter(True, "*/eigendigits/*")
        return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces([ours]).traces)

    Image.init()
    gc.disable()
    tracemalloc.start()
    try:
        for batch in images:
            client.post("/classify", params={"errors": errors}, json={"images": batch})
        wait_until(lambda: kept() < 500_000, 10)  # a thread lets go just after it has answered
    finally:
        tracemalloc.stop()
        gc.enable()
