"""The interface of docs/python-protocols.md, as the author of a protocol uses it."""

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


# Protocols without a model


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


@pytest.mark.parametrize(("skips_sender", "messages"), [(False, 18), (True, 10)])
def test_a_protocol_broadcasts_logs_and_finishes(skips_sender, messages):
    metrics = protocol({"type": "hop_count", "skips_sender": skips_sender}, 9)
    assert [metrics[name] for name in ("distance", "total", "nearest", "average")] == close([5, 29, 1, 29 / 9])
    assert (metrics["messages"], metrics["bits"], metrics["broadcast_bits"]) == (messages, messages * 197, 9 * 197)
    assert metrics["seconds"] == close(0.04)
    assert "loss" not in metrics


@hearsay.algorithm("cancels_a_timer", logs={"tags": "sum"})
class CancelsATimer(hearsay.Protocol):
    def on_start(self, turn):
        self.tags = 0
        self.timers = [turn.set_timer(seconds, tag) for seconds, tag in [(1, 1), (2, 10), (3, 100), (50, 1000)]]
        turn.cancel(self.timers[3])

    def on_timer(self, turn, tag):
        self.tags += tag
        turn.log("tags", self.tags)
        turn.cancel(self.timers[1])


def test_a_cancelled_timer_neither_fires_nor_prolongs_the_run():
    metrics = protocol("cancels_a_timer")
    assert (metrics["tags"], metrics["seconds"]) == (4 * 101, 3)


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


@pytest.mark.parametrize(
    ("call", "ticks", "seconds"), [("finish", 10, 4.03), ("mark_done", 16, 4.03), ("end_run", 1, 1)]
)
def test_the_three_ways_to_end(call, ticks, seconds):
    metrics = protocol({"type": "ticks_until_done", "call": call})
    assert (metrics["ticks"], metrics["seconds"]) == (ticks, close(seconds))


@hearsay.algorithm("awaits_a_reply")
class AwaitsAReply(hearsay.Protocol):
    returns_none: bool = False

    def on_start(self, turn):
        self.is_waiting = self.node == 2
        if self.is_waiting:
            turn.send_bits(1)
            turn.post(1, 0)

    def on_message(self, turn, sender, kind):
        self.is_waiting = False
        if kind == 0:
            turn.send_bits(1)
            turn.post(sender, 1)

    def waits_for(self):
        if self.is_waiting:
            return "a reply from node one"
        return None if self.returns_none else ""


def test_a_node_that_waits_for_none_is_not_waiting():
    assert protocol({"type": "awaits_a_reply", "returns_none": True})["seconds"] == close(0.02)


def test_a_run_has_stalled_only_if_a_node_still_waits():
    assert protocol("awaits_a_reply")["seconds"] == close(0.02)
    cut = ring() | {"faults": [{"type": "outage", "links": [[1, 2]], "one_way": True}]}
    results = hearsay.run({"network": cut, "algorithm": "awaits_a_reply"}, threads=1)
    assert results.runs[0].status == "stalled"
    assert "a reply from node one" in str(results.summary)


class Responder(hearsay.Protocol):
    def on_message(self, turn, sender, kind):
        turn.send_scalar(self.factor * self.node)
        turn.post(sender)


class Scaler(Responder):
    factor: int = 10


@hearsay.algorithm("polls_by_role", roles=[Scaler])
class PollsByRole(hearsay.Protocol):
    def role(self):
        return PollsByRole if self.node == 0 else Scaler

    def on_start(self, turn):
        self.total = 0
        turn.send_bits(1)
        turn.broadcast()

    def on_message(self, turn, sender, kind):
        self.total += turn.scalar()
        turn.log("polled", self.total)


def test_roles_give_nodes_classes_and_parameters_of_their_own():
    metrics = protocol({"type": "polls_by_role", "factor": 7}, 6)
    assert (metrics["polled"], metrics["messages"]) == (7 * (1 + 5), 4)


# Asynchronous peers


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


@hearsay.algorithm("circling_token")
class CirclingToken(Token):
    pass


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


# Servers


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


def test_a_server_ends_the_run_with_that_rounds_update():
    metrics = one(learning(SERVER, {"type": "plain_server", "ends_at": 3}, rounds=50)).metrics
    assert (metrics["rounds"], metrics["model"]) == (3, close(fedavg([range(4)] * 3)))


