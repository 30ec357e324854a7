"""Starts servers on loopback, and loads them with wrk."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import httpx

from eigendigits.arrays import Pixels

KEY = "a-key-for-the-benchmark"
DIFFERENT = 2000
"""Images that the small requests go through."""

_ONE_THREAD = {f"{name}_THREADS": "1" for name in ("EIGENDIGITS", "OMP_NUM", "OPENBLAS_NUM")}


class Bodies(NamedTuple):
    folder: Path
    content_type: str

    @classmethod
    def saved(cls, folder: Path, content_type: str, bodies: Iterable[bytes]) -> Self:
        folder.mkdir()
        for n, body in enumerate(bodies):
            (folder / str(n)).write_bytes(body)
        return cls(folder, content_type)

    def replies(self, url: str, count: int) -> list[Any]:
        headers = {"content-type": self.content_type, "authorization": f"Bearer {KEY}"}
        with httpx.Client(headers=headers, trust_env=False) as client:
            bodies = ((self.folder / str(n)).read_bytes() for n in range(count))
            return [client.post(url, content=body).raise_for_status().json() for body in bodies]


def json_bodies(folder: Path, images: Pixels) -> Bodies:
    bodies = (json.dumps({"image": image.ravel().tolist()}) for image in images[:DIFFERENT])
    return Bodies.saved(folder / "json", "application/json", map(str.encode, bodies))


class Outcome(NamedTuple):
    rate: float
    p99_ms: float


def wrk(url: str, bodies: Bodies | None = None, connections: int = 16, seconds: int = 3) -> Outcome:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s"]
    command += ["-H", f"Authorization: Bearer {KEY}", "-s", Path(__file__).with_name("bodies.lua")]
    printed = subprocess.check_output([*command, url, "--", *(bodies or ())], text=True)
    rate, p99, failures = map(float, printed.splitlines()[-1].split())
    if failures:
        raise RuntimeError(f"{failures:.0f} requests to {url} failed")
    return Outcome(rate, p99)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command: list[Any], port: int, probe: str, **environment: str) -> Iterator[str]:
    """Yield the server's address once its probe succeeds. It computes on one thread."""
    url, quiet = f"http://127.0.0.1:{port}", subprocess.DEVNULL
    environment = os.environ | _ONE_THREAD | environment
    with (
        httpx.Client(base_url=url, trust_env=False) as client,
        subprocess.Popen(map(str, command), env=environment, stdout=quiet, stderr=quiet) as server,
    ):
        try:
            while not _answers(client, probe):
                if server.poll() is not None:
                    raise RuntimeError(f"{command} ended with status {server.returncode}")
                time.sleep(0.01)
            yield url
        finally:
            server.terminate()


def ours(*options: Any, **environment: str) -> AbstractContextManager[str]:
    command = [sys.executable, "-m", "eigendigits", "serve", "--model", "digits@1", *options]
    return running([*command, "--port", port := free_port()], port, "/readyz", **environment)


def _answers(client: httpx.Client, probe: str) -> bool:
    with suppress(httpx.TransportError):
        return client.get(probe).is_success
    return False
