"""Spectral clustering of a dataset."""

from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse.csgraph import connected_components

from eigendigits.arrays import Bools, Floats, Ints, Pixels
from eigendigits.datasets import Dataset
from eigendigits.errors import BadValueError, warn
from eigendigits.model.recipe import Recipe
from eigendigits.numerics.graphs import Graph
from eigendigits.numerics.partition import partition, walk_shares
from eigendigits.numerics.products import unit_rows
from eigendigits.numerics.scatter import class_means
from eigendigits.numerics.search import SearchIndex
from eigendigits.numerics.spectral import laplacian, smallest_eigenpairs
from eigendigits.numerics.threads import one_blas_thread
from eigendigits.progress import stage
from eigendigits.steps import Pca
from eigendigits.training.clusters.agreement import agreement
from eigendigits.training.clusters.method import MOST_CLUSTERS, Method
from eigendigits.training.clusters.mixture import Parts, find_parts
from eigendigits.training.examples import gather_examples, sized
from eigendigits.training.fitting import fit_steps

DOUBTFUL_BELOW = 0.5

_COMPONENTS = 64
_SPARE_VECTORS = 4
_SMALLEST_PIECE = 0.05  # of an average cluster


class Clusters(NamedTuple):
    """Each array but `eigenvalues` has a row for each picture that is not blank."""

    dataset: Dataset
    images: Pixels
    points: Floats
    members: Ints
    """Clusters are numbered from 0, largest first."""
    shares: Floats
    """Where a short random walk from each image ends."""
    typicality: Floats
    eigenvalues: Floats
    parts: Parts

    @property
    def mixed(self) -> list[int]:
        """The clusters that look like two kinds of image."""
        return [int(cluster) for cluster in np.unique(self.members[self.parts.mixed])]

    def warning(self) -> str | None:
        if not (mixed := self.mixed):
            return None
        which = (
            f"Clusters {', '.join(map(str, mixed))} look"
            if mixed[1:]
            else f"Cluster {mixed[0]} looks"
        )
        more = min(self.shares.shape[1] + 2 * len(mixed) + 2, MOST_CLUSTERS)
        return (
            f"{which} mixed. If the page shows two classes in one, name its parts apart; "
            f"if it shows more, run again with --clusters {more}"
        )

    def summary(self) -> dict[str, Any]:
        labels = self.dataset.labels
        return {
            "data": self.dataset.origin,
            "total": len(self.members),
            "clusters": int(self.members.max()) + 1,
            "sizes": np.bincount(self.members).tolist(),
            "doubtful": int(doubtful(self.members, self.typicality).sum()),
            "mixed": self.mixed,
            "eigenvalues": self.eigenvalues.tolist(),
            **({} if labels is None else agreement(self.members, labels)),
        }


def find_clusters(
    dataset: Dataset, recipe: Recipe, method: Method, seed: int = 0, skip_unreadable: bool = False
) -> Clusters:
    """Group the pictures by likeness. Their labels, if they have any, play no part."""
    _check_enough(method, len(dataset), "images")
    nameless = replace(dataset, labels=np.full(len(dataset), ""))
    examples = gather_examples(
        sized(recipe.image, dataset), [nameless], skip_unreadable=skip_unreadable
    )
    if len(examples.rows) < len(dataset):
        dataset = dataset.take(np.searchsorted(dataset.rows, examples.rows))
    originals, copy_of = _distinct(examples.images)
    _check_enough(method, len(originals), "different images")

    rng = np.random.default_rng(seed)
    with one_blas_thread():
        with stage("Finding features"):
            points = _points(recipe, examples.images[originals], rng)
        with stage("Joining neighbours"):
            graph = method.join(points)
        members, shares, eigenvalues = _divide(points, graph, method, rng)
        parts = find_parts(points, graph, members, rng)

    means = unit_rows(class_means(points, members))
    likeness = (1 + np.einsum("ij,ij->i", points, means[members])) / 2
    typicality = (shares[np.arange(len(members)), members] * likeness).round(4)
    order = np.argsort(-np.bincount(members[copy_of]), kind="stable")
    clusters = Clusters(
        dataset,
        examples.images,
        points[copy_of],
        np.argsort(order)[members[copy_of]],
        shares[copy_of][:, order],
        typicality[copy_of],
        eigenvalues,
        Parts._make(column[copy_of] for column in parts),
    )
    if warning := clusters.warning():
        warn(warning)
    return clusters


