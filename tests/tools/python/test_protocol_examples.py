"""Each protocol in docs/examples is compared with a calculation that does not use hearsay."""

from pathlib import Path

import gradient_coding
import ifca
import leader_election
import numpy as np
import pytest
import secure_aggregation

import hearsay

RNG = np.random.default_rng(3)
FEATURES, TARGETS = RNG.normal(size=(25, 3)), RNG.normal(size=25)
CENTERS = RNG.normal(size=(4, 5))
SHARES = np.array([0.1, 0.2, 0.3, 0.4])


def one(scenario, changes=None, **options):
    run = hearsay.run({"precision": "float64"} | scenario, set=changes, threads=1, **options).runs[0]
    assert run.status == "ok"
    return run


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-11)


@pytest.mark.parametrize("example", [gradient_coding, ifca, leader_election, secure_aggregation])
def test_an_example_is_under_40_lines(example):
    assert len(Path(example.__file__).read_text().splitlines()) < 40


COMPUTE_MS = np.array([3, 50, 70, 7, 5, 90])


def coded(copies, **network):
    overrides = [{"nodes": [i], "node": {"compute": f"{ms}ms"}} for i, ms in enumerate(COMPUTE_MS)]
    partition = {"type": "replicated", "copies": copies, "partition": "contiguous"}
    return {
        "network": {"topology": {"type": "server", "clients": 6}, "link": {"latency": "2ms"}, "overrides": overrides}
        | network,
        "problem": {"type": "least_squares", "data": (FEATURES, TARGETS), "bias": False, "partition": partition},
        "algorithm": {"type": "gradient_coding", "step": 0.2, "copies": copies},
        "stop": {"rounds": 12},
        "record": {"states": True},
    }


def gradient_descent(rounds):
    x = np.zeros(3)
    for _ in range(rounds):
        x = x - 0.2 * FEATURES.T @ (FEATURES @ x - TARGETS) / len(TARGETS)
    return x


@pytest.mark.parametrize("copies", [1, 2, 3, 6])
def test_gradient_coding_is_gradient_descent_at_the_pace_of_each_groups_fastest(copies):
    metrics = one(coded(copies)).metrics
    x = gradient_descent(12)
    assert metrics["model"] == close(x)
    assert metrics["loss"] == close(np.mean((FEATURES @ x - TARGETS) ** 2) / 2)
    assert metrics["seconds"] == close(12 * (COMPUTE_MS.reshape(-1, copies).min(1).max() + 4) / 1000)


def test_gradient_coding_stays_exact_when_one_client_of_each_group_is_cut_off():
    metrics = one(coded(2, faults=[{"type": "outage", "nodes": [1, 2, 5]}])).metrics
    assert metrics["model"] == close(gradient_descent(12))
    assert metrics["seconds"] == close(12 * (7 + 4) / 1000)


def test_ifca_trains_two_models_and_reports_each_clients_own():
    centers = np.array([[-3, -2], [-2, -4], [0.4, 0.1], [5, 4], [6, 3.0]])
    shares = np.array([1, 2, 1, 3, 3]) / 10
    models, losses, fractions = np.array([[-1.0, -1], [1, 1]]), [], []
    for _ in range(15):
        distances = ((centers[:, None] - models) ** 2).sum(2) / 2
        cluster = distances.argmin(1)
        losses.append(shares @ distances.min(1))
        fractions.append(cluster.mean())
        used = models[cluster]
        np.subtract.at(models, cluster, 0.5 * shares[:, None] * (used - centers))
    assert set(fractions) == {0.6, 0.4}  # the middle client changes its cluster

    scenario = {
        "network": {"topology": {"type": "server", "clients": 5}},
        "problem": {"type": "quadratic", "centers": centers.tolist(), "shares": shares.tolist(), "start": 0},
        "algorithm": {"type": "ifca", "step": 0.5},
        "stop": {"rounds": 15},
        "record": {"states": True, "every": 1, "metrics": ["loss", "local_loss"]},
    }
    run = one(scenario, trace=True)
    assert run.metrics["model"] == close(models.mean(0))
    assert run.curves["local_loss"][1:] == close(losses)
    assert run.curves["in_second_cluster"][-15:] == close(fractions)
    assert np.array(one(scenario, {"algorithm.type": "watched_ifca"}).metrics["model"]) == close(models[1])


@hearsay.algorithm("watched_ifca", client=ifca.Member)
class WatchedIfca(ifca.Ifca):
    def update(self, round):
        super().update(round)
        round.publish(self.models[1])


def secure(**network):
    return {
        "network": {"topology": {"type": "server", "clients": 4}, "link": {"latency": "2ms"}} | network,
        "problem": {"type": "quadratic", "centers": CENTERS.tolist(), "shares": SHARES.tolist(), "start": 0},
        "algorithm": {"type": "secure_sgd", "step": 0.3},
        "stop": {"rounds": 5},
        "record": {"states": True},
    }


