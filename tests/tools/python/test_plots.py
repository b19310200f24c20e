import numpy as np
import pytest
from conftest import SMALL, need_module

import hearsay

need_module("matplotlib").use("Agg")
pyplot = need_module("matplotlib.pyplot")
stats = need_module("scipy.stats")

VARIANTS = {"_plain": {}, "$fast^$": {"algorithm.step": 0.2}, "wild": {"algorithm.step": 50}}


@pytest.fixture(scope="module")
def results():
    yield hearsay.run(SMALL | {"variants": VARIANTS, "repeats": 4, "sweep": {"problem.dimension": [30]}})
    pyplot.close("all")


def test_plot_draws_means_and_bands_and_names_failed_runs(results):
    ax = results.plot("error", x="bits", log="y")
    curves = np.array([run.curves["error"] for run in results.runs[:4]])
    assert ax.lines[0].get_ydata() == pytest.approx(curves.mean(axis=0), rel=1e-12)
    assert list(ax.lines[0].get_xdata()) == list(results.runs[0].curves["bits"])
    band = ax.collections[0].get_paths()[0].vertices
    ends = band[band[:, 0] == band[:, 0].max(), 1]
    assert (ends.min(), ends.max()) == pytest.approx(
        stats.t.interval(0.95, 3, curves[:, -1].mean(), stats.sem(curves[:, -1]))
    )
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_yscale()) == ("bits", "error", "log")
    labels = [text.get_text().split(",")[0] for text in ax.get_legend().get_texts()]
    assert labels == ["_plain", r"\$fast^\$", "wild"] and "4 of 4 diverged" in ax.texts[-1].get_text()
    ax.figure.canvas.draw()


def test_plot_adds_to_given_axes(results):
    _, (left, right) = pyplot.subplots(1, 2)
    left.plot([0, 100], [9, 9], label="mine")
    assert results.plot("loss", ax=left, variants=["_plain"], legend={"_plain": "DSGD"}) is left
    assert [text.get_text() for text in left.get_legend().get_texts()] == ["mine", "DSGD, dimension=30"]
    assert left.get_xlim()[1] >= 100
    results.plot("loss", x="variant", ax=right)
    assert [label.get_text() for label in right.get_xticklabels()] == ["_plain", r"\$fast^\$", "wild"]
    right.figure.canvas.draw()


@pytest.mark.filterwarnings("error")
def test_two_metrics_share_logarithmic_axes(results):
    ax = results.plot("loss", log="y", variants=["_plain"])
    results.plot("variance", ax=ax, variants=["_plain"])
    first, second = (text.get_text() for text in ax.get_legend().get_texts())
    assert second == f"{first}: variance"
    assert 0 < ax.get_ylim()[0] <= min(value for value in ax.lines[-1].get_ydata() if value > 0)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"y": "los"}, 'Did you mean "loss"'),
        ({"y": "squared_norm"}, "add it to record.metrics"),
        ({"y": "loss", "x": "algorithm.step"}, "not swept"),
        ({"y": "loss", "lgo": "y"}, 'Did you mean "log"'),
        ({"y": "loss", "panels": "variant"}, "for each panel"),
    ],
)
def test_plot_refuses_wrong_keys(results, keys, complaint):
    with pytest.raises(hearsay.InputError, match=complaint):
        results.plot(**keys)


def test_comparisons_come_as_dicts(results):
    fast, wild = results.comparisons
    errors = np.array([run.metrics["error"] for run in results.runs[:8]])
    assert fast["mean"] == pytest.approx((errors[4:] - errors[:4]).mean())
    assert np.isnan(wild["mean"]) and wild["verdict"] in str(results)


@pytest.mark.parametrize("stored", [True, "payloads"])
def test_read_trace_gives_payloads(stored):
    scenario = SMALL | {"network": {"topology": {"type": "ring", "nodes": 4}}, "record": {"trace": stored}}
    run = hearsay.run(scenario).runs[0]
    events = hearsay.read_trace(run.trace, payloads=True)
    assert all(
        (payload is None) == (kind != "delivery")
        for payload, kind in zip(events["payload"], events["kind"], strict=True)
    )
    assert list(events["digest"]) == list(hearsay.read_trace(run.trace)["digest"])
    at = np.flatnonzero((events["kind"] == "delivery") & (events["round"] == 5))[0]
    (sent,) = events["payload"][at]
    state = hearsay.replay(run.trace, event=events["parent"][at])[events["peer"][at]]
    assert sent.dtype == np.float32 and list(sent) == list(state["x"])
    assert len(hearsay.read_trace(run.trace, first=7, last=9, payloads=True)["payload"]) == 3
