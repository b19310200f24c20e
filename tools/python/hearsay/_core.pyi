from collections.abc import Callable, Iterable
from typing import Any, overload

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

version: str
"""The version of hearsay."""
supports_numpy_2: bool
event_kinds: list[str]

class InputError(ValueError):
    """Raised for invalid input."""

class Mismatch(Exception):
    """Raised if a replayed run differs from its trace."""

class NotFinite(ArithmeticError): ...

class Compressor:
    """The type of a compressor parameter. Pass its value to `round.send`."""

class Aggregator:
    """The type of an aggregator parameter. Pass its value to `round.aggregate`."""

class Optimizer:
    """The type of an optimizer parameter. Pass its value to `round.descend`."""

class Timer:
    """A timer that `turn.cancel` can cancel."""

class Schedule:
    """The type of a parameter that varies by round. Use `round.at(schedule)`, or `schedule(t)` for round t."""

    def __call__(self, t: float, /) -> float: ...

class Random:
    """A random stream that is the same in every variant and independent of the order of events."""

    @overload
    def uniform(self) -> float:
        """A uniform value between 0 and 1."""

    @overload
    def uniform(self, size: int) -> NDArray[Any]:
        """An array of uniform values."""

    def numpy(self) -> Generator:
        """A NumPy generator seeded from this stream."""

    def exponential(self) -> float:
        """An exponential value with mean 1."""

    def below(self, bound: int, /) -> int:
        """A uniform integer from 0 to `bound - 1`."""

    def normal(self, size: int) -> NDArray[Any]:
        """An array of standard normal values."""

class Adjacency:
    """Bounds for neighbouring data sets, passed to a peer's `sensitivity` method."""

    @property
    def clip(self) -> float:
        """The clipping norm C."""

    @property
    def smoothness(self) -> float:
        """The smoothness constant K. Infinite without `needs_smoothness`."""

    @property
    def rounds(self) -> int:
        """The number of steps."""

    def gradient_gap(self, step: int, distance: float = 0) -> float:
        """Bounds the difference of the two data sets' gradients in `step` (from 0), at points `distance` apart."""

class Step:
    """The members that all learning algorithms can use. The object is valid only during its handler.

    Each gradient or loss costs the node's `gradient_time`. A server has no data, so it cannot make these calls.
    """

    buffers: NDArray[Any]
    """A copy of this node's model buffers. Assign to change them."""

    @property
    def t(self) -> int:
        """The round number, from 1. In a `Turn`, the node's update count plus 1."""

    @property
    def node(self) -> int:
        """This node's index."""

    @property
    def seconds(self) -> float:
        """The simulated time."""

    def at(self, schedule: Schedule, /) -> float:
        """The schedule's value in this round."""

    def random(self) -> Random:
        """A new `Random` stream."""

    def shared_random(self, tag: int = 0) -> Random:
        """The stream that all nodes share in this round. Each call restarts it."""

    @property
    def share(self) -> float:
        """This node's share rᵢ of the objective."""

    def relative_share(self, node: int, /) -> float:
        """n rᵢ, which is 1 with equal shares. Methods that do not mix with W weight their gradients by it."""

    def descend(
        self, optimizer: Optimizer, x: ArrayLike, gradient: ArrayLike, step: float, model: int = 0
    ) -> NDArray[Any]:
        """Returns x after an optimizer step. The node keeps an optimizer state for each `model`."""

    def proximal_step(self, x: ArrayLike, step: float) -> NDArray[Any]:
        """Returns x after the regularizer's proximal step."""

    def pair_random(self, other: int, tag: int = 0) -> Random:
        """The stream that this node shares with `other`. Each call restarts it."""

    def gradient(self, x: ArrayLike, /) -> NDArray[Any]:
        """The gradient on a new batch."""

    def gradient_again(self, x: ArrayLike, /) -> NDArray[Any]:
        """The gradient on the batch of this round's most recent gradient."""

    def full_gradient(self, x: ArrayLike, /) -> NDArray[Any]:
        """The gradient on all of the node's data. Rejected in private runs."""

    def loss(self, x: ArrayLike, /) -> float:
        """The loss on all of the node's data. Rejected in private runs."""

    def send(self, values: ArrayLike, compressor: Compressor | None = None) -> None:
        """Appends a part of any length to the outgoing message. Parts are numbered from 0."""

    def send_scalar(self, value: float, /) -> None:
        """Appends one number as a part."""

    def sent(self, part: int = 0) -> NDArray[Any]:
        """A sent part, as its receivers decode it. Also available in `update`."""

    def log(self, name: str, value: float, /) -> None:
        """Sets this node's value of the metric `name`."""

    def publish(self, model: ArrayLike, /) -> None:
        """Makes the metrics evaluate `model` instead of x."""

    def end_run(self) -> None:
        """Ends the whole run when this handler's work is complete."""

