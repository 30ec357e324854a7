"""Runs the app under uvicorn."""

import ctypes
import gc
import logging
import os
import socket
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI

from eigendigits.api.app import create_app
from eigendigits.api.keys import Keys
from eigendigits.api.settings import ServiceSettings
from eigendigits.errors import BadValueError
from eigendigits.model.registry import load
from eigendigits.numerics.threads import core_count, thread_count

KEEP_ALIVE_SECONDS = 75
"""Longer than a proxy's, so that the proxy is always the one to close an idle connection."""

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"json": {"class": "eigendigits.api.logs.JsonHandler"}},
    "root": {"handlers": ["json"], "level": "WARNING"},
    "loggers": {"uvicorn": {"level": "INFO"}, "python_multipart": {"level": "ERROR"}},
}
_M_MMAP_THRESHOLD = -3


def serve(host: str, port: int, workers: int, models: str | None, model: str | None) -> None:
    """Serve until SIGTERM or Ctrl-C, then finish the requests in hand."""
    # Workers are new processes, which learn all this from the environment.
    chosen = {"EIGENDIGITS_MODELS": models, "EIGENDIGITS_MODEL": model}
    os.environ.update({name: value for name, value in chosen.items() if value})
    if workers > 1 and not os.environ.get("EIGENDIGITS_THREADS"):
        os.environ["EIGENDIGITS_THREADS"] = str(max(1, core_count() // workers))

    # Mistakes are found here, where they can be told in one line and not by every worker.
    settings = ServiceSettings.read()
    _check_address(host, port)
    with ExitStack() as cleanup:
        if workers > 1:
            Keys(settings)
            thread_count()
            load(settings.model, settings.models)
            folder = cleanup.enter_context(TemporaryDirectory(prefix="eigendigits-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            f"{__name__}:worker_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=_LOGGING,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.drain_seconds,
            timeout_worker_healthcheck=60,
        )


def _check_address(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise BadValueError(
            f"cannot listen on {host}:{port}: {cause}; choose another --host or --port"
        ) from None


def worker_app() -> FastAPI:
    """Return the app, in a process tuned for it."""
    # A small request gives up the GIL at every kernel, and must get it back soon.
    sys.setswitchinterval(1e-4)
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # Left alone, glibc raises this threshold, and then keeps the memory of large requests.
        mallopt(_M_MMAP_THRESHOLD, 2**20)
    logging.captureWarnings(True)
    app = create_app()
    # Collections would otherwise walk all of Numba's objects, with requests waiting.
    gc.collect()
    gc.freeze()
    return app
