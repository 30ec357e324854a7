"""/read a line at a time, and the choice of pages."""

import asyncio
import json

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigendigits.errors import BadValueError
from eigendigits.intake.batches import PageRanges
from eigendigits.reading.pipeline import Pipeline
from tests.forms.conftest import COVER, exam
from tests.support import forms, pdfs
from tests.support.pictures import encode
from tests.support.servers import InProcess

LINES = {"accept": "application/x-ndjson"}
NUMBERS = ["2047", "0357", "7352", "4420", "9861"]
SLIPS = forms.document(map(forms.boxed, NUMBERS))


@pytest.fixture(scope="module")
def client():
    return InProcess(access_log=False)


def lines_of(reply):
    assert (reply.status_code, reply.headers["content-type"]) == (200, LINES["accept"])
    return [json.loads(line) for line in reply.text.splitlines()]


def assert_same_as_whole(client, address, **body):
    whole, reply = client.post(address, **body).json(), client.post(address, headers=LINES, **body)
    expected = [one | {"model": whole["model"]} for one in whole.get("results", [whole])]
    assert lines_of(reply) == expected
    return reply


def test_each_line_is_a_result_with_its_model(client):
    files = [
        ("files", ("a.pdf", SLIPS)),
        ("files", ("b.png", b"torn")),
        ("files", ("c.pdf", SLIPS)),
    ]
    reply = assert_same_as_whole(client, "/read?boxes=4&errors=inline", files=files)
    assert reply.headers["x-page-count"] == "11"
    assert_same_as_whole(client, "/read?boxes=4", content=encode(forms.boxed("2047")))


def test_a_forms_line_is_a_copy(client):
    source = f'picture = "c.png"\n{COVER.toml()}'
    parts = {"form": source.encode(), "form_picture": encode(COVER.picture)}
    stack = forms.document([exam(), forms.boxed("12"), exam(total=59)])
    assert len(lines_of(assert_same_as_whole(client, "/read", files=parts | {"file": stack}))) == 3


def test_an_error_has_its_status_before_the_first_line_and_ends_the_lines_after_it(client):
    slip = encode(forms.boxed("2047"))
    torn, whole = ("files", ("torn.png", slip[:200])), ("files", ("a.png", slip))
    assert client.post("/read", headers=LINES, files=[torn, whole]).status_code == 400
    first, last = lines_of(client.post("/read?boxes=4", headers=LINES, files=[whole, torn, whole]))
    assert (first["text"], last["filename"], last["error"]["index"]) == ("2047", "torn.png", 1)


def test_a_fault_of_the_service_is_the_last_line(client, monkeypatch):
    read, calls = Pipeline.read, iter(range(2))
    monkeypatch.setenv("EIGENDIGITS_THREADS", "1")
    monkeypatch.setattr(Pipeline, "read", lambda *given: [read(*given)][next(calls)])
    first, last = lines_of(client.post("/read?boxes=4", headers=LINES, content=SLIPS))
    assert (first["text"], last["error"]["status"]) == ("2047", 500)


@pytest.mark.parametrize("stall_seconds", [60, 0.05])
def test_a_client_that_takes_no_line_holds_up_nobody_and_nothing_is_read_for_it(
    stall_seconds, monkeypatch
):
    app, pages = InProcess(access_log=False, stall_seconds=stall_seconds).app, []
    read = Pipeline.read
    monkeypatch.setenv("EIGENDIGITS_THREADS", "2")
    monkeypatch.setattr(Pipeline, "read", lambda *given: pages.append(1) or read(*given))

    async def scene():
        has_line, body = asyncio.Event(), asyncio.Queue()
        body.put_nowait({"type": "http.request", "body": pdfs.blank_pages(*[100] * 40)})

        async def take_nothing(message):
            if message.get("body"):
                has_line.set()
                await asyncio.Future()

        scope = {"type": "http", "method": "POST", "path": "/read", "query_string": b""}
        scope["headers"] = [(b"accept", b"application/x-ndjson")]
        slow = asyncio.create_task(app(scope, body.get, take_nothing))
        await has_line.wait()
        before = len(pages)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://t") as c:
            other = await c.post("/read?boxes=4", content=SLIPS)
        if stall_seconds < 1:
            await slow
        slow.cancel()
        return before, other

    before, other = asyncio.run(scene())
    assert [one["text"] for one in other.json()["results"]] == NUMBERS
    assert (before, len(pages)) == (2, 2 + len(NUMBERS))


def test_the_limit_on_a_reply_is_for_the_lines_in_hand():
    client, long = InProcess(max_reply_bytes=10**7), pdfs.blank_pages(*[20] * 70)
    assert client.post("/read?preview=true&region=0,0,.1,.1", content=long).status_code == 413
    reply = client.post("/read?preview=true&region=0,0,.1,.1", content=long, headers=LINES)
    assert len(lines_of(reply)) == 70


@pytest.mark.parametrize(
    ("query", "pages"),
    [
        ("1-2,5", [1, 2, 5]),
        ("4,2,2", [2, 4]),
        ("4-", [4, 5]),
        ("3-99", [3, 4, 5]),
        ("2-&every=2", [2, 4]),
    ],
)
def test_pages_chooses_among_those_of_a_document(client, query, pages):
    results = client.post(f"/read?boxes=4&pages={query}", content=SLIPS).json()["results"]
    assert [(one["page"], one["text"]) for one in results] == [(n, NUMBERS[n - 1]) for n in pages]


def test_a_page_that_is_not_there_is_an_error_that_loses_no_other(client, reader):
    assert "has 5 pages, so it has no page 7" in client.post("/read?pages=1,7", content=SLIPS).text
    found = reader.read(SLIPS, boxes=4, pages=[1, 7], errors="inline")
    assert [(one.text, one.status) for one in found] == [("2047", "ok"), (None, "error")]
    assert client.post("/read?pages=2", content=encode(forms.boxed("20"))).status_code == 422


@pytest.mark.parametrize("text", ["", "0", "3-1", "-2", "1,,2", "a", "1.5", "1 2"])
def test_pages_that_make_no_sense_are_refused(text):
    with pytest.raises(BadValueError, match="such as 1-3,7"):
        PageRanges.parse(text)


@given(st.lists(st.tuples(st.integers(1, 20), st.integers(0, 30)), min_size=1))
def test_the_pages_are_those_in_any_range_once_and_in_order(ranges):
    text = ", ".join(f"{first}-{first + more}" for first, more in ranges)
    wanted = [n for n in range(1, 21) if any(0 <= n - first <= more for first, more in ranges)]
    assert PageRanges.parse(text).choose(range(1, 21), 1) == wanted


def test_the_review_shows_no_roster_of_the_services(client):
    reply = client.post("/review?form=cover", files={"files": ("a.pdf", SLIPS)})
    assert (reply.status_code, "read --review" in reply.text) == (422, True)
