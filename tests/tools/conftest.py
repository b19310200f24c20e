import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("HEARSAY_PROGRAM", str(ROOT / "build/hearsay"))
SMALL = {
    "network": {"topology": {"type": "ring", "nodes": 4}, "link": {"latency": "2ms", "erasure": 0.2}},
    "problem": {"type": "quadratic", "dimension": 3},
    "algorithm": {"type": "dsgd", "step": 0.1},
    "stop": {"rounds": 30},
}


FASHION_FOLDER = Path("/usr/share/datasets/fashion-mnist")
NO_DATA = "is not installed: there is no"


def need(is_there, what):
    """On Debian tools/test installs everything, so nothing may be skipped there."""
    if is_there:
        return
    if os.environ.get("HEARSAY_SKIP_NOTHING"):
        pytest.fail(f"this needs {what}")
    pytest.skip(f"this needs {what}", allow_module_level=True)


def need_module(name):
    need(importlib.util.find_spec(name), f"the Python package {name}")
    return importlib.import_module(name)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    if report.failed and NO_DATA in str(call.excinfo.value) and not os.environ.get("HEARSAY_SKIP_NOTHING"):
        report.outcome, report.longrepr = "skipped", (*report.location[:2], "this needs `hearsay fetch fashion_mnist`")


def text_of(file):
    if file.suffix != ".pdf":
        return file.read_text()
    need(shutil.which("pdftotext"), "pdftotext")
    return " ".join(subprocess.check_output(["pdftotext", "-layout", file, "-"], text=True).split())


class Desk:
    """A user's folder, and the program run from it."""

    root = ROOT
    program = PROGRAM

    def __init__(self, folder):
        self.folder = folder

    def __truediv__(self, name):
        return self.folder / name

    def __call__(self, *arguments, status=0, env=None, **options):
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            **options,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def python(self, *arguments, status=0):
        """Runs the interpreter, with the package on its path."""
        environment = os.environ | {"PYTHONPATH": str(ROOT / "build/python"), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            [sys.executable, *map(str, arguments)], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def scripted(self, *arguments, status=0):
        """Runs the package's command."""
        return self.python("-m", "hearsay", *arguments, status=status)

    def scenario(self, file="s.json", **changes):
        (self / file).write_text(json.dumps(SMALL | changes))
        return file

    def runs(self, *arguments, **options):
        return json.loads(self("run", *arguments, "--json", **options).stdout)["runs"]

    def trace(self, out="out", *sets, status=0, **changes):
        options = [word for assignment in sets for word in ("--set", assignment)]
        return (
            self
            / out
            / self.runs(self.scenario(**changes), "--trace", "--out", out, *options, status=status)[0]["trace"]
        )

    def typeset(self, files, columns="twocolumn", ending=""):
        """Compiles a paper that has these files, each of which must fit its column. Returns the PDF."""
        need(shutil.which("pdflatex"), "pdflatex")
        preamble = rf"\documentclass[{columns}]{{article}}\usepackage{{pgfplots,booktabs,graphicx}}"
        body = "".join(rf"\input{{{file}}}\clearpage" + "\n" for file in files)
        (self / "paper.tex").write_text(preamble + r"\begin{document}" + body + ending + r"\end{document}")
        done = subprocess.run(
            ["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=self.folder, capture_output=True
        )
        log = done.stdout.decode(errors="replace")
        assert done.returncode == 0, log[-3000:]
        assert "Overfull" not in log, log[log.find("Overfull") - 500 :][:1500]
        return self / "paper.pdf"

    def summary(self, status=0, **changes):
        """Runs the small scenario with these changes into the folder `out`."""
        shutil.rmtree(self / "out", ignore_errors=True)
        return json.loads(self("run", self.scenario(**changes), "--out", "out", "--json", status=status).stdout)

    def files(self, name):
        return {
            str(path.relative_to(self / name)): path.read_bytes() for path in (self / name).rglob("*") if path.is_file()
        }


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    need(shutil.which("chromium") and shutil.which("chromedriver"), "Chromium with its driver")
    need_module("selenium")
    browser = need_module("browser").Browser(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.errors() == []
