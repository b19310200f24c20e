import os
import sys
import threading

import networkx
import numpy as np
import pytest

import hearsay

rng = np.random.default_rng(0)
FEATURES = rng.normal(size=(60, 4))
LABELS = (FEATURES @ rng.normal(size=(4, 3))).argmax(1)
PEERS = {
    "precision": "float64",
    "network": {"topology": {"type": "ring", "nodes": 5}},
    "problem": {"type": "softmax", "data": (FEATURES, LABELS), "batch": 4},
    "algorithm": {"type": "diffusion", "step": 0.1},
    "stop": {"rounds": 12},
    "record": {"states": True},
}
SERVED = PEERS | {
    "network": {"topology": {"type": "server", "clients": 5}},
    "algorithm": {"type": "fedavg", "step": 0.1},
}


def one(scenario, changes=None, **options):
    return hearsay.run(scenario, set=changes, **options).runs[0]


def failure(scenario, changes):
    with pytest.raises((ValueError, TypeError, ZeroDivisionError)) as caught:
        hearsay.run(scenario, set=changes)
    return " ".join([str(caught.value), *getattr(caught.value, "__notes__", [])])


class Averaged(hearsay.Client):
    step: hearsay.Schedule
    local_steps: int = 1
    compressor: hearsay.Compressor

    def answer(self, round):
        y = x = round.received()
        for _ in range(self.local_steps):
            y = y - round.at(self.step) * round.gradient(y)
        round.send(y - x, self.compressor)


@hearsay.algorithm("my_fedavg", client=Averaged)
class MyFedAvg(hearsay.Server):
    aggregator: hearsay.Aggregator

    def update(self, round):
        self.x = self.x + round.aggregate(self.aggregator)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("aggregator", ["mean", "median"])
def test_fedavg_in_python_is_the_built_in_one_bit_for_bit(precision, aggregator):
    changes = {
        "precision": precision,
        "network.link": {"erasure": 0.2, "latency": "1ms"},
        "algorithm.local_steps": 3,
        "algorithm.clients_per_round": 4,
        "algorithm.compressor": {"type": "qsgd", "levels": 4},
        "algorithm.aggregator": aggregator,
        "sweep": {"algorithm.type": ["fedavg", "my_fedavg"]},
    }
    built_in, mine = hearsay.run(SERVED, set=changes, trace=True).runs
    assert mine.fingerprint == built_in.fingerprint and mine.metrics["erased"] > 0
    assert np.array_equal(hearsay.replay(mine.trace)[5]["x"], built_in.metrics["model"])


class Echo(hearsay.Client):
    def start(self):
        self.total = np.zeros_like(self.x)

    def answer(self, round):
        self.total += round.received(1)[0] if round.exchange == 0 else round.scalar()
        round.send(self.total)
        round.send_scalar(self.node)


@hearsay.algorithm("two_questions", client=Echo)
class TwoQuestions(hearsay.Server):
    def ask(self, round):
        if round.exchange == 1:
            return round.send_scalar(sum(value for _, _, value in round.scalars(1)))
        round.set_exchanges(2)
        round.send(self.x)
        for client in round.clients:
            round.to(client).send([client])

    def update(self, round):
        self.x = sum(answer for _, _, answer in round.messages())


def test_a_server_asks_twice_and_its_clients_keep_state_through_a_checkpoint(desk):
    scenario = SERVED | {"algorithm": "two_questions"}
    hearsay.run(scenario, set={"stop.rounds": 5}, out=desk / "out", checkpoint=True)
    run = one(scenario, out=desk / "out", resume=True)
    assert np.all(run.metrics["model"] == 12 * (10 + 5 * 10))  # in each round client i adds i, and then 0 + ... + 4
    assert run.fingerprint == one(scenario).fingerprint


@hearsay.compressor(contractive=True)
def largest(x, k: int = 1):
    kept = np.zeros_like(x)
    places = np.argsort(-np.abs(x), kind="stable")[:k]
    kept[places] = x[places]
    return kept, k * (64 + 4)


@hearsay.compressor("dither")
def dither(x, random, *, unit: float):
    return unit * np.floor(x / unit + random.uniform(x.size)), 7.5


