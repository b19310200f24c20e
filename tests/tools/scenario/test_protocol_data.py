"""Who holds data, and the time and bits that follow, are compared with calculations in NumPy."""

import numpy as np
import pytest
from protocol_scenarios import CENTERS, FEATURES, LABELS, SHARES, STEP, close, on_rows, one, scenario, served

import hearsay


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
