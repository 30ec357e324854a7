"""The service as a process: its start, its sockets, its load, its metrics and its end."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from select import select

import httpx
import numpy as np
import pytest

from tests.support.data import ROOT
from tests.support.programs import program
from tests.support.servers import PATIENCE, failed_start, npy_file, serving, wait_until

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


def connect(server):
    return socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=60)


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(2**16), b""))


def outcome(connection):
    with connection.getresponse() as reply:
        return reply.status, json.loads(reply.read())


def slow_batch(small):
    """Each of these must be reframed, which takes far longer than classifying it."""
    return npy_file(np.tile(small.x_test, (4, 1, 1))[:, 1:])


def endless_batch(small):
    """Many seconds of work."""
    return npy_file(np.resize(small.x_test[:, 1:].repeat(2, 1).repeat(2, 2), (10_000, 54, 56)))


def test_the_bundled_model_makes_at_most_50_errors_on_mnist(server, mnist):
    results = post(server, npy_file(mnist.x_test)).json()["results"]
    assert np.count_nonzero([int(result["label"]) for result in results] != mnist.y_test) <= 50


def test_a_chunked_body_and_a_large_reply_arrive_whole(server, small, bundled):
    body = npy_file(small.x_test)
    reply = post(server, (body[at : at + 999] for at in range(0, len(body), 999)), "/reconstruct")
    images = [result["image"] for result in reply.json()["results"]]
    assert images == bundled.reconstruct(small.x_test).image.tolist()


@pytest.mark.parametrize(
    "header", ["Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"]
)
def test_curl_offering_http2_is_answered_twice_on_one_connection(server, small, header):
    command = [program("curl"), "-sS", "--http2", "--noproxy", "*", "-w", "%{num_connects}\n"]
    command += ["-H", header, "--data-binary", "@-", *[f"{server.url}/classify"] * 2]
    lines = subprocess.check_output(command, input=npy_file(small.x_test)).splitlines()
    assert [len(json.loads(line[:-1])["results"]) for line in lines] == [300, 300]
    assert [line[-1:] for line in lines] == [b"1", b"0"]


@pytest.mark.parametrize("piece", [7, 10**6])
def test_pipelined_requests_that_offer_an_upgrade_keep_their_bodies(server, small, piece):
    head = b"POST /classify HTTP/1.1\r\nConnection: Upgrade%b\r\nUpgrade: h2c\r\n"
    head += b"Content-Length: 912\r\n\r\n"
    sent = head % b"" + npy_file(small.x_test[0]) + head % b", close" + npy_file(small.x_test[1])
    with connect(server) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for at in range(0, len(sent), piece):
            connection.sendall(sent[at : at + piece])
        assert re.findall(rb'"label":"(.)"', read_all(connection)) == [b"7", b"2"]


def test_a_connection_that_does_not_finish_its_headers_is_closed(tight):
    probe = b"GET /healthz HTTP/1.1\r\n\r\n"
    with ExitStack() as stack:
        idle, silent, begun, second, trickle = (
            stack.enter_context(connect(tight)) for _ in range(5)
        )
        idle.sendall(probe)
        begun.sendall(probe[:-2])
        second.sendall(probe)
        assert b"200" in second.recv(1000)
        second.sendall(probe[:-2])
        trickle.sendall(probe[:-2] + b"a: ")
        wait_until(lambda: select([trickle], [], [], 0.2)[0] or not trickle.send(b"b"), 30)
        assert read_all(silent) == b""
        for connection in (begun, second):
            assert b'"status":408,"code":"stalled"' in read_all(connection)
        idle.sendall(probe[:-2] + b"Connection: close\r\n\r\n")
        assert read_all(idle).count(b"200 OK") == 2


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
    before = tight.total("requests_total", route="/classify")
    with begin(tight, {"content-length": 4 * MIB}, b"\x93NUMPY"):
        pass
    wait_until(lambda: tight.total("requests_total", route="/classify") > before)
    assert post(tight, npy_file(np.tile(small.x_test, (8, 1, 1)))).is_success
    assert not tight.events("failure")


def test_work_stops_when_its_client_leaves(server, small):
    body, before = endless_batch(small), server.total("answers_total")
    with begin(server, {"content-length": len(body)}, body):
        wait_until(lambda: server.total("answers_total") > before)
    wait_until(lambda: server.total("requests_total", code="499"))
    assert server.total("queue_depth") == 0
    assert server.total("answers_total") - before < 10_000
    assert not server.events("failure")


def test_a_request_that_outlasts_the_drain_is_told_to_come_again(small):
    with (
        serving(EIGENDIGITS_DRAIN_SECONDS=1, EIGENDIGITS_STALL_SECONDS=60) as server,
        begin(server, {"content-length": 912}, b"\x93NUMPY") as uploading,
        begin(server, {"content-length": len(body := endless_batch(small))}, body) as first,
        begin(server, {"content-length": len(body)}, body) as last,
    ):
        wait_until(lambda: server.total("batch_size_count") == 2)
        server.process.terminate()
        for status, problem in map(outcome, [uploading, last]):
            assert (status, problem["code"]) == (503, "shutting_down")
        assert outcome(first)[0] in (200, 503)
        server.process.wait(60)
        assert "Traceback" not in server.log


def test_a_killed_workers_requests_leave_the_queue_depth(small):
    body = endless_batch(small)
    with serving(workers=2) as server, begin(server, {"content-length": len(body)}, body):
        wait_until(lambda: server.total("answers_total"))
        assert server.total("queue_depth") == 1
        for worker in server.worker_ids():
            os.kill(worker, signal.SIGKILL)
        wait_until(lambda: server.log.count("Application startup complete") == 4, PATIENCE)
        assert server.total("queue_depth") == 0


def test_small_requests_pass_a_long_one_and_a_full_queue_refuses(tight, small):
    body = slow_batch(small)
    with begin(tight, {"content-length": len(body)}, body) as long:
        wait_until(lambda: tight.total("batch_size_sum") and tight.total("queue_depth"))
        assert get(tight, "/healthz").is_success
        assert post(tight, npy_file(small.x_test[0])).json()["label"] == "7"
        assert "queue is full" in post(tight, npy_file(small.x_test[:200, 1:])).json()["detail"]
        assert outcome(long)[0] == 200
    assert tight.total("queue_depth") == 0


def test_every_line_of_the_log_is_json(server):
    with connect(server) as connection:
        connection.sendall(b"\x00 not HTTP\r\n\r\n")
        assert b"400" in connection.recv(100)
    assert all({"time", "level", "event"} <= set(json.loads(x)) for x in server.log.splitlines())


def test_two_workers_add_up_their_metrics_and_finish_a_batch_on_sigterm(small):
    with serving(workers=2) as server:
        for idle in server.worker_ids():
            os.kill(idle, signal.SIGSTOP)  # so that the other one answers
            try:
                post(server, npy_file(small.x_test[[0, 0, 1]]))
                post(server, b"seven")
            finally:
                os.kill(idle, signal.SIGCONT)
        wait_until(lambda: len(server.events("request")) == 4)
        assert server.total("requests_total", route="/classify", code="200") == 2
        assert server.total("requests_total", route="/classify", code="415") == 2
        assert server.total("request_seconds_count", route="/classify") == 4
        assert server.total("batch_size_sum") == 6
        assert server.total("answers_total", model="digits", label="7", status="ok") == 4

        body = slow_batch(small)
        with begin(server, {"content-length": len(body)}, body) as connection:
            wait_until(lambda: server.total("queue_depth"))
            server.process.terminate()
            status, reply = outcome(connection)
        assert (status, len(reply["results"])) == (200, 1200)
        assert server.process.wait(60) == 0


def test_a_port_in_use_is_told_in_one_line(server):
    assert "--port" in failed_start("--port", server.url.rpartition(":")[2])


@pytest.mark.parametrize("workers", ["1", "2"])
def test_an_unknown_default_model_is_told_in_one_line(workers):
    assert "no model 'letters'" in failed_start("--model", "letters", "--workers", workers)


def test_a_mistyped_registry_is_named(server, tmp_path):
    (warning,) = server.events("registry_empty")
    assert "none is not a folder" in warning["message"]
    (tmp_path / "letters" / "1").mkdir(parents=True)
    line = failed_start("--model", "letters", "--models", str(tmp_path / "letters"))
    assert f"{tmp_path / 'letters'} holds no NAME/VERSION/" in line


def test_an_install_with_no_folder_for_kernels_is_told_what_to_set():
    line = failed_start(NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator", NUMBA_CACHE_DIR="")
    assert "set NUMBA_CACHE_DIR" in line


def test_a_service_that_is_ready_compiles_nothing_more_and_the_trainer_is_never_imported():
    script = [sys.executable, "-m", "tests.support.every_request"]
    ended = subprocess.run(script, cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr[-2000:]
    late = json.loads(ended.stdout)
    assert late["kernels"] == []
    assert not [name for name in late["modules"] if name.startswith("eigendigits.training")]
