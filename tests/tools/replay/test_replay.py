import json
import re
import shutil
from xml.etree import ElementTree

import pytest

CACHING = {
    "network": {"channel": {"type": "erasure_broadcast", "erasure": [0.2, 0.4]}},
    "problem": {"type": "caching", "files": 2, "file_size": "60B", "placement": {"type": "central", "cache": 0.5}},
    "algorithm": "coded_delivery",
    "stop": {},
}
LATE_DROP = 'network.faults=[{"type": "drop", "links": [[2, 3]], "one_way": true, "rounds": [2500]}]'


def events(desk, trace, *options):
    return [json.loads(line) for line in desk("trace", "export", trace, *options).stdout.splitlines()]


def test_filters_and_causes(desk):
    trace = desk.trace()
    whole = events(desk, trace)
    assert [event["event"] for event in whole] == list(range(1, 4 * (30 * 4 + 1) + 1))
    chosen = events(desk, trace, "--node", 2, "--kind", "erasure,compute", "--round", "3..20", "--time", "..40ms")
    assert chosen == [
        e
        for e in whole
        if 2 in (e["node"], e["peer"])
        and e["kind"] in ("erasure", "compute")
        and 3 <= e["round"] <= 20
        and e["time_ns"] <= 4e7
    ]
    chain = [int(number) for number in re.findall(r"^ *#(\d+)", desk("trace", "show", trace, "--why", 60).stdout, re.M)]
    assert chain[0] == 60 and [whole[number - 1]["parent"] for number in chain] == [*chain[1:], 0]


def test_payloads_are_the_same_recorded_or_recovered(desk):
    recorded = events(desk, desk.trace("kept", "problem.start=7", "record.trace=payloads"), "--payloads")
    assert recorded == events(desk, desk.trace("plain", "problem.start=7"), "--payloads")
    assert next(event for event in recorded if "payload" in event)["payload"] == [
        {"type": "float32", "values": [7, 7, 7]}
    ]


def test_perfetto_has_a_track_for_each_node_and_an_arrow_for_each_message(desk):
    records = json.loads(desk("trace", "export", desk.trace(), "--format", "perfetto").stdout)["traceEvents"]
    starts, ends = ({record["id"]: record["ts"] for record in records if record["ph"] == phase} for phase in "sf")
    assert len(starts) == 240 and {ends[arrow] - starts[arrow] for arrow in starts} == {2000}
    assert sum(record["name"] == "thread_name" for record in records) == 4


def test_diff_names_the_event_the_field_and_the_change(desk):
    first = desk.trace("a", stop={"rounds": 3000})
    assert "match" in desk("trace", "diff", first, desk.trace("same", stop={"rounds": 3000})).stdout
    dropped = desk.trace("b", LATE_DROP, stop={"rounds": 3000})
    text = desk("trace", "diff", first, dropped, status=1).stdout
    assert f"event {events(desk, dropped, '--kind', 'drop')[0]['event']}, in kind" in text and "network.faults" in text
    other_step = desk.trace("c", "algorithm.step=0.2", stop={"rounds": 3000})
    assert "algorithm.step: 0.1 in a, 0.2 in b" in desk("trace", "diff", first, other_step, status=1).stdout
    desk("trace", "diff", first, other_step, "--timing")


