import json
import os

import my_rows  # noqa: F401
import numpy as np
import pytest
from conftest import need_module
from test_python_rows import draw_scenario

import hearsay

torch = need_module("torch")
nn = torch.nn

rng = np.random.default_rng(0)
FEATURES = rng.normal(size=(60, 4)) + np.arange(60)[:, None] // 20
LABELS = (FEATURES @ rng.normal(size=(4, 3))).argmax(1)
LABELS[:3] = 0, 1, 2
PEERS = {
    "precision": "float64",
    "network": {"topology": {"type": "complete", "nodes": 3}},
    "problem": {"type": "normed", "data": (FEATURES, LABELS), "partition": "contiguous"},
    "algorithm": {"type": "diffusion", "step": 0.1},
    "stop": {"rounds": 4},
    "record": {"states": True},
}
SERVED = PEERS | {
    "network": {"topology": {"type": "server", "clients": 3}},
    "algorithm": {"type": "fedavg", "step": 0.1},
}
IMAGES = {"data": {"type": "fashion_mnist", "samples": 120}, "batch": 8}


def one(scenario, changes=None, **options):
    return hearsay.run(scenario, set=changes, **options).runs[0]


@hearsay.model
def normed(data, dropout: float = 0):
    return nn.Sequential(nn.BatchNorm1d(data.features), nn.Dropout(dropout), nn.Linear(data.features, data.classes))


@hearsay.model("mlp_class")
class Mlp(nn.Sequential):
    def __init__(self, units: int = 100):
        super().__init__(nn.Flatten(), nn.Linear(784, units), nn.ReLU(), nn.Linear(units, 10))


@hearsay.model(regression=True)
def line(data):
    def squares(x, features, targets):
        errors = features @ x - targets
        return np.mean(errors**2) / 2, errors @ features / len(errors)

    return hearsay.Loss(squares, np.zeros(data.features))


@hearsay.model
def my_softmax(data):
    def cross_entropy(x, features, labels):
        chances = np.exp(features @ x.T)
        chances /= chances.sum(1, keepdims=True)
        loss = -np.log(chances[np.arange(len(labels)), labels]).mean()
        return loss, (chances - np.eye(data.classes)[labels]).T @ features / len(labels)

    return hearsay.Loss(cross_entropy, np.zeros((data.classes, data.features)), lambda x, rows: (rows @ x.T).argmax(1))


@pytest.mark.parametrize(("mine", "built_in"), [("line", "least_squares"), ("my_softmax", "softmax")])
def test_a_numpy_loss_meets_the_same_rows_as_the_built_in_one(mine, built_in):
    shared = {"problem.batch": 5, "problem.l2": 0.1, "problem.partition": {"type": "dirichlet", "alpha": 1}}
    first = one(PEERS, shared | {"problem.type": mine})
    second = one(PEERS, shared | {"problem.type": built_in, "problem.bias": False})
    for name in ("states", "loss", "gradient_norm", "bits", *["accuracy"] * (mine == "my_softmax")):
        assert first.metrics[name] == pytest.approx(second.metrics[name], abs=1e-12)


def test_a_module_trains_as_the_built_in_net_does():
    net = SERVED | {"problem": {"type": "neural_net", "layers": "mlp"} | IMAGES}
    start = hearsay.open_problem(net).start
    built_in, mine = one(net), one(net, {"problem": {"type": "mlp_class", "start": start} | IMAGES})
    for name in ("model", "loss", "accuracy", "gradient_norm"):
        assert mine.metrics[name] == pytest.approx(built_in.metrics[name], abs=1e-9)


