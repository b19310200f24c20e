"""A protocol ends when it should, and an ending that hides a failure is reported."""

import math

import networkx
import pytest

import hearsay

RING = {"topology": {"type": "ring", "nodes": 100}, "link": {"latency": "1ms"}}
QUADRATIC = {"type": "quadratic", "dimension": 2}


def one(scenario):
    return hearsay.run(scenario, threads=1).runs[0]


@hearsay.algorithm("logs_its_value")
class LogsItsValue(hearsay.Protocol):
    divisor: float = 1.0

    def on_start(self, turn):
        turn.log("value", math.inf if self.divisor == 0 else math.nan)

    def on_message(self, turn, sender, kind):
        pass


@hearsay.algorithm("falls_silent")
class FallsSilent(hearsay.AsyncPeer):
    def on_start(self, turn):
        self.x = self.x - turn.gradient(self.x)

    def on_message(self, turn, sender, kind):
        pass


class SendsGradient(hearsay.Client):
    def answer(self, round):
        round.send(round.gradient(round.received()))


@hearsay.algorithm("asks_in_turn", client=SendsGradient)
class AsksInTurn(hearsay.Server):
    def ask(self, round):
        round.to(round.t % self.nodes).send(self.x)

    def update(self, round):
        self.x = self.x - 0.01 * round.sum()


@pytest.mark.parametrize("stop", [{}, {"time": "1s"}])
def test_a_logged_number_stops_a_protocol_that_has_no_rounds(stop):
    """After k hops, 2k + 1 nodes of a ring are informed."""
    run = one({"network": RING, "algorithm": "flooding", "stop": {"metric": "informed", "above": 0.5} | stop})
    assert (run.metrics["informed"], run.metrics["seconds"]) == pytest.approx((0.51, 0.025))


def test_a_breakpoint_on_a_logged_number_is_hit_without_rounds(desk):
    hearsay.run({"network": RING, "algorithm": "flooding", "record": {"trace": True}}, out=desk / "out")
    (trace,) = (desk / "out").rglob("*.trace")
    text = desk("replay", trace, "--interactive", input="break informed > 0.5\ncontinue\nmetrics\n").stdout
    assert "Stopped at" in text and "informed = 0.5" in text


@pytest.mark.parametrize("mode", ["push", "pull", "push_pull"])
def test_a_rumour_ends_when_the_component_of_its_source_is_informed(mode):
    graph = networkx.Graph([(0, 1), (1, 2), (3, 4)])
    run = one({"network": {"topology": graph}, "algorithm": {"type": "rumour", "interval": "1s", "mode": mode}})
    assert run.status == "ok" and run.metrics["informed"] == pytest.approx(3 / 5)


@pytest.mark.parametrize("stop", [{}, {"rounds": 5}])
def test_a_protocol_that_gets_no_nearer_to_its_stop_stalls(stop):
    network = {"topology": networkx.path_graph(2), "faults": [{"type": "outage", "nodes": [1]}]}
    run = one({"network": network, "algorithm": {"type": "rumour", "interval": "1s"}, "stop": stop})
    assert run.status == "stalled"


@pytest.mark.parametrize("divisor", [0, 1])
def test_a_protocol_cannot_log_what_is_not_finite(divisor):
    with pytest.raises(hearsay.InputError, match="only finite"):
        one({"network": RING, "algorithm": {"type": "logs_its_value", "divisor": divisor}})


@pytest.mark.parametrize(
    ("name", "topology"),
    [("falls_silent", {"type": "ring", "nodes": 4}), ("asks_in_turn", {"type": "server", "clients": 4})],
)
def test_a_private_run_that_chooses_its_number_of_gradients_is_charged_all_its_rounds(name, topology):
    data = {"type": "synthetic_regression", "samples": 400, "features": 3}
    problem = {"type": "least_squares", "data": data, "batch": 10}
    algorithm = {"type": name, "privacy": {"clip": 1, "multiplier": 1}}
    base = {"network": {"topology": {"type": "ring", "nodes": 4}}, "problem": problem, "stop": {"rounds": 50}}
    full = one(base | {"algorithm": algorithm | {"type": "dsgd", "step": 0.01}})
    chosen = one(base | {"algorithm": algorithm, "network": {"topology": topology}})
    assert chosen.metrics["epsilon"] == pytest.approx(full.metrics["epsilon"])


@pytest.mark.parametrize(("latency", "is_deaf"), [("28ms", True), ("1ms", False)])
def test_a_root_that_never_hears_is_reported(latency, is_deaf):
    slow = {"links": [[4, 6], [5, 6]], "link": {"latency": latency}}
    scenario = {
        "network": {"topology": {"type": "tiers", "children": [2, 2]}, "overrides": [slow]},
        "problem": QUADRATIC,
        "algorithm": {"type": "hierarchical_fedavg", "step": 0.1, "deadline": "10ms"},
        "stop": {"rounds": 20},
    }
    assert ("no answer at the root" in str(hearsay.run(scenario))) == is_deaf


@pytest.mark.parametrize(("cut_off", "is_most"), [([1, 2, 3], True), ([1], False)])
def test_clients_that_are_cut_off_for_good_are_reported(cut_off, is_most):
    outage = {"type": "outage", "nodes": cut_off, "start": "2ms"}
    scenario = {
        "network": {"topology": {"type": "server", "clients": 4}, "faults": [outage]},
        "problem": QUADRATIC,
        "algorithm": {"type": "async_sgd", "step": 0.01},
        "stop": {"rounds": 200},
    }
    assert ("lost most of its clients" in str(hearsay.run(scenario))) == is_most
