import os
import signal
import subprocess
import sys

import my_dimix  # noqa: F401
import my_gossip  # noqa: F401
import networkx
import numpy as np
import pytest

import hearsay

SMALL = {
    "network": {"topology": {"type": "ring", "nodes": 4}},
    "problem": {"type": "quadratic", "dimension": 3},
    "stop": {"rounds": 20},
}


def command(desk, *arguments):
    environment = os.environ | {"PYTHONPATH": os.path.dirname(hearsay.__path__[0])}
    return subprocess.run(
        [sys.executable, "-m", "hearsay", *map(str, arguments)],
        cwd=desk.folder,
        env=environment,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_dimix_in_python_matches_the_built_in_one_bit_for_bit(desk, precision):
    results = hearsay.run(desk.root / "docs/examples/my_dimix.json", set={"precision": precision}, trace=True)
    built_in, mine = results.runs
    assert np.array_equal(built_in.metrics["states"], mine.metrics["states"])
    assert built_in.fingerprint == mine.fingerprint
    assert np.array_equal(hearsay.replay(mine.trace)[3]["x"], mine.metrics["states"][3])
    assert (hearsay.read_trace(mine.trace)["kind"] == "erasure").sum() == mine.metrics["erased"] > 0
    assert results.metrics["loss"][results.metrics["variant"] == "mine"][-1] == mine.metrics["loss"]
    assert "&lt;svg" in results._repr_html_() and "built-in" in str(hearsay.load(results.folder))


@hearsay.algorithm("my_admm")
class MyAdmm(hearsay.Peer):
    def start(self):
        self.z = {}

    def send(self, round):
        for j in round.all_neighbours:
            self.z.setdefault(j, np.zeros_like(self.x))
        self.y = self.x - 0.1 * (round.gradient(self.x) + 0.5 * len(self.z) * self.x - sum(self.z.values()))
        for j in round.neighbours:
            round.to(j).send(self.z[j] - self.y)

    def update(self, round):
        self.x = self.y
        for j, _, message in round.messages():
            self.z[j] = 0.5 * (self.z[j] - message)


def test_admm_in_python_matches_the_built_in_one_over_lossy_links():
    lossy = {
        "precision": "float64",
        "network.link.erasure": 0.3,
        "network.activation": "random_matching",
        "record.states": True,
    }
    mine, built_in = (
        hearsay.run(SMALL | {"algorithm": algorithm}, set=lossy).runs[0].metrics
        for algorithm in ("my_admm", {"type": "admm", "step": 0.1, "penalty": 0.5})
    )
    assert mine["states"] == pytest.approx(built_in["states"], abs=1e-14)
    assert mine["bits"] == built_in["bits"] > 0


def test_exchanges_streams_and_passes_in_python():
    @hearsay.algorithm("probing")
    class Probing(hearsay.Peer):
        def send(self, round):
            round.set_exchanges(2 if round.t % 2 else 0)
            round.send([round.shared_random().uniform()])
            for j in round.neighbours:
                round.to(j).send_scalar(round.pair_random(j).uniform())

        def update(self, round):
            assert len(round.messages()) == (2 if round.t % 2 else 0)
            assert all(message == round.sent() for _, _, message in round.messages())
            assert all(value == round.pair_random(j).uniform() for j, _, value in round.scalars(1))
            if round.exchange == 0:
                assert np.array_equal(round.gradient(self.x), round.gradient_again(self.x))
                assert round.loss(self.x) == pytest.approx(0.5 * (round.full_gradient(self.x) ** 2).sum())

    timed = {"precision": "float64", "network.link.latency": "5ms", "network.node.gradient_time": "2ms"}
    metrics = hearsay.run(SMALL | {"algorithm": "probing"}, set=timed).runs[0].metrics
    assert metrics["seconds"] == pytest.approx(20 * (0.001 + 4 * 0.002) + 10 * 2 * 0.005)
    assert metrics["bits"] == 10 * 2 * 8 * 2 * 64


def test_an_asynchronous_algorithm():
    run = hearsay.run(SMALL | {"algorithm": {"type": "my_gossip", "step": 0.05}, "stop": {"time": "4s"}}).runs[0]
    # Four Poisson clocks of 100 a second. With a constant step the mean wanders near the optimum.
    assert run.metrics["messages"] == pytest.approx(1600, abs=4 * 40)
    assert run.curves["gap"][50:].mean() < 0.2 * run.curves["gap"][0]


def test_arrays_and_graphs_as_inputs_and_embedded_in_traces(desk):
    rng = np.random.default_rng(1)
    features, targets = rng.normal(size=(30, 2)), rng.normal(size=30)
    weights = np.array([[0.5, 0.5, 0], [0.5, 0.25, 0.25], [0, 0.25, 0.75]])
    scenario = {
        "precision": "float64",
        "network": {"topology": networkx.path_graph("abc"), "weights": weights},
        "problem": {"type": "least_squares", "data": (features, targets), "bias": False, "partition": "contiguous"},
        "algorithm": {"type": "dsgd", "step": np.float64(0.1)},
        "stop": {"rounds": 5},
        "record": {"states": True},
    }
    run = hearsay.run(scenario, trace=True).runs[0]
    x, rows = np.zeros((3, 2)), features.reshape(3, 10, 2)
    for _ in range(5):
        x = (
            weights @ x
            - 0.1 * np.einsum("nrd,nr->nd", rows, np.einsum("nrd,nd->nr", rows, x) - targets.reshape(3, 10)) / 10
        )
    assert run.metrics["states"] == pytest.approx(x, abs=1e-12)
    desk("replay", run.trace)
    assert hearsay.analyze(scenario, set={"network.topology": weights})[0]["analysis"]["edges"] == 2


def test_an_objective_in_python():
    @hearsay.objective("bowls", start=np.zeros(2))
    def bowls(x, node, seed):
        return 0.5 * float(((x - node) ** 2).sum()), x - node

    run = hearsay.run(
        SMALL | {"problem": "bowls", "algorithm": {"type": "gradient_tracking", "step": 0.1}, "stop": {"rounds": 300}}
    ).runs[0]
    assert run.metrics["loss"] == pytest.approx(1.25)


def test_an_exception_keeps_its_traceback_and_names_node_and_time():
    @hearsay.algorithm("faulty")
    class Faulty(hearsay.Peer):
        def update(self, round):
            self.x = self.x + 1 / (round.t != 3 or round.node != 2)

    with pytest.raises(ZeroDivisionError) as caught:
        hearsay.run(SMALL | {"algorithm": "faulty"})
    assert caught.value.__notes__ == ["in faulty.update at node 2, round 3, simulated time 3ms"]
    assert caught.traceback[-1].name == "update"
    with pytest.raises(hearsay.InputError, match='"alpha"'):
        hearsay.run(SMALL | {"algorithm": {"type": "my_dimix", "alhpa": 1}})


def test_misuse_is_an_error_and_not_a_crash():
    kept = []

    @hearsay.algorithm("careless")
    class Careless(hearsay.Peer):
        fault: str

        def send(self, round):
            kept.append(round)
            round.send({"short": self.x[:1], "nan": self.x * np.nan}[self.fault])

        def update(self, round):
            self.x = round.mix(self.x)

    with pytest.raises(ValueError, match="1 values to one of 3"):
        hearsay.run(SMALL | {"algorithm": {"type": "careless", "fault": "short"}})
    with pytest.raises(ValueError, match="only inside the handler"):
        kept[0].gradient(np.zeros(3))
    assert hearsay.run(SMALL | {"algorithm": {"type": "careless", "fault": "nan"}}).runs[0].status == "diverged"


@pytest.mark.parametrize("algorithm", [{"type": "dsgd", "step": 0.1}, {"type": "my_dimix", "alpha": 0.1, "beta": 0.1}])
def test_ctrl_c_stops_a_run(algorithm):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2, 5)  # again, since Python ignores an interrupt inside a finalizer
    with pytest.raises(KeyboardInterrupt):
        hearsay.run(SMALL | {"algorithm": algorithm, "stop": {"rounds": 10**9}, "repeats": 2})
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


