"""Measures the service's memory and its conduct under strain, for docs/operations.md. Linux only.

    python -m benchmarks.endurance                    # all of it
    python -m benchmarks.endurance overload heaviest  # or: warm, promotions, unfinished, million

Each part starts its own server on loopback, with default limits, and keys, metrics and logs on.
"""

import argparse
import asyncio
import itertools
import json
import re
import time
from collections import Counter
from contextlib import asynccontextmanager
from io import BytesIO
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import uvloop
from PIL import Image

import eigendigits
from eigendigits.model.registry import Registry
from tests.support.data import FIXTURES
from tests.support.servers import base64_png, free_port, npy_file, picture_file, serving
from tests.support.unfinished import send_unfinished

KEY = "endurance"
MNIST = dict(np.load(FIXTURES / "mnist.npz"))
DIGITS = MNIST["x_test"]


def request(path, method="POST", headers=(), **body):
    """Return a request as bytes, so that sending it leaves the cores to the server."""
    headers = {"authorization": f"Bearer {KEY}", **dict(headers)}
    made = httpx.Request(method, f"http://localhost{path}", headers=headers, **body)
    lines = [f"{method} {path} HTTP/1.1", *map(": ".join, made.headers.items()), "", ""]
    return "\r\n".join(lines).encode() + made.read()


SMALL = request("/classify", json={"image": DIGITS[0].tolist()})
PROBE = request("/healthz", "GET")


@asynccontextmanager
async def connection(server):
    """Yield a function from a request to its status and body."""
    reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(server.url).port)

    async def ask(message):
        writer.write(message)
        head = await reader.readuntil(b"\r\n\r\n")
        length = int(re.search(rb"content-length: (\d+)", head)[1])
        return int(head[9:12]), await reader.readexactly(length)

    try:
        yield ask
    finally:
        writer.transport.abort()


async def send(server, messages, connections=1):
    """Send each as soon as a connection is free, and count the statuses."""
    statuses, messages = Counter(), iter(messages)

    async def caller():
        async with connection(server) as ask:
            for message in messages:
                status, _ = await ask(message)
                statuses[status] += 1

    await asyncio.gather(*(caller() for _ in range(connections)))
    return statuses


async def rate(server, message, seconds=5):
    """Return how many are answered a second when none has to be refused."""
    start = time.monotonic()
    messages = itertools.takewhile(
        lambda _: time.monotonic() < start + seconds, itertools.repeat(message)
    )
    return (await send(server, messages, 4))[200] / (time.monotonic() - start)


async def probing(server, work):
    """Return the outcome of the work, and the longest wait for /healthz meanwhile."""
    task, slowest = asyncio.ensure_future(work), 0
    while not task.done():
        start = time.monotonic()
        assert await send(server, [PROBE]) == {200: 1}
        slowest = max(slowest, time.monotonic() - start)
        await asyncio.sleep(0.1)
    return task.result(), f"{1000 * slowest:.0f}"


def megabytes(server, field="VmRSS"):
    """Return the resident memory of the largest worker; with VmHWM, its peak."""
    with server.log_file.open() as log:
        pids = re.findall(r"Started server process \[(\d+)]", log.read(10_000))
    reports = [Path(f"/proc/{pid}/status").read_text() for pid in pids]
    return max(round(int(re.search(rf"{field}:\s*(\d+)", x)[1]) * 1024 / 1e6) for x in reports)


def started(models=None, workers=1, options=()):
    return serving(models, workers, options, EIGENDIGITS_API_KEYS=KEY)


