"""The choices of graph, Laplacian and solver."""

import math
from dataclasses import dataclass
from typing import Literal

from eigendigits.arrays import Floats
from eigendigits.errors import BadValueError, LimitError
from eigendigits.numerics import graphs
from eigendigits.numerics.spectral import Solver

MOST_CLUSTERS = 200
MOST_NEIGHBOURS = graphs.MOST_LINKS // 2

_LEAST_SIMILARITY = 0.001


@dataclass(frozen=True)
class Method:
    clusters: int = 10
    graph: Literal["neighbors", "epsilon", "gaussian"] = "neighbors"
    neighbors: int = 10
    """Also sets the reach of the other two graphs, where ε or σ does not."""
    epsilon: float | None = None
    sigma: float | None = None
    laplacian: Literal["normalized", "unnormalized"] = "normalized"
    solver: Solver = "lanczos"

    def __post_init__(self) -> None:
        if not 2 <= self.clusters <= MOST_CLUSTERS:
            raise BadValueError(f"clusters is {self.clusters}; expected 2 to {MOST_CLUSTERS}")
        if not 1 <= self.neighbors <= MOST_NEIGHBOURS:
            raise BadValueError(f"neighbors is {self.neighbors}; expected 1 to {MOST_NEIGHBOURS}")
        for name, value in {"epsilon": self.epsilon, "sigma": self.sigma}.items():
            if value is not None and not 0 < value < math.inf:
                raise BadValueError(f"{name} is {value}; expected a number above 0")
        if self.epsilon and self.graph == "neighbors":
            raise BadValueError("epsilon needs --graph epsilon or --graph gaussian")
        if self.sigma and self.graph != "gaussian":
            raise BadValueError("sigma needs --graph gaussian")
        if self.epsilon and self.graph == "gaussian" and self.epsilon >= 1:
            raise BadValueError(f"epsilon is {self.epsilon}; a similarity lies between 0 and 1")

    def join(self, points: Floats) -> graphs.Graph:
        """Build the graph."""
        if self.graph == "neighbors":
            return graphs.neighbour_graph(points, self.neighbors)
        # Few images are all among each other's neighbours, which would be a dense graph.
        radius = graphs.usual_radius(points, min(self.neighbors, len(points) // 2))
        epsilon = self.epsilon or (radius if self.graph == "epsilon" else _LEAST_SIMILARITY)
        try:
            if self.graph == "epsilon":
                return graphs.epsilon_graph(points, epsilon)
            sigma = radius / graphs.gaussian_reach(epsilon)
            return graphs.gaussian_graph(points, self.sigma or sigma, epsilon)
        except LimitError as error:
            if self.graph == "epsilon":
                raise LimitError(f"epsilon {epsilon:g} {error}; try {radius:.2g}") from None
            raise LimitError(
                f"epsilon {epsilon:g} with sigma {self.sigma or sigma:g} {error}; "
                f"try sigma {sigma:.2g}"
            ) from None
