"""A study that runs on an executor stores the same bytes as a local one."""

import os
import pickle
import runpy
import subprocess
import sys
import warnings
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor

import numpy as np
import pytest
from conftest import ROOT, SMALL, need_module

import hearsay

pytestmark = pytest.mark.filterwarnings("ignore:tuning .* the grid's edge")

TUNED = SMALL | {
    "variants": {"dsgd": {}, "extra": {"algorithm.type": "extra"}},
    "tune": {"grid": {"algorithm.step": [0.01, 0.1]}, "minimize": "error"},
    "repeats": 2,
}


class Inline:
    """An executor that runs each job as it is submitted, and records its size."""

    def __init__(self):
        self.sizes = []

    def submit(self, function, *arguments):
        self.sizes.append(len(pickle.dumps(arguments)))
        future = Future()
        try:
            future.set_result(self.call(function, arguments))
        except Exception as error:
            future.set_exception(error)
        return future

    def call(self, function, arguments):
        return function(*arguments)


def assert_same_as_local(desk, scenario, executor, **options):
    hearsay.run(scenario, out=desk / "remote", executor=executor, **options)
    hearsay.run(scenario, out=desk / "local", **options)
    assert any(name.endswith("result.json") for name in desk.files("local"))
    assert desk.files("remote") == desk.files("local")


def table_scenario(rows, repeats):
    features = np.random.default_rng(0).normal(size=(rows, 10))
    return SMALL | {"problem": {"type": "logistic", "data": (features, features[:, 0] > 0)}, "repeats": repeats}


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_tuned_study_with_traces(desk, precision):
    with ThreadPoolExecutor(2) as pool:
        assert_same_as_local(desk, TUNED | {"precision": precision}, pool, trace=True)


def test_targets_and_requested_rounds_reach_the_worker(desk):
    plots = [{"y": "error", "x": "bits", "target": 0.5}]
    expect = [{"metric": "variance", "round": 7, "between": [0, 100]}]
    assert_same_as_local(desk, SMALL | {"plots": plots, "expect": expect, "repeats": 2}, Inline())


def test_a_worker_reads_neither_its_own_data_folder_nor_the_original_file(desk, monkeypatch):
    class WithoutDisk(Inline):
        def call(self, function, arguments):
            (desk / "mnist").rename(desk / "hidden")
            with monkeypatch.context() as worker:
                worker.setenv("HEARSAY_DATA", "/nowhere")
                reply = function(*arguments)
            (desk / "hidden").rename(desk / "mnist")
            return reply

    (desk / "mnist").mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (40, 28, 28), np.uint8)
    for part in ("train", "t10k"):
        images = np.array([0x803, *pixels.shape], ">u4").tobytes() + pixels.tobytes()
        (desk / f"mnist/{part}-images-idx3-ubyte").write_bytes(images)
        labels = np.array([0x801, 40], ">u4").tobytes() + bytes(range(10)) * 4
        (desk / f"mnist/{part}-labels-idx1-ubyte").write_bytes(labels)
    (desk / "mnist/edges.txt").write_text("0 1\n1 2\n2 0\n")
    monkeypatch.setenv("HEARSAY_DATA", str(desk.folder))
    network = {"topology": {"type": "file", "path": desk / "mnist/edges.txt"}}
    scenario = SMALL | {"network": network, "problem": {"type": "softmax", "data": "mnist"}}
    assert_same_as_local(desk, scenario, WithoutDisk(), trace=True)


def test_large_data_is_sent_only_until_the_worker_has_it(desk):
    executor = Inline()
    assert_same_as_local(desk, table_scenario(4000, 5), executor, threads=1)
    assert [size > 4000 * 10 * 8 for size in executor.sizes] == [True, True, False, False, False]


def test_a_new_worker_asks_for_the_data(desk):
    class Growing(Inline):
        def call(self, function, arguments):
            return (first if len(self.sizes) < 4 else second).submit(function, *arguments).result()

    executor = Growing()
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        assert_same_as_local(desk, table_scenario(4000, 5), executor, threads=1)
    assert [size > 4000 * 10 * 8 for size in executor.sizes] == [True, True, False, False, True, False]


