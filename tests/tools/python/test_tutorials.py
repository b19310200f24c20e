"""Runs the tutorials' code as printed, and compares the results with calculations that do not use hearsay."""

import json
import shlex

import numpy as np
import pytest
from conftest import ROOT, Desk, need_module, text_of
from test_docs import blocks

import hearsay

TUTORIALS = ROOT / "docs/tutorials"
RING = sum(np.roll(np.eye(8), shift, axis=0) for shift in (-1, 0, 1))


def run_page(desk, name, ending):
    """Runs the page's Python blocks as one script, followed by `ending`. Returns the printed text."""
    (desk / "page.py").write_text("\n".join([*blocks(TUTORIALS / name, "python"), ending]))
    return desk.python("page.py").stdout


def prepare_comparison(desk):
    """Saves the files of own-method.md. Returns its scenario and the arguments of its command."""
    page = TUTORIALS / "own-method.md"
    make_data, method = blocks(page, "python")
    (scenario,), (command,) = blocks(page, "json"), blocks(page, "sh")
    desk.python("-c", make_data)
    (desk / "my_method.py").write_text(method)
    (desk / "compare.json").write_text(scenario)
    program, *arguments = shlex.split(command)
    assert program == "python"
    return json.loads(scenario), arguments


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("own-method"))
    scenario, arguments = prepare_comparison(desk)
    done = desk.python(*arguments)
    return desk, scenario, done.stdout + done.stderr


def softmax_loss_and_gradient(x, features, labels):
    scores = features @ x.reshape(3, -1).T
    scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
    errors = np.exp(scores) - np.eye(3)[labels]
    return -scores[np.arange(len(labels)), labels].mean(), (errors.T @ features).ravel() / len(labels)


def final_loss(variant, step, rounds, features, labels, shards):
    shares = np.array([len(rows) for rows in shards]) / len(labels)
    weights = (RING - np.eye(8)) * np.minimum(1, shares / shares[:, None]) / 3
    weights += np.diag(1 - weights.sum(axis=1))

    def gradients(models):
        pairs = zip(models, shards, strict=True)
        return np.array([softmax_loss_and_gradient(x, features[rows], labels[rows])[1] for x, rows in pairs])

    models = velocity = np.zeros((8, 3 * features.shape[1]))
    tracker = gradients(models)
    for _ in range(rounds):
        if variant == "DSGD":
            models = weights @ models - step * gradients(models)
        elif variant == "tracking":
            previous, models = models, weights @ models - step * tracker
            tracker = weights @ tracker + gradients(models) - gradients(previous)
        else:
            velocity = 0.9 * velocity + gradients(models)
            models = weights @ (models - step * velocity)
    return softmax_loss_and_gradient(shares @ models, features, labels)[0]


def test_the_own_method_and_its_baselines_match_numpy(comparison):
    desk, scenario, _ = comparison
    table = np.loadtxt(desk / "data.csv", str, delimiter=",", skiprows=1)
    values, labels = table[:, :3].astype(float), np.unique(table[:, 3], return_inverse=True)[1]
    features = np.column_stack([(values - values.mean(axis=0)) / values.std(axis=0), np.ones(len(values))])
    results = hearsay.load(desk / "results/compare")
    runs = results.runs
    steps = {each["label"]: each["chosen"]["algorithm.step"] for each in results.summary["tuning"]}
    baseline = {key: scenario[key] for key in ("network", "problem", "stop")}
    changes = {"algorithm": {"type": "dsgd", "step": 1}, "problem.data.path": str(desk / "data.csv")}
    assert [run.variant for run in runs] == ["DSGD"] * 5 + ["tracking"] * 5 + ["mine"] * 5
    for run in runs:
        shards = hearsay.open_problem(baseline, set=changes | {"seed": run.seed}).shards
        expected = final_loss(run.variant, steps[run.variant], scenario["stop"]["rounds"], features, labels, shards)
        assert run.metrics["loss"] == pytest.approx(expected, rel=1e-3), run.id


def test_the_comparison_gives_what_the_page_describes(comparison):
    desk, _, printed = comparison
    assert "Read data.csv: 900 rows, 3 features, 3 classes (elm, fir, oak)" in printed
    assert "edge" not in printed
    verdicts = hearsay.load(desk / "results/compare").comparisons
    assert [(each["variant"], each["baseline"], each["pairs"]) for each in verdicts] == [
        ("DSGD", "mine", 5),
        ("tracking", "mine", 5),
    ]
    assert all(each["verdict"] == "worse" for each in verdicts)
    assert "<svg" in (desk / "results/compare/report.html").read_text()
    plot = text_of(desk / "results/compare/plots/1-loss-bits.pdf")
    assert all(name in plot for name in ("DSGD", "tracking", "mine"))