@pytest.mark.parametrize(
    "layers",
    [
        "mlp",
        "small_cnn",
        "lenet5",
        [
            {"type": "convolution", "filters": 4, "size": 5},
            {"type": "group_norm", "groups": 2},
            "tanh",
            "max_pool",
            {"type": "dropout", "rate": 0.3},
            {"type": "dense", "units": 6},
            {"type": "group_norm", "groups": 1},
        ],
        [{"type": "max_pool", "size": 3}, {"type": "convolution", "filters": 2, "size": 3, "padding": 1}],
    ],
)
def test_a_built_in_net_goes_to_pytorch_and_back(layers):
    scenario = SERVED | {"problem": {"type": "neural_net", "layers": layers} | IMAGES}
    run, problem = one(scenario), hearsay.open_problem(scenario)
    module = problem.module(run.metrics["model"])
    images, labels = map(torch.from_numpy, problem.train_data)
    assert images.min().item() == pytest.approx(-0.2860 / 0.3530)
    assert nn.functional.cross_entropy(module(images), labels).item() == pytest.approx(run.metrics["loss"], abs=1e-9)
    nn.functional.cross_entropy(module(images), labels).backward()
    norm = torch.cat([parameter.grad.ravel() for parameter in module.parameters()]).norm().item()
    assert norm == pytest.approx(run.metrics["gradient_norm"], rel=1e-9)
    renamed = {f"layer {at}": tensor for at, tensor in enumerate(module.state_dict().values())}
    assert np.array_equal(problem.flatten(renamed), run.metrics["model"])
    with pytest.raises(ValueError, match="shapes"):
        problem.flatten(nn.Linear(2, 2).state_dict())


@pytest.mark.parametrize("buffers", ["local", "sent"])
def test_fedavg_with_batch_norm_is_the_plain_pytorch_loop(buffers):
    changes = {"problem.buffers": buffers, "algorithm.local_steps": 2}
    run, problem = one(SERVED, changes), hearsay.open_problem(SERVED)
    clients = [problem.module(problem.start, [0] * 4 + [1] * 4 + [0]).train() for _ in range(3)]
    for _ in range(4):
        for client, rows in zip(clients, problem.shards, strict=True):
            optimizer = torch.optim.SGD(client.parameters(), 0.1)
            for _ in range(2):
                optimizer.zero_grad()
                nn.functional.cross_entropy(client(torch.tensor(FEATURES[rows])), torch.tensor(LABELS[rows])).backward()
                optimizer.step()
        mean = {key: sum(client.state_dict()[key] for client in clients) / 3 for key in clients[0].state_dict()}
        for client in clients:
            client.load_state_dict(
                {key: mean[key] for key in mean if buffers == "sent" or "running" not in key}, strict=False
            )
    assert run.metrics["model"] == pytest.approx(problem.flatten(mean), abs=1e-12)
    assert run.metrics["buffers"] == pytest.approx(
        [*mean["0.running_mean"].numpy(), *mean["0.running_var"].numpy(), 8], abs=1e-12
    )
    clients[0].load_state_dict(mean)
    loss = nn.functional.cross_entropy(clients[0].eval()(torch.tensor(FEATURES)), torch.tensor(LABELS)).item()
    assert run.metrics["loss"] == pytest.approx(loss) == problem.loss(run.metrics["model"], run.metrics["buffers"])
    assert run.metrics["bits"] == 4 * 6 * 64 * (23 + 9 * (buffers == "sent"))
    assert any("buffers, 9 values" in note for note in run.analysis["notes"])


def test_peers_keep_their_own_buffers_or_mix_them():
    seen = {}

    @hearsay.algorithm("peeking")
    class Peeking(hearsay.Peer):
        def send(self, round):
            round.gradient(self.x)
            round.send(self.x)

        def update(self, round):
            seen[self.node] = round.buffers[:4]

    shard_means = 0.1 * FEATURES.reshape(3, 20, 4).mean(1)  # BatchNorm's momentum
    for buffers, expected in (("local", shard_means), ("sent", [shard_means.mean(0)] * 3)):
        one(PEERS, {"algorithm": "peeking", "stop.rounds": 1, "problem.buffers": buffers})
        assert np.array([seen[node] for node in range(3)]) == pytest.approx(np.array(expected))


SHARED = nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(0.5), nn.Linear(4, 3))


def test_nothing_leaks_between_runs_or_into_the_callers_state():
    hearsay.model("shared")(lambda: SHARED)
    before = {key: tensor.clone() for key, tensor in SHARED.state_dict().items()}
    scenario = SERVED | {"problem": PEERS["problem"] | {"type": "shared"}, "repeats": 3}
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    in_turn = hearsay.run(scenario, threads=1).runs
    assert torch.equal(state, torch.get_rng_state()) and threads == torch.get_num_threads()
    assert all(torch.equal(before[key], tensor) for key, tensor in SHARED.state_dict().items())
    torch.manual_seed(5)
    assert one(scenario, {"seed": 3, "repeats": 1}).fingerprint == in_turn[2].fingerprint != in_turn[1].fingerprint
    assert [run.fingerprint for run in hearsay.run(scenario, threads=2).runs] == [run.fingerprint for run in in_turn]


