"""Finds pictures that are copies of each other, even when they were saved anew."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from eigendigits.arrays import Floats, Ints, Pixels, as_rows
from eigendigits.intake.morphology import blur
from eigendigits.numerics.eigen import covariance_matrix, symmetric
from eigendigits.numerics.products import squared_norms, unit_rows
from eigendigits.numerics.threads import map_rows

# Saving a picture as a JPEG mostly moves it by less; two of MNIST's plainest ones lie 0.05 apart.
_SAME_WITHIN = 0.035
_COMPONENTS, _CANDIDATES, _LONGEST_SIDE = 16, 4, 32


def originals(images: Pixels) -> Ints:
    """Return for each image the first of those that it is a copy of, or else its own row."""
    seen: dict[bytes, int] = {}
    firsts = [seen.setdefault(image.tobytes(), row) for row, image in enumerate(images)]
    distinct, copy_of = np.unique(firsts, return_inverse=True)
    pairs = _near_pairs(map_rows(lambda rows: _appearance(images[rows]), distinct))
    links = coo_array((np.ones(len(pairs[0])), pairs), shape=(len(distinct), len(distinct)))
    groups = connected_components(links, directed=False)[1]
    found: Ints = distinct[np.unique(groups, return_index=True)[1]][groups][copy_of]
    return found


def _appearance(images: Pixels) -> Floats:
    """Return small blurred images as unit rows, the same whatever their brightness and contrast."""
    step = -(-max(images.shape[1:]) // _LONGEST_SIDE)
    rows = as_rows(np.array([blur(image, step)[::step, ::step] for image in images.astype("f")]))
    return unit_rows(rows - rows.mean(axis=1, keepdims=True))


def _near_pairs(points: Floats) -> tuple[Ints, Ints]:
    """Search among the leading components, where no distance is longer, and then check in full."""
    sample = points[:: len(points) // 2000 + 1]
    axes = symmetric(covariance_matrix(sample, sample.mean(axis=0, dtype=float))).vectors
    weights = points @ axes[:, :_COMPONENTS].astype(np.float32)
    _, near = KDTree(weights).query(weights, _CANDIDATES, distance_upper_bound=_SAME_WITHIN)
    rows, places = np.nonzero((near < len(points)) & (near != np.arange(len(points))[:, None]))
    others = np.asarray(near)[rows, places]
    same = squared_norms(points[rows] - points[others]) < _SAME_WITHIN**2
    return rows[same], others[same]
