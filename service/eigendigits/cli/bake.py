"""Compiles kernels ahead of time: `python -m eigendigits.cli.bake [FOLDER]`.

It bakes whatever the service runs as it warms the registry's models, so no kernel is listed here.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from eigendigits.api.http.app import create_app
from eigendigits.numerics.kernels import portable_cpus


def bake(folder: Annotated[Path | None, typer.Argument()] = None) -> None:
    """Fill FOLDER, for EIGENDIGITS_KERNELS, with the kernels of each common kind of CPU.

    Without one, compile for this CPU, into the usual cache, what a service needs to start.
    """
    if folder is None:
        create_app()
        return
    for cpu in portable_cpus():  # a process compiles for one CPU only
        settings = {
            "NUMBA_CPU_NAME": cpu,
            "NUMBA_CPU_FEATURES": "",
            "NUMBA_CACHE_DIR": str(folder / cpu),
            "EIGENDIGITS_KERNELS": "",
        }
        command = [sys.executable, "-c", "from eigendigits.cli.bake import warm; warm()"]
        subprocess.run(command, env=os.environ | settings, check=True)


def warm() -> None:
    models = create_app().engine.models
    for name in models.registry.names():
        models.load(name, None).warm()


if __name__ == "__main__":
    typer.run(bake)
