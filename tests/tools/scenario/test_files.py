"""Files are written by the programs that people use, and compared with the same data given plainly."""

import bz2
import functools
import io
import lzma
import zipfile

import networkx
import numpy as np
import pandas
import pytest
import scipy.io
import scipy.sparse

RNG = np.random.default_rng(1)
X = RNG.normal(size=(12, 3)).round(3)
Y = np.array([0, 1, 2] * 4)
FRAME = pandas.DataFrame(X, columns=["a", "b", "c"]).assign(y=Y)


def learn(desk, data, status=0, **problem):
    problem = {"type": "softmax", "data": data, "partition": "contiguous"} | problem
    desk.scenario(precision="float64", problem=problem, record={"states": True})
    return desk.runs("s.json")[0] if status == 0 else desk("run", "s.json", status=status).stderr


def model_of_arrays(desk, features=X, labels=Y):
    np.save(desk / "x.npy", features)
    np.save(desk / "y.npy", labels)
    return learn(desk, {"type": "npy", "features": "x.npy", "labels": "y.npy"})["metrics"]["model"]


def table(desk, text, status=0, **keys):
    (desk / "t.csv").write_text(text)
    return learn(desk, {"type": "csv", "path": "t.csv"} | keys, status)


def r_table(separator, corner):
    rows = [[f'"{at + 1}"', *map(str, row), str(label)] for at, (row, label) in enumerate(zip(X, Y, strict=True))]
    return "".join(separator.join(row) + "\n" for row in [[*corner, '"a"', '"b"', '"c"', '"y"'], *rows])


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (FRAME.to_csv(), {}),
        (FRAME.to_csv(sep="\t", index=False), {}),
        (FRAME.to_csv(sep=";", decimal=","), {}),
        (pandas.read_csv(io.StringIO(FRAME.to_csv())).to_csv(), {}),
        (pandas.DataFrame(X).assign(y=Y).to_csv(), {}),
        (pandas.DataFrame(np.c_[X, Y]).to_csv(index=False), {"header": True}),
        (FRAME.to_csv(header=False), {"ignore": [0]}),
        ("# " + FRAME.to_csv(index=False), {"header": True, "label": "y"}),
        (FRAME.to_csv(sep=":", index=False), {"separator": ":"}),
        (FRAME.assign(note=['5" "wide"', "", "#1\nof 2"] * 4).to_csv(), {"label": "y", "features": ["a", "b", "c"]}),
        (r_table(" ", []), {}),
        (r_table(",", ['""']), {}),
    ],
)
def test_what_pandas_and_r_write_is_the_same_data(desk, text, keys):
    run = table(desk, text, **keys)
    assert run["metrics"]["model"] == model_of_arrays(desk)
    assert run["analysis"]["notes"][0].startswith("Read t.csv: 12 rows, 3 features, 3 classes")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (pandas.DataFrame(np.c_[X, Y]).to_csv(index=False), '"header"'),
        (FRAME.set_axis(["id", 2019, 2020, "y"], axis=1).to_csv(index=False), '"header"'),
        (FRAME.to_csv(header=False), '"ignore"'),
        (FRAME[::-1].reset_index().to_csv(index=False), '"ignore"'),
        (FRAME.set_axis([0, 1, 2, 0], axis=1).to_csv(index=False), '"header"'),
        (FRAME.reset_index().to_csv(index=False), '"ignore"'),
        (FRAME.assign(a=[None, *X[1:, 0]]).to_csv(header=False, index=False), '"missing"'),
        (FRAME.assign(b=["x", "y"] * 6).to_csv(index=False), '"categorical"'),
        (FRAME.assign(y=["O", *Y[1:]]).to_csv(index=False), '"classes"'),
        (FRAME.to_csv(sep=":", index=False), '"separator"'),
    ],
)
def test_doubt_is_refused_with_the_key_that_settles_it(desk, text, key):
    message = table(desk, text, status=2)
    assert "t.csv" in message and key in message


def test_gaps_categories_and_scaling_follow_the_training_rows(desk):
    frame = FRAME.assign(a=[None, *X[1:, 0]], b=["red", "tan", "blue", "red"] * 3)
    wide = np.c_[frame.a.fillna(frame.a.mean()), pandas.get_dummies(frame.b), frame.c].astype(float)
    scaled = (wide - wide.mean(axis=0)) / wide.std(axis=0)
    keys = {"categorical": ["b"], "missing": "mean"}
    assert table(desk, frame.to_csv(), **keys)["metrics"]["model"] == pytest.approx(model_of_arrays(desk, wide))
    dropped = table(desk, frame.to_csv(), **keys | {"missing": "drop"})
    assert dropped["metrics"]["model"] == model_of_arrays(desk, wide[1:], Y[1:])
    assert "1 row with a missing value left out" in dropped["analysis"]["notes"][0]

    frame[:2].to_csv(desk / "test.csv")
    source = {"type": "csv", "path": "t.csv", "standardize": True} | keys
    desk.scenario(
        precision="float64",
        problem={
            "type": "softmax",
            "data": source,
            "test_data": source | {"path": "test.csv"},
            "partition": "contiguous",
        },
        record={"states": True, "metrics": ["test_loss"]},
    )
    metrics = desk.runs("s.json")[0]["metrics"]
    assert metrics["model"] == pytest.approx(model_of_arrays(desk, scaled))
    logits = np.c_[scaled[:2], [1, 1]] @ np.reshape(metrics["model"], (3, -1)).T
    assert metrics["test_loss"] == pytest.approx(np.mean(np.log(np.exp(logits).sum(axis=1)) - logits[[0, 1], Y[:2]]))