@hearsay.algorithm("addresses_two", client=Stepper)
class AddressesTwo(PlainServer):
    def ask(self, round):
        for client in (0, 2):
            round.to(client).send(self.x)


def test_a_server_awaits_and_charges_only_the_clients_that_it_addresses():
    metrics = one(learning(timed(SERVER, 1, 9000, 2, 9000), "addresses_two", rounds=10)).metrics
    assert metrics["model"] == close(fedavg([[0, 2]] * 10))
    assert (metrics["seconds"], metrics["messages"], metrics["downlink_bits"]) == (close(0.02), 40, 20 * 128)


@hearsay.algorithm("half_of_the_shares", client=Stepper)
class HalfOfTheShares(PlainServer):
    def is_enough(self, round):
        return sum(share for _, share, _ in round.messages()) > 0.45


def test_a_server_closes_its_exchange_when_it_has_enough():
    metrics = one(learning(timed(SERVER, 900, 3, 900, 5), "half_of_the_shares", rounds=6)).metrics
    assert (metrics["model"], metrics["seconds"]) == (close(fedavg([[1, 3]] * 6)), close(0.03))


@hearsay.algorithm("reads_ages", client=Stepper)
class ReadsAges(PlainServer):
    def update(self, round):
        assert {client: round.t - sent for client, _, sent in round.scalars(1)} == round.ages
        round.log("age_of_last", round.ages.get(3, -1))


@pytest.mark.parametrize(("latency", "ages"), [("1ms", [0] * 5), ("7ms", [-1] + [1] * 4), ("12ms", [-1, -1, 2, 2, 2])])
def test_ages_count_the_rounds_since_a_message_was_sent(latency, ages):
    network = timed(SERVER, 10)
    network["overrides"].append({"nodes": [3], "link": {"latency": latency}})
    algorithm = {"type": "reads_ages", "deadline": "10ms", "on_late": "next"}
    assert one(learning(network, algorithm, rounds=5)).curves["age_of_last"][-5:].tolist() == ages


class Edge(hearsay.EdgeServer):
    edge_rounds: int = 1

    def update(self, round):
        self.x = round.mean()

    def answer(self, round):
        round.send(self.x)


@hearsay.algorithm("authors_tiers", client=Stepper, edge=Edge)
class Root(PlainServer):
    pass


@pytest.mark.parametrize(
    "topology", [TREE["topology"], {"type": "tiers", "parents": [4, 4, 5, 6, 5, 6]}], ids=["even", "uneven"]
)
@pytest.mark.parametrize("keys", [{}, {"clients_per_round": 1}, {"deadline": "8ms"}], ids=str)
def test_an_edge_server_is_hierarchical_fedavg(topology, keys):
    network = timed({"topology": topology, "link": {"latency": "1ms"}}, 1, 70, 2, 3)
    mine, built_in = (
        one(learning(network, algorithm | keys | {"edge_rounds": 3}, SHARES.tolist(), rounds=4)).metrics
        for algorithm in ({"type": "authors_tiers"}, {"type": "hierarchical_fedavg", "step": STEP})
    )
    assert mine["model"] == close(built_in["model"])
    assert (mine["seconds"], mine["messages"]) == (built_in["seconds"], built_in["messages"])


class PersonalClient(Stepper):
    def answer(self, round):
        super().answer(round)
        if self.node < 2:
            round.publish(CENTERS[self.node] + 1)


@hearsay.algorithm("two_personal_models", client=PersonalClient)
class TwoPersonalModels(PlainServer):
    pass


def test_a_client_counts_with_the_servers_model_until_it_publishes():
    metrics = one(learning(SERVER, "two_personal_models", rounds=3), {"record.metrics": ["loss", "local_loss"]}).metrics
    x = fedavg([range(4)] * 3)
    assert metrics["loss"] == close(loss(x))
    assert metrics["local_loss"] == close((2 + ((x - CENTERS[2:]) ** 2).sum() / 2) / 4)


# Peers in rounds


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
BETWEEN_ROUNDS_2_AND_3 = DISTANCES[2:4].mean()


