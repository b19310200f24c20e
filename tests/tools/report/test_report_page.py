import json
import re
import shutil
import subprocess

from conftest import text_of

LONG = "Decentralized SGD on a ring of four nodes with step {} and the usual Metropolis weights"
STEPS = [round(0.02 * at, 2) for at in range(1, 13)]
TWELVE = {LONG.format(step): {"algorithm.step": step} for step in STEPS}
PLOT = "figure .plot > svg"


def report(desk, status=0, **changes):
    desk("run", desk.scenario(**changes), "--out", "out", status=status)
    return desk / "out/report.html"


def test_curves_can_be_read_isolated_and_zoomed(desk, browser):
    # The error is (1 − step)^(2t).
    alone = {"network": {"topology": {"type": "ring", "nodes": 1}}, "problem": {"type": "quadratic", "centers": [[1]]}}
    browser.open(report(desk, **alone, variants=TWELVE, plots=[{"y": "error", "target": 0.5}]))
    assert browser.texts(".legend button") == list(TWELVE)
    assert "target" in browser.texts(f"{PLOT} text")

    browser.click(".legend button", 4)
    assert len(browser.all(".series")) == 1
    browser.mouse(PLOT, ("Moved", 200, 100))
    value, rounds = re.fullmatch(rf" {LONG.format(0.1)}: (.*) at rounds (\d+) ", browser.texts(".readout")[0]).groups()
    assert value == f"{0.9 ** (2 * int(rounds)):.4g}"
    browser.press(" ")
    assert len(browser.all(".series")) == 12

    before = browser.texts(f"{PLOT} text")
    browser.mouse(PLOT, ("Pressed", 150, 50), ("Moved", 200, 100), ("Released", 250, 200))
    assert "30" in before and "30" not in browser.texts(f"{PLOT} text")
    browser.click(".costs button", -1)
    assert browser.texts(f"{PLOT} text") == before


def test_x_switches_among_the_costs(desk, browser):
    private = desk.root / "scenarios/privacy/recommended.json"
    plots = 'plots=[{"y": "loss"}]'
    runs = desk.runs(private, "--set", "stop.rounds=20", "--set", "repeats=1", "--set", plots, "--out", "out")
    browser.open(desk / "out/report.html")
    assert browser.texts(".costs button")[:4] == ["rounds", "bits", "seconds", "epsilon"]
    browser.click(".costs button", 1)
    assert any(re.fullmatch(r"[\d.]+ [kMG]bit", text) for text in browser.texts(f"{PLOT} text"))
    browser.click(".legend button", 0)
    browser.click(".costs button", 3)
    browser.mouse(PLOT, ("Moved", browser.all(PLOT)[0].size["width"] - 5, 100))
    shown = float(re.search(r"at epsilon ([\d.]+)", browser.texts(".readout")[0])[1])
    assert runs[0]["metrics"]["epsilon"] <= shown < 1.0001 * runs[0]["metrics"]["epsilon"]


def test_the_page_alone_downloads_and_runs_again(desk, browser):
    (desk / "edges.txt").write_text("0 1\n1 2\n2 3\n")
    page = report(desk, network={"topology": {"type": "file", "path": "edges.txt"}}, description="</script> it's")
    (desk / "far").mkdir()
    shutil.copy(page, desk / "far")
    (desk / "edges.txt").unlink()
    browser.open(desk / "far/report.html")
    pdf = browser.download("figcaption a")
    assert pdf.read_bytes() == (desk / "out/plots" / pdf.name).read_bytes()
    assert desk("--version").stdout.split()[-1] in browser.texts("body")[0]

    words = browser.texts("pre")[0].split()
    again = subprocess.check_output([desk.program, *words[1:], "--json"], cwd=desk / "far")
    first = json.loads((desk / "out/summary.json").read_text())
    assert json.loads(again)["runs"][0]["fingerprint"] == first["runs"][0]["fingerprint"]
    (desk / "other.html").write_text("<html></html>")
    assert "contains no scenario" in desk("run", "other.html", status=2).stderr


