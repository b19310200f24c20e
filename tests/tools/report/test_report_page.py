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
    assert browser.texts(".legend button") == [f"step {step}" for step in STEPS]
    assert "target" in browser.texts(f"{PLOT} text")

    browser.click(".legend button", 4)
    assert len(browser.all(".series")) == 1
    browser.mouse(PLOT, ("Moved", 200, 100))
    value, rounds = re.fullmatch(r" step 0.1: (.*) at rounds (\d+) ", browser.texts(".readout")[0]).groups()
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
    browser.click("figcaption a")
    pdf = browser.downloads / "1-error-rounds.pdf"
    browser.wait_for(lambda: pdf.exists() and pdf.stat().st_size)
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
