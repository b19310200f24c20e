"""The classes from which users derive their algorithms."""

from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from hearsay import _core

Vector = NDArray[Any]
View = TypeVar("View")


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

    def _choose_role(self, roles: Sequence[type]) -> type:
        """The class that this node runs, if its own class defines `role`."""
        if not hasattr(type(self), "role"):
            return type(self)
        chosen: type = getattr(self, "role")()  # noqa: B009
        if chosen is not type(self) and (chosen not in roles or base_of(chosen) is not base_of(type(self))):
            raise TypeError(f"`role` must return its own class, or one of its kind from `roles`, but gave {chosen!r}")
        return chosen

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

    def is_enough(self, round: Any) -> bool:
        """Whether the messages so far close the exchange. Asked as each one arrives."""
        return False

    def noise_shape(self, step: int, release: int) -> float:
        """The privacy noise's scale in a step, from 0, up to the constant that calibration finds."""
        return 1.0


class _Reactive(_Node, Generic[View]):
    """Reacts to messages and timers, without common rounds."""

    reliable_kinds: ClassVar[tuple[int, ...]] = ()

    def on_start(self, turn: View) -> None:
        """Runs at time 0."""

    def on_message(self, turn: View, sender: int, kind: int) -> None:
        """`turn.received()` is the message."""

    def on_timer(self, turn: View, tag: int) -> None:
        """Called when a timer from `turn.set_timer()` fires."""

    def on_computed(self, turn: View) -> None:
        """Called after `turn.compute()`, when the compute time has passed."""

    def on_lost(self, turn: View, receiver: int, kind: int) -> None:
        """A message of this node's was lost, and its kind is not among `reliable_kinds`."""

    def on_presence(self, turn: View, neighbour: int) -> None:
        """Called after `turn.watch_presence()`, when that neighbour has left or returned."""

    def on_link_up(self, turn: View, neighbour: int) -> None:
        """The link to that node has come up. Those that are up at time 0 do so after `on_start`."""

    def on_link_down(self, turn: View, neighbour: int) -> None:
        """The link to that node has gone down."""

    def on_reset(self) -> None:
        """The node has returned from an absence, and any x is reset to its initial value. Reset other state here."""

    def waits_for(self) -> str:
        """What the node waits for. If this is not empty when nothing is left to happen, the run has stalled."""
        return ""


class AsyncPeer(_Reactive[_core.Turn]):
    """A learning algorithm without common rounds."""

    shares_rounds: ClassVar[bool] = False
    runs_on_tiers: ClassVar[bool] = False


class Protocol(_Reactive[_core.Node]):
    """A protocol that learns nothing. It needs no problem, and has no x."""


class Server(_Node):
    """Holds the model, asks its clients, and updates from their answers."""

    def ask(self, round: _core.ServerRound) -> None:
        """Writes this round's question, and leaves x as it is."""
        round.send(self.x)

    def update(self, round: _core.ServerRound) -> None:
        """Called when the clients' answers have arrived."""
        raise NotImplementedError("a Server must define update(self, round)")

    def is_enough(self, round: _core.ServerRound) -> bool:
        """Whether the answers so far close the exchange. Asked as each one arrives."""
        return False


class EdgeServer(Server):
    """A middle node of a tree. For each question of its parent, it runs `edge_rounds` rounds and then answers."""

    edge_rounds: ClassVar[int] = 1

    def on_question(self, round: _core.ClientRound) -> None:
        """Reads the parent's question, before those rounds."""
        self.x = round.received()

    def answer(self, round: _core.ClientRound) -> None:
        """Writes the answer, after them."""
        raise NotImplementedError("an EdgeServer must define answer(self, round)")


class Client(_Node):
    """Answers a server. Its x is the model's start, which all clients share and none may change in place."""

    def answer(self, round: _core.ClientRound) -> None:
        """`round.received()` is the question."""
        raise NotImplementedError("a Client must define answer(self, round)")


def base_of(cls: object) -> type | None:
    """The kind of node that a class is; None if it is none."""
    bases = (Peer, AsyncPeer, Protocol, EdgeServer, Server, Client)
    return next((base for base in bases if isinstance(cls, type) and issubclass(cls, base)), None)
