"""No table, plot or reused result may give a false figure."""

import csv
import json
import os
import re
import shutil
import statistics
import subprocess

import pytest
from conftest import text_of

RANDOM_GRAPHS = {
    "network": {"topology": {"type": "erdos_renyi", "nodes": 8, "probability": 0.4}},
    "problem": {"type": "quadratic", "dimension": 10},
    "algorithm": {"type": "gradient_tracking", "step": 0.1},
}
CACHING = {
    "network": {"channel": {"type": "fading_broadcast", "ccdf": [[0.9, 0.3, 0.3], [0.7, 0.4, 0.4], [0.5, 0.5, 0.5]]}},
    "algorithm": "coded_delivery",
    "problem": {"type": "caching", "files": 3, "file_size": "4kB", "placement": {"type": "central", "cache": "1/3"}},
    "stop": {"channel_uses": 2720},
}


def rows_of(path):
    return list(csv.DictReader(path.open()))


def test_the_cost_to_a_target_is_each_runs_own_to_the_round(desk):
    plots = [{"y": "error", "x": "broadcast_bits", "target": 1e-4}]
    desk.scenario(**RANDOM_GRAPHS, stop={"rounds": 5000}, repeats=5, plots=plots)
    desk("run", "s.json", "--out", "fine", "--set", "record.every=1")
    first = {}
    for row in rows_of(desk / "fine/metrics.csv"):
        if float(row["error"]) <= 1e-4:
            first.setdefault(row["seed"], int(row["round"]))
    rounds = list(first.values())
    assert len(set(rounds)) > 2
    margin = 2.776445 * statistics.stdev(rounds) / 5**0.5
    assert f"{statistics.mean(rounds):.1f} ± {margin:.1f}" in desk("run", "s.json", "--out", "coarse").stdout
    table = (desk / "coarse/plots/1-cost-error.tex").read_text()
    assert table == (desk / "fine/plots/1-cost-error.tex").read_text()
    assert "& broadcast\\_bits & rounds" in table and "5 of 5" in table


def test_among_drifting_nodes_the_cost_is_that_of_a_moment(desk):
    network = {"topology": {"type": "ring", "nodes": 8}, "overrides": [{"nodes": [0], "node": {"compute": "20ms"}}]}
    problem = {"type": "quadratic", "dimension": 4, "start": 5}
    plots = [{"y": "gap", "x": "seconds", "target": 0.5}]
    desk.scenario(
        network=network, problem=problem, algorithm={"type": "ad_psgd", "step": 0.05}, plots=plots, stop={"rounds": 300}
    )
    desk("run", "s.json", "--out", "fine", "--set", "record.every=1ms")
    first = next(float(row["seconds"]) for row in rows_of(desk / "fine/metrics.csv") if float(row["gap"]) <= 0.5)
    assert float(re.search(r"reached it\ns +(\S+)", desk("run", "s.json").stdout)[1]) == pytest.approx(first, abs=0.002)


def test_a_cost_between_two_measurements_is_marked_as_a_bound(desk):
    console = desk("run", desk.scenario(**CACHING, plots=[{"y": "progress", "target": 0.5}])).stdout
    assert re.search(r"\ns +≤ 13\d\d ", console) and "upper bound" in console


def test_a_server_that_hears_nothing_says_so(desk):
    network = {"topology": {"type": "server", "clients": 8}, "link": {"latency": "5ms"}}
    algorithm = {"type": "fedavg", "step": 0.1, "deadline": "8ms"}
    assert "had all messages late" in desk("run", desk.scenario(network=network, algorithm=algorithm)).stdout


def test_tuning_passes_over_nodes_that_fly_apart_around_a_good_mean(desk):
    tune = {"minimize": "loss", "grid": {"algorithm.step": [0.001, 0.005, 0.72]}}
    desk.scenario(network={"topology": {"type": "ring", "nodes": 8}}, tune=tune, stop={"rounds": 300})
    assert desk.runs("s.json")[0]["tuned"] == {"algorithm.step": 0.005}


def test_a_mean_curve_ends_where_its_first_run_does(desk):
    stop = {"rounds": 5000, "metric": "error", "below": 1e-6}
    desk.scenario(**RANDOM_GRAPHS, stop=stop, repeats=4, record={"every": 1}, plots=[{"y": "error"}])
    shortest = min(run["metrics"]["rounds"] for run in desk.runs("s.json", "--out", "out"))
    curve = rows_of(desk / "out/plots/1-error-rounds.csv")
    there = [float(row["error"]) for row in rows_of(desk / "out/metrics.csv") if int(row["round"]) == shortest]
    assert (float(curve[-1]["rounds"]), float(curve[-1]["error"])) == (shortest, pytest.approx(statistics.mean(there)))
    assert "ends where its shortest run ends" in (desk / "out/plots/1-error-rounds.svg").read_text()