def test_code_runs_only_when_named_and_its_changes_are_noticed(desk):
    source = (desk.root / "docs/examples/my_dimix.py").read_text()
    (desk / "mine.py").write_text(source)
    desk.scenario(algorithm={"type": "my_dimix", "alpha": 0.5, "beta": 0.5})
    assert command(desk, "run", "s.json").returncode == 2
    assert command(desk, "run", "s.json", "--import", "mine.py", "--trace", "--out", "out").returncode == 0
    trace = next(desk.folder.glob("out/runs/*/events.trace"))
    assert "--import" in command(desk, "replay", trace).stderr
    assert command(desk, "replay", trace, "--import", "mine").returncode == 0

    (desk / "mine.py").write_text(source.replace("a * b *", "a *"))
    assert "code has changed" in command(desk, "replay", trace, "--import", "mine.py").stdout
    assert "--force" in command(desk, "run", "s.json", "--import", "mine.py", "--out", "out").stderr


def test_the_audit_passes_a_sound_algorithm_and_catches_unsound_ones(desk):
    source = (desk.root / "docs/examples/my_private.py").read_text()
    problem = {"type": "softmax", "data": {"type": "fashion_mnist", "samples": 400}, "batch": 20}
    desk.scenario(
        problem=problem,
        algorithm={"type": "my_private", "step": 0.1, "privacy": {"clip": 1, "epsilon": 2}},
        stop={"rounds": 6},
    )
    understated = source.replace("[self.step(k + 1) *", "[self.step(k + 1) / 10 *")
    leaking = (
        source
        + "\n    def send(self, round):\n        round.send(self.x)\n        round.send(round.gradient(self.x))\n"
    )
    for text, verdict in (
        (source, "audit passes"),
        (understated, "over"),
        (leaking, "has not passed through privatize"),
    ):
        (desk / "mine.py").write_text(text)
        done = command(desk, "audit", "s.json", "--import", "mine.py")
        assert verdict in done.stdout and done.returncode == (text != source)


