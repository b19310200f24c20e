import base64
import csv
import gzip
import io
import json
import re
import shutil
import zipfile

import numpy as np
import pytest

METHOD = """
import hearsay
from parts.sizes import BITS


@hearsay.compressor
def halves(x):
    return x / 2, BITS
"""
ROWS = "\n".join(f"{at % 5},{at % 3},{at % 2}" for at in range(40))


@pytest.fixture
def paper(desk):
    (desk / "parts").mkdir()
    (desk / "parts/sizes.py").write_text("BITS = 12\n")
    (desk / "method.py").write_text(METHOD)
    for folder, rows in (("a", ROWS), ("b", ROWS + "\n1,1,1")):
        (desk / folder).mkdir()
        (desk / folder / "rows.csv").write_text(rows)
    desk.scenario(
        problem={"type": "logistic", "data": {"type": "csv"}, "batch": 2},
        algorithm={"type": "choco_sgd", "step": 0.1, "gamma": 0.2},
        variants={"plain": {}, "mine": {"algorithm.compressor": "halves"}},
        sweep={"problem.data.path": ["a/rows.csv", str(desk / "b/rows.csv")]},
        repeats=2,
    )
    desk.scripted("run", "s.json", "--import", "method.py", "--set", "stop.rounds=9", "--out", "out")
    return desk


def run_again(paper, *options, status=0):
    return paper.scripted(
        "run", "s.json", "--import", "method.py", "--set", "stop.rounds=9", "--out", "out", *options, status=status
    ).stderr


def unpack(desk, name):
    zipfile.ZipFile(desk / f"{name}.zip").extractall(desk / "elsewhere")
    return desk / "elsewhere" / name


def test_a_comment_runs_nothing_again_and_a_change_says_what_will(paper):
    (paper / "method.py").write_text("# A comment.\n" + METHOD.replace("(x):", '(x):\n    """Halves."""  # why not\n'))
    assert "Ran 0 and reused 8" in run_again(paper)
    (paper / "parts/sizes.py").write_text("BITS = 13\n")
    refusal = run_again(paper, status=2)
    assert 'the code of the compressor "halves" has changed' in refusal
    assert "4 runs of mine will run again, and 4 will be kept" in refusal
    assert "Ran 4 and reused 4" in run_again(paper, "--force")


def test_a_bundle_repeats_anywhere(paper):
    study = json.loads((paper / "out/study.json").read_text())
    assert study["command"] == "hearsay run s.json --set stop.rounds=9 --import method.py"
    assert study["recipe"]["scenario"]["sweep"]["problem.data.path"] == ["../a/rows.csv", "../b/rows.csv"]
    (paper / "method.py").write_text("raise SystemExit('edited since')")
    assert "method.py, parts/sizes.py" in paper("bundle", "out").stdout
    assert "--force" in paper("bundle", "out", status=2).stderr
    for name in ("a", "b", "parts", "out"):
        shutil.rmtree(paper / name)
    bundle = unpack(paper, "out")
    assert all(str(paper.folder) not in file.read_text() for file in bundle.rglob("scenario.json"))
    assert "8 of 8 runs are the same" in paper.scripted("repeat", "--trust-code", bundle).stdout
    assert "no Python" in paper("repeat", "--trust-code", bundle, status=2).stderr
    assert (
        "already contains runs"
        in paper.scripted("repeat", "--trust-code", bundle, "--out", bundle / "results", status=2).stderr
    )
    assert "repeated-2" in paper.scripted("repeat", "--trust-code", bundle).stdout

    (bundle / "data/rows.csv").write_text(ROWS + "\n4,0,0")
    differing = paper.scripted("repeat", "--trust-code", bundle, status=1).stdout
    assert (
        "4 of 8 runs are the same" in differing
        and "seed 2: loss is" in differing
        and "rows.csv has changed" in differing
    )


def test_what_cannot_be_repeated_is_not_packed(paper):
    (paper / "a/rows.csv").write_text(ROWS + "\n0,0,0")
    assert "has changed since the study ran" in paper("bundle", "out", status=2).stderr
    next((paper / "out").glob("runs/*/result.json")).unlink()
    assert "finish the study first" in paper("bundle", "out", status=2).stderr
    assert "not a result folder" in paper("bundle", "parts", status=2).stderr
    assert "run the study again" in paper("bundle", paper.root / "tests/formats/1/results", status=2).stderr
    assert "unpack the bundle" in paper("repeat", "parts", status=2).stderr
    assert not list(paper.folder.glob("*.zip*"))


