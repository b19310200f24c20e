import json
import random

import my_dimix  # noqa: F401
import my_motef  # noqa: F401
import my_rows  # noqa: F401
import numpy as np
import pytest

import hearsay

SMALL = {
    "network": {"topology": {"type": "ring", "nodes": 6}},
    "problem": {"type": "quadratic", "dimension": 3},
    "stop": {"rounds": 12},
    "record": {"states": True},
}


def draw_scenario(seed):
    """Small, with several things going wrong at once."""
    draw = random.Random(seed)
    jitter = {"type": "exponential", "mean": "1ms"}
    choices = {
        "precision": ["float64"],
        "network.link.latency": ["1ms", jitter],
        "network.link.erasure": [0.3],
        "network.link.noise": [{"type": "gaussian", "variance": 0.01}],
        "network.activation": ["random_matching", {"type": "link_failure", "probability": 0.4}],
        "network.node.compute": [jitter],
        "network.node.gradient_time": ["300us"],
        "network.node.stragglers": [{"fraction": 0.3, "slowdown": 4}],
        "network.node.churn": [
            {"type": "random", "up": "6ms", "down": "2ms", "returns": each} for each in ("keep", "reset")
        ],
        "algorithm.deadline": ["2ms", "4ms"],
        "algorithm.on_missing": ["last_received", "retransmit"],
        "algorithm.compressor": [{"type": "top_k", "k": 2}, {"type": "qsgd", "levels": 3}],
        "stop.time": ["9ms"],
        "record.every": [1, "700us"],
    }
    changes = {key: draw.choice(values) for key, values in choices.items() if draw.random() < 0.4}
    return changes | {"seed": seed, "algorithm.catch_up": "algorithm.deadline" in changes and draw.random() < 0.5}


class Restless(hearsay.Peer):
    """Uses state, two exchanges, silent rounds and random streams."""

    compressor: hearsay.Compressor

    def start(self):
        self.momentum = np.zeros_like(self.x)
        self.before = np.zeros_like(self.x)

    def send(self, round):
        if round.exchange == 0:
            round.set_exchanges(round.shared_random().below(3))
            self.before = self.momentum
            self.momentum = 0.5 * self.momentum + round.gradient(self.x)
        round.send(self.x, self.compressor)

    def update(self, round):
        streams = round.random()
        noise = np.stack([each.normal(3) for each in streams]) if self.row_wise else streams.normal(3)
        self.before *= 0.5
        self.x = round.mix(self.x) - 0.1 * (self.momentum + self.before) + 0.01 * noise.astype(self.x.dtype)


hearsay.algorithm("restless")(Restless)
hearsay.algorithm("restless_rows")(type("RestlessRows", (Restless,), {"row_wise": True}))


@pytest.mark.parametrize("seed", range(60))
def test_rows_change_no_event_and_no_result(seed, desk):
    names, own = (
        (["dimix", "my_rows"], {"alpha": 0.3, "beta": 0.5}) if seed % 3 == 0 else (["restless", "restless_rows"], {})
    )
    scenario = SMALL | {"algorithm": own, "sweep": {"algorithm.type": names}}
    changes = draw_scenario(seed)
    single, rows = hearsay.run(scenario, set=changes, threads=1, trace=True).runs
    assert rows.fingerprint == single.fingerprint
    for name in ("loss", "variance", "bits", "seconds"):
        assert np.array_equal(rows.curves[name], single.curves[name])
    hearsay.replay(rows.trace)

    hearsay.run(scenario, set=changes | {"stop.rounds": 5}, threads=1, out=desk / "out", checkpoint=True)
    continued = hearsay.run(scenario, set=changes, threads=1, out=desk / "out", resume=True).runs
    assert [run.fingerprint for run in continued] == [single.fingerprint] * 2


def test_motef_in_rows_gives_the_reference_values():
    centers = [[1.3, -2.1, 0.4], [-0.7, 3.2, 1.9], [2.6, 0.8, -1.5], [0.2, -1.1, 4.3]]
    scenario = SMALL | {
        "precision": "float64",
        "network": {"topology": {"type": "path", "nodes": 4}},
        "problem": {"type": "quadratic", "centers": centers, "curvatures": [1, 2, 0.5, 1.5]},
        "algorithm": {
            "type": "my_motef",
            "step": 0.1,
            "gamma": 0.3,
            "momentum_step": 0.4,
            "compressor": {"type": "top_k", "k": 2},
        },
        "stop": {"rounds": 15},
    }
    states = hearsay.run(scenario).runs[0].metrics["states"]
    assert states[0] == pytest.approx([0.3591321001964, 0.5882409026772, 1.172086685342], abs=1e-10)
    assert states[3] == pytest.approx([0.3829981659309, 0.06768908238321, 2.56293601674], abs=1e-10)


