"""Matrix products whose every row comes out the same, to the bit, alone or in a batch.

BLAS sums a lone row in another order than a batch, which would let an answer depend on its company.
"""

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.numerics.kernels import kernel
from eigendigits.numerics.lanes import LANES, load, store, zeros


@kernel
def multiply(rows: Floats, panels: Floats) -> Floats:
    """Return X Aᵀ for `panels = to_panels(A)`, padded on the right to whole lanes."""
    count, depth = len(rows), panels.shape[1]
    product = np.empty((count, len(panels) * LANES), np.float32)
    grouped = count - count % 4
    for p in range(len(panels)):
        # Four rows share each load of the panel.
        for n in range(0, grouped, 4):
            a, b, c, d = zeros(), zeros(), zeros(), zeros()
            first, second, third, fourth = rows[n], rows[n + 1], rows[n + 2], rows[n + 3]
            for i in range(depth):
                column = load(panels, (p, i, 0))
                a += column * first[i]
                b += column * second[i]
                c += column * third[i]
                d += column * fourth[i]
            store(product, (n, p * LANES), a)
            store(product, (n + 1, p * LANES), b)
            store(product, (n + 2, p * LANES), c)
            store(product, (n + 3, p * LANES), d)
        for n in range(grouped, count):
            a = zeros()
            for i in range(depth):
                a += load(panels, (p, i, 0)) * rows[n, i]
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
