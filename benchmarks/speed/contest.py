"""Runs contenders in turn, round after round, and prints what they measured."""

import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigendigits.arrays import Array, Floats, Pixels
from eigendigits.datasets import read_dataset


class Split(NamedTuple):
    images: Pixels
    labels: Array

    def accuracy(self, answers: Any) -> str:
        right = np.ravel(answers).astype(str) == self.labels[: len(answers)]
        return f"{right.mean():.2%} of {len(right):,} right"


class Bench(NamedTuple):
    train: Split
    test: Split
    cnn: Path
    mlserver: Path
    rounds: int

    def interleave(self, contenders: Mapping[str, Callable[[], Any]]) -> dict[str, Floats]:
        """Return each contender's figures, one a round."""
        rounds = [[measure() for measure in contenders.values()] for _ in range(self.rounds)]
        return dict(zip(contenders, map(np.array, zip(*rounds, strict=True)), strict=True))


def data_folder() -> Path:
    return Path(os.environ.get("EIGENDIGITS_DATA") or "data")


def read_mnist(folder: Path) -> tuple[Split, Split]:
    train, test = (read_dataset(folder, split) for split in ("train", "test"))
    return Split(train.pictures, train.labels), Split(test.pictures, test.labels)


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def heading(title: str) -> None:
    print(f"\n{title}", flush=True)


def show(name: str, figures: Floats, unit: str = "", note: str = "") -> None:
    digits = 0 if np.median(figures) >= 100 else 2
    least, median, most = (f"{x:,.{digits}f}" for x in np.quantile(figures, [0, 0.5, 1]))
    spread = f"({least} to {most})"
    print(f"  {name:<48}{median:>9} {unit:<3} {spread:<24}{note}".rstrip(), flush=True)


def show_ratio(name: str, ratios: Floats, goal: str) -> None:
    show(f"→ {name}", ratios, "×", f"goal: {goal}")


def race(
    bench: Bench, contenders: Mapping[str, Callable[[], Any]], judge: Callable[[Any], str]
) -> list[Floats]:
    """Print and return each contender's µs an answer. A first run warms it up, and is judged."""
    answers = {name: work() for name, work in contenders.items()}
    times = bench.interleave({name: partial(seconds, work) for name, work in contenders.items()})
    for name, given in answers.items():
        times[name] *= 1e6 / len(given)
        show(name, times[name], "µs", judge(given))
    return list(times.values())
