"""What /classify, /embed and /reconstruct answer, to every kind of body and option."""

import asyncio
import json
from base64 import b64decode, encodebytes, urlsafe_b64encode
from io import BytesIO

import httpx
import numpy as np
import pytest
from PIL import Image

from tests.support.servers import InProcess, base64_png, npy_file, picture_file

ROUTES = ["/classify", "/embed", "/reconstruct"]


def raw(content, kind=None):
    return {"content": content, "headers": {"content-type": kind} if kind else {}}


def as_text(image, **style):
    return json.dumps({"image": image.tolist()}, **style)


CURL = "application/x-www-form-urlencoded"
ONE = {
    "flat JSON": lambda x: {"json": {"image": x.ravel().tolist()}},
    "JSON rows": lambda x: {"json": {"image": x.tolist()}},
    "JSON 0..1": lambda x: {"json": {"image": (x / 255).tolist()}},
    "JSON 0.0..255.0": lambda x: {"json": {"image": x.astype(float).tolist()}},
    "JSON colour": lambda x: {"json": {"image": np.dstack([x] * 3).tolist()}},
    "JSON one channel": lambda x: {"json": {"image": x[..., None].tolist()}},
    "JSON from curl -d": lambda x: raw(as_text(x), CURL),
    "JSON from fetch": lambda x: raw(as_text(x), "text/plain;charset=UTF-8"),
    "JSON with a charset": lambda x: raw(as_text(x), "Application/JSON; charset=utf-8"),
    "JSON indented": lambda x: raw(f"\n {as_text(x, indent=2)}\n".replace("\n", "\r\n")),
    "JSON with a BOM": lambda x: raw(as_text(x).encode("utf-8-sig"), CURL),
    "base64": lambda x: {"json": {"image": base64_png(x)}},
    "base64 in lines": lambda x: {"json": {"image": encodebytes(picture_file(x)).decode()}},
    "base64 for URLs": lambda x: {
        "json": {"image": urlsafe_b64encode(picture_file(x)).decode().rstrip("=")}
    },
    "base64 from PHP": lambda x: raw(json.dumps({"image": base64_png(x)}).replace("/", "\\/")),
    "data URL": lambda x: {"json": {"image": f"data:image/png;base64,{base64_png(x)}"}},
    "PNG": lambda x: raw(picture_file(x), "image/png"),
    "PNG from curl": lambda x: raw(picture_file(x), CURL),
    "PNG called JPEG": lambda x: raw(picture_file(x), "image/jpeg"),
    "BMP with no type": lambda x: raw(picture_file(x, "BMP")),
    "TIFF": lambda x: raw(picture_file(x, "TIFF"), "application/octet-stream"),
    "form": lambda x: {"files": {"file": (None, picture_file(x))}},
    "npy": lambda x: raw(npy_file(x), "application/x-npy"),
    "npy from curl": lambda x: raw(npy_file(x.ravel()), CURL),
    "npy 0..1": lambda x: raw(npy_file(x / 255)),
    "npy big-endian": lambda x: raw(npy_file(x.astype(">i4"))),
    "npy Fortran": lambda x: raw(npy_file(np.asfortranarray(x.astype(np.float16)))),
}
MANY = {
    "JSON rows": lambda xs: {"json": {"images": xs.tolist()}},
    "flat JSON": lambda xs: {"json": {"images": xs.reshape(len(xs), -1).tolist()}},
    "base64": lambda xs: {"json": {"images": [base64_png(x) for x in xs]}},
    "mixed JSON": lambda xs: {"json": {"images": [base64_png(xs[0]), *(xs[1:] / 255).tolist()]}},
    "form": lambda xs: {"files": [("files", (None, picture_file(x))) for x in xs]},
    "npy": lambda xs: raw(npy_file(xs)),
    "flat npy": lambda xs: raw(npy_file(xs.reshape(len(xs), -1).astype(np.float32))),
    "npy as in PyTorch": lambda xs: raw(npy_file(xs[:, None] / 255)),
    "npy as in Keras": lambda xs: raw(npy_file(xs[..., None])),
}


@pytest.fixture(scope="module")
def client():
    return InProcess()


@pytest.fixture(scope="module")
def seven(small):
    return small.x_test[0]


def ask(client, route, images, **options):
    reply = client.post(route, content=npy_file(images), params=options)
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_an_answer_has_a_label_a_confidence_a_status_and_its_model(client, seven, bundled):
    answer = ask(client, "/classify", seven)
    assert answer.pop("confidence") > 0.9
    model = {"name": "digits", "version": 1, "digest": bundled.digest}
    assert answer == {"label": "7", "status": "ok", "model": model}


