"""Fits a smooth field of shifts to those that were measured here and there on a bent page."""

from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.reading.forms.warp import NODE_SPACING

_NEAR = 45  # pixels within which samples count alike
_TOLERANCES = 3, 1  # pixels from the fit to its neighbours, in each round of weighting
_STIFFNESS = 1e-3, 3e-3  # priors against a shift, and against a change of it


class Samples(NamedTuple):
    points: Floats
    shifts: Floats
    certainty: Floats
    """(n, 2, 2), of trace 1. A piece of a rule tells nothing of a shift along it."""
    weights: Floats

    def at_nodes(self, shape: tuple[int, ...], pixel: float) -> Floats:
        """Return the shifts for the warp of a picture of this height and width.

        Samples lose weight that their neighbours deny. `pixel` is that at which they were measured.
        """
        weights = self.weights
        for tolerance in _TOLERANCES:
            misses = self._fitted(weights, self.points, leave_out=True) - self.shifts
            squares = np.einsum("na,nab,nb->n", misses, self.certainty, misses).clip(0)
            weights = self.weights / (1 + squares / (tolerance * pixel) ** 2) ** 2
        nodes = np.moveaxis(np.indices([side // NODE_SPACING + 2 for side in shape], float), 0, -1)
        at = NODE_SPACING * nodes[..., ::-1].reshape(-1, 2)
        return self._fitted(weights, at).reshape(nodes.shape).astype(np.float32)

    def _fitted(self, weights: Floats, at: Floats, leave_out: bool = False) -> Floats:
        """Fit an affine map round each point, to the samples near it (moving least squares)."""
        offsets = (self.points.T - at[..., None]).astype(np.float32) / _NEAR
        nearness = weights.astype(np.float32) / (1 + np.square(offsets).sum(axis=1)) ** 2
        if leave_out:
            np.fill_diagonal(nearness, 0)
        nearness /= nearness.sum(axis=1, keepdims=True) + 1e-12
        basis = np.concatenate([np.ones_like(nearness)[:, None], offsets], axis=1)
        weighted = nearness[:, None] * basis
        tensors = self.certainty.reshape(-1, 4).astype(np.float32)
        products = (weighted[:, :, None] * basis[:, None]).reshape(len(at), 9, -1) @ tensors
        normal = products.reshape(-1, 3, 3, 2, 2).swapaxes(2, 3).reshape(-1, 6, 6)
        pulls = weighted @ np.einsum("nab,nb->na", self.certainty, self.shifts).astype(np.float32)
        prior = np.diag(np.repeat(_STIFFNESS, (2, 4)))
        return np.linalg.solve(normal + prior, pulls.reshape(-1, 6, 1))[:, :2, 0]
