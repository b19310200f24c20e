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
    """What a server knows when it chooses the clients of a round."""

    t: int
    count: int  # clients_per_round, or else all
    present: NDArray[np.int64]
    shares: NDArray[np.float64]  # of all clients
    answered: list[int]  # in the previous round
    losses: dict[int, float]  # by client, if the selection asks for them
    random: _core.Random
    state: dict[Any, Any]  # kept from round to round


def _select(function: Call, *fields: Any) -> list[int]:
    choice = Choice(*fields)
    choice.present.flags.writeable = choice.shares.flags.writeable = False
    result = function(choice)
    chosen = np.sort(np.array(list(result))) if np.iterable(result) else None
    if chosen is None or chosen.ndim != 1 or (chosen.size > 0 and chosen.dtype.kind not in "iu"):
        raise TypeError(f"a selection must return a list of clients' numbers, but gave {result!r:.80}")
    if (repeated := chosen[1:][chosen[1:] == chosen[:-1]]).size > 0:
        raise ValueError(f"client {repeated[0]} is chosen twice: choose each once")
    is_present = np.searchsorted(choice.present, chosen, "right") > np.searchsorted(choice.present, chosen)
    if not is_present.all():
        raise ValueError(f"client {chosen[~is_present][0]} is not there now: choose among `present`")
    return [int(client) for client in chosen]


def selection(name: Name = None, *, losses: bool = False) -> Decorator:
    """function(choice) returns the clients of a round. With `losses`, all present clients first report their loss."""
    return decorate(name, "selection", ["choice"], _select, losses=losses)


def _watch(function: Call, point: dict[str, float]) -> bool:
    return bool(function(point))


def callback(name: Name = None) -> Decorator:
    """function(point) is given each recorded point as a dict, and returns True to stop the run."""
    return decorate(name, "callback", ["point"], _watch)


def define_unnamed_callback(function: Callable[[dict[str, float]], object]) -> str:
    """For `run(callback=...)`. Its variables are not reset between runs, and no other call reuses these runs."""
    name = "given_to_run"

    def bind(_values: dict[str, Any]) -> Call:
        return lambda point: _watch(function, point)

    define(Definition("callback", name, "callback", function, [], [], bind, {"call": uuid.uuid4().hex}, home=None))
    return name
