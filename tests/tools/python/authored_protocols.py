"""Scenarios and protocols, written as in docs/how-to/python-protocols.md, that several test files use."""

import numpy as np
import pytest

import hearsay

RNG = np.random.default_rng(7)
CENTERS = RNG.normal(size=(4, 2))
SHARES = np.array([0.1, 0.2, 0.3, 0.4])
FEATURES, TARGETS = RNG.normal(size=(12, 2)), RNG.normal(size=12)
STEP = 0.25
SERVER = {"topology": {"type": "server", "clients": 4}}
TREE = {"topology": {"type": "tiers", "children": [2, 2]}}
MIXING = (np.eye(4) + np.roll(np.eye(4), 1, 0) + np.roll(np.eye(4), -1, 0)) / 3


def ring(nodes=4):
    return {"topology": {"type": "ring", "nodes": nodes}, "link": {"latency": "10ms"}}


def timed(network, *compute_ms):
    return network | {"overrides": [{"nodes": [i], "node": {"compute": f"{ms}ms"}} for i, ms in enumerate(compute_ms)]}


def learning(network, algorithm, shares="equal", **stop):
    """A quadratic on four nodes, whose gradient at node i is x − CENTERS[i]."""
    return {
        "precision": "float64",
        "network": network,
        "problem": {"type": "quadratic", "centers": CENTERS.tolist(), "shares": shares, "start": 0},
        "algorithm": algorithm,
        "stop": stop,
        "record": {"states": True},
    }


def one(scenario, changes=None, status="ok", **options):
    run = hearsay.run(scenario, set=changes, threads=1, **options).runs[0]
    assert run.status == status
    return run


def protocol(name, nodes=4, **options):
    return one({"network": ring(nodes), "algorithm": name}, **options).metrics


def failure(scenario, changes=None, **options):
    with pytest.raises((hearsay.InputError, ValueError, TypeError, AttributeError, RuntimeError)) as caught:
        hearsay.run(scenario, set=changes, threads=1, **options)
    return " ".join([str(caught.value), *getattr(caught.value, "__notes__", [])])


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def loss(x):
    return ((x - CENTERS) ** 2).sum(1).mean() / 2


def dsgd(rounds):
    """The states after each round, from round 0."""
    states = [np.zeros((4, 2))]
    for _ in range(rounds):
        states.append(MIXING @ states[-1] - STEP * (states[-1] - CENTERS))
    return np.array(states)


def fedavg(clients_by_round):
    x = np.zeros(2)
    for clients in clients_by_round:
        x = x + STEP * (CENTERS[list(clients)].mean(0) - x)
    return x


@hearsay.algorithm("hop_count", logs={"distance": "max", "total": "sum", "nearest": "min"})
class HopCount(hearsay.Protocol):
    skips_sender: bool = False

    def on_start(self, turn):
        if self.node == 0:
            self.learn(turn, 0, None)

    def on_message(self, turn, sender, kind):
        self.learn(turn, turn.scalar() + 1, sender if self.skips_sender else None)

    def learn(self, turn, distance, skip):
        for name in ("distance", "total", "nearest"):
            turn.log(name, distance + 1)
        turn.log("average", distance + 1)
        turn.send_scalar(distance)
        turn.send([1, 2])
        turn.send_bits(5)
        turn.broadcast(skip=skip)
        turn.finish()


@hearsay.algorithm("ticks_until_done", logs={"ticks": "sum"})
class TicksUntilDone(hearsay.Protocol):
    """Every node ticks once a second. Node i makes the call at its tick i + 1."""

    call: str

    def on_start(self, turn):
        self.ticks = 0
        turn.set_timer(1 + self.node / 100, 0)

    def on_timer(self, turn, tag):
        self.ticks += 1
        turn.set_timer(1, 0)
        if self.ticks == self.node + 1:
            getattr(turn, self.call)()
        turn.log("ticks", self.ticks)


class Responder(hearsay.Protocol):
    def on_message(self, turn, sender, kind):
        turn.send_scalar(self.factor * self.node)
        turn.post(sender)


class Scaler(Responder):
    factor: int = 10


class Token(hearsay.AsyncPeer):
    """The holder takes a step, and passes the model on: at once, after computing, or after a timer."""

    style: str

    def on_start(self, turn):
        if self.node == 0:
            self.hold(turn)

    def on_message(self, turn, sender, kind):
        self.x = turn.received()
        self.hold(turn)

    def hold(self, turn):
        if self.style == "at_once":
            self.step(turn)
        elif self.style == "compute":
            turn.compute()
        else:
            turn.set_timer(0.001, 0)

    def step(self, turn, *tag):
        self.x = self.x - STEP * turn.gradient(self.x)
        turn.count_update()
        turn.send(self.x)
        turn.post(self.successor())

    on_computed = on_timer = step

    def successor(self):
        return (self.node + 1) % self.nodes


