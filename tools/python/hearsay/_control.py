"""Components that steer a run: which clients are asked, and when to stop."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay import _core
from hearsay._definitions import Definition, define
from hearsay._functions import Call, Decorator, Name, decorate


@dataclass(frozen=True)
class Choice:
    """The input of a client selection function."""

    t: int
    """The round number."""
    count: int
    """`clients_per_round`, or else the number of clients."""
    present: NDArray[np.int64]
    """The clients that are available now."""
    shares: NDArray[np.float64]
    """Every client's share."""
    answered: list[int]
    """The clients that replied in time in the previous round."""
    losses: dict[int, float]
    """Maps each client to its loss. Requires `@hearsay.selection(losses=True)`."""
    random: _core.Random
    """A `Random` stream."""
    state: dict[Any, Any]
    """A dict that persists between rounds and in checkpoints."""


def _select(function: Call, *fields: Any) -> list[int]:
    choice = Choice(*fields)
    choice.present.flags.writeable = choice.shares.flags.writeable = False
    result = function(choice)
    chosen = np.sort(np.array(list(result))) if np.iterable(result) else None
    if chosen is None or chosen.ndim != 1 or (chosen.size > 0 and chosen.dtype.kind not in "iu"):
        raise TypeError(f"a selection must return a list of client indices, but returned {result!r:.80}")
    if (repeated := chosen[1:][chosen[1:] == chosen[:-1]]).size > 0:
        raise ValueError(f"client {repeated[0]} is chosen twice: choose each once")
    is_present = np.searchsorted(choice.present, chosen, "right") > np.searchsorted(choice.present, chosen)
    if not is_present.all():
        raise ValueError(f"client {chosen[~is_present][0]} is unavailable: choose from `choice.present`")
    return [int(client) for client in chosen]


def selection(name: Name = None, *, losses: bool = False) -> Decorator:
    """Registers `f(choice)` for `algorithm.selection`. It receives a `Choice` and returns the round's clients.

    With `losses`, all available clients first report their loss at the server's model.
    """
    return decorate(name, "selection", ["choice"], _select, losses=losses)


def _watch(function: Call, point: dict[str, float]) -> bool:
    return bool(function(point))


def callback(name: Name = None) -> Decorator:
    """Registers `f(point)` for `record.callback`. It returns True to stop the run."""
    return decorate(name, "callback", ["point"], _watch)


def define_unnamed_callback(function: Callable[[dict[str, float]], object]) -> str:
    """For `run(callback=...)`. Its variables are not reset between runs, and no other call reuses these runs."""
    name = "given_to_run"

    def bind(_values: dict[str, Any]) -> Call:
        return lambda point: _watch(function, point)

    define(Definition("callback", name, "callback", function, [], [], bind, {"call": uuid.uuid4().hex}, home=None))
    return name
