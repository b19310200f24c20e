"""A run of the users' code depends on its seed, its code and the files that it reads, and on nothing else."""

import json
import os
import signal
import subprocess
import sys

import pytest

PEER = """import random
import numpy as np
import hearsay
{top}


@hearsay.algorithm("mine")
class Mine(hearsay.Peer):
    calls = []
    count = 0

    def update(self, round):
        Mine.count += 1
        self.calls.append(round.t)
        self.x = round.mix(self.x) - {step} * round.gradient(self.x)
"""


def write_peer(desk, step, top="", **changes):
    (desk / "mine.py").write_text(PEER.format(top=top, step=step))
    desk.scenario(algorithm="mine", network={"topology": {"type": "ring", "nodes": 4}}, **changes)


def run(desk, *options, status=0):
    return desk.scripted("run", "s.json", "--import", "mine.py", *options, status=status)


def errors(desk, *options):
    return [each["metrics"]["error"] for each in json.loads(run(desk, "--json", *options).stdout)["runs"]]


@pytest.mark.parametrize(
    ("top", "step"),
    [
        ("np.random.seed(0)", "np.random.uniform(0, 0.2)"),
        ("", "np.random.uniform(0, 0.2)"),
        ("", "random.uniform(0, 0.2)"),
        ("rng = np.random.default_rng(0)", "rng.uniform(0, 0.2)"),
        ("rng = {'of steps': random.Random(1)}", "rng['of steps'].uniform(0, 0.2)"),
        ("uniform = np.random.default_rng(0).uniform", "uniform(0, 0.2)"),
        ("import itertools\nnumbers = itertools.count(5)", "1 / next(numbers)"),
        ("import functools\ndrawn = functools.cache(lambda: np.random.uniform(0, 0.2))", "drawn()"),
        ("", "1 / (5 + Mine.count)"),
        ("", "1 / (5 + len(self.calls))"),
        ("seen = []", "(seen.append(0) or 1 / (5 + len(seen)))"),
    ],
)
def test_figures_depend_neither_on_the_processes_nor_on_the_other_runs(desk, top, step):
    write_peer(desk, step, top, repeats=4)
    alone = errors(desk, "--threads", 1, "--out", "one")
    assert alone == errors(desk, "--threads", 3, "--out", "three")
    assert alone[3:] == errors(desk, "--set", "seed=4", "--set", "repeats=1", "--out", "last")


@pytest.mark.parametrize(
    "top",
    [
        "uniform = lambda *ends, rng=np.random.default_rng(0): rng.uniform(*ends)",
        "uniform = np.random.default_rng(0).uniform",
        "uniform = random.Random(0).uniform",
    ],
)
def test_repeats_draw_numbers_of_their_own(desk, top):
    problem = {"type": "quadratic", "centers": [[1], [2], [3], [4]]}
    write_peer(desk, "uniform(0, 0.2)", top, repeats=3, problem=problem)
    assert len(set(errors(desk))) == 3


@pytest.mark.parametrize(
    ("top", "step"),
    [
        ("", "float(open('step.txt').read())"),
        ("", "float(np.loadtxt('step.txt'))"),
        ("", "float(open('step.txt', 'r+').read())"),
        ("def read(): return float(open('step.txt').read())\nSTEP = [read()]", "STEP[0]"),
    ],
)
def test_a_file_that_the_code_reads_is_part_of_the_key(desk, top, step):
    write_peer(desk, step, top, repeats=2)
    (desk / "step.txt").write_text("0.1")
    before = errors(desk, "--out", "out")
    assert "reused 2" in run(desk, "--out", "out").stderr
    (desk / "step.txt").write_text("0.001")
    assert "has changed" in run(desk, "--out", "out", status=2).stderr
    assert errors(desk, "--out", "out", "--force") == errors(desk, "--out", "fresh") != before


def test_a_python_file_that_is_run_as_a_configuration_is_an_input(desk):
    write_peer(desk, "runpy.run_path('conf.py')['STEP']", "import runpy", stop={"rounds": 2})
    (desk / "conf.py").write_text("STEP = 0.1")
    run(desk, "--out", "out")
    assert "must be shared separately: conf.py" in desk("bundle", "out").stdout
    (desk / "conf.py").write_text("STEP = 0.2")
    assert "conf.py" in run(desk, "--out", "out", status=2).stderr


def test_a_log_that_the_code_writes_is_no_input(desk):
    write_peer(desk, "(print(round.t, file=open('log.txt', 'a')) or 0.1)")
    run(desk, "--out", "out")
    (desk / "log.txt").unlink()
    assert "reused 1" in run(desk, "--out", "out").stderr


SYNTAX = b"""
import numpy as np

class Scaled:
    '''A docstring.'''
    def factor(self, x, *, by: float = 2.0):
        names = [f"{x!r:>{by}} and {k}" for k in {1, 2}]
        with open("a") as file, open("b"):
            return (lambda y=None: y or -x ** 2)(), names, b"\\xff", "\xc3\xa9", ...
"""


def test_the_hash_of_code_is_the_same_under_every_version_of_python(desk):
    # The value is from Python 3.11, 3.12 and 3.13, whose `ast.dump` and bytecode all differ.
    (desk / "code.txt").write_bytes(SYNTAX)
    script = """import hashlib, hearsay._syntax
print(hashlib.sha256(hearsay._syntax.syntax_of(open("code.txt", "rb").read())).hexdigest())"""
    assert desk.python("-c", script).stdout.startswith("a63758d41a1f2e6b")


def test_the_same_command_resumes_an_interrupted_run_and_says_so(desk):
    step = "(print(round.t, flush=True) or np.random.uniform(0, 0.2) + Mine.count % 7 / 100 + len(self.calls) % 3 / 50)"
    write_peer(desk, step, stop={"rounds": 30_000})
    command = [sys.executable, "-m", "hearsay", "run", "s.json", "--import", "mine.py", "--checkpoint", "--out", "out"]
    environment = os.environ | {"PYTHONPATH": str(desk.root / "build/python")}
    with subprocess.Popen(command, cwd=desk.folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        for _ in range(400):
            process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        process.communicate()
    resumed = run(desk, "--checkpoint", "--out", "out")
    assert "Resuming 1 interrupted run" in resumed.stderr
    assert int(resumed.stdout.split()[0]) >= 100
    run(desk, "--out", "whole")
    assert (desk / "out/summary.json").read_text() == (desk / "whole/summary.json").read_text()


def test_a_file_of_the_users_in_the_result_folder_is_not_replaced(desk):
    write_peer(desk, 0.1)
    run(desk, "--out", "out")
    write_peer(desk, 0.2)
    run(desk, "--out", "out", "--force")
    (desk / "out/code/mine.py").write_text("# another version\n")
    assert "code/mine.py" in run(desk, "--out", "out", "--force", status=2).stderr
    assert (desk / "out/code/mine.py").read_text() == "# another version\n"


@pytest.mark.parametrize("search", [None, {"minimize": "error", "grid": {"problem.start": [0, 1]}}])
def test_force_with_shards_finishes(desk, search):
    write_peer(desk, 0.1, repeats=4, tune=search)
    run(desk, "--out", "out")
    write_peer(desk, 0.2, repeats=4, tune=search)
    for _ in range(2 if search else 1):
        for shard in ("0/2", "1/2"):
            run(desk, "--out", "out", "--force", "--shard", shard)
    desk("report", "out")
    run(desk, "--out", "whole")
    assert (desk / "out/summary.json").read_text() == (desk / "whole/summary.json").read_text()