def plain_sgd(survivors_by_round):
    x = np.zeros(5)
    for survivors in survivors_by_round:
        x = x - 0.3 * np.mean([4 * SHARES[i] * (x - CENTERS[i]) for i in survivors], axis=0)
    return x


def test_secure_aggregation_is_plain_sgd_and_costs_two_questions():
    metrics = one(secure()).metrics
    assert metrics["model"] == close(plain_sgd([range(4)] * 5))
    assert metrics["downlink_bits"] == 5 * 4 * 64 * ((4 + 5) + 1)  # the invited and x; no dropouts
    assert metrics["uplink_bits"] == 5 * 4 * 64 * (5 + 1)  # a masked gradient; no seeds
    assert metrics["messages"] == 5 * 4 * 4


def test_secure_aggregation_removes_the_masks_of_dropouts():
    fault = {"type": "drop", "links": [[1, 4], [2, 4]], "one_way": True, "rounds": [3]}
    metrics = one(secure(faults=[fault])).metrics
    assert metrics["model"] == close(plain_sgd([range(4), range(4), [0, 3], range(4), range(4)]))
    # In round 3 the second question names two dropouts to two survivors, and each answers with two seeds.
    assert metrics["downlink_bits"] == 64 * (5 * 4 * 9 + 4 * 4 + 2 * 2)
    assert metrics["uplink_bits"] == 64 * (5 * 4 * 5 + 4 * 4 + 2 * 2)


def test_secure_aggregation_skips_a_round_with_a_second_dropout():
    fault = {"type": "outage", "links": [[1, 4]], "one_way": True, "start": "6ms", "end": "9ms"}
    assert one(secure(faults=[fault])).metrics["model"] == close(plain_sgd([range(4)] * 4))


@hearsay.algorithm("curious_secure_sgd", client=secure_aggregation.Masker)
class CuriousServer(secure_aggregation.SecureSgd):
    def update(self, round):
        masks = np.array([self.masked[i] - 4 * SHARES[i] * (self.x - CENTERS[i]) for i in range(4)])
        round.log("smallest_mask", np.linalg.norm(masks, axis=1).min())
        round.log("sum_of_masks", np.linalg.norm(masks.sum(0)))
        round.log("one_coordinate", masks[0, 0])
        super().update(round)


def test_single_answers_are_masked_afresh_in_each_round():
    curves = one(secure(), {"algorithm.type": "curious_secure_sgd", "record.every": 1}).curves
    assert curves["smallest_mask"][-5:].min() > 50
    assert curves["sum_of_masks"][-5:].max() < 1e-10
    assert len(set(curves["one_coordinate"][-5:].round(3))) == 5


TICKET_LOGS = {f"ticket_{node}": "max" for node in range(12)}


@hearsay.algorithm("watched_election", logs={"leader": "min", "ticket": "max"} | TICKET_LOGS)
class WatchedElection(leader_election.LeaderElection):
    def on_start(self, turn):
        super().on_start(turn)
        turn.log(f"ticket_{self.node}", self.ticket)


def chang_roberts_messages(tickets):
    """A ticket travels until it meets one that is not lower. The announcement then goes round once."""
    n = len(tickets)
    hops = [next(k for k in range(1, n + 1) if tickets[(i + k) % n] >= tickets[i]) for i in range(n)]
    return sum(hops) + n


def election(nodes, seed, name, **link):
    network = {"topology": {"type": "ring", "nodes": nodes}, "link": {"latency": "10ms"} | link}
    return one({"seed": seed, "network": network, "algorithm": name}).metrics


@pytest.mark.parametrize(("nodes", "seed"), [(3, 1), (7, 2), (12, 3), (12, 4)])
def test_leader_election_is_chang_roberts(nodes, seed):
    watched = election(nodes, seed, "watched_election")
    tickets = [int(watched[f"ticket_{node}"]) for node in range(nodes)]
    metrics = election(nodes, seed, "leader_election")
    assert metrics["leader"] == watched["leader"] == np.argmax(tickets)  # the maximum and the minimum over the nodes
    assert metrics["ticket"] == max(tickets)
    assert metrics["messages"] == chang_roberts_messages(tickets)
    assert metrics["bits"] == 64 * metrics["messages"]
    assert metrics["seconds"] == close(2 * nodes * 0.01)


def test_leader_election_finds_the_same_leader_on_lossy_links():
    clean, lossy = (election(12, 3, "watched_election", erasure=erasure) for erasure in (0, 0.3))
    assert lossy["erased"] > 0
    assert lossy["leader"] == clean["leader"]
