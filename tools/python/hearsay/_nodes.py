"""The classes from which users derive their algorithms."""

from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from hearsay import _core

Vector = NDArray[Any]
View = TypeVar("View")


class _Node:
    """Each node has its own instance. Annotated attributes of a subclass are the algorithm's parameters.

    hearsay finds certain calls by inspecting your class's methods. If you make them elsewhere, set `ends_run`,
    `publishes`, `all_reduces` or `sends_messages` to True on the class.
    """

    needs_gradient: ClassVar[bool] = True
    """Set to False if the algorithm computes no gradients."""
    conserves_sum: ClassVar[bool] = False
    """Set to True if a lost message breaks the method. Lost messages are then retransmitted by default."""
    gradients_per_round: ClassVar[int] = 1
    """The number of gradients per round, for privacy accounting."""
    initial_gradients: ClassVar[int] = 0
    """The number of additional gradients in the first round."""
    x: Vector
    """This node's model. A `Protocol` has none."""
    node: int
    """This node's index."""
    nodes: int
    """The number of nodes."""

    def start(self) -> None:
        """Override to initialize other state. Called after x and the parameters are set."""

    def _choose_role(self, roles: Sequence[type]) -> type:
        """The class that this node runs, if its own class defines `role`."""
        if not hasattr(type(self), "role"):
            return type(self)
        chosen: type = getattr(self, "role")()  # noqa: B009
        if chosen is not type(self) and (chosen not in roles or base_of(chosen) is not base_of(type(self))):
            raise TypeError(f"`role` must return its own class, or one of the same kind from `roles`, not {chosen!r}")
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
    """A decentralized algorithm in synchronous rounds. Its handlers receive a `Round`.

    To add privacy noise yourself, define `sensitivity(adjacency)`, which receives an `Adjacency`.
    """

    row_wise: ClassVar[bool] = False
    """Set to True to process many nodes per call. The handlers then receive `Rows`."""
    releases: ClassVar[int] = 1
    """The number of `privatize` calls per step. A further call is an error."""
    needs_smoothness: ClassVar[bool] = False
    """Set to True to bound a gradient's change by K × distance instead of 2C. See `Adjacency`."""

    def send(self, round: Any) -> None:
        """Writes the message to the neighbours, by default x. Must not change x."""
        round.send(self.x)

    def update(self, round: Any) -> None:
        """Required. Called when the neighbours' messages have arrived."""
        raise NotImplementedError("a Peer must define update(self, round)")

    def is_enough(self, round: Any) -> bool:
        """Called as each message arrives. Return True to stop waiting. Must not change any state."""
        return False

    def noise_shape(self, step: int, release: int) -> float:
        """Override to vary the relative noise scale by step (from 0) and release."""
        return 1.0


class _Reactive(_Node, Generic[View]):
    """Override the handlers that you need."""

    reliable_kinds: ClassVar[tuple[int, ...]] = ()
    """The kinds of message that are retransmitted until they arrive."""

    def on_start(self, turn: View) -> None:
        """Called at time 0."""

    def on_message(self, turn: View, sender: int, kind: int) -> None:
        """Called when a message arrives."""

    def on_timer(self, turn: View, tag: int) -> None:
        """Called when a timer expires."""

    def on_computed(self, turn: View) -> None:
        """Called when `turn.compute()` completes."""

    def on_lost(self, turn: View, receiver: int, kind: int) -> None:
        """Called when this node's message is lost, unless its kind is reliable."""

    def on_presence(self, turn: View, neighbour: int) -> None:
        """Called when a watched neighbour leaves or returns."""

    def on_link_up(self, turn: View, neighbour: int) -> None:
        """Called when a moving network gains a link. Initial links follow `on_start`."""

    def on_link_down(self, turn: View, neighbour: int) -> None:
        """Called when a moving network loses a link."""

    def on_reset(self) -> None:
        """Called after churn resets the node, including its x if it has one. Reset other state here."""

    def waits_for(self) -> str:
        """Return what the node is waiting for, such as "a reply", to detect stalls."""
        return ""


class AsyncPeer(_Reactive[_core.Turn]):
    """A learning algorithm without synchronous rounds. Its handlers receive a `Turn`."""

    shares_rounds: ClassVar[bool] = False
    """Set to True if one model travels between nodes. Any node's `count_update()` is then a round, and that node's x is
    evaluated.
    """
    runs_on_tiers: ClassVar[bool] = False
    """Set to True to run a server class at a tree's middle nodes too. `turn.neighbours` then includes the parent."""


class Protocol(_Reactive[_core.Node]):
    """A protocol without a model. Its handlers receive a `Node`."""


class Server(_Node):
    """Stores the model and updates it from the clients' replies. Its handlers receive a `ServerRound`."""

    def ask(self, round: _core.ServerRound) -> None:
        """Writes the request, by default x. Must not change x."""
        round.send(self.x)

    def update(self, round: _core.ServerRound) -> None:
        """Required. Called when the replies have arrived."""
        raise NotImplementedError("a Server must define update(self, round)")

    def is_enough(self, round: _core.ServerRound) -> bool:
        """Called as each reply arrives. Return True to stop waiting. Must not change any state."""
        return False


class EdgeServer(Server):
    """A middle node of a tree. `on_question` and `answer` receive a `ClientRound`."""

    edge_rounds: ClassVar[int] = 1
    """The number of rounds with its own clients between `on_question` and `answer`. May be a parameter."""

    def on_question(self, round: _core.ClientRound) -> None:
        """Reads the parent's request. By default, sets x to the received vector."""
        self.x = round.received()

    def answer(self, round: _core.ClientRound) -> None:
        """Required. Writes the reply to the parent."""
        raise NotImplementedError("an EdgeServer must define answer(self, round)")


class Client(_Node):
    """Replies to a server. Its x is the initial model, and is read-only."""

    def answer(self, round: _core.ClientRound) -> None:
        """Required. Reads the request from a `ClientRound`, and writes the reply."""
        raise NotImplementedError("a Client must define answer(self, round)")


def base_of(cls: object) -> type | None:
    """The hearsay base class of `cls`, or None."""
    bases = (Peer, AsyncPeer, Protocol, EdgeServer, Server, Client)
    return next((base for base in bases if isinstance(cls, type) and issubclass(cls, base)), None)
