"""The built-in keys of docs/protocols.md are compared with calculations in NumPy."""

import networkx
import numpy as np
import pytest

import hearsay

RNG = np.random.default_rng(5)
CENTERS = RNG.normal(size=(6, 2))
SHARES = np.array([1, 2, 3, 4, 5, 9]) / 24
FEATURES = RNG.normal(size=(42, 3))
LABELS = (FEATURES @ RNG.normal(size=(3, 3)) + RNG.normal(size=(42, 3))).argmax(1)
STEP = 0.25


def one(scenario, changes=None, **options):
    run = hearsay.run(scenario, set=changes, threads=1, **options).runs[0]
    assert run.status == "ok"
    return run


def refusal(scenario, changes=None):
    with pytest.raises(hearsay.InputError) as caught:
        hearsay.run(scenario, set=changes, threads=1)
    return str(caught.value)


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def scenario(topology, algorithm, rounds, nodes=6, compute_ms=(), **network):
    """A quadratic whose gradient at node i is x − CENTERS[i]."""
    overrides = [{"nodes": [i], "node": {"compute": f"{ms}ms"}} for i, ms in enumerate(compute_ms)]
    problem = {"type": "quadratic", "centers": CENTERS[:nodes].tolist(), "shares": SHARES[:nodes].tolist(), "start": 0}
    return {
        "precision": "float64",
        "network": {"topology": topology, "overrides": overrides} | network,
        "problem": problem,
        "algorithm": {"step": STEP} | algorithm,
        "stop": {"rounds": rounds},
        "record": {"states": True},
    }


def served(rounds, nodes=6, compute_ms=(), network=None, **algorithm):
    topology = {"type": "server", "clients": nodes}
    return scenario(topology, {"type": "fedavg"} | algorithm, rounds, nodes, compute_ms, **(network or {}))


def tree(shape, rounds, compute_ms=(), network=None, **algorithm):
    algorithm = {"type": "hierarchical_fedavg", "local_steps": 2, "edge_rounds": 3} | algorithm
    return scenario({"type": "tiers"} | shape, algorithm, rounds, 6, compute_ms, **(network or {}))


def on_rows(base, **problem):
    return base | {"problem": {"type": "softmax", "data": (FEATURES, LABELS), "partition": "contiguous"} | problem}


def fedavg(clients_by_round):
    x = np.zeros(2)
    for clients in map(list, clients_by_round):
        x = x + STEP * np.average(CENTERS[clients] - x, axis=0, weights=SHARES[clients])
    return x


# Trees. A list is a server, and a number is a client.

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


# Waiting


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


# Selections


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


def power_of_choice(candidates):
    return {"type": "power_of_choice", "candidates": candidates}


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


# Who holds data


def test_relays_mix_but_have_no_gradient_and_are_not_measured():
    study = scenario({"type": "ring", "nodes": 5}, {"type": "dsgd"}, 9, 3, relays=[1, 4])
    metrics = one(study, {"problem.shares": "equal"}).metrics
    x, holders = np.zeros((5, 2)), [0, 2, 3]
    for _ in range(9):
        gradients = np.zeros((5, 2))
        gradients[holders] = x[holders] - CENTERS[:3]
        x = (np.roll(x, 1, 0) + x + np.roll(x, -1, 0)) / 3 - STEP * gradients
    mean = x[holders].mean(0)
    assert metrics["model"] == close(mean)
    assert metrics["loss"] == close(((mean - CENTERS[:3]) ** 2).sum(1).mean() / 2)
    assert metrics["variance"] == close(((x[holders] - mean) ** 2).sum(1).mean())


def test_gradient_tracking_through_relays_finds_the_optimum_of_unequal_shares():
    study = scenario({"type": "ring", "nodes": 5}, {"type": "gradient_tracking", "step": 0.1}, 800, 3, relays=[1, 4])
    assert one(study).metrics["model"] == close(np.average(CENTERS[:3], axis=0, weights=SHARES[:3]))


WITH_BIAS = np.c_[FEATURES, np.ones(42)]
SHARDS = np.array_split(np.arange(42), 4)


def softmax_gradient(x, rows):
    scores = np.exp(WITH_BIAS[rows] @ x.T)
    return (scores / scores.sum(1, keepdims=True) - np.eye(3)[LABELS[rows]]).T @ WITH_BIAS[rows] / len(rows)