@hearsay.algorithm("shuttling_token")
class ShuttlingToken(Token):
    """It goes 0, 1, 2, 3, 2, 1, 0, so the middle nodes reach stop.rounds first and must still pass it on."""

    direction = 1

    def on_message(self, turn, sender, kind):
        self.direction = self.node - sender
        super().on_message(turn, sender, kind)

    def successor(self):
        return {0: 1, 3: 2}.get(self.node, self.node + self.direction)


@hearsay.algorithm("shared_token")
class SharedToken(Token):
    shares_rounds = True


class AsyncWorker(hearsay.AsyncPeer):
    def on_message(self, turn, sender, kind):
        self.model, self.server = np.array(turn.received()), sender
        turn.compute()

    def on_computed(self, turn):
        turn.send(turn.gradient(self.model))
        turn.post(self.server)


@hearsay.algorithm("authors_async_sgd", client=AsyncWorker)
class AsyncServer(hearsay.AsyncPeer):
    def on_start(self, turn):
        turn.send(self.x)
        turn.broadcast()

    def on_message(self, turn, sender, kind):
        self.x = self.x - STEP * turn.relative_share(sender) * turn.received()
        turn.count_update()
        turn.send(self.x)
        turn.post(sender)


class Stepper(hearsay.Client):
    def answer(self, round):
        x = round.received()
        round.send(x - STEP * round.gradient(x))
        round.send_scalar(round.t)


@hearsay.algorithm("plain_server", client=Stepper)
class PlainServer(hearsay.Server):
    ends_at: int = 0

    def update(self, round):
        if round.t == self.ends_at:
            round.end_run()
        self.x = round.mean()


@hearsay.algorithm("half_of_the_shares", client=Stepper)
class HalfOfTheShares(PlainServer):
    def is_enough(self, round):
        return sum(share for _, share, _ in round.messages()) > 0.45


class Edge(hearsay.EdgeServer):
    edge_rounds: int = 1

    def update(self, round):
        self.x = round.mean()

    def answer(self, round):
        round.send(self.x)


@hearsay.algorithm("authors_tiers", client=Stepper, edge=Edge)
class Root(PlainServer):
    pass


@hearsay.algorithm("logged_dsgd", logs={"distance_to_center": hearsay.Log("mean", initial=9)})
class LoggedDsgd(hearsay.Peer):
    step: float = STEP
    ends_at: int = 0

    def update(self, round):
        if round.t == self.ends_at:
            round.end_run()
        self.x = round.mix(self.x) - self.step * round.gradient(self.x)
        round.log("distance_to_center", np.linalg.norm(self.x - CENTERS[self.node], axis=-1, keepdims=self.row_wise))


@hearsay.algorithm("logged_rows", logs={"distance_to_center": hearsay.Log("mean", initial=9)})
class LoggedRows(LoggedDsgd):
    row_wise = True


DISTANCES = np.r_[9, np.linalg.norm(dsgd(12)[1:] - CENTERS, axis=2).mean(1)]


@hearsay.algorithm("averaged_dsgd")
class AveragedDsgd(hearsay.Peer):
    def start(self):
        self.total = np.zeros_like(self.x)

    def update(self, round):
        self.x = round.mix(self.x) - STEP * round.gradient(self.x)
        self.total = self.total + self.x
        round.publish(self.total / round.t)


@hearsay.selection
def longest_unasked(choice):
    chosen = sorted(choice.present, key=lambda client: choice.state.get(client, 0))[: choice.count]
    choice.state.update({client: choice.t for client in chosen})
    return chosen


@hearsay.selection(losses=True)
def ranked_by_loss(choice, rank: int = 0):
    return [sorted(choice.losses, key=choice.losses.get)[rank]]


def selecting(selection, count=1, rounds=7):
    algorithm = {"type": "fedavg", "step": STEP, "clients_per_round": count, "selection": selection}
    return learning(SERVER, algorithm, rounds=rounds)


def on_rows(study, **problem):
    return study | {"problem": {"type": "least_squares", "data": (FEATURES, TARGETS), "bias": False} | problem}


@hearsay.callback
def stops_at_round(point, last: int = 2):
    return point["rounds"] >= last
