"""Flooding and rumour spreading are compared with their known times."""

import networkx
import numpy as np
import pytest
from protocol_scenarios import close, one

import hearsay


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
