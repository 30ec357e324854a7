"""POST /read."""

from base64 import b64encode

import numpy as np
import pytest

from eigendigits.model.registry import Registry
from tests.support.lines import printed
from tests.support.servers import InProcess, npy_file, picture_file


@pytest.fixture(scope="module")
def client():
    return InProcess()


def png(text):
    return picture_file(np.asarray(printed(text)))


def test_the_reply_has_the_text_its_value_and_its_characters(client, reader):
    reply = client.post("/read?format=number&top=2", content=png("-12.5")).json()
    assert " ".join(sorted(reply)) == "box characters confidence model status text top value"
    assert (reply["text"], reply["value"], reply["status"]) == ("-12.5", -12.5, "ok")
    assert [character["label"] for character in reply["characters"]] == list("-12.5")
    assert reply["model"] == {"name": "numbers", "version": 1, "digest": reader.digest}


def test_every_kind_of_body_gives_one_reading(client):
    pixels = np.asarray(printed("0420"))
    bodies = [
        {"content": png("0420")},
        {"content": npy_file(pixels)},
        {"json": {"image": pixels.tolist()}},
        {"json": {"image": b64encode(png("0420")).decode()}},
    ]
    first, *others = (client.post("/read", **body).json() for body in bodies)
    assert first["text"] == "0420"
    assert others == [first] * 3


def test_a_batch_keeps_its_order_names_and_errors(client):
    blank = picture_file(np.full((40, 90), 255, np.uint8))
    files = [("files", pair) for pair in [("a.png", png("31")), ("b", b"?"), ("c.png", blank)]]
    results = client.post("/read?errors=inline", files=files).json()["results"]
    assert [(r["filename"], r["status"], r.get("text")) for r in results] == [
        ("a.png", "ok", "31"),
        ("b", "error", None),
        ("c.png", "blank", None),
    ]


@pytest.mark.parametrize(
    "request_",
    [
        {"params": {"candidates": ["5081", "7777"]}, "content": png("5031")},
        {"params": {"candidates": "5081\r\n7777\n"}, "content": png("5031")},
        {"json": {"image": b64encode(png("5031")).decode(), "candidates": ["5081", "7777"]}},
        {"data": {"candidates": ["5081", "7777"]}, "files": {"file": png("5031")}},
        {"files": {"file": png("5031"), "candidates": b"\xef\xbb\xbf5081\r\n7777\r\n"}},
    ],
)
def test_candidates_come_in_the_query_the_json_or_the_form(client, request_):
    reply = client.post("/read", **request_).json()
    assert (reply["text"], reply["status"]) == ("5081", "uncertain")


@pytest.mark.parametrize(
    ("target", "status", "cause"),
    [
        ("/read?format=iban", 422, "'iban'"),
        ("/read?candidates=12&candidates=A7", 422, "'A7'"),
        ("/read?top=101", 422, "1 to 100"),
        ("/read?model=digits", 422, "use /classify"),
        ("/classify?model=numbers", 422, "use /read"),
        ("/embed?model=numbers", 422, "use /read"),
        ("/read?version=2", 404, "no version 2"),
        ("/read?digest=0", 409, "another digest"),
    ],
)
def test_a_refusal_names_its_cause(client, target, status, cause):
    reply = client.post(target, content=png("1"))
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_the_examples_of_the_openapi_document_are_read(client):
    body = client.get("/openapi.json").json()["paths"]["/read"]["post"]["requestBody"]
    examples = body["content"]["application/json"]["examples"].values()
    texts = [client.post("/read", json=example["value"]).json()["text"] for example in examples]
    assert texts == ["-12.5", "40217"]


def test_readings_are_counted_by_status_and_never_by_text():
    client = InProcess()
    client.post("/read", content=png("90210"))
    counted = 'eigendigits_answers_total{label="",model="numbers",status="ok"} 1.0'
    assert counted in client.get("/metrics").text


@pytest.mark.parametrize("setting", ["model", "reader"])
def test_another_reader_can_be_the_default(registry, reader, setting):
    Registry(registry).copy(reader, "cheques")
    client = InProcess(models=registry, **{setting: "cheques"})
    assert client.post("/read", content=png("8")).json()["model"]["name"] == "cheques"
    assert client.get("/models/cheques").json()["kind"] == "reader"