class Addressee:
    """A message for one receiver. It starts with the parts that were sent to all."""

    def send(self, values: ArrayLike, compressor: Compressor | None = None) -> None:
        """As in `Step`."""

    def send_scalar(self, value: float, /) -> None:
        """As in `Step`."""

    def sent(self, part: int = 0) -> NDArray[Any]:
        """As in `Step`."""

class _Exchanging(Step):
    """An exchange is one call of `send` (or a server's `ask`) and the messages that follow."""

    @property
    def exchange(self) -> int:
        """The index of the current exchange in this round, from 0."""

    def set_exchanges(self, count: int, /) -> None:
        """In `send` or `ask`, sets this round's number of exchanges."""

    @property
    def senders(self) -> list[int]:
        """The nodes whose messages have arrived."""

    @property
    def ages(self) -> dict[int, int]:
        """Each sender's message age in rounds. The message was sent in round `t - age`."""

    def to(self, neighbour: int, /) -> Addressee:
        """An `Addressee`, for a message to one neighbour or client only."""

    def scalars(self, part: int = 0) -> list[tuple[int, float, float]]:
        """Like `messages`, for a scalar part."""

    def messages(self, part: int = 0) -> list[tuple[int, float, NDArray[Any]]]:
        """(sender, weight, values) for each received message. At a server, the weight is the client's share."""

class ServerRound(_Exchanging):
    """The `round` of a `Server`. Sums and aggregates are zero if no reply arrived."""

    @property
    def clients(self) -> list[int]:
        """The clients that receive this request."""

    def sum(self, part: int = 0) -> NDArray[Any]:
        """Σ rᵢvᵢ over the received replies."""

    def mean(self, part: int = 0) -> NDArray[Any]:
        """Like `sum`, with the shares r normalized to sum to 1."""

    def aggregate(self, aggregator: Aggregator, part: int = 0) -> NDArray[Any]:
        """Combines the replies with an aggregator."""

class ClientRound(Step):
    """The `round` of a `Client`."""

    @property
    def exchange(self) -> int:
        """The index of the request in this round, from 0."""

    def received(self, part: int = 0) -> NDArray[Any]:
        """A vector part of the request."""

    def scalar(self, part: int = 0) -> float:
        """A scalar part of the request."""