def test_it_reads_on_a_phone_in_the_dark_and_on_paper(desk, browser):
    page = report(desk, variants=TWELVE, repeats=2, plots=[{"y": "loss"}, {"y": "loss", "x": "variant"}])
    browser.open(page, width=390, theme="dark")
    assert browser("document.documentElement.scrollWidth") <= 390
    assert browser("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 29)"
    labels = "document.querySelectorAll('figure:nth-child(2) .plot > svg > text')"
    boxes = browser(f"[...{labels}].map((text) => text.getBoundingClientRect())")
    assert len(boxes) > 14 and all(min(box["width"], box["height"]) >= 6 and box["height"] >= 11 for box in boxes)
    for at, a in enumerate(boxes):
        for b in boxes[:at]:
            assert min(a["right"], b["right"]) <= max(a["left"], b["left"]) or min(a["bottom"], b["bottom"]) <= max(
                a["top"], b["top"]
            )
    browser("document.querySelector('.scroll').scrollLeft = 500")
    assert browser("document.querySelector('.scroll td').getBoundingClientRect().left") >= 0

    browser.open(page, medium="")
    browser.print_to_a4(desk / "paper.pdf")
    last_cell = browser.texts(".scroll td:last-child")[0]
    assert last_cell in text_of(desk / "paper.pdf") and "hearsay run report.html" in text_of(desk / "paper.pdf")


def test_failures_notes_and_trials_are_named(desk, browser):
    changes = {"variants": {"plain": {}}, "sweep": {"algorithm.step": [0.1, 50]}, "seed": 7, "repeats": 2}
    browser.open(report(desk, status=1, **changes, plots=[{"y": "squared_norm"}]))
    assert browser.texts(".trouble li")[1].startswith("plain, algorithm.step=50, seed 8 (")
    assert "squared_norm" in browser.texts(".scroll th")

    shutil.rmtree(desk / "out")
    browser.open(report(desk, tune={"minimize": "gap", "grid": {"algorithm.step": [0.001, 0.1, 50]}}))
    rows = browser.texts("h3 + .scroll tbody tr")
    assert len(rows) == 3 and rows[1].endswith("chosen") and rows[2].endswith("diverged")
    assert re.fullmatch(r"algorithm.step=0.001[\d.]+", rows[0])


def test_every_variant_is_drawn_and_listed_however_long_the_sweep(desk, browser):
    for variants, steps in ((2, 25), (3, 110)):
        names = [f"method {at}" for at in range(variants)]
        sweep = {"algorithm.step": [(at + 1) / 1000 for at in range(steps)]}
        plots = [{"y": "error"}, {"y": "error", "x": "variant"}, {"y": "error", "x": "algorithm.step"}]
        desk.summary(variants={name: {} for name in names}, sweep=sweep, plots=plots)
        browser.open(desk / "out/report.html")
        legend = browser.texts("figure:first-child .legend button")
        assert [sum(label.startswith(name) for label in legend) for name in names] == [24 // variants] * variants
        assert legend[-1] == f"{names[-1]}, step={steps / 1000}"
        assert browser.texts(".remark")[0].startswith(f"24 of {variants * steps} curves are drawn")
        assert browser.texts("figure:nth-child(3) .legend button") == names
        assert browser("document.querySelector('.scroll tr:last-child td').textContent").startswith(names[-1])
        assert names[-1] in desk("report", "out").stdout


def test_names_are_whole_and_legend_renames_them_everywhere(desk, browser):
    names = ["local SGD without momentum and with clipping", "local SGD with momentum and without any clipping"]
    plots = [{"y": "loss", "x": "variant", "legend": {"plain": "Ours", "algorithm.step": "η"}}, {"y": "loss"}]
    variants = {name: {} for name in ["plain", *names]}
    browser.open(report(desk, variants=variants, sweep={"algorithm.step": [0.1]}, repeats=2, plots=plots))
    assert browser.texts("figure:first-child .legend span") == [f"(1) {names[0]}", f"(2) {names[1]}"]
    assert browser.texts("figure:nth-child(2) .legend button")[1:] == [f"{name}, step=0.1" for name in names]
    assert browser.texts(".scroll td")[0] == "Ours, η=0.1" and "Compared with Ours" in browser.texts("h2")
    assert r"Ours, $\eta$=0.1" in (desk / "out/plots/final-values.tex").read_text()


def test_the_default_table_of_costs_is_never_all_zeros(desk, browser):
    alone = {"network": {"topology": {"type": "ring", "nodes": 1}}, "problem": {"type": "quadratic", "centers": [[1]]}}
    steps = {"fast": 0.5, "slow": 0.1, "still": 0, "growing": 2.01}
    browser.open(report(desk, **alone, variants={name: {"algorithm.step": step} for name, step in steps.items()}))
    assert f"Cost to reach error {0.9**60:.4g}" in browser.texts("h2")
    rows = browser.texts("section:nth-of-type(3) .scroll td:nth-child(2)")
    assert rows == ["5", "30", "not reached", "not reached"]

    desk.summary(variants={"a": {}, "b": {}}, plots=[{"y": "variance"}])  # it starts at 0
    assert "Cost to reach" not in (desk / "out/report.html").read_text()


def test_a_caching_sweep_has_only_the_remarks_that_apply(desk, browser):
    channel = {"network": {"channel": {"type": "erasure_broadcast", "erasure": [0.3, 0.5]}}}
    problem = {"type": "caching", "files": 2, "file_size": "100B", "placement": {"type": "central", "cache": 0}}
    sweep = {"problem.placement.cache": [0, 0.5, 1]}
    browser.open(report(desk, **channel, problem=problem, algorithm="coded_delivery", stop={}, sweep=sweep, repeats=3))
    assert browser.texts(".remark") == ["* problem.placement.cache=1: its rate is infinite or undefined."]
    rows = (desk / "out/plots/2-progress-channel_uses.csv").read_text().splitlines()
    assert [row for row in rows if row.startswith("problem.placement.cache=0,")][-1].split(",")[2] == "1"


def test_plots_can_be_read_in_the_dark_without_scripts(desk, browser):
    browser.open(report(desk, variants={"a": {}, "b": {}}), theme="dark", scripts=False)
    assert browser.all(".legend") == []

    def lightness(selector, colour):
        return sum(map(int, re.findall(r"\d+", browser.all(selector)[0].value_of_css_property(colour))[:3])) / 3

    assert lightness(f"{PLOT} > rect", "fill") < 40 and lightness(f"{PLOT} > text", "fill") > 200
    assert lightness(f"{PLOT} > svg > polyline", "stroke") > 120


def test_an_axis_has_one_notation(desk, browser):
    alone = {"network": {"topology": {"type": "ring", "nodes": 1}}, "problem": {"type": "quadratic", "centers": [[1]]}}
    browser.open(report(desk, **alone, stop={"rounds": 55}, plots=[{"y": "error", "log": "y"}]))
    ticks = ["10⁻⁵", "10⁻⁴", "10⁻³", "10⁻²", "10⁻¹", "10⁰"]
    assert browser.texts(f"{PLOT} text")[:6] == ticks
    assert all(tick in text_of(desk / "out/plots/1-error-rounds.pdf") for tick in ticks)
    browser.mouse(PLOT, ("Pressed", 200, 270), ("Moved", 200, 280), ("Released", 200, 300))
    texts = browser.texts(f"{PLOT} text")
    assert all("10⁻" in text for text in texts[: texts.index("error")]) and texts.index("error") >= 3
