import io
import json
import shutil
import signal
import subprocess
import time
import warnings
import zlib

import my_gossip  # noqa: F401
import numpy as np
import pytest

import hearsay

CHOCO = {"type": "choco_sgd", "step": 0.1, "gamma": 0.3, "compressor": {"type": "qsgd", "levels": 4}}
RING = {
    "network": {"topology": {"type": "ring", "nodes": 4}, "link": {"latency": "2ms", "erasure": 0.2}},
    "problem": {"type": "quadratic", "dimension": 3},
    "record": {"states": True, "every": 5},
}


def results(desk, folder):
    return [(desk / folder / name).read_bytes() for name in ("summary.json", "metrics.csv")]


def test_a_study_goes_on_to_a_later_stop(desk):
    file = desk.scenario(algorithm=CHOCO, repeats=2, sweep={"algorithm.step": [0.1, 0.05]})
    desk("run", file, "--out", "whole", "--set", "stop.rounds=90")
    desk("run", file, "--out", "parts", "--checkpoint")
    for rounds in (45, 90):
        done = desk("run", file, "--out", "parts", "--continue", "--set", f"stop.rounds={rounds}")
        assert "Continued 4 of 4" in done.stderr
    assert results(desk, "parts") == results(desk, "whole")


def test_sigterm_saves_and_the_rest_is_the_same(desk):
    file = desk.scenario(algorithm=CHOCO, stop={"rounds": 400_000})
    process = subprocess.Popen([desk.program, "run", file, "--out", "parts", "--checkpoint"], cwd=desk.folder)
    while not (saved := list(desk.folder.glob("parts/checkpoints/*.checkpoint"))):
        assert process.poll() is None
        time.sleep(0.002)
    first = saved[0].read_bytes()
    time.sleep(0.02)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 130
    assert saved[0].read_bytes() != first
    assert "Continued 1 of 1" in desk("run", file, "--out", "parts", "--continue").stderr
    desk("run", file, "--out", "whole")
    assert results(desk, "parts") == results(desk, "whole")


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: b"", lambda data: data[:-9] + b"x" + data[-8:], bytes.upper]
)
def test_a_damaged_checkpoint_is_refused_and_nothing_is_lost(desk, damage):
    desk("run", desk.scenario(), "--out", "out", "--checkpoint")
    (saved,) = desk.folder.glob("out/checkpoints/*")
    saved.write_bytes(damage(saved.read_bytes()))
    before = desk.files("out")
    refusal = desk("run", "s.json", "--out", "out", "--continue", "--set", "stop.rounds=60", status=2).stderr
    assert saved.name in refusal and "damaged" in refusal
    assert desk.files("out") == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("stop.rounds=20", "stop.rounds was 30"),
        ("stop.time=1s", "stop.time was not set"),
        ("algorithm.step=0.2", "only `stop` may change"),
    ],
)
def test_only_a_later_stop_may_differ(desk, change, cause):
    desk("run", desk.scenario(), "--out", "out", "--checkpoint")
    before = desk.files("out")
    assert cause in desk("run", "s.json", "--out", "out", "--continue", "--set", change, status=2).stderr
    assert desk.files("out") == before


def test_noise_that_was_calibrated_for_fewer_rounds_does_not_go_on(desk):
    file = desk.scenario(algorithm={"type": "pdop", "step": 0.1, "privacy": {"clip": 1, "epsilon": 1}})
    desk("run", file, "--out", "out", "--checkpoint")
    before = desk.files("out")
    assert "noise" in desk("run", file, "--out", "out", "--continue", "--set", "stop.rounds=60", status=2).stderr
    assert desk.files("out") == before


def test_a_run_without_a_checkpoint_says_that_it_began_afresh(desk):
    assert "started from the beginning" in desk("run", desk.scenario(), "--continue").stderr


def test_a_stored_checkpoint_and_folder_open(desk):
    stored = desk.root / "tests/formats/2"
    shutil.copytree(stored / "results", desk / "old")
    assert json.loads(desk("report", "old", "--json").stdout) == json.loads(
        (stored / "results/summary.json").read_text()
    )
    assert len(hearsay.load(desk / "old").runs[1].curves["rounds"]) > 2000
    later = (stored / "scenario.json", "--set", "stop.rounds=40")
    assert "Continued 1 of 2" in desk("run", *later, "--out", "old", "--continue").stderr
    desk("run", *later, "--out", "whole")
    assert results(desk, "old") == results(desk, "whole")


@pytest.mark.parametrize("sample", ["3", "4", "5"])
def test_stored_checkpoints_of_every_medium_go_on(desk, sample):
    stored = desk.root / "tests/formats" / sample
    shutil.copytree(stored / "results", desk / "old")
    later = (stored / "scenario.json", "--set", "stop.rounds=40")
    assert "Continued 3 of 3" in desk("run", *later, "--out", "old", "--continue").stderr
    desk("run", *later, "--out", "whole")
    assert results(desk, "old") == results(desk, "whole")


@hearsay.algorithm("remembering")
class Remembering(hearsay.Peer):
    step: hearsay.Schedule
    extra: str = ""

    def start(self):
        self.history = {"gradients": []}
        self.generator = np.random.default_rng(self.node)
        self.rule = (lambda: 0) if self.extra == "lambda" else self.step

    def update(self, round):
        self.history["gradients"].append(round.gradient(self.x) + self.generator.normal(size=3))
        self.x = round.mix(self.x) - round.at(self.rule) * np.mean(self.history["gradients"], axis=0)