SCRIPT = """
import numpy as np
import hearsay

@hearsay.metric
def size(moment):
    return np.abs(moment.x).sum()

rows = np.random.default_rng().normal(size=(40, 3))
hearsay.run({
    "network": {"topology": np.ones((4, 4))}, "problem": {"type": "logistic", "data": (rows, rows[:, 0] > 0)},
    "algorithm": {"type": "dsgd"}, "stop": {"rounds": 5},
    "tune": {"maximize": "size", "grid": {"algorithm.step": [0.1, 1]}},
}, out="out")
print("the script went on")
"""


def test_a_script_with_arrays_and_tuning_is_packed_but_a_notebook_is_told_what_to_do(desk):
    (desk / "paper.py").write_text(SCRIPT)
    desk.python("paper.py")
    desk("bundle", "out")
    repeated = desk.scripted("repeat", "--trust-code", unpack(desk, "out")).stdout
    assert "1 of 1 runs are the same" in repeated and "went on" not in repeated
    desk.python("-c", SCRIPT.replace('"out"', '"typed"'))
    assert 'the metric "size" was not defined in a file' in desk("bundle", "typed", status=2).stderr


def test_named_data_goes_by_its_hashes_and_caching_keeps_its_choices(desk):
    desk(
        "run",
        desk.scenario(problem={"type": "softmax", "data": {"type": "fashion_mnist", "samples": 40}}),
        "--out",
        "named",
    )
    assert "train-images" in desk("bundle", "named").stdout
    entries = zipfile.ZipFile(desk / "named.zip").infolist()
    # The PDFs, which the page holds too, each carry a font.
    assert sum(entry.compress_size for entry in entries if not entry.filename.endswith((".pdf", ".html"))) < 1e5
    assert "1 of 1 runs are the same" in desk("repeat", unpack(desk, "named")).stdout
    desk("run", desk.root / "scenarios/caching/example-2-1.json", "--set", "problem.file_size=3kB", "--out", "caching")
    desk("bundle", "caching")
    assert "runs are the same" in desk("repeat", unpack(desk, "caching")).stdout


def test_the_stored_sample_of_version_1_runs_again_and_names_the_correction(desk):
    shutil.copy(desk.root / "tests/formats/bundle-1.zip", desk.folder)
    repeated = desk.scripted("repeat", "--trust-code", unpack(desk, "bundle-1"), status=1).stdout
    # CHOCO-SGD now keeps its estimates in doubles, which moves the last bits of a float32 run.
    assert "seed 1: loss is 0.542145" in repeated and "but was 0.54214558" in repeated
    assert "The behaviour version is 4, but was 2" in repeated and "does not agree" not in repeated


TYPED = """
import functools, hearsay, helper
from other import gain

class Scaled(hearsay.Peer):
    @property
    def factor(self):
        return {factor}

    def update(self, round):
        self.x = self.factor * gain() * helper.shrink() * bound() * round.mix(self.x)

bound = functools.partial(min, 1, {bound})
hearsay.algorithm("scaled")(Scaled)
hearsay.run("s.json", out="out")
"""


