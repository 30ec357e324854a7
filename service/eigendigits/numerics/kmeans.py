"""k-means: Lloyd's rounds from greedy k-means++ seeds."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Floats, Ints
from eigendigits.numerics.kernels import kernel
from eigendigits.numerics.products import squared_distances, squared_norms
from eigendigits.numerics.simd import to_panels
from eigendigits.numerics.threads import map_threads

_SEEDING_SAMPLE = 40  # points a centre; seeds drawn from more are no better


class Clustering(NamedTuple):
    centres: Floats
    members: Ints
    """The centre of each point."""
    inertia: float
    """The sum of squared distances from points to their centres."""


def kmeans(points: Floats, count: int, rng: Generator, rounds: int = 25) -> Clustering:
    """Find `count` centres, or fewer where there are not that many distinct points."""
    points = np.ascontiguousarray(points, np.float32)
    centres = _seeds(points[rng.permutation(len(points))[: count * _SEEDING_SAMPLE]], count, rng)
    members = np.full(len(points), -1)
    for _ in range(rounds):
        before = members
        members, sums, inertia = _assign(points, to_panels(centres), squared_norms(centres))
        sizes = np.bincount(members, minlength=len(centres))
        centres = (sums[sizes > 0] / sizes[sizes > 0, None]).astype(np.float32)
        members = (np.cumsum(sizes > 0) - 1)[members]
        if np.array_equal(members, before):
            break
    return Clustering(centres, members, inertia)


def kmeans_by_class(
    points: Floats, labels: Ints, count: int, rng: Generator
) -> tuple[Floats, Ints, Ints]:
    """Cluster each class apart. Return all centres, their classes, and each point's centre."""
    classes = np.unique(labels)
    jobs = list(zip(classes, rng.spawn(len(classes)), strict=True))
    found = list(map_threads(lambda job: kmeans(points[labels == job[0]], count, job[1]), jobs))
    sizes = np.array([len(clustering.centres) for clustering in found])
    members = np.empty(len(points), np.int64)
    for label, clustering, offset in zip(classes, found, np.cumsum(sizes) - sizes, strict=True):
        members[labels == label] = clustering.members + offset
    return np.concatenate([c.centres for c in found]), np.repeat(classes, sizes), members


def _seeds(points: Floats, count: int, rng: Generator) -> Floats:
    """Draw a few points with probability ∝ distance² to the seeds; keep the best; repeat."""
    panels, norms = to_panels(points), squared_norms(points)
    seeds: list[int] = []
    gaps = np.full(len(points), np.inf)
    drawn = np.zeros(1, np.int64)
    while True:
        trials = np.minimum(gaps, squared_distances(points[drawn], panels, norms)[:, : len(points)])
        best = trials.sum(axis=1).argmin()
        seeds.append(drawn[best])
        gaps = trials[best]
        if len(seeds) == min(count, len(points)) or not gaps.any():
            return points[seeds]
        drawn = rng.choice(len(points), 4, p=gaps / gaps.sum())


@kernel
def _assign(points: Floats, panels: Floats, norms: Floats) -> tuple[Ints, Floats, float]:
    """Return each point's nearest centre, the sum of each centre's points, and the inertia."""
    members = np.empty(len(points), np.int64)
    sums = np.zeros((len(norms), points.shape[1]))
    inertia = 0.0
    for start in range(0, len(points), 64):
        chunk = points[start : start + 64]
        distances = squared_distances(chunk, panels, norms)
        for n in range(len(chunk)):
            best, least = 0, distances[n, 0]
            for c in range(len(norms)):
                if distances[n, c] < least:
                    best, least = c, distances[n, c]
            members[start + n] = best
            inertia += least
            for i in range(points.shape[1]):
                sums[best, i] += chunk[n, i]
    return members, sums, inertia
