"""Prometheus metrics. With several workers they live in files, which any worker adds up."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from eigendigits.model.answers import Answer, Answers
from eigendigits.model.calibration import STATUSES
from eigendigits.reading.results import Reading

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_IMAGES = (1, 10, 100, 1000, 10_000)
_SHARED = "PROMETHEUS_MULTIPROC_DIR"


class Metrics:
    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "eigendigits", registry=registry)

        def histogram(name: str, meaning: str, buckets: tuple[float, ...]) -> Histogram:
            return Histogram(
                name, meaning, ["route"], "eigendigits", registry=registry, buckets=buckets
            )

        # Finding a labelled series costs more than counting in it, so each is found once.
        self._requests = cache(counter("requests", "Requests answered.", "route", "code").labels)
        self._answers = cache(counter("answers", "Images read.", "model", "label", "status").labels)
        self._seconds = cache(histogram("request_seconds", "Time to answer.", _SECONDS).labels)
        self._images = cache(histogram("batch_size", "Images in a request.", _IMAGES).labels)
        self.load_failures = counter("model_load_failures", "Versions that would not load.")
        self.queue_depth = Gauge(
            "eigendigits_queue_depth",
            "Requests that wait for a thread or run on one.",
            registry=registry,
            multiprocess_mode="livesum",
        )

    def count_request(self, route: str, code: int, seconds: float) -> None:
        self._requests(route, code).inc()
        self._seconds(route).observe(seconds)

    def count_batch(self, route: str, images: int) -> None:
        self._images(route).observe(images)

    def count_answer(self, answer: Answer) -> None:
        self._answers(answer.model.name, answer.label or "", answer.status).inc()

    def count_answers(self, answers: Answers) -> None:
        tally: dict[tuple[int, int], int] = {}
        for pair in zip(answers.choice.tolist(), answers.codes.tolist(), strict=True):
            tally[pair] = tally.get(pair, 0) + 1
        for (choice, code), count in tally.items():
            label = answers.classes[choice] if choice >= 0 else ""
            self._answers(answers.model.name, label, STATUSES[code]).inc(count)

    def count_readings(self, readings: Iterable[Reading]) -> None:
        """Texts are of unbounded variety, so they are not a label here."""
        for reading in readings:
            self._answers(reading.model.name, "", reading.status).inc()

    def render(self) -> bytes:
        if _SHARED not in os.environ:
            return generate_latest(self._registry)
        _forget_dead_workers(Path(os.environ[_SHARED]))
        all_workers = CollectorRegistry()
        MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]
        return generate_latest(all_workers)


def _forget_dead_workers(folder: Path) -> None:
    """A worker that was killed could not take its requests out of the queue's depth."""
    for file in folder.glob("gauge_live*.db") if os.name == "posix" else ():
        try:
            os.kill(int(file.stem.rpartition("_")[2]), 0)  # sends nothing
        except OSError:
            file.unlink(missing_ok=True)
