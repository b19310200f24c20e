import csv
import itertools
import json

import pytest

import hearsay

LINK = {
    "network": {"channel": {"type": "shared_link", "users": 4}},
    "problem": {
        "type": "caching",
        "files": 3,
        "file_size": "60B",
        "placement": {"type": "central", "cache": 0.5},
        "demands": "worst_case",
    },
    "stop": {},
}


def with_scheme(scheme, changes=None):
    return hearsay.run(LINK | {"algorithm": {"type": "xor_delivery", "scheme": scheme}}, set=changes).runs[0]


@hearsay.scheme
def my_groups(demands, caches, forgetful: bool = False):
    packet_of = {holders: packet for packet, holders in enumerate(caches.holders)}
    for group in map(frozenset, itertools.combinations(range(caches.users), len(caches.holders[0]) + 1)):
        if not (forgetful and demands == [2, 0, 1, 1] and group == {0, 1, 2}):
            yield [(demands[user], packet_of[group - {user}]) for user in group]


def test_a_python_scheme_is_checked_and_runs_on_any_channel():
    run = with_scheme("my_groups")
    assert run.metrics["load"] == run.analysis["load"] == pytest.approx(2 / 3)
    assert run.analysis["demands_checked"] == 81 and run.metrics["decoded"] == 4
    assert with_scheme("my_groups", {"problem.demands": "uniform"}).analysis["mean_load"] == pytest.approx(2 / 3)
    fading = with_scheme(
        "my_groups", {"network.channel": {"type": "erasure_broadcast", "erasure": [0.1, 0.2, 0.3, 0.4]}}
    )
    assert fading.metrics["decoded"] == 4
    with pytest.raises(
        hearsay.InputError, match=r"user 0 cannot decode packet 2 of file 2 under the demands \[2, 0, 1, 1\]"
    ):
        with_scheme({"type": "my_groups", "forgetful": True})


def test_a_python_scheme_for_coded_caches_and_some_demands():
    @hearsay.scheme
    def swapped(demands, caches):
        assert caches.coded[1] == (((0, 1), (1, 1)),)
        return None if demands[0] == demands[1] else [[(demands[1], 0)], [(demands[0], 1)]]

    caches = [[[[0, 0], [1, 0]]], [[[0, 1], [1, 1]]]]
    changes = {
        "network.channel.users": 2,
        "problem.files": 2,
        "problem.placement": {"type": "packets", "count": 2, "caches": caches},
    }
    run = with_scheme("swapped", changes)
    assert run.metrics["load"] == run.analysis["cut_set_load"] == 1
    assert any("no messages for 2 more" in note for note in run.analysis["notes"])
    with pytest.raises(hearsay.InputError, match="gives no messages for"):
        with_scheme("swapped", changes | {"problem.demands": [1, 1]})


@pytest.mark.parametrize(
    ("messages", "words"), [(3, "a list of messages"), ([(0, 1)], "(file, packet)"), ([[(0, 6)]], "no packet 6")]
)
def test_a_mistake_in_a_scheme_is_named(messages, words):
    hearsay.scheme("wrong_scheme")(lambda demands: messages)
    with pytest.raises((TypeError, ValueError)) as caught:
        with_scheme("wrong_scheme")
    assert words in str(caught.value)


def test_the_outage_probability_has_an_exact_interval(desk):
    scenario = LINK | {
        "network": {"channel": {"type": "erasure_broadcast", "erasure": [0.3] * 4}},
        "algorithm": "coded_delivery",
        "sweep": {"stop.channel_uses": [10, 75, 500]},
        "repeats": 20,
        "plots": [{"y": "failed", "x": "stop.channel_uses"}],
    }
    (desk / "s.json").write_text(json.dumps(scenario))
    assert "0 [0, 0.168]" in desk("run", "s.json", "--out", "out").stdout
    rows = list(csv.DictReader(next((desk / "out/plots").glob("1-*.csv")).open()))
    bands = [(float(row["low"]), float(row["high"])) for row in rows]
    assert bands[0] == pytest.approx((0.025 ** (1 / 20), 1)) and bands[2] == pytest.approx((0, 1 - 0.025 ** (1 / 20)))
    assert 0 <= bands[1][0] < bands[1][1] <= 1