def test_a_compressor_is_swept_charged_and_replayed():
    choco = {"algorithm": {"type": "choco_sgd", "step": 0.1, "gamma": 0.3, "compressor": "largest"}}
    sweep = {"algorithm.compressor.k": [2, 5], "algorithm.compressor.type": ["largest", "top_k"]}
    runs = hearsay.run(PEERS | choco | {"sweep": sweep}).runs
    for mine, built_in in (runs[:2], runs[2:]):
        assert mine.metrics["bits"] == built_in.metrics["bits"]
        assert mine.metrics["states"] == pytest.approx(built_in.metrics["states"], abs=1e-12)
        assert mine.metrics["quantization_variance"] == pytest.approx(built_in.metrics["quantization_variance"])
        assert any("author states" in note for note in mine.analysis["notes"])
    run = one(PEERS | choco, {"algorithm.compressor": {"type": "dither", "unit": 0.01}}, trace=True)
    assert run.metrics["bits"] == 8 * run.metrics["messages"]
    assert np.array_equal(hearsay.replay(run.trace)[2]["x"], run.metrics["states"][2])


@hearsay.metric(states=True)
def spread(moment, power: float = 2):
    return np.mean(np.sum(np.abs(moment.states - moment.x) ** power, axis=1))


@hearsay.metric
def hits(moment):
    features, labels = moment.problem.train_data
    assert moment.problem.accuracy(moment.x) >= 0
    return np.mean((features @ moment.x.reshape(3, -1).T).argmax(1) == labels)


def test_a_metric_serves_curves_tables_stops_and_tuning():
    results = hearsay.run(PEERS, set={"record.metrics": ["spread", "hits", "accuracy"]})
    run = results.runs[0]
    assert run.curves["spread"] == pytest.approx(run.curves["variance"])
    assert run.curves["hits"] == pytest.approx(run.curves["accuracy"])
    assert "hits" in str(results) and "hits" in (results.folder / "report.html").read_text()
    assert "hits" not in one(PEERS).metrics and one(PEERS).fingerprint == run.fingerprint

    swept = {"record.metrics": [{"type": "spread"}], "sweep": {"record.metrics.0.power": [1, 2]}}
    first, second = hearsay.run(PEERS, set=swept).runs
    states = first.metrics["states"]
    assert first.metrics["spread"] == pytest.approx(np.abs(states - states.mean(0)).sum() / 5)
    assert second.metrics["spread"] == run.metrics["spread"]

    stops = [
        one(PEERS, {"stop": {"rounds": 99, "metric": name, "above": 0.8, "every": 1}}) for name in ("hits", "accuracy")
    ]
    assert 0 < stops[0].metrics["rounds"] == stops[1].metrics["rounds"] < 99
    tune = {"minimize": "spread", "grid": {"algorithm.step": [1, 0.001, 0.1]}}
    with pytest.warns(UserWarning, match="edge"):
        assert hearsay.run(PEERS | {"tune": tune}).to_pandas(final=True)["algorithm.step"][0] == 0.001


@hearsay.topology
def cycle(nodes: int):
    return networkx.cycle_graph(nodes)


@hearsay.topology
def coin_flips(random, nodes: int = 12):
    return random.uniform(nodes * nodes).reshape(nodes, nodes) < 0.5


@hearsay.weights
def my_metropolis(hears):
    degrees = hears.sum(1)
    matrix = hears / (1 + np.maximum.outer(degrees, degrees))
    return matrix + np.diag(1 - matrix.sum(1))


@hearsay.partition
def blocks(labels, nodes):
    return np.array_split(np.arange(len(labels)), nodes)


@hearsay.erasure
def coin(random, chance: float):
    return random.uniform() < chance


@hearsay.erasure
def every_third(random, state: int):
    return state == 2, (state + 1) % 3


@hearsay.aggregator
def my_median(vectors):
    return np.median(vectors, axis=0)


@hearsay.aggregator
def my_mean(vectors, weights):
    return weights @ vectors