@pytest.mark.parametrize("change", [{}, {"factor": 0.5}, {"bound": 0.5}, {"shrink": 0.5}, {"gain": 0.5}])
def test_code_that_is_typed_in_is_keyed_by_all_that_it_calls(desk, change):
    def run(factor=1, bound=1, shrink=1, gain=1, status=0):
        (desk / "helper.py").write_text(f"def shrink():\n    return {shrink}\n")
        (desk / "other.py").write_text(f"def gain():\n    return {gain}\n")
        return desk.python("-c", TYPED.format(factor=factor, bound=bound), status=status).stderr

    desk.scenario(algorithm="scaled")
    run()
    assert ('the algorithm "scaled" has changed' if change else "were reused") in run(
        **change, status=int(bool(change))
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("value = lambda: np.mean([1, 2])", "value = lambda: np.min([1, 2])"),
        ("f = np.mean; value = lambda: f([1, 2])", "f = np.min; value = lambda: f([1, 2])"),
        ("a, b = 1, None; value = lambda: a or 2 * b", "a, b = None, 1; value = lambda: a or 2 * b"),
        ("o = argparse.Namespace(k=1); value = lambda: o.k", "o = argparse.Namespace(k=2); value = lambda: o.k"),
        ("value = functools.cache(lambda: 1)", "value = functools.cache(lambda: 2)"),
        ("value = type('T', (), {'get': lambda _: 1})().get", "value = type('T', (), {'get': lambda _: 2})().get"),
        ("config.K = 1; value = lambda: config.K", "config.K = 2; value = lambda: config.K"),
        ("value = lambda: config.f()", "config.f.__code__ = (lambda: 2).__code__; value = lambda: config.f()"),
    ],
)
def test_a_change_that_a_component_can_see_is_noticed(desk, before, after):
    (desk / "config.py").write_text("K = 0\nf = lambda: 1\n")
    desk.scenario(record={"metrics": ["mine"]})
    script = """import argparse, config, functools, hearsay, numpy as np
{}
hearsay.metric("mine")(lambda: value())
hearsay.run("s.json", out="out")"""
    desk.python("-c", script.format(before))
    assert "were reused" in desk.python("-c", script.format(before)).stderr
    assert 'the metric "mine" has changed' in desk.python("-c", script.format(after), status=1).stderr


def test_force_lets_no_older_run_or_checkpoint_come_back(desk):
    (desk / "reader.py").write_text("import hearsay\nhearsay.metric('read')(lambda: float(open('value').read()))\n")
    file = desk.scenario(record={"metrics": ["read"]})

    def values(*options):
        desk.scripted("run", file, "--import", "reader.py", "--out", "out", *options)
        return {row["read"] for row in csv.DictReader((desk / "out/metrics.csv").read_text().splitlines())}

    (desk / "value").write_text("1")
    values("--set", "repeats=2", "--checkpoint")
    (desk / "value").write_text("2")
    values("--force", "--continue")
    assert values("--set", "repeats=2", "--continue") == {"2"}


@pytest.mark.parametrize("way", ["module", "dotted name", "path"])
def test_a_bundle_finds_the_code_however_it_was_imported(desk, way):
    for folder in ("package", "far"):
        (desk / folder).mkdir()
    for file in ("package/sizes.py", "far/sizes.py"):
        (desk / file).write_text("BITS = 12\n")
    desk.scenario(algorithm={"type": "dimix", "alpha": 0.1, "beta": 0.2, "compressor": "halves"})
    if way == "module":
        (desk / "package/main.py").write_text(METHOD.replace("parts.", ".") + "hearsay.run('s.json', out='out')")
        desk.python("-m", "package.main")
    else:
        file = "method.v2.py" if way == "dotted name" else "method.py"
        (desk / file).write_text("import sys\nsys.path.append('far')\n" + METHOD.replace("parts.", ""))
        desk.scripted("run", "s.json", "--import", file, "--out", "out")
    desk("bundle", "out")
    for folder in ("package", "far"):
        shutil.rmtree(desk / folder)
    assert "1 of 1 runs are the same" in desk.scripted("repeat", "--trust-code", unpack(desk, "out")).stdout


def test_code_runs_only_when_it_is_trusted(paper):
    paper("bundle", "out")
    bundle = unpack(paper, "out")
    (bundle / "code/method.py").write_text("open('ran', 'w').close()\n" + METHOD)
    assert "--trust-code" in paper.scripted("repeat", bundle, status=2).stderr
    assert "--trust-code" in (bundle / "README.txt").read_text()
    assert not list(paper.folder.rglob("ran"))


@pytest.mark.parametrize("file", ["summary.json", "metrics.csv"])
def test_repeat_notices_a_summary_that_is_not_the_runs_own(desk, file):
    loss = repr(desk.runs(desk.scenario(precision="float64"), "--out", "out")[0]["metrics"]["loss"])
    desk("bundle", "out")
    changed = unpack(desk, "out") / "results" / file
    assert loss in changed.read_text()
    changed.write_text(changed.read_text().replace(loss, "0.001"))
    assert f"{file} does not agree" in desk("repeat", "elsewhere/out", status=1).stdout


