"""With no setting changed, the service shows no private picture and draws no wrong one."""

import re

import numpy as np
import pytest

import eigendigits
from eigendigits.model.registry import Registry
from tests.support import forms
from tests.support.pictures import encode
from tests.support.servers import InProcess, npy_file, picture_file, printed


@pytest.fixture(scope="module")
def models(tmp_path_factory, small):
    """mine@1 and the current mine@2, of unlike data; and digits@2, taught a new class."""
    folder = tmp_path_factory.mktemp("models")
    for rows in (slice(200), slice(200, 400)):
        how = {"recipe": "eigendigits", "name": "mine", "models": folder, "promote": True}
        eigendigits.train(small.x_train[rows], small.y_train[rows], **how)
    eigendigits.teach(small.x_test[:1], ["seven"], model="digits", models=folder, promote=True)
    Registry(folder).store(eigendigits.load("digits@1"), "copy")
    return folder


@pytest.fixture(scope="module")
def client(models):
    return InProcess(models=models)


@pytest.fixture(scope="module")
def seven(small):
    return picture_file(small.x_test[0])


def neighbors(client, picture, model):
    return client.post(f"/classify?neighbors=4&model={model}", content=picture).json()["neighbors"]


@pytest.mark.parametrize(
    ("model", "shown"),
    [
        ("digits@1", [True] * 4),
        ("copy", [True] * 4),
        ("digits@2", [False, True, True, True]),
        ("mine", [False] * 4),
    ],
)
def test_only_neighbors_from_public_data_have_pictures(client, models, seven, model, shown):
    everything = neighbors(InProcess(models=models, neighbor_pictures="all"), seven, model)
    assert all(neighbor["image"] for neighbor in everything)
    assert neighbors(client, seven, model) == [
        neighbor if is_shown else neighbor | {"image": None}
        for neighbor, is_shown in zip(everything, shown, strict=True)
    ]


def test_a_model_of_ones_own_is_private_even_under_the_bundled_name(registry, small, seven):
    model = eigendigits.train(small.x_train, small.y_train, recipe="quick", name="digits")
    assert not any(n["image"] for n in neighbors(InProcess(models=registry), seven, "digits@2"))
    assert all(neighbor.image for neighbor in model.classify(seven, neighbors=4).neighbors)


def embed(client, query, **body):
    return client.post(f"/embed?{query}", **body).content


@pytest.mark.parametrize("query", ["", "model=mine", "model=mine@1"])
@pytest.mark.parametrize("count", [None, 1, 3])
def test_the_reply_of_embed_is_rebuilt_by_the_version_that_gave_it(client, small, query, count):
    body = npy_file(small.x_test[:count] if count else small.x_test[0])
    expected = client.post("/reconstruct?model=mine@1", content=body).json()
    for result in expected.get("results", [expected]):
        result["error"] = None
    reply = client.post(
        f"/reconstruct?{query}", content=embed(client, "model=mine@1", content=body)
    )
    assert reply.json() == expected


@pytest.mark.parametrize("query", ["model=mine@2", "model=mine&version=2", "model=digits"])
def test_the_reply_of_another_version_is_refused(client, seven, query):
    reply = client.post(
        f"/reconstruct?{query}", content=embed(client, "model=mine@1", content=seven)
    )
    assert (reply.status_code, reply.json()["code"]) == (409, "digest_mismatch")


def test_the_reply_of_a_namesake_in_another_registry_is_refused(client, seven):
    given = client.post("/embed?model=mine", content=seven).json()
    given["model"]["digest"] = "0" * 64
    assert client.post("/reconstruct", json=given).status_code == 409


def test_bare_weights_are_refused_only_where_they_are_ambiguous(client, models):
    def status(query):
        return client.post(f"/reconstruct?{query}", json={"weights": [1, 2]}).status_code

    digest = eigendigits.load("mine", models).digest
    plain = ["model=mine@2", "model=mine&version=1", f"model=mine&digest={digest}", "model=digits"]
    assert [status(query) for query in plain] == [200] * 4
    assert status("model=mine") == 422


def test_the_classifiers_features_are_not_taken_for_pixel_weights(client, seven):
    given = embed(client, "space=classifier&components=5", content=seven)
    assert "not pixel weights" in client.post("/reconstruct", content=given).json()["detail"]


def test_a_batch_keeps_its_filenames_and_its_errors(client, seven):
    files = [("files", ("a.png", seven)), ("files", ("b.txt", b"seven"))]
    given = embed(client, "errors=inline", files=files)
    results = client.post("/reconstruct?errors=inline", content=given).json()["results"]
    assert [(r["filename"], "image" in r) for r in results] == [("a.png", True), ("b.txt", False)]
    assert client.post("/reconstruct", content=given).json()["index"] == 1


def test_every_confidence_has_four_decimals_and_none_is_1(client, small):
    pixels = {"name": "image", "datatype": "UINT8", "shape": [9, 28, 28]}
    pixels["data"] = small.x_test[:9].ravel().tolist()
    replies = [
        client.post("/classify?top=10", content=npy_file(small.x_test)),
        client.post("/read?top=3", content=picture_file(printed("40217"))),
        client.post("/read?boxes=2", content=encode(forms.boxed("42"))),
        client.post("/read?grid=auto", content=encode(forms.ruled([["1", ""], ["2.5", "3"]]))),
    ]
    found = [re.findall(r'"confidence":([^,}n]+)', reply.text) for reply in replies]
    for model in ("digits", "numbers"):
        outputs = client.post(f"/v2/models/{model}/infer", json={"inputs": [pixels]}).json()[
            "outputs"
        ]
        found += [output["data"] for output in outputs if output["name"] == "confidence"]
    assert len(found) == 6
    assert all(found)
    assert all(re.fullmatch(r"0\.\d{1,4}", str(value)) for value in np.concatenate(found))
