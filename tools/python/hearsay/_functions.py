"""Components that users write as one function. A wrapper validates each result before the simulator uses it."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from hearsay._definitions import Definition, Function, define
from hearsay._graphs import Edges, read_graph
from hearsay._nodes import Vector
from hearsay._problems import Moment
from hearsay._row_check import SpotCheck, explaining_difference, require_close

Call = Callable[..., Any]
Name = str | Call | None  # a decorator is used with a name, with its options alone, or bare
_Target = TypeVar("_Target", bound=Call)


class Decorator(Protocol):
    """The second overload covers use without parentheses, which returns the user's function itself."""

    @overload
    def __call__(self, target: _Target, /) -> _Target: ...
    @overload
    def __call__(self, *arguments: Any, **named: Any) -> Any: ...


def decorate(
    name: Name,
    kind: str,
    inputs: Sequence[str],
    check: Call | type,
    *,
    form: str = "",
    reserved: Collection[str] = (),
    caveat: str = "",
    **options: Any,
) -> Decorator:
    """The simulator calls check(function, *inputs), where the function has been given its parameters.

    If `check` is a class, each run has an object of it.
    """

    def register(target: Call) -> Call:
        function = Function(target, inputs, reserved)
        own_name = name if isinstance(name, str) else function.name
        if kind == "metric":
            _require_metric(own_name, function)

        def bind(values: dict[str, Any]) -> Call:
            return partial(check() if isinstance(check, type) else check, function.bind(values))

        parameters, members = function.parameters, function.members
        own_caveat = caveat.format(own_name)
        define(Definition(kind, own_name, form or kind, target, parameters, members, bind, options, own_caveat))
        return target

    return cast(Decorator, register(name) if callable(name) else register)


def as_pair(result: Any, expected: str) -> tuple[Any, Any]:
    if not isinstance(result, tuple) or len(result) != 2:
        raise TypeError(f"the function must return the pair {expected}, but returned a {type(result).__name__}")
    return result


def aggregator(name: Name = None) -> Decorator:
    """Registers `f(vectors, weights)` for `algorithm.aggregator`. It combines the rows into one vector.

    The rows are a server's replies, or a peer's own vector followed by the received ones. `fedavg`, `diffusion` and
    your algorithms can use it.
    """
    return decorate(name, "aggregator", ["vectors", "weights"], lambda function, *inputs: function(*inputs))


def _require_metric(name: str, function: Function) -> None:
    if not name.isidentifier() or name in ("run", "variant", "seed", "round", "status", "remarks", "ok"):
        raise ValueError(f'"{name}" cannot be a column name: rename the metric, using only letters, digits and _')
    for parameter in function.parameters:
        if not parameter.default:
            raise TypeError(
                f"{function.name}: give `{parameter.name}` a default, because plots refer to a metric by name only"
            )


def _measure(function: Call, *fields: Any) -> float:
    value = function(Moment(*fields))
    if value is None or np.ndim(value) != 0:
        raise TypeError(f"a metric must return one number, but returned {value!r:.80}")
    return float(value)


def metric(name: Name = None, *, states: bool = False) -> Decorator:
    """Registers `f(moment)` as a metric. It receives a `Moment` and returns a number.

    With `states`, it can also read every node's model.
    """
    return decorate(name, "metric", ["moment"], _measure, states=states)


def _erase(function: Call, random: object, state: int) -> tuple[bool, int]:
    result = function(random, state)
    is_lost, state = as_pair(result, "(is lost, next state)") if isinstance(result, tuple) else (result, state)
    if not isinstance(is_lost, bool | np.bool_):
        raise TypeError(f"an erasure model must return True or False, but returned {is_lost!r:.80}")
    if state not in range(256):
        raise ValueError(f"a link's state must be an integer from 0 to 255, but is {state!r:.80}")
    return bool(is_lost), int(state)


def erasure(name: Name = None) -> Decorator:
    """Registers `f(random, state)` for `network.link.erasure`. It returns whether the message is lost.

    It may instead return (is lost, next state). A link's state is an integer from 0 to 255, initially 0.
    """
    return decorate(name, "erasure", ["random", "state: int"], _erase)


def _build_graph(function: Call, random: object) -> Edges:
    edges = read_graph(function(random))
    if edges.nodes == 0:
        raise ValueError("the graph has no nodes")
    return edges


def topology(name: Name = None) -> Decorator:
    """Registers `f(random)` for `network.topology`. It returns a NetworkX graph or an adjacency matrix.

    The matrix entry `[i][j]` is a link from i to j.
    """
    return decorate(name, "topology", ["random"], _build_graph, reserved=["seed"])


