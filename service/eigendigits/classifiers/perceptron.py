"""A multilayer perceptron."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from eigendigits.arrays import Floats, Ints
from eigendigits.classifiers.base import Classifier, Judgement
from eigendigits.errors import RecipeError
from eigendigits.estimator import learned
from eigendigits.numerics import network
from eigendigits.numerics.products import multiply, squared_norms
from eigendigits.numerics.scatter import class_means
from eigendigits.numerics.simd import to_panels
from eigendigits.symbolic.functions import distances
from eigendigits.symbolic.tensor import Tensor, op


class Perceptron(Classifier):
    """Rectified hidden layers under a softmax, trained by back-propagation or by Rprop.

    Its prototypes, the class means, serve only as neighbours and to tell unfamiliar images.
    """

    name = "perceptron"

    hidden: tuple[Annotated[int, Field(ge=1, le=4096)], ...] = Field((128,), max_length=8)
    """The width of each hidden layer. With none, this is logistic regression."""
    rule: Literal["backprop", "rprop"] = "backprop"
    epochs: int | None = Field(None, ge=1)
    """By default 20 of back-propagation, or 100 of Rprop, which takes one step an epoch."""
    rate: float = Field(0.1, gt=0, le=10)
    """Where back-propagation's learning rate starts. Rprop finds its own."""
    decay: float = Field(1e-4, ge=0, le=1)

    mean: Floats = learned()
    scale: Floats = learned()
    weights: Floats = learned()

    def fit(self, features: Floats, labels: Ints, rng: Generator) -> Self:
        means = class_means(features, labels).astype(np.float32)
        mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        inputs = features - mean
        # One scale for all features: whitening would make the faint ones as loud as the rest.
        scale = np.float32(np.sqrt(squared_norms(inputs).mean(dtype=float) / len(mean)) or 1)
        inputs /= scale
        weights = self._train(inputs, labels, (len(mean), *self.hidden, len(means)), rng)
        return self._keeping(means, np.arange(len(means)), mean=mean, scale=scale, weights=weights)

    def _train(
        self, inputs: Floats, labels: Ints, sizes: tuple[int, ...], rng: Generator
    ) -> Floats:
        def gradient(weights: Floats, rows: Ints | slice) -> Floats:
            return network.back_propagate(weights, sizes, inputs[rows], labels[rows], self.decay)

        start = network.initial_weights(sizes, rng)
        if self.rule == "rprop":
            return network.rprop(gradient, start, len(labels), self.epochs or 100)
        with np.errstate(over="ignore", invalid="ignore"):
            weights = network.descend(
                gradient, start, len(labels), self.epochs or 20, self.rate, rng
            )
        if not np.abs(weights).max() < 1e3:
            raise RecipeError(
                f'the perceptron diverged at rate = {self.rate}; lower it, or use rule = "rprop"'
            )
        return weights

    def judge(self, features: Floats) -> Judgement:
        signal: Floats = (features - self.mean) / self.scale
        for depth, (panels, biases) in enumerate(self._layers):
            rectified = np.maximum(signal, 0) if depth else signal
            signal = multiply(rectified, panels)[:, : len(biases)] + biases
        return Judgement(signal, self._class_distances(features).min(axis=1))

    def export(self, features: Tensor) -> tuple[Tensor, Tensor]:
        signal = (features - self.mean) / self.scale
        sizes = (len(self.mean), *self.hidden, self.class_count)
        for depth, (matrix, biases) in enumerate(network.layers(self.weights, sizes)):
            signal = (op("Relu", signal) if depth else signal) @ matrix + biases
        return signal, distances(features, self.prototypes).min(1)

    @cached_property
    def _layers(self) -> list[tuple[Floats, Floats]]:
        sizes = (len(self.mean), *self.hidden, self.class_count)
        return [(to_panels(w.T), biases) for w, biases in network.layers(self.weights, sizes)]

    def teach(self, features: Floats, labels: Ints) -> Self:
        raise RecipeError(
            "a perceptron cannot be taught and must be retrained: "
            "train again with the new examples added to the data"
        )
