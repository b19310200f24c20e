"""What trials may read, and what is said about the winner."""

import json

import pytest
from conftest import text_of

ROWS = [(k % 2 * 2 - 1 + 0.01 * k, k % 2) for k in range(100)]


def tune(desk, out, search, flips_test=False, **changes):
    (desk / "train.csv").write_text("".join(f"{a},{y}\n" for a, y in ROWS))
    (desk / "test.csv").write_text("".join(f"{a},{y ^ flips_test}\n" for a, y in ROWS))
    problem = {
        "type": "logistic",
        "data": {"type": "csv", "path": "train.csv"},
        "test_data": {"type": "csv", "path": "test.csv"},
        "start": [-1, 0],
    }
    grid = {"grid": {"algorithm.step": [1e-6, 1]}}
    desk.scenario(**{"problem": problem, "tune": search | grid} | changes)
    return json.loads(desk("run", "s.json", "--out", out, "--json").stdout)


def analyses_of_trials(folder):
    return [json.loads(file.read_text())["entry"]["analysis"] for file in folder.glob("runs/trial-*/result.json")]


@pytest.mark.parametrize(
    "search",
    [
        {"maximize": "accuracy"},
        {"minimize": "test_loss"},
        {"minimize": "loss"},
        {"maximize": "accuracy", "validation": 0},
    ],
)
def test_the_test_labels_change_no_trial(desk, search):
    straight, flipped = (tune(desk, str(flips), search, flips) for flips in (False, True))
    assert straight["tuning"] == flipped["tuning"]
    assert straight["tuning"][0]["chosen"] == {"algorithm.step": 1}
    assert [study["runs"][0]["metrics"]["accuracy"] for study in (straight, flipped)] == pytest.approx([1, 0], abs=0.06)


@pytest.mark.parametrize(("keys", "held_out"), [({}, 10), ({"validation": 0.3}, 30), ({"validation": 0}, 0)])
def test_trials_hold_out_training_rows_and_the_winner_trains_on_all(desk, keys, held_out):
    study = tune(desk, "out", {"maximize": "accuracy"} | keys)
    assert {(each["validation_rows"], each["test_rows"]) for each in analyses_of_trials(desk / "out")} == {
        (held_out, 0)
    }
    assert study["tuning"][0]["score_label"] == ("validation accuracy" if held_out else "training accuracy")
    alone = desk.runs("s.json", "--set", "tune=null", "--set", "algorithm.step=1", "--out", "alone")
    assert alone[0]["fingerprint"] == study["runs"][0]["fingerprint"]


def test_accuracy_on_training_rows_is_labelled_so_everywhere(desk):
    (desk / "train.csv").write_text("".join(f"{a},{y}\n" for a, y in ROWS))
    problem = {"type": "logistic", "data": {"type": "csv", "path": "train.csv"}}
    desk.scenario(problem=problem, plots=[{"y": "accuracy", "target": 0.6}])
    assert "training accuracy" in desk("run", "s.json", "--out", "out").stdout
    for file in (desk / "out/plots").glob("*.*"):
        if file.suffix != ".csv":
            assert text_of(file).count("training accuracy") == text_of(file).count("accuracy"), file.name
    assert "training accuracy" in text_of(desk / "out/plots/1-accuracy-rounds.pdf")
    assert (
        "training accuracy"
        not in desk("run", "s.json", "--set", "problem.test_data=" + json.dumps(problem["data"])).stdout
    )


def test_tuning_on_private_data_is_named_beside_epsilon(desk):
    problem = {
        "type": "least_squares",
        "data": {"type": "synthetic_regression", "samples": 80, "features": 3},
        "batch": 5,
    }
    algorithm = {"type": "dsgd", "step": 0.01, "privacy": {"clip": 1, "epsilon": 2}}
    search = {"minimize": "loss", "grid": {"algorithm.step": [0.01, 0.02]}}
    heading, row = desk(
        "run", desk.scenario(problem=problem, algorithm=algorithm, tune=search), "--out", "out"
    ).stdout.splitlines()[:2]
    assert "epsilon" in heading and "tuned on" in row
    assert "tuned on" in (desk / "out/plots/final-values.tex").read_text()
    plots = [{"y": "loss", "x": "algorithm.privacy.epsilon"}]
    desk(
        "run",
        "s.json",
        "--out",
        "swept",
        "--set",
        'sweep={"algorithm.privacy.epsilon": [1, 2, 3]}',
        "--set",
        f"plots={json.dumps(plots)}",
    )
    assert next((desk / "swept/plots").glob("1-*.tex")).read_text().count("tuned on") == 1
    assert "tuned on" not in desk("run", desk.scenario(problem=problem, algorithm=algorithm)).stdout


def test_without_validation_rows_there_is_no_test_loss_to_tune(desk):
    search = {"minimize": "test_loss", "validation": 0, "grid": {"algorithm.step": [0.1, 1]}}
    assert (
        "tune.validation: trials never read the test data" in desk("run", desk.scenario(tune=search), status=2).stderr
    )


@pytest.mark.parametrize("rounds", [50, 100])
def test_short_trials_still_show_nodes_that_fly_apart(desk, rounds):
    # On a ring of 8, DSGD is stable up to a step of 2/3.
    search = {"minimize": "loss", "grid": {"algorithm.step": [0.01, 0.02, 0.7]}, "set": {"stop.rounds": rounds}}
    problem = {"type": "quadratic", "dimension": 10}
    desk.scenario(
        network={"topology": {"type": "ring", "nodes": 8}}, problem=problem, tune=search, stop={"rounds": 1000}
    )
    assert desk.runs("s.json")[0]["tuned"] == {"algorithm.step": 0.02}
