"""Conversion of NetworkX graphs and adjacency matrices."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Edges(NamedTuple):
    nodes: int
    pairs: NDArray[Any]  # a row [from, to] for each edge
    directed: bool


def read_graph(graph: Any) -> Edges:
    """From a NetworkX graph or an adjacency matrix."""
    if hasattr(graph, "is_directed"):
        is_numbered = set(graph) == set(range(len(graph)))
        numbers = {node: number for number, node in enumerate(sorted(graph) if is_numbered else graph)}
        pairs = [[numbers[a], numbers[b]] for a, b in graph.edges() if a != b]
        return Edges(len(numbers), np.array(pairs, dtype=int).reshape(-1, 2), graph.is_directed())
    linked = np.asarray(graph) != 0
    if linked.ndim != 2 or linked.shape[0] != linked.shape[1]:
        raise ValueError(f"expected a NetworkX graph or a square adjacency matrix, found the shape {linked.shape}")
    np.fill_diagonal(linked, False)
    directed = not np.array_equal(linked, linked.T)
    return Edges(len(linked), np.argwhere(linked if directed else np.triu(linked)), directed)
