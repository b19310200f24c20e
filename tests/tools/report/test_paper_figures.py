import re
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import text_of

SVG = "{http://www.w3.org/2000/svg}"


def labels_of(file):
    return [text.text for text in ElementTree.parse(file).iter(SVG + "text")]


def colours_of(file):
    """Of the legend's lines."""
    lines = ElementTree.parse(file).getroot().findall(SVG + "polyline")
    return [line.get("stroke") for line in lines if line.get("stroke-width") == "1.8"]


def test_keys_set_labels_limits_names_panels_and_columns(desk):
    plot = {
        "y": "error",
        "log": "y",
        "x_label": "Round t",
        "y_label": "‖x − x*‖²",
        "x_limits": [0, 10],
        "y_limits": [0.4, 3],
    }
    plot |= {"legend": {"b": "Method β", "algorithm.step": "η"}, "panels": "algorithm.step"}
    desk.scenario(
        variants={"a": {}, "b": {"algorithm.type": "extra"}},
        sweep={"algorithm.step": [0.1, 0.2]},
        plots=[plot, {"y": "loss", "x": "algorithm.step", "variants": ["b"]}],
        table={"columns": ["squared_norm", "bits"], "headings": {"bits": "Traffic"}},
    )
    console = desk("run", "s.json", "--out", "out").stdout
    assert console.split()[:3] == ["ok", "squared_norm", "Traffic"] and "23.04 kbit" in console
    plots = desk / "out/plots"
    labels = labels_of(plots / "1-error-rounds-2.svg")
    assert labels[0].endswith("η = 0.2") and {"Round t", "‖x − x*‖²", "Method β", "0.5", "10"} <= set(labels)
    assert "20" not in labels
    assert colours_of(plots / "2-loss-algorithm-step.svg") == colours_of(plots / "1-error-rounds-1.svg")[1:]

    pdf = plots / "1-error-rounds-2.pdf"
    assert "Method β" in text_of(pdf)
    assert re.search(r"Page size: +245 x", subprocess.check_output(["pdfinfo", pdf], text=True))
    assert subprocess.check_output(["pdffonts", pdf], text=True).splitlines()[2].split()[-5] == "yes"


@pytest.mark.parametrize(
    ("plot", "complaint"),
    [
        ({"y_limits": [3, 1]}, "plots[0].y_limits: expected [minimum, maximum]"),
        ({"y_limits": [0, 1], "log": "y"}, "a logarithmic axis cannot show 0"),
        ({"panels": "algorithm.step"}, "this key is not swept"),
        ({"legend": {"dsdg": "D"}}, 'Did you mean "dsgd"'),
    ],
)
def test_a_wrong_key_is_refused(desk, plot, complaint):
    assert complaint in desk("run", desk.scenario(variants={"dsgd": {}}, plots=[{"y": "loss"} | plot]), status=2).stderr


def test_swept_quantities_carry_their_units(desk):
    sweep = {"network.link.latency": ["1ms", "9ms"], "network.link.bandwidth": ["1Mbit/s", "1Gbit/s"]}
    plots = [{"y": "seconds", "x": key, "log": "x"} for key in sweep]
    desk("run", desk.scenario(sweep=sweep, plots=plots), "--out", "out")
    assert "5 ms" in labels_of(next(desk.folder.glob("out/plots/1-*.svg")))
    assert "10 Mbit/s" in labels_of(next(desk.folder.glob("out/plots/2-*.svg")))


def test_a_rate_and_its_bound_look_different(desk):
    desk("run", desk.root / "tests/cases/caching-example-2-2.json", "--set", "problem.file_size=3kB", "--out", "out")
    lines = ElementTree.parse(desk / "out/plots/1-rate-variant.svg").getroot().findall(SVG + "polyline")
    assert len({line.get("stroke-dasharray") for line in lines}) == 3


@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_the_latex_compiles_and_fits_the_page(desk, columns):
    variants = {
        f"α = {at}, x̄ D² & Ünï 中 [50%] with a name that goes on and on": {"algorithm.step": at / 50}
        for at in range(13)
    }
    variants |= {"W" * 90: {"algorithm.step": 0.3}}
    variants |= {"wild": {"algorithm.step": 1e9}, "growing": {"algorithm.step": 12}}
    plots = [{"y": "error", "log": "y", "target": 3}, {"y": "loss", "x": "bits"}, {"y": "loss", "x": "variant"}]
    tune = {
        "minimize": "rounds",
        "grid": {"algorithm.deadline": ["1s", "2s", "3s"]},
        "set": {"stop.rounds": 1, "algorithm.step": 0},
    }
    desk(
        "run",
        desk.scenario(precision="float64", variants=variants, repeats=3, plots=plots, tune=tune, stop={"rounds": 45}),
        "--out",
        "out",
        status=1,
    )
    files = sorted(file.name for file in (desk / "out/plots").glob("*.tex"))
    assert len(files) == 8
    picture = r"\noindent\includegraphics[width=\linewidth]{out/plots/1-error-rounds.pdf}"
    desk.typeset([f"out/plots/{file}" for file in files], columns, picture)

    by_variant = (desk / "out/plots/3-loss-variant.tex").read_text()
    assert by_variant.count("only marks") == 14 + 1  # two variants fail, and the legend has one marker
    for name in ("1-error-rounds.tex", "3-loss-variant.tex"):
        assert float(re.search(r"ymax=([^,]*)", (desk / "out/plots" / name).read_text())[1]) < 100