@pytest.mark.parametrize(
    ("changes", "metric", "mishap", "status"),
    [
        (
            RANDOM_GRAPHS | {"algorithm": {"type": "gradient_tracking", "step": 0.4}, "stop": {"rounds": 2000}},
            "error",
            "diverged",
            1,
        ),
        (RANDOM_GRAPHS | {"stop": {"rounds": 100, "metric": "error", "below": 1e-6}}, "error", "missed the target", 0),
        (CACHING, "progress", "did not decode", 0),
    ],
)
def test_failed_runs_show_beside_every_mean(desk, changes, metric, mishap, status):
    plots = [{"y": metric, "target": 0.5}, {"y": metric, "x": "variant"}]
    console = desk("run", desk.scenario(**changes, repeats=10, plots=plots), "--out", "out", status=status).stdout
    runs = json.loads((desk / "out/summary.json").read_text())["runs"]
    failed = sum(run["status"] != "ok" or "shortfall" in run for run in runs)
    assert 0 < failed < 10 and f" {10 - failed}/10 " in console
    files = [
        desk / "out/report.html",
        *(file for file in (desk / "out/plots").iterdir() if "topology" not in file.name),
    ]
    assert len(files) == 11
    for text in [console, *map(text_of, files)]:
        assert f"{failed} of 10 {mishap}" in text


def test_a_target_on_the_rate_is_met_from_below(desk):
    plots = [{"y": "rate", "x": "problem.placement.cache", "target": 2}]
    changes = CACHING | {"stop": {}, "sweep": {"problem.placement.cache": [0, "2/3"]}, "plots": plots}
    console = desk("run", desk.scenario(**changes)).stdout
    assert re.search(r"cache=0 +not reached.* 0 of 1\n.*cache=2/3 +\d+ .* 1 of 1\n", console)


def test_tuning_without_a_good_trial_has_no_winner(desk):
    tune = {"minimize": "bits", "grid": {"algorithm.step": [1e-6, 1e30]}}
    done = desk("run", desk.scenario(tune=tune, stop={"rounds": 20, "metric": "gap", "below": 1e-3}), status=1)
    assert "1 diverged; 1 missed the target" in done.stdout and "no winner" in done.stderr
    assert json.loads((desk / "results/s/summary.json").read_text())["runs"] == []


def test_what_is_left_out_is_named(desk):
    sweep = {"algorithm.step": [0.01, 0.02, 1e30] + [at / 100 for at in range(3, 70)]}
    done = desk("run", desk.scenario(sweep=sweep, plots=[{"y": "error", "target": 1}]), "--out", "out", status=1)
    assert "30 more rows" in done.stdout and "1 of their runs are not ok" in done.stdout
    picture = (desk / "out/plots/1-error-rounds.svg").read_text()
    assert "24 of 70 curves are drawn" in picture and "Some runs failed" in picture
    assert len(set(re.findall(r"algorithm.step=\S+", (desk / "out/plots/1-cost-error.tex").read_text()))) == 70


def test_the_readmes_curve_ends_where_its_table_does(desk):
    run = desk.runs(desk.root / "scenarios/dimix/fashion-mnist.json", "--set", "plots.0.target=0.83", "--out", "out")[0]
    curve = [float(row["accuracy"]) for row in rows_of(desk / "out/plots/1-accuracy-rounds.csv")]
    assert curve[-1] == run["metrics"]["accuracy"] and max(curve) < curve[-1] + 0.005
    assert "not reached" in (desk / "out/plots/1-cost-accuracy.tex").read_text()


def test_caching_names_the_keys_that_it_has_no_use_for(desk):
    idle = {"precision": "float64", "record": {"states": True, "metrics": ["loss"]}, "stop": {"below": 1}}
    console = desk("run", desk.scenario(**CACHING | idle)).stdout
    assert "stop.below, loss in record.metrics, record.states, precision" in console


