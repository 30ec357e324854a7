"""Runs the app under uvicorn, with gRPC beside it if asked."""

import ctypes
import gc
import logging
import os
import socket
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI

from eigendigits.api.http.app import create_app
from eigendigits.api.http.protocol import HttpProtocol
from eigendigits.errors import BadValueError, UnknownModelError
from eigendigits.model.artifact import MANIFEST
from eigendigits.model.registry import Registry, load, load_reader, parse_reference
from eigendigits.numerics.threads import core_count, thread_count
from eigendigits.outputs import check_folder
from eigendigits.serving.keys import ApiKeys
from eigendigits.serving.logs import log, printable
from eigendigits.serving.settings import ServiceSettings

KEEP_ALIVE_SECONDS = 75
"""Longer than a proxy's, so that the proxy is always the one to close an idle connection."""

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"json": {"class": "eigendigits.serving.logs.JsonHandler"}},
    "root": {"handlers": ["json"], "level": "WARNING"},
    "loggers": {"uvicorn": {"level": "INFO"}, "python_multipart": {"level": "ERROR"}},
}
_M_MMAP_THRESHOLD = -3
_GRPC_ADDRESS = "_EIGENDIGITS_GRPC_ADDRESS"


def serve(
    host: str,
    port: int,
    workers: int,
    models: str | None,
    model: str | None,
    grpc_port: int | None = None,
) -> None:
    """Serve until SIGTERM or Ctrl-C, then finish the requests in hand."""
    # Workers are new processes, which learn all this from the environment.
    chosen = {"EIGENDIGITS_MODELS": models, "EIGENDIGITS_MODEL": model}
    os.environ.update({name: value for name, value in chosen.items() if value})
    if workers > 1 and not os.environ.get("EIGENDIGITS_THREADS"):
        os.environ["EIGENDIGITS_THREADS"] = str(max(1, core_count() // workers))

    # Mistakes are found here, where they can be told in one line and not by every worker.
    settings = ServiceSettings.read()
    with _listen(host, port, "--port"):
        os.environ[_GRPC_ADDRESS] = _grpc_address(host, grpc_port) if grpc_port else ""
    _check_registry(settings)
    if settings.corrections:
        check_folder(settings.corrections)
    with ExitStack() as cleanup:
        if workers > 1:
            ApiKeys(settings)
            thread_count()
            load(settings.model, settings.models)
            reader = settings.reader or Registry(settings.models).default_reader(settings.model)
            load_reader(reader, settings.models)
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
            http=HttpProtocol,
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.drain_seconds,
            # Long enough for a worker's imports. A killed worker may go unreplaced for as long.
            timeout_worker_healthcheck=20,
        )


def _listen(host: str, port: int, flag: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise BadValueError(
            f"cannot listen on {host}:{port}: {cause}; choose another --host or {flag}"
        ) from None


def _grpc_address(host: str, port: int) -> str:
    if not (find_spec("grpc") and find_spec("grpc_health")):
        raise BadValueError("--grpc-port needs the grpc extra: pip install 'eigendigits[grpc]'")
    # Workers share their port, and would silently share it with another service too.
    _listen(host, port, "--grpc-port").close()
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its log lines are not JSON
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _check_registry(settings: ServiceSettings) -> None:
    """Warn of a registry that looks mistyped. It is no error: the first model may come later."""
    registry = Registry(settings.models)
    root = registry.root.absolute()
    if "models" not in settings.model_fields_set or any(root.glob(f"*/*/{MANIFEST}")):
        return
    if not root.is_dir():
        fault = f"the registry {root} is not a folder"
    elif any(root.glob("[!.]*")):
        fault = f"the registry {root} holds no NAME/VERSION/ folders"
    else:
        return
    try:
        registry.current(parse_reference(settings.model)[0])
    except UnknownModelError as error:
        raise UnknownModelError(f"{error}; {fault}") from None
    log("registry_empty", "warning", message=printable(f"{fault}; only bundled models are served"))


def worker_app() -> FastAPI:
    """Return the app, in a process tuned for it."""
    # A small request gives up the GIL at every kernel, and must get it back soon.
    sys.setswitchinterval(1e-4)
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # Left alone, glibc raises this threshold, and then keeps the memory of large requests.
        mallopt(_M_MMAP_THRESHOLD, 2**20)
    logging.captureWarnings(True)
    app = create_app()
    if address := os.environ.get(_GRPC_ADDRESS):
        from eigendigits.api.grpc.server import serving_grpc

        app.companions.append(serving_grpc(app.engine, address))
    # Collections would otherwise walk all of Numba's objects, with requests waiting.
    gc.collect()
    gc.freeze()
    return app