def test_finished_runs_are_not_sent_again(desk):
    hearsay.run(SMALL | {"repeats": 2}, out=desk / "out")
    executor = Inline()
    assert len(hearsay.run(SMALL | {"repeats": 3}, out=desk / "out", executor=executor).runs) == 3
    assert len(executor.sizes) == 1


def test_a_run_continues_from_a_checkpoint(desk):
    hearsay.run(SMALL, out=desk / "remote", executor=Inline(), checkpoint=True)
    hearsay.run(SMALL, out=desk / "local", checkpoint=True)
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # a run that starts from the beginning gives a warning
        assert_same_as_local(desk, SMALL | {"stop": {"rounds": 3000}}, Inline(), resume=True)


@pytest.mark.parametrize("seed", range(4))
def test_lost_jobs_change_nothing(desk, seed):
    random = np.random.default_rng(seed)

    class Lossy(Inline):
        def call(self, function, arguments):
            if len(self.sizes) in lost:
                raise ConnectionError("the worker has gone")
            return function(*arguments)

    lost = set(random.choice(range(1, 12), 3, replace=False))
    assert_same_as_local(desk, TUNED | {"seed": seed}, Lossy(), threads=int(random.integers(4)))


def test_a_run_that_is_always_lost_is_an_error():
    class Failing(Inline):
        def call(self, function, arguments):
            raise ConnectionError("no route")

    with pytest.raises(RuntimeError, match=r"the executor lost run \S+ 4 times: no route"):
        hearsay.run(SMALL, executor=Failing())


def test_the_study_finishes_here_if_the_executor_breaks(desk):
    class Breaking(Inline):
        def call(self, function, arguments):
            if len(self.sizes) > 2:
                raise BrokenExecutor("a process was killed")
            return function(*arguments)

    with pytest.warns(UserWarning, match="the remaining runs were made here"):
        assert_same_as_local(desk, TUNED, Breaking())


def test_an_error_keeps_the_finished_runs(desk):
    class FailingOnce(Inline):
        def call(self, function, arguments):
            return function("another program" if len(self.sizes) == 1 else arguments[0], *arguments[1:])

    with pytest.raises(hearsay.InputError):
        hearsay.run(SMALL | {"repeats": 4}, out=desk / "out", executor=FailingOnce())
    assert len(list(desk.folder.glob("out/runs/*/result.json"))) == 3


def test_an_interrupt_stops_the_run_and_leaves_no_files(desk):
    (desk / "study.py").write_text(f"""import os, signal, tempfile
from concurrent.futures import ThreadPoolExecutor
import hearsay

tempfile.tempdir = os.getcwd()
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 1)
try:
    with ThreadPoolExecutor(1) as pool:
        hearsay.run({SMALL | {"stop": {"rounds": 10**9}}}, out="out", executor=pool)
except KeyboardInterrupt:
    print(*sorted(os.listdir()))
""")
    assert desk.python("study.py").stdout.split() == ["out", "study.py"]


def test_futures_need_only_three_methods(desk):
    class Job:
        def __init__(self, future):
            self.done, self.result, self.cancel = future.done, future.result, future.cancel

    class Queue:
        def submit(self, function, *arguments):
            return Job(pool.submit(function, *arguments))

    with ThreadPoolExecutor(1) as pool:
        assert_same_as_local(desk, SMALL | {"repeats": 3}, Queue())


def test_mistakes_are_named():
    class OtherBuild(Inline):
        def call(self, function, arguments):
            return function("hearsay 0.0", *arguments[1:])

    with pytest.raises(hearsay.InputError, match=r"this machine has hearsay 0\.0: install the same on both"):
        hearsay.run(SMALL, executor=OtherBuild())
    with pytest.raises(hearsay.InputError, match="cannot be used with `executor`"):
        hearsay.run(SMALL, executor=Inline(), callback=print)
    with pytest.raises(TypeError, match="not int"):
        hearsay.run(SMALL, executor=4)


SCRIPT = """import os, random, sys, threading
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
import numpy as np
from numpy.random import uniform
import hearsay
import settings
from package.parts import jitter

TABLE = np.loadtxt("table.txt")
rng = np.random.default_rng(0)
calls = []
{top}


@dataclass
class Memory:
    seen: int = 0


@lru_cache
def decay(t):
    return 1 / t if t < 3 else decay(t - 1)


@hearsay.algorithm("mine")
class Mine(hearsay.Peer):
    step: float = 0.1

    def update(self, round):
        import lazy

        self.memory = Memory(round.t)
        calls.append(round.t)
        settings.count += 1
        noise = rng.uniform() + uniform() + random.random() + jitter() + settings.parity() + len(calls) % 3
        {fault}
        step = self.step * (1 + 0.01 * noise) * TABLE[0] * decay(round.t) * lazy.FACTOR
        self.x = round.mix(self.x) - step * round.gradient(self.x)


settings.offset = 5
scenario = {scenario}
{run}
"""

