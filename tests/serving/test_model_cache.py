"""A running service follows its registry."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest

import eigendigits
from eigendigits.model.registry import Registry
from tests.support.servers import InProcess, npy_file, serving, wait_until


@pytest.fixture(scope="module")
def twins(small):
    """Two models that never give the same label, so an answer shows which one gave it."""
    return [
        eigendigits.train(
            small.x_train, [f"{mark}{y}" for y in small.y_train], recipe="eigendigits", per_class=5
        )
        for mark in "ab"
    ]


@pytest.fixture
def store(registry, twins):
    """mine@1, which is current and answers a0..a9, and mine@2, which answers b0..b9."""
    for model in twins:
        Registry(registry).store(model, "mine")
    return Registry(registry)


@pytest.fixture(scope="module")
def batch(small):
    return npy_file(small.x_test[:50])


def version(client, batch, query="model=mine"):
    reply = client.post(f"/classify?{query}", content=batch)
    return reply.json()["model"]["version"] if reply.is_success else reply.json()["code"]


def damage(folder):
    path = next(folder.glob("*.npy"))
    sound = path.read_bytes()
    path.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
    return path, sound


def test_promotion_and_rollback_reach_every_worker_under_load(store, twins, batch):
    done = Event()

    def load(url):
        answers = set()
        with httpx.Client(headers={"connection": "close"}, trust_env=False) as client:
            while not done.wait(0.01):
                reply = client.post(f"{url}/classify?model=mine", content=batch).json()
                answers |= {(reply["model"]["version"], r["label"][0]) for r in reply["results"]}
        return answers

    def loaded(model):
        return sum(event["model"] == model for event in server.events("model_loaded"))

    with serving(store.root, workers=2) as server, ThreadPoolExecutor() as pool:
        answers = pool.submit(load, server.url)
        try:
            store.promote("mine", 2, force=True)
            store.store(twins[0], "new")
            wait_until(lambda: loaded("mine@2") == loaded("new@1") == 2)
            client = httpx.Client(base_url=server.url, trust_env=False)
            with client:
                assert (version(client, batch), version(client, batch, "model=new")) == (2, 1)
                store.rollback("mine")
                wait_until(lambda: loaded("mine@1") == 4)
                assert version(client, batch) == 1
        finally:
            done.set()
        assert answers.result() == {(1, "a"), (2, "b")}


def test_a_damaged_version_is_logged_once_while_the_old_one_serves(store, batch, capsys):
    client = InProcess(models=store.root)
    assert version(client, batch) == 1
    store.promote("mine", 2, force=True)
    path, sound = damage(store.root / "mine" / "2")
    for _ in range(2):
        client.app.engine.models.refresh()
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "model_refused" in line]
    assert path.name in line
    assert version(client, batch) == 1
    assert "eigendigits_model_load_failures_total 1.0" in client.get("/metrics").text

    pinned = client.post("/classify?model=mine@2", content=batch)
    assert (pinned.status_code, pinned.json()["code"]) == (503, "bad_artifact")
    assert pinned.json()["detail"].startswith(f"mine/2/{path.name} is damaged")

    path.write_bytes(sound)
    client.app.engine.models.refresh()
    assert version(client, batch) == 2


def test_a_service_whose_reader_is_damaged_does_not_start(store, reader):
    store.promote("numbers", store.store(reader, "numbers").version)
    damage(store.root / "numbers" / "2")
    with pytest.raises(eigendigits.EigenDigitsError, match="damaged"):
        InProcess(models=store.root)


def test_only_the_default_model_must_load_at_the_start(store, batch):
    damage(store.root / "mine" / "1")
    client = InProcess(models=store.root)
    assert (version(client, batch, ""), version(client, batch)) == (1, "bad_artifact")
    with pytest.raises(eigendigits.EigenDigitsError, match="damaged"):
        InProcess(models=store.root, model="mine")


def test_other_models_are_loaded_and_warmed_after_the_start_or_at_first_use(store, batch):
    client = InProcess(models=store.root)
    default = asyncio.run(client.app.engine.models.get("digits", None))
    assert default.is_warm
    assert asyncio.run(client.app.engine.models.get("numbers", None)).is_warm
    listed = client.get("/models").json()["models"]
    assert [model["name"] for model in listed] == ["digits", "mine", "numbers"]
    other = asyncio.run(client.app.engine.models.get("mine", None))
    assert not other.is_warm
    assert version(client, batch) == 1
    assert other.is_warm
    models = InProcess(models=store.root).app.engine.models
    models.refresh()
    models.warm()
    assert asyncio.run(models.get("mine", None)).is_warm


def test_a_pinned_default_does_not_follow_promotions(store, batch):
    client = InProcess(models=store.root, model="mine@1")
    store.promote("mine", 2, force=True)
    client.app.engine.models.refresh()
    assert [version(client, batch, query) for query in ("", "model=mine", "version=2")] == [1, 2, 2]


def test_what_is_removed_is_no_longer_served(store, batch):
    client = InProcess(models=store.root)
    assert version(client, batch, "model=mine@2") == 2
    store.remove("mine", 2)
    client.app.engine.models.refresh()
    assert version(client, batch, "model=mine@2") == "unknown_model"
    shutil.rmtree(store.root / "mine")
    client.app.engine.models.refresh()
    assert version(client, batch) == "unknown_model"


def test_only_the_pinned_versions_last_used_are_held(store, twins, monkeypatch):
    for model in twins:
        store.store(model, "mine")
    cache, loads = InProcess(models=store.root, pinned_versions=2).app.engine.models, []
    cache.refresh()
    monkeypatch.setattr(cache.registry, "load", lambda *key: loads.append(key) or store.load(*key))
    for number in (2, 3, 2, 1, 4, 2, 3):
        assert asyncio.run(cache.get("mine", number)).model.version == number
    assert [number for _, number in loads] == [2, 3, 4, 3]