def test_a_changed_variable_is_another_study_and_force_runs_again(desk):
    center = np.zeros(1)
    hidden = desk / "offset"
    hidden.write_text("0")

    @hearsay.objective("pulled", start=[0.0])
    def pulled(x, node, seed):
        return float((x - center)[0] ** 2) + float(hidden.read_text()), 2 * (x - center)

    def loss(**options):
        scenario = SMALL | {"problem": "pulled", "algorithm": {"type": "dsgd", "step": 0}}
        return hearsay.run(scenario, out=desk / "out", **options).runs[0].metrics["loss"]

    assert loss() == 0
    center += 3
    with pytest.raises(hearsay.InputError, match="force"):
        loss()
    assert loss(force=True) == 9
    hidden.write_text("1")
    with pytest.raises(hearsay.InputError, match="offset, which your code reads, has changed"):
        loss()
    assert loss(force=True) == 10
    with pytest.warns(UserWarning, match="reused"):
        assert loss() == 10


def test_a_distance_without_smoothness_is_charged_in_full():
    gaps = []

    @hearsay.algorithm("forgetful")
    class Forgetful(hearsay.Peer):
        def update(self, round):
            return self.x

        def sensitivity(self, adjacency):
            gaps.append((adjacency.gradient_gap(0), adjacency.gradient_gap(0, 1e-9)))
            return [1.0] * adjacency.rounds

    problem = {"type": "least_squares", "data": (np.ones((40, 2)), np.ones(40))}
    scenario = SMALL | {"problem": problem, "algorithm": {"type": "forgetful", "privacy": {"clip": 1, "scale": 1}}}
    with pytest.raises(TypeError, match="assign the new model"):
        hearsay.run(scenario)
    assert gaps[0] == (0.2, 2)


