"""What a reader saves from the page, and that the page's script draws what the program does."""

import csv
import re
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import text_of

SVG = "{http://www.w3.org/2000/svg}"
PLOT = "figure .plot > svg"
VARIANTS = {"α, one": {}, "=two": {"algorithm.step": 0.02}, "three": {"algorithm.type": "gradient_tracking"}}


def drawing_of(svg):
    """Its texts, and all the coordinates of its shapes and texts."""
    elements = list(ElementTree.fromstring(svg).iter())
    places = [
        each.get("points") or f"{each.get('x')},{each.get('y')}"
        for each in elements
        if each.tag[len(SVG) :] in ("polyline", "polygon", "text")
    ]
    numbers = [float(number) for number in re.split("[ ,]+", " ".join(places).strip())]
    return [each.text for each in elements if each.tag == SVG + "text"], numbers


def test_downloads_follow_the_axis_the_zoom_and_the_visible_curves(desk, browser):
    desk.summary(variants=VARIANTS, repeats=2, plots=[{"y": "error", "log": "y"}])
    browser.open(desk / "out/report.html")
    browser.click(".costs button", 1)
    browser.click(".legend button", 0)
    browser.click(".legend button", 1)
    browser.mouse(PLOT, ("Pressed", 200, 100), ("Moved", 300, 100), ("Released", 400, 102))
    low, high = browser("plots[0].view.x.range")
    pdf, svg, table, tex = (browser.download("figcaption a", number) for number in range(4))
    assert pdf.name == "1-error-bits-part.pdf"

    rows = list(csv.DictReader(table.open()))
    assert {row["series"] for row in rows} == {"α, one", "'=two"}
    assert sorted({float(row["bits"]) for row in rows}) == [768 * at for at in range(31) if low <= 768 * at <= high]
    last = [row for row in csv.DictReader((desk / "out/plots/1-error-rounds.csv").open()) if row["series"] == "'=two"]
    assert float(rows[-1]["error"]) == pytest.approx(float(last[int(rows[-1]["bits"]) // 768]["error"]), rel=1e-7)

    assert subprocess.run(["pdfinfo", pdf], capture_output=True).stderr == b""
    assert subprocess.check_output(["pdffonts", pdf], text=True).splitlines()[2].split()[-5] == "yes"
    for text in (text_of(pdf), " ".join(drawing_of(svg.read_text())[0]), text_of(desk.typeset([tex]))):
        assert "error against bits" in text and "10 kbit" in text and "=two" in text
        assert "three" not in text and "20 kbit" not in text
    assert "α, one" in text_of(pdf)

    for button, number in ((".legend button", 0), (".legend button", 1), (".costs button", 0)):
        browser.click(button, number)
    assert browser.download("figcaption a").read_bytes() == (desk / "out/plots/1-error-rounds.pdf").read_bytes()


def test_the_script_draws_what_the_program_draws(desk, browser):
    variants = VARIANTS | {"a name that is too long for a tick": {"algorithm.step": 50}}
    plots = [
        {"y": "error", "log": "xy", "target": 0.1},
        {"y": "gap", "x": "bits", "log": "y"},
        {"y": "bits", "x": "seconds"},
        {"y": ["loss", "analysis.spectral_gap"], "x": "variant"},
        {"y": "variance", "x": "network.link.latency", "log": "y"},
        {"y": "loss", "y_limits": [1e5, 1e7], "x_limits": [1e-6, 3e-6]},
    ]
    sweep = {"network.link.latency": ["1ms", "9ms"], "problem.dimension": [2, 3]}
    desk.summary(status=1, variants=variants, repeats=2, plots=plots, sweep=sweep, stop={"rounds": 150})
    browser.open(desk / "out/report.html")
    drawn = browser("plots.map((plot) => [plot.choice.file, svgOf(plot.view)])")
    assert len(drawn) == 6 + 2 * 7  # the heat maps are of the error, and of the rounds to its target
    for name, svg in drawn:
        texts, numbers = drawing_of((desk / f"out/plots/{name}.svg").read_text())
        assert drawing_of(svg)[0] == texts
        inside = [(a, b) for a, b in zip(numbers, drawing_of(svg)[1], strict=True) if 0 <= a <= 1000]
        assert max(abs(a - b) for a, b in inside) <= 0.11
