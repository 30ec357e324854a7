"""Describes an image by where its edges are and which way they face."""

from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.lanes import FEW_LANES, LANES, load, load_few, padded, store, zeros
from eigendigits.parts import learned
from eigendigits.steps.base import Step


class Gradients(Step):
    """Sobel gradients, split by direction and pooled on a grid; square root; unit length."""

    name = "gradients"
    needs_images = True
    learns = False
    gives_vectors = True

    directions: int = Field(12, ge=2, le=36)
    grid: int = Field(7, ge=1, le=32)
    sigma: float = Field(1.8, ge=0.3, le=100)
    """The width of the Gaussian pooling, in pixels."""

    row_pooling: Floats = learned()
    column_pooling: Floats = learned()

    def fit(self, batch: Array, labels: Ints, rng: Generator) -> Self:
        rows, columns = (self._pooling(length) for length in batch.shape[1:])
        whole_lanes = np.pad(columns, ((0, 0), (0, -self.grid % FEW_LANES)))
        return self.having(row_pooling=rows, column_pooling=whole_lanes)

    def _pooling(self, length: int) -> Floats:
        """Return each pixel's weight at each grid point; of 28 pixels, the grid spans 3 to 24."""
        points = np.linspace(1 / 9, 8 / 9, self.grid) * (length - 1)
        offsets = (np.arange(length)[:, None] - points) / self.sigma
        # Cut far out in the tails, where the weights would be slow subnormal numbers.
        return np.where(np.abs(offsets) < 6, np.exp(-(offsets**2) / 2), 0).astype(np.float32)

    def transform(self, batch: Array) -> Floats:
        return _features(batch, self.row_pooling, self.column_pooling, self.directions)


@inlined
def _turns(y: np.float32, x: np.float32) -> np.float32:
    """Return atan2(y, x) / 2π in 0..1, by a polynomial that vectorises (error under 1e-5)."""
    t = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + np.float32(1e-20))
    s = t * t
    angle = np.float32(0.0033160) * s - np.float32(0.0135494)
    angle = (angle * s + np.float32(0.0286703)) * s - np.float32(0.0525688)
    angle = (angle * s + np.float32(0.1591336)) * t
    angle = np.float32(0.25) - angle if abs(y) > abs(x) else angle
    angle = np.float32(0.5) - angle if x < 0 else angle
    return np.float32(1) - angle if y < 0 else angle


@kernel
def _sobel(framed: Floats, stride: int, directions: int, sectors: Array, shares: Floats) -> None:
    """Give each pixel's gradient to its two nearest directions: `sectors`, and the next one.

    The image is one long row inside a frame of zeros, which makes this a single vector loop.
    """
    above, level, below = framed, framed[stride:], framed[2 * stride :]
    two = np.float32(2)
    for i in range(len(sectors)):
        falling, rising = below[i + 2] - above[i], above[i + 2] - below[i]
        dx = falling + rising + two * (level[i + 2] - level[i])
        dy = falling - rising + two * (below[i + 1] - above[i + 1])
        magnitude = np.sqrt(dx * dx + dy * dy)
        position = _turns(dy, dx) * np.float32(directions)
        sector = min(np.floor(position), np.float32(directions - 1))
        sectors[i] = np.int32(sector)
        shares[1, i] = magnitude * (position - sector)
        shares[0, i] = magnitude - shares[1, i]


@kernel
def _features(
    images: Array, row_pooling: Floats, column_pooling: Floats, directions: int
) -> Floats:
    """Return √(p / Σp), where p[grid row, direction, grid column] is the pooled magnitude."""
    count, height, width = images.shape
    grid, slots, stride = row_pooling.shape[1], column_pooling.shape[1], width + 2
    framed = np.zeros((height + 2) * stride + 2, np.float32)
    sectors = np.empty(height * stride, np.int32)
    shares = np.empty((2, height * stride), np.float32)
    by_row = np.empty((height, padded(directions * slots)), np.float32)
    pooled = np.empty((grid, by_row.shape[1]), np.float32)
    features = np.empty((count, grid * directions * grid), np.float32)

    for n in range(count):
        for y in range(height):
            for x in range(width):
                framed[np.uint64((y + 1) * stride + x + 1)] = images[n, y, x]
        _sobel(framed, stride, directions, sectors, shares)

        # Pool along the rows. Going down each column keeps successive sums independent.
        by_row[:] = 0
        for slot in range(0, slots, FEW_LANES):
            for x in range(width):
                weights = load_few(column_pooling, (x, slot))
                for y in range(height):
                    i = np.uint64(y * stride + x)
                    first = (y, sectors[i] * slots + slot)
                    second = (y, first[1] + slots if sectors[i] + 1 < directions else slot)
                    store(by_row, first, load_few(by_row, first) + weights * shares[0, i])
                    store(by_row, second, load_few(by_row, second) + weights * shares[1, i])

        # Then down the columns.
        for row in range(grid):
            for j in range(0, by_row.shape[1], LANES):
                total = zeros()
                for y in range(height):
                    total += load(by_row, (y, j)) * row_pooling[y, row]
                store(pooled, (row, j), total)

        out, place, mass = features[n], np.uint64(0), np.float32(1e-20)
        for row in range(grid):
            for direction in range(directions):
                for column in range(grid):
                    out[place] = pooled[row, np.uint64(direction * slots + column)]
                    place += np.uint64(1)
        for j in range(len(out)):
            mass += abs(out[j])
        scale = np.float32(1) / mass
        for j in range(len(out)):
            out[j] = np.sqrt(abs(out[j]) * scale)
    return features
