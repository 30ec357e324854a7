"""Starts the service, in a process of its own or in this one, and makes bodies for it."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import time
from base64 import b64encode
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import numpy as np
import psutil
from PIL import Image, ImageDraw, ImageFont
from prometheus_client.parser import text_string_to_metric_families

from eigendigits.api import ServiceSettings, create_app

PATIENCE = 300
"""Seconds. The first start on a machine compiles every kernel."""


class Server(NamedTuple):
    url: str
    process: subprocess.Popen
    log_file: Path

    @property
    def log(self):
        """All that the server has written so far."""
        return self.log_file.read_text(errors="replace")

    def total(self, name, headers=None, **labels):
        """The sum of a metric's samples that have these labels."""
        text = httpx.get(f"{self.url}/metrics", headers=headers, timeout=120, trust_env=False).text
        return sum(
            sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.name == f"eigendigits_{name}" and labels.items() <= sample.labels.items()
        )

    def worker_ids(self):
        return [int(pid) for pid in re.findall(r"Started server process \[(\d+)", self.log)]

    def events(self, name):
        """The log's finished lines of one event, parsed."""
        lines = self.log.split("\n")[:-1]
        return [line for line in map(json.loads, lines) if line["event"] == name]


@contextmanager
def serving(models=None, workers=1, options=(), **environment):
    """Yield a `Server` whose workers are all ready: `serving(folder, EIGENDIGITS_API_KEYS="k")`.

    Without `models`, the registry is empty but for the bundled model.
    """
    # Large requests run at low priority, so beside other tests they take many times as long.
    environment.setdefault("EIGENDIGITS_DRAIN_SECONDS", PATIENCE)
    with TemporaryDirectory() as folder:
        port, log_file = free_port(), Path(folder, "log")
        models = models or Path(folder, "none")
        options = ["--port", port, "--workers", workers, "--models", models, *options]
        with log_file.open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "eigendigits", "serve", *map(str, options)],
                env=os.environ | {name: str(value) for name, value in environment.items()},
                stdout=log,
                stderr=log,
            )
        server = Server(f"http://127.0.0.1:{port}", process, log_file)
        try:
            wait_until(lambda: _is_ready(server, workers), PATIENCE)
            yield server
        finally:
            _stop(process)


def failed_start(*options, **environment):
    command = [sys.executable, "-m", "eigendigits", "serve", "--port", "0", *options]
    ended = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 2
    (line,) = ended.stderr.splitlines()
    return line


class InProcess(httpx.Client):
    """A client of an app in this process: `InProcess(max_batch=3)`. It follows no promotions."""

    def __init__(self, **settings):
        self.app = create_app(ServiceSettings(**{"models": "/nonexistent"} | settings))
        transport = httpx.MockTransport(lambda request: asyncio.run(self._answer(request)))
        super().__init__(transport=transport, base_url="http://test", trust_env=False)

    async def _answer(self, request):
        reply = await httpx.ASGITransport(self.app).handle_async_request(request)
        return httpx.Response(reply.status_code, headers=reply.headers, content=await reply.aread())


def picture_file(pixels, kind="PNG"):
    file = BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def printed(text):
    image = Image.new("L", (160, 50), 255)
    ImageDraw.Draw(image).text((80, 25), text, 0, ImageFont.load_default(size=28), "mm")
    return np.asarray(image)


def base64_png(pixels):
    return b64encode(picture_file(pixels)).decode()


def npy_file(array):
    file = BytesIO()
    np.save(file, array)
    return file.getvalue()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not true within {seconds} s"
        time.sleep(0.02)
    return value


def _is_ready(server, workers):
    assert server.process.poll() is None, f"the server ended:\n{server.log}"
    if server.log.count("Application startup complete") < workers:
        return False
    try:
        return httpx.get(f"{server.url}/readyz", trust_env=False).is_success
    except httpx.TransportError:
        return False


def _stop(process):
    process.terminate()
    try:
        process.wait(40)
    except subprocess.TimeoutExpired:
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()
        process.wait()