def test_the_key_of_a_run_follows_the_sources(desk):
    listing = desk.root / "build/tools/hashed_sources.txt"
    for name in listing.read_text().split():
        (desk / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(desk.root / name, desk / name)

    def sources_hash():
        script = desk.root / "tools/cmake/hash_sources.cmake"
        subprocess.run(
            ["cmake", f"-DROOT={desk.folder}", f"-DLIST={listing}", f"-DOUTPUT={desk / 'h'}", "-P", script], check=True
        )
        return (desk / "h").read_text().split('"')[1].encode()

    with open(desk.program, "rb") as program:
        assert (before := sources_hash()) in program.read()
    (desk / "models/learning/algorithms/decentralized/dsgd.cpp").write_text("// edited")
    assert sources_hash() != before


def test_an_interactive_slurm_shell_runs_the_whole_study(desk):
    shell = {
        "SLURM_PROCID": "0",
        "SLURM_STEP_NUM_TASKS": "4",
        "SLURM_PTY_PORT": "40000",
        "PMI_RANK": "0",
        "PMI_SIZE": "4",
    }
    assert len(desk.runs(desk.scenario(repeats=4), env=shell)) == 4


@pytest.mark.parametrize(
    "damage", [lambda text: text.replace('"bits":2', '"bits":3'), lambda text: text[:-40], lambda text: "{}"]
)
def test_a_damaged_result_is_run_again(desk, damage):
    desk("run", desk.scenario(repeats=2), "--out", "out")
    before = desk.files("out")
    file = next(desk.folder.glob("out/runs/*/result.json"))
    file.write_text(damage(file.read_text()))
    assert "damaged" in desk("report", "out", status=1).stderr
    assert "Ran 1 and reused 1" in desk("run", "s.json", "--out", "out").stderr
    assert desk.files("out") == before


@pytest.mark.parametrize(("options", "statuses"), [(["--out", "out"], [0, 2]), ([], [0, 0])])
def test_two_studies_that_start_together_do_not_share_a_folder(desk, options, statuses):
    desk.scenario()
    commands = [
        [desk.program, "run", "s.json", "--set", f"stop.rounds={rounds}", *options] for rounds in (30000, 30001)
    ]
    processes = [subprocess.Popen(command, cwd=desk.folder, stdout=subprocess.DEVNULL) for command in commands]
    assert sorted(process.wait() for process in processes) == statuses
    summaries = [json.loads(file.read_text()) for file in desk.folder.rglob("summary.json")]
    assert len({summary["runs"][0]["metrics"]["rounds"] for summary in summaries}) == statuses.count(0)


@pytest.mark.parametrize(
    ("tail", "status"),
    [("--json >/dev/full", 2), (">/dev/full", 2), (">&-", 2), ("2>&-", 0), ("2>/dev/full", 0), ("--set a=1 2>&-", 2)],
)
def test_streams_that_cannot_be_written(desk, tail, status):
    desk("run", desk.scenario())
    done = subprocess.run(["bash", "-c", f'"$0" run s.json {tail}', desk.program], cwd=desk.folder, env=os.environ)
    assert done.returncode == status


def test_a_loss_that_has_grown_a_hundredfold_is_named_beside_its_mean(desk):
    # Each step of 3 doubles the distance from the optimum.
    problem = {"type": "quadratic", "centers": [[1]] * 4}
    printed = desk(
        "run", desk.scenario(problem=problem, algorithm={"type": "dsgd", "step": 3}, stop={"rounds": 5})
    ).stdout
    assert "hundredfold" in printed and "blew up" not in printed


def test_accuracy_without_test_data_says_what_it_is_of(desk):
    (desk / "rows.csv").write_text("1,0\n2,1\n3,0\n4,1\n")
    problem = {"type": "logistic", "data": {"type": "csv", "path": "rows.csv"}}
    assert "on the training rows" in desk("run", desk.scenario(problem=problem)).stdout
    problem["test_data"] = problem["data"]
    assert "on the training rows" not in desk("run", desk.scenario(problem=problem)).stdout


def test_a_bound_that_does_not_apply_is_not_tabled(desk):
    assert "upper_bound" not in desk("run", desk.root / "scenarios/caching/real-files.json").stdout


def test_a_curve_shows_no_epsilon_before_anything_is_released(desk):
    (desk / "away.txt").write_text("".join(f"{node} 0.0015\n" for node in range(4)))
    privacy = {"clip": 1, "multiplier": 4, "unit": "node"}
    away = {"topology": {"type": "ring", "nodes": 4}, "node": {"churn": {"type": "file", "path": "away.txt"}}}
    unheard = {"topology": {"type": "server", "clients": 4}, "link": {"erasure": 1}}
    quantized = {"server_compressor": {"type": "qsgd", "levels": 2}, "privacy": {"clip": 1, "multiplier": 4}}
    for name, network, algorithm in (
        ("away", away, {"type": "decor", "pair_deviation": 1, "privacy": privacy}),
        ("unheard", unheard, {"type": "fedavg"} | quantized),
    ):
        desk(
            "run",
            desk.scenario(network=network, algorithm=algorithm | {"step": 0.1}),
            "--out",
            name,
            status=int(name == "unheard"),
        )
        curve = [float(row["epsilon"]) for row in csv.DictReader((desk / name / "metrics.csv").open())]
        assert curve == sorted(curve) and curve[-1] == curve[5]


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"record": {"metrics": ["joules"]}}, "network.node.power"),
        ({"plots": [{"x": "joules", "y": "loss"}]}, "network.node.power"),
        ({"stop": {"rounds": 5, "metric": "epsilon", "above": 1}}, "algorithm.privacy"),
    ],
)
def test_a_metric_that_the_run_lacks_is_explained_and_not_taken_for_a_misspelling(desk, keys, fix):
    message = desk("run", desk.scenario(**keys), status=2).stderr
    assert fix in message
    assert "Did you mean" not in message