@pytest.mark.parametrize(
    ("scenario", "key", "mine", "built_in"),
    [
        (PEERS, "network.topology", {"type": "cycle", "nodes": 5}, {"type": "ring", "nodes": 5}),
        (PEERS, "network.weights", "my_metropolis", "metropolis"),
        (PEERS, "problem.partition", "blocks", "contiguous"),
        (PEERS, "network.link.erasure", {"type": "coin", "chance": 0.4}, 0.4),
        (PEERS, "algorithm.aggregator", "my_median", "median"),
        (PEERS, "algorithm.aggregator", "my_mean", "mean"),
        (SERVED, "algorithm.aggregator", "my_median", "median"),
        (SERVED, "algorithm.aggregator", "my_mean", "mean"),
    ],
)
def test_a_component_in_python_equals_its_built_in_twin(scenario, key, mine, built_in):
    changes = {"network.link.erasure": 0.2, "sweep": {key: [mine, built_in]}}
    if scenario is PEERS:
        changes["network.activation"] = {"type": "link_failure", "probability": 0.3}
    if key in changes:
        del changes[key]
    first, second = hearsay.run(scenario, set=changes, trace=True).runs
    assert first.metrics["states"] == pytest.approx(second.metrics["states"], abs=1e-12)
    assert first.metrics["erased"] == second.metrics["erased"] > 0
    assert np.array_equal(hearsay.replay(first.trace)[-1]["x"], first.metrics["states"][-1])


def test_a_link_keeps_its_state_and_a_topology_follows_the_seed():
    assert one(PEERS, {"network.link.erasure": "every_third"}).metrics["erased"] == 10 * 4
    edges = [
        {run.analysis["edges"] for run in hearsay.run(PEERS, set={"network.topology": given, "repeats": 4}).runs}
        for given in ("coin_flips", {"type": "coin_flips", "seed": 3})
    ]
    assert len(edges[0]) > 1 and len(edges[1]) == 1


@pytest.mark.parametrize(
    ("kind", "function", "words"),
    [
        ("compressor", lambda x: (x, -1), ["bits must be", "-1", "compressor wrong at node 0, round 1"]),
        ("compressor", lambda x: (x, np.nan), ["bits must be"]),
        ("compressor", lambda x: (x[:2], 8), ["must have 15 values, but has 2", "node 0, round 1"]),
        ("compressor", lambda x: x, ["the pair (decoded vector, bits)"]),
        ("aggregator", lambda vectors: vectors, ["must have 15 values", "aggregator wrong at node 5, round 1"]),
        ("erasure", lambda random: 0.3, ["True or False", "from node 5 to node 0, round 1"]),
        ("erasure", lambda random: (False, 256), ["0 to 255"]),
        ("metric", lambda moment: moment.x, ["one number", "metric wrong after round 0"]),
        ("metric", lambda moment: 1 / (3 - moment.rounds), ["division", "after round 3"]),
        ("metric", lambda moment: moment.states, ["states=True"]),
        (
            "partition",
            lambda labels, nodes: [[0, *range(60)]] * nodes,
            ["node 0 has a row twice", "problem.partition wrong"],
        ),
        ("partition", lambda labels, nodes: [range(60), [], [], [], []], ["node 1 has no rows"]),
        ("partition", lambda labels, nodes: [[60]] * nodes, ["from 0 to 59"]),
        ("partition", lambda labels: [labels], ["each of the 5 nodes"]),
        ("topology", lambda: np.ones((3, 4)), ["square", "network.topology wrong"]),
        ("weights", lambda hears: np.full((5, 5), 0.2), ["W[0][2] is not 0", "weights wrong, round 1"]),
        ("weights", lambda hears: hears, ["sum to 1"]),
        ("weights", lambda hears: 3 * np.eye(5) - hears, ["W[0][1] is negative"]),
    ],
)
def test_a_mistake_names_the_component_and_its_place(kind, function, words):
    getattr(hearsay, kind)("wrong")(function)
    key = {
        "erasure": "network.link.erasure",
        "metric": "record.metrics",
        "partition": "problem.partition",
        "topology": "network.topology",
        "weights": "network.weights",
    }.get(kind, f"algorithm.{kind}")
    message = failure(
        PEERS if key.startswith("network.") and kind != "erasure" else SERVED,
        {key: ["wrong"] if kind == "metric" else "wrong"},
    )
    assert all(word in message for word in words), message


def test_parameters_are_checked_when_they_are_defined_and_given():
    with pytest.raises(TypeError, match="`k` cannot be a parameter"):
        hearsay.compressor("bad")(lambda x, random, k: (x, k))
    with pytest.raises(ValueError, match="built-in"):
        hearsay.metric("loss")(lambda moment: 0)
    with pytest.raises(TypeError, match="client="):
        hearsay.algorithm("lonely")(MyFedAvg)
    assert "algorithm.compressor.unit: missing" in failure(SERVED, {"algorithm.compressor": "dither"})
    assert "Did you mean" in failure(PEERS, {"record.metrics": [{"type": "spread", "powr": 1}]})