@pytest.mark.parametrize("body", ONE)
def test_one_image_gets_the_same_answer_in_every_body(client, seven, body):
    for route in ROUTES:
        assert client.post(route, **ONE[body](seven)).json() == ask(client, route, seven)


@pytest.mark.parametrize("body", MANY)
@pytest.mark.parametrize("count", [1, 20])
def test_a_batch_gets_in_order_what_each_image_gets_alone(client, small, body, count):
    images = small.x_test[:count].copy()
    images[3::5] = 255 - images[3::5]
    for route in ROUTES:
        batch = client.post(route, **MANY[body](images)).json()
        alone = [ask(client, route, image) for image in images]
        assert [result | {"model": batch["model"]} for result in batch["results"]] == alone


def test_http_and_python_give_the_same_answers(client, small, bundled):
    results = ask(client, "/classify", small.x_test)["results"]
    expected = [(a.label, a.confidence, a.status) for a in bundled.classify(small.x_test)]
    assert [(r["label"], r["confidence"], r["status"]) for r in results] == expected


def test_booleans_are_black_and_white(client, seven):
    expected = ask(client, "/embed", np.where(seven > 127, 255, 0))
    assert ask(client, "/embed", seven > 127) == expected
    assert client.post("/embed", json={"image": (seven > 127).tolist()}).json() == expected


def test_dark_ink_on_a_larger_page_gets_the_same_label(client, seven):
    page = np.pad(255 - seven.repeat(5, 0).repeat(5, 1), 60, constant_values=255)
    assert ask(client, "/classify", page)["label"] == "7"
    assert client.post("/classify", content=picture_file(page, "JPEG")).json()["label"] == "7"


def test_a_blank_has_no_label_alone_or_in_a_batch(client):
    blank = {"label": None, "confidence": None, "status": "blank"}
    assert ask(client, "/classify", np.zeros((2, 28, 28)))["results"] == [blank, blank]
    answer = ask(client, "/classify", np.zeros(784), top=2, neighbors=2)
    assert answer == blank | {"top": [], "neighbors": [], "model": answer["model"]}


def test_top_neighbors_and_seen_do_not_change_the_answer(client, small):
    plain = ask(client, "/classify", small.x_test[:30])["results"]
    full = ask(client, "/classify", small.x_test[:30], top=3, neighbors=2, seen=True)["results"]
    assert [{key: result[key] for key in plain[0]} for result in full] == plain
    assert [result["seen"] for result in full] == small.x_test[:30].tolist()


def test_top_begins_with_the_answer_and_ends_with_the_classes(client, seven):
    answer = ask(client, "/classify", seven, top=99)
    assert answer["top"][0] == {"label": "7", "confidence": pytest.approx(answer["confidence"])}
    assert sorted(entry["label"] for entry in answer["top"]) == list("0123456789")


def test_neighbors_are_pictures_in_order_of_distance(client, seven):
    neighbors = ask(client, "/classify", seven, neighbors=5)["neighbors"]
    distances = [neighbor["distance"] for neighbor in neighbors]
    assert distances == sorted(distances)
    assert [neighbor["label"] for neighbor in neighbors] == ["7"] * 5
    head, _, encoded = neighbors[0]["image"].partition(",")
    assert head == "data:image/png;base64"
    assert Image.open(BytesIO(b64decode(encoded))).size == (28, 28)


@pytest.mark.parametrize("query", ["labels=1,2,3", "labels=1&labels=2&labels=3", "labels=1,+2,+3"])
def test_labels_restricts_the_answer_and_an_excluded_digit_is_not_ok(client, seven, query):
    answer = client.post(f"/classify?top=9&{query}", content=npy_file(seven)).json()
    assert sorted(entry["label"] for entry in answer["top"]) == ["1", "2", "3"]
    assert answer["label"] in "123"
    assert answer["status"] != "ok"


def test_normalize_decides_whether_an_image_is_reframed(client, seven):
    def seen(image, normalize):
        return ask(client, "/classify", image, seen=True, normalize=normalize)["seen"]

    shifted = np.roll(seven, -5, axis=1)
    assert seen(shifted, "never") == shifted.tolist() != seen(shifted, "auto")
    assert seen(shifted, "always") == seen(shifted, "auto")
    assert seen(seven, "auto") == seven.tolist()


def test_model_version_and_digest_name_the_model(client, seven, bundled):
    expected = ask(client, "/classify", seven)
    assert ask(client, "/classify", seven, model="digits@1", digest=bundled.digest) == expected
    assert ask(client, "/classify", seven, model="digits", version=1) == expected


