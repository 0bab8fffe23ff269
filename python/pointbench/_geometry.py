"""The fast parts on their own."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._convert import array, count, optional, positions


def neighbours(xyz: ArrayLike, k: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The indices of each point's `k` nearest points and their distances, both n × k. The point itself comes first."""
    return _native.neighbours(positions(xyz), count("k", k))


def features(xyz: ArrayLike, k_min: int = 10, k_max: int = 100) -> NDArray[np.float32]:
    """Linearity, planarity, scattering and verticality, as n × 4 values from 0 to 1.

    Each point uses the number of neighbours from `k_min` to `k_max` whose eigenvalues have the lowest entropy.
    """
    return _native.features(positions(xyz), count("k_min", k_min), count("k_max", k_max))


def ground_height(xyz: ArrayLike, cell: float = 0.5, slope: float = 0.3, step: float = 0.15) -> NDArray[np.float32]:
    """The height of each point above the ground, on hills too, for points in metres with z up.

    The ground is found among the lowest points of columns that are `cell` wide. It may rise by `slope` relative to the
    hills, and jump by `step`.
    """
    return _native.ground_height(positions(xyz), cell, slope, step)


class Graph:
    """An undirected graph, from m × 2 `edges`. The weights of repeated edges add up, and are 1 by default.

    The solvers are fastest where nodes with close numbers are close in the graph. `neighbour_graph` sees to that.
    """

    def __init__(self, nodes: int, edges: ArrayLike, weights: ArrayLike | None = None) -> None:
        edges = array("edges", edges, np.int64, ("m", 2))
        weights = optional("weights", weights, np.float32, (len(edges),))
        self._native = _native.Graph.of_edges(count("nodes", nodes), edges, weights)

    def __len__(self) -> int:
        """The number of nodes."""
        return self._native.node_count()

    def edges(self) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """Each edge once, as m × 2 nodes, and the m weights."""
        return self._native.edges()


def neighbour_graph(xyz: ArrayLike, k: int = 10) -> Graph:
    """Joins two points, with weight 1, if either is among the other's `k` nearest."""
    graph = Graph.__new__(Graph)
    graph._native = _native.Graph.of_neighbours(positions(xyz), count("k", k))
    return graph


def _solver(graph: Graph) -> _native.Graph:
    if not isinstance(graph, Graph):
        raise TypeError(f"graph must come from pointbench.neighbour_graph or pointbench.Graph, and is {type(graph).__name__}")
    return graph._native


def cut_pursuit(graph: Graph, values: ArrayLike, strength: float = 0.1) -> NDArray[np.uint32]:
    """The segment of each node, by l0 cut pursuit on n × d `values`. Segments are connected, and numbered from 0.

    It lowers Σ ‖value − mean of its segment‖² + strength × Σ weight(edges between segments).
    """
    return _solver(graph).cut_pursuit(array("values", values, np.float32, (len(graph), "d")), strength)


def alpha_expansion(graph: Graph, costs: ArrayLike, strength: float = 1.0, cycles: int = 5) -> NDArray[np.uint8]:
    """The class of each node, from n × classes `costs`, in up to `cycles` rounds over the classes.

    It lowers Σ cost(node, its class) + strength × Σ weight(edges between classes).
    """
    solver = _solver(graph)
    return solver.alpha_expansion(array("costs", costs, np.float32, (len(graph), "classes")), strength, count("cycles", cycles))
