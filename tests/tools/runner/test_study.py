import csv
import gzip
import json
import os
import resource
import shutil
import signal
import subprocess
import time

import jsonschema
import pytest
from conftest import need

SWEEP = {
    "variants": {"a": {}, "b": {"algorithm.type": "extra"}},
    "sweep": {"algorithm.step": [0.05, 0.1]},
    "repeats": 3,
}
TUNED = {"network": {"topology": {"type": "ring", "nodes": 1}}, "stop": {"rounds": 2}, "repeats": 2}


def test_a_run_alone_equals_the_same_run_in_a_sweep_on_any_threads(desk):
    runs = desk.runs(desk.scenario(**SWEEP), "--threads", 1, "--out", "one")
    desk.runs("s.json", "--threads", 3, "--out", "three")
    assert desk.files("one") == desk.files("three")
    assert [(run["variant"], run["parameters"]["algorithm.step"], run["seed"]) for run in runs[2:4]] == [
        ("a", 0.05, 3),
        ("a", 0.1, 1),
    ]
    assert desk.runs(desk.scenario("alone.json", seed=2))[0]["fingerprint"] == runs[4]["fingerprint"]
    assert desk.runs(f"one/runs/{runs[7]['id']}/scenario.json")[0]["fingerprint"] == runs[7]["fingerprint"]

    rows = list(csv.DictReader((desk / "one/metrics.csv").open()))
    assert list(rows[0])[:5] == ["run", "variant", "seed", "round", "algorithm.step"]
    assert len(rows) == 12 * 31
    assert float(rows[-1]["loss"]) == runs[-1]["metrics"]["loss"]


@pytest.mark.parametrize(
    "name", ["dimix/fashion-mnist", "dimix/figure-4-3-lenet", "privacy/figure-5-2", "baselines/compressed-skewed"]
)
def test_golden_fingerprints_hold_on_every_instruction_set(desk, name):
    for level in ("baseline", "avx2"):
        assert (
            "1 passed"
            in desk("check", "--short", desk.root / f"scenarios/{name}.json", env={"HEARSAY_SIMD": level}).stdout
        )


def test_more_repeats_run_only_what_is_missing(desk):
    desk("run", desk.scenario(repeats=5), "--out", "out")
    assert desk("run", desk.scenario(repeats=10), "--out", "out", "--dry-run").stdout.count("to run") == 5
    assert "Ran 5 and reused 5" in desk("run", "s.json", "--out", "out").stderr
    desk("run", "s.json", "--out", "fresh")
    assert desk.files("out") == desk.files("fresh")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_study_resumes(desk, how):
    desk.scenario(repeats=40, stop={"rounds": 30000})
    process = subprocess.Popen([desk.program, "run", "s.json", "--out", "out"], cwd=desk.folder, stderr=subprocess.PIPE)
    while not list(desk.folder.glob("out/runs/*/result.json")):
        time.sleep(0.002)
    process.send_signal(how)
    process.communicate()
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    finished = [json.loads(file.read_text()) for file in desk.folder.glob("out/runs/*/result.json")]
    assert not (desk / "out/summary.json").exists()
    assert f"Ran {40 - len(finished)} and reused {len(finished)}" in desk("run", "s.json", "--out", "out").stderr


def test_a_full_disk_leaves_nothing_half_written(desk):
    def fill_up():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (12000, 12000))

    assert (
        "cannot be written"
        in desk("run", desk.scenario(repeats=5), "--out", "out", status=2, preexec_fn=fill_up).stderr
    )
    assert all(name.endswith(".json") and json.loads(text) for name, text in desk.files("out").items())
    assert "Ran 0 and reused 5" in desk("run", "s.json", "--out", "out").stderr


