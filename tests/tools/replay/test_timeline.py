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
    assert set(browser("[...viewport.events].map((at) => events.node[at])")) == {0, 1, 3}
    assert browser.texts("#path-ties")[0].startswith("For 5ms (0.8%) of it, several chains are equally long")
    assert browser("trace.path.links") == [[0, 1, 2.5 * MS, 2.5 * MS], [0, 3, 2.5 * MS, 2.5 * MS]]


def test_equal_nodes_share_the_critical_path(desk, browser):
    browser.open(export(desk, **ring("100ms"))[0])
    assert browser("trace.path.nodes") == [[node, 150 * MS, 7.5 * MS, 0, 0, 157.5 * MS] for node in range(4)]


def test_the_critical_path_ends_with_the_run_under_a_deadline(desk, browser):
    served = ring(topology={"type": "server", "clients": 3})["network"]
    algorithm = {"type": "fedavg", "step": 0.1, "deadline": "30ms"}
    browser.open(export(desk, network=served, algorithm=algorithm, stop={"rounds": 5})[0])
    assert browser.texts("#path-summary")[0].endswith("takes 150ms: 150ms (100.0%) waiting.")
    assert browser.texts("#path-ties") == ["No other chain is as long."]
    wait = browser(f"[...byId('lanes').getContext('2d').getImageData(across({55 * MS}), down(3) - 1, 1, 1).data]")
    assert wait[:3] == pytest.approx([0xE0, 0x24, 0x5E], abs=12)

    # The straggler's first answer is for a round that ended long ago.
    go_to(browser, browser("'#' + events.number[events.peer.findIndex((peer, at) => peer === 0 && isMessage(at))]"))
    assert "arrives late" in browser.texts("#event")[0] and details(browser)["Use"].startswith("Not used")
    browser.press("0")
    go_to(browser, "1ms")
    pixel = browser(f"[...byId('lanes').getContext('2d').getImageData(across({110 * MS}), down(3) - 3, 1, 1).data]")
    assert pixel[:3] == pytest.approx([0xA0, 0x8C, 0x2C], abs=12)


def test_the_critical_path_under_a_stop_time_leads_to_the_last_complete_round(desk, browser):
    browser.open(export(desk, network=ring()["network"], stop={"time": "350ms"})[0])
    summary = browser.texts("#path-summary")[0]
    assert "stopped at 350ms" in summary and "takes 305ms: 300ms (98.4%) computing" in summary
    assert "The other 45ms" in summary


def test_the_critical_path_names_a_node_that_completed_no_round(desk, browser):
    impatient = {"type": "dsgd", "step": 0.1, "deadline": "10ms"}
    browser.open(export(desk, network=ring()["network"], algorithm=impatient, stop={"time": "90ms"})[0])
    assert "Node 0 completed no round" in browser.texts("#path-summary")[0]
    assert browser("trace.path.length") > 70 * MS


def test_clients_that_wait_to_send_jointly_are_not_critical(desk, browser):
    air = {"medium": {"type": "over_the_air", "slot": "40us", "snr_db": 20}}
    served = ring(topology={"type": "server", "clients": 3}, **air)["network"]
    browser.open(export(desk, network=served, algorithm={"type": "fedavg", "step": 0.1}, stop={"rounds": 5})[0])
    assert [row[:2] for row in browser("trace.path.nodes") if row[1]] == [[0, 500 * MS]]
    assert browser.texts("#path-ties") == ["No other chain is as long."]


def test_a_message_says_why_it_was_slow_and_leads_to_its_effects(desk, browser):
    browser.open(export(desk, **ring(node={"compute": "10ms", "uplink": "96kbit/s"}))[0])
    click_on(browser, 50, 0)
    assert [text.split(" ", 1)[1] for text in browser.texts("#effects button")] == [
        "activation at node 0",
        "delivery at node 1",
        "delivery at node 3",
    ]
    browser.press("e", "n")
    assert details(browser)["To"] == "node 1"
    browser.press("n")
    found = details(browser)
    assert [found[part] for part in ("To", "Queueing", "Transmission", "Propagation")] == [
        "node 3",
        "1ms",
        "1ms",
        "5ms",
    ]
    assert found["Bottleneck"] == "uplink of node 0"
    browser.click("#effects button")
    assert "ends in an update" in browser.texts("#event")[0]
    assert (
        " | ".join(browser.texts("#delay-tables td")[:9])
        == "1 → 2 | 7ms | 1ms | - | 1ms | 5ms | - | 0 | uplink of node 1"
    )

    browser.open(desk / "page.html", width=390)
    assert browser("document.documentElement.scrollWidth") <= 390


def test_a_page_is_made_even_if_the_run_cannot_be_repeated(desk, browser):
    (desk / "edges.txt").write_text("0 1\n1 2\n")
    trace = desk.trace(network={"topology": {"type": "file", "path": "edges.txt"}})
    (desk / "edges.txt").unlink()
    assert "Delays are not broken down" in desk("trace", "export", trace, "--out", "page.html").stderr
    assert desk("trace", "export", trace, "--out", "quick.html", "--no-delays").stderr == ""
    browser.open(desk / "page.html")
    assert "Took" in details(browser) and not browser.all("#delays")[0].is_displayed()


def test_sorting_by_losses_looks_at_every_link(desk, browser):
    lossy = [{"links": [[700, 701]], "link": {"latency": "1us", "erasure": 1}}]
    network = {"topology": {"type": "ring", "nodes": 800}, "link": {"latency": "5ms"}, "overrides": lossy}
    browser.open(export(desk, network=network, stop={"rounds": 3})[0])
    browser.click("#uses-tables div:last-child th:last-child")
    first = browser.texts("#uses-tables div:last-child tbody tr:first-child td")
    assert (first[0], first[-1]) == ("700 → 701", "3")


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
    go_to(browser, "use 5")
    assert "The channel is used" in browser.texts("#event")[0]
    assert set(browser("[...messagesAt(state.moment)].map((at) => events.round[at])")) == {5}


def test_filters_that_find_nothing_say_so(desk, browser):
    page, warnings = export(desk, "--time", "9s..10s", "--node", "1,77", **ring())
    assert "No event matches" in warnings and "Node 77 does not appear in any event" in warnings
    browser.open(page)
    browser.press("w", "0", Keys.ARROW_RIGHT)
    assert len(browser.texts("#warnings p")) == 2
    trace = next(desk.folder.glob("out/runs/*/events.trace"))
    assert re.search("No event matches.* 605ms and round 6", desk("trace", "show", trace, "--round", "5..2").stderr)
    slices = json.loads(desk("trace", "export", trace, "--format", "perfetto", "--time", "150ms", "--payloads").stdout)
    assert [entry["dur"] for entry in slices["traceEvents"] if entry["name"] == "compute"] == [100_000]


def test_links_that_come_and_go_are_drawn_and_explain_their_drops(desk, browser):
    topology = {"type": "contacts", "contacts": [[0, 0.005, 0, 1], [0.02, 0.04, 0, 1]]}
    network = {"topology": topology, "link": {"bandwidth": "10kbit/s"}}
    algorithm = {"type": "dsgd", "step": 0.1, "period": "25ms"}
    browser.open(export(desk, network=network, algorithm=algorithm, stop={"rounds": 3})[0])
    click_on(browser, 20, 0)
    assert "A link comes up" in browser.texts("#event")[0]
    assert "Its link went down at 5ms" in browser("trace.texts")
