"""One worker each, over loopback."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np
from PIL import Image

import eigendigits
from benchmarks.speed import peers
from benchmarks.speed.contest import Bench, heading, seconds, show, show_ratio
from benchmarks.speed.load import DIFFERENT, KEY, Bodies, free_port, json_bodies, ours, running, wrk
from eigendigits.arrays import Pixels
from eigendigits.numerics.threads import one_thread


def rates(bench: Bench) -> None:
    images, model = bench.test.images, eigendigits.load("digits@1")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        pipeline = folder / "pipeline.joblib"
        joblib.dump(peers.pca_and_nearest(bench.train), pipeline)
        unkeyed, keyed, empty, scikit, mlserver = map(
            stack.enter_context,
            [
                ours(),
                ours(EIGENDIGITS_API_KEYS=KEY),
                _uvicorn("empty_app"),
                _uvicorn("scikit_learn_app", PIPELINE=str(pipeline)),
                _mlserver(bench.mlserver, pipeline),
            ],
        )
        small, tensors = json_bodies(folder, images), _tensors(folder, images)
        thousands = np.split(images, 10)
        batches = Bodies.saved(folder / "npy", "application/x-npy", map(_npy, thousands))

        heading("HTTP: one JSON image a request, 16 connections, requests a second")
        contenders = {
            "EigenDigits": (f"{unkeyed}/classify", small),
            "EigenDigits, with keys": (f"{keyed}/classify", small),
            "an empty FastAPI route": (empty, None),
            "FastAPI with scikit-learn": (f"{scikit}/classify", small),
            "MLServer with scikit-learn": (f"{mlserver}/v2/models/digits/infer", tensors),
        }
        found = bench.interleave({name: partial(wrk, *aim) for name, aim in contenders.items()})
        for name, (url, bodies) in contenders.items():
            labels = bodies and [_label(reply) for reply in bodies.replies(url, DIFFERENT)]
            show(name, found[name][:, 0], "/s", bench.test.accuracy(labels) if labels else "")
        plain, with_keys, nothing, by_fastapi, by_mlserver = (f[:, 0] for f in found.values())
        show_ratio("over the empty route", plain / nothing, "0.65")
        show_ratio("over FastAPI with scikit-learn", plain / by_fastapi, "15")
        show_ratio("over MLServer", plain / by_mlserver, "15")
        show_ratio("with keys over without", with_keys / plain, "0.9")

        heading("HTTP: .npy batches of 1,000, two connections, images a second")
        with one_thread():
            model.classify(images)
            contenders = {
                "over HTTP": lambda: 1000 * wrk(f"{unkeyed}/classify", batches, 2).rate,
                "in process": lambda: 1e5 / seconds(lambda: [*map(model.classify, thousands * 10)]),
            }
            found = bench.interleave(contenders)
        for name, figures in found.items():
            show(name, figures, "/s")
        show_ratio("HTTP over in process", found["over HTTP"] / found["in process"], "0.8")


def latency_under_load(bench: Bench) -> None:
    heading("p99 on 16 connections, while 10,000-image batches and 12-megapixel JPEGs keep coming")
    images = bench.test.images
    with TemporaryDirectory() as scratch, ours() as url, ThreadPoolExecutor(2) as pool:
        folder, route = Path(scratch), f"{url}/classify"
        heavy = [
            Bodies.saved(folder / "npy", "application/x-npy", [_npy(images)]),
            Bodies.saved(folder / "jpeg", "image/jpeg", [_photo(images[0])]),
        ]

        def under_load(*aim: Any) -> float:
            loads = [pool.submit(wrk, route, bodies, 1, 5) for bodies in heavy]
            time.sleep(1)
            p99 = wrk(*aim).p99_ms
            if not all(load.result().rate for load in loads):
                raise RuntimeError("the heavy requests were never answered")
            time.sleep(1)
            return p99

        small, probe = (route, json_bodies(folder, images)), (f"{url}/healthz", None, 1)
        found = bench.interleave(
            {
                "small requests, quiet": lambda: wrk(*small).p99_ms,
                "small requests, under load": partial(under_load, *small),
                "/healthz on one connection, under load": partial(under_load, *probe),
            }
        )
    for name, figures in found.items():
        show(name, figures, "ms")
    quiet, loaded, _ = found.values()
    show_ratio("under load over quiet", loaded / quiet, "at most 10")


def start(bench: Bench) -> None:
    heading("Start to ready, with the kernels cached")

    def until_ready() -> float:
        with ExitStack() as stack:
            return seconds(lambda: stack.enter_context(ours()))

    imports = partial(subprocess.check_call, [sys.executable, "-c", "import fastapi, numpy, numba"])
    until_ready()
    found = bench.interleave(
        {"EigenDigits": until_ready, "importing FastAPI, NumPy, Numba": partial(seconds, imports)}
    )
    for name, figures in found.items():
        show(name, figures, "s")
    show_ratio("start over imports", np.divide(*found.values()), "at most 3")


def _uvicorn(factory: str, **environment: str) -> AbstractContextManager[str]:
    command = [sys.executable, "-m", "uvicorn", "--factory", f"{peers.__name__}:{factory}"]
    command += ["--no-access-log", "--port", port := free_port()]
    return running(command, port, "/docs", **environment)


def _mlserver(program: Path, pipeline: Path) -> AbstractContextManager[str]:
    peers.configure_mlserver(pipeline.parent, pipeline, port := free_port(), free_port())
    scratch = {f"MLSERVER_{name}_DIR": str(pipeline.parent) for name in ("METRICS", "ENVIRONMENTS")}
    return running([program, "start", pipeline.parent], port, "/v2/models/digits/ready", **scratch)


def _tensors(folder: Path, images: Pixels) -> Bodies:
    tensor = {"name": "image", "shape": [1, 784], "datatype": "FP32"}
    inputs = ([tensor | {"data": image.ravel().tolist()}] for image in images[:DIFFERENT])
    bodies = (json.dumps({"inputs": one}).encode() for one in inputs)
    return Bodies.saved(folder / "tensors", "application/json", bodies)


def _label(reply: dict[str, Any]) -> str:
    return reply.get("label") or str(reply["outputs"][0]["data"][0])


def _npy(images: Pixels) -> bytes:
    np.save(file := BytesIO(), images)
    return file.getvalue()


def _photo(digit: Pixels) -> bytes:
    """Return a JPEG of 4000×3000 pixels: a digit on grainy paper."""
    paper = Image.fromarray(np.random.default_rng(0).integers(205, 220, (3000, 4000, 3), np.uint8))
    paper.paste("navy", (1500, 1000), Image.fromarray(digit).resize((900, 900)))
    paper.save(file := BytesIO(), "JPEG", quality=90)
    return file.getvalue()