def _call_weights(function: Call, hears: Vector, shares: Vector) -> Vector:
    may_weigh = hears | np.eye(len(hears), dtype=bool)
    matrix = np.asarray(function(hears, shares), dtype=float)
    if matrix.shape != hears.shape:
        raise ValueError(f"W must have the shape {hears.shape}, but has {matrix.shape}")
    for is_wrong, complaint in (
        (~np.isfinite(matrix) | (matrix < -1e-12), "is negative or not finite"),
        (~may_weigh & (matrix != 0), "is not 0, but node {0} does not receive from node {1} in this round"),
    ):
        if is_wrong.any():
            raise ValueError(("W[{0}][{1}] " + complaint).format(*np.argwhere(is_wrong)[0]))
    if not any(np.allclose(matrix.sum(axis), 1, rtol=0, atol=1e-6) for axis in (0, 1)):
        raise ValueError("neither the rows nor the columns of W sum to 1: normalize them")
    return matrix.clip(min=0)


def weights(name: Name = None) -> Decorator:
    """Registers `f(hears, shares)` for `network.weights`. It returns the mixing matrix W for a round's graph.

    `hears[i][j]` is true if j sends to i. W must be nonnegative, and zero outside these links and the diagonal. Its
    rows or columns must sum to 1. Time and memory are quadratic in the number of nodes.
    """
    return decorate(name, "weights", ["hears", "shares"], _call_weights)


def _call_partition(function: Call, labels: Vector, nodes: int, random: object) -> list[list[int]]:
    shards = [np.asarray(shard) for shard in function(labels, nodes, random)]
    if len(shards) != nodes:
        raise ValueError(f"a partition must return one list of rows for each of the {nodes} nodes, not {len(shards)}")
    for node, shard in enumerate(shards):
        if shard.size == 0:
            raise ValueError(f"node {node} has no rows: every node needs at least one")
        if shard.ndim != 1 or shard.dtype.kind not in "iu" or shard.min() < 0 or shard.max() >= len(labels):
            raise ValueError(f"the rows of node {node} must be a list of integers from 0 to {len(labels) - 1}")
        if len(np.unique(shard)) < len(shard):
            raise ValueError(f"node {node} has a row twice: list each of its rows once")
    uses = np.bincount(np.concatenate(shards).astype(int), minlength=len(labels))
    if (unused := np.flatnonzero(uses == 0)).size > 0:
        raise ValueError(f"row {unused[0]} is assigned to no node: assign every row")
    return [shard.tolist() for shard in shards]


def partition(name: Name = None) -> Decorator:
    """Registers `f(labels, nodes, random)` for `problem.partition`. It returns each node's row indices.

    `labels` are as in the file, with text replaced by its sorted rank. Every row must be assigned to at least one
    node, and every node needs at least one row.
    """
    return decorate(name, "partition", ["labels", "nodes: int", "random"], _call_partition, reserved=["seed"])


def _call_objective(function: Call, *inputs: Any) -> tuple[Any, Any]:
    return as_pair(function(*inputs), "(loss, gradient)")


class _RowWiseObjective:
    def __init__(self) -> None:
        self._spot_check = SpotCheck()

    def __call__(self, function: Call, x: Vector, nodes: Vector, seeds: Vector | None) -> tuple[Any, Any]:
        is_checked = len(nodes) > 1 and self._spot_check.is_due("all data" if seeds is None else "batches")
        alone = [None if given is None else given[-1:].copy() for given in (x, nodes, seeds)] if is_checked else []
        losses, gradients = _call_objective(function, x, nodes, seeds)
        if np.shape(gradients) != x.shape or np.size(losses) != len(x):
            raise ValueError(
                f"expected {len(x)} losses and gradients of the shape {x.shape}, "
                f"but found the shapes {np.shape(losses)} and {np.shape(gradients)}"
            )
        if is_checked:
            together = np.ravel(losses)[-1:], np.array(gradients[-1:])
            with explaining_difference("objective", nodes[-1]):
                separately = _call_objective(function, *alone)
                for what, first, second in zip(("loss", "gradient"), together, separately, strict=True):
                    require_close(first, second, f"its {what}")
        return losses, gradients


def objective(
    name: str, start: ArrayLike, accuracy: Callable[[Vector], float] | None = None, *, row_wise: bool = False
) -> Decorator:
    """Registers `f(x, node, seed)` as a `problem`. It returns the node's loss and gradient.

    `seed` selects the batch, or is None for all of the node's data. `start` is the initial x, and `accuracy(x)`
    computes that metric. With `row_wise`, every input and output has one row per node in the call.
    """
    first = np.ravel(start).astype(float)
    if first.size == 0:
        raise ValueError("start must have at least one value")
    inputs = ["x: any", "node: any", "seed: any"]
    check: Call | type = _RowWiseObjective if row_wise else _call_objective
    reserved = ["shares", "start", "optimum", "regularizer", "simulated_dimension"]
    options: dict[str, Any] = {"start": first, "accuracy": accuracy, "row_wise": row_wise}
    options["tensors"] = [("x", np.shape(start))]
    return decorate(name, "problem", inputs, check, form="objective", reserved=reserved, **options)
