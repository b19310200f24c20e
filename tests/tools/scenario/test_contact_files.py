"""Files of contacts and positions, in the layouts in which they are published. All rows are made up."""

import gzip
import json
import re

import pytest

# Each pair meets for 40 s, from the given time on.
MEETINGS = [(0, 0, 1), (20, 2, 3), (60, 1, 2), (120, 3, 4), (140, 0, 2), (200, 2, 3), (260, 4, 1), (300, 3, 4)]
INSTANTS = [(start + step, a, b) for start, a, b in MEETINGS for step in (0, 20)]
EPOCH = 1_385_982_020
NAMES = ["Ada", "Bo", "Cy", "Di", "Ed"]


def lines(pattern, rows, head=""):
    return head + "".join(pattern(*row) + "\n" for row in rows)


LAYOUTS = {
    "spans": (lines(lambda t, a, b: f"{t} {t + 40} {a} {b}", MEETINGS), {}),
    "unsorted and overlapping": (
        lines(lambda t, a, b: f"{t + 10},{t + 40},{b},{a}\n{t},{t + 30},{a},{b}", MEETINGS[::-1]),
        {},
    ),
    "named": (lines(lambda t, a, b: f"{NAMES[a]};{NAMES[b]};{t};40", MEETINGS, "Log\n\nFrom;To;Start;Duration\n"), {}),
    "milliseconds": (lines(lambda t, a, b: f"{1000 * t},{a},{b}", INSTANTS, "time_ms,i,j\n"), {"hold": "20s"}),
    "a unit for each column": (lines(lambda t, a, b: f"{t},40000,{a},{b}", MEETINGS, "start,duration_ms,a,b\n"), {}),
    "dates with offsets": (
        lines(
            lambda t, a, b: (
                f"2024-02-29 10:{t // 60:02}:{t % 60:02}+00:00,"
                f"2024-02-29T08:{(t + 40) // 60 + 30:02}:{(t + 40) % 60:02}-0130,{a},{b}"
            ),
            MEETINGS,
            "first_seen,last_seen,node1,node2\n",
        ),
        {},
    ),
    "nodes before spans": (lines(lambda t, a, b: f"{a} {b} {t} {t + 40}", MEETINGS), {}),
    "fractions": (lines(lambda t, a, b: f"{EPOCH + t}.123456789 {EPOCH + t + 40}.123456789 {a} {b}", MEETINGS), {}),
    "dates": (
        lines(lambda t, a, b: f"2024-02-29 10:{t // 60:02}:{t % 60:02},{a},{b}", INSTANTS, "time,a,b\n"),
        {"hold": "20s"},
    ),
    "sociopatterns": (lines(lambda t, a, b: f"{EPOCH + t}\t{1100 + a}\t{1100 + b}\tMP*1\tPC", INSTANTS), {}),
    "with an index": (lines(lambda t, a, b: f"{t},{t},22,{a},{b}", INSTANTS, ",contact_time,day,id1,id2\n"), {}),
    "empty scans": (
        lines(lambda t, a, b: f"{t},{a},{b},-80\n{t},{a},-1,0", INSTANTS, "# timestamp,user_a,user_b,rssi\n"),
        {},
    ),
    "snap": (lines(lambda t, a, b: f"{a + 1} {b + 1} {EPOCH + t}", INSTANTS), {"hold": "20s"}),
    "snap with ratings": (lines(lambda t, a, b: f"{a},{b},-3,{EPOCH + t}", INSTANTS), {"hold": "20s"}),
    "haggle": (lines(lambda t, a, b: f"{a}\t{b}\t{t + 121}\t{t + 161}\t1\t0", MEETINGS), {}),
    "by columns": (
        lines(lambda t, a, b: f"{a} {t} x {b}", INSTANTS),
        {"columns": ["a", "time", "", "b"], "hold": "20s"},
    ),
    "ion": (
        lines(
            lambda t, a, b: (
                f"a contact +{t} +{t + 40} {a + 1} {b + 1} 1000\na  contact +{t} +{t + 40} {b + 1} {a + 1} 9"
            ),
            MEETINGS,
            "## begin ionadmin\n1 1 ''\na contact +0 +9999 1 1 100000\na range +0 +9999 1 2 1\n",
        ),
        {},
    ),
    "ion with reference times": (
        lines(lambda t, a, b: f"@ 2024/01/01-00:00:00\n@ +{t}\na contact +0 +40 {a} {b} 1000 0.9", MEETINGS),
        {"directed": False},
    ),
    "one": (
        lines(lambda t, a, b: f"{t}.0 CONN p{a} c{b} up\n{t} C M1 0 1 100\n{t + 40} CONN {b} {a} DOWN", MEETINGS),
        {},
    ),
}