def test_the_numpy_script_and_hearsay_give_the_same_numbers(desk):
    need_module("matplotlib")
    ending = """
np.savez("found.npz", A=A, b=b, X=X, states=run.metrics["states"], loss=run.curves["loss"][-1],
         **{name: [each.metrics[name] for each in results.runs] for name in ("bits", "seconds", "variance")})
"""
    printed = run_page(desk, "from-numpy.md", ending)
    found = np.load(desk / "found.npz")
    assert float(printed.splitlines()[0]) < 1e-12
    np.testing.assert_allclose(found["states"], found["X"], rtol=0, atol=1e-12)
    assert found["loss"] == pytest.approx(np.mean((found["A"] @ found["X"].mean(axis=0) - found["b"]) ** 2) / 2)

    # Each round has 16 messages of five doubles, and takes 1 ms to compute, 3.2 ms to send and 20 ms to arrive.
    assert list(found["bits"]) == [100 * 16 * 5 * 64] * 10
    assert found["seconds"][:5] == pytest.approx(100 * 0.0242)
    assert found["variance"][:5] == pytest.approx(found["X"].var(axis=0).sum())
    assert found["variance"][5:].min() > found["variance"][0]
    assert "variance" in text_of(desk / "variance.pdf").lower()


def federated_loop(start, images, labels, shards, max_norm):
    """Two rounds of full-batch FedAvg in plain PyTorch. Returns the model and the largest norm of an update."""
    torch = need_module("torch")
    nn, utils = torch.nn, torch.nn.utils
    net = nn.Sequential(nn.Flatten(), nn.Linear(784, 16), nn.ReLU(), nn.Linear(16, 10))
    images, labels, model, norms = torch.tensor(images), torch.tensor(labels).long(), torch.tensor(start), []
    for _ in range(2):
        total = torch.zeros_like(model)
        for rows in shards:
            utils.vector_to_parameters(model.clone(), net.parameters())
            optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
            for _ in range(5):
                optimizer.zero_grad()
                nn.functional.cross_entropy(net(images[rows]), labels[rows]).backward()
                optimizer.step()
            change = utils.parameters_to_vector(net.parameters()).detach() - model
            norms.append(float(change.norm()))
            total += len(rows) / len(labels) * min(1, max_norm / norms[-1]) * change
        model = model + total
    return model.numpy(), max(norms)


def test_the_flower_example_matches_a_pytorch_loop(desk):
    need_module("torch")
    # A plain loop cannot draw the same batches or clients, so the comparison uses all rows and all clients.
    ending = """
exact = {"problem.batch": "full", "algorithm.clients_per_round": 10, "stop.rounds": 2, "record.states": True}
runs = hearsay.run(scenario, set=exact | {"variants": variants, "precision": "float64"}, threads=1).runs
problem = hearsay.open_problem(runs[0])
np.savez("found.npz", *problem.shards, start=problem.start, images=problem.train_data[0],
         labels=problem.train_data[1], models=[run.metrics["model"] for run in runs])
"""
    printed = run_page(desk, "from-flower.md", ending)
    model_bits = 32 * (785 * 16 + 17 * 10)
    seconds = 20 * (2 * (0.05 + model_bits / 1e6) + 0.001)
    assert f"{seconds:.1f} simulated seconds" in (TUTORIALS / "from-flower.md").read_text()
    assert f"{seconds:.1f}" in printed
    runs = hearsay.load(desk / "results/clipped").runs
    assert [run.variant for run in runs] == ["FedAvg"] * 3 + ["clipped"] * 3
    for run in runs:
        assert run.metrics["bits"] == 20 * 5 * 2 * model_bits
        assert run.metrics["seconds"] == pytest.approx(seconds)
        assert run.metrics["accuracy"] > 0.55

    found = np.load(desk / "found.npz")
    shards = [found[f"arr_{client}"].astype(np.int64) for client in range(10)]
    for model, max_norm in zip(found["models"], (np.inf, 0.5), strict=True):
        expected, largest = federated_loop(found["start"], found["images"], found["labels"], shards, max_norm)
        assert largest > 0.5  # otherwise nothing is clipped
        np.testing.assert_allclose(model, expected, rtol=0, atol=1e-9)
