"""Which thread does the work, and that slicing a batch changes no answer."""

import asyncio
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigendigits.intake.pictures import Pictures
from eigendigits.intake.preprocess import ImageSettings
from eigendigits.serving import queues
from eigendigits.serving.costs import Cost
from eigendigits.serving.metrics import Metrics
from eigendigits.serving.queues import DisconnectedError, Queues, Work
from eigendigits.serving.slices import SlicedJob
from eigendigits.serving.tasks import Inputs, Job, Task
from eigendigits.serving.trimming import Trimmer
from tests.support.servers import InProcess, base64_png, npy_file, picture_file


@pytest.fixture(scope="module")
def client():
    client = InProcess(access_log=False)
    client.app.engine.models.refresh()
    client.app.engine.models.warm()
    return client


@pytest.fixture(scope="module")
def pages(small):
    return np.pad(~small.x_test[:5].repeat(2, 1).repeat(2, 2), ((0,), (9,), (9,)), "maximum")


@pytest.fixture
def threads(monkeypatch):
    """The thread of each call of the intake."""
    names, prepare = [], ImageSettings.prepare

    def spy(*arguments):
        names.append(threading.current_thread().name.partition("_")[0])
        return prepare(*arguments)

    monkeypatch.setattr(ImageSettings, "prepare", spy)
    return names


def test_only_tiny_pictures_are_read_on_the_event_loop(client, small, pages, threads):
    for picture in (~small.x_test[0], pages[0]):  # a model-ready one would need no intake
        for body in (picture_file(picture), npy_file(picture)):
            assert client.post("/classify", content=body).json()["label"] == "7"
    assert threads == ["MainThread", "MainThread", "fast", "fast"]


def test_a_batch_that_proves_slow_is_finished_on_the_slow_thread(
    client, pages, threads, monkeypatch
):
    clock = iter(np.arange(100) * 0.02)
    monkeypatch.setattr(queues, "perf_counter", lambda: next(clock))
    results = client.post("/classify", content=npy_file(pages)).json()["results"]
    assert [result["label"] for result in results] == list("72104")
    assert threads[:3] == ["fast", "fast", "slow"]


@given(count=st.integers(1, 200), slices=st.integers(1, 200), is_slow=st.booleans())
def test_slices_hold_each_picture_once_and_in_order(count, slices, is_slow):
    class Echo(Task):
        def run(self, job):
            return job.inputs.pictures.items

    inputs, cost = Inputs(Pictures(range(count))), Cost(0, 0, 0, guessed=slices * 2e-3)
    work = SlicedJob(Job(Echo(), None, inputs, cost, None, None), list)
    while work.step(is_slow):
        pass
    assert work.finish() == list(range(count))


@pytest.mark.parametrize(("budget", "largest"), [(50_000, 1), (250_000, 2), (2**30, 5)])
def test_no_more_pictures_are_decoded_at_once_than_half_the_budget_holds(
    pages, budget, largest, monkeypatch
):
    client, sizes, prepare = InProcess(memory_budget_bytes=budget), [], ImageSettings.prepare

    def spy(settings, pictures, *arguments):
        sizes.append(len(pictures.items))
        return prepare(settings, pictures, *arguments)

    monkeypatch.setattr(ImageSettings, "prepare", spy)
    monkeypatch.setattr("eigendigits.serving.slices._GUESSED_SECONDS", 1)
    results = client.post("/classify", content=npy_file(pages)).json()["results"]
    assert [result["label"] for result in results] == list("72104")
    assert max(sizes) == largest


def test_memory_is_given_back_after_a_large_request_only(client, small, monkeypatch):
    trims = []
    monkeypatch.setattr(Trimmer, "trim_soon", lambda trimmer: trims.append(trimmer))
    assert client.post("/reconstruct", content=npy_file(small.x_test[:10])).is_success
    assert not trims
    many = np.resize(small.x_test, (3000, 28, 28))
    assert client.post("/reconstruct", content=npy_file(many)).is_success
    assert len(trims) == 1


def test_an_error_in_a_late_slice_names_its_place_in_the_batch(client, pages):
    images = [base64_png(page) for page in pages]
    images[3] = images[3][:120]
    refused = client.post("/classify", json={"images": images}).json()
    results = client.post("/embed?errors=inline", json={"images": images}).json()["results"]
    for problem in (refused, results[3]["error"]):
        assert (problem["index"], problem["detail"][:10]) == (3, "images[3] ")
    assert ["weights" in result for result in results] == [True, True, True, False, True]


def test_work_that_waits_is_dropped_when_its_client_leaves():
    release, done = threading.Event(), []

    async def scene():
        worker = Queues(4, Metrics().queue_depth)
        ahead = asyncio.create_task(worker.run(1, Work(release.wait)))
        await asyncio.sleep(0)
        try:
            with pytest.raises(DisconnectedError):
                await worker.run(1, Work(lambda: done.append("left")), lambda: asyncio.sleep(0))
        finally:
            release.set()
        await ahead
        await worker.run(1, Work(lambda: done.append("next")))

    asyncio.run(scene())
    assert done == ["next"]