def test_declared_classes_fix_their_number_and_order(desk):
    words = FRAME.assign(y=np.array(["z", "NA", "b"])[Y]).to_csv()
    assert table(desk, words, classes=["z", "NA", "b"])["metrics"]["model"] == model_of_arrays(desk)
    assert table(desk, FRAME.to_csv(), classes=5)["analysis"]["dimension"] == 20
    assert "3 different labels" in table(desk, FRAME.to_csv(), status=2, classes=2)


def test_packed_libsvm_and_npz(desk):
    text = "".join(f"{y} 1:{a} 2:{b} 3:{c}\n" for (a, b, c), y in zip(X, Y, strict=True)).encode()
    (desk / "rows.bz2").write_bytes(bz2.compress(text[:50]) + bz2.compress(text[50:]))
    (desk / "rows.xz").write_bytes(lzma.compress(text))
    with zipfile.ZipFile(desk / "rows.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rows", text)
    np.savez(desk / "plain.npz", X, Y)
    np.savez_compressed(desk / "named.npz", inputs=X, y=Y)
    expected = pytest.approx(model_of_arrays(desk))
    sources = [{"type": "libsvm", "path": f"rows.{packing}"} for packing in ("bz2", "xz", "zip")]
    sources += [{"type": "npz", "path": "plain.npz"}, {"type": "npz", "path": "named.npz", "features": "inputs"}]
    assert "inputs, y" in learn(desk, {"type": "npz", "path": "named.npz"}, status=2)
    for source in sources:
        assert learn(desk, source)["metrics"]["model"] == expected
        file = desk / source["path"]
        file.write_bytes(file.read_bytes()[:-30])
        assert "cut off" in learn(desk, source, status=2)


def konect(graph, path):
    path.write_text("% sym posweighted\n" + "".join(f"{a + 1} {b + 1} {w}\n" for a, b, w in graph.edges.data("weight")))


def as_frame(graph, path):
    networkx.to_pandas_edgelist(graph, "u", "v").to_csv(path)


def as_matrix(graph, path, symmetry=None):
    scipy.io.mmwrite(path, scipy.sparse.coo_matrix(networkx.to_numpy_array(graph)), symmetry=symmetry)


def on_graph(desk, status=0, **topology):
    latency = {"attribute": "weight", "unit": "1ms"}
    network = {"topology": {"type": "file", "latency": latency} | topology}
    desk.scenario(network=network, stop={"rounds": 1})
    return desk.runs("s.json")[0] if status == 0 else desk("run", "s.json", status=status).stderr


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("g.txt", networkx.write_edgelist),
        ("g.txt.bz2", networkx.write_edgelist),
        ("g.graphml", networkx.write_graphml),
        ("g.gml", networkx.write_gml),
        ("out.g", konect),
        ("g.csv", as_frame),
        ("g.mtx", as_matrix),
        ("general.mtx", functools.partial(as_matrix, symmetry="general")),
    ],
)
def test_what_graph_tools_write_is_the_same_graph(desk, name, write):
    graph = networkx.petersen_graph()
    networkx.set_edge_attributes(graph, {edge: 1.5 + at for at, edge in enumerate(graph.edges)}, "weight")
    write(graph, desk / name)
    run = on_graph(desk, path=name)
    assert f"Read {name}: 10 nodes and 15 undirected edges." in run["analysis"]["notes"]
    assert run["analysis"]["spectral_gap"] == pytest.approx(0.5)  # W = (I + A)/4, and A's second eigenvalue is 1
    assert run["metrics"]["seconds"] == pytest.approx(0.0165)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("g.xml", "<network><node id='a'/></network>", "<network>"),
        ("g.csv", 'source,target,weight\na,b,1\nb,c,"1,200.5"\n', "1,200.5"),
        ("g.csv", "start,end\na,b\nb,c\nc,d\nd,a\n", '"header"'),
        ("g.txt", "4 4\n0 1\n1 2\n2 3\n3 0\n", '"header"'),
        ("g.txt", "New York Boston {}\n", "without spaces"),
        ("g.txt", "0 1 2\n1 2\n2\n", "adjacency list"),
        ("g.txt", "New York Boston\nBoston Denver\nDenver San Jose\n", "no spaces in names"),
        ("g.txt", "1 1 0\n1 1 1\n0 1 1\n", "square matrix"),
        ("g.txt", '"V1" "V2"\n"a" "b"\n"b" "c"\n"c" "a"\n', '"header"'),
        ("out.g", "% sym dynamic\n1 3 +1 13\n1 3 -1 14\n", "change over time"),
        ("g.net", "*Vertices 2\n1 a\n2 b\n*Edges\n1 2\n", "not an edge list"),
        ("g.csv", ",a,b,c\na,0,1,1\nb,1,0,1\nc,1,1,0\n", "square matrix"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n", "do not fit"),
    ],
)
def test_a_graph_in_doubt_is_refused_by_its_cause(desk, name, text, cause):
    (desk / name).write_text(text)
    assert cause in on_graph(desk, status=2, path=name)