@pytest.mark.parametrize("name", ["logged_dsgd", "logged_rows"])
def test_a_logged_number_has_a_curve_even_if_nodes_drift_apart(name):
    run = one(learning(timed(ring(), 1, 1, 1, 50), name, rounds=12))
    assert run.curves["distance_to_center"] == close(DISTANCES)


@pytest.mark.parametrize("name", ["logged_dsgd", "logged_rows"])
def test_a_logged_number_stops_a_run(name):
    study = learning(ring(), name, rounds=12, metric="distance_to_center", below=BETWEEN_ROUNDS_2_AND_3, every=1)
    assert one(study).metrics["rounds"] == 3


def test_a_logged_number_is_tuned_and_plotted():
    study = learning(ring(), {"type": "logged_dsgd"}, rounds=12) | {
        "tune": {"minimize": "distance_to_center", "grid": {"algorithm.step": [0.01, STEP, 1.9]}},
        "plots": [{"y": "distance_to_center", "target": BETWEEN_ROUNDS_2_AND_3}],
    }
    results = hearsay.run(study, threads=1)
    assert results.runs[0].metrics["distance_to_center"] == close(DISTANCES[-1])
    assert "1 of 1" in str(results) and "3.072 kbit" in str(results)  # the cost of three rounds
    assert any("distance" in plot.read_text() for plot in results.folder.rglob("*.svg"))


@pytest.mark.parametrize("name", ["logged_dsgd", "logged_rows"])
def test_a_peer_ends_the_run(name):
    metrics = one(learning(ring(), {"type": name, "ends_at": 3}, rounds=50)).metrics
    states = dsgd(3)
    has_updated = np.isclose(metrics["states"], states[3]).all(1)
    assert has_updated.any()
    assert metrics["states"][~has_updated] == close(states[2][~has_updated])


@hearsay.algorithm("first_peer_ends")
class FirstPeerEnds(hearsay.Peer):
    def update(self, round):
        self.x = self.x + 1
        if (self.node, round.t) == (0, 3):
            round.end_run()


def test_a_peers_end_run_does_not_wait_for_the_next_rounds_compute_time():
    metrics = one(learning(timed(ring(), 500), "first_peer_ends", rounds=50)).metrics
    assert metrics["seconds"] == close(3 * 0.5)


@hearsay.algorithm("averaged_dsgd")
class AveragedDsgd(hearsay.Peer):
    def start(self):
        self.total = np.zeros_like(self.x)

    def update(self, round):
        self.x = round.mix(self.x) - STEP * round.gradient(self.x)
        self.total = self.total + self.x
        round.publish(self.total / round.t)


@hearsay.algorithm("averaged_rows")
class AveragedRows(AveragedDsgd):
    row_wise = True


@pytest.mark.parametrize("name", ["averaged_dsgd", "averaged_rows"])
def test_a_published_average_is_measured_and_x_is_still_mixed(name):
    metrics = one(learning(ring(), name, rounds=8)).metrics
    averages = dsgd(8)[1:].mean(0)
    assert metrics["states"] == close(averages)
    assert metrics["loss"] == close(loss(averages.mean(0)))


@hearsay.algorithm("awaits_its_partner")
class AwaitsItsPartner(LoggedDsgd):
    def is_enough(self, round):
        return self.node ^ 1 in round.senders


def test_a_peer_closes_its_exchange_when_it_has_enough():
    network = ring() | {"overrides": [{"links": [[1, 2], [3, 0]], "link": {"latency": "1s"}}]}
    metrics = one(learning(network, "awaits_its_partner", rounds=5)).metrics
    x = np.zeros((4, 2))
    for _ in range(5):
        x = (2 * x + x[[1, 0, 3, 2]]) / 3 - STEP * (x - CENTERS)
    assert (metrics["states"], metrics["seconds"]) == (close(x), close(5 * 0.011))


# Selections, partitions and callbacks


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


def test_a_selection_keeps_its_state_within_a_run_only():
    runs = hearsay.run(selecting("longest_unasked") | {"repeats": 2}, threads=1).runs
    assert [run.metrics["model"] for run in runs] == [close(fedavg([t % 4] for t in range(7)))] * 2


