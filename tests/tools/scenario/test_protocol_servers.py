"""Trees, waiting and selections are compared with calculations in NumPy."""

import networkx
import numpy as np
import pytest
from protocol_scenarios import CENTERS, SHARES, STEP, close, fedavg, one, power_of_choice, scenario, served, tree

import hearsay

# A list is a server, and a number is a client.
UNEVEN = {"parents": [6, 6, 7, 7, 7, 9, 8, 8, 9]}
UNEVEN_LISTS = [5, [[0, 1], [2, 3, 4]]]


def share_below(node):
    return SHARES[node] if isinstance(node, int) else sum(map(share_below, node))


def trained(node, x, rounds, weigh=share_below):
    if isinstance(node, int):
        return CENTERS[node] + (1 - STEP) ** 2 * (x - CENTERS[node])
    for _ in range(rounds):
        x = np.average([trained(child, x, 3, weigh) for child in node], axis=0, weights=list(map(weigh, node)))
    return x


@pytest.mark.parametrize(
    ("shape", "lists"),
    [
        ({"children": [2, 3]}, [[0, 1, 2], [3, 4, 5]]),
        ({"children": [3, 1, 2]}, [[[0, 1]], [[2, 3]], [[4, 5]]]),
        ({"parents": [7, 6, 7, 6, 6, 6, 8, 8]}, [[0, 2], [1, 3, 4, 5]]),
        (UNEVEN, UNEVEN_LISTS),
    ],
)
def test_a_tree_runs_nested_fedavg(shape, lists):
    assert one(tree(shape, 2)).metrics["model"] == close(trained(lists, np.zeros(2), 2))


def test_the_time_and_bits_of_three_levels():
    metrics = one(tree(UNEVEN, 2, network={"link": {"latency": "2ms"}})).metrics
    assert metrics["seconds"] == close(2 * (4 + 3 * (4 + 3 * (4 + 1))) / 1000)
    questions = 2 * (2 + 3 * 2 + 9 * 5)
    assert metrics["messages"] == 2 * questions
    assert metrics["uplink_bits"] == metrics["downlink_bits"] == questions * 2 * 64


def weight_in_whole_tree(node):
    """A middle node weighs as all the clients below it, whether or not they answered."""
    if isinstance(node, int):
        return SHARES[node]
    return SHARES[:3].sum() if node[0] < 3 else SHARES[3:].sum()


@pytest.mark.parametrize(("waiting", "edge_round_ms"), [({"wait_for": 2}, 4), ({"deadline": "10ms"}, 10)])
def test_the_lowest_servers_go_on_without_their_slow_clients(waiting, edge_round_ms):
    metrics = one(tree({"children": [2, 3]}, 2, [1, 2, 900, 900, 3, 4], **waiting)).metrics
    assert metrics["model"] == close(trained([[0, 1], [4, 5]], np.zeros(2), 2, weight_in_whole_tree))
    assert metrics["seconds"] == close(2 * 3 * edge_round_ms / 1000)


def test_a_middle_node_that_hears_no_child_is_left_out():
    metrics = one(tree({"children": [2, 3]}, 2, [900, 900, 900], deadline="10ms")).metrics
    assert metrics["model"] == close(trained([[3, 4, 5]], np.zeros(2), 2))


def test_a_higher_server_waits_for_its_childrens_rounds_and_one_more_deadline():
    slow = {"network.overrides": [{"links": [[6, 8]], "link": {"latency": "1s"}}]}
    metrics = one(tree({"children": [2, 3]}, 2, deadline="10ms"), slow).metrics
    assert metrics["model"] == close(trained([[3, 4, 5]], np.zeros(2), 2))
    assert metrics["seconds"] == close(2 * (3 + 1) * 0.01)


def test_a_server_waits_for_the_fastest_and_rescales_their_shares():
    metrics = one(served(5, 6, [70, 2, 80, 5, 3, 90], {"link": {"latency": "1ms"}}, wait_for=3)).metrics
    assert metrics["model"] == close(fedavg([[1, 3, 4]] * 5))
    assert metrics["seconds"] == close(5 * 0.007)


@pytest.mark.parametrize("waiting", [{"wait_for": 1}, {"deadline": "10ms"}])
@pytest.mark.parametrize("on_late", ["drop", "next"])
def test_a_late_answer_is_dropped_or_used_in_the_next_round(waiting, on_late):
    """Rounds take 10 ms. Client 1 answers 13 ms after each question, which is in the following round."""
    overrides = [
        {"nodes": [0], "node": {"compute": "10ms"}},
        {"links": [[1, 2]], "link": {"latency": "6ms"}},
    ]
    metrics = one(served(6, 2, network={"overrides": overrides}, on_late=on_late, **waiting)).metrics
    x, late = np.zeros(2), []
    for _ in range(6):
        changes = [STEP * (CENTERS[0] - x), *late]
        late = [STEP * (CENTERS[1] - x)] if on_late == "next" else []
        x = x + np.average(changes, axis=0, weights=SHARES[: len(changes)])
    assert metrics["model"] == close(x)
    assert metrics["seconds"] == close(0.06)


