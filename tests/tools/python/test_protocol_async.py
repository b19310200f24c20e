"""Asynchronous peers and servers, as their author writes them."""

import numpy as np
import pytest
from authored_protocols import CENTERS, SERVER, SHARES, STEP, Token, close, fedavg, learning, loss, one, ring, timed

import hearsay


@hearsay.algorithm("tells_neighbours_once")
class TellsNeighboursOnce(hearsay.AsyncPeer):
    def on_start(self, turn):
        self.knows = False
        if self.node == 0:
            self.on_message(turn, None, 0)

    def on_message(self, turn, sender, kind):
        if not self.knows:
            self.knows = True
            turn.send(self.x)
            turn.broadcast()


def test_a_run_with_nothing_left_to_happen_ends_before_its_time_limit():
    metrics = one(learning(ring(), "tells_neighbours_once", time="100s")).metrics
    assert (metrics["seconds"], metrics["messages"]) == (close(0.03), 8)


@hearsay.algorithm("counts_arrivals")
class CountsArrivals(hearsay.AsyncPeer):
    ends_at: int = 0

    def on_start(self, turn):
        turn.compute()

    def on_computed(self, turn):
        turn.send(self.x)
        turn.post(self.node ^ 1)
        turn.compute()

    def on_message(self, turn, sender, kind):
        if self.x[0] + 1 == self.ends_at:
            turn.end_run()
        self.x = self.x + 1
        turn.count_update()


def test_updates_beyond_stop_rounds_are_not_measured():
    metrics = one(learning(timed(ring(), 1, 100, 1, 1), "counts_arrivals", rounds=10, time="5s")).metrics
    assert metrics["states"].max() == 10
    assert (metrics["states"][1:] == 10).all()


def test_an_asynchronous_peer_ends_the_run_after_its_handler():
    metrics = one(learning(timed(ring(), 2, 9, 9, 9), {"type": "counts_arrivals", "ends_at": 3}, time="5s")).metrics
    assert metrics["states"][:, 0].tolist() == [0, 3, 0, 0]
    assert metrics["seconds"] == close(0.016)


@hearsay.algorithm("circling_token")
class CirclingToken(Token):
    pass


STYLES = ["at_once", "compute", "timer"]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("name", "steps"), [("circling_token", 20), ("shuttling_token", 28)])
def test_a_token_gives_every_node_its_rounds(name, steps, style):
    metrics = one(learning(ring(), {"type": name, "style": style}, rounds=5)).metrics
    assert (metrics["rounds"], metrics["messages"]) == (5, steps)
    assert metrics["seconds"] == close((steps - 1) * 0.01 + (0 if style == "at_once" else steps * 0.001))


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("name", "route"), [("circling_token", [0, 1, 2, 3]), ("shuttling_token", [0, 1, 2, 3, 2, 1])])
def test_each_holder_of_a_token_is_measured_at_its_last_counted_update(name, route, style):
    metrics = one(learning(ring(), {"type": name, "style": style}, rounds=5)).metrics
    holders = route * 5
    fifth_visits = [np.flatnonzero(np.array(holders) == node)[4] for node in range(4)]
    assert metrics["states"] == close(np.array([fedavg([i] for i in holders[: k + 1]) for k in fifth_visits]))


@pytest.mark.parametrize("style", STYLES)
def test_with_shared_rounds_the_token_is_the_model(style):
    run = one(learning(ring(), {"type": "shared_token", "style": style}, rounds=10), {"record.every": 1})
    models = [fedavg([t % 4] for t in range(rounds)) for rounds in range(11)]
    assert run.metrics["model"] == close(models[-1])
    assert run.curves["loss"] == close(list(map(loss, models)))
    assert run.metrics["seconds"] == close(0.09 if style == "at_once" else 0.1)


def test_a_lost_token_stalls_the_run():
    network = ring() | {"faults": [{"type": "outage", "links": [[1, 2]], "start": "30ms"}]}
    one(learning(network, {"type": "circling_token", "style": "compute"}, rounds=5), status="stalled")


@pytest.mark.parametrize("algorithm", ["authors_async_sgd", {"type": "async_sgd", "step": STEP}])
def test_an_asynchronous_server_applies_stale_gradients(algorithm):
    periods = [11, 13, 17, 29]
    arrivals = sorted((k * ms, client) for client, ms in enumerate(periods) for k in range(1, 10))[:20]
    x, held = np.zeros(2), np.zeros((4, 2))
    for _, client in arrivals:
        x = held[client] = x - STEP * 4 * SHARES[client] * (held[client] - CENTERS[client])
    metrics = one(learning(timed(SERVER, *periods), algorithm, SHARES.tolist(), rounds=20)).metrics
    assert metrics["model"] == close(x)
    assert (metrics["rounds"], metrics["seconds"]) == (20, close(arrivals[-1][0] / 1000))
