import csv
import json
import statistics
from xml.etree import ElementTree

import pytest

NAMES = ["<script>alert(1)</script>", "=1+1", "a/../b", "50%_x"]


def test_names_stay_text_everywhere(desk, browser):
    runs = desk.runs(desk.scenario(name="</title><b>", variants={name: {} for name in NAMES}), "--out", "out")
    assert sorted(path.name for path in (desk / "out/runs").iterdir()) == sorted(run["id"] for run in runs)
    assert {row["variant"] for row in csv.DictReader((desk / "out/metrics.csv").open())} == {*NAMES, "'=1+1"} - {"=1+1"}
    for name in ("final-values.tex", "1-error-rounds.tex"):
        assert r"50\%\_x" in (desk / "out/plots" / name).read_text()
    for picture in (desk / "out/plots").glob("1-*.svg"):
        assert set(NAMES) <= set(ElementTree.parse(picture).getroot().itertext())

    browser.open(desk / "out/report.html")
    assert browser.texts("section:nth-of-type(2) .scroll td:first-child") == NAMES
    assert browser.texts("figure:first-child .legend button") == NAMES
    assert browser.all("[src], link, b") == []


def test_bands_are_students_intervals(desk):
    runs = desk.runs(desk.scenario(repeats=5, plots=[{"y": "loss"}]), "--out", "out")
    losses = [run["metrics"]["loss"] for run in runs]
    last = list(csv.DictReader((desk / "out/plots/1-loss-rounds.csv").open()))[-1]
    assert float(last["loss"]) == pytest.approx(statistics.mean(losses))
    assert float(last["high"]) - float(last["loss"]) == pytest.approx(
        2.776445 * statistics.stdev(losses) / 5**0.5, rel=1e-5
    )


def test_cost_to_reach_a_target(desk):
    # The error is 0.25^t, and a round takes 1 ms.
    alone = {"network": {"topology": {"type": "ring", "nodes": 1}}, "problem": {"type": "quadratic", "centers": [[1]]}}
    desk(
        "run",
        desk.scenario(
            **alone,
            variants={"half": {"algorithm.step": 0.5}, "none": {"algorithm.step": 0}},
            plots=[{"y": "error", "target": 0.01}],
        ),
        "--out",
        "out",
    )
    table = (desk / "out/plots/1-cost-error.tex").read_text()
    assert "half & 4 & 0.004 & 0" in table and "none & not reached" in table


def test_diverged_runs_and_theory_are_shown(desk):
    desk("run", desk.scenario(variants={"fine": {}, "wild": {"algorithm.step": 50}}), "--out", "wild", status=1)
    page = (desk / "wild/report.html").read_text()
    assert "wild (a failed run)" in page and "diverged: node" in page and "hearsay run s.json" in page

    desk("run", desk.root / "scenarios/dimix/theorem-4-1.json", "--set", "repeats=20", "--out", "slope")
    assert "slope -0.5 in theory" in (desk / "slope/report.html").read_text()
    desk("run", desk.root / "tests/cases/caching-example-2-2.json", "--set", "problem.file_size=3kB", "--out", "cache")
    rates = {
        row["series"]: float(row["rate"]) for row in csv.DictReader((desk / "cache/plots/1-rate-variant.csv").open())
    }
    assert rates == pytest.approx({"rate": 1.45, "achievable_rate": 1.5, "upper_bound": 45 / 28}, rel=0.04)


def test_a_result_folder_of_version_1_opens_whole(desk):
    stored = desk.root / "tests/formats/1/results"
    for file in stored.rglob("*"):
        if file.is_file():
            (desk / "old" / file.relative_to(stored)).parent.mkdir(parents=True, exist_ok=True)
            (desk / "old" / file.relative_to(stored)).write_bytes(file.read_bytes())
    assert json.loads(desk("report", "old", "--json").stdout) == json.loads((stored / "summary.json").read_text())
    assert (desk / "old/metrics.csv").read_text() == (stored / "metrics.csv").read_text()
    desk("check", desk.root / "tests/formats/1/scenario.json")


def test_a_page_holds_no_training_data_whatever_a_variant_is_called(desk):
    (desk / "secret.csv").write_text("1,0\n2,1\n3,0\n4,1\n")
    problem = {"type": "logistic", "data": {"type": "csv", "path": "secret.csv"}}
    desk("run", desk.scenario(variants={"network": {"problem": problem}}), "--out", "out")
    carried = (desk / "out/report.html").read_text().partition('id="scenario">')[2].partition("<")[0]
    assert json.loads(carried)["files"] == {}


def test_a_stored_page_runs_again(desk):
    run = desk.runs(desk.root / "tests/formats/report-1.html")[0]
    assert run["analysis"]["edges"] == 2 and run["metrics"]["messages"] == 12
