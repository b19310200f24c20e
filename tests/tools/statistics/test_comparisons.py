import json
import re
import shutil

import numpy as np
import pytest
from conftest import need_module, text_of

stats = need_module("scipy.stats")

THREE = {"slow": {}, "fast": {"algorithm.step": 0.12}, "same": {}}
# The error is (1 − step)^(2t).
ALONE = {"network": {"topology": {"type": "ring", "nodes": 1}}, "problem": {"type": "quadratic", "centers": [[1]]}}


def finals(summary, variant, metric, parameters=None):
    runs = [run for run in summary["runs"] if run["variant"] == variant and run["parameters"] == (parameters or {})]
    return np.array([run["metrics"][metric] for run in runs], dtype=float)


def holm(p_values):
    """By its definition: the lowest level at which the step-down procedure rejects each hypothesis."""
    ordered = sorted(p_values)
    steps = [(len(ordered) - rank) * p for rank, p in enumerate(ordered)]
    return [min(1, max(steps[: ordered.index(p) + 1])) for p in p_values]


def test_differences_agree_with_scipy(desk):
    variants = {"a": {}, "b": {"algorithm.step": 0.11}, "c": {"algorithm.type": "exact_diffusion"}}
    compare = {"baseline": "b", "metrics": ["loss", "variance"]}
    summary = desk.summary(variants=variants, sweep={"network.link.erasure": [0.1, 0.4]}, repeats=6, compare=compare)
    found = summary["comparisons"]
    assert len(found) == 8 and {entry["variant"] for entry in found} == {"a", "c"}
    for entry in found:
        own, baseline = (
            finals(summary, name, entry["metric"], entry["parameters"]) for name in (entry["variant"], "b")
        )
        differences = own - baseline
        interval = stats.t.interval(0.95, 5, differences.mean(), stats.sem(differences))
        assert (entry["baseline"], entry["pairs"], entry["kind"]) == ("b", 6, "difference")
        assert [entry["mean"], entry["low"], entry["high"]] == pytest.approx([differences.mean(), *interval], rel=1e-9)
        assert entry["p"] == pytest.approx(stats.ttest_rel(own, baseline).pvalue, rel=1e-9)
    assert [entry["p_adjusted"] for entry in found] == pytest.approx(holm([entry["p"] for entry in found]))


def test_pairing_finds_what_overlapping_intervals_hide(desk):
    variants = {"slow": {"algorithm.step": 0.01}, "fast": {"algorithm.step": 0.011}}
    summary = desk.summary(variants=variants, repeats=12)
    slow, fast = (finals(summary, name, "error") for name in variants)
    assert stats.ttest_ind(slow, fast).pvalue > 0.5
    (entry,) = summary["comparisons"]
    assert (entry["metric"], entry["baseline"], entry["verdict"]) == ("error", "slow", "better")


def test_the_verdict_is_in_the_table_the_page_and_the_latex(desk, browser):
    console = desk("run", desk.scenario(variants=THREE, repeats=3), "--out", "out").stdout
    browser.open(desk / "out/report.html")
    latex = text_of(desk.typeset(["out/plots/comparisons.tex"], "onecolumn"))
    for text in (console, " ".join(browser.texts("td, h2")), latex):
        assert "not distinguishable with 3" in text and "equal with 3 seeds" in text
    assert "Compared with slow" in console and "Compared with slow" in browser.texts("h2")


def test_better_depends_on_the_metric(desk):
    variants = {"near": {}, "far": {"network.link.latency": "9ms"}, "wide": {"algorithm.step": 0.3}}
    compare = {"metrics": ["seconds", "squared_norm"]}
    found = desk.summary(variants=variants, repeats=20, compare=compare)["comparisons"]
    verdicts = {(entry["variant"], entry["metric"]): entry["verdict"] for entry in found}
    assert verdicts["far", "seconds"] == "worse" and verdicts["wide", "squared_norm"] == "higher"


def test_the_main_metric_is_the_first_plotted_or_tuned(desk):
    def compared(**changes):
        return {entry["metric"] for entry in desk.summary(variants=THREE, **changes).get("comparisons", [])}

    assert compared(repeats=2, plots=[{"y": "gap"}, {"y": "loss"}]) == {"gap"}
    assert compared(repeats=2, tune={"minimize": "loss", "grid": {"algorithm.deadline": ["1s"]}}) == {"loss"}
    assert compared() == set()
    entry = desk.summary(variants=THREE, compare={})["comparisons"][0]
    assert entry["mean"] is not None and entry["p"] is None and entry["verdict"] == "no verdict from 1 seed"