def test_dropout_differs_by_node_round_and_draw_but_not_on_the_same_batch():
    masks = []

    @hearsay.algorithm("masks")
    class Masks(hearsay.Peer):
        def update(self, round):
            masks.extend(round.gradient(self.x).tobytes() for _ in range(2))
            assert round.gradient_again(self.x).tobytes() == masks[-1]

    same_rows = (np.tile(FEATURES[:20], (3, 1)), np.tile(LABELS[:20], 3))
    one(PEERS, {"algorithm": "masks", "problem.dropout": 0.5, "problem.data": same_rows})
    assert len(set(masks)) == 3 * 4 * 2


@pytest.mark.parametrize("seed", range(18))
def test_sent_buffers_meet_every_network(seed, desk):
    scenario = [SERVED, PEERS | {"algorithm": {"type": "dimix", "alpha": 0.3, "beta": 0.5}}][seed % 2]
    changes = draw_scenario(seed) | {
        "problem.dropout": 0.2,
        "problem.batch": 6,
        "problem.buffers": "sent",
        "stop.rounds": 8,
    }
    changes.pop("algorithm.compressor", None)
    if scenario is SERVED:
        changes = {
            key: value for key, value in changes.items() if key not in ("algorithm.catch_up", "network.activation")
        }
    run = one(scenario, changes, trace=True)
    width = 64 if changes.get("precision", scenario["precision"]) == "float64" else 32
    assert run.status == "ok" and run.metrics["bits"] == run.metrics["messages"] * width * (23 + 9)
    assert np.all(run.metrics["buffers"][4:8] > 0)  # link noise leaves the variances alone
    hearsay.replay(run.trace)
    hearsay.run(scenario, set=changes | {"stop.rounds": 4}, out=desk / "out", checkpoint=True)
    continued = one(scenario, changes, out=desk / "out", resume=True)
    assert continued.fingerprint == run.fingerprint and continued.metrics["loss"] == run.metrics["loss"]
    if scenario is not SERVED:
        assert one(scenario, changes | {"algorithm.type": "my_rows"}).fingerprint == run.fingerprint


def test_inputs_go_to_the_modules_device():
    class Elsewhere(nn.Linear):
        def forward(self, rows):
            raise RuntimeError(f"the rows are on {rows.device}")

    hearsay.model("elsewhere")(lambda: Elsewhere(4, 3, device="meta"))
    with pytest.raises(RuntimeError, match="on meta"):
        one(PEERS, {"problem.type": "elsewhere"})


@pytest.mark.parametrize(
    ("build", "changes", "words"),
    [
        (lambda: nn.Linear(4, 2), {}, ["each of 3 classes", "while the model wrong was built"]),
        (lambda: 7, {}, ["hearsay.Loss"]),
        (lambda: hearsay.Loss(lambda x, rows, labels: (0, x[:1]), np.zeros(4)), {}, ["shape of start", "measured"]),
        (lambda data: normed(data), {"problem.batch": 1}, ["model wrong at node 0, round 1"]),
        (
            lambda data: normed(data),
            {"problem.buffers": "sent", "algorithm": {"type": "ad_psgd", "step": 0.1}},
            ["problem.buffers", "local"],
        ),
    ],
)
def test_a_mistake_in_a_model_is_named(build, changes, words):
    hearsay.model("wrong")(build)
    with pytest.raises((ValueError, TypeError)) as caught:
        one(PEERS, changes | {"problem.type": "wrong"})
    message = " ".join([str(caught.value), *getattr(caught.value, "__notes__", [])])
    assert all(word in message for word in words), message


