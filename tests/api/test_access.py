"""Keys, CORS, settings and logs."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

import eigendigits
from eigendigits.api import ServiceSettings
from eigendigits.model.fitted import Model
from tests.support.servers import InProcess, base64_png, picture_file

SITE = "https://marks.example"


@pytest.fixture(scope="module")
def guarded():
    return InProcess(api_keys="first-secret, second-secret", cors_origins=f"{SITE}/")


@pytest.fixture(scope="module")
def client():
    return InProcess()


@pytest.fixture(scope="module")
def png(small):
    return picture_file(small.x_test[0])


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def logged(capsys):
    return [json.loads(line) for line in capsys.readouterr().err.splitlines()]


def test_any_of_the_keys_is_admitted(guarded, png):
    for header in ("Bearer first-secret", "bearer  second-secret"):
        assert guarded.post("/classify", content=png, headers={"authorization": header}).is_success


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer first", "Basic first-secret"])
def test_any_other_key_gets_401(guarded, png, header):
    reply = guarded.post("/classify", content=png, headers={"authorization": header})
    assert (reply.status_code, reply.json()["code"]) == (401, "unauthorized")
    assert reply.headers["www-authenticate"] == "Bearer"


def test_only_probes_and_pages_need_no_key(guarded):
    paths = guarded.get("/openapi.json").json()["paths"]
    urls = [path.format(name="digits", version=1) for path in paths]
    opened = [url for url in urls if guarded.get(url).status_code != 401]
    assert opened == ["/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"]
    assert all(guarded.get(url).is_success for url in ("/", "/docs", "/docs/swagger-ui.css"))
    assert guarded.get("/page/%2e%2e/models").status_code == 404


def test_a_key_file_may_come_from_notepad(tmp_path):
    (tmp_path / "keys").write_bytes("# staff\r\n one \r\n\r\ntwo".encode("utf-8-sig"))
    client = InProcess(api_keys_file=tmp_path / "keys")
    replies = [client.get("/models", headers=bearer(key)) for key in ("one", "two", "# staff")]
    assert [reply.status_code for reply in replies] == [200, 200, 401]


def test_a_missing_or_empty_key_file_does_not_leave_the_service_open(tmp_path):
    with pytest.raises(eigendigits.EigenDigitsError, match="cannot be read"):
        InProcess(api_keys_file=tmp_path / "keys")
    (tmp_path / "keys").write_text("# none yet\n")
    with pytest.raises(eigendigits.EigenDigitsError, match="there is none"):
        InProcess(api_keys_file=tmp_path / "keys")


def test_a_wrong_setting_is_named(monkeypatch):
    monkeypatch.setenv("EIGENDIGITS_MAX_BATCH", "many")
    with pytest.raises(eigendigits.EigenDigitsError, match="EIGENDIGITS_MAX_BATCH"):
        ServiceSettings.read()


def test_cors_is_off_unless_configured(client):
    assert "access-control-allow-origin" not in client.get("/v2", headers={"origin": SITE}).headers


def test_a_configured_origin_passes_preflight_and_can_read_errors(guarded):
    asking = {"access-control-request-method": "POST"}
    asking["access-control-request-headers"] = "authorization,content-type"
    assert guarded.options("/classify", headers={"origin": SITE} | asking).is_success
    assert guarded.options("/classify", headers={"origin": f"{SITE}.org"} | asking).is_error
    refused = guarded.post("/classify", headers={"origin": SITE})
    assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, SITE)


def test_a_request_is_one_line_of_the_log_under_its_id(client, png, capsys):
    client.get("/healthz")
    reply = client.post("/classify", content=png)
    (line,) = logged(capsys)
    assert line["request_id"] == reply.headers["x-request-id"]
    assert (line["route"], line["status"], line["model"]) == ("/classify", 200, "digits@1")


def test_a_callers_id_is_kept_only_if_it_is_plain(client):
    def echoed(text):
        return client.get("/v2", headers={"x-request-id": text}).headers["x-request-id"] == text

    assert [echoed(text) for text in ("job-7.a:1", 'a"}{', "a" * 65)] == [True, False, False]


def test_logs_and_metrics_hold_nothing_that_a_caller_sent(guarded, small, png, capsys):
    key, encoded = bearer("first-secret"), base64_png(small.x_test[0])
    guarded.post("/classify", json={"image": encoded}, headers=key)
    guarded.post("/classify", json={"image": encoded + "secret!"}, headers=key)
    guarded.post("/classify", files={"file": ("secret.png", png)}, headers=key)
    guarded.post("/classify?model=secret&labels=secret", content=png, headers=key)
    guarded.get("/models/secret%0A", headers=key)
    guarded.get("/secret?key=first-secret", headers=bearer("wrong-secret"))
    log = capsys.readouterr().err
    assert len(log.splitlines()) == 6
    written = log + guarded.get("/metrics", headers=key).text
    assert "secret" not in written
    assert encoded[:40] not in written


def test_labels_stay_text_in_replies_and_metrics(small, registry, png):
    names = {y: f'"{y}"\\\n<é>' for y in range(10)}
    labels = [names[y] for y in small.y_train]
    eigendigits.train(small.x_train, labels, recipe="eigendigits", name="odd")
    client = InProcess(models=registry, model="odd")
    assert client.post("/classify", content=png).json()["label"] == names[7]
    families = {f.name: f for f in text_string_to_metric_families(client.get("/metrics").text)}
    assert families["eigendigits_answers"].samples[0].labels["label"] == names[7]


def test_a_fault_of_the_service_is_logged_and_not_shown(client, png, capsys, monkeypatch):
    monkeypatch.setattr(Model, "answer", lambda *_: 1 / 0)
    reply = client.post("/classify", content=png)
    assert reply.status_code == 500
    assert "Zero" not in reply.text
    failure, _ = logged(capsys)
    assert failure["request_id"] == reply.headers["x-request-id"]
    assert "ZeroDivisionError" in failure["traceback"]