@pytest.mark.parametrize("on_late", ["drop", "next"])
def test_peers_wait_for_their_nearest_neighbour(on_late):
    """Rounds take 10 ms on a ring of four. Messages on the two slow edges arrive in the following round."""
    algorithm = {"type": "dsgd", "wait_for": 1, "on_late": on_late}
    overrides = [{"links": [[1, 2], [3, 0]], "link": {"latency": "13ms"}}]
    ring = scenario({"type": "ring", "nodes": 4}, algorithm, 6, 4, link={"latency": "9ms"}, overrides=overrides)
    metrics = one(ring, {"problem.shares": "equal"}).metrics
    x, previous = np.zeros((4, 2)), None
    for _ in range(6):
        far = previous[[3, 2, 1, 0]] if on_late == "next" and previous is not None else x
        x, previous = (x + x[[1, 0, 3, 2]] + far) / 3 - STEP * (x - CENTERS[:4]), x
    assert metrics["states"] == close(x)
    assert metrics["seconds"] == close(0.06)


def test_a_peer_with_fewer_senders_waits_for_all_of_them():
    star = scenario(networkx.star_graph(3), {"type": "dsgd"}, 5, 4, link={"latency": "3ms"})
    assert np.array_equal(one(star, {"algorithm.wait_for": 3}).metrics["states"], one(star).metrics["states"])


def asked(selection, count, rounds, network=None):
    """Client i's center is the i-th unit vector and the step is 1, so x shows who answered in each round."""
    study = served(rounds, network=network, step=1, clients_per_round=count, selection=selection)
    study["problem"]["centers"] = np.eye(6).tolist()
    study["record"] = {"every": 1, "metrics": ["clients_in_model"]}
    masks = one(study).curves["clients_in_model"][1:].astype(int)
    return (masks[:, None] >> np.arange(6)) & 1


@hearsay.metric
def clients_in_model(moment):
    return float((moment.x > 1e-9) @ 2 ** np.arange(6))


def inclusion_of_two(p):
    return p + np.array([sum(p[j] * p[i] / (1 - p[j]) for j in range(6) if j != i) for i in range(6)])


@pytest.mark.parametrize(
    ("selection", "count", "expected"),
    [("uniform", 2, np.full(6, 1 / 3)), ("by_share", 1, SHARES), ("by_share", 2, inclusion_of_two(SHARES))],
)
def test_the_frequencies_of_random_selections(selection, count, expected):
    chosen = asked(selection, count, 4000)
    assert (chosen.sum(1) == count).all()
    assert (np.abs(chosen.mean(0) - expected) < 4 * np.sqrt(expected * (1 - expected) / 4000)).all()


def test_round_robin_wraps_around():
    metrics = one(served(7, clients_per_round=4, selection="round_robin")).metrics
    assert metrics["model"] == close(fedavg([(4 * t + np.arange(4)) % 6 for t in range(7)]))


def test_power_of_choice_takes_the_highest_losses_and_pays_for_asking():
    network = {"link": {"latency": "2ms"}}
    metrics = one(served(8, network=network, clients_per_round=2, selection=power_of_choice(6))).metrics
    chosen = []
    for _ in range(8):
        chosen.append(np.argsort(((CENTERS - fedavg(chosen)) ** 2).sum(1))[-2:])
    assert len({tuple(sorted(pair)) for pair in chosen}) > 1
    assert metrics["model"] == close(fedavg(chosen))
    assert metrics["messages"] == 8 * 2 * (6 + 2)
    assert metrics["uplink_bits"] == 8 * 64 * (6 + 2 * 2)
    assert metrics["seconds"] == close(8 * (2 * 4 + 1) / 1000)


@pytest.mark.parametrize("selection", ["uniform", "by_share", "round_robin", power_of_choice(3), power_of_choice(6)])
def test_a_selection_asks_only_present_clients(selection, tmp_path):
    (tmp_path / "away.csv").write_text("node,leaves,returns\n1,0,\n5,0,\n")
    chosen = asked(selection, 2, 60, {"node": {"churn": {"type": "file", "path": str(tmp_path / "away.csv")}}})
    assert (chosen.sum(1) == 2).all()
    assert np.flatnonzero(chosen.sum(0)).tolist() == [0, 2, 3, 4]


def test_each_lowest_server_selects_among_its_own_clients():
    study = tree({"children": [2, 3]}, 4, edge_rounds=1, clients_per_round=1, selection="round_robin")
    x = np.zeros(2)
    for t in range(4):
        answers = [trained(first + t % 3, x, 1) for first in (0, 3)]
        x = np.average(answers, axis=0, weights=[SHARES[:3].sum(), SHARES[3:].sum()])
    assert one(study).metrics["model"] == close(x)