class Round(_Exchanging):
    """The `round` of a `Peer`."""

    @property
    def neighbours(self) -> list[int]:
        """The neighbours that are reachable in this round."""

    @property
    def all_neighbours(self) -> list[int]:
        """The neighbours in the whole topology."""

    @property
    def own_weight(self) -> float:
        """The mixing weight Wᵢᵢ."""

    def mix(self, own: ArrayLike, part: int = 0) -> NDArray[Any]:
        """Σ Wᵢⱼ vⱼ, with `own` as this node's term. The key `on_missing` handles lost messages."""

    def disagreement(self, own: ArrayLike, part: int = 0) -> NDArray[np.float64]:
        """Σ Wᵢⱼ (vⱼ − `own`) in float64. It cancels over the nodes, so conserved sums do not drift."""

    def collect(self, own: ArrayLike, part: int = 0) -> NDArray[Any]:
        """Like `mix`, but omits the terms of missing messages."""

    def all_reduce(self, values: ArrayLike, compressor: Compressor | None = None) -> NDArray[Any]:
        """In `send`, starts an all-reduce. Returns `values` as the other nodes decode them."""

    def reduced(self) -> NDArray[Any]:
        """In `update`, the sum from the all-reduce."""

    def collect_scalar(self, own: float, part: int = 0) -> float:
        """Like `collect`, for a scalar part."""

    def aggregate(self, aggregator: Aggregator, own: ArrayLike, part: int = 0) -> NDArray[Any]:
        """Combines the terms of `mix` with an aggregator."""

    def privatize(self, values: ArrayLike, part: int | None = None) -> NDArray[Any]:
        """Returns `values` plus the privacy noise of release `part`, by default the next release."""

class _Actions:
    """The actions of a node without synchronous rounds."""

    @property
    def neighbours(self) -> list[int]:
        """The nodes that are reachable now."""

    def post(self, receiver: int, kind: int = 0) -> None:
        """Sends the parts written so far. `kind` is below 32."""

    def compute(self) -> None:
        """Schedules `on_computed` after the node's compute time."""

    def set_timer(self, seconds: float, tag: int = 0) -> Timer:
        """Schedules `on_timer`, and returns a `Timer`."""

    def cancel(self, timer: Timer, /) -> None:
        """Cancels a timer."""

    def count_update(self) -> bool:
        """Counts a round, for `stop.rounds` and schedules. Returns whether more rounds may follow."""

    def broadcast(self, kind: int = 0, skip: int | None = None) -> None:
        """Like `post`, as one transmission to all neighbours except `skip`."""

    def is_away(self, neighbour: int, /) -> bool:
        """Whether the neighbour is absent."""

    def watch_presence(self, neighbour: int, /) -> Timer:
        """Schedules `on_presence` for when the neighbour next leaves or returns."""

    def mark_done(self) -> None:
        """Marks this node as done. Its handlers still run, so it can serve others."""

    def finish(self) -> None:
        """Marks this node as done. Its handlers never run again."""

    def received(self, part: int = 0) -> NDArray[Any]:
        """In `on_message`, a vector part of the message."""

    def scalar(self, part: int = 0) -> float:
        """In `on_message`, a scalar part of the message."""

class Turn(Step, _Actions):
    """The `turn` of an `AsyncPeer`."""

    def weight_of(self, neighbour: int, /) -> float:
        """The mixing weight Wᵢⱼ of neighbour j."""

    def count_staleness(self, staleness: float, /) -> None:
        """Adds a sample to the metric `staleness`."""

class Node(_Actions):
    """The `turn` of a `Protocol`."""

    @property
    def t(self) -> int:
        """As in `Step`."""

    @property
    def node(self) -> int:
        """As in `Step`."""

    @property
    def seconds(self) -> float:
        """As in `Step`."""

    def random(self) -> Random:
        """As in `Step`."""

    def send(self, values: ArrayLike, /) -> None:
        """Appends a part to the message, at 64 bits per number."""

    def send_scalar(self, value: float, /) -> None:
        """Appends a part to the message, at 64 bits per number."""

    def send_bits(self, bits: int, /) -> None:
        """Makes the message `bits` longer."""

    def log(self, name: str, value: float, /) -> None:
        """As in `Step`."""

    def end_run(self) -> None:
        """As in `Step`."""