def test_other_results_are_never_overwritten_in_silence(desk):
    (desk / "rows.csv").write_text("0.1,2\n0.2,3\n0.3,5\n0.4,4\n")
    desk(
        "run",
        desk.scenario(problem={"type": "least_squares", "data": {"type": "csv", "path": "rows.csv"}}),
        "--out",
        "out",
    )
    before = desk.files("out")
    assert "--force" in desk("run", "s.json", "--out", "out", "--set", "seed=2", status=2).stderr
    (desk / "rows.csv").write_text("0.1,2\n0.2,3\n0.3,5\n0.4,6\n")
    desk("run", "s.json", "--out", "out", status=2)
    assert desk.files("out") == before
    desk("run", "s.json", "--out", "out", "--force")
    assert desk.files("out")["summary.json"] != before["summary.json"]
    assert "results/s/" in desk("run", "s.json").stdout
    assert "results/s-2/" in desk("run", "s.json", "--set", "seed=2").stdout


def test_shards_equal_the_whole_byte_for_byte(desk):
    desk("run", desk.scenario(**SWEEP), "--out", "whole")
    desk("run", "s.json", "--out", "parts", "--shard", "0/3")
    assert "8 runs are missing" in desk("report", "parts", status=1).stderr
    array = {
        "SLURM_ARRAY_TASK_COUNT": "3",
        "SLURM_ARRAY_TASK_MIN": "1",
        "SLURM_ARRAY_TASK_MAX": "3",
        "SLURM_ARRAY_TASK_ID": "2",
    }
    assert "Shard 1/3" in desk("run", "s.json", "--out", "parts", env=array).stderr
    desk("run", "s.json", "--out", "parts", env={"SLURM_PROCID": "2", "SLURM_STEP_NUM_TASKS": "3"})
    assert desk.files("parts") == desk.files("whole")
    desk("run", "s.json", "--shard", "3/3", status=2)


def test_a_tuned_study_under_open_mpi(desk):
    need(shutil.which("mpirun"), "Open MPI")
    desk(
        "run",
        desk.scenario(**TUNED, tune={"minimize": "error", "grid": {"algorithm.step": [0.5, 0.9, 1.6]}}),
        "--out",
        "whole",
    )
    launcher = ["mpirun", "-n", "3", "--oversubscribe"] + ["--allow-run-as-root"] * (os.geteuid() == 0)
    for _phase in range(2):
        subprocess.run(
            [*launcher, desk.program, "run", "s.json", "--out", "parts"],
            cwd=desk.folder,
            check=True,
            capture_output=True,
        )
    desk("report", "parts")
    assert desk.files("parts") == desk.files("whole")


def test_tuning_finds_the_best_step_on_its_own_seeds_and_warns_at_the_edge(desk):
    # Alone on a unit quadratic, the error shrinks by (1 - step)^2 a round.
    done = desk(
        "run",
        desk.scenario(**TUNED, tune={"minimize": "error", "grid": {"algorithm.step": [0.5, 0.9, 1.6, 1e30]}}),
        "--json",
    )
    assert done.stderr == ""
    assert [(run["tuned"], run["seed"]) for run in json.loads(done.stdout)["runs"]] == [
        ({"algorithm.step": 0.9}, 1),
        ({"algorithm.step": 0.9}, 2),
    ]
    assert len(list(desk.folder.glob("results/s/runs/trial-*-s1000000001"))) == 4
    assert "grid's edge" in desk("run", "s.json", "--set", "tune.grid.algorithm.step=[0.1, 0.2, 0.3]").stderr


def test_expectations_fail_check_but_not_run(desk):
    holds = [
        {"metric": "messages", "round": 7, "near": 56, "within": 0},
        {"metric": "bits", "relative_to": {"round": 10}, "over": "median", "between": [3, 3]},
    ]
    desk("check", desk.scenario(expect=holds, repeats=2))
    desk.scenario(expect=[*holds, {"metric": "analysis.spectral_gap", "near": 0.5, "within": 0.1}])
    assert "2 of 3 expectations hold" in desk("run", "s.json").stdout
    assert "found 0.666" in desk("check", "s.json", status=1).stdout
    assert '"loss"' in desk("run", desk.scenario(expect=[{"metric": "los", "between": [0, 1]}]), status=2).stderr


def test_a_mistake_in_the_last_variant_stops_everything(desk):
    done = desk("run", desk.scenario(variants={"good": {}, "bad": {"algorithm.type": "fedavg"}}), status=2)
    assert "s.json (bad): network.topology" in done.stderr
    assert not (desk / "results").exists()


