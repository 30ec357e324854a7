"""Matrix products whose every row comes out the same, to the bit, alone or in a batch.

BLAS sums a lone row in another order than a batch, which would let an answer depend on its company.
"""

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.numerics.kernels import kernel
from eigendigits.numerics.lanes import HALF_LANES, LANES, load, load_half, store, zeros, zeros_half


@kernel
def multiply(rows: Floats, panels: Floats) -> Floats:
    """Return X Aᵀ for `panels = to_panels(A)`, padded on the right to whole lanes."""
    count, depth = len(rows), panels.shape[1]
    product = np.empty((count, len(panels) * LANES), np.float32)
    grouped = count - count % 4
    # Four rows share each load. Of half a panel, for their sums to fit in AVX2's registers.
    for j in range(0, product.shape[1], HALF_LANES):
        p, lane = j // LANES, j % LANES
        for n in range(0, grouped, 4):
            a, b, c, d = zeros_half(), zeros_half(), zeros_half(), zeros_half()
            for i in range(depth):
                column = load_half(panels, (p, i, lane))
                a += column * rows[np.uint64(n), i]
                b += column * rows[np.uint64(n + 1), i]
                c += column * rows[np.uint64(n + 2), i]
                d += column * rows[np.uint64(n + 3), i]
            store(product, (n, j), a)
            store(product, (n + 1, j), b)
            store(product, (n + 2, j), c)
            store(product, (n + 3, j), d)
    for p in range(len(panels)):
        for n in range(grouped, count):
            a = zeros()
            for i in range(depth):
                a += load(panels, (p, i, 0)) * rows[np.uint64(n), i]
            store(product, (n, p * LANES), a)
    return product


@kernel
def project(rows: Floats, mean: Floats, panels: Floats, width: int) -> tuple[Floats, Floats]:
    """Return the weights Ω = (X − Ψ) U, and the energy ‖X − Ψ‖² − ‖Ω‖² that they leave out."""
    centred = np.empty(rows.shape, np.float32)
    left_out = np.empty(len(rows), np.float32)
    for n in range(len(rows)):
        energy = np.float32(0)
        for i in range(len(mean)):
            centred[n, i] = rows[n, i] - mean[i]
            energy += centred[n, i] * centred[n, i]
        left_out[n] = energy

    product = multiply(centred, panels)
    weights = np.empty((len(rows), width), np.float32)
    for n in range(len(rows)):
        energy = np.float32(0)
        for k in range(width):
            weights[n, k] = product[n, k]
            energy += product[n, k] * product[n, k]
        left_out[n] = max(left_out[n] - energy, np.float32(0))
    return weights, left_out


@kernel
def squared_distances(rows: Floats, panels: Floats, norms: Floats) -> Floats:
    """Return ‖x − c‖² = ‖x‖² − 2 x·c + ‖c‖² to centres with these squared norms, padded."""
    distances = multiply(rows, panels)
    for n in range(len(rows)):
        norm = np.float32(0)
        for i in range(rows.shape[1]):
            norm += rows[n, i] * rows[n, i]
        for c in range(len(norms)):
            distances[n, c] = max(norm + norms[c] - np.float32(2) * distances[n, c], np.float32(0))
    return distances


def squared_norms(rows: Floats) -> Floats:
    """Return ‖x‖² for each row."""
    norms: Floats = np.einsum("ij,ij->i", rows, rows)
    return norms


def unit_rows(rows: Floats) -> Floats:
    """Scale each row to length one; a row of zeros stays as it is."""
    lengths = np.sqrt(squared_norms(rows))
    scaled: Floats = rows / np.where(lengths > 0, lengths, 1)[:, None]
    return scaled
