"""A long document gives way between its pages, and stops when its client leaves."""

import asyncio
import threading

import httpx
import numpy as np
import pytest

from eigendigits.reading.pipeline import Pipeline
from tests.support import forms, pdfs
from tests.support.servers import InProcess, picture_file

LONG = pdfs.blank_pages(*[100] * 100)


class Pages:
    """Logs each page that is read, and holds the third until it is released."""

    def __init__(self, monkeypatch):
        self.log, self.holding, self.release = [], threading.Event(), threading.Event()
        read = Pipeline.read

        def spy(pipeline, grey, options):
            self.log.append("table" if options.field.grid else "long")
            if len(self.log) == 3:
                self.holding.set()
                assert self.release.wait(60)
            return read(pipeline, grey.within((0, 0, 0.1, 0.1)), options)

        monkeypatch.setattr(Pipeline, "read", spy)


@pytest.fixture(scope="module")
def app():
    return InProcess(access_log=False).app


@pytest.fixture
def pages(app, monkeypatch):
    monkeypatch.setenv("EIGENDIGITS_THREADS", "8")
    return Pages(monkeypatch)


def test_a_table_behind_a_long_pdf_waits_only_for_the_page_in_hand(app, pages):
    async def scene():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://t") as c:
            long = asyncio.create_task(c.post("/read", content=LONG))
            await asyncio.to_thread(pages.holding.wait)
            table = picture_file(np.asarray(forms.ruled([["1", "2"]])))
            short = asyncio.create_task(c.post("/read?grid=auto", content=table))
            while app.engine.metrics.queue_depth.collect()[0].samples[0].value < 2:
                await asyncio.sleep(0.001)
            pages.release.set()
            return await long, await short

    long, short = asyncio.run(scene())
    assert [result["page"] for result in long.json()["results"]] == list(range(1, 101))
    assert short.is_success
    assert pages.log.index("table") == 3


def test_a_pdf_whose_client_leaves_stops_after_the_page_in_hand(app, pages):
    async def scene():
        messages, sent = asyncio.Queue(), []
        messages.put_nowait({"type": "http.request", "body": LONG})
        scope = {"type": "http", "method": "POST", "path": "/read", "query_string": b""}

        async def send(message):
            sent.append(message)

        request = asyncio.create_task(app(scope | {"headers": []}, messages.get, send))
        await asyncio.to_thread(pages.holding.wait)
        messages.put_nowait({"type": "http.disconnect"})
        while not messages.empty():
            await asyncio.sleep(0)
        pages.release.set()
        await request
        return sent

    assert asyncio.run(scene()) == []
    assert pages.log == ["long"] * 3