def heading(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def tally(statuses):
    return ", ".join(f"{count:,} × {status}" for status, count in sorted(statuses.items()))


def page(side, mode="L"):
    """Return a 7 in dark ink on white."""
    return Image.fromarray(~DIGITS[0]).resize((side, side), Image.Resampling.NEAREST).convert(mode)


def saved(image, kind, **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


async def warm():
    heading("MB when ready", "MB after 10,000 small requests")
    with started() as server:
        ready = megabytes(server)
        assert await send(server, [SMALL] * 10_000, 8) == {200: 10_000}
        row(ready, megabytes(server))


async def promotions():
    """The versions' labels begin with a and b, so that each answer shows which one gave it."""
    batch = request("/classify?model=mine", content=npy_file(DIGITS[:20]))
    statuses, mixed, waits = Counter(), Counter(), []

    async def load():
        while True:
            async with connection(server) as ask:  # anew, so as to meet both workers
                for _ in range(20):
                    status, body = await ask(batch)
                    statuses[status] += 1
                    if status == 200:
                        reply = json.loads(body)
                        marks = {result["label"][0] for result in reply["results"]}
                        mixed[marks != {"ab"[reply["model"]["version"] - 1]}] += 1

    async def change(version):
        if version == 2:
            await asyncio.to_thread(registry.promote, "mine", 2, force=True)
        else:
            await asyncio.to_thread(registry.rollback, "mine")
        start, news = time.monotonic(), ""
        while news.count(f'"model_loaded","model":"mine@{version}"') < 2:
            await asyncio.sleep(0.02)
            news += log.read()
        waits.append(time.monotonic() - start)

    heading("changes", "replies", "mixed", "slowest change, s", "MB before", "MB after")
    with TemporaryDirectory() as folder:
        registry = Registry(folder)
        many = np.concatenate([np.roll(MNIST["x_train"], n, 2) for n in (-1, 0, 1)] * 10)
        for mark in "ab":
            labels = [f"{mark}{y}" for y in MNIST["y_train"]] * 30
            registry.store(eigendigits.train(many, labels, recipe="quick"), "mine")
        with started(folder, workers=2) as server, server.log_file.open() as log:
            callers = [asyncio.create_task(load()) for _ in range(4)]
            await asyncio.sleep(5)
            before = megabytes(server)
            for version in [2, 1] * 50:
                log.read()
                await change(version)
            await asyncio.sleep(1)
            assert all(caller.cancel() for caller in callers), "a connection failed"
            slowest = f"{max(waits):.1f}"
            row(len(waits), tally(statuses), mixed[True], slowest, before, megabytes(server))


async def overload(seconds=20):
    async def flood(server, message, per_second):
        """Requests arrive on schedule, each on a new connection, whether or not others wait."""
        start, calls = time.monotonic(), []
        for n in range(int(per_second * seconds)):
            await asyncio.sleep(start + n / per_second - time.monotonic())
            calls.append(asyncio.create_task(send(server, [message])))
        offered = len(calls) / (time.monotonic() - start)
        return offered, sum(await asyncio.gather(*calls), Counter())

    loads = {
        "300 images to reframe": request("/classify", content=npy_file(~DIGITS)),
        "a 4-megapixel PNG": request("/classify", content=saved(page(2000, "RGB"), "PNG")),
    }
    rates = "served a second", "offered", "served afterwards"
    heading("request", *rates, "replies", "slowest `/healthz`, ms", "MB before", "peak", "after")
    for title, message in loads.items():
        with started() as server:
            able = await rate(server, message)
            before = megabytes(server)
            (offered, statuses), wait = await probing(server, flood(server, message, 10 * able))
            rates = [f"{x:.0f}" for x in (able, offered, await rate(server, message))]
            memory = before, megabytes(server, "VmHWM"), megabytes(server)
            row(title, *rates, tally(statuses), wait, *memory)


def heaviest_requests():
    """Yield requests that each stand at a limit."""

    def four(file):
        return request("/classify", files=[("files", file)] * 4)

    batch = np.resize(DIGITS, (10_000, 28, 28))
    rows = json.dumps({"images": batch.tolist()}).encode()
    yield "10,000 images in 32 MiB of JSON", request("/reconstruct", content=rows.ljust(2**25))
    yield "10,000 images as float64", request("/embed", content=npy_file(batch / 255))
    files = [("files", picture_file(image)) for image in batch]
    yield "a form of 10,000 files", request("/classify?seen=true&top=10", files=files)
    neighbors = request("/classify?neighbors=100", content=npy_file(batch[:450]))
    yield "100 neighbours of 450 images", neighbors
    yield "a 64-megapixel array", request("/classify", content=npy_file(np.array(page(8000))))
    yield "four 64-megapixel RGBA PNGs", four(saved(page(8000, "RGBA"), "PNG"))
    yield "the same as 16-bit PNGs", four(saved(page(8000, "I;16"), "PNG"))
    yield "as progressive CMYK JPEGs", four(saved(page(8000, "CMYK"), "JPEG", progressive=True))
    yield "as WebPs", four(saved(page(8000, "RGBA"), "WEBP", lossless=True, method=0))


async def heaviest():
    heading("eight at once", "replies", "slowest `/healthz`, ms", "peak MB", "MB after")
    for title, message in heaviest_requests():
        with started() as server:
            statuses, wait = await probing(server, send(server, [message] * 8, 8))
            await asyncio.sleep(2)
            assert await send(server, [SMALL]) == {200: 1}
            row(title, tally(statuses), wait, megabytes(server, "VmHWM"), megabytes(server))


async def unfinished(count=100, length=2**26):
    """gRPC messages at the limit, all at once, of which the last byte is never sent."""
    infer, port = "/inference.GRPCInferenceService/ModelInfer", free_port()
    calls = {
        "with a key": (infer, {"authorization": f"Bearer {KEY}"}),
        "without one": (infer, {}),
        "as health checks": ("/grpc.health.v1.Health/Check", {}),
    }
    heading(f"{count} unfinished messages", "codes", "MB before", "peak MB", "MB after")
    for title, (method, metadata) in calls.items():
        with started(options=["--grpc-port", port]) as server:
            before = megabytes(server)
            codes, _ = send_unfinished(f"127.0.0.1:{port}", method, count, length, metadata)
            await asyncio.sleep(2)
            assert await send(server, [SMALL]) == {200: 1}
            row(title, tally(codes), before, megabytes(server, "VmHWM"), megabytes(server))


def mixture(digit, n):
    """Return requests of every kind, sound and not, each with its weight."""
    rows, png, few = digit.tolist(), picture_file(digit), DIGITS[n : n + 8]
    tensor = {"name": "image", "shape": [1, 28, 28], "datatype": "UINT8", "data": rows}
    return {
        request("/classify", json={"image": rows}): 40,
        request("/classify", content=npy_file(digit)): 10,
        request("/classify?top=3&seen=true", content=png): 6,
        request("/classify", json={"image": base64_png(~digit)}): 3,
        request("/classify?neighbors=3", files={"file": png}): 1,
        request("/classify", content=picture_file(~digit.repeat(8, 0).repeat(8, 1), "JPEG")): 1,
        request("/classify?errors=inline", json={"images": [*few.tolist(), "?"]}): 2,
        request(f"/embed?components={n % 100 + 1}", content=npy_file(few)): 5,
        request("/reconstruct?version=1", json={"weights": [n, -n]}): 5,
        request("/reconstruct", content=png, headers={"accept": "image/png"}): 2,
        request("/v2/models/digits/infer", json={"inputs": [tensor]}): 10,
        request("/classify", json={"image": rows[:3]}): 3,
        request("/classify", content=png[:80]): 3,
        request(f"/classify?model=absent-{n}", content=png): 2,
        request("/classify", content=png, headers={"authorization": f"Bearer {n}"}): 2,
        request(f"/absent/{n}", "GET"): 2,
        request("/readyz", "GET"): 2,
        request("/models", "GET"): 0.9,
        request("/metrics", "GET"): 0.1,
    }


async def million():
    weighted = [pair for n, digit in enumerate(DIGITS) for pair in mixture(digit, n).items()]
    (messages, weights), random = zip(*weighted, strict=True), Random(0)
    heading("replies", "MB after a warm-up of 10,000", "MB after each further 100,000")
    with started() as server:
        await send(server, random.choices(messages, weights, k=10_000), 8)
        before, statuses, levels = megabytes(server), Counter(), []
        for _ in range(10):
            statuses += await send(server, random.choices(messages, weights, k=100_000), 8)
            levels.append(megabytes(server))
        row(tally(statuses), before, ", ".join(map(str, levels)))


def main():
    every_part = warm, promotions, overload, heaviest, unfinished, million
    parts = {part.__name__: part for part in every_part}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=parts)
    for name in parser.parse_args().parts:
        uvloop.run(parts[name]())


if __name__ == "__main__":
    main()
