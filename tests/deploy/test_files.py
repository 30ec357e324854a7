"""The deployment files, as their own tools read them, and their agreement with the service."""

import json
import os
import re
import subprocess

import kubernetes_validate
import pytest
import yaml

from eigendigits.api.server import KEEP_ALIVE_SECONDS
from eigendigits.serving.settings import MIB, ServiceSettings
from tests.support.data import ROOT
from tests.support.programs import program

DEPLOY = ROOT / "deploy"
DEFAULTS = ServiceSettings.model_construct()
MANIFESTS = list(yaml.safe_load_all((DEPLOY / "kubernetes.yml").read_text()))


def compose(*profiles, **environment):
    chosen = [word for profile in profiles for word in ("--profile", profile)]
    command = [program("docker-compose"), *chosen, "config", "--format", "json"]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout)["services"]


def number(pattern, text):
    (found,) = re.findall(pattern, text)
    return int(found)


def written_folders():
    """The folders that the Dockerfile gives to the image's user, for models and kernels."""
    text = (ROOT / "Dockerfile").read_text()
    folders = set(re.findall(r"(?:EIGENDIGITS_MODELS|NUMBA_CACHE_DIR)=(\S+)", text))
    assert len(folders) == 2
    assert folders <= set(re.search(r"install -d -o eigendigits (.*)", text)[1].split())
    return folders


@pytest.mark.parametrize(
    ("profiles", "added"),
    [([], set()), (["train"], {"trainer"}), (["replicas"], {"replica", "nginx"})],
)
def test_each_compose_profile_adds_its_services_with_a_read_only_root(profiles, added):
    services = compose(*profiles)
    assert set(services) == {"service", *added}
    for service in services.values():
        assert service["read_only"]
        assert service["tmpfs"] == ["/tmp"]


def test_trainer_and_servers_share_volumes_that_their_user_can_write():
    services = compose("train", "replicas")
    assert re.search("install -d .* /corrections", (ROOT / "Dockerfile").read_text())
    for folder in {*written_folders(), "/corrections"}:
        volumes = [
            (volume["source"], volume.get("read_only", False))
            for name in ("service", "trainer", "replica")
            for volume in services[name]["volumes"]
            if volume["target"] == folder
        ]
        assert volumes == [(volumes[0][0], False)] * 3


def test_compose_listens_on_loopback_unless_told_and_passes_keys_on():
    def hosts(services):
        return {port["host_ip"] for each in services.values() for port in each.get("ports", [])}

    assert hosts(compose("replicas")) == {"127.0.0.1"}
    opened = compose("replicas", LISTEN="0.0.0.0", REPLICAS="5", EIGENDIGITS_API_KEYS="k")
    assert hosts(opened) == {"0.0.0.0"}
    assert opened["replica"]["deploy"]["replicas"] == 5
    assert opened["replica"]["environment"]["EIGENDIGITS_API_KEYS"] == "k"


def test_the_image_compose_and_kubernetes_agree_on_the_grpc_port():
    text = (ROOT / "Dockerfile").read_text()
    port = number(r'"--grpc-port", "(\d+)"', text)
    assert re.search(r"pip install .*\[grpc", text)
    assert port in [each["target"] for each in compose()["service"]["ports"]]
    (container,) = MANIFESTS[0]["spec"]["template"]["spec"]["containers"]
    assert {"name": "grpc", "containerPort": port} in container["ports"]
    assert "grpc" in [each["targetPort"] for each in MANIFESTS[1]["spec"]["ports"]]


def test_compose_lets_a_drain_finish():
    for service in compose("replicas").values():
        assert number(r"^(\d+)s$", service["stop_grace_period"]) > DEFAULTS.drain_seconds


def test_nginx_has_the_limits_of_the_service():
    text = (DEPLOY / "nginx.conf").read_text()
    assert number(r"client_max_body_size (\d+)m", text) * MIB == DEFAULTS.max_body_bytes
    assert number(r"limit of (\d+) MiB", text) * MIB == DEFAULTS.max_body_bytes
    assert number(r"client_body_timeout (\d+)s", text) == DEFAULTS.stall_seconds
    assert number(r"worker_shutdown_timeout (\d+)s", text) == DEFAULTS.drain_seconds
    assert number(r"keepalive_timeout (\d+)s", text) < KEEP_ALIVE_SECONDS


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda manifest: manifest["kind"])
def test_the_manifests_meet_the_kubernetes_schema_where_a_stray_field_would_not(manifest):
    kubernetes_validate.validate(manifest, "1.34", strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(manifest | {"stray": 1}, "1.34", strict=True)


def test_a_pod_has_time_to_drain_memory_for_its_budget_and_its_folders():
    pod = MANIFESTS[0]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    pause = container["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert pod["terminationGracePeriodSeconds"] > pause + DEFAULTS.drain_seconds
    memory = number(r"(\d+)Mi", container["resources"]["limits"]["memory"]) * MIB
    assert memory > DEFAULTS.memory_budget_bytes + 400 * MIB
    mounted = {mount["mountPath"] for mount in container["volumeMounts"]}
    assert mounted == {"/tmp", *written_folders()}


@pytest.mark.parametrize("task", ["check config prometheus.yml", "test rules alerts_test.yml"])
def test_promtool_accepts_the_configuration_and_the_alerts(task):
    done = subprocess.run([program("promtool"), *task.split()], cwd=DEPLOY, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
