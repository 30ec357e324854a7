"""Describes an image by where its edges are and which way they face."""

import operator
from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.estimator import learned
from eigendigits.numerics.calls import Call
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.simd import (
    FEW_LANES,
    LANES,
    aligned,
    load,
    load_few,
    padded,
    store,
    zeros,
)
from eigendigits.steps.base import Step
from eigendigits.symbolic.functions import where
from eigendigits.symbolic.tensor import Tensor, op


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
        return self.run(batch, operator.call)[0]

    def run(self, batch: Array, call: Call) -> tuple[Floats, None]:
        count, height, width = batch.shape
        # One direction more, which is the first again, saves asking which is the last.
        stride, slots = width + 2, padded((self.directions + 1) * self.column_pooling.shape[1])
        scratch = (
            np.zeros((height + 2) * stride + 2, np.float32),
            np.empty(height * stride, np.int32),
            np.empty((2, height * stride), np.float32),
            aligned((height + 1, slots)),
            np.empty(stride, np.float32),
        )
        features = np.empty((count, self.grid * self.directions * self.grid), np.float32)
        pooling = self.row_pooling.copy(), self.column_pooling.copy()  # read-only is slow to pass
        call(_features, batch, *pooling, self.directions, *scratch, features)
        return features, None

    def export(self, batch: Tensor) -> Tensor:
        sobel = np.outer([1.0, 2.0, 1.0], [-1.0, 0.0, 1.0])
        slopes = op("Conv", batch[:, None], np.stack([sobel, sobel.T])[:, None], pads=[1] * 4)
        dx, dy = slopes[:, :1], slopes[:, 1:]
        turns = op("Atan", dy / (dx + 1e-20)) / (2 * np.pi) + where(dx < 0.0, 0.5, 0.0)
        apart = turns - np.arange(self.directions)[:, None, None] / self.directions
        shares = op("Relu", 1.0 - abs(apart - op("Round", apart)) * float(self.directions))
        by_row = (shares * op("Sqrt", dx * dx + dy * dy)) @ self.column_pooling[:, : self.grid]
        pooled = op("MatMul", self.row_pooling.T, by_row)
        features = op("Transpose", pooled, perm=[0, 2, 1, 3]).as_rows()
        return op("Sqrt", features / (features.sum(1, keepdims=True) + 1e-20))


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


@inlined
def _is_empty(row: Array) -> bool:
    inked = False
    for x in range(len(row)):
        inked |= row[x] != 0
    return not inked


@inlined
def _sobel(
    framed: Floats, stride: int, directions: int, sectors: Array, firsts: Floats, seconds: Floats
) -> None:
    """Give each pixel's gradient to its two nearest directions: `sectors`, and the next one.

    The image is one long row inside a frame of zeros, which makes this a single vector loop.
    """
    two = np.float32(2)
    for i in range(len(sectors)):
        level, below = i + stride, i + 2 * stride
        falling = framed[np.uint64(below + 2)] - framed[i]
        rising = framed[i + 2] - framed[np.uint64(below)]
        dx = falling + rising + two * (framed[np.uint64(level + 2)] - framed[np.uint64(level)])
        dy = falling - rising + two * (framed[np.uint64(below + 1)] - framed[i + 1])
        magnitude = np.sqrt(dx * dx + dy * dy)
        position = _turns(dy, dx) * np.float32(directions)
        sector = min(np.floor(position), np.float32(directions - 1))
        sectors[i] = np.int32(sector)
        seconds[i] = magnitude * (position - sector)
        firsts[i] = magnitude - seconds[i]


@kernel
def _features(
    images: Array,
    row_pooling: Floats,
    column_pooling: Floats,
    directions: int,
    framed: Floats,
    sectors: Ints,
    shares: Floats,
    by_row: Floats,
    by_column: Floats,
    features: Floats,
) -> None:
    """Return √(p / Σp), where p[grid row, direction, grid column] is the pooled magnitude."""
    count, height, width = images.shape
    grid, slots, stride = row_pooling.shape[1], column_pooling.shape[1], width + 2
    firsts, seconds = shares[0], shares[1]
    for n in range(count):
        for x in range(stride):
            by_column[x] = 0
        for y in range(height):
            for x in range(width):
                framed[np.uint64((y + 1) * stride + x + 1)] = images[n, y, x]
                by_column[x + 1] += abs(np.float32(images[n, y, x]))
        # Only the rows with ink, and one on either side of them, have a gradient.
        top, bottom = 0, height
        while top < bottom - 2 and _is_empty(images[n, top]) and _is_empty(images[n, top + 1]):
            top += 1
        while top < bottom - 2 and _is_empty(images[n, bottom - 1]):
            bottom -= 1
        bottom = min(bottom + 1, height)
        start, stop = top * stride, bottom * stride
        _sobel(
            framed[start:], stride, directions, sectors[start:stop], firsts[start:], seconds[start:]
        )

        # Pool along the rows. Going down each column keeps successive sums independent.
        for y in range(top, bottom):
            for j in range(0, by_row.shape[1], LANES):
                store(by_row, (y, j), zeros())
        for slot in range(0, slots, FEW_LANES):
            for x in range(width):
                if by_column[x] + by_column[x + 1] + by_column[x + 2] == 0:
                    continue
                weights = load_few(column_pooling, (x, slot))
                for y in range(top, bottom):
                    i = np.uint64(y * stride + x)
                    at, one, other = sectors[i] * slots + slot, firsts[i], seconds[i]
                    store(by_row, (y, at), load_few(by_row, (y, at)) + weights * one)
                    at += slots
                    store(by_row, (y, at), load_few(by_row, (y, at)) + weights * other)
        for y in range(top, bottom):
            for j in range(0, slots, FEW_LANES):
                again = load_few(by_row, (y, directions * slots + j))
                store(by_row, (y, j), load_few(by_row, (y, j)) + again)

        # Then down the columns, into the spare last row.
        place, mass = np.uint64(0), np.float32(1e-20)
        for row in range(grid):
            for j in range(0, directions * slots, LANES):
                total = zeros()
                for y in range(top, bottom):
                    total += load(by_row, (y, j)) * row_pooling[np.uint64(y), row]
                store(by_row, (height, j), total)
            for direction in range(directions):
                for column in range(grid):
                    features[n, place] = by_row[height, np.uint64(direction * slots + column)]
                    place += np.uint64(1)
        for j in range(features.shape[1]):
            mass += abs(features[n, j])
        scale = np.float32(1) / mass
        for j in range(features.shape[1]):
            features[n, j] = np.sqrt(abs(features[n, j]) * scale)
