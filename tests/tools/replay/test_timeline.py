import json
import re

import pytest
from conftest import need_module

need_module("selenium")
Keys = need_module("selenium.webdriver").Keys

MS = 10**6
CACHING = {
    "network": {"channel": {"type": "erasure_broadcast", "erasure": [0.3, 0.5]}},
    "problem": {"type": "caching", "files": 2, "file_size": "100B", "placement": {"type": "central", "cache": "1/2"}},
    "algorithm": "coded_delivery",
    "stop": {},
}


def ring(compute="10ms", **network):
    """Node 0 computes for 100 ms a round, and each message takes 5 ms."""
    slow = {"overrides": [{"nodes": [0], "node": {"compute": "100ms"}}]}
    nodes = {"topology": {"type": "ring", "nodes": 4}, "link": {"latency": "5ms"}, "node": {"compute": compute}}
    return {"network": nodes | slow | network, "stop": {"rounds": 6}}


def export(desk, *options, **changes):
    done = desk("trace", "export", desk.trace(**changes), "--out", "page.html", *options)
    return desk / "page.html", done.stderr


def details(browser):
    cells = browser.texts("#details td")
    return dict(zip(cells[::2], cells[1::2], strict=True))


def click_on(browser, milliseconds, *nodes):
    """At that time, halfway between the nodes' lanes."""
    height = sum(browser(f"down({node})") for node in nodes) / len(nodes)
    browser.click_at("#lanes", browser(f"across({milliseconds * MS})"), height)


def go_to(browser, text):
    browser.press("g", text, Keys.ENTER)


def test_a_window_holds_all_that_overlaps_it(desk, browser):
    browser.open(export(desk, "--time", "150ms..303ms", **ring())[0])
    click_on(browser, 250, 0)
    assert (details(browser)["Began"], details(browser)["Ended"]) == ("200ms", "300ms")
    click_on(browser, 302.5, 0)
    assert (details(browser)["Began"], details(browser)["Ended"]) == ("300ms", "400ms")
    go_to(browser, "302ms")
    assert browser("[...messagesAt(state.moment)].map((at) => events.node[at])") == [1, 3]
    assert browser("trace.uses.nodes[0]") == [0, 153 * MS, 0, 0, 0]


def test_lines_and_updates_can_be_clicked_and_drops_give_their_reason(desk, browser):
    faults = [{"type": "drop", "links": [[2, 3]], "rounds": [5]}, {"type": "outage", "links": [[0, 1]], "end": "150ms"}]
    browser.open(export(desk, "--payloads", "--time", "90ms..120ms", **ring(faults=faults))[0])
    click_on(browser, 102.5, 0, 1)
    found = details(browser)
    assert (found["From"], found["To"], found["Reason"]) == ("node 0", "node 1", "The outage of network.faults.1")
    assert found["Values"].startswith("float32 [")
    browser.press("c")
    assert "Computing" in browser.texts("#event")[0]
    browser.click_at("#lanes", browser(f"across({105 * MS})"), browser("down(3)") + 6)
    assert "Round 1 ends in an update" in browser.texts("#event")[0]


def test_the_critical_path_and_the_use_of_time(desk, browser):
    browser.open(export(desk, **ring())[0])
    # Node 0 never waits, and its last message ends the run.
    assert browser.texts("#path-summary")[0].endswith("takes 605ms: 600ms (99.2%) computing, 5ms (0.8%) sending.")
    uses = browser("trace.uses")
    assert uses["nodes"][1] == [1, 60 * MS, 30 * MS, 515 * MS, 0]
    assert [0, 1, 30 * MS, 6, 0] in uses["links"]
    browser.click("#critical")
    assert set(browser("[...viewport.events].map((at) => events.node[at])")) in ({0, 1}, {0, 3})


