"""Trains a network by back-propagation, with the Muon optimiser (Jordan and others, 2024).

Muon replaces each layer's momentum by the nearest orthogonal matrix, so that weak directions are
learned as fast as strong ones. Small networks then need few steps, and no batch normalisation.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Floats
from eigendigits.numerics.convolution import add_weight_gradient, convolve, input_gradient
from eigendigits.numerics.threads import map_threads
from eigendigits.reading.recognise.network import Filter, Network

BATCH = 48

_SHARDS = 4  # a batch is always summed in these, so that the number of threads changes nothing
_MOMENTUM, _DECAY, _WARM_UP = 0.9, 0.01, 20
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)

Loss: TypeAlias = Callable[[Floats], tuple[float, Floats]]
"""Given a network's outputs, returns the loss and its gradient."""


class Example(NamedTuple):
    image: Floats
    loss: Loss


class Progress(NamedTuple):
    """All that is needed to go on from here."""

    step: int
    weights: Floats
    momentum: Floats
    loss: float = 0.0


def initial_weights(network: Network, rng: Generator) -> Floats:
    """Draw weights with variance 2 / inputs (He), and less in residual and output layers."""
    weights = np.zeros(network.weight_count, np.float32)
    filters = network.filters(weights)
    for layer in filters:
        taps = layer.weights[:-1]
        gain = 0.3 if layer.residual or layer is filters[-1] else 1
        taps[:] = rng.normal(0, gain * np.sqrt(2 / len(taps)), taps.shape)
    return weights


def descend(
    network: Network,
    draw: Callable[[Generator], Example],
    start: Progress,
    steps: int,
    rate: float,
    seed: int,
) -> Iterator[Progress]:
    """Take the remaining steps, each on fresh examples, at a rate that falls to nothing."""
    weights, momentum = start.weights.copy(), start.momentum.copy()
    filters = network.filters(weights)

    def shard(step: int, transposed: list[Floats], number: int) -> tuple[float, Floats]:
        rng, gradient = np.random.default_rng([seed, step, number]), np.zeros_like(weights)
        totals, examples = network.filters(gradient), [draw(rng) for _ in range(BATCH // _SHARDS)]
        return back_propagate(filters, transposed, totals, examples), gradient

    for step in range(start.step, steps):
        transposed = [np.ascontiguousarray(layer.weights[:-1].T) for layer in filters]
        losses, gradients = zip(
            *map_threads(partial(shard, step, transposed), range(_SHARDS)), strict=True
        )
        gradient = sum(gradients[1:], gradients[0])
        gradient /= np.linalg.norm(gradient) + 1e-12  # so that one freak batch does not linger
        momentum *= _MOMENTUM
        momentum += gradient
        directions = [layer.weights for layer in network.filters(gradient + _MOMENTUM * momentum)]
        size = rate * min((step + 1) / _WARM_UP, 1 - step / steps)
        weights *= 1 - size * _DECAY
        for layer, direction in zip(filters, map_threads(orthogonalised, directions), strict=True):
            layer.weights[:] -= size * direction
        yield Progress(step + 1, weights, momentum, sum(losses) / BATCH)


def back_propagate(
    filters: list[Filter], transposed: list[Floats], totals: list[Filter], examples: list[Example]
) -> float:
    """Run the layers as `Network.run` does, add the loss's gradient to `totals`, and return it.

    All examples pass one layer before the next, so that its weights stay in the CPU's cache.
    """
    inputs, active = [[example.image for example in examples]], []
    for weights, window, residual in filters[:-1]:
        outputs = [convolve(image, weights, window) for image in inputs[-1]]
        active.append([output > 0 for output in outputs])
        for image, output in zip(inputs[-1], outputs, strict=True):
            np.maximum(output, 0, out=output)
            if residual:
                output += image
        inputs.append(outputs)
    outputs = [convolve(image, filters[-1].weights, filters[-1].window) for image in inputs[-1]]
    judged = [example.loss(output) for example, output in zip(examples, outputs, strict=True)]

    gradients = [gradient for _, gradient in judged]
    for n, (_, window, residual) in reversed(list(enumerate(filters))):
        for k, (image, of_output) in enumerate(zip(inputs[n], gradients, strict=True)):
            of_sums = of_output * active[n][k] if n < len(active) else of_output
            add_weight_gradient(totals[n].weights, image, of_sums, window)
            if n:
                of_input = input_gradient(image, transposed[n], of_sums, window)
                gradients[k] = np.add(of_input, of_output, out=of_input) if residual else of_input
    return sum(loss for loss, _ in judged)


def orthogonalised(matrix: Floats) -> Floats:
    """Bring the singular values near 1, by five Newton–Schulz steps."""
    a, b, c = _NEWTON_SCHULZ
    x: Floats = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = x.T @ x
        x = a * x + x @ (b * gram + c * (gram @ gram))
    return x