def test_a_diverged_run_exits_1_and_is_written(desk):
    run = desk.runs(desk.scenario(), "--set", "algorithm.step=1e9", status=1)[0]
    assert (run["status"], run["metrics"]["loss"]) == ("diverged", None)


def test_web_pages_and_cut_off_downloads_are_refused_by_name(desk):
    desk.scenario(problem={"type": "logistic", "data": {"type": "libsvm", "path": "rows.gz"}})
    packed = gzip.compress("".join(f"{row % 2} 1:{row}\n" for row in range(2000)).encode())
    cut_off = [(packed[:length], "cut off") for length in (12, 900, -9, -4, -1)]
    for content, cause in ((b"<!DOCTYPE html><p>Not found", "web page"), *cut_off):
        (desk / "rows.gz").write_bytes(content)
        message = desk("run", "s.json", status=2).stderr
        assert "rows.gz" in message and cause in message
    assert "HEARSAY_DATA" in desk("run", "s.json", "--set", "problem.data=cifar10", status=2).stderr


@pytest.mark.parametrize(
    "changes",
    [
        {"network": {"topology": {"type": "complete", "nodes": 1000000}}},
        {"network": {"topology": {"type": "ring", "nodes": 20000000}}},
        {"problem": {"type": "quadratic", "dimension": 100000000}},
        {
            "problem": {
                "type": "least_squares",
                "data": {"type": "synthetic_regression", "samples": 100000000, "features": 1000},
            }
        },
        {"sweep": {f"algorithm.{key}": list(range(100)) for key in "abcde"}},
        {"stop": {"rounds": 2000000000}, "record": {"every": 1}},
    ],
)
def test_what_is_too_large_is_refused_under_a_memory_cap(desk, changes):
    done = desk(
        "run",
        desk.scenario(**changes),
        status=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    assert done.stderr.startswith("hearsay: s.json: ")


def test_the_schema_accepts_every_shipped_scenario_and_refuses_a_typo(desk):
    validator = jsonschema.Draft7Validator(json.loads(desk("schema").stdout))
    for file in [*desk.root.glob("scenarios/*/*.json"), *desk.root.glob("tests/cases/*.json")]:
        validator.validate(json.loads("".join(line for line in file.open() if not line.strip().startswith("//"))))
    assert not validator.is_valid(json.loads((desk / desk.scenario(stop={"rouns": 1})).read_text()))


@pytest.mark.parametrize(
    "changes",
    [
        {"seed": None, "repeats": "4/2", "precision": {"type": "float64"}},
        {"algorithm": {"type": "dsgd", "step": " 1e-1", "deadline": None, "on_missing": {"type": "retransmit"}}},
        {
            "network": {
                "topology": {"type": "ring", "nodes": 4.0},
                "link": {"latency": "250 µs", "bandwidth": "1/3MB/s"},
            }
        },
        {"network": {"topology": {"type": "ring", "nodes": "4"}, "link": {"latency": "0"}, "node": {"compute": 0}}},
    ],
)
def test_the_schema_accepts_the_spellings_that_the_program_does(desk, changes):
    desk("run", desk.scenario(**changes), "--dry-run")
    jsonschema.Draft7Validator(json.loads(desk("schema").stdout)).validate(json.loads((desk / "s.json").read_text()))


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"SGE_TASK_ID": "15", "SGE_TASK_FIRST": "5", "SGE_TASK_LAST": "29", "SGE_TASK_STEPSIZE": "10"}, []),
        ({"LSB_JOBINDEX": "2", "LSB_JOBINDEX_END": "3", "LSB_JOBINDEX_STEP": "1"}, []),
        ({"PBS_ARRAY_INDEX": "4"}, ["--shard", "array/3"]),
        ({"PBS_ARRAYID": "1"}, ["--shard", "array/3"]),
    ],
)
def test_other_schedulers_arrays_shard(desk, variables, options):
    assert "Shard 1/3" in desk("run", desk.scenario(**SWEEP), *options, env=variables).stderr