@pytest.mark.parametrize(
    ("algorithm", "short", "long"),
    [("remembering", {"rounds": 10}, {"rounds": 25}), ("my_gossip", {"time": "50ms"}, {"time": "120ms"})],
)
def test_python_state_is_saved(desk, algorithm, short, long):
    scenario = RING | {"algorithm": {"type": algorithm, "step": 0.05}}
    hearsay.run(scenario | {"stop": long}, out=desk / "whole")
    hearsay.run(scenario | {"stop": short}, out=desk / "parts", checkpoint=True)
    with warnings.catch_warnings(action="error"):
        hearsay.run(scenario | {"stop": long}, out=desk / "parts", resume=True)
    assert results(desk, "parts") == results(desk, "whole")


def test_python_state_that_cannot_be_saved_is_named(desk):
    scenario = RING | {"algorithm": {"type": "remembering", "step": 0.05, "extra": "lambda"}, "stop": {"rounds": 5}}
    with pytest.raises(hearsay.InputError, match="pickle cannot save an attribute of Remembering"):
        hearsay.run(scenario, out=desk / "out", checkpoint=True)


def test_the_debugger_goes_back_to_the_state_that_it_passed(desk):
    trace = desk.trace(algorithm=CHOCO, stop={"rounds": 200})
    straight = desk("replay", trace, "--interactive", input="step 1500\nprint 1\n").stdout
    back = desk("replay", trace, "--interactive", input="step 2000\nback 500\nprint 1\n").stdout
    assert back.splitlines()[-3:] == straight.splitlines()[-3:]


def test_long_curves_and_large_states_are_numpy_files(desk):
    scenario = RING | {"algorithm": {"type": "dsgd", "step": 0.5}, "precision": "float64"}
    many = hearsay.run(scenario | {"stop": {"rounds": 3000}, "record": {"every": 1}}, out=desk / "many")
    table = np.genfromtxt(desk / "many/metrics.csv", delimiter=",", names=True)
    assert np.array_equal(many.runs[0].curves["loss"], table["loss"]) and len(table) == 3001

    wide = {"problem": {"type": "average", "dimension": 30_000}, "algorithm": "consensus", "stop": {"rounds": 1}}
    large = hearsay.run(scenario | wide, out=desk / "large")
    path = desk / "large" / large.summary["runs"][0]["metrics"]["states"]
    assert np.load(path).mean(axis=0) == pytest.approx(large.runs[0].metrics["model"])
    assert np.array_equal(large.runs[0].metrics["states"], np.load(path))
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    assert "damaged" in desk("report", "large", status=1).stderr


class FieldReader:
    """Reads a checkpoint as docs/reference/formats.md describes it."""

    def __init__(self, path):
        whole = path.read_bytes()
        assert zlib.crc32(whole[:-16]) == int(whole[-16:], 16)
        title, _, state = whole[:-16].split(b"\n", 2)
        assert title == b"hearsay checkpoint 4"
        self.stream, self.size = io.BytesIO(state), len(state)
        self.tags, self.messages = [], []

    def number(self):
        byte = self.stream.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * self.number()

    def record(self):
        fields = []
        while self.stream.tell() < self.size and (tag := self.number()):
            if tag > len(self.tags):
                self.tags.append([self.stream.read(self.number()).decode() for _ in range(2)])
            name, kind = self.tags[tag - 1]
            fields.append((name, self.value(kind)))
        return fields

    def value(self, kind):
        if kind == "record":
            return self.record()
        if kind == "message":
            if (number := self.number()) > len(self.messages):
                self.messages.append(self.record())
            return number
        if kind.startswith("list<"):
            return [self.value(kind[5:-1]) for _ in range(self.number())]
        if kind.startswith("pair<"):
            inner = kind[5:-1]
            commas = [at for at, letter in enumerate(inner) if letter == ","]
            middle = next(at for at in commas if inner[:at].count("<") == inner[:at].count(">"))
            return self.value(inner[:middle]), self.value(inner[middle + 1 :])
        size = int(kind[1:]) // 8
        return np.frombuffer(self.stream.read(size), f"<{kind[0]}{size}")[0]


def values_named(name, value):
    if isinstance(value, tuple) and isinstance(value[0], str) and value[0] == name:
        return [value[1]]
    return [found for part in value for found in values_named(name, part)] if isinstance(value, list | tuple) else []


def test_a_checkpoint_holds_named_fields_in_the_documented_format(desk):
    scenario = desk.scenario(
        network={"topology": {"type": "ring", "nodes": 3}},
        problem={"type": "average", "values": [[1], [2], [6]]},
        algorithm="consensus",
        stop={"rounds": 5},
    )
    desk("run", scenario, "--checkpoint", "--out", "out")
    reader = FieldReader(next((desk / "out/checkpoints").glob("*.checkpoint")))
    fields = reader.record()
    assert reader.stream.tell() == reader.size
    assert values_named("x", fields) == [[pytest.approx(3)]] * 3


def test_a_checkpoint_with_other_fields_is_reached_by_running_again(desk):
    scenario = desk.scenario(stop={"rounds": 20}, record={"every": 5})
    desk("run", scenario, "--checkpoint", "--out", "old")
    for path in (desk / "old/checkpoints").iterdir():
        renamed = path.read_bytes()[:-16].replace(b"has_worked", b"was_active")
        assert b"was_active" in renamed
        path.write_bytes(renamed + b"%016x" % zlib.crc32(renamed))
    later = (scenario, "--set", "stop.rounds=40")
    assert "Continued 1 of 1" in desk("run", *later, "--out", "old", "--continue").stderr
    desk("run", *later, "--out", "whole")
    assert results(desk, "old") == results(desk, "whole")