def softmax_loss(x, rows):
    scores = WITH_BIAS[rows] @ x.T
    return np.mean(np.log(np.exp(scores).sum(1)) - scores[np.arange(len(rows)), LABELS[rows]])


def accuracy(x, rows):
    return np.mean((WITH_BIAS[rows] @ x.T).argmax(1) == LABELS[rows])


def ditto(shards, shares, rounds):
    x, personal = np.zeros((3, 4)), np.zeros((4, 3, 4))
    for _ in range(rounds):
        for v, rows in zip(personal, shards, strict=True):
            v -= STEP * (softmax_gradient(v, rows) + 0.1 * (v - x))
        x = x - STEP * np.average([softmax_gradient(x, rows) for rows in shards], axis=0, weights=shares)
    return x, personal


@pytest.mark.parametrize(("problem", "shares"), [({}, [11, 11, 10, 10]), ({"shares": "equal"}, [1, 1, 1, 1])])
def test_shares_follow_the_rows_unless_they_are_equal(problem, shares):
    metrics = one(on_rows(served(6, 4), **problem)).metrics
    x, _ = ditto(SHARDS, shares, 6)
    assert metrics["model"] == close(x.ravel())
    assert metrics["loss"] == close(np.average([softmax_loss(x, rows) for rows in SHARDS], weights=shares))


@pytest.mark.parametrize("algorithm", [{"type": "fedavg"}, {"type": "ditto", "penalty": 0.1}])
def test_held_out_rows_are_tested_and_not_trained_on(algorithm):
    study = on_rows(served(6, 4, **algorithm), holdout=0.4, shares=[1, 2, 3, 4])
    run = one(study, {"record.metrics": ["local_loss", "local_accuracy", "worst_local_accuracy"]})
    problem = hearsay.open_problem(run)
    kept = [np.abs(problem.train_data[0][rows][:, None] - WITH_BIAS).sum(2).argmin(1) for rows in problem.shards]
    held = [np.setdiff1d(rows, own) for rows, own in zip(SHARDS, kept, strict=True)]
    assert [len(rows) for rows in held] == [4] * 4

    x, personal = ditto(kept, [1, 2, 3, 4], 6)
    models = personal if algorithm["type"] == "ditto" else [x] * 4
    accuracies = list(map(accuracy, models, held))
    assert run.metrics["model"] == close(x.ravel())
    assert run.metrics["local_loss"] == close(np.average(list(map(softmax_loss, models, kept)), weights=[1, 2, 3, 4]))
    assert run.metrics["local_accuracy"] == close(np.average(accuracies, weights=[1, 2, 3, 4]))
    assert run.metrics["worst_local_accuracy"] == close(min(accuracies))


@pytest.mark.parametrize("has_test_data", [True, False])
def test_node_accuracy_is_of_the_personal_models_under_ditto(has_test_data):
    """Without test data, each model is measured on every node's training rows, weighted by the shares."""
    study = on_rows(served(6, 4, type="ditto", penalty=0.1), shares="equal")
    if has_test_data:
        study["problem"]["test_data"] = (FEATURES, LABELS)
    metrics = one(study, {"record.metrics": ["mean_node_accuracy", "worst_node_accuracy"]}).metrics
    tests = [np.arange(42)] if has_test_data else SHARDS
    accuracies = [np.mean([accuracy(v, rows) for rows in tests]) for v in ditto(SHARDS, [1] * 4, 6)[1]]
    assert len(set(accuracies)) > 1
    assert metrics["mean_node_accuracy"] == close(np.mean(accuracies))
    assert metrics["worst_node_accuracy"] == close(min(accuracies))


def test_node_accuracy_is_absent_under_fedavg():
    study = on_rows(served(6, 4))
    assert "mean_node_accuracy" not in one(study).metrics
    named = hearsay.run(study, set={"record.metrics": ["accuracy", "mean_node_accuracy"]}, threads=1)
    assert "mean_node_accuracy" not in named.runs[0].metrics and "has no mean_node_accuracy" in str(named)


# Time and bits