class Rows:
    """The `round` of a row-wise `Peer`. It has only these members."""

    def log(self, name: str, values: ArrayLike, /) -> None:
        """As in `Round`, with a column of one number per node."""

    def publish(self, models: ArrayLike, /) -> None:
        """As in `Round`, with one row per node."""

    def end_run(self) -> None:
        """As in `Round`."""

    @property
    def t(self) -> int:
        """As in `Round`."""

    @property
    def exchange(self) -> int:
        """As in `Round`."""

    @property
    def seconds(self) -> NDArray[Any]:
        """As in `Round`, with a column of one number per node."""

    @property
    def own_weight(self) -> NDArray[Any]:
        """As in `Round`, with a column of one number per node."""

    def at(self, schedule: Schedule, /) -> float:
        """As in `Round`."""

    def random(self) -> list[Random]:
        """A list with one stream per node."""

    def shared_random(self, tag: int = 0) -> Random:
        """As in `Round`."""

    def gradient(self, x: ArrayLike, /) -> NDArray[Any]:
        """As in `Round`, with one row per node."""

    def gradient_again(self, x: ArrayLike, /) -> NDArray[Any]:
        """As in `Round`, with one row per node."""

    def full_gradient(self, x: ArrayLike, /) -> NDArray[Any]:
        """As in `Round`, with one row per node."""

    def loss(self, x: ArrayLike, /) -> NDArray[Any]:
        """As in `Round`, with a column of one number per node."""

    def set_exchanges(self, count: int, /) -> None:
        """As in `Round`."""

    def send(self, values: ArrayLike, compressor: Compressor | None = None) -> None:
        """As in `Round`, with one row per node."""

    def send_scalar(self, values: ArrayLike, /) -> None:
        """As in `Round`, with a column of one number per node."""

    def sent(self, part: int = 0) -> NDArray[Any]:
        """As in `Round`, with one row per node."""

    def mix(self, own: ArrayLike, part: int = 0) -> NDArray[Any]:
        """As in `Round`, with one row per node."""

    def disagreement(self, own: ArrayLike, part: int = 0) -> NDArray[np.float64]:
        """As in `Round`, with one row per node."""

    def collect(self, own: ArrayLike, part: int = 0) -> NDArray[Any]:
        """As in `Round`, with one row per node."""

    def collect_scalar(self, own: ArrayLike, part: int = 0) -> NDArray[Any]:
        """As in `Round`, with a column of one number per node."""

    def aggregate(self, aggregator: Aggregator, own: ArrayLike, part: int = 0) -> NDArray[Any]:
        """As in `Round`, with one row per node."""

    def privatize(self, values: ArrayLike, part: int | None = None) -> NDArray[Any]:
        """As in `Round`, with one row per node."""

class ProblemHandle:
    def start(self) -> NDArray[Any]: ...
    def has_data(self) -> bool: ...
    def has_buffers(self) -> bool: ...
    def evaluate(self, x: ArrayLike, buffers: ArrayLike | None, wants_accuracy: bool, /) -> float: ...
    def rows(self, is_test: bool, /) -> tuple[NDArray[Any], NDArray[Any]] | None: ...
    def shards(self) -> list[list[int]]: ...
    def describe(self) -> dict[str, Any]: ...

def built_in_names(kind: str, /) -> list[str]: ...

sources_hash: str

class TaskRunner:
    def perform(self, task: bytes, copies: list[str], definitions: list[Any], folder: str, /) -> int: ...

def run(
    request: object,
    out: str,
    threads: int,
    trace: bool,
    force: bool,
    checkpoint: bool,
    resume: bool,
    dispatcher: object,
    /,
) -> tuple[str, list[str]]: ...
def analyze(request: object, /) -> str: ...
def open_problem(request: object, /) -> tuple[ProblemHandle, bool]: ...
def describe(folder: str, /) -> str: ...
def describe_plot(folder: str, keys: str, /) -> str: ...
def read_events(path: str, first: int, last: int, with_payloads: bool, definitions: list[Any], /) -> dict[str, Any]: ...
def replay(path: str, definitions: Iterable[object], event: int, /) -> str: ...
def main(arguments: list[str], load: Callable[[str, str], Iterable[object]], /) -> int: ...
