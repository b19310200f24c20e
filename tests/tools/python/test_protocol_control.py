"""Selections, partitions and callbacks in Python."""

import numpy as np
from authored_protocols import (
    CENTERS,
    DISTANCES,
    FEATURES,
    SERVER,
    STEP,
    TARGETS,
    close,
    dsgd,
    failure,
    fedavg,
    learning,
    loss,
    on_rows,
    one,
    ring,
    selecting,
)

import hearsay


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


def test_a_scenario_names_a_callback_and_the_run_can_be_replayed():
    changes = {"record.every": 1, "record.callback": {"type": "stops_at_round", "last": 5}}
    run = one(learning(SERVER, "plain_server", rounds=50), changes, trace=True)
    assert (run.metrics["rounds"], run.metrics["model"]) == (5, close(fedavg([range(4)] * 5)))
    assert hearsay.replay(run.trace)[4]["x"] == close(run.metrics["model"])