@pytest.mark.parametrize("algorithm", ["pdop", "dsgd"])
def test_a_model_is_clipped_row_by_row_unless_it_has_buffers(algorithm):
    noise = {"scale": 0.01} if algorithm == "pdop" else {"multiplier": 0.5}
    private = {"algorithm": {"type": algorithm, "step": 0.1, "privacy": noise | {"clip": 0.3}}}
    private |= {"problem.batch": 5, "problem.l2": 0.1}
    mine = one(PEERS, private | {"problem.type": "my_softmax"})
    built_in = one(PEERS, private | {"problem.type": "softmax", "problem.bias": False})
    assert mine.metrics["states"] == pytest.approx(built_in.metrics["states"], abs=1e-12)
    assert mine.metrics["epsilon"] == built_in.metrics["epsilon"]
    if algorithm == "dsgd":
        with pytest.raises(ValueError, match="GroupNorm"):
            one(PEERS, private)
    else:
        run = one(PEERS, private)
        assert np.isnan(run.metrics.get("epsilon", np.nan))
        assert any("does not clip" in note for note in run.analysis["notes"])


def test_the_fedadam_example_is_short_and_learns(desk):
    example = desk.root / "docs/examples/fedadam.py"
    assert len(example.read_text().splitlines()) <= 60
    done = desk.scripted("run", example.with_suffix(".json"), "--import", example, "--set", "stop.rounds=20", "--json")
    plain, signs = (run["metrics"] for run in json.loads(done.stdout)["runs"])
    assert plain["accuracy"] > 0.65 and signs["accuracy"] > 0.65 and signs["bits"] < 0.55 * plain["bits"]
    assert 0 <= signs["worst_class_accuracy"] < signs["accuracy"]


def test_a_column_of_outputs_meets_the_labels_row_by_row():
    hearsay.model("default_loss", regression=True)(lambda: nn.Linear(4, 1))
    hearsay.model("own_loss", regression=True, loss=lambda out, y: ((out - y) ** 2).mean() / 2)(lambda: nn.Linear(4, 1))
    first, second = (one(PEERS, {"problem.type": name}).metrics["loss"] for name in ("default_loss", "own_loss"))
    assert first == pytest.approx(second)


def test_a_single_score_has_no_accuracy_until_it_is_told_how_to_predict():
    def build():
        return nn.Sequential(nn.Linear(4, 1), nn.Sigmoid())

    def loss(chances, labels):
        return nn.functional.binary_cross_entropy(chances, labels.double())

    binary = {"problem.type": "chance", "problem.data": (FEATURES, LABELS == 0)}
    hearsay.model("chance", loss=loss)(build)
    assert "accuracy" not in one(PEERS, binary).metrics
    hearsay.model("chance", loss=loss, predict=lambda chances: chances > 0.5)(build)
    final = one(PEERS, binary).metrics
    assert final["accuracy"] == pytest.approx(
        np.mean((FEATURES @ final["model"][:4] + final["model"][4] > 0) == (LABELS == 0))
    )


def test_frozen_parts_stay_frozen_and_come_back_with_their_run():
    @hearsay.model(loss=nn.CrossEntropyLoss(weight=torch.ones(3)))
    def frozen():
        first = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5)).requires_grad_(False).eval()
        return nn.Sequential(first, nn.utils.weight_norm(nn.Linear(5, 3)))

    scenario = PEERS | {"problem": PEERS["problem"] | {"type": "frozen"}, "repeats": 2}
    run = hearsay.run(scenario).runs[1]
    model = run.metrics["model"], run.metrics["buffers"]
    assert list(model[1]) == pytest.approx([0] * 5 + [1] * 5 + [0])
    outputs = hearsay.open_problem(run).module(*model)(torch.tensor(FEATURES))
    assert nn.functional.cross_entropy(outputs, torch.tensor(LABELS)).item() == pytest.approx(run.metrics["loss"])
    with pytest.raises(ValueError, match="open_problem.run"):
        hearsay.open_problem(scenario).module(*model)


def test_a_model_with_several_threads_is_not_forked():
    hearsay.metric("pid")(lambda: os.getpid())
    runs = hearsay.run(PEERS, set={"problem.threads": 2, "repeats": 2, "record.metrics": ["pid"]}, threads=2).runs
    assert {run.metrics["pid"] for run in runs} == {os.getpid()}
