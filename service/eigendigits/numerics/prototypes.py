"""Class scores V exp(−‖x A − c‖²), and the training of the metric A, centres c and votes V."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Floats, Ints
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.products import squared_norms

_FARTHEST = 30  # a squared distance past which likeness would lead to slow subnormal numbers
_SHARPNESS = 2.4  # the squared distance, at the start, that the total variance counts for
_SMOOTHING = 0.02  # the share of each label that is spread over all the classes
_RATES = 0.002, 0.007, 1.0  # Adam's largest steps for the metric, the centres and the votes
_BATCH, _FEWEST_STEPS = 256, 300


class Prototypes(NamedTuple):
    metric: Floats
    """A, (features, dimensions)."""
    centres: Floats
    """c, (centres, dimensions)."""
    votes: Floats
    """V, (classes, centres)."""


def train(
    features: Floats,
    labels: Ints,
    seeds: Ints,
    dimensions: int,
    epochs: int,
    noise: float,
    rng: Generator,
) -> Prototypes:
    """Minimise cross-entropy by Adam, from the principal axes and centres at the rows `seeds`.

    Each row is jittered by Gaussian noise, whose length is `noise` times the features' deviation.
    """
    sample = features[rng.permutation(len(features))[:2000]]
    mean = sample.mean(axis=0)
    scale = np.float32(np.sqrt(squared_norms(sample - mean).mean()) or 1)
    axes = np.linalg.svd(sample - mean, full_matrices=False).Vh[:dimensions]
    metric = np.ascontiguousarray(axes.T * _SHARPNESS**0.5)
    one_hot = np.eye(labels.max() + 1, dtype=np.float32)
    votes = one_hot[:, labels[seeds]] * (20 * len(one_hot) / len(seeds))
    weights = Prototypes(metric, (features[seeds] - mean) / scale @ metric, votes)

    targets = one_hot * (1 - _SMOOTHING) + _SMOOTHING / len(one_hot)
    jitter = rng.standard_normal((4096, len(mean)), np.float32) * (noise / len(mean) ** 0.5)
    jitter -= mean / scale
    batch = min(_BATCH, len(labels))
    steps = max(epochs * len(labels) // batch, _FEWEST_STEPS)
    passes = range(steps * batch // len(labels) + 1)
    order = np.concatenate([rng.permutation(len(labels)) for _ in passes])
    moments = [np.zeros((2, array.size), np.float32) for array in weights]
    weights = Prototypes(*map(np.ascontiguousarray, weights))
    for step, rows in enumerate(order[: steps * batch].reshape(steps, batch), 1):
        inputs = features[rows] / scale + jitter[rng.integers(len(jitter), size=batch)]
        slopes = gradient(weights, inputs, targets[labels[rows]])
        # The pace rises for a tenth of the steps, and then falls to nothing.
        pace = min(step / 0.1, (steps - step) / 0.9) / steps * (1 - 0.99**step) ** 0.5
        for array, slope, moment, rate in zip(weights, slopes, moments, _RATES, strict=True):
            _adam(array.reshape(-1), slope.ravel(), moment, np.float32(pace * rate))

    metric, centres, votes = weights
    return Prototypes(metric / scale, centres + mean / scale @ metric, votes - votes.mean(axis=0))


def gradient(weights: Prototypes, inputs: Floats, targets: Floats) -> Prototypes:
    """Return the gradient of the rows' summed cross-entropy."""
    metric, centres, votes = weights
    points = inputs @ metric
    likeness = points @ centres.T
    _to_likeness(likeness, squared_norms(points), squared_norms(centres))
    scores = likeness @ votes.T
    error = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -_FARTHEST))
    error = error / error.sum(axis=1, keepdims=True) - targets

    pulls = (2 * error) @ votes
    pulls *= likeness
    # Products with ones, since BLAS sums several times as fast as NumPy does.
    on_points, on_centres = pulls @ np.ones_like(votes[0]), np.ones_like(error[:, 0]) @ pulls
    return Prototypes(
        inputs.T @ (pulls @ centres - on_points[:, None] * points),
        pulls.T @ points - on_centres[:, None] * centres,
        error.T @ likeness,
    )


@inlined
def _likeness(squared: np.float32) -> np.float32:
    """Return exp(−d²) as exp(d² / 32)⁻³², by a polynomial that vectorises."""
    u = (squared if squared < _FARTHEST else np.float32(_FARTHEST)) * np.float32(1 / 32)
    series = ((np.float32(1 / 24) * u + np.float32(1 / 6)) * u + np.float32(0.5)) * u
    value = np.float32(1) / ((series + np.float32(1)) * u + np.float32(1))
    for _ in range(5):
        value *= value
    return value


@kernel
def _to_likeness(products: Floats, of_rows: Floats, of_centres: Floats) -> None:
    """Turn x·c into exp(−‖x − c‖²), given the squared norms of both."""
    for n in range(len(of_rows)):
        norm = of_rows[n]
        for i in range(len(of_centres)):
            products[n, i] = _likeness(norm + of_centres[i] - np.float32(2) * products[n, i])


@kernel
def _adam(weights: Floats, slopes: Floats, moments: Floats, rate: np.float32) -> None:
    floor = np.float32(1e-8)
    for i in range(len(weights)):
        slope = slopes[i] + floor * floor  # so that no moment decays into subnormal numbers
        moments[0, i] += np.float32(0.1) * (slope - moments[0, i])
        moments[1, i] += np.float32(0.01) * (slope * slope + floor * floor - moments[1, i])
        weights[i] -= rate * moments[0, i] / np.sqrt(moments[1, i])


@kernel
def vote(
    points: Floats, products: Floats, step: float, norms: Floats, votes: Floats, scores: Floats
) -> None:
    """Fill in V exp(−‖z − c‖²), from each ‖c‖² and the products z·c / step, which it overwrites."""
    twice = np.float32(2 * step)
    for n in range(len(points)):
        norm = np.float32(0)
        for i in range(points.shape[1]):
            norm += points[n, i] * points[n, i]
        for i in range(len(norms)):
            products[n, i] = _likeness(norm + norms[i] - twice * products[n, i])
        for label in range(len(votes)):
            score = np.float32(0)
            for i in range(len(norms)):
                score += votes[label, i] * products[n, i]
            scores[n, label] = score


@kernel
def least_distance(rows: Floats, products: Floats, norms: Floats, least: Floats) -> None:
    """Fill in the least ‖x − c‖² of each row, from the products x·c and each ‖c‖²."""
    for n in range(len(rows)):
        norm, nearest = np.float32(0), np.float32(np.inf)
        for i in range(rows.shape[1]):
            norm += rows[n, i] * rows[n, i]
        for i in range(len(norms)):
            distance = norms[i] - np.float32(2) * products[n, i]
            nearest = distance if distance < nearest else nearest
        least[n] = norm + nearest if norm + nearest > 0 else np.float32(0)
