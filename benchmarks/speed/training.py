"""Training: each run has a fresh process and all the cores."""

import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import eigendigits
from benchmarks.speed.contest import Bench, Split, heading, seconds, show, show_ratio
from eigendigits.arrays import as_rows
from eigendigits.numerics.threads import one_thread

_SHIFTS = [*product((0, -1, 1), repeat=2), (0, 2)]


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    working_mb: float = np.nan
    """The peak, without the data and the model."""
    query_us: float = np.nan
    errors: float = np.nan


def default_recipe(bench: Bench) -> None:
    heading("Training the default recipe, with validation")
    few = Split(bench.train.images[:200], bench.train.labels[:200])
    contenders = {
        f"{len(data.labels):,} images (goal: {goal})": partial(
            _apart, _ours, data, bench.test, 1, "default"
        )
        for data, goal in ((bench.train, "120 s on two cores"), (few, "seconds"))
    }
    _runs(bench._replace(rounds=1), contenders)


def against_scikit_learn(bench: Bench) -> None:
    heading("Training the quick recipe on 60,000 images")
    contenders = {
        "EigenDigits, with validation": partial(_apart, _ours, bench.train, bench.test, 1),
        "scikit-learn PCA fit, 1-NN evaluation": partial(_apart, _theirs, bench.train, bench.test),
    }
    ours, theirs = _runs(bench, contenders)
    show_ratio("time over scikit-learn's", ours.seconds / theirs.seconds, "at most 3")


def at_ten_times_the_size(bench: Bench) -> None:
    heading("Training the quick recipe on 600,000 shifted copies against 60,000 images")
    contenders = {
        f"{copies * 60_000:,} images": partial(_apart, _ours, bench.train, bench.test, copies)
        for copies in (1, 10)
    }
    small, large = _runs(bench._replace(rounds=min(bench.rounds, 3)), contenders)
    show_ratio("training time", large.seconds / small.seconds, "at most 12")
    show_ratio("peak memory but data and model", large.working_mb / small.working_mb, "at most 2")
    show_ratio("time a query", large.query_us / small.query_us, "at most 3")


def _runs(bench: Bench, contenders: dict[str, Callable[[], Run]]) -> list[Run]:
    runs = [Run(*figures.T) for figures in bench.interleave(contenders).values()]
    for name, run in zip(contenders, runs, strict=True):
        note = f"peak {run.peak_mb.max():,.0f} MB, {run.errors.max():.0f} test errors"
        show(name, run.seconds, "s", note)
    return runs


def _apart(work: Callable[..., Run], *arguments: object) -> Run:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def _ours(train: Split, test: Split, copies: int, recipe: str = "quick") -> Run:
    fit = partial(eigendigits.train, recipe=recipe)
    fit(*train, per_class=20)  # loads the kernels, as importing does for the peer
    images = np.empty((copies, *train.images.shape), np.uint8)
    for copy, shift in zip(images, _SHIFTS, strict=False):
        copy[:] = np.roll(train.images, shift, (1, 2))
    data, models = (images.reshape(-1, 28, 28), np.tile(train.labels, copies)), []
    took, peak = seconds(lambda: models.append(fit(*data))), _peak_mb()
    held = images.nbytes + sum(array.nbytes for array in models[0].recipe.arrays().values())
    errors = np.sum(models[0].classify(test.images).label != test.labels)
    with one_thread():
        query = seconds(partial(models[0].classify, test.images)) / len(test.images)
    return Run(took, peak, peak - held / 1e6, query * 1e6, errors)


def _theirs(train: Split, test: Split) -> Run:
    from benchmarks.speed.peers import pca_and_nearest

    answers = []
    took = seconds(lambda: answers.extend(pca_and_nearest(train).predict(as_rows(test.images))))
    return Run(took, _peak_mb(), errors=np.sum(np.array(answers, str) != test.labels))


def _peak_mb() -> float:
    # Unlike getrusage's figure, this one does not inherit the parent's.
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1.024e-3