def test_a_selection_reads_the_losses_at_the_servers_model():
    chosen = []
    for _ in range(7):
        chosen.append([np.argsort(((CENTERS - fedavg(chosen)) ** 2).sum(1))[2]])
    metrics = one(selecting({"type": "ranked_by_loss", "rank": 2})).metrics
    assert (metrics["model"], metrics["messages"]) == (close(fedavg(chosen)), 7 * 2 * (4 + 1))


OVERLAPPING = [[0, 1, 2, 3, 4], [3, 4, 5, 6], [6, 7, 8, 9, 10, 11], [0, 11]]


@hearsay.partition
def overlapping_rows(labels, nodes):
    return OVERLAPPING


def on_rows(study, **problem):
    return study | {"problem": {"type": "least_squares", "data": (FEATURES, TARGETS), "bias": False} | problem}


def test_a_row_that_two_nodes_share_counts_twice():
    study = on_rows(learning(SERVER, {"type": "fedavg", "step": STEP}, rounds=5), partition="overlapping_rows")
    rows, x = np.concatenate(OVERLAPPING), np.zeros(2)
    for _ in range(5):
        x = x - STEP * FEATURES[rows].T @ (FEATURES[rows] @ x - TARGETS[rows]) / len(rows)
    metrics = one(study).metrics
    assert metrics["model"] == close(x)
    assert metrics["loss"] == close(np.mean((FEATURES[rows] @ x - TARGETS[rows]) ** 2) / 2)
    assert "row" in failure(study, {"algorithm.privacy": {"clip": 1, "multiplier": 1}})


def test_a_callback_sees_each_point_of_each_run_and_stops_it():
    points = []

    def watch(point):
        points.append(point)
        return point["rounds"] >= 4

    study = learning(ring(), "logged_dsgd", rounds=12) | {"repeats": 2, "record": {"every": 2}}
    runs = hearsay.run(study, callback=watch).runs
    assert [(point["seed"], point["rounds"]) for point in points] == [(s, t) for s in (1, 2) for t in (0, 2, 4)]
    assert [point["distance_to_center"] for point in points[:3]] == close(DISTANCES[[0, 2, 4]])
    assert [(run.status, run.metrics["rounds"], run.metrics["loss"]) for run in runs] == [
        ("ok", 4, close(loss(dsgd(4)[4].mean(0))))
    ] * 2


@hearsay.callback
def stops_at_round(point, last: int = 2):
    return point["rounds"] >= last


def test_a_scenario_names_a_callback_and_the_run_can_be_replayed():
    changes = {"record.every": 1, "record.callback": {"type": "stops_at_round", "last": 5}}
    run = one(learning(SERVER, "plain_server", rounds=50), changes, trace=True)
    assert (run.metrics["rounds"], run.metrics["model"]) == (5, close(fedavg([range(4)] * 5)))
    assert hearsay.replay(run.trace)[4]["x"] == close(run.metrics["model"])


# Checkpoints and replay

JITTER = {"link": {"latency": {"type": "exponential", "mean": "3ms"}}}
RESUMABLE = {
    "selection": selecting("longest_unasked"),
    "losses": selecting("ranked_by_loss"),
    "late": learning(SERVER | JITTER, {"type": "plain_server", "wait_for": 2, "on_late": "next"}),
    "is_enough": learning(SERVER | JITTER, "half_of_the_shares"),
    "tree": learning(TREE | JITTER, {"type": "authors_tiers", "edge_rounds": 2, "wait_for": 1}),
    "published": learning(ring() | JITTER, "averaged_dsgd"),
    "logged": learning(ring() | JITTER, "logged_rows"),
    "asynchronous server": learning(SERVER | JITTER, "authors_async_sgd"),
    "shared token": learning(ring() | JITTER, {"type": "shared_token", "style": "compute"}),
    "token": learning(ring() | JITTER, {"type": "shuttling_token", "style": "timer"}),
}


@pytest.mark.parametrize("name", RESUMABLE)
def test_a_continued_run_and_a_replay_repeat_the_whole_run(name, tmp_path):
    whole = one(RESUMABLE[name], {"stop.rounds": 11}, trace=True)
    assert len(hearsay.replay(whole.trace)) >= 4  # a difference raises Mismatch
    one(RESUMABLE[name], {"stop.rounds": 6}, out=tmp_path, checkpoint=True)
    continued = one(RESUMABLE[name], {"stop.rounds": 11}, out=tmp_path, resume=True)
    assert continued.fingerprint == whole.fingerprint
    np.testing.assert_equal(continued.metrics, whole.metrics)