@hearsay.metric
def process(moment):
    return os.getpid()


def test_a_sweep_uses_processes_and_gives_the_same_results():
    sweep = SERVED | {"algorithm": {"type": "my_fedavg", "step": 0.1}, "repeats": 6}
    alone, shared = (hearsay.run(sweep, threads=threads) for threads in (1, 2))
    assert alone.summary == shared.summary
    runs = hearsay.run(sweep, set={"record.metrics": ["process"]}, threads=2).runs
    assert os.getpid() not in {run.metrics["process"] for run in runs}


@hearsay.compressor
def fragile(x, divisor: int):
    return x, 64 // divisor


@pytest.mark.parametrize("threads", [1, 2])
def test_an_exception_loses_no_finished_run(threads):
    sweep = {"algorithm.compressor": "fragile", "sweep": {"algorithm.compressor.divisor": [1, 2, 4, 0]}}
    with pytest.raises(ZeroDivisionError) as caught:
        hearsay.run(SERVED, set=sweep, threads=threads)
    place, kept = caught.value.__notes__
    assert place == "in the compressor fragile at node 0, round 1"
    assert threads == 1 or "64 // divisor" in str(caught.value.__cause__)
    assert len(hearsay.load(kept.split("'")[1]).runs) >= 2


def test_a_data_frame_shows_failed_runs():
    results = hearsay.run(
        PEERS, set={"problem": {"type": "quadratic", "dimension": 2}, "sweep": {"algorithm.step": [0.1, 1e200]}}
    )
    finals, points = results.to_pandas(final=True), results.to_pandas()
    assert list(finals["status"]) == ["ok", "diverged"] and "not finite" in finals["remarks"][1]
    assert finals["loss"][0] == results.runs[0].metrics["loss"]
    assert list(points[points["algorithm.step"] == 0.1]["loss"]) == list(results.runs[0].curves["loss"])
    assert set(points["status"]) == {"ok", "diverged"}


def fail_with_a_lock():
    raise ValueError("boom", threading.Lock())


@pytest.mark.parametrize(
    ("fail", "words"),
    [
        (fail_with_a_lock, "ValueError: .'boom"),
        (sys.exit, "sys.exit was called in the metric failing"),
        (lambda: os._exit(3), "terminated"),
    ],
)
def test_a_worker_that_fails_strangely_is_reported(fail, words):
    hearsay.metric("failing")(lambda: fail())
    with pytest.raises(RuntimeError, match=words):
        hearsay.run(PEERS, set={"record.metrics": ["failing"], "repeats": 2}, threads=2)


def test_a_target_on_a_metric_needs_a_value_at_the_start():
    hearsay.metric("late_starter")(lambda moment: moment.rounds or np.nan)
    assert "undefined at the start" in failure(PEERS, {"plots": [{"y": "late_starter", "target": 7}]})


def test_an_array_in_a_servers_class_cannot_carry_state():
    class Leaky(hearsay.Server):
        total = np.zeros(15)

        def update(self, round):
            self.total += round.mean()

    hearsay.algorithm("leaky_server", client=Averaged)(Leaky)
    assert "read-only" in failure(SERVED, {"algorithm.type": "leaky_server"})


@hearsay.metric
def first_coordinate(moment):
    return float(moment.x[0])


def test_the_interval_of_a_metric_of_unknown_sign_is_not_cut():
    centers = {"problem": {"type": "quadratic", "dimension": 10}, "network.topology": {"type": "ring", "nodes": 6}}
    plots = [{"y": "first_coordinate", "x": "variant"}]
    for seed in range(1, 40, 2):
        results = hearsay.run(PEERS, set=centers | {"seed": seed, "repeats": 2, "plots": plots})
        one, other = (run.metrics["first_coordinate"] for run in results.runs)
        if min(one, other) > 0:
            break
    (file,) = (results.folder / "plots").glob("*.csv")
    low = np.genfromtxt(file, delimiter=",", skip_header=1, usecols=3)
    assert min(one, other) > 0 > low == pytest.approx((one + other) / 2 - 12.7062 * abs(one - other) / 2, rel=1e-4)
