"""The parts of a message's delay, against closed forms. A model of 250 float32 values is 8,000 bits."""

import json

import pytest

MS = 10**6
PARTS = ("queueing", "slot_wait", "transmission", "propagation", "resending")
MODEL = {"problem": {"type": "quadratic", "dimension": 250}, "stop": {"rounds": 1}}
FEDAVG = {"algorithm": {"type": "fedavg", "step": 0.1}}


def deliveries(desk, out="out", **changes):
    exported = desk("trace", "export", desk.trace(out, **MODEL | changes), "--delays", "--kind", "delivery").stdout
    return [json.loads(line) for line in exported.splitlines()]


def delays(desk, **changes):
    """By sender and receiver: the parts in milliseconds, and then the bottleneck."""
    return {
        (event["peer"], event["node"]): (*(event["delay_ns"][part] / MS for part in PARTS), event.get("bottleneck"))
        for event in deliveries(desk, **changes)
    }


def test_links_and_shared_queues(desk):
    link = {"latency": "3ms", "bandwidth": "8Mbit/s"}
    slow = [{"nodes": [2], "node": {"uplink": "1Mbit/s", "downlink": "2Mbit/s"}}]
    found = delays(
        desk, **FEDAVG, network={"topology": {"type": "server", "clients": 2}, "link": link, "overrides": slow}
    )
    assert found[2, 0] == (0, 0, 8, 3, 0, "uplink of node 2")
    assert found[2, 1] == (8, 0, 8, 3, 0, "uplink of node 2")
    assert found[0, 2] == (0, 0, 4, 3, 0, "downlink of node 2")
    assert delays(desk, out="plain", network={"topology": {"type": "ring", "nodes": 3}, "link": link})[0, 1] == (
        0,
        0,
        1,
        3,
        0,
        "link 0 → 1",
    )


def test_resending_counts_from_the_first_attempt(desk):
    network = {"topology": {"type": "ring", "nodes": 4}, "link": {"latency": "3ms", "erasure": 0.6}}
    found = deliveries(
        desk, network=network, algorithm={"type": "dsgd", "step": 0.1, "on_missing": "retransmit"}, stop={"rounds": 5}
    )
    assert max(event["detail"] for event in found) >= 2
    for event in found:
        assert [event["delay_ns"][part] for part in PARTS] == [0, 0, 0, 3 * MS, 6 * MS * event["detail"]]


def test_a_routed_message_names_the_link_that_limited_it_longest(desk):
    # Clients 0 and 1 share the link from the hub to the server. Client 1's own link is slower than its share.
    (desk / "underlay.txt").write_text("source target Mbit/s ms\n0 3 100 1\n1 3 1 1\n3 2 5 2\n")
    columns = {"latency": {"attribute": "ms", "unit": "1ms"}, "bandwidth": {"attribute": "Mbit/s", "unit": "1Mbit/s"}}
    medium = {
        "type": "routed",
        "underlay": {"type": "file", "path": "underlay.txt"} | columns,
        "hosts": ["0", "1", "2"],
    }
    found = delays(desk, **FEDAVG, network={"topology": {"type": "server", "clients": 2}, "medium": medium})
    assert found[2, 0] == (0, 0, 2, 3, 0, "link 2 → 3")
    assert found[2, 1] == (0, 0, 8, 3, 0, "link 3 → 1")


def test_a_radio_waits_for_its_slot(desk):
    medium = {"type": "broadcast", "slot": "1ms", "level_bits": 4000, "ccdf": [1], "access": "tdma"}
    network = {"topology": {"type": "complete", "nodes": 3}, "medium": medium, "node": {"compute": "3ms"}}
    found = delays(desk, network=network)
    assert sorted(found[node, (node + 1) % 3][:5] for node in range(3)) == [(0, wait, 2, 0, 0) for wait in (2, 3, 4)]


def test_a_sum_over_the_air_waits_for_the_slowest_client(desk):
    medium = {"type": "over_the_air", "slot": "4us", "snr_db": 30}
    slow = {"node": {"compute": "1ms"}, "overrides": [{"nodes": [1], "node": {"compute": "6ms"}}]}
    found = delays(desk, **FEDAVG, network={"topology": {"type": "server", "clients": 2}, "medium": medium} | slow)
    assert (found[0, 2][:5], found[1, 2][:5]) == ((0, 5, 1, 0, 0), (0, 0, 1, 0, 0))


@pytest.mark.parametrize(("on_late", "mark"), [("drop", "late"), ("next", "late_but_kept")])
def test_late_messages_are_marked(desk, on_late, mark):
    slow = [{"links": [[0, 1]], "link": {"latency": "15ms"}}]
    network = {"topology": {"type": "ring", "nodes": 3}, "link": {"latency": "1ms"}, "overrides": slow}
    algorithm = {"type": "dsgd", "step": 0.1, "deadline": "10ms", "on_late": on_late}
    found = deliveries(desk, network=network, algorithm=algorithm, stop={"rounds": 6})
    late = [event for event in found if event.get("unused") == mark]
    assert late and late == [event for event in found if event["delay_ns"]["propagation"] == 15 * MS]
    trace = next(desk.folder.glob("out/runs/*/events.trace"))
    assert f"propagation 15ms; {mark}" in desk("trace", "show", trace, "--delays").stdout