def test_weights_are_the_projection_of_the_pixels(client, seven, bundled):
    weights = ask(client, "/embed", seven)["weights"]
    expected = (seven.ravel() - bundled.mean.astype(float)) @ bundled.components
    assert weights == pytest.approx(expected, abs=0.01)
    assert ask(client, "/embed", seven, components=5)["weights"] == weights[:5]


def test_the_classifier_has_a_space_of_its_own(client, seven, bundled):
    weights = ask(client, "/embed", seven, space="classifier")["weights"]
    assert weights == bundled.embed(seven, space="classifier").tolist()


@pytest.mark.parametrize("components", [1, 20])
def test_weights_rebuild_what_the_image_rebuilds(client, small, components):
    images = small.x_test[:3]
    direct = ask(client, "/reconstruct", images, components=components)["results"]
    expected = [result | {"error": None} for result in direct]
    weights = [result["weights"] for result in ask(client, "/embed", images)["results"]]
    batch = client.post(f"/reconstruct?components={components}", json={"weights": weights})
    assert batch.json()["results"] == expected
    lone = client.post("/reconstruct", json={"weights": weights[0][:components]}).json()
    assert lone == expected[0] | {"model": lone["model"]}


def test_the_error_falls_as_components_rise(client, seven):
    results = [ask(client, "/reconstruct", seven, components=n) for n in (1, 5, 20, 60)]
    errors = [result["error"] for result in results]
    assert errors == sorted(errors, reverse=True)
    assert errors[2] == pytest.approx(np.sqrt(np.mean((results[2]["image"] - seven) ** 2)))
    assert 0 < results[0]["explained_variance"] < results[3]["explained_variance"] < 1


def test_accepting_png_gives_the_rebuilt_picture(client, seven):
    reply = client.post("/reconstruct", content=npy_file(seven), headers={"accept": "image/png"})
    assert reply.headers["content-type"] == "image/png"
    picture = np.array(Image.open(BytesIO(reply.content)))
    assert picture.tolist() == ask(client, "/reconstruct", seven)["image"]


@pytest.mark.parametrize("route", ROUTES)
def test_inline_errors_keep_the_rest_of_a_batch(client, seven, route):
    images = [[1, 2], seven.tolist(), "%%", base64_png(seven)[:200], [-30] * 784, base64_png(seven)]
    results = client.post(f"{route}?errors=inline", json={"images": images}).json()["results"]
    expected = ask(client, route, seven[None])["results"][0]
    assert results[1] == results[5] == expected
    errors = [result["error"] for result in results if result.get("status") == "error"]
    faults = [(error["index"], error["status"]) for error in errors]
    assert faults == [(0, 422), (2, 400), (3, 400), (4, 422)]


def test_form_results_carry_their_file_names(client, seven):
    names = ["7.png", "семь 七.png", "<b>=1+1;a\\b.png", "notes.txt"]
    contents = [picture_file(seven)] * 3 + [b"to do"]
    files = [("files", file) for file in zip(names, contents, strict=True)]
    results = client.post("/classify?errors=inline", files=files).json()["results"]
    assert [result["filename"] for result in results] == names
    assert [result["status"] for result in results] == ["ok", "ok", "ok", "error"]
    assert client.post("/embed", files={"file": files[0][1]}).json()["filename"] == "7.png"


def test_a_form_field_that_a_browser_left_empty_is_passed_over(client, seven):
    files = [("file", ("7.png", picture_file(seven))), ("files", ("", b""))]
    assert client.post("/classify", files=files).json()["label"] == "7"


def test_a_form_may_hold_more_than_a_thousand_files(client, seven):
    files = [("files", picture_file(seven))] * 1001
    assert len(client.post("/classify", files=files).json()["results"]) == 1001


def test_models_describes_what_is_served(client, bundled):
    listed = client.get("/models").json()
    model, reader = (client.get(f"/models/{name}@1").json() for name in ("digits", "numbers"))
    defaults = {"default": "digits", "default_reader": "numbers"}
    assert listed == defaults | {"models": [model, reader], "corrections": False, "ocr": True}
    assert (model["digest"], model["size"], model["versions"]) == (bundled.digest, [28, 28], [1])
    assert model["classes"] == list("0123456789")


def test_requests_that_arrive_together_each_get_their_own_answer(client, small):
    images = [*small.x_test[:20], np.zeros((28, 28), np.uint8), np.full((28, 28), -99)]
    bodies = [{"image": image.tolist()} for image in images]

    async def at_once():
        transport = httpx.ASGITransport(client.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as many:
            return await asyncio.gather(*(many.post("/classify", json=body) for body in bodies))

    alone = [client.post("/classify", json=body).json() for body in bodies]
    assert [reply.json() for reply in asyncio.run(at_once())] == alone
    assert (alone[-2]["status"], alone[-1]["code"]) == ("blank", "bad_value")
