"""Eigensolvers. Each returns eigenvalues, largest first, and unit eigenvectors as columns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Array, Floats
from eigendigits.errors import warn
from eigendigits.numerics.kernels import kernel
from eigendigits.numerics.threads import map_threads, spans

_SPARE_VECTORS = 5
_LOOSE_TOLERANCE = 0.1  # of ‖Cu − λu‖ / λ, for the incremental solver


class Spectrum(NamedTuple):
    values: Floats
    vectors: Floats


def covariance_matrix(rows: Array, mean: Floats) -> Floats:
    """Return C = Σ (x − Ψ)ᵀ (x − Ψ) / M, a chunk of rows at a time."""
    # Single precision is twice as fast, and enough within a chunk of centred rows.
    centre = mean.astype(np.float32 if len(rows) > 4096 else np.float64)

    def scatter(span: slice) -> Floats:
        centred: Floats = rows[span] - centre
        return centred.T @ centred

    total = np.zeros((len(mean), len(mean)))
    for part in map_threads(scatter, spans(len(rows), max(4096, 4 * len(mean)))):
        total += part
    return total / len(rows)


def symmetric(matrix: Floats) -> Spectrum:
    """Solve a symmetric matrix in full, with LAPACK."""
    values, vectors = np.linalg.eigh(matrix)
    return Spectrum(values[::-1], vectors[:, ::-1])


def through_gram(rows: Array, mean: Floats, keep: Callable[[Floats], int]) -> Spectrum:
    """Solve the covariance AᵀA / M through the M×M matrix AAᵀ / M: u = Aᵀv / ‖Aᵀv‖.

    `keep` is given all the eigenvalues and says how many are wanted.
    """
    strips = spans(len(mean), max(2048, len(rows)))  # all of A as float64 might not fit in memory
    gram = np.zeros((len(rows), len(rows)))
    for strip in strips:
        centred = rows[:, strip] - mean[strip]
        gram += centred @ centred.T
    values, vectors = symmetric(gram / len(rows))
    count = keep(values)
    leading = np.ascontiguousarray(vectors[:, :count])
    lifted = np.concatenate([(rows[:, strip] - mean[strip]).T @ leading for strip in strips])
    return Spectrum(values[:count], lifted / np.linalg.norm(lifted, axis=0))


def power_iteration(
    apply: Callable[[Floats], Floats],
    size: int,
    enough: Callable[[Floats], bool],
    rng: Generator,
    *,
    tolerance: float,
    iterations: int,
) -> Spectrum:
    """Solve the positive semi-definite operator `apply`, a vector at a time, until `enough`.

    Each vector repeats v ← Av / ‖Av‖, kept orthogonal to those found (deflation), until
    ‖Av − λv‖ ≤ tolerance × λ₁. A warning names those that `iterations` did not settle.
    """
    values, found = np.empty(0), np.empty((0, size))
    unsettled = {}
    while len(values) < size and not (len(values) and enough(values)):
        image: Floats = rng.standard_normal(size)
        image -= found.T @ (found @ image)
        for _ in range(iterations):
            vector = image / np.linalg.norm(image)
            image = apply(vector)
            image -= found.T @ (found @ image)
            value = float(vector @ image)
            residual = np.linalg.norm(image - value * vector)
            if residual <= tolerance * values.max(initial=value):
                break
        else:
            unsettled[len(values) + 1] = residual / values.max(initial=value)
        values, found = np.append(values, value), np.vstack([found, vector])
    if unsettled:
        warn(
            f"the power method did not converge in {iterations} iterations for eigenvector "
            f"{', '.join(map(str, unsettled))} (residual up to {max(unsettled.values()):.1e}); "
            "allow more iterations or choose another solver"
        )
    order = np.argsort(-values, kind="stable")
    return Spectrum(values[order], found[order].T)


def incremental(rows: Array, mean: Floats, count: int, rng: Generator, passes: int) -> Spectrum:
    """Learn the leading eigenvectors a sample at a time, never holding the covariance.

    Oja's rule finds their span quickly, and is slow to part eigenvalues that lie close. So it
    learns a few spare vectors, and the covariance within the span is solved (Rayleigh–Ritz).
    """
    centre = mean.astype(np.float32)
    chunks = spans(len(rows), max(1, 2**22 // len(mean)))

    def covariance_times(basis: Floats) -> Floats:
        total = np.zeros(basis.shape)
        for centred in (rows[span] - mean for span in chunks):
            total += centred.T @ (centred @ basis)
        return total / len(rows)

    start = np.linalg.qr(rng.standard_normal((len(mean), count + _SPARE_VECTORS))).Q
    vectors = start.T.astype(np.float32, "C")
    variances = (start * covariance_times(start)).sum(axis=0).astype(np.float32)
    for turn in range(passes):
        order = rng.permutation(len(rows))
        for span in chunks:
            seen = turn * len(rows) + span.start
            _oja(rows[order[span]] - centre, vectors, variances, seen, passes * len(rows))

    # One step of the power method clears out the noise of the last few samples.
    basis = np.linalg.qr(covariance_times(vectors.T.astype(float))).Q
    image = covariance_times(basis)
    values, turned = symmetric(basis.T @ image)
    values, turned = values[:count], turned[:, :count]
    residuals = np.linalg.norm(image @ turned - basis @ turned * values, axis=0)
    if (worst := np.max(residuals / np.maximum(values, 1e-4 * values[0]))) > _LOOSE_TOLERANCE:
        warn(
            f"the incremental solver did not converge in {passes} passes (residual up to "
            f"{worst:.0%} of its eigenvalue); allow more passes or choose another solver"
        )
    return Spectrum(values, basis @ turned)


@kernel
def _oja(samples: Floats, vectors: Floats, values: Floats, seen: int, total: int) -> None:
    """Oja's rule, u ← u + η y x and back to unit length, where y = u·x; then x ← x − y u.

    The rate η is inverse to the running variance of y, and falls to nothing by the last sample.
    """
    for n in range(len(samples)):
        x = samples[n]
        rate = min(0.02, 60 / (seen + n + 1)) * (1 - (seen + n) / total)
        for k in range(len(vectors)):
            u = vectors[k]
            y, length = np.float32(0), np.float32(0)
            for i in range(len(x)):
                y += u[i] * x[i]
                length += u[i] * u[i]
            shrink = np.float32(1 / np.sqrt(length))
            y *= shrink
            values[k] += 0.01 * (y * y - values[k])
            step = np.float32(rate * y / max(values[k], 1e-30))
            for i in range(len(x)):
                unit = u[i] * shrink
                x[i] -= y * unit
                moved = unit + step * x[i]
                # A constant pixel's entry decays, and subnormal numbers are many times slower.
                u[i] = moved if abs(moved) > np.float32(1e-15) else np.float32(0)


def fix_signs(vectors: Floats) -> Floats:
    """Make the first non-zero entry of each column positive; rounding noise counts as zero."""
    cleaned = np.where(np.abs(vectors) < 1e-10, 0, vectors)
    first = (cleaned != 0).argmax(axis=0)
    signed: Floats = cleaned * np.sign(cleaned[first, np.arange(cleaned.shape[1])])
    return signed