@pytest.mark.parametrize(
    ("changes", "round_ms"),
    [
        ({"problem.batch": 4}, 1 + 5 + 4 * 2),
        ({"problem.batch": 4, "algorithm.local_steps": 3}, 1 + 3 * (5 + 4 * 2)),
        ({}, 1 + 5 + 11 * 2),
        ({"problem.holdout": 0.4}, 1 + 5 + 7 * 2),
        ({"problem.batch": 4, "algorithm.local_epochs": 2}, 1 + 2 * (3 * 5 + 11 * 2)),
        ({"problem.batch": 4, "network.node.stragglers": {"fraction": 0.25, "slowdown": 3}}, 3 * (1 + 5 + 4 * 2)),
        ({"problem.batch": 4, "algorithm.type": "ditto", "algorithm.penalty": 1}, 1 + 2 * (5 + 4 * 2)),
    ],
)
def test_sample_time_is_charged_for_each_row(changes, round_ms):
    study = on_rows(served(3, 4, network={"node": {"gradient_time": "5ms", "sample_time": "2ms"}}))
    assert one(study, changes).metrics["seconds"] == close(3 * round_ms / 1000)


def test_uplink_and_downlink_bits_count_headers_and_lost_messages():
    network = {"link": {"header_bits": 10}, "faults": [{"type": "drop", "nodes": [0], "rounds": [2]}]}
    metrics = one(served(5, network=network)).metrics
    assert (metrics["downlink_bits"], metrics["uplink_bits"]) == (30 * 138, 29 * 138)
    assert metrics["bits"] == 59 * 138


def test_a_compressor_changes_only_the_uplink():
    metrics = one(served(5, clients_per_round=2, compressor={"type": "top_k", "k": 1})).metrics
    assert metrics["downlink_bits"] == 10 * 128
    assert 0 < metrics["uplink_bits"] == metrics["bits"] - 10 * 128 < 10 * 128


# Spreading a message


def test_flooding_follows_the_shortest_paths():
    graph = networkx.connected_watts_strogatz_graph(14, 4, 0.3, seed=1)
    rng = np.random.default_rng(0)
    latency = dict(zip(graph.edges, rng.integers(1000, 9000, len(graph.edges)).tolist(), strict=True))
    networkx.set_edge_attributes(timed := graph.copy(), latency, "us")
    overrides = [{"links": [list(edge)], "link": {"latency": f"{us}us"}} for edge, us in latency.items()]
    study = {
        "network": {"topology": graph, "overrides": overrides},
        "algorithm": {"type": "flooding", "source": 3, "bits": 100},
        "record": {"every": "1ms"},
    }
    run = one(study)
    arrivals = np.array(list(networkx.single_source_dijkstra_path_length(timed, 3, weight="us").values())) / 1e6
    assert run.metrics["seconds"] == close(arrivals.max())
    assert run.metrics["messages"] == 2 * len(graph.edges) - 13
    assert run.metrics["bits"] == 100 * run.metrics["messages"]
    assert run.curves["informed"][1:] == close([np.mean(arrivals <= t + 1e-12) for t in run.curves["seconds"][1:]])
    assert "loss" not in run.metrics


def test_flooding_ends_when_it_can_reach_nobody_else():
    network = {"topology": {"type": "ring", "nodes": 8}, "faults": [{"type": "partition", "groups": [[0, 1, 2]]}]}
    assert one({"network": network, "algorithm": "flooding"}).metrics["informed"] == 3 / 8


@pytest.mark.parametrize(("mode", "push", "pull"), [("push", 1, 0), ("pull", 0, 1), ("push_pull", 1, 1)])
def test_a_rumour_from_the_center_of_a_star_takes_its_expected_time(mode, push, pull):
    """With k of its 5 leaves uninformed, the center reaches one at the rate k/5, and they ask at the rate k."""
    algorithm = {"type": "rumour", "interval": "1s", "mode": mode}
    study = {"network": {"topology": networkx.star_graph(5)}, "algorithm": algorithm, "repeats": 150}
    runs = hearsay.run(study).runs
    waits = 1 / (np.arange(1, 6) * (push / 5 + pull))
    assert all(run.metrics["informed"] == 1 for run in runs)
    mean = np.mean([run.metrics["seconds"] for run in runs])
    assert mean == pytest.approx(waits.sum(), abs=3 * np.sqrt((waits**2).sum() / 150))


