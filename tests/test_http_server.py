"""The service as a process: its start, its sockets, its load, its metrics and its end."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from servers import npy_file, serving, wait_until

MIB = 2**20


@pytest.fixture(scope="module")
def server():
    with serving() as server:
        yield server


@pytest.fixture(scope="module")
def tight():
    """Its budget has room for one body at the limit."""
    limits = {"MAX_BODY_BYTES": 4 * MIB, "MAX_JSON_BYTES": MIB, "MEMORY_BUDGET_BYTES": 10 * MIB}
    limits |= {"STALL_SECONDS": 2, "MAX_QUEUE": 1}
    with serving(**{f"EIGENDIGITS_{name}": value for name, value in limits.items()}) as server:
        yield server


def post(server, content, path="/classify", **more):
    return httpx.post(server.url + path, content=content, timeout=120, trust_env=False, **more)


def get(server, path):
    return httpx.get(server.url + path, timeout=120, trust_env=False)


def begin(server, headers, body=None, path="/classify"):
    """Send a request's head and as much of its body as is given, and wait for nothing."""
    connection = HTTPConnection(server.url.removeprefix("http://"), timeout=120)
    connection.putrequest("POST", path)
    for name, value in headers.items():
        connection.putheader(name, value)
    connection.endheaders(body)
    return closing(connection)


def outcome(connection):
    with connection.getresponse() as reply:
        return reply.status, json.loads(reply.read())


def total(server, name, **labels):
    families = text_string_to_metric_families(get(server, "/metrics").text)
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"eigendigits_{name}" and labels.items() <= sample.labels.items()
    )


def slow_batch(small):
    """Each of these must be reframed, which takes far longer than classifying it."""
    return npy_file(np.tile(small.x_test, (4, 1, 1))[:, 1:])


def test_the_bundled_model_makes_at_most_50_errors_on_mnist(server, mnist):
    results = post(server, npy_file(mnist.x_test)).json()["results"]
    assert np.count_nonzero([int(result["label"]) for result in results] != mnist.y_test) <= 50


def test_a_chunked_body_and_a_large_reply_arrive_whole(server, small, bundled):
    body = npy_file(small.x_test)
    reply = post(server, (body[at : at + 999] for at in range(0, len(body), 999)), "/reconstruct")
    images = [result["image"] for result in reply.json()["results"]]
    assert images == bundled.reconstruct(small.x_test).image.tolist()


def test_probes_answer_head_requests(server):
    assert httpx.head(f"{server.url}/healthz", trust_env=False).status_code == 200


@pytest.mark.parametrize("kind", ["application/json", "image/png", "application/x-npy"])
def test_a_body_declared_past_the_limit_is_refused_before_it_is_sent(server, kind):
    limit = (32 if "json" in kind else 64) * MIB
    with begin(server, {"content-type": kind, "content-length": limit + 1}) as connection:
        status, problem = outcome(connection)
    assert status == 413
    assert f"{limit:,}" in problem["detail"]


@pytest.mark.parametrize(
    ("path", "kind", "limit"),
    [
        ("/classify", "application/json", MIB),
        ("/classify", "application/x-npy", 4 * MIB),
        ("/classify", "multipart/form-data; boundary=a", 4 * MIB),
        ("/classify", "image/png", 4 * MIB),
        ("/v2/models/digits/infer", "application/json", MIB),
    ],
)
def test_a_chunked_body_is_refused_as_it_passes_the_limit(tight, path, kind, limit):
    unfinished = b"%x\r\n%b" % (2 * limit, bytes(limit + 1))
    headers = {"content-type": kind, "transfer-encoding": "chunked"}
    with begin(tight, headers, unfinished, path) as connection:
        assert outcome(connection)[0] == 413