def flooding(desk, topology):
    network = {"topology": topology, "link": {"bandwidth": "100bit/s"}}
    (desk / "s.json").write_text(json.dumps({"network": network, "algorithm": {"type": "flooding", "bits": 3000}}))
    return "s.json"


def run_of(desk, topology):
    return json.loads(desk("run", flooding(desk, topology), "--json", "--force").stdout)["runs"][0]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_published_layout_gives_the_run_of_its_rows(desk, layout):
    text, keys = LAYOUTS[layout]
    (desk / "c.txt.gz").write_bytes(gzip.compress(text.encode()))
    expected = run_of(desk, {"type": "contacts", "contacts": [[t, t + 40, a, b] for t, a, b in MEETINGS]})
    assert expected["metrics"]["seconds"] == 290
    assert run_of(desk, {"type": "contacts", "path": "c.txt.gz"} | keys)["fingerprint"] == expected["fingerprint"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,a,b\n0,5,0,1\n\n9,7,1,2\n", "c.txt: line 4: the contact ends before it starts"),
        ("0 5 0 1\n9 7 1 2\n", "c.txt: line 2: the contact ends before it starts"),
        ("# plan\na contact +9 +7 1 2 100\n", "c.txt: line 2: the contact ends before it starts"),
        ("9 CONN 1 2 up\n7 CONN 1 2 down\n", "c.txt: line 2: the contact ends before it starts"),
        ("a contact +0 2009/01/01-00:00:00 5 7 100\n", "line 1: dates and relative times are mixed"),
        ("1 2 1082040961\n2 3 1082155839\n", '"hold"'),
        ("0 1 2\n1 2 0\n2 0 1\n0 2 1\n", "unclear which columns"),
        ("start,end,a,b\n0,5,0,1\nsoon,7,1,2\n8,9,1,2\n", 'line 3: expected a time in column 0 (from 0), found "soon"'),
        ("time,a,b\n1700000000000,0,1\n", 'set "unit"'),
        ("start,closed,source,target\n0,100,1,2\n20,200,2,3\n", "a start but no end"),
        ("time,a,b,state\n0,1,2,up\n20,1,2,down\n", "the rows are changes of links"),
        ("time,a,b\n0,1,2\n300,1,2\n600,2,3\n", '"hold"'),
        ("start,duration (ticks),a,b\n0,5,1,2\n", '"ticks", which is no known unit'),
        ("", "no contact"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(desk, text, message):
    (desk / "c.txt").write_text(text)
    assert message in desk("run", flooding(desk, {"type": "contacts", "path": "c.txt"}), status=2).stderr


def test_an_ion_contact_goes_one_way(desk):
    (desk / "c.txt").write_text("a contact +0 +60 2 1 100\n")
    assert run_of(desk, {"type": "contacts", "path": "c.txt"})["metrics"]["informed"] == 0.5


POSITIONS = [(0, 0, 0, 0), (1, 0, 100, 0), (1, 10, 0, 0.5), (2, 0, 0, 500), (2, 100, 0, 0)]


@pytest.mark.parametrize(
    "text",
    [
        lines(lambda *row: " ".join(map(str, row)), POSITIONS[::-1]),
        lines(lambda n, t, x, y: f"{EPOCH + t},car{5 * n},{y},{x},3", POSITIONS, "Time,ID,Y,X,speed\n"),
        lines(lambda n, t, x, y: f"{t}, {n + 1} ,{x},{y},0", POSITIONS, "#Time(s), Device ID, X,Y,Z\n"),
        lines(
            lambda n, t, x, y: f"{t};{n};{x};{y}", POSITIONS, "timestep_time;vehicle_id;vehicle_x;vehicle_y\n0.00;;;\n"
        ),
        lines(lambda n, t, x, y: f"{n},{1000 * t},{x / 1000},{100 * y}", POSITIONS, "id,time_ms,x (km),y [cm]\n"),
        lines(lambda n, t, x, y: f"{t} {n} {x} {y}", POSITIONS, "0 100 0 100 0 500\n"),
    ],
)
def test_a_table_of_positions_gives_the_run_of_its_rows(desk, text):
    (desk / "p.txt").write_text(text)
    listed, read = (
        run_of(desk, {"type": "moving", "range": 10, "motion": {"type": "waypoints"} | source})
        for source in ({"rows": POSITIONS}, {"path": "p.txt"})
    )
    assert listed["metrics"]["informed"] == 1
    assert read["fingerprint"] == listed["fingerprint"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("".join(f"{t} {n} {100 * n} {t}\n" for t in range(30) for n in range(3)), "the first column may be the time"),
        ("1,2008-02-02 15:36:08,116.51172,39.92123\n2,2008-02-02 15:36:08,116.1,39.5\n", "may be in degrees"),
        ("id,time,x,y\n0,0,0,0\n1,0,1,0\n1,0,1.1,0\n", "line 4: node 1 is in another place at the same time"),
        ("id,time,x (px),y (px)\n0,0,0,0\n", 'a position in "px"'),
    ],
)
def test_an_unclear_table_of_positions_is_refused(desk, text, message):
    (desk / "p.txt").write_text(text)
    topology = {"type": "moving", "range": 10, "motion": {"type": "waypoints", "path": "p.txt"}}
    assert message in desk("run", flooding(desk, topology), status=2).stderr


@pytest.mark.parametrize(
    ("text", "topology"),
    [
        ("start,end,a,b\n0,9,ann,bob\n5,20,Ann,bob\n", {"type": "contacts", "path": "f.csv"}),
        ("source,target\nann,bob\nAnn,bob\n", {"type": "file", "path": "f.csv"}),
        (
            "id,time,x,y\nann,0,0,0\nAnn,0,1,0\n",
            {"type": "moving", "range": 10, "motion": {"type": "waypoints", "path": "f.csv"}},
        ),
    ],
)
def test_names_that_differ_only_in_case_are_pointed_out(desk, text, topology):
    (desk / "f.csv").write_text(text)
    done = desk("run", flooding(desk, topology))
    assert 'nn" differ in letter case alone, and are two nodes' in done.stdout + done.stderr


def test_degrees_become_metres(desk):
    # At 60° north, a degree of longitude is 55.6 km.
    (desk / "p.csv").write_text("id,time,lat,lon\na,0,60,10\nb,0,60,10.01\nb,556,60,10\n")
    run = run_of(desk, {"type": "moving", "range": 100, "motion": {"type": "waypoints", "path": "p.csv"}})
    assert run["analysis"]["seconds_to_reach_all"] == pytest.approx(456, abs=0.1)


def test_the_report_draws_the_contacts_or_the_paths(desk):
    contacts = {"type": "contacts", "contacts": [[0, 40, 0, 1], [60, 100, 1, 2]]}
    moving = {"type": "moving", "range": 10, "motion": {"type": "waypoints", "rows": POSITIONS}}
    desk("run", flooding(desk, contacts), "--out", "a")
    desk("run", flooding(desk, moving), "--out", "b")
    assert (desk / "a/plots/contacts-1.csv").read_text() == "node,start,end\n0,0,40\n1,0,40\n1,60,100\n2,60,100\n"
    assert "1,10,0,0.5\n" in (desk / "b/plots/paths-1.csv").read_text()
    assert re.search(r"<h2>Motion and contacts</h2>.*Mean degree", (desk / "b/report.html").read_text(), re.DOTALL)
