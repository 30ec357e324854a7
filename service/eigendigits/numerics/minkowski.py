"""Exact nearest neighbours under the Minkowski distance ‖x‖ₚ = (Σ |xᵢ|ᵖ)^(1/p), 1 ≤ p ≤ ∞."""

import numpy as np

from eigendigits.arrays import Floats, Ints
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.search import keep_nearest
from eigendigits.numerics.simd import LANES, any_at_most, load, maximum, store, zeros


@inlined
def _distance(query: Floats, panel: Floats, lane: int, p: float) -> float:
    total = 0.0
    for i in range(len(query)):
        total += np.float64(abs(panel[i, lane] - query[i])) ** p
    return float(total ** (1 / p))


@kernel
def nearest(queries: Floats, panels: Floats, count: int, p: float) -> tuple[Ints, Floats]:
    """Return each query's nearest points and their distances, in order.

    `panels` is `to_panels(points, filler=nan)`. Powers are slow, so they are taken only where
    the bound ‖x‖ₚ ≥ max(‖x‖∞, ‖x‖₁ D^(1/p − 1)) leaves a chance. At p = 1 and ∞ it is exact.
    """
    depth = queries.shape[1]
    found = np.zeros((len(queries), count), np.int64)
    distances = np.full((len(queries), count), np.inf, np.float32)
    bounds = np.empty(LANES, np.float32)
    scale = np.float32(depth ** (1 / p - 1))
    for b in range(len(panels)):
        for q in range(len(queries)):
            total, largest = zeros(), zeros()
            for i in range(depth):
                gap = load(panels, (b, i, 0)) - queries[q, i]
                gap = maximum(gap, 0 - gap)
                total, largest = total + gap, maximum(largest, gap)
            bound = maximum(total * scale, largest)
            if not any_at_most(bound, distances[q, count - 1]):
                continue
            store(bounds, (0,), bound)
            for lane in range(LANES):
                if bounds[lane] <= distances[q, count - 1]:
                    if 1 < p < np.inf:
                        bounds[lane] = _distance(queries[q], panels[b], lane, p)
                    keep_nearest(found[q], distances[q], b * LANES + lane, bounds[lane])
    return found, distances