def test_a_cut_off_trace_opens_and_says_what_is_missing(desk):
    trace = desk.trace(stop={"rounds": 3000})
    trace.write_bytes(trace.read_bytes()[: trace.stat().st_size // 2])
    desk("replay", trace, "--event", 100)
    assert "cut off" in desk("trace", "diff", trace, trace, status=1).stdout
    done = desk("replay", trace, status=1)
    assert "cut off" in done.stderr and "Replayed 16384 of 16384" in done.stdout and "all match" not in done.stdout
    assert "not a" in desk("trace", "show", "s.json", status=2).stderr


def test_a_trace_replays_from_any_folder_and_names_changed_data(desk):
    (desk / "rows.csv").write_text("0.1,2\n0.2,3\n0.3,5\n0.4,4\n")
    (desk / "far").mkdir()
    shutil.copy(
        desk.trace(problem={"type": "least_squares", "data": {"type": "csv", "path": "rows.csv"}}), desk / "far/t.trace"
    )
    desk("replay", "far/t.trace")
    (desk / "rows.csv").rename(desk / "far/rows.csv")
    desk("replay", "far/t.trace")
    (desk / "far/rows.csv").write_text("0.1,2\n0.2,3\n0.3,5\n0.4,5\n")
    assert "rows.csv has changed" in desk("replay", "far/t.trace", status=2).stderr
    (desk / "far/rows.csv").unlink()
    assert "rows.csv" in desk("replay", "far/t.trace", status=2).stderr


def test_replay_stops_and_prints_state(desk):
    alone = desk.trace(
        network={"topology": {"type": "ring", "nodes": 1}}, problem={"type": "quadratic", "centers": [[10]]}
    )
    assert "x = [1.9]" in desk("replay", alone, "--until", "2.5ms").stdout
    assert "not finite at index" in desk("replay", desk.trace("wild", "algorithm.step=1e9", status=1), status=1).stdout
    assert "symbols = [30]" in desk("replay", desk.trace("cache", **CACHING), "--event", 20, "--node", 1).stdout


def test_the_debugger_steps_both_ways_and_breaks(desk):
    trace = desk.trace()
    loss = events(desk, trace, "--kind", "erasure", "--round", "5..")[0]
    script = f"break kind erasure round {loss['round']}\ncontinue\nprint 0 x\nstep 40\nprint 0 x\nback 40\nprint 0 x\n"
    script += "delete\nbreak messages > 200\ncontinue\nmetrics\nwhy\npayload\n"
    text = desk("replay", trace, "--interactive", input=script).stdout
    states = re.findall(r"node 0 x = (.*)", text)
    assert f"#{loss['event']} " in text and states[0] == states[2] != states[1]
    assert "messages = 208" in text
    assert '"step"' in desk("replay", trace, "--interactive", input="stpe\n", status=2).stdout


def test_update_keeps_comments_and_a_failure_names_the_window_and_the_event(desk):
    text = (desk / desk.scenario(stop={"rounds": 3000})).read_text()[:-1]
    expect = '"expect": [\r\n    {"metric": "rounds", "between": [1, 9999]} // why ]\r\n  ] /* } */'
    text = f"// mine\r\n{text},\r\n  {expect}\r\n}}\r\n"
    (desk / "s.json").write_bytes(text.encode())
    desk("check", "s.json", "--update", "--trace")
    updated = (desk / "s.json").read_bytes().decode()
    assert re.sub(r'\r\n    \{"fingerprint.*\}', "", updated).replace("]}, // why", "]} // why") == text
    desk("check", "s.json", "--update")
    assert (desk / "s.json").read_bytes().decode() == updated
    desk("check", "s.json")

    failure = desk("check", "s.json", "--set", LATE_DROP, "--junit", "junit.xml", status=1).stdout
    first, last = map(int, re.search(r"events (\d+) to (\d+)", failure).groups())
    assert first <= int(re.search(r"first differ at event (\d+)", failure)[1]) <= last < first + 4096
    assert ElementTree.parse(desk / "junit.xml").getroot()[0].attrib["failures"] == "1"

    assert "timing and order are unchanged" in desk("check", "s.json", "--set", "algorithm.step=0.2", status=1).stdout
    (desk / "s.json").write_text(updated.replace('{"fingerprint"', '{"strictness": "timing", "fingerprint"'))
    desk("check", "s.json", "--set", "algorithm.step=0.2")


def test_update_adds_and_removes_entries_and_pins_the_allocation(desk):
    desk("check", "--update", desk.scenario(**CACHING, repeats=3))
    recorded = json.loads((desk / "s.json").read_text())
    assert len(recorded["expect"]) == 3
    recorded["expect"][0]["pins"]["allocation"][0][2] = 0
    (desk / "s.json").write_text(json.dumps(recorded | {"repeats": 1}))
    desk("check", "s.json", status=1)
    desk("check", "--update", "s.json")
    assert len(json.loads((desk / "s.json").read_text())["expect"]) == 1


def test_a_trace_of_version_1_opens_whole(desk):
    stored = desk.root / "tests/formats/1"
    trace = next(stored.glob("results/runs/*/events.trace"))
    assert desk("trace", "export", trace, "--payloads").stdout == (stored / "events.jsonl").read_text()
    desk("replay", trace)


@pytest.mark.parametrize("name", ["straggler", "unscaled", "budget", "lossy", "shares"])
def test_a_trace_of_behaviour_2_replays_under_the_defaults_of_its_version(desk, name):
    desk("replay", desk.root / f"tests/formats/behaviour-2/{name}.trace")


@pytest.mark.parametrize("stored", [True, "payloads"])
def test_diff_takes_a_tolerance(desk, stored):
    def trace(out, step, rounds=30):
        changes = {"algorithm": {"type": "dsgd", "step": step}, "stop": {"rounds": rounds}}
        return desk.trace(out, precision="float64", record={"trace": stored}, **changes)

    a, b = trace("a", 0.1), trace("b", 0.1 + 1e-9)
    desk("trace", "diff", a, b, status=1)
    matched = desk("trace", "diff", a, b, "--tolerance", "1e-7").stdout
    assert 1e-10 < float(matched.split()[-1].rstrip(".")) < 1e-7
    assert "Part 0 of the message has" in desk("trace", "diff", a, b, "--tolerance", "1e-11", status=1).stdout
    assert (
        "in time"
        in desk(
            "trace",
            "diff",
            a,
            desk.trace("c", "network.link.latency=3ms", precision="float64"),
            "--tolerance",
            "9",
            status=1,
        ).stdout
    )
    # In one round only the start is sent, so the steps differ in the final states alone.
    ends = desk("trace", "diff", trace("d", 0.1, 1), trace("e", 0.2, 1), "--tolerance", "1e-3", status=1).stdout
    assert "final states differ" in ends and "x of node 0 has" in ends
    assert "0 or more" in desk("trace", "diff", a, b, "--tolerance=-1", status=2).stderr
