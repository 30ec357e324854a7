"""Starts the installed service, and gets an answer over HTTP and over gRPC."""

import socket
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import grpc
import httpx
from grpc_health.v1 import health_pb2
from grpc_health.v1.health_pb2_grpc import HealthStub

from eigendigits.api.grpc.messages import SERVICE, decode, encode

DOCS = Path(sys.argv[1])
SEVEN, NUMBER = (DOCS / "7.png").read_bytes(), (DOCS / "number.png").read_bytes()


def wait_until_ready(client, service):
    for _ in range(600):
        assert service.poll() is None, "the service ended"
        try:
            return client.get("/readyz").raise_for_status()
        except httpx.ConnectError:
            time.sleep(1)
    raise TimeoutError("the service did not start")


def ask_over_http(client):
    assert client.post("/classify", content=SEVEN).json()["label"] == "7"
    assert client.post("/read", content=NUMBER).json()["status"] == "ok"
    table = (DOCS / "samples" / "table.jpg").read_bytes()
    reply = client.post("/read?grid=auto&ocr=true&header=true", content=table).json()
    assert reply["header"] == ["Site", "Depth", "Drift"]


def ask_over_grpc(channel):
    statuses = HealthStub(channel).List(health_pb2.HealthListRequest(), timeout=60).statuses
    assert statuses[SERVICE].status == health_pb2.HealthCheckResponse.SERVING
    files = {"bytes_contents": [SEVEN]}
    image = {"name": "image", "datatype": "BYTES", "shape": [1], "contents": files}
    request = encode(
        "ModelInferRequest", model_name="digits", inputs=[image], outputs=[{"name": "label"}]
    )
    reply = channel.unary_unary(f"/{SERVICE}/ModelInfer")(request, timeout=60)
    assert decode("ModelInferResponse", reply).raw_output_contents == [b"\1\0\0\0" + b"7"]


for extra in "distributed", "pillow_heif", "pyarrow.parquet", "matplotlib", "eigendigits.sklearn":
    import_module(extra)
with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
    port, grpc_port = (str(listener.getsockname()[1]) for listener in (one, two))
command = [Path(sys.executable).with_name("eigendigits"), "serve"]
with (
    subprocess.Popen([*command, "--port", port, "--grpc-port", grpc_port]) as service,
    httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    grpc.insecure_channel(f"127.0.0.1:{grpc_port}", [("grpc.enable_http_proxy", 0)]) as channel,
):
    try:
        wait_until_ready(client, service)
        ask_over_http(client)
        ask_over_grpc(channel)
    finally:
        service.terminate()
