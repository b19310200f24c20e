import itertools
import runpy

import numpy as np
import pytest
from conftest import ROOT

import hearsay

runpy.run_path(str(ROOT / "docs/examples/carrier_sensing.py"))

RING = {
    "precision": "float64",
    "network": {"topology": {"type": "ring", "nodes": 5}},
    "problem": {"type": "quadratic", "dimension": 2},
    "algorithm": {"type": "dsgd", "step": 0.1},
    "stop": {"rounds": 20},
}
RADIO = {"type": "broadcast", "slot": "1ms", "level_bits": 16, "snr_db": 10, "levels": 3}


def one(changes, **options):
    return hearsay.run(RING, set=changes, **options).runs[0]


def flood(motion, algorithm="flooding", **more):
    topology = {"type": "moving", "nodes": 3, "range": 10, "motion": motion}
    return hearsay.run({"network": {"topology": topology}, "algorithm": algorithm} | more).runs[0]


@hearsay.motion
def ferry(node, random, speed: float = 10):
    """Node 0 goes back and forth between the others, which rest 100 m apart."""
    if node > 0:
        return [(0, 100 * (node - 1), 0)]
    return ((trip * 100 / speed, 100 * (trip % 2), 0) for trip in itertools.count())


@hearsay.motion
def backwards(node):
    return [(5, 0, 0), (4, 1, 1)]


@hearsay.algorithm("count_meetings", logs={"met": "sum", "parted": "sum"})
class CountMeetings(hearsay.Protocol):
    met = parted = 0

    def on_link_up(self, node, neighbour):
        assert neighbour in node.neighbours
        self.met += 1
        node.log("met", self.met)

    def on_link_down(self, node, neighbour):
        assert neighbour not in node.neighbours
        self.parted += 1
        node.log("parted", self.parted)


@hearsay.access
def silent(sensing):
    return 1000


@hearsay.schedule
def halving(t, first: float = 0.1, after: int = 5):
    return first if t <= after else first / 2


@hearsay.regularizer
def ridge(x, scale: float = 0.1):
    return scale / 2 * x @ x, scale * x


def test_a_motion_may_be_endless():
    assert flood("ferry").metrics["seconds"] == 9
    assert flood({"type": "ferry", "speed": 1}).metrics["seconds"] == 90
    with pytest.raises(ValueError, match="later than the one before"):
        flood("backwards")


def test_both_ends_hear_of_each_change():
    metrics = flood("ferry", "count_meetings", stop={"time": "100s"}).metrics
    assert (metrics["met"], metrics["parted"]) == (2 * 11, 2 * 10)


@pytest.mark.parametrize("interference", ["collision", "sinr"])
def test_the_example_of_carrier_sensing_gives_the_events_of_the_built_in_rule(interference):
    own, built_in = (
        one({"network.medium": RADIO | {"interference": interference, "access": {"type": name, "window": 4}}})
        for name in ("backoff", "csma")
    )
    assert own.status == "ok"
    assert own.fingerprint == built_in.fingerprint


def test_a_rule_that_never_transmits_stalls_the_run():
    assert one({"network.medium": RADIO | {"access": "silent"}}).status == "stalled"


def test_a_schedule_gives_the_run_of_the_built_in_one_and_no_theorem_covers_it():
    steps = {"type": "steps", "values": [0.1, 0.05], "at": [6]}
    assert one({"algorithm.step": "halving"}).fingerprint == one({"algorithm.step": steps}).fingerprint
    assert one({"algorithm.step": steps}).fingerprint != one({}).fingerprint
    dimix = one({"algorithm": {"type": "dimix", "alpha": "halving", "beta": {"scale": 0.5, "power": 0.7}}})
    assert not any(" applies:" in note for note in dimix.analysis["notes"])
    with pytest.raises(ValueError, match="nonnegative"):
        one({"algorithm.step": {"type": "halving", "first": -1}})


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_regularizer_adds_to_the_loss_and_the_gradient(precision):
    problem = {"type": "least_squares", "data": {"type": "synthetic_regression", "samples": 50, "features": 3}}
    own, built_in = (
        one({"precision": precision, "record.states": True, "problem": problem | penalty}).metrics
        for penalty in ({"regularizer": "ridge"}, {"l2": 0.1})
    )
    assert own["loss"] == pytest.approx(built_in["loss"], rel=1e-5)
    np.testing.assert_allclose(own["states"], built_in["states"], rtol=1e-4)


def test_the_list_says_of_each_kind_whether_python_can_write_it(desk):
    text = desk("list").stdout
    decorators = {"algorithm", "problem"} | set(hearsay.__all__)
    headings = [block.splitlines()[:2] for block in text.split("\n\n")[1:]]
    assert len(headings) > 25
    for kind, remark in headings:
        assert ("You can write" in remark) == (kind in decorators), kind
