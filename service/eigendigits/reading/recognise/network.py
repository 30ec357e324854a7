"""A small convolutional network: the kind that both the detector and the recogniser are."""

from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from eigendigits.arrays import Floats
from eigendigits.estimator import Estimator, Settings, learned
from eigendigits.numerics.convolution import Window, convolve
from eigendigits.numerics.simd import LANES

Step: TypeAlias = Annotated[int, Field(ge=1, le=32)]


class Layer(Settings):
    """A convolution, rectified. One that keeps the shape of its input is added to that input."""

    channels: int = Field(ge=LANES, le=1024, multiple_of=LANES)
    size: tuple[Step, Step] = (3, 3)
    stride: tuple[Step, Step] = (1, 1)
    dilation: tuple[Step, Step] = (1, 1)


class Filter(NamedTuple):
    weights: Floats
    """A row for each tap and input channel, then one of biases; a column for each output."""
    window: Window
    residual: bool


class Network(Estimator):
    """Its layers, then a linear map to the outputs. All weights lie in one flat vector."""

    inputs: ClassVar[int]
    """The channels of the images that it takes."""

    layers: tuple[Layer, ...] = Field(min_length=1, max_length=32)
    outputs: int = Field(32, ge=LANES, le=1024, multiple_of=LANES)
    """The channels of the last map. Those that are not needed pad it to whole vectors."""

    weights: Floats = learned()

    def run(self, image: Floats) -> Floats:
        """Return the outputs for each cell of an image (rows, columns, inputs)."""
        *hidden, last = self._filters
        for weights, window, residual in hidden:
            sums = convolve(image, weights, window)
            np.maximum(sums, 0, out=sums)
            image = np.add(sums, image, out=sums) if residual else sums
        return convolve(image, last.weights, last.window)

    def filters(self, weights: Floats) -> list[Filter]:
        """Return views of a flat vector, which may be the weights or their gradient."""
        filters, start = [], 0
        for (rows, columns), window, residual in self._shapes():
            matrix = weights[start : start + rows * columns].reshape(rows, columns)
            filters.append(Filter(matrix, window, residual))
            start += matrix.size
        return filters

    @property
    def weight_count(self) -> int:
        return sum(rows * columns for (rows, columns), _, _ in self._shapes())

    @cached_property
    def stride(self) -> tuple[int, int]:
        """The pixels from one cell of the output to the next: down, and across."""
        down, across = np.prod([layer.stride for layer in self.layers], axis=0).tolist()
        return down, across

    @cached_property
    def _filters(self) -> list[Filter]:
        return self.filters(self.weights)

    def _shapes(self) -> list[tuple[tuple[int, int], Window, bool]]:
        shapes, inputs = [], self.inputs
        for layer in self.layers:
            rows = layer.size[0] * layer.size[1] * inputs + 1
            residual = layer.channels == inputs and layer.stride == (1, 1)
            window = (*layer.size, *layer.stride, *layer.dilation)
            shapes.append(((rows, layer.channels), window, residual))
            inputs = layer.channels
        return [*shapes, ((inputs + 1, self.outputs), (1, 1, 1, 1, 1, 1), False)]