def test_a_protocol_continues_with_its_timers_and_finished_nodes(tmp_path):
    study = {"network": ring(), "algorithm": {"type": "ticks_until_done", "call": "finish"}}
    assert one(study, {"stop.time": "2.5s"}, out=tmp_path, checkpoint=True).metrics["ticks"] == 7
    metrics = one(study, {"stop.time": "9s"}, out=tmp_path, resume=True).metrics
    assert (metrics["ticks"], metrics["seconds"]) == (10, close(4.03))


# Mistakes


@hearsay.algorithm("makes_a_mistake")
class MakesAMistake(hearsay.Protocol):
    mistake: str

    def on_start(self, turn):
        {
            "stranger": lambda: turn.post(2),
            "gradient": lambda: turn.gradient(np.zeros(2)),
            "unlisted log": lambda: turn.log(self.mistake.replace(" ", "_"), 1),
            "negative bits": lambda: turn.send_bits(-1),
            "negative timer": lambda: turn.set_timer(-1, 0),
        }[self.mistake]()


@pytest.mark.parametrize(
    ("mistake", "word"),
    [
        ("stranger", "neighbour"),
        ("gradient", "gradient"),
        ("unlisted log", "logs"),
        ("negative bits", "bits"),
        ("negative timer", "timer"),
    ],
)
def test_a_mistake_in_a_handler_is_named_with_its_node(mistake, word):
    message = failure({"network": ring(), "algorithm": {"type": "makes_a_mistake", "mistake": mistake}})
    assert word in message and "node 0" in message


@hearsay.selection
def chooses_badly(choice, case: int = 0):
    return [[1, 1], [4], 0.5][case]


@hearsay.algorithm("publishes_too_much")
class PublishesTooMuch(hearsay.Peer):
    def update(self, round):
        round.publish(np.zeros(3))


@hearsay.algorithm("forgets_a_role", roles=[Scaler])
class ForgetsARole(hearsay.Protocol):
    def role(self):
        return Responder


PRIVATE = {"privacy": {"clip": 1, "multiplier": 1}}
MISTAKES = {
    "chosen twice": (selecting({"type": "chooses_badly", "case": 0}), "client 1 is chosen twice"),
    "no such client": (selecting({"type": "chooses_badly", "case": 1}), "client 4"),
    "no list": (selecting({"type": "chooses_badly", "case": 2}), "must return a list"),
    "wrong length": (learning(ring(), "publishes_too_much", rounds=2), "must have 2 values, but has 3"),
    "unlisted role": ({"network": ring(), "algorithm": "forgets_a_role"}, "roles"),
    "a problem for a protocol": (learning(ring(), "hop_count", rounds=2), "problem"),
    "no problem for a peer": ({"network": ring(), "algorithm": "logged_dsgd", "stop": {"rounds": 2}}, "problem"),
    "no edge class": (learning(TREE, "plain_server", rounds=2), "middle nodes"),
    "private end_run": (on_rows(learning(SERVER, {"type": "plain_server", "ends_at": 1} | PRIVATE, rounds=3)), "priva"),
    "private callback": (
        on_rows(learning(SERVER, {"type": "fedavg", "step": 1} | PRIVATE, rounds=3))
        | {"record": {"callback": "stops_at_round"}},
        "callback",
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_in_a_study_is_named(name):
    study, words = MISTAKES[name]
    assert words in failure(study)


def test_a_mistake_in_a_definition_is_named():
    with pytest.raises(TypeError, match=r"define role\(self\)"):
        hearsay.algorithm("no_role_method", roles=[Scaler])(HopCount)
    with pytest.raises(TypeError, match="EdgeServer"):
        hearsay.algorithm("wrong_edge", client=Stepper, edge=Stepper)(PlainServer)
    with pytest.raises(ValueError, match="median"):
        hearsay.algorithm("wrong_rule", logs={"distance": "median"})(HopCount)