COMPARE = """hearsay.run(scenario, out="remote", executor=executor, checkpoint=True)
hearsay.run(scenario, out="local", checkpoint=True)
"""


def write_project(desk, run, top="", fault=""):
    need_module("cloudpickle")
    scenario = SMALL | {"algorithm": "mine", "tune": TUNED["tune"], "repeats": 3}
    (desk / "study.py").write_text(SCRIPT.format(top=top, fault=fault, scenario=scenario, run=run))
    (desk / "table.txt").write_text("0.9\n0.5\n")
    (desk / "lazy.py").write_text("FACTOR = 0.7\n")
    (desk / "settings.py").write_text("count = offset = 0\ndef parity():\n    return (count + offset) % 2\n")
    (desk / "package").mkdir()
    (desk / "package/__init__.py").write_text("")
    (desk / "package/parts.py").write_text("import random\n_own = random.Random(1)\ndef jitter(): return _own.random()")


def results_in(desk, name):
    """Pickled state may differ in its layout, so checkpoints are left out."""
    return {path: contents for path, contents in desk.files(name).items() if not path.startswith("checkpoints")}


def test_own_code_on_a_process_pool(desk):
    write_project(desk, "executor = ProcessPoolExecutor(2)\n" + COMPARE)
    desk.python("study.py")
    assert results_in(desk, "remote") == results_in(desk, "local")


def test_checkpoints_of_own_code_move_between_machines(desk):
    run = """scenario.pop("tune")
out, place, rounds = sys.argv[1:]
options = {"executor": ProcessPoolExecutor(1)} if place == "remote" else {}
results = hearsay.run(
    scenario, set={"stop.rounds": int(rounds)}, out=out, checkpoint=True, resume=os.path.exists(out), **options
)
print([run.fingerprint for run in results.runs])
"""
    write_project(desk, run)
    uninterrupted = desk.python("study.py", "whole", "local", 50).stdout
    for first, second in (("remote", "local"), ("local", "remote")):
        desk.python("study.py", first, first, 30)
        assert desk.python("-W", "error::UserWarning", "study.py", first, second, 50).stdout == uninterrupted


@pytest.mark.parametrize(
    ("top", "fault", "said"),
    [
        ("class Mistake(Exception): pass", "if round.t == 5: raise Mistake('at 5')", ["Mistake: at 5", "== 5: raise"]),
        ("lock = threading.Lock()", "lock.locked()", ['algorithm "mine": cannot be sent', "the variable `lock`"]),
        ("", "if round.t == 5: os._exit(9)", ["4 times: its process ended with status 9"]),
    ],
)
def test_faults_of_own_code_are_reported(desk, top, fault, said):
    write_project(desk, "hearsay.run(scenario, executor=ProcessPoolExecutor(1), threads=1)", top, fault)
    errors = desk.python("study.py", status=1).stderr
    assert all(part in errors for part in said), errors


METRIC = """import functools, sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import hearsay
import settings
from package import parts
sys.path.append("site-packages")
{top}


@hearsay.metric
def probe(moment):
    return float({value})


scenario = {scenario}
hearsay.run(scenario, out="remote", executor=ThreadPoolExecutor(1))
print(hearsay.run(scenario, out="local").runs[0].metrics[scenario["record"]["metrics"][0]])
"""
INSTALLED = """import hearsay
SCALE = 1.0
class Limits:
    top = 1.0
@hearsay.metric
def scaled(moment):
    return SCALE * Limits.top
"""


def write_metric(desk, top, value, name="probe"):
    write_project(desk, "")
    scenario = SMALL | {"record": {"metrics": [name]}}
    (desk / "study.py").write_text(METRIC.format(top=top, value=value, scenario=scenario))
    (desk / "package/parts.py").write_text("def read():\n    from .values import V\n    return V\n")
    (desk / "package/values.py").write_text("V = 6\n")
    (desk / "site-packages").mkdir()
    (desk / "site-packages/installed.py").write_text(INSTALLED)