@pytest.mark.parametrize(("mode", "speed"), [("push", 1), ("pull", 1), ("push_pull", 2)])
def test_a_rumour_on_a_complete_graph_takes_its_expected_time(mode, speed):
    algorithm = {"type": "rumour", "interval": "1s", "mode": mode, "source": 7}
    study = {"network": {"topology": {"type": "complete", "nodes": 20}}, "algorithm": algorithm, "repeats": 100}
    informed = np.arange(1, 20)
    waits = 19 / (speed * informed * (20 - informed))
    mean = np.mean([run.metrics["seconds"] for run in hearsay.run(study).runs])
    assert mean == pytest.approx(waits.sum(), abs=3 * np.sqrt((waits**2).sum() / 100))


# Refusals

RING = scenario({"type": "ring", "nodes": 6}, {"type": "dsgd"}, 3)
ERRORS = {
    "cycle": (tree({"parents": [6, 6, 6, 8, 8, 8, 7, 6]}, 1), {}, ["parents", "cycle"]),
    "wait_for above the clients": (served(1, wait_for=7), {}, ["wait_for", "6"]),
    "wait_for above those asked": (served(1, wait_for=3, clients_per_round=2), {}, ["wait_for", "2"]),
    "wait_for in a tree": (tree({"children": [2, 3]}, 1, wait_for=4), {}, ["wait_for", "3"]),
    "a center for a relay": (RING, {"network.relays": [2]}, ["centers", "5", "relay"]),
    "a relay that is no node": (RING, {"network.relays": [6]}, ["relays[0]", "from 0 to 5"]),
    "relays in an average": (
        RING | {"problem": {"type": "average", "dimension": 2}, "algorithm": "consensus"},
        {"network.relays": [2]},
        ["relays", "change the mean"],
    ),
    "too few candidates": (served(1, clients_per_round=3, selection=power_of_choice(2)), {}, ["candidates", "3"]),
    "wait_for over the air": (
        served(1, wait_for=2),
        {"network.medium": {"type": "over_the_air", "slot": "1us", "snr_db": 20}},
        ["wait_for"],
    ),
}


@pytest.mark.parametrize("name", ERRORS)
def test_an_error_names_its_cause(name):
    study, changes, words = ERRORS[name]
    message = refusal(study, changes)
    assert all(word in message for word in words), message


PRIVACY = {"clip": 1, "multiplier": 2}
BY_NODE = PRIVACY | {"unit": "node", "observer": "models"}
NOT_PRIVATE = {
    "shared rows": (on_rows(served(3, privacy=PRIVACY), partition={"type": "replicated", "copies": 2}), "row"),
    "relays": (
        on_rows(scenario(RING["network"]["topology"], {"type": "dsgd", "privacy": PRIVACY}, 3, relays=[2])),
        "relay",
    ),
    "losses": (on_rows(served(3, privacy=PRIVACY, clients_per_round=2, selection=power_of_choice(4))), "loss"),
    "selection": (on_rows(served(3, privacy=BY_NODE, clients_per_round=2, selection="round_robin")), "selection"),
    "wait_for": (on_rows(served(3, privacy=BY_NODE, wait_for=2)), "wait_for"),
    "on_late": (on_rows(served(3, privacy=BY_NODE, deadline="1s", on_late="next")), "on_late"),
}


@pytest.mark.parametrize("name", NOT_PRIVATE)
def test_privacy_is_refused_where_its_proof_fails(name):
    study, cause = NOT_PRIVATE[name]
    assert cause in refusal(study)
    one(study | {"algorithm": {key: value for key, value in study["algorithm"].items() if key != "privacy"}})


@pytest.mark.parametrize("keys", [{"wait_for": 2}, {"wait_for": 2, "on_late": "next"}, {"selection": "round_robin"}])
def test_waiting_and_selecting_leave_the_epsilon_of_a_sample_as_it_is(keys):
    plain, changed = (one(on_rows(served(4, privacy=PRIVACY, **each), batch=3)).metrics for each in ({}, keys))
    assert changed["epsilon"] == plain["epsilon"] > 0


def test_privacy_in_a_tree_charges_every_edge_round():
    in_tree = one(on_rows(tree({"children": [2, 3]}, 2, privacy=PRIVACY), batch=3)).metrics
    flat = one(on_rows(served(2 * 3, privacy=PRIVACY, local_steps=2), batch=3)).metrics
    assert in_tree["epsilon"] == close(flat["epsilon"])
