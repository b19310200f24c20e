import numpy as np
import pytest

import hearsay

RING = {
    "precision": "float64",
    "network": {"topology": {"type": "ring", "nodes": 5}},
    "problem": {"type": "quadratic", "dimension": 2},
    "algorithm": {"type": "dsgd", "step": 0.1},
    "stop": {"rounds": 20},
}


def one(changes, **options):
    return hearsay.run(RING, set=changes, **options).runs[0]


@hearsay.activation
def in_turn(t, *, reach: int = 1):
    yield (t - 1) % 5, (t - 1 + reach) % 5


@hearsay.activation
def flaky(t, edges, random):
    return [edge for edge in edges if random.uniform() < 0.3]


@hearsay.distribution
def two_point(random, slow: float = 0.009):
    return slow if random.uniform() < 0.25 else 0.001


def test_an_activation_gives_the_run_of_the_built_in_rule():
    assert (
        one({"network.activation": "in_turn"}).fingerprint == one({"network.activation": "cyclic_gossip"}).fingerprint
    )
    with pytest.raises(ValueError, match=r"no edge \(0, 2\)"):
        one({"network.activation": {"type": "in_turn", "reach": 2}})


def test_all_variants_meet_the_same_random_links():
    study = {"network.activation": "flaky", "stop.rounds": 1000, "variants": {"a": {}, "b": {"algorithm.step": 0.01}}}
    first, second = (run.metrics["messages"] for run in hearsay.run(RING, set=study).runs)
    assert first == second == pytest.approx(2 * 5 * 1000 * 0.3, rel=0.07)


def test_a_distribution_gives_latencies_and_replays(tmp_path):
    jitter = {"network.link": {"latency": {"type": "two_point"}, "reorder": True}, "stop.rounds": 300}
    run = one(jitter, trace=True)
    events = hearsay.read_trace(run.trace)
    delivered = events["kind"] == "delivery"
    delays = events["time_ns"][delivered] - events["time_ns"][events["parent"][delivered].astype(int) - 1]
    is_slow = delays > 5 * delays.min()
    assert np.unique(np.round(delays / delays.min(), 6)).tolist() == [1, 9]
    assert is_slow.mean() == pytest.approx(0.25, abs=0.03)
    hearsay.replay(run.trace)

    one(jitter | {"stop.rounds": 100}, out=tmp_path, checkpoint=True)
    assert one(jitter, out=tmp_path, resume=True).fingerprint == run.fingerprint
    with pytest.raises(ValueError, match="but returned -1"):
        one(jitter | {"network.link.latency.slow": -1})


def test_no_theorem_covers_a_python_delay():
    dimix = {"type": "dimix", "alpha": {"scale": 0.5, "power": 0.2}, "beta": {"scale": 0.5, "power": 0.6}}
    notes = one({"algorithm": dimix, "network.node.compute": {"type": "two_point"}}).analysis["notes"]
    assert "Theorem 4.1 does not apply: it does not cover the Python part two_point." in notes


def test_python_is_suggested_only_for_what_it_can_write(desk):
    def complaint(**network):
        return desk("run", desk.scenario(network=RING["network"] | network), status=2).stderr

    assert "in Python" in complaint(activation="mine")
    assert "Python" not in complaint(medium="mine")
