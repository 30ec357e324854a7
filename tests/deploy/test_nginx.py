"""deploy/nginx.conf, in a real nginx before two real replicas."""

import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest

from eigendigits.serving.settings import MIB
from tests.support.programs import nginx, program
from tests.support.servers import serving, wait_until

CLIENTS = 8
SITE = "https://marks.example"


@pytest.fixture(scope="module")
def survivor():
    program("nginx")
    with serving(EIGENDIGITS_CORS_ORIGINS=SITE) as server:
        yield server


@pytest.fixture
def client(survivor, tmp_path):
    with (
        nginx(tmp_path, [survivor.url]) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as opened,
    ):
        yield opened


def answered(server):
    return server.log.count('"/classify"')


# A kill between a reply's header and its body cuts that one reply, which nginx cannot take back.
@pytest.mark.parametrize(("ending", "most_cut"), [("SIGKILL", 1), ("SIGTERM", 0)])
def test_requests_are_answered_when_a_replica_ends_under_load(
    survivor, small, tmp_path, capfd, ending, most_cut
):
    body, over, cut = {"images": small.x_test[:4].tolist()}, Event(), []

    def post_until_over(url):
        outcomes = []
        with httpx.Client(trust_env=False, timeout=60) as client:
            while not over.is_set():
                try:
                    reply = client.post(f"{url}/classify", json=body).raise_for_status()
                except httpx.RemoteProtocolError as error:
                    cut.append(error)
                    continue
                outcomes.append("".join(result["label"] for result in reply.json()["results"]))
        return outcomes

    with (
        serving() as victim,
        nginx(tmp_path, [survivor.url, victim.url]) as url,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        loads = [pool.submit(post_until_over, url) for _ in range(CLIENTS)]
        try:
            wait_until(lambda: answered(victim) > 100)
            # Held still for a moment, it is sure to end with requests in hand.
            victim.process.send_signal(signal.SIGSTOP)
            before = answered(survivor)
            wait_until(lambda: answered(survivor) > before + CLIENTS)
            victim.process.send_signal(getattr(signal, ending))
            victim.process.send_signal(signal.SIGCONT)
            victim.process.wait(60)
            before = answered(survivor)
            wait_until(lambda: answered(survivor) > before + 200 or any(f.done() for f in loads))
        finally:
            victim.process.send_signal(signal.SIGCONT)
            over.set()
        assert {labels for load in loads for labels in load.result()} == {"7210"}
    assert len(cut) <= most_cut
    assert "upstream" in capfd.readouterr().err  # nginx did meet the dead replica


def test_a_body_at_the_limit_reaches_the_service_and_one_past_it_gets_the_same_code(client):
    assert client.post("/classify", content=bytes(64 * MIB)).json()["code"] == "unknown_format"
    refused = client.post("/classify", content=bytes(64 * MIB + 1))
    assert (refused.status_code, refused.json()["code"]) == (413, "past_limit")
    assert refused.headers["content-type"] == "application/problem+json"


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("origin", "allowed"), [(SITE, SITE), ("https://other.example", None)])
def test_only_a_configured_origin_can_read_nginxs_own_refusal(client, chunked, origin, allowed):
    body = iter([bytes(MIB)] * 65) if chunked else bytes(65 * MIB)
    refused = client.post("/classify", content=body, headers={"origin": origin})
    assert (refused.status_code, refused.json()["code"]) == (413, "past_limit")
    assert refused.headers.get("access-control-allow-origin") == allowed


def test_a_refusal_in_the_middle_of_an_upload_reaches_the_client(client):
    as_json = {"content-type": "application/json"}
    refused = client.post("/classify", content=bytes(33 * MIB), headers=as_json)
    assert refused.status_code == 413
    assert f"{32 * MIB:,} bytes" in refused.json()["detail"]


def test_a_request_id_passes_both_ways(client):
    assert client.get("/models", headers={"x-request-id": "a1"}).headers["x-request-id"] == "a1"