PRIVATE = {
    "precision": "float64",
    "network": {"topology": {"type": "ring", "nodes": 2}},
    "problem": {"type": "least_squares", "data": (np.eye(8), np.ones(8)), "bias": False, "batch": 1},
    "stop": {"rounds": 2},
}


def private_peer(name, **members):
    def sensitivity(self, adjacency):
        return [adjacency.gradient_gap(step) for step in range(adjacency.rounds) for _ in range(self.releases)]

    hearsay.algorithm(name)(
        type(name, (hearsay.Peer,), {"update": lambda *_: None, "sensitivity": sensitivity} | members)
    )
    return PRIVATE | {"algorithm": {"type": name, "privacy": {"mechanism": "gaussian", "clip": 1, "scale": 2}}}


def test_a_release_in_send_is_charged_before_any_update():
    scenario = private_peer("early", send=lambda self, round: round.send(round.privatize(round.gradient(self.x))))
    slow = {"network.link.latency": "1s", "stop.time": "500ms"}
    metrics = hearsay.run(scenario, set=slow).runs[0].metrics
    assert (metrics["rounds"], metrics["epsilon"]) == (0, pytest.approx(4.377178))  # mu = 2/2


def test_an_algorithm_that_never_adds_noise_gets_no_figure():
    run = hearsay.run(private_peer("bare", send=lambda self, round: round.send(round.gradient(self.x)))).runs[0]
    assert np.isnan(run.metrics["epsilon"]) and np.isnan(run.analysis["epsilon"])


def test_each_release_has_its_own_noise_and_each_gradient_its_own_batch():
    seen = []

    def update(self, round):
        gradients = [round.gradient(self.x) for _ in range(2)]
        seen.append([*(np.flatnonzero(g)[0] for g in gradients), *(round.privatize(self.x)[0] for _ in gradients)])

    run = hearsay.run(private_peer("twice", update=update, releases=2, gradients_per_round=2)).runs[0]
    assert sorted(row for step in seen for row in step[:2]) == list(range(8))
    assert len({noise for step in seen for noise in step[2:]}) == 8
    assert run.analysis["mu"] == pytest.approx(2**0.5)  # a row is met in one round, with two releases at a ratio of 1
    with pytest.raises(hearsay.InputError, match="raise `releases`"):
        hearsay.run(private_peer("twice", update=update, gradients_per_round=2))

    undeclared = private_peer("twice", update=update, releases=2)
    run = hearsay.run(undeclared).runs[0]
    assert run.analysis["mu"] == pytest.approx(2)  # the second block is met in both rounds
    assert run.metrics["epsilon"] == run.analysis["epsilon"] == pytest.approx(9.997256)
    with pytest.raises(hearsay.InputError, match="raise `gradients_per_round`"):
        hearsay.run(undeclared, set={"stop.metric": "epsilon", "stop.above": 50})


def test_the_audit_catches_a_raw_value_on_average(desk):
    source = (desk.root / "docs/examples/my_private.py").read_text()
    source = source.replace(" - round.at(self.step) * round.gradient(mixed)", "") + "\n    needs_gradient = False\n"
    (desk / "mine.py").write_text(source)
    algorithm = {"type": "my_private", "step": 100, "privacy": {"clip": 1, "epsilon": 2}}
    desk.scenario(problem={"type": "average", "dimension": 2}, algorithm=algorithm)
    done = command(desk, "audit", "s.json", "--import", "mine.py")
    assert done.returncode == 1 and "has not passed through privatize" in done.stdout


def test_numpy_2_is_refused_where_the_bindings_would_garble_it(desk):
    script = "import numpy; numpy.__version__ = '2.1.0'; import hearsay"
    environment = os.environ | {"PYTHONPATH": str(desk.root / "build/python")}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert ("pybind11 2.12" in done.stderr) == (not hearsay._core.supports_numpy_2)