def doubtful(members: Ints, typicality: Floats) -> Bools:
    """Say which images are too unsure to learn from: never the better half of a cluster."""
    unsure = typicality < DOUBTFUL_BELOW
    for cluster in np.unique(members):
        own = members == cluster
        unsure[own] &= typicality[own] < np.median(typicality[own])
    return unsure


def _check_enough(method: Method, count: int, what: str) -> None:
    if method.clusters > count:
        raise BadValueError(
            f"cannot make {method.clusters} clusters of {count} {what}; "
            "ask for fewer clusters, or give more images"
        )


def _distinct(images: Pixels) -> tuple[Ints, Ints]:
    """Return the rows of the different images, and each image's place among those.

    Copies would be each other's neighbours, and cut themselves off from the graph.
    """
    first: dict[bytes, int] = {}
    rows = [first.setdefault(image.tobytes(), row) for row, image in enumerate(images)]
    if copies := len(images) - len(first):
        warn(f"{copies:,} images are duplicates of others, and go to the same clusters as those")
    return np.unique(rows, return_inverse=True)


def _points(recipe: Recipe, images: Pixels, rng: Generator) -> Floats:
    """Return unit rows of leading components, each divided by the root of its deviation.

    That is half-way to whitening: without it, the first few would decide who is a neighbour.
    """
    # The recipe's own reduction is made for its classifier, and may need labels.
    steps = takewhile(lambda step: not (step.learns and step.gives_vectors), recipe.steps)
    no_labels = np.zeros(len(images), int)
    (*_, space), weights = fit_steps([*steps, Pca(components=_COMPONENTS)], images, no_labels, rng)
    assert isinstance(space, Pca)
    return unit_rows(weights / space.eigenvalues.astype(np.float32) ** 0.25)


def _divide(
    points: Floats, graph: Graph, method: Method, rng: Generator
) -> tuple[Ints, Floats, Floats]:
    """Return each point's cluster and shares, and the Laplacian's eigenvalues."""
    joined = _main_components(graph, method.clusters)
    graph = graph[joined][:, joined]
    with stage("Solving the Laplacian"):
        operator = laplacian(graph, method.laplacian == "normalized")
        wanted = method.clusters + _SPARE_VECTORS
        eigenvalues, vectors = smallest_eigenpairs(operator, wanted, method.solver, rng)
        found = partition(points[joined], graph, vectors, method.clusters, rng)

    members, shares = np.empty(len(points), int), np.zeros((len(points), found.max() + 1))
    members[joined], shares[joined] = found, walk_shares(graph, found)
    if len(strays := np.delete(np.arange(len(points)), joined)):
        members[strays] = found[SearchIndex(points[joined]).nearest(points[strays], 1)[0][:, 0]]
    return members, shares, eigenvalues


def _main_components(graph: Graph, clusters: int) -> Ints:
    """Return the points of the larger connected components; any component would take a cluster."""
    count, pieces = connected_components(graph, directed=False)
    sizes = np.bincount(pieces)
    largest = np.argsort(-sizes, kind="stable")[:clusters]
    sizeable = largest[sizes[largest] > max(1, _SMALLEST_PIECE * len(pieces) / clusters)]
    kept = np.isin(pieces, sizeable if sizes[sizeable].sum() >= clusters else largest)
    if not kept.all():
        warn(
            f"the graph is disconnected: {np.sum(~kept):,} images, {np.sum(sizes == 1):,} of them "
            "isolated, lie outside its main pieces and go to the nearest cluster with "
            "typicality 0; more neighbors or a longer reach would join them"
        )
    elif count > 1:
        warn(f"the graph is disconnected, in {count} pieces; each has clusters of its own")
    return np.flatnonzero(kept)