def test_a_stalled_upload_holds_the_budget_only_until_it_times_out(tight, small):
    large, lone = npy_file(np.tile(small.x_test, (8, 1, 1))), npy_file(small.x_test[0])
    with begin(tight, {"content-length": 4 * MIB}, b"\x93NUMPY") as stalled:
        assert post(tight, lone).json()["label"] == "7"
        refused = post(tight, large)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert refused.json()["code"] == "overloaded"
        status, problem = outcome(stalled)
    assert (status, problem["code"]) == (408, "stalled")
    assert post(tight, large).is_success


def test_a_client_that_leaves_gives_back_its_reservation(tight, small):
    before = total(tight, "requests_total", route="/classify")
    with begin(tight, {"content-length": 4 * MIB}, b"\x93NUMPY"):
        pass
    wait_until(lambda: total(tight, "requests_total", route="/classify") > before)
    assert post(tight, npy_file(np.tile(small.x_test, (8, 1, 1)))).is_success
    assert not tight.events("failure")


def test_small_requests_pass_a_long_one_and_a_full_queue_refuses(tight, small):
    body = slow_batch(small)
    with begin(tight, {"content-length": len(body)}, body) as long:
        wait_until(lambda: total(tight, "batch_size_sum") and total(tight, "queue_depth"))
        assert get(tight, "/healthz").is_success
        assert post(tight, npy_file(small.x_test[0])).json()["label"] == "7"
        assert "queue is full" in post(tight, npy_file(small.x_test[:200, 1:])).json()["detail"]
        assert outcome(long)[0] == 200
    assert total(tight, "queue_depth") == 0


def test_every_line_of_the_log_is_json(server):
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as connection:
        connection.sendall(b"\x00 not HTTP\r\n\r\n")
        assert b"400" in connection.recv(100)
    assert all({"time", "level", "event"} <= set(json.loads(x)) for x in server.log.splitlines())


def test_two_workers_add_up_their_metrics_and_finish_a_batch_on_sigterm(small):
    with serving(workers=2) as server:
        workers = [int(e["message"].split("[")[1][:-1]) for e in server.events("uvicorn")
                   if e["message"].startswith("Started server")]  # fmt: skip
        for idle in workers:
            os.kill(idle, signal.SIGSTOP)  # so that the other one answers
            try:
                post(server, npy_file(small.x_test[[0, 0, 1]]))
                post(server, b"seven")
            finally:
                os.kill(idle, signal.SIGCONT)
        wait_until(lambda: len(server.events("request")) == 4)
        assert total(server, "requests_total", route="/classify", code="200") == 2
        assert total(server, "requests_total", route="/classify", code="415") == 2
        assert total(server, "request_seconds_count", route="/classify") == 4
        assert total(server, "batch_size_sum") == 6
        assert total(server, "answers_total", model="digits", label="7", status="ok") == 4

        body = slow_batch(small)
        with begin(server, {"content-length": len(body)}, body) as connection:
            wait_until(lambda: total(server, "queue_depth"))
            server.process.terminate()
            status, reply = outcome(connection)
        assert (status, len(reply["results"])) == (200, 1200)
        assert server.process.wait(60) == 0


def failed_start(*options, **environment):
    command = [sys.executable, "-m", "eigendigits", "serve", "--port", "0", *options]
    ended = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 2
    (line,) = ended.stderr.splitlines()
    return line


def test_a_port_in_use_is_told_in_one_line(server):
    assert "--port" in failed_start("--port", server.url.rpartition(":")[2])


@pytest.mark.parametrize("workers", ["1", "2"])
def test_an_unknown_default_model_is_told_in_one_line(workers):
    assert "no model 'letters'" in failed_start("--model", "letters", "--workers", workers)


def test_an_install_with_no_folder_for_kernels_is_told_what_to_set():
    line = failed_start(NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator", NUMBA_CACHE_DIR="")
    assert "set NUMBA_CACHE_DIR" in line


def test_a_ready_service_has_compiled_every_kernel_and_never_imports_the_trainer():
    script = Path(__file__).with_name("every_request.py")
    ended = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr[-2000:]
    late = json.loads(ended.stdout)
    assert late["compiled"] == []
    assert not [name for name in late["modules"] if name.startswith("eigendigits.training")]