def test_a_divergence_is_the_same_in_rows():
    scenario = SMALL | {"algorithm": {"alpha": 1e12, "beta": 1}, "sweep": {"algorithm.type": ["dimix", "my_rows"]}}
    single, rows = hearsay.run(scenario).summary["runs"]
    assert rows["status"] == "diverged"
    assert (rows["reason"], rows["fingerprint"]) == (single["reason"], single["fingerprint"])


@pytest.mark.parametrize("algorithm", ["dimix", "my_rows"])
def test_an_objective_takes_rows_too(algorithm):
    sizes = []

    def bowl(x, node, seed, depth: float = 1):
        sizes.append(np.size(node))
        offset = x - np.expand_dims(node + (0 if seed is None else seed % 3), -1)
        return depth * (offset**2).sum(-1) / 2, depth * offset

    hearsay.objective("bowl", np.zeros(3))(bowl)
    hearsay.objective("bowls", np.zeros(3), row_wise=True)(bowl)
    scenario = SMALL | {"algorithm": {"type": algorithm, "alpha": 0.3, "beta": 0.5}}
    single = hearsay.run(scenario | {"problem": {"type": "bowl", "depth": 2}}).runs[0]
    sizes.clear()
    rows = hearsay.run(scenario | {"problem": {"type": "bowls", "depth": 2}}).runs[0]
    assert rows.fingerprint == single.fingerprint and np.array_equal(rows.curves["loss"], single.curves["loss"])
    assert sizes.count(6) == 13 + 12 * (algorithm == "my_rows")  # the points, and the rounds


@pytest.mark.parametrize(
    ("slip", "words"), [(np.transpose, "gradients of the shape"), (lambda g: g / len(g), "not row-wise")]
)
def test_an_objective_that_mixes_its_rows_is_caught(slip, words):
    hearsay.objective("slipping", np.ones(3), row_wise=True)(lambda x, nodes, seeds: (x.sum(1), slip(x)))
    with pytest.raises(ValueError, match=words):
        hearsay.run(SMALL | {"problem": "slipping", "algorithm": {"type": "dsgd", "step": 0.1}})


@pytest.mark.parametrize(
    ("update", "words"),
    [
        (lambda self, round: setattr(self, "x", self.x - round.gradient(self.x).mean(0)), "not row-wise"),
        (lambda self, round: setattr(self, "x", (g := round.gradient(self.x)) / np.linalg.norm(g)), "axis=1"),
        (
            lambda self, round: setattr(self, "x", self.x[0]),
            r"shape \(6, 3\), with a row for each ready node, but has \(3,\)",
        ),
        (lambda self, round: setattr(self, "count", round.t), "self.count would be shared"),
        (lambda self, round: setattr(self, "m", self.m[:, :1]), "self.m must keep its type and shape"),
        (lambda self, round: round.gradient(self.x[:, :2]), r"x must have the shape \(6, 3\)"),
    ],
)
def test_code_that_is_not_row_wise_is_caught(update, words):
    def start(self):
        self.m = np.zeros_like(self.x)

    hearsay.algorithm("leaky")(type("Leaky", (hearsay.Peer,), {"row_wise": True, "start": start, "update": update}))
    with pytest.raises(ValueError, match=words) as caught:
        hearsay.run(SMALL | {"algorithm": "leaky"})
    assert caught.value.__notes__ == ["in leaky.update at nodes 0, 1, 2, 3, 4, 5, round 1"]


def test_a_private_algorithm_in_rows_spends_the_same(desk):
    source = (desk.root / "docs/examples/my_private.py").read_text()
    (desk / "rows.py").write_text(source.replace('"my_private"', '"rows"') + "\nMyPrivate.row_wise = True\n")
    (desk / "rows.csv").write_text("\n".join(f"{at % 5},{at % 3},{at % 2}" for at in range(40)))
    file = desk.scenario(
        problem={"type": "logistic", "data": {"type": "csv", "path": "rows.csv"}, "batch": 2},
        algorithm={"step": 0.1, "privacy": {"epsilon": 2, "clip": 1}},
        sweep={"algorithm.type": ["my_private", "rows"]},
    )
    imports = ("--import", desk.root / "docs/examples/my_private.py", "--import", "rows.py")
    single, rows = json.loads(desk.scripted("run", file, *imports, "--json").stdout)["runs"]
    assert rows["fingerprint"] == single["fingerprint"] and rows["metrics"] == single["metrics"]
    assert desk.scripted("audit", file, *imports).stdout.count("audit passes") == 2
