import csv

import pytest
from conftest import text_of

# After t rounds the error is (1 − step)^(2t).
ALONE = {"network": {"topology": {"type": "ring", "nodes": 1}}, "problem": {"type": "quadratic", "centers": [[1]]}}
VARIANTS = {"near": {}, "far": {"problem.centers": [[2]]}}


def cells_of(desk, name):
    rows = csv.DictReader((desk / f"out/plots/{name}.csv").open())
    return {(float(row["algorithm.step"]), int(row["stop.rounds"])): row for row in rows}


def best_of(cells):
    (best,) = (place for place, row in cells.items() if row["is_best"] == "1")
    return best


def test_a_sweep_has_a_map_for_each_variant_and_for_the_difference(desk, browser):
    sweep = {"algorithm.step": [0.5, 0.1, 1e30], "stop.rounds": [2, 3], "precision": ["float32"]}
    desk.summary(status=1, **ALONE, variants=VARIANTS, sweep=sweep, repeats=2)
    names = ("sweep-1-error", "sweep-2-error", "sweep-3-error-difference")
    for name, factor in zip(names, (1, 4, 3), strict=True):
        cells = cells_of(desk, name)
        for (step, rounds), row in cells.items():
            if step < 1:
                assert float(row["error"]) == pytest.approx(factor * (1 - step) ** (2 * rounds), rel=1e-5)
            else:
                assert row["error"] == "" and "diverged" in row["remark"]
        assert len(cells) == 6 and best_of(cells) == (0.5, 3)
    assert "error: far minus near" in text_of(desk.typeset([f"out/plots/{name}.tex" for name in names]))

    browser.open(desk / "out/report.html", width=390)
    assert browser("document.documentElement.scrollWidth") <= 390
    assert browser.texts(".heat-maps h3") == ["error: near", "error: far", "error: far minus near"]
    first = ".heat-maps figure:first-child"
    cells = {cell.get_attribute("textContent"): cell for cell in browser.all(f"{first} .plot > svg polygon")}
    best = cells["algorithm.step=0.5, stop.rounds=3: 0.01562"].rect
    outline = browser.all(f"{first} .plot > svg > svg > polyline")[-1].rect
    for start, size in (("x", "width"), ("y", "height")):
        assert outline[start] + outline[size] / 2 == pytest.approx(best[start] + best[size] / 2, abs=1)
    assert browser.texts(f"{first} text").count("×") == 2


def test_a_tuning_grid_has_maps_whose_best_cell_is_the_winner(desk):
    tune = {"minimize": "error", "grid": {"algorithm.step": [0.2, 0.9, 1.5], "stop.rounds": [2, 4]}}
    summary = desk.summary(**ALONE, variants=VARIANTS, tune=tune)
    assert summary["tuning"][1]["chosen"] == {"algorithm.step": 0.9, "stop.rounds": 4}
    assert best_of(cells_of(desk, "tuning-2-error")) == (0.9, 4)
    difference = cells_of(desk, "tuning-3-error-difference")
    assert float(difference[1.5, 2]["error"]) == pytest.approx(3 * 0.5**4)


def test_higher_can_be_best_and_a_cell_with_a_failure_is_not(desk):
    channel = {"network": {"channel": {"type": "erasure_broadcast", "erasure": [0.3, 0.5]}}}
    problem = {"type": "caching", "files": 2, "file_size": "100B", "placement": {"type": "central", "cache": 0}}
    sweep = {"problem.placement.cache": [0, 0.5], "stop.channel_uses": [10, 10000]}
    desk.summary(**channel, problem=problem, algorithm="coded_delivery", stop={}, sweep=sweep)
    rows = csv.DictReader((desk / "out/plots/sweep-1-rate.csv").open())
    (best,) = (row for row in rows if row["is_best"] == "1")
    assert (best["problem.placement.cache"], best["stop.channel_uses"]) == ("0.5", "10000")

    outage = {"sweep": sweep, "compare": {"metrics": ["failed"]}, "variants": {"one": {}, "same": {}}, "repeats": 2}
    desk.summary(**channel, problem=problem, algorithm="coded_delivery", stop={}, **outage)
    assert "*" not in (desk / "out/plots/sweep-1-failed.svg").read_text()
    rows = csv.DictReader((desk / "out/plots/sweep-3-failed-difference.csv").open())
    assert {row["is_best"] for row in rows} == {"0"}
