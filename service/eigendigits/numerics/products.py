"""Matrix products whose every row comes out the same, to the bit, alone or in a batch.

BLAS sums a lone row in another order than a batch, so its results depend on the batch.
"""

import operator

import numpy as np

from eigendigits.arrays import Array, Floats
from eigendigits.numerics.calls import Call
from eigendigits.numerics.kernels import jitable, kernel
from eigendigits.numerics.simd import HALF_LANES, LANES, load_half, store, zeros_half


@jitable
def multiply(rows: Floats, panels: Floats) -> Floats:
    """Return X Aᵀ for `panels = to_panels(A)`, padded on the right to whole lanes."""
    product = np.empty((len(rows), len(panels) * LANES), np.float32)
    _multiply(rows, panels, product)
    return product


def multiply_into(rows: Floats, panels: Floats, width: int, call: Call) -> Floats:
    """Return X Aᵀ for the `width` rows of A, padded with zeros to half lanes, through `call`."""
    product = np.empty((len(rows), -(-width // HALF_LANES) * HALF_LANES), np.float32)
    call(_multiply, rows, panels, product)
    return product


@kernel
def _multiply(rows: Floats, panels: Floats, product: Floats) -> None:
    count, depth, width = len(rows), panels.shape[1], product.shape[1]
    grouped = count - count % 6
    # Six rows share each load. Of half a panel, for their sums to fit in AVX2's registers.
    for j in range(0, width, HALF_LANES):
        p, lane = j // LANES, j % LANES
        for n in range(0, grouped, 6):
            a = b = c = d = e = f = zeros_half()
            for i in range(depth):
                column = load_half(panels, (p, i, lane))
                a += column * rows[np.uint64(n), i]
                b += column * rows[np.uint64(n + 1), i]
                c += column * rows[np.uint64(n + 2), i]
                d += column * rows[np.uint64(n + 3), i]
                e += column * rows[np.uint64(n + 4), i]
                f += column * rows[np.uint64(n + 5), i]
            store(product, (n, j), a)
            store(product, (n + 1, j), b)
            store(product, (n + 2, j), c)
            store(product, (n + 3, j), d)
            store(product, (n + 4, j), e)
            store(product, (n + 5, j), f)
    for j in range(0, width, LANES):
        p = j // LANES
        for n in range(grouped, count):
            a = b = zeros_half()
            for i in range(depth):
                a += load_half(panels, (p, i, 0)) * rows[np.uint64(n), i]
                b += load_half(panels, (p, i, HALF_LANES)) * rows[np.uint64(n), i]
            store(product, (n, j), a)
            if j + HALF_LANES < width:
                store(product, (n, j + HALF_LANES), b)


def project(
    rows: Array, mean: Floats, panels: Floats, width: int, call: Call = operator.call
) -> tuple[Floats, Floats]:
    """Return the weights Ω = (X − Ψ) U, and the energy ‖X − Ψ‖² − ‖Ω‖² that they leave out."""
    centred, left_out = np.empty(rows.shape, np.float32), np.empty(len(rows), np.float32)
    call(np.subtract, rows, mean[None], centred)
    weights = padded = multiply_into(centred, panels, width, call)
    if padded.shape[1] > width:
        weights = np.empty((len(rows), width), np.float32)
        call(np.copyto, weights, padded[:, :width])
    call(_energy_left_out, centred, weights, left_out)
    return weights, left_out


@kernel
def _energy_left_out(rows: Floats, weights: Floats, left_out: Floats) -> None:
    for n in range(rows.shape[0]):
        whole = kept = np.float32(0)
        for i in range(rows.shape[1]):
            whole += rows[n, i] * rows[n, i]
        for k in range(weights.shape[1]):
            kept += weights[n, k] * weights[n, k]
        left_out[n] = whole - kept if whole > kept else np.float32(0)


@jitable
def squared_distances(rows: Floats, panels: Floats, norms: Floats) -> Floats:
    """Return ‖x − c‖² = ‖x‖² − 2 x·c + ‖c‖² to centres with these squared norms, padded."""
    distances = multiply(rows, panels)
    _add_norms(rows, norms, distances)
    return distances


@kernel
def _add_norms(rows: Floats, norms: Floats, products: Floats) -> None:
    for n in range(rows.shape[0]):
        norm = np.float32(0)
        for i in range(rows.shape[1]):
            norm += rows[n, i] * rows[n, i]
        for c in range(len(norms)):
            distance = norm + norms[c] - np.float32(2) * products[n, c]
            products[n, c] = np.float32(0) if distance < 0 else distance


def squared_norms(rows: Floats) -> Floats:
    """Return ‖x‖² for each row."""
    norms: Floats = np.einsum("ij,ij->i", rows, rows)
    return norms


def unit_rows(rows: Floats) -> Floats:
    """Scale each row to length one; a row of zeros stays as it is."""
    lengths = np.sqrt(squared_norms(rows))
    scaled: Floats = rows / np.where(lengths > 0, lengths, 1)[:, None]
    return scaled
