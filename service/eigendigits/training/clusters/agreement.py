"""How well clusters agree with labels."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from eigendigits.arrays import Array, Ints


def agreement(members: Ints, labels: Array) -> dict[str, float]:
    """Return accuracy, normalised mutual information and the adjusted Rand index."""
    classes = np.unique(labels, return_inverse=True)[1]
    table = np.zeros((members.max() + 1, classes.max() + 1))
    np.add.at(table, (members, classes), 1)
    return {"accuracy": _accuracy(table), "nmi": _nmi(table), "ari": _ari(table)}


def _accuracy(table: Array) -> float:
    """Give each cluster a class of its own, so that the most images are right."""
    # To the solver, a zero would be a pair that may not be matched.
    clusters, classes = min_weight_full_bipartite_matching(csr_array(table + 1), maximize=True)
    return float(table[clusters, classes].sum() / table.sum())


def _nmi(table: Array) -> float:
    """Return I(U; V) over the mean of H(U) and H(V)."""

    def entropy(counts: Array) -> float:
        shares = counts[counts > 0] / table.sum()
        return float(-shares @ np.log(shares))

    apart = entropy(table.sum(axis=0)) + entropy(table.sum(axis=1))
    return 2 * (apart - entropy(table)) / apart if apart else 1.0


def _ari(table: Array) -> float:
    """Count the pairs of images that both put together, on a scale from chance, 0, to 1."""

    def pairs(counts: Array) -> float:
        return float(np.sum(counts * (counts - 1)) / 2)

    in_clusters, in_classes = pairs(table.sum(axis=1)), pairs(table.sum(axis=0))
    chance, best = in_clusters * in_classes / pairs(table.sum()), (in_clusters + in_classes) / 2
    return (pairs(table) - chance) / (best - chance) if best > chance else 1.0
