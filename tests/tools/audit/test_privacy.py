import json

import numpy as np
import pytest
from scipy import stats

import hearsay

PRIVATE = {
    "precision": "float64",
    "network": {"topology": {"type": "ring", "nodes": 3}},
    "problem": {
        "type": "least_squares",
        "data": {"type": "synthetic_regression", "samples": 90, "features": 3},
        "batch": 3,
    },
    "stop": {"rounds": 20},
}
NOISE = {"clip": 1, "multiplier": 2}


def asked(desk, **question):
    options = [word for name, value in question.items() for word in (f"--{name}", value)]
    return json.loads(desk("analyze", *options, "--json").stdout)


def price(desk, steps):
    return asked(desk, multiplier=2, rate=0.1, steps=steps)["epsilon"]


def run_of(algorithm, privacy=NOISE, **changes):
    return hearsay.run(PRIVATE | {"algorithm": {"type": algorithm, "privacy": privacy}} | changes).runs[0]


def numerical_epsilon(noise, multiplier, up, down, steps, delta):
    """Of P against Q, by integrating over x and splitting each loss between its two neighbours on a grid."""
    edges = np.linspace(-1 - 35 * multiplier, 1 + 35 * multiplier, 400_001)
    x = (edges[1:] + edges[:-1]) / 2
    log_density = {centre: noise.logpdf(x, centre, multiplier) for centre in (-1, 0, 1)}
    loss = np.log1p(up * np.expm1(log_density[1] - log_density[0]))
    loss -= np.log1p(down * np.expm1(log_density[-1] - log_density[0]))
    mass = (1 - up) * np.exp(log_density[0]) + up * np.exp(log_density[1])
    cells, width = 2**20, 1e-4
    below, share = np.divmod(np.clip(loss, -20, 20) / width, 1)
    masses = np.bincount(below.astype(int) % cells, mass * (1 - share), cells)
    masses += np.bincount((below.astype(int) + 1) % cells, mass * share, cells)
    sums = np.fft.irfft(np.fft.rfft(masses / masses.sum()) ** steps)[: cells // 2]
    losses = width * np.arange(cells // 2)
    deltas = np.cumsum(sums[::-1])[::-1] - np.exp(losses) * np.cumsum((sums * np.exp(-losses))[::-1])[::-1]
    return losses[np.argmax(deltas <= delta)]


@pytest.mark.parametrize("adjacency", ["replace", "add_remove"])
@pytest.mark.parametrize(
    ("mechanism", "multiplier", "rate", "steps"),
    [("laplace", 1, 0.1, 100), ("laplace", 0.4, 0.01, 1000), ("laplace", 5, 0.7, 12), ("gaussian", 0.8, 0.3, 3)],
)
def test_the_accountant_agrees_with_numerical_integration(desk, adjacency, mechanism, multiplier, rate, steps):
    noise = stats.laplace if mechanism == "laplace" else stats.norm
    orders = [(rate, rate)] if adjacency == "replace" else [(rate, 0), (0, rate)]
    expected = max(numerical_epsilon(noise, multiplier, *order, steps, 1e-5) for order in orders)
    found = asked(desk, multiplier=multiplier, rate=rate, steps=steps, adjacency=adjacency, mechanism=mechanism)
    assert expected - 3e-4 <= found["epsilon"] <= 1.003 * expected


def test_the_bare_question_both_ways_and_its_mistakes(desk):
    answer = asked(desk, epsilon=1, rate=0.01, steps=1000, adjacency="add_remove")
    assert answer["multiplier"] == pytest.approx(1.4146, rel=5e-4) and 0.999 < answer["epsilon"] <= 1
    for options, words in (
        ([], "give a scenario"),
        (["--multiplier", 1, "--rate", 2, "--steps", 5], "--rate"),
        (["--multiplier", "nan", "--rate", 1, "--steps", 5], "--multiplier"),
        (["--multiplier", 1, "--rate", 1, "--steps", 2.5], "whole number"),
        ([desk.scenario(), "--rate", 1], "excludes"),
    ):
        assert words in desk("analyze", *options, status=2).stderr


@hearsay.algorithm("private_tracker")
class Tracker(hearsay.Peer):
    """Takes a gradient before its first round, and does not say so."""

    def start(self):
        self.before = np.zeros_like(self.x)

    def update(self, round):
        if round.t == 1:
            self.before = round.gradient(self.x)
        fresh = round.gradient(self.x)
        self.x = round.mix(self.x) - 0.05 * (fresh + self.before)
        self.before = fresh


@hearsay.algorithm("private_declared")
class Declared(Tracker):
    initial_gradients = 1


@hearsay.algorithm("private_rows")
class InRows(Declared):
    row_wise = True


def test_a_users_algorithm_pays_for_the_gradients_that_it_takes(desk):
    run = run_of("private_tracker")
    assert run.metrics["epsilon"] == run.analysis["epsilon"] == price(desk, 21)
    assert any("more gradients than it declares" in note for note in run.analysis["notes"])
    with pytest.raises(ValueError, match="initial_gradients"):
        run_of("private_tracker", {"clip": 1, "epsilon": 1})
    declared = run_of("private_declared", {"clip": 1, "epsilon": 1})
    assert 0.999 < declared.metrics["epsilon"] <= 1
    assert run_of("private_rows", {"clip": 1, "epsilon": 1}).metrics == declared.metrics
    assert run_of("private_tracker", NOISE | {"releases": 50}).metrics["epsilon"] == price(desk, 50)


def test_a_users_asynchronous_algorithm_is_private(desk):
    @hearsay.algorithm("private_alone")
    class Alone(hearsay.AsyncPeer):
        def on_start(self, turn):
            self.g = turn.gradient(self.x)
            turn.compute()

        def on_computed(self, turn):
            self.x = self.x - 0.1 * self.g
            turn.count_update()
            self.on_start(turn)

    assert run_of("private_alone", stop={"time": "9500us"}).metrics["epsilon"] == price(desk, 10)
    assert 0.999 < run_of("private_alone", {"clip": 1, "epsilon": 1}).metrics["epsilon"] <= 1


@pytest.mark.parametrize("call", ["loss", "full_gradient", "gradient_again"])
def test_other_readings_of_the_data_are_refused(call):
    @hearsay.algorithm("private_reader")
    class Reader(hearsay.Peer):
        def update(self, round):
            round.gradient(self.x)
            getattr(round, call)(self.x)

    with pytest.raises(ValueError, match="a private algorithm"):
        run_of("private_reader")


def test_a_negative_noise_shape_is_refused():
    @hearsay.algorithm("private_fading")
    class Fading(hearsay.Peer):
        def sensitivity(self, adjacency):
            return [1.0] * adjacency.rounds

        def noise_shape(self, step, release):
            return 1 - step / 2.5

    with pytest.raises(hearsay.InputError, match="noise_shape is negative"):
        run_of("private_fading", {"clip": 1, "epsilon": 1})