@pytest.mark.parametrize(
    ("top", "value", "expected"),
    [
        ("import torch; torch.set_default_dtype(torch.float64)", "torch.tensor(0.1)", 0.1),
        ("import torch; a = torch.zeros(4); b = a[1:3]", "a.fill_(2)[0] + b.sum()", 6),
        ("flat = np.zeros(4); view = flat[1:3]", "flat.fill(2) or view.sum()", 4),
        ("column = np.ones((5, 3))[::-1, 1]", "column.strides[0]", -24),
        ("settings.rate = 5", "getattr(settings, 'rate', 1)", 5),
        ("helper_a = 7", "globals()['helper_' + 'a']", 7),
        ("", "parts.read()", 6),
        ("import package.values; package.values.V = 8", "parts.read()", 8),
        ("class Box:\n    size = functools.cached_property(lambda self: 3)", "Box().size", 3),
        ("kind = functools.singledispatch(lambda x: 1); kind.register(int, lambda x: 2)", "kind(0) + kind('')", 3),
    ],
)
def test_the_state_of_the_script_reaches_the_worker(desk, top, value, expected):
    if "torch" in top:
        need_module("torch")
    write_metric(desk, top, value)
    assert float(desk.python("study.py").stdout) == expected
    assert desk.files("remote") == desk.files("local")


def test_an_installed_component_gets_changed_variables(desk):
    write_metric(desk, "import installed; installed.SCALE = 2.0", "0", "scaled")
    assert float(desk.python("study.py").stdout) == 2
    assert desk.files("remote") == desk.files("local")


@pytest.mark.parametrize(
    ("top", "value", "name", "said"),
    [
        ("import installed; installed.Limits.top = 2.0", "0", "scaled", 'metric "scaled" is different on a worker'),
        ("settings.log = open('log', 'w')", "getattr(settings, 'log', 0) != 0", "probe", "settings.log was not sent"),
    ],
)
def test_state_that_cannot_reach_the_worker_is_an_error(desk, top, value, name, said):
    write_metric(desk, top, value, name)
    assert said in desk.python("study.py", status=1).stderr


@pytest.fixture
def dask_cluster(tmp_path_factory):
    """A scheduler and two worker processes, in a folder of their own. Returns the scheduler's file and the workers."""
    need_module("distributed")
    folder = tmp_path_factory.mktemp("cluster")
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build/python"), "TMPDIR": str(folder)}

    def start(part, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{part}", "--scheduler-file", "scheduler.json"]
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        return subprocess.Popen([*command, *local, *options], cwd=folder, env=environment)

    scheduler = start("scheduler", "--port", "0")
    workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    yield folder / "scheduler.json", workers
    for process in (*workers, scheduler):
        process.kill()
        process.wait()


def test_a_dask_cluster_without_the_files_and_with_a_worker_that_dies(desk, dask_cluster):
    scheduler_file, workers = dask_cluster
    run = f"""from distributed import Client
client = Client(scheduler_file={str(scheduler_file)!r})
client.wait_for_workers(2)
executor = client.get_executor()
{COMPARE}"""
    # The first run to reach round 20 on the first worker kills that worker.
    victim = workers[0].pid
    fault = f"""if round.t == 20 and os.getppid() == {victim}:
            os.kill({victim}, 9)
            threading.Event().wait()
"""
    write_project(desk, run, top="os.remove('table.txt')", fault=fault)
    desk.python("study.py")
    assert workers[0].poll() == -9 and workers[1].poll() is None
    assert results_in(desk, "remote") == results_in(desk, "local")


def test_the_optuna_example_finds_a_step_as_good_as_a_fine_grid(desk):
    need_module("optuna")
    example = ROOT / "docs/examples/optuna_search.py"
    step, error = map(float, desk.python(example).stdout.split())
    scenario = runpy.run_path(example)["SCENARIO"]

    def mean_error(step):
        return np.mean([run.metrics["error"] for run in hearsay.run(scenario, set={"algorithm.step": step}).runs])

    assert error == pytest.approx(mean_error(step))
    assert error < 1.2 * min(map(mean_error, np.geomspace(0.01, 0.5, 20)))
