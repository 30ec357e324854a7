"""A multilayer perceptron's gradient, and two ways to descend it.

Hidden units are rectified and the last layer gives logits. All weights lie in one flat vector,
so that a training rule is a few lines of vector arithmetic.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Floats, Ints
from eigendigits.numerics.threads import map_threads, spans

Gradient = Callable[[Floats, Ints | slice], Floats]
"""Given weights and some training rows, returns the gradient of those rows' mean loss."""

_MOMENTUM = 0.9


def layers(weights: Floats, sizes: Sequence[int]) -> list[tuple[Floats, Floats]]:
    """Return views of each layer's matrix (inputs, outputs) and biases."""
    views, start = [], 0
    for inputs, outputs in pairwise(sizes):
        block = weights[start : start + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
        views.append((block[:-1], block[-1]))
        start += block.size
    return views


def initial_weights(sizes: Sequence[int], rng: Generator) -> Floats:
    """Draw each weight with variance 1 / inputs; biases start at zero."""
    weights = np.zeros(sum((n + 1) * m for n, m in pairwise(sizes)), np.float32)
    for matrix, _ in layers(weights, sizes):
        matrix[:] = rng.standard_normal(matrix.shape) / np.sqrt(len(matrix))
    return weights


def back_propagate(
    weights: Floats, sizes: Sequence[int], inputs: Floats, labels: Ints, decay: float
) -> Floats:
    """Return the gradient of mean cross-entropy + decay / 2 × ‖weights‖²."""
    network, signals = layers(weights, sizes), [inputs]
    for matrix, biases in network[:-1]:
        signals.append(np.maximum(signals[-1] @ matrix + biases, 0))
    logits = signals[-1] @ network[-1][0] + network[-1][1]

    # The floor keeps vanishing probabilities from becoming slow subnormal numbers.
    error = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -40))
    error /= error.sum(axis=1, keepdims=True)
    error[np.arange(len(labels)), labels] -= 1
    error /= len(labels)

    gradient = decay * weights
    for depth, (of_matrix, of_biases) in reversed(list(enumerate(layers(gradient, sizes)))):
        of_matrix += signals[depth].T @ error
        of_biases += error.sum(axis=0)
        if depth:
            error = (error @ network[depth][0].T) * (signals[depth] > 0)
    return gradient


def descend(
    gradient: Gradient, weights: Floats, count: int, epochs: int, rate: float, rng: Generator
) -> Floats:
    """Gradient descent with momentum on shuffled batches, at a rate that falls to nothing."""
    batches = spans(count, min(128, count // 32 + 1))  # little data still gets many steps
    velocity = np.zeros_like(weights)
    for epoch in range(epochs):
        order = rng.permutation(count)
        for turn, batch in enumerate(batches):
            step = rate * (1 - (epoch + turn / len(batches)) / epochs)
            velocity = _MOMENTUM * velocity - step * gradient(weights, order[batch])
            weights = weights + velocity
    return weights


def rprop(gradient: Gradient, weights: Floats, count: int, epochs: int) -> Floats:
    """iRprop⁻: each weight moves against the sign of the full gradient, by a step of its own.

    The step grows while that sign holds. When it flips, the step halves and the weight rests.
    """
    steps, before = np.full_like(weights, 0.01), np.zeros_like(weights)

    def share(span: slice) -> Floats:
        return len(range(count)[span]) * gradient(weights, span)

    for _ in range(epochs):
        signs = np.sign(sum(map_threads(share, spans(count, 1024))))
        held, flipped = signs * before > 0, signs * before < 0
        steps[held] = np.minimum(steps[held] * 1.2, 0.05)
        steps[flipped] = np.maximum(steps[flipped] * 0.5, 1e-6)
        before = np.where(flipped, 0, signs)
        weights = weights - before * steps
    return weights
