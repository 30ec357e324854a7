"""The inference protocol's two transports on one worker, under Triton's own clients."""

import asyncio
from functools import partial
from time import perf_counter
from types import ModuleType

import numpy as np
import tritonclient.grpc.aio
import tritonclient.http.aio

from benchmarks.speed.contest import Bench, heading, show, show_ratio
from benchmarks.speed.load import free_port, ours
from eigendigits.arrays import Pixels

_SECONDS = 2
_LOADS = [(1, 1), (1, 16), (100, 4), (1000, 2)]  # images a request, and requests in flight


def rates(bench: Bench) -> None:
    with ours("--grpc-port", port := free_port()) as url:
        transports = {
            "gRPC": (tritonclient.grpc.aio, f"127.0.0.1:{port}"),
            "REST": (tritonclient.http.aio, url.removeprefix("http://")),
        }
        for size, in_flight in _LOADS:
            heading(f"Binary tensors of {size:,}, {in_flight} in flight, images a second")
            batches = np.split(bench.test.images[:2000], 2000 // size)
            found = bench.interleave(
                {name: partial(_rate, *to, batches, in_flight) for name, to in transports.items()}
            )
            for name, figures in found.items():
                show(name, figures, "/s")
            show_ratio("gRPC over REST", found["gRPC"] / found["REST"], "1")


def _rate(triton: ModuleType, address: str, batches: list[Pixels], in_flight: int) -> float:
    async def measure() -> float:
        done = 0

        async def send() -> None:
            batch = batches[done % len(batches)]
            image = triton.InferInput("image", batch.shape, "UINT8").set_data_from_numpy(batch)
            (await client.infer("digits", [image])).as_numpy("label")

        async def keep_sending() -> None:
            nonlocal done
            while perf_counter() < start + _SECONDS:
                await send()
                done += 1

        async with triton.InferenceServerClient(address) as client:
            await send()
            start = perf_counter()
            await asyncio.gather(*(keep_sending() for _ in range(in_flight)))
            return done * len(batches[0]) / (perf_counter() - start)

    return asyncio.run(measure())
