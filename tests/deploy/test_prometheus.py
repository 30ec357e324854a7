"""deploy/prometheus.yml, in a real Prometheus that scrapes two workers with keys on."""

import re
import shutil
import subprocess

import httpx
import pytest

from tests.support.data import ROOT
from tests.support.programs import listening, program
from tests.support.servers import free_port, serving, wait_until

KEY = {"authorization": "Bearer scraper"}
ALERTS = ROOT / "deploy" / "alerts.yml"
ROUNDS = 20


@pytest.fixture(scope="module")
def server(small):
    """Each worker has read a 7 and a 2 `ROUNDS` times."""
    program("prometheus")
    body = {"images": small.x_test[:2].tolist()}
    with serving(workers=2, EIGENDIGITS_API_KEYS="scraper") as running:
        served = set()

        def use_another_worker():
            with httpx.Client(base_url=running.url, headers=KEY, trust_env=False) as client:
                # A connection stays with one worker, whose request ids all begin alike.
                worker = client.get("/healthz").headers["x-request-id"].partition("-")[0]
                for _ in range(0 if worker in served else ROUNDS):
                    client.post("/classify", json=body, timeout=60).raise_for_status()
            served.add(worker)
            return len(served) == 2

        wait_until(use_another_worker)
        yield running


@pytest.fixture(scope="module")
def query(server, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("prometheus"), free_port()
    text = (ROOT / "deploy" / "prometheus.yml").read_text()
    text = text.replace("127.0.0.1:8000", server.url.removeprefix("http://"))
    text = text.replace("# authorization", "authorization").replace("15s", "1s")
    (folder / "prometheus.yml").write_text(text)
    (folder / "eigendigits.key").write_text("scraper\n")
    shutil.copy(ALERTS, folder)
    options = [
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    with listening(port, "prometheus", *options) as url:

        def values(expression):
            reply = httpx.get(f"{url}/api/v1/query", params={"query": expression}, trust_env=False)
            found = reply.json()["data"]["result"] if reply.is_success else []
            return [float(series["value"][1]) for series in found]

        wait_until(lambda: values("up") == [1])
        yield values


def test_prometheus_sees_the_sum_of_both_workers(query):
    assert query('eigendigits_requests_total{route="/classify", code="200"}') == [2 * ROUNDS]
    assert query('eigendigits_answers_total{model="digits", label="7", status="ok"}') == [
        2 * ROUNDS
    ]
    assert query('eigendigits_batch_size_sum{route="/classify"}') == [4 * ROUNDS]
    assert query("eigendigits_queue_depth") == [0]


def test_every_metric_that_an_alert_names_is_scraped(query):
    names = set(re.findall(r"(?<!:)\beigendigits_\w+", ALERTS.read_text()))
    assert len(names) >= 4
    assert [name for name in names if not query(name)] == []


def test_promtool_finds_no_fault_in_the_metrics(server):
    text = httpx.get(f"{server.url}/metrics", headers=KEY, trust_env=False).raise_for_status().text
    command = [program("promtool"), "check", "metrics"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