def test_keys_pan_zoom_and_heed_the_filters(desk, browser):
    browser.open(export(desk, **ring())[0])
    start, end = browser("state.view")
    browser.press("w", "d")
    zoomed = browser("state.view")
    assert zoomed[1] - zoomed[0] == pytest.approx((end - start) / 2) and zoomed[0] > start + (end - start) / 8
    browser.press("0")
    assert browser("state.view") == [start, end]
    for kind in ("delivery", "activation"):
        browser.click(f"[name={kind}]")
    for _ in range(4):
        browser.press(Keys.ARROW_RIGHT)
        assert "Computing" in browser.texts("#event")[0]
    go_to(browser, "round 4")
    assert details(browser)["Round"] == "4"
    go_to(browser, "round 40")
    assert "Not on this page" in browser.texts("#answer")[0]


@pytest.mark.parametrize("compute", ["12.345678901s", "4000.000000001h"])
def test_times_are_those_of_trace_show(desk, browser, compute):
    browser.open(export(desk, **ring(compute, link={"latency": "1ns"}))[0])
    line = desk("trace", "show", next(desk.folder.glob("out/runs/*/events.trace")), "--kind", "delivery").stdout
    number, time = line.splitlines()[-1].split()[:2]
    go_to(browser, number)
    assert details(browser)["Arrived at"] == time


def test_absence_is_not_computing(desk, browser):
    (desk / "churn.txt").write_text("1 0.005 0.3\n")
    network = ring(node={"compute": "10ms", "churn": {"type": "file", "path": "churn.txt"}})["network"]
    browser.open(export(desk, network=network, algorithm={"type": "ad_psgd", "step": 0.1}, stop={"time": "500ms"})[0])
    node, computing, _, _, away = browser("trace.uses.nodes[1]")
    assert (node, away) == (1, 295 * MS) and computing <= 205 * MS
    pixel = browser(f"[...byId('lanes').getContext('2d').getImageData(across({155 * MS}), down(1) - 2, 1, 1).data]")
    assert pixel[:3] == [0x98, 0xA2, 0xAD]
    go_to(browser, browser("'#' + events.number[events.kind.indexOf(KIND.drop)]"))
    assert details(browser)["Reason"] == "The receiver was away"


def test_a_million_events_have_a_summary_and_every_node_a_lane(desk, browser):
    served = {"network": {"topology": {"type": "server", "clients": 500}, "link": {"latency": "1ms"}}}
    page, warnings = export(desk, **served, algorithm={"type": "fedavg", "step": 0.1}, stop={"rounds": 700})
    assert "cut off after 1000000 events" in warnings
    browser.open(page)
    assert "cut off" in browser.texts("#warnings")[0] and browser("laneNodes[0]") == 500
    browser.press("0")
    assert "A summary of" in browser.texts("#key")[0]
    go_to(browser, "node 499")
    assert browser("isVisible(499) && !isVisible(500)")
    browser.press("w" * 9)
    assert not browser("viewport.isSummary")


def test_a_caching_page_shows_the_chosen_use_and_a_key(desk, browser):
    browser.open(export(desk, **CACHING)[0])
    go_to(browser, browser("'#' + events.number[events.round.findIndex((use, at) => use === 3 && isMessage(at))]"))
    assert set(browser("[...messagesAt(state.moment)].map((at) => events.round[at])")) == {3}
    assert "Levels heard" in details(browser) and "sent for 0⊕1" in browser.texts("#levels-key")[0]


def test_filters_that_find_nothing_say_so(desk, browser):
    page, warnings = export(desk, "--time", "9s..10s", "--node", "1,77", **ring())
    assert "No event matches" in warnings and "Node 77 is in no event" in warnings
    browser.open(page)
    browser.press("w", "0", Keys.ARROW_RIGHT)
    assert len(browser.texts("#warnings p")) == 2
    trace = next(desk.folder.glob("out/runs/*/events.trace"))
    assert re.search("No event matches.* 605ms and round 6", desk("trace", "show", trace, "--round", "5..2").stderr)
    slices = json.loads(desk("trace", "export", trace, "--format", "perfetto", "--time", "150ms", "--payloads").stdout)
    assert [entry["dur"] for entry in slices["traceEvents"] if entry["name"] == "compute"] == [100_000]