@pytest.mark.parametrize("options", [{}, {"index": False}, {"header": False, "index": False}])
def test_a_latency_matrix_from_pandas(desk, options):
    pandas.DataFrame([[0, 10, 20], [10, 0, 30], [20, 30, 0]]).to_csv(desk / "m.csv", **options)
    network = {"topology": {"type": "ring", "nodes": 3}, "latency_matrix": {"path": "m.csv", "unit": "1ms"}}
    assert desk.runs(desk.scenario(network=network, stop={"rounds": 1}))[0]["metrics"]["seconds"] == 0.031


def test_a_latency_matrix_meets_the_graph_by_name(desk):
    (desk / "g.txt").write_text("b a\nb c\n")
    (desk / "m.csv").write_text(",a,b,c\na,0,1,100\nb,1,0,2\nc,100,2,0\n")
    network = {"topology": {"type": "file", "path": "g.txt"}, "latency_matrix": {"path": "m.csv", "unit": "1ms"}}
    assert desk.runs(desk.scenario(network=network, stop={"rounds": 1}))[0]["metrics"]["seconds"] == 0.003


def test_categories_match_by_value_and_a_new_one_is_named(desk):
    (desk / "t.csv").write_text("c,y\n" + "1.0,0\n2.0,1\n" * 4)
    (desk / "u.csv").write_text("c,y\n1,0\n2,1\n2,1\n7,0\n")
    source = {"type": "csv", "path": "t.csv", "categorical": ["c"]}
    run = learn(desk, source, test_data=source | {"path": "u.csv"})
    assert run["metrics"]["accuracy"] >= 0.75 and '"7" does not occur as a category' in run["analysis"]["notes"][1]


def test_the_gap_of_a_random_directed_graph_is_numpys(desk):
    random = np.random.default_rng(5)
    heard = (random.random((800, 800)) < 0.004) | np.eye(800, dtype=bool) | np.roll(np.eye(800, dtype=bool), 1, axis=0)
    edges = [[int(sender), int(receiver)] for receiver, sender in np.argwhere(heard) if sender != receiver]
    network = {"topology": {"type": "edges", "nodes": 800, "edges": edges, "directed": True}, "weights": "uniform"}
    gap = desk.runs(desk.scenario(network=network, stop={"rounds": 1}))[0]["analysis"]["spectral_gap"]
    moduli = np.sort(abs(np.linalg.eigvals(heard / heard.sum(axis=1, keepdims=True))))
    assert gap == pytest.approx(1 - moduli[-2], rel=1e-7)


def test_owners_and_table_rows_go_to_the_nodes_of_their_names(desk):
    (desk / "net.csv").write_text("Oslo,Bern\nOslo,Rome\n")
    (desk / "rows.csv").write_text("site,x,y\nBern,1,10\nOslo,1,20\nRome,1,30\n")
    (desk / "nodes.csv").write_text("node,compute\nBern,7ms\n")
    network = {"topology": {"type": "file", "path": "net.csv"}, "node_table": {"path": "nodes.csv"}}
    partition = {"type": "column", "column": "site"}
    problem = {
        "type": "least_squares",
        "data": {"type": "csv", "path": "rows.csv"},
        "bias": False,
        "partition": partition,
    }
    desk.scenario(network=network, problem=problem, stop={"rounds": 1}, record={"states": True})
    metrics = desk.runs("s.json")[0]["metrics"]
    # One step of 0.1 from zero, at Oslo, Bern and Rome.
    assert np.ravel(metrics["states"]) == pytest.approx([2, 1, 3]) and metrics["seconds"] == 0.007
    (desk / "rows.csv").write_text("site,x,y\nBern,1,10\nOslo,1,20\nRoma,1,30\n")
    assert '"Rome"' in desk("run", "s.json", status=2).stderr


def test_one_message_names_every_text_column_and_filled_rows_are_counted(desk):
    (desk / "t.csv").write_text("id,city,age,kind\np1,Basel,,0\np2,Bern,30,1\np3,Bern,40,\np4,Bern,50,0\n")
    data = {"type": "csv", "path": "t.csv", "label": "kind"}
    keys = {"network": {"topology": {"type": "ring", "nodes": 3}}, "problem": {"type": "softmax", "data": data}}
    refusal = desk("run", desk.scenario(**keys), status=2).stderr
    assert 'column 2 ("age") has no value' in refusal and 'column 0 ("id"), column 1 ("city")' in refusal
    data |= {"ignore": ["id"], "categorical": ["city"], "missing": "mean"}
    assert (
        "1 row without a label left out; missing values filled in for 1 row"
        in desk("run", desk.scenario(**keys)).stdout
    )
