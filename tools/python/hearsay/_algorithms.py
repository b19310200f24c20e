"""Algorithms that users write as classes."""

import typing
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from hearsay import _core
from hearsay._definitions import PLAIN_FORMS, Definition, Parameter, define, parameter

Vector = NDArray[Any]


class _Node:
    """Each node has an object of its own. Annotated names of a subclass are the algorithm's parameters."""

    needs_gradient: ClassVar[bool] = True
    conserves_sum: ClassVar[bool] = False
    gradients_per_round: ClassVar[int] = 1
    initial_gradients: ClassVar[int] = 0
    x: Vector
    node: int
    nodes: int

    def start(self) -> None:
        """Sets up other state. Called after x and the parameters are set."""

    @staticmethod
    def _numbers_among(attributes: dict[str, Any]) -> dict[str, Vector]:
        numbers = {
            key: value for key, value in attributes.items() if isinstance(value, np.ndarray | np.number | float | int)
        }
        return {key: np.ravel(value) for key, value in numbers.items() if key not in ("x", "node")}

    @staticmethod
    def _bytes_among(attributes: dict[str, Any], shared: dict[str, Any]) -> int:
        arrays = [value for key, value in attributes.items() if key not in shared and isinstance(value, np.ndarray)]
        return sum(array.nbytes for array in arrays if array.flags.writeable)


class Peer(_Node):
    """An algorithm in synchronous rounds. One that defines `sensitivity` adds its privacy noise itself.

    With `row_wise`, one object stands for several ready nodes: x and all other state have a row for each, `node` is an
    array, and the handlers are given `Rows`.
    """

    row_wise: ClassVar[bool] = False
    releases: ClassVar[int] = 1
    needs_smoothness: ClassVar[bool] = False

    def send(self, round: Any) -> None:
        """Writes this round's message to the neighbours, and leaves x as it is."""
        round.send(self.x)

    def update(self, round: Any) -> None:
        """Called when the neighbours' messages have arrived."""
        raise NotImplementedError("a Peer must define update(self, round)")

    def noise_shape(self, step: int, release: int) -> float:
        """The privacy noise's scale in a step, from 0, up to the constant that calibration finds."""
        return 1.0


class AsyncPeer(_Node):
    """An algorithm without common rounds."""

    reliable_kinds: ClassVar[tuple[int, ...]] = ()

    def on_start(self, turn: _core.Turn) -> None:
        """Runs at time 0."""

    def on_message(self, turn: _core.Turn, sender: int, kind: int) -> None:
        """`turn.received()` is the message."""

    def on_timer(self, turn: _core.Turn, tag: int) -> None:
        """Called when a timer from `turn.set_timer()` fires."""

    def on_computed(self, turn: _core.Turn) -> None:
        """Called after `turn.compute()`, when the compute time has passed."""

    def on_lost(self, turn: _core.Turn, receiver: int, kind: int) -> None:
        """A message of this node's was lost, and its kind is not among `reliable_kinds`."""

    def on_reset(self) -> None:
        """The node has returned from an absence, and x is reset to its initial value. Reset other state here."""


class Server(_Node):
    """Holds the model, asks its clients, and updates from their answers."""

    def ask(self, round: _core.ServerRound) -> None:
        """Writes this round's question, and leaves x as it is."""
        round.send(self.x)

    def update(self, round: _core.ServerRound) -> None:
        """Called when the clients' answers have arrived."""
        raise NotImplementedError("a Server must define update(self, round)")


class Client(_Node):
    """Answers a server. Its x is the model's start, which all clients share and none may change in place."""

    def answer(self, round: _core.ClientRound) -> None:
        """`round.received()` is the question."""
        raise NotImplementedError("a Client must define answer(self, round)")


_FORMS = PLAIN_FORMS | {_core.Schedule: "schedule", _core.Compressor: "compressor", _core.Aggregator: "aggregator"}
_DEFAULTS = {"compressor": "none", "aggregator": "mean"}
_NodeClass = TypeVar("_NodeClass", bound=type[_Node])


def _parameters(cls: type[_Node]) -> list[Parameter]:
    reserved = {"type", "on_missing", "deadline", "privacy"}
    if issubclass(cls, Server | Client):
        reserved.add("clients_per_round")
    parameters = []
    for name, hint in typing.get_type_hints(cls).items():
        if name in ("needs_gradient", "conserves_sum", "x", "node", "nodes") or typing.get_origin(hint) is ClassVar:
            continue
        if hint not in _FORMS or name in reserved:
            raise TypeError(
                f"{cls.__name__}.{name} cannot be a parameter. Those are float, int, bool, str, Schedule, Compressor "
                f"or Aggregator, and not named {', '.join(sorted(reserved))}. Set other state in start()."
            )
        parameters.append(parameter(name, _FORMS[hint], getattr(cls, name, _DEFAULTS.get(_FORMS[hint]))))
    return parameters


def _joint_parameters(server: type[_Node], client: type[_Node]) -> list[Parameter]:
    joint = {own.name: own for own in _parameters(server)}
    for own in _parameters(client):
        if joint.setdefault(own.name, own) != own:
            raise TypeError(
                f"{server.__name__} and {client.__name__} share the parameter `{own.name}`: give it one type and "
                "default in both, or two names"
            )
    return list(joint.values())


def _protect_arrays(cls: type[_Node]) -> None:
    """With `self.m += g`, an array in the class would carry one node's state to the others, and to later runs."""
    for name, value in list(vars(cls).items()):
        if isinstance(value, np.ndarray):
            setattr(cls, name, np.broadcast_to(value, value.shape))  # a read-only view


def algorithm(name: str, *, client: type[Client] | None = None) -> Callable[[_NodeClass], _NodeClass]:
    """Lets scenarios name a subclass of Peer, AsyncPeer or Server as their algorithm. A Server needs its `client`."""

    def register(cls: _NodeClass) -> _NodeClass:
        if issubclass(cls, Server) and isinstance(client, type) and issubclass(client, Client):
            parameters = _joint_parameters(cls, client)
            _protect_arrays(cls)
            _protect_arrays(client)
            define(Definition("algorithm", name, "server", cls, parameters, [cls], options={"client": client}))
        elif issubclass(cls, Peer | AsyncPeer) and client is None:
            form = "rounds" if issubclass(cls, Peer) else "asynchronous"
            define(Definition("algorithm", name, form, cls, _parameters(cls), [cls]))
        else:
            raise TypeError(
                f"{cls.__name__} must derive from hearsay.Peer or hearsay.AsyncPeer; or from hearsay.Server, with a "
                "subclass of hearsay.Client as in @hearsay.algorithm(name, client=...)"
            )
        return cls

    return register
