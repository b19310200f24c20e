"""Servers and peers in rounds, as their author writes them."""

import numpy as np
import pytest
from authored_protocols import (
    CENTERS,
    DISTANCES,
    SERVER,
    SHARES,
    STEP,
    TREE,
    AveragedDsgd,
    LoggedDsgd,
    PlainServer,
    Stepper,
    close,
    dsgd,
    fedavg,
    learning,
    loss,
    one,
    ring,
    timed,
)

import hearsay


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
