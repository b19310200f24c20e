"""Encodings, archives and layouts that must give the clean file's result, or be refused by their cause."""

import io
import tarfile
import zipfile

import numpy as np
import pytest

TABLE = "größe,forêt,label\n" + "".join(
    f"{k % 5 / 4},{('chêne', 'hêtre', 'érable')[k % 3]},{k % 2}\n" for k in range(24)
)
KEYS = {"type": "csv", "path": "t.csv", "features": ["größe", "forêt"], "categorical": ["forêt"]}
AVERAGING = {
    "problem": {"type": "average", "dimension": 1},
    "algorithm": {"type": "consensus", "on_missing": "keep_own"},
    "stop": {"rounds": 1},
}


def learn(desk, data, **keys):
    return desk.runs(desk.scenario(problem={"type": "softmax", "data": data} | keys))[0]


def refusal(desk, **changes):
    return desk("run", desk.scenario(**changes), status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_table_is_the_same_in_any_encoding(desk, encoding):
    (desk / "t.csv").write_text(TABLE)
    expected = learn(desk, KEYS)["fingerprint"]
    (desk / "t.csv").write_text(TABLE, encoding=encoding, newline="\r\n")
    assert learn(desk, KEYS)["fingerprint"] == expected


def write_tar(path, members):
    with tarfile.open(path, "w:" + path.suffix[1:].replace("tar", "")) as archive:
        folder = tarfile.TarInfo("data")
        folder.type = tarfile.DIRTYPE
        archive.addfile(folder)
        for name in members:
            member = tarfile.TarInfo("data/" + name)
            member.size = len(TABLE.encode())
            archive.addfile(member, io.BytesIO(TABLE.encode()))


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name in members:
            archive.writestr(name, TABLE)


@pytest.mark.parametrize(
    ("name", "write"), [("t.tar.gz", write_tar), ("t.tar.xz", write_tar), ("t.tar", write_tar), ("t.zip", write_zip)]
)
def test_an_archive_is_read_if_it_holds_one_file(desk, name, write):
    (desk / "t.csv").write_text(TABLE)
    write(desk / name, ["données.csv"])
    assert learn(desk, KEYS | {"path": name})["fingerprint"] == learn(desk, KEYS)["fingerprint"]
    write(desk / name, ["données-a.csv", "données-b.csv"])
    assert "an archive of 2 files" in refusal(desk, problem={"type": "softmax", "data": KEYS | {"path": name}})


def test_the_nodes_of_a_nested_graph_count_and_its_group_does_not(desk):
    (desk / "g.graphml").write_text("""<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
      <graph edgedefault="undirected">
        <node id="a"/>
        <node id="group"><graph edgedefault="undirected">
          <node id="group::b"/><node id="group::c"/><edge source="group::b" target="group::c"/>
        </graph></node>
        <edge source="a" target="group::b"/>
      </graph></graphml>""")
    analysis = desk.runs(desk.scenario(network={"topology": {"type": "file", "path": "g.graphml"}}))[0]["analysis"]
    assert (analysis["nodes"], analysis["edges"]) == (3, 2)


def test_contacts_are_not_taken_for_edges_between_times_and_nodes(desk):
    contacts = "20 1 2\n40 2 3\n40 1 2\n60 3 4\n"
    (desk / "g.txt").write_text(contacts)
    network = {"topology": {"type": "file", "path": "g.txt"}}
    assert "time source target" in refusal(desk, network=network)
    (desk / "g.txt").write_text("time source target\n" + contacts)
    analysis = desk.runs("s.json")[0]["analysis"]
    assert (analysis["nodes"], analysis["edges"]) == (4, 3)


def test_a_number_that_may_be_a_name_or_a_position_needs_a_key(desk):
    (desk / "g.txt").write_text("1 2\n2 3\n")
    (desk / "churn.csv").write_text("node,leaves\n1,0\n")

    def network(**keys):
        churn = {"type": "file", "path": "churn.csv"} | keys
        return {"topology": {"type": "file", "path": "g.txt"}, "node": {"churn": churn}}

    assert '"node_numbers"' in refusal(desk, network=network(), **AVERAGING)
    # Without an end of the path two messages arrive, and without its middle none.
    for meaning, delivered in (("names", 2), ("positions", 0)):
        (run,) = desk.runs(desk.scenario(network=network(node_numbers=meaning), **AVERAGING))
        assert run["metrics"]["delivered"] == delivered


def test_a_churn_table_must_say_whether_its_rows_are_absences(desk):
    network = {"topology": {"type": "ring", "nodes": 4}, "node": {"churn": {"type": "file", "path": "churn.csv"}}}

    def fingerprint(text):
        (desk / "churn.csv").write_text(text)
        return desk.runs(desk.scenario(network=network))[0]["fingerprint"]

    absences = fingerprint("1,0,0.004\n1,0.01,0.02\n")
    assert fingerprint("Returns;Node;Leaves\n0,004;1;0\n0,02;1;0,01\n") == absences
    assert fingerprint("node,joins,leaves\n1,0.004,0.01\n1,0.02,\n") == absences
    (desk / "churn.csv").write_text("node,start,end\n1,0,1\n")
    assert "does not say when a node is away" in refusal(desk, network=network)
    network["node"]["churn"]["rows"] = "sessions"
    assert fingerprint("node,start,end\n1,0.004,0.01\n1,0.02,\n") == absences


def test_test_images_on_another_scale_are_refused(desk):
    images = np.random.default_rng(1).integers(0, 256, size=(20, 4, 4), dtype=np.uint8)
    labels = np.arange(20) % 2
    np.savez(desk / "train.npz", x=images, y=labels)
    train, test = ({"type": "npz", "path": name} for name in ("train.npz", "test.npz"))
    np.savez(desk / "test.npz", x=images / 255, y=labels)
    scaled = learn(desk, train, test_data=test)["metrics"]["accuracy"]
    assert scaled == learn(desk, train, test_data=train)["metrics"]["accuracy"]
    np.savez(desk / "test.npz", x=images.astype(float), y=labels)
    assert "another scale" in refusal(desk, problem={"type": "softmax", "data": train, "test_data": test})


def test_a_row_below_the_header_does_not_take_its_place(desk):
    header, first, *rest = TABLE.splitlines(keepends=True)
    (desk / "t.csv").write_text(TABLE)
    expected = learn(desk, KEYS)["fingerprint"]
    (desk / "t.csv").write_text("".join([header, "m,,\n", first, *rest]))
    assert learn(desk, KEYS)["fingerprint"] == expected
    (desk / "t.csv").write_text("".join([header, "about 1,chêne,yes\n", first, *rest]))
    assert "line 2: column 0" in refusal(desk, problem={"type": "softmax", "data": KEYS})


@pytest.mark.parametrize("rows", [12, 1000])
@pytest.mark.parametrize(
    ("labels", "encoding"),
    [
        (("blå", "rød"), "cp1252"),
        (("où", "très"), "cp1252"),
        (("niña", "niño"), "cp1252"),
        (("København", "Århus"), "cp1252"),
    ],
)
def test_a_few_accents_among_many_numbers_are_read_as_written(desk, labels, encoding, rows):
    text = "a,b,label\n" + "".join(f"{k * 0.137 % 1:.3f},{k % 7 / 9:.3f},{labels[k % 2]}\n" for k in range(rows))
    (desk / "t.csv").write_text(text, encoding=encoding)
    notes = learn(desk, {"type": "csv", "path": "t.csv"})["analysis"]["notes"]
    assert f"{rows} rows, 2 features, 2 classes ({labels[0]}, {labels[1]})" in notes[0]


def test_the_training_arrays_are_not_taken_for_test_data(desk):
    np.savez(desk / "all.npz", X=np.ones((8, 2)), y=np.arange(8) % 2, X_val=np.ones((2, 2)), y_val=np.arange(2))
    data = {"type": "npz", "path": "all.npz"}
    assert "X_val" in refusal(desk, problem={"type": "softmax", "data": data, "test_data": data})
    held_out = data | {"features": "X_val", "labels": "y_val"}
    assert learn(desk, data, test_data=held_out)["analysis"]["test_rows"] == 2
