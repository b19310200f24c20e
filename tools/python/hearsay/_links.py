"""Parts of a network that users write as one function: activations, delays, motions and access rules."""

import numbers
import operator
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from hearsay._functions import Call, Decorator, Name, decorate

Edge = tuple[int, int]
Waypoint = tuple[float, float, float]
_MAX_SECONDS = 1e9
_MAX_METRES = 1e15
_MAX_WAIT = 10**9


def _read_edge(pair: Any) -> Edge:
    try:
        first, second = map(operator.index, pair)
    except (TypeError, ValueError):
        raise TypeError(f"an activation must return pairs of nodes, but returned {pair!r:.80}") from None
    if first not in range(2**32) or second not in range(2**32):
        raise ValueError(f"the topology has no edge ({first}, {second}): choose from `edges`")
    return first, second


def _activate(function: Call, t: int, edges: tuple[Edge, ...], random: object) -> list[Edge]:
    active = function(t, edges, random)
    if active is None:
        raise TypeError("an activation must return a list of edges, which may be empty, but returned None")
    return [_read_edge(pair) for pair in active]


def activation(name: Name = None) -> Decorator:
    """Registers `f(t, edges, random)` for `network.activation`.

    It returns those of the topology's `edges` that are active in round t. Rounds are numbered from 1.
    """
    return decorate(name, "activation", ["t: int", "edges", "random"], _activate, reserved=["seed"])


def _draw_seconds(function: Call, random: object) -> float:
    seconds = function(random)
    if not isinstance(seconds, numbers.Real) or not 0 <= float(seconds) <= _MAX_SECONDS:
        raise ValueError(f"a distribution must return 0 to {_MAX_SECONDS:g} seconds, but returned {seconds!r:.80}")
    return float(seconds)


def distribution(name: Name = None) -> Decorator:
    """Registers `f(random)` as a random duration, such as a latency, a compute time or an absence.

    It returns seconds. A scenario refers to it as `{"type": NAME}`.
    """
    return decorate(name, "distribution", ["random"], _draw_seconds)


def _check_waypoints(waypoints: Iterable[Any]) -> Iterator[Waypoint]:
    previous: Waypoint | None = None
    for given in waypoints:
        try:
            seconds, x, y = map(float, given)
        except (TypeError, ValueError):
            raise TypeError(f"a waypoint must be (seconds, x, y), but is {given!r:.80}") from None
        if not (0 <= seconds <= 4 * _MAX_SECONDS and abs(x) <= _MAX_METRES and abs(y) <= _MAX_METRES):
            raise ValueError(f"the waypoint {given!r:.80} has a negative time, or a value that is too large or NaN")
        if previous is not None and seconds <= previous[0] and (seconds, x, y) != previous:
            raise ValueError(f"each waypoint must be later than the one before, but {given!r:.80} follows {previous}")
        previous = seconds, x, y
        yield previous


def _start_track(
    function: Call, node: int, random: object
) -> tuple[list[Waypoint], Callable[[], list[Waypoint]] | None]:
    """Returns the first waypoints, and for a generator a function that reads the next."""
    given = function(node, random)
    if not isinstance(given, Iterable):
        raise TypeError(f"a motion must return or yield waypoints (seconds, x, y), but returned {given!r:.80}")
    waypoints = _check_waypoints(given)
    may_be_endless = isinstance(given, Iterator)
    first = list(islice(waypoints, 1 if may_be_endless else None))
    if not first:
        raise ValueError("the motion has no waypoint for this node: return at least its initial position")
    return first, (lambda: list(islice(waypoints, 1))) if may_be_endless else None


def motion(name: Name = None) -> Decorator:
    """Registers `f(node, random)` for `network.topology.motion` of `moving`. It returns waypoints (seconds, x, y).

    It may return a list, or be a generator, which may be infinite.
    """
    return decorate(name, "motion", ["node: int", "random"], _start_track, reserved=["seed"])


class Sensing(NamedTuple):
    """The input of an access rule. The flags describe the previous slot."""

    node: int
    """The node that has a message."""
    slot: int
    """The slot that is starting."""
    was_busy: bool
    """Whether a node in range transmitted."""
    has_sent: bool
    """Whether this node transmitted."""
    has_collided: bool
    """Whether this node transmitted, and an addressee lost the slot to another transmitter."""
    has_finished: bool
    """Whether this node transmitted the end of its message."""


def _ask_for_wait(function: Call, fields: tuple[Any, ...], random: object, states: dict[int, dict[Any, Any]]) -> int:
    sensing = Sensing(*fields)
    wait = function(sensing, random, states.setdefault(sensing.node, {}))
    if isinstance(wait, bool) or not isinstance(wait, numbers.Integral) or not 0 <= int(wait) <= _MAX_WAIT:
        raise ValueError(f"an access rule must return the slots to wait, or 0 to transmit now, not {wait!r:.80}")
    return int(wait)


def access(name: Name = None) -> Decorator:
    """Registers `f(sensing, random, state)` for `network.medium.access`. `sensing` is a `Sensing`.

    It returns the number of slots until its next call, or 0 to transmit now. The node's dict `state` persists between
    calls.
    """
    return decorate(name, "access", ["sensing", "random", "state"], _ask_for_wait)
