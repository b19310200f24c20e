"""Link activations and delay distributions that users write as one function."""

import numbers
import operator
from typing import Any

from hearsay._functions import Call, Decorator, Name, decorate

Edge = tuple[int, int]
_MAX_SECONDS = 1e9


def _read_edge(pair: Any) -> Edge:
    try:
        first, second = map(operator.index, pair)
    except (TypeError, ValueError):
        raise TypeError(f"an activation returns pairs of nodes, but gave {pair!r:.80}") from None
    if first not in range(2**32) or second not in range(2**32):
        raise ValueError(f"the topology has no edge ({first}, {second}): choose among `edges`")
    return first, second


def _activate(function: Call, t: int, edges: tuple[Edge, ...], random: object) -> list[Edge]:
    active = function(t, edges, random)
    if active is None:
        raise TypeError("an activation returns a list of edges, which may be empty, but gave None")
    return [_read_edge(pair) for pair in active]


def activation(name: Name = None) -> Decorator:
    """function(t, edges, random) returns or yields those of the topology's edges that are up in round t, from 1."""
    return decorate(name, "activation", ["t: int", "edges", "random"], _activate, reserved=["seed"])


def _draw_seconds(function: Call, random: object) -> float:
    seconds = function(random)
    if not isinstance(seconds, numbers.Real) or not 0 <= float(seconds) <= _MAX_SECONDS:
        raise ValueError(f"a distribution returns from 0 to {_MAX_SECONDS:g} seconds, but gave {seconds!r:.80}")
    return float(seconds)


def distribution(name: Name = None) -> Decorator:
    """function(random) returns a duration in seconds, such as a latency, a compute time or an absence."""
    return decorate(name, "distribution", ["random"], _draw_seconds)