def test_costs_to_a_target_are_compared_as_ratios(desk):
    variants = {"dsgd": {}, "tracking": {"algorithm.type": "gradient_tracking"}}
    large = {"problem": {"type": "quadratic", "dimension": 100}, "record": {"every": 1}, "stop": {"rounds": 60}}
    summary = desk.summary(variants=variants, repeats=5, plots=[{"y": "error", "x": "bits", "target": 15}], **large)
    costs = {name: [] for name in variants}
    for run in summary["runs"]:
        stored = json.loads((desk / "out/runs" / run["id"] / "result.json").read_text())
        rows = [dict(zip(stored["columns"], row, strict=False)) for row in stored["rows"]]
        costs[run["variant"]].append(next(row["bits"] for row in rows if row["error"] <= 15))
    logs = np.log(costs["tracking"]) - np.log(costs["dsgd"])
    ratio = summary["comparisons"][1]
    assert (ratio["metric"], ratio["kind"], ratio["target"]) == ("bits", "ratio", {"metric": "error", "value": 15})
    expected = np.exp([logs.mean(), *stats.t.interval(0.95, 4, logs.mean(), stats.sem(logs))])
    assert [ratio["mean"], ratio["low"], ratio["high"]] == pytest.approx(expected)
    assert ratio["p"] == pytest.approx(stats.ttest_1samp(logs, 0).pvalue)


def test_runs_that_stop_at_a_target_are_compared_by_their_costs(desk):
    variants = {name: {"algorithm.step": step} for name, step in (("half", 0.5), ("fifth", 0.2), ("none", 0))}
    stop = {"metric": "error", "below": 0.01, "every": 1, "rounds": 50}
    found = desk.summary(**ALONE, variants=variants, repeats=2, stop=stop)["comparisons"]
    fifth, none = (entry for entry in found if entry["metric"] == "rounds")
    assert (fifth["kind"], fifth["mean"], fifth["verdict"]) == ("ratio", pytest.approx(11 / 4), "worse")
    assert (none["pairs"], none["verdict"]) == (0, "no verdict; 2 of its 2 runs missed the target")


def test_each_variant_has_its_own_stop(desk):
    stop = {"metric": "error", "below": 0.01, "every": 1, "rounds": 50}
    variants = {
        "half": {"algorithm.step": 0.5, "stop": stop},
        "fifth": {"algorithm.step": 0.2, "stop": stop},
        "brief": {"stop": {"rounds": 2}},
        "lenient": {"stop": stop, "stop.below": 0.9},
    }
    found = desk.summary(**ALONE, variants=variants, repeats=2)["comparisons"]
    fifth, *others = (entry for entry in found if entry["metric"] == "rounds")
    assert (fifth["kind"], fifth["mean"]) == ("ratio", pytest.approx(11 / 4))
    assert [entry["verdict"] for entry in others] == ["no verdict; the two do not stop at the same target"] * 2


@pytest.mark.parametrize("seeds", [2, 7])
def test_failures_are_compared_by_the_exact_test(desk, seeds):
    channel = {"network": {"channel": {"type": "erasure_broadcast", "erasure": [0.3, 0.5]}}}
    problem = {"type": "caching", "files": 2, "file_size": "100B", "placement": {"type": "central", "cache": 0}}
    study = {"variants": {"long": {}, "brief": {"stop.channel_uses": 10}}, "compare": {"metrics": ["failed", "rate"]}}
    summary = desk.summary(**channel, problem=problem, algorithm="coded_delivery", stop={}, repeats=seeds, **study)
    failed, rate = summary["comparisons"]
    assert failed["p"] == pytest.approx(stats.binomtest(seeds, seeds).pvalue)
    assert failed["verdict"].startswith("worse" if seeds == 7 else "not distinguishable with 2 seeds")
    assert rate["verdict"] == f"no verdict; {seeds} of its {seeds} runs did not decode"


def test_the_page_opens_with_the_verdicts(desk, browser):
    sweep = {"stop.rounds": [2, 3], "problem.centers": [[[1]], [[2]]]}
    plots = [{"y": "error", "x": "rounds", "target": 0.5}]
    variants = {"slow": {"algorithm.step": 0.3}, "fast": {"algorithm.step": 0.7}}
    desk.summary(**ALONE, variants=variants, sweep=sweep, repeats=2, plots=plots)
    browser.open(desk / "out/report.html")
    assert browser.texts("ul.notes li")[:2] == [
        "fast against slow, by error: better at 4 points.",
        "fast against slow, by rounds to error 0.5: better at 1 point, equal at 2 points, no verdict at 1 point; "
        "runs failed at 1 point.",
    ]
    rows = (desk / "out/plots/sweep-4-rounds.csv").read_text().splitlines()
    assert sorted(row.split(",")[2] for row in rows[1:]) == ["", "1", "1", "3"]