def test_a_job_that_is_no_array_runs_the_whole_study(desk):
    plain = {"SGE_TASK_ID": "undefined", "LSB_JOBINDEX": "0", "LSB_JOBINDEX_END": "0"}
    assert "Shard" not in desk("run", desk.scenario(**SWEEP), env=plain).stderr
    assert "--shard array/N" in desk("run", "s.json", env={"PBS_ARRAY_INDEX": "2"}).stderr
    assert "not a Slurm, PBS, SGE or LSF array task" in desk("run", "s.json", "--shard", "array/3", status=2).stderr


def test_list_and_completion(desk):
    assert "own_term" in desk("list", "dimix").stdout
    assert "| `own_term` |" in desk("list", "dimix", "--markdown").stdout
    script = (
        desk("completion").stdout
        + 'COMP_WORDS=(hearsay trace diff a --ti); COMP_CWORD=4; _hearsay; echo "${COMPREPLY[@]}"'
    )
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout == "--timing\n"


def test_printed_epsilon_rounds_up_and_the_audit_passes(desk):
    scenario = desk.root / "scenarios/privacy/recommended.json"
    assert " 1.235\n" in desk("analyze", scenario, "--set", "algorithm.privacy.epsilon=1.23401").stdout
    releases = json.loads(desk("audit", scenario, "--set", "stop.rounds=3", "--json").stdout)["runs"][0]["releases"]
    assert releases[0]["bound"] == pytest.approx(10 * 2 * 0.1 / 100)
    assert 0 < releases[0]["distance"] <= releases[0]["bound"]


def test_a_tuned_study_and_a_folder_without_runs_are_not_overwritten(desk):
    tune = {"minimize": "loss", "grid": {"algorithm.step": [0.1, 0.2]}, "set": {"stop.rounds": 5}}
    desk("run", desk.scenario(tune=tune), "--out", "out")
    assert "--force" in desk("run", "s.json", "--out", "out", "--set", "stop.rounds=7", status=2).stderr
    assert "swept too" in desk("run", "s.json", "--set", "sweep.algorithm.step=[1]", status=2).stderr
    shutil.rmtree(desk / "out/runs")
    before = desk.files("out")
    desk("report", "out", status=2)
    desk("run", desk.scenario(), "--out", "out", status=2)
    assert desk.files("out") == before


def test_force_removes_the_old_plots_and_no_file_of_the_users(desk):
    desk("run", desk.scenario(plots=[{"y": "error"}]), "--out", "out")
    (desk / "out/plots/1-mine.svg").write_text("mine")
    desk("run", desk.scenario(plots=[{"y": "loss"}], seed=2), "--out", "out", "--force")
    assert sorted(file.name for file in (desk / "out/plots").glob("1-*.svg")) == ["1-loss-rounds.svg", "1-mine.svg"]


def test_check_finds_a_scenario_called_study_and_passes_over_results(desk):
    (desk / "all/a").mkdir(parents=True)
    desk.scenario("all/a/study.json", expect=[{"metric": "rounds", "between": [0, 1]}])
    desk("run", "all/a/study.json", "--out", "all/results")
    assert "0 passed, 1 failed" in desk("check", "all", status=1).stdout


def test_memory_is_flat_over_rounds_among_many_clients(desk):
    def peak(rounds):
        network = {"topology": {"type": "server", "clients": 100_000}}
        algorithm = {"type": "fedavg", "step": 0.1, "clients_per_round": 10}
        problem = {"type": "quadratic", "dimension": 50}
        file = desk.scenario(network=network, algorithm=algorithm, problem=problem, stop={"rounds": rounds})
        with subprocess.Popen([desk.program, "run", file], cwd=desk.folder, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    assert peak(20_000) < 1.1 * peak(200)


def test_an_empty_study_file_does_not_block_its_folder(desk):
    (desk / "out").mkdir()
    (desk / "out/study.json").touch()
    assert len(desk.runs(desk.scenario(), "--out", "out")) == 1
    (desk / "out/study.json").write_text("")
    assert "reused 1" in desk("run", "s.json", "--out", "out").stderr
