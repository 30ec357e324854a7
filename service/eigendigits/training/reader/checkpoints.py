"""Runs a network's training to its end, saving its progress so that a rerun goes on from there."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from eigendigits.outputs import write_output
from eigendigits.progress import track
from eigendigits.reading.recognise.network import Network
from eigendigits.training.reader.descent import Example, Progress, descend, initial_weights

Trained = TypeVar("Trained", bound=Network)

_SAVE_EVERY = 100  # steps
FIRST_RATE, TEACHING_RATE = 0.02, 0.008


def fit_network(
    network: Trained,
    draw: Callable[[Generator], Example],
    steps: int,
    rate: float,
    seed: int,
    checkpoint: Path | None = None,
) -> Trained:
    is_new = network.weights is None
    weights = initial_weights(network, np.random.default_rng(seed)) if is_new else network.weights
    progress = Progress(0, weights, np.zeros_like(weights))
    if checkpoint and checkpoint.is_file():
        with np.load(checkpoint) as saved:
            progress = Progress(int(saved["step"]), saved["weights"], saved["momentum"])
    descent = descend(network, draw, progress, steps, rate, seed)
    for progress in track(descent, steps - progress.step, f"Training the {network.name}"):  # noqa: B020
        if checkpoint and (progress.step % _SAVE_EVERY == 0 or progress.step == steps):
            np.savez(content := BytesIO(), **progress._asdict())
            write_output(checkpoint, content.getvalue())
    return network.having(weights=progress.weights)