def test_a_failed_run_is_never_dropped_silently(desk):
    # The larger step diverges on some of the random graphs.
    network = {"topology": {"type": "erdos_renyi", "nodes": 8, "probability": 0.4}}
    changes = {"network": network, "problem": {"type": "quadratic", "dimension": 10}, "stop": {"rounds": 2000}}
    variants = {"timid": {"algorithm.step": 1e-5}, "bold": {"algorithm": {"type": "gradient_tracking", "step": 0.31}}}
    summary = desk.summary(status=1, **changes, variants=variants, repeats=12)
    is_paired = np.array([run["status"] == "ok" for run in summary["runs"][12:]])
    diverged = 12 - is_paired.sum()
    assert 0 < diverged < 9
    removed = is_paired.argmax()
    is_paired[removed] = False
    shutil.rmtree(desk / "out/runs" / summary["runs"][removed]["id"])

    (entry,) = json.loads(desk("report", "out", "--json", status=1).stdout)["comparisons"]
    assert (entry["pairs"], entry["failed"], entry["baseline_failed"]) == (is_paired.sum(), diverged, 1)
    differences = finals(summary, "bold", "error") - finals(summary, "timid", "error")
    assert entry["mean"] == pytest.approx(differences[is_paired].mean())
    assert entry["verdict"].startswith(f"better with the {is_paired.sum()} seeds that both completed; ")
    assert f"{diverged} of its 12 runs diverged" in entry["verdict"]
    assert entry["verdict"].endswith("1 of the baseline's 12 runs had no readable result")


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"compare": {"baseline": "slwo"}}, 'compare.baseline: there is no variant "slwo". Did you mean "slow"'),
        ({"compare": {"metrics": ["los"]}}, 'compare.metrics[0]: the study has no metric "los". Did you mean "loss"'),
        ({"compare": {"metrics": ["epsilon"]}}, "never averaged"),
        ({"compare": {"metrics": ["states"]}}, "is a list"),
        ({"compare": {"metrics": ["loss", "loss"]}}, "listed twice"),
        ({"compare": {}, "variants": {"one": {}}}, "at least two"),
        ({"expect": [{"metric": "error", "slope": "algorithm.step", "between": [0, 1]}]}, "is not swept"),
        ({"expect": [{"metric": "error", "slope": "round", "between": [0, 1]}]}, 'Did you mean "rounds"'),
        ({"expect": [{"metric": "error", "slope": "rounds", "round": 3, "between": [0, 1]}]}, "cannot be combined"),
    ],
)
def test_a_wrong_key_is_refused(desk, changes, complaint):
    assert complaint in desk("run", desk.scenario(**{"variants": THREE} | changes), status=2).stderr


def test_a_positive_quantity_has_no_interval_below_zero(desk):
    desk("example", "first")
    console = desk("run", "first.json", "--out", "out").stdout
    assert "28 [0, 58]" in console and "170 [0, 360] kbit" in console
    desk.summary(repeats=2, plots=[{"y": "error"}, {"y": "variance", "x": "variant"}])
    for file in (desk / "out/plots").glob("*.csv"):
        lows = np.genfromtxt(file, delimiter=",", skip_header=1, usecols=3, ndmin=1)
        assert lows.min() == 0


def test_a_run_that_diverged_is_in_no_mean(desk):
    wild = {"algorithm": {"type": "dsgd", "step": 3}, "precision": "float64", "repeats": 2}
    expect = [{"status": "diverged"}, {"metric": "loss", "over": "mean", "between": [0, 1e300]}]
    console = desk("run", desk.scenario(**wild, expect=expect), "--out", "out", status=1).stdout
    assert re.search(r"s +0/2( +-)+ +2 of 2 diverged", console)
    assert re.search(r"found no mean, since the run \S+ diverged", console)
    assert "a failed run" in (desk / "out/plots/1-error-rounds.svg").read_text()


def test_slopes_are_in_the_summary_and_can_be_expected(desk):
    # With the step 1/(2t), the error is (C(2t, t)/4^t)², which tends to 1/(πt).
    decaying = {"algorithm": {"type": "dsgd", "step": {"scale": 0.5, "power": 1}}, "stop": {"rounds": 2000}}
    expect = [{"metric": "error", "slope": "rounds", "near": -1, "within": 0.002}]
    summary = desk.summary(**ALONE, **decaying, precision="float64", expect=expect)
    (slope,) = summary["slopes"]
    assert (slope["slope"], slope["from"], slope["to"]) == (pytest.approx(-1, abs=0.002), 200, 2000)
    assert summary["expectations"][0]["passed"]
    expect[0]["near"] = -2
    assert (
        "slope of error against rounds"
        in desk("check", desk.scenario(**ALONE, **decaying, expect=expect), status=1).stdout
    )

    # A complete graph has n(n − 1) links.
    sweep = {"network.topology.nodes": [2, 4, 16], "network.link.latency": ["1ms", "2ms"]}
    plots = [{"y": "messages", "x": "network.topology.nodes", "log": "xy"}]
    expect = [{"metric": "messages", "slope": "network.topology.nodes", "between": [2, 2.5]}]
    network = {"topology": {"type": "complete", "nodes": 2}}
    summary = desk.summary(network=network, sweep=sweep, plots=plots, expect=expect)
    fitted = np.polyfit(np.log([2, 4, 16]), np.log([2, 12, 240]), 1)[0]
    assert [entry["slope"] for entry in summary["slopes"]] == pytest.approx([fitted] * 2)
    assert summary["slopes"][1]["parameters"] == {"network.link.latency": "2ms"}
    assert [entry["passed"] for entry in summary["expectations"]] == [True, True]