def everything_in(desk, zip_name):
    """The members, the arrays inside them, and the files that a page carries."""
    with zipfile.ZipFile(desk / zip_name) as bundle:
        members = [bundle.read(name) for name in bundle.namelist()] + [name.encode() for name in bundle.namelist()]
    carried = [base64.b64decode(text) for member in members for text in re.findall(rb"base64,([\w+/=]+)", member)]
    archives = [zipfile.ZipFile(io.BytesIO(member)) for member in members if member.startswith(b"PK")]
    return b"".join(members + carried + [archive.read(name) for archive in archives for name in archive.namelist()])


def test_a_bundle_and_its_page_hold_only_what_was_used(desk):
    rows = "".join(f"secret{k};{k % 7},5;{k % 2}\n" for k in range(20))
    (desk / "données.csv.gz").write_bytes(gzip.compress(("A secret title\npatient;a;y\n" + rows).encode("utf-16")))
    np.savez(desk / "test.npz", x=np.ones((4, 1)), y=np.arange(4) % 2, names=np.array([b"secret"]))
    (desk / "edges.csv").write_text("source,target,owner\n0,1,secret\n1,2,secret\n2,3,secret\n")
    (desk / "rates.csv").write_text("time,place,rate\n0,secret,1e6\n1,secret,2e6\n")
    (desk / "churn.csv").write_text("node,leaves,returns,why\n1,0.01,0.02,secret\n")
    network = {
        "topology": {"type": "file", "path": "edges.csv"},
        "link": {"bandwidth": {"type": "throughput", "path": "rates.csv"}},
        "node": {"churn": {"type": "file", "path": "churn.csv"}},
    }
    data = {"type": "csv", "path": "données.csv.gz", "ignore": ["patient"]}
    problem = {"type": "logistic", "data": data, "test_data": {"type": "npz", "path": "test.npz"}}
    (run,) = desk.runs(desk.scenario(network=network, problem=problem), "--trace", "--out", "out")
    (desk / "out/code").mkdir()
    for folder in ("", "plots", "code", "runs/" + run["id"]):
        (desk / "out" / folder / "notes.txt").write_text("secret")
    assert "données.csv.gz" in desk("bundle", "out").stdout
    assert b"secret" not in everything_in(desk, "out.zip")

    bundle = unpack(desk, "out")
    assert set(desk.files("elsewhere/out/results")) == {name for name in desk.files("out") if "notes" not in name}
    for name in ("données.csv.gz", "test.npz", "edges.csv", "rates.csv", "churn.csv"):
        (desk / name).unlink()
    assert "1 of 1 runs are the same" in desk("repeat", bundle).stdout
    desk("replay", bundle / "results" / run["trace"], "--data", bundle / "data")
    shutil.copy(bundle / "results/report.html", bundle / "data")
    assert desk.runs(bundle / "data/report.html")[0]["fingerprint"] == run["fingerprint"]


def test_only_paths_are_rewritten(desk):
    (desk / "ring").write_text("0 1\n1 2\n2 0\n")
    (desk / "y").write_text("y,a\n" + "".join(f"{k % 2},{k % 3}\n" for k in range(12)))
    desk.scenario(
        name="ring",
        problem={"type": "logistic", "data": {"type": "csv", "path": "y", "label": "y"}},
        variants={"built in": {}, "ring": {"network.topology": {"type": "file", "path": "ring"}}},
    )
    runs = desk.runs("s.json", "--out", "out")
    desk("bundle", "out")
    scenario = json.loads((unpack(desk, "out") / "scenario.json").read_text())
    assert scenario["problem"]["data"] == {"type": "csv", "path": "data/y", "label": "y"}
    assert scenario["name"] == scenario["network"]["topology"]["type"] == "ring"
    assert "2 of 2 runs are the same" in desk("repeat", "elsewhere/out").stdout
    shutil.copy(desk / "y", desk / "out")
    assert [run["fingerprint"] for run in desk.runs("out/report.html")] == [run["fingerprint"] for run in runs]


def test_a_bundle_of_behaviour_2_repeats_under_the_defaults_of_its_version(desk):
    shutil.copy(desk.root / "tests/formats/behaviour-2/defaults.zip", desk.folder)
    assert "6 of 6 runs are the same" in desk("repeat", unpack(desk, "defaults")).stdout
