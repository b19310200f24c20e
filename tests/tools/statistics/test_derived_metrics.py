import csv
import json

import numpy as np
import pytest

NOISY = {
    "algorithm": {"type": "dimix", "alpha": 0.3, "beta": 0.5, "estimate_noise": {"type": "gaussian", "variance": 1}},
    "stop": {"rounds": 40},
    "record": {"every": 1},
    "repeats": 5,
}


def column(desk, name, index):
    return np.array([float(row[index]) for row in list(csv.reader((desk / f"out/plots/{name}.csv").open()))[1:]])


def test_the_expectation_is_inside_the_mean_over_rounds(desk):
    plots = [{"y": "m_theta", "log": "none"}, {"y": "m_one", "log": "none"}, {"y": "slope.m_one", "x": "variant"}]
    summary = desk.summary(**NOISY, plots=plots)
    stored = [json.loads((desk / "out/runs" / run["id"] / "result.json").read_text()) for run in summary["runs"]]
    norms = np.array([[row[run["columns"].index("gradient_norm")] for row in run["rows"]] for run in stored])
    squares, counts = (norms**2).mean(0), np.arange(1, 42)
    assert column(desk, "1-m_theta-rounds", 2) == pytest.approx((np.cumsum(squares**0.5) / counts) ** 2)
    m_one = np.cumsum(squares) / counts
    assert column(desk, "2-m_one-rounds", 2) == pytest.approx(m_one)
    slope = np.polyfit(np.log(np.arange(4, 41)), np.log(m_one[4:]), 1)[0]
    assert column(desk, "3-slope-m_one-variant", 2) == pytest.approx([slope])


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"plots": [{"y": "slope.error"}]}, "plot it against a swept key"),
        ({"plots": [{"y": "slope.eror", "x": "variant"}]}, 'no metric "slope.eror"'),
        ({"plots": [{"y": "m_one", "target": 1}]}, "none can reach a target"),
        ({"expect": [{"metric": "m_theta", "between": [0, 1]}]}, "test a slope"),
        ({"variants": {"a": {}, "b": {}}, "compare": {"metrics": ["m_one"]}}, "cannot be paired by seed"),
        ({"tune": {"minimize": "m_one", "grid": {"algorithm.step": [0.1]}}}, 'no metric "m_one"'),
    ],
)
def test_what_needs_single_runs_is_refused(desk, changes, complaint):
    assert complaint in desk("run", desk.scenario(**changes), status=2).stderr


def test_a_list_is_drawn_against_its_index(desk):
    desk("example", "figure-2-4")
    desk("run", "figure-2-4.json", "--out", "out")
    drawn = column(desk, "1-enhanced_ccdf-index", 2)
    assert drawn[:9] == pytest.approx([1, 1, 1, 0.7, 0.4, 0.4, 0.875, 0.5, 0.5])


def test_the_mean_over_rounds_does_not_depend_on_the_recording(desk):
    long = {"algorithm": {"type": "gradient_tracking", "step": 0.05}, "stop": {"rounds": 3000}}
    means = []
    for record in ({"every": 1}, {}):
        desk.summary(**long, record=record, plots=[{"y": "m_theta", "x": "variant"}])
        means.append(column(desk, "1-m_theta-variant", 2))
    assert means[1] == pytest.approx(means[0], rel=0.01)
